//! The live keys of one database: their prefixes, and the type, size and TTL of some of each.

use std::collections::BTreeMap;

use redis::Value;

use super::link::{Link, Query, parsed};
use crate::import::Names;
use crate::metrics::doubt::Stop;
use crate::model::CollectionKind;
use crate::observe::SampledKey;
use crate::units::{Bytes, Db, Millis, Nanos};

const KEYS_A_WINDOW: usize = 24;
/// With more prefixes than this in one window, its keys are picked without regard to them.
const MOST_GROUPS: usize = 48;
/// Longer than any prefix.
const KEPT_OF_A_NAME: usize = 256;

struct Inspected {
    name: Vec<u8>,
    at: Nanos,
    /// Its weight is in names seen, and its prefix is not set yet.
    key: SampledKey,
}

#[derive(Default)]
pub(super) struct LiveKeys {
    finder: Names,
    inspected: Vec<Inspected>,
    /// How many keys the server would not tell the TTL or size of, and its last refusal.
    refused: Option<(usize, Stop)>,
}

impl LiveKeys {
    /// Asks about a few names of each prefix, so that a rare prefix of large keys is not missed.
    pub(super) fn inspect(&mut self, link: &mut Link, db: Db, names: &[Vec<u8>]) -> Result<(), Stop> {
        names.iter().for_each(|name| self.finder.learn(name));
        let mut groups = BTreeMap::<&[u8], Vec<&[u8]>>::new();
        names.iter().for_each(|name| groups.entry(self.finder.prefix_of(name)).or_default().push(name));
        let mut groups: Vec<Vec<&[u8]>> = groups.into_values().collect();
        if groups.len() > MOST_GROUPS {
            groups = vec![names.iter().map(Vec::as_slice).collect()];
        }
        let each = (KEYS_A_WINDOW / groups.len().max(1)).max(1);
        let picked = |group: &Vec<_>| group.iter().copied().step_by(group.len().div_ceil(each)).collect::<Vec<&[u8]>>();
        let picks: Vec<_> = groups.iter().map(picked).collect();
        let mut queries = Vec::new();
        for picked in &picks {
            queries.push(Query::Type(picked[0]));
            queries.extend(picked.iter().flat_map(|name| [Query::Pttl(name), Query::MemoryUsage(name)]));
        }
        if queries.is_empty() {
            return Ok(());
        }
        // It follows the SCAN at once, or keys with short TTLs would be gone.
        let mut replies = link.call(&queries)?.into_iter();
        let mut next = || replies.next().unwrap_or(Value::Nil);
        for (group, picked) in groups.iter().zip(picks) {
            let kind = parsed::<String>("TYPE", next()).ok().and_then(|name| collection_kind(&name));
            let weight = group.len() as f64 / picked.len() as f64;
            for name in picked {
                let (ttl, usage) = (parsed::<i64>("PTTL", next()), parsed::<Option<u64>>("MEMORY USAGE", next()));
                if let Some(stop) = ttl.as_ref().err().or(usage.as_ref().err()) {
                    self.refused = Some((self.refused.as_ref().map_or(0, |(keys, _)| *keys) + 1, stop.clone()));
                }
                let Ok(ttl @ -1..) = ttl else { continue };
                let key = SampledKey {
                    db,
                    prefix: String::new(),
                    name_len: name.len() as u32,
                    kind,
                    usage: usage.ok().flatten().map(Bytes),
                    remaining: u64::try_from(ttl).ok().map(|ttl| Millis(ttl).min(Nanos::LONGEST.whole_millis())),
                    seen_ago: Nanos::ZERO,
                    weight,
                };
                self.inspected.push(Inspected {
                    name: name[..name.len().min(KEPT_OF_A_NAME)].to_vec(),
                    at: link.now(),
                    key,
                });
            }
        }
        Ok(())
    }

    /// Why many keys have no size or TTL, if so. A few are refused whenever slots move.
    pub(super) fn refusal(&self) -> Option<&Stop> {
        self.refused.as_ref().filter(|(keys, _)| keys * 20 > self.inspected.len()).map(|(_, stop)| stop)
    }

    /// The prefixes of keys with a TTL, those whose keys expire most often first.
    pub(super) fn expiring_prefixes(&mut self) -> Vec<Vec<u8>> {
        let mut rates = BTreeMap::<&[u8], f64>::new();
        for Inspected { name, key, .. } in &self.inspected {
            if let Some(Millis(remaining)) = key.remaining {
                *rates.entry(self.finder.prefix_of(name)).or_default() += key.weight / (remaining + 1000) as f64;
            }
        }
        let mut rates: Vec<_> = rates.into_iter().filter(|(prefix, _)| !prefix.is_empty()).collect();
        rates.sort_by(|one, other| other.1.total_cmp(&one.1));
        rates.into_iter().map(|(prefix, _)| prefix.to_vec()).collect()
    }

    pub(super) fn label(&mut self, name: &[u8]) -> String {
        self.finder.family(name)
    }

    /// Each name that was seen stands for `keys_a_name` keys.
    pub(super) fn sample(&mut self, keys_a_name: f64, now: Nanos) -> Vec<SampledKey> {
        let finish = |Inspected { name, at, key }: &Inspected| SampledKey {
            prefix: self.finder.family(name),
            seen_ago: now - *at,
            weight: key.weight * keys_a_name,
            ..key.clone()
        };
        self.inspected.iter().map(finish).collect()
    }
}

fn collection_kind(type_name: &str) -> Option<CollectionKind> {
    Some(match type_name {
        "hash" => CollectionKind::Hash,
        "set" => CollectionKind::Set,
        "list" => CollectionKind::List,
        "zset" => CollectionKind::SortedSet,
        "stream" => CollectionKind::Stream,
        _ => return None,
    })
}
