//! What is wrong with a server, how much it matters, and what to do about it.

use serde::Serialize;

use super::capitalized;
use crate::metrics::Doubt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CauseKind {
    StaleKeys,
    Storm,
    BigKeys,
    Rehash,
    Eviction,
    WritesRefused,
    NoTtlGrowth,
    StaleFields,
    Fragmentation,
    ClientBuffers,
    Overload,
    CannotTell,
}

/// One scale for unlike troubles, used only to rank them. Wasting all of the memory is 1.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Harm(f64);

impl Harm {
    /// Ranks after all that is known.
    pub(crate) const UNKNOWN: Self = Self(0.0);
    /// The server no longer answers in time at all.
    pub(crate) const OUTAGE: Self = Self(3.0);

    /// This share of memory holds nothing of use.
    pub(crate) fn wasted_memory(share: f64) -> Self {
        Self(share.min(1.0))
    }

    /// Clients wait this long. A stall of 25 ms weighs as much as wasting half of the memory.
    pub(crate) fn delay(micros: f64) -> Self {
        Self(micros / (micros + 25_000.0))
    }

    /// Live keys are lost, with this share of their TTL still to run.
    pub(crate) fn lost_keys(share: f64) -> Self {
        Self(0.5 + share.min(1.0))
    }

    /// This share of requests fails.
    pub(crate) fn failed_requests(share: f64) -> Self {
        Self(1.5 + share.min(1.0))
    }

    pub(crate) fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    /// For what brings `effect` about: it ranks just ahead of it.
    pub(crate) fn leading_to(self, effect: Self) -> Self {
        Self(self.0.max(effect.0) + 0.01 * self.0 + f64::EPSILON * 4.0)
    }
}

/// `text` and `remedy` are whole sentences; a name between backticks is set as code.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Cause {
    #[serde(rename = "cause")]
    pub kind: CauseKind,
    pub family: Option<String>,
    /// What happens, and its size.
    pub text: String,
    /// Never something that is in force already.
    pub remedy: String,
    #[serde(skip)]
    pub harm: Harm,
}

/// What a verdict says in place of causes when there are none.
pub(crate) const ALL_CLEAR: &str = "All clear: no sign of a backlog of stale keys, a storm, big keys, a stuck rehash, \
                                    eviction, refused writes, growth with no TTL or overload.";

const CANNOT_TELL: &str = "Cannot tell: ";

impl CauseKind {
    /// As in JSON.
    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().expect("a kind is written as its name").to_owned()
    }
}

impl Cause {
    /// What a `cannot-tell` was made from.
    pub(crate) fn doubt(&self) -> Option<Doubt> {
        let why = self.text.strip_prefix(CANNOT_TELL).filter(|_| self.kind == CauseKind::CannotTell)?;
        Some(Doubt::new(why.trim_end_matches('.'), self.remedy.trim_end_matches('.')))
    }

    /// Puts the most harmful first.
    pub(crate) fn rank(causes: &mut [Self]) {
        causes.sort_by(|a, b| b.harm.0.total_cmp(&a.harm.0));
    }
}

impl From<&Doubt> for Cause {
    fn from(doubt: &Doubt) -> Self {
        Self {
            kind: CauseKind::CannotTell,
            family: doubt.family.clone(),
            text: format!("{CANNOT_TELL}{}.", doubt.words().why.trim_end_matches('.')),
            remedy: format!("{}.", capitalized(doubt.words().remedy.trim_end_matches('.'))),
            harm: Harm::UNKNOWN,
        }
    }
}
