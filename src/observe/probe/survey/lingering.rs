//! When growth is slow or comes in batches, and so is worth a longer watch.

use std::collections::BTreeMap;

use super::Survey;
use crate::observe::probe::link::Link;
use crate::observe::sampled_key::Use;
use crate::observe::watched::Flow;
use crate::units::{Millis, Nanos};

impl Survey {
    /// `start` is that of the watch, which could go on until `end`.
    pub(in crate::observe::probe) fn is_worth_more_time(&mut self, link: &Link, start: Nanos, end: Nanos) -> bool {
        let flows = self.flows(link.now()).unwrap_or_default();
        !self.ground.spares_stale_keys
            && (flows.iter().any(Flow::may_grow)
                || self.needs_more_arrivals(&flows, link)
                || self.awaits_a_batch(start, end))
    }

    /// Whether keys seem to pile up, and too few were seen to come to be sure of it, or of their pace.
    /// A burst of short-lived keys says nothing of the others.
    fn needs_more_arrivals(&self, flows: &[Flow], link: &Link) -> bool {
        const FAR_MORE: u32 = 3;
        const ENOUGH: u32 = 25;
        const FEW_KEYS: f64 = 10.0;
        let piles_up = |flow: &&Flow| {
            flow.arrived.seen >= FAR_MORE * flow.departed.seen
                && flow.arrivals.iter().any(|key| key.is_lasting() != Some(false))
        };
        let most = flows.iter().filter(piles_up).map(|flow| flow.arrived.seen).max();
        let keys = link.series.first().and_then(|it| it.keys()).zip(self.latest(link).keys());
        most.map_or(keys.is_some_and(|(first, last)| last - first >= FEW_KEYS), |most| most < ENOUGH)
    }

    /// Whether lasting keys of one form were used shortly before the watch, and none since, as between two batches.
    fn awaits_a_batch(&self, start: Nanos, end: Nanos) -> bool {
        const LASTING: Millis = Millis(86_400_000);
        const LEAST_SHARE: f64 = 0.005;
        // Of each form: how long before the watch it was last used, and the bytes that were used shortly before.
        let mut forms = BTreeMap::<_, (f64, f64)>::new();
        for (known, weight) in self.keys.known.iter().zip(self.weights()) {
            let Some(Use::Idle(idle)) = known.key.last_use else { continue };
            let before = idle.as_secs_f64() - known.at.saturating_sub(start).as_secs_f64();
            let (least, bytes) = forms.entry(known.form).or_insert((before, 0.0));
            *least = least.min(before);
            if before < (end - start).as_secs_f64() && known.key.remaining.is_none_or(|left| left > LASTING) {
                *bytes += weight * known.largest_size();
            }
        }
        // Idle times come in whole seconds.
        forms.values().any(|&(least, bytes)| least > -1.0 && bytes > LEAST_SHARE * self.memory())
    }
}
