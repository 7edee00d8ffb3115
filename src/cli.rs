//! Arguments, progress, printing and exit codes. One file a subcommand.

mod calibrate;
mod check;
mod connection;
mod diagnose;
mod fit;
mod info_options;
mod input_options;
mod list;
mod manual;
mod merge;
mod options;
mod run;
mod scorecard;
mod script;
mod sweep;
mod terminal;
mod tune;
mod validate;
mod watch;

use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::{Error, Problem, Result, excerpt};
use crate::report::command_line;
use crate::workload::BUILT_IN;

const EXAMPLES: &str = "\
Examples:
  ttlsim run                                          the demo: lazy, active and combined expiry
  ttlsim diagnose --url redis://HOST:6379             a real server: the cause and the cure
  ttlsim watch --url redis://HOST:6379 --listen 9737  the same, kept up to date for Prometheus
  ttlsim run mass-expiry --set server.hz=100          a built-in workload with one setting changed
  ttlsim sweep mass-expiry --vary server.hz=10,100    what a setting does
  ttlsim tune short-among-long                        what to change
  ttlsim check demo --require 'request_p99_us<=30ms'  a gate for CI
  ttlsim list                                         workloads, strategies, models and measures

Exit status: 0 done, 1 a gate or comparison failed, 2 bad input or an I/O error.";

/// Those that a newcomer can pass over.
const RARE_FLAGS: &[&str] = &[
    "cacert",
    "cert",
    "costs",
    "despite-doubts",
    "gate",
    "info-interval",
    "key",
    "node",
    "password-file",
    "scale",
    "seed",
    "shard",
    "show-names",
    "snapshot-time",
    "threads",
    "time-budget",
    "tolerance",
    "trace-format",
    "user",
];

/// Finds what fills a Redis or Valkey server, simulates how it expires keys, and says what to change
#[derive(Parser)]
#[command(name = "ttlsim", version, after_help = EXAMPLES, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compare expiry strategies and server versions on a workload
    Run(run::Arguments),
    /// Find what holds a real server's memory, why, and what to change
    Diagnose(diagnose::Arguments),
    /// Keep a real server's diagnosis up to date, for Prometheus and in a history
    Watch(watch::Arguments),
    /// Run every combination of some values, on one machine or in shards
    Sweep(sweep::Arguments),
    /// Join the shards of a sweep
    Merge(merge::Arguments),
    /// Search the server's settings and recommend redis.conf lines
    Tune(tune::Arguments),
    /// Gate CI on a baseline and on absolute terms
    Check(check::Arguments),
    /// Score every expiry strategy on a fixed suite of workloads
    Scorecard(scorecard::Arguments),
    /// Play a workload on a real server, and compare it with the simulation
    Validate(validate::Arguments),
    /// Measure what a real server's steps cost on this machine
    Calibrate(calibrate::Arguments),
    /// Describe a trace, a snapshot or INFO as a small workload file, with no key names in it
    Fit(fit::Arguments),
    /// Play commands, one a line, on the virtual clock
    Script(script::Arguments),
    /// Show the built-in workloads, and the strategies, models, measures and causes
    List(list::Arguments),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(ttlsim completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Print a man page, or the manual's reference
    #[command(hide = true)]
    Manual(manual::Arguments),
}

/// How a subcommand ended, if its input was good.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// A gate or a comparison failed.
    Failed = 1,
}

/// The command line, with each command's rare flags last and under their own heading.
fn definition() -> clap::Command {
    Arguments::command().mut_subcommands(|command| {
        let rare =
            command.get_arguments().filter(|flag| flag.get_long().is_some_and(|long| RARE_FLAGS.contains(&long)));
        let rare: Vec<clap::Id> = rare.map(|flag| flag.get_id().clone()).collect();
        rare.iter().fold(command, |command, id| command.mut_arg(id, |flag| flag.help_heading("Rarely needed")))
    })
}

/// The whole of the `ttlsim` binary.
pub fn main() -> ExitCode {
    let outcome = match definition().try_get_matches().and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => arguments.command.execute(),
        Err(error) => Err(missing_subcommand(&error).unwrap_or_else(|| error.exit())),
    };
    match outcome {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            terminal::tell(&format!("error: {error}"));
            ExitCode::from(2)
        }
    }
}

/// For a workload that stands where the subcommand should.
fn missing_subcommand(error: &clap::Error) -> Option<Error> {
    let given = error.get(ContextKind::InvalidSubcommand)?.to_string();
    let path = Path::new(&given);
    let is_workload = path.is_file() || path.extension().is_some() || BUILT_IN.iter().any(|(name, _)| *name == given);
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let meant = command_line(["ttlsim", "run"].map(String::from).into_iter().chain(words));
    (is_workload && error.kind() == ErrorKind::InvalidSubcommand)
        .then(|| Problem::new("this is not a subcommand", format!("to run a workload: {meant}")).at(excerpt(&given)))
}

impl Command {
    fn execute(self) -> Result<Status> {
        match self {
            Self::Run(arguments) => run::execute(&arguments),
            Self::Diagnose(arguments) => diagnose::execute(&arguments),
            Self::Watch(arguments) => watch::execute(&arguments),
            Self::Sweep(arguments) => sweep::execute(&arguments),
            Self::Merge(arguments) => merge::execute(&arguments),
            Self::Tune(arguments) => tune::execute(&arguments),
            Self::Check(arguments) => check::execute(&arguments),
            Self::Scorecard(arguments) => scorecard::execute(&arguments),
            Self::Validate(arguments) => validate::execute(&arguments),
            Self::Calibrate(arguments) => calibrate::execute(&arguments),
            Self::Fit(arguments) => fit::execute(&arguments),
            Self::Script(arguments) => script::execute(&arguments),
            Self::List(arguments) => list::execute(&arguments),
            Self::Manual(arguments) => manual::execute(&arguments, definition()),
            Self::Completions { shell } => {
                // The generator panics on a failed write, so it writes to memory.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut definition(), "ttlsim", &mut script);
                terminal::print(&String::from_utf8_lossy(&script)).map(|()| Status::Done)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        definition().debug_assert();
    }
}
