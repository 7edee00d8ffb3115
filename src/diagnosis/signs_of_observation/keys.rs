//! What the keys of a real server show.

use crate::diagnosis::books::Books;
use crate::diagnosis::signs::{Events, Held, LargeKeys, SlowFree, StaleFields, StaleKeys};
use crate::model::Cost;
use crate::observe::{Amount, Basis, Inventory, Observation, Stock};

/// A collection's memory is known, and its elements are taken to be about this large with their entries.
const BYTES_AN_ELEMENT: f64 = 80.0;
/// A sample that stands for fewer stale keys met one or two, which says nothing of how long they wait.
const FEWEST_WAITING: f64 = 20.0;

fn prefix_with_most(books: &Books, amount: impl Fn(&Stock) -> f64) -> Option<(String, f64)> {
    let amounts =
        books.prefixes.iter().map(|(prefix, stock)| (prefix, amount(stock))).filter(|&(_, amount)| amount > 0.0);
    amounts.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(prefix, amount)| (prefix.clone(), amount))
}

pub(super) fn stale_keys(books: &Books) -> Option<StaleKeys> {
    let (stale, holder) = (books.stale?, prefix_with_most(books, |stock| stock.stale.bytes.value));
    Some(StaleKeys {
        levels: vec![Held::now(stale.bytes.likely, books.memory())],
        guess: (stale.basis == Basis::Assumed).then_some((stale.bytes.low, stale.bytes.high)),
        holder: holder.map(|(prefix, bytes)| (prefix, (bytes / stale.bytes.likely).min(1.0))),
        ..StaleKeys::default()
    })
}

pub(super) fn stale_fields(inventory: &Inventory, books: &Books) -> StaleFields {
    let stale = inventory.total().stale_fields;
    StaleFields {
        family: prefix_with_most(books, |stock| stock.stale_fields.bytes).map(|(prefix, _)| prefix),
        levels: vec![(Held::now(stale.bytes, books.memory()), stale.keys, None)],
    }
}

pub(super) fn events(seen: &Observation) -> Option<Events> {
    let listeners = seen.watched.as_ref()?.listeners;
    listeners.are_events_on.map(drop).or(listeners.of_expired.map(drop))?;
    let waiting = seen.stale?.keys.likely;
    Some(Events {
        is_heard: listeners.is_anyone_listening(),
        family: seen.inventory.as_ref().and_then(|it| it.largest(|stock| stock.stale.keys)).map(|(prefix, _)| prefix),
        lag: seen.lag(waiting).filter(|_| waiting >= FEWEST_WAITING).unwrap_or(0.0),
        waiting,
    })
}

pub(super) fn slowest_free(seen: &Observation, inventory: &Inventory) -> SlowFree {
    let server = seen.server.server();
    let largest =
        inventory.largest(|stock| stock.largest_expiring_collection).filter(|_| !server.settings.lazyfree_expire);
    let Some((prefix, stock)) = largest else { return SlowFree::default() };
    let micros =
        stock.largest_expiring_collection / BYTES_AN_ELEMENT * server.model.costs[Cost::FreeElement].as_micros_f64();
    SlowFree { family: Some(prefix), micros, expires: true, ..SlowFree::default() }
}

/// INFO can show that keys are large, by their mean, but never that none is.
pub(super) fn large_keys(books: &Books) -> Option<LargeKeys> {
    let memory = books.memory();
    if books.origin.is_none() {
        let (keys, bytes) = (books.keys?, books.part(crate::diagnosis::Part::Keys)?);
        return (bytes >= keys * Stock::LARGE_KEY).then(|| LargeKeys {
            family: None,
            keys,
            held: Held::now(bytes, memory),
        });
    }
    let Amount { keys, bytes } = books.prefixes.iter().map(|(_, stock)| stock.large).sum();
    let family = prefix_with_most(books, |stock| stock.large.bytes).map(|(prefix, _)| prefix);
    Some(LargeKeys { family, keys, held: Held::now(bytes.min(memory), memory) })
}
