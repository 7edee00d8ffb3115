//! `ttlsim fit`.

use std::collections::BTreeMap;
use std::fmt::Write;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::inputs::{dump, named};
use crate::support::{Scratch, assert_says, number};

const ROWS: u64 = 120_000;

/// Calls `rows` a thousand times a second, with the millisecond, a uniform draw, and a way to write a row.
fn trace(mut rows: impl FnMut(u64, &mut dyn FnMut() -> f64, &mut dyn FnMut(&str))) -> String {
    let (mut text, mut random) = ("time_ms,op,key,ttl,size\n".to_owned(), ChaCha8Rng::seed_from_u64(1));
    for at in 0..ROWS {
        rows(at, &mut || f64::from(random.next_u32()) / f64::from(u32::MAX), &mut |row| {
            writeln!(text, "{at},{row}").unwrap()
        });
    }
    text
}

#[track_caller]
fn assert_fit_gives_the_stale_bytes(trace: &str) {
    let scratch = Scratch::new();
    scratch.write("t.csv", trace);
    scratch.run("fit --trace t.csv --out w.toml");
    let text = scratch.read("w.toml");
    assert!(!text.contains("secret") && text.lines().count() < 100, "{text}");
    // Like the replay, it must start empty and last as long, even where the trace is shorter than a TTL.
    let is_kept =
        |line: &&str| !["duration", "warm-up", "preload = \"steady\""].iter().any(|key| line.starts_with(key));
    scratch
        .write("w.toml", format!("duration = '2m'\n{}", text.lines().filter(is_kept).collect::<Vec<_>>().join("\n")));
    let stale_bytes = |input: &str| -> Vec<f64> {
        scratch.run(&format!("run {input} --strategy lazy,combined --out out"));
        scratch.records("out/summary.csv").iter().map(|run| number(run, "stale_bytes_mean")).collect()
    };
    for (traced, fitted) in stale_bytes("--trace t.csv").into_iter().zip(stale_bytes("w.toml")) {
        assert!(traced > 1e4 && (fitted / traced - 1.0).abs() < 0.15, "{traced} {fitted}\n{text}");
    }
}

#[test]
fn a_fit_matches_a_cache_that_fills_on_a_miss() {
    let mut deadlines = BTreeMap::new();
    assert_fit_gives_the_stale_bytes(&trace(|at, draw, row| {
        let rank = libm::pow(100_000.0, draw()) as u64;
        row(&format!("get,secret:{rank}"));
        if deadlines.get(&rank).is_none_or(|&deadline| deadline < at) {
            deadlines.insert(rank, at + 15_000);
            row(&format!("set,secret:{rank},15,{}", 100 + rank % 900));
        }
    }));
}

#[test]
fn a_fit_matches_sessions_that_are_renewed_for_a_while() {
    assert_fit_gives_the_stale_bytes(&trace(|at, draw, row| {
        if at % 4 == 0 {
            row(&format!("set,secret:{},,300", at / 4));
            row(&format!("expire,secret:{},10", at / 4));
        } else {
            let recent = (at / 4).saturating_sub((draw() * 1500.0) as u64);
            row(&format!("{},secret:{recent},10", if draw() < 0.05 { "del" } else { "getex" }));
        }
    }));
}

#[test]
fn a_fit_matches_a_burst_of_large_values_among_long_lived_counters() {
    assert_fit_gives_the_stale_bytes(&trace(|at, draw, row| {
        row(&format!("incr,secret:{},3600,8", (draw() * 50_000.0) as u64));
        if (40_000..50_000).contains(&at) {
            row(&format!("set,secret:page{at},{:.1},4000", 3.0 + 4.0 * draw()));
        }
    }));
}

