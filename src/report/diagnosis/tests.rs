//! The whole diagnosis, from the probe to the JSON, of servers on a virtual clock. `TTLSIM_DRAWS=0..3000` draws more.

#[path = "../../../tests/drawn/mod.rs"]
mod drawn;

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value;

use super::diagnosis_findings;
use crate::experiment::Diagnosis;
use crate::observe::{Observation, ProbeOptions, SimulatedServer, Sources, probe};
use crate::units::Nanos;
use crate::workload::Workload;
use drawn::{Answer, Case, Command, STALLED_REPLY, Score, Step, TICK, seeds};

fn diagnosed(server: &mut SimulatedServer) -> Value {
    let probed = Some(probe(server, "simulated", ProbeOptions::of_watch(Nanos::from_secs(20))));
    let seen =
        Observation::merge(Sources { files: Workload::from_toml("").unwrap(), set: &[], saved: None, probed }).unwrap();
    serde_json::from_str(&diagnosis_findings(&Diagnosis::of(vec![seen], None).unwrap()).to_json()).unwrap()
}

fn send(server: &mut SimulatedServer, commands: &[Command]) {
    commands.iter().for_each(|words| _ = server.send(&words.join(" ")));
}

fn play(case: &Rc<RefCell<Case>>) -> Answer {
    let (mut server, tick) = (SimulatedServer::new(case.borrow().seed), Nanos::from_millis(TICK.as_millis() as u64));
    for step in std::mem::take(&mut case.borrow_mut().steps) {
        match step {
            Step::Stall(commands) if commands.len() > 1 => {
                server.client_buffers += (commands.len() * STALLED_REPLY) as u64
            }
            Step::Send(commands) | Step::Stall(commands) => send(&mut server, &commands),
            Step::Limit(times) => {
                _ = server.send(&format!("CONFIG SET maxmemory {:.0}", server.used_memory() as f64 * times))
            }
        }
    }
    let (traffic, lead_in) = (Rc::clone(case), case.borrow().lead_in);
    server.every(tick, move |server, turn| send(server, &traffic.borrow_mut().traffic(turn)));
    server.sleep(tick * lead_in);
    let printed = diagnosed(&mut server);
    let growth = case.borrow_mut().growth(|commands| {
        send(&mut server, commands);
        server.used_memory() as f64
    });
    Answer { printed, growth }
}

#[test]
fn drawn_servers_get_the_right_first_cause_and_no_wrong_all_clear() {
    let mut score = Score::default();
    // It has no allocator, and so no holes.
    let has_no_holes = |case: &Case| case.troubles.iter().all(|trouble| trouble.causes != ["fragmentation"]);
    for case in seeds(0..18).map(Case::draw).filter(has_no_holes) {
        let case = Rc::new(RefCell::new(case));
        let answer = play(&case);
        score.add(&case.borrow(), &answer);
    }
    score.assert_on_target();
}

/// Beside a cache, after `traffic` has come every 20 s for ten hours: once in a watch, if at all.
fn after_hours(loaded: u64, traffic: fn(u64) -> String) -> Value {
    let mut server = SimulatedServer::new(1);
    server.send_each(0..5000, |key| format!("SET page:{key} *500 EX {}", 1_000_000 + 100 * key));
    server.send_each(0..loaded, |key| format!("SET job:{key} *2000"));
    server.every(Nanos::from_secs(20), move |server, turn| _ = server.send(&traffic(turn)));
    server.sleep(Nanos::from_secs(36_000));
    diagnosed(&mut server)
}

#[test]
fn ages_show_a_leak_that_is_too_slow_for_the_watch_but_a_load_is_no_trend() {
    let leak = after_hours(0, |turn| format!("SET job:{turn} *2000"));
    assert_eq!((&leak["causes"][0]["cause"], &leak["causes"][0]["family"]), (&"no-ttl-growth".into(), &"job:*".into()));
    assert!((80.0..140.0).contains(&leak["now"]["growth_bytes_per_s"].as_f64().unwrap()), "{}", leak["now"]);
    assert_eq!(after_hours(0, |turn| format!("SET job:{turn} *2000 EX 604800"))["causes"][0]["cause"], "growth");
    for (loaded, traffic) in [
        (1800, (|_| "GET page:1".to_owned()) as fn(u64) -> String),
        (1800, |turn| format!("GET job:{}", turn * turn % 1801)),
    ] {
        assert_eq!(after_hours(loaded, traffic)["causes"], Value::Array(Vec::new()));
    }
}

