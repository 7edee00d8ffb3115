//! Each rule of each command, with the differences between versions.
//!
//! A transcript has one step on each line: a command and, after `=>`, its reply. `events` lists the notifications since it last did.

use ttlsim::{Reply, Session};

use crate::support::{MODELS, workload};

const FROM_6_2: &[&str] = MODELS.split_at(1).1;
const FROM_7_0: &[&str] = MODELS.split_at(2).1;

fn show(reply: Reply) -> String {
    match reply {
        Reply::Status(text) | Reply::Error(text) => text,
        Reply::Integer(number) => number.to_string(),
        Reply::Bulk(bytes) => String::from_utf8(bytes).unwrap().replace('\n', " "),
        Reply::Array(replies) => format!("[{}]", replies.into_iter().map(show).collect::<Vec<_>>().join(" ")),
        _ => "nil".to_owned(),
    }
}

/// `...` at the end of an expected reply matches any rest, and at both ends any part.
#[track_caller]
fn play(models: &[&str], changes: &[&str], transcript: &str) {
    for model in models {
        let mut session = Session::new(&workload(&format!("server.model = '{model}'"), changes)).unwrap();
        for line in transcript.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (command, expected) =
                line.split_once("=>").map_or((line, "OK"), |(command, reply)| (command, reply.trim()));
            let reply = match &command.split_whitespace().collect::<Vec<_>>()[..] {
                ["sleep", time] => {
                    session.sleep(time.parse().unwrap());
                    continue;
                }
                ["now"] => session.now().to_string(),
                ["events"] => {
                    let events = session.take_events().into_iter();
                    events
                        .map(|event| format!("{} {} at {}", event.name, String::from_utf8_lossy(&event.key), event.at))
                        .collect::<Vec<_>>()
                        .join(", ")
                }
                ["replica", words @ ..] => show(session.execute_on_replica(words)),
                words => show(session.execute(words)),
            };
            let matches = match expected.strip_suffix("...") {
                Some(part) => part.strip_prefix("...").map_or(reply.starts_with(part), |inner| reply.contains(inner)),
                None => reply == expected,
            };
            assert!(matches, "{model}: `{line}` gave `{reply}`");
        }
    }
}

#[test]
fn a_key_lives_through_its_deadlines_own_millisecond() {
    play(
        &MODELS,
        &[],
        "
        SET k v PX 20
        sleep 20999us
        PTTL k => 0
        GET k => v
        sleep 1us
        DBSIZE => 1
        events =>
        GET k => nil
        DBSIZE => 0
        events => expired k at 21ms
        INFO => ...expired_keys:1 ...",
    );
}

#[test]
fn only_redis_8s_cycle_takes_a_key_during_that_millisecond() {
    for model in MODELS {
        let events = if model.starts_with("redis-8") { "expired k at 101ms" } else { "" };
        play(&[model], &[], &format!("sleep 100ms\nSET k v PX 1\nsleep 50ms\nevents => {events}"));
    }
}

#[test]
fn every_command_on_a_stale_key_expires_it_first() {
    for (command, reply, left) in [
        ("GET k", "nil", 0),
        ("EXISTS k", "0", 0),
        ("TTL k", "-2", 0),
        ("DEL k", "0", 0),
        ("UNLINK k", "0", 0),
        ("EXPIRE k 10", "0", 0),
        ("PERSIST k", "0", 0),
        ("SCAN 0", "[0 []]", 0),
        ("SET k w XX", "nil", 0),
        ("SET k w NX", "OK", 1),
        ("INCR k", "1", 1),
    ] {
        play(
            &MODELS,
            &[],
            &format!("SET k 7 PX 5\nsleep 10ms\n{command} => {reply}\nevents => expired k at 10ms\nDBSIZE => {left}"),
        );
    }
    play(&MODELS, &[], "SET k v PX 5\nsleep 10ms\nSCAN 0 MATCH x* => [0 []]\nWATCH k\nDBSIZE => 1\nevents =>");
    play(FROM_6_2, &[], "SET k v PX 5\nsleep 10ms\nSET k w KEEPTTL\nTTL k => -1\nevents => expired k at 10ms");
}

