//! A running server on a free loopback port, behind a password that only this process knows.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::process::ExitStatus;
use std::time::Duration;

use super::Build;
use super::connection::{Connection, fault, parsed};
use super::process::Process;
use crate::error::{Error, Problem, Result, excerpt};

const PATIENCE: Duration = Duration::from_secs(20);
const PORTS_TO_TRY: u32 = 3;
/// A node of a cluster also listens 10,000 above its own port.
const HIGHEST_CLUSTER_PORT: u16 = u16::MAX - 10_000;

/// Turns off what would fork, hold memory that is not keys, or cut a connection in the middle of a run.
const QUIET: &str = r#"bind 127.0.0.1
save ""
auto-aof-rewrite-percentage 0
slowlog-log-slower-than -1
repl-backlog-size 16kb
repl-diskless-sync-delay 0
repl-timeout 86400
client-output-buffer-limit slave 0 0 0
client-output-buffer-limit pubsub 0 0 0
"#;
const QUIET_FROM_7: &str = "enable-debug-command local\nlatency-tracking no\n";

pub(super) struct RealServer {
    process: Process,
    build: Build,
    pub port: u16,
    pub password: String,
}

impl RealServer {
    /// `settings` are lines of redis.conf.
    pub(super) fn start(build: &Build, settings: &str) -> Result<Self> {
        let password = format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1));
        let newer = if build.is_at_least(7, 0) { QUIET_FROM_7 } else { "" };
        // Connecting only after the server says that it listens rules out reaching a stranger who took the port.
        let is_ready = |output: &str| output.to_lowercase().contains("ready to accept connections");
        let mut tries = 0;
        loop {
            let (_, port) = listen()?;
            if port > HIGHEST_CLUSTER_PORT && settings.contains("cluster-enabled yes") {
                continue;
            }
            let config = format!("port {port}\nrequirepass {password}\n{QUIET}{newer}{settings}");
            let process = Process::start(&build.path, &["server.conf"], &[("server.conf", &config)])?;
            let mut server = Self { process, build: build.clone(), port, password: password.clone() };
            let status = server.process.wait(PATIENCE, is_ready);
            let output = server.process.output();
            tries += 1;
            match status {
                None if is_ready(&output) => return Ok(server),
                None => return Err(server.failure(&format!("did not start within {PATIENCE:?}"))),
                Some(_) if output.contains("already in use") && tries < PORTS_TO_TRY => {}
                Some(status) => return Err(server.death(status)),
            }
        }
    }

    pub(super) fn connect(&self) -> Result<Connection> {
        Connection::open(self.port, &self.password)
    }

    /// Replaces an error met while talking to the server with its cause, if that is the server's death.
    pub(super) fn explain(&mut self, error: Error) -> Error {
        self.process.wait(Duration::from_millis(300), |_| false).map_or(error, |status| self.death(status))
    }

    pub(super) fn has_ended(&mut self) -> bool {
        self.process.wait(Duration::ZERO, |_| true).is_some()
    }

    fn death(&self, status: ExitStatus) -> Error {
        self.failure(&format!("died ({status})"))
    }

    fn failure(&self, what: &str) -> Error {
        let output = self.process.output();
        let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        // A log line opens with a process id and a date, which would crowd out its message.
        let message = |line: &&str| excerpt(line.split_once(" # ").or(line.split_once(" * ")).map_or(line, |it| it.1));
        let last: String =
            lines[lines.len().saturating_sub(3)..].iter().map(|line| format!("\n  | {}", message(line))).collect();
        let fix = "check that it runs by itself with these settings, and that the machine has memory to spare";
        Problem::new(format!("{} {what}{last}", self.build), fix).at(self.build.path.display())
    }
}

impl Build {
    /// The quantum of its jemalloc. `None` also if the server does not start, which any other use of it will report.
    pub(crate) fn quantum(&self) -> Option<u64> {
        let server = self.has_jemalloc().then(|| RealServer::start(self, "").ok())??;
        let statistics: String = parsed(server.connect().ok()?.call(&["MEMORY", "MALLOC-STATS"]).ok()?).ok()?;
        statistics.lines().find_map(|line| line.strip_prefix("Quantum size:")?.trim().parse().ok())
    }
}

/// A listener on a loopback port that was free.
pub(super) fn listen() -> Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    listener
        .and_then(|listener| listener.local_addr().map(|address| (listener, address.port())))
        .map_err(|error| fault(format!("no loopback port is free: {error}")))
}
