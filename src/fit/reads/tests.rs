//! Habits that are played on a simulated server, probed, and found again.

use crate::fit::settled::NO_HORIZON;
use crate::fit::ttl::Ttl;
use crate::fit::{Family, Fit, Role};
use crate::observe::{Observation, ProbeOptions, SimulatedServer, Sources, probe};
use crate::units::Nanos;
use crate::workload::Workload;

#[derive(Debug, Clone, Copy)]
struct Played {
    role: Role,
    prefix: &'static str,
    names: u32,
    skew: f64,
    reads: f64,
    /// Of keys that are written ahead, and of sessions, each of which is read for `USED_FOR` seconds.
    writes: f64,
    ttl: u64,
}

const USED_FOR: f64 = 10.0;
const PAGES: Played =
    Played { role: Role::CacheAside, prefix: "page:", names: 8000, skew: 1.1, reads: 400.0, writes: 0.0, ttl: 30 };

impl Played {
    fn shares(&self) -> Vec<f64> {
        let weights: Vec<f64> = (1..=self.names).map(|rank| libm::pow(rank.into(), -self.skew)).collect();
        let all: f64 = weights.iter().sum();
        weights.into_iter().map(|weight| weight / all).collect()
    }

    fn start(self, server: &mut SimulatedServer) {
        let Self { role, prefix, reads, writes, ttl, .. } = self;
        let below: Vec<f64> =
            self.shares().into_iter().scan(0.0, |sum, share| Some(std::mem::replace(sum, *sum + share))).collect();
        let mut sessions: usize = 0;
        server.every(Nanos::from_secs_f64(1.0 / (reads + writes)), move |server, _| {
            let (is_write, drawn) = (server.random.unit() * (reads + writes) < writes, server.random.unit());
            let name = match role {
                Role::ReadWhileNew if is_write => {
                    sessions += 1;
                    sessions - 1
                }
                Role::ReadWhileNew => sessions.saturating_sub(1 + (drawn * writes * USED_FOR) as usize),
                _ => below.partition_point(|&sum| sum < drawn),
            };
            let is_hit = !is_write && server.send(&format!("GET {prefix}{name}"));
            if is_write || !is_hit && role != Role::WrittenAhead {
                server.send(&format!("SET {prefix}{name} *300 EX {ttl}"));
            } else if is_hit && matches!(role, Role::Renewed | Role::ReadWhileNew) {
                server.send(&format!("PEXPIRE {prefix}{name} {ttl}000"));
            }
        });
    }

    fn hit_ratio(&self, ttl: f64) -> f64 {
        let held = |share: f64| match self.role {
            Role::Renewed => -libm::expm1(-share * self.reads * ttl),
            Role::WrittenAhead => -libm::expm1(-share * self.writes * ttl),
            _ => share * self.reads * ttl / (1.0 + share * self.reads * ttl),
        };
        self.shares().into_iter().map(|share| share * held(share)).sum()
    }

    fn family_in<'a>(&self, fit: &'a Fit) -> &'a Family {
        fit.families.iter().find(|family| family.prefix == Some(format!("{}*", self.prefix))).unwrap()
    }
}

fn fit(seed: u64, habits: &[Played]) -> Fit {
    let mut server = SimulatedServer::new(seed);
    habits.iter().for_each(|habit| habit.start(&mut server));
    fit_of(server)
}

fn fit_of(mut server: SimulatedServer) -> Fit {
    server.sleep(Nanos::from_secs(140));
    let probed = Some(probe(&mut server, "simulated", ProbeOptions::of_watch(Nanos::from_secs(20))));
    let sources = Sources { files: Workload::from_toml("").unwrap(), set: &[], saved: None, probed };
    Fit::of(&Observation::merge(sources).unwrap()).unwrap()
}

fn hit_ratio_at(family: &Family, ttl: f64) -> f64 {
    let settled = Family { ttl: Ttl::fixed(ttl), ..family.clone() }.settled(NO_HORIZON);
    settled.hits / settled.reads
}

#[test]
fn idle_times_give_the_habit_and_its_hit_ratio_at_other_ttls() {
    let cases = [(0.5, Role::CacheAside), (1.1, Role::CacheAside), (0.7, Role::Renewed), (1.1, Role::Renewed)];
    for (seed, (skew, role)) in (1..).zip(cases) {
        let pages = Played { skew, role, ..PAGES };
        let fit = fit(seed, &[pages]);
        assert_eq!((pages.family_in(&fit).role, fit.knows_habits), (role, true));
        for ttl in [10.0, 120.0] {
            let (fitted, truth) = (hit_ratio_at(pages.family_in(&fit), ttl), pages.hit_ratio(ttl));
            assert!((fitted - truth).abs() < 0.03, "{skew} {ttl}: {fitted} for {truth}");
        }
    }
}

