//! `ttlsim tune`.

use std::path::PathBuf;

use clap::Args;

use super::options::RunOptions;
use super::{Status, terminal};
use crate::error::{Problem, Result};
use crate::experiment::{Dimension, Goal, Measure, Requirement, Tuning, Wishes};
use crate::expiry::StrategyKind;
use crate::report::Contents;
use crate::units::Nanos;

const EXAMPLES: &str = "\
Examples:
  ttlsim tune short-among-long
  ttlsim tune short-among-long --fixed server.hz --require 'cycle_cpu_share<=1%'
  ttlsim tune mass-expiry --minimize request_p99_us --vary keys.batch.ttl-jitter=10s,30s

It searches hz, active-expire-effort and lazyfree-lazy-expire, and tries a paced SCAN.
With neither --minimize nor --require, client p99 above 1 ms counts before memory.
Exit status 1 if nothing meets the terms.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A workload file, or the name of a built-in one [default: the demo]
    workload: Option<PathBuf>,
    /// A term that the choice must meet, such as 'request_p99_us<=5000'
    #[arg(long, value_name = "TERM")]
    require: Vec<String>,
    /// The measure to make smallest; `ttlsim list metrics` names them [default: stale_bytes_mean]
    #[arg(long, value_name = "MEASURE")]
    minimize: Option<String>,
    /// Search this key too, or only these values of a setting
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// Leave a setting as it is, such as server.hz
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    fixed: Vec<String>,
    /// Start no run that is likely to end after this much real time, such as 30s
    #[arg(long, value_name = "TIME")]
    time_budget: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let options = &arguments.options;
    let time_budget = arguments.time_budget.as_deref().map(str::parse::<Nanos>).transpose();
    let objective = arguments.minimize.as_deref().map(Measure::parse).transpose();
    let wishes = Wishes {
        goal: Goal::new(
            objective.map_err(|problem| problem.at("--minimize"))?,
            Requirement::parse_all(&arguments.require)?,
        ),
        varied: Dimension::parse_all(&arguments.vary)?,
        fixed: arguments.fixed.clone(),
        time_budget: time_budget.map_err(|problem: Problem| problem.at("--time-budget"))?.map(Into::into),
    };
    let real = [StrategyKind::REAL.to_owned()];
    let strategies = if options.strategy.is_empty() { &real[..] } else { &options.strategy };
    let workload = options.workload(arguments.workload.as_deref())?;
    let ((findings, met), folder) = options.with_executor(|executor| {
        let tuning = Tuning::plan(&workload, strategies, wishes, executor)?;
        let folder = options.folder(Contents::Tuning, arguments.workload.as_deref(), &workload)?;
        Ok((tuning.run(executor, &folder)?, folder))
    })?;
    terminal::present(&findings, options.format, Some(&folder))?;
    Ok(if met { Status::Done } else { Status::Failed })
}
