//! What happens to a server at set times: a monitor's polls, and the workload's events.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::Server;
use crate::metrics::Mark;
use crate::request::{Expiry, Op, Request};
use crate::units::Nanos;
use crate::workload::{Action, Event, Workload};

/// More would only black out a plot.
const MOST_MARKS: usize = 200;

/// Jobs that are due together run in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Job {
    EndPause,
    EndFork,
    Start { event: usize },
    Scan { event: usize, cursor: u64, until: Option<Nanos> },
    Poll { every: Nanos },
}

pub(super) struct Agenda {
    events: Vec<Event>,
    jobs: BinaryHeap<Reverse<(Nanos, Job)>>,
    /// For each event, whether its scan is still going.
    scanning: Vec<bool>,
    fork_ends: Nanos,
    pub marks: Vec<Mark>,
}

pub(super) struct Pause {
    pub until: Nanos,
    pub reads_go_on: bool,
    /// Each request that waits, and whether it is a client's own rather than the write after a miss.
    pub held: VecDeque<(Request, bool)>,
}

impl Pause {
    pub(super) fn holds(&self, request: &Request) -> bool {
        let only_reads = request.op == Op::GetOrFill || request.op == Op::Get && request.expiry == Expiry::Keep;
        !(self.reads_go_on && only_reads)
    }
}

impl Agenda {
    pub(super) fn new(workload: &Workload) -> Self {
        let starts = workload.events.iter().enumerate().map(|(event, details)| (details.at, Job::Start { event }));
        let polls = workload.clients.poll_every.map(|every| (Nanos::ZERO, Job::Poll { every }));
        Self {
            events: workload.events.clone(),
            jobs: starts.chain(polls).map(Reverse).collect(),
            scanning: vec![false; workload.events.len()],
            fork_ends: Nanos::ZERO,
            marks: Vec::new(),
        }
    }

    pub(super) fn next_at(&self) -> Nanos {
        self.jobs.peek().map_or(Nanos::NEVER, |Reverse((at, _))| *at)
    }

    fn add(&mut self, at: Nanos, job: Job) {
        self.jobs.push(Reverse((at, job)));
    }
}

/// The first repeat after `now`: those that a busy server missed are not made up.
fn next_repeat(at: Nanos, every: Nanos, now: Nanos) -> Nanos {
    at + every * ((now - at).0 / every.0 + 1)
}

impl Server {
    /// Runs the jobs that were due when it was called.
    pub(super) fn run_agenda(&mut self) {
        let now = self.state.clock.now;
        while let Some(&Reverse((at, job))) = self.agenda.jobs.peek().filter(|Reverse((at, _))| *at <= now) {
            self.agenda.jobs.pop();
            self.catch_up();
            match job {
                Job::EndPause if self.pause.as_ref().is_some_and(|pause| pause.until <= at) => self.unpause(),
                Job::EndPause => {}
                Job::EndFork => self.state.keyspace.resizing.forked = self.agenda.fork_ends > at,
                Job::Start { event } => self.start_event(event, at),
                Job::Scan { event, cursor, until } => self.scan_step(event, cursor, until, at),
                Job::Poll { every } => {
                    self.command(|_, _| {});
                    self.agenda.add(next_repeat(at, every, now), job);
                }
            }
        }
    }

    fn start_event(&mut self, event: usize, at: Nanos) {
        let (now, Event { name, every, action, .. }) = (self.state.clock.now, self.agenda.events[event].clone());
        let mut shown_for = Nanos::ZERO;
        match action {
            Action::Pause { lasts, reads_go_on } => {
                self.pause_clients(at + lasts, reads_go_on.unwrap_or(self.state.model.commands.has_6_2_commands));
                shown_for = lasts;
            }
            Action::Failover => self.fail_over(),
            Action::Bgsave { lasts } => {
                self.state.keyspace.resizing.forked = true;
                self.agenda.fork_ends = self.agenda.fork_ends.max(at + lasts);
                self.agenda.add(at + lasts, Job::EndFork);
                shown_for = lasts;
            }
            Action::Scan { lasts, .. } => {
                if !std::mem::replace(&mut self.agenda.scanning[event], true) {
                    self.agenda.add(at, Job::Scan { event, cursor: 0, until: lasts.map(|lasts| at + lasts) });
                }
            }
            Action::Set { setting, value } => {
                self.configure(&setting, &value).expect("it was checked when the workload was read")
            }
        }
        if self.agenda.marks.len() < MOST_MARKS && at < self.state.recorder.end {
            self.agenda.marks.push(Mark { at, lasts: shown_for, label: name });
        }
        if let Some(every) = every {
            self.agenda.add(next_repeat(at, every, now), Job::Start { event });
        }
    }

    /// The client waits for each reply, so a slow server slows it down.
    fn scan_step(&mut self, event: usize, cursor: u64, until: Option<Nanos>, at: Nanos) {
        let Action::Scan { db, count, interval, .. } = self.agenda.events[event].action else { return };
        if let Some(pause) = self.pause.as_ref().filter(|pause| !pause.reads_go_on) {
            return self.agenda.add(pause.until, Job::Scan { event, cursor, until });
        }
        let cursor = self.command(|state, _| state.scan(db, cursor, count, |_| true, |_| {}));
        let next = (at + interval).max(self.state.clock.now + Nanos(1));
        if until.map_or(cursor != 0, |until| next < until) {
            self.agenda.add(next, Job::Scan { event, cursor, until });
        } else {
            self.agenda.scanning[event] = false;
        }
    }

    /// CLIENT PAUSE. A pause that is already on can only be made longer or stricter.
    pub(super) fn pause_clients(&mut self, until: Nanos, reads_go_on: bool) {
        let pause = self.pause.get_or_insert(Pause { until, reads_go_on, held: VecDeque::new() });
        pause.until = pause.until.max(until);
        pause.reads_go_on &= reads_go_on;
        self.agenda.add(until, Job::EndPause);
        self.state.paused = true;
        self.refresh();
    }

    pub(super) fn unpause(&mut self) {
        let held = self.pause.take().map(|pause| pause.held).unwrap_or_default();
        self.state.paused = false;
        self.refresh();
        for (request, is_own) in held {
            self.serve_with_care(&request, self.state.keyspace.target(request.key()), is_own);
        }
    }

    /// Promotes the replica once it has caught up. It has the whole backlog of stale keys, under its own hash seed and cursor.
    pub(super) fn fail_over(&mut self) {
        let state = &mut self.state;
        let Some(replica) = &mut state.replica else { return };
        replica.drain(state.clock.now);
        state.keyspace.swap_contents(&mut replica.keyspace);
        state.stale_estimate = 0.0;
        state.keyspace.in_use().to_vec().into_iter().for_each(|db| state.keyspace.database_mut(db).restart_cursor());
        self.start_from_keyspace();
    }

    /// CONFIG SET.
    pub(super) fn configure(&mut self, setting: &str, value: &str) -> Result<(), crate::error::Problem> {
        self.state.settings.set(self.state.model, setting, value)?;
        self.state.apply_settings();
        self.refresh();
        Ok(())
    }
}
