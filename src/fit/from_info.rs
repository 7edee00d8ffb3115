//! Families from INFO alone, and the requests that INFO counts and no family sends.

use super::Fit;
use super::assumption::Assumption;
use super::family::{Family, Role};
use super::popularity::Names;
use super::rate::Rate;
use super::ttl::Ttl;
use super::values::Values;
use crate::import::{Observed, Window};
use crate::model::Model;
use crate::observe::{Implied, Observation, Start};
use crate::units::Db;
use crate::workload::Preload;

/// A smaller share of a log's requests is not worth a family.
const LEAST_OTHER_SHARE: f64 = 0.02;

impl Fit {
    pub(super) fn add_implied(&mut self, implied: &Implied, readings: &Observed, model: &Model) {
        self.assumptions.extend([Assumption::NoDistribution, Assumption::OnlyTheCycle]);
        self.assumptions
            .extend(matches!(readings.window, Window::SinceStart(_)).then_some(Assumption::MeansSinceStart));
        implied.guesses.iter().for_each(|&guess| self.assume(Assumption::Implied(guess)));
        for class in &implied.classes {
            let (keys, has_ttl) = (class.live.round() as u64, class.ttl_secs.is_some());
            let role = if has_ttl { Role::Steady } else { Role::NoTtl };
            self.families.push(Family {
                ttl: class.ttl_secs.map(Ttl::fixed).unwrap_or_default(),
                preload: match class.start {
                    Start::Steady => Preload::Steady,
                    Start::Spread => Preload::Aged(keys),
                    Start::Fresh => Preload::Fresh(keys),
                },
                writes: Rate::daily(class.write_rate, implied.daily_births.as_ref().filter(|_| has_ttl)),
                ..Family::new(role, class.db, None, Values::taking(class.bytes_each, has_ttl, model))
            });
        }
    }

    /// Requests that meet no stale key still turn the event loop, which runs fast cycles.
    pub(super) fn add_other_traffic(&mut self, observation: &Observation) {
        let sent: f64 = self.families.iter().map(Family::requests_a_second).sum();
        let by_info = observation.readings.as_ref().and_then(|readings| readings.rate(|reading| reading.commands));
        let deletes = match (by_info, &observation.traffic) {
            (Some(all), _) if all - sent >= 1.0 => {
                Rate::daily(all - sent, observation.implied.as_ref().and_then(|it| it.daily_commands.as_ref()))
            }
            (None, Some(log)) => {
                let others = log.requests.total() - sent * log.length.as_secs_f64();
                let others = if others > LEAST_OTHER_SHARE * log.requests.total() { others } else { 0.0 };
                Rate::shaped(&log.requests, others, log.length)
            }
            _ => Rate::default(),
        };
        if deletes.mean() > 0.0 {
            // Deletes of a key that is not there touch neither memory nor the hit ratio.
            let one_key = Family::new(Role::OtherTraffic, Db(0), None, Values::least());
            self.families.push(Family { deletes, names: Some(Names { count: 1.0, exponent: 0.0 }), ..one_key });
        }
        let is_daily = |rate: &Rate| by_info.is_some() && observation.traffic.is_none() && rate.period().is_some();
        if self.families.iter().flat_map(Family::rates).any(is_daily) {
            self.assume(Assumption::Daily);
        }
    }
}