#[test]
fn events_are_late_only_if_someone_listens_and_short_ttls_are_few_among_long_ones() {
    let first_cause = |listens: bool, db: u8| {
        let mut server = SimulatedServer::new(1);
        server.send_each(0..100_000, |key| format!("SET user:{key} *20 EX {}", 4000 + key));
        server.send("CONFIG SET notify-keyspace-events Ex");
        server.send(&format!("SELECT {db}"));
        server.send_each(0..listens.into(), |_| format!("SUBSCRIBE __keyevent@{db}__:expired"));
        server.every(Nanos::from_millis(50), |server, turn| _ = server.send(&format!("SET timer:{turn} 1 EX 5")));
        server.sleep(Nanos::from_secs(60));
        let printed = diagnosed(&mut server);
        let first = printed["causes"].as_array().unwrap().iter().find(|cause| cause["severity"] != "minor");
        first.map(|cause| format!("{} {}", cause["cause"], cause["family"]))
    };
    assert_eq!(first_cause(true, 0).unwrap(), r#""late-events" "timer:*""#);
    assert_eq!([first_cause(false, 0), first_cause(true, 1)], [None, None]);
}

#[test]
fn a_client_that_stalls_halfway_through_the_watch_gets_no_all_clear() {
    let mut server = SimulatedServer::new(1);
    server.send_each(0..8000, |key| format!("SET session:{key} *300 EX {}", 4000 + 9 * key));
    server.every(Nanos::from_millis(100), |server, turn| server.client_buffers += if turn >= 105 { 25_000 } else { 0 });
    assert_eq!(diagnosed(&mut server)["causes"][0]["cause"], "client-buffers");
}

/// Beside a cache, with `traffic` ten times a second.
fn beside_a_cache(traffic: fn(&mut SimulatedServer, u64)) -> Value {
    let mut server = SimulatedServer::new(1);
    server.send("CONFIG SET maxmemory 64mb");
    server.send_each(0..20_000, |key| format!("SET page:{key} *300 EX {}", 4000 + 4 * key));
    server.every(Nanos::from_millis(100), traffic);
    server.sleep(Nanos::from_secs(152));
    diagnosed(&mut server)
}

#[test]
fn a_leak_that_comes_in_batches_is_found_with_its_prefix_and_its_pace() {
    let keys = beside_a_cache(|server, turn| {
        server.send_each(0..100 * u64::from(turn % 150 == 0), |key| format!("SET export:{} *2900", 100 * turn + key));
    });
    let elements = beside_a_cache(|server, turn| {
        server.send_each(0..300 * u64::from(turn % 150 == 0), |_| "LPUSH outbox *1000".to_owned());
    });
    for (printed, family) in [(keys, "export:*"), (elements, "outbox")] {
        let (first, rate) = (&printed["causes"][0], printed["now"]["growth_bytes_per_s"].as_f64().unwrap());
        assert_eq!((&first["cause"], &first["family"]), (&"no-ttl-growth".into(), &family.into()), "{printed}");
        assert!((rate / 2e4 - 1.0).abs() < 0.3, "{rate}");
    }
}

#[test]
fn buffers_that_will_fill_the_server_are_urgent() {
    let printed = beside_a_cache(|server, _| server.client_buffers += 10_000);
    assert_eq!(
        (&printed["causes"][0]["cause"], &printed["causes"][0]["severity"]),
        (&"client-buffers".into(), &"urgent".into())
    );
    assert!((350.0..500.0).contains(&printed["now"]["full_in_s"].as_f64().unwrap()), "{}", printed["now"]);
}

/// Its cause, its prefix and its bytes a second, when a `batch` has come every so many seconds, for the last time `ago`.
fn of_batches(period: u64, earlier: u64, ago: u64, batch: fn(&mut SimulatedServer, u64)) -> Option<(String, f64)> {
    let mut server = SimulatedServer::new(1);
    server.send_each(0..8000, |key| format!("SET page:{key} *600 EX {}", 4000 + 9 * key));
    (0..8).for_each(|number| batch(&mut server, number));
    server.every(Nanos::from_millis(100), |server, turn| _ = server.send(&format!("GET page:{}", turn * 7 % 8000)));
    server.every(Nanos::from_secs(period), move |server, turn| batch(server, 8 + turn));
    server.sleep(Nanos::from_secs(earlier * period + ago));
    let printed = diagnosed(&mut server);
    let first = printed["causes"].as_array().unwrap().iter().find(|it| it["cause"] != "big-keys")?;
    Some((format!("{} {}", first["cause"], first["family"]), printed["now"]["growth_bytes_per_s"].as_f64().unwrap()))
}

#[test]
fn batches_that_are_farther_apart_than_the_watch_is_long_are_found() {
    let keys: fn(&mut SimulatedServer, u64) =
        |server, number| server.send_each(0..300, |key| format!("SET report:{} *1900", 300 * number + key));
    let elements: fn(&mut SimulatedServer, u64) = |server, _| server.send_each(0..300, |_| "LPUSH audit *2000".into());
    for (period, earlier, ago, batch, family) in [
        (30, 1, 7, keys, "report:*"),
        (30, 1, 7, elements, "audit"),
        (45, 2, 15, elements, "audit"),
        (60, 20, 5, keys, "report:*"),
        (300, 30, 100, keys, "report:*"),
    ] {
        let (cause, rate) = of_batches(period, earlier, ago, batch).unwrap_or_else(|| panic!("{period} s, {family}"));
        assert_eq!(cause, format!(r#""no-ttl-growth" "{family}""#), "{period} s");
        assert!((rate * period as f64 / 6e5 - 1.0).abs() < 0.3, "{period} s, {family}: {rate}");
    }
}

#[test]
fn neither_one_load_nor_batches_that_have_ended_are_growth() {
    let ended: fn(&mut SimulatedServer, u64) = |server, number| {
        server.send_each(0..300 * u64::from(number < 28), |key| format!("SET report:{} *1900", 300 * number + key));
    };
    assert_eq!(of_batches(60, 24, 5, ended), None);
    let second_load: fn(&mut SimulatedServer, u64) = |server, number| {
        server.send_each(0..300 * u64::from(number < 10), |key| format!("SET report:{} *1900", 300 * number + key));
    };
    assert_eq!(of_batches(300, 0, 285, second_load), None);
}

#[test]
fn a_queue_that_is_emptied_within_the_watch_is_no_growth() {
    let printed = beside_a_cache(|server, turn| {
        server.send_each(0..10, |_| "RPUSH jobs *1000".to_owned());
        server.send_each(0..u64::from(turn % 130 == 70), |_| "DEL jobs".to_owned());
    });
    assert!(printed["causes"].as_array().unwrap().iter().all(|cause| cause["severity"] == "minor"), "{printed}");
}

#[test]
fn slow_growth_is_found_and_neither_a_fast_queue_nor_a_cache_of_mixed_sizes_is_a_trouble() {
    let mut score = Score::default();
    for case in
        [11026, 11189, 12490, 14959, 18860, 11247, 11703, 11184].map(|seed| Rc::new(RefCell::new(Case::draw(seed))))
    {
        let answer = play(&case);
        score.add(&case.borrow(), &answer);
    }
    assert_eq!(score.right, 8, "{score}");
}

#[test]
fn misses_that_eviction_makes_are_no_sign_of_a_cache() {
    for seed in [5149, 13925, 14140, 14311, 14638, 15908] {
        let printed = play(&Rc::new(RefCell::new(Case::draw(seed)))).printed;
        let first = &printed["causes"][0];
        assert_eq!((&first["cause"], &first["severity"]), (&"eviction".into(), &"worth-fixing".into()), "{seed}");
    }
}

#[test]
fn neither_the_probes_evictions_nor_short_lived_keys_hide_the_fills_of_a_cache() {
    for seed in [12669, 12780, 13344, 16005] {
        let printed = play(&Rc::new(RefCell::new(Case::draw(seed)))).printed;
        assert_eq!(printed["causes"][0]["severity"], "minor", "{seed}");
    }
}

#[test]
fn two_leaks_count_together() {
    let printed = beside_a_cache(|server, _| {
        server.send("RPUSH outbox *1000");
        server.send("RPUSH audit *900");
    });
    let room = printed["now"]["maxmemory"].as_f64().unwrap() - printed["now"]["used_memory"].as_f64().unwrap();
    assert!((printed["now"]["full_in_s"].as_f64().unwrap() * 19e3 / room - 1.0).abs() < 0.15, "{printed}");
}
