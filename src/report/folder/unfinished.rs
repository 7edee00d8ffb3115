//! What this process must clear away if it is interrupted.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) const TEMPORARY_PREFIX: &str = ".ttlsim-partial-";

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The staging folders and lock files of this process. Whoever holds the guard is not interrupted.
pub(super) fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to exit on a signal: lets a commit finish, removes what is staged, and blocks further writes.
pub(crate) fn abandon_writes() {
    let paths = unfinished();
    for path in paths.iter().rev() {
        let _ = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    }
    std::mem::forget(paths);
}
