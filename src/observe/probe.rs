//! Watches and samples a server that the user named, lightly enough for production.
//!
//! [`query`] holds the list of commands, and [`pace`] their rate. The only change made is that of any read: stale keys
//! that are met are deleted.

mod cluster;
mod database;
mod forms;
mod keys;
mod layout;
mod link;
mod network;
mod pace;
mod pulse;
mod query;
mod reclaim;
mod revisit;
mod scan;
mod search;
mod series;
mod settings;
mod survey;
mod tally;
mod target;
#[cfg(test)]
mod tests;
mod tls;
mod transport;
mod windows;

pub(crate) use cluster::{Announcement, Primaries, probe_cluster};
pub(crate) use network::Network;
pub(crate) use pulse::{Pulse, run_id_in};
#[cfg(test)]
pub(crate) use reclaim::RECLAIM_SHARES;
pub(crate) use reclaim::Reclaimer;
pub(crate) use target::Target;
pub(crate) use tls::TlsFiles;
pub(crate) use transport::Exchange;
pub(crate) use transport::Transport;

use super::sample::{ProbeCost, Probed};
use crate::import::{Names, Observed, Role};
use crate::metrics::doubt::{ProbeDoubt, Stop, Unlearnt};
use crate::model::{ClusterLayout, Model};
use crate::units::{Db, Nanos};
use database::Deadlines;
use keys::UseKept;
use layout::Layout;
use link::Link;
use query::{Filter, Query, Window, field, optional};
use survey::{Ground, Survey};
use windows::FEWEST_TO_SAMPLE;

const SHORTEST_WATCH: Nanos = Nanos::from_secs(1);
/// Between two readings of INFO. A server's `timeout` closes a connection that is silent for long.
const READING_PERIODS: [Nanos; 2] = [Nanos::from_millis(500), Nanos::from_secs(20)];
const MOST_READINGS: u64 = 600;
/// Of measuring the largest keys.
const SHORTEST_ROUND: Nanos = Nanos::from_millis(1500);
const MOST_ROUNDS: u64 = 16;
/// In percent of the watch: until when the cycle is watched alone, and until when a good enough sample goes on.
const ALONE: u64 = 25;
const SAMPLING: u64 = 55;
/// In percent of the longest time: until when a thin sample goes on, and a pass of a search that can be finished.
const THIN_SAMPLING: u64 = 85;
const FINISHING_A_PASS: u64 = 120;
/// For looking at the windows again, and for the last measures of keys that were found late.
const TIME_TO_REVISIT: Nanos = Nanos::from_secs(4);
const TIME_TO_FOLLOW: Nanos = Nanos::from_secs(4);
/// For growth that is slow, or comes in batches. It leaves the model its time within a minute.
const LONGER_WATCH: Nanos = Nanos::from_secs(40);
/// This near its limit, the probe's own buffers could make a server evict.
const NEARLY_FULL: u64 = 1 << 20;

/// How long to look, and how hard.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ProbeOptions {
    pub watch: Nanos,
    /// However short the watch, a thin sample or a search may go on until then.
    pub longest: Nanos,
    /// Of the server's time.
    pub share: f64,
    /// Whole, and not masked.
    pub shows_names: bool,
    /// For a look that will be repeated: where stale keys matter, it deletes no more than it takes to weigh them.
    pub spares_stale_keys: bool,
    /// It will be held against earlier looks, so it also lists collections that are added to too seldom for it to see.
    pub is_for_a_history: bool,
}

impl ProbeOptions {
    /// That of a diagnosis: just under the 2% that is promised.
    pub(crate) fn of_watch(watch: Nanos) -> Self {
        let (shows_names, spares_stale_keys, is_for_a_history) = Default::default();
        Self { watch, longest: Nanos::from_secs(30), share: 0.018, shows_names, spares_stale_keys, is_for_a_history }
    }
}

/// What looks at one server pass on to the next. It holds whole names, so it is never written anywhere.
#[derive(Clone)]
pub(crate) struct Learnt {
    /// So that prefixes keep their labels.
    names: Names,
    /// A sample meets a single key only by chance, and a history would take each miss for a fall.
    large_keys: Vec<(Db, Vec<u8>)>,
}

impl Learnt {
    pub(crate) fn nothing(shows_names: bool) -> Self {
        Self { names: Names::new(shows_names), large_keys: Vec::new() }
    }
}

