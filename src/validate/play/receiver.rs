//! Reads the replies, keeps the ledger by them, and turns each INFO into a sample.

use std::sync::mpsc;

use redis::Value;

use super::clock::Clock;
use super::commands::Due;
use super::field_ledger::FieldLedger;
use super::ledger::Ledger;
use super::names::Name;
use super::{EmptyServer, Plan, Recording};
use crate::error::Result;
use crate::metrics::{Latencies, Measurements, Metric, Sample, TimeHistogram};
use crate::request::{Op, Request};
use crate::units::{Deadline, Nanos};
use crate::validate::connection::{Incoming, Info, accepted, parsed};

/// What comes next on the connection.
pub(super) enum Awaited {
    Request(Sent),
    /// The reply to a command that is not the workload's.
    Acknowledgement,
    /// The replies to TIME and INFO.
    Sample(Nanos),
    /// No reply: count the keys that the replica should have alive at this time.
    MarkForReplica(Nanos),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Workload,
    /// The write after a read that found nothing, which is no request of its own.
    Miss,
}

pub(super) struct Sent {
    pub request: Request,
    pub serial: u32,
    pub replies: usize,
    pub at: Nanos,
    pub origin: Origin,
}

impl Sent {
    /// Records a request that took effect, with its deadline later by `slip`.
    fn enter(&self, ledger: &mut Ledger, slip: Nanos) {
        let later = |deadline: Deadline| Deadline::from_millis(deadline.millis() + slip.whole_millis().0 as i64);
        match (self.request.op, Due::of(&self.request)) {
            (Op::GetOrFill | Op::Update | Op::Field(_), _)
            | (Op::Get | Op::RenewOrFill | Op::Expire(_), Due::Unchanged) => {}
            (Op::Delete | Op::Unlink | Op::MoveOut, _) => ledger.remove(self.serial),
            (Op::Flush(_), _) => ledger.flush(Some(self.request.db)),
            (Op::FlushAll(_), _) => ledger.flush(None),
            (_, Due::Unchanged) => ledger.set_keeping_deadline(self.serial, self.at),
            (_, Due::To(deadline)) => ledger.set(self.serial, deadline.map(later)),
        }
    }
}

pub(super) struct Receiver<'a> {
    plan: &'a Plan<'a>,
    clock: Clock,
    ledger: Ledger,
    replica_ledger: Option<Ledger>,
    field_ledger: FieldLedger,
    empty: EmptyServer,
    incoming: Incoming,
    missed: mpsc::Sender<Request>,
    received: Received,
}

/// The counts and the latencies leave out the warm-up.
pub(super) struct Received {
    samples: Vec<Sample>,
    alive_on_replica: Vec<u64>,
    latencies: Latencies,
    /// How long the replies to samples waited to be read.
    read_lag: TimeHistogram,
    reads: u64,
    hits: u64,
    refused: u64,
}