#[test]
fn ttl_rounds_to_the_nearest_second() {
    play(
        &MODELS,
        &[],
        "
        TTL k => -2
        SET k v
        PTTL k => -1
        PSETEX k 1500 v
        TTL k => 2
        sleep 1ms
        TTL k => 1
        sleep 1s
        PTTL k => 499
        TTL k => 0
        SETEX k 10 w
        PTTL k => 10000",
    );
}

#[test]
fn set_and_its_options() {
    play(
        &MODELS,
        &[],
        "
        SET k v XX => nil
        SET k v nx ex 10
        SET k w NX => nil
        GET k => v
        SET k w XX
        TTL k => -1
        SET k v NX XX => ERR syntax error
        SET k v EX 1 PX 1 => ERR syntax error
        SET k v EX => ERR syntax error
        SET k v EX 0 => ERR invalid expire time in ...
        SETEX k -1 v => ERR invalid expire time in ...
        SET k v EX 1.5 => ERR value is not an integer or out of range
        SET k => ERR wrong number of arguments for 'set' command",
    );
    play(
        FROM_6_2,
        &[],
        "
        SET k v EX 10 GET => nil
        SET k w KEEPTTL GET => v
        TTL k => 10
        SET k v KEEPTTL EX 1 => ERR syntax error
        SET k v EXAT 1735689700
        TTL k => 100
        SET k v PXAT 1735689600250
        PTTL k => 250
        SET k v EX 9223372036854775807 => ERR invalid expire time in ...",
    );
    play(
        &["redis-5.0"],
        &[],
        "SET k v KEEPTTL => ERR syntax error\nSET k v GET => ERR syntax error\nGETEX k => ERR unknown command `GETEX`...",
    );
    play(&["redis-6.2"], &[], "SET k v NX GET => ERR syntax error");
    play(FROM_7_0, &[], "SET k v NX GET => nil\nSET k w NX GET => v");
}

#[test]
fn incr_keeps_the_deadline_and_getex_changes_it() {
    play(
        &MODELS,
        &[],
        "
        SET n 41 EX 10
        INCR n => 42
        TTL n => 10
        SET n x
        INCR n => ERR value is not an integer or out of range
        SET n 9223372036854775807
        INCR n => ERR increment or decrement would overflow",
    );
    play(
        FROM_6_2,
        &[],
        "
        GETEX k EX 5 => nil
        SET k v EX 10
        GETEX k => v
        TTL k => 10
        GETEX k PX 500 => v
        PTTL k => 500
        GETEX k EX 0 => ERR invalid expire time in ...
        GETEX k PERSIST => v
        TTL k => -1",
    );
}

#[test]
fn the_expire_family_and_its_conditions() {
    play(
        &MODELS,
        &[],
        "
        EXPIRE k 10 => 0
        SET k v
        PERSIST k => 0
        PEXPIRE k 1500 => 1
        EXPIREAT k 1735689660 => 1
        TTL k => 60
        PERSIST k => 1
        TTL k => -1",
    );
    play(
        FROM_7_0,
        &[],
        "
        SET k v
        EXPIRETIME k => -1
        EXPIRE k 10 XX => 0
        EXPIRE k 10 GT => 0
        EXPIRE k 10 XX LT => 0
        EXPIRE k 100 LT => 1
        EXPIRE k 10 NX => 0
        EXPIRE k 100 GT => 0
        EXPIRE k 100 LT => 0
        EXPIRE k 200 XX GT => 1
        PEXPIRE k 50500 lt => 1
        PEXPIRETIME k => 1735689650500
        EXPIRETIME k => 1735689651
        EXPIRE k 10 NX XX => ERR NX and XX, GT or LT options at the same time are not compatible
        EXPIRE k 10 GT LT => ERR GT and LT options at the same time are not compatible
        EXPIRE k 10 SOON => ERR Unsupported option SOON
        EXPIREAT k 99999999999 => 1
        EXPIREAT k 99999999998 GT => 0
        EXPIRETIME k => 99999999999
        EXPIRE k 9223372036854775807 => ERR invalid expire time in 'expire' command",
    );
    play(
        &MODELS[..2],
        &[],
        "EXPIRE k 10 NX => ERR wrong number of arguments...\nEXPIRETIME k => ERR unknown command...",
    );
}

