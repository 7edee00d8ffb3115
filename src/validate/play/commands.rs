//! The real commands that a request stands for.
//!
//! Deadlines go out as absolute times, so the client knows them to the millisecond however long a command waits.
//! The exception is a replica before 7.0, on which a TTL and an absolute time give different deadlines.

use redis::{Cmd, cmd};

use super::Plan;
use super::clock::Clock;
use super::names::Name;
use crate::model::{Collection, CollectionKind, Value};
use crate::request::{
    Catalog, Condition, Expiry, FieldAction, FieldId, FieldRequest, FlushMode, Op, Request, StoredField,
};
use crate::units::{Deadline, Nanos};
use crate::validate::connection::Outgoing;

const ELEMENTS_PER_COMMAND: usize = 4096;

/// What a request does to a deadline, once its time is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Due {
    Unchanged,
    To(Option<Deadline>),
}

impl Due {
    pub(super) fn of(request: &Request) -> Self {
        match request.expiry {
            Expiry::Keep | Expiry::OfField(..) => Self::Unchanged,
            Expiry::Never => Self::To(None),
            Expiry::After(ttl) => Self::To(Some(Deadline::after(request.at, ttl))),
            Expiry::At(deadline) => Self::To(Some(deadline)),
        }
    }
}

/// How a deadline goes out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TimeForm {
    Ttl,
    Unix,
}

/// Queues the commands of one request on one key.
pub(super) struct Commands<'a> {
    out: &'a mut Outgoing,
    plan: &'a Plan<'a>,
    clock: Clock,
    key: Vec<u8>,
    form: TimeForm,
}

impl<'a> Commands<'a> {
    pub(super) fn new(out: &'a mut Outgoing, plan: &'a Plan<'a>, clock: Clock, name: Name) -> Self {
        Self { out, plan, clock, key: name.text(), form: TimeForm::Unix }
    }

    /// The first reply tells a read's hit from its miss, and the last whether a write took effect.
    pub(super) fn request(&mut self, request: &Request, catalog: &Catalog) {
        self.form = if self.plan.slip_on_replica(request).is_some() { TimeForm::Ttl } else { TimeForm::Unix };
        let (due, value) = (Due::of(request), || catalog.shapes()[request.shape.index()].value);
        match request.op {
            Op::Get | Op::RenewOrFill => self.read(due),
            Op::GetOrFill => self.on_key("GET"),
            Op::Set => self.store(value(), due, None),
            Op::SetIfAbsent => self.store(value(), due, Some("NX")),
            Op::SetIfPresent => self.store(value(), due, Some("XX")),
            Op::Update if matches!(value(), Value::Collection(_)) || !self.plan.build.is_at_least(6, 0) => {
                self.on_key("GET")
            }
            Op::Update => self.store(value(), Due::Unchanged, Some("XX")),
            Op::Field(_) => self.on_field(request.at, request.field().expect("it names a field"), value()),
            Op::Delete => self.on_key("DEL"),
            Op::Unlink | Op::MoveOut => self.on_key("UNLINK"),
            Op::Expire(_) if due == Due::Unchanged => self.on_key("EXISTS"),
            Op::Expire(condition) => self.retime(due, condition),
            Op::Flush(mode) => self.out.queue(cmd("FLUSHDB").arg((mode == FlushMode::Async).then_some("ASYNC"))),
            Op::FlushAll(mode) => self.out.queue(cmd("FLUSHALL").arg((mode == FlushMode::Async).then_some("ASYNC"))),
        }
    }

    fn on_key(&mut self, command: &str) {
        self.out.queue(cmd(command).arg(&self.key));
    }

