//! A fitted model answers only what it was checked on. This empties the rest of a run's figures.

use super::notes::Note;
use super::row::{Row, Withheld};
use crate::metrics::Metric;
use crate::metrics::doubt::{Doubt, RunDoubt, UncheckedPart};
use crate::workload::{Checked, Workload};

impl UncheckedPart {
    fn metrics(self) -> &'static [Metric] {
        use Metric::*;
        match self {
            Self::StaleMemory => &[
                StaleKeysMean,
                StaleBytesMean,
                StaleBytesPeak,
                StaleKeysEnd,
                StaleShare,
                TrueStalePercMean,
                ExpiredStalePercMean,
                ReplicaStaleKeysMean,
                ReplicaStaleBytesMean,
                MaxmemoryForStale,
                LagP50,
                LagP99,
                LagMax,
                EventLagP50,
                EventLagP99,
            ],
            Self::Memory => &[
                KeysMean,
                UsedMemoryMean,
                UsedMemoryPeak,
                RssMean,
                RssPeak,
                MaxmemoryNeeded,
                MaxmemoryAdvised,
                MaxmemoryForStale,
            ],
            Self::HitRatio => &[HitRatio],
            Self::Evictions => &[
                EvictedKeys,
                EvictedStale,
                EvictedLive,
                EvictedLiveWhileStale,
                EvictedTtlLeft,
                WritesRefused,
                WritesRefusedWhileStale,
            ],
            Self::Need => &[MaxmemoryNeeded, MaxmemoryAdvised, MaxmemoryForStale],
            Self::Habits | Self::Size => &[],
        }
    }

    /// The columns of `timeseries.csv` that go with it.
    fn series(self) -> &'static [&'static str] {
        match self {
            Self::StaleMemory => &[
                "stale_keys",
                "stale_bytes",
                "stale_bytes_peak",
                "expired_stale_perc",
                "replica_stale_keys",
                "replica_stale_bytes",
            ],
            Self::Memory => &[
                "keys",
                "keys_with_deadline",
                "used_memory",
                "no_ttl_bytes",
                "table_bytes",
                "rss",
                "used_memory_peak",
                "rss_peak",
            ],
            Self::Evictions => &["evicted_keys"],
            _ => &[],
        }
    }
}

impl Row {
    pub(super) fn withhold_unchecked(&mut self, workload: &Workload) {
        use UncheckedPart::*;
        let Some(checked @ Checked { is_changed, habits, up_to, .. }) = workload.checked else { return };
        let is_beyond = |metric| up_to.is_some_and(|most| self.summary.get(metric) > Some(most.0 as f64));
        let unfounded =
            if is_changed && !habits { Some(Habits) } else { is_beyond(Metric::UsedMemoryMean).then_some(Size) };
        let has_met_limit =
            [Metric::EvictedKeys, Metric::WritesRefused].iter().any(|&it| self.summary.get(it) > Some(0.0));
        let stands = [
            (StaleMemory, checked.stale_memory),
            (Memory, checked.memory),
            (HitRatio, checked.hit_ratio || self.summary.get(Metric::HitRatio).is_none()),
            (Evictions, checked.evictions || self.maxmemory().is_none()),
            // What a server at its limit needs is what it would hold with none.
            (Need, !is_beyond(Metric::MaxmemoryNeeded) && (habits || !has_met_limit)),
        ];
        let is_withheld = |&(part, stands): &(_, bool)| {
            !stands || (unfounded.is_some() && (part != Evictions || self.maxmemory().is_some()))
        };
        let parts: Vec<UncheckedPart> = stands.into_iter().filter(is_withheld).map(|(part, _)| part).collect();
        let as_observed = unfounded.is_none().then(|| (self.summary.clone(), self.families.clone()));
        let metrics: Vec<Metric> = parts.iter().flat_map(|part| part.metrics()).copied().collect();
        for figures in [&mut self.summary].into_iter().chain(self.families.iter_mut().map(|it| &mut it.figures)) {
            metrics.iter().for_each(|&metric| figures.unset(metric));
        }
        self.unsettled.iter_mut().filter(|_| unfounded.is_some()).for_each(|unsettled| unsettled.settled = None);
        // With no stale memory or no evictions to go by, no run is an all-clear.
        let gravest = unfounded.or([StaleMemory, Evictions].into_iter().find(|part| parts.contains(part)));
        self.doubts.extend(gravest.map(|part| Doubt { only_of: metrics, ..RunDoubt::Unchecked(part).into() }));
        self.notes.extend(
            parts
                .iter()
                .filter(|&&part| unfounded.is_none() && Some(part) != gravest)
                .map(|&part| Note::Unchecked(part)),
        );
        let are_stale_keys_belied = checked.belies_stale_keys();
        self.withheld = (!parts.is_empty()).then_some(Withheld { parts, as_observed, are_stale_keys_belied });
    }

    /// With every figure that can show a cause. `None` if the whole run rests on what was not checked.
    pub(crate) fn for_causes(&self) -> Option<Self> {
        let Some(withheld) = &self.withheld else { return Some(self.clone()) };
        let (mut summary, families) = withheld.as_observed.clone()?;
        // It shows no cause, and would only be quoted.
        if withheld.parts.contains(&UncheckedPart::HitRatio) {
            summary.unset(Metric::HitRatio);
        }
        Some(Self { summary, families, withheld: None, ..self.clone() })
    }

    pub(crate) fn withholds_series(&self, column: &str) -> bool {
        self.withheld.iter().flat_map(|it| &it.parts).any(|part| part.series().contains(&column))
    }
}
