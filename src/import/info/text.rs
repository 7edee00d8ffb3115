//! INFO as people paste it: as the server wrote it, quoted, in a log, as JSON or YAML, or as a client printed it.
//!
//! In all of these a field's name is followed by its value, so the names are looked for and the rest is passed over.

use std::sync::Arc;

use super::dumps::Dumps;
use super::fields::{
    COMMAND, COMMAND_PARTS, DATABASE_PARTS, ERRORSTATS, KEYSIZES, KEYSPACE, Kind, kind_of, parse_number,
};
use super::memory_stats::MemoryStats;
use super::origin::{Origin, Role};

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
const REMARK_MARKS: [&str; 7] = ["#", "//", "<", "←", "--", "(", "/*"];

/// A line such as `db0:` or `cmdstat_get:`, and those of its parts that are still to come.
struct Owner {
    name: String,
    parts: Vec<&'static str>,
}

/// Adds the fields in `text` to `dumps`, and gives their number.
pub(super) fn read(text: &str, file: &str, dumps: &mut Dumps) -> usize {
    let (at_start, mut owner, mut stats) = (dumps.len(), None, MemoryStats::default());
    let mut ends_in_a_value = false;
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let line = plain(line);
        let mut fields = stats.read(&line);
        fields.extend(fields_in(&line, &mut owner));
        if fields.is_empty() {
            dumps.origin = Origin::of_line(&line).unwrap_or(dumps.origin);
        } else {
            let place = Arc::from(format!("{file}:{number}"));
            fields.iter().for_each(|(name, value)| dumps.add(name, value, &place));
        }
        ends_in_a_value = fields.last().is_some_and(|(_, value)| line.ends_with(value));
    }
    if ends_in_a_value {
        dumps.end_abruptly();
    }
    dumps.len() - at_start
}

fn fields_in(line: &str, owner: &mut Option<Owner>) -> Vec<(String, String)> {
    // A line that has all of INFO has headings after its values, and no remarks.
    let is_remarked = |rest: &str| is_remark(rest) && !rest.contains("# keyspace");
    let after_heading = line.strip_prefix("# ").and_then(next_word).map(|(_, rest)| rest).filter(|it| is_remarked(it));
    let (mut fields, mut rest) =
        (Vec::<(String, String)>::new(), &line[..line.len() - after_heading.map_or(0, str::len)]);
    while let Some((word, after)) = next_word(rest) {
        let gap = &rest[..rest.len() - after.len() - word.len()];
        rest = after;
        let heading = [KEYSPACE, ERRORSTATS, KEYSIZES].into_iter().find(|heading| heading[1..] == *word);
        let name = if let Some(heading) = heading.filter(|_| gap.trim_end().ends_with('#')) {
            fields.push((heading.to_owned(), "1".to_owned()));
            continue;
        } else if is_database(word) {
            *owner = Some(Owner { name: word.to_owned(), parts: DATABASE_PARTS.to_vec() });
            continue;
        } else if word.starts_with(COMMAND) {
            // As in `cmdstat_config|get` and `cmdstat_json.set`.
            let (tail, after) =
                rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"|._-".contains(c)).unwrap_or(0));
            (*owner, rest) = (Some(Owner { name: format!("{word}{tail}"), parts: COMMAND_PARTS.to_vec() }), after);
            continue;
        } else if let Some(owner) = owner.as_mut().filter(|owner| owner.parts.contains(&word)) {
            owner.parts.retain(|&part| part != word);
            format!("{}.{word}", owner.name)
        } else if word.split_once('_').is_some_and(|(db, part)| is_database(db) && DATABASE_PARTS.contains(&part)) {
            word.replacen('_', ".", 1)
        } else if gap == "," && rest.starts_with('=') {
            // As `used_memory` is in `engine_0:name=LUA,used_memory=69632`.
            continue;
        } else {
            word.to_owned()
        };
        let Some((value, after)) = kind_of(&name).and_then(|kind| value_of(&name, kind, rest)) else { continue };
        let is_first = fields.iter().all(|(earlier, _)| earlier.contains('.'));
        fields.push((name, value));
        rest = if is_first && is_remarked(after) { "" } else { after };
    }
    fields
}

