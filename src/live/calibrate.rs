//! Measures what each step costs on one build and one machine.
//!
//! Each cost is the server's own clock over a known amount of one kind of work, less the steps measured before it.
//! Nothing is fitted to a simulation.

use std::fmt::Write;

use redis::cmd;

use super::connection::{Connection, fault};
use super::server::RealServer;
use super::{Build, Plan};
use crate::error::Result;
use crate::metrics::Sample;
use crate::model::{Cost, Resize};
use crate::workload::Workload;

/// Enough keys for tables of two million buckets, and few enough for 65,536: the two ends of `free-key`.
const MANY_KEYS: u64 = 1_500_000;
const FEW_KEYS: u64 = 55_000;
const KEYS_PER_STALE: u64 = 20;

/// Returns the text of a cost file. `progress` is told the name of each step as it begins.
pub(crate) fn calibrate(build: &Build, progress: &mut dyn FnMut(&str)) -> Result<String> {
    build.require(6, 0, "calibrating")?;
    // The cost that matters most, taken at the start, the middle and the end, since a shared machine's speed drifts.
    let among_many = |progress: &mut dyn FnMut(&str)| {
        progress("freeing among many keys");
        expire(build, MANY_KEYS, "", "", "2500ms")
    };
    let first = among_many(progress)?;
    progress("commands");
    let (command, turn) = on_server(build, "", measure_commands)?;
    progress("rehashing");
    let (model, _) = build.model()?;
    // One key more than the table takes before it grows.
    let keys = if model.table.resize == Resize::SevenSlots { 7 << 17 } else { 1 << 20 } + 1;
    let rehash = on_server(build, "activerehashing no\n", |connection| measure_rehash(connection, keys))?;

    progress("sampling");
    let among_live = expire_among_live(build)?;
    let second = among_many(progress)?;
    progress("freeing among few keys");
    let among_few = median(7, || expire(build, FEW_KEYS, "", "", "250ms"))?;
    progress("freeing large strings");
    let kib = (expire(build, 16_000, "value-size = 16000", "", "400ms")? - among_few) / 16.0;
    progress("freeing collections");
    let element = (expire(build, 2000, "value-size = 100\nelements = 600", "", "700ms")? - among_few) / 600.0;
    progress("freeing in the background");
    let lazily = "lazyfree-lazy-expire = true";
    let handoff = expire(build, 12_000, "value-size = 100\nelements = 80", lazily, "400ms")? - among_few;
    let among_many = (first + second + among_many(progress)?) / 3.0;
    let sample = ((among_live - among_many) / (KEYS_PER_STALE - 1) as f64).clamp(0.0, among_many);

    Ok(cost_file(
        build,
        &[
            (Cost::Command, command),
            (Cost::Turn, turn),
            (Cost::SampleKey, sample),
            (Cost::FreeKey, among_many - sample),
            // The model lets sampling fall in step with freeing.
            (Cost::FreeKeyCached, among_few * (1.0 - sample / among_many)),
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

fn on_server<T>(build: &Build, settings: &str, measure: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    let mut server = RealServer::start(build, settings)?;
    server.connect().and_then(|mut connection| measure(&mut connection)).map_err(|error| server.explain(error))
}

/// The processor time, in nanoseconds, that the server spends during `work`.
fn processor_time(connection: &mut Connection, work: impl FnOnce(&mut Connection) -> Result<()>) -> Result<f64> {
    let seconds = |connection: &mut Connection| -> Result<f64> {
        let info = connection.info()?;
        Ok(info.get::<f64>("used_cpu_sys")? + info.get::<f64>("used_cpu_user")?)
    };
    let before = seconds(connection)?;
    work(connection)?;
    Ok((seconds(connection)? - before) * 1e9)
}

/// A turn with one command against a turn with many gives the cost of each.
fn measure_commands(connection: &mut Connection) -> Result<(f64, f64)> {
    const DEPTH: u64 = 100;
    let mut sent = 0u64;
    let mut per_turn = |turns: u64, depth: u64| {
        let time = processor_time(connection, |connection| {
            for _ in 0..turns {
                for _ in 0..depth {
                    sent += 1;
                    let key = format!("key:{:020}", sent * 7919 % 99_991);
                    match sent % 2 {
                        0 => connection.outgoing.queue(cmd("GET").arg(key)),
                        _ => connection.outgoing.queue(cmd("SET").arg(key).arg(&[b'v'; 100]).arg("EX").arg(3600)),
                    }
                }
                connection.finish()?;
            }
            Ok(())
        });
        time.map(|time| time / turns as f64)
    };
    let (many, one) = (median(3, || per_turn(1500, DEPTH))?, median(3, || per_turn(4000, 1))?);
    let command = (many - one) / (DEPTH - 1) as f64;
    Ok((command, one - command))
}

/// Each lookup makes a rehash step, so the same lookups during a rehash and after it differ by the whole rehash.
fn measure_rehash(connection: &mut Connection, keys: u64) -> Result<f64> {
    const PER_COMMAND: usize = 1000;
    for first in (0..keys).step_by(PER_COMMAND) {
        let pairs: Vec<_> =
            (first..keys).take(PER_COMMAND).map(|index| (format!("key:{index:020}"), [b'v'; 100].to_vec())).collect();
        connection.outgoing.queue(cmd("MSET").arg(pairs));
        connection.finish()?;
    }
    let lookups = [&["EXISTS"][..], &["absent"; PER_COMMAND]].concat();
    let look_up = |connection: &mut Connection| {
        (0..keys).step_by(PER_COMMAND).try_for_each(|_| connection.call(&lookups).map(drop))
    };
    Ok((processor_time(connection, look_up)? - processor_time(connection, look_up)?) / keys as f64)
}

/// Plays `keys` with one deadline, under light traffic, and returns the cycles' nanoseconds for each.
fn expire(build: &Build, keys: u64, value: &str, setting: &str, duration: &str) -> Result<f64> {
    let setting = if setting.is_empty() { "lazyfree-lazy-expire = false" } else { setting };
    let family = format!("preload = {keys}\nttl = {{ deadline = \"20ms\" }}\n{value}");
    // Below an eighth of their size tables shrink, and that rehash is a cost of its own.
    nanos_per_expiry(&play(build, duration, setting, &family)?, keys * 3 / 4)
}

/// At the highest effort, cycles walk on through a table in which few keys are stale, so most of their time is sampling.
fn expire_among_live(build: &Build) -> Result<f64> {
    let ttls = format!("{{ ttl = \"1ms\", weight = 1 }}, {{ ttl = \"1h\", weight = {} }}", KEYS_PER_STALE - 1);
    let family = format!("preload = {MANY_KEYS}\nttl = {{ mix = [{ttls}] }}");
    let samples = play(build, "2s", "hz = 500\nactive-expire-effort = 10", &family)?;
    nanos_per_expiry(&samples, MANY_KEYS / KEYS_PER_STALE * 3 / 4)
}

fn play(build: &Build, duration: &str, settings: &str, family: &str) -> Result<Vec<Sample>> {
    let model = build.model()?.0.name;
    let text = format!(
        "duration = \"{duration}\"\nsample-every = \"20ms\"\n[server]\nmodel = \"{model}\"\n{settings}\n\
         [[keys]]\n{family}\n[[keys]]\npopulation = 100\npreload = 100\nread-rate = 2000\n"
    );
    let workload = Workload::parse("calibration", &text, &[])?;
    Ok(Plan::new(&workload, build, true)?.play(&mut |_| {})?.measurements.samples)
}

/// The cycles' time for each key, up to the first sample that reaches `enough` keys or else the last.
fn nanos_per_expiry(samples: &[Sample], enough: u64) -> Result<f64> {
    let sample = samples.iter().find(|sample| sample.expired_keys >= enough).or(samples.last());
    sample
        .filter(|sample| sample.expired_keys > 0)
        .and_then(|sample| Some(sample.cycle_cpu_ms? * 1e6 / sample.expired_keys as f64))
        .ok_or_else(|| fault("it expired no keys while it was measured".to_owned()))
}
