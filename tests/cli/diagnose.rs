//! `diagnose` on files, and on servers that misbehave. Real ones are in `tests/real_server`.

mod mock;

use serde_json::Value;

use crate::support::{Printed, Scratch, assert_says};
use mock::{Manner, Mock};

const PASSWORD: &str = "hunter2secret";

fn report(scratch: &Scratch, arguments: &str) -> Value {
    serde_json::from_str(&scratch.run(&format!("diagnose {arguments} --out out --format json")).stdout).unwrap()
}

fn kinds(report: &Value) -> Vec<&str> {
    report["causes"].as_array().unwrap().iter().map(|cause| cause["cause"].as_str().unwrap()).collect()
}

#[test]
fn info_alone_gives_the_first_cause() {
    for (file, cause) in [
        ("evicting.txt", "eviction"),
        ("no-ttl-leak.txt", "no-ttl-growth"),
        ("quoted.txt", "no-ttl-growth"),
        ("fragmented.txt", "fragmentation"),
        ("managed-overhead.txt", "client-buffers"),
    ] {
        let scratch = Scratch::with_fixtures(&[&format!("info/{file}")]);
        let report = report(&scratch, &format!("--info {file}"));
        assert_eq!(kinds(&report)[0], cause, "{file}");
        assert!(report["now"]["used_memory"].is_u64(), "{file}");
        assert_says(&scratch.read("out/report.html"), &[cause]);
    }
}

#[test]
fn a_replica_and_another_product_get_what_info_shows_and_no_stale_figure() {
    for file in ["replica.txt", "dragonfly.txt"] {
        let report = report(&Scratch::with_fixtures(&[&format!("info/{file}")]), &format!("--info {file}"));
        assert_eq!(
            (kinds(&report), &report["now"]["stale_bytes"]),
            (vec!["no-ttl-growth", "cannot-tell"], &Value::Null)
        );
    }
}

#[test]
fn a_model_that_info_bears_out_is_tuned_and_written_for_the_other_commands() {
    // A tenth of the keys, at the same rates, are as stale and take a tenth of the time to simulate.
    let dump = |uptime: u64| {
        format!(
            "redis_version:7.2.11\nuptime_in_seconds:{uptime}\nhz:10\nused_memory:6400000\nused_memory_startup:860000\n\
             expired_keys:{}\nexpired_stale_perc:15\nevicted_keys:0\ndb0:keys=11800,expires=11800,avg_ttl=44000000\n",
            150 * uptime
        )
    };
    let scratch = Scratch::new();
    scratch.write("info.txt", dump(1000) + &dump(1060));
    scratch.write("redis.conf", "hz 50\n");
    let report = report(&scratch, "--info info.txt --redis-conf redis.conf");
    assert_eq!((kinds(&report), report["now"]["stale_basis"].as_str()), (vec!["stale-keys"], Some("assumed")));
    assert_says(report["verdict"].as_str().unwrap(), &["`hz` is 10 on the server, but 50 in the config file"]);
    let change = &report["changes"][0];
    assert!(change["after"].as_f64().unwrap() < change["before"].as_f64().unwrap() / 2.0, "{report}");
    assert_eq!(report["advice"], change["lines"]);
    scratch.run("run out/workload.toml --strategy combined --out run");
}

#[test]
fn a_model_that_misses_what_was_measured_predicts_nothing() {
    let scratch = Scratch::with_fixtures(&["info/big-short-among-small-long.txt"]);
    let info = scratch.read("big-short-among-small-long.txt");
    scratch.write("odd.txt", info.replace("perc:11.90", "perc:61.90").replace("perc:18.20", "perc:68.20"));
    let report = report(&scratch, "--info odd.txt");
    assert_says(&scratch.read("out/workload.toml"), &["[[doubts]]", "does not reproduce the server"]);
    assert_eq!(kinds(&report), ["stale-keys", "cannot-tell"]);
    assert_eq!((&report["check"]["reproduced"], &report["settled_stale_bytes"]), (&Value::Bool(false), &Value::Null));
    assert!(report["advice"].as_array().unwrap().is_empty());
}

#[test]
fn one_file_that_shows_no_trend_gives_no_all_clear() {
    let scratch = Scratch::with_fixtures(&["rdb/redis-7.2.11.rdb", "trace/monitor.log", "conf/local.conf"]);
    for source in ["--snapshot redis-7.2.11.rdb", "--trace monitor.log", "--redis-conf local.conf"] {
        let report = report(&scratch, source);
        assert!(kinds(&report).contains(&"cannot-tell"), "{source}");
        assert_eq!(report["now"]["stale_bytes"].is_null(), !source.contains("snapshot"), "{source}");
    }
}

#[test]
fn sources_of_different_servers_are_said_to_disagree() {
    let scratch = Scratch::with_fixtures(&["rdb/redis-6.2.6.rdb", "info/no-ttl-leak.txt"]);
    let printed = scratch.run("diagnose --snapshot redis-6.2.6.rdb --info no-ttl-leak.txt --out out");
    assert_says(&printed.stdout, &["The sources disagree. Keys:", "but redis-6.2.6 by the dump"]);
}

