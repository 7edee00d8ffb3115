//! The real commands that a request stands for.
//!
//! Deadlines go out as absolute times, so the client knows them to the millisecond however long a command waits.
//! The exception is a replica before 7.0, on which a TTL and an absolute time give different deadlines.

use redis::{Cmd, cmd};

use super::Plan;
use super::clock::Clock;
use super::names::Name;
use crate::live::connection::Outgoing;
use crate::model::{Collection, CollectionKind, Value};
use crate::request::{Catalog, Condition, Expiry, FlushMode, Op, Request};
use crate::units::Deadline;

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

/// Queues the commands of one request on one key.
pub(super) struct Commands<'a> {
    out: &'a mut Outgoing,
    plan: &'a Plan<'a>,
    clock: Clock,
    key: Vec<u8>,
    sends_ttl: bool,
}

impl<'a> Commands<'a> {
    pub(super) fn new(out: &'a mut Outgoing, plan: &'a Plan<'a>, clock: Clock, name: Name) -> Self {
        Self { out, plan, clock, key: name.text(), sends_ttl: false }
    }

    /// The first reply tells a read's hit from its miss, and the last whether a write took effect.
    pub(super) fn request(&mut self, request: &Request, catalog: &Catalog) {
        self.sends_ttl = self.plan.slip_on_replica(request).is_some();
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
            Op::Field(_) => self.on_key("EXISTS"),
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
    fn time(&self, deadline: Deadline, as_ttl: bool, [for_ttl, for_unix]: [&'static str; 2]) -> (&'static str, i64) {
        if as_ttl {
            (for_ttl, (deadline.millis() - self.clock.now().whole_millis().0 as i64).max(1))
        } else {
            (for_unix, self.clock.unix_millis(deadline))
        }
    }

    fn time_option(&self, deadline: Deadline) -> (&'static str, i64) {
        self.time(deadline, self.sends_ttl || !self.plan.build.is_at_least(6, 2), ["PX", "PXAT"])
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
                let (name, time) = self.time(deadline, self.sends_ttl, ["PEXPIRE", "PEXPIREAT"]);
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
