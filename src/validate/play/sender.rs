//! Sends each request when it is due, whether or not the earlier ones have been answered.

use std::sync::mpsc::{self, RecvTimeoutError};

use redis::{Cmd, cmd};

use super::Plan;
use super::clock::Clock;
use super::commands::Commands;
use super::plan::Cycles;
use super::receiver::{Awaited, Origin, Sent};
use crate::error::{Problem, Result};
use crate::metrics::TimeHistogram;
use crate::request::{Request, Source};
use crate::units::{Bytes, Nanos};
use crate::validate::connection::{Outgoing, fault};

/// Past this, playing on would only waste the user's time.
const HOPELESS_LAG: Nanos = Nanos::from_secs(5);

/// Is told the time of each sample, and may end the run.
type AtSample<'a> = &'a mut dyn FnMut(Nanos) -> Result<()>;

enum Step {
    Request(Request),
    Sample(Nanos),
    /// What the primary holds now is what the replica will hold at this later sample.
    MarkForReplica(Nanos),
}

pub(super) struct Sender<'a> {
    plan: &'a Plan<'a>,
    clock: Clock,
    source: Box<dyn Source>,
    outgoing: Outgoing,
    /// For the commands that are queued. The receiver is told of them only when they go.
    unsent: Vec<Awaited>,
    sent: mpsc::Sender<Vec<Awaited>>,
    /// The writes that follow misses.
    fills: mpsc::Receiver<Request>,
    lag: TimeHistogram,
}

impl<'a> Sender<'a> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        clock: Clock,
        source: Box<dyn Source>,
        outgoing: Outgoing,
        sent: mpsc::Sender<Vec<Awaited>>,
        fills: mpsc::Receiver<Request>,
    ) -> Self {
        Self { plan, clock, source, outgoing, unsent: Vec::new(), sent, fills, lag: TimeHistogram::default() }
    }

    /// Returns how late each step was sent. `empty` is the server's memory with no keys.
    pub(super) fn run(mut self, empty: Bytes, at_sample: AtSample) -> Result<TimeHistogram> {
        self.wait_until(Nanos::ZERO)?;
        self.queue_setting(cmd("DEBUG").arg("SET-ACTIVE-EXPIRE").arg(u8::from(self.plan.cycles == Cycles::On)));
        if let Some(limit) = self.plan.setup().settings.maxmemory {
            self.queue_setting(cmd("CONFIG").arg("SET").arg("maxmemory").arg((empty + limit).0));
        }
        let mut observations = self.observations().into_iter().peekable();
        let mut batch = Vec::new();
        while observations.peek().is_some() {
            self.source.next_requests(&mut batch)?;
            for request in batch.iter().take_while(|request| request.at < self.plan.end) {
                while let Some((at, step)) = observations.next_if(|&(at, _)| at <= request.at) {
                    self.take(at, step, at_sample)?;
                }
                self.take(request.at, Step::Request(*request), at_sample)?;
            }
            if batch.last().is_none_or(|last| last.at >= self.plan.end) {
                observations.try_for_each(|(at, step)| self.take(at, step, at_sample))?;
            }
        }
        self.flush()?;
        Ok(self.lag)
    }

    fn observations(&self) -> Vec<(Nanos, Step)> {
        let mut steps: Vec<_> = self.plan.sample_times().map(|at| (at, Step::Sample(at))).collect();
        if let Some(replication) = self.plan.workload.replication {
            let mark = |at: Nanos| (at.saturating_sub(replication.delay), Step::MarkForReplica(at));
            steps.extend(self.plan.sample_times().map(mark));
            steps.sort_by_key(|&(at, _)| at);
        }
        steps
    }

    fn take(&mut self, at: Nanos, step: Step, at_sample: AtSample) -> Result<()> {
        self.wait_until(at)?;
        let lag = self.clock.now().saturating_sub(at);
        if lag > HOPELESS_LAG {
            let what = format!("no verdict: the client could not hold the rate, and fell {HOPELESS_LAG} behind");
            return Err(Problem::new(what, "lower the rates, or set `shards`").at(&self.plan.workload.name));
        }
        self.lag.record(lag);
        match step {
            Step::Request(request) => self.queue_request(request, Origin::Workload),
            Step::MarkForReplica(later) => self.unsent.push(Awaited::MarkForReplica(later)),
            Step::Sample(at) => {
                self.outgoing.queue(&cmd("TIME"));
                self.outgoing.queue(&cmd("INFO"));
                self.outgoing.take_count();
                self.unsent.push(Awaited::Sample(at));
                at_sample(at)?;
            }
        }
        if self.outgoing.is_full() { self.flush() } else { Ok(()) }
    }

    /// Sends fills as they come, and whatever is queued before any sleep.
    fn wait_until(&mut self, at: Nanos) -> Result<()> {
        loop {
            while let Ok(fill) = self.fills.try_recv() {
                self.queue_request(fill, Origin::Miss);
            }
            if self.clock.until(at).is_zero() {
                return Ok(());
            }
            self.flush()?;
            match self.fills.recv_timeout(self.clock.until(at)) {
                Ok(fill) => self.queue_request(fill, Origin::Miss),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(fault("its replies stopped".to_owned())),
            }
        }
    }

    fn queue_setting(&mut self, command: &Cmd) {
        self.outgoing.queue(command);
        self.acknowledge();
    }

    fn acknowledge(&mut self) {
        self.unsent.extend((0..self.outgoing.take_count()).map(|_| Awaited::Acknowledgement));
    }

    fn queue_request(&mut self, request: Request, origin: Origin) {
        self.outgoing.select(request.db);
        self.acknowledge();
        let name = self.plan.names.get(request.key());
        Commands::new(&mut self.outgoing, self.plan, self.clock, name).request(&request, self.source.catalog());
        let (replies, at) = (self.outgoing.take_count(), self.clock.now());
        self.unsent.push(Awaited::Request(Sent { request, serial: name.serial, replies, at, origin }));
    }

    fn flush(&mut self) -> Result<()> {
        if !self.unsent.is_empty() {
            self.sent.send(std::mem::take(&mut self.unsent)).map_err(|_| fault("its replies stopped".to_owned()))?;
        }
        self.outgoing.flush()
    }
}
