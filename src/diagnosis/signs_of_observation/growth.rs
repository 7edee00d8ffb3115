//! What grows on a real server: by the keys that were seen to come and to grow, by INFO's totals, or by the keys' ages.

mod ages;
mod flows;
mod past;
mod totals;

use crate::diagnosis::books::Books;
use crate::diagnosis::signs::{DAY, Growth};
use crate::diagnosis::trend::{Habit, Trend};
use crate::import::Observed;
use crate::model::CollectionKind;
use crate::observe::{Observation, Stock};
use crate::units::float;

/// The fastest of each kind. `None` where no source shows a change over time.
#[derive(Default)]
pub(super) struct Growths {
    pub no_ttl: Option<Growth>,
    pub other: Option<Growth>,
}

impl Growths {
    pub(super) fn of(seen: &Observation, books: &Books) -> Self {
        let Some(readings) = seen.readings.as_ref().filter(|readings| readings.readings.len() > 1) else {
            return Self::default();
        };
        let server = Server { seen, books, readings, habit: Habit::of_keys(seen) };
        let mut endless = Vec::from_iter(totals::keys_with_no_ttl(&server));
        let mut other = Vec::new();
        for flow in flows::of(&server) {
            endless.extend(flows::elements_with_no_ttl(&server, flow));
            other.extend(
                [flows::keys_with_ttl(&server, flow), flows::elements_with_ttl(&server, flow)].into_iter().flatten(),
            );
        }
        other.extend(totals::keys_with_ttl(&server));
        if let Some(rest) = totals::rest(&server, endless.iter().chain(&other).map(Growth::rate).sum()) {
            match flows::bearing_out(&server, rest.rate()).filter(|_| rest.is_in_elements) {
                Some(named) => endless.push(named),
                None => other.push(rest),
            }
        }
        for growth in ages::of(&server) {
            let known = if growth.settles.is_some() { &mut other } else { &mut endless };
            known.extend(known.is_empty().then_some(growth));
        }
        hold_to_total(&server, &mut endless, &mut other);
        past::review(&server, &mut endless, &mut other);
        // Of those that settle, a slow one under a long TTL matters more than a fast one that is nearly there.
        let fastest = |mut all: Vec<Growth>| {
            all.sort_by(|a, b| a.in_a_day().total_cmp(&b.in_a_day()));
            let fastest = all.pop().unwrap_or(server.level());
            let lasting = all.iter().filter(|it| it.family.is_some() && it.in_a_day() > it.rate() * DAY / 2.0);
            Growth { of_others: lasting.map(Growth::rate).sum(), ..fastest }
        };
        Self {
            no_ttl: readings.change(|it| it.endless()).map(|_| fastest(endless)),
            other: readings.trend(|it| Some(float(it.memory?.keys))).map(|_| fastest(other)),
        }
    }
}

/// The flows rest on a few keys each, and the total on none. Where they nearly agree, the total is right.
fn hold_to_total(server: &Server, endless: &mut [Growth], other: &mut [Growth]) {
    const NEARLY: std::ops::Range<f64> = 0.5..2.0;
    let named: f64 = endless.iter().chain(&*other).map(Growth::rate).sum();
    let Some(total) = server.memory_of_keys().filter(|trend| trend.rises()) else { return };
    let factor = total.rate.likely / named;
    // MEMORY USAGE makes far too much of a stream's pending entries.
    let is_of_streams = endless.iter().chain(&*other).all(|growth| growth.kind == Some(CollectionKind::Stream));
    if NEARLY.contains(&factor) && total.is_precise() || is_of_streams && total.rate.high < named {
        endless
            .iter_mut()
            .chain(other)
            .for_each(|growth| growth.bytes_a_second = growth.bytes_a_second.map(|it| it * factor));
    }
}

struct Server<'a> {
    seen: &'a Observation,
    books: &'a Books,
    readings: &'a Observed,
    habit: Habit,
}

impl Server<'_> {
    fn level(&self) -> Growth {
        Growth { bytes_a_second: Some(0.0), memory: self.books.memory(), ..Growth::default() }
    }

    fn growth(&self, family: Option<&str>, bytes_a_second: f64) -> Growth {
        Growth { family: family.map(String::from), bytes_a_second: Some(bytes_a_second), ..self.level() }
    }

    fn stock(&self, prefix: &str) -> Option<&Stock> {
        self.books.prefixes.iter().find(|(known, _)| known == prefix).map(|(_, stock)| stock)
    }

    fn memory_of_keys(&self) -> Option<Trend> {
        Trend::of_bytes(self.readings, |it| Some(float(it.memory?.keys)), self.habit)
    }

    fn mean_key_bytes(&self) -> Option<f64> {
        Some(float(self.readings.now().memory?.keys) / self.readings.now().keys()?.max(1.0))
    }

    /// Whether so many new keys a second are a cache that is filled after each miss.
    fn are_fills(&self, keys_a_second: f64) -> bool {
        /// Some misses are of keys that do not exist, and some fills of keys that were just written.
        const MISSES_A_FILL: std::ops::Range<f64> = 0.7..1.5;
        self.readings.rate(|it| it.misses).is_some_and(|misses| MISSES_A_FILL.contains(&(misses / keys_a_second)))
    }
}
