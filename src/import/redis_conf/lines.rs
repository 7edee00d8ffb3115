//! The lines of a redis.conf, or of a reply to CONFIG GET in any form that redis-cli or a client prints as text.

use super::names::{is_of_a_server, modelled};
use crate::error::{Problem, excerpt};

const QUOTES: [char; 2] = ['"', '\''];

/// What a line says, given the `next` one that is not empty. Only a setting that ttlsim uses comes with its value:
/// others hold passwords.
pub(super) fn settings<'a>(line: &'a str, next: &'a str) -> Result<Vec<(&'a str, &'a str)>, Problem> {
    let line = unnumbered(line);
    if line.starts_with('#') {
        return Ok(Vec::new());
    }
    if let Some(pairs) = quoted_pairs(line) {
        return Ok(pairs);
    }
    let line = line.trim_start_matches(QUOTES);
    let (name, rest) =
        line.split_at(line.find(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).unwrap_or(line.len()));
    let rest = rest.trim_start_matches(QUOTES).trim_end_matches(',');
    if rest.starts_with(['.', '/']) {
        // In a reply, this is another setting's value, such as `appendonly.aof`.
        return Ok(Vec::new());
    }
    if modelled(name).is_none() && !name.eq_ignore_ascii_case("include") {
        let is_directive = rest.is_empty() || rest.starts_with(char::is_whitespace) && !rest.trim().starts_with('=');
        return Ok(Vec::from_iter((is_directive && is_of_a_server(name)).then_some((name, ""))));
    }
    if rest.is_empty() && modelled(name).is_none() {
        // CONFIG GET lists `include` too, with no value.
        return Ok(Vec::new());
    }
    let value = if rest.is_empty() {
        argument(unnumbered(next).trim_end_matches(','))
    } else {
        rest.strip_prefix(char::is_whitespace).and_then(argument)
    };
    value.map(|value| vec![(name, value)]).ok_or_else(|| {
        Problem::new(format!("`{}` does not give one value", excerpt(line)), format!("write `{name} VALUE`"))
    })
}

/// Without the `12)` or `12#` that redis-cli puts before each item of a reply, or the mark of a quotation.
fn unnumbered(line: &str) -> &str {
    let line = line.trim().trim_start_matches(['>', ' ']);
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix([')', '#']).filter(|_| rest.len() < line.len()).map_or(line, str::trim_start)
}

/// From `"hz" => "50"`, `"hz","50"` or `{'hz': '50'}`, with any number to the line.
fn quoted_pairs(line: &str) -> Option<Vec<(&str, &str)>> {
    let line = line.trim_start_matches(['{', '[', '(']).trim_start();
    let line = line.strip_prefix('b').filter(|rest| rest.starts_with(QUOTES)).unwrap_or(line);
    let quote = line.chars().next().filter(|first| QUOTES.contains(first))?;
    let pieces: Vec<&str> = line.split(quote).collect();
    // After a name's closing quote comes what parts it from its value, which is bare or the next piece.
    let pair = |(index, name): (usize, &&'_ str)| {
        let between = pieces.get(index + 1)?.trim().strip_prefix([',', ':', '='])?;
        let bare = between.trim_matches(|c: char| c.is_whitespace() || ">,}])".contains(c));
        let value = if bare.is_empty() || bare == "b" { *pieces.get(index + 2)? } else { bare };
        is_of_a_server(name).then(|| (pieces[index], value))
    };
    Some(pieces.iter().enumerate().filter_map(pair).collect()).filter(|pairs: &Vec<_>| !pairs.is_empty())
}

/// A directive's one argument, out of its quotes. A comment may follow.
fn argument(rest: &str) -> Option<&str> {
    let rest = rest.trim_start();
    let (value, after) = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
        _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
    };
    (after.trim().is_empty() || after.trim_start().starts_with('#')).then_some(value)
}
