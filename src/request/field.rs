//! Requests on one field of a hash, and the fields that are there at time zero.
//!
//! A command that names several fields is a request for each. One that reads a whole hash is an [`Op::Get`].

use super::operation::FieldExpiry;
use super::{Expiry, FieldAction, FieldId, Op, Request, ShapeId};
use crate::units::{Deadline, Key, Millis, Nanos};

/// What a request does to which field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct FieldRequest {
    pub action: FieldAction,
    pub id: FieldId,
    pub expiry: Expiry,
}

impl FieldExpiry {
    fn pack(expiry: Expiry) -> Self {
        Self(match expiry {
            Expiry::Keep | Expiry::OfField(..) => 0,
            Expiry::Never => 1,
            Expiry::After(ttl) => (ttl.0.min(Deadline::LATEST.millis() as u64) as i64) << 2 | 2,
            Expiry::At(deadline) => deadline.millis() << 2 | 3,
        })
    }

    fn unpack(self) -> Expiry {
        match self.0 & 3 {
            0 => Expiry::Keep,
            1 => Expiry::Never,
            2 => Expiry::After(Millis((self.0 >> 2) as u64)),
            _ => Expiry::At(Deadline::from_millis(self.0 >> 2)),
        }
    }
}

impl FieldRequest {
    /// The operation and the expiry of the [`Request`] that carries it.
    pub(crate) fn parts(self) -> (Op, Expiry) {
        (Op::Field(self.action), Expiry::OfField(self.id, FieldExpiry::pack(self.expiry)))
    }
}

impl Request {
    /// The value of `shape` is a `Value::field`, if the action stores.
    pub(crate) fn on_field(at: Nanos, key: Key, shape: ShapeId, field: FieldRequest) -> Self {
        let (op, expiry) = field.parts();
        Self { at, id: key.id, db: key.db, op, shape, expiry }
    }

    pub(crate) fn field(&self) -> Option<FieldRequest> {
        match (self.op, self.expiry) {
            (Op::Field(action), Expiry::OfField(id, expiry)) => {
                Some(FieldRequest { action, id, expiry: expiry.unpack() })
            }
            _ => None,
        }
    }

    /// Whether it may go on while writes are paused.
    pub(crate) fn starts_with_a_read(&self) -> bool {
        match self.op {
            Op::GetOrFill => true,
            Op::Get => self.expiry == Expiry::Keep,
            _ => self.field().is_some_and(|field| field.action == FieldAction::Get && field.expiry == Expiry::Keep),
        }
    }
}

/// A field of a hash that is there at time zero. Those of the hash that are not listed have no deadline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StoredField {
    pub key: Key,
    pub id: FieldId,
    pub name_size: u32,
    pub value_size: u32,
    pub deadline: Option<Deadline>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::request::Condition;

    #[test]
    fn a_request_carries_any_expiry_of_a_field_in_40_bytes() {
        assert_eq!(size_of::<Request>(), 40);
        let at = [Deadline::EARLIEST, Deadline::from_millis(-1), Deadline::LATEST].map(Expiry::At);
        for expiry in [Expiry::Keep, Expiry::Never, Expiry::After(Millis(0)), Expiry::After(Millis(1 << 38))]
            .into_iter()
            .chain(at)
        {
            let field = FieldRequest { action: FieldAction::Expire(Condition::IfLater), id: FieldId(u32::MAX), expiry };
            assert_eq!(Request::on_field(Nanos::ZERO, Key::default(), ShapeId(0), field).field(), Some(field));
        }
    }
}