#[test]
fn a_deadline_that_has_come_is_handled_as_each_version_does() {
    let counted = |count| format!("INFO => ...expired_keys:{count} ...");
    let expire = "SET k v\nPEXPIRE k 0 => 1\nDBSIZE => 0";
    play(&MODELS[..5], &[], &format!("{expire}\nevents =>\n{}", counted(0)));
    play(&["valkey-9.1"], &[], &format!("{expire}\nevents => expired k at 0s\n{}", counted(1)));
    let set = "SET k v\nSET k w PXAT 1\nSET other w EXAT 1";
    play(&MODELS[1..4], &[], &format!("{set}\nDBSIZE => 2\nGET k => nil\n{}", counted(1)));
    play(&["redis-8.8"], &[], &format!("{set}\nDBSIZE => 0\nevents =>\n{}", counted(2)));
    play(&["valkey-9.1"], &[], &format!("{set}\nDBSIZE => 0\nevents => expired k at 0s\n{}", counted(1)));
}

#[test]
fn databases_are_apart() {
    play(
        &MODELS,
        &[],
        "
        SET k zero
        SELECT 15
        GET k => nil
        SET k last PX 10
        SET j last
        EXISTS k j j x => 3
        FLUSHDB
        DBSIZE => 0
        SELECT 16 => ERR DB index is out of range
        SELECT 0
        sleep 1s
        GET k => zero
        events =>",
    );
}

#[test]
fn a_full_scan_meets_every_live_key_once_and_expires_the_rest() {
    for model in MODELS {
        let mut session =
            Session::new(&workload(&format!("server.model = '{model}'\nrun.strategies = 'lazy'"), &[])).unwrap();
        for key in 0..600 {
            session.execute(
                &[&["SET", &key.to_string(), "v"][..], [&[][..], &["EX", "100"], &["PX", "5"]][key % 3]].concat(),
            );
        }
        session.sleep("1s".parse().unwrap());
        let (mut cursor, mut met) = ("0".to_owned(), Vec::new());
        while met.is_empty() || cursor != "0" {
            let reply = show(session.execute(&["SCAN", &cursor, "COUNT", "7"])).replace(['[', ']'], "");
            let mut words = reply.split_whitespace();
            cursor = words.next().unwrap().to_owned();
            met.extend(words.map(|key| key.parse::<usize>().unwrap()));
        }
        met.sort_unstable();
        assert!(met.into_iter().eq((0..600).filter(|key| key % 3 != 2)), "{model}");
        assert_eq!(session.take_events().len(), 200);
    }
}

#[test]
fn an_expiry_breaks_a_watch() {
    let exec = "MULTI\nSET j 1 => QUEUED\nEXEC =>";
    play(&MODELS, &[], &format!("SET k v PX 50\nWATCH k\nsleep 50ms\n{exec} [OK]"));
    play(&MODELS, &[], &format!("SET k v PX 50\nWATCH k\nsleep 1s\n{exec} nil\n{exec} [OK]"));
    play(&MODELS, &[], &format!("WATCH k\nSET k v\n{exec} nil\nWATCH k\nDEL k => 1\nUNWATCH\n{exec} [OK]"));
    // Stale, but nothing has deleted it yet.
    play(&["redis-5.0"], &[], &format!("SET k v PX 50\nWATCH k\nsleep 51ms\n{exec} [OK]"));
    play(FROM_6_2, &[], &format!("SET k v PX 50\nWATCH k\nsleep 51ms\n{exec} nil"));
    play(FROM_7_0, &[], &format!("SET k v PX 5\nsleep 10ms\nWATCH k\nsleep 1s\n{exec} [OK]"));
    play(
        &MODELS,
        &[],
        "EXEC => ERR EXEC without MULTI\nMULTI\nGET => ERR wrong...\nSET j 1 => QUEUED\nEXEC => EXECABORT...\nEXISTS j => 0",
    );
}

