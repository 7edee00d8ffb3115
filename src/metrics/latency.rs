//! Times from sending a request to its reply: over the whole run, and window by window.

use super::bins::{bin_of, start_of};
use super::{Sample, TimeHistogram};
use crate::units::Nanos;

/// Bins of 8 ns keep the usual times within the first-level cache.
const FINEST: u32 = 3;
/// Enough for any time.
const BINS: usize = 1 << 16;
/// Past this many windows, neighbours are merged. Their worst is kept, and only the series gets coarser.
const MOST_WINDOWS: usize = 1 << 20;

/// Windows follow each other from time zero, and start again at the end of the warm-up.
#[derive(Debug)]
pub(crate) struct Latencies {
    width: Nanos,
    warm_up: Nanos,
    /// The window under way.
    start: Nanos,
    length: Nanos,
    counts: Box<[u64; BINS]>,
    used_bins: Vec<u32>,
    longest: Nanos,
    measured: TimeHistogram,
    windows: Vec<Window>,
}

#[derive(Debug, Clone, Copy)]
struct Window {
    start: Nanos,
    end: Nanos,
    p99: Nanos,
}

impl Latencies {
    pub(crate) fn new(width: Nanos, warm_up: Nanos) -> Self {
        Self {
            width,
            warm_up,
            start: Nanos::ZERO,
            length: Nanos::ZERO,
            counts: vec![0; BINS].try_into().expect("it has that length"),
            used_bins: Vec::new(),
            longest: Nanos::ZERO,
            measured: TimeHistogram::default(),
            windows: Vec::new(),
        }
    }

    /// Takes when each request was sent, and when it was answered.
    #[inline(always)]
    pub(crate) fn record_all(&mut self, requests: impl Iterator<Item = (Nanos, Nanos)>) {
        // Locals, so that they stay in registers.
        let (mut start, mut length, mut longest) = (self.start, self.length, self.longest);
        for (sent, answered) in requests {
            if sent.0.wrapping_sub(start.0) >= length.0 {
                self.longest = longest;
                let counts = self.move_to(sent);
                (start, length, longest) = (self.start, self.length, self.longest);
                if !counts {
                    continue;
                }
            }
            let time = answered - sent;
            let bin = bin_of::<FINEST>(time);
            let count = &mut self.counts[bin];
            *count += 1;
            if *count == 1 {
                self.used_bins.push(bin as u32);
            }
            longest = longest.max(time);
        }
        self.longest = longest;
    }

    /// Says whether the request counts. One that a pause held counts in the window of its reply, unless it is of the warm-up.
    #[cold]
    fn move_to(&mut self, sent: Nanos) -> bool {
        if sent < self.start {
            return sent >= self.warm_up || self.start < self.warm_up;
        }
        self.close_window(self.length);
        let (origin, limit) =
            if sent < self.warm_up { (Nanos::ZERO, self.warm_up) } else { (self.warm_up, Nanos::NEVER) };
        self.start = origin + self.width * ((sent - origin).0 / self.width.0);
        self.length = self.width.min(limit - self.start);
        true
    }

    /// A window that the run's end cut short is taken to have gone on with fast replies, so it is never worse than in a longer run.
    fn close_window(&mut self, elapsed: Nanos) {
        if self.used_bins.is_empty() {
            return;
        }
        self.used_bins.sort_unstable();
        let requests: u64 = self.used_bins.iter().map(|&bin| self.counts[bin as usize]).sum();
        let mut may_be_slower =
            (u128::from(requests) * u128::from(self.length.0) / u128::from(elapsed.0.max(1) * 100)) as u64;
        let (longest, mut p99) = (std::mem::take(&mut self.longest), None);
        let (lowest, highest) = (self.used_bins[0], bin_of::<FINEST>(longest) as u32);
        for bin in self.used_bins.drain(..).rev() {
            let count = std::mem::take(&mut self.counts[bin as usize]);
            let time = if bin == highest { longest } else { start_of::<FINEST>(bin as usize) };
            if count > may_be_slower || bin == lowest {
                p99 = p99.or(Some(time));
            }
            may_be_slower = may_be_slower.saturating_sub(count);
            if self.start >= self.warm_up {
                self.measured.record_n(time, count);
            }
        }
        if self.windows.len() == MOST_WINDOWS {
            self.merge_windows();
        }
        self.windows.extend(p99.map(|p99| Window { start: self.start, end: self.start + self.length, p99 }));
    }

    fn merge_windows(&mut self) {
        let (warming, measured) = self.windows.split_at(self.windows.partition_point(|it| it.start < self.warm_up));
        let merged = |pair: &[Window]| {
            let last = pair[pair.len() - 1];
            Window { start: pair[0].start, end: last.end, p99: pair[0].p99.max(last.p99) }
        };
        self.windows = warming.chunks(2).chain(measured.chunks(2)).map(merged).collect();
    }

    /// Gives each sample the worst of the windows that reach into the time since the sample before.
    /// Returns all the times after the warm-up, and the highest 99th percentile of a window there.
    pub(crate) fn finish(mut self, end: Nanos, samples: &mut [Sample]) -> (TimeHistogram, Option<Nanos>) {
        let is_only_window = self.start <= self.warm_up;
        self.close_window(if is_only_window { self.length } else { end.saturating_sub(self.start).min(self.length) });
        let (mut since, mut rest) = (Nanos::ZERO, &self.windows[..]);
        for sample in samples {
            rest = &rest[rest.partition_point(|window| window.end <= since)..];
            let reaching = rest.iter().take_while(|window| window.start < sample.at);
            sample.request_p99_us = reaching.map(|window| window.p99).max().map(Nanos::as_micros_f64);
            since = sample.at;
        }
        let measured = self.windows.iter().filter(|window| window.start >= self.warm_up);
        let worst = measured.map(|window| window.p99).max();
        // No window can be better than the whole, whatever the rounding of bins.
        let worst = worst.max(self.measured.quantile(0.99));
        (self.measured, worst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A request each millisecond, slow from 25 s to 25.5 s.
    fn worst(seconds: u64, warm_up: u64) -> Nanos {
        let mut latencies = Latencies::new(Nanos::from_secs(10), Nanos::from_secs(warm_up));
        for millis in 0..seconds * 1000 {
            let sent = Nanos::from_millis(millis);
            let wait = Nanos(if (25_000..25_500).contains(&millis) { 1 << 24 } else { 1 << 13 });
            latencies.record_all([(sent, sent + wait)].into_iter());
        }
        latencies.finish(Nanos::from_secs(seconds), &mut []).1.unwrap()
    }

    #[test]
    fn a_stall_shows_whatever_the_duration_unless_the_warm_up_has_it() {
        assert_eq!([worst(26, 0), worst(600, 0), worst(600, 27)], [1 << 24, 1 << 24, 1 << 13].map(Nanos));
    }
}
