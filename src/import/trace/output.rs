//! Where a reader puts what a line means.

use super::omissions::Omissions;
use super::pace::Pacer;
use crate::error::Problem;
use crate::import::database::checked_db;
use crate::units::Db;

pub(super) struct Output {
    pub pacer: Pacer,
    pub omissions: Omissions,
    pub databases: u16,
}

pub(super) enum LineFault {
    /// It ends too soon, as the last line of a trace that was cut off does.
    Incomplete(Problem),
    Wrong(Problem),
}

impl From<Problem> for LineFault {
    fn from(problem: Problem) -> Self {
        Self::Wrong(problem)
    }
}

impl Output {
    pub(super) fn new(databases: u16) -> Self {
        Self { pacer: Pacer::default(), omissions: Omissions::default(), databases }
    }

    pub(super) fn db(&self, number: u64) -> Result<Db, Problem> {
        checked_db(number, self.databases)
    }
}
