//! A client's conversation with a simulated server, in the server's own commands.
//!
//! The session keeps names and values. The engine decides what exists and when it expires.

mod admin;
mod deadlines;
mod dispatch;
mod field_commands;
mod hash_values;
mod hashes;
mod keys;
mod reply;
mod strings;
mod transactions;
mod values;

pub use reply::Reply;

use super::Server;
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::keyspace::{Cause, Entry, Target};
use crate::model::{CommandRules, Costs};
use crate::request::Catalog;
use crate::units::{Db, Key, KeyId, Nanos};
use crate::workload::{Replication, ServerSetup, Workload};
use hash_values::HashValues;
use transactions::Transaction;
use values::{Node, Values};

/// The Unix time at which every session starts: 2025-01-01, 00:00 UTC.
const UNIX_START_MILLIS: i64 = 1_735_689_600_000;

/// One client of a simulated primary and of its replica. Commands take no time; only [`Session::sleep`] moves the clock.
///
/// ```
/// use ttlsim::{Nanos, Reply, Session, Workload};
///
/// let mut session = Session::new(&Workload::from_toml("server.model = 'redis-7.2'")?)?;
/// session.execute(&["SET", "token", "x", "PX", "20"]);
/// session.sleep(Nanos::from_millis(21));
/// assert_eq!(session.execute(&["DBSIZE"]), Reply::Integer(1)); // stale, and still stored
/// assert_eq!(session.execute(&["GET", "token"]), Reply::Nil);
/// assert_eq!(session.take_events()[0].key, b"token");
/// # Ok::<(), ttlsim::Error>(())
/// ```
pub struct Session {
    server: Server,
    catalog: Catalog,
    values: Values,
    hashes: HashValues,
    /// Where the command being run was sent.
    node: Node,
    /// On the primary, and on the replica.
    selected: [Db; 2],
    transaction: Transaction,
    events: Vec<KeyEvent>,
}

/// Whether LRU and LFU count a lookup.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lookup {
    Use,
    Peek,
}

/// A keyspace notification.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyEvent {
    /// When the key was deleted.
    pub at: Nanos,
    /// `expired` or `evicted`.
    pub name: &'static str,
    /// The key's database.
    pub db: Db,
    /// The key's name.
    pub key: Vec<u8>,
}

impl Session {
    /// An empty server with the workload's model, settings and replication delay; its keys, traffic and events are not used.
    /// The strategy is `combined`, unless the workload names just one.
    pub fn new(workload: &Workload) -> Result<Self> {
        let strategy = match &StrategyKind::chosen(&workload.strategies)?[..] {
            [only] => only.clone(),
            _ => StrategyKind::real(),
        };
        let mut workload = workload.clone();
        (workload.duration, workload.sample_every, workload.warm_up) =
            (Some(Nanos::LONGEST), Some(Nanos::LONGEST), Nanos::ZERO);
        workload.replication.get_or_insert(Replication { replicas: 1, delay: Nanos::ZERO });
        workload.clients.poll_every = None;
        workload.events.clear();
        let setup = ServerSetup { costs: Costs::FREE, ..workload.server().clone() };
        let mut server = Server::new(&workload, &setup, &strategy, workload.seeds[0]);
        server.current_store().listeners.log = Some(Vec::new());
        server.start();
        let mut catalog = Catalog::default();
        catalog.add_family("session");
        let (values, transaction) = (Values::default(), Transaction::default());
        Ok(Self {
            server,
            catalog,
            values,
            hashes: HashValues::default(),
            node: Node::Primary,
            selected: [Db(0); 2],
            transaction,
            events: Vec::new(),
        })
    }

    /// Runs one command on the primary. One that a pause blocks moves the clock on to the pause's end.
    pub fn execute(&mut self, command: &[impl AsRef<[u8]>]) -> Reply {
        self.send(command, Node::Primary)
    }

    /// Runs one command on the replica, which is read-only.
    pub fn execute_on_replica(&mut self, command: &[impl AsRef<[u8]>]) -> Reply {
        self.send(command, Node::Replica)
    }

