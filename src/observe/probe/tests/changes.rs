//! Keys that come, go and grow.

use super::*;
use crate::observe::sampled_key::Use;
use crate::observe::watched::Flow;

fn flow<'a>(probed: &'a Probed, prefix: &str) -> &'a Flow {
    probed.watched.flows.as_ref().unwrap().iter().find(|flow| flow.prefix == prefix).unwrap()
}

#[test]
fn arrivals_and_departures_are_counted_by_prefix_without_bias() {
    const SEEDS: u64 = 10;
    let mut means = [0.0; 3];
    for seed in 0..SEEDS {
        let mut server = cache(seed, 15_000);
        server.send_each(0..5000, |key| format!("SET job:{key} *500"));
        server.every(TENTH, |server, turn| {
            server.send_each(0..5, |key| format!("SET result:{} *2000 EX 86400", 5 * turn + key));
            server.send_each(0..3, |key| format!("DEL job:{}", 3 * turn + key));
        });
        let probed = look(&mut server);
        let (results, jobs) = (flow(&probed, "result:*"), flow(&probed, "job:*"));
        assert!(results.arrivals.iter().all(|key| key.remaining.is_some_and(|left| left.0 > 86_000_000)));
        assert_eq!((results.departed.seen, jobs.arrived.seen, flow(&probed, "cache:*").net_bytes().value), (0, 0, 0.0));
        let figures =
            [results.arrived.per_second / 50.0, jobs.departed.per_second / 30.0, results.net_bytes().value / 103e3];
        figures.iter().for_each(|&ratio| assert_near(ratio, 1.0, 0.3));
        means.iter_mut().zip(figures).for_each(|(mean, ratio)| *mean += ratio / SEEDS as f64);
    }
    means.iter().for_each(|&mean| assert_near(mean, 1.0, 0.07));
}

#[test]
fn growing_collections_are_measured_again() {
    for seed in 0..4 {
        let mut server = cache(seed, 10_000);
        server.send_each(0..30_000, |member| format!("SADD tag:{} *40", member % 50));
        server.send_each(0..2000, |user| format!("RPUSH feed:{user} *100"));
        server.send_each(0..2000, |user| format!("EXPIRE feed:{user} 600"));
        server.every(TENTH, |server, turn| {
            server.send_each(0..50, |tag| format!("SADD tag:{tag} *40"));
            server.send_each(10 * turn..10 * turn + 10, |nth| format!("RPUSH feed:{} *96", nth * 7 % 2000));
            server.send_each(10 * turn..10 * turn + 10, |nth| format!("EXPIRE feed:{} 600", nth * 7 % 2000));
        });
        let probed = look(&mut server);
        let (tags, feeds) = (flow(&probed, "tag:*"), flow(&probed, "feed:*"));
        assert_near(tags.endless_growth.value, 500.0 * 80.0, 0.25);
        assert_near(feeds.expiring_growth.value, 100.0 * 100.0, 0.2);
        assert_eq!((feeds.renewed, feeds.shrank, tags.renewed), (feeds.grew, 0, 0));
    }
}

#[test]
fn a_queue_that_fills_and_drains_has_no_sure_growth() {
    for seed in 0..6 {
        let mut server = cache(seed, 3000);
        server.send_each(0..500, |_| "RPUSH jobs *1000".to_owned());
        server.every(TENTH, move |server, turn| {
            let is_draining = (turn + 9 * seed) % 70 >= 60;
            server.send_each(0..if is_draining { 60 } else { 10 }, |_| {
                if is_draining { "LPOP jobs" } else { "RPUSH jobs *1000" }.to_owned()
            });
        });
        let growth = look(&mut server).watched.largest[0].growth.unwrap();
        assert!(growth.value.abs() < 2.0 * growth.variance.sqrt(), "{growth:?}");
    }
}

#[test]
fn a_keys_last_use_is_what_the_policy_keeps_and_a_refusal_loses_only_that() {
    for (policy, is_refused) in [("allkeys-lru", false), ("allkeys-lfu", false), ("allkeys-lru", true)] {
        let mut server = cache(1, 500);
        server.send(&format!("CONFIG SET maxmemory-policy {policy}"));
        server.refused.extend(is_refused.then_some(("object", "NOPERM")));
        server.sleep(Nanos::from_secs(95));
        let probed = look(&mut server);
        let first = match (policy, is_refused) {
            (_, true) => None,
            ("allkeys-lfu", _) => Some(Use::Frequency(5)),
            _ => Some(Use::Idle(Nanos::from_secs(99))),
        };
        assert_eq!((probed.sample.unwrap().keys[0].last_use, probed.doubts), (first, Vec::new()));
    }
}

#[test]
fn the_few_late_keys_that_someone_waits_for_get_their_prefix() {
    let mut server = cache(1, 60_000);
    server.send("CONFIG SET notify-keyspace-events Ex");
    server.send("SUBSCRIBE __keyevent@0__:expired");
    server.every(TENTH, |server, turn| server.send_each(turn..turn + 1, |key| format!("SET timeout:{key} x EX 5")));
    server.sleep(Nanos::from_secs(90));
    let truth = server.stale("").bytes as f64;
    let probed = look(&mut server);
    assert!(probed.watched.listeners.is_anyone_listening());
    assert_near(stale_bytes(&probed, "timeout:*"), truth, 0.3);
}
