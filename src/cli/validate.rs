//! `ttlsim validate`.

use std::path::PathBuf;

use clap::Args;

use super::Status;
use super::options::{assignments, default_folder};
use super::terminal::{self, Format};
use crate::analysis::validation::{Agreement, Validation};
use crate::error::{Problem, Result, excerpt};
use crate::expiry::StrategyKind;
use crate::metrics::{Measurements, Metric};
use crate::report::{Contents, FilesInUse, OutputFolder, prose};
use crate::simulation::{Cutoff, Run, simulate_together};
use crate::units::{Bytes, Nanos};
use crate::validate::{Build, Plan};
use crate::workload::{Override, Workload};

const EXAMPLES: &str = "\
Examples:
  ttlsim validate steady-churn --server /usr/bin/redis-server --set duration=1m --set warm-up=0s
  ttlsim validate mass-expiry --server valkey-server --costs costs.toml

Exit status: 0 within tolerance, 1 outside it, 2 bad input, a failed server, or no verdict.";

/// Where keys hash to moves a mean by a few percent. The real run has that noise; the simulation need not add its own.
const HASH_SEEDS: u64 = 5;

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A workload file, or the name of a built-in one. It is played in real time
    workload: PathBuf,
    /// The redis-server or valkey-server binary to start
    #[arg(long, value_name = "PATH")]
    server: PathBuf,
    /// The model to compare it with [default: that of its version]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// `combined`, or `lazy` to turn the server's cycle off
    #[arg(long, value_name = "NAME", default_value = StrategyKind::REAL)]
    strategy: String,
    /// The server is a build of your own that runs --strategy, which may then be any
    #[arg(long)]
    patched: bool,
    /// Change any key of the workload, such as server.hz=100
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Your machine's costs, from `ttlsim calibrate`
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// The folder for the results [default: results/<workload>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    terminal::exit_cleanly_on_signal();
    let strategy = arguments.strategy()?;
    let build = Build::identify(&arguments.server)?;
    let given = arguments.workload(&build)?;
    let mut plan = Plan::new(&given, &build)?;
    if strategy.name == StrategyKind::LAZY {
        plan.switch_cycles_off();
    }
    let workload = as_played(&given, &plan)?;
    let path = arguments.out.clone().unwrap_or_else(|| default_folder(&workload));
    let read = [&arguments.costs, &workload.input.trace, &workload.input.snapshot].into_iter().flatten();
    let folder =
        OutputFolder::open(&path, Contents::Validation, &FilesInUse::reading(read.chain([&arguments.workload])))?;
    let simulated = simulate(&workload, &strategy)?;
    plan.check_memory(Bytes(simulated[0].samples.iter().map(|sample| sample.used_memory).max().unwrap_or(0)))?;

    terminal::tell(&format!("Playing {} on {build}", plan.end));
    let bar = terminal::progress_bar();
    bar.set_length(plan.end.0);
    let recording = plan.play(&mut |at: Nanos| bar.set_position(at.0))?;
    drop(bar);

    let validation = Validation {
        workload: &workload,
        server: build.to_string(),
        real: &recording.measurements,
        simulated: &simulated,
        client_lag: recording.client_lag,
    };
    let findings = validation.write(&folder)?;
    terminal::present(&findings, Format::Table, Some(&folder))?;
    match validation.agreement() {
        Agreement::Within => Ok(Status::Done),
        Agreement::Outside => Ok(Status::Failed),
        Agreement::Unknown => {
            Err(Problem::new("no verdict", "lower the rates, or use a quieter machine").at(&workload.name))
        }
    }
}

impl Arguments {
    fn strategy(&self) -> Result<StrategyKind> {
        let strategy = StrategyKind::named(&self.strategy)?;
        if self.patched || [StrategyKind::LAZY, StrategyKind::REAL].contains(&strategy.name.as_str()) {
            return Ok(strategy);
        }
        let what = format!("no real server runs `{}`", excerpt(&self.strategy));
        Err(Problem::new(what, "use `combined` or `lazy`, or add --patched if you have built it into this one")
            .at("--strategy"))
    }

    /// The server's version and allocator overrule those that the file names. Warnings come now, not after a long run.
    fn workload(&self, build: &Build) -> Result<Workload> {
        let (own_model, note) = build.model()?;
        for warning in note.filter(|_| self.model.is_none()).into_iter().chain(build.allocator_warning()) {
            terminal::tell(&prose(&format!("warning: {warning}")));
        }
        let mut changes =
            vec![Override::text("server.model", self.model.as_deref().unwrap_or(own_model.name), "--model")];
        let quantum = build.quantum().map(|quantum| quantum.to_string());
        changes.extend(quantum.map(|quantum| Override::text("server.allocator-quantum", &quantum, "--server")));
        changes.extend(self.costs.as_deref().map(Override::costs_from).transpose()?);
        changes.extend(assignments(&self.set)?);
        let workload = Workload::open_with(&self.workload, &changes)?;
        if workload.servers.len() > 1 {
            return Err(Problem::new("one server can be compared with only one model", "name one").at("--set"));
        }
        Ok(workload)
    }
}

/// Each real sample is an INFO, which wakes the event loop, so the simulated server gets the same polls.
fn as_played(workload: &Workload, plan: &Plan) -> Result<Workload> {
    let every = plan.sample_every().to_string();
    workload.with_all(&["sample-every", "clients.poll-every"].map(|path| Override::text(path, &every, "validate")))
}

/// Runs that are made together get the requests of the first one's seed, which is the seed that is played.
fn simulate(workload: &Workload, strategy: &StrategyKind) -> Result<Vec<Measurements>> {
    let run = |index| Run { workload, setup: workload.server(), strategy, seed: workload.seeds[0].wrapping_add(index) };
    let simulated = simulate_together(&(0..HASH_SEEDS).map(run).collect::<Vec<_>>(), Cutoff::NONE, &mut |_| {})?;
    if simulated.iter().any(|run| run.summary.flag(Metric::Overloaded)) {
        let what = "the simulated server cannot keep up with it, so there is nothing to compare";
        return Err(Problem::new(what, "lower the rates, or set `shards`").at(&workload.name));
    }
    Ok(simulated)
}
