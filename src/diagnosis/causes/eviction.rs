//! Live keys that are evicted at `maxmemory`.

use super::stale_keys::free_sooner;
use crate::analysis::Evicts;
use crate::diagnosis::fact::Fact;
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::severity::Severity;
use crate::diagnosis::signs::{Lifespan, Signs};

pub(super) const RULE: Rule = Rule {
    name: "eviction",
    trouble: "eviction",
    explanation: "Live keys are evicted at maxmemory. The text says how far into their TTL they go. Minor in a cache \
                  that is full by design: one with an allkeys policy, or an LRU or LFU one whose misses fill it again, and whose reads hit.",
    comes_of: Some(Strain::FullMemory),
    sees: |signs| signs.evictions.is_some(),
    find,
};

/// What is over ranks below any waste that is a cause.
const HARM_OF_THE_PAST: f64 = 0.01;

/// A cache that hits less than this is too small to do its job.
const LEAST_HIT_RATIO: f64 = 0.25;

fn find(signs: &Signs) -> Option<Finding> {
    let evictions = signs.evictions.as_ref().filter(|evictions| evictions.tally.is_some())?;
    let share_cut = match evictions.lifespan {
        Some(Lifespan::Cut { life, ttl }) => 1.0 - life / ttl,
        Some(Lifespan::Left(_) | Lifespan::NoTtl) => 1.0,
        None => 0.0,
    };
    let harm = if evictions.is_past {
        Harm::wasted_memory(HARM_OF_THE_PAST)
    } else {
        Harm::lost_keys(share_cut * evictions.share)
    };
    // What a run needed may be only the start of what the server will need.
    let in_the_end = evictions.lacking.zip(signs.limit()).map(|(lacking, limit)| limit + lacking);
    let in_the_end = in_the_end.filter(|&bytes| Some(bytes) > signs.needed.map(|need| need.bytes));
    let stale = free_sooner(signs);
    let by_deadline = stale.is_some() && signs.setup.evicts != Evicts::NearestDeadline;
    let finding = Finding::new(evictions.family.as_ref(), harm)
        .stating(Fact::Evicts { tally: evictions.tally, limit: signs.whole_limit() })
        .stating(evictions.lifespan.map(Fact::Lasts))
        .stating(evictions.lacking.map(Fact::Lacks))
        .stating(evictions.is_past.then_some(Fact::IsPast { has_room: evictions.has_room }))
        .or_try(in_the_end.map_or(signs.raise_maxmemory(), Remedy::RaiseForEveryKey))
        .or_try(by_deadline.then_some(Remedy::EvictByDeadline));
    // A cache stays full. One that has room again was filled by something else.
    let is_cache = (signs.setup.evicts == Evicts::AnyKey || evictions.are_refilled) && !evictions.has_room;
    let is_by_design = is_cache && evictions.hit_ratio.is_none_or(|ratio| ratio >= LEAST_HIT_RATIO);
    let finding = finding.stating(evictions.hit_ratio.filter(|_| is_cache).map(Fact::Hits));
    let finding = Finding {
        remedies: [Vec::from_iter(is_by_design.then_some(Remedy::LeaveCache)), finding.remedies].concat(),
        ..finding
    };
    Some(finding.or_try(stale).or_try(Remedy::StoreLess).at_most(is_by_design.then_some(Severity::Minor)))
}
