//! How fast a level rises, told apart from its swing.

use super::levels::Levels;
use super::signs::DAY;
use super::stairs;
use crate::import::{Observed, Reading, Window};
use crate::observe::{Observation, Range, Stale, since_restart};
use crate::units::float;

/// A series is cut into so many stretches, and its rise over each is one measurement. Their spread covers swings of any
/// shorter period, where the scatter of single readings would not.
const STRETCHES: usize = 8;
/// With fewer, a spread says nothing.
const FEWEST_STRETCHES: usize = 4;
/// Student's t for a 99% interval, by the number of stretches. At 95%, one healthy server in forty would seem to grow.
const T: [f64; STRETCHES + 1 - FEWEST_STRETCHES] = [5.84, 4.60, 4.03, 3.71, 3.50];
/// A stretch that lies this many times farther from the median than all but one other is a step, such as a table that
/// doubles or a value that is loaded, and no part of a trend.
const STEP: f64 = 3.0;

/// A reply buffer, and a queue's few seconds. A watch sees larger swings for itself.
const FEW_BYTES_IN_A_WATCH: f64 = 16_384.0;
const FEW_BYTES: f64 = 262_144.0;
/// Between two readings, a healthy server's memory moves by up to this share.
const SWING_OF_MEMORY: f64 = 0.002;

/// What is known of a level beside its readings.
#[derive(Clone, Copy)]
pub(super) struct Habit {
    /// How far it may move by chance: all that a few readings can go by, and the least for many.
    pub swing: f64,
    /// How long before the first reading a batch came.
    pub earlier_batch: Option<f64>,
}

impl Habit {
    pub(super) fn swinging(swing: f64) -> Self {
        Self { swing, earlier_batch: None }
    }

    /// Of the keys' memory.
    pub(super) fn of_keys(seen: &Observation) -> Self {
        Self { swing: swing(seen), earlier_batch: stairs::earlier_batch(seen) }
    }
}

/// How far the keys' memory may move with no trend.
fn swing(seen: &Observation) -> f64 {
    match &seen.watched {
        Some(watched) => FEW_BYTES_IN_A_WATCH + float(watched.put_back) / 2.0,
        None => {
            let is_turning_over = seen.expiry_rate.is_some_and(|rate| rate.keys_a_second > 0.0);
            let backlog = seen.stale.filter(|_| is_turning_over).map_or(0.0, |stale| stale.bytes.likely);
            FEW_BYTES.max(SWING_OF_MEMORY * seen.used_memory.map_or(0.0, float)) + Stale::SWING * backlog
        }
    }
}

