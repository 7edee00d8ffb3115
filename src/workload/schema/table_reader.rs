//! Typed reading of the document, with the place, the key and a fix in every error.

use std::ops::RangeInclusive;

use crate::error::{Error, Placed, Problem, Result, excerpt};
use crate::units::{Nanos, parse_choice, parse_count, parse_number, parse_switch};
use crate::workload::document::{Item, Node};

/// A table whose keys are all known.
#[derive(Clone, Copy)]
pub(in crate::workload) struct Fields<'a> {
    entries: &'a [(String, Node)],
    /// Blamed for a key that is missing.
    place: &'a str,
}

impl Node {
    pub(in crate::workload) fn fields(&self, known: &[&str]) -> Result<Fields<'_>> {
        let Item::Table(entries) = &self.value else {
            let found = self.as_scalar().map_or("a list".to_owned(), |text| format!("`{}`", excerpt(text)));
            return Err(Problem::new(
                format!("{found} stands where a table belongs"),
                format!("give a table with keys from: {}", known.join(", ")),
            )
            .at(&self.place));
        };
        match entries.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            Some((key, node)) => Err(unknown_key(key, known).at(&node.place)),
            None => Ok(Fields { entries, place: &self.place }),
        }
    }

    /// Parses a scalar; `key` names it in an error.
    pub(in crate::workload) fn parse_as<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, Problem>,
    ) -> Result<T> {
        let text =
            self.as_scalar().ok_or_else(|| Problem::new("a list or table cannot stand here", "give a single value"));
        text.and_then(parse)
            .map_err(|problem| Problem::new(format!("{key}: {}", problem.what), problem.fix).at(&self.place))
    }

    /// A list of two: the low and the high end.
    pub(super) fn bounds<T: PartialOrd>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, Problem>,
    ) -> Result<(T, T)> {
        if let Item::List(ends) = &self.value
            && let [low, high] = &ends[..]
        {
            let (low, high) = (low.parse_as(key, &parse)?, high.parse_as(key, &parse)?);
            if low <= high {
                return Ok((low, high));
            }
        }
        Err(Problem::new(format!("{key}: `uniform` is not a range"), "write two values, the lower first: [low, high]")
            .at(&self.place))
    }
}

/// A server setting outside `[server]` is a likely slip, above all in `--set hz=100`.
fn unknown_key(key: &str, known: &[&str]) -> Problem {
    let problem = Problem::unknown("key", key, known);
    if crate::model::Settings::SERVER_KEYS.contains(&key) || key == "model" {
        return Problem::new(problem.what, format!("did you mean `server.{key}`? In a file it goes under [server]"));
    }
    problem
}

