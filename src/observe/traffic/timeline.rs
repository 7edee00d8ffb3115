//! How many requests came in each stretch of a trace.

use crate::units::Nanos;

const BINS: usize = 64;
const FIRST_WIDTH: Nanos = Nanos::from_millis(250);

#[derive(Clone)]
pub(crate) struct Timeline {
    counts: [f64; BINS],
    /// Doubles whenever the trace outgrows the bins.
    width: Nanos,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { counts: [0.0; BINS], width: FIRST_WIDTH }
    }
}

impl Timeline {
    pub(super) fn add(&mut self, at: Nanos, count: f64) {
        self.reach(at);
        self.counts[(at.0 / self.width.0) as usize] += count;
    }

    fn reach(&mut self, at: Nanos) {
        while at.0 >= self.width.0 * BINS as u64 {
            let pair = |index: usize| self.counts.iter().skip(2 * index).take(2).sum();
            (self.counts, self.width) = (std::array::from_fn(pair), self.width * 2);
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.reach(other.width * (BINS as u64 - 1));
        (0..).zip(other.counts).for_each(|(index, count)| self.add(other.width * index, count));
    }

    pub(crate) fn total(&self) -> f64 {
        self.counts.iter().sum()
    }

    /// Each stretch up to `end`, and its requests. One ends where chance cannot explain a change.
    pub(crate) fn phases(&self, end: Nanos) -> Vec<(Nanos, f64)> {
        /// A change of less than this share, or than so many standard deviations, is none.
        const LEAST_CHANGE: (f64, f64) = (0.15, 4.0);
        let mut timeline = self.clone();
        timeline.reach(end - Nanos(1));
        let mut phases: Vec<(Nanos, f64)> = Vec::new();
        for (start, count) in (0..).map(|index| timeline.width * index).take_while(|&at| at < end).zip(timeline.counts)
        {
            let lasts = timeline.width.min(end - start);
            let is_alike = |(so_far, sent): &&mut (Nanos, f64)| {
                let expected = *sent * lasts.as_secs_f64() / so_far.as_secs_f64();
                (count - expected).abs() <= LEAST_CHANGE.0 * expected + LEAST_CHANGE.1 * expected.max(count).sqrt()
            };
            match phases.last_mut().filter(is_alike) {
                Some(phase) => *phase = (phase.0 + lasts, phase.1 + count),
                None => phases.push((lasts, count)),
            }
        }
        phases
    }
}
