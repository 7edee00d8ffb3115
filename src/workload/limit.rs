//! How a server's `maxmemory` is shared between its keys and its overhead.

use super::schema::{Action, Overhead, Workload};
use crate::units::Bytes;

/// The most that a supported release takes with no keys, once it has run a few kinds of command.
const USUAL_EMPTY_SERVER: u64 = 1_200_000;
/// A client that keeps sending has a buffer for queries, and a small one for replies.
const USUAL_CLIENT: u64 = 22_000;

impl Workload {
    /// The file's, or else what is usual for its model, clients and replicas.
    pub(crate) fn overhead_of(&self, model: &str) -> Overhead {
        let setup = self.servers.iter().find(|setup| setup.model.name == model).unwrap_or(self.server());
        self.overhead.unwrap_or(Overhead {
            empty_server: USUAL_EMPTY_SERVER,
            buffers: USUAL_CLIENT * self.clients.connections,
            backlog: self.replication.map_or(0, |_| setup.model.backlog.0),
        })
    }

    /// The simulated server holds only keys, so it gets what the overhead leaves of each limit.
    pub(super) fn leave_room_for_overhead(&mut self) {
        let Some(overhead) = self.overhead else { return };
        let left = |limit: Bytes| Bytes(limit.0.saturating_sub(overhead.total().0).max(limit.0.min(1)));
        self.servers.iter_mut().for_each(|setup| setup.settings.maxmemory = setup.settings.maxmemory.map(left));
        for event in &mut self.events {
            if let Action::Set { setting, value } = &mut event.action
                && let (true, Ok(limit)) = (setting == "maxmemory", value.parse())
            {
                *value = left(limit).0.to_string();
            }
        }
    }
}
