//! An observation in, families of keys out: a small workload that holds no key's name and no value.

mod assumption;
mod family;
mod file;
mod from_info;
mod from_inventory;
mod from_log;
mod join;
mod length;
mod popularity;
mod rate;
mod values;
mod written_ttls;

pub(crate) use assumption::Assumption;
pub(crate) use family::{Family, Role};
pub(crate) use file::Naming;

use crate::metrics::doubt::{Doubt, FitDoubt};
use crate::model::{Quantum, Settings};
use crate::observe::{Disagreement, Observation};
use crate::units::{Bytes, Nanos};
use crate::workload::{Preload, Replication};

#[derive(Clone)]
pub(crate) struct Fit {
    pub families: Vec<Family>,
    pub assumptions: Vec<Assumption>,
    /// The observation's, and the fit's own. The file keeps them, so that no run of it gives an all-clear.
    pub doubts: Vec<Doubt>,
    /// The observation's, and those between a log and the other sources.
    pub disagreements: Vec<Disagreement>,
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

    fn assume(&mut self, assumption: Assumption) {
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    /// The server's own, but for the limit as keys meet it.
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
        let memory = readings.now().memory.unwrap_or_default();
        let others = Bytes((memory.used - memory.keys).0.saturating_sub(memory.not_counted.unwrap_or_default().0));
        if let Some(limit) = setup.settings.maxmemory.filter(|&limit| limit > others) {
            self.set("maxmemory", (limit - others).0);
            self.assume(Assumption::LimitOfKeys { limit, others });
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
