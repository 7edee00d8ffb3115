//! The watch of one server, a step at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::board::{News, Node, Trouble};
use super::deleted::Deleted;
use super::labels::Labels;
use super::look::{Look, observe};
use super::recorder::Recorder;
use super::remote::Server;
use super::schedule::{Difference, Pace, Schedule};
use super::steady::Steady;
use crate::diagnosis::{CauseKind, Judgement, NEGLIGIBLE_SHARE, Signs};
use crate::error::Error;
use crate::import::{Observed, Role};
use crate::metrics::doubt::{ProbeDoubt, Reason, Stop, Unlearnt};
use crate::observe::{Inventory, Learnt, Observation, Past, Probed, Pulse, probe_with};
use crate::units::Nanos;

/// The wait before each try to connect doubles, from the one to the other.
const BACKOFF: [Nanos; 2] = [Nanos::from_millis(500), Nanos::from_secs(15)];
/// A look that may search the whole table, and so delete every stale key, is made no more often.
const BETWEEN_THOROUGH_LOOKS: Nanos = Nanos::from_secs(1800);
/// Of the server's time.
const USUAL_LOOK_SECS: f64 = 0.05;

#[derive(Clone, Copy)]
pub(super) struct Options {
    pub pace: Pace,
    pub shows_names: bool,
    /// Stale keys are then meant to go, and are not put back.
    pub reclaims: bool,
}

