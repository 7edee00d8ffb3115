//! Sorts the names that the probe meets by their form, and masks every one that leaves it.

use foldhash::HashMap;

use crate::import::Names;

/// Beyond so many, new forms are all one.
const MOST_FORMS: usize = 4096;
/// Longer than any prefix.
const KEPT_OF_A_NAME: usize = 256;
/// Those that no token or random id has.
const SEPARATORS: &[u8] = b":./|@ ";
const MOST_SEPARATORS: usize = 8;

/// Names with one prefix, the same separators after it, and digits or none: `user:17`, but not `user:17:inbox` or `user:all`.
/// A key that is unlike the others in size mostly is in form too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Form(u32);

struct Example {
    name: Vec<u8>,
    /// How many names of the sample have its form.
    sampled: u32,
}

pub(super) struct Forms {
    pub names: Names,
    forms: HashMap<Vec<u8>, Form>,
    examples: Vec<Example>,
    outline: Vec<u8>,
}

impl Forms {
    pub(super) fn new(names: Names) -> Self {
        Self { names, forms: HashMap::default(), examples: Vec::new(), outline: Vec::new() }
    }

    pub(super) fn learn(&mut self, name: &[u8]) {
        self.names.learn(name);
    }

    pub(super) fn form(&mut self, name: &[u8]) -> Form {
        let mut name = &name[..name.len().min(KEPT_OF_A_NAME)];
        let (prefix, rest) = name.split_at(self.names.prefix_of(name).len());
        self.outline.clear();
        // A name with no prefix has its family by its words.
        if prefix.is_empty() {
            self.outline.extend(self.names.family(name).bytes());
        }
        self.outline.extend(prefix);
        self.outline.push(u8::from(rest.iter().any(u8::is_ascii_digit)));
        self.outline.extend(rest.iter().filter(|byte| SEPARATORS.contains(byte)).take(MOST_SEPARATORS));
        if self.forms.len() >= MOST_FORMS && !self.forms.contains_key(&self.outline) {
            self.outline.clear();
            name = &[];
        }
        self.forms.get(&self.outline).copied().unwrap_or_else(|| {
            let form = Form(self.examples.len() as u32);
            self.forms.insert(self.outline.clone(), form);
            self.examples.push(Example { name: name.to_vec(), sampled: 0 });
            form
        })
    }

    /// The forms of a window's names, which are learnt from and counted.
    pub(super) fn sample(&mut self, names: &[Vec<u8>]) -> Vec<Form> {
        names.iter().for_each(|name| self.learn(name));
        let forms: Vec<Form> = names.iter().map(|name| self.form(name)).collect();
        forms.iter().for_each(|form| self.examples[form.0 as usize].sampled += 1);
        forms
    }

    pub(super) fn times_sampled(&self, form: Form) -> u32 {
        self.examples[form.0 as usize].sampled
    }

    /// Not masked: only for patterns that go back to the server.
    pub(super) fn raw_prefix<'a>(&mut self, name: &'a [u8]) -> &'a [u8] {
        self.names.prefix_of(name)
    }

    /// Before any name is shown: the `notable` names were singled out by their size, among so many `keys`.
    pub(super) fn conclude<'a>(&mut self, notable: impl Iterator<Item = &'a [u8]>, keys: f64) {
        notable.for_each(|name| self.names.learn_notable(name));
        self.names.sampled_from(keys);
    }

    /// Such as `page:*`.
    pub(super) fn family(&mut self, name: &[u8]) -> String {
        self.names.family(name)
    }

    pub(super) fn family_of_form(&mut self, form: Form) -> String {
        self.names.family(&self.examples[form.0 as usize].name)
    }

    /// Of one key.
    pub(super) fn pattern(&mut self, name: &[u8]) -> String {
        self.names.pattern(name)
    }
}

/// A name that stands for those of the stale keys that matched `prefix`.
pub(super) fn name_under(prefix: &[u8]) -> Vec<u8> {
    [prefix, b"0"].concat()
}