#[test]
fn a_session_that_a_shorter_ttl_loses_is_begun_again() {
    let sessions = Played { role: Role::ReadWhileNew, writes: 100.0, ..PAGES };
    let fit = fit(1, &[sessions]);
    // Each is read 0.4 times a second, and a read after its first 3 s misses if none came in the 3 s before.
    let (fitted, truth) = (hit_ratio_at(sessions.family_in(&fit), 3.0), 1.0 - 0.7 * libm::exp(-1.2));
    assert!((fitted - truth).abs() < 0.03, "{fitted} for {truth}");
}

#[test]
fn a_cache_of_items_that_fade_is_not_taken_for_one_of_fixed_names() {
    let mut server = SimulatedServer::new(1);
    server.every(Nanos::from_micros(2500), |server, turn| {
        // A hundred new articles a second, each read for about 10 s.
        let article = (turn / 4).saturating_sub((-1000.0 * libm::log(server.random.unit())) as u64);
        if !server.send(&format!("GET page:{article}")) {
            server.send(&format!("SET page:{article} *300 EX 30"));
        }
    });
    assert_ne!(PAGES.family_in(&fit_of(server)).role, Role::CacheAside);
}

#[test]
fn several_prefixes_each_get_their_own_habit() {
    let mut wrong = Vec::new();
    for seed in 0..4 {
        let mut stream = crate::random::Stream::new(seed, &["habits"]);
        let mut others = vec![Role::CacheAside, Role::Renewed, Role::ReadWhileNew, Role::WrittenAhead];
        let mut other = || others.swap_remove(stream.below(others.len() as u64) as usize);
        let roles = [Role::CacheAside, other(), other()];
        let mut between = |low: f64, high: f64| low + (high - low) * stream.unit();
        let habits = [0, 1, 2].map(|index| {
            let (role, reads) = (roles[index], between(100.0, 270.0));
            let is_written = matches!(role, Role::ReadWhileNew | Role::WrittenAhead);
            Played {
                role,
                prefix: ["page:", "user:", "quote:"][index],
                names: libm::exp(between(8.0, 11.0)) as u32,
                skew: between(0.6, 1.15),
                reads,
                writes: if is_written { reads * between(0.15, 0.4) } else { 0.0 },
                ttl: between(15.0, 36.0) as u64,
            }
        });
        let fit = fit(seed, &habits);
        wrong.extend(habits.into_iter().filter(|habit| habit.family_in(&fit).role != habit.role));
    }
    assert!(wrong.len() <= 1, "{wrong:#?}");
}

#[test]
fn a_small_cache_that_evicts_is_not_run_for_as_long_as_its_ttl() {
    let mut server = SimulatedServer::new(1);
    server.send("CONFIG SET maxmemory 8mb");
    server.send("CONFIG SET maxmemory-policy allkeys-lru");
    server.every(Nanos::from_millis(10), |server, turn| {
        let recent = turn.saturating_sub(server.random.below(300));
        server.send(&format!("SET page:{turn} *3000 EX 86400"));
        server.send(&format!("GET page:{recent}"));
        server.send(&format!("GET page:{}", turn + 1));
    });
    let fit = fit_of(server);
    assert!(fit.duration <= Nanos::from_secs(3600), "{}", fit.duration);
}

#[test]
fn new_keys_that_no_look_meets_are_not_put_down_to_a_prefix_that_was_seen_to_gain_none() {
    let mut server = SimulatedServer::new(1);
    server.send_each(0..8000, |key| format!("SET page:{key} *600 EX {}", 40_000 + 5 * key));
    server.every(Nanos::from_millis(10), |server, turn| {
        server.send(&format!("SET session:{turn} *300 EX 30"));
        server.send(&format!("SET flash:{turn} 1 PX 1"));
        server.send(&format!("GET flash:{}", turn.saturating_sub(1)));
    });
    let fit = fit_of(server);
    let pages = Vec::from_iter(fit.families.iter().filter(|family| family.prefix.as_deref() == Some("page:*")));
    assert!(!pages.is_empty() && pages.iter().all(|family| family.role != Role::Filling));
}
