//! The readings of INFO through a watch, as they would have been without the probe.

use std::collections::BTreeMap;

use redis::{Cmd, Value};

use super::query::{Query, field};
use crate::import::{Database, Observed, Reading, Window};
use crate::metrics::doubt::Stop;
use crate::units::{Bytes, Db, Nanos};

/// The most that the probe's buffers, as a client, change by.
const MOST_OWN_BUFFERS: f64 = 64e3;
/// The most memory that it takes in all: its buffers, its replies, and a histogram for each command that is new to the server.
const MOST_OWN_MEMORY: f64 = 512e3;

/// What the probe has added to the server's counters.
#[derive(Clone, Default)]
pub(super) struct Own {
    calls: BTreeMap<&'static str, f64>,
    input_bytes: f64,
    output_bytes: f64,
    pub hits: f64,
    pub misses: f64,
}

/// Stale keys that one call met.
pub(super) struct Deletion {
    pub at: Nanos,
    pub db: Db,
    pub keys: f64,
    pub bytes: Option<f64>,
}

/// The stale keys that the sample found.
#[derive(Clone, Copy, Default)]
pub(super) struct Backlog {
    pub keys: f64,
    pub bytes: f64,
}

struct Taken {
    at: Nanos,
    reading: Reading,
    own: Own,
}

#[derive(Default)]
pub(super) struct Series {
    pub own: Own,
    pub deletions: Vec<Deletion>,
    /// The latest INFO, as text and as it was read.
    pub text: String,
    pub latest: Option<Observed>,
    /// The index of the last reading before any key was sampled.
    pub sampled_at: usize,
    period: Option<Nanos>,
    taken: Vec<Taken>,
    /// From before the probe had taken any memory.
    untouched: Option<Reading>,
}

impl Own {
    pub(super) fn count(&mut self, queries: &[Query], commands: &[Cmd], replies: &[Value]) {
        /// What the protocol adds to each word or reply.
        const FRAME: usize = 6;
        fn length(reply: &Value) -> usize {
            FRAME
                + match reply {
                    Value::BulkString(text) => text.len(),
                    Value::Array(replies) => replies.iter().map(length).sum(),
                    _ => 0,
                }
        }
        let run = queries.iter().zip(replies).filter(|(_, reply)| !matches!(reply, Value::ServerError(_)));
        run.for_each(|(query, _)| *self.calls.entry(query.name()).or_default() += 1.0);
        let mut packed = Vec::new();
        commands.iter().for_each(|command| command.write_packed_command(&mut packed));
        self.input_bytes += packed.len() as f64;
        self.output_bytes += replies.iter().map(length).sum::<usize>() as f64;
    }

    /// Its calls by the names in `reading`, which has subcommands only from Redis 7.0 on.
    fn calls_in(&self, reading: &Reading) -> BTreeMap<String, f64> {
        let mut calls = BTreeMap::new();
        for (name, count) in &self.calls {
            let whole = name.to_lowercase().replace(' ', "|");
            let is_listed = reading.calls.as_ref().is_some_and(|listed| listed.contains_key(&whole));
            let name = if is_listed { &whole } else { whole.split('|').next().unwrap_or_default() };
            *calls.entry(name.to_owned()).or_default() += count;
        }
        calls
    }

    fn take_out_of(&self, reading: &mut Reading) {
        for (name, own) in self.calls_in(reading) {
            if let Some(listed) = reading.calls.as_mut().and_then(|listed| listed.get_mut(&name)) {
                let left = (listed.calls - own).max(0.0);
                (listed.micros, listed.calls) = (listed.micros.map(|it| it * left / listed.calls.max(1.0)), left);
            }
        }
        for (counter, own) in [
            (&mut reading.commands, self.calls.values().sum()),
            (&mut reading.input_bytes, self.input_bytes),
            (&mut reading.output_bytes, self.output_bytes),
            (&mut reading.hits, self.hits),
            (&mut reading.misses, self.misses),
        ] {
            *counter = counter.map(|all| (all - own).max(0.0));
        }
    }
}

impl Series {
    /// From now on a reading is due each `period`. Those so far only served to get ready.
    pub(super) fn begin(&mut self, period: Nanos) {
        self.taken.drain(..self.taken.len().saturating_sub(1));
        self.period = Some(period);
    }

    /// The readings so far say nothing of the server as it will be.
    pub(super) fn forget(&mut self) {
        (self.taken, self.untouched, self.latest) = Default::default();
    }

    pub(super) fn first(&self) -> Option<&Reading> {
        self.taken.first().map(|taken| &taken.reading)
    }

