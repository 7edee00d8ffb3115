//! Fits families to INFO, which gives levels and rates but no distribution.

use super::{Block, Draft, mix, quoted, rough, rough_time};
use crate::import::{Database, Observed};
use crate::model::{Model, Pick, Value};
use crate::workload::Workload;

const KEY_SIZE: u32 = 24;
/// Where one TTL cannot explain both `avg_ttl` and the expiry rate, this share of the keys is taken to be short-lived.
const SHORT_SHARE: f64 = 0.1;

impl Workload {
    /// Fits what a server with its model and settings showed.
    pub(crate) fn fit_info(&self, observed: &Observed) -> Draft {
        let model = self.server().model;
        let mut draft = Draft::new(self, format!("INFO over {:.0} s", observed.seconds), crate::units::Nanos::ZERO);
        draft.assume(
            "INFO shows no distribution: all keys are strings of about one size, written steadily under new names.",
        );
        draft.assume("Only the active cycle expires keys: other commands are taken to find live ones.");
        let size = value_size(observed, model);
        let block =
            |stem, comment, db| Block::new(stem, comment, db).with("key-size", KEY_SIZE).with("value-size", &size);
        // A cursor samples the keys that it has left alone longest, and so sees about twice the true share.
        let bias = if model.cycle.pick == Pick::Random { 1.0 } else { 2.0 };
        let live_share = 1.0 - (observed.stale_percent.unwrap_or(0.0) / 100.0 / bias).min(0.5);
        let turnover = |database: &Database| database.expiring / database.mean_ttl_secs.max(0.1);
        let all_turnover: f64 = observed.databases.iter().map(turnover).sum();
        let (mut write_rate, mut live_keys) = (0.0, 0.0);
        for database in &observed.databases {
            let (endless, live) = ((database.keys - database.expiring).round(), database.expiring * live_share);
            if endless >= 1.0 {
                draft.blocks.push(block("no-ttl", "Keys with no deadline.", database.db).with("preload", endless));
            }
            if live < 0.5 {
                continue;
            }
            let rate = (observed.expiry_rate + observed.eviction_rate) * turnover(database) / all_turnover;
            let written = written_ttls(live, rate, database.mean_ttl_secs, &mut draft);
            let rate: f64 = written.iter().map(|(_, rate)| rate).sum();
            let ttls: Vec<_> = written.into_iter().map(|(ttl, rate)| (rough_time(ttl), rate)).collect();
            let family = block("family", "Keys with a deadline.", database.db).with("ttl", mix("ttl", &ttls));
            draft.blocks.push(family.with("preload", quoted("steady")).with("write-rate", rough(rate)));
            (write_rate, live_keys) = (write_rate + rate, live_keys + live);
        }
        if observed.command_rate - write_rate >= 1.0 {
            draft.blocks.push(Block::other_traffic(rough(observed.command_rate - write_rate)));
        }
        draft.settle(if write_rate > 0.0 { live_keys / write_rate } else { 0.0 }, observed.command_rate);
        draft
    }
}

/// Each TTL in seconds and its writes a second, such that `live` keys stand and `rate` of them expire each second.
fn written_ttls(live: f64, rate: f64, mean_remaining: f64, draft: &mut Draft) -> Vec<(f64, f64)> {
    let by_remaining = 2.0 * mean_remaining.max(0.5);
    if rate <= 0.0 {
        draft.assume(
            "No key expired between the dumps, so the TTL is twice `avg_ttl` and the write rate follows from it.",
        );
        return vec![(by_remaining, live / by_remaining)];
    }
    if by_remaining < 1.5 * live / rate {
        draft.assume("A key's TTL here is its whole life, renewals included: the keys stored, over the expiry rate.");
        return vec![(live / rate, rate)];
    }
    draft.assume("`avg_ttl` is too long for the expiry rate, so TTLs are mixed: a tenth of the keys are taken to be short-lived.");
    let long_ttl = by_remaining / (1.0 - SHORT_SHARE);
    let long_rate = (1.0 - SHORT_SHARE) * live / long_ttl;
    vec![(SHORT_SHARE * live / (rate - long_rate), rate - long_rate), (long_ttl, long_rate)]
}

/// The two sizes either side of the mean that the server's memory implies, mixed to give that mean.
fn value_size(observed: &Observed, model: &Model) -> String {
    let memory_with = |len: u32| {
        let footprint = model.footprint(KEY_SIZE, Value::Text(len), false);
        let of_database = |it: &Database| {
            let tables = [it.keys, it.expiring].map(|keys| model.table.layout.settled_bytes(keys as u64) as f64);
            (it.keys - it.expiring) * footprint.without_deadline.0 as f64
                + it.expiring * footprint.with_deadline.0 as f64
                + tables[0]
                + tables[1]
        };
        observed.databases.iter().map(of_database).sum::<f64>()
    };
    let wanted = observed.memory.0 as f64;
    let next = |len: u32| Value::longest_in_class(len + 8);
    let mut low = 4;
    while memory_with(next(low)) <= wanted && next(next(low)) < 512 << 20 {
        low = next(low);
    }
    let of_high = ((wanted - memory_with(low)) / (memory_with(next(low)) - memory_with(low)).max(1.0)).clamp(0.0, 1.0);
    let parts = [(low, 1.0 - of_high), (next(low), of_high)].into_iter().filter(|&(_, share)| share > 0.005);
    mix("size", &parts.map(|(len, share)| (len.to_string(), share)).collect::<Vec<_>>())
}