#[test]
fn a_fit_matches_pages_that_are_read_while_they_are_new() {
    assert_fit_gives_the_stale_bytes(&trace(|at, draw, row| match at % 10 {
        0 => row(&format!("set,secret:profile{at},86400,40")),
        1 | 2 => row(&format!("set,secret:{},3,3000", at / 10 * 2 + at % 10)),
        _ => row(&format!("get,secret:{}", (at / 10 * 2).saturating_sub((-800.0 * libm::log(draw())) as u64))),
    }));
}

#[test]
fn a_dump_gives_its_written_ttl_its_batch_and_no_names() {
    let scratch = Scratch::new();
    let steady = named("secret", 6000, |index| Some(1_000_010 + index * 10));
    scratch.write(
        "dump.rdb",
        dump([steady, named("hidden", 5000, |_| Some(1_090_000)), named("private", 70, |_| None)].concat()),
    );
    assert_says(
        &scratch.run("fit --snapshot dump.rdb --out w.toml").stdout,
        &["remaining TTLs, not written ones", "brought forward, to 30s"],
    );
    let text = scratch.read("w.toml");
    assert_says(
        &text,
        &["ttl = \"1m\" preload = \"steady\" write-rate = 100", "ttl = \"30s\" preload = 5000", "preload = 70"],
    );
    assert!(!["secret", "hidden", "private", "dump.rdb"].iter().any(|name| text.contains(name)), "{text}");
    scratch.refuses("fit --snapshot dump.rdb --out ./dump.rdb", &["replace a file that is being read"]);
}

/// 100 writes a second with a TTL of 30 minutes leave about 17,500 stale keys.
#[test]
fn a_log_shorter_than_its_ttls_is_fitted_to_a_run_that_settles() {
    let scratch = Scratch::new();
    let line = |index: u32| {
        format!("{:.2} [0 a:1] \"SETEX\" \"sess:{index}\" \"1800\" \"x\"\n", 1.7e9 + f64::from(index) / 100.0)
    };
    scratch.write("t.log", (0..200).map(line).collect::<String>());
    assert_says(&scratch.run("fit --trace t.log --keep-prefixes --out w.toml").stdout, &["shorter than its TTLs"]);
    scratch.run("run w.toml --strategy combined --out out");
    let family = &scratch.records("out/families.csv")[0];
    assert_eq!(family["family"], "sess:*");
    assert!((number(family, "stale_keys_mean") / 17_500.0 - 1.0).abs() < 0.15, "{family:?}");
}

#[test]
fn past_its_limit_a_fit_follows_a_sample_of_the_keys() {
    assert_fit_gives_the_stale_bytes(&trace(|at, _, row| {
        row(&format!("set,secret:{at},5,300"));
        row(&format!("set,secret:again{at},5,300"));
    }));
}

#[test]
fn a_dump_a_log_and_info_are_fitted_together() {
    let scratch = Scratch::new();
    let keys = [named("page", 6000, |index| Some(1_000_010 + index * 10)), named("user", 900, |_| None)];
    scratch.write("dump.rdb", dump(keys.concat()));
    let rows = |index: u32| format!("{0},set,page:{index},60,50\n{0},get,page:{index},,\n", index * 10);
    scratch.write("t.csv", "time_ms,op,key,ttl,size\n".to_owned() + &(10_000..10_500).map(rows).collect::<String>());
    let info = |at: u32| {
        let (expired, keys) = (100 * at, 6300 + 10 * at);
        format!(
            "uptime_in_seconds:{at}\nhz:20\nused_memory:1900000\nexpired_keys:{expired}\ndb0:keys={keys},expires=6000\n"
        )
    };
    scratch.write("info.txt", info(50) + &info(60));
    let printed = scratch.run("fit --snapshot dump.rdb --trace t.csv --info info.txt --keep-prefixes --out w.toml");
    assert_says(&printed.stdout, &["[no-ttl-growth]", "live keys used by the fit"]);
    let file = scratch.read("w.toml");
    assert_says(&file, &["hz = 20", "name = \"page:*\"", "write-rate = 100", "preload = 900 write-rate = 10"]);
}