pub(super) struct Watcher {
    pub node: Node,
    address: String,
    options: Options,
    learnt: Learnt,
    recorder: Recorder,
    deleted: Deleted,
    schedule: Schedule,
    steady: Steady,
    labels: Labels,
    /// The server just after the last look.
    looked_at: Option<Observed>,
    next_step: Nanos,
    next_record: Nanos,
    next_thorough_look: Nanos,
    backoff: Nanos,
    is_connected: bool,
    news: Vec<News>,
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<Stop> for Trouble {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl Watcher {
    pub(super) fn new(address: &str, is_of_cluster: bool, past: Past, options: Options) -> Self {
        let last_look = past.iter().rev().find_map(|record| record.sample.as_ref());
        Self {
            node: Node::default(),
            address: address.to_owned(),
            options,
            learnt: Learnt::nothing(options.shows_names),
            labels: last_look.map_or_else(Labels::default, |sample| Labels::of(sample.prefixes.keys())),
            recorder: Recorder::new(is_of_cluster.then(|| address.to_owned()), past),
            deleted: Deleted::default(),
            schedule: Schedule::default(),
            steady: Steady::default(),
            looked_at: None,
            next_step: Nanos::ZERO,
            next_record: Nanos::ZERO,
            next_thorough_look: Nanos::ZERO,
            backoff: BACKOFF[0],
            is_connected: false,
            news: Vec::new(),
        }
    }

    pub(super) fn into_past(self) -> Past {
        self.recorder.past
    }

    /// Waits for its time, and then reads INFO or takes a look.
    pub(super) fn step(&mut self, server: &mut impl Server) -> Vec<News> {
        server.sleep_until(self.next_step);
        let is_look_due = self.is_connected && self.schedule.is_due(server.now());
        let state = if is_look_due { self.look(server) } else { self.feel(server) };
        self.next_step = server.now();
        if state.is_err() {
            (self.next_step, self.backoff) = (server.now() + self.backoff, (self.backoff * 2).min(BACKOFF[1]));
            (self.is_connected, self.schedule.difference) = (false, self.schedule.difference.max(Difference::Some));
        } else if !self.schedule.is_due(server.now()) {
            (self.next_step, self.backoff) = (server.now() + self.options.pace.pulse, BACKOFF[0]);
        }
        if self.node.state.as_ref() != Some(&state) {
            self.news.insert(0, state.clone().map_or_else(News::Down, |()| News::Up));
            self.node.state = Some(state);
        }
        std::mem::take(&mut self.news)
    }

    fn feel(&mut self, server: &mut impl Server) -> Result<(), Trouble> {
        if !self.is_connected {
            server.connect()?;
        }
        let pulse = self.read(server)?;
        self.is_connected = true;
        let difference =
            self.looked_at.as_ref().map_or(Difference::Great, |then| Difference::between(then, &pulse.observed));
        self.schedule.difference = self.schedule.difference.max(difference);
        if server.now() >= self.next_record {
            let draft = self.recorder.draft(server.unix_time(), &pulse, self.deleted.missing(server.now()), None);
            self.news.extend(self.recorder.keep(draft).map(News::Recorded));
            self.next_record = server.now() + self.options.pace.record;
        }
        Ok(())
    }

    fn read(&mut self, server: &mut impl Server) -> Result<Pulse, Stop> {
        let pulse = Pulse::take(server)?;
        let has_restarted = self.recorder.read(server.unix_time(), &pulse, self.node.deleted_keys());
        self.news.extend(has_restarted.then_some(News::Restarted));
        if has_restarted || self.looked_at.as_ref().is_some_and(|then| then.role != pulse.observed.role) {
            (self.node.look, self.looked_at, self.deleted) = Default::default();
        }
        Ok(pulse)
    }

    fn look(&mut self, server: &mut impl Server) -> Result<(), Trouble> {
        let (began, expiry_rate) = (server.now(), self.recorder.expiry_rate());
        let spares_stale_keys = !self.options.reclaims && !self.takes_a_thorough_look(began);
        let options = self.options.pace.probe_options(spares_stale_keys);
        let mut probed = probe_with(server, &self.address, options, &mut self.learnt);
        self.node.deleted.fetch_add(probed.cost.deleted, Ordering::Relaxed);
        let (stop, mut cost) = (interruption(&probed), probed.cost);
        // The server's statistics cannot tell a look's SCANs from those that reclaim, which have a share of their own.
        if self.options.reclaims {
            cost.server_seconds = cost.server_seconds.min(USUAL_LOOK_SECS);
        }
        if !self.options.reclaims && stop.is_none() {
            self.deleted.correct(&mut probed, began, expiry_rate);
        }
        let memory =
            probed.before_sample().and_then(|reading| reading.memory).map_or(0.0, |memory| memory.used.0 as f64);
        let hides_much = self.deleted.missing(began).bytes > NEGLIGIBLE_SHARE * memory / 4.0;
        self.schedule.plan(&self.options.pace, server.now(), cost, hides_much.then_some(&self.deleted));
        match stop {
            // The next reading tells which it was.
            Some(Stop::FailedOver) => return self.feel(server),
            Some(stop) => return Err(stop.into()),
            None => {}
        }
        let pulse = self.read(server)?;
        self.judge(server, observe(probed.clone())?, probed, &pulse);
        if self.steady.is_in_doubt() {
            self.schedule.difference = Difference::Some;
        }
        // After a failover, a name may lead to the new primary.
        self.is_connected = pulse.observed.role != Role::Replica;
        self.looked_at = Some(pulse.observed);
        Ok(())
    }

    /// It does when memory grows, and no look that spares stale keys has found where.
    fn takes_a_thorough_look(&mut self, now: Nanos) -> bool {
        let has_unnamed =
            self.steady.causes().iter().any(|it| it.kind == CauseKind::Growth && it.finding.family.is_none());
        let is_due = has_unnamed && now >= self.next_thorough_look;
        if is_due {
            self.next_thorough_look = now + BETWEEN_THOROUGH_LOOKS;
        }
        is_due
    }

    fn judge(&mut self, server: &impl Server, mut seen: Observation, probed: Probed, pulse: &Pulse) {
        let (at, stocks) = (server.unix_time(), Inventory::by_prefix(&seen.inventory));
        let put_back = self.deleted.missing(server.now());
        self.labels.learn(&stocks);
        let sample = seen.record(at, &self.labels.apply(&stocks)).and_then(|record| record.sample);
        self.recorder.note_settings(at, seen.server.given_settings.iter().cloned().collect());
        seen.past = self.recorder.past.clone();
        seen.past.extend(self.recorder.draft(at, pulse, put_back, sample.clone()).map(Arc::new));

        let judgement = Judgement::of(&Signs::of_observation(&seen));
        let (found, mut books) = (judgement.causes(), judgement.books(&seen));
        self.news.extend((found.is_empty() && !self.steady.has_looked()).then_some(News::Clear));
        for (ended, began) in self.steady.take(&found, server.now()) {
            self.news.extend(ended.map(News::Ended).into_iter().chain(began.map(News::Began)));
        }
        let causes = self.steady.causes();
        // While a growth is held over a look that missed it, so are its figures.
        let is_held = |kind| causes.iter().any(|it| it.kind == kind) && !judgement.has(kind);
        if let Some(last) =
            self.node.look.as_ref().filter(|_| is_held(CauseKind::Growth) || is_held(CauseKind::NoTtlGrowth))
        {
            (books.trend, books.full_in) =
                (last.books.trend, last.books.full_in.map(|time| (time - (at - last.at)).max(0.0)));
        }
        self.recorder.note_causes(at, &causes);
        let draft = self.recorder.draft(at, pulse, put_back, sample);
        self.news.extend(self.recorder.keep(draft).map(News::Recorded));
        self.next_record = server.now() + self.options.pace.record;

        let has_keys = books.origin.is_some() || seen.is_of_an_empty_server();
        let prefixes = if has_keys { self.labels.apply(&books.prefixes) } else { Vec::new() };
        let lag = books.counted_stale().and_then(|stale| seen.lag(stale.keys.likely));
        self.node.look =
            Some(Arc::new(Look { at, books, prefixes, lag, causes, probed, past: self.recorder.past.clone() }));
    }
}

/// What cut a look short, so that it is of no use.
fn interruption(probed: &Probed) -> Option<Stop> {
    probed.doubts.iter().find_map(|doubt| match &doubt.reason {
        Reason::Probe(ProbeDoubt::Stopped(stop @ (Stop::Lost | Stop::TimedOut(_) | Stop::FailedOver), _))
        | Reason::Probe(ProbeDoubt::Stopped(stop, Unlearnt::Everything)) => Some(stop.clone()),
        _ => None,
    })
}
