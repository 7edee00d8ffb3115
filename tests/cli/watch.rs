//! `watch` with no server to reach, and the histories that it refuses or that an earlier release wrote.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{Scratch, assert_says};
use crate::watching::Watching;

/// A socket in the scratch folder, which nothing listens on.
const NOWHERE: &str = "--url ./none.sock";

fn status_of(mut stream: TcpStream, request: &str) -> String {
    let mut answer = String::new();
    stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut answer)).unwrap();
    answer[9..12].to_owned()
}

#[test]
fn with_the_server_down_it_serves_only_what_is_known_and_refuses_bad_requests() {
    let scratch = Scratch::new();
    let watch = Watching::start(&scratch, NOWHERE);
    watch.wait_for_line("is down: cannot connect");
    assert!(watch.address.starts_with("127.0.0.1:"));
    assert_eq!(
        Vec::from_iter(watch.metrics()),
        [("ttlsim_probe_deleted_keys_total".to_owned(), 0.0), ("ttlsim_up".to_owned(), 0.0)]
    );
    assert_says(&watch.get("/"), &["is down", "href=\"metrics\""]);

    let connect = || TcpStream::connect(&watch.address).unwrap();
    let mut idle: Vec<TcpStream> = (0..60).map(|_| connect()).collect();
    for (request, status) in [
        ("GET /metrics?a=b HTTP/1.0\r\n\r\n", "200"),
        ("GET /other HTTP/1.1\r\n\r\n", "404"),
        ("POST /metrics HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", "405"),
        ("\u{16}\u{3}\u{1}\r\n\r\n", "400"),
        (&format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(100_000)), "431"),
    ] {
        assert_eq!(status_of(connect(), request), status);
    }
    assert_eq!(status_of(idle.remove(0), ""), "408");
    assert_eq!(status_of(idle.pop().unwrap(), ""), "408");
    scratch.refuses(&format!("watch {NOWHERE} --listen {}", watch.address), &["--listen", "cannot listen"]);
    watch.terminate();
}

#[test]
fn a_file_that_is_not_this_servers_history_is_refused_and_left_whole() {
    let scratch = Scratch::with_fixtures(&["watch/format-1.jsonl"]);
    let history = scratch.read("format-1.jsonl");
    for (text, phrase) in [
        ("my notes\n".to_owned(), "not a history"),
        ("{\"format\": 1}".to_owned(), "not a history"),
        (history.replacen("\"format\":1", "\"format\":2", 1), "later release"),
        (history.replacen("\"used_bytes\"", "?", 1), "file:2: this record is damaged"),
        (history, "another server"),
    ] {
        scratch.write("file", &text);
        scratch.refuses(&format!("watch {NOWHERE} --history file"), &[phrase]);
        scratch.refuses(
            &format!("diagnose {NOWHERE} --history file"),
            &[if phrase == "another server" { "cannot connect" } else { phrase }],
        );
        assert!(scratch.read("file") == text);
    }
    let _watch = Watching::start(&scratch, &format!("{NOWHERE} --history new"));
    scratch.refuses(&format!("watch {NOWHERE} --history new"), &["in use by another"]);
    scratch.refuses("diagnose --history new", &["no record"]);
    assert!(!scratch.exits(2, "watch redis://:secret@host").stderr.contains("secret"));
}

/// Of a real server with stale `page:*` and a leak of `job:*`, whose `hz` was raised.
#[test]
fn a_history_of_format_1_opens_whole() {
    let scratch = Scratch::with_fixtures(&["watch/format-1.jsonl"]);
    let report: Value =
        serde_json::from_str(&scratch.run("diagnose --history format-1.jsonl --format json").stdout).unwrap();
    let first = &report["causes"][0];
    assert_eq!((first["cause"].as_str(), first["family"].as_str()), (Some("no-ttl-growth"), Some("job:*")), "{report}");
    let change = report["history"]["changes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["what"]["setting"]["name"] == "hz")
        .unwrap();
    assert!(
        change["after"]["stale_bytes"].as_f64().unwrap() < change["before"]["stale_bytes"].as_f64().unwrap() / 4.0,
        "{change}"
    );
    assert_says(&scratch.read("results/diagnose/report.html"), &["hz from 10 to 500", "Memory through the history"]);
}

/// Of a real server whose stale keys still piled up at the first look. Then its `hz` and effort were raised.
#[test]
fn a_history_alone_takes_no_backlog_for_growth_and_advises_nothing_that_is_in_force() {
    let scratch = Scratch::with_fixtures(&["watch/backlog.jsonl"]);
    let whole = scratch.run("diagnose --history backlog.jsonl --format json").stdout;
    assert!(whole.contains("a paced SCAN") && !whole.contains("`active-expire-effort` from 1;"), "{whole}");
    scratch.write("young.jsonl", scratch.read("backlog.jsonl").split_inclusive('\n').take(3).collect::<String>());
    let young = scratch.run("diagnose --history young.jsonl").stdout;
    assert!(young.contains("[stale-keys]") && !young.contains("[growth]"), "{young}");
}
