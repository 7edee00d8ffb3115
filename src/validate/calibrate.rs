//! Measures what each step costs on one build and one machine.
//!
//! Each cost is the server's own clock over a known amount of one kind of work, less the steps measured before it.
//! Nothing is fitted to a simulation.

mod commands;
mod cycles;
mod walks;

use std::fmt::Write;

use super::Build;
use crate::error::Result;
use crate::model::{Cost, Costs, WorkingSet};
use cycles::{FEW_KEYS, FREES_INLINE, FREES_LAZILY, KEYS_PER_STALE, MANY_KEYS, STEADY_KEYS};

/// Returns the text of a cost file. `progress` is told the name of each step as it begins.
pub(crate) fn calibrate(build: &Build, progress: &mut dyn FnMut(&str)) -> Result<String> {
    build.require(6, 0, "calibrating")?;
    // The cost that matters most is taken at the start, the middle and the end, since a shared machine's speed drifts.
    progress("a mass expiry");
    let first = cycles::among_many(build)?;
    progress("commands");
    let (command, turn) = commands::command_and_turn(build)?;
    progress("rehashing");
    let rehash = commands::rehash(build)?;
    progress("sampling");
    let among_live = cycles::among_live(build, MANY_KEYS)?;
    let among_few_live = median(5, || cycles::among_live(build, FEW_KEYS))?;
    let in_short_cycles = cycles::in_short_cycles(build)?;
    progress("a second mass expiry");
    let second = cycles::among_many(build)?;
    progress("freeing by size and by elements");
    let among_few = median(5, || cycles::among_few(build, FEW_KEYS, "", FREES_INLINE))?;
    let extra = |keys, value, setting| cycles::among_few(build, keys, value, setting).map(|nanos| nanos - among_few);
    let kib = extra(16_000, "value-size = '16kb'", FREES_INLINE)? / 16.0;
    let element = extra(2000, "value-size = 100\nelements = 600", FREES_INLINE)? / 600.0;
    let handoff = extra(12_000, "value-size = 100\nelements = 80", FREES_LAZILY)?;
    progress("scanning and defragmenting");
    let walks = walks::measure(build)?;
    progress("a third mass expiry");
    let third = cycles::among_many(build)?;

    let [idle, busy] = [0, 1].map(|part| (first[part] + second[part] + third[part]) / 3.0);
    let sampling = |among_live: f64, alone: f64| ((among_live - alone) / (KEYS_PER_STALE - 1) as f64).clamp(0.0, alone);
    let (sample, sample_cached) = (sampling(among_live, busy), sampling(among_few_live, among_few));
    let warm = Costs::FREE.with(Cost::SampleKey, sample as u64).with(Cost::SampleKeyCached, sample_cached as u64);
    let steady_sample = warm.sample_key_among(WorkingSet::of_table(STEADY_KEYS.next_power_of_two().ilog2()));
    let nanos = [
        (Cost::Command, Some(command)),
        (Cost::Turn, Some(turn)),
        (Cost::SampleKey, Some(sample)),
        (Cost::SampleKeyCached, Some(sample_cached)),
        (Cost::SampleKeyCold, Some(in_short_cycles - steady_sample.0 as f64)),
        (Cost::EmptyBucket, walks.empty_bucket),
        (Cost::FreeKey, Some(busy - sample)),
        (Cost::FreeKeyCached, Some(among_few - sample_cached)),
        (Cost::FreeKeyAfterSleep, Some(idle - busy)),
        (Cost::FreeKib, Some(kib)),
        (Cost::FreeElement, Some(element)),
        (Cost::LazyfreeHandoff, Some(handoff)),
        (Cost::RehashKey, Some(rehash)),
        (Cost::ScanKey, Some(walks.scan_key)),
        (Cost::DefragKey, walks.defrag_key),
        (Cost::DefragMove, walks.defrag_move),
    ];
    Ok(cost_file(build, &nanos))
}

fn cost_file(build: &Build, nanos: &[(Cost, Option<f64>)]) -> String {
    let mut system = sysinfo::System::new();
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    let processor = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    let source = toml::Value::from(format!("{build} on {}", processor.unwrap_or(std::env::consts::ARCH)));
    let release = env!("CARGO_PKG_VERSION");
    let mut text = format!("# Measured by ttlsim {release}, for --costs.\nformat = 1\n\n[costs]\nsource = {source}\n");
    for (name, cost) in Cost::NAMED {
        if let Some((_, Some(nanos))) = nanos.iter().find(|(measured, _)| *measured == cost) {
            // A difference of two measurements can fall below zero by noise.
            writeln!(text, "{name} = \"{:.0}ns\"", nanos.max(0.0)).expect("a string grows");
        }
    }
    text
}

fn median(times: usize, measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut values = std::iter::repeat_with(measure).take(times).collect::<Result<Vec<f64>>>()?;
    values.sort_by(f64::total_cmp);
    Ok(values[times / 2])
}
