//! The tables of a dump: its prefixes, and the storms to come.

use super::words::amounts::{bytes, share};
use super::{Findings, Table};
use crate::analysis::{Group, StormCost, lead, storm_cost};
use crate::diagnosis::{CauseKind, Judgement};
use crate::metrics::{Measurements, Unit, human};
use crate::observe::{Bunch, Inventory, Observation, Stock};
use crate::units::Nanos;

const MOST_PREFIXES: usize = 12;
const MOST_STORMS: usize = 5;

impl Findings {
    /// Puts the dump's own answer first. `runs` started from it, and give the storms' costs.
    pub(crate) fn open_with(&mut self, dump: &Observation, runs: &[Measurements], has_traffic: bool) {
        let Some(inventory) = &dump.inventory else { return };
        let judgement = Judgement::of_idle_dump(dump, lead(&Group::all(&self.rows)));
        if !has_traffic {
            self.causes = Some(judgement.causes());
            self.outlook.clear();
            self.tables.iter_mut().for_each(|table| table.title = "If no client came after the dump:".to_owned());
            self.charts.iter_mut().for_each(|chart| chart.subtitle.insert_str(0, "With no traffic. "));
        }
        let forecast = runs.iter().find(|run| run.strategy == "combined").or(runs.last());
        let storms = forecast.filter(|_| !inventory.bunches.is_empty()).map(|run| storm_table(&inventory.bunches, run));
        self.tables.splice(..0, [prefix_table(dump, inventory)].into_iter().chain(storms));
        if inventory.bunches.is_empty() {
            self.notes.push("snapshot: no storm of deadlines is due in the next 31 days".to_owned());
        }
        self.verdict.insert(0, answer(dump, inventory, &judgement));
    }
}

fn answer(dump: &Observation, inventory: &Inventory, judgement: &Judgement) -> String {
    let (total, memory) = (inventory.total(), dump.memory());
    let stale = format!(
        "stale keys held {} ({} of memory)",
        bytes(total.stale.bytes.value),
        share(total.stale.bytes.value / memory)
    );
    let endless = share(total.endless.bytes / memory);
    match inventory.largest(|stock| stock.stale.bytes.value).filter(|_| judgement.has(CauseKind::StaleKeys)) {
        Some((prefix, stock)) => {
            format!(
                "At the dump, expiry was a problem: {stale}, {} of it under `{prefix}`.",
                bytes(stock.stale.bytes.value)
            )
        }
        None if judgement.has(CauseKind::StaleFields) => {
            format!("At the dump, expiry of hash fields was a problem, though {stale}.")
        }
        None if dump.doubts.is_empty() && dump.stale.is_some() => {
            format!("At the dump, expiry was not the problem: {stale}, and keys with no TTL {endless}.")
        }
        None => format!("As far as the dump shows, {stale}, and keys with no TTL {endless}."),
    }
}

fn prefix_table(dump: &Observation, inventory: &Inventory) -> Table {
    let mut prefixes = Inventory::by_prefix([inventory]);
    prefixes.sort_by(|one, other| other.1.stale.bytes.value.total_cmp(&one.1.stale.bytes.value));
    let (shown, rest) = prefixes.split_at(prefixes.len().min(MOST_PREFIXES));
    let rest = (!rest.is_empty()).then(|| (format!("({} more)", rest.len()), rest.iter().map(|(_, it)| it).sum()));
    let row = |(prefix, stock): (String, Stock)| {
        let counts = [stock.keys(), stock.stale.keys].map(|keys| keys.to_string());
        let bytes = [stock.stale.bytes.value, stock.live.bytes, stock.endless.bytes].map(|it| human(Unit::Bytes, it));
        [prefix].into_iter().chain(counts).chain(bytes).collect()
    };
    let own = dump.used_memory.map_or("The dump gives no `used-mem`.".to_owned(), |used| {
        format!(
            "The dump's `used-mem` is {used}, which also counts the empty server (about 1 MiB), clients and buffers."
        )
    });
    Table {
        title: "Is expiry my problem? The snapshot at its own moment:".to_owned(),
        header: ["prefix", "keys", "stale keys", "stale", "live", "no TTL"].map(String::from).into(),
        rows: shown.iter().cloned().chain(rest).chain([("all".to_owned(), inventory.total())]).map(row).collect(),
        text_columns: 1,
        footnote: format!(
            "With their tables, the keys take {} on {}. {own}",
            human(Unit::Bytes, inventory.bytes()),
            dump.server.server().model.name
        ),
    }
}

fn storm_table(bunches: &[Bunch], run: &Measurements) -> Table {
    let mut storms = bunches[..bunches.len().min(MOST_STORMS)].to_vec();
    storms.sort_by_key(Bunch::at);
    let row = |(index, storm): (usize, &Bunch)| {
        let next = storms.get(index + 1).map_or(Nanos::NEVER, Bunch::at);
        let due = [
            clock(storm.at()),
            storm.lasts().to_string(),
            storm.amount().keys.to_string(),
            human(Unit::Bytes, storm.amount().bytes),
        ];
        due.into_iter().chain(storm_cost(storm, next, run).map_or_else(|| ["-"; 4].map(String::from), cells)).collect()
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

fn cells(cost: StormCost) -> [String; 4] {
    let [total, longest] = [cost.cycle_ms, cost.longest_cycle_ms].map(|time| human(Unit::Millis, time));
    [total, longest, cost.time_limit_hits.to_string(), cost.stale_after.to_string()]
}

fn clock(time: Nanos) -> String {
    humantime::format_duration(time.into()).to_string()
}
