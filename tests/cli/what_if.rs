//! `--traffic`, models of reads, and what a fitted model leaves empty.

use std::collections::BTreeMap;
use std::fmt::Write;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::Value;

use crate::support::{Scratch, assert_says, number};

/// What `run` printed, and these of its figures.
fn run<const N: usize>(scratch: &Scratch, arguments: &str, columns: [&str; N]) -> (String, [Option<f64>; N]) {
    let printed = scratch.run(&format!("run {arguments} --strategy combined --out out")).stdout;
    let row = &scratch.records("out/summary.csv")[0];
    (printed, columns.map(|column| (!row[column].is_empty()).then(|| number(row, column))))
}

/// The traffic of `cache-aside.toml` for so many seconds, from a moment when the cache is warm.
fn log_of_cache_aside(seconds: u64) -> String {
    const OPENS_AT: u64 = 200_000;
    let weights = (1..=3000).scan(0.0, |sum, rank| {
        *sum += libm::pow(f64::from(rank), -0.9);
        Some(*sum)
    });
    let (weights, mut random) = (weights.collect::<Vec<f64>>(), ChaCha8Rng::seed_from_u64(seconds));
    let (mut log, mut deadlines) = (String::new(), BTreeMap::new());
    for at in (0..(OPENS_AT + 1000 * seconds) * 2 / 5).map(|index| index * 5 / 2) {
        let drawn = weights[2999] * f64::from(random.next_u32()) / f64::from(u32::MAX);
        let rank = weights.partition_point(|&sum| sum < drawn);
        let opening = format!("{:.3} [0 a:1]", 1.7e9 + at as f64 / 1e3);
        let mut lines = format!("{opening} \"GET\" \"page:{rank}\"\n");
        if deadlines.get(&rank).is_none_or(|&deadline| deadline < at) {
            deadlines.insert(rank, at + 40_000);
            writeln!(lines, "{opening} \"SET\" \"page:{rank}\" \"{}\" \"EX\" \"40\"", "v".repeat(100)).unwrap();
        }
        log += if at >= OPENS_AT { &lines } else { "" };
    }
    log
}

#[test]
fn a_log_of_a_warm_cache_gives_its_hit_ratio_at_another_ttl() {
    let scratch = Scratch::with_fixtures(&["cli/cache-aside.toml"]);
    let hits = |arguments: &str| run(&scratch, arguments, ["hit_ratio"]).1[0].expect("a hit ratio");
    let truth = [hits("cache-aside.toml"), hits("cache-aside.toml --set keys.p.ttl=10s")];
    for seconds in [20, 120] {
        scratch.write("t.log", log_of_cache_aside(seconds));
        scratch.run("fit --trace t.log --keep-prefixes --out w.toml");
        assert_says(&scratch.read("w.toml"), &["fill-on-miss = true", "hit-ratio = true"]);
        let fitted = [hits("w.toml"), hits("w.toml --set page:*.ttl=10s")];
        assert!((0..2).all(|index| (fitted[index] - truth[index]).abs() < 0.03), "{fitted:?} {truth:?}");
    }
    let json: Value =
        serde_json::from_str(&scratch.run("diagnose --trace t.log --format json --out d").stdout).unwrap();
    let points = json["ttl_curves"][0]["points"].as_array().unwrap();
    let at_10_s = points.iter().find(|point| point["ttl_s"] == 10.0).unwrap();
    assert!((at_10_s["hit_ratio"].as_f64().unwrap() - truth[1]).abs() < 0.03, "{at_10_s}");
    assert!(scratch.path("d/hits-by-ttl.svg").exists() && scratch.path("d/hits-by-maxmemory.svg").exists());
    for command in json["commands"].as_array().unwrap() {
        scratch.run(&command.as_str().unwrap().replace('\'', "")["ttlsim ".len()..]);
    }
}

#[test]
fn more_traffic_raises_reads_and_writes_follow_from_the_misses() {
    let scratch = Scratch::with_fixtures(&["cli/cache-aside.toml", "trace/plain.csv"]);
    let columns = ["requests", "hit_ratio", "keys_mean"];
    let (_, once) = run(&scratch, "cache-aside.toml", columns);
    let (printed, twice) = run(&scratch, "cache-aside.toml --traffic 2", columns);
    assert_says(&printed, &["traffic ×2", "the number of names is the same"]);
    assert!(twice[1] > once[1] && (1.1..1.4).contains(&(twice[2].unwrap() / once[2].unwrap())), "{once:?} {twice:?}");
    assert_eq!(run(&scratch, "cache-aside.toml --set keys.p.read-rate=800", columns).1, twice);
    scratch.refuses("run cache-aside.toml --traffic 0", &["--traffic"]);
    scratch.refuses("run --trace plain.csv --traffic 2", &["another rate", "ttlsim fit"]);
}

