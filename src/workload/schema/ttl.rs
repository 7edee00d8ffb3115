//! How long keys live.

use super::table_reader::{Fields, parse_time};
use crate::error::{Problem, Result};
use crate::units::{Millis, Nanos, parse_number};
use crate::workload::document::Node;

/// A weighted mix of lifetimes, most often of one, with jitter added to each.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Ttl {
    /// The weights add up to 1.
    pub parts: Vec<(f64, Lifetime)>,
    jitter: Jitter,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lifetime {
    Endless,
    /// A fixed TTL has both ends the same.
    Uniform(Millis, Millis),
    Exponential(Millis),
    /// Every key is due at this time of the run, or at the next of its repeats.
    Shared {
        at: Millis,
        every: Option<Millis>,
    },
}

/// Up to this much is added, uniformly.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Jitter {
    Span(Millis),
    /// Of the lifetime's mean.
    Share(f64),
}

impl Lifetime {
    fn mean(self) -> Option<f64> {
        match self {
            Self::Endless => None,
            Self::Uniform(low, high) => Some((low + high).0 as f64 / 2.0),
            Self::Exponential(mean)
            | Self::Shared { at: mean, every: None }
            | Self::Shared { every: Some(mean), .. } => Some(mean.0 as f64),
        }
    }

    /// Whether it counts from each write, so that keys can have a spread of ages.
    pub(crate) fn is_relative(self) -> bool {
        matches!(self, Self::Uniform(..) | Self::Exponential(_))
    }
}

impl Ttl {
    /// `key` is `ttl` or `field-ttl`. The family's jitter is added to both.
    pub(super) fn read(family: &Fields, key: &str) -> Result<Self> {
        let parts = family.get(key).map_or(Ok(vec![(1.0, Lifetime::Endless)]), |node| read_parts(node, key))?;
        let jitter = family.parse("ttl-jitter", |text| match text.trim().strip_suffix('%') {
            Some(percent) => Ok(Jitter::Share(parse_number(percent, 0.0..=100.0)? / 100.0)),
            None => Ok(Jitter::Span(text.parse::<Nanos>()?.whole_millis())),
        })?;
        Ok(Self { parts, jitter: jitter.unwrap_or(Jitter::Span(Millis(0))) })
    }

    /// The most that jitter adds to this lifetime.
    pub(crate) fn jitter_of(&self, lifetime: Lifetime) -> Millis {
        match self.jitter {
            Jitter::Span(span) => span,
            Jitter::Share(share) => Millis((lifetime.mean().unwrap_or(0.0) * share) as u64),
        }
    }

    /// Changes a jitter that is a span; a share follows the lifetimes by itself.
    pub(in crate::workload) fn change_jitter(&mut self, change: impl Fn(Millis) -> Millis) {
        if let Jitter::Span(span) = &mut self.jitter {
            *span = change(*span);
        }
    }

    /// The share of keys that get a deadline.
    pub(crate) fn expiring_share(&self) -> f64 {
        self.parts.iter().filter(|(_, lifetime)| *lifetime != Lifetime::Endless).map(|(weight, _)| weight).sum()
    }

    /// How long keys take to begin expiring at their full rate. `None` if they never expire.
    pub(crate) fn longest(&self) -> Option<Nanos> {
        let longest = |&(_, lifetime): &(f64, Lifetime)| {
            let base = match lifetime {
                Lifetime::Endless => return None,
                Lifetime::Uniform(_, high) => high,
                // 95% of them are gone by then.
                Lifetime::Exponential(mean) => Millis(mean.0 * 3),
                Lifetime::Shared { at, every } => at.max(every.unwrap_or_default()),
            };
            Some(Nanos::from(base + self.jitter_of(lifetime)))
        };
        self.parts.iter().filter_map(longest).max()
    }

    /// The mean number of seconds that a key lives, counting none for more than `horizon`.
    pub(in crate::workload) fn mean_within(&self, horizon: Nanos) -> f64 {
        let seconds = |lifetime: Lifetime| {
            lifetime.mean().map_or(f64::INFINITY, |mean| (mean + self.jitter_of(lifetime).0 as f64 / 2.0) / 1e3)
        };
        self.parts.iter().map(|&(weight, lifetime)| weight * seconds(lifetime).min(horizon.as_secs_f64())).sum()
    }
}

fn read_parts(node: &Node, key: &str) -> Result<Vec<(f64, Lifetime)>> {
    let only = |lifetime| Ok(vec![(1.0, lifetime)]);
    match node.as_scalar() {
        Some(text) if text.trim().eq_ignore_ascii_case("none") => return only(Lifetime::Endless),
        Some(_) => return node.parse_as(key, parse_ttl).and_then(|ttl| only(Lifetime::Uniform(ttl, ttl))),
        None => {}
    }
    let table = node.fields(&["uniform", "exponential", "mix", "deadline", "every"])?;
    match table.one_of(key, &["uniform", "exponential", "mix", "deadline"])? {
        ("deadline", at) => {
            let at = at.parse_as("deadline", |text| parse_time(text, Nanos::ZERO))?.whole_millis();
            only(Lifetime::Shared { at, every: table.parse("every", parse_ttl)? })
        }
        _ if table.get("every").is_some() => Err(table.fault("every", "only a shared deadline repeats", "remove it")),
        ("uniform", ends) => {
            let (low, high) = ends.bounds(key, |text| parse_time(text, Nanos::ZERO))?;
            only(Lifetime::Uniform(low.whole_millis().max(Millis(1)), high.whole_millis().max(Millis(1))))
        }
        ("exponential", mean) => only(Lifetime::Exponential(mean.parse_as(key, parse_ttl)?)),
        _ => table.mix("ttl", |entry| read_parts(entry, key)),
    }
}

fn parse_ttl(text: &str) -> Result<Millis, Problem> {
    parse_time(text, Nanos::from_millis(1)).map(Nanos::whole_millis)
}