/// Whatever goes wrong leaves what was learnt, and a doubt. `address` names the server in reports.
pub(crate) fn probe(transport: &mut dyn Transport, address: &str, options: ProbeOptions) -> Probed {
    probe_with(transport, address, options, &mut Learnt::nothing(options.shows_names))
}

/// The same, after earlier looks.
pub(crate) fn probe_with(
    transport: &mut dyn Transport,
    address: &str,
    options: ProbeOptions,
    learnt: &mut Learnt,
) -> Probed {
    let start = transport.now();
    let options = ProbeOptions { watch: options.watch.max(SHORTEST_WATCH), ..options };
    let probed = Probed { address: address.to_owned(), ..Probed::default() };
    let mut visit = Visit { link: Link::new(transport, options.share), options, start, survey: None, learnt, probed };
    if let Err(stop) = visit.run() {
        let unknown = if visit.link.series.latest.is_none() { Unlearnt::Everything } else { Unlearnt::TheRest };
        visit.probed.doubts.push(stop.doubt(unknown));
    }
    visit.finish(start)
}

struct Visit<'a> {
    link: Link<'a>,
    options: ProbeOptions,
    /// Of the watch.
    start: Nanos,
    survey: Option<Survey>,
    learnt: &'a mut Learnt,
    probed: Probed,
}

