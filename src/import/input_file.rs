//! A trace or a snapshot as a stream of bytes: plain, gzip or zstd, from a file or a pipe.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, Problem, Result};

const STANDARD_INPUT: &str = "-";
/// What `zstd --long=31` writes.
const ZSTD_WINDOW_LOG: u32 = 31;

/// Whether it can be read only once.
pub(crate) fn is_pipe(path: &Path) -> bool {
    path == Path::new(STANDARD_INPUT) || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// How messages name it.
pub(super) fn shown(path: &Path) -> String {
    if path == Path::new(STANDARD_INPUT) { "standard input".to_owned() } else { path.display().to_string() }
}

pub(super) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == Path::new(STANDARD_INPUT) {
        return unpacked(io::stdin(), path);
    }
    unpacked(File::open(path).map_err(Error::io("read", path))?, path)
}

/// The first bytes decide, not the name, since a pipe has none.
pub(super) fn unpacked<'a>(mut source: impl Read + Send + 'a, path: &Path) -> Result<Box<dyn Read + Send + 'a>> {
    let mut magic = Vec::new();
    source.by_ref().take(4).read_to_end(&mut magic).map_err(Error::io("read", path))?;
    let whole = Cursor::new(magic.clone()).chain(source);
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(whole)),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            let mut decoder = zstd::Decoder::new(whole).map_err(Error::io("read", path))?;
            decoder.window_log_max(ZSTD_WINDOW_LOG).map_err(Error::io("read", path))?;
            Box::new(decoder)
        }
        [0xfd, b'7', b'z', b'X'] | [b'P', b'K', 3, 4] | [b'B', b'Z', b'h', b'1'..=b'9'] => {
            let what = "this is an xz, zip or bzip2 archive, or a spreadsheet";
            return Err(
                Problem::new(what, "unpack it or save it as CSV; gzip and zstd are read as they are").at(shown(path))
            );
        }
        _ => Box::new(whole),
    })
}

/// A read that failed part of the way through, most often because an archive is cut off.
pub(super) fn unreadable(error: &io::Error) -> Problem {
    Problem::new(format!("the file is cut off or damaged: {error}"), "copy it again, and check that it is whole")
}

/// Of a file's contents.
pub(crate) fn digest_file(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.digest()),
            length => hasher.update(&buffer[..length]),
        }
    }
}
