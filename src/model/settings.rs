//! What an operator can set, under the names of redis.conf, and the cycle's constants that a patch could change.

use super::{DefragSettings, Model, Quantum, Repeat, Since, SmallIntegers};
use crate::error::Problem;
use crate::units::{Bytes, Nanos, parse_choice, parse_count, parse_switch};

const MOST_HZ: u64 = 500;
const CLIENTS_PER_TICK: u64 = 200;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Settings {
    pub hz: u64,
    pub dynamic_hz: bool,
    pub effort: u64,
    pub active_rehashing: bool,
    pub databases: u16,
    pub lazyfree_expire: bool,
    pub lazyfree_eviction: bool,
    pub lazyfree_server_del: bool,
    pub lazyfree_user_del: bool,
    pub lazyfree_user_flush: bool,
    /// Compared with what keys add to an empty server. `None` is redis.conf's 0.
    pub maxmemory: Option<Bytes>,
    pub policy: Policy,
    pub eviction_samples: u64,
    pub eviction_tenacity: u64,
    pub lfu_log_factor: u64,
    pub lfu_decay_minutes: u64,
    pub append_only: bool,
    pub cluster_enabled: bool,
    pub defrag: DefragSettings,
    patch: CyclePatch,
}

/// Replacements for the constants that `active-expire-effort` would give.
#[derive(Debug, Clone, Default, PartialEq)]
struct CyclePatch {
    keys_per_loop: Option<u64>,
    stale_percent: Option<u64>,
    slow_percent: Option<u64>,
    fast_budget: Option<Nanos>,
    loops_per_time_check: Option<u64>,
    repaired_fast_trigger: bool,
}

/// The active cycle's constants under the settings in force.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct CycleLimits {
    /// Keys that one loop samples.
    pub keys_per_loop: u64,
    /// A sample with a greater percentage of stale keys is followed by another.
    pub stale_percent: u64,
    /// The time limit of a cycle run from cron.
    pub slow_budget: Nanos,
    /// The time limit of a cycle run before the loop sleeps.
    pub fast_budget: Nanos,
    /// The clock is read once in this many loops.
    pub loops_per_time_check: u64,
    /// A high estimate of the stale share sets off fast cycles, as it was meant to.
    pub repaired_fast_trigger: bool,
}

/// `maxmemory-policy`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    NoEviction,
    AllKeys(Ranking),
    Volatile(Ranking),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ranking {
    Lru,
    Lfu,
    /// Least recently modified.
    Lrm,
    Random,
    Ttl,
}

impl Policy {
    const NAMED: [(&str, Self); 10] = [
        ("noeviction", Self::NoEviction),
        ("allkeys-lru", Self::AllKeys(Ranking::Lru)),
        ("allkeys-lfu", Self::AllKeys(Ranking::Lfu)),
        ("allkeys-random", Self::AllKeys(Ranking::Random)),
        ("volatile-lru", Self::Volatile(Ranking::Lru)),
        ("volatile-lfu", Self::Volatile(Ranking::Lfu)),
        ("volatile-random", Self::Volatile(Ranking::Random)),
        ("volatile-ttl", Self::Volatile(Ranking::Ttl)),
        ("allkeys-lrm", Self::AllKeys(Ranking::Lrm)),
        ("volatile-lrm", Self::Volatile(Ranking::Lrm)),
    ];

    fn parse(model: &Model, text: &str) -> Result<Self, Problem> {
        let policy = parse_choice("policy", text, &Self::NAMED)?;
        if policy.ranking() == Some(Ranking::Lrm) && !model.settings.has_lrm {
            let what = format!("{} has no `{}` policy", model.name, text.trim());
            return Err(Problem::new(what, "choose another, or a model that has it, such as --model redis-8.8"));
        }
        Ok(policy)
    }

    pub(crate) fn ranking(self) -> Option<Ranking> {
        match self {
            Self::NoEviction => None,
            Self::AllKeys(ranking) | Self::Volatile(ranking) => Some(ranking),
        }
    }

    /// Whether every key needs a record of its use.
    pub(crate) fn tracks_use(self) -> bool {
        matches!(self.ranking(), Some(Ranking::Lru | Ranking::Lfu | Ranking::Lrm))
    }
}

