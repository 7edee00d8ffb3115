//! Fits families to a sample of live keys. The sample gives TTLs and sizes, and INFO the rate of new keys.
//!
//! The number of stale keys is not used where keys are being written, so it can check the fit.

use super::shapes::{KeySize, describe};
use super::{Bunch, KeySample, SampledKey};
use crate::fit::lifetimes::Lifetimes;
use crate::fit::snapshot::written_ttls;
use crate::fit::{Block, Draft, MOST_FAMILIES, mix, quoted, rough, rough_time};
use crate::model::Model;
use crate::units::{Db, Nanos};

/// For keys that are met only when stale: short enough that few are alive.
const UNSEEN_TTL_SECS: f64 = 0.1;
const USUAL_NAME_LEN: u32 = 24;
/// A storm that is farther off is brought this near, so that a run need not wait for it.
const LONGEST_WAIT_SECS: f64 = 30.0;

/// Keys with a TTL under one prefix.
struct Flow {
    db: Db,
    prefix: String,
    sizes: Vec<(KeySize, f64)>,
    /// Each written TTL in seconds, and its share of the writes.
    ttls: Vec<(f64, f64)>,
    /// Keys a second that are written and will expire, and the variance of that figure.
    rate: f64,
    variance: f64,
    /// Keys that no steady writes explain: loaded at once, renewed, or evicted before they come near their deadline.
    standing: f64,
    /// Writes a second that add to those.
    filling_rate: f64,
    /// Stale keys of a prefix that has no live one.
    stale_only: f64,
}

/// `birth_rate` is INFO's, and `usual_bytes` the mean key's. Only the `storm` falls due; other bunches stay.
pub(in crate::fit) fn fit_sample(
    draft: &mut Draft,
    sample: &KeySample,
    model: &Model,
    (birth_rate, usual_bytes): (Option<f64>, f64),
    storm: Option<&Bunch>,
) {
    draft.assume(
        "A sample shows remaining TTLs, not written ones: TTLs and rates are those whose steady state it would be.",
    );
    draft.assume("Every write is a new name, and no command meets a stale key: only the cycle expires them.");
    if sample.keys.iter().any(|key| key.kind.is_some()) {
        draft.assume("No value was read, so a collection is given as many elements of 32 bytes as fill its memory.");
    }
    let sizes =
        |keys: &[&SampledKey]| keys.iter().map(|key| (key.size(model, usual_bytes), key.weight)).collect::<Vec<_>>();
    let mut flows = Vec::new();
    for ((db, prefix), keys) in largest_groups(sample, model) {
        let block = |stem, comment, keys: &[&SampledKey]| {
            let block =
                describe(Block::new(stem, comment, db).under(Some(&prefix.to_owned())), sizes(keys).into_iter(), model);
            block.with("preload", keys.iter().map(|key| key.weight).sum::<f64>().round())
        };
        let in_storm = |key: &&SampledKey| {
            let is_due = |storm: &Bunch| key.due().is_some_and(|due| (storm.due.start..=storm.due.end).contains(&due));
            storm.is_some_and(|storm| storm.prefix.as_deref() == Some(&key.prefix) && is_due(storm))
        };
        let (endless, expiring): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| key.remaining.is_none());
        let (batch, steady): (Vec<_>, Vec<_>) = expiring.into_iter().partition(in_storm);
        if !endless.is_empty() {
            draft.blocks.push(block("no-ttl", "Keys with no deadline.", &endless));
        }
        if let Some(storm) = storm.filter(|_| !batch.is_empty()) {
            let block =
                block("batch", "Keys that are due together, once.", &batch).with("ttl", storm_ttl(storm, draft));
            draft.blocks.push(block);
        }
        flows.extend((!steady.is_empty()).then(|| Flow::of_live(db, prefix, &steady, sizes(&steady))));
    }
    for ((db, prefix), stale) in &sample.stale_by_prefix {
        if !flows.iter().any(|flow| (flow.db, &flow.prefix) == (*db, prefix) && flow.rate > 0.0) {
            flows.push(Flow::of_stale(*db, prefix, stale.keys, stale.bytes.value / stale.keys));
        }
    }
    birth_rate.into_iter().for_each(|births| match_births(&mut flows, births));
    flows.iter().for_each(|flow| flow.describe(draft, model));
}

