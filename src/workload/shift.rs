//! Moving a workload along its own timeline.

use super::schema::{Family, Lifetime, Rate, Workload};
use crate::units::{Millis, Nanos};

impl Workload {
    /// The longest time in which rates, shared deadlines or events repeat.
    pub(crate) fn period(&self) -> Option<Nanos> {
        let rates = self.families.iter().flat_map(|family| family.rates()).filter_map(Rate::period);
        let deadlines =
            self.families.iter().flat_map(Family::ttls).flat_map(|ttl| &ttl.parts).filter_map(|part| match part.1 {
                Lifetime::Shared { every, .. } => every.map(Nanos::from),
                _ => None,
            });
        rates.chain(deadlines).chain(self.events.iter().filter_map(|event| event.every)).max()
    }

    /// Replaces each rate that repeats within `period` by its mean.
    pub(crate) fn flatten_rates_within(&mut self, period: Nanos) {
        self.families.iter_mut().flat_map(Family::rates_mut).for_each(|rate| rate.flatten_within(period));
    }

    /// Puts off all that happens only once: events, phases and shared deadlines.
    pub(crate) fn put_off(&mut self, delay: Nanos) {
        self.events.iter_mut().filter(|event| event.every.is_none()).for_each(|event| event.at += delay);
        for family in &mut self.families {
            family.rates_mut().into_iter().for_each(|rate| rate.put_off(delay));
            for (_, lifetime) in family.ttls_mut().flat_map(|ttl| &mut ttl.parts) {
                if let Lifetime::Shared { at, every: None } = lifetime {
                    *at = *at + delay.whole_millis();
                }
            }
        }
    }

    /// The same traffic and events with `start` as time zero, and the settings that earlier events have left.
    pub(crate) fn starting_at(&self, start: Nanos) -> Self {
        let mut later = self.clone();
        let next = |at: u64, every: Option<u64>, start: u64| match every {
            Some(every) if at < start => Some((every - (start - at) % every) % every),
            _ => at.checked_sub(start),
        };
        let mut earlier: Vec<_> =
            self.events.iter().filter_map(|event| Some((event.latest_before(start)?, event))).collect();
        earlier.sort_by_key(|&(at, _)| at);
        for (_, event) in earlier {
            later.servers.iter_mut().for_each(|setup| event.apply_to(setup));
        }
        later.events.retain_mut(|event| {
            next(event.at.0, event.every.map(|every| every.0), start.0).map(|at| event.at = Nanos(at)).is_some()
        });
        for family in &mut later.families {
            family.rates_mut().into_iter().for_each(|rate| rate.skip(start));
            for (_, lifetime) in family.ttls_mut().flat_map(|ttl| &mut ttl.parts) {
                if let Lifetime::Shared { at, every } = lifetime {
                    *at = Millis(next(at.0, every.map(|every| every.0), start.whole_millis().0).unwrap_or(0));
                }
            }
        }
        later
    }
}
