//! A clause for each remedy.

use crate::diagnosis::{Cure, Remedy};
use crate::report::words::amounts::{bytes, keys_of, seconds};

/// `family` is that of the remedy's cause.
pub(super) fn words(remedy: &Remedy, family: Option<&str>) -> String {
    let keys = keys_of(family);
    let lines: Vec<String> = remedy.settings().iter().map(|(name, value)| format!("`{name} {value}`")).collect();
    let set = format!("set {}", lines.join(" and "));
    match remedy {
        Remedy::RaiseHz { from } => format!("raise `hz` from {from}"),
        Remedy::RaiseEffort { from } => format!("raise `active-expire-effort` from {from}"),
        Remedy::LowerEffort { from } => format!("lower `active-expire-effort` from {from}"),
        Remedy::FreeLazily(_) => format!("{set}, so that a background thread frees them"),
        Remedy::Defragment { ignored: Some(ignored), .. } => {
            format!("{set}, since it now leaves {} alone", bytes(*ignored))
        }
        Remedy::Defragment { .. } => format!("{set}, by CONFIG SET first"),
        Remedy::RehashActively => set,
        Remedy::DefragmentFaster => "raise `active-defrag-cycle-min`, so that defragmentation gets more time".into(),
        Remedy::RaiseMaxmemory(Some(need)) => format!("raise `maxmemory` to {need}"),
        Remedy::RaiseMaxmemory(None) => "raise `maxmemory`".into(),
        Remedy::RaiseForEveryKey(need) => format!("raise `maxmemory`, to about {} if none may go", bytes(*need)),
        Remedy::EvictSomething => "set a `maxmemory-policy` that evicts".into(),
        Remedy::EvictAnyKey => "set `maxmemory-policy allkeys-lru`, if keys with no TTL may go".into(),
        Remedy::EvictByDeadline => "set `maxmemory-policy volatile-ttl`, which takes stale keys first".into(),
        Remedy::FreeStaleKeys(stale) => format!("free the {} of stale keys sooner", bytes(*stale)),
        Remedy::StoreLess => "store fewer or smaller values".into(),
        &Remedy::OfLibrary(library, cure) => of_library(library, cure),
        Remedy::GiveTtl => {
            format!(
                "give the {keys} a TTL when they are written (a plain SET drops it, unless with KEEPTTL), or delete them once they are done with"
            )
        }
        Remedy::AddJitter => format!("add jitter to the TTLs of the {keys}, so that they come due over minutes"),
        Remedy::WidenJitter => format!("widen the jitter on the TTLs of the {keys}"),
        Remedy::SpreadDeadlines => "spread their deadlines with EXPIRE before then".into(),
        Remedy::OwnDatabase { away_from: Some(other) } => {
            format!("give the {keys} a database of their own, away from `{other}`")
        }
        Remedy::OwnDatabase { away_from: None } => {
            format!("give the {keys} a database of their own, where the cycle soon finds them")
        }
        Remedy::LeaveCache => "change nothing, if it is a cache that is meant to be full".into(),
        Remedy::ShortenTtl => {
            format!("shorten the TTL of the {keys}, and check that it is not milliseconds given as seconds")
        }
        Remedy::ConsumeList => "start workers that keep up with it, if it is a queue; or cap it with LTRIM".into(),
        Remedy::AcknowledgeEntries => {
            "have its consumers XACK what they read, since pending entries outlast any trimming, \
                                       and cap it with `MAXLEN` if nothing does"
                .into()
        }
        Remedy::TrimStream => {
            "cap the stream with `MAXLEN` on XADD, or with XTRIM: acknowledging entries frees nothing".into()
        }
        Remedy::RemoveElements => "remove old elements as new ones are added".into(),
        Remedy::StopRenewing => "start a new key each period, and let the old one expire".into(),
        Remedy::FindGrowingKeys => {
            "find the keys that grow with `ttlsim watch`, or `diagnose --url --watch 5m`: look first for a queue with no \
             worker, a stream that is never trimmed, or subscriptions that are never ended"
                .into()
        }
        Remedy::LookAtServer => "add `--url` for its figures and its remedy, or read the watch's page".into(),
        Remedy::Unlink => "delete those that nothing uses with UNLINK (`--show-names` gives their names)".into(),
        Remedy::PassArguments => "pass values to one script as KEYS and ARGV, and then send `SCRIPT FLUSH`".into(),
        Remedy::PollDeadlines => "keep the deadlines in a sorted set, and poll it".into(),
        Remedy::PacedScan => "have a client run a paced SCAN, which deletes the stale keys that it meets".into(),
        Remedy::GentlerScan => "give the SCAN a smaller COUNT, or a slower pace".into(),
        Remedy::MoreShards => "spread the keys over more shards".into(),
        Remedy::SmallerBursts => "send the requests in smaller bursts".into(),
        Remedy::SplitKeys => "split them into smaller keys".into(),
        Remedy::ShortenPause => "shorten the pause, since nothing expires while it lasts".into(),
        Remedy::MoveSave => "move the background save away from mass expiries, since a fork holds resizing back".into(),
        Remedy::FieldsAsKeys => "store the fields as keys with a TTL".into(),
        Remedy::FewSlots => "put the hashes in a few slots with hash tags, since a tick serves only one slot".into(),
        Remedy::SmallHashes => "keep each hash under 128 fields".into(),
        Remedy::Purge => {
            "wait a minute, or send `MEMORY PURGE`: most is freed pages that have yet to be given back".into()
        }
        Remedy::FailOver => "restart it, or fail over to a replica that has synchronised afresh".into(),
        Remedy::FindClients => "find the clients with a large `omem` or `qbuf` in CLIENT LIST, and bound them with \
                                `client-output-buffer-limit`"
            .into(),
        Remedy::CheckReplicas => "look for a replica or a disk that lags, and check `repl-backlog-size`".into(),
        Remedy::ReadMemoryStats => "see what it is in MEMORY STATS and CLIENT LIST: no expiry setting frees it".into(),
        Remedy::ExpireBothWays => "expire keys both on access and in the background, as a real server does".into(),
    }
}

fn of_library(library: &str, cure: Cure) -> String {
    match cure {
        Cure::KeepUp => format!("if jobs are waiting, run {library} workers that keep up with the queue"),
        Cure::Bound(settings) => {
            format!("set a limit with `{}` in {library}: without one it keeps them for ever", settings.join("` and `"))
        }
        Cure::Lower(setting, default) => {
            format!("lower `{setting}` in {library} (by default {})", seconds(default.into()))
        }
        Cure::Skip(setting) => format!("set `{setting}` in {library}, if nothing reads them"),
        Cure::Prune(job) => format!("if these are {library}'s tags, see that `{job}` runs on a schedule"),
        Cure::DeleteUnread => format!(
            "delete them: they are replies to {library}'s `inspect` and `ping` that came after their caller gave up, so \
             give those a longer timeout"
        ),
    }
}
