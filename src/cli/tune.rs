//! `ttlsim tune`.

use std::path::PathBuf;

use clap::Args;

use super::options::RunOptions;
use super::{Status, terminal};
use crate::error::Result;
use crate::experiment::{
    Dimension, Goal, LeastRange, LeastSearch, Limit, Measure, Outcome, Question, Requirement, Subject, Tuning,
};
use crate::report::{Contents, write_least, write_tuning};
use crate::units::Nanos;

const EXAMPLES: &str = "\
Examples:
  ttlsim tune short-among-long
  ttlsim tune short-among-long --fixed server.hz --require 'cycle_cpu_share<=1%'
  ttlsim tune mass-expiry --least keys.batch.ttl-jitter=0s..2m --require 'request_p99_worst_us<=2ms'

With neither --minimize nor --require, client p99 above 1 ms in any window counts before memory.
Exit status 1 if nothing meets the terms.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A workload file, or the name of a built-in one [default: the demo]
    workload: Option<PathBuf>,
    /// A term that the choice must meet, such as 'request_p99_us<=5000'
    #[arg(long, value_name = "TERM")]
    require: Vec<String>,
    /// The measure to make smallest [default: stale_bytes_mean]
    #[arg(long, value_name = "MEASURE")]
    minimize: Option<String>,
    /// Search this key too, or only these values of a setting
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// Find the least value of this one key that meets the terms
    #[arg(long, value_name = "KEY=LOW..HIGH", requires = "require", conflicts_with_all = ["minimize", "vary", "fixed"])]
    least: Option<String>,
    /// Leave settings as they are; `databases` rules out a second one
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    fixed: Vec<String>,
    /// Fit the search to this much real time, such as 30s
    #[arg(long, value_name = "TIME")]
    time_budget: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let options = &arguments.options;
    let limit = match &arguments.time_budget {
        Some(time) => Limit::Time(time.parse::<Nanos>().map_err(|problem| problem.at("--time-budget"))?.into()),
        None => Limit::None,
    };
    let objective = arguments.minimize.as_deref().map(Measure::parse).transpose();
    let objective = objective.map_err(|problem| problem.at("--minimize"))?;
    let goal = Goal::new(objective, Requirement::parse_all(&arguments.require)?);
    let varied = Dimension::parse_all(&arguments.vary)?;
    let workload = options.workload(arguments.workload.as_deref())?;
    let subject = Subject::new(&workload, &options.strategy, &goal)?;
    let open_folder = || options.folder(Contents::Tuning, arguments.workload.as_deref(), &workload);
    let (findings, outcome, folder) = options.with_executor(|executor| match &arguments.least {
        Some(range) => {
            let search = LeastSearch::plan(subject, LeastRange::parse(range, &workload)?, goal, limit, executor)?;
            let folder = open_folder()?;
            let least = search.run(executor)?;
            Ok((executor.install(|| write_least(&least, &folder))?, least.tried.outcome, folder))
        }
        None => {
            let question = Question { goal, varied, fixed: arguments.fixed.clone(), limit };
            let tuning = Tuning::plan(subject, question, executor)?;
            let folder = open_folder()?;
            let tuned = tuning.run(executor)?;
            Ok((executor.install(|| write_tuning(&tuning.question, &tuned, &folder))?, tuned.tried.outcome, folder))
        }
    })?;
    terminal::present(&findings, options.format, Some(&folder))?;
    Ok(if matches!(outcome, Outcome::Unmet(_)) { Status::Failed } else { Status::Done })
}
