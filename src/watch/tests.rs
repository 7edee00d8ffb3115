//! The watch of a simulated server, on its virtual clock.

mod files;
mod stale;
mod troubles;
mod weeks;

use super::board::News;
use super::remote::Server;
use super::schedule::Pace;
use super::watcher::{Options, Watcher};
use crate::diagnosis::{Cause, CauseKind};
use crate::error::{Problem, Result};
use crate::observe::{SimulatedServer, Transport};
use crate::units::Nanos;

const SECOND: Nanos = Nanos::from_secs(1);
const MINUTE: Nanos = Nanos::from_secs(60);

impl Server for SimulatedServer {
    fn connect(&mut self) -> Result<()> {
        if self.is_down { Err(Problem::new("cannot connect", "wait").at("simulated")) } else { Ok(()) }
    }

    fn unix_time(&self) -> f64 {
        1_735_689_600.0 + self.now().as_secs_f64()
    }
}

struct Watch {
    server: SimulatedServer,
    watcher: Watcher,
    /// But for records, with its time.
    news: Vec<(Nanos, News)>,
}

impl Watch {
    fn of(server: SimulatedServer) -> Self {
        Self::at(Pace::with_looks_of(SECOND * 20), server)
    }

    fn at(pace: Pace, server: SimulatedServer) -> Self {
        let options = Options { pace, shows_names: false, reclaims: false };
        Self { server, watcher: Watcher::new("simulated", false, Vec::new(), options), news: Vec::new() }
    }

    fn run(&mut self, time: Nanos) {
        let end = self.server.now() + time;
        while self.server.now() < end {
            let news = self.watcher.step(&mut self.server).into_iter().filter(|it| !matches!(it, News::Recorded(_)));
            self.news.extend(news.map(|news| (self.server.now(), news)));
        }
    }

    fn begun(&self) -> Vec<&Cause> {
        self.news
            .iter()
            .filter_map(|(_, news)| if let News::Began(cause) = news { Some(cause) } else { None })
            .collect()
    }

    fn causes(&self) -> Vec<(CauseKind, Option<&str>)> {
        self.watcher
            .node
            .current_look()
            .unwrap()
            .causes
            .iter()
            .map(|it| (it.kind, it.finding.family.as_deref()))
            .collect()
    }

    fn stale_bytes(&self) -> f64 {
        self.watcher.node.current_look().unwrap().prefixes.iter().map(|(_, stock)| stock.stale.bytes.value).sum()
    }
}

/// With so many ordinary keys, none of which is due within a month.
fn cache(seed: u64, keys: u64, bytes: u64) -> SimulatedServer {
    let mut server = SimulatedServer::new(seed);
    server.send_each(0..keys, |key| format!("SET cache:{key} *{bytes} EX {}", 3_000_000 + key * 97));
    server
}

#[track_caller]
fn assert_near(value: f64, truth: f64, tolerance: f64) {
    assert!((value / truth - 1.0).abs() <= tolerance, "{value} for {truth}");
}
