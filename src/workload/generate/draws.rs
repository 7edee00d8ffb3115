//! Drawing a write's shape and its TTL.

use std::sync::Arc;

use crate::error::Problem;
use crate::model::Value;
use crate::random::{Exponential, Stream, WeightedRanges};
use crate::request::{Catalog, Expiry, Shape, ShapeId};
use crate::units::{Deadline, FamilyId, Millis, Nanos};
use crate::workload::schema::{Lifetime, Ttl};

#[derive(Clone)]
pub(super) enum Shapes {
    One(ShapeId),
    Drawn(Arc<WeightedRanges>),
}

impl Shapes {
    pub(super) fn intern(shapes: &[(f64, u32, Value)], id: FamilyId, catalog: &mut Catalog) -> Result<Self, Problem> {
        let mut ids = Vec::with_capacity(shapes.len());
        for &(share, key_size, value) in shapes {
            let shape = u64::from(catalog.intern(Shape { family: id, key_size, value })?.0);
            ids.push((share, shape..shape + 1));
        }
        Ok(match &ids[..] {
            [(_, only)] => Self::One(ShapeId(only.start as u32)),
            _ => Self::Drawn(Arc::new(WeightedRanges::new(&ids))),
        })
    }

    #[inline]
    pub(super) fn draw(&self, stream: &mut Stream) -> ShapeId {
        match self {
            Self::One(shape) => *shape,
            Self::Drawn(shapes) => ShapeId(shapes.draw(stream) as u32),
        }
    }
}

/// A lifetime with the most that jitter adds to it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Jittered {
    pub lifetime: Lifetime,
    pub jitter: Millis,
}

impl Jittered {
    /// For a write sent `at` this time.
    #[inline]
    pub(super) fn draw(self, at: Nanos, stream: &mut Stream) -> Expiry {
        let mut up_to = |most: u64| if most == 0 { 0 } else { stream.below(most + 1) };
        let jitter = up_to(self.jitter.0);
        match self.lifetime {
            Lifetime::Endless => Expiry::Never,
            Lifetime::Uniform(low, high) => Expiry::After(Millis(low.0 + up_to(high.0 - low.0) + jitter)),
            Lifetime::Exponential(mean) => Expiry::After(Millis(
                ((Exponential::default().draw(stream) * mean.0 as f64).round() as u64).max(1) + jitter,
            )),
            Lifetime::Shared { at: first, every } => {
                let past = (at.whole_millis().0 + 1).saturating_sub(first.0);
                let due = first.0 + every.map_or(0, |every| past.next_multiple_of(every.0));
                Expiry::At(Deadline::from_millis((due + jitter) as i64))
            }
        }
    }
}

pub(super) enum Expiries {
    Same(Expiry),
    One(Jittered),
    Mixed(WeightedRanges, Vec<Jittered>),
}

impl Expiries {
    pub(super) fn new(ttl: &Ttl) -> Self {
        let parts = parts_of(ttl);
        match parts[..] {
            [(_, Jittered { lifetime: Lifetime::Uniform(low, high), jitter: Millis(0) })] if low == high => {
                Self::Same(Expiry::After(low))
            }
            [(_, only)] => Self::One(only),
            _ => Self::Mixed(
                pick_by_weight(parts.iter().map(|&(weight, _)| weight)),
                parts.iter().map(|&(_, part)| part).collect(),
            ),
        }
    }

    #[inline]
    pub(super) fn draw(&self, at: Nanos, stream: &mut Stream) -> Expiry {
        match self {
            Self::Same(expiry) => *expiry,
            Self::One(part) => part.draw(at, stream),
            Self::Mixed(pick, parts) => parts[pick.draw(stream) as usize].draw(at, stream),
        }
    }
}

pub(super) fn parts_of(ttl: &Ttl) -> Vec<(f64, Jittered)> {
    ttl.parts
        .iter()
        .map(|&(weight, lifetime)| (weight, Jittered { lifetime, jitter: ttl.jitter_of(lifetime) }))
        .collect()
}

/// Draws an index.
pub(super) fn pick_by_weight(weights: impl Iterator<Item = f64>) -> WeightedRanges {
    WeightedRanges::new(&weights.zip(0..).map(|(weight, index)| (weight, index..index + 1)).collect::<Vec<_>>())
}
