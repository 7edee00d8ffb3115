//! The few keys that a sample misses, or would multiply.

use super::*;
use crate::model::CollectionKind;

fn live_bytes(probed: &Probed) -> f64 {
    probed.sample.iter().flat_map(|sample| &sample.keys).map(|key| key.weight * key.usage.unwrap().0 as f64).sum()
}

#[test]
fn one_large_collection_is_found_among_300_000_keys_whatever_its_name() {
    for (seed, name) in ["celery", "cache:300000"].into_iter().enumerate() {
        let mut server = cache(seed as u64, 300_000);
        server.send_each(0..20_000, |_| format!("LPUSH {name} *1500"));
        server.every(TENTH, move |server, _| server.send_each(0..6, |_| format!("LPUSH {name} *1500")));
        let probed = look(&mut server);
        let [large] = &probed.watched.largest[..] else { panic!("{:?}", probed.watched.search) };
        assert_eq!(large.key.kind, Some(CollectionKind::List));
        assert_near(large.key.usage.unwrap().0 as f64, 20_300.0 * 1504.0, 0.01);
        assert_near(large.growth.unwrap().value, 60.0 * 1504.0, 0.1);
        assert!(probed.watched.search.unwrap().found_all && probed.cost.seconds < 45.0);
    }
}

#[test]
fn large_keys_count_once_whether_or_not_the_sample_meets_them() {
    for seed in 0..8 {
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
    for seed in 0..4 {
        let mut server = cache(seed, 40_000);
        server.every(TENTH, |server, _| server.send_each(0..1, |_| "RPUSH mail *1500".to_owned()));
        let probed = look(&mut server);
        let growth: f64 = probed.watched.flows.unwrap().iter().map(|flow| flow.net_bytes().value).sum();
        assert_near(growth, 15_040.0, 0.1);
    }
}

#[test]
fn a_few_large_stale_values_are_weighed_by_the_search() {
    for seed in 0..6 {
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