impl Settings {
    /// The keys of `[server]` that redis.conf has too.
    pub(crate) const SERVER_KEYS: [&str; 24] = [
        "hz",
        "dynamic-hz",
        "active-expire-effort",
        "activerehashing",
        "databases",
        "lazyfree-lazy-expire",
        "lazyfree-lazy-eviction",
        "lazyfree-lazy-server-del",
        "lazyfree-lazy-user-del",
        "lazyfree-lazy-user-flush",
        "maxmemory",
        "maxmemory-policy",
        "maxmemory-samples",
        "maxmemory-eviction-tenacity",
        "lfu-log-factor",
        "lfu-decay-time",
        "appendonly",
        "cluster-enabled",
        "activedefrag",
        "active-defrag-ignore-bytes",
        "active-defrag-threshold-lower",
        "active-defrag-threshold-upper",
        "active-defrag-cycle-min",
        "active-defrag-cycle-max",
    ];

    /// The keys of `[cycle]`.
    pub(crate) const CYCLE_KEYS: [&str; 6] = [
        "keys-per-loop",
        "stale-threshold",
        "slow-budget-percent",
        "fast-budget",
        "time-check-interval",
        "repaired-fast-trigger",
    ];

    pub(crate) fn defaults(model: &Model) -> Self {
        let lazyfree = model.settings.lazyfree_by_default;
        Self {
            hz: 10,
            dynamic_hz: model.settings.has_dynamic_hz,
            effort: 1,
            active_rehashing: true,
            databases: 16,
            lazyfree_expire: lazyfree,
            lazyfree_eviction: lazyfree,
            lazyfree_server_del: lazyfree,
            lazyfree_user_del: lazyfree,
            lazyfree_user_flush: lazyfree,
            maxmemory: None,
            policy: Policy::NoEviction,
            eviction_samples: 5,
            eviction_tenacity: if model.settings.has_eviction_tenacity { 10 } else { 100 },
            lfu_log_factor: 10,
            lfu_decay_minutes: 1,
            append_only: false,
            cluster_enabled: false,
            defrag: DefragSettings::DEFAULT,
            patch: CyclePatch { repaired_fast_trigger: model.settings.fast_trigger_works, ..CyclePatch::default() },
        }
    }

    /// Those that a server reads only as it starts.
    pub(crate) const FIXED_AT_START: [&str; 2] = ["databases", "cluster-enabled"];

    /// Whether `model` has the setting of this name at all.
    pub(crate) fn exists_in(model: &Model, name: &str) -> bool {
        match name {
            "lazyfree-lazy-user-flush" => model.commands.release.has(Since::redis(6, 2)),
            "active-expire-effort" | "lazyfree-lazy-user-del" | "repaired-fast-trigger" => model.settings.has_effort,
            "dynamic-hz" => model.settings.has_dynamic_hz,
            "activedefrag" => model.allocator.quantum == Quantum::Eight,
            "maxmemory-eviction-tenacity" => model.settings.has_eviction_tenacity,
            _ => true,
        }
    }

    /// Sets one of [`Self::SERVER_KEYS`] or [`Self::CYCLE_KEYS`].
    pub(crate) fn set(&mut self, model: &Model, name: &str, text: &str) -> Result<(), Problem> {
        if name == "activedefrag" && !Self::exists_in(model, name) {
            let what = "a build on the system's jemalloc, as `allocator-quantum = 16` describes, has no `activedefrag`";
            return if parse_switch(text)? { Err(Problem::new(what, "remove one of the two")) } else { Ok(()) };
        }
        // Effort 1 is what versions without the setting do, so one file can serve every model.
        let harmless = name == "active-expire-effort" && text.trim() == "1";
        if !Self::exists_in(model, name) && !harmless {
            return Err(Problem::new(
                format!("{} has no `{name}` setting", model.name),
                "remove it, or choose a model that has it",
            ));
        }
        match name {
            "hz" => self.hz = parse_count(text, 1..=MOST_HZ)?,
            "dynamic-hz" => self.dynamic_hz = parse_switch(text)?,
            "active-expire-effort" => self.effort = parse_count(text, 1..=10)?,
            "activerehashing" => self.active_rehashing = parse_switch(text)?,
            "databases" => self.databases = parse_count(text, 1..=16_384)? as u16,
            "lazyfree-lazy-expire" => self.lazyfree_expire = parse_switch(text)?,
            "lazyfree-lazy-eviction" => self.lazyfree_eviction = parse_switch(text)?,
            "lazyfree-lazy-server-del" => self.lazyfree_server_del = parse_switch(text)?,
            "lazyfree-lazy-user-flush" => self.lazyfree_user_flush = parse_switch(text)?,
            "lazyfree-lazy-user-del" => self.lazyfree_user_del = parse_switch(text)?,
            "maxmemory" => self.maxmemory = Some(text.parse()?).filter(|&limit| limit > Bytes(0)),
            "maxmemory-policy" => self.policy = Policy::parse(model, text)?,
            "maxmemory-samples" => {
                let is_bounded = model.commands.release.has(Since::redis(7, 4).and_valkey(8, 0));
                self.eviction_samples = parse_count(text, 1..=if is_bounded { 64 } else { i32::MAX as u64 })?;
            }
            "maxmemory-eviction-tenacity" => self.eviction_tenacity = parse_count(text, 0..=100)?,
            "lfu-log-factor" => self.lfu_log_factor = parse_count(text, 0..=i32::MAX as u64)?,
            "lfu-decay-time" => self.lfu_decay_minutes = parse_count(text, 0..=i32::MAX as u64)?,
            "appendonly" => self.append_only = parse_switch(text)?,
            "cluster-enabled" => self.cluster_enabled = parse_switch(text)?,
            "keys-per-loop" => self.patch.keys_per_loop = Some(parse_count(text, 1..=100_000)?),
            "stale-threshold" => self.patch.stale_percent = Some(parse_count(text.trim_end_matches('%'), 0..=100)?),
            "slow-budget-percent" => self.patch.slow_percent = Some(parse_count(text.trim_end_matches('%'), 1..=100)?),
            "fast-budget" => self.patch.fast_budget = Some(text.parse()?),
            "time-check-interval" => self.patch.loops_per_time_check = Some(parse_count(text, 1..=65_536)?),
            "repaired-fast-trigger" => self.patch.repaired_fast_trigger = parse_switch(text)?,
            _ if self.defrag.set(name, text)? => {}
            _ => return Err(Problem::unknown("setting", name, Self::SERVER_KEYS.iter().chain(&Self::CYCLE_KEYS))),
        }
        if self.cluster_enabled && model.settings.cluster_has_one_database {
            self.databases = 1;
        }
        Ok(())
    }

