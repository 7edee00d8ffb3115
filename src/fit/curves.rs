//! What another TTL or another `maxmemory` would do to the hits and the memory of a fitted model.

use super::Fit;
use super::family::{Family, Role};
use super::file::Naming;
use super::popularity::solve;
use super::settled::{NO_HORIZON, Settled};
use super::ttl::Ttl;
use crate::model::{Policy, Ranking};
use crate::observe::Observation;

/// The TTLs of a curve, as multiples of the prefix's own. Much longer ones would rest on names that were never seen.
const MULTIPLES: [f64; 11] = [1.0 / 64.0, 1.0 / 32.0, 1.0 / 16.0, 0.125, 0.25, 1.0 / 3.0, 0.5, 1.0, 2.0, 3.0, 4.0];
/// A TTL is far longer than its hits need if a shorter one loses no more of them than this, and frees this share of
/// the prefix's memory and that share of all keys'.
const FEW_HITS: f64 = 0.01;
const WORTH_FREEING: (f64, f64) = (0.3, 0.05);

pub(crate) struct TtlCurve {
    pub prefix: String,
    /// What `--set` calls it.
    pub family: String,
    pub role: Role,
    /// The shortest TTL first.
    pub points: Vec<TtlPoint>,
    pub now: TtlPoint,
    /// The shortest that loses few hits, if that frees much.
    pub enough: Option<TtlPoint>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TtlPoint {
    pub ttl_secs: f64,
    /// Of the prefix's own reads, and of its live keys.
    pub hit_ratio: f64,
    pub bytes: f64,
}

/// A model's families on their server.
struct Cache<'a> {
    seen: &'a Observation,
    /// The misses that eviction adds, as a share of what it would add under LRU.
    cost_of_eviction: f64,
}

impl Fit {
    /// For each prefix with a TTL whose reads are modelled, under the server's own limit.
    pub(crate) fn ttl_curves(&self, seen: &Observation) -> Vec<TtlCurve> {
        let (cache, limit) = (Cache::of(self, seen), self.room_for_keys(seen));
        let all_bytes: f64 = cache.settle(&self.families, limit).iter().map(|(_, bytes)| bytes).sum();
        let curve = |(index, (family, name)): (usize, (&Family, String))| {
            let ttl = family.ttl.mean_of(|ttl| ttl);
            let point = |times: f64| {
                let mut families = self.families.clone();
                families[index].ttl =
                    Ttl(family.ttl.0.iter().map(|&(ends, weight)| (ends.map(|it| it * times), weight)).collect());
                let (settled, bytes) = cache.settle(&families, limit)[index];
                TtlPoint { ttl_secs: ttl * times, hit_ratio: settled.hits / settled.reads, bytes }
            };
            let (points, now) = (Vec::from(MULTIPLES.map(point)), point(1.0));
            let frees_much =
                |it: &TtlPoint| now.bytes - it.bytes >= (WORTH_FREEING.0 * now.bytes).max(WORTH_FREEING.1 * all_bytes);
            let enough = points.iter().copied().find(|it| now.hit_ratio - it.hit_ratio <= FEW_HITS).filter(frees_much);
            TtlCurve {
                prefix: family.prefix.clone().unwrap_or(name.clone()),
                family: name,
                role: family.role,
                points,
                now,
                enough,
            }
        };
        let is_read =
            |it: &Family| it.reads.mean() > 0.0 && !it.ttl.is_none() && (it.names.is_some() || it.used_for.is_some());
        let named = self.families.iter().zip(self.names(Naming::ByPrefix)).enumerate();
        let mut curves: Vec<TtlCurve> =
            named.filter(|(_, (it, _))| is_read(it) && it.role != Role::FoundSoon).map(curve).collect();
        curves.sort_by(|one, other| other.now.bytes.total_cmp(&one.now.bytes));
        curves
    }

    /// The server's hit ratio at each `maxmemory`, from a tenth of the memory in use to twice as much.
    pub(crate) fn hit_ratios_by_limit(&self, seen: &Observation) -> Vec<(f64, f64)> {
        let cache = Cache::of(self, seen);
        let now: f64 = cache.settle(&self.families, self.room_for_keys(seen)).iter().map(|(_, bytes)| bytes).sum();
        let point = |tenths: u32| {
            let room = now * f64::from(tenths) / 10.0;
            let all: Settled = cache.settle(&self.families, Some(room)).into_iter().map(|(settled, _)| settled).sum();
            (room + self.overhead.total().0 as f64 + tables(seen), all.hits / all.reads)
        };
        (1..=20).map(point).collect()
    }

    fn room_for_keys(&self, seen: &Observation) -> Option<f64> {
        let settings = &seen.server.server().settings;
        let limit = settings.maxmemory.filter(|_| settings.policy.ranking().is_some())?;
        Some(limit.0 as f64 - self.overhead.total().0 as f64 - tables(seen))
    }
}

fn tables(seen: &Observation) -> f64 {
    seen.inventory.as_ref().map_or(0.0, |inventory| inventory.tables)
}

impl<'a> Cache<'a> {
    /// LFU keeps better keys than LRU does. How much better is taken from the server's own hit ratio.
    fn of(fit: &Fit, seen: &'a Observation) -> Self {
        let lru = Self { seen, cost_of_eviction: 1.0 };
        let hit_ratio = |room| {
            let all: Settled = lru.settle(&fit.families, room).into_iter().map(|(settled, _)| settled).sum();
            all.hits / all.reads
        };
        let (free, limited) = (hit_ratio(None), hit_ratio(fit.room_for_keys(seen)));
        let is_lfu = seen.server.server().settings.policy.ranking() == Some(Ranking::Lfu);
        let measured = seen.hit_ratio().filter(|_| is_lfu && free - limited > FEW_HITS);
        Self {
            seen,
            cost_of_eviction: measured.map_or(1.0, |measured| ((free - measured) / (free - limited)).clamp(0.5, 1.0)),
        }
    }

    /// Each family with its bytes, where all must fit in `room`.
    fn settle(&self, families: &[Family], room: Option<f64>) -> Vec<(Settled, f64)> {
        let setup = self.seen.server.server();
        let within = |horizon: f64| {
            let of_family = |family: &Family| {
                let is_spared = family.ttl.is_none() && matches!(setup.settings.policy, Policy::Volatile(_));
                let mut settled = family.settled(if is_spared { NO_HORIZON } else { horizon });
                if family.names.is_none() && (family.ttl.is_none() || settled.births == 0.0) {
                    settled.keys = family.keys_at_start();
                }
                (settled, settled.keys * family.values.mean_bytes(!family.ttl.is_none(), setup.model))
            };
            families.iter().map(of_family).collect::<Vec<_>>()
        };
        let overflows =
            |horizon| room.is_some_and(|room| within(horizon).iter().map(|(_, bytes)| bytes).sum::<f64>() > room);
        let free = within(NO_HORIZON);
        if !overflows(NO_HORIZON) {
            return free;
        }
        let mut limited = within(libm::exp(solve(-10.0, libm::log(NO_HORIZON), |it| overflows(libm::exp(it)))));
        for ((limited, _), (free, _)) in limited.iter_mut().zip(free) {
            limited.hits = free.hits - self.cost_of_eviction * (free.hits - limited.hits);
        }
        limited
    }
}
