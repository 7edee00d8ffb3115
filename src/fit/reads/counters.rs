//! What becomes of a name's LFU counter at each rate of reads. Counters take minutes to settle, lose one at every
//! minute of the server's clock, and decide what is evicted. So the last minutes are played out, in shares of names.

use crate::fit::family::{Family, Role};
use crate::fit::settled::{NO_HORIZON, Settled};
use crate::model::Settings;
use crate::observe::Observation;

/// A new key's. Lower ones say when a key came rather than how it is read, and are one bin.
pub(super) const FIRST_COUNT: u8 = 5;
pub(super) const COUNTER_EDGES: [f64; 6] = [5.5, 6.5, 7.5, 8.5, 10.5, 13.5];
/// The last stands for all higher ones.
const COUNTS: usize = 20;
/// Rates of reads of one name, each this many times the one before.
const RATES: usize = 40;
const SLOWEST: f64 = 1e-5;
const STEP: f64 = 1.6;
/// A TTL is so many stages, through which keys move in step.
const STAGES: usize = 10;
/// Counters remember little from before this.
const LONGEST_PLAYED_SECS: f64 = 600.0;

/// For each rate, the share of its names that are keys with each count, and the keys that one creates in a second.
#[derive(Default)]
pub(super) struct Counters(Vec<([f64; COUNTS], f64)>);

pub(super) struct Server {
    settings: Settings,
    /// Seconds on the server's clock: those that are played, and the first in which keys were sampled.
    played: std::ops::Range<u64>,
    sampled_from: u64,
    starts_empty: bool,
    /// Keys a second.
    evictions: f64,
}

/// One prefix's names at one rate.
struct Cohort {
    subject: usize,
    rate: f64,
    names: f64,
    stages: Vec<[f64; COUNTS]>,
    seen: ([f64; COUNTS], f64),
}

fn rate(index: usize) -> f64 {
    SLOWEST * libm::pow(STEP, index as f64)
}

/// How many of a family's names have each rate. Those in between are shared out so as to keep their reads.
fn names_by_rate(family: &Family) -> [f64; RATES] {
    let mut names = [0.0; RATES];
    // A name that is written once and never read fares as one that is all but never read.
    names[0] = family.writes.mean() / SLOWEST;
    for (count, share) in family.names.iter().flat_map(|names| names.groups()) {
        let own = (family.reads.mean() * share).min(rate(RATES - 1));
        let index = ((libm::log(own / SLOWEST) / libm::log(STEP)) as usize).min(RATES - 2);
        let of_next = ((own / rate(index) - 1.0) / (STEP - 1.0)).max(0.0);
        names[index] += count * (1.0 - of_next).min(own / SLOWEST);
        names[index + 1] += count * of_next;
    }
    names
}

impl Counters {
    /// What a family leaves, and its keys with a count below each edge.
    pub(super) fn leave(&self, family: &Family, edges: &[f64]) -> (Settled, Vec<f64>) {
        let (mut counts, mut births) = ([0.0; COUNTS], 0.0);
        for (names, (shares, born)) in names_by_rate(family).into_iter().zip(&self.0) {
            counts.iter_mut().zip(shares).for_each(|(keys, share)| *keys += names * share);
            births += names * born;
        }
        if let (Role::Table, Some(names)) = (family.role, family.names) {
            (counts[0], births) = (counts[0] + names.count - counts.iter().sum::<f64>(), 0.0);
        }
        let (keys, reads) = (counts.iter().sum(), family.reads.mean());
        let below = edges.iter().map(|&edge| counts[..edge.ceil() as usize].iter().sum()).collect();
        (Settled { keys, births, reads, hits: (reads - births).max(0.0) }, below)
    }
}

impl Server {
    pub(super) fn of(seen: &Observation) -> Option<Self> {
        let now = seen.readings.as_ref()?.now();
        let ago = seen
            .inventory
            .as_ref()?
            .stocks
            .values()
            .flat_map(|stock| &stock.sampled)
            .map(|key| key.seen_ago.as_secs_f64());
        let (first, last) = ago.fold((0.0, f64::MAX), |(most, least), ago| (ago.max(most), ago.min(least)));
        let uptime = now.uptime.unwrap_or(f64::INFINITY);
        let before = |seconds: f64| (now.at + LONGEST_PLAYED_SECS * 2.0 - seconds) as u64;
        Some(Self {
            settings: seen.server.server().settings.clone(),
            played: before(uptime.min(LONGEST_PLAYED_SECS).max(first))..before(last) + 1,
            sampled_from: before(first),
            evictions: seen.readings.as_ref()?.rate(|it| it.evicted).unwrap_or(0.0),
            starts_empty: uptime <= LONGEST_PLAYED_SECS,
        })
    }

