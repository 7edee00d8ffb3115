//! The run's time against the wall clock, which the server's deadlines follow.

use std::time::{Duration, Instant, SystemTime};

use crate::units::{Deadline, Nanos};

#[derive(Debug, Clone, Copy)]
pub(super) struct Clock {
    zero: Instant,
    /// A whole number of milliseconds, so that the run's milliseconds are the server's.
    zero_unix: Duration,
}

impl Clock {
    pub(super) fn starting_in(wait: Duration) -> Self {
        let (now, unix) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let zero_unix = Duration::from_millis((unix + wait).as_millis() as u64 + 1);
        Self { zero: now + (zero_unix - unix), zero_unix }
    }

    /// Zero until the run begins.
    pub(super) fn now(self) -> Nanos {
        Nanos(self.zero.elapsed().as_nanos() as u64)
    }

    pub(super) fn until(self, at: Nanos) -> Duration {
        (self.zero + at.into()).saturating_duration_since(Instant::now())
    }

    pub(super) fn unix_millis(self, deadline: Deadline) -> i64 {
        self.zero_unix.as_millis() as i64 + deadline.millis()
    }

    /// The run's time at a reply to TIME.
    pub(super) fn of_server(self, (seconds, micros): (u64, u64)) -> Nanos {
        let unix = Duration::from_secs(seconds).saturating_add(Duration::from_micros(micros));
        Nanos(unix.saturating_sub(self.zero_unix).as_nanos() as u64)
    }
}