/// The seconds between each two readings, and the rise in them.
fn steps(readings: &Observed, level: impl Fn(&Reading) -> Option<f64>) -> Option<Vec<(f64, f64)>> {
    let Window::Between(_) = readings.window else { return None };
    Some(readings.intervals().filter_map(|[from, to]| Some((to.at - from.at, level(to)? - level(from)?))).collect())
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Trend {
    /// A second.
    pub rate: Range,
    pub seconds: f64,
}

impl Trend {
    pub(super) fn of(readings: &Observed, level: impl Fn(&Reading) -> Option<f64>, habit: Habit) -> Option<Self> {
        Self::of_readings(&steps(readings, level)?, habit)
    }

    /// A rise in batches scatters too much to pass for a steady one, so it is looked for apart.
    fn of_readings(steps: &[(f64, f64)], Habit { swing, earlier_batch }: Habit) -> Option<Self> {
        let steady = Self::of_steps(steps, swing)?;
        let in_batches = |likely| Self { rate: Range { low: likely / 2.0, likely, high: likely * 1.5 }, ..steady };
        Some(stairs::pace(steps, swing, earlier_batch).filter(|_| !steady.rises()).map_or(steady, in_batches))
    }

    /// The same, or else a rise that began during a watch and was still going on at its end.
    pub(super) fn of_bytes(readings: &Observed, level: impl Fn(&Reading) -> Option<f64>, habit: Habit) -> Option<Self> {
        /// The end of a longer series may be the rising side of a wave.
        const LONGEST_WATCH_SECS: f64 = 120.0;
        const LAST_STEPS: usize = 2 * STRETCHES;
        /// A queue may gain less than this in a few seconds, and lose it again.
        const LEAST_LATE_RISE: f64 = 1e6;
        let (steps, swing) = (steps(readings, level)?, habit.swing);
        let whole = Self::of_readings(&steps, habit)?;
        if whole.seconds > LONGEST_WATCH_SECS {
            return Some(whole);
        }
        let late = steps.last_chunk::<LAST_STEPS>().and_then(|steps| Self::of_steps(steps, swing));
        let late = late.filter(|late| late.rises() && late.rate.likely * late.seconds > LEAST_LATE_RISE + swing);
        let trend = late.filter(|_| !whole.rises()).unwrap_or(whole);
        // A queue that is emptied once in the watch climbs before and after, and its fall would pass for a step.
        let (rise, fall) = steps.iter().fold((0.0, 0.0), |(rise, fall), step| (rise + step.1, f64::max(fall, -step.1)));
        if trend.rises() && rise < fall { Self::of_steps(&[(whole.seconds, rise)], fall + swing) } else { Some(trend) }
    }

    /// How the whole of memory moves. Clients' buffers come and go, so they count only if they rise steadily.
    pub(super) fn of_memory(seen: &Observation) -> Option<Self> {
        let (readings, habit) = (seen.readings.as_ref()?, Habit::of_keys(seen));
        let clients = Self::of_bytes(readings, |it| it.memory?.clients.map(float), Habit::swinging(habit.swing));
        let clients = clients.filter(|trend| trend.rises());
        let others =
            Self::of_bytes(readings, |it| it.memory.map(|it| float(it.used) - it.clients.map_or(0.0, float)), habit)?;
        Some(clients.map_or(others, |clients| others.plus(clients)))
    }

    /// Of the means of a history's last stretches of so many seconds, if there are at least `fewest` steps between them.
    pub(super) fn of_stretches(levels: &Levels, stretch: f64, fewest: usize, swing: f64) -> Option<Self> {
        let steps = Some(levels.steps(stretch)).filter(|steps| steps.len() >= fewest)?;
        let seconds: f64 = steps.iter().map(|step| step.0).sum();
        Self::of_steps(&steps, swing).filter(|_| steps.iter().all(|step| step.0 <= seconds / 2.0))
    }

    /// How memory has moved in a history: from day to day, since this time yesterday, or else in the last minutes.
    pub(super) fn of_past(seen: &Observation) -> Option<Self> {
        const LATELY_SECS: f64 = 300.0;
        /// One day's wave differs from the next by up to this share of its height.
        const FROM_DAY_TO_DAY: f64 = 0.25;
        let used = Levels::of(since_restart(&seen.past), |it| Some(it.used_bytes));
        let since_yesterday = || {
            let (rise, (low, high)) = (used.at(used.now())? - used.at(used.now() - DAY)?, used.range(DAY)?);
            Self::of_steps(&[(DAY, rise)], FROM_DAY_TO_DAY * (high - low) + swing(seen))
        };
        let lately = || {
            let steps = used.last(LATELY_SECS).windows(2).map(|it| (it[1].0 - it[0].0, it[1].1 - it[0].1));
            // A look's record may follow another within moments.
            let steps: Vec<_> = steps.filter(|step| step.0 > LATELY_SECS / 60.0).collect();
            Self::of_steps(&steps, swing(seen)).filter(|_| steps.len() >= FEWEST_STRETCHES)
        };
        Self::of_stretches(&used, DAY, FEWEST_STRETCHES, swing(seen)).or_else(since_yesterday).or_else(lately)
    }

    /// Each step is its seconds, and the rise in them.
    fn of_steps(steps: &[(f64, f64)], swing: f64) -> Option<Self> {
        let sum = |steps: &[(f64, f64)]| steps.iter().fold((0.0, 0.0), |sum, step| (sum.0 + step.0, sum.1 + step.1));
        let (seconds, rise) = Some(sum(steps)).filter(|&(seconds, _)| seconds > 0.0)?;
        let within = |likely: f64, margin: f64| Self {
            rate: Range { low: likely - margin, likely, high: likely + margin },
            seconds,
        };
        // One long gap, as between a saved INFO and a watch, is the trend, and the rest only its end.
        let number = steps.len().min(STRETCHES);
        if number < FEWEST_STRETCHES || steps.iter().any(|step| step.0 > seconds / 2.0) {
            return Some(within(rise / seconds, swing / seconds));
        }
        let stretch = |index: usize| sum(&steps[index * steps.len() / number..(index + 1) * steps.len() / number]);
        let mut rates: Vec<f64> = (0..number).map(stretch).map(|(seconds, rise)| rise / seconds).collect();
        rates.sort_by(f64::total_cmp);
        let median = rates[number / 2];
        rates.sort_by(|a, b| (a - median).abs().total_cmp(&(b - median).abs()));
        let is_step = (rates[number - 1] - median).abs() > STEP * (rates[number - 2] - median).abs();
        rates.truncate(number - usize::from(is_step && number > FEWEST_STRETCHES));
        let (count, mean) = (rates.len() as f64, rates.iter().sum::<f64>() / rates.len() as f64);
        let variance = rates.iter().map(|rate| (rate - mean) * (rate - mean)).sum::<f64>() / (count - 1.0) / count;
        Some(within(mean, (T[rates.len() - FEWEST_STRETCHES] * variance.sqrt()).max(swing / seconds)))
    }

    pub(crate) fn rises(self) -> bool {
        self.rate.low > 0.0
    }

    /// Whether it rises at a pace that is known to within a quarter.
    pub(super) fn is_precise(self) -> bool {
        self.rises() && self.rate.low > 0.75 * self.rate.likely
    }

    /// Of two servers together.
    pub(super) fn plus(self, other: Self) -> Self {
        Self { rate: self.rate.plus(other.rate), seconds: self.seconds.min(other.seconds) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trend(level: impl Fn(f64) -> f64) -> Trend {
        let steps: Vec<_> =
            (0..40).map(|it| f64::from(it) / 2.0).map(|at| (0.5, level(at + 0.5) - level(at))).collect();
        Trend::of_steps(&steps, 0.0).unwrap()
    }

    #[test]
    fn a_leak_rises_through_a_step_and_neither_a_swing_nor_a_load_does() {
        let leak = trend(|at| 1000.0 * at + 100.0 * (at % 3.0) + if at > 9.0 { 1e6 } else { 0.0 });
        assert!(leak.rises() && (leak.rate.likely - 1000.0).abs() < 50.0, "{leak:?}");
        assert!(!trend(|at| 1e5 * (at % 7.0)).rises(), "a queue that is emptied");
        assert!(!trend(|at| 1e6 * at.min(9.0)).rises(), "a load that ends");
        assert!(!trend(|at| if at > 9.0 { 1e6 } else { 0.0 }).rises());
    }
}
