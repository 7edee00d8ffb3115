//! What is over too soon for a miniature to show: storms of deadlines, spikes of traffic, and events.

use super::miniatures::{Miniatures, small_latency_window};
use crate::metrics::{BurstKind, Measurements, Sample};
use crate::units::{Millis, Nanos};
use crate::workload::{Action, Family, Lifetime, Preload, Shrink, Workload};

/// Fewer of a database's keys than this hardly move the share of stale ones that its cycle samples.
const LEAST_SHARE: f64 = 0.03;

#[derive(Debug, Clone)]
pub(super) struct Burst {
    pub kind: BurstKind,
    pub family: Option<String>,
    pub at: Nanos,
    pub lasts: Nanos,
    /// That go stale in it, and their bytes.
    pub keys: f64,
    pub bytes: f64,
    /// How many times it comes after the warm-up.
    pub times: u64,
    pub holds_clients: bool,
}

impl Burst {
    fn new(kind: BurstKind, at: Nanos, lasts: Nanos) -> Self {
        Self { kind, family: None, at, lasts, keys: 0.0, bytes: 0.0, times: 1, holds_clients: false }
    }

    /// Its last whole repeat, by when the most has built up.
    fn repeating(self, every: Option<Nanos>, workload: &Workload, end: Nanos) -> Self {
        let Some(every) = every else { return self };
        let repeats = end.saturating_sub(self.at + Nanos(1)).0 / every.0;
        let in_warm_up = workload.warm_up.saturating_sub(self.at).0.div_ceil(every.0);
        let is_cut_short = repeats > in_warm_up && self.at + every * repeats + every / 2 > end;
        let at = self.at + every * (repeats - u64::from(is_cut_short));
        Self { at, times: (repeats + 1).saturating_sub(in_warm_up), ..self }
    }
}

/// Those after the warm-up, events first and then the densest. `measured` is the miniature's result, enlarged.
pub(super) fn find(miniatures: &Miniatures, measured: &Measurements) -> Vec<Burst> {
    let (workload, shrink) = (&miniatures.workload, miniatures.shrink);
    let end = measured.samples.last().map_or(Nanos::ZERO, |last| last.at);
    let brief = shrink.run.full_time(small_latency_window(workload, shrink.run) * 3);
    let holdings = workload.holdings();
    let mut bursts = of_events(workload, end);
    for (family, holding) in workload.families.iter().zip(&holdings) {
        let neighbours = workload.families.iter().zip(&holdings).filter(|(other, _)| other.db == family.db);
        let with_deadline: f64 = neighbours.map(|(other, it)| it.keys * other.ttl.expiring_share()).sum();
        let storms =
            storms(workload, family, end).into_iter().filter(|it| it.keys >= LEAST_SHARE * with_deadline.max(1.0));
        bursts.extend(storms.chain(spikes(workload, family, end)).map(|burst| Burst {
            family: Some(family.name.clone()),
            bytes: burst.keys * holding.key_bytes,
            ..burst
        }));
    }
    bursts.retain(|burst| burst.at < end && burst.at + burst.lasts >= workload.warm_up);
    bursts.retain(|burst| burst.lasts < brief || burst.holds_clients);
    if bursts.is_empty() {
        bursts.extend(seen_in(&measured.samples, shrink).filter(|it| it.at + it.lasts > workload.warm_up));
    }
    let in_a_window =
        |it: &Burst| it.keys * (workload.clients.latency_window.as_secs_f64() / it.lasts.as_secs_f64()).min(1.0);
    let rank = |it: &Burst| (it.holds_clients, matches!(it.kind, BurstKind::Event(_)), in_a_window(it) as u64);
    bursts.sort_by_key(|burst| std::cmp::Reverse(rank(burst)));
    bursts
}

/// How many the workload's text shows, of any size.
pub(super) fn count(workload: &Workload) -> usize {
    let end = workload.duration.unwrap_or_default();
    let of_families =
        workload.families.iter().flat_map(|it| [storms(workload, it, end), spikes(workload, it, end)]).flatten();
    of_events(workload, end)
        .into_iter()
        .chain(of_families)
        .filter(|it| (workload.warm_up..end).contains(&it.at))
        .count()
}

