//! The reply to MEMORY STATS, as redis-cli prints it to a terminal or a pipe, or with `-3`, `--csv` or `--json`.
//!
//! Its fields keep their own names, so that beside an INFO they add to that dump and do not open another.

use super::fields::{NUMBERS, parse_number};

pub(super) const KEY_COUNT: &str = "keys.count";
/// Opens the name of each table of each database.
pub(super) const TABLE: &str = "overhead.hashtable.";

#[derive(Default)]
pub(super) struct MemoryStats {
    /// A name whose value is to come, which may be on the next line.
    awaited: Option<String>,
    database: String,
}

impl MemoryStats {
    /// The fields that end on a line in lower case, with their values.
    pub(super) fn read(&mut self, line: &str) -> Vec<(String, String)> {
        if self.awaited.is_none() && !line.contains('.') {
            return Vec::new();
        }
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        // A terminal shows a rank before each value, and a log may add its time.
        let line = match line.split_once("(integer)") {
            Some((before, value)) if !before.contains('"') => value,
            _ => line,
        };
        let mut found = Vec::new();
        for word in line.split(|c| !is_in_word(c)).filter(|word| !["", "integer", "b"].contains(word)) {
            let awaited = self.awaited.take();
            if word.starts_with(TABLE) {
                self.awaited = Some(format!("{word}@{}", self.database));
            } else if word == KEY_COUNT || NUMBERS.iter().any(|&(.., name)| name == word) {
                self.awaited = Some(word.to_owned());
            } else if word.starts_with("db.") {
                word.clone_into(&mut self.database);
            } else if let Some(name) = awaited.filter(|_| parse_number(word).is_some()) {
                // Where a line has a rank and no type, its value comes last.
                let is_rank = line.contains(&format!("{word}) ")) && line.trim_start().starts_with(word);
                if is_rank { self.awaited = Some(name) } else { found.push((name, word.to_owned())) }
            }
        }
        found
    }
}
