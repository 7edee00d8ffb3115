//! Every command that the server lists is known, and each write is replayed as the server ran it or said to distort.

use std::collections::BTreeSet;

use redis::{Connection, Value};
use ttlsim::Reply;

use crate::eventually;
use crate::real_pair::Server;
use crate::recording::{Recording, info, key_counts, replay, send};
use crate::support::number;

const EXAMPLES: &str = include_str!("../fixtures/trace/write-commands.txt");
/// What the verdict says of a command that distorts.
const DISTORTS: &str = "the replay lacks what they stored or removed";

/// Each command's name in upper case, and whether it writes. MONITOR never shows those for administrators.
fn command_table(connection: &mut Connection) -> Vec<(String, bool)> {
    let rows: Vec<Vec<Value>> = redis::cmd("COMMAND").query(connection).unwrap();
    let read = |row: Vec<Value>| {
        let name: String = redis::from_redis_value_ref(&row[0]).unwrap();
        let flags: Vec<String> = redis::from_redis_value_ref(&row[2]).unwrap();
        (name.to_uppercase(), flags.iter().any(|flag| flag == "write") && flags.iter().all(|flag| flag != "admin"))
    };
    rows.into_iter().map(read).collect()
}

fn examples() -> impl Iterator<Item = &'static str> {
    EXAMPLES.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn names(example: &str) -> impl Iterator<Item = &str> {
    example.split(';').map(|command| command.trim_start_matches([' ', '!', '?', '&']).split(' ').next().unwrap())
}

struct Bench {
    server: Server,
    connection: Connection,
    /// Where MIGRATE sends its keys.
    other: Server,
}

impl Bench {
    /// Whether the server answered each command as the example says.
    fn play(&mut self, example: &str) -> bool {
        let mut blocked = Vec::new();
        for command in example.trim_start_matches('!').split("; ") {
            let words: Vec<_> =
                command.trim_start_matches(['?', '&']).split(' ').flat_map(|word| self.spell(word)).collect();
            let packed = redis::pack_command(&words);
            if command.starts_with('&') {
                let waiting = self.blocked_clients();
                blocked.push(self.server.connect());
                blocked.last_mut().unwrap().send_packed_command(&packed).unwrap();
                eventually("a client to block", || (self.blocked_clients() > waiting).then_some(()));
                continue;
            }
            self.connection.send_packed_command(&packed).unwrap();
            if matches!(self.connection.recv_response().unwrap(), Value::ServerError(_)) != command.starts_with('?') {
                return false;
            }
        }
        true
    }

    fn blocked_clients(&mut self) -> u32 {
        info(&mut self.connection, "clients").get("blocked_clients").unwrap()
    }

    fn spell(&mut self, word: &str) -> Vec<Vec<u8>> {
        match (word, word.split_once("..")) {
            ("\"\"", _) => vec![Vec::new()],
            ("@port", _) => vec![self.other.port.to_string().into()],
            (_, Some((stem, last))) => (0..=last.parse().unwrap()).map(|n: u32| format!("{stem}{n}").into()).collect(),
            _ if word.starts_with('@') => vec![redis::cmd("DUMP").arg(&word[1..]).query(&mut self.connection).unwrap()],
            _ => vec![word.into()],
        }
    }

    /// Makes the count of keys depend on the count of elements: each collection loses them all, and a copy all but one.
    fn probe_collections(&mut self) {
        let connection = &mut self.connection;
        let keys: Vec<String> = redis::cmd("KEYS").arg("*").query(connection).unwrap();
        for key in keys {
            let Reply::Status(kind) = send(connection, &format!("TYPE {key}")) else { panic!("TYPE gives a word") };
            let (list, remove) = match kind.as_str() {
                "list" => ("LRANGE @ 0 -1", "LPOP @"),
                "set" => ("SMEMBERS @", "SPOP @"),
                "zset" => ("ZRANGE @ 0 -1", "ZREM @ ELEMENT"),
                "hash" => ("HKEYS @", "HDEL @ ELEMENT"),
                _ => continue,
            };
            let Reply::Array(elements) = send(connection, &list.replace('@', &key)) else {
                panic!("{list} gives an array")
            };
            // Two copies, so that one element too many and one too few cannot cancel out.
            let copies = [format!("{key}:1"), format!("{key}:2")];
            copies.iter().for_each(|copy| drop(send(connection, &format!("COPY {key} {copy}"))));
            for (index, element) in elements.iter().enumerate() {
                let Reply::Bulk(element) = element else { panic!("elements are strings") };
                for name in [&key].into_iter().chain(copies.iter().filter(|_| index > 0)) {
                    send(connection, &remove.replace('@', name).replace("ELEMENT", str::from_utf8(element).unwrap()));
                }
            }
        }
    }

