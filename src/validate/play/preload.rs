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
use super::field_ledger::FieldLedger;
use super::field_use::with_fields;
use super::ledger::Ledger;
use crate::error::Result;
use crate::request::{Catalog, Condition, Source, StoredField, StoredKey};
use crate::units::{Deadline, Nanos};
use crate::validate::connection::{Connection, fault};
use crate::validate::server::RealServer;

const TRIES: u32 = 4;
const SETTLING: Duration = Duration::from_millis(100);

/// Leaves `source` at its first request.
pub(super) fn store(
    plan: &Plan,
    source: &mut Box<dyn Source>,
    server: &RealServer,
) -> Result<(Clock, Ledger, FieldLedger)> {
    // A connection of its own, so that its grown buffers go when it does.
    let mut connection = server.connect()?;
    for tried in 0..TRIES {
        let start = Instant::now();
        let clock = Clock::starting_in(Duration::ZERO);
        pass(plan, source.as_mut(), &mut connection, clock, |commands, key, fields, catalog| {
            let value = catalog.shapes()[key.shape.index()].value;
            if fields.is_empty() {
                commands.store(value, Due::To(key.deadline.map(|_| Deadline::LATEST)), None);
            } else {
                commands.store_hash(value, fields);
            }
        })?;

        *source = plan.source()?;
        let (mut ledger, mut field_ledger) = (Ledger::new(plan.names.databases()), FieldLedger::default());
        let clock = Clock::starting_in((start.elapsed() * 5 / 4 + SETTLING) * (1 << tried));
        pass(plan, source.as_mut(), &mut connection, clock, |commands, key, fields, _| {
            // A deadline that has passed would delete the key, so an overdue one goes stale at time zero.
            let deadline = key.deadline.map(|deadline| deadline.max(Deadline::from_millis(-1)));
            let serial = plan.names.get(key.key).serial;
            // From version 8 a deadline lies in its key, and only adding or removing one moves the expires table's rehash.
            if plan.build.is_at_least(8, 0) && serial.is_multiple_of(3) {
                commands.retime(Due::To(None), Condition::Always);
            }
            commands.retime(Due::To(deadline), Condition::Always);
            ledger.set(serial, deadline);
            retime_fields(commands, fields, &mut field_ledger);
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
            return Ok((clock, ledger, field_ledger));
        }
        connection.call(&["FLUSHALL"])?;
        *source = plan.source()?;
    }
    Err(fault(format!("storing the first keys ran late {TRIES} times: the machine is too busy")))
}

/// The earliest first: Redis does not move a hash in its order of deadlines for a change of under four seconds.
fn retime_fields(commands: &mut Commands, fields: &[StoredField], ledger: &mut FieldLedger) {
    let mut due: Vec<_> =
        fields.iter().filter_map(|field| Some((field.deadline?, field.id, field.name_size))).collect();
    due.sort_unstable();
    for (deadline, id, name_size) in due {
        let deadline = deadline.max(Deadline::from_millis(-1));
        commands.retime_field(id, name_size, deadline);
        ledger.add(deadline);
    }
}

fn pass(
    plan: &Plan,
    source: &mut dyn Source,
    connection: &mut Connection,
    clock: Clock,
    mut queue: impl FnMut(&mut Commands, &StoredKey, &[StoredField], &Catalog),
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
        for (key, fields) in with_fields(&batch, source.stored_fields()) {
            connection.outgoing.select(key.key.db);
            let mut commands = Commands::new(&mut connection.outgoing, plan, clock, plan.names.get(key.key));
            queue(&mut commands, key, fields, source.catalog());
            if connection.outgoing.is_full() {
                connection.outgoing.flush()?;
            }
        }
    }
}
