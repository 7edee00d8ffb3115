//! When to search, and for how long.

use super::Survey;
use crate::import::Reading;
use crate::metrics::doubt::Stop;
use crate::model::CollectionKind;
use crate::observe::probe::database::Deadlines;
use crate::observe::probe::link::Link;
use crate::observe::probe::query::optional;
use crate::observe::probe::search::{Pass, Search, kinds_added_to};

/// A pass that nothing missing calls for is given up if it would cost so many times what is left.
const HOPELESS: f64 = 2.0;

impl Survey {
    /// While memory or its growth is not accounted for, it makes every pass, and finishes one after `wanted` if it can by
    /// `latest`. Else it lists the types of collection that were added to: a small one that grows is lost in the swing of the total.
    pub(in crate::observe::probe) fn search(&mut self, link: &mut Link, deadlines: Deadlines) -> Result<(), Stop> {
        let (mut is_missing, mut passes) = self.passes_wanted(link);
        while !passes.is_empty() && link.is_ready_by(if is_missing { deadlines.latest } else { deadlines.wanted })? {
            let search = self.search.get_or_insert_with(|| Search::new(self.ground.is_full));
            search.choose(&passes, link);
            let (cost, left) = (search.cost_of_the_rest(link), |time| link.pacer.left_until(time));
            let goes_on = match is_missing {
                true => link.now() < deadlines.wanted || cost.is_some_and(|cost| cost <= left(deadlines.latest)),
                false => cost.is_none_or(|cost| cost <= HOPELESS * left(deadlines.wanted)),
            };
            if !goes_on {
                break;
            }
            let Some(has_found) = optional(search.step(link, &mut self.keys, &self.samplers))? else { break };
            if self.measure_again_if_due(link, deadlines.latest)? || has_found {
                (is_missing, passes) = self.passes_wanted(link);
            }
        }
        Ok(())
    }

    /// Whether something is not accounted for, and the passes that are still to make.
    fn passes_wanted(&mut self, link: &Link) -> (bool, Vec<Pass>) {
        let is_missing = self.is_search_needed(link);
        let mut passes = match is_missing {
            true => Pass::for_anything(&self.keys, self.latest(link)),
            false if self.may_list_kinds() => {
                let since = link.series.first().filter(|_| !self.ground.is_for_a_history);
                Pass::for_kinds(&self.keys, self.latest(link), &self.kinds_left(since, link))
            }
            false => Vec::new(),
        };
        passes.retain(|pass| !self.has_made(pass));
        (is_missing, passes)
    }

    fn may_list_kinds(&self) -> bool {
        !self.samplers.is_empty() && self.keys.refusal().is_none() && !self.spares_stale_keys()
    }

    /// The types that elements were added to `since` a reading, or ever, and whose rare keys are not all known.
    pub(super) fn kinds_left(&self, since: Option<&Reading>, link: &Link) -> Vec<CollectionKind> {
        if self.samplers.iter().all(|sampler| sampler.is_whole()) {
            return Vec::new();
        }
        let mut kinds = kinds_added_to(since, self.latest(link));
        kinds.retain(|&kind| !self.has_made(&Pass::of_kind(&self.keys, kind)));
        kinds
    }

    fn has_made(&self, pass: &Pass) -> bool {
        self.search.as_ref().is_some_and(|search| search.has_made(pass))
    }

    pub(super) fn latest<'a>(&'a self, link: &'a Link) -> &'a Reading {
        link.series.latest.as_ref().map_or(&self.before, |observed| observed.now())
    }
}