    /// The bytes of the large strings. For other types MEMORY USAGE leaves out spare room on some versions.
    fn large_strings(&mut self) -> f64 {
        let mut scan = redis::cmd("SCAN");
        scan.arg(&["0", "COUNT", "1000", "TYPE", "string"]);
        let (_, keys): (u64, Vec<String>) = scan.query(&mut self.connection).unwrap();
        let usage = |key| redis::cmd("MEMORY").arg("USAGE").arg(key).query::<f64>(&mut self.connection).unwrap();
        keys.into_iter().map(usage).filter(|&bytes| bytes > 1000.0).sum()
    }

    /// What the replay gets wrong. `None` if this server does not take the example.
    fn check(&mut self, example: &str) -> Option<Vec<String>> {
        self.connection = self.server.connect();
        send(&mut self.connection, "FLUSHALL");
        let recording = Recording::start(&self.server);
        let (is_taken, distorts) = (self.play(example), example.starts_with('!'));
        self.probe_collections();
        let replay = replay(&recording.stop(&mut self.connection));
        let (real, bytes) = (key_counts(&mut self.connection), self.large_strings());
        let simulated = (number(&replay.end, "keys"), number(&replay.end, "keys_with_deadline"));
        let memory = number(&replay.end, "used_memory");
        let faults = [
            (
                replay.printed.contains(DISTORTS) != distorts,
                format!("the verdict should say that it distorts: {distorts}"),
            ),
            (distorts && !replay.printed.contains("cannot-tell"), "the verdict has no doubt".to_owned()),
            (!distorts && simulated != real, format!("keys and deadlines are {simulated:?}, not {real:?}")),
            (!distorts && bytes > 0.0 && (memory / bytes - 1.0).abs() > 0.2, format!("{memory} bytes, not {bytes}")),
        ];
        is_taken.then(|| {
            faults.into_iter().filter(|fault| fault.0).map(|fault| format!("{example}: {}", fault.1)).collect()
        })
    }
}

#[test]
fn every_write_command_is_replayed_or_said_to_distort() {
    let server = Server::start("");
    let mut bench = Bench { connection: server.connect(), server, other: Server::start("") };
    let table = command_table(&mut bench.connection);
    let mut untried: BTreeSet<&str> = table.iter().filter(|(_, writes)| *writes).map(|(name, _)| &**name).collect();
    assert!(untried.len() > 90, "{untried:?}");
    let mut faults = Vec::new();
    for example in examples().filter(|example| names(example).all(|name| table.iter().any(|row| row.0 == name))) {
        if let Some(found) = bench.check(example) {
            names(example).for_each(|name| _ = untried.remove(name));
            faults.extend(found);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(untried.is_empty(), "no example in write-commands.txt that this server takes has {untried:?}");
}

#[test]
fn no_command_of_the_server_is_unknown() {
    let server = Server::start("");
    // These two are how a server notices an HTTP request, and it then hangs up.
    let names = command_table(&mut server.connect())
        .into_iter()
        .map(|row| row.0)
        .filter(|name| name != "POST" && name != "HOST:");
    let log: String = names.map(|name| format!("1.5 [0 lua] \"{name}\" \"k\"\n")).collect();
    let (known, unknown) = (replay(&log), replay(&format!("{log}1.5 [0 lua] \"NEWSET\" \"k\"\n")));
    assert!(!known.printed.contains("does not know"), "{}", known.printed);
    assert!(unknown.printed.contains("does not know"), "{}", unknown.printed);
}
