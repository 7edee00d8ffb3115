//! Settings within a Compose file, a ConfigMap, a chart's values or a command line.
//!
//! Such a file is searched, not parsed. What stands under a key that names a replica or a sentinel is passed over.

use super::names::{is_of_a_server, modelled};
use crate::error::Problem;

const OTHER_ROLES: [&str; 3] = ["replica", "slave", "sentinel"];

fn code(line: &str) -> &str {
    if line.trim_start().starts_with('#') { "" } else { line.split(" #").next().unwrap_or(line).trim_end() }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || "\"',[]=\\".contains(c);
    line.split(is_gap).filter(|word| !word.is_empty() && *word != "-")
}

/// Whether it has YAML's nesting, or a setting as a flag.
pub(super) fn is_one(lines: &[&str]) -> bool {
    let lines: Vec<&str> = lines.iter().map(|line| code(line)).filter(|line| !line.is_empty()).collect();
    let opens = |line: &str| line.trim_end_matches(['|', '>', '-', '+', ' ']).ends_with(':');
    let is_flag = |word: &str| word.strip_prefix("--").and_then(modelled).is_some();
    lines.windows(2).any(|pair| opens(pair[0]) && indent(pair[1]) > indent(pair[0]))
        || lines.iter().any(|line| words(line).any(is_flag))
}

/// The primary's settings, each with its value and the number of its line.
pub(super) fn settings<'a>(lines: &[&'a str]) -> Result<Vec<(&'a str, &'a str, usize)>, Problem> {
    let (mut all, mut skipped_from) = (Vec::new(), None);
    for (line, number) in lines.iter().map(|line| code(line)).zip(1..).filter(|(line, _)| !line.is_empty()) {
        if skipped_from.is_some_and(|outer| indent(line) > outer) {
            continue;
        }
        let key = line.split_once(':').map_or(String::new(), |(key, _)| key.trim().to_lowercase());
        let is_of_another = !key.contains(' ') && OTHER_ROLES.iter().any(|role| key.contains(role));
        skipped_from = is_of_another.then(|| indent(line));
        all.extend(words(line).enumerate().map(|(index, word)| (word, index == 0, number)));
    }
    let starts = |word: &str| word.ends_with("redis-server") || word.ends_with("valkey-server");
    if all.iter().filter(|(word, ..)| starts(word)).count() > 1 {
        return Err(Problem::new("this starts several servers", super::ONE_SERVER));
    }
    let setting = |pair: &[(&'a str, bool, usize)]| {
        let [(word, opens_line, number), (value, _, value_number)] = [pair[0], pair[1]];
        let in_a_line = Some(word.trim_end_matches(':')).filter(|_| opens_line && value_number == number);
        let name = word.strip_prefix("--").filter(|name| is_of_a_server(name));
        Some((name.or(in_a_line.filter(|name| modelled(name).is_some()))?, value, number))
    };
    Ok(all.windows(2).filter_map(setting).collect())
}