    /// For each family, on a server that has them all. Those that are `evicted` have so many keys.
    pub(super) fn count(&self, families: &[&Family], evicted: &[Option<f64>]) -> Vec<Counters> {
        let turnover = (self.evictions / evicted.iter().flatten().sum::<f64>().max(1.0)).min(1.0);
        let mut cohorts = Vec::new();
        for (subject, family) in families.iter().enumerate() {
            let horizon = if evicted[subject].is_some() { 1.0 / turnover } else { NO_HORIZON };
            let stages = if family.ttl.is_none() { 1 } else { STAGES };
            for (index, names) in names_by_rate(family).into_iter().enumerate() {
                let mut start = [0.0; COUNTS];
                start[0] =
                    if self.starts_empty { 0.0 } else { family.share_held(rate(index), horizon) / stages as f64 };
                cohorts.push(Cohort {
                    subject,
                    rate: rate(index),
                    names,
                    stages: vec![start; stages],
                    seen: ([0.0; COUNTS], 0.0),
                });
            }
        }
        let odds =
            |count: usize| (count.saturating_sub(FIRST_COUNT.into()) as u64 * self.settings.lfu_log_factor + 1) as f64;
        let raised = |cohort: &Cohort| std::array::from_fn(|count| -libm::expm1(-cohort.rate / odds(count)));
        let raised: Vec<[f64; COUNTS]> = cohorts.iter().map(raised).collect();
        let sampled = (self.played.end - self.sampled_from) as f64;
        for second in self.played.clone() {
            for (cohort, raised) in cohorts.iter_mut().zip(&raised) {
                let born = cohort.live(second, families[cohort.subject], raised, 60 * self.settings.lfu_decay_minutes);
                cohort.seen.1 += if second >= self.sampled_from { born / sampled } else { 0.0 };
            }
            self.evict(cohorts.iter_mut().filter(|it| evicted[it.subject].is_some()).collect(), turnover);
            for cohort in cohorts.iter_mut().filter(|_| second >= self.sampled_from) {
                cohort
                    .stages
                    .iter()
                    .for_each(|stage| (0..COUNTS).for_each(|it| cohort.seen.0[it] += stage[it] / sampled));
            }
        }
        cohorts.chunks(RATES).map(|cohorts| Counters(cohorts.iter().map(|cohort| cohort.seen).collect())).collect()
    }

    /// Each eviction samples a few keys, and pools the lowest. So it takes alike from that share of all keys.
    fn evict(&self, cohorts: Vec<&mut Cohort>, turnover: f64) {
        let mut keys = [0.0; COUNTS];
        for cohort in &cohorts {
            cohort.stages.iter().for_each(|stage| (0..COUNTS).for_each(|it| keys[it] += cohort.names * stage[it]));
        }
        let (all, excess) = (keys.iter().sum::<f64>(), turnover * keys.iter().sum::<f64>());
        let lowest = (all / self.settings.eviction_samples as f64).max(excess);
        let mut left = lowest;
        let kept = keys.map(|keys| {
            let exposed = keys.min(left);
            left -= exposed;
            if exposed > 0.0 { 1.0 - exposed / keys * excess / lowest } else { 1.0 }
        });
        for stage in cohorts.into_iter().flat_map(|cohort| &mut cohort.stages) {
            (0..COUNTS).for_each(|it| stage[it] *= kept[it]);
        }
    }
}

impl Cohort {
    /// Plays one second, and gives the share of its names that became keys.
    fn live(&mut self, second: u64, family: &Family, raised: &[f64; COUNTS], decay_secs: u64) -> f64 {
        // A key spends half of its first stage there, on average.
        let stage_at =
            |second: u64| (second as f64 * (STAGES as f64 - 0.5) / family.ttl.longest().as_secs_f64()) as u64;
        let moves = if family.ttl.is_none() {
            0
        } else {
            (stage_at(second + 1) - stage_at(second)).min(STAGES as u64) as usize
        };
        self.stages.rotate_right(moves);
        self.stages[..moves].fill([0.0; COUNTS]);
        let (read, mut renewed, mut held) = (raised[0], [0.0; COUNTS], 0.0);
        for stage in &mut self.stages {
            if decay_secs > 0 && second.is_multiple_of(decay_secs) {
                stage[1] += std::mem::take(&mut stage[0]);
                stage.rotate_left(1);
            }
            for count in (0..COUNTS).rev() {
                let (share, next) = (stage[count], (count + 1).min(COUNTS - 1));
                held += share;
                if family.renews_on_read {
                    stage[count] -= share * read;
                    renewed[count] += share * (read - raised[count]);
                    renewed[next] += share * raised[count];
                } else {
                    stage[count] -= share * raised[count];
                    stage[next] += share * raised[count];
                }
            }
        }
        let born = (1.0 - held).max(0.0) * read;
        renewed[usize::from(FIRST_COUNT)] += born;
        (0..COUNTS).for_each(|count| self.stages[0][count] += renewed[count]);
        born
    }
}
