//! A sentence for each fact, without its capital and its full stop.

use crate::analysis::{Evicts, model_error};
use crate::diagnosis::{BufferKind, BurstTime, CycleState, DAY, Fact, Holder, Lifespan, Tally, When};
use crate::metrics::Metric;
use crate::report::words::amounts::{bytes, count, keys_of, micros, seconds, share};

/// `family` is that of the fact's cause.
pub(super) fn words(fact: &Fact, family: Option<&str>) -> String {
    let subject = |holder| subject(holder, family);
    match *fact {
        Fact::Holds(holder, held) => {
            format!(
                "{} hold {} ({} of memory){}",
                subject(holder),
                bytes(held.bytes),
                share(held.share()),
                when(held.when)
            )
        }
        Fact::MayHold(low, high) => {
            format!("they may hold from {} to {}: INFO cannot show which keys are large", bytes(low), bytes(high))
        }
        Fact::StaleShare(part, cycle) => stale_holder(family.unwrap_or_default(), part, cycle),
        Fact::StaleReads(reads) => format!("{} reads get an expired value", count(reads)),
        Fact::StaleFields(fields, part) => format!(
            "{} hash fields{} are stored past their deadline{}",
            count(fields),
            above_all(family),
            optional(part, |part| format!(": {} of the fields that have one", share(part)))
        ),
        Fact::Burst(time, keys) => burst(time, keys, family),
        Fact::Waits(waits) => format!(
            "cycles block the server for up to {}{}",
            micros(waits.longest_cycle),
            optional(waits.felt_p99(), |worst| format!(
                ", and client p99 reaches {} in the worst window",
                micros(worst)
            ))
        ),
        Fact::SlowToFree(time) => {
            format!("{} are big: freeing one holds up the server for as long as {}", keys_of(family), micros(time))
        }
        Fact::TableGrew(keys) => format!(
            "a hash table grew at `maxmemory`, and {} keys were evicted at once to make room for its new array",
            count(keys)
        ),
        Fact::Evicts { tally, limit } => format!(
            "{}, the server {} {}{}",
            at_limit(limit),
            if let Tally::SinceStart(_) = tally { "has evicted" } else { "evicts" },
            tallied(tally, "live keys"),
            optional(family, |name| format!(", above all of `{name}`"))
        ),
        Fact::Lasts(Lifespan::Cut { life, ttl }) => {
            format!("they go {} into a TTL of {}, on average", seconds(life), seconds(ttl))
        }
        Fact::Lasts(Lifespan::Left(left)) => format!("they go with {} of their TTL left, on average", seconds(left)),
        Fact::Lasts(Lifespan::NoTtl) => "they have no TTL".to_owned(),
        Fact::Lacks(more) => {
            format!("at this rate, keeping each for its whole TTL would take about {} more", bytes(more))
        }
        Fact::IsPast { has_room } => {
            format!("that is in the past{}", if has_room { ": it is well below the limit now" } else { "" })
        }
        Fact::Hits(ratio) => format!("{} of reads hit", share(ratio)),
        Fact::ByAges(span) => format!("that is by their ages, which are spread evenly over the last {}", seconds(span)),
        Fact::ByHistory(span) => format!("the history shows that pace over the last {}", seconds(span)),
        Fact::InLastLook => format!(
            "the watch's last look found this among the {}, by figures that a history does not keep",
            keys_of(family)
        ),
        Fact::AlwaysRenewed => "their TTL is renewed as they are written, so it never ends".to_owned(),
        Fact::Settles { at, after, ttl } => format!(
            "{}memory settles at about {}, in {}",
            optional(ttl, |ttl| format!("with their TTL of {}, ", seconds(ttl))),
            bytes(at),
            seconds(after.round())
        ),
        Fact::LuaHolds(outside) => {
            format!("Lua holds {} more, which is resident and not in `used_memory`", bytes(outside))
        }
        Fact::EventsLate { lag, waiting } => format!(
            "a client listens for `expired` events, and those of {} come about {} late or more: {} keys are past their TTL, and have sent none",
            keys_of(family),
            seconds(lag.round()),
            count(waiting)
        ),
        Fact::Refuses { tally, limit, evicts } => format!(
            "{}, the server refuses {}{}{}",
            at_limit(limit),
            tally.map_or("writes".to_owned(), |tally| tallied(tally, "writes")),
            match evicts {
                Evicts::Nothing => ", since the policy is `noeviction`",
                Evicts::AnyKey => "",
                _ => ", since the policy evicts only keys with a TTL, and none is left",
            },
            optional(family, |name| format!(". What fills it is above all `{name}`"))
        ),
        Fact::Grows { holder, bytes_a_second, keys } => {
            let paces = [keys.map(|keys| tallied(keys, "keys")), bytes_a_second.map(|it| bytes(it * DAY) + " a day")];
            format!("{} grow by {}", subject(holder), paces.into_iter().flatten().collect::<Vec<_>>().join(", or "))
        }
        Fact::Filled(holder, added) => {
            format!("{} have grown by {}, and fill the server", subject(holder), bytes(added))
        }
        Fact::OthersGrow(rate) => format!("other keys add {} a day", bytes(rate * DAY)),
        Fact::FullIn(time) => format!("at this pace they reach `maxmemory` in {}", seconds(time)),
        Fact::Resident { bytes: resident, used } => {
            format!("the server uses {} and keeps {} resident", bytes(used), bytes(resident))
        }
        Fact::Holes(holes) => {
            format!(
                "{} is free room between keys that are left, which only new keys of their size can use",
                bytes(holes)
            )
        }
        Fact::GivenUp { is_paused: true, .. } => "a pause kept requests waiting until the run was given up".to_owned(),
        Fact::GivenUp { after, .. } => {
            format!("the server cannot keep up: the run was given up after {}", seconds(after))
        }
        Fact::Queues { p99, is_paused } => format!(
            "requests queue{}: client p99 reaches {} in the worst window",
            if is_paused { " while clients are paused" } else { "" },
            micros(p99)
        ),
        Fact::Doubt(ref doubt) => format!("cannot tell: {}", doubt.words().why.trim_end_matches('.')),
    }
}

