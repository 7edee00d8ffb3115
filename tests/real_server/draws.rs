//! `diagnose --url` on drawn servers. `TTLSIM_DRAWS=1000..1100` draws others, and more.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Instant, UNIX_EPOCH};

use redis::{Connection, InfoDict};

use crate::drawn::{Answer, Case, Command, Score, Step, TICK, seeds};
use crate::real_pair::Server;
use crate::support::Scratch;

/// Each mostly waits.
const AT_ONCE: usize = 12;

fn packed(commands: &[Command]) -> Vec<u8> {
    static VALUES: AtomicU64 = AtomicU64::new(0);
    let mut bytes = Vec::new();
    for words in commands {
        let mut command = redis::Cmd::new();
        for word in words {
            match word.strip_prefix('*').and_then(|size| size.parse::<usize>().ok()) {
                // It is a script as well as a value. Old versions of Lua hash only some of a string's bytes, so its number fills it.
                Some(size) => {
                    let number = format!("{}.", VALUES.fetch_add(1, Relaxed));
                    let filled = number.repeat(size / number.len() + 1);
                    command.arg(format!("return '{}'", &filled[..size.saturating_sub(9).max(number.len())]))
                }
                None => command.arg(word),
            };
        }
        command.write_packed_command(&mut bytes);
    }
    bytes
}

/// A full server refuses some, as it would an application's.
fn send(connection: &mut Connection, commands: &[Command]) {
    for batch in commands.chunks(200) {
        connection.send_packed_command(&packed(batch)).unwrap();
        batch.iter().for_each(|_| drop(connection.recv_response().unwrap()));
    }
}

/// Long TTLs become deadlines, so that keys which are to share one do so however slowly they are loaded.
fn as_of_now(mut commands: Vec<Command>) -> Vec<Command> {
    const LONG_MS: u128 = 300_000;
    let now = UNIX_EPOCH.elapsed().unwrap().as_millis();
    for words in &mut commands {
        if let [.., unit, amount] = &mut words[..]
            && *unit == "PX"
            && let ttl @ LONG_MS.. = amount.parse::<u128>().unwrap()
        {
            (*unit, *amount) = ("PXAT".to_owned(), (now + ttl).to_string());
        }
    }
    commands
}

/// Without what clients hold, which the loader's and the probe's connections would add to.
fn used_memory(connection: &mut Connection) -> (f64, f64) {
    let info: InfoDict = redis::cmd("INFO").arg("memory").query(connection).unwrap();
    let used: f64 = info.get("used_memory").unwrap();
    (used, used - info.get::<f64>("mem_clients_normal").unwrap())
}

fn play(case: &mut Case) -> Answer {
    let server = Server::start("");
    let (mut application, mut meter, mut stalled) = (server.connect(), server.connect(), Vec::new());
    for step in std::mem::take(&mut case.steps) {
        match step {
            Step::Send(commands) => send(&mut server.connect(), &as_of_now(commands)),
            Step::Stall(commands) => {
                stalled.push(server.connect());
                stalled.last_mut().unwrap().send_packed_command(&packed(&commands)).unwrap();
                std::thread::sleep(10 * TICK);
            }
            Step::Limit(times) => {
                let limit = (used_memory(&mut meter).0 * times) as u64;
                redis::cmd("CONFIG").arg("SET").arg("maxmemory").arg(limit).exec(&mut meter).unwrap();
            }
        }
    }
    let (is_done, start, lead_in) = (AtomicBool::new(false), Instant::now(), TICK * case.lead_in as u32);
    let printed = std::thread::scope(|scope| {
        scope.spawn(|| {
            for tick in (0..).take_while(|_| !is_done.load(Relaxed)) {
                std::thread::sleep((TICK * tick).saturating_sub(start.elapsed()));
                send(&mut application, &case.traffic(tick.into()));
            }
        });
        std::thread::sleep(lead_in);
        let (scratch, arguments) = (Scratch::new(), format!("diagnose --url 127.0.0.1:{} --format json", server.port));
        let output = scratch.command(&arguments).output().unwrap();
        is_done.store(true, Relaxed);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    });
    let growth = case.growth(|commands| {
        send(&mut application, commands);
        used_memory(&mut meter).1
    });
    Answer { printed, growth }
}

#[test]
fn drawn_servers_get_the_right_first_cause_and_no_wrong_all_clear() {
    let (left, score) = (Mutex::new(seeds(1..7)), Mutex::new(Score::default()));
    let next = || left.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(mut case) = next().map(Case::draw) {
                    let answer = play(&mut case);
                    score.lock().unwrap().add(&case, &answer);
                }
            });
        }
    });
    score.into_inner().unwrap().assert_on_target();
}
