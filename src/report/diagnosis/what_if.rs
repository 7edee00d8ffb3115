//! The end of a diagnosis: what another TTL or limit would do, and the commands that ask more.

use std::path::Path;

use serde::Serialize;

use crate::diagnosis::CauseKind;
use crate::experiment::{Diagnosis, WhatIf};
use crate::fit::{Fit, Role, TtlCurve, TtlPoint};
use crate::metrics::Unit;
use crate::metrics::doubt::UncheckedPart;
use crate::report::plots::catalog::{HITS_BY_LIMIT, HITS_BY_TTL, MEMORY_BY_TTL};
use crate::report::words::amounts::{bytes, seconds, share};
use crate::report::words::{advised_limit, unchecked};
use crate::report::{Axis, Chart, Findings, Line, Scale, Stroke, Table, command_line, path_argument};
use crate::units::Nanos;
use crate::workload::family_path;

const CURVES_ON_SCREEN: usize = 3;
const CURVES_IN_PLOTS: usize = 6;
/// The columns on the screen, as multiples of a prefix's own TTL.
const SHOWN: [(f64, &str); 5] = [(0.125, "TTL ÷ 8"), (1.0 / 3.0, "÷ 3"), (1.0, "now"), (2.0, "× 2"), (4.0, "× 4")];
const MOST_COMMANDS: usize = 3;

#[derive(Serialize)]
struct Added<'a> {
    ttl_curves: Vec<Curve<'a>>,
    maxmemory_advised: Option<u64>,
    /// The prefixes whose keys no habit of reads and writes explains.
    unexplained_prefixes: Vec<&'a str>,
    commands: &'a [String],
}

#[derive(Serialize)]
struct Curve<'a> {
    prefix: &'a str,
    points: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    ttl_s: f64,
    hit_ratio: f64,
    bytes: u64,
}

impl Findings {
    /// `folder` is where the model's file goes.
    pub(crate) fn add_what_if(&mut self, diagnosis: &Diagnosis, what_if: &WhatIf, folder: &Path) {
        let (curves, fit) = (&what_if.ttl_curves, diagnosis.fit.as_ref());
        self.tables.extend((!curves.is_empty()).then(|| table(&curves[..curves.len().min(CURVES_ON_SCREEN)])));
        self.details.extend((curves.len() > CURVES_ON_SCREEN).then(|| table(curves)));
        self.outlook.extend(curves.iter().filter_map(too_long));
        let advised = fit.zip(what_if.needed);
        self.outlook.extend(advised.map(|(fit, needed)| advised_limit(needed, fit.overhead, false)));
        self.notes.extend(fit.filter(|_| diagnosis.seen.visit.is_some()).and_then(|fit| unexplained(fit, diagnosis)));
        self.charts.extend(charts(what_if, diagnosis));
        let file = path_argument(&folder.join("workload.toml"));
        let commands = fit.map_or(Vec::new(), |fit| commands(fit, diagnosis, what_if, &file));
        let point = |it: &TtlPoint| Point { ttl_s: it.ttl_secs, hit_ratio: it.hit_ratio, bytes: it.bytes as u64 };
        self.add_json(&Added {
            ttl_curves: curves
                .iter()
                .map(|it| Curve { prefix: &it.prefix, points: it.points.iter().map(point).collect() })
                .collect(),
            maxmemory_advised: advised.map(|(fit, needed)| fit.overhead.advised(needed) as u64),
            unexplained_prefixes: fit.map_or(Vec::new(), Fit::unexplained_prefixes),
            commands: &commands,
        });
        self.next = commands;
    }
}

fn table(curves: &[TtlCurve]) -> Table {
    let row = |curve: &TtlCurve| {
        let cell = |&(times, _): &(f64, &str)| {
            let at = curve.points.iter().find(|it| it.ttl_secs == curve.now.ttl_secs * times).unwrap_or(&curve.now);
            format!("{}\n{}", share(at.hit_ratio), bytes(at.bytes))
        };
        let habit = match curve.role {
            Role::CacheAside => "cache-aside",
            Role::Renewed => "renewed on use",
            Role::ReadWhileNew => "read while new",
            _ => "written ahead",
        };
        [format!("{}\n{habit}, {}", curve.prefix, seconds(curve.now.ttl_secs))]
            .into_iter()
            .chain(SHOWN.iter().map(cell))
            .collect()
    };
    Table {
        title: "What another TTL would give: the prefix's hits, and its live memory".to_owned(),
        header: ["prefix"].into_iter().chain(SHOWN.map(|(_, heading)| heading)).map(String::from).collect(),
        rows: curves.iter().map(row).collect(),
        text_columns: 1,
        ..Table::default()
    }
}

fn too_long(TtlCurve { prefix, now, enough, .. }: &TtlCurve) -> Option<String> {
    let shorter = enough.as_ref()?;
    Some(format!(
        "The TTL of `{prefix}` is far longer than its hits need: {} in place of {} would free {}, and its hits would go from {} to {}.",
        seconds(shorter.ttl_secs),
        seconds(now.ttl_secs),
        bytes(now.bytes - shorter.bytes),
        share(now.hit_ratio),
        share(shorter.hit_ratio),
    ))
}

