//! Writing one file that the user named.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::unfinished::{TEMPORARY_PREFIX, unfinished};
use crate::error::{Error, Result};

pub(super) fn created_parent(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map(|()| folder)
}

/// Replaces one file, whole or not at all.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    // A link is written through, and a device or a pipe cannot be replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if path.exists() && !target.is_file() {
        return fs::write(path, bytes).map_err(Error::io("write", path));
    }
    let replace = || {
        let folder = created_parent(&target)?;
        let _uninterrupted = unfinished();
        // Unlike the default for temporary files, this gives the user's usual permissions.
        let mut file =
            tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(Error::io("write", path))
}

/// Adds `text` after what the file holds, with an empty line between them.
pub(crate) fn append(path: &Path, text: &str) -> Result<()> {
    let add = || {
        created_parent(path)?;
        let mut file = File::options().append(true).create(true).open(path)?;
        // Two line ends, since the earlier text may lack its own.
        let gap = if file.metadata()?.len() > 0 { "\n\n" } else { "" };
        file.write_all(format!("{gap}{text}").as_bytes())
    };
    add().map_err(Error::io("write", path))
}
