//! Stores the keys of time zero.
//!
//! Their deadlines count from a moment that cannot be chosen until it is known how long storing takes. So a first pass
//! stores them with a distant deadline and is timed, and a second sets the true ones. The second pass looks up every
//! key, which also ends any rehash.

use std::time::{Duration, Instant};

use redis::cmd;

use super::Plan;
use super::clock::Clock;
use super::commands::{Commands, Due};
use super::ledger::Ledger;
use crate::error::Result;
use crate::live::connection::{Connection, fault};
use crate::live::server::RealServer;
use crate::request::{Catalog, Condition, Source, StoredKey};
use crate::units::{Deadline, Nanos};

const TRIES: u32 = 4;
const SETTLING: Duration = Duration::from_millis(100);

/// Leaves `source` at its first request.
pub(super) fn store(plan: &Plan, source: &mut Box<dyn Source>, server: &RealServer) -> Result<(Clock, Ledger)> {
    // A connection of its own, so that its grown buffers go when it does.
    let mut connection = server.connect()?;
    for tried in 0..TRIES {
        let start = Instant::now();
        let clock = Clock::starting_in(Duration::ZERO);
        pass(plan, source.as_mut(), &mut connection, clock, |commands, key, catalog| {
            let distant = key.deadline.map(|_| Deadline::LATEST);
            commands.store(catalog.shapes()[key.shape.index()].value, Due::To(distant), None);
        })?;

        *source = plan.source()?;
        let mut ledger = Ledger::new(plan.names.databases());
        let clock = Clock::starting_in((start.elapsed() * 5 / 4 + SETTLING) * (1 << tried));
        pass(plan, source.as_mut(), &mut connection, clock, |commands, key, _| {
            // A deadline that has passed would delete the key, so an overdue one goes stale at time zero.
            let deadline = key.deadline.map(|deadline| deadline.max(Deadline::from_millis(-1)));
            let serial = plan.names.get(key.key).serial;
            // From version 8 a deadline lies in its key, and only adding or removing one moves the expires table's rehash.
            if plan.build.is_at_least(8, 0) && serial.is_multiple_of(3) {
                commands.retime(Due::To(None), Condition::Always);
            }
            commands.retime(Due::To(deadline), Condition::Always);
            ledger.set(serial, deadline);
        })?;
        if plan.workload.replication.is_some() {
            super::replica::catch_up(&mut connection)?;
        }
        connection.call(&["CONFIG", "RESETSTAT"])?;
        let stored = connection.info()?.keyspace_total("keys");
        if clock.until(Nanos::ZERO) > SETTLING / 10 {
            if stored < ledger.count(Nanos::ZERO) {
                return Err(fault("it did not store all of the first keys: it may lack one of their types".to_owned()));
            }
            return Ok((clock, ledger));
        }
        connection.call(&["FLUSHALL"])?;
        *source = plan.source()?;
    }
    Err(fault(format!("storing the first keys ran late {TRIES} times: the machine is too busy")))
}

fn pass(
    plan: &Plan,
    source: &mut dyn Source,
    connection: &mut Connection,
    clock: Clock,
    mut queue: impl FnMut(&mut Commands, &StoredKey, &Catalog),
) -> Result<()> {
    // Unanswered commands let the client and the server work at the same time.
    connection.outgoing.queue(cmd("CLIENT").arg("REPLY").arg("OFF"));
    let mut batch = Vec::new();
    loop {
        source.next_stored(&mut batch)?;
        if batch.is_empty() {
            connection.outgoing.take_count();
            return connection.call(&["CLIENT", "REPLY", "ON"]).map(drop);
        }
        for key in &batch {
            connection.outgoing.select(key.key.db);
            let mut commands = Commands::new(&mut connection.outgoing, plan, clock, plan.names.get(key.key));
            queue(&mut commands, key, source.catalog());
            if connection.outgoing.is_full() {
                connection.outgoing.flush()?;
            }
        }
    }
}
