//! `ttlsim merge`.

use std::path::PathBuf;

use clap::Args;

use super::Status;
use super::terminal::{self, Format};
use crate::error::Result;
use crate::report::{Contents, FilesInUse, OutputFolder, Shards};

#[derive(Args)]
#[command(after_help = "Example:\n  ttlsim merge shards/* --out results/merged")]
pub(super) struct Arguments {
    /// The output folder of each shard, in any order
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// The folder for the whole sweep's results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let shards = Shards::gather(&arguments.shards)?;
    terminal::exit_cleanly_on_signal();
    let folder = OutputFolder::open(&arguments.out, Contents::Sweep, &FilesInUse::reading(shards.files()))?;
    terminal::present(&shards.merge(&folder)?, Format::Table, Some(&folder))?;
    Ok(Status::Done)
}
