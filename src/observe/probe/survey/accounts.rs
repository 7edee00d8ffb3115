//! Whether the keys that are known account for the server's memory, and for its growth.

use std::collections::BTreeMap;

use super::Survey;
use crate::observe::figure::Stale;
use crate::observe::probe::database::{FEWEST_WINDOWS, Sampler};
use crate::observe::probe::link::Link;
use crate::observe::probe::series::Backlog;
use crate::observe::watched::{Flow, Rate};
use crate::units::{Db, Nanos};

/// A search begins if this share of the keys' memory, or of its growth, is not accounted for. It ends at half of that.
const UNACCOUNTED: f64 = 0.05;
/// Less than this may be the server's own statistics and buffers.
const LEAST_UNACCOUNTED: f64 = 600e3;
/// So much more is plain to see from a part of the sample.
const MUCH: f64 = 3.0;
/// A look that spares stale keys has a smaller sample, and allows so many times as much.
const WHILE_SPARING: f64 = 2.0;
/// Memory grows if it rises by so much from the first third of the readings to the last, and by a fair part of that in each step.
const LEAST_RISE: f64 = 48e3;
const FAIR_PART: f64 = 0.25;
/// Of the growth that the flows explain.
const STANDARD_ERRORS: f64 = 2.0;

impl Survey {
    /// In the order of the known keys.
    pub(super) fn weights(&self) -> Vec<f64> {
        let of_a_name: BTreeMap<Db, f64> = self.samplers.iter().map(|sampler| (sampler.db, sampler.weight())).collect();
        self.keys.weights(|db| of_a_name.get(&db).copied().unwrap_or(1.0))
    }

    /// With large ones counted once.
    pub(super) fn sampled_stale(&self) -> Stale {
        self.samplers.iter().map(|sampler| sampler.tally.total(sampler.population)).sum()
    }

    pub(in crate::observe::probe) fn backlog(&self) -> Backlog {
        let large = self.samplers.iter().map(|sampler| sampler.tally.large().bytes).sum::<f64>();
        Backlog { keys: self.sampled_stale().keys, bytes: self.sampled_stale().bytes.value - large }
    }

    /// The keys' memory less all that the sample and the live keys of a search account for. `None` if sizes are unknown.
    pub(super) fn beyond_the_sample(&self) -> Option<f64> {
        if self.keys.refusal().is_some() || self.samplers.len() < self.before.databases().len().max(1) {
            return None;
        }
        let model = self.ground.model;
        let live = self.keys.known.iter().zip(self.weights()).map(|(known, weight)| {
            weight * known.usage_at(self.began).map_or(0.0, |usage| known.key.bytes_by(usage, model))
        });
        Some(
            self.before.memory?.keys.0 as f64
                - self.before.table_bytes(model)
                - live.sum::<f64>()
                - self.sampled_stale().bytes.value,
        )
    }

    /// How many times the allowance is not accounted for, either way.
    fn shortfall(&self) -> Option<f64> {
        let finds = |db| self.search.as_ref().map_or(0.0, |search| search.stale_finds(db).bytes);
        let (beyond, found) = (self.beyond_the_sample()?, self.samplers.iter().map(|it| finds(it.db)).sum::<f64>());
        Some((beyond - found.min(beyond.max(0.0))) / (UNACCOUNTED * self.memory()).max(LEAST_UNACCOUNTED))
    }

    pub(super) fn lacks_much(&self) -> bool {
        self.shortfall().is_some_and(|times| times > MUCH)
    }

    pub(super) fn spares_stale_keys(&self) -> bool {
        self.ground.spares_stale_keys
            && self.samplers.iter().any(|it| it.matters() && it.tally.total(it.population).keys > 0.0)
    }

