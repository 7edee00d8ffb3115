//! A child process that cannot outlive ttlsim.
//!
//! No signal handler runs after SIGKILL or an abort, but the kernel closes a dead process's pipes however it died.
//! So the child joins the process group of a small shell that waits on such a pipe and then kills the group.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::error::{Error, Result};

const WATCHDOG: &str = r#"read -r _; rm -rf -- "$1"; kill -s KILL 0"#;
const OUTPUT_FILE: &str = "output.log";
const MOST_OUTPUT_BYTES: u64 = 1 << 20;

pub(super) struct Process {
    child: Child,
    group: Group,
}

struct Group {
    watchdog: Child,
    folder: TempDir,
}

impl Process {
    /// Runs `program` in a temporary folder of its own that holds `files`, each a name and its text.
    pub(super) fn start(program: &Path, arguments: &[&str], files: &[(&str, &str)]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("ttlsim-server-").tempdir();
        let folder = folder.map_err(Error::io("create a folder in", &std::env::temp_dir()))?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG, "ttlsim-watchdog"]).arg(folder.path()).stdin(Stdio::piped());
        let watchdog = spawn_in_group(shell.stdout(Stdio::null()).stderr(Stdio::null()), 0);
        let group = Group { watchdog: watchdog.map_err(Error::io("run", Path::new("/bin/sh")))?, folder };

        let folder = group.folder.path();
        let output = write_files(folder, files).map_err(Error::io("write in", folder))?;
        // A bare name is looked up on the PATH; any other path must survive the change of folder.
        let located = if program.components().count() > 1 { std::path::absolute(program) } else { Ok(program.into()) };
        let child = located.and_then(|located| {
            let mut command = Command::new(located);
            command.args(arguments).current_dir(folder).stdin(Stdio::null());
            spawn_in_group(command.stdout(output.try_clone()?).stderr(output), group.watchdog.id())
        });
        Ok(Self { child: child.map_err(Error::io("run", program))?, group })
    }

    /// The start of what it has printed so far.
    pub(super) fn output(&self) -> String {
        let mut bytes = Vec::new();
        // Output that cannot be read is treated as none: callers then report that the program said nothing useful.
        let _ = File::open(self.group.folder.path().join(OUTPUT_FILE))
            .and_then(|file| file.take(MOST_OUTPUT_BYTES).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Waits until it ends, `done` accepts its output, or `patience` runs out. Returns its status if it ended.
    pub(super) fn wait(&mut self, patience: Duration, done: impl Fn(&str) -> bool) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            let status = self.child.try_wait().ok().flatten();
            if status.is_some() || done(&self.output()) || start.elapsed() > patience {
                return status;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

fn write_files(folder: &Path, files: &[(&str, &str)]) -> std::io::Result<File> {
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?;
    File::create(folder.join(OUTPUT_FILE))
}

/// A `leader` of 0 makes a new group, which the terminal's Ctrl-C does not reach.
#[cfg(unix)]
fn spawn_in_group(command: &mut Command, leader: u32) -> std::io::Result<Child> {
    std::os::unix::process::CommandExt::process_group(command, leader.cast_signed()).spawn()
}

#[cfg(not(unix))]
fn spawn_in_group(_: &mut Command, _: u32) -> std::io::Result<Child> {
    Err(std::io::Error::other("real servers need Linux or macOS"))
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the watchdog's pipe first.
        let _ = self.watchdog.wait();
    }
}