#[test]
fn a_replica_hides_a_stale_key_and_holds_it_until_the_del_comes() {
    play(
        FROM_7_0,
        &["replication.delay=30ms"],
        "
        sleep 10ms
        SET k v PX 50
        replica GET k => nil
        sleep 50ms
        replica GET k => v
        replica PTTL k => 0
        sleep 1ms
        replica GET k => nil
        replica EXISTS k => 0
        replica SCAN 0 => [0 []]
        replica DBSIZE => 1
        DBSIZE => 1
        sleep 69ms
        events => expired k at 101ms
        replica DBSIZE => 1
        sleep 1ms
        replica DBSIZE => 0
        replica INFO => ...expired_keys:0 ...
        replica SET k v => READONLY...",
    );
    play(&MODELS[..2], &["replication.delay=30ms"], "SET k v PX 50\nsleep 50ms\nreplica PTTL k => 30");
}

#[test]
fn a_promoted_replica_expires_what_it_inherited() {
    play(
        &MODELS,
        &[],
        "SET a v PX 5\nSET b v PX 5\nsleep 10ms\nFAILOVER\nDBSIZE => 2\nGET a => nil\nsleep 1s\nevents => expired a at 10ms, expired b at 101ms",
    );
}

#[test]
fn while_clients_are_paused_stale_keys_read_as_missing_but_stay() {
    play(
        FROM_6_2,
        &[],
        "
        SET k v PX 5
        CLIENT PAUSE 1000 WRITE
        sleep 500ms
        GET k => nil
        SCAN 0 => [0 []]
        DBSIZE => 1
        events =>
        SET j v
        now => 1s
        sleep 1ms
        events => expired k at 1001ms
        CLIENT PAUSE 1000 WRITE
        CLIENT UNPAUSE
        SET j v
        now => 1001ms",
    );
    play(&MODELS, &[], "SET k v PX 5\nCLIENT PAUSE 450\nDBSIZE => 1\nnow => 450ms");
    play(&["redis-5.0"], &[], "CLIENT PAUSE 10 WRITE => ERR...");
}

#[test]
fn a_full_server_refuses_writes_or_evicts_without_an_expired_event() {
    play(
        &MODELS,
        &["server.maxmemory=100"],
        "
        SET k v PX 5
        sleep 10ms
        SET j v => OOM...
        CONFIG SET maxmemory-policy volatile-ttl
        PING => PONG
        events => evicted k at 10ms",
    );
}

#[test]
fn only_valkey_checks_getexs_time_before_its_key() {
    play(&FROM_6_2[..4], &[], "GETEX absent EX 0 => nil");
    play(&["valkey-9.1"], &[], "GETEX absent EX 0 => ERR invalid expire time in 'getex' command");
}

#[test]
fn a_key_expires_on_time_after_a_sleep_of_years() {
    play(
        &["redis-7.2"],
        &[],
        "SET k v EX 63072000\nsleep 365d\nTTL k => 31536000\nsleep 3y\nevents => expired k at 63072000001ms",
    );
}

#[test]
fn redis_6_2_misses_an_overflow_that_keeps_its_sign() {
    play(&["redis-6.2"], &[], "SET k v\nEXPIRE k -9223372036854775808 => 1\nEXISTS k => 0");
    play(FROM_7_0, &[], "SET k v\nEXPIRE k -9223372036854775808 => ERR invalid expire time...");
}
