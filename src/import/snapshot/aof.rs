//! The commands that follow the keys in an append-only file. They are counted, not replayed.

use std::io::{self, BufRead, Read};
use std::path::Path;

/// How many commands `tail` opens with. The last may be cut off, as after a crash.
pub(super) fn count_commands(mut tail: impl BufRead) -> io::Result<u64> {
    const LONGEST_LINE: u64 = 256;
    let (mut commands, mut line) = (0, Vec::new());
    loop {
        line.clear();
        tail.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        let number = || str::from_utf8(&line[1..]).ok()?.trim_end().parse::<u64>().ok();
        match line.first() {
            Some(b'*') if number().is_some() => commands += 1,
            Some(b'$') => {
                _ = io::copy(&mut tail.by_ref().take(number().unwrap_or(0).saturating_add(2)), &mut io::sink())?
            }
            // A timestamp.
            Some(b'#') => {}
            // An archive has a checksum of its own at its end.
            _ => return io::copy(&mut tail, &mut io::sink()).map(|_| commands),
        }
    }
}

/// Whether the `.incr.aof` files beside the base of an append-only folder are there, and empty.
pub(super) fn has_no_increments(base: &Path) -> bool {
    let folder = base.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let files = folder.read_dir().into_iter().flatten().flatten();
    let increments = files.filter(|file| file.file_name().to_string_lossy().ends_with(".incr.aof"));
    increments.map(|file| file.metadata().is_ok_and(|it| it.len() == 0)).reduce(|all, this| all && this) == Some(true)
}
