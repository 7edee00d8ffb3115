//! An observation in, families of keys out: a small workload that holds no key's name and no value.

mod assumption;
mod curves;
mod family;
mod file;
mod from_info;
mod from_inventory;
mod from_log;
mod join;
mod length;
mod popularity;
mod rate;
mod reads;
mod settled;
mod ttl;
mod values;
mod written_ttls;

pub(crate) use assumption::Assumption;
pub(crate) use curves::{TtlCurve, TtlPoint};
pub(crate) use family::{Family, Role};
pub(crate) use file::Naming;

use crate::metrics::doubt::{Doubt, FitDoubt};
use crate::model::{Quantum, Settings};
use crate::observe::{Disagreement, Observation};
use crate::units::{Bytes, Nanos};
use crate::workload::{Checked, Overhead, Preload, Replication};

/// Keys whose habits are unknown may hold this share of memory, and move an answer by about as much.
const MOST_UNEXPLAINED: f64 = 0.04;

#[derive(Clone)]
pub(crate) struct Fit {
    pub families: Vec<Family>,
    pub assumptions: Vec<Assumption>,
    /// The observation's, and the fit's own. The file keeps them, so that no run of it gives an all-clear.
    pub doubts: Vec<Doubt>,
    /// The observation's, and those between a log and the other sources.
    pub disagreements: Vec<Disagreement>,
    pub overhead: Overhead,
    /// Nothing, until a run of it has been held against the observation.
    pub checked: Checked,
    /// The most memory that its names can speak for, if they come from a sample.
    pub reach: Option<Bytes>,
    /// Whether habits that were seen hold nearly all of its memory.
    pub knows_habits: bool,
    duration: Nanos,
    warm_up: Nanos,
    /// The keys of `[server]`.
    settings: Vec<(String, String)>,
    connections: u64,
    replication: Option<Replication>,
}

impl Fit {
    /// `None` where the sources show no keys, or are of a product that has no model.
    pub(crate) fn of(observation: &Observation) -> Option<Self> {
        let Observation { server, inventory, traffic, implied, readings, .. } = observation;
        if readings.as_ref().is_some_and(|readings| readings.other_product.is_some()) {
            return None;
        }
        let mut fit = Self {
            families: Vec::new(),
            assumptions: Vec::new(),
            doubts: observation.doubts.clone(),
            disagreements: observation.disagreements.clone(),
            overhead: overhead(observation),
            checked: Checked::default(),
            reach: None,
            knows_habits: false,
            duration: Nanos::ZERO,
            warm_up: Nanos::ZERO,
            settings: Vec::new(),
            connections: server.clients.connections,
            replication: server.replication,
        };
        inventory.iter().for_each(|inventory| fit.add_inventory(inventory, observation));
        if let Some(traffic) = traffic {
            fit.join_log(traffic, observation);
        }
        if let Some((implied, readings)) = implied.as_ref().zip(readings.as_ref()).filter(|_| fit.families.is_empty()) {
            fit.add_implied(implied, readings, server.server().model);
        }
        if fit.families.is_empty() {
            return None;
        }
        fit.add_other_traffic(observation);
        fit.take_settings(observation);
        fit.set_length(observation);
        let bytes = |it: &Family| it.keys_at_start() * it.values.mean_bytes(!it.ttl.is_none(), server.server().model);
        let unexplained: f64 = fit.families.iter().filter(|it| it.is_unexplained()).map(bytes).sum();
        let are_filling = fit.families.iter().any(|it| it.role == Role::Filling);
        fit.knows_habits =
            !are_filling && unexplained <= MOST_UNEXPLAINED * fit.families.iter().map(bytes).sum::<f64>();
        let has_fields = observation.dump.as_ref().is_some_and(|about| about.hashes_with_deadlines > 0);
        if has_fields || traffic.as_ref().is_some_and(|traffic| traffic.sets_field_ttls) {
            fit.doubts.push(FitDoubt::FieldTtlsLeftOut.into());
        }
        Some(fit)
    }

