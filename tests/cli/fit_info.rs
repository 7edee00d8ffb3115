//! `ttlsim fit --info`.

use serde_json::Value;

use crate::support::{Scratch, assert_says};

/// What `fit` prints for a fixture, its causes in order, and the file that it writes.
fn fit(name: &str, flags: &str) -> (String, Vec<String>, toml::Table) {
    let scratch = Scratch::with_fixtures(&[&format!("info/{name}")]);
    let command = format!("fit --info {name} --out w.toml {flags}");
    let printed = scratch.run(&command).stdout;
    let causes = printed.lines().filter_map(|line| Some(line.split_once(". [")?.1.split_once(']')?.0.to_owned()));
    (printed.clone(), causes.collect(), scratch.read("w.toml").parse().unwrap())
}

#[test]
fn one_dump_gives_mean_rates() {
    let (printed, causes, _) = fit("single.txt", "");
    assert_says(&printed, &["keys expired a second measured 150", "means since the server started"]);
    assert_eq!(causes, ["stale-keys"]);
}

#[test]
fn keys_with_no_ttl_that_grow_are_the_cause_and_grow_in_the_fit() {
    let (printed, causes, file) = fit("no-ttl-leak.txt", "");
    assert_says(&printed, &["grow by 150 keys a second"]);
    assert_eq!(causes, ["no-ttl-growth"]);
    assert_eq!(file["keys"][0]["write-rate"].as_integer(), Some(150));
}

#[test]
fn evictions_are_not_taken_for_expiries() {
    let (printed, causes, file) = fit("evicting.txt", "");
    assert_says(&printed, &["evicts 100 live keys a second", "177 s into a TTL of 7 d", "0 (0 to 0)"]);
    assert_eq!(causes, ["eviction"]);
    assert_eq!(file["keys"][0]["ttl"].as_str(), Some("605000s"));
}

/// The real server held 34.6 MiB of stale keys.
#[test]
fn the_range_of_stale_memory_covers_large_keys_among_small_ones() {
    let (printed, ..) = fit("big-short-among-small-long.txt", "");
    let high = printed.split_once("KiB to ").unwrap().1.split_once(" MiB").unwrap().0;
    assert!((34.6..45.0).contains(&high.parse::<f64>().unwrap()), "{printed}");
    assert_says(
        &printed,
        &["took about 1.9 KiB", "memory of keys used by the fit", "expired_stale_perc check: agrees"],
    );
}

#[test]
fn overhead_and_fragmentation_are_not_keys() {
    let (printed, causes, _) = fit("managed-overhead.txt", "");
    assert_says(&printed, &["used_memory_dataset measured 85.8 MiB", "keys and their tables inferred 89.2 MiB"]);
    assert_eq!(causes[0], "client-buffers");
    let (printed, causes, file) = fit("fragmented.txt", "");
    assert_says(&printed, &["uses 38.2 MiB and keeps 156 MiB resident", "`activedefrag yes`"]);
    assert_eq!((causes, file["keys"][0].get("write-rate")), (vec!["fragmentation".to_owned()], None));
}

#[test]
fn clients_replicas_the_aof_and_cluster_mode_are_taken() {
    let (.., file) = fit("cluster-many-clients.txt", "");
    let taken = [["server", "hz"], ["server", "appendonly"], ["server", "cluster-enabled"], ["clients", "connections"]];
    assert_eq!(taken.map(|[section, key]| file[section][key].to_string()), ["10", "\"yes\"", "\"yes\"", "9000"]);
    assert_eq!(file["replication"]["replicas"].as_integer(), Some(2));
}

