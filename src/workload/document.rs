//! A workload's TOML as a tree in which every value knows where it came from.
//!
//! Flags, config files and cost files are all [`Override`]s on this tree, so one reader checks them all.

mod path;

use std::fmt::{self, Write};
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(crate) use path::{family_path, quoted_name, split_assignment};

use crate::error::{Error, Placed, Problem, Result, excerpt};

/// The lists whose blocks a path picks by name.
const NAMED_LISTS: [&str; 2] = ["keys", "events"];

pub(super) type Node = Placed<Item>;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Item {
    /// A string, or a number or switch as it was written.
    Scalar(String),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

/// A change to one key of a workload, named by its path, such as `keys.logins.ttl`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Override {
    path: String,
    /// `None` removes the key.
    item: Option<Item>,
    place: Arc<str>,
}

impl Override {
    /// From `path=value`, as `--set` takes it.
    pub(crate) fn parse(assignment: &str, place: impl fmt::Display) -> Result<Self> {
        let (path, value) = split_assignment(assignment).ok_or_else(|| {
            Problem::new(format!("`{}` has no value", excerpt(assignment)), "write KEY=VALUE, such as server.hz=100")
                .at(&place)
        })?;
        Self::new(path, value, place)
    }

    /// `value` is TOML if it opens with a bracket, a brace or a quote, and otherwise plain text.
    pub(crate) fn new(path: &str, value: &str, place: impl fmt::Display) -> Result<Self> {
        let value = value.trim();
        let mut change = Self::text(path, value, place);
        if value.starts_with(['[', '{', '"', '\'']) {
            let parsed = DeValue::parse(value).map_err(|error| {
                Problem::new(
                    format!("`{}`: {}", excerpt(value), error.message()),
                    "write it as in TOML, with times in quotes",
                )
                .at(&change.place)
            })?;
            change.item = Some(convert(parsed, &|_| change.place.clone())?.value);
        }
        Ok(change)
    }

    /// `text` is taken as it is, whatever it opens with.
    pub(crate) fn text(path: &str, text: &str, place: impl fmt::Display) -> Self {
        Self {
            path: path.trim().to_owned(),
            item: Some(Item::Scalar(text.to_owned())),
            place: place.to_string().into(),
        }
    }

    pub(crate) fn list(path: &str, texts: &[impl AsRef<str>], place: impl fmt::Display) -> Self {
        let place: Arc<str> = place.to_string().into();
        let items =
            texts.iter().map(|text| Node { value: Item::Scalar(text.as_ref().to_owned()), place: place.clone() });
        Self { path: path.to_owned(), item: Some(Item::List(items.collect())), place }
    }

    pub(crate) fn remove(path: &str) -> Self {
        Self { path: path.to_owned(), item: None, place: "".into() }
    }

    pub(super) fn of_node(path: &str, node: Node) -> Self {
        Self { path: path.to_owned(), item: Some(node.value), place: node.place }
    }
}

