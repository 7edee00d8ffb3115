//! When a flow's requests are sent.

use crate::random::{Exponential, Stream};
use crate::request::Request;
use crate::units::Nanos;
use crate::workload::schema::{Arrivals, Clients, Rate};

/// Counts requests as work at rate 1, and stretches that over each step of the real rate.
pub(super) struct ArrivalClock {
    rate: Rate,
    /// `None` for even arrivals.
    gaps: Option<(Exponential, Stream)>,
    batch_every: Option<Nanos>,
    end: Nanos,
    next_step: usize,
    step_start: Nanos,
    step_end: Nanos,
    step_work: f64,
    nanos_per_work: f64,
    /// Since the start of the step.
    work: f64,
}

impl ArrivalClock {
    pub(super) fn new(rate: &Rate, clients: Clients, stream: Stream, end: Nanos) -> Self {
        let gaps = (clients.arrivals == Arrivals::Poisson).then_some((Exponential::default(), stream));
        Self {
            rate: rate.clone(),
            // Even arrivals begin at time zero.
            work: if gaps.is_some() { 0.0 } else { -1.0 },
            gaps,
            batch_every: clients.batch_every,
            end,
            next_step: 0,
            step_start: Nanos::ZERO,
            step_end: Nanos::ZERO,
            step_work: 0.0,
            nanos_per_work: 0.0,
        }
    }

    /// Gives each the next time, which is `NEVER` once the run is over.
    #[inline(never)]
    pub(super) fn fill<const COUNT: usize>(&mut self, requests: &mut [Request; COUNT]) {
        let mut gaps = [1.0; COUNT];
        if let Some((exponential, stream)) = &mut self.gaps {
            let exponential = *exponential;
            gaps.iter_mut().for_each(|gap| *gap = exponential.draw(stream));
        }
        // A local, so that the running sum stays in a register.
        let mut work = self.work;
        for (request, gap) in requests.iter_mut().zip(&gaps) {
            work += gap;
            if work >= self.step_work {
                self.work = work;
                let is_over = !self.find_step();
                work = self.work;
                if is_over {
                    request.at = Nanos::NEVER;
                    continue;
                }
            }
            request.at = self.step_start + Nanos((work * self.nanos_per_work) as i64 as u64);
        }
        self.work = work;
        if let Some(every) = self.batch_every {
            let sent = requests.iter_mut().filter(|request| request.at != Nanos::NEVER);
            sent.for_each(|request| request.at = Nanos(request.at.0.next_multiple_of(every.0)));
        }
    }

    #[cold]
    fn find_step(&mut self) -> bool {
        while self.work >= self.step_work {
            if self.step_end >= self.end {
                return false;
            }
            let step = self.rate.step(self.next_step);
            self.next_step += 1;
            self.work -= self.step_work;
            (self.step_start, self.step_end) = (self.step_end, (self.step_end + step.lasts).min(self.end));
            self.step_work = (self.step_end - self.step_start).as_secs_f64() * step.per_second;
            self.nanos_per_work = 1e9 / step.per_second.max(f64::MIN_POSITIVE.sqrt());
        }
        true
    }
}