impl<'a> Receiver<'a> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        clock: Clock,
        (ledger, field_ledger): (Ledger, FieldLedger),
        empty: EmptyServer,
        incoming: Incoming,
        missed: mpsc::Sender<Request>,
    ) -> Self {
        let replica_ledger = plan.workload.replication.map(|_| ledger.clone());
        let received = Received {
            samples: Vec::new(),
            alive_on_replica: Vec::new(),
            latencies: Latencies::new(plan.workload.clients.latency_window, plan.workload.warm_up),
            read_lag: TimeHistogram::default(),
            reads: 0,
            hits: 0,
            refused: 0,
        };
        Self { plan, clock, ledger, replica_ledger, field_ledger, empty, incoming, missed, received }
    }

    pub(super) fn run(mut self, awaited: mpsc::Receiver<Vec<Awaited>>) -> Result<Received> {
        for awaited in awaited.into_iter().flatten() {
            match awaited {
                Awaited::Request(sent) => self.take_replies(&sent)?,
                Awaited::Acknowledgement => drop(accepted(self.reply()?)?),
                Awaited::Sample(at) => self.take_sample(at)?,
                Awaited::MarkForReplica(at) => self
                    .received
                    .alive_on_replica
                    .extend(self.replica_ledger.as_mut().map(|ledger| ledger.count_with_deadline(at))),
            }
        }
        Ok(self.received)
    }

    /// The next reply, after any notices of eviction that precede it.
    fn reply(&mut self) -> Result<Value> {
        loop {
            match self.incoming.read()? {
                Value::Push { data, .. } => {
                    if let Some(Value::BulkString(name)) = data.last()
                        && let Some(serial) = Name::serial_of(name)
                    {
                        self.ledger.remove(serial);
                        self.replica_ledger.iter_mut().for_each(|ledger| ledger.remove(serial));
                    }
                }
                reply => return Ok(reply),
            }
        }
    }

    fn take_replies(&mut self, sent: &Sent) -> Result<()> {
        let (mut found, mut took_effect, mut refused) = (false, false, false);
        for index in 0..sent.replies {
            took_effect = match self.reply()? {
                // GET on a collection stands for any read of it: the key is looked up, and found.
                Value::ServerError(error) if error.code() == "WRONGTYPE" => true,
                Value::ServerError(error) if matches!(error.code(), "OOM" | "EXECABORT") => {
                    refused = true;
                    false
                }
                // HPEXPIREAT answers for each field, and 1 says that the deadline was set.
                Value::Array(codes) if sent.request.field().is_some() => codes == [Value::Int(1)],
                reply => !matches!(accepted(reply)?, Value::Nil | Value::Int(0)),
            };
            found |= index == 0 && took_effect;
        }
        let (request, now) = (sent.request, self.clock.now());
        if let Some(field) = request.field().filter(|field| took_effect && field.action.stores()) {
            field.expiry.deadline(request.at, None).into_iter().for_each(|deadline| self.field_ledger.add(deadline));
        }
        if took_effect {
            sent.enter(&mut self.ledger, Nanos::ZERO);
            let slip = self.plan.slip_on_replica(&request).unwrap_or_default();
            self.replica_ledger.iter_mut().for_each(|ledger| sent.enter(ledger, slip));
        }
        if !found && !refused && matches!(request.op, Op::GetOrFill | Op::RenewOrFill | Op::Update) {
            // Only a run that has ended has no sender left to take this.
            let _ = self.missed.send(Request { op: Op::Set, at: now, ..request });
        }
        if sent.origin == Origin::Workload {
            self.received.latencies.record_all([(request.at, request.at + now.saturating_sub(sent.at))].into_iter());
        }
        if request.at >= self.plan.workload.warm_up {
            let received = &mut self.received;
            received.reads += u64::from(request.op.is_read());
            received.hits += u64::from(request.op.is_read() && found);
            received.refused += u64::from(refused);
        }
        Ok(())
    }

    fn take_sample(&mut self, at: Nanos) -> Result<()> {
        let server_time = self.clock.of_server(parsed(self.reply()?)?);
        let info = Info::parse(self.reply()?)?;
        self.received.read_lag.record(self.clock.now().saturating_sub(server_time));
        let keys_with_deadline = info.keyspace_total("expires");
        let expired_fields = info.optional("expired_subkeys").or_else(|| info.optional("expired_fields"));
        let fields = expired_fields.filter(|_| self.plan.has_fields).map(|it| self.field_ledger.count(server_time, it));
        let follows_rss = self.plan.workload.rss || self.plan.setup().settings.defrag.enabled;
        let rss = info.get::<u64>("used_memory_rss")?.saturating_sub(self.empty.rss.0);
        self.received.samples.push(Sample {
            at,
            keys: info.keyspace_total("keys"),
            stale_keys: keys_with_deadline.saturating_sub(self.ledger.count_with_deadline(server_time)),
            used_memory: info.get::<u64>("used_memory")?.saturating_sub(self.empty.used_memory.0),
            expired_keys: info.get("expired_keys")?,
            time_limit_hits: info.optional("expired_time_cap_reached_count").unwrap_or(0),
            cycle_cpu_ms: info.optional("expire_cycle_cpu_milliseconds"),
            expired_stale_perc: info.optional("expired_stale_perc"),
            keys_with_deadline,
            evicted_keys: info.get("evicted_keys")?,
            fields: fields.as_ref().map(|fields| fields.stored),
            stale_fields: fields.map(|fields| fields.stale),
            rss: follows_rss.then_some(rss),
            ..Sample::default()
        });
        Ok(())
    }
}

impl Received {
    /// `keys` is how many with a deadline the replica held at each sample.
    pub(super) fn add_replica(&mut self, keys: &[u64]) {
        for ((sample, keys), alive) in self.samples.iter_mut().zip(keys).zip(&self.alive_on_replica) {
            sample.replica_stale_keys = Some(keys.saturating_sub(*alive));
        }
    }

    pub(super) fn into_recording(mut self, send_lag: TimeHistogram) -> Recording {
        let end = self.samples.last().map_or(Nanos::ZERO, |last| last.at);
        let (latency, worst) = self.latencies.finish(end, &mut self.samples);
        let mut measurements = Measurements { samples: self.samples, ..Measurements::default() };
        let summary = &mut measurements.summary;
        summary.set(Metric::RequestP99, latency.quantile(0.99).map(Nanos::as_micros_f64));
        summary.set(Metric::RequestP99Worst, worst.map(Nanos::as_micros_f64));
        summary.set(Metric::HitRatio, self.hits as f64 / self.reads as f64);
        summary.set_count(Metric::WritesRefused, self.refused);
        let client_lag = send_lag.quantile(0.99).max(self.read_lag.quantile(0.99)).unwrap_or_default();
        Recording { measurements, client_lag }
    }
}
