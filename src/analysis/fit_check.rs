//! How near a run of a fitted workload comes to its observation, and which figures can show that.

use crate::fit::Fit;
use crate::metrics::doubt::{Doubt, FitDoubt, FittedFigure};
use crate::metrics::{Measurements, Metric, Sample};
use crate::observe::{Amount, Observation, Stale};
use crate::workload::Checked;

const TOLERANCE: f64 = 0.15;
/// A rate over a few seconds follows the stretch of the table that the cursor is in.
const RATE_TOLERANCE: f64 = 0.35;
/// Differences under this share of memory change no decision.
const NEGLIGIBLE: f64 = 0.01;
/// `expired_stale_perc` follows the last few dozen samples, and so scatters by a few points.
const SCATTER: f64 = 3.0;
/// Total memory must come nearer, but INFO counts a few hundred kilobytes of the server's own among the keys.
const MEMORY_TOLERANCE: (f64, f64) = (0.08, 4e5);
const HIT_TOLERANCE: f64 = 0.025;
/// Fewer reads a second are a monitor's.
const FEW_READS: f64 = 1.0;
/// Stale keys have reached their level, or gone, when they are this near it.
const NEARLY: f64 = 0.05;

pub(crate) struct FitCheck {
    /// Those that the fit used come first.
    pub pairs: Vec<Pair>,
    /// `None` unless a figure that the fit did not use bears the run out.
    pub course: Option<Course>,
    /// Whether the server may have reads that the model must get right.
    is_read: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Pair {
    pub figure: FittedFigure,
    pub given: f64,
    pub fitted: f64,
    /// If the fit was made to match it, agreement says nothing of its assumptions.
    pub is_used: bool,
    pub agrees: bool,
}

/// Where the server is on the way that the run takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Course {
    Settled,
    /// Stale keys pile up for so many more seconds.
    Building(f64),
    /// No more are written, and those that there are take so many seconds to go.
    Draining(f64),
}

impl Pair {
    /// A difference smaller than `noise` is none, however large in proportion.
    fn unused(figure: FittedFigure, given: f64, fitted: f64, noise: f64) -> Self {
        Self::within(figure, given, fitted, (TOLERANCE * given).max(noise))
    }

    fn within(figure: FittedFigure, given: f64, fitted: f64, most: f64) -> Self {
        Self { figure, given, fitted, is_used: false, agrees: (fitted - given).abs() <= most }
    }

    fn used(figure: FittedFigure, given: f64, fitted: f64) -> Self {
        let noise = match figure {
            FittedFigure::Memory => 5e5,
            FittedFigure::Keys => 30.0,
            _ => 1.0,
        };
        Self { is_used: true, ..Self::unused(figure, given, fitted, noise) }
    }
}

impl FitCheck {
    pub(crate) fn of(observation: &Observation, run: &Measurements) -> Self {
        let live = match (&observation.inventory, &observation.implied) {
            (Some(inventory), _) => Some(inventory.total())
                .map(|all| all.live + all.endless + Amount { keys: 0.0, bytes: inventory.tables }),
            (None, implied) => implied.as_ref().map(|implied| implied.live),
        };
        let (start, mut pairs) = (run.samples[0], Vec::new());
        let after_warm_up = &run.samples[run.samples.partition_point(|sample| sample.at < run.warm_up)..];
        // A server whose keys are piling up or draining is not yet where the fit ends up.
        let gone =
            observation.readings.as_ref().and_then(|it| it.rate(|it| Some(it.expired? + it.evicted.unwrap_or(0.0))));
        let is_steady =
            gone.zip(observation.birth_rate).is_some_and(|(gone, born)| (gone - born).abs() <= TOLERANCE * gone);
        let expiries = observation.expiry_rate.filter(|_| is_steady).zip(expiry_rate(after_warm_up));
        pairs.extend(expiries.map(|(given, fitted)| Pair::used(FittedFigure::ExpiryRate, given.keys_a_second, fitted)));
        pairs.extend(live.map(|live| Pair::used(FittedFigure::Keys, live.keys, start.keys as f64)));
        // A log gives the sizes that INFO only guesses at.
        let sized = live.filter(|_| observation.inventory.is_some() || observation.traffic.is_none());
        pairs.extend(sized.map(|live| Pair::used(FittedFigure::Memory, live.bytes, start.used_memory as f64)));
        let unused = if observation.inventory.is_some() {
            by_stale_keys(observation, run)
        } else {
            by_stale_percent(observation, run)
        };
        pairs.extend(unused.map(|(pair, _)| pair));
        pairs.extend(
            [total_memory(observation, run), hit_ratio(observation.hit_ratio(), run), evictions(observation, run)]
                .into_iter()
                .flatten(),
        );
        let is_read = observation.read_rate().is_none_or(|reads| reads >= FEW_READS);
        Self { pairs, is_read, course: unused.filter(|(pair, _)| pair.agrees).map(|(_, course)| course) }
    }

