//! An output that a flag names. It replaces only what the same command wrote, and nobody has changed.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::single_file::write_whole;
use crate::error::{Error, Problem, Result};

/// No output is this long, so no more of a file is read.
const MOST_BYTES: u64 = 256 << 20;

/// Whose output a file is.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Writer {
    /// A TOML file of this command. People edit those, so it ends with a digest of its text.
    Toml { command: &'static str },
    /// A file for programs alone, which is known by how it opens.
    Opening(&'static str),
}

pub(crate) struct OwnFile {
    path: PathBuf,
    flag: &'static str,
    writer: Writer,
}

impl Writer {
    fn marked(self, text: &str) -> String {
        let Self::Toml { command } = self else { return text.to_owned() };
        let digest = xxh3_64(text.as_bytes());
        format!("{text}\n# `ttlsim {command}` replaces this file only while it is unchanged ({digest:016x}).\n")
    }

    fn wrote(self, found: &str) -> bool {
        match self {
            Self::Toml { .. } => found.rsplit_once("\n#").is_some_and(|(text, _)| self.marked(text) == found),
            Self::Opening(opening) => found.starts_with(opening),
        }
    }
}

impl OwnFile {
    pub(super) fn claim(path: &Path, flag: &'static str, writer: Writer) -> Result<Self> {
        let file = Self { path: path.to_owned(), flag, writer };
        file.check().map(|()| file)
    }

    /// An empty file, a device and a pipe hold nothing to lose.
    fn check(&self) -> Result<()> {
        let mut found = Vec::new();
        if self.path.is_file() {
            let read = File::open(&self.path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut found));
            read.map_err(Error::io("read", &self.path))?;
        }
        if found.is_empty() || self.writer.wrote(&String::from_utf8_lossy(&found)) {
            return Ok(());
        }
        let what =
            format!("this would replace {}, which is not this command's own unchanged output", self.path.display());
        Err(Problem::new(what, "move or remove it, or choose another name").at(self.flag))
    }

    pub(crate) fn write(&self, text: &str) -> Result<()> {
        // The user may have saved a file there during the run.
        self.check()?;
        write_whole(&self.path, self.writer.marked(text).as_bytes())
    }
}
