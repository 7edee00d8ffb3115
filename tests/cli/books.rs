//! What `diagnose` makes of the INFO that people paste: books that balance, and an all-clear only where it is earned.

use serde_json::Value;

use crate::support::{Printed, Scratch, assert_says};

fn diagnosed(text: &str, flags: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("info.txt", text);
    serde_json::from_str(&scratch.run(&format!("diagnose --info info.txt --format json {flags}")).stdout).unwrap()
}

fn fixture(name: &str) -> String {
    Scratch::with_fixtures(&[&format!("info/{name}")]).read(name)
}

fn kinds(report: &Value) -> Vec<&str> {
    report["causes"].as_array().unwrap().iter().map(|cause| cause["cause"].as_str().unwrap()).collect()
}

/// Two readings, a minute apart, of a server that stays as it is.
fn level(fields: &str, evicted_a_minute: u64) -> String {
    let dump = |minutes: u64| {
        format!(
            "# Server\nredis_version:7.2.11\nuptime_in_seconds:{}\nhz:10\n# Memory\nused_memory:50000000\n\
             used_memory_startup:865000\nused_memory_rss:56000000\nmem_clients_normal:40000\n{fields}\n# Stats\n\
             expired_keys:{}\nexpired_stale_perc:0.00\nevicted_keys:{}\n# Keyspace\ndb0:keys=90000,expires=90000,avg_ttl=4000000\n",
            60 * minutes,
            600 * minutes,
            evicted_a_minute * minutes,
        )
    };
    dump(1000) + &dump(1001)
}

#[test]
fn each_pasted_trouble_is_named_first_and_its_parts_add_up() {
    for (file, cause) in [
        ("large-and-stale.txt", "stale-keys"),
        ("few-keys-grow.txt", "growth"),
        ("evicted-earlier.txt", "eviction"),
        ("huge-keys.txt", "big-keys"),
        ("long-output-list.txt", "client-buffers"),
        ("no-keys-long-output-list.txt", "client-buffers"),
        ("script-cache.txt", "scripts"),
        ("memory-stats-no-keys.txt", "cannot-tell"),
        ("two-servers.txt", "cannot-tell"),
    ] {
        let report = diagnosed(&fixture(file), "");
        assert_eq!(kinds(&report).first(), Some(&cause), "{file}");
        let parts = report["now"]["parts"].as_array().unwrap().iter().map(|part| part["bytes"].as_u64().unwrap());
        assert_eq!(parts.sum::<u64>(), report["now"]["used_memory"].as_u64().unwrap_or(0), "{file}");
    }
}

#[test]
fn growth_with_no_new_keys_is_measured_between_two_readings() {
    let report = diagnosed(&fixture("few-keys-grow.txt"), "");
    assert!((report["now"]["growth_bytes_per_s"].as_f64().unwrap() - 8_200_000.0 / 60.0).abs() < 1.0, "{report}");
}

#[test]
fn two_level_readings_earn_an_all_clear_that_says_what_they_cannot_show_and_one_does_not() {
    let both = level("maxmemory:0", 0);
    let report = diagnosed(&both, "");
    assert_eq!(kinds(&report), [""; 0]);
    let verdict = report["verdict"].as_str().unwrap();
    assert_says(verdict.split_once("cannot show").unwrap().1, &["big keys", "overload"]);
    assert_says(verdict, &["level to within"]);
    assert_eq!(kinds(&diagnosed(&both[..both.len() / 2], "")), ["cannot-tell"]);
}

#[test]
fn a_cache_that_is_full_by_design_is_minor_and_fails_only_a_script_that_asks_for_that() {
    for (policy, severity, statuses) in
        [("allkeys-lru", "minor", [1, 0, 0]), ("volatile-lru", "worth-fixing", [1, 1, 0])]
    {
        let (scratch, text) = (Scratch::new(), level(&format!("maxmemory:50000000\nmaxmemory_policy:{policy}"), 3000));
        let first = &diagnosed(&text, "")["causes"][0];
        assert_eq!((first["cause"].as_str(), first["severity"].as_str()), (Some("eviction"), Some(severity)));
        scratch.write("info.txt", text);
        for (least, status) in ["minor", "worth-fixing", "urgent"].into_iter().zip(statuses) {
            let output = scratch.command(&format!("diagnose --info info.txt --fail-on {least}")).output();
            Printed::expecting(status, output.unwrap());
        }
    }
    Scratch::with_fixtures(&["info/single.txt"])
        .refuses("diagnose --info single.txt --fail-on bad", &["--fail-on", "urgent"]);
}

#[test]
fn advice_names_no_setting_that_the_version_lacks_or_the_user_fixed() {
    let advises = |file, flags| {
        let report = diagnosed(&fixture(file), flags);
        assert_eq!(kinds(&report)[0], "fragmentation");
        assert!(report["causes"][0]["remedy"].as_str().unwrap().len() > 20);
        (report["causes"][0]["remedy"].to_string() + &report["advice"].to_string()).contains("activedefrag")
    };
    assert!(advises("fragmented.txt", ""));
    assert!(!advises("fragmented.txt", "--fixed activedefrag") && !advises("fragmented-3.2.txt", ""));
    Scratch::with_fixtures(&["info/single.txt"])
        .refuses("diagnose --info single.txt --fixed hertz", &["--fixed", "hertz"]);
}

#[test]
fn a_distributions_build_is_not_told_to_defragment_and_any_other_is_told_to_try_it_first() {
    let of_release = fixture("fragmented.txt");
    assert_says(diagnosed(&of_release, "")["advice"][0].as_str().unwrap(), &["# Try CONFIG SET first"]);
    let of_debian = diagnosed(
        &of_release.replace("valkey_version", "other").replace("7.2.4", "7.0.15").replace("server_name", "other"),
        "",
    );
    assert_eq!(kinds(&of_debian)[0], "fragmentation");
    assert!(!of_debian.to_string().contains("activedefrag"), "{of_debian}");
}

#[test]
fn valkeys_backlog_is_no_lagging_replica() {
    let fields = "role:master\nconnected_slaves:1\nmem_replication_backlog:10485760\nmem_clients_slaves:16000\n\
                  mem_total_replication_buffers:10501760\nrepl_backlog_size:10485760\nvalkey_version:9.1.0";
    let report = diagnosed(&level(fields, 0), "");
    assert_eq!(kinds(&report), [""; 0]);
    let parts = report["now"]["parts"].as_array().unwrap();
    assert!(parts.iter().any(|it| it["part"] == "replication" && it["bytes"].as_f64() > Some(1e7)), "{parts:?}");
}