    /// The deadline as a TTL or as a Unix time, with the word of `[for_ttl, for_unix]` that says which.
    fn time(&self, deadline: Deadline, form: TimeForm, [for_ttl, for_unix]: [&'static str; 2]) -> (&'static str, i64) {
        if form == TimeForm::Ttl {
            (for_ttl, (deadline.millis() - self.clock.now().whole_millis().0 as i64).max(1))
        } else {
            (for_unix, self.clock.unix_millis(deadline))
        }
    }

    fn time_option(&self, deadline: Deadline) -> (&'static str, i64) {
        let form = if self.plan.build.is_at_least(6, 2) { self.form } else { TimeForm::Ttl };
        self.time(deadline, form, ["PX", "PXAT"])
    }

    /// GETEX takes only strings, and a read does not know what it will find.
    fn read(&mut self, due: Due) {
        match due {
            Due::To(Some(deadline)) if self.plan.build.is_at_least(6, 2) && !self.plan.has_collections => {
                self.out.queue(cmd("GETEX").arg(&self.key).arg(self.time_option(deadline)));
            }
            _ => {
                self.on_key("GET");
                self.retime(due, Condition::Always);
            }
        }
    }

    pub(super) fn retime(&mut self, due: Due, condition: Condition) {
        let flags: &[&str] = match condition {
            Condition::Always => &[],
            Condition::IfNone => &["NX"],
            Condition::IfSome => &["XX"],
            Condition::IfLater => &["GT"],
            Condition::IfSooner => &["LT"],
            Condition::IfSomeAndSooner => &["XX", "LT"],
        };
        match due {
            Due::Unchanged => {}
            Due::To(None) => self.on_key("PERSIST"),
            Due::To(Some(deadline)) => {
                let (name, time) = self.time(deadline, self.form, ["PEXPIRE", "PEXPIREAT"]);
                self.out.queue(cmd(name).arg(&self.key).arg(time).arg(flags));
            }
        }
    }

    pub(super) fn store(&mut self, value: Value, due: Due, only_if: Option<&str>) {
        let mut set = cmd("SET");
        set.arg(&self.key);
        match value {
            Value::Text(length) => set.arg(vec![b'v'; length as usize]),
            Value::Integer { small } => set.arg(if small { 1 } else { 1_000_000 }),
            Value::Collection(collection) => return self.store_collection(collection, due),
        };
        match due {
            Due::Unchanged => set.arg("KEEPTTL"),
            Due::To(None) => &mut set,
            Due::To(Some(deadline)) => set.arg(self.time_option(deadline)),
        };
        self.out.queue(set.arg(only_if));
    }

    /// The plan has let through only reads of a field, and writes of a new one.
    fn on_field(&mut self, at: Nanos, FieldRequest { action, id, expiry }: FieldRequest, value: Value) {
        let (name_size, value_size) = value.field_sizes().unwrap_or_default();
        if action == FieldAction::Get {
            return self.out.queue(cmd("HGET").arg(&self.key).arg(field_name(id, name_size)));
        }
        self.set_field(id, name_size, value_size);
        expiry.deadline(at, None).into_iter().for_each(|deadline| self.retime_field(id, name_size, deadline));
    }

    fn set_field(&mut self, id: FieldId, name_size: u32, value_size: u32) {
        self.out.queue(cmd("HSET").arg(&self.key).arg(field_name(id, name_size)).arg(vec![b'v'; value_size as usize]));
    }

    pub(super) fn retime_field(&mut self, id: FieldId, name_size: u32, deadline: Deadline) {
        let (time, name) = (self.clock.unix_millis(deadline), field_name(id, name_size));
        self.out.queue(cmd("HPEXPIREAT").arg(&self.key).arg(time).arg("FIELDS").arg(1).arg(name));
    }

    /// A hash of time zero. `value` may count more fields than those that are listed. All get a distant deadline or none.
    pub(super) fn store_hash(&mut self, value: Value, fields: &[StoredField]) {
        if let Value::Collection(hash) = value
            && hash.elements as usize > fields.len()
        {
            self.store_collection(Collection { elements: hash.elements - fields.len() as u32, ..hash }, Due::Unchanged);
        }
        for field in fields {
            self.set_field(field.id, field.name_size, field.value_size);
            field.deadline.iter().for_each(|_| self.retime_field(field.id, field.name_size, Deadline::LATEST));
        }
    }

    /// In a transaction, so that a refusal for lack of memory leaves the old value, as it does with SET.
    fn store_collection(&mut self, collection: Collection, due: Due) {
        let (command, per_command) = match collection.kind {
            CollectionKind::Hash => ("HMSET", ELEMENTS_PER_COMMAND),
            CollectionKind::Set => ("SADD", ELEMENTS_PER_COMMAND),
            CollectionKind::List => ("RPUSH", ELEMENTS_PER_COMMAND),
            CollectionKind::SortedSet => ("ZADD", ELEMENTS_PER_COMMAND),
            CollectionKind::Stream => ("XADD", 1),
        };
        self.out.queue(&cmd("MULTI"));
        self.on_key("DEL");
        for first in (0..collection.elements).step_by(per_command) {
            let mut add = cmd(command);
            add.arg(&self.key);
            (first..collection.elements).take(per_command).for_each(|index| add_element(&mut add, collection, index));
            self.out.queue(&add);
        }
        self.retime(due, Condition::Always);
        self.out.queue(&cmd("EXEC"));
    }
}

/// Its first letter keeps it apart from the fields that [`add_element`] names.
fn field_name(id: FieldId, size: u32) -> Vec<u8> {
    [&b"."[..], &Name::new(id.0, size.saturating_sub(1)).text()].concat()
}

fn add_element(command: &mut Cmd, collection: Collection, index: u32) {
    let size = collection.element_size;
    let unique = |size| Name::new(index + 1, size).text();
    // The memory model's split of a hash element between field and value.
    let field_size = size.min(16) / 2;
    match collection.kind {
        CollectionKind::Hash => command.arg(unique(field_size)).arg(vec![b'v'; (size - field_size) as usize]),
        CollectionKind::Set | CollectionKind::List => command.arg(unique(size)),
        CollectionKind::SortedSet => command.arg(index).arg(unique(size)),
        CollectionKind::Stream => command.arg("*").arg("f").arg(unique(size)),
    };
}
