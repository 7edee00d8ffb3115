//! Whether a workload's hash fields are used in a way that leaves the stale ones countable from outside.

use std::collections::BTreeSet;

use crate::error::Problem;
use crate::request::{Catalog, Expiry, FieldAction, Op, Request, StoredField, StoredKey};
use crate::units::FamilyId;

#[derive(Default)]
pub(super) struct FieldUse {
    with_fields: BTreeSet<FamilyId>,
    /// Families whose keys can go, or be replaced, whole.
    changed_whole: BTreeSet<FamilyId>,
    has_other_commands: bool,
}

impl FieldUse {
    pub(super) fn note_stored(&mut self, keys: &[StoredKey], fields: &[StoredField], catalog: &Catalog) {
        for (key, fields) in with_fields(keys, fields) {
            let family = catalog.shapes()[key.shape.index()].family;
            self.with_fields.extend((!fields.is_empty()).then_some(family));
            self.changed_whole.extend(key.deadline.map(|_| family));
        }
    }

    pub(super) fn note_request(&mut self, request: &Request, catalog: &Catalog) {
        let family = catalog.shapes().get(request.shape.index()).map(|shape| shape.family);
        match request.field().map(|field| (field.action, field.expiry)) {
            Some((FieldAction::Get, Expiry::Keep) | (FieldAction::Set, Expiry::Never)) => {
                self.with_fields.extend(family)
            }
            Some((FieldAction::SetThenExpire, _)) => self.with_fields.extend(family),
            Some(_) => self.has_other_commands = true,
            None if request.op == Op::Get && request.expiry == Expiry::Keep => {}
            None if request.op.is_flush() => self.changed_whole.extend(self.with_fields.iter().copied()),
            None => self.changed_whole.extend(family),
        }
    }

    pub(super) fn has_fields(&self) -> bool {
        !self.with_fields.is_empty() || self.has_other_commands
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        let (what, fix) = if self.has_other_commands {
            ("its log changes the deadlines of hash fields, or deletes fields", "describe them with `field-ttl`")
        } else if !self.with_fields.is_disjoint(&self.changed_whole) {
            ("its hashes with field TTLs can also go as whole keys", "remove their own `ttl` and deletes")
        } else {
            return Ok(());
        };
        Err(Problem::new(format!("{what}, and then a real server's stale fields cannot be counted"), fix))
    }
}

/// Each key of a batch with its fields, which are listed in the same order.
pub(super) fn with_fields<'a>(
    keys: &'a [StoredKey],
    mut fields: &'a [StoredField],
) -> impl Iterator<Item = (&'a StoredKey, &'a [StoredField])> {
    keys.iter().map(move |key| {
        let (own, rest) = fields.split_at(fields.iter().take_while(|field| field.key == key.key).count());
        fields = rest;
        (key, own)
    })
}
