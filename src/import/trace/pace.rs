//! Turns a trace's times into the run's: from zero, never backwards, and with whole seconds spread out.

use crate::error::Problem;
use crate::request::command::UnixClock;
use crate::request::{BATCH, Request};
use crate::units::Nanos;

const SECOND: u64 = 1_000_000_000;
const MILLISECOND: u64 = 1_000_000;
/// A second's requests are held until it ends, so this bounds memory.
const MOST_IN_A_SECOND: usize = 10_000_000;
/// Logs that were merged from several clients are a little out of order.
const MOST_DISORDER: Nanos = Nanos::from_secs(60);
const LONGEST_GAP: Nanos = Nanos::from_secs(31 * 86_400);
const LONGEST_TRACE: Nanos = Nanos::from_secs(366 * 86_400);

#[derive(Default)]
pub(super) struct Pacer {
    /// Those before `taken` are gone, those before `settled` have their final times, and the rest share `now`.
    requests: Vec<Request>,
    taken: usize,
    settled: usize,
    /// The trace's time at the run's zero, in nanoseconds.
    origin: Option<u64>,
    now: Nanos,
    /// Set by the first time that is not a whole second: from then on, times are taken as exact.
    is_exact: bool,
    is_used: bool,
    late_rows: u64,
}

impl Pacer {
    /// Moves on to a row's time, in nanoseconds from any origin.
    #[inline]
    pub(super) fn advance(&mut self, time: u64) -> Result<(), Problem> {
        if self.is_at(time) { Ok(()) } else { self.change_time(time) }
    }

    #[inline]
    pub(super) fn is_at(&self, time: u64) -> bool {
        self.origin.is_some_and(|origin| origin + self.now.0 == time)
    }

    fn change_time(&mut self, time: u64) -> Result<(), Problem> {
        let origin = *self.origin.get_or_insert(time - time % MILLISECOND);
        let latest = origin + self.now.0;
        let rough = |nanos: u64| Nanos::from_secs(nanos / SECOND);
        if time < latest {
            if latest - time > MOST_DISORDER.0 {
                return Err(Problem::new(
                    format!("time goes back by {}", rough(latest - time)),
                    "sort the rows by time",
                ));
            }
            self.late_rows += 1;
            return Ok(());
        }
        if time - latest > LONGEST_GAP.0 || time - origin > LONGEST_TRACE.0 {
            let (gap, span) = (rough(time - latest), rough(time - origin));
            return Err(Problem::new(
                format!("time jumps {gap}, to {span}: the limits are {LONGEST_GAP} a jump and {LONGEST_TRACE} in all"),
                "check the time; if the column is not in seconds, name it time_ms or time_us",
            ));
        }
        self.is_exact |= !time.is_multiple_of(SECOND);
        self.finish();
        self.now = Nanos(time - origin);
        Ok(())
    }

    /// Sends requests at the times given from now on, even whole seconds.
    pub(super) fn take_times_as_exact(&mut self) {
        self.is_exact = true;
    }

    pub(super) fn now(&self) -> Nanos {
        self.now
    }

    /// The trace's own clock.
    pub(super) fn clock(&self) -> UnixClock {
        let start = (self.origin.unwrap_or(0) / MILLISECOND) as i64;
        UnixClock { start, now: start + self.now.whole_millis().0 as i64 }
    }

    /// Its time is set here.
    #[inline(always)]
    pub(super) fn push(&mut self, request: Request) -> Result<(), Problem> {
        if self.requests.len() - self.settled >= MOST_IN_A_SECOND {
            return Err(crowded_moment());
        }
        self.requests.push(request);
        Ok(())
    }

    /// Gives the requests of the current time their own times.
    pub(super) fn finish(&mut self) {
        let held = &mut self.requests[self.settled..];
        let step = if self.is_exact { 0 } else { (SECOND << 32) / held.len().max(1) as u64 };
        for (request, index) in held.iter_mut().zip(0..) {
            request.at = self.now + Nanos((index * step) >> 32);
        }
        self.settled = self.requests.len();
        self.is_used |= self.settled > 0;
    }

    #[inline]
    pub(super) fn ready(&self) -> usize {
        self.settled - self.taken
    }

    pub(super) fn take(&mut self, batch: &mut Vec<Request>) {
        batch.clear();
        batch.extend_from_slice(&self.requests[self.taken..][..self.ready().min(BATCH)]);
        self.taken += batch.len();
        if self.ready() < BATCH {
            self.requests.drain(..self.taken);
            (self.taken, self.settled) = (0, self.ready());
        }
    }

    /// The end of the last row's second, or of its millisecond.
    pub(super) fn end(&self) -> Nanos {
        Nanos::from(self.now.whole_millis()) + Nanos(if self.is_exact { MILLISECOND } else { SECOND })
    }

    pub(super) fn is_unused(&self) -> bool {
        !self.is_used
    }

    pub(super) fn late_rows(&self) -> u64 {
        self.late_rows
    }
}

#[cold]
fn crowded_moment() -> Problem {
    Problem::new(
        format!("one moment has over the limit of {MOST_IN_A_SECOND} requests"),
        "check the time column, or replay the traffic of one server",
    )
}
