//! A cluster of one primary, which owns its shard's share of the slots, and hash tags that lead to those slots.

use std::thread;
use std::time::{Duration, Instant};

use crc::{CRC_16_XMODEM, Crc};
use redis::cmd;

use crate::error::Result;
use crate::validate::connection::{Connection, fault, parsed};

const SLOTS: u64 = 16_384;
const PATIENCE: Duration = Duration::from_secs(20);
/// It serves its own slots though nobody owns the others.
pub(super) const CONFIG: &str = "cluster-enabled yes\ncluster-require-full-coverage no\n";

pub(super) type Tag = [u8; 5];

pub(super) fn slots_of_one(shards: u64) -> u64 {
    (SLOTS / shards).max(1)
}

/// Returns once the server takes writes.
pub(super) fn claim_slots(connection: &mut Connection, slots: u64) -> Result<()> {
    connection.outgoing.queue(cmd("CLUSTER").arg("ADDSLOTS").arg(Vec::from_iter(0..slots)));
    connection.finish()?;
    let start = Instant::now();
    while !parsed::<String>(connection.call(&["CLUSTER", "INFO"])?)?.contains("cluster_state:ok") {
        if start.elapsed() > PATIENCE {
            return Err(fault(format!("its cluster was not up after {PATIENCE:?}")));
        }
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

/// A tag for each of the first `slots`. None is needed if those are all.
pub(super) fn tags_for(slots: u64) -> Vec<Tag> {
    let mut tags = vec![None; if slots < SLOTS { slots as usize } else { 0 }];
    let (crc, letters) = (Crc::<u16>::new(&CRC_16_XMODEM), || b'!'..=b'z');
    for name in letters().flat_map(|a| letters().flat_map(move |b| letters().map(move |c| [a, b, c]))) {
        if let Some(tag) = tags.get_mut(usize::from(crc.checksum(&name)) % SLOTS as usize) {
            tag.get_or_insert([b'{', name[0], name[1], name[2], b'}']);
        }
    }
    tags.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_slot_has_a_tag() {
        let tags = tags_for(SLOTS - 1);
        assert_eq!(tags.len() as u64, SLOTS - 1);
        // CLUSTER KEYSLOT foo
        assert_eq!(Crc::<u16>::new(&CRC_16_XMODEM).checksum(&tags[12_182][1..4]) % 16_384, 12_182);
        assert_eq!(Crc::<u16>::new(&CRC_16_XMODEM).checksum(b"foo") % 16_384, 12_182);
    }
}
