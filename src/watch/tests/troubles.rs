//! Servers that go away or change, and figures that waver.

use super::*;
use crate::observe::{Amount, Stock};
use crate::watch::labels::{Labels, MOST_LABELS};
use crate::watch::steady::Steady;

fn busy(seed: u64) -> SimulatedServer {
    let mut server = cache(seed, 2000, 2000);
    server.every(SECOND, |server, turn| server.send_each(0..5, |key| format!("SET lock:{} x EX 3", 5 * turn + key)));
    server.sleep(MINUTE);
    server
}

#[test]
fn an_outage_shows_at_once_in_a_look_or_between_two_and_is_tried_with_a_backoff() {
    for down_at in [10, 40] {
        let mut watch = Watch::of(busy(1));
        watch.server.every(SECOND, move |server, turn| server.is_down = (down_at..300).contains(&turn));
        watch.run(MINUTE * 7);
        let states = watch.news.iter().filter(|(_, news)| matches!(news, News::Up | News::Down(_)));
        let seconds = Vec::from_iter(states.map(|(at, _)| (*at - MINUTE).as_secs_f64() as u64));
        // Up, lost, refused, and up again.
        assert!(matches!(seconds[..], [0, lost, _, 300..=315] if lost <= down_at + 5), "{seconds:?}");
        assert_eq!(watch.causes(), []);
    }
}

#[test]
fn neither_a_restart_nor_a_reset_is_a_trend_or_a_storm() {
    for (trouble, second) in
        [("DEBUG RESTART", 10), ("DEBUG RESTART", 200), ("CONFIG RESETSTAT", 10), ("CONFIG RESETSTAT", 200)]
    {
        let mut watch = Watch::of(busy(2));
        watch.server.every(SECOND, move |server, turn| _ = turn == second && server.send(trouble));
        watch.run(MINUTE * 10);
        assert_eq!((watch.begun(), watch.causes()), (Vec::new(), Vec::new()), "{trouble}");
        assert!(watch.news.iter().all(|(_, news)| !matches!(news, News::Down(_))));
        let past = watch.watcher.into_past();
        assert_eq!(past.iter().any(|record| record.has_restart()), trouble == "DEBUG RESTART");
        assert!(past.iter().filter_map(|record| record.expired).all(|it| (0.0..10.0).contains(&it.rate())));
    }
}

#[test]
fn after_a_failover_stale_keys_are_unknown_and_not_none() {
    let mut watch = Watch::of(busy(3));
    watch.run(MINUTE);
    assert!(watch.watcher.node.current_look().unwrap().books.counted_stale().is_some());
    watch.server.is_replica = true;
    watch.run(MINUTE * 3);
    assert!(watch.watcher.node.current_look().unwrap().books.counted_stale().is_none());
    assert!(watch.causes().contains(&(CauseKind::CannotTell, None)));
}

#[test]
fn a_leak_is_named_within_two_minutes_of_its_start_and_ends_with_its_cure() {
    let mut watch = Watch::of(busy(4));
    watch.server.send("CONFIG SET maxmemory 100mb");
    watch.server.every(SECOND, |server, turn| {
        server.send_each(0..if (600..1800).contains(&turn) { 10 } else { 0 }, |key| {
            format!("SET job:{} *1000", 10 * turn + key)
        });
    });
    watch.run(MINUTE * 12);
    assert_eq!(watch.causes(), [(CauseKind::NoTtlGrowth, Some("job:*"))]);
    watch.run(MINUTE * 15);
    let books = &watch.watcher.node.current_look().unwrap().books;
    assert_near(books.trend.unwrap().rate.likely, 10_700.0, 0.1);
    assert_near(books.full_in.unwrap(), (104_857_600 - watch.server.used_memory()) as f64 / 10_700.0, 0.15);
    watch.run(MINUTE * 15);
    assert_eq!((watch.begun().len(), watch.causes()), (1, Vec::new()));
}

#[test]
fn a_cause_that_is_found_in_half_of_the_looks_hardly_flaps() {
    let cause =
        Cause { kind: CauseKind::StaleKeys, finding: Default::default(), scope: crate::diagnosis::Scope::Whole };
    let (mut steady, mut random) = (Steady::default(), crate::random::Stream::new(1, &["flaps"]));
    let mut look = |found: usize, nth: u64| steady.take(&vec![cause.clone(); found], MINUTE * nth).len();
    assert!((0..1000).map(|nth| look(random.below(2) as usize, nth)).sum::<usize>() <= 9);
    assert_eq!((1000..1032).map(|nth| look(0, nth)).sum::<usize>(), 1);
}

#[test]
fn labels_are_capped_and_stay_until_a_far_larger_prefix_needs_one() {
    let stocks = |bytes: &dyn Fn(u32) -> f64| {
        let stock =
            |nth| (format!("p{nth}:*"), Stock { live: Amount { keys: 1.0, bytes: bytes(nth) }, ..Stock::default() });
        let mut stocks = Vec::from_iter((0..50).map(stock));
        stocks.sort_by(|a, b| b.1.bytes().total_cmp(&a.1.bytes()));
        stocks
    };
    let mut labels = Labels::default();
    let mut shown = |stocks: Vec<(String, Stock)>| {
        labels.learn(&stocks);
        let kept = labels.apply(&stocks);
        assert_eq!(kept.iter().map(|it| it.1.bytes()).sum::<f64>(), stocks.iter().map(|it| it.1.bytes()).sum::<f64>());
        Vec::from_iter(kept.into_iter().map(|(label, _)| label))
    };
    let first = shown(stocks(&|nth| f64::from(200 - nth)));
    assert_eq!((first.len(), &first), (MOST_LABELS + 1, &shown(stocks(&|nth| f64::from(150 + nth)))));
    let last = shown(stocks(&|nth| if nth == 49 { 5000.0 } else { 100.0 }));
    assert!(last.contains(&"p49:*".to_owned()) && last.len() == MOST_LABELS + 1);
}
