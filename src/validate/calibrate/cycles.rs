//! Costs that show in the time of the server's cycles. Each function gives nanoseconds for each key expired or sampled.

use crate::error::Result;
use crate::metrics::Sample;
use crate::units::Nanos;
use crate::validate::connection::fault;
use crate::validate::{Build, Plan};
use crate::workload::Workload;

pub(super) const KEYS_PER_STALE: u64 = 20;
/// Enough for tables of two million buckets: the upper end of `sample-key`.
pub(super) const MANY_KEYS: u64 = 1_500_000;
/// Few enough for tables that stay in the caches.
pub(super) const FEW_KEYS: u64 = 55_000;
pub(super) const FREES_INLINE: &str = "lazyfree-lazy-expire = false";
pub(super) const FREES_LAZILY: &str = "lazyfree-lazy-expire = true";
/// Its tables have 2^18 buckets, nearly one for each key.
pub(super) const STEADY_KEYS: u64 = 220_000;

/// One mass expiry that begins on an idle server and goes on under traffic. Gives the cost in each part.
pub(super) fn among_many(build: &Build) -> Result<[f64; 2]> {
    const IDLE: Nanos = Nanos::from_secs(1);
    let rate = format!("{{ phases = [{{ for = '{IDLE}', rate = 0 }}, {{ rate = 2000 }}] }}");
    let samples = play(build, ["3250ms", "250ms"], FREES_INLINE, &due_together(MANY_KEYS, ""), &rate)?;
    let busy_from = samples.partition_point(|sample| sample.at < IDLE);
    Ok([nanos_per_expiry(&samples[..=busy_from], MANY_KEYS)?, nanos_per_expiry(&samples[busy_from..], MANY_KEYS)?])
}

/// A mass expiry, small enough to stay in the cache, of keys whose `value` is as in a workload file.
pub(super) fn among_few(build: &Build, keys: u64, value: &str, setting: &str) -> Result<f64> {
    let duration = if value.is_empty() { "250ms" } else { "600ms" };
    nanos_per_expiry(&play(build, [duration, "20ms"], setting, &due_together(keys, value), "2000")?, keys)
}

/// At the highest effort, cycles walk on through a table in which few keys are stale, so most of their time is sampling.
pub(super) fn among_live(build: &Build, keys: u64) -> Result<f64> {
    let ttls = format!("{{ ttl = '1ms', weight = 1 }}, {{ ttl = '1h', weight = {} }}", KEYS_PER_STALE - 1);
    let family = format!("preload = {keys}\nttl = {{ mix = [{ttls}] }}");
    let times = if keys > FEW_KEYS { ["1500ms", "50ms"] } else { ["150ms", "10ms"] };
    let samples = play(build, times, "hz = 500\nactive-expire-effort = 10", &family, "2000")?;
    nanos_per_expiry(&samples, keys / KEYS_PER_STALE)
}

/// With nothing stale, each tick's cycle is one short loop on cold caches. Gives the cost of a key sampled.
pub(super) fn in_short_cycles(build: &Build) -> Result<f64> {
    const SAMPLED_PER_SECOND: f64 = 200.0 * 65.0;
    let family = format!("preload = {STEADY_KEYS}\nttl = '1h'");
    let samples = play(build, ["4s", "500ms"], "hz = 200\nactive-expire-effort = 10", &family, "1000")?;
    let (first, last) = (&samples[1], &samples[samples.len() - 1]);
    let millis = last.cycle_cpu_ms.zip(first.cycle_cpu_ms).map(|(last, first)| last - first);
    let sampled = SAMPLED_PER_SECOND * (last.at - first.at).as_secs_f64();
    Ok(millis.ok_or_else(|| fault("its INFO does not time its cycles".to_owned()))? * 1e6 / sampled)
}

fn due_together(keys: u64, value: &str) -> String {
    format!("preload = {keys}\nttl = {{ deadline = '20ms' }}\n{value}")
}

fn play(build: &Build, [duration, every]: [&str; 2], settings: &str, family: &str, reads: &str) -> Result<Vec<Sample>> {
    let model = build.model()?.0.name;
    let text = format!(
        "duration = '{duration}'\nsample-every = '{every}'\n[server]\nmodel = '{model}'\n{settings}\n\
         [[keys]]\n{family}\n[[keys]]\npopulation = 100\npreload = 100\nread-rate = {reads}\n"
    );
    let workload = Workload::parse("calibration", &text, &[])?;
    Ok(Plan::new(&workload, build)?.play(&mut |_| {})?.measurements.samples)
}

/// Stops once two thirds of the `keys` are gone. Soon after that the tables shrink, which is a cost of its own.
fn nanos_per_expiry(samples: &[Sample], keys: u64) -> Result<f64> {
    let first = &samples[0];
    let last = samples[1..].iter().find(|sample| sample.expired_keys >= keys * 2 / 3).or(samples.last());
    let cost = |last: &Sample| {
        Some((last.cycle_cpu_ms? - first.cycle_cpu_ms?) * 1e6 / (last.expired_keys - first.expired_keys) as f64)
    };
    last.filter(|last| last.expired_keys > first.expired_keys)
        .and_then(cost)
        .ok_or_else(|| fault("it expired no keys while it was measured".to_owned()))
}
