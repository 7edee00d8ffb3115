//! What commands do to the fields of a hash. Workloads and sessions both run these.
//!
//! A command finds the key, calls [`Store::open_hash`], works on fields, and ends with [`Store::close_hash`]. Only then
//! does the key take its new size, or go with its last field.

mod keeper;
mod requests;

pub(in crate::server) use keeper::FieldKeeper;

use super::Store;
use super::change::ValueIs;
use super::listeners::command_bytes;
use crate::fields::{Field, Fields, Owner, Reclaimed};
use crate::keyspace::{Cause, Target};
use crate::model::{CollectionKind, Cost, Encoding, FieldSizes, StaleAccess, Value};
use crate::request::{Condition, Expiry, FieldId, Shape, ShapeId, StoredField, StoredKey};
use crate::units::{Bytes, FamilyId, Key};

/// A hash that a command is working on. It need not exist yet.
pub(in crate::server) struct OpenHash {
    pub key: Key,
    is_changed: bool,
}

/// What became of a field's deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Retimed {
    NoField,
    Unchanged,
    Changed,
    /// The new deadline had already come.
    Deleted,
}

impl Store {
    fn fields_mut(&mut self) -> &mut Fields {
        self.fields.engine(self.model)
    }

    /// `None` if the key holds another type. `family` and `key_size` are for a key that is new.
    pub(in crate::server) fn open_hash(&mut self, target: Target, family: FamilyId, key_size: u32) -> Option<OpenHash> {
        let key = self.keyspace.key(target);
        if !self.fields_mut().knows(key) {
            let (family, key_size, so_far) = match self.keyspace.peek(target).map(|it| self.keyspace.shape(it.shape)) {
                None => (family, key_size, None),
                Some(Shape { family, key_size, value: Value::Collection(hash) })
                    if hash.kind == CollectionKind::Hash =>
                {
                    (family, key_size, Some(hash))
                }
                Some(_) => return None,
            };
            let owner = Owner { key, family, key_size, slot: self.slot_of(key) };
            self.fields_mut().open(owner, so_far);
        }
        Some(OpenHash { key, is_changed: false })
    }

    fn slot_of(&self, key: Key) -> Option<u16> {
        let slots = self.settings.cluster_enabled.then_some(self.fields.slots)?;
        Some(slots.slot_of(self.keyspace.target(key).position) as u16)
    }

    pub(in crate::server) fn close_hash(&mut self, OpenHash { key, is_changed }: OpenHash) {
        let (target, now) = (self.keyspace.target(key), self.clock.now);
        let (old, is_empty) = (self.keyspace.peek(target), self.fields_mut().len(key) == 0);
        if old.is_none() && is_empty {
            return self.fields_mut().forget(key, now);
        }
        if is_changed {
            let shape = self.shape_of_hash(key);
            self.write(target, old, shape, Expiry::Keep, ValueIs::Kept);
        }
        if let Some(entry) = self.keyspace.peek(target).filter(|_| is_empty) {
            self.remove(entry, Cause::Deleted);
        }
    }

    fn shape_of_hash(&mut self, key: Key) -> ShapeId {
        let (Owner { family, key_size, .. }, value) = self.fields_mut().value(key);
        let (shape, costs) = (Shape { family, key_size, value }, self.clock.costs);
        // The replica makes the same shapes in the same order, so they get the same ids.
        self.keyspaces().map(|keyspace| keyspace.make_shape(shape, &costs)).last().expect("there is a primary")
    }

    /// The keys of time zero, with those that have `fields` given the shape that those make.
    pub(in crate::server) fn preload_fields(&mut self, keys: &[StoredKey], fields: &[StoredField]) -> Vec<StoredKey> {
        let (mut keys, now) = (keys.to_vec(), self.clock.now);
        for of_hash in fields.chunk_by(|one, next| one.key == next.key) {
            let key = of_hash[0].key;
            let is_new = self.keyspace.peek(self.keyspace.target(key)).is_none() && !self.fields_mut().knows(key);
            let Some(stored) = keys.iter_mut().find(|stored| stored.key == key).filter(|_| is_new) else { continue };
            let Shape { family, key_size, .. } = self.keyspace.shape(stored.shape);
            let owner = Owner { key, family, key_size, slot: self.slot_of(key) };
            self.fields_mut().open(owner, None);
            for &StoredField { id, name_size, value_size, deadline, .. } in of_hash {
                let sizes = FieldSizes { name: name_size, value: value_size };
                self.fields_mut().put(key, Field { id, sizes, deadline }, now);
            }
            // Loading files a hash under its earliest deadline, whatever the order of its fields.
            self.fields_mut().reclaim(key, 0, now);
            stored.shape = self.shape_of_hash(key);
        }
        keys
    }

    /// Whether or not it is stale.
    pub(in crate::server) fn stored_field(&self, key: Key, id: FieldId) -> Option<Field> {
        self.fields.get()?.get(key, id)
    }

    pub(in crate::server) fn checks_on_access(&self) -> bool {
        self.deletes_on_access
    }

    /// Whether the check on access takes it for gone.
    fn hides(&self, field: Field) -> bool {
        self.deletes_on_access && field.is_stale(self.clock.now)
    }

