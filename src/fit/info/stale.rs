//! How many keys are stale, which no field of INFO gives, and what they may hold.

use super::classes::Class;
use super::cycle::sampling_bias;
use super::sizes::{AddedKeys, least_bytes, most_by_input, own_bytes};
use crate::import::Observed;
use crate::metrics::Doubt;
use crate::model::Model;
use crate::units::Bytes;

/// Stale keys are taken to be no larger than this many times the mean key.
const MOST_TIMES_THE_MEAN: f64 = 100.0;

/// The likeliest value, between the least and the most that INFO allows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Range {
    pub low: f64,
    pub likely: f64,
    pub high: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct StaleEstimate {
    pub keys: Range,
    pub bytes: Range,
    /// Of `used_memory`.
    pub share: Range,
}

impl StaleEstimate {
    /// From this share of memory on, stale keys are worth acting on.
    pub(crate) const WORTH_TUNING: f64 = 0.05;

    /// If they are likely to be no trouble, but may be.
    pub(crate) fn doubt(self) -> Option<Doubt> {
        let [low, high] = [self.bytes.low, self.bytes.high].map(|bytes| Bytes(bytes as u64));
        let why = format!("INFO cannot show which keys are large, so stale keys may hold from {low} to {high}");
        let may_matter = self.share.likely < Self::WORTH_TUNING && self.share.high >= 2.0 * Self::WORTH_TUNING;
        may_matter
            .then(|| Doubt::new(why, "measure them with `ttlsim diagnose --url`, or give a dump with `--snapshot`"))
    }
}

pub(super) fn estimate(classes: &[Class], observed: &Observed, model: &Model) -> StaleEstimate {
    let (keys, now) = (keys(classes, observed, model), observed.now());
    let (memory, stored) = (own_bytes(now, model).unwrap_or(0.0), |class: &Class| class.live + class.stale);
    let expiring = || classes.iter().filter(|class| class.ttl_secs.is_some());
    let sum = |of: &dyn Fn(&Class) -> f64| expiring().map(of).sum::<f64>();
    let least = expiring().map(|class| least_bytes(class, model)).fold(0.0, f64::max).min(memory / now.keys());
    let weight = |class: &Class| if sum(&|it| it.stale) > 0.0 { class.stale } else { class.live };
    let likely = sum(&|class| weight(class) * class.bytes_each) / sum(&weight).max(f64::MIN_POSITIVE);
    // The keys that go stale may hold all but the least that the others can. Only if they are all does that settle it.
    let alike = sum(&|it| if it.is_guessed || weight(it) == 0.0 { 0.0 } else { stored(it) }).max(keys.high).max(1.0);
    let others = (now.keys() - alike).max(0.0);
    let added = AddedKeys::of(observed, model).filter(|added| !added.have_ttl);
    let spoken_for = others * least + added.map_or(0.0, |it| now.endless() * (it.bytes_each / 2.0 - least).max(0.0));
    let most = ((memory - spoken_for) / alike).min(MOST_TIMES_THE_MEAN * memory / now.keys());
    let most = most_by_input(observed, least).map_or(most, |by_input| by_input.min(most));
    let smallest = if others < 0.01 * alike { likely / 2.0 } else { least };
    let bytes = Range {
        low: keys.low * smallest.min(likely),
        likely: keys.likely * likely,
        high: keys.high * most.max(likely),
    };
    let used = now.memory.unwrap_or_default().used.0.max(1) as f64;
    StaleEstimate {
        keys,
        bytes,
        share: Range { low: bytes.low / used, likely: bytes.likely / used, high: bytes.high / used },
    }
}

/// By two ways that share no figure: from the rate of expiries, and from `expired_stale_perc`.
fn keys(classes: &[Class], observed: &Observed, model: &Model) -> Range {
    let (now, by_rate) = (observed.now(), classes.iter().map(|class| class.stale).sum::<f64>());
    let Some(under_cursor) = now.stale_percent.map(|percent| percent / 100.0 * now.expiring()) else {
        // Reads may be what removes them.
        return Range { low: 0.0, likely: by_rate.min(now.expiring()), high: (1.5 * by_rate).min(now.expiring()) };
    };
    // Until the cursor has been round once, as in a storm, the keys behind it are as stale as those ahead.
    let by_samples = under_cursor / if observed.draining_keys().is_some() { 1.0 } else { sampling_bias(model) };
    let agree = (by_rate / 2.0..by_rate * 2.0).contains(&by_samples);
    Range {
        low: 0.6 * by_rate.min(by_samples),
        likely: (if agree { by_rate } else { by_samples }).min(now.expiring()),
        high: (1.3 * by_rate).max(1.3 * by_samples).max(under_cursor).min(now.expiring()),
    }
}
