//! Whether a simulation agrees with a real server's run.

use crate::metrics::{Measurements, Metric, Sample, Unit};
use crate::units::Nanos;
use crate::workload::Workload;

/// A client that is later than this sends other traffic than the workload's.
pub(crate) const MOST_LAG: Nanos = Nanos::from_millis(250);
/// With this many time-limit hits, the machine's speed decides a run: it is a mass expiry. A few come from noise.
const MASS_EXPIRY_HITS: f64 = 50.0;
/// A mass expiry has drained when this share of its stale keys is left. The last few can stall for a long time.
const DRAINED_SHARE: f64 = 0.05;
/// The server counts its cycles' time in whole milliseconds, and a single preemption adds a few.
const STEADY_CPU: Tolerance = Tolerance { share: 0.25, at_least: 10.0 };
/// A real server's pages also hold its buffers, and what the thread cache happens to keep.
const RESIDENT: Tolerance = Tolerance { share: 0.15, at_least: 10e6 };

pub(crate) struct Validation<'a> {
    pub workload: &'a Workload,
    /// The real server's product and version.
    pub server: String,
    pub real: &'a Measurements,
    /// Never empty. They got the same requests and differ in their hash seeds, as two real runs do.
    pub simulated: &'a [Measurements],
    /// How far behind its schedule the real client was, at the 99th percentile.
    pub client_lag: Nanos,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Agreement {
    Within,
    Outside,
    /// The client could not hold the rate.
    Unknown,
}

/// How far a simulated figure may be from the real one: a share of it, or an amount too small to matter.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    pub share: f64,
    pub at_least: f64,
}

pub(crate) struct Figure {
    pub name: &'static str,
    pub unit: Unit,
    pub real: f64,
    pub simulated: f64,
    /// `None` for a figure that is shown and not judged.
    pub tolerance: Option<Tolerance>,
}

impl Figure {
    pub(crate) fn error(&self) -> Option<f64> {
        (self.real != 0.0).then(|| self.simulated / self.real - 1.0)
    }

    pub(crate) fn allowed(&self) -> Option<f64> {
        self.tolerance.map(|tolerance| (self.real * tolerance.share).max(tolerance.at_least))
    }

    pub(crate) fn misses(&self) -> bool {
        self.allowed().is_some_and(|allowed| (self.simulated - self.real).abs() > allowed)
    }
}

