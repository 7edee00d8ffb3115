//! Interned families and shapes, so that a request and a stored key need only a small index.

use foldhash::HashMap;

use crate::error::Problem;
use crate::model::Value;
use crate::units::FamilyId;

/// Each family has histograms of its own in every run.
pub(crate) const MOST_FAMILIES: usize = 1024;

/// A key and its value, by size alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub family: FamilyId,
    pub key_size: u32,
    pub value: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ShapeId(pub u32);

impl ShapeId {
    /// What a slot has left beside a deadline.
    pub(crate) const BITS: u32 = 24;

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Catalog {
    families: Vec<String>,
    shapes: Vec<Shape>,
    ids: HashMap<Shape, ShapeId>,
}

impl Catalog {
    /// The caller keeps within [`MOST_FAMILIES`].
    pub(crate) fn add_family(&mut self, name: &str) -> FamilyId {
        assert!(self.families.len() < MOST_FAMILIES, "too many families");
        self.families.push(name.to_owned());
        FamilyId(self.families.len() as u16 - 1)
    }

    pub(crate) fn rename_family(&mut self, family: FamilyId, name: String) {
        self.families[family.index()] = name;
    }

    #[inline]
    pub(crate) fn intern(&mut self, shape: Shape) -> Result<ShapeId, Problem> {
        if let Some(&id) = self.ids.get(&shape) {
            return Ok(id);
        }
        if self.shapes.len() >> ShapeId::BITS > 0 {
            return Err(Problem::new(
                "over the limit of 16 million distinct sizes of key and value",
                "round the sizes",
            ));
        }
        let id = ShapeId(self.shapes.len() as u32);
        self.shapes.push(shape);
        self.ids.insert(shape, id);
        Ok(id)
    }

    pub(crate) fn families(&self) -> &[String] {
        &self.families
    }

    pub(crate) fn shapes(&self) -> &[Shape] {
        &self.shapes
    }
}
