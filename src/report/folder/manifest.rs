//! The list of the files that ttlsim wrote in a folder: the only ones that it replaces or removes.

use std::io::{self, Write};
use std::path::Path;

use crate::error::{Error, Problem, Result};
use crate::import::digest_file;
use crate::text_file;

/// Each line is a name.
const NAMES_ALONE: &str = "format = 1";
/// Each line is a name, a tab, and the digest of the file as it was written.
const WITH_DIGESTS: &str = "format = 2";

/// Each name, and its digest if that was recorded.
pub(super) struct Manifest(Vec<(String, Option<u64>)>);

impl Manifest {
    pub(super) const FILE: &str = ".ttlsim-files";

    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let text = if path.exists() { text_file::read(&path)? } else { String::new() };
        let mut lines = text.lines();
        if lines.next().is_some_and(|header| ![NAMES_ALONE, WITH_DIGESTS].contains(&header)) {
            let problem =
                Problem::new("a later release of ttlsim wrote this folder", "upgrade, or choose another --out");
            return Err(problem.at(path.display()));
        }
        let entry = |line: &str| match line.split_once('\t') {
            Some((name, digest)) => Some((name.to_owned(), Some(u64::from_str_radix(digest, 16).ok()?))),
            None => Some((line.to_owned(), None)),
        };
        let is_within = |(name, _): &(String, _)| Path::new(name).file_name() == Some(name.as_ref());
        Ok(Self(lines.filter_map(entry).filter(is_within).collect()))
    }

    /// Of these files as they are now.
    pub(super) fn of(folder: &Path, names: &[String]) -> Result<Self> {
        let entry = |name: &String| {
            let path = folder.join(name);
            Ok((name.clone(), Some(digest_file(&path).map_err(Error::io("read", &path))?)))
        };
        names.iter().map(entry).collect::<Result<_>>().map(Self)
    }

    pub(super) fn joined(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn lists(&self, name: &str) -> bool {
        self.names().any(|listed| listed == name)
    }

    /// Whether the file is still as ttlsim wrote it.
    pub(super) fn vouches_for(&self, folder: &Path, name: &str) -> bool {
        let path = folder.join(name);
        let matches = |digest: Option<u64>| match digest {
            Some(digest) => digest_file(&path).is_ok_and(|found| found == digest),
            // Of the files that were listed with no digest, only the workload says who wrote it.
            None if name == "workload.toml" => {
                text_file::read(&path).is_ok_and(|text| text.starts_with("# Resolved by ttlsim"))
            }
            None => true,
        };
        path.symlink_metadata().is_ok_and(|found| found.is_file())
            && self.0.iter().any(|(listed, digest)| listed == name && matches(*digest))
    }

    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{WITH_DIGESTS}")?;
        self.0.iter().try_for_each(|(name, digest)| match digest {
            Some(digest) => writeln!(out, "{name}\t{digest:016x}"),
            None => writeln!(out, "{name}"),
        })
    }
}
