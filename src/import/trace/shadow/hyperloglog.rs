//! A HyperLogLog. It starts as runs of empty and used registers, and becomes a plain array when the runs grow too long.

use crate::model::{Value, longest_in_class};

const REGISTERS: u16 = 1 << 14;
const HEADER: u32 = 16;
/// Six bits a register.
const DENSE_BYTES: u32 = HEADER + REGISTERS as u32 * 6 / 8;
/// The default of `hll-sparse-max-bytes`.
const MOST_SPARSE_BYTES: u32 = 3000;
/// When a sparse string is full, it gets as much room again, up to this.
const GROWTH_STEP: u32 = 300;

#[derive(Debug, Clone)]
pub(crate) struct HyperLogLog {
    /// In order. Any fair hash uses as many registers as the server's own.
    used: Vec<u16>,
    len: u32,
    room: u32,
}

impl Default for HyperLogLog {
    fn default() -> Self {
        let len = HEADER + run_bytes(REGISTERS);
        Self { used: Vec::new(), len, room: len }
    }
}

/// What a run of empty registers takes.
fn run_bytes(registers: u16) -> u32 {
    match registers {
        0 => 0,
        1..=64 => 1,
        _ => 2,
    }
}

impl HyperLogLog {
    pub(crate) fn add(&mut self, element: &[u8]) {
        self.use_register(xxhash_rust::xxh3::xxh3_64(element) as u16 % REGISTERS);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if other.is_dense() {
            self.make_dense();
        }
        other.used.iter().for_each(|&register| self.use_register(register));
    }

    /// One that is known only by its length, from a snapshot or a SET.
    pub(crate) fn of_len(len: u32) -> Self {
        let mut counter = Self::default();
        if len > MOST_SPARSE_BYTES {
            counter.make_dense();
        }
        let mut elements = 0u32..;
        while counter.len < len.min(DENSE_BYTES) {
            counter.add(&elements.next().unwrap_or_default().to_le_bytes());
        }
        counter
    }

    fn use_register(&mut self, register: u16) {
        let (false, Err(at)) = (self.is_dense(), self.used.binary_search(&register)) else { return };
        let start = at.checked_sub(1).map_or(0, |before| self.used[before] + 1);
        let end = self.used.get(at).copied().unwrap_or(REGISTERS);
        self.used.insert(at, register);
        self.len = self.len - run_bytes(end - start) + run_bytes(register - start) + 1 + run_bytes(end - register - 1);
        if self.len > MOST_SPARSE_BYTES {
            self.make_dense();
        } else if self.len > self.room {
            self.room = longest_in_class((self.len + self.len.min(GROWTH_STEP)).min(MOST_SPARSE_BYTES));
        }
    }

    pub(crate) fn len(&self) -> u32 {
        self.len
    }

    fn is_dense(&self) -> bool {
        self.len == DENSE_BYTES
    }

    fn make_dense(&mut self) {
        *self = Self { used: Vec::new(), len: DENSE_BYTES, room: DENSE_BYTES };
    }

    pub(super) fn value(&self) -> Value {
        Value::Text(self.room)
    }
}
