//! A family that is written and read a field at a time: its hashes of time zero, and the field of each request.

use std::collections::VecDeque;

use super::draws::{Expiries, Shapes};
use super::field_preload::HashPreloader;
use crate::error::Problem;
use crate::random::Stream;
use crate::request::{
    BATCH, Catalog, Condition, Expiry, FieldAction, FieldId, FieldRequest, Op, Request, StoredField, StoredKey,
};
use crate::units::{Db, FamilyId, Key, KeyId, Nanos};
use crate::workload::schema::{Family, HashFields};

/// Each write is of a new field, and a read picks among the latest.
pub(super) struct FieldFamily {
    pub shapes: Shapes,
    db: Db,
    first_id: KeyId,
    preloader: HashPreloader,
    written: u32,
    /// As many as are written in twice the mean TTL, so that reads meet fields both before and after their deadline.
    latest: VecDeque<(KeyId, FieldId)>,
    most_latest: usize,
    /// The hash's own TTL, which each write renews.
    key_expiries: Option<Expiries>,
    stream: Stream,
}

impl FieldFamily {
    pub(super) fn new(
        family: &Family,
        fields: &HashFields,
        id: FamilyId,
        catalog: &mut Catalog,
        seed: u64,
    ) -> Result<Self, Problem> {
        let lately = 2.0 * family.field_writes.settled() * fields.ttl.mean_within(Nanos::LONGEST);
        let is_read = family.reads.peak() > 0.0;
        Ok(Self {
            shapes: Shapes::intern(&fields.shapes, id, catalog)?,
            db: family.db,
            first_id: KeyId::of_name(family.name.as_bytes()),
            preloader: HashPreloader::new(family, fields, seed),
            written: 0,
            latest: VecDeque::new(),
            most_latest: if is_read { lately.max(family.preloaded_fields()).max(1.0) as usize } else { 0 },
            key_expiries: (family.ttl.expiring_share() > 0.0).then(|| Expiries::new(&family.ttl)),
            stream: Stream::new(seed, &["keys", &family.name, "fields"]),
        })
    }

    /// How many names the preload covers. New names follow them.
    pub(super) fn preloaded_names(&self) -> u64 {
        self.preloader.names()
    }

    fn new_field(&mut self, hash: KeyId) -> FieldId {
        self.written = self.written.wrapping_add(1);
        let id = FieldId(self.written);
        self.latest.push_back((hash, id));
        if self.latest.len() > self.most_latest {
            self.latest.pop_front();
        }
        id
    }

    /// Adds its next hashes of time zero, and their fields, as far as the batch has room.
    pub(super) fn preload(&mut self, catalog: &Catalog, keys: &mut Vec<StoredKey>, fields: &mut Vec<StoredField>) {
        while fields.len() < BATCH
            && let Some(hash) = self.preloader.next()
        {
            let key = Key { db: self.db, id: self.first_id.nth(hash.name) };
            keys.push(StoredKey { key, shape: self.shapes.draw(&mut self.stream), deadline: hash.deadline });
            for deadline in hash.field_deadlines {
                let shape = catalog.shapes()[self.shapes.draw(&mut self.stream).index()];
                let (name_size, value_size) = shape.value.field_sizes().expect("it is a field's shape");
                fields.push(StoredField { key, id: self.new_field(key.id), name_size, value_size, deadline });
            }
        }
    }

    /// Gives a flow's request its field, and adds it to `out`.
    pub(super) fn complete(&mut self, request: Request, action: FieldAction, out: &mut Vec<Request>) {
        let on_field = |hash, action, id| {
            let field = FieldRequest { action, id, expiry: request.expiry };
            Request::on_field(request.at, Key { db: request.db, id: hash }, request.shape, field)
        };
        if action == FieldAction::Get {
            let pick = self.stream.below(self.latest.len() as u64) as usize;
            let (hash, id) = self.latest.get(pick).copied().unwrap_or((request.id, FieldId(0)));
            return out.push(on_field(hash, action, id));
        }
        let action = if request.expiry == Expiry::Never { FieldAction::Set } else { action };
        out.push(on_field(request.id, action, self.new_field(request.id)));
        if let Some(expiries) = &self.key_expiries {
            let expiry = expiries.draw(request.at, &mut self.stream);
            out.push(Request { op: Op::Expire(Condition::Always), expiry, ..request });
        }
    }
}