    /// Finds a field with the lazy check, as a read does.
    pub(in crate::server) fn read_field(&mut self, hash: &mut OpenHash, id: FieldId) -> Option<Field> {
        let field = self.stored_field(hash.key, id)?;
        if !self.hides(field) {
            return Some(field);
        }
        if self.model.fields.stale_access == StaleAccess::Deletes && !self.paused {
            self.expire_field(hash, field);
        }
        None
    }

    /// Finds a field as HSET, HDEL and HEXPIRE do.
    pub(in crate::server) fn field_to_change(&self, hash: &OpenHash, id: FieldId) -> Option<Field> {
        let checks = self.model.fields.stale_access == StaleAccess::Hides;
        self.stored_field(hash.key, id).filter(|&field| !(checks && self.hides(field)))
    }

    /// HSET or HSETEX. Says whether the field is new.
    pub(in crate::server) fn set_field(
        &mut self,
        hash: &mut OpenHash,
        id: FieldId,
        sizes: FieldSizes,
        expiry: Expiry,
    ) -> bool {
        let (old, now) = (self.field_to_change(hash, id), self.clock.now);
        let field = Field { id, sizes, deadline: expiry.deadline(now, old.and_then(|old| old.deadline)) };
        if self.has_come(expiry) {
            self.expire_field(hash, field);
        } else {
            let replaces_stale = old.is_none() && self.stored_field(hash.key, id).is_some();
            self.count_expired_fields(replaces_stale.into());
            self.fields_mut().put(hash.key, field, now);
            hash.is_changed = true;
        }
        old.is_none()
    }

    /// The HEXPIRE family, HGETEX's second half, or HPERSIST for `Never`.
    pub(in crate::server) fn retime_field(
        &mut self,
        hash: &mut OpenHash,
        id: FieldId,
        expiry: Expiry,
        condition: Condition,
    ) -> Retimed {
        let now = self.clock.now;
        // Every version's HPERSIST checks, though none deletes.
        let found = self.field_to_change(hash, id).filter(|&field| expiry != Expiry::Never || !self.hides(field));
        let Some(field) = found else { return Retimed::NoField };
        let deadline = expiry.deadline(now, field.deadline);
        if expiry == Expiry::Keep
            || !condition.allows(field.deadline, deadline)
            || field.deadline.or(deadline).is_none()
        {
            return Retimed::Unchanged;
        }
        if self.has_come(expiry) {
            self.expire_field(hash, field);
            return Retimed::Deleted;
        }
        self.fields_mut().put(hash.key, Field { deadline, ..field }, now);
        hash.is_changed = true;
        Retimed::Changed
    }

    /// HDEL. Says whether the field was there.
    pub(in crate::server) fn delete_field(&mut self, hash: &mut OpenHash, id: FieldId) -> bool {
        let (found, now) = (self.field_to_change(hash, id).is_some(), self.clock.now);
        if found {
            self.fields_mut().remove(hash.key, id, now);
            hash.is_changed = true;
        }
        found
    }

    fn expire_field(&mut self, hash: &mut OpenHash, field: Field) {
        let now = self.clock.now;
        self.fields_mut().remove(hash.key, field.id, now);
        self.follow_expiry(hash, Reclaimed { fields: 1, name_bytes: field.sizes.name.into() });
    }

    /// Takes up to `most` stale fields from a hash, as the cycle does when it meets one. Says how many.
    pub(in crate::server) fn reclaim_fields(&mut self, key: Key, most: u64) -> u64 {
        let (mut hash, now) = (OpenHash { key, is_changed: false }, self.clock.now);
        let reclaimed = self.fields_mut().reclaim(key, most, now);
        if reclaimed.fields > 0 {
            self.clock.charge(Cost::RefileHash, 1);
            self.follow_expiry(&mut hash, reclaimed);
            self.close_hash(hash);
        }
        reclaimed.fields
    }

    /// Charges, counts and propagates fields that have expired.
    fn follow_expiry(&mut self, hash: &mut OpenHash, gone: Reclaimed) {
        /// The length and the line ends around a field's name in the wire protocol.
        const FRAMING: u64 = 7;
        hash.is_changed = true;
        self.count_expired_fields(gone.fields);
        let Some(entry) = self.keyspace.peek(self.keyspace.target(hash.key)) else { return };
        let Shape { key_size, value, .. } = self.keyspace.shape(entry.shape);
        // A field in a table is unlinked and freed much as a small key is. One in a listpack is only passed over.
        let is_packed = matches!(value, Value::Collection(it) if matches!(it.encoding, Encoding::PackedFields { .. }));
        self.clock.charge(if is_packed { Cost::FreeElement } else { Cost::FreeKeyCached }, gone.fields);
        let sent = (command_bytes("HDEL", key_size) + Bytes(FRAMING)) * gone.fields + Bytes(gone.name_bytes);
        self.tally.propagated += sent * self.listeners.receivers();
    }

    fn count_expired_fields(&mut self, fields: u64) {
        self.totals.expired_fields += fields;
        self.tally.expired_fields += fields;
    }

    /// An oracle's work: every stale field goes.
    pub(in crate::server) fn expire_all_stale_fields(&mut self) {
        while let Some((_, key)) =
            self.fields.get().and_then(Fields::soonest).filter(|(at, _)| at.has_passed(self.clock.now))
        {
            self.reclaim_fields(key, u64::MAX);
        }
    }
}
