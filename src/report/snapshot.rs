//! What a dump says before anything is simulated: is expiry the problem, and which storms are to come?

use super::{Findings, Table, human};
use crate::import::{Holdings, Storm, Survey};
use crate::metrics::{Measurements, Unit};
use crate::units::{Bytes, Nanos};

const MOST_PREFIXES: usize = 12;
/// Below this share of memory, no setting has much to win.
const WORTH_TUNING: f64 = 0.05;

impl Findings {
    /// Puts the dump's own answer first. `runs` started from it, and give the storms' costs.
    pub(crate) fn open_with(&mut self, survey: &Survey, runs: &[Measurements]) {
        let forecast = runs.iter().find(|run| run.strategy == "combined").or(runs.last());
        let storms = forecast.filter(|_| !survey.storms.is_empty()).map(|run| storm_table(&survey.storms, run));
        self.tables.splice(..0, [prefix_table(survey)].into_iter().chain(storms));
        if survey.storms.is_empty() {
            self.notes.push("snapshot: no storm of deadlines is due in the next 31 days".to_owned());
        }
        self.verdict.insert(0, answer(survey));
    }
}

fn memory(survey: &Survey) -> Bytes {
    survey.total().all().bytes + survey.tables
}

fn answer(survey: &Survey) -> String {
    let (total, memory) = (survey.total(), memory(survey));
    let share = |bytes: Bytes| bytes.0 as f64 / memory.0.max(1) as f64;
    let stale =
        format!("stale keys held {} ({} of memory)", total.stale.bytes, human(Unit::Share, share(total.stale.bytes)));
    match survey.prefixes.first() {
        Some((prefix, holdings)) if share(total.stale.bytes) >= WORTH_TUNING => {
            format!("At the dump, expiry was a problem: {stale}, {} of it under `{prefix}`.", holdings.stale.bytes)
        }
        _ => format!(
            "At the dump, expiry was not the problem: {stale}, and keys with no TTL {}.",
            human(Unit::Share, share(total.endless.bytes))
        ),
    }
}

fn prefix_table(survey: &Survey) -> Table {
    let (shown, rest) = survey.prefixes.split_at(survey.prefixes.len().min(MOST_PREFIXES));
    let rest = (!rest.is_empty()).then(|| (format!("({} more)", rest.len()), rest.iter().map(|&(_, it)| it).sum()));
    let row = |(prefix, holdings): (String, Holdings)| {
        let counts = [holdings.all().keys, holdings.stale.keys].map(|keys| keys.to_string());
        let bytes = [holdings.stale, holdings.live, holdings.endless].map(|amount| amount.bytes.to_string());
        [prefix].into_iter().chain(counts).chain(bytes).collect()
    };
    let own = survey.about.used_memory.map_or("The dump gives no `used-mem`.".to_owned(), |used| {
        format!(
            "The dump's `used-mem` is {used}, which also counts the empty server (about 1 MiB), clients and buffers."
        )
    });
    Table {
        title: "Is expiry my problem? The snapshot at its own moment:".to_owned(),
        header: ["prefix", "keys", "stale keys", "stale", "live", "no TTL"].map(String::from).into(),
        rows: shown.iter().cloned().chain(rest).chain([("all".to_owned(), survey.total())]).map(row).collect(),
        text_columns: 1,
        footnote: format!("With their tables, the keys take {} on {}. {own}", memory(survey), survey.model.name),
    }
}

fn storm_table(storms: &[Storm], run: &Measurements) -> Table {
    let row = |(index, storm): (usize, &Storm)| {
        let next = storms.get(index + 1).map_or(Nanos::NEVER, |next| next.at);
        let due = [clock(storm.at), storm.lasts.to_string(), storm.due.keys.to_string(), storm.due.bytes.to_string()];
        due.into_iter().chain(cost(storm, next, run).unwrap_or_else(|| ["-"; 4].map(String::from))).collect()
    };
    let header = ["due in", "over", "keys", "bytes", "cycle time", "longest cycle", "time-limit hits", "stale after"];
    Table {
        title: format!("Storms to come, and their cost under `{}` on {}:", run.strategy, run.model),
        header: header.map(String::from).into(),
        rows: storms.iter().enumerate().map(row).collect(),
        text_columns: 1,
        footnote: "A cost runs until cycles stop hitting their time limit. A dash means past the end of the run."
            .to_owned(),
    }
}

/// From the last sample before the storm to the first calm one after it, or to the `next` storm.
fn cost(storm: &Storm, next: Nanos, run: &Measurements) -> Option<[String; 4]> {
    let samples = &run.samples[run.samples.partition_point(|sample| sample.at <= storm.at).checked_sub(1)?..];
    let over = storm.at + storm.lasts + Nanos::from_secs(1);
    let first_after = samples.iter().position(|sample| sample.at >= over)?;
    let is_calm = |&index: &usize| {
        samples.get(index + 1).is_none_or(|it| it.time_limit_hits == samples[index].time_limit_hits || it.at > next)
    };
    let last = (first_after..).find(is_calm)?;
    let (before, after) = (samples[0], samples[last]);
    let longest = samples[1..=last].iter().filter_map(|sample| sample.max_cycle_ms).fold(0.0, f64::max);
    Some([
        human(Unit::Millis, after.cycle_cpu_ms? - before.cycle_cpu_ms?),
        human(Unit::Millis, longest),
        (after.time_limit_hits - before.time_limit_hits).to_string(),
        Bytes(after.stale_bytes).to_string(),
    ])
}

fn clock(time: Nanos) -> String {
    humantime::format_duration(time.into()).to_string()
}