#[test]
fn what_info_cannot_show_is_a_cause_in_the_fit_and_in_every_run_of_it() {
    let (printed, causes, _) = fit("no-server-section.txt", "");
    assert_says(&printed, &["9,000 keys between the dumps", "--info-interval"]);
    assert_eq!(causes, ["no-ttl-growth", "cannot-tell"]);
    assert_eq!(fit("no-server-section.txt", "--info-interval 1m").1, ["no-ttl-growth"]);

    let scratch = Scratch::with_fixtures(&["info/replica.txt", "info/dragonfly.txt"]);
    assert_says(&scratch.run("fit --info replica.txt --out w.toml").stdout, &["grow by 150", "only its primary shows"]);
    let run: Value = serde_json::from_str(&scratch.run("run w.toml --strategy combined --format json").stdout).unwrap();
    let is_the_doubt = |it: &Value| it["cause"] == "cannot-tell" && it["text"].as_str().unwrap().contains("replica");
    assert!(run["causes"].as_array().unwrap().iter().any(is_the_doubt), "{run}");
    scratch.refuses("fit --info dragonfly.txt --out other.toml", &["Dragonfly", "no model"]);
    assert!(!scratch.path("other.toml").exists());
}

#[test]
fn a_storm_that_drains_and_a_server_that_refuses_writes_are_causes() {
    let scratch = Scratch::new();
    let dump = |uptime: u32, gone: u32| {
        let keys = 900_000 - gone;
        format!(
            "uptime_in_seconds:{uptime}\nused_memory:{}\nexpired_keys:{gone}\nexpired_stale_perc:97\n\
             expired_time_cap_reached_count:{uptime}\ndb0:keys={keys},expires={keys},avg_ttl=3600000\n",
            keys * 200
        )
    };
    scratch.write("storm.txt", dump(100, 500_000) + &dump(105, 850_000));
    let printed = scratch.run("fit --info storm.txt --out w.toml").stdout;
    assert_says(&printed, &["[storm] A storm is draining: the server expires 70,000 keys a second"]);
    let full = "uptime_in_seconds:9\nused_memory:9000000\nmaxmemory:9000000\nmaxmemory_policy:noeviction\n";
    scratch.write("full.txt", format!("{full}expired_keys:0\ndb0:keys=9000,expires=0,avg_ttl=0"));
    assert_says(&scratch.run("fit --info full.txt --out w.toml").stdout, &["1. [writes-refused]"]);
}

/// The series is of 20 writes a second, rising and falling by half, with the peak 14 hours after its last sample.
#[test]
fn a_range_query_over_a_day_gives_the_wave() {
    let (.., file) = fit("range.json", "");
    let wave = &file["keys"][0]["write-rate"]["wave"];
    assert_eq!((wave["mean"].as_integer(), wave["peak-at"].as_str()), (Some(20), Some("14h")));
    assert!((0.47..0.52).contains(&wave["swing"].as_float().unwrap()), "{wave}");
}

/// The server was sent 2,000 new keys a second, with a TTL of 5 s and values of 200 bytes.
#[test]
fn expired_stale_perc_checks_the_fit_and_has_no_say_in_it() {
    let scratch = Scratch::with_fixtures(&["info/churn.txt"]);
    let printed = scratch.run("fit --info churn.txt --out w.toml");
    assert_says(&printed.stdout, &["keys expired a second used by the fit", "expired_stale_perc check: agrees"]);
    assert_eq!(printed.stderr, "");
    let keys = |name| scratch.read(name).parse::<toml::Table>().unwrap()["keys"].clone();
    assert!((1900..=2100).contains(&keys("w.toml")[0]["write-rate"].as_integer().unwrap()));
    let other = scratch.read("churn.txt").replace("expired_stale_perc:", "expired_stale_perc:90\r\nwas:");
    scratch.write("other.txt", other);
    assert_says(&scratch.run("fit --info other.txt --out x.toml").stderr, &["warning: expired_stale_perc differs"]);
    assert_eq!(keys("x.toml"), keys("w.toml"));
}

#[test]
fn little_input_rules_out_large_stale_keys() {
    let scratch = Scratch::with_fixtures(&["info/single.txt"]);
    scratch.write("small.txt", scratch.read("single.txt") + "total_net_input_bytes:3900000000\n");
    let printed = scratch.run("fit --info small.txt --out w.toml").stdout;
    assert_says(&printed, &["each key that expired took at most 164 B"]);
    assert!(!printed.contains("[stale-keys]"), "{printed}");
}