impl<'a> Fields<'a> {
    pub(in crate::workload) fn get(&self, key: &str) -> Option<&'a Node> {
        self.entries.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub(super) fn entries(&self) -> &'a [(String, Node)] {
        self.entries
    }

    pub(super) fn fault(&self, key: &str, what: impl AsRef<str>, fix: impl Into<String>) -> Error {
        Problem::new(format!("{key}: {}", what.as_ref()), fix).at(self.get(key).map_or(self.place, |node| &node.place))
    }

    pub(super) fn required<T>(&self, key: &str, value: Result<Option<T>>) -> Result<T> {
        value?.ok_or_else(|| self.fault(key, "it is missing", format!("add `{key} = ...` here")))
    }

    /// The one key out of `kinds` that the table has.
    pub(super) fn one_of(&self, key: &str, kinds: &[&str]) -> Result<(&'a str, &'a Node)> {
        let mut given = self.entries.iter().filter(|(name, _)| kinds.contains(&name.as_str()));
        match (given.next(), given.next()) {
            (Some((kind, node)), None) => Ok((kind, node)),
            _ => Err(Problem::new(
                format!("{key}: the table must have one kind"),
                format!("give exactly one of {}", kinds.join(", ")),
            )
            .at(self.place)),
        }
    }

    /// A table that may be left out.
    pub(super) fn section(&self, key: &str, known: &[&str]) -> Result<Self> {
        self.get(key).map_or(Ok(Self { entries: &[], place: self.place }), |node| node.fields(known))
    }

    pub(super) fn blocks(&self, key: &str, most: usize) -> Result<&'a [Node]> {
        match self.get(key).map(|node| &node.value) {
            None => Ok(&[]),
            Some(Item::List(blocks)) if blocks.len() <= most => Ok(blocks),
            Some(Item::List(blocks)) => {
                Err(self.fault(key, format!("{} entries are over the limit of {most}", blocks.len()), "merge some"))
            }
            Some(_) => Err(self.fault(
                key,
                "this is not a list",
                format!("write a list of tables, or open each block with [[{key}]]"),
            )),
        }
    }

    /// The entries of a weighted `mix`, each read by `read` from its `value_key`, with weights that add up to 1.
    pub(super) fn mix<T>(
        &self,
        value_key: &str,
        read: impl Fn(&Node) -> Result<Vec<(f64, T)>>,
    ) -> Result<Vec<(f64, T)>> {
        const MOST_ENTRIES: usize = 4096;
        let mut parts = Vec::new();
        for entry in self.blocks("mix", MOST_ENTRIES)? {
            let entry = entry.fields(&[value_key, "weight"])?;
            let weight = entry.number("weight", 0.0..=1e15)?.unwrap_or(1.0);
            let inner = read(entry.required(value_key, Ok(entry.get(value_key)))?)?;
            parts.extend(
                inner.into_iter().map(|(share, part)| (share * weight, part)).filter(|&(weight, _)| weight > 0.0),
            );
        }
        let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
        if parts.is_empty() {
            return Err(self.fault("mix", "nothing in it has any weight", "give an entry a weight above 0"));
        }
        Ok(parts.into_iter().map(|(weight, part)| (weight / total, part)).collect())
    }

    pub(super) fn parse<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Result<Option<T>> {
        self.get(key).map(|node| node.parse_as(key, parse)).transpose()
    }

    pub(super) fn text(&self, key: &str) -> Result<Option<String>> {
        self.parse(key, |text| Ok(text.to_owned()))
    }

    /// One name or a list of them.
    pub(super) fn names(&self, key: &str, default: &[&str]) -> Result<Vec<Placed<String>>> {
        let placed = |node: &Node| {
            node.parse_as(key, |name| Ok(Placed { value: name.trim().to_owned(), place: node.place.clone() }))
        };
        match self.get(key) {
            None => {
                Ok(default.iter().map(|&name| Placed { value: name.to_owned(), place: self.place.into() }).collect())
            }
            Some(Node { value: Item::List(names), .. }) if names.is_empty() => {
                Err(self.fault(key, "the list is empty", "name at least one"))
            }
            Some(Node { value: Item::List(names), .. }) => names.iter().map(placed).collect(),
            Some(name) => Ok(vec![placed(name)?]),
        }
    }

    pub(super) fn count(&self, key: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        self.parse(key, |text| parse_count(text, range))
    }

    pub(super) fn number(&self, key: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
        self.parse(key, |text| parse_number(text, range))
    }

    pub(super) fn switch(&self, key: &str) -> Result<bool> {
        Ok(self.parse(key, parse_switch)?.unwrap_or(false))
    }

    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.parse(key, |text| parse_choice("choice", text, choices))
    }

    pub(super) fn time(&self, key: &str, least: Nanos) -> Result<Option<Nanos>> {
        self.parse(key, |text| parse_time(text, least))
    }

    /// A period that `none` or 0 switches off.
    pub(super) fn interval(&self, key: &str, least: Nanos) -> Result<Option<Nanos>> {
        let is_off = |text: &str| text.eq_ignore_ascii_case("none") || text.parse() == Ok(Nanos::ZERO);
        Ok(self.parse(key, |text| if is_off(text) { Ok(None) } else { parse_time(text, least).map(Some) })?.flatten())
    }
}

pub(super) fn parse_time(text: &str, least: Nanos) -> Result<Nanos, Problem> {
    let time: Nanos = text.parse()?;
    if time < least {
        return Err(Problem::new(format!("`{}` is too short", excerpt(text)), format!("use {least} or more")));
    }
    Ok(time)
}
