//! A real primary and its replica, answering in the library's own types.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::net::TcpListener;
use std::process::{Child, Command};

use redis::{Connection, InfoDict, Value};
use tempfile::TempDir;
use ttlsim::Reply;

use crate::{eventually, server_path};

pub struct Server {
    child: Child,
    pub port: u16,
    folder: TempDir,
}

impl Server {
    pub fn start(settings: &str) -> Self {
        (0..3).find_map(|_| Self::try_start(settings)).expect("the server starts")
    }

    /// It ends at once if another process has taken the port meanwhile.
    fn try_start(settings: &str) -> Option<Self> {
        let port = free_port();
        let folder = TempDir::new().unwrap();
        let debug = if version().1 >= 7 { "enable-debug-command local" } else { "" };
        let config = format!("bind 127.0.0.1\nport {port}\nsave \"\"\nrepl-diskless-sync-delay 0\n{debug}\n{settings}");
        std::fs::write(folder.path().join("conf"), config).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let mode = settings.starts_with("sentinel").then_some("--sentinel");
        let child =
            Command::new(server_path()).arg("conf").args(mode).current_dir(&folder).stdout(log).spawn().unwrap();
        let mut server = Self { child, port, folder };
        let is_ready = eventually("the server to start", || {
            let log = std::fs::read_to_string(server.folder.path().join("log")).unwrap();
            (log.contains("Ready to accept connections") || log.contains("+monitor")).then_some(true).or(server
                .child
                .try_wait()
                .unwrap()
                .map(|_| false))
        });
        is_ready.then_some(server)
    }

    pub fn connect(&self) -> Connection {
        let connection = redis::Client::open(("127.0.0.1", self.port)).unwrap().get_connection().unwrap();
        connection.set_read_timeout(Some(std::time::Duration::from_secs(20))).unwrap();
        connection
    }
}

/// One whose cluster bus, 10,000 above it, is free too. Both lie below the ports that clients are given.
pub fn free_port() -> u16 {
    let is_free = |port: u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let ports = std::iter::repeat_with(|| 11_000 + (RandomState::new().hash_one(0) % 10_000) as u16);
    ports.take(1000).find(|&port| is_free(port) && is_free(port + 10_000)).expect("a port is free")
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Such as `redis 7.2.11`, and its major number.
pub fn version() -> (String, u32) {
    let output = Command::new(server_path()).arg("--version").output().unwrap();
    let banner = String::from_utf8(output.stdout).unwrap().to_lowercase();
    let (product, rest) = banner.split_once(" server v=").expect("TTLSIM_SERVER is a server");
    let number = rest.split(' ').next().unwrap();
    (format!("{product} {number}"), number.split('.').next().unwrap().parse().unwrap())
}

pub struct RealPair {
    primary: Connection,
    replica: Connection,
    /// For the test's own questions, which must not join the client's transactions.
    observer: Connection,
    subscriber: Connection,
    _servers: [Server; 2],
}

impl RealPair {
    pub fn start(settings: &str) -> Self {
        let primary = Server::start(&format!("notify-keyspace-events Ex\n{settings}"));
        let replica = Server::start(&format!("replicaof 127.0.0.1 {}", primary.port));
        let mut pair = Self {
            primary: primary.connect(),
            replica: replica.connect(),
            observer: primary.connect(),
            subscriber: primary.connect(),
            _servers: [primary, replica],
        };
        call(&mut pair.subscriber, &["PSUBSCRIBE", "__keyevent@*__:expired"]);
        call(&mut pair.observer, &["PUBLISH", "start", "replication"]);
        call(&mut pair.observer, &["WAIT", "1", "0"]);
        pair
    }

    pub fn execute(&mut self, words: &[impl AsRef<str>]) -> Reply {
        call(&mut self.primary, words)
    }

    /// Once the replica has caught up.
    pub fn execute_on_replica(&mut self, words: &[impl AsRef<str>]) -> Reply {
        let written = info(&mut self.observer, "replication", "master_repl_offset");
        eventually("the replica", || {
            (info(&mut self.replica, "replication", "slave_repl_offset") >= written).then_some(())
        });
        call(&mut self.replica, words)
    }

    pub fn expired_keys(&mut self) -> i64 {
        info(&mut self.observer, "stats", "expired_keys")
    }

    /// The database and the name of each key that has expired since the last call.
    pub fn take_events(&mut self) -> Vec<(usize, Vec<u8>)> {
        // The answer to this follows every event published before it.
        let mut message = call(&mut self.subscriber, &["PING"]);
        let mut events = Vec::new();
        while let Reply::Array(parts) = &message
            && let [_, _, Reply::Bulk(channel), Reply::Bulk(key)] = &parts[..]
        {
            let db = str::from_utf8(channel).unwrap().trim_matches(|c: char| !c.is_ascii_digit());
            events.push((db.parse().unwrap(), key.clone()));
            message = reply(self.subscriber.recv_response().unwrap());
        }
        events
    }
}

fn info(connection: &mut Connection, section: &str, field: &str) -> i64 {
    redis::cmd("INFO").arg(section).query::<InfoDict>(connection).unwrap().get(field).unwrap()
}

pub fn call(connection: &mut Connection, words: &[impl AsRef<str>]) -> Reply {
    let words: Vec<Vec<u8>> = words.iter().map(|word| word.as_ref().into()).collect();
    connection.send_packed_command(&redis::pack_command(&words)).unwrap();
    reply(connection.recv_response().unwrap())
}

fn reply(value: Value) -> Reply {
    match value {
        Value::Nil => Reply::Nil,
        Value::Okay => Reply::Status("OK".to_owned()),
        Value::SimpleString(text) => Reply::Status(text),
        Value::Int(number) => Reply::Integer(number),
        Value::BulkString(bytes) => Reply::Bulk(bytes),
        Value::Array(values) => Reply::Array(values.into_iter().map(reply).collect()),
        Value::ServerError(error) => Reply::Error(format!("{} {}", error.code(), error.details().unwrap_or(""))),
        other => panic!("RESP2 has no {other:?}"),
    }
}