fn is_remark(text: &str) -> bool {
    REMARK_MARKS.iter().any(|mark| text.trim_start().starts_with(mark)) && !text.trim_start().starts_with("<br")
}

/// In lower case, without a terminal's colours or the escapes of a string or of Markdown.
fn plain(line: &str) -> String {
    let mut pieces = line.split('\x1b');
    let opening = pieces.next().unwrap_or_default();
    let uncoloured = pieces.map(|piece| piece.split_once(char::is_alphabetic).map_or("", |(_, text)| text));
    let line: String = [opening].into_iter().chain(uncoloured).collect();
    line.replace("\\r", " ").replace("\\n", " ").replace('\\', "").to_lowercase()
}

fn is_database(word: &str) -> bool {
    word.strip_prefix("db").is_some_and(|number| number.parse::<u16>().is_ok())
}

fn next_word(text: &str) -> Option<(&str, &str)> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let text = &text[text.find(is_in_word)?..];
    Some(text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len())))
}

/// The value that follows a field's name, and the rest of the line.
fn value_of<'a>(name: &str, kind: Kind, text: &'a str) -> Option<(String, &'a str)> {
    let is_gap = |c: char| c.is_whitespace() || QUOTES.contains(&c) || ":=>|,;]*{".contains(c);
    let start = text.trim_start_matches(is_gap);
    let is_assigned = text[..text.len() - start.len()].contains([':', '=']);
    // The count of an error has a name of its own, and Python marks its bytes.
    let marks = ["count", "b'", "u'"];
    let start =
        marks.iter().find_map(|mark| start.strip_prefix(mark)).map_or(start, |it| it.trim_start_matches(is_gap));
    let (value, rest) = match (name, kind) {
        ("os", _) => {
            ["amazon elasticache", "amazon memorydb"].iter().find_map(|&it| Some((it, start.strip_prefix(it)?)))?
        }
        (_, Kind::Histogram) => {
            start.split_at(start.find(|c: char| !c.is_alphanumeric() && !"=,".contains(c)).unwrap_or(start.len()))
        }
        _ => split_value(start),
    };
    let value = if kind == Kind::Number { without_commas(value) } else { value.to_owned() };
    let is_sound = match (name, kind) {
        ("role", _) => Role::named(&value).is_some(),
        (_, Kind::Number) => parse_number(&value).is_some(),
        (_, Kind::Word | Kind::Histogram) => !value.is_empty(),
    };
    // A row of a table ends with its value; a sentence that names a field goes on. A bad number is kept to be refused.
    let is_taken = if is_assigned {
        // `loading:` is also what a program prints while it starts.
        (is_sound || kind == Kind::Number && name != "loading") && !["null", "none"].contains(&value.as_str())
    } else {
        is_sound && (next_word(rest).is_none() || kind == Kind::Number && is_remark(rest))
    };
    is_taken.then_some((value, rest))
}

/// A comma belongs to the value only between digits.
fn split_value(text: &str) -> (&str, &str) {
    let is_digit_at = |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let ends = |&(index, c): &(usize, char)| match c {
        ',' => !(index > 0 && is_digit_at(index - 1) && is_digit_at(index + 1)),
        _ => !(c.is_alphanumeric() || "._+-".contains(c)),
    };
    text.split_at(text.char_indices().find(ends).map_or(text.len(), |(index, _)| index))
}

/// INFO's only fractions have two decimals, so a comma before three digits parts thousands.
fn without_commas(number: &str) -> String {
    let parts_thousands =
        number.split(',').skip(1).all(|group| group.split('.').next().is_some_and(|it| it.len() == 3));
    number.replace(',', if parts_thousands { "" } else { "." })
}
