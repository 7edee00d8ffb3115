//! Habits that are played on a simulated server, probed, and found again.

use crate::fit::settled::NO_HORIZON;
use crate::fit::ttl::Ttl;
use crate::fit::{Family, Fit, Role};
use crate::observe::{Observation, ProbeOptions, SimulatedServer, Sources, probe};
use crate::units::Nanos;
use crate::workload::Workload;

const NAMES: u32 = 8000;
const READS_A_SECOND: f64 = 400.0;

fn shares(skew: f64) -> Vec<f64> {
    let weights: Vec<f64> = (1..=NAMES).map(|rank| libm::pow(rank.into(), -skew)).collect();
    let all: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / all).collect()
}

/// The fit of a server whose pages are read by Zipf's law, and kept for 30 s.
fn fit(seed: u64, skew: f64, renews: bool) -> Fit {
    let mut server = SimulatedServer::new(seed);
    let below: Vec<f64> =
        shares(skew).into_iter().scan(0.0, |sum, share| Some(std::mem::replace(sum, *sum + share))).collect();
    server.every(Nanos::from_secs_f64(1.0 / READS_A_SECOND), move |server, _| {
        let drawn = server.random.unit();
        let name = below.partition_point(|&sum| sum < drawn);
        if !server.send(&format!("GET page:{name}")) {
            server.send(&format!("SET page:{name} *300 EX 30"));
        } else if renews {
            server.send(&format!("PEXPIRE page:{name} 30000"));
        }
    });
    server.sleep(Nanos::from_secs(140));
    let probed = Some(probe(&mut server, "simulated", ProbeOptions::of_watch(Nanos::from_secs(20))));
    let sources = Sources { files: Workload::from_toml("").unwrap(), set: &[], saved: None, probed };
    Fit::of(&Observation::merge(sources).unwrap()).unwrap()
}

#[test]
fn idle_times_give_the_habit_and_its_hit_ratio_at_other_ttls() {
    for (seed, (skew, renews)) in (1..).zip([(0.5, false), (1.1, false), (0.7, true), (1.1, true)]) {
        let fit = fit(seed, skew, renews);
        let pages = fit.families.iter().find(|family| family.prefix.as_deref() == Some("page:*")).unwrap();
        assert_eq!((pages.role, fit.knows_habits), (if renews { Role::Renewed } else { Role::CacheAside }, true));
        for ttl in [10.0, 120.0] {
            let held = |reads: f64| if renews { -libm::expm1(-reads) } else { reads / (1.0 + reads) };
            let truth: f64 = shares(skew).into_iter().map(|share| share * held(share * READS_A_SECOND * ttl)).sum();
            let settled = Family { ttl: Ttl::fixed(ttl), ..pages.clone() }.settled(NO_HORIZON);
            assert!((settled.hits / settled.reads - truth).abs() < 0.03, "{skew} {ttl}: {settled:?} for {truth}");
        }
    }
}
