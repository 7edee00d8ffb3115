//! Gives the keys of a trace or a snapshot their families, by prefix, and their shapes.

mod finder;
mod mask;
mod names;
mod openings;
mod stem;
mod vocabulary;

use foldhash::HashMap;

pub(super) use mask::quoted_cell;
pub(crate) use names::{Names, OTHER};

use crate::error::Problem;
use crate::model::{Value, longest_in_class};
use crate::request::{Catalog, MOST_FAMILIES, Shape, ShapeId};
use crate::units::FamilyId;
use crate::workload::Input;

const MOST_PREFIXES: usize = 128;
/// Families of names that have no prefix, such as `celery`. They have room of their own, and take none from prefixes.
const MOST_PATTERNS: usize = 64;
const MOST_STEMS: usize = 4096;
const LONGEST_PART: usize = 40;
/// A part with more digits than this is an id, and would make a family of every key.
const MOST_DIGITS: usize = 3;

pub(super) struct Prefixes {
    pub catalog: Catalog,
    /// What stands for the value of a request that stores none, if such a request is to have its prefix too.
    pub no_value: Option<Value>,
    /// How many parts of a name make its prefix. `None` leaves it to `names`.
    depth: Option<u64>,
    names: Names,
    /// Whether names only go to `names`, as its sample.
    is_learning: bool,
    /// The families of the starts of names met so far, which spares most names the rest. `None` for one with no prefix.
    stems: HashMap<Box<[u8]>, Option<FamilyId>>,
    by_label: HashMap<Box<[u8]>, FamilyId>,
    founders: Vec<Founder>,
    /// That of `names` when the labels were last made.
    revision: u32,
}

/// The first name of a family. Its label is made again if later names show that it opens with an id.
struct Founder {
    family: FamilyId,
    name: Vec<u8>,
    prefix_len: usize,
    label: String,
}

impl Prefixes {
    /// Adds to a catalog that may hold a workload's own families. `names` may have learnt from a dump.
    pub(super) fn new(catalog: Catalog, input: &Input, mut names: Names) -> Self {
        names.follow(input);
        let (stems, by_label, founders) = Default::default();
        let no_value = input.labels_reads.then_some(Value::Text(0));
        Self {
            catalog,
            no_value,
            depth: input.prefix_depth,
            names,
            is_learning: false,
            stems,
            by_label,
            founders,
            revision: 0,
        }
    }

    /// Learns from the names that `read` asks the shapes of. Those shapes are not kept.
    pub(super) fn learn_from(&mut self, read: impl FnOnce(&mut Self)) {
        let catalog = std::mem::take(&mut self.catalog);
        self.is_learning = true;
        read(self);
        (self.catalog, self.is_learning) = (catalog, false);
    }

    #[inline]
    pub(super) fn shape(&mut self, name: &[u8], key_size: u32, value: Value) -> Result<ShapeId, Problem> {
        let family = self.family(name)?;
        self.shape_in(family, key_size, value)
    }

    #[inline]
    pub(super) fn shape_in(&mut self, family: FamilyId, key_size: u32, value: Value) -> Result<ShapeId, Problem> {
        let value = match value {
            Value::Text(len) => Value::text_by_class(len),
            Value::Collection(collection) => Value::Collection(collection.rounded()),
            integer => integer,
        };
        // Some versions allocate a name together with its object, so its own size class says little.
        let key_size = if key_size <= 512 { key_size } else { longest_in_class(key_size) };
        self.catalog.intern(Shape { family, key_size, value })
    }

    #[inline]
    fn family(&mut self, name: &[u8]) -> Result<FamilyId, Problem> {
        let stem = self.depth.map_or_else(|| stem::stem_of(name), |depth| first_parts(name, depth));
        match self.stems.get(stem) {
            Some(&Some(family)) => Ok(family),
            Some(None) => self.family_without_prefix(name),
            None => self.family_of_new_stem(name, stem),
        }
    }

    fn family_without_prefix(&mut self, name: &[u8]) -> Result<FamilyId, Problem> {
        match self.by_label.get(self.names.label_without_prefix(name)) {
            Some(&family) => Ok(family),
            None => self.family_of_prefix(name, &[]),
        }
    }

    #[cold]
    fn family_of_new_stem(&mut self, name: &[u8], stem: &[u8]) -> Result<FamilyId, Problem> {
        if self.is_learning {
            self.names.learn(name);
            return Ok(FamilyId::default());
        }
        let prefix = if self.depth.is_some() { stem } else { self.names.prefix_of(name) };
        let family = self.family_of_prefix(name, prefix)?;
        // The words of a label that opens with an id may lie beyond the stem.
        let is_by_stem = prefix.is_empty() || !self.catalog.families()[family.index()].starts_with('*');
        if is_by_stem && self.stems.len() < MOST_STEMS {
            self.stems.insert(stem.into(), (!prefix.is_empty() || self.depth == Some(0)).then_some(family));
        }
        Ok(family)
    }