#[test]
fn a_server_that_refuses_stalls_or_drops_leaves_what_was_learnt_and_the_cause() {
    for (manner, cause) in [
        (Manner::Refuses, "refused SCAN (NOPERM)"),
        (Manner::Stalls, "timed out"),
        (Manner::Drops, "connection was lost"),
    ] {
        let (scratch, mock) = (Scratch::new(), Mock::start(manner));
        let report = report(&scratch, &format!("--url redis://reader:{PASSWORD}@127.0.0.1:{} --watch 1s", mock.port));
        assert_eq!((&report["now"]["used_memory"], &report["now"]["stale_bytes"]), (&5_000_000.into(), &Value::Null));
        assert_eq!(kinds(&report)[0], "cannot-tell");
        assert_says(report["verdict"].as_str().unwrap(), &[cause]);
        assert!(!(report.to_string() + &scratch.read("out/report.html")).contains(PASSWORD));
        assert_eq!(mock.received()[0], format!("AUTH reader {PASSWORD}"));
    }
}

#[test]
fn managed_services_are_known_by_their_info_and_none_gets_an_unearned_all_clear() {
    let figures = "uptime_in_seconds:900\r\nused_memory:9000000\r\nused_memory_rss:9000000\r\nexpired_keys:0\r\n\
                   db0:keys=1,expires=1,avg_ttl=9000\r\n";
    let start = |about: &str| {
        let mock = Mock::with_info(Manner::Manages, format!("redis_version:7.1.0\r\nrole:master\r\n{about}"));
        (format!("--url 127.0.0.1:{} --watch 1s", mock.port), mock)
    };
    let (url, _serverless) = start("os:Amazon ElastiCache\r\nredis_mode:cluster\r\n");
    Scratch::new().refuses(&format!("diagnose {url}"), &["Serverless", "--snapshot"]);

    let (url, _cloud) = start(&format!("redis_build_id:0000000000000000\r\nlru_clock:0\r\n{figures}"));
    let of_cloud = report(&Scratch::new(), &url);
    assert_eq!(
        (&of_cloud["now"]["stale_bytes"], of_cloud["now"]["prefixes"][0]["prefix"].as_str()),
        (&Value::Null, Some("page:*"))
    );
    assert!(kinds(&of_cloud).contains(&"cannot-tell"));

    let (url, elasticache) = start(&format!("os:Amazon ElastiCache\r\n{figures}"));
    assert_eq!(report(&Scratch::new(), &url)["now"]["stale_bytes"], 0);
    assert_eq!(elasticache.received().iter().filter(|command| command.starts_with("CONFIG")).count(), 1);
}

#[test]
fn a_password_is_sent_from_any_source_and_never_shown() {
    let (scratch, mock) = (Scratch::new(), Mock::start(Manner::RefusesLogin));
    let address = format!("127.0.0.1:{}", mock.port);
    for (arguments, from_environment, sent, message) in [
        (format!("--url redis://:{PASSWORD}@{address}"), "", Some(""), "refused the user or password"),
        (format!("--url redis://{PASSWORD}@{address}/0"), "", Some(""), "refused the user or password"),
        (format!("--url {address} --user reader"), PASSWORD, Some("reader "), "refused the user or password"),
        (format!("--url redis://reader@{address}"), PASSWORD, Some("reader "), "refused the user or password"),
        (format!("--url redis://{address}#{PASSWORD}@{address}"), "", None, "the password holds"),
        (format!("--url http://:{PASSWORD}@{address}"), "", None, "not a server's address"),
        (format!("redis://:{PASSWORD}@{address}"), "", None, "put --url before an address"),
        (format!("--info redis://:{PASSWORD}@{address}"), "", None, "put --url before an address"),
    ] {
        let before = mock.received().len();
        let output = scratch.command(&format!("diagnose {arguments}")).env("REDISCLI_AUTH", from_environment).output();
        let Printed { stdout, stderr } = Printed::expecting(2, output.unwrap());
        assert_says(&stderr, &[message]);
        assert!(!(stdout + &stderr).contains(PASSWORD), "{stderr}");
        assert_eq!(mock.received()[before..], Vec::from_iter(sent.map(|user| format!("AUTH {user}{PASSWORD}"))));
    }
}

#[test]
fn there_is_no_default_address_and_a_users_file_stops_it_before_it_connects() {
    let (scratch, mock) = (Scratch::new(), Mock::start(Manner::Refuses));
    scratch.refuses("diagnose", &["--url"]);
    scratch.write("report.html", "mine");
    scratch.refuses(&format!("diagnose --url 127.0.0.1:{} --out .", mock.port), &["report.html"]);
    assert!(mock.received().is_empty());
    assert_says(&scratch.run("diagnose --help").stdout, &["The stale keys that it meets are deleted"]);
}
