//! The database that a dump or a trace names, held against the server's number of them.

use crate::error::Problem;
use crate::units::Db;

pub(super) fn checked_db(number: u64, databases: u16) -> Result<Db, Problem> {
    u16::try_from(number).ok().filter(|&db| db < databases).map(Db).ok_or_else(|| {
        Problem::new(
            format!("database {number} is past the server's {databases}"),
            format!("add --set server.databases={}, or give the server's --redis-conf", number.saturating_add(1)),
        )
    })
}