fn of_events(workload: &Workload, end: Nanos) -> Vec<Burst> {
    let bursts = workload.events.iter().filter_map(|event| {
        let burst = Burst::new(BurstKind::Event(event.name.clone()), event.at, Nanos::ZERO);
        let burst = match event.action {
            Action::Pause { lasts, .. } => Burst { lasts, holds_clients: true, ..burst },
            Action::Failover | Action::Set { .. } => burst,
            Action::Bgsave { .. } | Action::Scan { .. } => return None,
        };
        Some(burst.repeating(event.every, workload, end))
    });
    bursts.collect()
}

/// Keys that share a deadline, or were stored together and have nearly the same TTL.
fn storms(workload: &Workload, family: &Family, end: Nanos) -> Vec<Burst> {
    let mut storms = Vec::new();
    for &(share, lifetime) in &family.ttl.parts {
        let storm = |at: Millis, spread: Millis, keys: f64| Burst {
            keys: keys * share,
            ..Burst::new(
                BurstKind::Storm(Some(family.name.clone())),
                at.into(),
                (spread + family.ttl.jitter_of(lifetime)).into(),
            )
        };
        match lifetime {
            Lifetime::Shared { at, every } => {
                storms.push(storm(at, Millis(0), family.preloaded_keys() + family.names_written(at.into())));
                if let Some(every) = every {
                    let later = storm(at + every, Millis(0), family.names_written(every.into()));
                    storms.push(later.repeating(Some(every.into()), workload, end));
                }
            }
            Lifetime::Uniform(low, high) => {
                let spread = Millis(high.0 - low.0);
                if let Preload::Fresh(keys) = family.preload {
                    storms.push(storm(low, spread, keys as f64));
                }
                for spike in family.creating_rates().filter_map(|rate| rate.highest_spike(end)) {
                    let keys = spike.step.per_second * spike.step.lasts.as_secs_f64();
                    let storm = storm(low + spike.at.whole_millis(), spread + spike.step.lasts.whole_millis(), keys);
                    storms.push(storm.repeating(spike.every, workload, end));
                }
            }
            Lifetime::Endless | Lifetime::Exponential(_) => {}
        }
    }
    storms
}

fn spikes(workload: &Workload, family: &Family, end: Nanos) -> Vec<Burst> {
    let spikes = family.rates().into_iter().filter_map(|rate| rate.highest_spike(end));
    spikes
        .map(|it| {
            Burst::new(BurstKind::Spike(family.name.clone()), it.at, it.step.lasts).repeating(it.every, workload, end)
        })
        .collect()
}

/// The largest storm that the workload's text does not show, as in a snapshot: far more keys go than just before and after.
fn seen_in(samples: &[Sample], shrink: Shrink) -> Option<Burst> {
    const APART: usize = 8;
    /// Fewer of the miniature's keys may go together by chance.
    const FEWEST_KEYS: u64 = 30;
    let gone: Vec<u64> = samples.windows(2).map(|pair| pair[1].expired_keys - pair[0].expired_keys).collect();
    let is_storm = |&index: &usize| {
        let around =
            |range: std::ops::Range<usize>| gone[range.clone()].iter().sum::<u64>() as f64 / range.len().max(1) as f64;
        let usual =
            around(index.saturating_sub(APART)..index).max(around(index + 1..(index + 1 + APART).min(gone.len())));
        let keys = gone[index] as f64;
        keys > 4.0 * usual
            && keys >= LEAST_SHARE * samples[index].keys_with_deadline as f64
            && gone[index] >= FEWEST_KEYS * shrink.run.factor()
    };
    let index = (0..gone.len()).filter(is_storm).max_by_key(|&index| gone[index])?;
    let (before, after) = (samples[index], samples[index + 1]);
    // They may have waited for a tick, over several samples.
    let waiting = samples[..=index].iter().rev().take_while(|sample| sample.stale_keys * 2 > gone[index]).count();
    let at = samples[index.saturating_sub(waiting)].at;
    let bytes = before.used_memory.saturating_sub(after.used_memory) as f64;
    Some(Burst { keys: gone[index] as f64, bytes, ..Burst::new(BurstKind::Storm(None), at, after.at - at) })
}
