//! Memory that rises, and not for lack of a TTL.

use crate::analysis::Evicts;
use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::libraries::Pile;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule};
use crate::diagnosis::severity::Severity;
use crate::diagnosis::signs::{Growth, Signs};
use crate::model::CollectionKind;

pub(super) const RULE: Rule = Rule {
    name: "growth",
    trouble: "rising memory",
    explanation: "Memory is set to rise by a tenth or more, and not for lack of a TTL: keys pile up under a long one, or \
                  collections grow while theirs is renewed. Minor if it settles below maxmemory within ten minutes, \
                  or a quarter higher, or 64 MiB higher within an hour.",
    comes_of: None,
    sees: |signs| signs.growth.is_some(),
    find,
};

/// A daily wave moves memory by about this much, and a small server by a megabyte.
const LEAST_SHARE: f64 = 0.1;
const LEAST_BYTES: f64 = (1 << 20) as f64;
/// A history tells growth from the wave, so the rise that it shows counts for a month.
const DAYS_BY_A_HISTORY: f64 = 30.0;
/// A smaller rise is within the room that a server is given, and a quicker one is a server that has just been started.
const SLIGHT_SHARE: f64 = 0.25;
const SOON_SECS: f64 = 600.0;
/// Nor does any machine miss so few bytes, where an ordinary TTL of up to an hour ends the rise.
const FEW_BYTES: f64 = (64 << 20) as f64;
const ORDINARY_TTL_SECS: f64 = 3600.0;

fn find(signs: &Signs) -> Option<Finding> {
    // A server that evicts stays level, whichever keys take the place of others.
    let growth = signs.growth.as_ref().filter(|_| !signs.is_crowded())?;
    let rise =
        growth.settles.map_or(growth.in_a_day() * growth.days_ahead(DAYS_BY_A_HISTORY), |settling| settling.rise);
    if rise < LEAST_BYTES.max(LEAST_SHARE * growth.memory) {
        return None;
    }
    let holder = match (growth.is_in_elements, &growth.family) {
        (true, None) => Holder::SameKeys,
        (true, Some(_)) => Holder::Collections,
        (false, _) if growth.keys.is_some() => Holder::KeysWithTtl,
        (false, _) => Holder::AllKeys,
    };
    let finding = rising(growth, holder, signs);
    let is_ordinary =
        rise < FEW_BYTES && growth.settles.and_then(|it| it.ttl).is_some_and(|ttl| ttl <= ORDINARY_TTL_SECS);
    let is_slight = is_ordinary
        || growth.settles.is_some() && (rise < SLIGHT_SHARE * growth.memory || rise < growth.rate() * SOON_SECS);
    let is_harmless = is_slight && full_in(growth, signs).is_none();
    let finding = match holder {
        Holder::KeysWithTtl => finding.or_cure(Pile::Expiring, Remedy::ShortenTtl),
        Holder::Collections => finding
            .or_cure(Pile::Elements(growth.kind), trim(growth))
            .or_try(growth.is_renewed.then_some(Remedy::StopRenewing)),
        _ => finding.or_try(Remedy::FindGrowingKeys),
    };
    let room = growth
        .settles
        .filter(|_| full_in(growth, signs).is_some())
        .map(|it| Remedy::RaiseForEveryKey(growth.memory + it.rise));
    Some(finding.or_try(room).at_most(is_harmless.then_some(Severity::Minor)))
}

/// In seconds, unless there is no limit or it settles below it.
fn full_in(growth: &Growth, signs: &Signs) -> Option<f64> {
    // On a server that evicts, they take the place of all other keys first.
    let is_displacing = signs.evictions.as_ref().is_some_and(|it| it.tally.is_some() && !it.is_past);
    let taken = growth.held.filter(|_| is_displacing).map_or(growth.memory, |held| held.bytes);
    let room = signs.room_beside(taken).filter(|&room| growth.settles.is_none_or(|settling| settling.rise > room))?;
    Some(room / (growth.bytes_a_second? + growth.of_others))
}

/// What is said of any growth, with no remedy yet.
pub(super) fn rising(growth: &Growth, holder: Holder, signs: &Signs) -> Finding {
    let (in_a_day, full_in) = (growth.in_a_day(), full_in(growth, signs));
    // A cache that has a limit and a policy that evicts is meant to fill it.
    let is_warming = growth.is_filled_on_miss && signs.limit().is_some() && signs.setup.evicts != Evicts::Nothing;
    let can_be_evicted = holder != Holder::KeysWithNoTtl || signs.setup.evicts == Evicts::AnyKey;
    // At its limit such a server drops old keys for new ones, and no request fails.
    let makes_room = signs.setup.evicts == Evicts::AnyKey && !growth.is_in_elements;
    Finding::new(growth.family.as_ref(), Harm::wasted_memory(in_a_day / (growth.memory + in_a_day).max(1.0)))
        .stating(Fact::Grows { holder, bytes_a_second: growth.bytes_a_second, keys: growth.keys })
        .stating(growth.by_ages_over.map(Fact::ByAges))
        .stating(growth.by_history_over.map(Fact::ByHistory))
        .stating(growth.held.filter(|held| held.bytes > 0.0).map(|held| Fact::Holds(Holder::TheSame, held)))
        .stating(growth.is_renewed.then_some(Fact::AlwaysRenewed))
        .stating(growth.settles.map(|it| Fact::Settles {
            at: growth.memory + it.rise,
            after: it.rise / growth.rate(),
            ttl: it.ttl,
        }))
        .stating((growth.of_others > 0.0).then_some(Fact::OthersGrow(growth.of_others)))
        .full_in(full_in)
        .at_most(makes_room.then_some(Severity::WorthFixing))
        .at_most((is_warming && can_be_evicted).then_some(Severity::Minor))
}

/// For collections that grow.
pub(super) fn trim(growth: &Growth) -> Remedy {
    match growth.kind {
        Some(CollectionKind::List) => Remedy::ConsumeList,
        Some(CollectionKind::Stream) if growth.is_never_acknowledged => Remedy::AcknowledgeEntries,
        Some(CollectionKind::Stream) => Remedy::TrimStream,
        _ => Remedy::RemoveElements,
    }
}
