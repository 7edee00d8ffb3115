//! What a diagnosis could not rule out.

use crate::metrics::doubt::{DiagnosisDoubt, FittedFigure, Source, Stated, Unseen};
use crate::metrics::human;
use crate::report::words::amounts::{bytes, seconds, share};
use crate::report::words::labels::label;

const DUMP: &str = "bring a dump (`--snapshot`), which shows every key";
const LIVE: &str = "add `--url`, or two INFOs a minute apart (`--info`)";
const RUN_IT: &str = "use `ttlsim run workload.toml`, and compare its stale memory with what was measured";

pub(super) fn words(doubt: &DiagnosisDoubt) -> Stated {
    use DiagnosisDoubt as Doubt;
    match *doubt {
        Doubt::EarlierRelease => {
            Stated::new("an earlier release made these runs, and looked for no causes", "run them again")
        }
        Doubt::NoKeys => Stated::new("the server holds no keys", "give the workload keys, or a log that writes some"),
        Doubt::NoDeadlineReached { in_log } => Stated::new(
            "no key reaches its deadline in the time that was measured",
            match in_log {
                true => "record a longer log; or `ttlsim fit --trace` keeps the same traffic up",
                false => "give a `--duration` that is longer than the TTLs",
            },
        ),
        Doubt::NoFigure(metric) => {
            Stated::new(format!("the run gives no figure for {}", label(metric)), "use a smaller `--scale`")
        }
        Doubt::NoRss { peak, end } => Stated::new(
            format!(
                "memory falls from {} to {}, and whether the process shrinks with it was not simulated",
                bytes(peak),
                bytes(end)
            ),
            "add `--set run.rss=yes`",
        ),
        Doubt::NoKeysShown => Stated::new("neither a log nor a config shows what the server holds", LIVE),
        Doubt::NoTrend => Stated::new("one moment shows no trend, such as a leak", LIVE),
        Doubt::NoTraffic => Stated::new(
            "a dump has no traffic, so it shows neither growth, nor eviction, nor where stale keys are heading",
            "add a log with `--trace`, or let `ttlsim fit` guess the traffic",
        ),
        Doubt::StaleNotCounted => Stated::new("stale keys were not counted", DUMP),
        Doubt::StaleMayMatter { high, is_guess: false } => {
            Stated::new(format!("stale keys may hold up to {}", bytes(high)), DUMP)
        }
        Doubt::StaleMayMatter { high, is_guess: true } => Stated::new(
            format!("INFO cannot show which keys are large, so stale keys may hold up to {}", bytes(high)),
            "measure them with `ttlsim diagnose --url`, or give a dump with `--snapshot`",
        ),
        Doubt::Unexplained { bytes: amount, searched, has_keys } => Stated::new(
            format!(
                "{} of memory is unexplained{}",
                bytes(amount),
                match searched {
                    _ if !has_keys => ", with no keys known to hold it".to_owned(),
                    Some(part) => format!(
                        ": it may be a few large keys, live or stale, and {} of the keys were measured one by one",
                        share(part)
                    ),
                    None => ": the keys and the overheads that are known do not add up to it".to_owned(),
                }
            ),
            if searched.is_some() && has_keys { DUMP } else { "give the whole of INFO, or `--url`" },
        ),
        Doubt::Appends => Stated::new(
            "clients APPEND, and a large string that grows that way takes memory only a megabyte at a time",
            "compare STRLEN of the largest strings some minutes apart, or run `ttlsim watch`",
        ),
        Doubt::Rises { bytes: amount, seconds: time, is_live } => Stated::new(
            format!(
                "memory rose by {} in {}, and nothing shows how far that goes",
                bytes(amount),
                seconds(time.round())
            ),
            if is_live { "give a longer `--watch`, such as 5m" } else { "add `--url`, which shows the keys that come" },
        ),
        Doubt::Lacks(Unseen::Evictions) => {
            Stated::new("nothing shows whether keys are evicted", "give `evicted_keys` too")
        }
        Doubt::Lacks(Unseen::Limit) => Stated::new(
            "nothing shows `maxmemory` or errors, so writes may be refused",
            "use the query of docs/inputs.md, which has `redis_memory_max_bytes` and `redis_errors_total`",
        ),
        Doubt::NotReproduced { check, lacks } => not_reproduced(check, lacks),
        Doubt::NotModelled(cause) => Stated::new(
            format!("the server had the cause `{cause}`, which this model of it does not show"),
            "mend it, and run `ttlsim diagnose` again",
        ),
        Doubt::ModelTooLarge => Stated::new("the model is too large to run here, so nothing is predicted", RUN_IT),
        Doubt::ModelTooSlow => Stated::new("the model could not be run in the time, so nothing is predicted", RUN_IT),
    }
}

fn not_reproduced(check: Option<(FittedFigure, f64, f64)>, lacks: Option<Source>) -> Stated {
    let why = check.map_or(
        "no measured figure could check a model of the server".to_owned(),
        |(figure, measured, modelled)| {
            format!("the fitted model does not reproduce the server ({})", figure.compared(measured, modelled))
        },
    );
    let remedy = match lacks {
        Some(Source::Keys) => "add `--url`, or a dump (`--snapshot`)",
        Some(Source::Readings) => LIVE,
        Some(Source::Log) => "add a minute of MONITOR (`--trace`), which shows reads and renewals",
        None => "run it again when traffic has been steady for a while, and check the settings in workload.toml",
    };
    Stated::new(format!("{why}, so nothing is predicted"), remedy)
}

impl FittedFigure {
    /// Such as `stale memory: 31 MiB, against 30 MiB measured`.
    pub(crate) fn compared(self, measured: f64, modelled: f64) -> String {
        format!("{}: {}, against {} measured", self.name(), human(self.unit(), modelled), human(self.unit(), measured))
    }
}
