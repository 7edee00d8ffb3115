//! What happens to a server at set times: a monitor's polls, the workload's events, and slices of `activedefrag`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Server;
use crate::metrics::Mark;
use crate::model::Since;
use crate::units::Nanos;
use crate::workload::{Action, Event, PauseMode, Workload};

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
    Defragment,
}

pub(super) struct Agenda {
    events: Vec<Event>,
    jobs: BinaryHeap<Reverse<(Nanos, Job)>>,
    /// For each event, whether its scan is still going.
    scanning: Vec<bool>,
    fork_ends: Nanos,
    awaits_defragment: bool,
    pub marks: Vec<Mark>,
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
            awaits_defragment: false,
            marks: Vec::new(),
        }
    }

    pub(super) fn next_at(&self) -> Nanos {
        self.jobs.peek().map_or(Nanos::NEVER, |Reverse((at, _))| *at)
    }

    pub(super) fn end_pause_at(&mut self, at: Nanos) {
        self.add(at, Job::EndPause);
    }

    /// Unless a slice is already waiting for its time.
    pub(super) fn defragment_at(&mut self, at: Nanos) {
        if !std::mem::replace(&mut self.awaits_defragment, true) {
            self.add(at, Job::Defragment);
        }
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
        let now = self.store.clock.now;
        while let Some(&Reverse((at, job))) = self.agenda.jobs.peek().filter(|Reverse((at, _))| *at <= now) {
            self.agenda.jobs.pop();
            self.current_store();
            match job {
                Job::EndPause if self.pause.as_ref().is_some_and(|pause| pause.until <= at) => self.unpause(),
                Job::EndPause => {}
                Job::EndFork => self.store.change().keyspace.resizing.forked = self.agenda.fork_ends > at,
                Job::Start { event } => self.start_event(event, at),
                Job::Scan { event, cursor, until } => self.scan_step(event, cursor, until, at),
                Job::Poll { every } => {
                    self.begin_command();
                    self.store.change().listeners.resident.iter_mut().for_each(|resident| resident.count_info());
                    self.end_command();
                    self.agenda.add(next_repeat(at, every, now), job);
                }
                Job::Defragment => {
                    self.agenda.awaits_defragment = false;
                    self.defragment_slice();
                }
            }
        }
    }

    fn start_event(&mut self, event: usize, at: Nanos) {
        let (now, Event { name, every, action, .. }) = (self.store.clock.now, self.agenda.events[event].clone());
        let mut shown_for = Nanos::ZERO;
        match action {
            Action::Pause { lasts, mode } => {
                let has_modes = self.store.model.commands.release.has(Since::PAUSE_WRITE);
                self.pause_clients(
                    at + lasts,
                    mode.unwrap_or(if has_modes { PauseMode::Writes } else { PauseMode::All }),
                );
                shown_for = lasts;
            }
            Action::Failover => self.fail_over(),
            Action::Bgsave { lasts } => {
                self.store.change().keyspace.resizing.forked = true;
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
        if self.agenda.marks.len() < MOST_MARKS && at < self.store.recorder.end {
            self.agenda.marks.push(Mark { at, lasts: shown_for, label: name });
        }
        if let Some(every) = every {
            self.agenda.add(next_repeat(at, every, now), Job::Start { event });
        }
    }

    /// The client waits for each reply, so a slow server slows it down.
    fn scan_step(&mut self, event: usize, cursor: u64, until: Option<Nanos>, at: Nanos) {
        let Action::Scan { db, count, interval, .. } = self.agenda.events[event].action else { return };
        if let Some(pause) = self.pause.as_ref().filter(|pause| pause.mode == PauseMode::All) {
            return self.agenda.add(pause.until, Job::Scan { event, cursor, until });
        }
        self.begin_command();
        let cursor = self.store.change().scan(db, cursor, count, |_| true, |_| {});
        self.end_command();
        let next = (at + interval).max(self.store.clock.now + Nanos(1));
        if until.map_or(cursor != 0, |until| next < until) {
            self.agenda.add(next, Job::Scan { event, cursor, until });
        } else {
            self.agenda.scanning[event] = false;
        }
    }
}