impl Node {
    /// `source` names the text in messages.
    pub(super) fn parse(text: &str, source: &str) -> Result<Self> {
        let text = &as_toml_allows(text);
        let newlines: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line_at = |offset: usize| newlines.partition_point(|&newline| newline < offset);
        let place = |offset: usize| Arc::from(format!("{source}:{}", line_at(offset) + 1));
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = excerpt(text.lines().nth(line_at(offset)).unwrap_or_default().trim());
            let fix = "write each line as `key = value`, with text and times in straight quotes (ttl = \"30s\"), and start a comment with #";
            Problem::new(format!("`{line}` is not TOML: {}", error.message()), fix).at(place(offset))
        })?;
        let root = convert(Spanned::new(0..0, DeValue::Table(table.into_inner())), &place)?;
        Ok(Self { place: source.into(), ..root })
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let Item::Table(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub(super) fn as_scalar(&self) -> Option<&str> {
        if let Item::Scalar(text) = &self.value { Some(text) } else { None }
    }

    pub(super) fn apply(&mut self, change: &Override) -> Result<()> {
        let (first, rest) = change.path.split_once('.').unwrap_or((&change.path, ""));
        let first = plain_key(first);
        if NAMED_LISTS.contains(&first.as_str()) && !rest.is_empty() {
            let (block, rest) = self.named_block(&first, rest, change)?;
            block.put(rest, change);
        } else if change.path.contains('*') && self.get("keys").is_some() {
            // Only a prefix has a star, so it needs no `keys.` before it.
            let (block, rest) = self.named_block("keys", &change.path, change)?;
            block.put(rest, change);
        } else {
            self.put(&change.path, change);
        }
        Ok(())
    }

    /// The block of `list` whose name opens `path`, and the rest of the path. Names may hold dots.
    fn named_block<'p>(&mut self, list: &str, path: &'p str, change: &Override) -> Result<(&mut Self, &'p str)> {
        let blocks = self.child(list, &change.place);
        if !matches!(blocks.value, Item::List(_)) {
            blocks.value = Item::List(Vec::new());
        }
        let Item::List(blocks) = &mut blocks.value else { unreachable!("it was just made a list") };
        // A block with no name goes by its place, as an unnamed family does in results.
        let name = |(block, place): (&Self, usize)| {
            block.get("name").and_then(Self::as_scalar).map_or_else(|| format!("{list}-{place}"), str::to_owned)
        };
        let names: Vec<String> = blocks.iter().zip(1..).map(name).collect();
        let printed = |(index, block): (usize, &Self)| {
            Some((index, format!("{}*", block.get("prefix")?.as_scalar()?.trim_end_matches('*'))))
        };
        let prefixes: Vec<(usize, String)> = blocks.iter().enumerate().filter_map(printed).collect();
        let rests = names
            .iter()
            .enumerate()
            .chain(prefixes.iter().map(|(index, prefix)| (*index, prefix)))
            .filter_map(|(index, name)| Some((index, path.strip_prefix(name.as_str())?.strip_prefix('.')?)));
        let quoted = quoted_name(path);
        let exact = quoted.as_ref().and_then(|(name, rest)| Some((names.iter().position(|it| it == name)?, *rest)));
        if let Some((index, rest)) = exact.or_else(|| rests.min_by_key(|(_, rest)| rest.len())) {
            return Ok((&mut blocks[index], rest));
        }
        let Some((name, rest)) = quoted.or_else(|| path.split_once('.').map(|(name, rest)| (name.into(), rest))) else {
            let what = format!("`{}` names no key of a block", excerpt(&change.path));
            return Err(Problem::new(what, format!("write {list}.NAME.KEY, such as keys.logins.ttl")).at(&change.place));
        };
        // A new event can be added from the command line; a new family would more often be a typing slip.
        if list == "keys" {
            return Err(Problem::unknown("family", &name, names).at(&change.place));
        }
        let mut block = Self { value: Item::Table(Vec::new()), place: change.place.clone() };
        block.put("name", &Override::text("name", &name, &change.place));
        blocks.push(block);
        Ok((blocks.last_mut().expect("it was just pushed"), rest))
    }

    fn put(&mut self, path: &str, change: &Override) {
        let (key, rest) = path.split_once('.').map_or((path, None), |(key, rest)| (key, Some(rest)));
        let key = plain_key(key);
        match (rest, &change.item) {
            (_, None) if self.get(&key).is_none() => {}
            (Some(rest), _) => self.child(&key, &change.place).put(rest, change),
            (None, Some(item)) => {
                *self.child(&key, &change.place) = Self { value: item.clone(), place: change.place.clone() }
            }
            (None, None) => self.entries().retain(|(name, _)| *name != key),
        }
    }

    /// Makes this a table if it is not one, so that `ttl.exponential=5s` can replace a fixed TTL.
    fn entries(&mut self) -> &mut Vec<(String, Self)> {
        if !matches!(self.value, Item::Table(_)) {
            self.value = Item::Table(Vec::new());
        }
        let Item::Table(entries) = &mut self.value else { unreachable!("it was just made a table") };
        entries
    }

    fn child(&mut self, key: &str, place: &Arc<str>) -> &mut Self {
        let entries = self.entries();
        let index = entries.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            entries.push((key.to_owned(), Self { value: Item::Table(Vec::new()), place: place.clone() }));
            entries.len() - 1
        });
        &mut entries[index].1
    }

    /// The tree as a file: its own values, then a section for each table and for each block of a named list.
    pub(super) fn to_toml(&self) -> String {
        let (mut top, mut sections) = (String::new(), String::new());
        let Item::Table(entries) = &self.value else { return top };
        for (key, node) in entries {
            let _ = match &node.value {
                Item::Table(_) => write!(sections, "\n[{key}]\n{}", node.lines()),
                Item::List(blocks) if NAMED_LISTS.contains(&key.as_str()) => {
                    blocks.iter().try_for_each(|block| write!(sections, "\n[[{key}]]\n{}", block.lines()))
                }
                _ => writeln!(top, "{key} = {}", node.inline()),
            };
        }
        top + &sections
    }

    fn lines(&self) -> String {
        let Item::Table(entries) = &self.value else { return String::new() };
        entries.iter().map(|(key, node)| format!("{key} = {}\n", node.inline())).collect()
    }

    pub(super) fn inline(&self) -> toml::Value {
        match &self.value {
            // A number stays one only if it reads back as the same text.
            Item::Scalar(text) => {
                let number = text.parse().map(toml::Value::Integer).or_else(|_| text.parse().map(toml::Value::Float));
                number.ok().filter(|number| number.to_string() == *text).unwrap_or_else(|| text.as_str().into())
            }
            Item::List(items) => toml::Value::Array(items.iter().map(Self::inline).collect()),
            Item::Table(entries) => {
                toml::Value::Table(entries.iter().map(|(key, node)| (key.clone(), node.inline())).collect())
            }
        }
    }
}

