//! Looks for every cause in a group of runs. Each is a function from [`Facts`] to a [`Cause`], listed in [`causes`].

mod delays;
mod doubts;
mod facts;
mod fields;
mod limit;
mod waste;

use facts::Facts;

use super::{Cause, Group};

/// What would free the stale keys of `family` on the server that these runs had.
pub(super) fn stale_remedy(group: Group, family: Option<&str>) -> Option<String> {
    Facts::of(group).map(|facts| waste::stale_remedy(&facts, family))
}

/// The most harmful first. It is empty only if every cause was looked for, and nothing casts doubt on the runs.
pub(crate) fn causes(group: Group) -> Vec<Cause> {
    const FINDERS: [fn(&Facts) -> Option<Cause>; 10] = [
        waste::stale_keys,
        fields::stale_fields,
        waste::rehash,
        waste::fragmentation,
        delays::storm,
        delays::big_keys,
        delays::overload,
        limit::eviction,
        limit::writes_refused,
        limit::no_ttl_growth,
    ];
    let facts = Facts::of(group);
    let mut causes: Vec<Cause> = facts.iter().flat_map(|facts| FINDERS.map(|find| find(facts))).flatten().collect();
    causes.extend(doubts::of(group, facts.as_ref(), &causes).iter().map(Cause::from));
    Cause::rank(&mut causes);
    causes
}
