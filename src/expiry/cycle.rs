//! The real server's active cycle, `activeExpireCycle`, for every model: sample a database, repeat while the sample is
//! stale enough, and stop at the time limit. It keeps no average TTL.

use super::{Context, FieldCycle, Outcome, Strategy, Turn};
use crate::model::{CycleLimits, CycleRules, Reclaim, Repeat};
use crate::units::{Db, Nanos};

const DATABASES_PER_CALL: u32 = 16;

/// The time limits, and the gates on fast cycles.
#[derive(Debug, Default)]
pub(super) struct Pacing {
    /// The last cycle, of either kind, ran out of time.
    pub timed_out: bool,
    last_fast_start: Option<Nanos>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum FastCycle {
    Needed,
    Unneeded,
    /// It does not run, yet the wait for the next one starts again.
    UnneededButSpaced,
}

impl Pacing {
    /// When this turn's time is up, or `None` if it may not run.
    fn admit(&mut self, turn: Turn, now: Nanos, limits: &CycleLimits, fast: FastCycle) -> Option<Nanos> {
        if turn == Turn::Cron {
            return Some(now + limits.slow_budget);
        }
        let spaced = self.last_fast_start.is_none_or(|last| now >= last + limits.fast_budget * 2);
        if spaced && fast != FastCycle::Unneeded {
            self.last_fast_start = Some(now);
        }
        (spaced && fast == FastCycle::Needed).then_some(now + limits.fast_budget)
    }

    fn finish(&mut self, outcome: Outcome) -> Outcome {
        self.timed_out = outcome == Outcome::TimedOut;
        outcome
    }

    /// For strategies with an index: calls `step` until it has no more to do or the time is up.
    pub(super) fn drain(
        &mut self,
        turn: Turn,
        server: &mut Context<'_>,
        mut step: impl FnMut(&mut Context<'_>) -> bool,
    ) -> Outcome {
        let limits = server.limits();
        let fast = if self.timed_out { FastCycle::Needed } else { FastCycle::Unneeded };
        let Some(until) = self.admit(turn, server.now(), &limits, fast) else {
            return Outcome::Skipped;
        };
        while (0..limits.keys_per_loop).all(|_| step(server)) {
            if server.now() > until {
                return self.finish(Outcome::TimedOut);
            }
        }
        self.finish(Outcome::Finished)
    }
}

#[derive(Debug)]
pub(super) struct Cycle {
    deletes_on_access: bool,
    pacing: Pacing,
    next_db: u32,
    fields: FieldCycle,
    /// Where fields are a second job, the two take turns to go first.
    fields_go_first: bool,
}

/// One call's constants, and its count of loops over all databases.
struct Call {
    rules: CycleRules,
    limits: CycleLimits,
    until: Nanos,
    loops: u64,
    /// The kind of turn, if an ordered pass over fields comes before each database.
    field_pass: Option<Turn>,
}

impl Cycle {
    pub(super) fn with_check_on_access() -> Self {
        Self {
            deletes_on_access: true,
            pacing: Pacing::default(),
            next_db: 0,
            fields: FieldCycle::default(),
            fields_go_first: false,
        }
    }

    pub(super) fn alone() -> Self {
        Self { deletes_on_access: false, ..Self::with_check_on_access() }
    }

    fn needs_fast_cycle(&self, server: &Context<'_>) -> bool {
        // Unrepaired, the server compares its estimate, a fraction, with a percentage, which it never reaches.
        let limits = server.limits();
        self.pacing.timed_out
            || limits.repaired_fast_trigger && server.stale_estimate() * 100.0 >= limits.stale_percent as f64
    }

    /// Visits databases in turn, and says whether the time ran out. Those that never held a key are passed in one stride.
    fn visit_databases(&mut self, call: &mut Call, server: &mut Context<'_>) -> bool {
        let databases = u32::from(server.databases());
        let mut quota = if self.pacing.timed_out { databases } else { databases.min(DATABASES_PER_CALL) };
        let mut visits = if call.rules.quota_counts_empty { quota } else { databases };
        while visits > 0 && quota > 0 {
            let unused = distance_to_used(server.databases_in_use(), self.next_db, databases).min(visits);
            call.loops += if call.rules.skips_unused { 0 } else { unused.into() };
            if let Some(turn) = call.field_pass {
                self.fields.call_in_order((unused + 1).min(visits), turn, server);
            }
            visits -= unused;
            self.pass(unused, databases);
            if visits == 0 {
                break;
            }
            let db = Db(self.next_db as u16);
            visits -= 1;
            self.pass(1, databases);
            quota -= u32::from(server.expires_table(db).keys > 0);
            if call.visit(db, server) {
                return true;
            }
        }
        false
    }

