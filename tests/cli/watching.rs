//! A running `ttlsim watch`, and what it prints and serves.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::support::Scratch;

/// Series, with their labels, and their values.
pub type Metrics = BTreeMap<String, f64>;

/// It is killed, as by `kill -9`, when it is dropped.
pub struct Watching {
    child: Child,
    log: NamedTempFile,
    pub address: String,
}

pub fn get(address: &str, path: &str) -> Option<String> {
    let (mut stream, mut answer) = (TcpStream::connect(address).ok()?, String::new());
    stream
        .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
        .and_then(|()| stream.read_to_string(&mut answer))
        .ok()?;
    Some(answer.split_once("\r\n\r\n")?.1.to_owned())
}

impl Watching {
    pub fn start(scratch: &Scratch, arguments: &str) -> Self {
        Self::of(scratch.command(&format!("watch --listen 0 {arguments}")))
    }

    pub fn of(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(&log).unwrap();
        let child = command.stdout(output()).stderr(output()).spawn().unwrap();
        let mut watch = Self { child, log, address: String::new() };
        watch.address =
            watch.wait_for("it listens", || Some(watch.log().split_once("http://")?.1.split_once('/')?.0.to_owned()));
        watch
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn get(&self, path: &str) -> String {
        get(&self.address, path).unwrap()
    }

    pub fn metrics(&self) -> Metrics {
        let series = |line: &str| line.rsplit_once(' ').map(|(name, value)| (name.to_owned(), value.parse().unwrap()));
        self.get("/metrics").lines().filter(|line| !line.starts_with('#')).filter_map(series).collect()
    }

    #[track_caller]
    pub fn wait_for<T>(&self, what: &str, attempt: impl Fn() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(value) = attempt() {
                return value;
            }
            assert!(
                start.elapsed().as_secs() < 120,
                "gave up waiting until {what}:\n{}{:?}",
                self.log(),
                get(&self.address, "/metrics")
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn wait_for_line(&self, phrase: &str) {
        self.wait_for(phrase, || self.log().contains(phrase).then_some(()));
    }

    /// SIGTERM must end it with the status 0.
    #[track_caller]
    pub fn terminate(mut self) {
        signal(self.child.id(), "TERM");
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.log());
    }
}

pub fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
