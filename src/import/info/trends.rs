//! What changed from reading to reading.

use super::{Observed, Reading, Window};

const DAY_SECS: f64 = 86_400.0;
/// Fewer keys than this are no storm.
const LEAST_STORM: f64 = 1000.0;

/// Whether so many `keys` that expired in so many seconds are one, by the `usual` rate and the keys that had a TTL before.
pub(crate) fn is_storm(keys: f64, seconds: f64, usual: f64, before: f64) -> bool {
    keys / seconds > 10.0 * usual && keys >= (0.05 * before).max(LEAST_STORM)
}

impl Observed {
    /// The readings that trends are taken over. Past a day that is whole days, so that a daily wave is no trend.
    pub(crate) fn recent(&self) -> &[Reading] {
        let last = self.readings[self.readings.len() - 1].at;
        let days = ((last - self.readings[0].at) / DAY_SECS + 0.02).floor();
        let start = last - days * DAY_SECS;
        let distance = |&index: &usize| (self.readings[index].at - start).abs();
        let nearest = (0..self.readings.len() - 1).min_by(|one, other| distance(one).total_cmp(&distance(other)));
        &self.readings[nearest.filter(|_| days >= 1.0).unwrap_or(0)..]
    }

    /// Each recent reading with the next, but for those with a restart between them.
    pub(crate) fn intervals(&self) -> impl Iterator<Item = [&Reading; 2]> {
        self.recent().windows(2).map(|pair| [&pair[0], &pair[1]]).filter(|[from, to]| !to.was_reset_since(from))
    }

    /// By how much a figure rose from reading to reading, in all. `None` with a single one.
    pub(crate) fn change(&self, figure: impl Fn(&Reading) -> Option<f64>) -> Option<f64> {
        self.intervals().filter_map(|[from, to]| Some(figure(to)? - figure(from)?)).reduce(|sum, rise| sum + rise)
    }

    /// How fast a level rises, each second.
    pub(crate) fn trend(&self, level: impl Fn(&Reading) -> Option<f64>) -> Option<f64> {
        let Window::Between(_) = self.window else { return None };
        Some(self.change(&level)? / self.change(|it| level(it).and(Some(it.at)))?)
    }

    /// How fast a counter rises, each second. With a single reading, that is since the server started.
    pub(crate) fn rate(&self, counter: impl Fn(&Reading) -> Option<f64>) -> Option<f64> {
        match self.window {
            Window::SinceStart(seconds) => Some(counter(self.now())? / seconds),
            _ => self.trend(counter).map(|rate| rate.max(0.0)),
        }
    }

    /// How many keys with no TTL were added, if that is more than comes and goes by chance, and would add up.
    pub(crate) fn endless_growth(&self) -> Option<f64> {
        // A hash whose fields have TTLs goes with the last of them.
        let hashes = self.change(Reading::hashes_with_deadlines).unwrap_or(0.0).max(0.0);
        let (added, keys, endless) =
            (self.change(Reading::endless)? - hashes, self.now().keys()?, self.now().endless()?);
        let adds_up = self.trend(Reading::endless).is_none_or(|rate| rate * DAY_SECS >= 0.005 * keys);
        (adds_up && added >= (endless.sqrt() / 5.0).max(20.0)).then_some(added)
    }

    /// How many keys with a TTL went in the last interval, if expiry is far ahead of the writes.
    pub(crate) fn draining_keys(&self) -> Option<f64> {
        let [from, to] = self.intervals().last()?;
        let (gone, expired) = (from.expiring()? - to.expiring()?, to.expired? - from.expired?);
        let is_strained = to.time_limit_hits > from.time_limit_hits || to.stale_percent >= Some(50.0);
        // Over hours, the fall of a daily wave is as large.
        let is_sudden = gone >= 0.1 * from.expiring()? && to.at - from.at <= 900.0;
        let by_expiry = (0.5 * gone..=2.0 * gone).contains(&expired);
        (gone >= LEAST_STORM && by_expiry && (is_strained || is_sudden)).then_some(gone)
    }

    /// The interval in which keys expired at over ten times their usual rate: its keys, its length, and how long ago.
    pub(crate) fn largest_burst(&self) -> Option<(f64, f64, f64)> {
        let Window::Between(_) = self.window else { return None };
        let burst =
            |[from, to]: [&Reading; 2]| Some((to.expired? - from.expired?, to.at - from.at, from.expiring()?, to.at));
        let mut bursts: Vec<_> = self.intervals().filter_map(burst).collect();
        bursts.sort_by(|one, other| (one.0 / one.1).total_cmp(&(other.0 / other.1)));
        let (&(keys, seconds, before, at), usual) = (bursts.last()?, bursts[bursts.len() / 2]);
        is_storm(keys, seconds, usual.0 / usual.1, before).then_some((keys, seconds, self.now().at - at))
    }
}
