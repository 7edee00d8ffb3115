//! Keys that have no effect where they stand. Earlier releases took them, so they are noted and not refused.

use super::table_reader::Fields;
use super::{Family, Lifetime, Preload, Workload};
use crate::error::Result;
use crate::model::{Ranking, Settings, Value};
use crate::workload::document::Node;

/// A key, whether it has no effect, and why.
type Rule<'a> = (&'a str, bool, &'a str);

pub(super) fn notes(top: &Fields, workload: &Workload) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut check = |table: Option<&Node>, rules: &[Rule]| {
        for &(key, is_unused, why) in rules {
            let node = table.and_then(|table| table.get(key)).filter(|_| is_unused);
            notes.extend(node.map(|node| format!("{}: `{key}` has no effect, since {why}", node.place)));
        }
    };
    for (block, family) in top.blocks("keys", usize::MAX)?.iter().zip(&workload.families) {
        check(Some(block), &of_family(family, block, workload));
    }
    let (input, has_no_rates) = (&workload.input, workload.expected_requests() == 0.0 && workload.duration.is_some());
    check(top.get("server"), &of_eviction(workload));
    check(top.get("replication"), &[("delay", workload.replication.is_none(), "there are no replicas")]);
    let is_generated = ["arrivals", "batch-every"].map(|key| (key, has_no_rates, "no family has a rate"));
    check(top.get("clients"), &is_generated);
    check(
        top.get("input"),
        &[
            ("trace-format", input.trace.is_none(), "there is no trace"),
            ("trace-rate", input.trace.is_none(), "there is no trace"),
            ("snapshot-time", input.snapshot.is_none(), "there is no snapshot"),
            ("prefix-depth", !input.is_given(), "there is no trace or snapshot"),
        ],
    );
    let divides_nothing = workload.shards > 1 && workload.families.is_empty();
    check(
        Some(&workload.document),
        &[("shards", divides_nothing, "it divides only [[keys]], never a trace or snapshot")],
    );
    for block in top.blocks("keys", usize::MAX)? {
        for rate in
            ["write-rate", "read-rate", "delete-rate", "incr-rate", "field-write-rate"].map(|key| block.get(key))
        {
            check(rate, &[("repeat", rate.is_some_and(|rate| rate.get("wave").is_some()), "a wave always repeats")]);
        }
    }
    Ok(notes)
}

fn of_family<'a>(family: &Family, block: &Node, workload: &Workload) -> Vec<Rule<'a>> {
    let is_never_read = family.reads.peak() == 0.0;
    let never_expires = family.ttls().flat_map(|ttl| &ttl.parts).all(|&(_, lifetime)| lifetime == Lifetime::Endless);
    let is_idle = family.rates().iter().all(|rate| rate.peak() == 0.0);
    let has_snapshot = workload.input.snapshot.is_some();
    let is_on = |key: &str| {
        block.get(key).and_then(Node::as_scalar).is_some_and(|it| crate::units::parse_switch(it) == Ok(true))
    };
    let is_integer = family.shapes.iter().all(|(.., value)| matches!(value, Value::Integer { .. }));
    let has_relative_ttl = family.ttls().flat_map(|ttl| &ttl.parts).any(|(_, lifetime)| lifetime.is_relative());
    vec![
        ("ttl-jitter", never_expires, "the family has no `ttl`"),
        ("renew-on-read", is_on("renew-on-read") && is_never_read, "the family has no `read-rate`"),
        ("renew-on-read", is_on("renew-on-read") && !is_never_read && never_expires, "the family has no `ttl`"),
        ("fill-on-miss", is_on("fill-on-miss") && is_never_read, "the family has no `read-rate`"),
        ("popularity", is_idle, "the family has no rate"),
        ("value-size", is_integer, "an integer has no size"),
        ("prefix", !has_snapshot, "there is no snapshot to take keys from"),
        ("preload", family.is_steady() && !family.is_written() && !has_snapshot, "no request writes the family's keys"),
        ("preload-ages", family.is_steady(), "a steady preload has ages of its own"),
        ("preload-ages", matches!(family.preload, Preload::Fresh(0) | Preload::Aged(0)), "the family has no `preload`"),
        (
            "preload-ages",
            matches!(family.preload, Preload::Aged(1..)) && !has_relative_ttl,
            "its `ttl` does not count from a write",
        ),
    ]
}

fn of_eviction<'a>(workload: &Workload) -> Vec<Rule<'a>> {
    // An event may change the limit or the policy.
    let mut setup = workload.server().clone();
    let mut states: Vec<Settings> = vec![setup.settings.clone()];
    for event in &workload.events {
        event.apply_to(&mut setup);
        states.push(setup.settings.clone());
    }
    let has_no_limit = states.iter().all(|it| it.maxmemory.is_none());
    let never = |ranks: fn(Ranking) -> bool| !states.iter().any(|it| it.policy.ranking().is_some_and(ranks));
    // A server's own configuration names every setting, so only those off their default are worth a note.
    let (given, default) = (&states[0], Settings::defaults(setup.model));
    let is_unsampled = has_no_limit || never(|ranking| ranking != Ranking::Random);
    let is_not_lfu = has_no_limit || never(|ranking| ranking == Ranking::Lfu);
    let (evicts_nothing, no_lfu) = (has_no_limit || never(|_| true), "no LFU policy evicts keys");
    vec![
        ("maxmemory-policy", has_no_limit && given.policy != default.policy, "there is no `maxmemory`"),
        (
            "maxmemory-samples",
            is_unsampled && given.eviction_samples != default.eviction_samples,
            "no policy that samples evicts keys",
        ),
        (
            "maxmemory-eviction-tenacity",
            evicts_nothing && given.eviction_tenacity != default.eviction_tenacity,
            "nothing is evicted",
        ),
        (
            "lazyfree-lazy-eviction",
            evicts_nothing && given.lazyfree_eviction != default.lazyfree_eviction,
            "nothing is evicted",
        ),
        ("lfu-log-factor", is_not_lfu && given.lfu_log_factor != default.lfu_log_factor, no_lfu),
        ("lfu-decay-time", is_not_lfu && given.lfu_decay_minutes != default.lfu_decay_minutes, no_lfu),
    ]
}