    /// For a log alone, which shows no server: against its `replay`, where that holds what the server did, and against
    /// the share of its reads that `hit`.
    pub(crate) fn of_log(replay: Option<&Measurements>, hit: Option<f64>, run: &Measurements) -> Self {
        let both = |metric| replay?.summary.get(metric).zip(run.summary.get(metric));
        let memory = both(Metric::UsedMemoryMean);
        let noise = NEGLIGIBLE * memory.map_or(0.0, |(given, _)| given);
        let stale = both(Metric::StaleBytesMean)
            .map(|(given, fitted)| Pair::unused(FittedFigure::StaleMemory, given, fitted, noise));
        let memory = memory.map(|(given, fitted)| {
            Pair::within(FittedFigure::TotalMemory, given, fitted, MEMORY_TOLERANCE.0 * given + 1e4)
        });
        let pairs = [stale, memory, hit_ratio(hit, run)].into_iter().flatten().collect();
        Self { pairs, course: stale.filter(|it| it.agrees).map(|_| Course::Settled), is_read: hit.is_some() }
    }

    /// The figure that decides the course. `None` if nothing was measured that could.
    pub(crate) fn decisive(&self) -> Option<&Pair> {
        let is_of_stale_keys = |figure| {
            matches!(figure, FittedFigure::StaleMemory | FittedFigure::StalePercent | FittedFigure::ExpiryRate)
        };
        self.pairs.iter().find(|pair| !pair.is_used && is_of_stale_keys(pair.figure))
    }

    /// What a file of the fit may answer.
    pub(crate) fn vouches_for(&self, fit: &Fit) -> Checked {
        let passes = |figure| self.pairs.iter().any(|pair| pair.figure == figure && !pair.is_used && pair.agrees);
        let hit_ratio = passes(FittedFigure::HitRatio) && fit.knows_habits;
        Checked {
            stale_memory: self.course.is_some(),
            memory: passes(FittedFigure::TotalMemory),
            hit_ratio,
            evictions: hit_ratio || passes(FittedFigure::EvictionRate),
            habits: hit_ratio || (fit.knows_habits && !(self.is_read && fit.reads_keep_keys())),
            stale_keys_ruled_out: fit.checked.stale_keys_ruled_out,
            up_to: fit.reach,
            is_changed: false,
        }
    }

    /// One for each figure that differs.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let doubt = |&Pair { figure, given, fitted, .. }: &Pair| FitDoubt::Differs { figure, given, fitted }.into();
        self.pairs.iter().filter(|pair| !pair.agrees).map(doubt).collect()
    }
}

/// Whether keys with a TTL come faster than they expire.
pub(crate) fn keys_pile_up(observation: &Observation) -> bool {
    let rates = observation.birth_rate.zip(observation.expiry_rate);
    rates.is_some_and(|(born, expired)| expired.keys_a_second < (1.0 - TOLERANCE) * born)
}

/// Only an inventory gives sizes that INFO's total can check. A server that is not level is held against the start.
fn total_memory(observation: &Observation, run: &Measurements) -> Option<Pair> {
    let inventory = observation.inventory.as_ref()?;
    let by_dump =
        || Some(observation.used_memory?.0 as f64 - observation.server.overhead_of(&run.model).total().0 as f64);
    let given = observation.level.as_ref().and_then(|it| Some(it.memory?.keys.0 as f64)).or_else(by_dump)?.max(0.0);
    let is_level = run.warm_up.0 > 0
        && !keys_pile_up(observation)
        && run.summary.get(Metric::NoTtlBytesGrowth) <= Some(NEGLIGIBLE * given);
    let is_limited = run.summary.get(Metric::EvictedKeys) > Some(0.0);
    let at_start = run.samples[0].used_memory as f64 + inventory.total().stale.bytes.value;
    let fitted = run.summary.get(Metric::UsedMemoryMean).filter(|_| is_level && !is_limited).unwrap_or(at_start);
    // At its limit any model holds the right memory, so there the number of keys that fill it is the check.
    let keys = observation.keys().zip(run.summary.get(Metric::KeysMean)).filter(|_| is_limited);
    let fitted =
        keys.zip(run.summary.get(Metric::UsedMemoryMean)).map_or(fitted, |((given, keys), bytes)| bytes * given / keys);
    Some(Pair::within(FittedFigure::TotalMemory, given, fitted, MEMORY_TOLERANCE.0 * given + MEMORY_TOLERANCE.1))
}