impl Validation<'_> {
    pub(crate) fn agreement(&self) -> Agreement {
        if self.client_lag > MOST_LAG {
            Agreement::Unknown
        } else if self.figures().iter().any(Figure::misses) {
            Agreement::Outside
        } else {
            Agreement::Within
        }
    }

    fn settled<'m>(&self, run: &'m Measurements) -> &'m [Sample] {
        &run.samples[run.samples.partition_point(|sample| sample.at < self.workload.warm_up)..]
    }

    fn mean(&self, run: &Measurements, value: fn(&Sample) -> Option<u64>) -> Option<f64> {
        mean_of(self.settled(run), value)
    }

    /// The mean over the last tenth of the run.
    fn ending(run: &Measurements, value: fn(&Sample) -> Option<u64>) -> Option<f64> {
        mean_of(&run.samples[run.samples.len() * 9 / 10..], value)
    }

    fn growth(&self, run: &Measurements, total: fn(&Sample) -> Option<f64>) -> Option<f64> {
        let samples = self.settled(run);
        // What happened before the first sample of all belongs to the run too.
        let before = if self.workload.warm_up == Nanos::ZERO { 0.0 } else { total(samples.first()?)? };
        Some(total(samples.last()?)? - before)
    }

    fn hits(&self, run: &Measurements) -> Option<f64> {
        self.growth(run, |sample| Some(sample.time_limit_hits as f64))
    }

    fn is_mass_expiry(&self) -> bool {
        self.hits(&self.simulated[0]) >= Some(MASS_EXPIRY_HITS)
    }

    /// Both runs are reduced by the same arithmetic, over the same sample times.
    pub(crate) fn figures(&self) -> Vec<Figure> {
        let within = |share, at_least| Some(Tolerance { share, at_least });
        let mass_expiry = self.is_mass_expiry();
        let of_means = if mass_expiry { 0.10 } else { 0.05 };
        let has_costs = self.workload.costs_source.is_some();
        let timed = |share| within(share, 0.0).filter(|_| mass_expiry && has_costs);
        let mut figures = Vec::new();
        let mut add = |name, unit, tolerance, of: &dyn Fn(&Measurements) -> Option<f64>| {
            let sum: Option<f64> = self.simulated.iter().map(of).sum();
            let both = of(self.real).zip(sum.map(|sum| sum / self.simulated.len() as f64));
            figures.extend(both.map(|(real, simulated)| Figure { name, unit, real, simulated, tolerance }));
        };
        let keys = within(of_means, 10.0);
        add("stale_keys_mean", Unit::MeanCount, keys, &|run| self.mean(run, |sample| Some(sample.stale_keys)));
        // A real server's memory also holds its clients' buffers.
        let has_fields = self.real.samples.iter().any(|sample| sample.fields.is_some());
        let memory = within(if has_fields { 0.10 } else { of_means }, 150_000.0);
        add("used_memory_mean", Unit::Bytes, memory, &|run| self.mean(run, |sample| Some(sample.used_memory)));
        add("replica_stale_keys_mean", Unit::MeanCount, keys, &|run| {
            self.mean(run, |sample| sample.replica_stale_keys)
        });
        if self.workload.server().settings.maxmemory.is_some() {
            let count = within(0.10, 100.0);
            add("evicted_keys", Unit::Count, count, &|run| self.growth(run, |sample| Some(sample.evicted_keys as f64)));
            add("writes_refused", Unit::Count, count, &|run| run.summary.get(Metric::WritesRefused));
        }
        add("hit_ratio", Unit::Share, None, &|run| run.summary.get(Metric::HitRatio));
        if mass_expiry {
            add("drain_s", Unit::Seconds, timed(0.10), &|run| drain_seconds(self.settled(run)));
        }
        add("time_limit_hits", Unit::Count, timed(0.10), &|run| self.hits(run));
        let cycle_cpu = if mass_expiry { timed(0.10) } else { has_costs.then_some(STEADY_CPU) };
        add("cycle_cpu_ms", Unit::Millis, cycle_cpu, &|run| self.growth(run, |sample| sample.cycle_cpu_ms));
        add("request_p99_us", Unit::Micros, timed(0.25), &|run| run.summary.get(Metric::RequestP99));
        add("request_p99_worst_us", Unit::Micros, timed(0.25), &|run| run.summary.get(Metric::RequestP99Worst));
        add("stale_fields_mean", Unit::MeanCount, within(0.15, 10.0), &|run| self.mean(run, |it| it.stale_fields));
        add("rss_mean", Unit::Bytes, Some(RESIDENT), &|run| self.mean(run, |sample| sample.rss));
        add("rss_end", Unit::Bytes, Some(RESIDENT), &|run| Self::ending(run, |sample| sample.rss));
        figures
    }

    /// A mass expiry depends on the machine's speed, so its timings are judged only with measured costs.
    pub(crate) fn lacks_costs(&self) -> bool {
        self.is_mass_expiry() && self.workload.costs_source.is_none()
    }
}

fn mean_of(samples: &[Sample], value: fn(&Sample) -> Option<u64>) -> Option<f64> {
    let sum: Option<f64> = samples.iter().map(|sample| Some(value(sample)? as f64)).sum();
    sum.filter(|_| !samples.is_empty()).map(|sum| sum / samples.len() as f64)
}

