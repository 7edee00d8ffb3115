//! Plays a workload on a real server, in real time.
//!
//! Everything goes down one pipelined connection, so requests, samples and eviction notices have one order. The client
//! sets every deadline, so at each sample the stale keys are those that the server holds less those still alive.

mod clock;
mod cluster;
mod commands;
mod field_ledger;
mod field_use;
mod ledger;
mod names;
mod plan;
mod preload;
mod receiver;
mod replica;
mod sender;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

pub(crate) use plan::Plan;

use super::connection::{Connection, fault};
use super::server::RealServer;
use crate::error::Result;
use crate::metrics::Measurements;
use crate::units::{Bytes, Nanos};
use receiver::Receiver;
use replica::Replica;
use sender::Sender;

/// What a real server did.
pub(crate) struct Recording {
    /// Only what can be seen from outside is filled in.
    pub measurements: Measurements,
    /// How far behind its schedule the client was, at the 99th percentile.
    pub client_lag: Nanos,
}

/// The memory that every figure counts from.
#[derive(Clone, Copy)]
struct EmptyServer {
    used_memory: Bytes,
    rss: Bytes,
}

impl EmptyServer {
    fn measure(connection: &mut Connection) -> Result<Self> {
        let info = connection.info()?;
        Ok(Self { used_memory: Bytes(info.get("used_memory")?), rss: Bytes(info.get("used_memory_rss")?) })
    }
}

impl Plan<'_> {
    /// `progress` is told the time played so far.
    pub(crate) fn play(&self, progress: &mut dyn FnMut(Nanos)) -> Result<Recording> {
        let mut primary = RealServer::start(self.build, &(self.config() + self.cluster_config()))?;
        let mut replica = match self.workload.replication {
            Some(replication) => {
                Some(Replica::start(self, &primary, replication.delay).map_err(|error| primary.explain(error))?)
            }
            None => None,
        };
        self.play_on(&primary, replica.as_ref(), progress).map_err(|error| {
            replica.iter_mut().fold(primary.explain(error), |error, replica| replica.server.explain(error))
        })
    }

    fn play_on(
        &self,
        primary: &RealServer,
        replica: Option<&Replica>,
        progress: &mut dyn FnMut(Nanos),
    ) -> Result<Recording> {
        let mut connection = primary.connect()?;
        connection.call(&["DEBUG", "SET-ACTIVE-EXPIRE", "0"])?;
        if let Some(slots) = self.slots() {
            cluster::claim_slots(&mut connection, slots)?;
        }
        if self.evicts() {
            follow_evictions(&mut connection)?;
        }
        // The first INFO allocates buffers that stay.
        connection.info()?;
        let empty = EmptyServer::measure(&mut connection)?;
        let mut source = self.source()?;
        let (clock, ledger, fields) = preload::store(self, &mut source, primary)?;

        let Connection { outgoing, incoming } = connection;
        let (sent, awaited) = mpsc::channel();
        let (missed, fills) = mpsc::channel();
        let receiver = Receiver::new(self, clock, (ledger, fields), empty, incoming, missed);
        let replica_failed = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let receiving = scope.spawn(|| receiver.run(awaited));
            let (keep_polling, stop_polling) = mpsc::channel::<()>();
            let poll = |replica: &Replica, stop| {
                replica.poll_keys(self, clock, &stop).inspect_err(|_| replica_failed.store(true, Ordering::Relaxed))
            };
            let polling = replica.map(|replica| scope.spawn(move || poll(replica, stop_polling)));
            let mut at_sample = |at| {
                progress(at);
                if replica_failed.load(Ordering::Relaxed) {
                    Err(fault("the replica fell away".to_owned()))
                } else {
                    Ok(())
                }
            };
            let send_lag =
                Sender::new(self, clock, source, outgoing, sent, fills).run(empty.used_memory, &mut at_sample);
            let received = receiving.join().expect("the receiver does not panic");
            // The receiver's error comes first: it is why the sender stopped.
            let (mut received, send_lag) = (received?, send_lag?);
            if let Some(polling) = polling {
                received.add_replica(&polling.join().expect("the poller does not panic")?);
            }
            drop(keep_polling);
            Ok(received.into_recording(send_lag))
        })
    }
}

/// RESP3 puts the notices among the replies, in the order in which things happened.
fn follow_evictions(connection: &mut Connection) -> Result<()> {
    connection.call(&["HELLO", "3"])?;
    connection.call(&["CONFIG", "SET", "notify-keyspace-events", "Ee"])?;
    connection.call(&["PSUBSCRIBE", "__keyevent@*__:evicted"]).map(drop)
}
