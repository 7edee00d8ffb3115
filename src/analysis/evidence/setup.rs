//! What is in force at the end of a run, so that no remedy repeats it.

use serde::{Deserialize, Serialize};

use crate::model::{Model, Policy, Ranking, Reclaim, Settings, SmallIntegers, Value};
use crate::units::{Millis, Nanos};
use crate::workload::{Action, Family, Lifetime, Preload, Workload};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Setup {
    pub hz: u64,
    /// `None` in a version without the setting.
    pub effort: Option<u64>,
    /// Those of the version's `lazyfree-lazy-*` settings that are off, by the rest of their names.
    pub frees_at_once: Vec<String>,
    pub active_rehashing: bool,
    pub active_defrag: bool,
    /// The holes that defragmentation leaves alone. `None` in a build that cannot defragment.
    pub defrag_ignores: Option<u64>,
    pub cluster: bool,
    pub maxmemory: Option<u64>,
    /// What the limit that was set has beside that, for what is not keys.
    pub overhead: u64,
    pub evicts: Evicts,
    pub field_pace: FieldPace,
    pub has_pause: bool,
    pub has_fork: bool,
    pub has_scan: bool,
    pub has_trace: bool,
    /// Every key was written long enough ago to have gone stale, had it been left alone.
    pub outlasts_ttls: bool,
    /// Those that the workload describes: a log or a dump has others.
    pub families: Vec<FamilySetup>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Evicts {
    #[default]
    Nothing,
    NearestDeadline,
    KeysWithTtl,
    AnyKey,
}

/// What limits how fast stale hash fields are freed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FieldPace {
    #[default]
    Quota,
    SlotATick,
    Sampled,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FamilySetup {
    pub name: String,
    pub deadlines: Deadlines,
    /// If every key gets the same one.
    pub ttl: Option<Nanos>,
    pub has_jitter: bool,
    pub is_filled_on_miss: bool,
    pub all_fields_expire: bool,
    /// The mean memory of a key, if each is written once under a new name.
    pub bytes_of_a_new_key: Option<f64>,
    /// A family of its database whose keys live far longer, and so dilute the cycle's samples.
    pub diluted_by: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Deadlines {
    #[default]
    Spread,
    /// Many keys share one, or were loaded together.
    Bunched,
    /// It writes keys that have none.
    Missing,
}

impl Setup {
    /// Of the run on `model` that lasted until `end`.
    pub(crate) fn of(workload: &Workload, model: &str, end: Nanos) -> Self {
        let server = workload.servers.iter().find(|server| server.model.name == model).unwrap_or(workload.server());
        let mut events: Vec<_> = workload.events.iter().filter(|event| event.at < end).collect();
        events.sort_by_key(|event| event.at);
        let mut settings = server.settings.clone();
        for event in &events {
            if let Action::Set { setting, value } = &event.action {
                settings.set(server.model, setting, value).expect("it was checked when the workload was read");
            }
        }
        let has = |is_wanted: fn(&Action) -> bool| events.iter().any(|event| is_wanted(&event.action));
        let exists = |name: &str| Settings::exists_in(server.model, name);
        let lazy = [
            ("expire", settings.lazyfree_expire),
            ("eviction", settings.lazyfree_eviction),
            ("server-del", settings.lazyfree_server_del),
            ("user-del", settings.lazyfree_user_del),
        ];
        let off = lazy.into_iter().filter(|(name, is_on)| !is_on && exists(&format!("lazyfree-lazy-{name}")));
        Self {
            hz: settings.effective_hz(workload.clients.connections),
            effort: exists("active-expire-effort").then_some(settings.effort),
            frees_at_once: off.map(|(name, _)| name.to_owned()).collect(),
            active_rehashing: settings.active_rehashing,
            active_defrag: settings.defrag.enabled,
            defrag_ignores: exists("activedefrag").then_some(settings.defrag.ignore_bytes.0),
            cluster: settings.cluster_enabled,
            maxmemory: settings.maxmemory.map(|limit| limit.0),
            overhead: workload.overhead.map_or(0, |overhead| overhead.total().0),
            evicts: match settings.policy {
                Policy::NoEviction => Evicts::Nothing,
                Policy::Volatile(Ranking::Ttl) => Evicts::NearestDeadline,
                Policy::Volatile(_) => Evicts::KeysWithTtl,
                Policy::AllKeys(_) => Evicts::AnyKey,
            },
            field_pace: match server.model.fields.reclaim {
                Reclaim::Sampled => FieldPace::Sampled,
                Reclaim::InOrderBySlot if settings.cluster_enabled => FieldPace::SlotATick,
                _ => FieldPace::Quota,
            },
            has_pause: has(|action| matches!(action, Action::Pause { .. })),
            has_fork: has(|action| matches!(action, Action::Bgsave { .. })),
            has_trace: workload.input.trace.is_some(),
            outlasts_ttls: workload.outlasts_ttls(end),
            has_scan: has(|action| matches!(action, Action::Scan { .. })),
            families: workload
                .families
                .iter()
                .map(|family| FamilySetup::of(family, &workload.families, server.model))
                .collect(),
        }
    }

    /// Whether the version has this `lazyfree-lazy-*` setting, and it is off.
    pub(crate) fn frees_at_once(&self, setting: &str) -> bool {
        self.frees_at_once.iter().any(|way| setting.strip_prefix("lazyfree-lazy-") == Some(way))
    }

    pub(crate) fn family(&self, name: Option<&str>) -> Option<&FamilySetup> {
        self.families.iter().find(|family| Some(family.name.as_str()) == name)
    }
}

impl FamilySetup {
    fn of(family: &Family, all: &[Family], model: &Model) -> Self {
        const FAR_LONGER: u64 = 10;
        let lifetimes = || family.ttl.parts.iter().map(|&(_, lifetime)| lifetime);
        let has_jitter = lifetimes().any(|lifetime| family.ttl.jitter_of(lifetime) > Millis(0));
        let outlives = |other: &&Family| {
            let both = other.ttl.longest().zip(family.ttl.longest());
            other.db == family.db && both.is_some_and(|(theirs, own)| theirs.0 / FAR_LONGER >= own.0.max(1))
        };
        let bytes = |&(share, key_size, value): &(f64, u32, Value)| {
            share * model.footprint(key_size, value, SmallIntegers::Own).with_deadline.0 as f64
        };
        let is_bunched = matches!(family.preload, Preload::Fresh(1..))
            || lifetimes().any(|lifetime| matches!(lifetime, Lifetime::Shared { .. }));
        Self {
            name: family.name.clone(),
            deadlines: if family.is_written()
                && family.fields.is_none()
                && lifetimes().all(|lifetime| lifetime == Lifetime::Endless)
            {
                Deadlines::Missing
            } else if is_bunched {
                Deadlines::Bunched
            } else {
                Deadlines::Spread
            },
            ttl: match family.ttl.parts[..] {
                [(_, Lifetime::Uniform(low, high))] if low == high && !has_jitter => Some(low.into()),
                _ => None,
            },
            has_jitter,
            is_filled_on_miss: family.fill_on_miss,
            all_fields_expire: family.fields.as_ref().is_some_and(|fields| fields.ttl.expiring_share() > 0.999),
            bytes_of_a_new_key: family.population.is_none().then(|| family.shapes.iter().map(bytes).sum()),
            diluted_by: all.iter().find(outlives).map(|other| other.name.clone()),
        }
    }
}
