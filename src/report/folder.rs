//! Writing results so that nothing of the user's is lost, and a failure leaves the earlier results whole.
//!
//! Files are written aside and renamed into place only when all of them are complete.

mod contents;
mod files_in_use;
mod lock;
mod manifest;
mod own_file;
mod single_file;
mod unfinished;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub(crate) use contents::Contents;
pub(crate) use files_in_use::FilesInUse;
pub(crate) use own_file::Writer;
pub(crate) use single_file::{append, write_whole};
pub(crate) use unfinished::abandon_writes;

use crate::error::{Error, Problem, Result};
use lock::FolderLock;
use manifest::Manifest;
use unfinished::{TEMPORARY_PREFIX, unfinished};

const CHOOSE_ANOTHER: &str = "move it, or choose another folder with --out";

/// A folder that takes files, holds nothing that they would destroy, and is this process's alone until it is dropped.
pub(crate) struct OutputFolder {
    path: PathBuf,
    _lock: FolderLock,
}

impl OutputFolder {
    /// Call it before the work starts, so that a refusal costs no time.
    pub(crate) fn open(path: &Path, contents: Contents, in_use: &FilesInUse) -> Result<Self> {
        fs::create_dir_all(path).map_err(Error::io("create the folder", path))?;
        let folder = Self { path: path.to_owned(), _lock: FolderLock::take(path)? };
        let earlier = Manifest::read(path)?;
        let present = names_in(path).map_err(Error::io("read", path))?;
        for name in present.iter().filter(|name| contents.would_replace(&path.join(name))) {
            folder.check_replaceable(name, &earlier)?;
        }
        // Earlier results go too, whether or not this command writes the same names.
        let at_risk = present.iter().map(String::as_str).filter(|name| earlier.lists(name));
        for name in at_risk.chain(contents.fixed_names()) {
            if let Some(role) = in_use.role_of(&path.join(name)) {
                let what = format!("the results would replace {role}");
                return Err(Problem::new(what, CHOOSE_ANOTHER).at(path.join(name).display()));
            }
        }
        Ok(folder)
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

    fn check_replaceable(&self, name: &str, earlier: &Manifest) -> Result<()> {
        let path = self.path.join(name);
        if path.symlink_metadata().is_err() || earlier.vouches_for(&self.path, name) {
            return Ok(());
        }
        let whose = if earlier.lists(name) { "has changed since ttlsim wrote it" } else { "ttlsim did not write" };
        Err(Problem::new(format!("the results would replace this file, which {whose}"), CHOOSE_ANOTHER)
            .at(path.display()))
    }
}

/// In order, so that a refusal always names the same file.
fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let mut names = fs::read_dir(folder)?.map(name).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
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
        const BOTH_MANIFESTS: &str = "both-manifests";
        let (folder, aside) = (&self.folder.path, self.aside.path());
        let names = names_in(aside).map_err(Error::io("write in", folder))?;
        let (earlier, staged) = (Manifest::read(folder)?, Manifest::of(aside, &names)?);
        // The user may have saved a file here during the run.
        names.iter().try_for_each(|name| self.folder.check_replaceable(name, &earlier))?;
        let leftovers: Vec<&str> =
            earlier.names().filter(|name| !staged.lists(name) && earlier.vouches_for(folder, name)).collect();
        self.write(BOTH_MANIFESTS, |out| earlier.joined(&staged).write(out))?;
        self.write(Manifest::FILE, |out| staged.write(out))?;
        let move_in = |name: &str, target: &str| {
            let target = folder.join(target);
            fs::rename(aside.join(name), &target).map_err(Error::io("write", &target))
        };
        let _uninterrupted = unfinished();
        // If the process is killed from here on, the next run still knows every file for ttlsim's own.
        move_in(BOTH_MANIFESTS, Manifest::FILE)?;
        names.iter().try_for_each(|name| move_in(name, name))?;
        for name in leftovers {
            // One that cannot be removed does no harm.
            let _ = fs::remove_file(folder.join(name));
        }
        move_in(Manifest::FILE, Manifest::FILE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, names: &[&str], text: &str) -> Result<()> {
        let folder = OutputFolder::open(path, Contents::Comparison, &FilesInUse::default())?;
        let staging = folder.stage()?;
        for &name in names {
            let fails = name == "too-large";
            staging
                .write(name, |out| if fails { Err(ErrorKind::StorageFull.into()) } else { write!(out, "{text}") })?;
        }
        staging.commit()
    }

    #[test]
    fn a_rerun_removes_only_its_own_leftovers_and_a_failed_one_nothing() {
        let scratch = TempDir::new().unwrap();
        let path = scratch.path();
        fs::write(path.join("mine"), "").unwrap();
        write(path, &["a", "b", "edited"], "first").unwrap();
        fs::write(path.join("edited"), "by the user").unwrap();
        write(path, &["a", "too-large"], "second").unwrap_err();
        write(path, &["a", "mine"], "second").unwrap_err();
        assert_eq!(names_in(path).unwrap(), [Manifest::FILE, "a", "b", "edited", "mine"]);
        assert_eq!(fs::read_to_string(path.join("a")).unwrap(), "first");
        write(path, &["a"], "third").unwrap();
        assert_eq!(names_in(path).unwrap(), [Manifest::FILE, "a", "edited", "mine"]);
    }
}
