//! Measures what each step costs on one build and one machine.
//!
//! Each cost is the server's own clock over a known amount of one kind of work, less the steps measured before it.
//! Nothing is fitted to a simulation.

mod commands;
mod cycles;

use std::fmt::Write;

use super::Build;
use crate::error::Result;
use crate::model::Cost;
use cycles::KEYS_PER_STALE;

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
    let among_live = cycles::among_live(build)?;
    progress("a second mass expiry");
    let second = cycles::among_many(build)?;
    progress("freeing by size and by elements");
    let among_few = median(5, || cycles::among_few(build, 55_000, "", false))?;
    let extra = |keys, value, lazily| cycles::among_few(build, keys, value, lazily).map(|nanos| nanos - among_few);
    let kib = extra(16_000, "value-size = '16kb'", false)? / 16.0;
    let element = extra(2000, "value-size = 100\nelements = 600", false)? / 600.0;
    let handoff = extra(12_000, "value-size = 100\nelements = 80", true)?;
    progress("a third mass expiry");
    let third = cycles::among_many(build)?;

    let [idle, busy] = [0, 1].map(|part| (first[part] + second[part] + third[part]) / 3.0);
    let sample = ((among_live - busy) / (KEYS_PER_STALE - 1) as f64).clamp(0.0, busy);
    Ok(cost_file(
        build,
        &[
            (Cost::Command, command),
            (Cost::Turn, turn),
            (Cost::SampleKey, sample),
            (Cost::FreeKey, busy - sample),
            // The model lets sampling fall in step with freeing.
            (Cost::FreeKeyCached, among_few * (1.0 - sample / busy)),
            (Cost::FreeKeyAfterSleep, idle - busy),
            (Cost::FreeKib, kib),
            (Cost::FreeElement, element),
            (Cost::LazyfreeHandoff, handoff),
            (Cost::RehashKey, rehash),
        ],
    ))
}

fn cost_file(build: &Build, nanos: &[(Cost, f64)]) -> String {
    let mut system = sysinfo::System::new();
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    let processor = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    let source = toml::Value::from(format!("{build} on {}", processor.unwrap_or(std::env::consts::ARCH)));
    let release = env!("CARGO_PKG_VERSION");
    let mut text = format!("# Measured by ttlsim {release}, for --costs.\nformat = 1\n\n[costs]\nsource = {source}\n");
    for (name, cost) in Cost::NAMED {
        if let Some((_, nanos)) = nanos.iter().find(|(measured, _)| *measured == cost) {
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