fn unexplained(fit: &Fit, diagnosis: &Diagnosis) -> Option<String> {
    let reads =
        fit.unexplained_reads(&diagnosis.seen).filter(|_| !fit.checked.habits && diagnosis.forecast.is_some())?;
    let prefixes: Vec<String> =
        fit.unexplained_prefixes().iter().take(CURVES_ON_SCREEN).map(|it| format!("`{it}`")).collect();
    let why = match &prefixes[..] {
        [] => "the model does not give the server's hit ratio".to_owned(),
        _ => format!(
            "no steady habit explains the keys of {}, and {} of reads are unexplained",
            prefixes.join(", "),
            share(reads)
        ),
    };
    Some(format!(
        "{why}, so nothing is said of another TTL, traffic or limit: {}",
        unchecked(UncheckedPart::Habits).remedy
    ))
}

fn charts(what_if: &WhatIf, diagnosis: &Diagnosis) -> Vec<Chart> {
    let by_ttl = |name, title, y: Axis, of: fn(&TtlPoint) -> f64| {
        let line = |(colour, curve): (usize, &TtlCurve)| {
            Line::new(
                &curve.prefix,
                colour,
                Stroke::JoinedDots,
                curve.points.iter().map(|it| (it.ttl_secs, of(it))).collect(),
            )
        };
        let curves = what_if.ttl_curves.iter().take(CURVES_IN_PLOTS);
        let labels = curves.clone().map(|it| ((it.now.ttl_secs, of(&it.now)), "now".to_owned())).collect();
        let x = Axis::new("TTL", Scale::Log(Unit::Seconds));
        Chart { lines: curves.enumerate().map(line).collect(), labels, ..Chart::new(name, title, x, y) }
    };
    let hits = || Axis::new("hit ratio", Scale::Linear(Unit::Share));
    let by_limit = Chart {
        lines: vec![Line::new("the model, evicting unused keys", 0, Stroke::Solid, what_if.by_limit.clone())],
        levels: Vec::from_iter(diagnosis.seen.hit_ratio().map(|now| (now, "measured now".to_owned()))),
        ..Chart::new(
            HITS_BY_LIMIT,
            "Hit ratio against maxmemory",
            Axis::new("maxmemory", Scale::Linear(Unit::Bytes)),
            hits(),
        )
    };
    let memory = Axis::new("live memory", Scale::Linear(Unit::Bytes));
    let charts = [
        by_ttl(HITS_BY_TTL, "Hit ratio against TTL", hits(), |it| it.hit_ratio),
        by_ttl(MEMORY_BY_TTL, "Memory against TTL", memory, |it| it.bytes),
        by_limit,
    ];
    charts.into_iter().filter(Chart::says_something).collect()
}

/// Only those whose answer the model was checked on, the most pressing first.
fn commands(fit: &Fit, diagnosis: &Diagnosis, what_if: &WhatIf, file: &str) -> Vec<String> {
    let run = |flags: &[&str]| command_line([&["ttlsim", "run", file, "--strategy", "combined"], flags].concat());
    let is_tunable = [CauseKind::StaleKeys, CauseKind::Storm].iter().any(|&kind| diagnosis.judgement.has(kind));
    let tune = (is_tunable && fit.checked.stale_memory).then(|| command_line(["ttlsim", "tune", file]));
    let ttl = what_if.ttl_curves.iter().find(|it| it.enough.is_some()).or(what_if.ttl_curves.first()).map(|curve| {
        let half = Nanos::from_secs_f64((curve.now.ttl_secs / 2.0).ceil());
        let ttl = curve.enough.map_or(half, |it| Nanos::from_secs_f64(it.ttl_secs).rounded_up());
        run(&["--set", &format!("{}={ttl}", family_path(&curve.family, "ttl"))])
    });
    let settings = &diagnosis.seen.server.server().settings;
    let limit = what_if.by_limit.first().zip(what_if.by_limit.last()).zip(diagnosis.seen.hit_ratio()).map(
        |((low, high), now)| {
            let range = format!("server.maxmemory={}kb..{}kb", (low.0 / 1024.0).ceil(), (high.0 / 1024.0).ceil());
            let term = format!("hit_ratio>={}%", (100.0 * now - 2.0).floor().max(0.0));
            let policy = ["--set", "server.maxmemory-policy=allkeys-lru"]
                .into_iter()
                .filter(|_| settings.policy.ranking().is_none());
            command_line(["ttlsim", "tune", file, "--least", &range, "--require", &term].into_iter().chain(policy))
        },
    );
    let traffic = fit.checked.habits.then(|| run(&["--traffic", "2"]));
    let mut commands: Vec<String> = [tune, ttl, traffic, limit].into_iter().flatten().take(MOST_COMMANDS).collect();
    if commands.len() < MOST_COMMANDS && fit.checked.stale_memory {
        commands.push(command_line(["ttlsim", "run", file, "--strategy", "all"]));
    }
    commands
}