    /// Lets time pass, with cron running. The clock stops at eight years.
    pub fn sleep(&mut self, time: Nanos) {
        const STRETCH: Nanos = Nanos::from_secs(3600);
        let until = (self.now() + time.min(Nanos::LONGEST)).min(Nanos::LONGEST);
        while self.now() + STRETCH < until {
            self.server.turn_until(self.now() + STRETCH);
            self.skip_idle_ticks(until);
        }
        self.server.turn_until(until);
        self.end_turn();
    }

    /// After an hour's sleep the tables have settled. Until a key is due, a tick then only moves a cursor, and a session measures none.
    fn skip_idle_ticks(&mut self, until: Nanos) {
        let server = &mut self.server;
        let of_fields = server.store.fields.get().and_then(|fields| fields.earliest_deadline());
        let deadlines = server.store.keyspace.deadlines().map(|(.., deadline)| deadline).chain(of_fields);
        let due = deadlines.map(|deadline| deadline.stale_from()).min();
        let (idle, tick) = (due.map_or(until, |due| due.min(until)).saturating_sub(server.cron_at), server.tick());
        server.cron_at += tick * (idle.0 / tick.0).saturating_sub(1);
    }

    /// The time since the session began.
    pub fn now(&self) -> Nanos {
        self.server.store.clock.now
    }

    /// The notifications since the last call, in order.
    pub fn take_events(&mut self) -> Vec<KeyEvent> {
        std::mem::take(&mut self.events)
    }

    fn send(&mut self, command: &[impl AsRef<[u8]>], node: Node) -> Reply {
        self.node = node;
        let reply = self.dispatch(command.iter().map(|word| word.as_ref().to_vec()).collect());
        self.end_turn();
        reply
    }

    fn end_turn(&mut self) {
        self.server.end_turn();
        self.follow_log();
        let now = self.now();
        self.values.apply_arrived(now);
        self.hashes.apply_arrived(now);
        self.server.current_store().listeners.replica.iter_mut().for_each(|replica| replica.apply_arrived(now));
    }

    /// Acts on what the engine has done: forgets values, sends notifications, and breaks watches.
    fn follow_log(&mut self) {
        let delay = self.replication_delay();
        for (at, key, cause) in
            self.server.current_store().listeners.log.as_mut().map(std::mem::take).unwrap_or_default()
        {
            self.transaction.touch(key, cause);
            self.follow_fields(key, at + delay);
            let Some(cause) = cause else { continue };
            let gone = self.values.set(key, None, at + delay);
            let name = if cause == Cause::Evicted { Some("evicted") } else { cause.is_expiry().then_some("expired") };
            self.events.extend(name.zip(gone).map(|(name, gone)| KeyEvent { at, name, db: key.db, key: gone.name }));
        }
    }

    fn replication_delay(&self) -> Nanos {
        self.server.store.listeners.replica.as_ref().map_or(Nanos::ZERO, |replica| replica.delay)
    }

    fn rules(&self) -> CommandRules {
        self.server.store.model.commands
    }

    fn db(&self) -> Db {
        self.selected[self.node as usize]
    }

    fn key(&self, name: &[u8]) -> Key {
        Key { db: self.db(), id: KeyId::of_name(name) }
    }

    fn target(&self, name: &[u8]) -> Target {
        self.server.store.keyspace.target(self.key(name))
    }

    fn unix_millis(&self) -> i64 {
        UNIX_START_MILLIS + self.now().whole_millis().0 as i64
    }

    /// The key as the node being asked sees it.
    fn find(&mut self, name: &[u8], lookup: Lookup) -> Option<Entry> {
        let (key, target, now) = (self.key(name), self.target(name), self.now());
        let store = self.server.current_store();
        match &store.listeners.replica {
            Some(replica) if self.node == Node::Replica => replica.look_up(key, now),
            _ if lookup == Lookup::Use => store.access(target),
            _ => store.look_up(target),
        }
    }
}
