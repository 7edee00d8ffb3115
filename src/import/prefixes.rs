//! Gives the keys of a trace or a snapshot their families, by prefix, and their shapes.

mod finder;
mod stem;

use foldhash::HashMap;

pub(crate) use finder::PrefixFinder;

use crate::error::Problem;
use crate::model::{Value, longest_in_class};
use crate::request::{Catalog, MOST_FAMILIES, Shape, ShapeId};
use crate::units::FamilyId;

const MOST_PREFIXES: usize = 128;
const MOST_STEMS: usize = 4096;
const LONGEST_PART: usize = 40;
/// A part with more digits than this is an id, and would make a family of every key.
const MOST_DIGITS: usize = 3;
const OTHER: &str = "(other)";

pub(super) struct Prefixes {
    pub catalog: Catalog,
    /// How many parts of a name make its prefix. `None` leaves it to the finder.
    depth: Option<u64>,
    pub finder: PrefixFinder,
    /// Whether names only go to the finder, as its sample.
    is_learning: bool,
    /// The families of the starts of names met so far, which spares most names the finder.
    stems: HashMap<Box<[u8]>, FamilyId>,
    /// The empty prefix stands for all the others.
    families: HashMap<Box<[u8]>, FamilyId>,
}

impl Prefixes {
    /// Adds to a catalog that may hold a workload's own families.
    pub(super) fn new(catalog: Catalog, depth: Option<u64>) -> Self {
        let (stems, families) = Default::default();
        Self { catalog, depth, finder: PrefixFinder::default(), is_learning: false, stems, families }
    }

    /// Learns from the names that `read` asks the shapes of. Those shapes are not kept.
    pub(super) fn learn_from(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth.is_none() {
            let finder = std::mem::take(&mut self.finder);
            let mut trial = Self { is_learning: true, finder, ..Self::new(Catalog::default(), None) };
            read(&mut trial);
            self.finder = trial.finder;
        }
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
        self.stems.get(stem).copied().map_or_else(|| self.family_of_new_stem(name, stem), Ok)
    }

    #[cold]
    fn family_of_new_stem(&mut self, name: &[u8], stem: &[u8]) -> Result<FamilyId, Problem> {
        if self.is_learning {
            self.finder.learn(name);
            return Ok(FamilyId::default());
        }
        let prefix = if self.depth.is_some() { stem } else { self.finder.prefix_of(name) };
        let family = self.family_of_prefix(prefix)?;
        if self.stems.len() < MOST_STEMS {
            self.stems.insert(stem.into(), family);
        }
        Ok(family)
    }

    fn family_of_prefix(&mut self, prefix: &[u8]) -> Result<FamilyId, Problem> {
        if let Some(&family) = self.families.get(prefix) {
            return Ok(family);
        }
        let room = MOST_FAMILIES - self.catalog.families().len();
        if !prefix.is_empty() && (self.families.len() >= MOST_PREFIXES || room < 2) {
            return self.family_of_prefix(&[]);
        }
        if room == 0 {
            return Err(Problem::new("the workload's families leave no room for the input's keys", "merge some"));
        }
        let family = self.catalog.add_family(&family_name(prefix));
        self.families.insert(prefix.into(), family);
        Ok(family)
    }
}

/// Such as `page:*`, or `(other)` for the empty prefix.
pub(crate) fn family_name(prefix: &[u8]) -> String {
    match str::from_utf8(prefix) {
        Ok("") => OTHER.to_owned(),
        Ok(text) if !text.contains(char::is_control) => format!("{text}*"),
        _ => format!("{}*", prefix.escape_ascii()),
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

    #[test]
    fn endless_prefixes_end_in_one_family() {
        let mut prefixes = Prefixes::new(Catalog::default(), Some(1));
        for number in 0..999 {
            prefixes.shape(format!("p{number}:x").as_bytes(), 8, Value::Text(1)).unwrap();
        }
        let families = prefixes.catalog.families();
        assert_eq!((families.len(), &*families[0], &*families[MOST_PREFIXES]), (MOST_PREFIXES + 1, "p0:*", OTHER));
    }
}
