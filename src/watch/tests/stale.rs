//! A steady backlog of stale keys, against a twin that nobody watches.

use super::*;
use crate::observe::{RECLAIM_SHARES, Reclaimer};

/// The cycle passes over its keys in `keys` / 200 seconds, which it has had time for.
fn with_backlog(seed: u64, keys: u64) -> SimulatedServer {
    let mut server = cache(seed, keys, 100);
    server.every(SECOND / 5, |server, turn| {
        server.send_each(0..4, |key| format!("SET page:{} *2000 EX 2", 4 * turn + key))
    });
    server.sleep(SECOND * (keys / 150));
    server
}

#[test]
fn its_figure_is_that_of_a_twin_and_its_time_is_within_its_share() {
    for (seed, keys) in [(1, 10_000), (2, 40_000), (3, 100_000)] {
        let (mut watch, mut twin) = (Watch::of(with_backlog(seed, keys)), with_backlog(seed, keys));
        let (mut figures, mut truths) = (0.0, 0.0);
        watch.run(MINUTE);
        for _ in 0..10 {
            watch.run(MINUTE);
            twin.sleep_until(watch.server.now());
            assert_near(watch.stale_bytes(), twin.stale("").bytes as f64, 0.2);
            (figures, truths) = (figures + watch.stale_bytes(), truths + twin.stale("").bytes as f64);
        }
        assert_near(figures, truths, 0.1);
        assert_eq!((watch.begun().len(), watch.causes()), (1, vec![(CauseKind::StaleKeys, Some("page:*"))]));
        assert!(watch.server.probe_time < MINUTE * 10 / 200 && watch.watcher.node.deleted_keys() > 0);
    }
}

#[test]
fn a_cure_ends_the_cause_and_is_recorded() {
    let mut watch = Watch::of(with_backlog(1, 40_000));
    watch.run(MINUTE * 3);
    watch.server.send("CONFIG SET hz 500");
    watch.run(MINUTE * 6);
    assert_eq!((watch.begun().len(), watch.causes()), (1, Vec::new()));
    let events = Vec::from_iter(
        watch.watcher.into_past().iter().flat_map(|record| &record.events).map(|it| serde_json::json!(it.what)),
    );
    assert_eq!(events[1], serde_json::json!({"setting": {"name": "hz", "from": "10", "to": "500"}}));
    assert_eq!(events[2]["ended"]["cause"], "stale-keys");
}

#[test]
fn reclaiming_frees_most_within_its_share_and_slows_down_when_there_is_nothing_to_free() {
    let share_in_a_minute = |reclaimer: &mut Reclaimer, server: &mut SimulatedServer| {
        let (start, spent) = (server.now(), server.probe_time);
        while server.now() < start + MINUTE {
            reclaimer.round(server, false, &|_| {}).unwrap();
        }
        (server.probe_time - spent).as_secs_f64() / (server.now() - start).as_secs_f64()
    };
    let (mut server, mut reclaimer) = (with_backlog(1, 40_000), Reclaimer::new());
    let before = server.stale("").bytes;
    let share = share_in_a_minute(&mut reclaimer, &mut server);
    assert!(server.stale("").bytes < before / 10 && share < *RECLAIM_SHARES.end(), "{share}");

    let mut calm = cache(1, 40_000, 100);
    share_in_a_minute(&mut reclaimer, &mut calm);
    assert!(share_in_a_minute(&mut reclaimer, &mut calm) < 2.0 * RECLAIM_SHARES.start());
}
