//! A real server whose commands are recorded with MONITOR, and the replay of that log.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::thread::JoinHandle;

use redis::{Connection, InfoDict};
use ttlsim::Reply;

use crate::real_pair::{Server, call, version};
use crate::support::{Printed, Record, Scratch, number};

const LAST_WORD: &str = "the-log-ends-here";

pub struct Recording(JoinHandle<String>);

pub struct Replay {
    /// The last row of `timeseries.csv`.
    pub end: Record,
    /// The stale keys at the end, for each seed.
    pub stale_keys: Vec<f64>,
    pub printed: String,
}

impl Recording {
    pub fn start(server: &Server) -> Self {
        let mut socket = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
        socket.write_all(b"MONITOR\r\n").unwrap();
        let mut lines = BufReader::new(socket).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "+OK");
        Self(std::thread::spawn(move || {
            let mut log = String::new();
            for line in lines {
                log += &format!("{}\n", &line[1..]);
                if line.contains(LAST_WORD) {
                    break;
                }
            }
            log
        }))
    }

    /// Stops the log, and the server's own expiry at the same moment, so that it keeps the keys that the log ends with.
    pub fn stop(self, connection: &mut Connection) -> String {
        let mut last = redis::pipe();
        last.cmd("DEBUG").arg(&["SET-ACTIVE-EXPIRE", "0"]).exists(LAST_WORD).exec(connection).unwrap();
        self.0.join().unwrap()
    }

    /// The same, and then deletes the stale keys of database 0. Also gives how many keys it held before that.
    pub fn stop_and_sweep(self, connection: &mut Connection) -> (String, f64) {
        let mut last = redis::pipe();
        last.cmd("DEBUG").arg(&["SET-ACTIVE-EXPIRE", "0"]).ignore().exists(LAST_WORD).ignore().cmd("DBSIZE");
        let (stored,) = last.cmd("SCAN").arg(&["0", "COUNT", "10000000"]).ignore().query(connection).unwrap();
        (self.0.join().unwrap(), stored)
    }
}

pub fn replay(log: &str) -> Replay {
    replay_on_seeds(log, 1)
}

/// The seed decides where keys hash to, as chance does on a real server.
pub fn replay_on_seeds(log: &str, seeds: u64) -> Replay {
    let scratch = Scratch::new();
    scratch.write("monitor.log", log);
    let mut command = scratch.command(&format!(
        "run --trace monitor.log --strategy combined --seeds {seeds} --format json --out out --model"
    ));
    let printed = Printed::expecting(0, command.arg(version().0).output().unwrap()).stdout;
    let stale_keys = scratch.records("out/summary.csv").iter().map(|run| number(run, "stale_keys_end")).collect();
    Replay { end: scratch.records("out/timeseries.csv").pop().unwrap(), stale_keys, printed }
}

/// Runs a command whose words are parted by spaces.
pub fn send(connection: &mut Connection, command: &str) -> Reply {
    call(connection, &command.split_whitespace().collect::<Vec<_>>())
}

pub fn info(connection: &mut Connection, section: &str) -> InfoDict {
    redis::cmd("INFO").arg(section).query(connection).unwrap()
}

/// The keys of all databases, and those of them with a deadline.
pub fn key_counts(connection: &mut Connection) -> (f64, f64) {
    let text: String = redis::cmd("INFO").arg("keyspace").query(connection).unwrap();
    let sum = |name: &str| {
        let counts = text.split([':', ',', '\r']).filter_map(|field| field.strip_prefix(name));
        counts.map(|count| count.parse::<f64>().unwrap()).fold(0.0, |sum, count| sum + count)
    };
    (sum("keys="), sum("expires="))
}
