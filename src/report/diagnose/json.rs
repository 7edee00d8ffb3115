//! The keys that `diagnose` adds to the JSON. What is unknown is null.

use serde_json::{Map, Value, json};

use crate::analysis::diagnose::{Diagnosis, Now, Saving};
use crate::observe::Stock;

pub(super) fn of(diagnosis: &Diagnosis) -> Map<String, Value> {
    let Diagnosis { now, primaries, outlook, disagreements, assumptions, cost, .. } = diagnosis;
    let primary = |(address, now): &(String, Now)| json!({ "address": address, "now": holdings(now) });
    let check = outlook.check.as_ref().map(|check| {
        json!({
            "figure": check.figure.trim_matches('`'),
            "measured": check.measured,
            "modelled": check.modelled,
            "reproduced": check.course.is_some(),
        })
    });
    let probe = cost.map(|cost| {
        json!({
            "seconds": cost.seconds / primaries.len().max(1) as f64,
            "calls": cost.calls,
            "server_time_share": cost.server_seconds / cost.seconds,
            "keys_sampled": cost.keys_seen,
            "stale_keys_deleted": cost.deleted,
        })
    });
    let entries = [
        ("now", holdings(now)),
        ("primaries", primaries.iter().map(primary).collect()),
        ("skew", json!(Now::skew(primaries))),
        ("check", json!(check)),
        ("settled_stale_bytes", whole(outlook.settled_stale_bytes)),
        ("changes", outlook.savings.iter().map(change).collect()),
        ("disagreements", json!(disagreements)),
        ("assumptions", json!(assumptions)),
        ("probe", json!(probe)),
    ];
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

fn whole(value: impl Into<Option<f64>>) -> Value {
    json!(value.into().map(|value| value.round() as u64))
}

fn holdings(now: &Now) -> Value {
    let mut prefixes: Vec<&(String, Stock)> = now.prefixes.iter().collect();
    prefixes.sort_by(|one, other| other.1.stale.bytes.value.total_cmp(&one.1.stale.bytes.value));
    let prefix = |(prefix, held): &(String, Stock)| {
        let stale = |value: f64| whole(now.is_stale_measured().then_some(value));
        let (low, high) = held.stale.bytes.bounds();
        json!({
            "prefix": prefix,
            "stale_bytes": stale(held.stale.bytes.value),
            "stale_bytes_low": stale(low),
            // With none met, the prefix has no interval of its own, and that of all keys holds.
            "stale_bytes_high": if held.stale.keys > 0.0 { stale(high) } else { Value::Null },
            "stale_keys": stale(held.stale.keys),
            "live_keys": whole(held.live.keys + held.endless.keys),
            "live_bytes": whole(held.live.bytes),
            "no_ttl_bytes": whole(held.endless.bytes),
            "types": held.kinds().iter().map(|&kind| super::kind_name(kind)).collect::<Vec<_>>(),
            "longest_ttl_s": held.longest_ttl(),
        })
    };
    json!({
        "used_memory": whole(now.used_memory),
        "stale_keys": whole(now.stale.map(|stale| stale.keys)),
        "stale_bytes": whole(now.stale.map(|stale| stale.bytes.likely)),
        "stale_bytes_low": whole(now.stale.map(|stale| stale.bytes.low)),
        "stale_bytes_high": whole(now.stale.map(|stale| stale.bytes.high)),
        "stale_basis": now.stale.map(|stale| stale.basis.name()),
        "keys": whole(now.keys),
        "maxmemory": whole(now.maxmemory),
        "table_bytes": whole(now.tables),
        "buffer_bytes": whole(now.buffers),
        "rss": whole(now.resident),
        "prefixes": prefixes.into_iter().map(prefix).collect::<Vec<_>>(),
    })
}

fn change(saving: &Saving) -> Value {
    json!({
        "name": saving.name,
        "lines": saving.lines,
        "needs_setting": saving.needs_setting,
        "figure": saving.figure.map(|(name, ..)| name),
        "before": whole(saving.figure.map(|(_, before, _)| before)),
        "after": whole(saving.figure.map(|(.., after)| after)),
    })
}