    /// The first job may use all of the time. In a fast cycle, each runs only if it is behind itself.
    #[inline(never)]
    fn run_both_jobs(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        let (rules, limits) = (server.rules(), server.limits());
        let Some(until) = self.pacing.admit(turn, server.now(), &limits, FastCycle::Needed) else {
            return Outcome::Skipped;
        };
        let fields_first = self.fields_go_first;
        self.fields_go_first = !fields_first;
        let mut outcome = Outcome::Skipped;
        for is_fields in [fields_first, !fields_first] {
            let is_behind = if is_fields { self.fields.timed_out } else { self.needs_fast_cycle(server) };
            if server.now() >= until || turn == Turn::BeforeSleep && !is_behind {
                continue;
            }
            let timed_out = if is_fields {
                self.fields.run_job(until, server);
                self.fields.timed_out
            } else {
                let mut call = Call { rules, limits, until, loops: 0, field_pass: None };
                self.pacing.timed_out = self.visit_databases(&mut call, server);
                self.pacing.timed_out
            };
            outcome = if timed_out { Outcome::TimedOut } else { Outcome::Finished };
        }
        outcome
    }

    fn pass(&mut self, count: u32, databases: u32) {
        self.next_db += count;
        self.next_db -= if self.next_db >= databases { databases } else { 0 };
    }
}

fn distance_to_used(in_use: &[Db], from: u32, databases: u32) -> u32 {
    match in_use.get(in_use.partition_point(|db| u32::from(db.0) < from)) {
        Some(next) => u32::from(next.0) - from,
        None => in_use.first().map_or(databases, |first| databases - from + u32::from(first.0)),
    }
}

impl Call {
    /// Says whether the time ran out.
    fn visit(&mut self, db: Db, server: &mut Context<'_>) -> bool {
        let CycleLimits { keys_per_loop, stale_percent, loops_per_time_check, .. } = self.limits;
        loop {
            self.loops += 1;
            let table = server.expires_table(db);
            if table.keys == 0 || table.is_sparse() && !self.rules.wrap_ends_visit {
                return false;
            }
            let sample = server.sample(db, keys_per_loop);
            if server.now() > self.until && self.loops.is_multiple_of(loops_per_time_check) {
                return true;
            }
            let repeat = match self.rules.repeat {
                Repeat::OnCount => sample.expired > keys_per_loop * stale_percent / 100,
                // The server's division truncates, so the share must reach the next whole percent.
                Repeat::OnShare => sample.expired * 100 >= (stale_percent + 1) * sample.keys,
            };
            if !repeat || sample.finished_pass {
                return false;
            }
        }
    }
}

impl Strategy for Cycle {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        let field_pass = match server.fields().map(|fields| fields.reclaim()) {
            Some(Reclaim::Sampled) => return self.run_both_jobs(turn, server),
            reclaim => reclaim.map(|_| turn),
        };
        let (rules, limits) = (server.rules(), server.limits());
        let fast = match turn == Turn::Cron || self.needs_fast_cycle(server) {
            true => FastCycle::Needed,
            false if rules.spacing_gate_first => FastCycle::UnneededButSpaced,
            false => FastCycle::Unneeded,
        };
        let Some(until) = self.pacing.admit(turn, server.now(), &limits, fast) else {
            return Outcome::Skipped;
        };
        let timed_out = self.visit_databases(&mut Call { rules, limits, until, loops: 0, field_pass }, server);
        self.pacing.finish(if timed_out { Outcome::TimedOut } else { Outcome::Finished })
    }

    fn deletes_on_access(&self) -> bool {
        self.deletes_on_access
    }

    fn leaves_fields_to_server(&self) -> bool {
        false
    }

    fn wants_before_sleep(&self, server: &Context<'_>) -> bool {
        // A gate that restarts on every turn matters only if a slow cycle can end before it opens again.
        let limits = server.limits();
        let gate_matters = limits.slow_budget < limits.fast_budget * 2 || limits.repaired_fast_trigger;
        self.needs_fast_cycle(server) || self.fields.timed_out || server.rules().spacing_gate_first && gate_matters
    }
}