/// TOML forbids a lone carriage return, and the no-break spaces that come with text copied from a page.
fn as_toml_allows(text: &str) -> String {
    let tidy = |line: &str| {
        let (bare, quoted) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
        bare.replace('\u{a0}', " ") + quoted.trim_end_matches('\u{a0}')
    };
    text.replace("\r\n", "\n").split(['\n', '\r']).map(tidy).collect::<Vec<_>>().join("\n")
}

/// People also type `Write_Rate`.
fn plain_key(key: &str) -> String {
    key.trim().to_lowercase().replace(['_', ' '], "-")
}

fn convert(value: Spanned<DeValue<'_>>, place_at: &dyn Fn(usize) -> Arc<str>) -> Result<Node, Error> {
    let place = place_at(value.span().start);
    let item = match value.into_inner() {
        DeValue::String(text) => Item::Scalar(text.into_owned()),
        DeValue::Integer(number) => Item::Scalar(
            i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| number.to_string(), |number| number.to_string()),
        ),
        DeValue::Float(number) => Item::Scalar(number.as_str().to_owned()),
        DeValue::Boolean(switch) => Item::Scalar(if switch { "yes" } else { "no" }.to_owned()),
        DeValue::Datetime(moment) => Item::Scalar(moment.to_string()),
        DeValue::Array(items) => {
            Item::List(items.into_iter().map(|item| convert(item, place_at)).collect::<Result<_>>()?)
        }
        DeValue::Table(table) => {
            let mut seen = foldhash::HashSet::default();
            let mut entries = Vec::with_capacity(table.len());
            for (key, value) in table {
                let (key, node) = (plain_key(key.get_ref()), convert(value, place_at)?);
                if !seen.insert(key.clone()) {
                    return Err(
                        Problem::new(format!("`{}` is given twice", excerpt(&key)), "keep one spelling").at(node.place)
                    );
                }
                entries.push((key, node));
            }
            Item::Table(entries)
        }
    };
    Ok(Node { value: item, place })
}
