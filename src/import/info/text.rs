//! INFO as people paste it: as the server wrote it, quoted, in a log, as JSON or YAML, or as a client printed it.
//!
//! In all of these a field's name is followed by its value, so the names are looked for and the rest is passed over.

use std::sync::Arc;

use super::fields::{DATABASE_PARTS, Dumps, Kind, kind_of, parse_number};

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

/// Adds the fields in `text` to `dumps`, and gives their number.
pub(super) fn read(text: &str, file: &str, dumps: &mut Dumps) -> usize {
    let mut found = 0;
    // The database whose parts are to come, and those that have.
    let mut database: Option<(String, Vec<&str>)> = None;
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let line = plain(line);
        let mut place = None;
        let mut rest = line.as_str();
        while let Some((word, after)) = next_word(rest) {
            // As `used_memory` is in `engine_0:name=LUA,used_memory=69632`.
            let is_within_a_value = after.starts_with('=') && rest[..rest.len() - after.len() - word.len()] == *",";
            rest = after;
            let name = if is_database(word) {
                database = Some((word.to_owned(), Vec::new()));
                continue;
            } else if let Some(part) = DATABASE_PARTS.into_iter().find(|&part| part == word) {
                let Some((db, seen)) = database.as_mut().filter(|(_, seen)| !seen.contains(&part)) else { continue };
                seen.push(part);
                format!("{db}.{part}")
            } else if word.split_once('_').is_some_and(|(db, _)| is_database(db)) {
                word.replacen('_', ".", 1)
            } else if is_within_a_value {
                continue;
            } else {
                word.to_owned()
            };
            let Some((value, after)) = kind_of(&name).and_then(|kind| value_of(&name, kind, rest)) else { continue };
            dumps.add(&name, &value, place.get_or_insert_with(|| Arc::from(format!("{file}:{number}"))));
            (rest, found) = (after, found + 1);
        }
    }
    found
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
    let (value, rest) = split_value(start);
    let value = if kind == Kind::Number { without_commas(value) } else { value.to_owned() };
    let is_sound = match (name, kind) {
        ("role", _) => ["master", "primary", "slave", "replica", "active-replica"].contains(&value.as_str()),
        (_, Kind::Number) => parse_number(&value).is_some(),
        (_, Kind::Word) => !value.is_empty(),
    };
    // A row of a table ends with its value; a sentence that names a field goes on. A bad number is kept to be refused.
    let is_taken = if is_assigned {
        (is_sound || kind == Kind::Number) && !["null", "none"].contains(&value.as_str())
    } else {
        is_sound && next_word(rest).is_none()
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
