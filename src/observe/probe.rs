//! Watches and samples a server that the user named, lightly enough for production.
//!
//! [`link`] holds the list of commands, and [`pace`] their rate. The only change made is that of any read: stale keys
//! that are met are deleted.

mod cluster;
mod database;
mod link;
mod live_keys;
mod pace;
mod scan;
mod spelling;
mod survey;
mod tally;
mod target;
#[cfg(test)]
mod tests;
mod transport;
mod windows;

pub(crate) use cluster::probe_cluster;
pub(crate) use target::{Target, TlsFiles};
#[cfg(test)]
pub(super) use transport::Exchange;
pub(crate) use transport::{Network, Transport};

use crate::import::{Observed, Role};
use crate::metrics::doubt::{ProbeDoubt, Stop, Unlearnt};
use crate::model::{ClusterLayout, Model, Settings};
use crate::observe::{ProbeCost, Probed};
use crate::random::Stream;
use crate::units::Nanos;
use database::{Deadlines, Scope};
use link::{Link, Query, field};
use survey::Survey;

/// However short the watch, a thin sample may go on until then.
const LONGEST_FOR_A_SAMPLE: Nanos = Nanos::from_secs(30);
/// A longer watch samples only at its end.
const ENOUGH_FOR_A_SAMPLE: Nanos = Nanos::from_secs(25);
const SHORTEST_WATCH: Nanos = Nanos::from_secs(1);

/// Whatever goes wrong leaves what was learnt, and a doubt. `address` names the server in reports.
pub(crate) fn probe(transport: &mut dyn Transport, address: &str, watch: Nanos) -> Probed {
    let start = transport.now();
    let mut session = Session {
        link: Link::new(transport),
        infos: Vec::new(),
        survey: Survey::default(),
        probed: Probed { address: address.to_owned(), ..Probed::default() },
    };
    if let Err(stop) = session.run(start, watch.max(SHORTEST_WATCH)) {
        let unknown = if session.infos.is_empty() { Unlearnt::Everything } else { Unlearnt::TheRest };
        session.probed.doubts.push(stop.doubt(unknown));
    }
    session.finish(start)
}

struct Session<'a> {
    link: Link<'a>,
    infos: Vec<Info>,
    survey: Survey,
    probed: Probed,
}

struct Info {
    text: String,
    /// How many commands had been sent before it.
    commands: u64,
}

