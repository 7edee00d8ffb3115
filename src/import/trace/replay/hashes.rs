//! Commands on hashes. A hash is sent by its size until one of its fields gets a TTL, and from then on field by field.

use super::{Missing, REFUSED, Replay, Sent, UNMODELLED};
use crate::import::trace::shadow::{Content, Field, Hash, Held, Shadow};
use crate::model::{CollectionKind, Value};
use crate::request::command::{FieldArguments, Guard, Word};
use crate::request::{Condition, Expiry, FieldAction, FieldId, FieldRequest, Op, StoredField};
use crate::units::{Deadline, Nanos};

/// What a command does to one field.
#[derive(Clone, Copy)]
struct Edit<'a> {
    action: FieldAction,
    name: &'a [u8],
    /// Empty unless it stores.
    value: &'a [u8],
    expiry: Expiry,
}

impl<'a> Replay<'a> {
    pub(super) fn hash_command(&mut self) -> Sent<'a> {
        let (name, rest) = self.call.args.split_first().ok_or(REFUSED)?;
        let edits = match self.call.name {
            "hset" | "hmset" => writes(rest, FieldAction::Set, Expiry::Never)?,
            "hsetnx" => writes(rest, FieldAction::SetIfAbsent, Expiry::Never)?,
            // A sum is taken to be as long as what was last added to it.
            "hincrby" | "hincrbyfloat" => writes(rest, FieldAction::Set, Expiry::Keep)?,
            "hdel" => on_each(rest, FieldAction::Delete, Expiry::Keep),
            "hget" | "hexists" | "hstrlen" | "hmget" => on_each(rest, FieldAction::Get, Expiry::Keep),
            _ => self.listed_edits(name)?,
        };
        let exists = self.holds_a(CollectionKind::Hash, name)?;
        let stores = edits.iter().any(|edit| matches!(edit.action, FieldAction::Set | FieldAction::SetIfAbsent));
        let sets_ttl = edits.iter().any(|edit| matches!(edit.expiry, Expiry::After(_) | Expiry::At(_)));
        let is_kept_by_field = self.hash(name).is_some_and(|hash| hash.is_kept_by_field);
        if (is_kept_by_field || sets_ttl && (exists || stores)) && !edits.is_empty() {
            return self.edit_by_field(name, &edits);
        }
        if !stores && edits.iter().all(|edit| edit.action != FieldAction::Delete) {
            return self.look_up(name);
        }
        let missing = if stores { Missing::Create } else { Missing::Leave };
        let edit_all = |content: &mut Content| {
            let Content::Hash(hash) = content else { return None };
            edits.iter().for_each(|edit| edit.apply(hash, None));
            Some(())
        };
        self.change(CollectionKind::Hash, name, missing, edit_all).map(drop)
    }

    /// Of the commands that list their fields after `FIELDS`. Empty if a guard fails.
    fn listed_edits(&mut self, name: &[u8]) -> Sent<'a, Vec<Edit<'a>>> {
        let FieldArguments { fields, when, condition, key_guard, field_guard } = FieldArguments::parse(&self.call)?;
        Ok(match self.call.name {
            "hexpire" | "hpexpire" | "hexpireat" | "hpexpireat" | "hpersist" => {
                on_each(fields, FieldAction::Expire(condition), when.expiry)
            }
            "hgetex" => on_each(fields, FieldAction::Get, when.expiry),
            "hgetdel" => on_each(fields, FieldAction::Delete, when.expiry),
            "hsetex" => {
                let edits = writes(fields, FieldAction::Set, when.expiry)?;
                let allows = |guard: Guard, exists: bool| guard.allows(exists.then_some(0));
                let key_exists = self.live(name).is_some();
                let hash = self.hash(name).map(|hash| &*hash);
                // A snapshot's hash is taken to have any field.
                let has = |edit: &Edit| hash.map_or(key_exists, |hash| hash.get(FieldId::of_name(edit.name)).is_some());
                let applies = allows(key_guard, key_exists) && edits.iter().all(|edit| allows(field_guard, has(edit)));
                if applies { edits } else { Vec::new() }
            }
            _ => return Err(UNMODELLED),
        })
    }

    fn hash(&mut self, name: &[u8]) -> Option<&mut Hash> {
        match &mut self.live(name)?.content {
            Content::Hash(hash) => Some(hash),
            _ => None,
        }
    }

    fn edit_by_field(&mut self, name: &[u8], edits: &[Edit]) -> Sent<'a> {
        let key = self.key(name);
        let held = self.server.shadow.remove(key, self.now);
        let deadline = held.as_ref().and_then(|held| held.deadline);
        let mut hash = held.and_then(|held| with_fields(held.content)).unwrap_or_default();
        if !std::mem::replace(&mut hash.is_kept_by_field, true) {
            hash.fields().try_for_each(|(id, field)| self.identify(name, id, field))?;
        }
        for edit in edits {
            let id = FieldId::of_name(edit.name);
            hash.name(id).map_or(Ok(()), |field| self.identify(name, id, field))?;
            let field = Field::new(edit.name, edit.value);
            self.send_field(name, FieldRequest { action: edit.action, id, expiry: edit.expiry }, field)?;
            let new = self.deadline(edit.expiry, hash.get(id).and_then(|old| old.deadline));
            edit.apply(&mut hash, new);
        }
        self.server.shadow.insert(key, Held { content: Content::Hash(hash), deadline });
        Ok(())
    }

    /// After a hash has been stored by its size under a new name.
    pub(super) fn repeat_field_deadlines(&mut self, name: &[u8]) -> Sent<'a> {
        let hash = self.hash(name).filter(|hash| hash.is_kept_by_field);
        for (id, field) in hash.map(|hash| hash.fields().collect::<Vec<_>>()).unwrap_or_default() {
            self.identify(name, id, field)?;
            if let Some(deadline) = field.deadline {
                let action = FieldAction::Expire(Condition::Always);
                self.send_field(name, FieldRequest { action, id, expiry: Expiry::At(deadline) }, field)?;
            }
        }
        Ok(())
    }

    fn identify(&mut self, name: &[u8], id: FieldId, field: Field) -> Sent<'a> {
        self.send_field(name, FieldRequest { action: FieldAction::Identify, id, expiry: Expiry::Keep }, field)
    }

    fn send_field(&mut self, name: &[u8], request: FieldRequest, field: Field) -> Sent<'a> {
        let (op, expiry): (Op, _) = request.parts();
        let is_sized = matches!(request.action, FieldAction::Set | FieldAction::SetIfAbsent | FieldAction::Identify);
        Ok(self.send(name, op, is_sized.then(|| Value::field(field.name_size, field.value_size)), expiry)?)
    }
}

