//! The few keys that a sample misses, or would multiply.

use super::*;
use crate::model::CollectionKind;

fn live_bytes(probed: &Probed) -> f64 {
    probed.sample.iter().flat_map(|sample| &sample.keys).map(|key| key.weight * key.usage.unwrap().0 as f64).sum()
}

#[test]
fn one_large_collection_is_found_among_300_000_keys_whatever_its_name() {
    let mut server = cache(1, 300_000);
    for name in ["celery", "cache:300000"] {
        server.send_each(0..20_000, |_| format!("LPUSH {name} *1500"));
        server.every(TENTH, move |server, _| server.send_each(0..6, |_| format!("LPUSH {name} *1500")));
        let probed = look(&mut server);
        let [large] = &probed.watched.largest[..] else { panic!("{:?}", probed.watched.search) };
        assert_eq!(large.key.kind, Some(CollectionKind::List));
        assert_near(large.key.usage.unwrap().0 as f64, 20_300.0 * 1504.0, 0.01);
        assert_near(large.growth.unwrap().value, 60.0 * 1504.0, 0.1);
        assert!(probed.watched.search.unwrap().found_all && probed.cost.seconds < 47.0);
        server.end_traffic();
        server.send(&format!("DEL {name}"));
    }
}

#[test]
fn large_keys_count_once_whether_or_not_the_sample_meets_them() {
    for seed in 0..5 {
        let mut server = cache(seed, 15_000);
        server.send_each(0..3, |key| format!("SET cache:9000{key} *4000000 EX 9000"));
        server.send_each(0..40, |key| format!("SET export:{key} *100000"));
        let probed = look(&mut server);
        assert_near(live_bytes(&probed), server.live("").bytes as f64, 0.06);
        assert!(probed.watched.largest[..3].iter().all(|large| large.key.usage.unwrap().0 > 4_000_000));
    }
}

#[test]
fn a_small_queue_is_searched_for_because_it_grows() {
    for seed in 0..2 {
        let mut server = cache(seed, 40_000);
        server.every(TENTH, |server, _| server.send_each(0..1, |_| "RPUSH mail *1500".to_owned()));
        let probed = look(&mut server);
        let growth: f64 = probed.watched.flows.unwrap().iter().map(|flow| flow.net_bytes().value).sum();
        assert_near(growth, 15_040.0, 0.1);
    }
}

#[test]
fn a_slow_leak_in_one_set_is_found_behind_the_swing_of_a_healthy_queue() {
    for seed in 0..3 {
        let mut server = cache(seed, 30_000);
        server.every(TENTH, |server, turn| {
            server.send("SADD seen *60");
            let (line, times) = if turn % 50 < 45 { ("RPUSH jobs *1000", 10) } else { ("LPOP jobs", 90) };
            server.send_each(0..times, |_| line.to_owned());
        });
        let watched = look(&mut server).watched;
        let growth = watched.flows.unwrap().into_iter().find(|flow| flow.prefix == "seen").unwrap().endless_growth;
        assert_near(growth.value, 1000.0, 0.1);
        assert!(growth.value > 3.0 * growth.variance.sqrt() && watched.kinds_left.is_empty());
    }
}

#[test]
fn a_few_large_stale_values_are_weighed_by_the_search() {
    for seed in 0..3 {
        let mut server = cache(seed, 50_000);
        server.send("CONFIG SET hz 1");
        server.send_each(0..5, |key| format!("SET report:{key} *1600000 PX 1"));
        let stale = look(&mut server).sample.unwrap().stale.unwrap().bytes;
        assert_near(stale.value, 8e6, 0.05);
    }
}

#[test]
fn a_server_whose_sample_accounts_for_it_is_not_searched() {
    let probed = look(&mut cache(1, 20_000));
    assert!(probed.watched.search.is_none() && probed.watched.largest.is_empty() && probed.cost.seconds < 21.0);
}
