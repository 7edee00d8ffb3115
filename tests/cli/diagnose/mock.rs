//! A server on loopback that answers INFO, and misbehaves at any other command.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use redis::{FromRedisValue, Parser};

const INFO: &str = "redis_version:7.2.11\r\nrole:master\r\nuptime_in_seconds:900\r\nused_memory:5000000\r\n\
                    expired_keys:10\r\nevicted_keys:0\r\ndb0:keys=20000,expires=20000,avg_ttl=9000\r\n";

#[derive(Clone, Copy)]
pub enum Manner {
    /// With an error that repeats the command, as a real server's does.
    Refuses,
    Stalls,
    Drops,
    RefusesLogin,
    /// As a managed service: it hides CONFIG, has one database, and takes no cursor but its own.
    Manages,
}

pub struct Mock {
    pub port: u16,
    received: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    pub fn start(manner: Manner) -> Self {
        Self::with_info(manner, INFO.to_owned())
    }

    pub fn with_info(manner: Manner, info: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { port: listener.local_addr().unwrap().port(), received: Arc::default() };
        let received = Arc::clone(&mock.received);
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| serve(&client, manner, &info, &received))
        });
        mock
    }

    pub fn received(&self) -> Vec<String> {
        self.received.lock().unwrap().clone()
    }
}

fn serve(mut client: &TcpStream, manner: Manner, info: &str, received: &Mutex<Vec<String>>) {
    let mut parser = Parser::new();
    while let Ok(command) = parser.parse_value(client) {
        let words = Vec::<String>::from_redis_value(command).unwrap();
        received.lock().unwrap().push(words.join(" "));
        let refusal = format!("-NOPERM no right to `{}`\r\n", words.join(" "));
        let reply = match (words[0].as_str(), manner) {
            ("INFO", _) => format!("${}\r\n{info}\r\n", info.len()),
            (_, Manner::RefusesLogin) => refusal,
            ("AUTH", _) => "+OK\r\n".to_owned(),
            ("SCAN", Manner::Manages) if words[1] == "0" => "*2\r\n$1\r\n0\r\n*1\r\n$6\r\npage:1\r\n".to_owned(),
            ("TYPE", Manner::Manages) => "+string\r\n".to_owned(),
            ("PTTL" | "MEMORY", Manner::Manages) => ":9000\r\n".to_owned(),
            (_, Manner::Manages) => "-ERR unknown command\r\n".to_owned(),
            (_, Manner::Refuses) => refusal,
            (_, Manner::Stalls) => continue,
            (_, Manner::Drops) => return,
        };
        client.write_all(reply.as_bytes()).unwrap();
    }
}
