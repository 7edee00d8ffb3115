//! The files that a command reads or writes, none of which another of its outputs may replace.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::own_file::{OwnFile, Writer};
use super::single_file::created_parent;
use crate::error::{Error, Problem, Result};

/// Each file, and how a message names its part in the command.
#[derive(Default)]
pub(crate) struct FilesInUse(Vec<(PathBuf, String)>);

impl FilesInUse {
    /// The command's inputs. `-` is standard input, and a name that no file has is ignored.
    pub(crate) fn reading(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let paths = inputs.into_iter().map(|path| path.as_ref().to_owned());
        let read = paths.filter(|path| path == Path::new("-") || path.is_file());
        Self(read.map(|path| (path, "a file that is being read".to_owned())).collect())
    }

    /// For an output that is written whole. Call it before the work starts, so that a refusal costs no time.
    pub(crate) fn claim(&mut self, path: &Path, flag: &'static str, writer: Writer) -> Result<OwnFile> {
        self.add_output(path, flag)?;
        OwnFile::claim(path, flag, writer)
    }

    /// For one that is added to, or read and updated. Fails now if the file that `flag` names is in use, or if writing it is sure to fail later.
    pub(crate) fn add_output(&mut self, path: &Path, flag: &str) -> Result<()> {
        let writable = match path.metadata() {
            Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(found) if found.permissions().readonly() => Err(ErrorKind::PermissionDenied.into()),
            Ok(_) => Ok(()),
            Err(_) => created_parent(path).and_then(tempfile::tempfile_in).map(drop),
        };
        if let Some(role) = self.role_of(path) {
            let what = format!("this would replace {role}: {}", path.display());
            return Err(Problem::new(what, "choose another name").at(flag));
        }
        self.0.push((path.to_owned(), format!("the file that {flag} names")));
        writable.map_err(Error::io("write", path))
    }

    pub(super) fn role_of(&self, target: &Path) -> Option<&str> {
        self.0.iter().find(|(path, _)| is_same_file(path, target)).map(|(_, role)| role.as_str())
    }
}

/// Through links and other spellings. A device or a pipe takes any number of writers.
fn is_same_file(used: &Path, target: &Path) -> bool {
    if !target.exists() {
        let place = |path: &Path| {
            let whole = std::path::absolute(path).ok()?;
            Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?))
        };
        return place(target).is_some_and(|target| Some(target) == place(used));
    }
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let used = if used == Path::new("-") { Handle::stdin().ok() } else { handle(used) };
    used.is_some() && used == handle(target)
}