/// Which family holds the stale bytes, and what keeps the cycle from freeing them.
pub(crate) fn stale_holder(family: &str, part: f64, cycle: Option<CycleState>) -> String {
    let cycle = cycle.map(|state| match state {
        CycleState::Paused => "cannot run while clients are paused".to_owned(),
        CycleState::AtLimit { hits, longest } => {
            format!("is held back by its time limit ({} hits, with cycles of up to {})", count(hits), micros(longest))
        }
        CycleState::KeepsUp => "keeps up".to_owned(),
        CycleState::WaitsForTick => "frees most of what it samples, so keys wait mainly for its next tick".to_owned(),
        CycleState::FindsNothing { keys_a_cycle } => {
            format!("mostly finds nothing to sample ({} keys a cycle)", count(keys_a_cycle))
        }
        CycleState::LooksClean { stale_share } => {
            format!(
                "stops early because its samples look clean, though {} of keys with a TTL are stale",
                share(stale_share)
            )
        }
    });
    format!(
        "`{family}` holds {:.0}% of the stale bytes{}",
        part * 100.0,
        optional(cycle, |it| format!(", and the cycle {it}"))
    )
}

fn optional<T>(value: Option<T>, words: impl FnOnce(T) -> String) -> String {
    value.map(words).unwrap_or_default()
}

fn above_all(family: Option<&str>) -> String {
    optional(family, |name| format!(", above all in `{name}`,"))
}

