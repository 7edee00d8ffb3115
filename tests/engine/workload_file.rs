//! Reading workload files: every fault gets its place, its value and a fix.

use ttlsim::Workload;

use crate::support::{run, workload};

#[test]
fn a_fault_is_named_with_its_line_its_value_and_a_fix() {
    for (text, expected) in [
        ("duration = 60", &["workload:1", "`60` has no unit", "\"60s\""][..]),
        ("\nduration = 60s", &["workload:2", "duration = 60s", "quotes"]),
        ("[[keys]]\nwrite-rat = 5", &["workload:2", "`write-rat`", "did you mean `write-rate`?"]),
        ("hz = 5", &["workload:1", "did you mean `server.hz`?"]),
        ("[server]\n\nhz = 0", &["workload:3", "`0` is out of range", "1 to 500"]),
        (
            "[server]\nmodel = 'redis-5.0'\nactive-expire-effort = 5",
            &["workload:3", "redis-5.0 has no `active-expire-effort`"],
        ),
        ("[[keys]]\nttl = { uniform = ['9s', '1s'] }", &["workload:2", "the lower first"]),
        ("[[keys]]\nttl = { mix = [{ ttl = '1s', weight = 0 }] }", &["workload:2", "weight above 0"]),
        ("[[keys]]\nvalue-size = '2 furlongs'", &["workload:2", "`2 furlongs` is not a size"]),
        ("[[keys]]\nwrite-rate = nan", &["workload:2", "`nan`"]),
        ("[[keys]]\nwrite-rate = '5,000'", &["workload:2", "`5,000`", "no separator"]),
        ("[[keys]]\ndb = 16", &["workload:2", "server.databases"]),
        ("[[keys]]\npreload = 10\npopulation = 5", &["workload:2", "more than the population"]),
        ("[[keys]]\npopularity = { zipf = 1 }", &["workload:2", "add `population`"]),
        ("[[keys]]\nname = 'a'\n[[keys]]\nname = 'a'", &["workload:3", "two families are named `a`"]),
        ("[keys]\nname = 'a'", &["workload:1", "[[keys]]"]),
        ("[[events]]\naction = 'failover'", &["workload:2", "needs a replica"]),
        ("[[events]]\naction = 'pause'", &["workload:1", "for: it is missing"]),
        ("duration = '1s'\nwarm-up = '1s'", &["workload:2", "leaves nothing"]),
        ("duration = '365d'\nsample-every = '1ms'", &["workload:2", "limit of 1000000 samples"]),
        ("[[keys]]\nwrite-rate = 1e9", &["over the limit", "shards"]),
        ("duration = '365d'\n[[keys]]\nread-rate = 1e6", &["over the limit of 1e12"]),
        ("format = 3\nnovelty = 1", &["workload:1", "later release"]),
    ] {
        let message = Workload::from_toml(text).unwrap_err().to_string();
        assert!(expected.iter().all(|part| message.contains(part)), "{text:?} gave: {message}");
    }
}

#[test]
fn a_change_names_a_family_that_exists() {
    let base = workload("[[keys]]\nname = 'log.ins'", &["keys.log.ins.ttl=5m"]);
    assert!(base.with(&["keys.logins.ttl=5m"]).unwrap_err().to_string().contains("unknown family `logins`"));
    assert!(base.with(&["server.hz=fast"]).unwrap_err().to_string().starts_with("server.hz=fast: hz: `fast`"));
}

#[test]
fn a_file_as_people_type_it_gives_the_same_result() {
    let clean = "duration = \"5s\"\n[server]\nactiverehashing = false\n[[keys]]\nttl = \"1s\"\nvalue-size = 2048\nwrite-rate = 1000\n";
    let typed = "\u{feff}Duration = '5 S'\r\n\r\n[Server]\r\nActiveRehashing = 'No'\r\n[[KEYS]]\r\nTTL = '1000ms'\r\nvalue_size = '2 KB'\r\nWrite_Rate = 1e3";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("typed.toml");
    for bytes in [typed.as_bytes().to_vec(), typed.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(&path, bytes).unwrap();
        assert!(run(&Workload::open(&path).unwrap(), "combined").0 == run(&workload(clean, &[]), "combined").0);
    }
}

#[test]
fn every_file_in_workloads_is_built_in_and_opens_with_its_question() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/workloads")).unwrap() {
        let path = entry.unwrap().path();
        if path.ends_with("scorecard") {
            assert_eq!(std::fs::read_dir(path).unwrap().count(), ttlsim::scorecard::suite().len());
            continue;
        }
        Workload::open(path.file_stem().unwrap()).unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(
            text.lines().next().is_some_and(|line| line.starts_with("# ") && line.contains('?')),
            "{}",
            path.display()
        );
    }
}
