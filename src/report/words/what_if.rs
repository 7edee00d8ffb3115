//! What a model was not checked on, and what an advised `maxmemory` is made of.

use super::amounts::bytes;
use crate::analysis::Need;
use crate::metrics::doubt::{Stated, UncheckedPart};
use crate::workload::Overhead;

pub(crate) fn unchecked(part: UncheckedPart) -> Stated {
    const READS: &str = "fit the model to a MONITOR log that is longer than the TTLs (`--trace`), or with `ttlsim diagnose --url` once traffic is steady";
    let not_checked =
        |figures: &str, check: &str| format!("{figures} left empty, since no measured {check} bore the model out");
    match part {
        UncheckedPart::StaleMemory => Stated::new(
            not_checked("stale keys and their lag are", "figure of stale keys"),
            "fit the model with `ttlsim diagnose --url`, or to a dump and a log together",
        ),
        UncheckedPart::Memory => Stated::new(
            not_checked("keys and memory are", "total that the fit did not use"),
            "fit the model with `ttlsim diagnose --url`, or add a dump (`--snapshot`)",
        ),
        UncheckedPart::HitRatio => Stated::new(not_checked("the hit ratio is", "hit ratio"), READS),
        UncheckedPart::Evictions => Stated::new(not_checked("evictions are", "hit ratio or rate of evictions"), READS),
        UncheckedPart::Need => Stated::new(
            "the `maxmemory` that is needed is left empty, since nothing shows how many more keys there would be",
            "raise `maxmemory` a step, and run `ttlsim diagnose --url` again",
        ),
        UncheckedPart::Habits => Stated::new(
            "memory, stale keys, hits and evictions are left empty: at another TTL, traffic or limit they depend on how keys are read, which the model was not checked on",
            READS,
        ),
        UncheckedPart::Size => Stated::new(
            "memory, stale keys, hits and evictions are left empty: most of these keys would have names that the model never saw",
            "ask about a smaller change, or make part of it and run `ttlsim diagnose --url` again",
        ),
    }
}

pub(crate) fn advised_limit(needed: f64, overhead: Overhead, is_open_ended: bool) -> String {
    let names = ["the empty server", "buffers", "the replication backlog"];
    let parts = overhead.parts().into_iter().zip(names).filter(|(part, _)| part.0 > 0);
    let kib = (overhead.advised(needed) / 1024.0).ceil();
    let line = if is_open_ended { String::new() } else { format!(" That is `maxmemory {kib}kb`.") };
    format!(
        "A `maxmemory` of {} {}: {} for keys, {}and {} of room.{line}",
        Need { bytes: overhead.advised(needed), is_open_ended },
        if is_open_ended { "is advised" } else { "can be set as it stands" },
        bytes(needed),
        parts.map(|(part, name)| format!("{part} for {name}, ")).collect::<String>(),
        bytes(Overhead::room(needed)),
    )
}
