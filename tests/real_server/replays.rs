//! Logs of five common uses of a server are replayed, and must end near the server's own keys and memory.

use std::time::{Duration, Instant, SystemTime};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use redis::{Connection, Pipeline, cmd};

use crate::eventually;
use crate::real_pair::Server;
use crate::recording::{Recording, info, key_counts, replay_on_seeds, send};
use crate::support::number;

const STEPS: u64 = 300;
const STEP: Duration = Duration::from_millis(10);

/// The commands of one step.
struct Traffic {
    step: u64,
    pipe: Pipeline,
    random: ChaCha8Rng,
}

impl Traffic {
    fn below(&mut self, bound: u64) -> u64 {
        self.random.next_u64() % bound
    }

    /// From `shortest` bytes to twice that.
    fn text(&mut self, shortest: u64) -> String {
        (0..shortest + self.below(shortest)).map(|_| char::from(b'a' + self.below(26) as u8)).collect()
    }

    fn send(&mut self, command: String) {
        let words: Vec<_> = command.split(' ').collect();
        self.pipe.cmd(words[0]).arg(&words[1..]);
    }
}

fn unix_millis() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis()
}

/// Once the test's own connection is the only one, so that no buffers count.
fn used_memory(server: &Server) -> f64 {
    let mut connection = server.connect();
    eventually("the other clients to go", || {
        (info(&mut connection, "clients").get("connected_clients") == Some(1)).then_some(())
    });
    info(&mut connection, "memory").get("used_memory").unwrap()
}

/// `workers` each run in a thread of their own, again and again.
fn compare(name: &str, step: impl Fn(&mut Traffic), workers: &[fn(&mut Connection)]) {
    let server = Server::start("slowlog-log-slower-than -1");
    // Each command that runs would get a histogram of 24 kB. Redis 6.2 has none.
    send(&mut server.connect(), "CONFIG SET latency-tracking no");
    let (before, mut connection) = (used_memory(&server), server.connect());
    let (recording, start) = (Recording::start(&server), Instant::now());
    let mut traffic = Traffic { step: 0, pipe: Pipeline::new(), random: ChaCha8Rng::seed_from_u64(1) };
    std::thread::scope(|threads| {
        for work in workers {
            let mut connection = server.connect();
            threads.spawn(move || {
                while start.elapsed() < STEP * STEPS as u32 {
                    work(&mut connection);
                }
            });
        }
        for number in 0..STEPS {
            std::thread::sleep((STEP * number as u32).saturating_sub(start.elapsed()));
            (traffic.step, traffic.pipe) = (number, Pipeline::new());
            step(&mut traffic);
            traffic.pipe.exec(&mut connection).unwrap();
        }
    });
    let (log, stored) = recording.stop_and_sweep(&mut connection);
    let live = key_counts(&mut connection).0;
    drop(connection);
    let (memory, replay) = (used_memory(&server) - before, replay_on_seeds(&log, 20));
    let less = |all: &str, stale: &str| number(&replay.end, all) - number(&replay.end, stale);
    let errors = [less("keys", "stale_keys") / live - 1.0, less("used_memory", "stale_bytes") / memory - 1.0];
    assert!(errors[0].abs() <= 0.05 && errors[1].abs() <= 0.2, "{name}: live keys and their memory: {errors:+.3?}");
    // The cycle sweeps in bursts, so the stale keys of one moment depend on where keys hash to. The seeds show that spread.
    // One end in forty comes just after a sweep, which it takes more seeds to meet.
    let is_near = |seeds: &[f64]| seeds.iter().any(|stale| (live + stale - stored).abs() <= 0.05 * stored);
    let is_in_spread = is_near(&replay.stale_keys) || is_near(&replay_on_seeds(&log, 100).stale_keys);
    assert!(is_in_spread, "{name}: {} stale keys, against {:?}", stored - live, replay.stale_keys);
    assert!(!replay.printed.contains("the replay lacks"), "{}", replay.printed);
}

