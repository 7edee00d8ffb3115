//! What a run says when its figures alone would mislead.

use crate::support::{Printed, Scratch};

const WORKLOAD: &str = "duration = '30s'\n[[keys]]\nname = 'a'\nttl = '2s'\nwrite-rate = 500\n";

fn said(printed: Printed) -> String {
    (printed.stdout + &printed.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_cause_is_named_and_only_when_it_applies() {
    let scratch = Scratch::new();
    scratch.write("w.toml", WORKLOAD);
    let run = |changes: &str| {
        let flags: String = changes.split_whitespace().map(|change| format!(" --set {change}")).collect();
        said(scratch.exits(0, &format!("run w.toml --strategy combined{flags}")))
    };
    let plain = run("");
    for (changes, expected) in [
        ("server.maxmemory=100kb", "the server was full and refused up to"),
        ("events.p.action=pause events.p.at=5s events.p.for=20s", "cannot run while clients are paused"),
        ("duration=2m events.p.action=pause events.p.for=70s", "a pause kept requests waiting too long"),
        ("keys.a.ttl=1ms", "frees most of what it samples"),
        ("events.b.action=bgsave events.b.at=2m events.b.for=1s", "the event `b` comes at 2m, after the run's end"),
        ("keys.a.ttl=1h keys.a.preload=100 keys.a.write-rate=0", "no key goes stale in the time that was measured"),
        ("keys.a.preload=50000 warm-up=20s", "every time-limit hit falls in the warm-up"),
        ("sample-every=1h", "rest on under ten samples"),
    ] {
        let changed = run(changes);
        assert!(changed.contains(expected) && !plain.contains(expected), "{changes}: {changed}");
    }
}

#[test]
fn a_gate_warns_when_the_baseline_had_another_duration() {
    let scratch = Scratch::new();
    scratch.write("w.toml", WORKLOAD);
    scratch.exits(0, "check w.toml --baseline b.toml --update");
    assert!(!said(scratch.exits(0, "check w.toml --baseline b.toml")).contains("lasted"));
    let shorter = said(scratch.exits(0, "check w.toml --baseline b.toml --duration 20s"));
    assert!(shorter.contains("it lasts 20 s, but the baseline's run lasted 30 s"), "{shorter}");
}
