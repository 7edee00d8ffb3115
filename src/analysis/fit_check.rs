//! How near a fitted workload comes to its input, and which of its figures can show that.

use super::snapshot;
use crate::fit::InfoFit;
use crate::import::{Observed, Survey};
use crate::metrics::{Doubt, Measurements, Metric, Unit, human};
use crate::units::Nanos;

const TOLERANCE: f64 = 0.15;

/// The input's figures beside those of its fit.
pub(crate) struct FitCheck {
    /// What the input is called.
    pub origin: &'static str,
    pub pairs: Vec<Pair>,
}

pub(crate) struct Pair {
    pub name: &'static str,
    pub unit: Unit,
    pub given: f64,
    pub fitted: f64,
    pub standing: Standing,
    /// A difference smaller than this is noise, however large in proportion.
    noise: f64,
}

/// Whether agreement on a figure says anything of the fit's assumptions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The fit was made to match it.
    Used,
    /// The fit never saw it.
    Check,
}

impl Pair {
    fn new(name: &'static str, unit: Unit, both: [Option<f64>; 2], noise: f64, standing: Standing) -> Option<Self> {
        Some(Self { name, unit, given: both[0]?, fitted: both[1]?, standing, noise })
    }

    pub(crate) fn differs(&self) -> bool {
        (self.fitted - self.given).abs() > (TOLERANCE * self.given).max(self.noise)
    }
}

impl FitCheck {
    fn new(origin: &'static str, pairs: impl IntoIterator<Item = Option<Pair>>) -> Self {
        Self { origin, pairs: pairs.into_iter().flatten().collect() }
    }

    pub(crate) fn of_info(observed: &Observed, fit: &InfoFit, fitted: &Measurements, warm_up: Nanos) -> Self {
        let (first, last) = (fitted.samples.iter().find(|sample| sample.at >= warm_up), fitted.samples.last());
        let ends = first.zip(last).filter(|(first, last)| last.at > first.at);
        let expiry_rate =
            ends.map(|(from, to)| (to.expired_keys - from.expired_keys) as f64 / (to.at - from.at).as_secs_f64());
        // A server whose keys are piling up or draining is not yet where the fit ends up.
        let gone = observed.rate(|it| Some(it.expired? + it.evicted.unwrap_or(0.0)));
        let is_steady = gone.zip(fit.birth_rate).is_some_and(|(gone, born)| (gone - born).abs() <= TOLERANCE * gone);
        let is_written = fit.stale.is_some() && fit.birth_rate > gone.map(|gone| gone / 2.0);
        let shown: Vec<f64> = observed.recent().iter().filter_map(|it| it.stale_percent).collect();
        let stale_percent = (!shown.is_empty() && is_written && observed.draining_keys().is_none())
            .then(|| shown.iter().sum::<f64>() / shown.len() as f64);
        let (start, (keys, memory)) = (fitted.samples[0], fit.start);
        let expiries = [observed.rate(|it| it.expired).filter(|_| is_steady), expiry_rate];
        let stale = [stale_percent, fitted.summary.get(Metric::ExpiredStalePercMean)];
        let memory = [Some(memory.0 as f64), Some(start.used_memory as f64)];
        // `expired_stale_perc` follows the last few dozen samples, and so scatters by a few points.
        let scatter = 3.0 + stale_percent.unwrap_or(0.0) / 10.0;
        Self::new(
            "server",
            [
                Pair::new("expired keys a second", Unit::MeanCount, expiries, 1.0, Standing::Used),
                Pair::new("live keys", Unit::Count, [Some(keys), Some(start.keys as f64)], 30.0, Standing::Used),
                Pair::new("memory of keys", Unit::Bytes, memory, 5e5, Standing::Used),
                Pair::new("expired_stale_perc", Unit::Percent, stale, scatter, Standing::Check),
            ],
        )
    }

    pub(crate) fn of_snapshot(survey: &Survey, fitted: &Measurements) -> Self {
        let (total, start) = (survey.total(), fitted.samples[0]);
        let memory = (snapshot::memory(survey) - total.stale.bytes).0 as f64;
        let keys = [total.live.keys + total.endless.keys, start.keys].map(|keys| Some(keys as f64));
        let stale = [Some(total.stale.bytes.0 as f64), fitted.summary.get(Metric::StaleBytesMean)];
        Self::new(
            "dump",
            [
                Pair::new("live keys at the start", Unit::Count, keys, 10.0, Standing::Used),
                Pair::new(
                    "their memory",
                    Unit::Bytes,
                    [Some(memory), Some(start.used_memory as f64)],
                    1e4,
                    Standing::Used,
                ),
                Pair::new("stale bytes (the fit's is a mean)", Unit::Bytes, stale, memory / 50.0, Standing::Check),
            ],
        )
    }

    /// Both runs last as long as the trace, and start empty.
    pub(crate) fn of_trace(replayed: &Measurements, fitted: &Measurements) -> Self {
        let pair = |(name, metric, noise, standing): (_, Metric, _, _)| {
            Pair::new(name, metric.unit(), [replayed, fitted].map(|run| run.summary.get(metric)), noise, standing)
        };
        let compared = [
            ("mean keys", Metric::KeysMean, 10.0, Standing::Used),
            ("mean memory", Metric::UsedMemoryMean, 1e4, Standing::Used),
            ("mean stale keys", Metric::StaleKeysMean, 10.0, Standing::Check),
            ("mean stale bytes", Metric::StaleBytesMean, 1e3, Standing::Check),
        ];
        Self::new("trace", compared.map(pair))
    }

    /// One for each figure that differs.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let doubt = |pair: &Pair| {
            let [given, fitted] = [pair.given, pair.fitted].map(|value| human(pair.unit, value));
            let why = format!("{} differs: {fitted} fitted, {given} in the {}", pair.name, self.origin);
            Doubt::new(why, "an assumption does not hold; edit the file")
        };
        self.pairs.iter().filter(|pair| pair.differs()).map(doubt).collect()
    }
}
