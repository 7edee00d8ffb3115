//! One SCAN between two readings of INFO, in a transaction. A primary deletes the stale keys that SCAN meets, so the
//! rise in `expired_keys` counts them and the fall in `used_memory` weighs them.

use derive_more::{Add, AddAssign, Sum};
use redis::Value;

use super::link::{Link, Query, number, parsed};
use super::windows::Window;
use crate::metrics::doubt::Stop;
use crate::units::Nanos;

/// No key takes less. A smaller fall means that something else took memory, such as a table that began to shrink.
const SMALLEST_KEY: f64 = 16.0;
/// A key's entries and headers count in `used_memory_overhead`. A larger change there is a whole table's.
const MOST_OVERHEAD_A_KEY: f64 = 512.0;
const TIME_FOR_LAZY_FREEING: Nanos = Nanos::from_millis(5);

/// Stale keys that were met, and so deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Add, AddAssign, Sum)]
pub(super) struct Met {
    pub keys: f64,
    /// How many of them `bytes` covers.
    pub weighed: f64,
    pub bytes: f64,
}

pub(super) struct Scanned {
    pub names: Vec<Vec<u8>>,
    pub next_cursor: u64,
    pub met: Met,
}

/// What a transaction showed.
struct Readings {
    scanned: Scanned,
    /// INFO memory, before and after.
    memory: Vec<String>,
}

impl Readings {
    fn before(&self, field: &str) -> f64 {
        number(&self.memory[0], field).unwrap_or(0.0)
    }

    fn fall(&self, field: &str) -> f64 {
        self.before(field) - number(&self.memory[1], field).unwrap_or(0.0)
    }
}

impl Link<'_> {
    /// Fails unless the server lets this user open and close a transaction.
    pub(super) fn try_transaction(&mut self) -> Result<(), Stop> {
        self.ask::<Value>("MULTI", Query::Multi)?;
        self.ask::<Value>("EXEC", Query::Exec).map(drop)
    }

    /// Lists the live keys, and counts nothing.
    pub(super) fn list(&mut self, Window { cursor, count }: Window) -> Result<Scanned, Stop> {
        let (next_cursor, names) = self.ask("SCAN", Query::Scan { cursor, count, pattern: None })?;
        Ok(Scanned { names, next_cursor, met: Met::default() })
    }

    /// Counts the stale keys that match.
    pub(super) fn count(&mut self, window: Window, pattern: Option<&[u8]>) -> Result<Scanned, Stop> {
        self.wait();
        Ok(self.transaction(window, pattern, &["stats"])?.scanned)
    }

    /// Counts and weighs them.
    pub(super) fn weigh(&mut self, window: Window, pattern: Option<&[u8]>) -> Result<Scanned, Stop> {
        self.wait();
        let first = self.transaction(window, pattern, &["stats", "memory"])?;
        let keys = first.scanned.met.keys;
        if keys == 0.0 {
            return Ok(first.scanned);
        }
        let is_lazy = first.fall("lazyfree_pending_objects") + first.fall("lazyfreed_objects") != 0.0;
        if is_lazy {
            self.sleep(TIME_FOR_LAZY_FREEING);
        }
        // Replies take memory too, in blocks of 20 KiB. The same call again has the same replies, and nothing left to delete.
        let again = self.transaction(window.less(keys), pattern, &["stats", "memory"])?;
        let bytes = if is_lazy {
            first.before("used_memory") - again.before("used_memory")
        } else {
            let queued = if self.queues_deletes { keys * queued_bytes(&first.scanned.names) } else { 0.0 };
            first.fall("used_memory") - again.fall("used_memory") + queued
        };
        let late = again.scanned.met.keys;
        let is_clean = late == 0.0
            && bytes >= SMALLEST_KEY * keys
            && first.fall("used_memory_overhead").abs() <= MOST_OVERHEAD_A_KEY * keys + 4096.0;
        let met =
            if is_clean { Met { keys, weighed: keys, bytes } } else { Met { keys: keys + late, ..Met::default() } };
        Ok(Scanned { met, ..first.scanned })
    }

    /// `sections` opens with `stats`. They are read in order before the SCAN, and in reverse after it.
    fn transaction(
        &mut self,
        window: Window,
        pattern: Option<&[u8]>,
        sections: &[&'static str],
    ) -> Result<Readings, Stop> {
        let infos = sections.iter().map(|section| Query::Info(section));
        let scan = Query::Scan { cursor: window.cursor, count: window.count, pattern };
        let queries: Vec<Query> = [Query::Multi]
            .into_iter()
            .chain(infos.clone())
            .chain([scan])
            .chain(infos.rev())
            .chain([Query::Exec])
            .collect();
        let mut replies = self.call(&queries)?;
        let all = replies.pop().unwrap_or(Value::Nil);
        for (query, queued) in queries.iter().zip(replies) {
            parsed::<Value>(
                if matches!(query, Query::Scan { .. }) { "SCAN" } else { "INFO in a transaction" },
                queued,
            )?;
        }
        let mut replies: Vec<Value> = parsed("EXEC", all)?;
        if replies.len() != 2 * sections.len() + 1 {
            return Err(Stop::Unexpected("EXEC"));
        }
        let (next_cursor, names) = parsed("SCAN", replies.remove(sections.len()))?;
        let mut infos: Vec<String> =
            replies.into_iter().map(|reply| parsed("INFO", reply)).collect::<Result<_, _>>()?;
        let expired = |info: String| number(&info, "expired_keys").ok_or(Stop::Unexpected("INFO"));
        let keys = (expired(infos.remove(infos.len() - 1))? - expired(infos.remove(0))?).max(0.0);
        Ok(Readings { scanned: Scanned { names, next_cursor, met: Met { keys, ..Met::default() } }, memory: infos })
    }
}

/// What a queued DEL takes: its two arguments, and a copy of the name, which is taken to be as long as the live `names`.
fn queued_bytes(names: &[Vec<u8>]) -> f64 {
    const BESIDE_THE_NAME: f64 = 40.0;
    const USUAL_NAME: f64 = 24.0;
    let all: usize = names.iter().map(Vec::len).sum();
    BESIDE_THE_NAME + if names.is_empty() { USUAL_NAME } else { all as f64 / names.len() as f64 }
}

impl Window {
    /// The same stretch of the table, once `deleted` keys have gone from it.
    pub(super) fn less(self, deleted: f64) -> Self {
        Self { count: self.count.saturating_sub(deleted as u64).max(1), ..self }
    }
}

/// Bytes that a glob pattern takes as they are, in a class or out of one.
pub(super) fn escaped(bytes: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| (!byte.is_ascii_alphanumeric()).then_some(b'\\').into_iter().chain([byte]);
    bytes.iter().flat_map(escape).collect()
}

/// The pattern of the names that open with `prefix`.
pub(super) fn opening_with(prefix: &[u8]) -> Vec<u8> {
    [&escaped(prefix)[..], b"*"].concat()
}
