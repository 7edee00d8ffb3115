//! Text as people save it: with or without a byte-order mark, in UTF-8 or UTF-16.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Problem, Result};

/// Far above any workload, baseline or config file; traces and snapshots are streamed instead.
const MOST_BYTES: u64 = 16 << 20;

/// Bytes that are not UTF-8 pass through, since key names may be binary.
pub(crate) fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(source)
}

/// Reads a small file whole.
pub(crate) fn read(path: &Path) -> Result<String> {
    let file = File::open(path).map_err(Error::io("read", path))?;
    let mut bytes = Vec::new();
    decoded(file).take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    if bytes.len() as u64 > MOST_BYTES {
        let problem = Problem::new("the file is over the limit of 16 MiB", "check that it is the file you meant");
        return Err(problem.at(path.display()));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Without the fences that surround a block copied from Markdown. Every line keeps its number.
pub(crate) fn unfenced(text: &str) -> String {
    let is_fence = |line: &str| line.trim().strip_prefix("```").is_some_and(|it| it.chars().all(char::is_alphanumeric));
    text.split_inclusive('\n').map(|line| if is_fence(line) { "\n" } else { line }).collect()
}
