//! Keeps a second process out of a folder of results.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::unfinished::unfinished;
use crate::error::{Error, Problem, Result};

const FILE: &str = ".ttlsim-lock";

/// The system's lock ends with the process, so a file that a killed one left behind keeps nobody out.
pub(super) struct FolderLock {
    path: PathBuf,
    _held: Handle,
}

impl FolderLock {
    pub(super) fn take(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let mut unfinished = unfinished();
        let opened = File::options().append(true).create(true).open(&path).and_then(Handle::from_file);
        let held = opened.map_err(Error::io("write in", folder))?;
        // Any other failure is that of a file system with no locks, which is no reason to refuse the run.
        let is_taken = matches!(held.as_file().try_lock(), Err(TryLockError::WouldBlock));
        // The last holder may have removed the file between its opening and its locking.
        if is_taken || !Handle::from_path(&path).is_ok_and(|present| present == held) {
            let what = "another ttlsim is writing its results here";
            return Err(Problem::new(what, "wait for it, or choose another folder with --out").at(folder.display()));
        }
        unfinished.push(path.clone());
        Ok(Self { path, _held: held })
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        let mut unfinished = unfinished();
        unfinished.retain(|path| *path != self.path);
        let _ = fs::remove_file(&self.path);
    }
}