fn hit_ratio(given: Option<f64>, run: &Measurements) -> Option<Pair> {
    Some(Pair::within(FittedFigure::HitRatio, given?, run.summary.get(Metric::HitRatio)?, HIT_TOLERANCE))
}

/// Only where the server has a limit.
fn evictions(observation: &Observation, run: &Measurements) -> Option<Pair> {
    let given =
        observation.server.server().settings.maxmemory.and(observation.readings.as_ref()?.rate(|it| it.evicted))?;
    let seconds = run.samples.last()?.at.saturating_sub(run.warm_up).as_secs_f64();
    Some(Pair::unused(FittedFigure::EvictionRate, given, run.summary.get(Metric::EvictedKeys)? / seconds, 0.1))
}

fn by_stale_keys(observation: &Observation, run: &Measurements) -> Option<(Pair, Course)> {
    let inventory = observation.inventory.as_ref()?;
    let (stale, settled, samples) =
        (inventory.stale?.bytes.range(), run.summary.get(Metric::StaleBytesMean)?, &run.samples);
    let mut level = Pair::unused(FittedFigure::StaleMemory, stale.likely, settled, NEGLIGIBLE * inventory.bytes());
    // What was measured is one moment, and a steady backlog swings as the cycle passes over the table.
    let moments = samples.iter().filter(|sample| sample.at >= run.warm_up).map(|sample| sample.stale_bytes as f64);
    let (least, most) = moments.fold((settled, settled), |(least, most), it| (least.min(it), most.max(it)));
    let (least, most) = (least.max(settled * (1.0 - Stale::SWING)), most.min(settled * (1.0 + Stale::SWING)));
    level.agrees |= least <= stale.high.max(stale.likely * (1.0 + TOLERANCE))
        && most >= stale.low.min(stale.likely * (1.0 - TOLERANCE));
    // A level on the way to another says nothing alone, but how fast keys expire at that level does.
    let on_the_way = || {
        let (measured, bytes) = (observation.expiry_rate?, |sample: &Sample| sample.stale_bytes as f64);
        let reaches = |level: f64| Some(samples.iter().find(|it| bytes(it) >= level)?.at.as_secs_f64());
        let (index, course) = if settled > stale.likely && keys_pile_up(observation) {
            let (now, later) =
                (reaches(stale.likely)?, reaches((1.0 - NEARLY) * settled).unwrap_or(run.warm_up.as_secs_f64()));
            (
                samples.partition_point(|it| it.at.as_secs_f64() < now - measured.age_secs),
                Course::Building((later - now).max(0.0)),
            )
        } else {
            let (opening, rest) = samples.split_at_checked(3).filter(|_| settled < stale.likely)?;
            opening.iter().find(|it| bytes(it) >= (1.0 - RATE_TOLERANCE) * stale.likely)?;
            (2, Course::Draining(rest.iter().find(|it| bytes(it) < settled + NEARLY * stale.likely)?.at.as_secs_f64()))
        };
        let (given, fitted) = (measured.keys_a_second, expiry_rate(samples.get(index.saturating_sub(2)..=index + 2)?)?);
        let pair = Pair::unused(FittedFigure::ExpiryRate, given, fitted, RATE_TOLERANCE * given.max(fitted) + 2.0);
        pair.agrees.then_some((pair, course))
    };
    Some(if level.agrees { None } else { on_the_way() }.unwrap_or((level, Course::Settled)))
}

fn by_stale_percent(observation: &Observation, run: &Measurements) -> Option<(Pair, Course)> {
    let readings = observation.readings.as_ref().filter(|it| it.draining_keys().is_none())?;
    observation.implied.as_ref()?.stale?;
    let shown: Vec<f64> = readings.recent().iter().filter_map(|reading| reading.stale_percent).collect();
    let given = Some(shown.iter().sum::<f64>() / shown.len() as f64).filter(|mean| mean.is_finite())?;
    let fitted = run.summary.get(Metric::ExpiredStalePercMean)?;
    Some((Pair::unused(FittedFigure::StalePercent, given, fitted, SCATTER + TOLERANCE * given), Course::Settled))
}

fn expiry_rate(samples: &[Sample]) -> Option<f64> {
    let [from, .., to] = samples else { return None };
    Some((to.expired_keys - from.expired_keys) as f64 / (to.at - from.at).as_secs_f64())
}
