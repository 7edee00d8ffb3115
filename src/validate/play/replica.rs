//! A real replica, behind a relay that holds the replication stream back by the workload's delay.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use super::Plan;
use super::clock::Clock;
use crate::error::{Error, Result};
use crate::units::Nanos;
use crate::validate::connection::{Connection, fault, parsed};
use crate::validate::server::{RealServer, listen};

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Replica {
    pub server: RealServer,
    delay: Nanos,
    /// The relay's delay, which starts only once the first keys are across.
    relay_delay: Arc<OnceLock<Duration>>,
}

impl Replica {
    /// Returns once it is in step with `primary`.
    pub(super) fn start(plan: &Plan, primary: &RealServer, delay: Nanos) -> Result<Self> {
        // Redis 8 would open a second connection for the first copy. Other versions refuse the setting, and need none.
        let _ = primary.connect()?.call(&["CONFIG", "SET", "repl-rdb-channel", "no"]);
        let (listener, port) = listen()?;
        let config = format!("{}slaveof 127.0.0.1 {port}\nmasterauth {}\n", plan.config(), primary.password);
        let mut server = RealServer::start(plan.build, &config)?;
        let relay_delay = Arc::new(OnceLock::new());
        let (primary_port, shared_delay) = (primary.port, Arc::clone(&relay_delay));
        // A relay that fails shows as a replica that is out of step.
        thread::spawn(move || relay(listener, primary_port, &shared_delay));
        wait_for_sync(primary, &mut server).map_err(|error| server.explain(error))?;
        Ok(Self { server, delay, relay_delay })
    }

    /// How many keys with a deadline it holds at each sample. Gives up when `stop` is disconnected.
    pub(super) fn poll_keys(&self, plan: &Plan, clock: Clock, stop: &mpsc::Receiver<()>) -> Result<Vec<u64>> {
        self.relay_delay.get_or_init(|| self.delay.into());
        let mut connection = self.server.connect()?;
        let times =
            plan.sample_times().take_while(|&at| stop.recv_timeout(clock.until(at)) == Err(RecvTimeoutError::Timeout));
        times
            .map(|_| match connection.info()? {
                info if info.get::<String>("master_link_status")? == "up" => Ok(info.keyspace_total("expires")),
                _ => Err(fault("the replica lost its primary".to_owned())),
            })
            .collect()
    }
}

fn wait_for_sync(primary: &RealServer, replica: &mut RealServer) -> Result<()> {
    let (mut connection, start) = (primary.connect()?, Instant::now());
    while !connection.info()?.optional::<String>("slave0").is_some_and(|line| line.contains("state=online")) {
        if start.elapsed() > PATIENCE || replica.has_ended() {
            return Err(out_of_step());
        }
        thread::sleep(Duration::from_millis(20));
    }
    // The stream starts only after the replica's first acknowledgement.
    connection.call(&["PUBLISH", "ttlsim", "hello"])?;
    catch_up(&mut connection)
}

/// Waits until the replica has all that was sent on this connection to its primary.
pub(super) fn catch_up(connection: &mut Connection) -> Result<()> {
    let start = Instant::now();
    while parsed::<u64>(connection.call(&["WAIT", "1", "200"])?)? == 0 {
        if start.elapsed() > PATIENCE {
            return Err(out_of_step());
        }
        if connection.info()?.get::<u64>("connected_slaves")? == 0 {
            return Err(fault("the primary lost its replica".to_owned()));
        }
    }
    Ok(())
}

fn out_of_step() -> Error {
    fault(format!("the replica was not in step after {PATIENCE:?}"))
}

/// Serves one connection, until either server closes it.
fn relay(listener: TcpListener, primary_port: u16, delay: &OnceLock<Duration>) -> io::Result<()> {
    let (replica, _) = listener.accept()?;
    drop(listener);
    let primary = TcpStream::connect((Ipv4Addr::LOCALHOST, primary_port))?;
    replica.set_nodelay(true).and(primary.set_nodelay(true))?;
    let (hold, held) = mpsc::channel::<(Instant, Vec<u8>)>();
    let (replica, primary) = (&replica, &primary);
    thread::scope(|scope| {
        scope.spawn(move || {
            let copied = io::copy(&mut { replica }, &mut { primary });
            // Otherwise the primary would go on waiting for a replica that is gone.
            primary.shutdown(Shutdown::Both).and(copied)
        });
        scope.spawn(move || {
            for (due, bytes) in held {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                { replica }.write_all(&bytes)?;
            }
            replica.shutdown(Shutdown::Both)
        });
        let (hold, mut buffer) = (hold, vec![0; 64 << 10]);
        loop {
            let length = { primary }.read(&mut buffer)?;
            let due = Instant::now() + delay.get().copied().unwrap_or_default();
            if length == 0 || hold.send((due, buffer[..length].to_vec())).is_err() {
                return Ok(());
            }
        }
    })
}
