//! Keeps records in a file. It only appends, or replaces the file whole, so a crash cuts off one line at most.

mod format;

use std::collections::VecDeque;
use std::fs::{File, TryLockError};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

pub(crate) use format::{Kept, Subject};

use crate::error::{Error, Problem, Result};
use crate::observe::Record;
use format::line;

/// The file is thinned each time that it has doubled, and has grown by this much.
const LEAST_GROWTH: u64 = 1 << 20;
/// While the disk is full, so many bytes of the latest records wait for room: over a day of one server.
const MOST_WAITING: usize = 16 << 20;

/// It holds the system's lock on the file, which ends with the process.
pub(crate) struct History {
    path: PathBuf,
    file: File,
    /// Up to the end of the last whole record.
    length: u64,
    thinned_length: u64,
    waiting: VecDeque<Vec<u8>>,
}

impl History {
    /// Creates the file if there is none. One that it refuses is left as it was.
    pub(crate) fn open(given: &Path, subject: &Subject, is_cluster: bool) -> Result<(Self, Kept)> {
        let refuse = |what: &str, fix: &str| Err(Problem::new(what, fix).at(given.display()));
        if given.exists() && !given.is_file() {
            return refuse("this is not a file", "name a file, such as history.jsonl");
        }
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(given)
            .map_err(Error::io("open", given))?;
        let is_taken = match file.try_lock() {
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", given)(error)),
            locked => locked.is_err(),
        };
        // Its holder may have replaced it between its opening and its locking.
        let is_there = || io::Result::Ok(Handle::from_path(given)? == Handle::from_file(file.try_clone()?)?);
        if is_taken || !is_there().map_err(Error::io("open", given))? {
            return refuse("this history is in use by another `ttlsim watch`", "stop that one, or name another file");
        }
        let is_new = file.metadata().map_err(Error::io("read", given))?.len() == 0;
        let kept = if is_new { Kept::empty(&subject.address, is_cluster) } else { Kept::read_from(&file, given)? };
        kept.check(subject, given)?;
        if kept.header.cluster != is_cluster {
            let how = if is_cluster { "without" } else { "with" };
            return refuse(
                &format!("this history was kept {how} --cluster"),
                &format!("watch {how} it, or name another file"),
            );
        }
        let path = given.canonicalize().map_err(Error::io("open", given))?;
        let opening = [is_new.then(|| line(&kept.header)), (!kept.ends_its_line).then(|| b"\n".to_vec())];
        let mut history = Self {
            path,
            file,
            length: kept.length,
            thinned_length: 0,
            waiting: opening.into_iter().flatten().collect(),
        };
        if is_new {
            history.write_waiting()?;
        }
        Ok((history, kept))
    }

    /// A record that cannot be written is tried again with the next.
    pub(crate) fn append(&mut self, record: &Record) -> Result<()> {
        // JSON has no form for a figure that is not a number, and one such line would make the whole file unreadable.
        self.waiting.extend(Some(line(record)).filter(|line| serde_json::from_slice::<Record>(line).is_ok()));
        while self.waiting.iter().map(Vec::len).sum::<usize>() > MOST_WAITING {
            // The first may end the file's last line.
            self.waiting.remove(1);
        }
        self.write_waiting()?;
        if self.length > 2 * self.thinned_length + LEAST_GROWTH {
            // If this fails, it is not tried again at every record.
            self.thinned_length = self.length / 2;
            self.thin()?;
        }
        Ok(())
    }

    pub(crate) fn write_waiting(&mut self) -> Result<()> {
        let mut write = || {
            // What is beyond is a record that was cut off.
            self.file.set_len(self.length)?;
            self.file.seek(SeekFrom::Start(self.length))?;
            while let Some(line) = self.waiting.front() {
                self.file.write_all(line).inspect_err(|_| _ = self.file.set_len(self.length))?;
                self.length += line.len() as u64;
                self.waiting.pop_front();
            }
            self.file.sync_data()
        };
        write().map_err(Error::io("write to", &self.path))
    }

    fn thin(&mut self) -> Result<()> {
        self.file.rewind().map_err(Error::io("read", &self.path))?;
        let kept = Kept::read_from(&self.file, &self.path)?;
        let replace = || {
            let new = tempfile::Builder::new()
                .prefix(".ttlsim-history")
                .tempfile_in(self.path.parent().unwrap_or(&self.path))?;
            new.as_file().set_permissions(self.file.metadata()?.permissions())?;
            new.as_file().lock()?;
            kept.write(&mut BufWriter::new(new.as_file()))?;
            new.as_file().sync_all()?;
            io::Result::Ok((new.as_file().metadata()?.len(), new.persist(&self.path)?))
        };
        (self.length, self.file) = replace().map_err(Error::io("thin", &self.path))?;
        self.thinned_length = self.length;
        Ok(())
    }
}
