//! One figure through a history, and whether it rises for good or only swings.

use std::sync::Arc;

use super::signs::DAY;
use crate::observe::Record;

/// Unix times and levels, the oldest first.
pub(crate) struct Levels(pub Vec<(f64, f64)>);

impl Levels {
    pub(crate) fn of(past: &[Arc<Record>], level: impl Fn(&Record) -> Option<f64>) -> Self {
        Self(past.iter().filter_map(|record| Some((record.at, level(record)?))).collect())
    }

    pub(crate) fn now(&self) -> f64 {
        self.0.last().map_or(0.0, |&(at, _)| at)
    }

    pub(crate) fn span(&self) -> f64 {
        self.0.first().map_or(0.0, |&(at, _)| self.now() - at)
    }

    pub(crate) fn between(&self, from: f64, to: f64) -> &[(f64, f64)] {
        let start = self.0.partition_point(|&(at, _)| at < from);
        &self.0[start..self.0.partition_point(|&(at, _)| at <= to).max(start)]
    }

    pub(crate) fn last(&self, seconds: f64) -> &[(f64, f64)] {
        self.between(self.now() - seconds, self.now())
    }

    /// The lowest and the highest of the last so many seconds.
    pub(crate) fn range(&self, seconds: f64) -> Option<(f64, f64)> {
        self.last(seconds).iter().map(|&(_, level)| (level, level)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// On the line between the two levels that are nearest.
    pub(super) fn at(&self, time: f64) -> Option<f64> {
        let next = self.0.partition_point(|&(at, _)| at < time);
        let &(to, level) = self.0.get(next)?;
        if to == time {
            return Some(level);
        }
        let (from, was) = self.0[next.checked_sub(1)?];
        Some(was + (level - was) * (time - from) / (to - from))
    }

    /// Over time, since old records are farther apart. `None` unless some lie within, and some on either side.
    fn mean(&self, from: f64, to: f64) -> Option<f64> {
        let within = Some(self.between(from, to)).filter(|within| !within.is_empty())?;
        let points = [&[(from, self.at(from)?)], within, &[(to, self.at(to)?)]].concat();
        Some(points.windows(2).map(|it| (it[1].0 - it[0].0) * (it[0].1 + it[1].1) / 2.0).sum::<f64>() / (to - from))
    }

    /// The seconds and the rise from the mean of each of the last whole stretches to that of the next. Stretches are
    /// fixed in time, so the answer changes only when another has ended.
    pub(super) fn steps(&self, stretch: f64) -> Vec<(f64, f64)> {
        const MOST_STRETCHES: u32 = 9;
        let end = (self.now() / stretch).floor() * stretch;
        let starts = (1..=MOST_STRETCHES).rev().map(|back| end - f64::from(back) * stretch);
        let means: Vec<(f64, f64)> = starts.filter_map(|from| Some((from, self.mean(from, from + stretch)?))).collect();
        means.windows(2).map(|it| (it[1].0 - it[0].0, it[1].1 - it[0].1)).collect()
    }

    /// Whether the rise of the last so many seconds is over: a new high is far longer in coming than any was.
    pub(super) fn has_stopped_rising(&self, seconds: f64) -> bool {
        const TIMES_THE_LONGEST_WAIT: f64 = 3.0;
        let Some((&(mut since, mut high), rest)) = self.last(seconds).split_first() else { return true };
        let mut longest = 0.0_f64;
        for &(at, level) in rest {
            if level > high {
                (longest, since, high) = (longest.max(at - since), at, level);
            }
        }
        self.now() - since > TIMES_THE_LONGEST_WAIT * longest
    }

    /// Whether it rose far less than `rate` would have it, from whichever record of the last five minutes one counts: a
    /// rise may have just begun. A slow one gets the time that a `notable` rise takes.
    pub(super) fn belies(&self, rate: f64, notable: f64) -> bool {
        const LATELY_SECS: f64 = 300.0;
        let lately = self.last(LATELY_SECS.max(2.0 * notable / rate));
        let Some((&(to, level), earlier)) = lately.split_last() else { return false };
        let mut telling = earlier.iter().copied().filter(|&(from, _)| rate * (to - from) >= notable).peekable();
        telling.peek().is_some() && telling.all(|(from, was)| !is_kept_up(rate, level - was, to - from))
    }

    /// Whether it has risen at about this `rate`, and about this high, before, and has come down again. A daily wave has,
    /// and so has a queue that is worked off in batches. `notable` is a rise that would stand out from its noise.
    pub(super) fn has_swung_like(&self, rate: f64, notable: f64) -> bool {
        const WEEK: f64 = 7.0 * DAY;
        /// One or two falls are a restart, or somebody who cleared up after a leak.
        const ODD_FALLS: usize = 2;
        const FASTER: f64 = 2.0;
        const HIGHER: f64 = 1.1;
        let (all @ [(from, first), .., (to, level)], span) = (self.last(WEEK), self.span().min(WEEK)) else {
            return false;
        };
        let mut changes: Vec<f64> = all.windows(2).map(|it| it[1].1 - it[0].1).collect();
        changes.sort_by(f64::total_cmp);
        let fallen: f64 = changes.iter().skip(ODD_FALLS).map(|change| (-change).max(0.0)).sum();
        let risen: f64 = changes.iter().map(|change| change.max(0.0)).sum();
        // The rise in question is no precedent for itself.
        let earlier = self.between(*from, to - span.min(DAY) / 4.0);
        let fastest =
            earlier.windows(2).map(|it| (it[1].1 - it[0].1) / (it[1].0 - it[0].0).max(1.0)).fold(0.0, f64::max);
        let highest = earlier.iter().map(|&(_, level)| level).fold(0.0, f64::max);
        // From a day on, a leak that lasts shows in the means of whole days.
        let may_have_lasted = span < DAY && is_kept_up(rate, level - first, to - from);
        let is_alike = rate <= FASTER * fastest && *level <= HIGHER * highest;
        fallen > 0.0 && is_kept_up(risen, fallen, 1.0) && is_alike && rate * span >= notable && !may_have_lasted
    }
}

/// Whether a `rise` is a fair part of what `rate` gives in so many seconds.
fn is_kept_up(rate: f64, rise: f64, seconds: f64) -> bool {
    const FAIR_PART: f64 = 1.0 / 3.0;
    rise >= FAIR_PART * rate * seconds
}
