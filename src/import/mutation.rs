//! Seeded damage to the fixtures, for the tests of every reader.

use std::path::{Path, PathBuf};

use crate::random::Stream;

const ROUNDS: u32 = 1500;
/// Bytes that open long lengths, quotes, escapes, rows and vast numbers.
const TROUBLE: [&[u8]; 12] = [
    b"\x81\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\x80\x7f\xff\xff\xff",
    b"\xc3\x05\x80\xff\xff\xff\xff",
    b"\0",
    b"\"",
    b"\\",
    b"\n",
    b",",
    b"-",
    b"9223372036854775807",
    b"-9223372036854775808",
    b"1e308",
];

pub(super) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Hands `read` many damaged copies of a fixture. It may refuse them, but must return.
pub(crate) fn survives(name: &str, mut read: impl FnMut(&[u8])) {
    let whole = std::fs::read(fixture(name)).unwrap();
    let mut stream = Stream::new(1, &[name]);
    for _ in 0..ROUNDS {
        let mut bytes = whole.clone();
        for _ in 0..=stream.below(4) {
            let [at, from, len] = [bytes.len() + 1, whole.len(), 12].map(|bound| stream.below(bound as u64) as usize);
            let replaced = at..(at + len).min(bytes.len());
            match stream.below(8) {
                0 => bytes.truncate(at),
                1 => drop(bytes.splice(replaced, whole[from..].iter().copied().take(40))),
                2..5 => drop(bytes.splice(replaced, TROUBLE[from % TROUBLE.len()].iter().copied())),
                _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = stream.u32() as u8),
            }
        }
        read(&bytes);
    }
}