/// From when the stale keys pass half of their peak until they have drained. `None` if they never do.
fn drain_seconds(samples: &[Sample]) -> Option<f64> {
    let (top, peak) = samples.iter().enumerate().max_by_key(|(_, sample)| sample.stale_keys)?;
    let crossing = |samples: &[Sample], share: f64| {
        let above = |sample: &Sample| sample.stale_keys as f64 - peak.stale_keys as f64 * share;
        let pair = samples.windows(2).find(|pair| (above(&pair[0]) > 0.0) != (above(&pair[1]) > 0.0))?;
        let part = above(&pair[0]) / (above(&pair[0]) - above(&pair[1]));
        Some(pair[0].at.as_secs_f64() + part * (pair[1].at - pair[0].at).as_secs_f64())
    };
    let start = crossing(&samples[..=top], 0.5).unwrap_or(samples[0].at.as_secs_f64());
    Some(crossing(&samples[top..], DRAINED_SHARE)? - start)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sample each second, with these stale keys and so many time-limit hits in each.
    fn run(stale_keys: &[u64], hits: u64) -> Measurements {
        let sample = |(&stale_keys, second)| Sample {
            at: Nanos::from_secs(second),
            stale_keys,
            time_limit_hits: hits * second,
            ..Sample::default()
        };
        Measurements { samples: stale_keys.iter().zip(0..).map(sample).collect(), ..Measurements::default() }
    }

    fn judge(workload: &str, real: &Measurements, simulated: &Measurements, client_lag: Nanos) -> Agreement {
        let workload = &Workload::from_toml(workload).unwrap();
        Validation { workload, server: String::new(), real, simulated: std::slice::from_ref(simulated), client_lag }
            .agreement()
    }

    #[test]
    fn means_after_the_warm_up_are_judged_unless_the_client_was_late() {
        let (workload, real) = ("warm-up = \"1s\"", run(&[0, 1000, 1000], 0));
        assert_eq!(judge(workload, &real, &run(&[900, 1049, 1049], 0), MOST_LAG), Agreement::Within);
        assert_eq!(judge(workload, &real, &run(&[0, 1051, 1051], 0), MOST_LAG), Agreement::Outside);
        assert_eq!(judge(workload, &real, &real, MOST_LAG * 2), Agreement::Unknown);
    }

    #[test]
    fn time_limit_hits_are_judged_only_in_a_mass_expiry_with_measured_costs() {
        let (stale, costs) = ([0, 1000, 500, 0], "[costs]\nturn = \"5us\"");
        assert_eq!(judge(costs, &run(&stale, 100), &run(&stale, 112), Nanos::ZERO), Agreement::Outside);
        assert_eq!(judge("", &run(&stale, 100), &run(&stale, 112), Nanos::ZERO), Agreement::Within);
        assert_eq!(judge(costs, &run(&stale, 1), &run(&stale, 2), Nanos::ZERO), Agreement::Within);
    }

    fn with(mut run: Measurements, change: impl Fn(&mut Sample)) -> Measurements {
        run.samples.iter_mut().for_each(change);
        run
    }

    #[test]
    fn steady_cycle_cpu_is_judged_within_a_quarter_with_measured_costs() {
        let spending = |millis: f64| with(run(&[5; 4], 0), |it| it.cycle_cpu_ms = Some(millis * it.at.as_secs_f64()));
        let costs = "[costs]\nturn = \"5us\"";
        assert_eq!(judge(costs, &spending(100.0), &spending(76.0), Nanos::ZERO), Agreement::Within);
        assert_eq!(judge(costs, &spending(100.0), &spending(74.0), Nanos::ZERO), Agreement::Outside);
        assert_eq!(judge("", &spending(100.0), &spending(30.0), Nanos::ZERO), Agreement::Within);
    }

    #[test]
    fn resident_memory_and_stale_fields_are_judged() {
        let holding = |rss, fields| with(run(&[5; 4], 0), |it| (it.rss, it.stale_fields) = (Some(rss), Some(fields)));
        let real = holding(200 << 20, 1000);
        assert_eq!(judge("", &real, &holding(175 << 20, 1100), Nanos::ZERO), Agreement::Within);
        assert_eq!(judge("", &real, &holding(160 << 20, 1000), Nanos::ZERO), Agreement::Outside);
        assert_eq!(judge("", &real, &holding(200 << 20, 1200), Nanos::ZERO), Agreement::Outside);
    }

    #[test]
    fn the_drain_is_interpolated_between_samples() {
        assert_eq!(drain_seconds(&run(&[0, 1000, 100, 0], 0).samples), Some(2.0));
        assert_eq!(drain_seconds(&run(&[0, 1000, 100], 0).samples), None);
    }
}
