//! What names a key, its database and its family.

/// A database's number, as SELECT takes it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Db(pub u16);

impl Db {
    /// The number, for indexing a list of databases.
    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// Stands for a key's name: the engine never sees a string.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct KeyId(pub u64);

impl KeyId {
    /// The id of a name from a trace or a snapshot.
    #[inline]
    pub(crate) fn of_name(name: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(name))
    }

    /// The id of a generated family's `index`th name, from 0, most popular first. `self` is the id of the family's name.
    #[inline]
    pub(crate) fn nth(self, index: u64) -> Self {
        Self(self.0.wrapping_add(index))
    }
}

/// One key of one database. Opaque, but ordered and hashable so that an index can hold it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub(crate) db: Db,
    pub(crate) id: KeyId,
}

/// A family of keys, by its place in the run's list of families.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FamilyId(pub u16);

impl FamilyId {
    pub(crate) fn index(self) -> usize {
        usize::from(self.0)
    }
}
