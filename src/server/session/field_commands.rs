//! The commands on the TTLs of fields: the HEXPIRE and HTTL families, HPERSIST, HGETEX, HGETDEL and HSETEX.

use super::Session;
use super::hash_values::Member;
use super::reply::{Answer, Reply};
use super::values::Node;
use crate::model::Since;
use crate::request::Condition;
use crate::request::command::{Call, FieldArguments, Guard, TimeUnit, When};
use crate::server::store::{OpenHash, Retimed};

const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
/// Valkey reads the arguments before it looks for the key, and rounds seconds to the nearest. Redis rounds them up.
const VALKEY: Since = Since::valkey(9, 0);

impl Session {
    /// The HEXPIRE family, and HPERSIST.
    pub(super) fn hexpire(&mut self, call: Call) -> Answer {
        let FieldArguments { fields, when, condition, .. } = self.field_arguments(&call)?;
        self.change_hash(&call.args[0], |session, hash| {
            let codes = fields.iter().map(|field| match session.retime_field(hash, field, when, condition) {
                Retimed::NoField => NO_FIELD,
                Retimed::Unchanged if when == When::NEVER => NO_DEADLINE,
                Retimed::Unchanged => 0,
                Retimed::Changed => 1,
                Retimed::Deleted => 2,
            });
            Ok(Reply::Array(codes.map(Reply::Integer).collect()))
        })
    }

    /// HTTL, HPTTL, HEXPIRETIME and HPEXPIRETIME.
    pub(super) fn httl(&mut self, call: Call) -> Answer {
        let (fields, unit) = (self.field_arguments(&call)?.fields, TimeUnit::of_name(call.name));
        let key = self.find_hash(&call.args[0])?;
        let base = if unit.is_absolute { 0 } else { self.unix_millis() };
        let rounding = if call.release.has(VALKEY) { unit.millis / 2 } else { unit.millis - 1 };
        let times = fields.iter().map(|field| match key.and_then(|key| self.live_member(key, field)) {
            None => NO_FIELD,
            Some(Member { deadline: None, .. }) => NO_DEADLINE,
            Some(Member { deadline: Some(at), .. }) => (at - base).max(0).saturating_add(rounding) / unit.millis,
        });
        Ok(Reply::Array(times.map(Reply::Integer).collect()))
    }

    /// HGETEX and HGETDEL.
    pub(super) fn hgetex(&mut self, call: Call) -> Answer {
        let FieldArguments { fields, when, .. } = self.field_arguments(&call)?;
        self.change_hash(&call.args[0], |session, hash| {
            let values = fields.iter().map(|field| {
                let Some(value) = session.read_field(hash, field) else { return Reply::Nil };
                if call.name == "hgetdel" {
                    session.delete_field(hash, field);
                } else {
                    session.retime_field(hash, field, when, Condition::Always);
                }
                Reply::Bulk(value)
            });
            Ok(Reply::Array(values.collect()))
        })
    }

    pub(super) fn hsetex(&mut self, call: Call) -> Answer {
        let FieldArguments { fields, when, key_guard, field_guard, .. } = self.field_arguments(&call)?;
        let allows = |guard: Guard, exists: bool| guard != if exists { Guard::Absent } else { Guard::Present };
        if !allows(key_guard, self.find_hash(&call.args[0])?.is_some()) {
            return Reply::count(0);
        }
        self.change_hash(&call.args[0], |session, hash| {
            let applies = field_guard == Guard::None
                || fields.chunks(2).all(|pair| allows(field_guard, session.read_field(hash, &pair[0]).is_some()));
            for pair in fields.chunks(2).filter(|_| applies) {
                session.write_field(hash, &pair[0], &pair[1], when);
            }
            Reply::count(applies)
        })
    }

    fn field_arguments<'a>(&mut self, call: &Call<'a>) -> Result<FieldArguments<'a>, Reply> {
        let parsed = FieldArguments::parse(call);
        if parsed.is_err() && !call.release.has(VALKEY) {
            self.find_hash(&call.args[0])?;
        }
        Ok(parsed?)
    }

    fn retime_field(&mut self, hash: &mut OpenHash, field: &[u8], when: When, condition: Condition) -> Retimed {
        let Some(member) = self.hashes.member(hash.key, field, Node::Primary).cloned() else { return Retimed::NoField };
        // Tested here, since the engine cannot tell two far deadlines apart.
        let when = if condition.allows(member.deadline, when.unix_millis) { when } else { When::KEEP };
        let retimed = self.server.current_store().retime_field(hash, member.id, when.expiry, Condition::Always);
        match retimed {
            Retimed::Changed => self.set_member(hash.key, field, Some(Member { deadline: when.unix_millis, ..member })),
            Retimed::Deleted => self.set_member(hash.key, field, None),
            Retimed::NoField | Retimed::Unchanged => {}
        }
        retimed
    }
}
