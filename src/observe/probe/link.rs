//! A paced connection to a user's server. It can send only a [`Query`], keeps count of its own effects, and reads INFO
//! at regular times whenever it waits.

use redis::{Cmd, FromRedisValue, Value};

use super::pace::Pacer;
use super::query::{Change, Query, optional};
use super::series::{Deletion, Series};
use super::transport::{Exchange, Transport};
use crate::metrics::doubt::Stop;
use crate::units::{Db, Nanos};

pub(super) struct Link<'a> {
    pub transport: &'a mut dyn Transport,
    pub pacer: Pacer,
    pub series: Series,
    /// Whether INFO can show what a call did. A proxy's or another product's cannot.
    pub sees_effects: bool,
    /// Round trips so far.
    pub calls: u64,
    selected: Db,
    has_command_statistics: bool,
}

/// The replies to some queries, and what INFO stats showed before and after them.
pub(super) struct Answers {
    pub replies: Vec<Value>,
    pub stats: Change,
    /// The stale keys that they met.
    pub deleted: f64,
    /// No other client's command came between, and nothing was evicted.
    pub is_undisturbed: bool,
}

impl<'a> Link<'a> {
    pub(super) fn new(transport: &'a mut dyn Transport, share: f64) -> Self {
        let pacer = Pacer::new(share, transport.now());
        let series = Series::default();
        Self { transport, pacer, series, sees_effects: false, calls: 0, selected: Db(0), has_command_statistics: true }
    }

    pub(super) fn now(&self) -> Nanos {
        self.transport.now()
    }

    pub(super) fn wait_until(&mut self, time: Nanos) -> Result<(), Stop> {
        while let Some(due) = self.series.next_due().filter(|&due| due <= time.max(self.now())) {
            self.transport.sleep_until(due);
            self.read()?;
            if self.now() >= time {
                return Ok(());
            }
        }
        self.transport.sleep_until(time);
        Ok(())
    }

    /// Waits for the last reading that is due by `time`, or else for the next.
    pub(super) fn read_at(&mut self, time: Nanos) -> Result<(), Stop> {
        loop {
            self.wait_until(self.series.next_due().unwrap_or(time))?;
            if self.series.next_due().is_none_or(|due| due > time) {
                return Ok(());
            }
        }
    }

    /// Waits until the pacer allows another step of a few calls. False if `deadline` comes first.
    pub(super) fn is_ready_by(&mut self, deadline: Nanos) -> Result<bool, Stop> {
        while self.now() < deadline {
            // A reading may change what is owed.
            let until = self.pacer.next_call().min(deadline);
            self.wait_until(self.series.next_due().map_or(until, |due| due.min(until)))?;
            if self.pacer.next_call() <= self.now() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds a reading to the series.
    pub(super) fn read(&mut self) -> Result<(), Stop> {
        let queries = [Query::Info("default"), Query::Info("commandstats")];
        let own = self.series.own.clone();
        let mut replies = self.send(&queries[..1 + usize::from(self.has_command_statistics)])?.into_iter();
        let mut text: String = queries[0].read(replies.next().unwrap_or(Value::Nil))?;
        let statistics = replies.next().map(|reply| optional(queries[1].read::<String>(reply))).transpose()?.flatten();
        self.has_command_statistics = statistics.is_some();
        // Some products give all of INFO, whatever section is asked for.
        text.extend(statistics.iter().flat_map(|it| it.split_inclusive('\n')).filter(|it| it.starts_with("cmdstat_")));
        let seconds = self.series.add(self.now(), text, own)?;
        seconds.into_iter().for_each(|seconds| self.pacer.settle(seconds));
        Ok(())
    }

    /// One query that meets no key.
    pub(super) fn ask<T: FromRedisValue>(&mut self, query: Query) -> Result<T, Stop> {
        query.read(self.send(&[query])?.remove(0))
    }

    /// One round trip of queries that meet no key.
    pub(super) fn send(&mut self, queries: &[Query]) -> Result<Vec<Value>, Stop> {
        let commands: Vec<Cmd> = queries.iter().map(|query| query.command()).collect();
        self.calls += 1;
        let Exchange { replies, took } = self.transport.exchange(&commands)?;
        self.pacer.charge(took, queries.len(), self.now());
        self.series.own.count(queries, &commands, &replies);
        Ok(replies)
    }

    /// One round trip of queries about the keys of `db`, between two readings of INFO stats.
    ///
    /// A server runs a short pipeline without a break. Unlike a transaction, that works over `maxmemory` too, and does
    /// not send a replica one MULTI with the DELs of several slots.
    pub(super) fn look(&mut self, db: Db, queries: &[Query]) -> Result<Answers, Stop> {
        self.enter(db)?;
        let bracket = &[Query::Info("stats")][..usize::from(self.sees_effects)];
        let mut replies = self.send(&[bracket, queries, bracket].concat())?;
        let mut stats = Change { before: String::new(), after: String::new() };
        if let [query] = bracket {
            stats.after = query.read(replies.remove(replies.len() - 1))?;
            stats.before = query.read(replies.remove(0))?;
        }
        let (deleted, at) = (stats.rise("expired_keys").max(0.0), self.now());
        self.series.own.hits += stats.rise("keyspace_hits").max(0.0);
        self.series.own.misses += stats.rise("keyspace_misses").max(0.0);
        self.series.deletions.extend((deleted > 0.0).then_some(Deletion { at, db, keys: deleted, bytes: None }));
        let is_undisturbed =
            stats.rise("total_commands_processed") <= (queries.len() + 1) as f64 && stats.rise("evicted_keys") == 0.0;
        Ok(Answers { replies, stats, deleted, is_undisturbed })
    }

    pub(super) fn enter(&mut self, db: Db) -> Result<(), Stop> {
        if self.selected != db {
            self.ask::<Value>(Query::Select(db))?;
            self.selected = db;
        }
        Ok(())
    }
}
