//! How many keys are stale, which no field of INFO gives, and what they may hold.

use super::classes::{Class, sampling_bias};
use super::sizes::{AddedKeys, least_bytes, most_by_input, own_bytes};
use crate::import::Observed;
use crate::model::Model;
use crate::observe::figure::{Basis, Range, StaleKeys};

/// How far below and above the closed forms the stale keys of a server have been found.
const LEAST: f64 = 0.6;
const MOST: f64 = 1.3;
/// The same, with only the rate of expiries to go by.
const MOST_BY_RATE: f64 = 1.5;
/// Fewer other keys than this share leave little room for the sizes to differ.
const FEW_OTHERS: f64 = 0.01;
/// Stale keys are taken to be no larger than this many times the mean key.
const MOST_TIMES_THE_MEAN: f64 = 100.0;

pub(super) fn estimate(classes: &[Class], observed: &Observed, model: &Model) -> StaleKeys {
    let (keys, now) = (keys(classes, observed, model), observed.now());
    let (memory, stored) = (own_bytes(now, model).unwrap_or(0.0), |class: &Class| class.live + class.stale);
    let expiring = || classes.iter().filter(|class| class.ttl_secs.is_some());
    let sum = |of: &dyn Fn(&Class) -> f64| expiring().map(of).sum::<f64>();
    let least =
        expiring().map(|class| least_bytes(class, model)).fold(0.0, f64::max).min(memory / now.keys().unwrap_or(0.0));
    let weight = |class: &Class| if sum(&|it| it.stale) > 0.0 { class.stale } else { class.live };
    let likely = sum(&|class| weight(class) * class.bytes_each) / sum(&weight).max(f64::MIN_POSITIVE);
    // The keys that go stale may hold all but the least that the others can. Only if they are all does that settle it.
    let alike = sum(&|it| if it.is_guessed || weight(it) == 0.0 { 0.0 } else { stored(it) }).max(keys.high).max(1.0);
    let others = (now.keys().unwrap_or(0.0) - alike).max(0.0);
    let added = AddedKeys::of(observed, model).filter(|added| !added.have_ttl);
    let spoken_for =
        others * least + added.map_or(0.0, |it| now.endless().unwrap_or(0.0) * (it.bytes_each / 2.0 - least).max(0.0));
    let most = ((memory - spoken_for) / alike).min(MOST_TIMES_THE_MEAN * memory / now.keys().unwrap_or(0.0));
    let most = most_by_input(observed, least).map_or(most, |by_input| by_input.min(most));
    let smallest = if others < FEW_OTHERS * alike { likely / 2.0 } else { least };
    let bytes = Range {
        low: keys.low * smallest.min(likely),
        likely: keys.likely * likely,
        high: keys.high * most.max(likely),
    };
    StaleKeys { keys, bytes, basis: Basis::Assumed }
}

/// By two ways that share no figure: from the rate of expiries, and from `expired_stale_perc`.
fn keys(classes: &[Class], observed: &Observed, model: &Model) -> Range {
    let (now, by_rate) = (observed.now(), classes.iter().map(|class| class.stale).sum::<f64>());
    let Some(under_cursor) = now.stale_percent.map(|percent| percent / 100.0 * now.expiring().unwrap_or(0.0)) else {
        // Reads may be what removes them.
        return Range {
            low: 0.0,
            likely: by_rate.min(now.expiring().unwrap_or(0.0)),
            high: (MOST_BY_RATE * by_rate).min(now.expiring().unwrap_or(0.0)),
        };
    };
    // Until the cursor has been round once, as in a storm, the keys behind it are as stale as those ahead.
    let by_samples = under_cursor / if observed.draining_keys().is_some() { 1.0 } else { sampling_bias(model) };
    let agree = (by_rate / 2.0..by_rate * 2.0).contains(&by_samples);
    Range {
        low: LEAST * by_rate.min(by_samples),
        likely: (if agree { by_rate } else { by_samples }).min(now.expiring().unwrap_or(0.0)),
        high: (MOST * by_rate.max(by_samples)).max(under_cursor).min(now.expiring().unwrap_or(0.0)),
    }
}
