//! Turns one command of a MONITOR log into requests. A file for each type of value says what its commands do.

mod arguments;
mod early_expires;
mod geo;
mod hashes;
mod keys;
mod lists;
mod sets;
mod sorted_sets;
mod streams;
mod strings;

use foldhash::HashMap;

use super::omissions::{Distortion, Omission};
use super::output::Output;
use super::shadow::{Content, Held, Shadow};
use crate::error::Problem;
use crate::import::prefixes::Prefixes;
use crate::model::{CollectionKind, Release, Value};
use crate::request::command::{Call, Command, Refusal, Subject, Word};
use crate::request::{Catalog, Expiry, Op, Request, StoredField, StoredKey};
use crate::units::{Db, Deadline, Key, KeyId, Millis, Nanos};
use arguments::{float, has_option, keys_among};
use early_expires::EarlyExpires;

/// What the logged server holds, as far as the log shows.
#[derive(Default)]
pub(super) struct Server {
    shadow: Shadow,
    /// Where SWAPDB has left each database. The simulated ones stay, and later commands go to the other.
    swapped: HashMap<Db, Db>,
    /// Collections that the latest command wrote, for which clients may be waiting.
    pub filled: Vec<Key>,
    early_expires: EarlyExpires,
}

pub(super) struct Context<'a> {
    pub server: &'a mut Server,
    pub prefixes: &'a mut Prefixes,
    pub out: &'a mut Output,
}

pub(super) struct Replay<'a> {
    call: Call<'a>,
    command: Command,
    db: Db,
    now: Nanos,
    server: &'a mut Server,
    prefixes: &'a mut Prefixes,
    out: &'a mut Output,
}

/// A blocking command found nothing, and waits for one of these keys.
pub(super) struct Wait<'a> {
    pub names: &'a [Word],
    pub until: Nanos,
}

/// Why a command ends early.
enum Stop<'a> {
    Omitted(Omission),
    Waits(Wait<'a>),
    Fault(Problem),
}

type Sent<'a, T = ()> = Result<T, Stop<'a>>;

/// MONITOR shows a command even if the server then refused it.
const REFUSED: Stop = Stop::Omitted(Omission::Refused);
const UNSEEN: Stop = Stop::Omitted(Omission::Distorts(Distortion::UnseenValues));
const UNMODELLED: Stop = Stop::Omitted(Omission::Distorts(Distortion::UnmodelledWrite));

impl From<Refusal> for Stop<'_> {
    fn from(_: Refusal) -> Self {
        REFUSED
    }
}

impl From<Problem> for Stop<'_> {
    fn from(problem: Problem) -> Self {
        Self::Fault(problem)
    }
}

/// What a change to a collection does if there is none.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    Create,
    Leave,
}

impl Server {
    pub(super) fn meet(&mut self, keys: &[StoredKey], catalog: &Catalog) {
        for stored in keys {
            let content = Content::of_value(catalog.shapes()[stored.shape.index()].value);
            self.shadow.insert(stored.key, Held { content, deadline: stored.deadline });
        }
    }

    pub(super) fn meet_fields(&mut self, fields: &[StoredField]) {
        hashes::meet_fields(&mut self.shadow, fields);
    }

    pub(super) fn holds(&mut self, key: Key, now: Nanos) -> bool {
        self.shadow.live(key, now).is_some()
    }

    pub(super) fn note(&self) -> Option<String> {
        self.early_expires.note()
    }

    fn simulated(&self, db: Db) -> Db {
        self.swapped.get(&db).copied().unwrap_or(db)
    }
}

impl<'a> Replay<'a> {
    pub(super) fn new(command: Command, args: &'a [Word], db: Db, context: &'a mut Context) -> Self {
        let Context { server, prefixes, out } = context;
        let call = Call { name: command.name, args, release: Release::Any, clock: out.pacer.clock() };
        let now = out.pacer.now();
        server.shadow.forget_expired(now);
        Self { call, command, db: server.simulated(db), now, server, prefixes, out }
    }

