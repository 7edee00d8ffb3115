//! Whether a workload can be played in real time, and all that must be worked out beforehand.

use std::path::Path;

use super::cluster;
use super::field_use::FieldUse;
use super::names::Names;
use crate::error::{Error, Problem, Result, excerpt};
use crate::import::{estimate_input_keys, source_of};
use crate::model::{Policy, Settings, Value};
use crate::request::{Expiry, Op, Request, Shape, Source};
use crate::units::{Bytes, Key, Nanos, parse_count, parse_switch};
use crate::validate::Build;
use crate::workload::{ServerSetup, Workload};

const LONGEST: Nanos = Nanos::from_secs(2 * 3600);
const MOST_REQUESTS: u64 = 500_000_000;
const MOST_NAMES: usize = 50_000_000;
const LARGEST_KEY_AND_VALUE: Bytes = Bytes(256 << 20);
/// A name, its line in the ledger, and their tables' slack.
const CLIENT_BYTES_PER_NAME: u64 = 64;

/// Whether the server's active cycle runs. It is off for the `lazy` strategy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cycles {
    On,
    Off,
}

/// A workload that has passed the checks, on the first of its servers and seeds.
pub(crate) struct Plan<'a> {
    pub(super) workload: &'a Workload,
    pub(super) build: &'a Build,
    pub(super) cycles: Cycles,
    pub(super) names: Names,
    pub(super) has_collections: bool,
    pub(super) has_fields: bool,
    pub(crate) end: Nanos,
    sample_every: Nanos,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(workload: &'a Workload, build: &'a Build) -> Result<Self> {
        let mut plan = Self {
            workload,
            build,
            cycles: Cycles::On,
            names: Names::default(),
            has_collections: false,
            has_fields: false,
            end: Nanos::ZERO,
            sample_every: Nanos::ZERO,
        };
        plan.check_features()?;
        let estimate = workload.peak_keys(None) + estimate_input_keys(&workload.input);
        plan.check_size(workload.duration.unwrap_or_default(), workload.expected_requests() as u64, estimate as usize)?;
        plan.names.tags = plan.slots().map(cluster::tags_for).unwrap_or_default();
        plan.read_through()?;
        plan.sample_every = workload.sample_every.unwrap_or((plan.end / 500).rounded_up());
        Ok(plan)
    }

    pub(crate) fn switch_cycles_off(&mut self) {
        self.cycles = Cycles::Off;
    }

    pub(super) fn setup(&self) -> &'a ServerSetup {
        self.workload.server()
    }

    pub(super) fn source(&self) -> Result<Box<dyn Source>> {
        Ok(source_of(self.workload, self.workload.seeds[0])?)
    }

    /// How many slots the server owns, in cluster mode.
    pub(super) fn slots(&self) -> Option<u64> {
        self.setup().settings.cluster_enabled.then(|| cluster::slots_of_one(self.workload.shards))
    }

    /// For the primary alone: a replica follows it from outside the cluster.
    pub(super) fn cluster_config(&self) -> &'static str {
        if self.slots().is_some() { cluster::CONFIG } else { "" }
    }

    pub(super) fn evicts(&self) -> bool {
        let settings = &self.setup().settings;
        settings.maxmemory.is_some() && settings.policy != Policy::NoEviction
    }

    /// How much later than the primary's the replica's deadline is, if the request's TTL reaches it as a span.
    pub(super) fn slip_on_replica(&self, request: &Request) -> Option<Nanos> {
        let slips = matches!(request.expiry, Expiry::After(_)) && !self.build.is_at_least(7, 0);
        self.workload.replication.filter(|_| slips).map(|replication| replication.delay)
    }

    pub(crate) fn sample_every(&self) -> Nanos {
        self.sample_every
    }

    /// From time zero to the end.
    pub(super) fn sample_times(&self) -> impl Iterator<Item = Nanos> + Clone + use<> {
        let (every, end) = (self.sample_every, self.end);
        (0..=end.0.div_ceil(every.0)).map(move |index| (every * index).min(end))
    }

    /// The workload's settings, spelt as redis.conf needs them.
    pub(super) fn config(&self) -> String {
        let ServerSetup { model, settings, .. } = self.setup();
        let line = |(name, given): &(String, String)| {
            let value = match (name.as_str(), parse_count(given, 0..=u64::MAX), parse_switch(given)) {
                // The real limit is set at time zero. Any limit before then stops the sharing of integers, as it will.
                ("maxmemory", ..) => settings.maxmemory.map_or(0, |_| 1u64 << 60).to_string(),
                ("active-defrag-ignore-bytes", ..) => settings.defrag.ignore_bytes.0.to_string(),
                (_, Ok(count), _) => count.to_string(),
                (.., Ok(on)) => if on { "yes" } else { "no" }.to_owned(),
                _ => given.trim().to_lowercase().replace('_', "-"),
            };
            format!("{name} {value}\n")
        };
        let is_passed_on = |name: &str| name != "cluster-enabled" && Settings::exists_in(model, name);
        let given = self.workload.given_settings.iter().filter(|(name, _)| is_passed_on(name));
        // One connection stands for all of them, so it gets the rate of cron that they would have caused.
        let hz = settings.effective_hz(self.workload.clients.connections);
        given.map(line).chain([format!("hz {hz}\n")]).collect()
    }

    /// Refuses a run that would not fit this machine, if the server's memory is to reach `peak`.
    pub(crate) fn check_memory(&self, peak: Bytes) -> Result<()> {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let in_group = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        let available = Bytes(system.available_memory().min(in_group));
        let servers = 1 + u64::from(self.workload.replication.is_some());
        // A quarter on top for fragmentation.
        let needed = Bytes(peak.0 / 4 * 5 * servers + self.names.len() as u64 * CLIENT_BYTES_PER_NAME);
        if needed > available && available > Bytes(0) {
            let what = format!("playing it needs about {needed} of memory, and this machine has {available} free");
            return Err(self.refusal(what, "use fewer or smaller keys, or set `shards`"));
        }
        Ok(())
    }

    fn refusal(&self, what: impl Into<String>, fix: &str) -> Error {
        Problem::new(what, fix).at(&self.workload.name)
    }

    fn check_features(&self) -> Result<()> {
        let (workload, ServerSetup { model, settings, .. }) = (self.workload, self.setup());
        if let Some(event) = workload.events.first() {
            let what = format!("timed events, such as `{}`, cannot be played on a real server", excerpt(&event.name));
            return Err(self.refusal(what, "remove the [[events]]"));
        }
        let mut unpatched = Settings::defaults(model);
        for (name, value) in &workload.given_settings {
            unpatched.set(model, name, value).map_err(|problem| problem.at(&workload.name))?;
        }
        if unpatched != *settings {
            return Err(self.refusal("[cycle] changes constants that a real server has compiled in", "remove it"));
        }
        if [&workload.input.trace, &workload.input.snapshot].iter().any(|path| path.as_deref() == Some(Path::new("-")))
        {
            return Err(self.refusal("standard input cannot be read for both runs", "save it to a file"));
        }
        if self.evicts() { self.build.require(6, 0, "following evictions") } else { Ok(()) }
    }

    fn check_size(&self, duration: Nanos, requests: u64, names: usize) -> Result<()> {
        let (what, fix) = if duration > LONGEST {
            (
                format!("it lasts over the limit of {LONGEST} for playing in real time"),
                "shorten it with --set duration=10m",
            )
        } else if requests > MOST_REQUESTS {
            (
                format!("it has over the limit of {MOST_REQUESTS} requests for a real server"),
                "shorten it, or set `shards`",
            )
        } else if names > MOST_NAMES {
            (format!("it stores over the limit of {MOST_NAMES} names on a real server"), "shorten it, or set `shards`")
        } else {
            return Ok(());
        };
        Err(self.refusal(what, fix))
    }

    /// Names every key that is ever stored, and finds the end.
    fn read_through(&mut self) -> Result<()> {
        let mut source = self.source()?;
        let (mut stored, mut requests, mut count) = (Vec::new(), Vec::new(), 0);
        let mut field_use = FieldUse::default();
        loop {
            source.next_stored(&mut stored)?;
            let shapes = source.catalog().shapes();
            stored.iter().try_for_each(|key| self.name(key.key, shapes[key.shape.index()]))?;
            field_use.note_stored(&stored, source.stored_fields(), source.catalog());
            self.check_size(Nanos::ZERO, 0, self.names.len())?;
            if stored.is_empty() {
                break;
            }
        }
        loop {
            source.next_requests(&mut requests)?;
            let Some(last) = requests.last() else { break };
            let shapes = source.catalog().shapes();
            let stores = |op: Op| !(matches!(op, Op::Get | Op::Expire(_)) || op.deletes_key() || op.is_flush());
            for request in requests.iter().filter(|request| stores(request.op)) {
                self.name(request.key(), shapes[request.shape.index()])?;
            }
            requests.iter().for_each(|request| field_use.note_request(request, source.catalog()));
            count += requests.len() as u64;
            self.check_size(last.at, count, self.names.len())?;
        }
        self.end = self.workload.duration.unwrap_or_else(|| source.end());
        self.check_size(self.end, count, self.names.len())?;
        self.has_fields = field_use.has_fields();
        if self.has_fields && !self.build.model()?.0.has_field_ttls() {
            let what = format!("{} has no TTLs on hash fields", self.build);
            return Err(self.refusal(what, "use Redis 7.4, Valkey 9 or a later version"));
        }
        if self.has_fields && self.evicts() {
            let what = "eviction takes hashes whole, and then a real server's stale fields cannot be counted";
            return Err(self.refusal(what, "remove `maxmemory`"));
        }
        field_use.check().map_err(|problem| problem.at(&self.workload.name))
    }

    fn name(&mut self, key: Key, shape: Shape) -> Result<()> {
        let value = match shape.value {
            Value::Text(length) => length.into(),
            Value::Integer { .. } => 0,
            Value::Collection(collection) => {
                u64::from(collection.elements) * u64::from(collection.element_size.max(16))
            }
        };
        if Bytes(u64::from(shape.key_size) + value) > LARGEST_KEY_AND_VALUE {
            let what = format!("a key and its value are over the limit of {LARGEST_KEY_AND_VALUE} for a real server");
            return Err(self.refusal(what, "use smaller values"));
        }
        self.has_collections |= matches!(shape.value, Value::Collection(_));
        self.names.add(key, shape.key_size);
        Ok(())
    }
}
