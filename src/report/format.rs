//! Users' text, as terminals, shells and spreadsheets must be given it.

use std::borrow::Cow;
use std::path::Path;

use crate::experiment::Dimension;

/// The width of everything that is printed.
pub(super) const COLUMNS: usize = 100;

/// A spreadsheet runs a cell that opens like a formula; an apostrophe keeps it text.
pub(super) fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}").into() } else { text.into() }
}

/// Without the characters that XML forbids and terminals obey.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// A paragraph, wrapped for a terminal.
pub(crate) fn prose(text: &str) -> String {
    hanging(text, 0)
}

/// A paragraph whose lines after the first are indented.
pub(super) fn hanging(text: &str, indent: usize) -> String {
    let mut wrapped = String::new();
    let mut width = 0;
    // What stands between backticks may be pasted, so it is not broken.
    let mut in_code = false;
    let is_gap = |c: char| {
        in_code ^= c == '`';
        c == ' ' && !in_code
    };
    for word in printable(text).split(is_gap) {
        let length = word.chars().count();
        if width > 0 {
            let fits = width + 1 + length <= COLUMNS - indent;
            wrapped.push(if fits { ' ' } else { '\n' });
            width = if fits { width + 1 } else { 0 };
        }
        wrapped.push_str(word);
        width += length;
    }
    wrapped.replace('\n', &format!("\n{:indent$}", ""))
}

/// Words as a POSIX shell must be given them.
pub(crate) fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| {
        let plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,%:".contains(c));
        if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

pub(super) fn vary_flag(dimension: &Dimension) -> [String; 2] {
    ["--vary".to_owned(), format!("{}={}", dimension.key, dimension.values.join(","))]
}

/// A path as a command must be given it, or one that opens with `-` would be taken for a flag.
pub(crate) fn path_argument(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') { format!("./{text}") } else { text.into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_stays_text() {
        assert_eq!(spreadsheet_text("=1+1"), "'=1+1");
        assert_eq!(spreadsheet_text("a=b"), "a=b");
        assert_eq!(command_line(["--set", "a=$(b)'c", "hz=1,2"]), r"--set 'a=$(b)'\''c' hz=1,2");
    }
}