#[test]
fn a_file_that_an_earlier_release_fitted_is_unchecked_on_reads() {
    let scratch = Scratch::with_fixtures(&["cli/fitted-by-0.2.0.toml"]);
    let (file, columns) = ("fitted-by-0.2.0.toml --duration 16m", ["hit_ratio", "evicted_keys", "used_memory_mean"]);
    let (printed, figures) = run(&scratch, file, columns);
    assert_says(&printed, &["the hit ratio is left empty", "diagnose --url"]);
    assert!(matches!(figures, [None, None, Some(_)]), "{figures:?}");
    let (printed, figures) = run(&scratch, &format!("{file} --traffic 2"), columns);
    assert_says(&printed, &["[cannot-tell]", "depend on how keys are read"]);
    assert!(figures == [None; 3] && scratch.records("out/timeseries.csv")[1]["used_memory"].is_empty());
    // Its resolved copy knows that it was changed.
    scratch.write("again.toml", scratch.read("out/workload.toml"));
    assert_eq!(run(&scratch, "again.toml", columns).1, [None; 3]);
    let file = "fitted-by-0.2.0.toml --duration 20s --set warm-up=1s";
    scratch.exits(1, &format!("check {file} --despite-doubts --require hit_ratio>=1%"));
    scratch.exits(1, &format!("tune {file} --least server.maxmemory=5mb..6mb --require hit_ratio>=1% --out t"));
}

#[test]
fn the_advised_limit_takes_in_what_is_not_keys() {
    let scratch = Scratch::with_fixtures(&["cli/cache-aside.toml"]);
    let server = "cache-aside.toml --model valkey-9.1 --set replication.replicas=1";
    let (printed, figures) = run(&scratch, server, ["maxmemory_needed", "maxmemory_advised"]);
    assert_says(&printed, &["10.0 MiB for the replication backlog", "for the empty server", "of room"]);
    let [needed, advised] = figures.map(Option::unwrap);
    assert!((11.0..13.0).contains(&((advised - needed) / 1_048_576.0)), "{figures:?}");
    let evicted = |limit: f64| {
        let flags = format!(
            "--set overhead.backlog=10mb --set server.maxmemory-policy=allkeys-lru --set server.maxmemory={limit}"
        );
        run(&scratch, &format!("{server} {flags}"), ["evicted_keys"]).1[0].unwrap()
    };
    assert!(evicted(advised) == 0.0 && evicted(needed + 8e6) > 1000.0);
}

#[test]
fn new_names_are_read_for_as_long_as_they_are_used() {
    let scratch = Scratch::new();
    let family =
        "ttl = '10s'\nused-for = '30s'\nwrite-rate = 50\nread-rate = 3000\nrenew-on-read = true\npreload = 'steady'";
    scratch.write("w.toml", format!("[[keys]]\n{family}"));
    let (_, [keys, stale]) = run(&scratch, "w.toml", ["keys_mean", "stale_keys_mean"]);
    assert!(((keys.unwrap() - stale.unwrap()) / (50.0 * 39.5) - 1.0).abs() < 0.04, "{keys:?} {stale:?}");
}

/// A minute of a warm cache, with 300 reads a second of names that `draw` gives for a number from 0 to 1.
fn warm_log(renews: bool, draw: fn(f64) -> u64) -> (String, f64) {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut deadlines, mut log, mut hits) = (std::collections::BTreeMap::new(), String::new(), 0.0);
    for turn in -30_000..18_000 {
        let (now, name) = (f64::from(turn) / 300.0, draw(f64::from(random.next_u32()) / f64::from(u32::MAX)));
        let is_hit = deadlines.get(&name).is_some_and(|&deadline| deadline > now);
        let after = if is_hit { renews.then_some(("expire", "")) } else { Some(("setex", " \"v\"")) };
        after.inspect(|_| _ = deadlines.insert(name, now + 20.0));
        if turn >= 0 {
            hits += f64::from(is_hit);
            log += &format!("{:.6} [0 a:1] \"get\" \"page:{name}\"\n", 1000.0 + now);
            log.extend(after.map(|(command, value)| {
                format!("{:.6} [0 a:1] \"{command}\" \"page:{name}\" \"20\"{value}\n", 1000.0 + now)
            }));
        }
    }
    (log, hits / 18_000.0)
}

#[test]
fn a_log_of_renewed_logins_gives_their_hit_ratio_and_one_that_is_not_zipfs_gives_no_other() {
    let scratch = Scratch::new();
    let (log, truth) = warm_log(true, |drawn| (20_000.0 * (drawn * drawn) * (drawn * drawn)) as u64);
    scratch.write("logins.log", log);
    scratch.run("fit --trace logins.log --out logins.toml");
    let (printed, [hits]) = run(&scratch, "logins.toml", ["hit_ratio"]);
    assert!(hits.is_some_and(|hits| (hits - truth).abs() < 0.03), "{hits:?} for {truth}: {printed}");

    let hot_and_cold = |drawn: f64| if drawn < 0.7 { drawn * 1430.0 } else { drawn * 700_000.0 } as u64;
    scratch.write("pages.log", warm_log(false, hot_and_cold).0);
    scratch.run("fit --trace pages.log --keep-prefixes --out pages.toml");
    assert_eq!(run(&scratch, "pages.toml --set keys.page:*.ttl=5s", ["hit_ratio"]).1, [None]);
}