    /// If the command has to wait, it sends nothing.
    pub(super) fn run(&mut self) -> Result<Option<Wait<'a>>, Problem> {
        match self.send_by_subject() {
            Ok(()) => {}
            Err(Stop::Omitted(omission)) => self.out.omissions.add(omission, self.call.name.as_bytes(), 1),
            Err(Stop::Waits(wait)) => return Ok(Some(wait)),
            Err(Stop::Fault(problem)) => return Err(problem),
        }
        Ok(None)
    }

    fn send_by_subject(&mut self) -> Sent<'a> {
        if self.command.subject != Subject::Server {
            self.command.check_arity(self.call.args)?;
        }
        match self.command.subject {
            Subject::Lookup(keys) => Ok(self.look_up_each(keys_among(self.call.args, keys)?)?),
            Subject::AnyKey => self.key_command(),
            Subject::Strings => self.string_command(),
            Subject::Hashes => self.hash_command(),
            Subject::Lists => self.list_command(),
            Subject::Sets => self.set_command(),
            Subject::SortedSets => self.sorted_set_command(),
            Subject::Streams => self.stream_command(),
            Subject::Keyspace => Err(Stop::Omitted(Omission::WalksKeys)),
            Subject::Server if self.call.name == "cluster" && has_option(self.call.args, "flushslot") => {
                Err(UNMODELLED)
            }
            Subject::Server => {
                self.out.omissions.keyless += 1;
                Ok(())
            }
            Subject::Unmodelled => Err(UNMODELLED),
        }
    }

    pub(super) fn key(&self, name: &[u8]) -> Key {
        Key { db: self.db, id: KeyId::of_name(name) }
    }

    fn live(&mut self, name: &[u8]) -> Option<&mut Held> {
        self.server.shadow.live(self.key(name), self.now)
    }

    fn send(&mut self, name: &[u8], op: Op, value: Option<Value>, expiry: Expiry) -> Result<(), Problem> {
        let shape = value
            .or(self.prefixes.no_value)
            .map(|value| self.prefixes.shape(name, name.len() as u32, value))
            .transpose()?;
        let Key { db, id } = self.key(name);
        let request = Request { at: self.now, id, db, op, shape: shape.unwrap_or_default(), expiry };
        self.server.early_expires.follow(&request);
        self.out.pacer.push(request)
    }

    fn look_up(&mut self, name: &[u8]) -> Sent<'a> {
        Ok(self.send(name, Op::Get, None, Expiry::Keep)?)
    }

    pub(super) fn look_up_each(&mut self, names: &[Word]) -> Result<(), Problem> {
        names.iter().try_for_each(|name| self.send(name, Op::Get, None, Expiry::Keep))
    }

    /// Removes a key by `op`, and returns what it held.
    fn remove(&mut self, name: &[u8], op: Op) -> Sent<'a, Option<Held>> {
        self.send(name, op, None, Expiry::Keep)?;
        Ok(self.server.shadow.remove(self.key(name), self.now))
    }

    /// Puts a new value in place of any old one, by `op`. An empty collection deletes the key.
    fn store(&mut self, name: &[u8], op: Op, content: Content, expiry: Expiry) -> Sent<'a> {
        if content.is_empty() {
            return self.remove(name, Op::Delete).map(drop);
        }
        self.send(name, op, Some(content.value()), expiry)?;
        let (key, old) = (self.key(name), self.live(name).and_then(|held| held.deadline));
        self.server.filled.extend(content.kind().map(|_| key));
        self.server.shadow.insert(key, Held { content, deadline: self.deadline(expiry, old) });
        Ok(())
    }

    /// A command deletes its key if the deadline is this very millisecond, so such a deadline has passed.
    fn deadline(&self, expiry: Expiry, old: Option<Deadline>) -> Option<Deadline> {
        let has_come = |deadline| expiry != Expiry::Keep && deadline <= Deadline::after(self.now, Millis(0));
        expiry.deadline(self.now, old).map(|new| if has_come(new) { Deadline::from_millis(-1) } else { new })
    }

    /// Sends a key's size after a change in place. Should the simulated server have evicted it, it keeps its deadline.
    fn update(&mut self, name: &[u8], held: Held) -> Sent<'a> {
        if held.content.is_empty() {
            return self.remove(name, Op::Delete).map(drop);
        }
        self.send(name, Op::Update, Some(held.content.value()), held.expiry())?;
        let key = self.key(name);
        self.server.filled.extend(held.content.kind().map(|_| key));
        self.server.shadow.insert(key, held);
        Ok(())
    }

    /// Whether a key holds a collection of this kind. One that holds anything else gets the command refused.
    fn holds_a(&mut self, kind: CollectionKind, name: &[u8]) -> Sent<'a, bool> {
        match self.live(name).map(|held| held.content.kind()) {
            Some(other) if other != Some(kind) => Err(REFUSED),
            found => Ok(found.is_some()),
        }
    }

    /// Changes a collection in place. `change` gives `None` for one that is known only by its size, which then stays.
    fn change<T>(
        &mut self,
        kind: CollectionKind,
        name: &[u8],
        missing: Missing,
        change: impl FnOnce(&mut Content) -> Option<T>,
    ) -> Sent<'a, Option<T>> {
        if !self.holds_a(kind, name)? && missing == Missing::Leave {
            return self.look_up(name).map(|()| None);
        }
        let old = self.server.shadow.remove(self.key(name), self.now);
        let mut held = old.unwrap_or_else(|| Held { content: Content::empty(kind), deadline: None });
        let result = change(&mut held.content);
        if result.is_none() {
            self.out.omissions.add(Omission::KeepsSize, self.call.name.as_bytes(), 1);
        }
        self.update(name, held).map(|()| result)
    }

    /// The first of a blocking or multi-key pop's keys that has something, if any. `timeout` is in seconds.
    fn first_filled(&mut self, kind: CollectionKind, names: &'a [Word], timeout: Option<&Word>) -> Sent<'a, &'a Word> {
        let seconds = timeout.map(|word| float(word).filter(|seconds| *seconds >= 0.0).ok_or(REFUSED)).transpose()?;
        for name in names {
            if self.holds_a(kind, name)? {
                return Ok(name);
            }
        }
        match seconds {
            Some(seconds) => Err(self.wait(names, seconds)),
            None => names.first().ok_or(REFUSED),
        }
    }

    /// Zero seconds are for ever.
    fn wait(&self, names: &'a [Word], seconds: f64) -> Stop<'a> {
        let longest = Nanos::LONGEST.as_secs_f64();
        let until = self.now + Nanos::from_secs_f64(if seconds == 0.0 { longest } else { seconds.min(longest) });
        Stop::Waits(Wait { names, until })
    }
}