    /// Starting empty and lasting as long as a log, to set beside a replay of it.
    pub(crate) fn as_logged(&self, length: Nanos) -> Self {
        let mut fit = Self { duration: length, warm_up: Nanos::ZERO, ..self.clone() };
        fit.families
            .iter_mut()
            .filter(|it| it.preload == Preload::Steady)
            .for_each(|it| it.preload = Preload::Fresh(0));
        fit
    }

    pub(crate) fn unexplained_prefixes(&self) -> Vec<&str> {
        let unexplained = self.families.iter().filter(|it| it.is_unexplained());
        let mut prefixes: Vec<&str> = unexplained.filter_map(|family| family.prefix.as_deref()).collect();
        prefixes.sort_unstable();
        prefixes.dedup();
        prefixes
    }

    /// The share of the server's reads that no family sends.
    pub(crate) fn unexplained_reads(&self, observation: &Observation) -> Option<f64> {
        let sent: f64 = self.families.iter().map(|family| family.reads.mean()).sum();
        observation.read_rate().map(|all| if all > 0.0 { (1.0 - sent / all).max(0.0) } else { 0.0 })
    }

    /// Whether reads create or renew any of its keys.
    pub(crate) fn reads_keep_keys(&self) -> bool {
        self.families.iter().any(|family| family.fills_on_miss || family.renews_on_read)
    }

    /// Whether keys with no TTL are added without end.
    pub(crate) fn grows(&self) -> bool {
        self.families
            .iter()
            .any(|it| it.role == Role::Filling || (it.ttl.is_none() && it.names.is_none() && it.writes.mean() > 0.0))
    }

    fn assume(&mut self, assumption: Assumption) {
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    /// The server's own.
    fn take_settings(&mut self, observation: &Observation) {
        let (server, setup) = (&observation.server, observation.server.server());
        self.set("model", setup.model.name);
        self.settings.extend(server.given_settings.iter().cloned());
        if setup.model.allocator.quantum == Quantum::Sixteen {
            self.set("allocator-quantum", 16);
        }
        let Some(readings) = &observation.readings else { return };
        if readings.version.is_none() && observation.dump.is_none() {
            self.assume(Assumption::Model(setup.model.name));
        }
        let is_raised = setup.settings.effective_hz(server.clients.connections) > setup.settings.hz;
        if is_raised
            && readings.effective_hz == Some(setup.settings.hz)
            && Settings::exists_in(setup.model, "dynamic-hz")
        {
            self.set("dynamic-hz", "no");
        }
        let is_config_seen = observation.visit.as_ref().is_some_and(|visit| !visit.is_config_refused);
        if !is_config_seen && server.given_settings.iter().all(|(name, _)| name != "active-expire-effort") {
            self.assume(Assumption::DefaultSettings);
        }
    }

    fn set(&mut self, key: &str, value: impl ToString) {
        self.settings.retain(|(known, _)| known != key);
        self.settings.push((key.to_owned(), value.to_string()));
    }
}

/// As measured, where INFO shows memory. A backlog counts at its full size, which it reaches in time.
fn overhead(observation: &Observation) -> Overhead {
    let usual = observation.server.overhead_of(observation.server.server().model.name);
    let Some((readings, memory)) = observation.readings.as_ref().and_then(|it| Some((it, it.now().memory?))) else {
        return usual;
    };
    let counted = (memory.used - memory.keys).0.saturating_sub(memory.not_counted.unwrap_or_default().0);
    let (empty_server, backlog) =
        (memory.startup.map_or(counted, |it| it.0.min(counted)), memory.backlog.unwrap_or_default().0);
    let buffers = (counted - empty_server).saturating_sub(backlog);
    Overhead { empty_server, buffers, backlog: backlog.max(readings.backlog_size.map_or(usual.backlog, |size| size.0)) }
}