    /// Whether the last sampler may end, for a look that spares stale keys.
    pub(super) fn has_deleted_enough(&self) -> bool {
        let is_due = |sampler: &&Sampler| {
            sampler.tally.windows.len().is_multiple_of(FEWEST_WINDOWS) && self.ground.spares_stale_keys
        };
        let Some(sampler) = self.samplers.last().filter(is_due) else { return false };
        sampler.matters()
            && sampler.is_good_enough()
            && !sampler.lacks_a_prefix()
            && self.shortfall().is_none_or(|times| times.abs() <= 1.0)
    }

    pub(super) fn is_search_needed(&mut self, link: &Link) -> bool {
        // A search deletes every stale key.
        if self.spares_stale_keys() {
            return self.shortfall().is_some_and(|times| times.abs() > WHILE_SPARING);
        }
        let allowed = if self.search.is_some() { 0.5 } else { 1.0 };
        self.shortfall().is_some_and(|times| times.abs() > allowed || self.lacks_growth(link))
    }

    /// Known only once the windows have been looked at again.
    fn lacks_growth(&mut self, link: &Link) -> bool {
        let Some((flows, growth)) = self.flows(link.now()).zip(self.steady_growth(link)) else { return false };
        let explained: Rate = flows.iter().map(Flow::net_bytes).sum();
        growth - explained.value - STANDARD_ERRORS * explained.variance.sqrt() > UNACCOUNTED * growth
    }

    /// Of the keys' memory, in bytes a second.
    fn steady_growth(&self, link: &Link) -> Option<f64> {
        let (observed, _) = link.series.observed(self.backlog())?;
        let levels: Vec<(f64, f64)> =
            observed.readings.iter().filter_map(|it| Some((it.at, it.memory?.keys.0 as f64))).collect();
        let third = Some(levels.len() / 3).filter(|&third| third > 0)?;
        let median = |nth: usize| {
            let mut part: Vec<f64> = levels[nth * third..][..third].iter().map(|&(_, bytes)| bytes).collect();
            *part.select_nth_unstable_by(third / 2, f64::total_cmp).1
        };
        let [first, middle, last] = [0, 1, 2].map(median);
        let is_steady = last - first >= LEAST_RISE && (middle - first).min(last - middle) >= FAIR_PART * (last - first);
        is_steady.then(|| (last - first) / (levels[2 * third].0 - levels[0].0))
    }

    /// `None` if no window was looked at again.
    pub(super) fn flows(&mut self, now: Nanos) -> Option<Vec<Flow>> {
        if self.changes.values().all(|changes| changes.is_empty()) {
            return None;
        }
        let (mut flows, weights) = (BTreeMap::new(), self.weights());
        for sampler in &self.samplers {
            let Some(changes) = self.changes.get(&sampler.db).filter(|changes| !changes.is_empty()) else { continue };
            changes.add_to(&mut flows, &mut self.keys, sampler.db, sampler.weight() * sampler.tally.keys_seen(), now);
        }
        self.keys.add_growth(&weights, &mut flows);
        let mut sizes = BTreeMap::<(Db, String), (f64, f64)>::new();
        for (known, weight) in self.keys.known.iter().zip(weights) {
            // A large key that goes is seen to shrink.
            if let Some(usage) = known.key.usage.filter(|_| !self.keys.is_large(known)) {
                let (keys, bytes) = sizes.entry((known.key.db, self.keys.forms.family(&known.name))).or_default();
                (*keys, *bytes) = (*keys + weight, *bytes + weight * usage.0 as f64);
            }
        }
        let finish = |(place, flow): ((Db, String), Flow)| {
            let of_arrivals =
                flow.arrivals.iter().filter_map(|key| Some((key.weight, key.weight * key.usage?.0 as f64)));
            let of_arrivals = of_arrivals.fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
            let (keys, bytes) = sizes.get(&place).copied().filter(|&(keys, _)| keys > 0.0).unwrap_or(of_arrivals);
            Flow { prefix: place.1, mean_bytes: if keys > 0.0 { bytes / keys } else { 0.0 }, ..flow }
        };
        Some(flows.into_iter().map(finish).collect())
    }
}