fn subject(holder: Holder, family: Option<&str>) -> String {
    match holder {
        Holder::KeysWithNoTtl => return format!("keys with no TTL{}", above_all(family)),
        Holder::KeysWithTtl => return format!("keys with a TTL{}", above_all(family)),
        Holder::CollectionsWithNoTtl => return format!("the elements of {}, which have no TTL,", keys_of(family)),
        Holder::Collections => return format!("the elements of {}", keys_of(family)),
        Holder::LargeKeys { keys, each } => {
            return format!("large keys ({}, of {} on average){}", count(keys.round()), bytes(each), above_all(family));
        }
        Holder::Scripts(number) => return optional(number, |number| count(number) + " ") + "cached scripts",
        Holder::AllKeys => "the keys",
        Holder::SameKeys => "with no new keys, the values",
        Holder::StaleKeys => "stale keys",
        Holder::StaleKeysBesideStorm => "apart from the storm, stale keys",
        Holder::SpareTables => "hash tables that wait to be resized",
        Holder::TheSame => "they",
        Holder::Buffers(BufferKind::Clients) => "clients' buffers",
        Holder::Buffers(BufferKind::Replication) => "the buffers of replicas and the AOF",
        Holder::Buffers(BufferKind::Unnamed) => "buffers and other overhead that INFO does not name",
    }
    .to_owned()
}

fn when(when: When) -> &'static str {
    match when {
        When::Now => "",
        When::OnAverage => " on average",
        When::Late => " towards the end",
        When::AtEnd => " at the end",
        When::Settled => " once they have piled up",
    }
}

fn at_limit(limit: Option<f64>) -> String {
    format!("at its `maxmemory`{}", optional(limit, |limit| format!(" of {}", bytes(limit))))
}

fn tallied(tally: Tally, what: &str) -> String {
    let (number, per) = match tally {
        Tally::OnceSettled(rate) => (rate, " a second once it has filled"),
        Tally::InRun(number) => (number, ""),
        Tally::ASecond(rate) => (rate, " a second"),
        Tally::ASecondSinceStart(rate) => (rate, " a second, on average since it started"),
        Tally::BetweenDumps(number) => (number, " between the dumps"),
        Tally::SinceStart(number) => (number, " since it started"),
    };
    format!("{} {what}{per}", count(number))
}

fn burst(time: BurstTime, keys: Option<f64>, family: Option<&str>) -> String {
    let keys = optional(keys, |keys| count(keys) + " ") + &keys_of(family);
    let hits = |hits: f64| {
        optional((hits > 0.0).then(|| count(hits)), |it| {
            format!(". The cycle met its time limit {it} times, and clients waited for it")
        })
    };
    match time {
        BurstTime::InRun { at_limit } => format!(
            "{keys} expire in a burst{}",
            optional((at_limit > 0.0).then_some(at_limit), |it| format!(
                ". For {} the cycle is held back by its time limit, or for up to {} on a real server",
                seconds(it),
                seconds(it * (1.0 + model_error(Metric::TimeAtLimit)))
            ))
        ),
        BurstTime::Draining { expiries, left, limit_hits } => format!(
            "a storm is draining: the server expires {}, far more than are written, and {} with a TTL are left{}",
            tallied(expiries, &keys_of(family)),
            count(left),
            hits(limit_hits)
        ),
        BurstTime::Past { lasted, ago, limit_hits } => {
            format!(
                "a storm expired {keys} within {}, {} before the last sample{}",
                seconds(lasted),
                seconds(ago),
                hits(limit_hits)
            )
        }
        BurstTime::Repeats { times, every, ago, limit_hits } => format!(
            "a storm has come {times} times, about {} apart. The last, {} before the history ends, expired {keys}{}",
            seconds(every.round()),
            seconds(ago.round()),
            hits(limit_hits)
        ),
        BurstTime::Due { after, within, .. } => {
            format!("{keys} come due within {}, in {}", seconds(within.ceil().max(1.0)), seconds(after.round()))
        }
    }
}
