//! What can go wrong, worded so that the user can put it right.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A result whose error is ttlsim's own.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why ttlsim could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, flag or setting is wrong, or past a stated limit.
    #[error("{place}: {problem}")]
    #[non_exhaustive]
    Input {
        /// Where: a file and line, or a flag.
        place: String,
        /// What is wrong there, and how to fix it.
        problem: Problem,
    },
    /// A file could not be read or written.
    #[error("cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, such as `read`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The operating system's reason.
        source: std::io::Error,
    },
    /// A run was given up at the time that had been set for it.
    #[error("the run was not done in the time allowed")]
    OutOfTime,
}

impl Error {
    /// For `map_err` on a file operation.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        let path = path.to_owned();
        move |source| Self::Io { action, path, source }
    }
}

/// A wrong value and its fix, whatever its place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{what}\n  fix: {fix}")]
pub struct Problem {
    pub(crate) what: String,
    pub(crate) fix: String,
}

impl Problem {
    pub(crate) fn new(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { what: what.into(), fix: fix.into() }
    }

    /// `given` is not one of the `known` names of a `kind` of thing.
    pub(crate) fn unknown<S: AsRef<str>>(kind: &str, given: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MOST_LISTED: usize = 24;
        let known: Vec<S> = known.into_iter().collect();
        let names: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let given = excerpt(given);
        let fix = match nearest(&given, &names) {
            Some(name) => format!("did you mean `{name}`?"),
            None if names.is_empty() => "remove it".to_owned(),
            None if names.len() > MOST_LISTED => format!("use one of {}, ...", names[..MOST_LISTED].join(", ")),
            None => format!("use one of {}", names.join(", ")),
        };
        Self::new(format!("unknown {kind} `{given}`"), fix)
    }

    /// A file carries a format version that this release does not know.
    pub(crate) fn later_format(format: u64) -> Self {
        Self::new(format!("format {format} is from a later release of ttlsim"), "upgrade ttlsim")
    }

    pub(crate) fn at(self, place: impl fmt::Display) -> Error {
        Error::Input { place: place.to_string(), problem: self }
    }
}

/// A value and the file and line, or the flag, that gave it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Placed<T> {
    pub value: T,
    pub place: Arc<str>,
}

fn nearest<'a>(given: &str, names: &[&'a str]) -> Option<&'a str> {
    let given = given.to_lowercase();
    let distance = |name: &str| strsim::damerau_levenshtein(&given, &name.to_lowercase());
    let closest = names.iter().copied().min_by_key(|name| distance(name))?;
    if distance(closest) <= (given.len() / 3).max(1) {
        return Some(closest);
    }
    names.iter().copied().find(|name| given.len() > 2 && name.contains(&given))
}

/// A user's text, short enough and tame enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const MOST_CHARACTERS: usize = 80;
    let tame = |c: char| if c.is_control() { '\u{fffd}' } else { c };
    let mut shown: String = text.chars().take(MOST_CHARACTERS).map(tame).collect();
    if text.chars().nth(MOST_CHARACTERS).is_some() {
        shown.push_str("...");
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_gets_a_suggestion_and_a_far_one_the_list() {
        let known = ["hz", "active-expire-effort", "databases"];
        assert_eq!(Problem::unknown("key", "databses", known).fix, "did you mean `databases`?");
        assert_eq!(Problem::unknown("key", "effort", known).fix, "did you mean `active-expire-effort`?");
        assert_eq!(Problem::unknown("key", "port", known).fix, "use one of hz, active-expire-effort, databases");
    }
}
