//! Tests against a real server. Plain `cargo test` leaves them out; they fail, and never skip, without one:
//!
//!     TTLSIM_SERVER=/usr/bin/redis-server cargo test --test real_server

mod diagnose;
mod differential;
#[allow(dead_code, reason = "shared with the draws on the simulated server")]
#[path = "../drawn/mod.rs"]
mod drawn;
mod draws;
mod fields;
mod real_pair;
mod recording;
mod replays;
mod sequence;
#[allow(dead_code, reason = "shared with the tests of the command line, which use all of it")]
#[path = "../cli/support.rs"]
mod support;
mod validate;
mod watch;
#[path = "../cli/watching.rs"]
mod watching;
mod write_commands;

use std::path::PathBuf;

fn server_path() -> PathBuf {
    let path = std::env::var_os("TTLSIM_SERVER").expect("set TTLSIM_SERVER to a redis-server or valkey-server binary");
    std::path::absolute(path).unwrap()
}

/// Tries until `attempt` gives something.
#[track_caller]
fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = std::time::Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed().as_secs() < 20, "gave up waiting for {what}");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
