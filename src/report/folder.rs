//! Writing results so that a failure or an interruption leaves the earlier ones whole.
//!
//! Files are written aside and renamed into place only when all of them are complete.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use crate::error::{Error, Problem, Result};
use crate::text_file;

/// Lists the files that ttlsim last wrote in a folder: the only ones that it ever removes.
const MANIFEST: &str = ".ttlsim-files";
const MANIFEST_HEADER: &str = "format = 1";
const TEMPORARY_PREFIX: &str = ".ttlsim-partial-";

/// The staging folders of this process. Whoever holds the lock is not interrupted.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to exit on a signal: lets a commit finish, removes what is staged, and blocks further writes.
pub(crate) fn abandon_writes() {
    let folders = unfinished();
    for folder in folders.iter() {
        let _ = fs::remove_dir_all(folder);
    }
    std::mem::forget(folders);
}

/// A folder that is known to take files.
pub(crate) struct OutputFolder {
    path: PathBuf,
}

impl OutputFolder {
    /// Call it before the work starts, so that a bad path costs no time.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(Error::io("create the folder", path))?;
        tempfile::tempfile_in(path).map_err(Error::io("write in", path))?;
        let workload = path.join("workload.toml");
        if workload.is_file() && !text_file::read(&workload)?.starts_with("# Resolved by ttlsim") {
            let what = "the results would replace this file, which ttlsim did not write";
            return Err(Problem::new(what, "choose another folder with --out").at(workload.display()));
        }
        let folder = Self { path: path.to_owned() };
        folder.earlier_files().map(|_| folder)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn stage(&self) -> Result<Staging<'_>> {
        let mut unfinished = unfinished();
        let aside = TempDir::with_prefix_in(TEMPORARY_PREFIX, &self.path).map_err(Error::io("write in", &self.path))?;
        unfinished.push(aside.path().to_owned());
        Ok(Staging { folder: self, aside })
    }

    fn earlier_files(&self) -> Result<Vec<String>> {
        let path = self.path.join(MANIFEST);
        let text = if path.exists() { text_file::read(&path)? } else { String::new() };
        let mut lines = text.lines();
        if lines.next().is_some_and(|header| header != MANIFEST_HEADER) {
            let problem =
                Problem::new("a later release of ttlsim wrote this folder", "upgrade, or choose another --out");
            return Err(problem.at(path.display()));
        }
        Ok(lines.filter(|name| Path::new(name).file_name() == Some(name.as_ref())).map(String::from).collect())
    }
}

/// A set of files that replaces the folder's earlier results on `commit`, and vanishes if dropped.
pub(crate) struct Staging<'a> {
    folder: &'a OutputFolder,
    aside: TempDir,
}

impl Staging<'_> {
    pub(crate) fn write(&self, name: &str, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
        self.write_at(name, |path| {
            let mut out = BufWriter::new(File::create(path)?);
            fill(&mut out)?;
            out.flush()
        })
    }

    /// For a library that opens the file itself.
    pub(super) fn write_at(&self, name: &str, create: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let (path, target) = (self.aside.path().join(name), self.folder.path.join(name));
        let written = if target.is_dir() { Err(ErrorKind::IsADirectory.into()) } else { create(&path) };
        // Some file systems report a full disk only here.
        let synced = written.and_then(|()| File::options().write(true).open(&path)?.sync_all());
        // What fills the file may have failed for a reason of its own.
        synced.map_err(|error| error.downcast().unwrap_or_else(Error::io("write", &target)))
    }

    pub(crate) fn commit(self) -> Result<()> {
        let folder = &self.folder.path;
        let staged = fs::read_dir(self.aside.path()).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect::<io::Result<Vec<_>>>()
        });
        let mut names = staged.map_err(Error::io("write in", folder))?;
        names.sort();
        self.write(MANIFEST, |out| writeln!(out, "{MANIFEST_HEADER}\n{}", names.join("\n")))?;
        let earlier = self.folder.earlier_files()?;
        let _uninterrupted = unfinished();
        for name in names.iter().map(String::as_str).chain([MANIFEST]) {
            let target = folder.join(name);
            fs::rename(self.aside.path().join(name), &target).map_err(Error::io("write", &target))?;
        }
        for name in earlier.iter().filter(|name| !names.contains(name)) {
            // The user may have moved it already.
            let _ = fs::remove_file(folder.join(name));
        }
        Ok(())
    }
}

fn created_parent(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map(|()| folder)
}

/// Fails now if [`write_whole`] is sure to later.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    let checked = match path.metadata() {
        Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(_) => Ok(()),
        Err(_) => created_parent(path).and_then(tempfile::tempfile_in).map(drop),
    };
    checked.map_err(Error::io("write", path))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn write(folder: &OutputFolder, names: &[&str], text: &str) -> Result<()> {
        let staging = folder.stage()?;
        for &name in names {
            let fails = name == "too-large";
            staging
                .write(name, |out| if fails { Err(ErrorKind::StorageFull.into()) } else { write!(out, "{text}") })?;
        }
        staging.commit()
    }

    fn listing(path: &Path) -> Vec<String> {
        let name = |entry: io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
        let mut names: Vec<String> = fs::read_dir(path).unwrap().map(name).collect();
        names.sort();
        names
    }

    #[test]
    fn a_rerun_removes_only_its_own_leftovers_and_a_failed_one_nothing() {
        let scratch = TempDir::new().unwrap();
        let folder = OutputFolder::open(scratch.path()).unwrap();
        fs::write(scratch.path().join("mine"), "").unwrap();
        write(&folder, &["a", "b"], "first").unwrap();
        write(&folder, &["a", "too-large"], "second").unwrap_err();
        assert_eq!(listing(scratch.path()), [MANIFEST, "a", "b", "mine"]);
        assert_eq!(fs::read_to_string(scratch.path().join("a")).unwrap(), "first");
        write(&folder, &["a"], "third").unwrap();
        assert_eq!(listing(scratch.path()), [MANIFEST, "a", "mine"]);
    }
}
