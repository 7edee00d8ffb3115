//! A diagnosis on one screen: what memory holds, the causes, where it is heading, and what to change.

mod holdings;
mod json;
mod outlook;
mod past;
mod trend;
mod verdict;
mod what_if;

pub(crate) use verdict::all_clear;

use super::info_table::info_table;
use super::words::amounts::{count, share};
use super::{Findings, Table, fit_file};
use crate::experiment::Diagnosis;
use crate::fit::Naming;
use crate::observe::{Observation, ProbeCost};

pub(crate) fn diagnosis_findings(diagnosis: &Diagnosis) -> Findings {
    let Diagnosis { seen, judgement, causes, fit, forecast, savings, .. } = diagnosis;
    let disagreements = fit.as_ref().map_or(&seen.disagreements, |fit| &fit.disagreements);
    let disagreements: Vec<String> = disagreements.iter().map(ToString::to_string).collect();
    let assumptions: Vec<String> = fit.iter().flat_map(|fit| &fit.assumptions).map(ToString::to_string).collect();
    let mut findings = Findings {
        title: subject(seen, diagnosis.primaries.len()),
        causes: Some(causes.clone()),
        headline: Some(verdict::headline(diagnosis)),
        parts: holdings::parts(&diagnosis.books),
        all_clear: Some(all_clear(judgement, &diagnosis.books) + &verdict::not_searched(seen)),
        outlook: outlook::heading(diagnosis),
        changes: savings.iter().enumerate().map(outlook::sentence).collect(),
        advice: outlook::lines_to_paste(savings),
        notes: notes(diagnosis),
        charts: [trend::chart(diagnosis), outlook::chart(diagnosis)].into_iter().flatten().collect(),
        replay: fit.as_ref().map(|fit| (fit_file(fit, seen, Naming::ByPrefix), "ttlsim run workload.toml".to_owned())),
        rows: forecast.iter().filter(|it| it.course().is_some()).map(|it| it.row.clone()).collect(),
        ..Findings::default()
    };
    if seen.inventory.is_none() && seen.visit.is_none() && seen.traffic.is_none() {
        findings.tables.extend(info_table(seen));
    } else {
        holdings::add_to(&mut findings, diagnosis);
    }
    findings.verdict.extend(trend::sentence(&diagnosis.books));
    past::add_to(&mut findings, seen);
    findings.verdict.extend(disagreements.iter().map(|sentence| format!("The sources disagree. {sentence}")));
    findings.details.extend((!assumptions.is_empty()).then(|| Table {
        title: "The model".to_owned(),
        header: vec!["assumed".to_owned()],
        rows: assumptions.iter().map(|assumption| vec![assumption.clone()]).collect(),
        text_columns: 1,
        ..Table::default()
    }));
    findings.add_json(&json::Added::of(diagnosis, disagreements, assumptions));
    findings
}

/// Such as `redis-7.2.11 at db.example:6379`.
fn subject(seen: &Observation, primaries: usize) -> String {
    let product = seen.readings.as_ref().and_then(|it| it.other_product.or(it.version.as_deref()));
    let product = product.or(seen.dump.as_ref().map(|_| seen.server.server().model.name)).unwrap_or("A server");
    let place = match &seen.visit {
        Some(visit) if primaries > 1 => format!(", {primaries} primaries ({} is modelled)", visit.address),
        Some(visit) => format!(" at {}", visit.address),
        None => String::new(),
    };
    let files = [
        ("a history", !seen.past.is_empty()),
        ("INFO", seen.has_saved_info && !seen.is_recalled()),
        ("a dump", seen.dump.is_some()),
        ("a log", seen.traffic.is_some()),
    ];
    let files: Vec<&str> = files.into_iter().filter_map(|(name, is_given)| is_given.then_some(name)).collect();
    format!("{product}{place}{}{}", if files.is_empty() { "" } else { ", from " }, files.join(" and "))
}

fn notes(Diagnosis { seen, judgement, primaries, cost, .. }: &Diagnosis) -> Vec<String> {
    let mut notes = Vec::from_iter(cost.map(|cost| cost_note(cost, primaries.len().max(1))));
    notes.extend(seen.server.notes.iter().chain(seen.traffic.iter().flat_map(|traffic| &traffic.notes)).cloned());
    notes.extend(
        judgement.overruled.iter().map(|cause| {
            format!("the log alone shows `{}`, but the server's own figures rule it out", cause.kind.name())
        }),
    );
    let search = seen.watched.as_ref().and_then(|watched| watched.search);
    notes.extend(search.map(|search| format!("{} of the keys were searched for large ones", share(search.share))));
    let Some(visit) = seen.visit.as_ref().filter(|_| seen.readings.is_some()) else { return notes };
    if visit.is_config_refused {
        notes.push(
            "CONFIG was refused, so settings that neither INFO nor --redis-conf gives are assumed to be the defaults"
                .into(),
        );
    }
    if primaries.is_empty() && seen.server.server().settings.cluster_enabled {
        notes.push("this is one node of a cluster; --cluster examines every primary".into());
    }
    notes
}

fn cost_note(cost: ProbeCost, servers: usize) -> String {
    let [calls, seen, deleted] = [cost.calls, cost.keys_seen, cost.deleted].map(|number| count(number as f64));
    format!(
        "{calls} calls in {:.0} s took about {} of the server's time, sampled {seen} keys, and deleted the {deleted} stale keys that they met",
        cost.seconds / servers as f64,
        share((cost.server_seconds / cost.seconds * 1e3).ceil() / 1e3),
    )
}

#[cfg(test)]
mod tests;
