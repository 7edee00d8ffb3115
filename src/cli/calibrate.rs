//! `ttlsim calibrate`.

use std::path::PathBuf;

use clap::Args;

use super::{Status, terminal};
use crate::error::Result;
use crate::report::{FilesInUse, Writer};
use crate::validate::{self, Build};

const EXAMPLES: &str = "\
Examples:
  ttlsim calibrate --server /usr/bin/redis-server --out costs.toml
  ttlsim run mass-expiry --costs costs.toml

It takes about a minute and a half, and 1 GiB of memory. Keep the machine otherwise idle.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The redis-server or valkey-server binary to start
    #[arg(long, value_name = "PATH")]
    server: PathBuf,
    /// The file to write, for --costs
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub(super) fn execute(Arguments { server, out }: &Arguments) -> Result<Status> {
    terminal::exit_cleanly_on_signal();
    let file = FilesInUse::reading([server]).claim(out, "--out", Writer::Toml { command: "calibrate" })?;
    let build = Build::identify(server)?;
    let costs = validate::calibrate(&build, &mut |step| terminal::tell(&format!("Measuring {step}")))?;
    file.write(&costs)?;
    terminal::print(&costs)?;
    Ok(Status::Done)
}
