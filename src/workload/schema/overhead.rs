//! `[overhead]`: what a real server counts against `maxmemory` beside its keys.

use serde::{Deserialize, Serialize};

use super::table_reader::Fields;
use crate::error::Result;
use crate::units::Bytes;

/// Traffic wanders, and a table that grows holds two arrays for a while. A small server's clients need the fixed part.
const ROOM: (f64, f64) = (0.1, 200_000.0);

/// In bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Overhead {
    pub empty_server: u64,
    pub buffers: u64,
    /// At its full size.
    pub backlog: u64,
}

impl Overhead {
    pub(crate) const KEYS: [&str; 3] = ["empty-server", "buffers", "backlog"];

    pub(crate) fn parts(self) -> [Bytes; 3] {
        [self.empty_server, self.buffers, self.backlog].map(Bytes)
    }

    pub(crate) fn total(self) -> Bytes {
        Bytes(self.empty_server.saturating_add(self.buffers).saturating_add(self.backlog))
    }

    /// Beside keys that need so many bytes.
    pub(crate) fn room(needed: f64) -> f64 {
        ROOM.0 * needed + ROOM.1
    }

    /// A `maxmemory` that can be set as it stands.
    pub(crate) fn advised(self, needed: f64) -> f64 {
        (needed + Self::room(needed) + self.total().0 as f64).ceil()
    }

    pub(super) fn read(top: &Fields) -> Result<Option<Self>> {
        let section = top.section("overhead", &Self::KEYS)?;
        let [empty_server, buffers, backlog] =
            Self::KEYS.map(|key| section.parse(key, str::parse::<Bytes>).map(|bytes| bytes.unwrap_or_default().0));
        let overhead = Self { empty_server: empty_server?, buffers: buffers?, backlog: backlog? };
        Ok(top.get("overhead").map(|_| overhead))
    }
}
