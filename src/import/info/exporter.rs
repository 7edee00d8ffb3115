//! The metrics of redis_exporter, as the fields of INFO that they were made from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::dumps::Dumps;
use super::fields::{COMMAND, Dump, ERROR, FROM_METRICS, KEYSPACE, NUMBERS, database_part, kind_of};
use crate::error::{Problem, Result, excerpt};

/// The metrics that have a series for each database, and the parts of a `db0:` line that they are.
const OF_DATABASES: [(&str, &str); 4] = [
    ("db_keys", "keys"),
    ("db_keys_expiring", "expires"),
    ("db_avg_ttl_seconds", "avg_ttl"),
    ("db_keys_cached", "subexpiry"),
];

/// Prometheus repeats a scrape at each step of a query until the next one, for five minutes at most.
const LONGEST_REPEAT_MILLIS: i64 = 300_000;

/// The labels that tell one server from another.
const SERVER_LABELS: [&str; 4] = ["instance", "addr", "pod", "target"];

/// A metric's name and labels.
#[derive(Debug, Clone, Default)]
pub(super) struct Metric {
    pub name: String,
    pub labels: BTreeMap<String, String>,
}

impl Metric {
    /// From `name{label="value"}`, with either part left out.
    pub(super) fn parse(text: &str) -> Self {
        let (name, labels) = text.split_once('{').unwrap_or((text, ""));
        let bare = |text: &str| text.trim_matches(|c: char| c.is_whitespace() || "\"'}".contains(c)).to_owned();
        let labels = labels.split(',').filter_map(|pair| pair.split_once('='));
        Self::new(&bare(name), labels.map(|(label, value)| (bare(label), bare(value))))
    }

    pub(super) fn new(name: &str, labels: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut labels: BTreeMap<_, _> = labels.into_iter().map(|(it, value)| (it.to_lowercase(), value)).collect();
        Self { name: labels.remove("__name__").unwrap_or_else(|| name.replace(' ', "_")).to_lowercase(), labels }
    }

    /// The fields that one of its samples gives.
    pub(super) fn fields(&self, value: f64) -> Vec<(String, String)> {
        let name = ["redis_", "valkey_"].iter().find_map(|it| self.name.strip_prefix(it)).unwrap_or(&self.name);
        let label = |label: &str| self.labels.get(label).map(|value| value.to_lowercase());
        let part = OF_DATABASES.iter().find(|(metric, _)| *metric == name).map(|&(_, part)| part);
        let field = match (name, part) {
            ("instance_info", _) => {
                let known = self.labels.iter().filter(|(label, value)| kind_of(label).is_some() && !value.is_empty());
                return known.map(|(label, value)| (label.clone(), value.to_lowercase())).collect();
            }
            (_, Some(part)) => format!("{}.{part}", label("db").unwrap_or("db0".into())),
            ("errors_total", _) => label("err").map(|error| format!("{ERROR}{error}")).unwrap_or_default(),
            ("commands_total", _) => label("cmd").map(|name| format!("{COMMAND}{name}.calls")).unwrap_or_default(),
            _ => match NUMBERS.iter().find(|&&(_, metric, _)| metric == name && !name.is_empty()) {
                Some(&(field, ..)) => field.to_owned(),
                None if kind_of(name).is_some() => name.to_owned(),
                None => name.trim_end_matches("_total").trim_end_matches("_bytes").to_owned(),
            },
        };
        let value = if name == "db_avg_ttl_seconds" { value * 1e3 } else { value };
        Vec::from_iter(kind_of(&field).map(|_| (field, value.to_string())))
    }

    pub(super) fn is_used(&self) -> bool {
        !self.fields(0.0).is_empty()
    }
}

/// Samples from any number of files.
#[derive(Default)]
pub(super) struct Series {
    /// Each field's values and their places, by Unix millisecond.
    fields: BTreeMap<String, BTreeMap<i64, (String, Arc<str>)>>,
    servers: BTreeSet<(&'static str, String)>,
}

impl Series {
    /// Prometheus writes NaN where a scrape failed.
    pub(super) fn add(&mut self, metric: &Metric, unix_secs: f64, value: f64, place: &Arc<str>) {
        for (field, value) in metric.fields(value).into_iter().filter(|_| value.is_finite()) {
            self.fields.entry(field).or_default().insert((unix_secs * 1e3).round() as i64, (value, place.clone()));
            self.note_server(metric);
        }
    }

    fn note_server(&mut self, metric: &Metric) {
        self.servers.extend(SERVER_LABELS.iter().filter_map(|&it| Some((it, metric.labels.get(it)?.clone()))));
    }

