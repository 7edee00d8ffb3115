//! A miniature's keys, each cloned into the keys that it stands for, under the workload's own traffic.

use crate::error::Result;
use crate::request::{BATCH, Catalog, KeyCounts, Request, Source, StoredKey};
use crate::simulation::pass::HeldKeys;
use crate::units::{Db, Deadline, Key, KeyId, Nanos, Scale};
use crate::workload::{Generator, Preload, Workload};

pub(super) struct Clones {
    /// Each with its first clone's id and its deadline in the window, and how many clones are still to come.
    keys: Vec<(StoredKey, u64)>,
    catalog: Catalog,
    traffic: Generator,
}

impl Clones {
    /// `held` are the keys of a miniature at `scale` when the full server's time is `start`.
    pub(super) fn new(held: HeldKeys, window: &Workload, scale: Scale, start: Nanos, seed: u64) -> Result<Self> {
        let HeldKeys { keys: small, catalog } = held;
        let (mut window, mut keys) = (window.clone(), Vec::with_capacity(small.len()));
        let (own_scale, tick) = (window.shrunk_by, window.tick());
        let first_name = |index: u64| index * scale.factor() / own_scale.factor();
        let mut names = vec![0; window.families.len()];
        for (position, StoredKey { key, shape, deadline }) in (0..).zip(small) {
            let family = catalog.shapes()[shape.index()].family.index();
            let deadline = deadline.map(|deadline| {
                let full = deadline.millis().saturating_mul(scale.factor() as i64) - start.whole_millis().0 as i64;
                Deadline::from_millis(full / own_scale.factor() as i64)
            });
            // A snapshot's keys that no family has claimed get no requests, so any name will do.
            let (first_id, index) = window.families.get(family).map_or((KeyId::default(), position), |family| {
                let first_id = KeyId::of_name(family.name.as_bytes());
                (first_id, key.id.0.wrapping_sub(first_id.0))
            });
            // Keys that live less than the miniature's tick are stale there only for having waited for it.
            let longest = window.families.get(family).and_then(|family| family.ttl.longest());
            let is_brief = longest.is_some_and(|ttl| own_scale.full_time(ttl) < scale.full_time(tick));
            if is_brief && deadline.is_some_and(|deadline| deadline.has_passed(Nanos::ZERO)) {
                continue;
            }
            let (first, end) = (first_name(index), first_name(index + 1));
            names.get_mut(family).into_iter().for_each(|names| *names = end.max(*names));
            keys.push((StoredKey { key: Key { id: first_id.nth(first), ..key }, shape, deadline }, end - first));
        }
        // The generator's own preload is never asked for. It only says where new names begin.
        window.families.iter_mut().zip(names).for_each(|(family, names)| family.preload = Preload::Fresh(names));
        Ok(Self { keys, catalog, traffic: Generator::new(&window, seed, window.duration.unwrap_or_default())? })
    }
}

impl Source for Clones {
    fn next_stored(&mut self, batch: &mut Vec<StoredKey>) -> Result<()> {
        batch.clear();
        while batch.len() < BATCH
            && let Some((next, left)) = self.keys.last_mut()
        {
            batch.push(*next);
            next.key.id = next.key.id.nth(1);
            *left -= 1;
            if *left == 0 {
                self.keys.pop();
            }
        }
        Ok(())
    }

    fn next_requests(&mut self, batch: &mut Vec<Request>) -> Result<()> {
        self.traffic.next_requests(batch)
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn expected_keys(&self) -> Vec<(Db, KeyCounts)> {
        let counts = |&(stored, clones): &(StoredKey, u64)| match stored.deadline {
            Some(_) => (stored.key.db, KeyCounts { with_deadline: clones, without: 0 }),
            None => (stored.key.db, KeyCounts { with_deadline: 0, without: clones }),
        };
        self.keys.iter().map(counts).collect()
    }

    fn end(&self) -> Nanos {
        self.traffic.end()
    }
}