    #[cold]
    fn family_of_prefix(&mut self, name: &[u8], prefix: &[u8]) -> Result<FamilyId, Problem> {
        self.names.learn_opening(name, false);
        if self.revision != self.names.openings.revision {
            self.relabel();
        }
        let mut label = self.names.label(name, prefix);
        if self.depth == Some(0) || !self.by_label.contains_key(label.as_bytes()) && !self.has_room(prefix) {
            label = OTHER.to_owned();
        }
        if let Some(&family) = self.by_label.get(label.as_bytes()) {
            return Ok(family);
        }
        if self.catalog.families().len() == MOST_FAMILIES {
            return Err(Problem::new("the workload's families leave no room for the input's keys", "merge some"));
        }
        let family = self.catalog.add_family(&self.unused(&label));
        self.by_label.insert(label.as_bytes().into(), family);
        if label != OTHER {
            self.founders.push(Founder { family, name: name.to_vec(), prefix_len: prefix.len(), label });
        }
        Ok(family)
    }

    fn has_room(&self, prefix: &[u8]) -> bool {
        let alike = self.founders.iter().filter(|founder| (founder.prefix_len == 0) == prefix.is_empty()).count();
        let most = if prefix.is_empty() { MOST_PATTERNS } else { MOST_PREFIXES };
        alike < most && self.catalog.families().len() + 2 <= MOST_FAMILIES
    }

    /// A log is read once, so its first few people have families of their own by the time that they prove to be many.
    fn relabel(&mut self) {
        self.revision = self.names.openings.revision;
        for index in 0..self.founders.len() {
            let Founder { family, name, prefix_len, label: old } = &self.founders[index];
            let label = self.names.label(name, &name[..*prefix_len]);
            if label != *old {
                self.catalog.rename_family(*family, self.unused(&label));
                self.by_label.entry(label.as_bytes().into()).or_insert(*family);
                self.founders[index].label = label;
            }
        }
    }

    /// With a number, if a family has that name already.
    fn unused(&self, label: &str) -> String {
        let mut names = [label.to_owned()].into_iter().chain((2..).map(|number| format!("{label} {number}")));
        names.find(|name| !self.catalog.families().contains(name)).unwrap_or_default()
    }
}

/// The first `depth` parts of a name, as far as they are words.
#[inline]
fn first_parts(name: &[u8], depth: u64) -> &[u8] {
    let mut end = 0;
    for _ in 0..depth {
        match part_len(&name[end..]) {
            Some(len) => end += len,
            None => break,
        }
    }
    &name[..end]
}

/// Up to the first colon; failing that, to other punctuation, or to the number that ends the name.
#[inline]
fn part_len(name: &[u8]) -> Option<usize> {
    let head = &name[..name.len().min(LONGEST_PART)];
    let is_word = |&len: &usize| head[..len].iter().filter(|byte| byte.is_ascii_digit()).count() <= MOST_DIGITS;
    let up_to = |is_end: fn(&u8) -> bool| head.iter().position(is_end).map(|end| end + 1).filter(is_word);
    // Frameworks open names with colons, as in `:1:views`.
    let opening = head.iter().take_while(|&&byte| byte == b':').count();
    let colon = head[opening..].iter().position(|&byte| byte == b':').map(|end| opening + end + 1);
    colon.filter(is_word).or_else(|| up_to(|byte| b"|/._-#=".contains(byte))).or_else(|| {
        let letters = head.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        (letters > 0 && letters < name.len() && name[letters..].iter().all(u8::is_ascii_digit)).then_some(letters)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_given_depth_counts_parts_as_far_as_they_are_words() {
        for (name, depth, prefix) in [
            ("session:81", 1, "session:"),
            ("rate_limit:10.0.0.1:x", 1, "rate_limit:"),
            ("app:cart:7", 2, "app:cart:"),
            ("app:123456:cart", 2, "app:"),
            ("user_123456:cart", 1, "user_"),
            ("key42", 1, "key"),
            ("82131353f9ddc8c6", 1, ""),
            ("550e8400-e29b-41d4", 1, ""),
            ("", 1, ""),
        ] {
            assert_eq!(first_parts(name.as_bytes(), depth), prefix.as_bytes(), "{name}");
        }
    }

    fn families(settings: &str, names: impl IntoIterator<Item = String>) -> Vec<String> {
        let input = crate::workload::Workload::from_toml(&format!("[input]\n{settings}")).unwrap().input;
        let mut prefixes = Prefixes::new(Catalog::default(), &input, Names::default());
        names.into_iter().for_each(|name| _ = prefixes.shape(name.as_bytes(), 8, Value::Text(1)).unwrap());
        prefixes.catalog.families().to_vec()
    }

    #[test]
    fn endless_prefixes_end_in_one_family() {
        let families = families("prefix-depth = 1\nshow-names = true", (0..999).map(|number| format!("p{number}:x")));
        assert_eq!((families.len(), &*families[0], &*families[MOST_PREFIXES]), (MOST_PREFIXES + 1, "p0:*", OTHER));
    }

    #[test]
    fn the_first_people_of_a_log_are_hidden_once_they_prove_to_be_many() {
        let names = ('a'..='z').map(|letter| format!("quo{letter}:cart:17"));
        assert_eq!(families("", names), ["*:cart:*", "*:cart:* 2", "*:cart:* 3"]);
    }

    #[test]
    fn a_family_that_the_user_names_is_shown_and_keeps_its_keys() {
        let names = || ["app:7", "app:quoz:7", "app:quez:7", "celery", "77"].map(String::from);
        assert_eq!(families("", names()), ["app:*", "app:*:*", "celery", OTHER]);
        let named = families("show-families = ['app:quoz:*', '(other)']", names());
        assert_eq!(named, ["app:*", "app:quoz:*", "app:*:*", OTHER]);
    }
}