impl Edit<'_> {
    /// `deadline` is what its expiry leaves on the field.
    fn apply(&self, hash: &mut Hash, deadline: Option<Deadline>) {
        let id = FieldId::of_name(self.name);
        let mut field = match (self.action, hash.get(id)) {
            (FieldAction::Set, _) | (FieldAction::SetIfAbsent, None) => Field::new(self.name, self.value),
            (FieldAction::Get, Some(old)) => old,
            (FieldAction::Expire(condition), Some(old)) if condition.allows(old.deadline, deadline) => old,
            (FieldAction::Delete, _) => return hash.remove(id),
            _ => return,
        };
        field.deadline = deadline;
        hash.set(id, field);
    }
}

fn writes(words: &[Word], action: FieldAction, expiry: Expiry) -> Sent<'static, Vec<Edit<'_>>> {
    let (pairs, []) = words.as_chunks() else { return Err(REFUSED) };
    Ok(pairs.iter().map(|[name, value]| Edit { action, name, value, expiry }).collect())
}

fn on_each(names: &[Word], action: FieldAction, expiry: Expiry) -> Vec<Edit<'_>> {
    names.iter().map(|name| Edit { action, name, value: &[], expiry }).collect()
}

/// A hash in the form that can follow single fields.
fn with_fields(content: Content) -> Option<Box<Hash>> {
    match (content.value(), content) {
        (_, Content::Hash(hash)) => Some(hash),
        (Value::Collection(collection), _) => Some(Hash::sized(collection).into()),
        _ => None,
    }
}

/// The simulated server already keeps these fields of a snapshot's hashes.
pub(super) fn meet_fields(shadow: &mut Shadow, fields: &[StoredField]) {
    for fields in fields.chunk_by(|one, other| one.key == other.key) {
        let Some(Held { content, deadline }) = shadow.remove(fields[0].key, Nanos::ZERO) else { continue };
        let mut hash = with_fields(content).unwrap_or_default();
        hash.is_kept_by_field = true;
        for stored in fields {
            hash.name(stored.id);
            hash.set(stored.id, Field::sized(stored.name_size, stored.value_size, stored.deadline));
        }
        shadow.insert(fields[0].key, Held { content: Content::Hash(hash), deadline });
    }
}