    /// Reads a scrape, or what `promtool query range` prints. Gives the number of samples that are of use.
    pub(super) fn read_text(&mut self, text: &str, file: &str, untimed: &mut Dumps) -> usize {
        let (mut found, mut range) = (0, None::<Metric>);
        for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            let line = line.to_lowercase();
            let start = ["redis_", "valkey_"].iter().filter_map(|it| line.find(it)).min();
            let sample = match start.filter(|_| !line.contains("# help") && !line.contains("# type")) {
                Some(start) => {
                    let line = &line[start..];
                    let end = line.rfind('}').map(|brace| brace + 1).or(line.find(char::is_whitespace));
                    let (name, rest) = line.split_at(end.unwrap_or(line.len()));
                    range = Some(Metric::parse(name)).filter(Metric::is_used);
                    rest
                }
                None if line.contains("@[") => &line,
                None => continue,
            };
            let is_gap = |c: char| c.is_whitespace() || "=>@[]".contains(c);
            let mut numbers = sample.split(is_gap).filter(|word| !word.is_empty()).map(str::parse::<f64>);
            let (Some(metric), Some(Ok(value))) = (&range, numbers.next()) else { continue };
            let place = Arc::from(format!("{file}:{number}"));
            found += 1;
            if let Some(Ok(time)) = numbers.next() {
                self.add(metric, unix_secs(time), value, &place);
            } else if value.is_finite() {
                metric.fields(value).iter().for_each(|(field, value)| untimed.add(field, value, &place));
                if metric.name.ends_with("db_keys_expiring") {
                    untimed.add(FROM_METRICS, "1", &place);
                }
                self.note_server(metric);
            }
        }
        found
    }

    /// One dump for each sample of the main figure, with the nearest sample of every other.
    pub(super) fn finish(self) -> Result<Vec<Dump>> {
        let servers: Vec<_> = self.servers.iter().collect();
        if let Some([(label, one), (_, other)]) = servers.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let (one, other) = (excerpt(one), excerpt(other));
            let what = format!("the metrics are of several servers, such as `{one}` and `{other}`");
            return Err(Problem::new(what, format!("query one primary: add {label}=\"{one}\"")).at("--info"));
        }
        let main = ["expired_keys", "used_memory"].iter().find_map(|&name| self.fields.get(name));
        let Some(main) = main.or(self.fields.values().next()) else { return Ok(Vec::new()) };
        let times: Vec<i64> = main.keys().copied().collect();
        let step = times.windows(2).map(|pair| pair[1].abs_diff(pair[0])).min().unwrap_or(0).max(1000);
        let dump_at = |&at: &i64| {
            let mut dump = Dump::default();
            for (field, samples) in &self.fields {
                let either_side = samples.range(..at).next_back().into_iter().chain(samples.range(at..).next());
                let nearest = either_side.min_by_key(|(time, _)| time.abs_diff(at));
                // An empty database may have no sample. A figure that was queried once holds throughout.
                let holds = |(time, _): &(&i64, _)| !field.starts_with("db") || time.abs_diff(at) < step;
                if let Some((_, (value, place))) = nearest.filter(|it| holds(it) || samples.len() == 1) {
                    dump.insert(field, value, place);
                }
            }
            dump
        };
        let has_keyspace = self.fields.keys().any(|field| database_part(field).is_some());
        let finish = |(at, mut dump): (i64, Dump)| {
            let place = &main[&at].1;
            dump.insert("server_time_usec", &(at as f64 * 1e3).to_string(), place);
            if has_keyspace {
                dump.insert(KEYSPACE, "1", place);
            }
            dump.insert(FROM_METRICS, "1", place);
            dump
        };
        Ok(without_repeats(times.iter().map(|at| (*at, dump_at(at))).collect()).into_iter().map(finish).collect())
    }
}

/// Keeps one sample of each scrape. A live server's counters move between scrapes, if only by the exporter's own INFO.
fn without_repeats(samples: Vec<(i64, Dump)>) -> Vec<(i64, Dump)> {
    let runs: Vec<_> = samples.chunk_by(|one, next| one.1.fields().eq(next.1.fields())).collect();
    let [first, second, _, ..] = runs[..] else { return samples };
    // The query may open at any time after a scrape, which would make the first interval seem short.
    let whole = &runs[usize::from(first.len() < second.len())..];
    let kept = |run: &&[(i64, Dump)]| {
        let is_repeat = run[run.len() - 1].0 - run[0].0 <= LONGEST_REPEAT_MILLIS;
        run[..if is_repeat { 1 } else { run.len() }].to_vec()
    };
    whole.iter().flat_map(kept).collect()
}

/// From Unix seconds, milliseconds, microseconds or nanoseconds.
pub(super) fn unix_secs(time: f64) -> f64 {
    [1.0, 1e3, 1e6].into_iter().map(|unit| time / unit).find(|&secs| secs < 1e11).unwrap_or(time / 1e9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_documented_query_has_every_metric_that_is_read() {
        let page = include_str!("../../../docs/inputs.md");
        let choices = page.split_once("{__name__=~\"redis_(").unwrap().1.split_once(')').unwrap().0.split('|');
        let matches = |metric: &str, choice: &str| {
            choice.strip_suffix(".*").map_or(choice == metric, |it| metric.starts_with(it))
        };
        let listed = NUMBERS.iter().map(|&(_, metric, _)| metric).chain(OF_DATABASES.map(|(metric, _)| metric));
        for metric in
            listed.chain(["instance_info", "errors_total", "commands_total", "aof_enabled", "cluster_enabled"])
        {
            let labelled = Metric::parse(&format!("redis_{metric}{{err=\"OOM\",cmd=\"get\",role=\"master\"}}"));
            assert_eq!(labelled.is_used(), !metric.is_empty(), "{metric}");
            assert_eq!(choices.clone().any(|choice| matches(metric, choice)), !metric.is_empty(), "{metric}");
        }
    }
}