    /// Whether the keys' memory has risen mostly in a jump or two. Only a longer watch tells a load from the first of many batches.
    pub(super) fn has_jumped(&self) -> bool {
        const LEAST_JUMP: (f64, f64) = (64e3, 0.002);
        let levels: Vec<f64> = self.taken.iter().filter_map(|it| Some(it.reading.memory?.keys.0 as f64)).collect();
        let [first, .., last] = levels[..] else { return false };
        let jump = levels.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        jump >= LEAST_JUMP.0.max(LEAST_JUMP.1 * last) && (jump / 2.0..3.5 * jump).contains(&(last - first))
    }

    pub(super) fn next_due(&self) -> Option<Nanos> {
        Some(self.taken.last()?.at + self.period?)
    }

    /// Marks the latest reading as the one that the sample goes with, and gives it with its time.
    pub(super) fn mark_sample(&mut self) -> Option<(Nanos, Reading)> {
        self.sampled_at = self.taken.len().checked_sub(1)?;
        self.taken.last().map(|taken| (taken.at, taken.reading.clone()))
    }

    /// `own` is as it was before this INFO. Gives the seconds that the probe's commands took since the last, if the server says.
    pub(super) fn add(&mut self, at: Nanos, text: String, mut own: Own) -> Result<Option<f64>, Stop> {
        let observed = Observed::of_replies("INFO", &[&text]).map_err(|_| Stop::Unexpected("INFO"))?;
        if self.period.is_some() && ["role", "run_id"].iter().any(|name| field(&text, name) != field(&self.text, name))
        {
            return Err(Stop::FailedOver);
        }
        let reading = observed.now().clone();
        if self.taken.last().is_some_and(|last| reading.commands < last.reading.commands) {
            // The statistics were reset.
            (own, self.own) = Default::default();
        }
        self.untouched.get_or_insert_with(|| reading.clone());
        (self.text, self.latest) = (text, Some(observed));
        self.taken.push(Taken { at, reading, own });
        Ok(self.taken.last_chunk().and_then(|[from, to]| own_seconds(from, to)))
    }

    /// Whether other clients have sent anything, or keys have gone, since the sample began.
    pub(super) fn has_seen_activity(&self) -> bool {
        let state = |it: &Taken| Some((it.reading.commands? - it.own.calls.values().sum::<f64>(), it.reading.keys()?));
        let states = self.taken.get(self.sampled_at).and_then(state).zip(self.taken.last().and_then(state));
        states.is_none_or(|(then, now)| then != now)
    }

    pub(super) fn deleted(&self) -> f64 {
        self.deletions.iter().map(|deletion| deletion.keys).sum()
    }

    /// A second. The readings cannot give it, as the probe's evictions are taken out of one count and not put into the other.
    pub(super) fn keys_added(&self) -> Option<f64> {
        let [first, .., last] = &self.taken[..] else { return None };
        let added = |it: &Taken| Some(it.reading.keys()? + it.reading.evicted?);
        Some((added(last)? - added(first)? + self.deleted()) / (last.at - first.at).as_secs_f64())
    }

    /// The whole series, and the most that was put back into one reading for the keys that the probe deleted.
    pub(super) fn observed(&self, backlog: Backlog) -> Option<(Observed, Bytes)> {
        let (first, before) = (self.taken.first()?, self.taken.get(self.sampled_at)?);
        // The server would have deleted those keys itself, in the mean after the time that its backlog takes to turn over.
        let expired = before.reading.expired.zip(first.reading.expired).map_or(0.0, |(to, from)| (to - from).max(0.0));
        let turnover =
            if expired > 0.0 { expired / (before.at - first.at).as_secs_f64() / backlog.keys.max(1.0) } else { 0.0 };
        let mean_bytes = backlog.bytes / backlog.keys.max(1.0);
        let (mut readings, mut most_put_back) = (Vec::<Reading>::new(), 0.0_f64);
        for (index, taken) in self.taken.iter().enumerate() {
            let mut reading =
                Reading { at: first.reading.at + (taken.at - first.at).as_secs_f64(), ..taken.reading.clone() };
            taken.own.take_out_of(&mut reading);
            let mut bytes = 0.0;
            for deletion in self.deletions.iter().take_while(|deletion| deletion.at < taken.at) {
                let left = libm::exp(-turnover * (taken.at - deletion.at).as_secs_f64());
                put_back_keys(&mut reading, deletion.db, left * deletion.keys);
                bytes += left * deletion.bytes.unwrap_or(deletion.keys * mean_bytes);
            }
            most_put_back = most_put_back.max(bytes);
            put_back_memory(&mut reading, bytes, &first.reading, &before.reading);
            self.untouched.iter().for_each(|untouched| take_out_evictions(&mut reading, untouched));
            if let Some(last) =
                readings.last().filter(|_| taken.reading.commands >= self.taken[index - 1].reading.commands)
            {
                keep_rising(&mut reading, last);
            }
            readings.push(reading);
        }
        let mut observed = self.latest.clone()?;
        observed.readings = readings;
        let seconds: f64 = observed.intervals().map(|[from, to]| to.at - from.at).sum();
        if seconds > 0.0 {
            observed.window = Window::Between(seconds);
        }
        Some((observed, Bytes(most_put_back as u64)))
    }
}

