//! Scans the sample's windows again, to see which keys came and went.
//!
//! No key's place in the table is known, but SCAN gives names in order of place. So the names that both looks share
//! mark out the stretch that both covered.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::forms::Form;
use super::keys::{Keys, pick};
use super::layout::Layout;
use super::link::Link;
use super::query::{Filter, Window};
use crate::metrics::doubt::Stop;
use crate::observe::sampled_key::SampledKey;
use crate::observe::watched::Flow;
use crate::units::{Db, KeyId, Nanos};

/// The second look goes this much farther, to reach the end of the first although keys have come.
const FARTHER: f64 = 1.1;
const MORE_KEYS: u64 = 4;
/// Room for a table of one window to have grown in.
const COUNT_OF_A_TINY_TABLE: u64 = 500;
const ARRIVALS_A_WINDOW: usize = 8;

/// What a window held.
pub(super) struct Mark {
    pub window: Window,
    pub next_cursor: u64,
    pub at: Nanos,
    /// Live and stale.
    pub keys: f64,
    /// The live ones, in SCAN's order.
    pub names: Vec<(KeyId, Form)>,
}

/// Of one database.
#[derive(Default)]
pub(super) struct Changes {
    /// The keys of the stretches that were compared, times the seconds between the two looks.
    watched_for_arrivals: f64,
    watched_for_departures: f64,
    arrived: BTreeMap<Form, u32>,
    departed: BTreeMap<Form, u32>,
    /// The weight of each is in arrivals that were seen.
    arrivals: Vec<(Form, Nanos, SampledKey)>,
}

/// A stretch of a list of names, and the share of the window that it is.
type Stretch = (std::ops::Range<usize>, f64);

impl Mark {
    fn is_whole_table(&self) -> bool {
        self.window.cursor == 0 && self.next_cursor == 0
    }

    /// Where in the new names to look for arrivals, and where in the old for departures.
    /// `shared` has the old and the new index of each name that is in both.
    fn stretches(&self, layout: &Layout, shared: &[(usize, usize)], names: usize, next_cursor: u64) -> [Stretch; 2] {
        let old = self.names.len();
        let (start, end) = (layout.place(self.window.cursor), layout.end(next_cursor));
        let reach = (end - start) / (layout.end(self.next_cursor) - start);
        let old_indices = || shared.iter().map(|&(old, _)| old);
        match (old_indices().min(), old_indices().max()) {
            _ if self.is_whole_table() && next_cursor == 0 => [(0..names, 1.0), (0..old, 1.0)],
            (Some(first), Some(last)) => {
                let last_old = if reach >= 1.0 { old - 1 } else { last };
                let share = |last: usize| (last - first) as f64 / old as f64;
                [(shared[0].1..shared[shared.len() - 1].1, share(last)), (first + 1..last_old + 1, share(last_old))]
            }
            // Where no key stayed, all are new.
            _ if old > 0 && reach.is_finite() && reach > 0.0 => [(0..names, reach), (0..old, 1.0)],
            _ => [(0..0, 0.0), (0..0, 0.0)],
        }
    }
}

impl Changes {
    pub(super) fn revisit(
        &mut self,
        link: &mut Link,
        keys: &mut Keys,
        db: Db,
        layout: &Layout,
        mark: &Mark,
    ) -> Result<(), Stop> {
        let count =
            if mark.is_whole_table() { COUNT_OF_A_TINY_TABLE } else { (FARTHER * mark.keys) as u64 + MORE_KEYS };
        let scanned = link.count(db, Window { count: count.max(mark.window.count), ..mark.window }, Filter::None)?;
        let seconds = (link.now() - mark.at).as_secs_f64();
        let old: HashMap<KeyId, usize> = mark.names.iter().enumerate().map(|(index, &(id, _))| (id, index)).collect();
        let was: Vec<Option<usize>> =
            scanned.names.iter().map(|name| old.get(&KeyId::of_name(name)).copied()).collect();
        let shared: Vec<(usize, usize)> = was.iter().enumerate().filter_map(|(new, &old)| Some((old?, new))).collect();
        let [(of_new, new_share), (of_old, old_share)] =
            mark.stretches(layout, &shared, was.len(), scanned.next_cursor);
        self.watched_for_arrivals += new_share * mark.keys * seconds;
        self.watched_for_departures += old_share * mark.keys * seconds;

        let mut stayed = vec![false; mark.names.len()];
        shared.iter().for_each(|&(old, _)| stayed[old] = true);
        of_old
            .filter(|&index| !stayed[index])
            .for_each(|index| *self.departed.entry(mark.names[index].1).or_default() += 1);

        let new: Vec<&[u8]> =
            of_new.filter(|&index| was[index].is_none()).map(|index| &scanned.names[index][..]).collect();
        new.iter().for_each(|name| keys.forms.learn(name));
        let forms: Vec<Form> = new.iter().map(|name| keys.forms.form(name)).collect();
        forms.iter().for_each(|&form| *self.arrived.entry(form).or_default() += 1);
        let picks = pick(&forms, ARRIVALS_A_WINDOW);
        let inspected = keys.inspect(link, db, &picks.iter().map(|&(index, _)| new[index]).collect::<Vec<_>>())?;
        for ((index, weight), key) in picks.into_iter().zip(inspected) {
            self.arrivals.extend(key.map(|key| (forms[index], link.now(), SampledKey { weight, ..key })));
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.watched_for_arrivals == 0.0
    }

    /// Adds them to the flows of their prefixes. `all_keys` is how many the database had.
    pub(super) fn add_to(
        &self,
        flows: &mut BTreeMap<(Db, String), Flow>,
        keys: &mut Keys,
        db: Db,
        all_keys: f64,
        now: Nanos,
    ) {
        let (an_arrival, a_departure) = (all_keys / self.watched_for_arrivals, all_keys / self.watched_for_departures);
        for (&form, &seen) in &self.arrived {
            let events = &mut flows.entry((db, keys.forms.family_of_form(form))).or_default().arrived;
            (events.seen, events.per_second) = (events.seen + seen, events.per_second + f64::from(seen) * an_arrival);
        }
        for (&form, &seen) in &self.departed {
            let events = &mut flows.entry((db, keys.forms.family_of_form(form))).or_default().departed;
            (events.seen, events.per_second) = (events.seen + seen, events.per_second + f64::from(seen) * a_departure);
        }
        for (form, at, key) in &self.arrivals {
            let prefix = keys.forms.family_of_form(*form);
            let key = SampledKey {
                prefix: prefix.clone(),
                weight: key.weight * an_arrival,
                seen_ago: now - *at,
                ..key.clone()
            };
            flows.entry((db, prefix)).or_default().arrivals.push(key);
        }
    }
}