    /// An LRU or LFU policy needs a clock in every object, so small integers then get objects of their own.
    pub(crate) fn small_integers(&self) -> SmallIntegers {
        if self.maxmemory.is_some() && self.policy.tracks_use() { SmallIntegers::Own } else { SmallIntegers::Shared }
    }

    pub(crate) fn usable_databases(&self) -> u16 {
        if self.cluster_enabled { 1 } else { self.databases }
    }

    /// The rate of cron with this many clients connected.
    pub(crate) fn effective_hz(&self, connections: u64) -> u64 {
        let mut hz = self.hz;
        while self.dynamic_hz && connections / hz > CLIENTS_PER_TICK && hz < MOST_HZ {
            hz = (hz * 2).min(MOST_HZ);
        }
        hz
    }

    pub(crate) fn cycle_limits(&self, model: &Model, hz: u64) -> CycleLimits {
        let (patch, extra) = (&self.patch, self.effort - 1);
        let slow_percent = patch.slow_percent.unwrap_or(25 + 2 * extra);
        CycleLimits {
            keys_per_loop: patch.keys_per_loop.unwrap_or(20 + 5 * extra),
            stale_percent: patch.stale_percent.unwrap_or(if model.cycle.repeat == Repeat::OnCount {
                25
            } else {
                10 - extra
            }),
            slow_budget: Nanos::from_micros((slow_percent * 1_000_000 / hz / 100).max(1)),
            fast_budget: patch.fast_budget.unwrap_or(Nanos::from_micros(1000 + 250 * extra)),
            loops_per_time_check: patch.loops_per_time_check.unwrap_or(16),
            repaired_fast_trigger: patch.repaired_fast_trigger,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn effort_and_hz_give_the_servers_constants() {
        let (model, _) = Model::nearest("redis-7.2").unwrap();
        let mut settings = Settings::defaults(model);
        settings.set(model, "active-expire-effort", "10").unwrap();
        let limits = settings.cycle_limits(model, 10);
        assert_eq!((limits.keys_per_loop, limits.stale_percent), (65, 1));
        assert_eq!((limits.slow_budget, limits.fast_budget), (Nanos::from_millis(43), Nanos::from_micros(3250)));
        assert_eq!([2009, 2010, 1_000_000].map(|clients| settings.effective_hz(clients)), [10, 20, 500]);
    }

    #[test]
    fn a_setting_that_the_model_lacks_is_refused_by_name() {
        for (model, name, value) in [("redis-5.0", "active-expire-effort", "5"), ("valkey-9.1", "dynamic-hz", "no")] {
            let (model, _) = Model::nearest(model).unwrap();
            let problem = Settings::defaults(model).set(model, name, value).unwrap_err();
            assert_eq!(problem.what, format!("{} has no `{name}` setting", model.name));
        }
    }
}
