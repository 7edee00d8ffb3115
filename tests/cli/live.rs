//! What `validate` and `calibrate` refuse before they need a working server. tests/real_server has the rest.

use std::os::unix::fs::PermissionsExt;

use crate::support::Scratch;

const SMALL: &str = "duration = \"1s\"\n[[keys]]\nname = \"few\"\nttl = \"1s\"\nwrite-rate = 10\n";

/// A folder with `small.toml`, and a `./server` that gives this version and then cannot start.
fn with_server(version: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("small.toml", SMALL);
    let banner = format!("echo 'Redis server v={version} malloc=jemalloc-5.3.0'");
    scratch.write("server", format!("#!/bin/sh\n[ \"$1\" = --version ] && exec {banner}\necho 'no luck'; exit 3\n"));
    std::fs::set_permissions(scratch.path("server"), PermissionsExt::from_mode(0o755)).unwrap();
    scratch
}

#[test]
fn a_missing_binary_or_another_program_is_named() {
    let scratch = with_server("7.2.0");
    for command in ["validate small.toml", "calibrate --out costs.toml"] {
        scratch.refuses(&format!("{command} --server ./absent"), &["cannot run ./absent"]);
        scratch.refuses(&format!("{command} --server ./small.toml"), &["cannot run ./small.toml"]);
        scratch.refuses(&format!("{command} --server true"), &["not a Redis or Valkey server"]);
        scratch.refuses(&format!("{command} --server ./server"), &["redis 7.2.0 died", "status: 3", "no luck"]);
    }
    assert!(!scratch.path("costs.toml").exists());
}

#[test]
fn an_unknown_version_gets_the_nearest_model_and_a_warning() {
    with_server("7.0.15").refuses("validate small.toml --server ./server", &["warning:", "the nearest is redis-6.2"]);
}

#[test]
fn what_a_real_server_cannot_play_is_refused() {
    let scratch = with_server("7.2.0");
    scratch.write("events.toml", format!("{SMALL}[[events]]\naction = \"bgsave\"\nfor = \"1s\""));
    scratch.refuses("validate events.toml --server ./server", &["timed events", "`bgsave`"]);
    for (flags, phrase) in [
        ("--strategy active", "no real server runs `active`"),
        ("--set cycle.keys-per-loop=40", "[cycle]"),
        ("--set duration=1d", "limit of 2h"),
        ("--set duration=1h --set keys.few.read-rate=1e6", "500000000 requests"),
        ("--set keys.few.preload=1e9", "50000000 names"),
        ("--set keys.few.value-size=400mb", "limit of 256 MiB"),
        ("--set keys.few.value-size=200mb --set keys.few.preload=100000", "of memory"),
    ] {
        scratch.refuses(&format!("validate small.toml --server ./server {flags}"), &[phrase]);
    }
}

#[test]
fn calibration_checks_the_version_and_its_output_path_first() {
    with_server("5.0.14").refuses("calibrate --server ./server --out costs.toml", &["needs version 6.0"]);
    with_server("7.2.0").refuses("calibrate --server ./server --out small.toml/costs.toml", &["cannot write"]);
}
