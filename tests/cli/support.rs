//! A scratch folder to run the binary in, and readers for what it writes.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const CSV_FILES: [&str; 3] = ["summary.csv", "families.csv", "timeseries.csv"];

/// A row of a CSV file, by column name.
pub type Record = BTreeMap<String, String>;

/// The working directory of the commands that it runs.
pub struct Scratch(TempDir);

/// What a command printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `small.toml`, which runs in milliseconds.
    pub fn with_small_workload() -> Self {
        let scratch = Self::new();
        scratch.write("small.toml", include_str!("../fixtures/cli/small.toml"));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Copies files of `tests/fixtures` here, without their folders.
    pub fn with_fixtures(names: &[&str]) -> Self {
        let scratch = Self::new();
        for name in names {
            let fixture = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
            fs::copy(&fixture, scratch.0.path().join(fixture.file_name().unwrap())).unwrap();
        }
        scratch
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn records(&self, name: &str) -> Vec<Record> {
        csv::Reader::from_reader(self.read(name).as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    #[track_caller]
    pub fn assert_same(&self, folder: &str, other: &str, files: &[&str]) {
        for file in files {
            assert!(self.read(&format!("{folder}/{file}")) == self.read(&format!("{other}/{file}")), "{file} differs");
        }
    }

    /// `arguments` are split at spaces; add any that holds one with `arg`.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ttlsim"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Runs a command that must end with this exit status.
    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &str) -> Printed {
        Printed::expecting(status, self.command(arguments).output().unwrap())
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Printed {
        self.exits(0, arguments)
    }

    /// Runs a command that must be refused as bad input, with each of these `phrases` in the message.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, phrases: &[&str]) {
        assert_says(&self.exits(2, arguments).stderr, phrases);
    }
}

impl Printed {
    #[track_caller]
    pub fn expecting(status: i32, output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
        Self { stdout, stderr }
    }
}

/// Wherever the lines were wrapped.
#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(unwrapped.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn wait_until(has_happened: impl Fn() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn number(record: &Record, column: &str) -> f64 {
    record[column].parse().unwrap_or_else(|_| panic!("{column} is `{}`", record[column]))
}

/// `TTLSIM_DRAWS=FROM..TO` takes the place of the `usual` ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(given) = std::env::var("TTLSIM_DRAWS") else { return usual };
    let (first, end) = given.split_once("..").expect("a range of seeds");
    first.parse().unwrap()..end.parse().unwrap()
}
