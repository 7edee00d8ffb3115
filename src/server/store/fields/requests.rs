//! Which commands a workload's request on a field stands for.

use super::OpenHash;
use crate::keyspace::Target;
use crate::model::{Cost, FieldSizes};
use crate::request::{Condition, Expiry, FieldAction, FieldId, FieldRequest, Request, Shape};
use crate::server::store::{Room, Store};

impl Store {
    #[inline(never)]
    pub(in crate::server::store) fn execute_on_field(&mut self, request: &Request, target: Target, room: Room) {
        let Some(FieldRequest { action, id, expiry }) = request.field() else { return };
        if action == FieldAction::SetThenExpire {
            self.clock.charge(Cost::Command, 1);
        }
        if action.stores() && room == Room::Full {
            return self.refuse_write();
        }
        let entry = self.access(target);
        self.tally.reads += u64::from(action == FieldAction::Get);
        let shape = if action.stores() { Some(request.shape) } else { entry.map(|entry| entry.shape) };
        let Some(shape) = shape else { return };
        let Shape { family, key_size, value } = self.keyspace.shape(shape);
        let Some(mut hash) = self.open_hash(target, family, key_size) else { return };
        let (name, value) = value.field_sizes().unwrap_or_default();
        let sizes = FieldSizes { name, value };
        match action {
            FieldAction::Get => self.get_field(&mut hash, id, expiry),
            FieldAction::Set | FieldAction::SetThenExpire => {
                if expiry == Expiry::Keep {
                    self.read_field(&mut hash, id);
                }
                self.set_field(&mut hash, id, sizes, expiry);
            }
            FieldAction::SetIfAbsent | FieldAction::SetIfPresent => {
                if self.read_field(&mut hash, id).is_some() == (action == FieldAction::SetIfPresent) {
                    self.set_field(&mut hash, id, sizes, expiry);
                }
            }
            FieldAction::Expire(condition) => {
                self.fields_mut().claim(hash.key, id);
                self.retime_field(&mut hash, id, expiry, condition);
            }
            FieldAction::Delete => {
                self.fields_mut().claim(hash.key, id);
                self.delete_field(&mut hash, id);
            }
            FieldAction::Identify => self.fields_mut().identify(hash.key, id),
        }
        self.close_hash(hash);
    }

    fn get_field(&mut self, hash: &mut OpenHash, id: FieldId, expiry: Expiry) {
        self.fields_mut().claim(hash.key, id);
        let Some(field) = self.read_field(hash, id) else { return };
        self.tally.found += 1;
        self.tally.stale_reads += u64::from(field.is_stale(self.clock.now));
        self.retime_field(hash, id, expiry, Condition::Always);
    }
}