impl Session<'_> {
    fn run(&mut self, start: Nanos, watch: Nanos) -> Result<(), Stop> {
        let first = self.read_info()?;
        self.note_build(&first);
        self.read_settings()?;
        let scope = self.scope(&first)?;
        // Sampling takes work from the expiry cycle, so the cycle is first watched alone.
        let alone = (watch / 4).max(watch.saturating_sub(ENOUGH_FOR_A_SAMPLE)).max(SHORTEST_WATCH);
        self.wait_until(start + alone)?;
        let before = self.read_info()?;
        let deadlines = Deadlines { wanted: start + watch, latest: start + watch.max(LONGEST_FOR_A_SAMPLE) };
        let mut stream = Stream::new(self.link.transport.seed(), &["probe"]);
        let mut sampled = self.survey.sample(&mut self.link, &before, scope, deadlines, &mut stream);
        if sampled.is_ok() {
            self.wait_until(deadlines.wanted)?;
            sampled = self.survey.find_growth(&mut self.link, &before);
        }
        match sampled {
            Err(stop @ Stop::Refused { .. }) => self.probed.doubts.push(stop.doubt(Unlearnt::SomeKeys)),
            other => other?,
        }
        self.wait_until(deadlines.wanted)?;
        self.read_info().map(drop)
    }

    /// What of the server's build changes how it is sampled. An unknown version is taken for a recent one.
    fn note_build(&mut self, observed: &Observed) {
        let model =
            observed.version.as_deref().and_then(|version| Model::nearest(version).ok()).map(|(model, _)| model);
        let is_on = |name: &str| field(&self.infos[0].text, name) == Some("1");
        self.survey.has_a_table_for_each_slot = is_on("cluster_enabled")
            && model.is_none_or(|model| matches!(model.cluster, ClusterLayout::TablesPerSlot(_)));
        // The release that began to queue what it propagates also made its TTLs absolute.
        self.link.queues_deletes = (is_on("aof_enabled") || is_on("repl_backlog_active"))
            && model.is_none_or(|model| !model.commands.replicates_relative_ttl);
    }

    /// A server's `timeout` closes a connection that is silent for long.
    fn wait_until(&mut self, time: Nanos) -> Result<(), Stop> {
        const LONGEST_SILENCE: Nanos = Nanos::from_secs(20);
        while time.saturating_sub(self.link.now()) > LONGEST_SILENCE {
            self.link.sleep(LONGEST_SILENCE);
            self.link.ask::<String>("INFO", Query::Info("keyspace"))?;
        }
        self.link.transport.sleep_until(time);
        Ok(())
    }

    fn read_info(&mut self) -> Result<Observed, Stop> {
        let commands = self.link.commands;
        let text: String = self.link.ask("INFO", Query::Info("default"))?;
        let observed = Observed::of_replies(&self.probed.address, &[&text]).map_err(|_| Stop::Unexpected("INFO"))?;
        self.infos.push(Info { text, commands });
        Ok(observed)
    }

    /// Each by its name, since `CONFIG GET *` would also fetch the server's passwords.
    fn read_settings(&mut self) -> Result<(), Stop> {
        let mut settings = Vec::new();
        for name in Settings::SERVER_KEYS {
            match self.link.ask::<Vec<String>>("CONFIG GET", Query::ConfigGet(name)) {
                Ok(mut pair) => settings.extend(pair.pop().map(|value| (name, value))),
                Err(Stop::Refused { .. } | Stop::Unexpected(_)) => break,
                Err(stop) => return Err(stop),
            }
        }
        self.probed.settings = Some(settings).filter(|settings| !settings.is_empty());
        Ok(())
    }

    fn scope(&mut self, observed: &Observed) -> Result<Scope, Stop> {
        if observed.role == Role::Replica {
            self.probed.doubts.push(ProbeDoubt::Replica.into());
            return Ok(Scope::LiveKeys);
        }
        if observed.other_product.is_some() {
            return Ok(Scope::LiveKeys);
        }
        let Err(stop) = self.link.try_transaction() else { return Ok(Scope::LiveAndStale) };
        let Stop::Refused { command, .. } = stop else { return Err(stop) };
        self.probed.doubts.push(stop.doubt(Unlearnt::StaleKeys));
        if command == "EXEC" {
            // Some versions leave the transaction open.
            self.link.transport.reconnect()?;
        }
        Ok(Scope::LiveKeys)
    }

    fn finish(self, start: Nanos) -> Probed {
        let Self { link, infos, mut survey, mut probed } = self;
        let texts: Vec<&str> = infos.iter().map(|info| info.text.as_str()).collect();
        // If the server's statistics were reset meanwhile, the last reading still stands.
        let observed =
            [&texts[..], &texts[texts.len().saturating_sub(1)..]].into_iter().filter(|texts| !texts.is_empty());
        probed.observed = observed.map(|texts| Observed::of_replies(&probed.address, texts)).find_map(Result::ok);
        if let (Some(observed), Some(last)) = (&mut probed.observed, infos.last()) {
            let (sample, doubts) = survey.finish(observed, link.now());
            (probed.sample, probed.doubts) = (sample, [probed.doubts, doubts].concat());
            if infos.len() > 2 {
                survey.undo_in(observed, last.commands);
            }
        }
        probed.cost = ProbeCost {
            seconds: (link.now() - start).as_secs_f64(),
            calls: link.calls,
            server_seconds: link.pacer.spent.as_secs_f64(),
            keys_seen: survey.keys_seen(),
            deleted: survey.deleted(),
        };
        probed
    }
}