/// By INFO commandstats. Where other clients send the same command, each call is taken to cost the same, but for SCAN.
fn own_seconds(from: &Taken, to: &Taken) -> Option<f64> {
    let (listed, own_before) = (to.reading.calls.as_ref()?, from.own.calls_in(&to.reading));
    let mut micros = 0.0;
    for (name, own) in to.own.calls_in(&to.reading) {
        let Some(now) = listed.get(&name) else { continue };
        let was = from.reading.calls.as_ref().and_then(|listed| listed.get(&name));
        let own = own - own_before.get(&name).unwrap_or(&0.0);
        let all = now.calls - was.map_or(0.0, |it| it.calls);
        let share = if name == "scan" { own } else { own / all.max(1.0) };
        micros += share.clamp(0.0, 1.0) * (now.micros? - was.and_then(|it| it.micros).unwrap_or(0.0)).max(0.0);
    }
    Some(micros / 1e6)
}

fn put_back_keys(reading: &mut Reading, db: Db, keys: f64) {
    reading.expired = reading.expired.map(|expired| (expired - keys).max(0.0));
    let was = reading.database(db);
    let Some(databases) = &mut reading.databases else { return };
    let database = Database { keys: was.keys + keys, expiring: was.expiring + keys, ..was };
    match databases.binary_search_by_key(&db, |database| database.db) {
        Ok(index) => databases[index] = database,
        Err(index) => databases.insert(index, database),
    }
}

fn put_back_memory(reading: &mut Reading, deleted: f64, first: &Reading, before_sample: &Reading) {
    let Some(memory) = &mut reading.memory else { return };
    let raised = |bytes: Bytes, by: f64| Bytes((bytes.0 as f64 + by) as u64);
    let clients = memory.clients.zip(first.memory.and_then(|it| it.clients));
    let buffers =
        clients.map_or(0.0, |(now, was)| (now.0 as f64 - was.0 as f64).clamp(-MOST_OWN_BUFFERS, MOST_OWN_BUFFERS));
    let (clients, keys) = (memory.clients.map(|it| raised(it, -buffers)), raised(memory.keys, deleted));
    // Worked out from the parts, so that they still add up.
    memory.used = memory.used + clients.unwrap_or_default() + keys - memory.clients.unwrap_or_default() - memory.keys;
    (memory.clients, memory.keys, memory.dataset) = (clients, keys, memory.dataset.map(|it| raised(it, deleted)));
    // Keys deleted here and there leave holes that the server did not have.
    if let Some(before) = before_sample.memory.filter(|_| deleted > 0.0) {
        (memory.holes, memory.unreturned) = (before.holes, before.unreturned);
    }
}

/// On a full server any client's buffers evict keys. Writes later fill that room with no eviction of their own, so the
/// probe's doing is only what is still missing from the count of keys.
fn take_out_evictions(reading: &mut Reading, untouched: &Reading) {
    let own = || {
        let (evicted, missing) = (reading.evicted? - untouched.evicted?, untouched.keys()? - reading.keys()?);
        let most = MOST_OWN_MEMORY * untouched.keys()? / untouched.memory?.keys.0.max(1) as f64;
        Some(evicted.min(missing).min(most.ceil()).max(0.0))
    };
    reading.evicted = reading.evicted.map(|evicted| evicted - own().unwrap_or(0.0));
}

/// A counter that fell would be taken for a restart.
fn keep_rising(reading: &mut Reading, last: &Reading) {
    for (counter, was) in [
        (&mut reading.commands, last.commands),
        (&mut reading.input_bytes, last.input_bytes),
        (&mut reading.output_bytes, last.output_bytes),
        (&mut reading.hits, last.hits),
        (&mut reading.misses, last.misses),
        (&mut reading.expired, last.expired),
        (&mut reading.evicted, last.evicted),
    ] {
        *counter = counter.map(|now| now.max(was.unwrap_or(0.0)));
    }
}
