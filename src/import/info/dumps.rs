//! Parts a run of fields into dumps. People quote lines again, put sections in several files, and paste two servers.

use std::sync::Arc;

use super::fields::{Dump, KEYSPACE, Kind, command_part, database_part, kind_of, parse_number};
use super::origin::Origin;

/// More than the fields of one INFO that come before its counters.
const MOST_FIELDS_AHEAD: usize = 100;
/// People quote a few lines, and the Memory section alone has more.
const MOST_QUOTED_FIELDS: usize = 8;
/// A number that lost its last digit is a tenth of what it was.
const LEAST_SHARE_OF_THE_LAST: f64 = 0.2;

struct Entry {
    name: String,
    value: String,
    place: Arc<str>,
    origin: Origin,
    /// The file ends within it, or at its very end.
    is_unfinished: bool,
}

/// Fields in the order that they were given.
#[derive(Default)]
pub(super) struct Dumps {
    entries: Vec<Entry>,
    /// Of the fields to come.
    pub origin: Origin,
}

impl Dumps {
    pub(super) fn add(&mut self, name: &str, value: &str, place: &Arc<str>) {
        let (name, value, place) = (name.to_owned(), value.to_owned(), place.clone());
        self.entries.push(Entry { name, value, place, origin: self.origin, is_unfinished: false });
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Notes that nothing follows the last value, not even the end of its line.
    pub(super) fn end_abruptly(&mut self) {
        self.entries.last_mut().into_iter().for_each(|entry| entry.is_unfinished = true);
    }

    pub(super) fn finish(self) -> Vec<(Origin, Dump)> {
        let mut dumps = Vec::<(Origin, Dump)>::new();
        let mut first_name = "";
        for (index, entry) in self.entries.iter().enumerate() {
            let is_next = |(origin, dump): &(Origin, Dump)| {
                origin.is_other_than(entry.origin) || opens_next(dump, first_name, &self.entries[index..])
            };
            if dumps.last().is_none_or(is_next) {
                dumps.push((entry.origin, Dump::default()));
                first_name = &entry.name;
            }
            let [earlier @ .., (_, dump)] = &mut dumps[..] else { continue };
            if entry.is_unfinished && is_cut(entry, dump, earlier.last().map(|(_, dump)| dump)) {
                // The databases that followed are lost with it.
                let in_keyspace = |name: &str| name == KEYSPACE || database_part(name).is_some();
                let loses_keyspace =
                    database_part(&entry.name).is_some_and(|(_, part)| ["keys", "expires"].contains(&part));
                dump.retain(|name| !(loses_keyspace && in_keyspace(name)));
            } else if !(is_remark(&entry.name, &entry.value) && dump.has(&entry.name)) {
                dump.insert(&entry.name, &entry.value, &entry.place);
            }
        }
        if dumps.iter().any(|(_, dump)| dump.names().any(is_substance)) {
            dumps.retain(|(_, dump)| !is_quotation(dump));
        }
        dumps.retain(|(_, dump)| dump.names().next().is_some());
        dumps
    }
}

/// Whether the first of `entries` opens the dump after `dump`, as in the output of `redis-cli -r 2 -i 60 info`.
fn opens_next(dump: &Dump, first_name: &str, entries: &[Entry]) -> bool {
    let repeats = |entry: &Entry| dump.text(&entry.name).is_some_and(|value| !is_remark(&entry.name, value));
    let Entry { name, value, .. } = &entries[0];
    if !repeats(&entries[0]) || is_remark(name, value) {
        return false;
    }
    let is_later_part = database_part(name).is_some_and(|(_, part)| part != "keys")
        || command_part(name).is_some_and(|(_, part)| part != "calls");
    let is_opening = name == first_name || name == "redis_version";
    let is_news = !is_later_part && dump.text(name) != Some(value);
    // One field that comes twice, with new ones after it, is within one dump.
    let goes_on = entries.get(1).is_none_or(repeats) || (name == "redis_version" && dump.names().any(is_substance));
    let ahead = entries[1..].iter().take(MOST_FIELDS_AHEAD).take_while(|entry| entry.name != *name);
    let follows_quotation = || !dump.names().any(is_substance) && ahead.clone().any(|entry| is_substance(&entry.name));
    (is_opening || is_news) && goes_on && !follows_quotation()
}

/// What a whole INFO has, and a few quoted lines of it seldom do.
fn is_substance(name: &str) -> bool {
    name == "expired_keys" || name == KEYSPACE || database_part(name).is_some()
}

fn is_quotation(dump: &Dump) -> bool {
    let is_timed = dump.has("uptime_in_seconds") || dump.has("server_time_usec");
    let is_stats = dump.has("total.allocated");
    !is_timed && !is_stats && dump.names().count() <= MOST_QUOTED_FIELDS && !dump.names().any(is_substance)
}

/// Words in a number's place, as in `connected_slaves: see below`. They are refused only if no number comes.
fn is_remark(name: &str, value: &str) -> bool {
    !value.starts_with(|c: char| c.is_ascii_digit() || c == '-') && kind_of(name) == Some(Kind::Number)
}

/// Whether a value that ends its file has lost digits. Many whole files end with no newline too.
fn is_cut(entry: &Entry, dump: &Dump, earlier: Option<&Dump>) -> bool {
    let goes_on_earlier = |earlier: &Dump| earlier.names().any(|name| name != entry.name && !dump.has(name));
    let before = earlier.and_then(|dump| parse_number(dump.text(&entry.name)?));
    let has_shrunk =
        parse_number(&entry.value).zip(before).is_some_and(|(now, was)| now < LEAST_SHARE_OF_THE_LAST * was);
    let ends_dump_early =
        !dump.names().any(|name| database_part(name).is_some()) && earlier.is_some_and(goes_on_earlier);
    let ends_line_early = match database_part(&entry.name) {
        Some((_, "keys")) => true,
        // From Redis 2.8 on, `avg_ttl` follows it.
        Some((db, "expires")) if dump.redis_version() >= Some([2, 8, 0]) && !dump.has(&format!("db{db}.avg_ttl")) => {
            entry.value != "0" && dump.text(&format!("db{db}.keys")).is_some_and(|keys| keys.len() > entry.value.len())
        }
        _ => false,
    };
    has_shrunk || ends_dump_early || ends_line_early || entry.value.is_empty()
}