/// The keys of each database and prefix. Beyond the largest, each database's are one group.
fn largest_groups<'a>(sample: &'a KeySample, model: &Model) -> Vec<((Db, &'a str), Vec<&'a SampledKey>)> {
    let bytes = |keys: &[&SampledKey]| keys.iter().map(|key| key.weight * key.bytes(model).unwrap_or(1.0)).sum::<f64>();
    let stale = |(db, prefix): (Db, &str)| {
        sample.stale_by_prefix.get(&(db, prefix.to_owned())).map_or(0.0, |it| it.bytes.value)
    };
    let mut groups: Vec<_> =
        sample.by_prefix().into_iter().map(|group| (bytes(&group.1) + stale(group.0), group)).collect();
    groups.sort_by(|one, other| other.0.total_cmp(&one.0));
    let mut merged = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (rank, (_, ((db, prefix), keys))) in groups.into_iter().enumerate() {
        merged.entry((db, if rank < MOST_FAMILIES { prefix } else { "(other)" })).or_default().extend(keys);
    }
    merged.into_iter().collect()
}

fn storm_ttl(storm: &Bunch, draft: &mut Draft) -> String {
    let (start, lasts) = (storm.due.start.clamp(1.0, LONGEST_WAIT_SECS), storm.due.end - storm.due.start);
    if start < storm.due.start {
        draft.assume(&format!("The storm is brought forward, to {LONGEST_WAIT_SECS} s into the run."));
    }
    draft.duration = Nanos::from_secs_f64(start + lasts + 60.0).rounded_up();
    let time = |secs: f64| quoted(Nanos::from_millis((secs * 1e3) as u64));
    format!("{{ uniform = [{}, {}] }}", time(start), time(start + lasts + 0.002))
}

/// Brings the flows' rates to INFO's total, which is exact. Each gives way by as much as it is uncertain.
fn match_births(flows: &mut [Flow], births: f64) {
    let sum = |flows: &[Flow], of: fn(&Flow) -> f64| flows.iter().map(of).sum::<f64>();
    let (missing, variance) = (births - sum(flows, |it| it.rate), sum(flows, |it| it.variance));
    let (stale_only, standing) = (sum(flows, |it| it.stale_only), sum(flows, |it| it.standing));
    let is_noise = missing.abs() <= 3.0 * variance.sqrt();
    for flow in flows {
        if missing > 0.0 && stale_only > 0.0 && !is_noise {
            flow.rate += missing * flow.stale_only / stale_only;
        } else if is_noise && variance > 0.0 {
            flow.rate = (flow.rate + missing * flow.variance / variance).max(0.0);
        } else if missing > 0.0 && standing > 0.0 {
            flow.filling_rate = missing * flow.standing / standing;
        }
    }
}

impl Flow {
    fn of_live(db: Db, prefix: &str, keys: &[&SampledKey], sizes: Vec<(KeySize, f64)>) -> Self {
        let all: f64 = keys.iter().map(|key| key.weight).sum();
        // The fit judges what is chance by the number of keys, so it is given the sample's.
        let each = all / keys.len() as f64;
        let mut remaining = Lifetimes::default();
        keys.iter().for_each(|key| remaining.add(key.remaining.unwrap_or_default(), key.weight / each));
        let ttls = written_ttls(&remaining);
        let rate: f64 = ttls.iter().map(|(_, rate)| rate).sum();
        // Steady writes would leave keys that are near their deadline.
        let near_secs = ttls.iter().map(|&(ttl, _)| ttl / 4.0).fold(f64::INFINITY, f64::min);
        let is_near = |key: &&&SampledKey| key.remaining.is_some_and(|left| (left.0 as f64) < near_secs * 1e3);
        let (near, expected) =
            (keys.iter().filter(is_near).map(|key| key.weight / each).sum::<f64>(), rate * near_secs);
        let steady_share = if near < expected - 3.0 * expected.sqrt() { near / expected } else { 1.0 };
        let rate = rate * each * steady_share;
        let variance = rate * rate * (1.0 / (4.0 * expected * steady_share).max(1.0) + 0.003);
        let standing = all * (1.0 - steady_share);
        Self {
            db,
            prefix: prefix.to_owned(),
            sizes,
            ttls,
            rate,
            variance,
            standing,
            filling_rate: 0.0,
            stale_only: 0.0,
        }
    }

    fn of_stale(db: Db, prefix: &str, keys: f64, bytes: f64) -> Self {
        let sizes = vec![(KeySize { name_len: USUAL_NAME_LEN, kind: None, has_ttl: true, bytes }, 1.0)];
        let (prefix, ttls) = (prefix.to_owned(), vec![(UNSEEN_TTL_SECS, 1.0)]);
        Self { db, prefix, sizes, ttls, rate: 0.0, variance: 0.0, standing: 0.0, filling_rate: 0.0, stale_only: keys }
    }

    fn describe(&self, draft: &mut Draft, model: &Model) {
        let block = |stem, comment| {
            describe(Block::new(stem, comment, self.db).under(Some(&self.prefix)), self.sizes.iter().copied(), model)
        };
        let ttl = mix("ttl", &self.ttls.iter().map(|&(ttl, share)| (rough_time(ttl), share)).collect::<Vec<_>>());
        if self.rate > 0.0 {
            let family = block("family", "Written steadily.").with("ttl", &ttl);
            draft.blocks.push(family.with("preload", quoted("steady")).with("write-rate", rough(self.rate)));
        } else if self.stale_only >= 0.5 {
            let overdue = block("overdue", "Keys that are all stale, and no longer written.");
            draft.blocks.push(overdue.with("ttl", quoted("1ms")).with("preload", self.stale_only.round()));
        }
        if self.stale_only > 0.0 && self.rate > 0.0 {
            draft.assume(
                "A prefix with stale keys and no live one has the new keys that INFO counts and no other explains.",
            );
        }
        if self.standing >= 0.5 {
            draft.assume("Keys that are far from their deadline, with none near it, are taken to outlast the run.");
            let standing = block("standing", "Keys that are not about to expire: they dilute the cycle's samples.");
            draft.blocks.push(standing.with("ttl", quoted("365d")).with("preload", self.standing.round()));
        }
        if self.filling_rate > 0.0 {
            let filling = block("filling", "New keys, none of which has come near its deadline yet.");
            draft.blocks.push(filling.with("ttl", ttl).with("write-rate", rough(self.filling_rate)));
        }
    }
}
