//! Puts a log's traffic on the keys that another source shows. A log sees only the keys that were used while it ran.

use std::collections::BTreeMap;

use super::contents::{Contents, table_bytes};
use crate::error::Result;
use crate::fit::{Block, Draft, quoted};
use crate::import::Observed;
use crate::metrics::{Unit, human};
use crate::model::{Model, SmallIntegers, Value};
use crate::workload::{Family, Workload};

/// A log's families stand for a prefix if they would keep this near to the number of keys that it has.
const TOLERANCE: f64 = 0.25;
/// A few keys more or less are chance.
const NOISE: f64 = 50.0;
const USUAL_NAME_LEN: u32 = 24;

pub(super) fn parsed(draft: &Draft) -> Result<Workload> {
    Workload::parse("the fitted workload", &draft.to_toml(), &[])
}

/// The log's families with a TTL, at their steady state, and the keys that each then has.
fn steady_blocks(mut log: Draft) -> Result<(Draft, Vec<(Block, f64)>)> {
    let has = |block: &Block, key: &str| block.lines.iter().any(|(known, value)| *known == key && value != "\"none\"");
    log.blocks.retain(|block| has(block, "ttl"));
    for block in log.blocks.iter_mut().filter(|block| !has(block, "preload")) {
        block.lines.push(("preload", quoted("steady")));
    }
    let workload = parsed(&log)?;
    let keys = workload.families.iter().map(Family::preloaded_keys);
    let blocks = std::mem::take(&mut log.blocks).into_iter().zip(keys).collect();
    Ok((log, blocks))
}

/// The log's families replace those of `draft` for each prefix whose keys they account for.
pub(super) fn onto_contents(
    mut draft: Draft,
    log: Draft,
    contents: &Contents,
    disagreements: &mut Vec<String>,
) -> Result<Draft> {
    let (log, blocks) = steady_blocks(log)?;
    let mut prefixes = BTreeMap::<Option<String>, (Vec<Block>, f64)>::new();
    for (block, keys) in blocks {
        let (blocks, all) = prefixes.entry(block.prefix.clone()).or_default();
        blocks.push(block);
        *all += keys;
    }
    let fitted = parsed(&draft)?;
    let is_steady = |block: &Block| !["no-ttl", "batch"].contains(&block.stem);
    let mut held = BTreeMap::<Option<String>, f64>::new();
    for (block, family) in
        draft.blocks.iter().zip(&fitted.families).filter(|(it, _)| is_steady(it) && it.stem != "overdue")
    {
        *held.entry(block.prefix.clone()).or_default() += family.preloaded_keys();
    }
    for (prefix, (blocks, by_log)) in prefixes {
        let (name, held) = (prefix.as_deref().unwrap_or("(other)"), held.get(&prefix).copied().unwrap_or(0.0));
        if (by_log - held).abs() <= (TOLERANCE * held).max(NOISE) {
            draft.blocks.retain(|block| block.prefix != prefix || !is_steady(block));
            draft.blocks.extend(blocks);
            draft.assume("Where the log accounts for a prefix's keys, its traffic is the log's, kept up without end.");
        } else if (by_log - held).abs() > 0.01 * contents.total().keys {
            let [by_log, held] = [by_log, held].map(|keys| human(Unit::Count, keys));
            disagreements.push(format!(
                "The log's traffic would keep {by_log} keys of `{name}` alive, but the server holds {held}: the log is left out for them."
            ));
        }
    }
    draft.origin += ", a log";
    draft.doubts.extend(log.doubts);
    draft.notes.extend(log.notes);
    Ok(draft)
}

/// Adds the keys that INFO counts and the log never touched. They hold the memory that the log's keys leave.
pub(super) fn onto_info(
    log: Draft,
    observed: &Observed,
    model: &Model,
    disagreements: &mut Vec<String>,
) -> Result<Draft> {
    let (mut draft, blocks) = steady_blocks(log)?;
    let (now, mut others) = (observed.now(), Vec::new());
    // Only for sharing out memory: the cycle's samples are about twice as stale as the whole.
    let stale_share = now.stale_percent.unwrap_or(0.0) / 200.0;
    for database in &now.databases {
        let by_log: f64 = blocks.iter().filter(|(block, _)| block.db == database.db).map(|(_, keys)| keys).sum();
        if by_log > (1.0 + TOLERANCE) * database.expiring + NOISE {
            let [by_log, held] = [by_log, database.expiring].map(|keys| human(Unit::Count, keys));
            let db = database.db.0;
            disagreements.push(format!(
                "The log's traffic would keep {by_log} keys with a TTL in db{db}, but INFO counts {held}."
            ));
        }
        let standing = database.expiring * (1.0 - stale_share) - by_log;
        others
            .extend([("standing", database.db, standing), ("no-ttl", database.db, database.keys - database.expiring)]);
    }
    others.retain(|&(_, _, keys)| keys >= 1.0);
    draft.blocks = blocks.into_iter().map(|(block, _)| block).collect();
    let logged = parsed(&draft)?;
    let sum = |of: &dyn Fn(&Family) -> f64| logged.families.iter().map(of).sum::<f64>();
    let (bytes, writes) = (|family: &Family| mean_bytes(family, model), |family: &Family| family.writes.settled());
    let stale_bytes = stale_share * now.expiring() * sum(&|it| writes(it) * bytes(it)) / sum(&writes).max(1e-9);
    let spoken_for = table_bytes(now, model) + stale_bytes + sum(&|it| it.preloaded_keys() * bytes(it));
    let left = now.memory.map_or(0.0, |memory| memory.keys.0 as f64) - spoken_for;
    let bare = model.footprint(USUAL_NAME_LEN, Value::Text(1), SmallIntegers::Own).with_deadline.0 as f64;
    let value_size = (left / others.iter().map(|(_, _, keys)| keys).sum::<f64>() - bare).clamp(1.0, 1e8).round();
    for (stem, db, keys) in others {
        let block = Block::new(stem, "Keys that INFO counts, and the log does not account for.", db);
        let block = block.with("key-size", USUAL_NAME_LEN).with("value-size", value_size).with("preload", keys.round());
        draft.blocks.push(if stem == "standing" { block.with("ttl", quoted("365d")) } else { block });
    }
    draft.assume("Keys that the log does not account for are of one size, and outlast the run.");
    Ok(draft)
}

fn mean_bytes(family: &Family, model: &Model) -> f64 {
    let bytes = |&(weight, name_len, value): &(f64, u32, Value)| {
        weight * model.footprint(name_len, value, SmallIntegers::Own).with_deadline.0 as f64
    };
    family.shapes.iter().map(bytes).sum::<f64>() / family.shapes.iter().map(|(weight, ..)| weight).sum::<f64>()
}
