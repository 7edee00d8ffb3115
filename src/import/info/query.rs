//! The result of a Prometheus query: the API's JSON, or a CSV as Grafana and command-line clients export it.

use std::sync::Arc;

use csv::StringRecord;
use serde_json::Value;

use super::exporter::{Metric, Series, unix_secs};
use crate::error::{Error, Problem, Result, excerpt};
use crate::units::parse_date;

/// How far down a title may push the header.
const MOST_OPENING_LINES: usize = 20;
const TIME_COLUMNS: [&str; 6] = ["time", "timestamp", "ts", "date", "datetime", "_time"];
const NAME_COLUMNS: [&str; 5] = ["__name__", "metric", "metric_name", "name", "series"];

fn no_metric(file: &str) -> Error {
    let what = "no series in it is named as one of redis_exporter's metrics, such as `redis_expired_keys_total`";
    let fix = "query the metrics themselves, with no rate() or sum(), and keep their names: see docs/inputs.md";
    Problem::new(what, fix).at(file)
}

/// Whether `text` was the JSON of a query.
pub(super) fn read_json(text: &str, file: &str, series: &mut Series) -> Result<bool> {
    if !text.contains("\"metric\"") && !text.contains("\"resultType\"") {
        return Ok(false);
    }
    let (place, mut found) = (Arc::from(file), 0);
    let documents = serde_json::Deserializer::from_str(&text[text.find(['{', '[']).unwrap_or(0)..]);
    for document in documents.into_iter::<Value>() {
        let document = document.map_err(|error| {
            Problem::new(format!("the JSON is cut off or damaged: {error}"), "save the query's whole reply").at(file)
        })?;
        found += add_results(&document, series, &place);
    }
    if found == 0 { Err(no_metric(file)) } else { Ok(true) }
}

/// The series may lie at any depth, since clients print the reply with or without what surrounds them.
fn add_results(node: &Value, series: &mut Series, place: &Arc<str>) -> usize {
    let Some(labels) = node.get("metric").and_then(Value::as_object) else {
        let children =
            node.as_array().into_iter().flatten().chain(node.as_object().into_iter().flat_map(|it| it.values()));
        return children.map(|child| add_results(child, series, place)).sum();
    };
    let metric =
        Metric::new("", labels.iter().filter_map(|(it, value)| Some((it.clone(), value.as_str()?.to_owned()))));
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let samples = node.get("values").and_then(Value::as_array).into_iter().flatten().chain(node.get("value"));
    let samples = samples.filter_map(|sample| number(&sample[0]).zip(number(&sample[1]))).filter(|_| metric.is_used());
    samples.map(|(time, value)| series.add(&metric, unix_secs(time), value, place)).count()
}

/// Whether `text` was a table with a column of times, and either a column for each metric or a row for each sample.
pub(super) fn read_csv(text: &str, file: &str, series: &mut Series) -> Result<bool> {
    let Some((delimiter, header_line, header)) = find_header(text) else { return Ok(false) };
    let column = |names: &[&str]| header.iter().position(|cell| names.contains(&cell.to_lowercase().as_str()));
    let (Some(time), named) = (column(&TIME_COLUMNS), column(&NAME_COLUMNS)) else { return Ok(false) };
    let in_columns: Vec<_> = header.iter().map(Metric::parse).enumerate().filter(|(_, it)| it.is_used()).collect();
    let (mut found, mut first_time) = (0, None);
    for (line, number) in lines(text).zip(1..).skip(header_line + 1) {
        let row = cells(line, delimiter);
        // A repeated header, a total or a rule has no digit there.
        if row.get(time).is_none_or(|cell| !cell.contains(|c: char| c.is_ascii_digit())) || line.starts_with('#') {
            continue;
        }
        let place: Arc<str> = format!("{file}:{number}").into();
        let at = parse_time(&row[time], first_time.get_or_insert_with(|| row[time].to_owned()))
            .map_err(|problem| problem.at(&place))?;
        let labels = || header.iter().zip(&row).map(|(label, value)| (label.to_owned(), value.to_owned()));
        let in_row = named.zip(column(&["value", "_value"])).and_then(|(name, value)| {
            let metric = Metric::parse(row.get(name)?);
            let others = labels().filter(|(label, _)| label != "__name__");
            Some((value, Metric::new(&metric.name, others.chain(metric.labels)))).filter(|(_, it)| it.is_used())
        });
        for (index, metric) in in_columns.iter().chain(&in_row) {
            let value =
                parse_value(row.get(*index).unwrap_or_default(), metric).map_err(|problem| problem.at(&place))?;
            series.add(metric, at, value, &place);
            found += 1;
        }
    }
    if found == 0 { Err(no_metric(file)) } else { Ok(true) }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

fn cells(line: &str, delimiter: u8) -> StringRecord {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).trim(csv::Trim::All).buffer_capacity(line.len() + 1);
    builder.from_reader(line.as_bytes()).records().next().and_then(|row| row.ok()).unwrap_or_default()
}

/// The delimiter, and the header's index and cells.
fn find_header(text: &str) -> Option<(u8, usize, StringRecord)> {
    let opening = lines(text).take(MOST_OPENING_LINES).enumerate();
    let mut candidates = opening.flat_map(|(index, line)| b",;\t|".map(|it| (it, index, cells(line, it))));
    candidates
        .find(|(.., row)| row.len() > 1 && row.iter().any(|it| TIME_COLUMNS.contains(&it.to_lowercase().as_str())))
}

/// In seconds. A spreadsheet saves a date as its number of days since 1900, which the `first` time gives away.
fn parse_time(text: &str, first: &str) -> Result<f64, Problem> {
    let number = |text: &str| text.replace(',', ".").parse().ok().filter(|time: &f64| time.is_finite());
    let is_in_days = number(first).is_some_and(|days| (40_000.0..60_000.0).contains(&days));
    let seconds =
        number(text).map(|time| if is_in_days { ((time - 25_569.0) * 86_400.0).round() } else { unix_secs(time) });
    seconds.or_else(|| parse_date(text).map(|date| date.as_secs_f64())).ok_or_else(|| {
        Problem::new(format!("`{}` is not a time", excerpt(text)), "write Unix seconds, or a date with its year first")
    })
}

/// A gap is NaN.
fn parse_value(text: &str, metric: &Metric) -> Result<f64, Problem> {
    if ["", "null", "undefined", "none", "n/a", "-"].contains(&text.to_lowercase().as_str()) {
        return Ok(f64::NAN);
    }
    let groups: Vec<&str> = text.split([',', '.', ' ', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = groups.len() > 1 && groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    let has_fractions = metric.name.ends_with("_seconds") || metric.name.contains("perc");
    let plain = match groups.len() {
        2 if is_grouped && has_fractions => Some(text.to_owned()),
        // A count that was averaged, or thousands.
        2 if is_grouped && text.contains('.') => None,
        _ if is_grouped => Some(groups.concat()),
        _ => Some(text.replace(',', ".")),
    };
    plain.and_then(|plain| plain.parse().ok()).ok_or_else(|| {
        let fix = "export plain numbers, with no units or separators: in Grafana, turn off `Formatted data`";
        Problem::new(format!("`{}` is not a plain number", excerpt(text)), fix)
    })
}
