//! A server that can be connected to again and again, with one clock throughout.

use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use redis::{Cmd, RedisResult};

use crate::error::Result;
use crate::observe::{Exchange, Network, Target, Transport};
use crate::text_file;
use crate::units::Nanos;

/// Tests put a simulated server here.
pub(super) trait Server: Transport {
    /// Drops any connection, and makes another.
    fn connect(&mut self) -> Result<()>;
    fn unix_time(&self) -> f64;
}

/// How to reach a server.
#[derive(Clone)]
pub(crate) struct Login {
    pub target: Target,
    /// It is read at each connection, so the password can change under a running watch.
    pub password_file: Option<PathBuf>,
}

impl Login {
    /// With the password as it is now.
    pub(crate) fn current(&self) -> Result<Target> {
        let mut target = self.target.clone();
        if let Some(path) = &self.password_file {
            target.password = text_file::read(path)?.lines().next().filter(|line| !line.is_empty()).map(String::from);
        }
        Ok(target)
    }
}

pub(super) struct Remote {
    login: Login,
    network: Option<Network>,
    started: Instant,
}

impl Remote {
    pub(super) fn new(login: Login) -> Self {
        Self { login, network: None, started: Instant::now() }
    }
}

/// To the millisecond.
pub(crate) fn unix_time() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64 / 1e3
}

impl Server for Remote {
    fn connect(&mut self) -> Result<()> {
        self.network = None;
        self.network = Some(Network::open(&self.login.current()?)?);
        Ok(())
    }

    fn unix_time(&self) -> f64 {
        unix_time()
    }
}

impl Transport for Remote {
    fn exchange(&mut self, commands: &[Cmd]) -> RedisResult<Exchange> {
        let network = self.network.as_mut().ok_or(std::io::Error::from(std::io::ErrorKind::NotConnected))?;
        // A reply that comes late would be taken for that of the next call.
        network.exchange(commands).inspect_err(|_| self.network = None)
    }

    fn now(&self) -> Nanos {
        Nanos(self.started.elapsed().as_nanos() as u64)
    }

    fn sleep_until(&mut self, time: Nanos) {
        std::thread::sleep(time.saturating_sub(self.now()).into());
    }

    fn seed(&mut self) -> u64 {
        self.network.as_mut().map_or(0, Network::seed)
    }
}