impl Visit<'_> {
    fn run(&mut self) -> Result<(), Stop> {
        let watch = self.options.watch;
        let period = (watch / MOST_READINGS).clamp(READING_PERIODS[0], READING_PERIODS[1]);
        let first = self.read_once_loaded(period)?;
        if first.role == Role::Sentinel {
            self.probed
                .doubts
                .push(ProbeDoubt::Sentinel(settings::primaries_of_sentinel(&self.link.series.text)).into());
            return Ok(());
        }
        if first.now().memory.is_none() {
            self.probed.doubts.push(ProbeDoubt::NoFigures.into());
            return Ok(());
        }
        let ground = self.get_ready(&first)?;
        self.link.read()?;
        self.link.series.begin(period);
        match self.survey(ground, &first) {
            Err(stop @ Stop::Refused { .. }) => self.probed.doubts.push(stop.doubt(Unlearnt::SomeKeys)),
            other => other?,
        }
        // The next look on this connection starts there.
        self.link.enter(Db(0))?;
        self.link.read_at(self.start + watch)
    }

    /// A server that is loading gets half of the watch to finish in, and the watch begins then.
    fn read_once_loaded(&mut self, period: Nanos) -> Result<Observed, Stop> {
        let until = self.start + self.options.watch / 2;
        loop {
            self.link.read()?;
            let observed = self.link.series.latest.clone().ok_or(Stop::Unexpected("INFO"))?;
            if observed.now().is_loading != Some(true) {
                return Ok(observed);
            }
            self.link.series.forget();
            if self.link.now() >= until {
                return Err(Stop::Refused { command: "SCAN", code: "LOADING".to_owned() });
            }
            self.link.wait_until(self.link.now() + period)?;
            self.start = self.link.now();
        }
    }

    fn get_ready(&mut self, first: &Observed) -> Result<Ground, Stop> {
        let (link, probed) = (&mut self.link, &mut self.probed);
        probed.settings = settings::settings(link)?;
        probed.watched.listeners = settings::listeners(link, first.now(), probed.settings.is_some())?;
        probed.watched.has_second_database = settings::has_second_database(link, probed.settings.as_deref())?;
        let model = Model::nearest(first.version.as_deref().unwrap_or(Model::DEFAULT_NAME));
        let (model, _) = model.map_err(|_| Stop::Unexpected("INFO"))?;
        let is_cluster = field(&link.series.text, "cluster_enabled") == Some("1");
        link.sees_effects = first.other_product.is_none() && first.now().expired.is_some();
        if first.role == Role::Replica {
            probed.doubts.push(ProbeDoubt::Replica.into());
            if is_cluster {
                link.send(&[Query::ReadOnly])?;
            }
        } else if !link.sees_effects {
            probed.doubts.push(ProbeDoubt::Foreign.into());
        }
        let (policy, used) =
            (first.policy.as_deref().unwrap_or_default(), first.now().memory.map_or(0, |it| it.used.0));
        let ground = Ground {
            model,
            layout: match model.cluster {
                _ if first.other_product.is_some() => Layout::Opaque,
                ClusterLayout::TablesPerSlot(_) if is_cluster => Layout::even_slots(),
                _ => Layout::OneTable,
            },
            use_kept: if policy.ends_with("lfu") { UseKept::Frequency } else { UseKept::IdleTime },
            // A history sees the next nodes come.
            entries_added: if self.options.is_for_a_history { None } else { keys::entries_added(link)? },
            measures_stale_keys: link.sees_effects && first.role == Role::Primary,
            has_listeners: probed.watched.listeners.is_anyone_listening(),
            spares_stale_keys: self.options.spares_stale_keys,
            is_for_a_history: self.options.is_for_a_history,
            is_full: policy != "noeviction" && first.maxmemory().is_some_and(|limit| used + NEARLY_FULL > limit.0),
        };
        // A server makes a histogram of 24 KB for each command that is new to it, which would later look like growth.
        let mut queries = vec![Query::Scan(Window { cursor: 0, count: 1 }, Filter::NOTHING)];
        queries.extend(ground.use_kept.queries(b"ttlsim:no-such-key"));
        optional(link.look(Db(0), &queries))?;
        Ok(ground)
    }

    fn survey(&mut self, mut ground: Ground, first: &Observed) -> Result<(), Stop> {
        let (link, start, ProbeOptions { watch, longest, .. }) = (&mut self.link, self.start, self.options);
        let (revisit_time, end) = (TIME_TO_REVISIT.min(watch * (100 - SAMPLING) / 100), start + watch);
        let after = |percent: u64| (start + longest * percent / 100).max(end - revisit_time);
        let sampling = Deadlines { wanted: start + watch * SAMPLING / 100, latest: after(THIN_SAMPLING) };
        let searching = Deadlines { wanted: after(100), latest: after(FINISHING_A_PASS) };
        if matches!(ground.layout, Layout::Slots(_)) && first.now().database(Db(0)).keys >= FEWEST_TO_SAMPLE as f64 {
            ground.layout = Layout::of_slots(link, sampling.latest)?;
        }
        // Sampling takes work from the expiry cycle, so the cycle is first watched alone.
        link.read_at(start + (watch * ALONE / 100).max(SHORTEST_WATCH))?;
        let before = link.series.mark_sample().ok_or(Stop::Unexpected("INFO"))?;
        let survey = self.survey.insert(Survey::new(
            ground,
            before,
            (watch / MOST_ROUNDS).max(SHORTEST_ROUND),
            self.learnt.names.clone(),
        ));
        survey.recall(link, &self.learnt.large_keys)?;
        survey.sample(link, sampling)?;
        survey.search(link, searching)?;
        survey.follow_until(link, end - revisit_time)?;
        survey.revisit(link, link.now() + revisit_time)?;
        // Only now is it known whether growth is accounted for.
        survey.search(link, Deadlines { latest: searching.wanted, ..searching })?;
        survey.follow_to_the_end(link, searching.wanted.max(link.now() + TIME_TO_FOLLOW))?;
        let longer = start + (watch * 2).min(LONGER_WATCH);
        let is_in_doubt = link.series.has_jumped() || survey.is_worth_more_time(link, start, longer);
        if is_in_doubt && link.now() + revisit_time * 2 < longer {
            survey.follow_until(link, longer - revisit_time)?;
            survey.revisit(link, longer)?;
        }
        if link.series.has_jumped() {
            survey.follow_until(link, longer)?;
        }
        Ok(())
    }

    fn finish(self, start: Nanos) -> Probed {
        let Self { link, survey, learnt, mut probed, .. } = self;
        if let Some((observed, put_back)) =
            link.series.observed(survey.as_ref().map(Survey::backlog).unwrap_or_default())
        {
            probed.sampled_at = if survey.is_some() { link.series.sampled_at } else { observed.readings.len() - 1 };
            (probed.observed, probed.watched.put_back) = (Some(observed), put_back);
        }
        probed.watched.keys_added = link.series.keys_added();
        probed.cost = ProbeCost {
            seconds: (link.now() - start).as_secs_f64(),
            calls: link.calls,
            server_seconds: link.pacer.in_commands(),
            keys_seen: survey.as_ref().map_or(0, Survey::keys_seen),
            deleted: link.series.deleted() as u64,
        };
        survey.into_iter().for_each(|survey| *learnt = survey.finish(&link, &mut probed));
        probed
    }
}
