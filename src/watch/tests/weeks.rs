//! Days of a server whose traffic rises and falls, with a leak or without.

use std::f64::consts::TAU;
use std::ops::Range;

use super::*;
use crate::diagnosis::{BurstTime, DAY, Fact, Severity};

const WEEK: Nanos = Nanos::from_secs(7 * 86_400 + 3600);

#[derive(Debug, Clone, Copy)]
enum Leak {
    Keys,
    /// Among the wave's own keys.
    ForgottenTtls,
    Elements,
}

/// A week at the real pace has thousands of looks, and takes minutes.
fn slow_pace() -> Pace {
    let rest = MINUTE * 180;
    Pace {
        pulse: MINUTE * 2,
        record: MINUTE * 2,
        shortest_rest: rest,
        longest_rest: rest,
        ..Pace::with_looks_of(SECOND * 20)
    }
}

/// Sessions under a daily wave whose height differs from day to day, a few jobs that come and go, and any leak of 1% of
/// the mean memory a day.
fn drawn(seed: u64, leak: Option<Leak>) -> SimulatedServer {
    const STEP_SECS: f64 = 10.0;
    let mut server = cache(seed, 300, 10_000);
    let mut draw = |range: Range<f64>| range.start + server.random.unit() * (range.end - range.start);
    let (swing, phase, ttl, sessions, size) =
        (draw(0.2..0.7), draw(0.0..TAU), draw(3600.0..14_400.0), draw(400.0..900.0), draw(4000.0..12_000.0));
    let heights: Vec<f64> = (0..10).map(|_| draw(0.93..1.07)).collect();
    let leaks_a_step = 0.01 * (4e6 + sessions * size) / 1000.0 * STEP_SECS / DAY;
    server.send("CONFIG SET hz 1");
    server.send("CONFIG SET maxmemory 40mb");
    server.every(Nanos::from_secs_f64(STEP_SECS), move |server, turn| {
        let day = turn as f64 * STEP_SECS / DAY;
        let height = heights[day as usize] + (heights[day as usize + 1] - heights[day as usize]) * day.fract();
        let logins = sessions / ttl * STEP_SECS * height * (1.0 + swing * libm::sin(TAU * day + phase));
        for _ in 0..8 {
            let (is_login, id, bytes) =
                (server.random.unit() < logins / 8.0, server.random.u32(), size * (0.5 + server.random.unit()));
            _ = is_login && server.send(&format!("SET session:{id} *{bytes:.0} EX {ttl:.0}"));
        }
        let (job, comes) = (server.random.below(16), server.random.below(2) == 0);
        server.send(&if comes { format!("SET job:{job} *300") } else { format!("DEL job:{job}") });
        match leak.filter(|_| server.random.unit() < leaks_a_step) {
            Some(Leak::Keys) => _ = server.send(&format!("SET result:{turn} *930")),
            Some(Leak::ForgottenTtls) => _ = server.send(&format!("SET session:{turn} *930")),
            Some(Leak::Elements) => _ = server.send("RPUSH events *996"),
            None => {}
        }
    });
    server.sleep(MINUTE * 300);
    server
}

/// What is wrong with a week's watch of it, if anything is.
fn fault(seed: u64, leak: Option<Leak>, pace: Pace) -> Option<String> {
    let mut watch = Watch::at(pace, drawn(seed, leak));
    watch.run(WEEK);
    let expected = leak.map(|leak| (CauseKind::NoTtlGrowth, Some(["result:*", "session:*", "events"][leak as usize])));
    let is_alarm =
        |cause: &Cause| cause.finding.severity > Severity::Minor && Some(cause.kind) != expected.map(|(kind, _)| kind);
    let look = watch.watcher.node.current_look().unwrap();
    let share_a_day = look.books.trend.unwrap().rate.likely * DAY / look.books.memory();
    let is_found = expected.is_none_or(|it| watch.causes().contains(&it) && (0.004..0.025).contains(&share_a_day));
    let told = watch.news.iter().filter_map(|(at, news)| match news {
        News::Began(cause) => Some(format!("\n  day {:.2}: {:?}", at.as_secs_f64() / DAY, cause.finding)),
        News::Ended(cause) => Some(format!("\n  day {:.2}: {:?} ended", at.as_secs_f64() / DAY, cause.kind)),
        _ => None,
    });
    (!is_found || watch.begun().into_iter().any(is_alarm))
        .then(|| format!("seed {seed}, {leak:?}, {share_a_day:.4} a day{}", String::from_iter(told)))
}

/// Each seed is watched with a leak and without. `TTLSIM_SEEDS=FROM..TO` takes others.
fn assert_weeks(seeds: Range<u64>, pace: Pace) {
    let given = std::env::var("TTLSIM_SEEDS").ok();
    let seeds = given
        .as_ref()
        .and_then(|it| it.split_once(".."))
        .map_or(seeds, |(from, to)| from.parse().unwrap()..to.parse().unwrap());
    let leak = |seed: u64| [Leak::Keys, Leak::ForgottenTtls, Leak::Elements][seed as usize % 3];
    let faults: Vec<String> =
        seeds.flat_map(|seed| [None, Some(leak(seed))].map(|leak| fault(seed, leak, pace))).flatten().collect();
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn a_week_finds_a_leak_of_a_hundredth_a_day_under_a_wave_and_gives_the_wave_no_alarm() {
    assert_weeks(0..3, slow_pace());
}

#[test]
fn a_list_that_grows_slowly_is_followed_by_looks_that_spare_stale_keys() {
    assert_eq!(fault(5072, Some(Leak::Elements), slow_pace()), None);
}

#[test]
#[ignore = "takes minutes"]
fn so_do_a_hundred_weeks() {
    assert_weeks(6000..6100, slow_pace());
}

#[test]
#[ignore = "takes minutes"]
fn so_does_a_week_at_the_real_pace() {
    assert_weeks(2000..2001, Pace::with_looks_of(SECOND * 20));
}

#[test]
fn a_nightly_storm_is_seen_to_repeat_though_no_look_meets_it() {
    let mut server = cache(1, 1000, 2000);
    server.every(MINUTE * 60 * 24, |server, night| {
        server.send_each(0..5000, |key| format!("SET quota:{night}{key} x EX 30000"))
    });
    let mut watch = Watch::at(Pace { pulse: MINUTE, record: MINUTE, ..slow_pace() }, server);
    watch.run(MINUTE * 60 * 70);
    let storm =
        watch.watcher.node.current_look().unwrap().causes.iter().find(|cause| cause.kind == CauseKind::Storm).unwrap();
    let Fact::Burst(BurstTime::Repeats { times: 3, every, .. }, Some(keys)) = storm.finding.facts[0] else {
        panic!("{storm:?}")
    };
    assert_eq!((storm.finding.family.as_deref(), keys), (Some("quota:*"), 5000.0));
    assert_near(every, DAY, 0.01);
}
