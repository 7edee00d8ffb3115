//! The keys that `--vary` names, and every combination of their values.

use serde::{Deserialize, Serialize};

use crate::error::{Problem, Result, excerpt};
use crate::model::Settings;
use crate::workload::{Override, split_assignment};

/// One key of the workload and the values to try.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dimension {
    pub key: String,
    pub values: Vec<String>,
}

impl Dimension {
    /// From each flag's `key=value,value`.
    pub(crate) fn parse_all(flags: &[String]) -> Result<Vec<Self>> {
        let mut dimensions: Vec<Self> = Vec::new();
        for flag in flags {
            let place = format!("--vary {}", excerpt(flag));
            let dimension = Self::parse(flag).map_err(|problem| problem.at(&place))?;
            if dimensions.iter().any(|other| other.is(&dimension.key)) {
                return Err(Problem::new("the key is varied twice", "give all its values in one list").at(place));
            }
            dimensions.push(dimension);
        }
        Ok(dimensions)
    }

    fn parse(flag: &str) -> Result<Self, Problem> {
        let example = "write KEY=VALUE,VALUE, such as server.hz=10,50,100";
        let (key, list) = split_assignment(flag).ok_or_else(|| Problem::new("it has no values", example))?;
        let dimension = Self { values: split_list(list), ..Self::named(key)? };
        if dimension.values.iter().any(String::is_empty) {
            return Err(Problem::new("the list, or a value in it, is empty", example));
        }
        let mut sorted: Vec<&String> = dimension.values.iter().collect();
        sorted.sort();
        match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Problem::new(format!("`{}` is in the list twice", excerpt(pair[0])), "keep one")),
            None => Ok(dimension),
        }
    }

    /// With no values yet.
    pub(super) fn named(key: &str) -> Result<Self, Problem> {
        let dimension = Self { key: key.trim().to_owned(), values: Vec::new() };
        let own_flags =
            [("server.model", "model"), ("run.strategies", "strategy"), ("run.seed", "seeds"), ("run.seeds", "seeds")];
        match own_flags.iter().find(|(key, _)| dimension.is(key)) {
            Some((_, flag)) => {
                Err(Problem::new(format!("`{}` has a flag of its own", dimension.key), format!("use --{flag}")))
            }
            None => Ok(dimension),
        }
    }

    /// Whether this is `key`, in any spelling that a workload takes.
    pub(crate) fn is(&self, key: &str) -> bool {
        plain(&self.key) == plain(key)
    }

    pub(crate) fn is_maxmemory(&self) -> bool {
        self.is("server.maxmemory")
    }

    pub(crate) fn change(&self, value: &str) -> Result<Override> {
        Override::new(&self.key, value, format_args!("--vary {}", excerpt(&format!("{}={value}", self.key))))
    }
}

fn plain(key: &str) -> String {
    key.trim().to_lowercase().replace(['_', ' '], "-")
}

/// The name in redis.conf of a key of the workload, if it has one.
pub(crate) fn server_setting(key: &str) -> Option<&'static str> {
    Settings::SERVER_KEYS.into_iter().find(|name| plain(key).strip_prefix("server.") == Some(name))
}

/// Splits at the commas that lie outside TOML's brackets, braces and quotes.
fn split_list(list: &str) -> Vec<String> {
    let (mut depth, mut quote) = (0, None);
    let separates = |c: char| {
        match (quote, c) {
            (Some(open), _) if open == c => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && quote.is_none()
    };
    list.split(separates).map(|value| value.trim().to_owned()).collect()
}

/// How many combinations there are of so many choices each, if that is at most `most`.
pub(super) fn combinations(choices: impl Iterator<Item = usize>, most: usize) -> Result<usize> {
    let count: f64 = choices.map(|choices| choices as f64).product();
    if count > most as f64 {
        let what = format!("the grid has {count:.0} combinations, over the limit of {most}");
        return Err(Problem::new(what, "vary fewer keys, or give fewer values").at("--vary"));
    }
    Ok(count as usize)
}

/// The `index`th way to pick one from each list; the last list varies fastest.
pub(super) fn combination<'a, T>(lists: impl DoubleEndedIterator<Item = &'a [T]>, mut index: usize) -> Vec<&'a T> {
    let pick = |list: &'a [T]| {
        let picked = &list[index % list.len()];
        index /= list.len();
        picked
    };
    let mut picked: Vec<&T> = lists.rev().map(pick).collect();
    picked.reverse();
    picked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_hold_commas_inside_its_brackets() {
        let dimension = Dimension::parse(r#"keys.a.ttl = 5s, { uniform = ["1s", "2s"] },none"#).unwrap();
        assert_eq!(dimension.key, "keys.a.ttl");
        assert_eq!(dimension.values, ["5s", r#"{ uniform = ["1s", "2s"] }"#, "none"]);
    }

    #[test]
    fn the_last_key_varies_fastest() {
        let lists = [&[1, 2][..], &[10, 20, 30]];
        assert_eq!([0, 1, 5].map(|index| combination(lists.into_iter(), index)), [[&1, &10], [&1, &20], [&2, &30]]);
    }
}