#[test]
fn a_login_store() {
    let step = |traffic: &mut Traffic| {
        for index in 0..40 {
            let (id, token, profile) = (traffic.step * 40 + index, traffic.text(20), traffic.text(100));
            let (user, earlier) = (traffic.below(2000), traffic.below(id + 1));
            traffic.send(format!("HSET session:{id} user {user} token {token} profile {profile}"));
            traffic.send(format!("PEXPIRE session:{id} 1500"));
            traffic.send(format!("SADD logins:{user} {token}"));
            traffic.send(format!("EXPIRE logins:{user} 60"));
            traffic.send(match index % 8 {
                0 => format!("UNLINK session:{earlier}"),
                1..4 => format!("PEXPIRE session:{earlier} 1500"),
                _ => format!("HGETALL session:{earlier}"),
            });
        }
    };
    compare("login store", step, &[]);
}

#[test]
fn a_job_queue() {
    let step = |traffic: &mut Traffic| {
        for index in 0..20 {
            let (id, payload) = (traffic.step * 20 + index, traffic.text(300));
            traffic.send(format!("HSET job:{id} payload {payload} tries 0"));
            traffic.send(match index {
                0 => format!("ZADD jobs:delayed {} {id}", unix_millis() + 60_000),
                1 => format!("RPUSH jobs:mail {payload}"),
                _ => format!("LPUSH jobs:waiting {id}"),
            });
        }
    };
    let run_job = |connection: &mut Connection| {
        let taken = cmd("BRPOPLPUSH").arg(&["jobs:waiting", "jobs:active", "0.1"]).query::<Option<u64>>(connection);
        let Some(id) = taken.unwrap() else { return };
        let mut finish = redis::pipe();
        finish.atomic().lrem("jobs:active", -1, id).del(format!("job:{id}")).pset_ex(
            format!("result:{id}"),
            "done",
            2000,
        );
        finish.rpush(format!("reply:{id}"), "done").exec(connection).unwrap();
        cmd("BLPOP").arg(format!("reply:{id}")).arg(1).exec(connection).unwrap();
    };
    let send_mail = |connection: &mut Connection| cmd("BLPOP").arg(&["jobs:mail", "0.1"]).exec(connection).unwrap();
    compare("job queue", step, &[run_job, run_job, run_job, send_mail]);
}

#[test]
fn a_sliding_window_limiter() {
    let step = |traffic: &mut Traffic| {
        for index in 0..60 {
            // A few clients are busy enough to outgrow a listpack.
            let client = if index < 20 { traffic.below(5) } else { traffic.below(3000) };
            let (now, request) = (unix_millis(), traffic.text(16));
            traffic.send(format!("ZREMRANGEBYSCORE limit:{client} 0 {}", now - 1000));
            traffic.send(format!("ZADD limit:{client} {now} {request}"));
            traffic.send(format!("EXPIRE limit:{client} 2"));
        }
    };
    compare("sliding window", step, &[]);
}

#[test]
fn hyperloglog_counters() {
    let step = |traffic: &mut Traffic| {
        for index in 0..30 {
            let page = traffic.below([20, 200, 2000][index % 3]);
            let visitors: Vec<_> = (0..15).map(|_| traffic.below(1 << 30).to_string()).collect();
            traffic.send(format!("PFADD visitors:{page} {}", visitors.join(" ")));
            traffic.send(format!("EXPIRE visitors:{page} 60"));
        }
        let page = traffic.below(200);
        traffic.send(format!("PFMERGE total:{} visitors:{page}", page % 10));
    };
    compare("HyperLogLog counters", step, &[]);
}

#[test]
fn trimmed_streams() {
    let step = |traffic: &mut Traffic| {
        if traffic.step == 0 {
            traffic.send("XGROUP CREATE events:0 readers $ MKSTREAM".to_owned());
        }
        for index in 0..60 {
            let (body, oldest) = (traffic.text(100), unix_millis() - 1000);
            let trim =
                [format!("MINID ~ {oldest}"), format!("MINID {oldest}"), "MAXLEN ~ 500".into(), "MAXLEN 300".into()];
            traffic.send(format!("XADD events:{} {} * kind click body {body}", index % 12, trim[index % 4]));
        }
        traffic.send("XREADGROUP GROUP readers one COUNT 1 STREAMS events:0 >".to_owned());
    };
    compare("trimmed streams", step, &[]);
}
