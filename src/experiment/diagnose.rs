//! From whatever the user has of a server to its diagnosis: merge the sources, fit a model, check it, and tune it.

mod forecast;

use std::time::Instant;

use crate::analysis::diagnose::{Diagnosis, Now, Outlook, measured_causes, merged_causes};
use crate::analysis::{Cause, Harm, observed};
use crate::error::{Problem, Result};
use crate::fit::{Evidence, Naming, Probed};
use crate::import::Observed;
use crate::report::{Findings, OutputFolder, diagnosis_findings, stale_outlook_chart};
use crate::workload::Workload;

/// One server: a workload that has its model and settings and names any dump and log, and what a probe learnt of it.
pub(crate) struct Examined {
    pub base: Workload,
    pub probed: Option<Probed>,
    /// Between its config file and the settings that it runs with.
    pub disagreements: Vec<String>,
}

/// Of a cluster, the primary that is worst off is modelled. Simulation that is not done by `deadline` is given up.
pub(crate) fn diagnose(
    servers: &[Examined],
    saved: Option<&Observed>,
    deadline: Instant,
    folder: &OutputFolder,
) -> Result<Findings> {
    let merge = |server: &Examined| Evidence::merge(&server.base, saved, server.probed.as_ref());
    let mut evidence: Vec<Evidence> = servers.iter().map(merge).collect::<Result<_>>()?;
    let mut causes: Vec<Vec<Cause>> =
        evidence.iter().zip(servers).map(|(it, server)| measured_causes(it, &server.base)).collect();
    let worst =
        worst_off(&evidence, &causes).ok_or_else(|| Problem::new("there is no server", "name one").at("--url"))?;

    let mut draft = evidence[worst].draft.take().map(|draft| draft.named(Naming::ByPrefix));
    let fitted =
        draft.as_ref().map(|it| Workload::parse("workload", &it.to_toml(), &[])?.or_auto_scale()).transpose()?;
    let made = fitted.map(|fitted| forecast::make(fitted, &evidence[worst], &causes[worst], deadline));
    let settings_are_open = servers[worst].probed.as_ref().is_none_or(|probed| probed.settings.is_some());
    let forecast = made.as_ref().map(|made| made.as_ref().map(|(forecast, _)| forecast));
    let outlook = Outlook::of(&evidence[worst], forecast, settings_are_open, &mut causes[worst]);
    // What could not be told here cannot be told by a run of the model either.
    if let Some(draft) = &mut draft {
        let mut doubts: Vec<_> = causes[worst].iter().filter_map(Cause::doubt).collect();
        doubts.retain(|doubt| draft.doubts.iter().all(|known| known.reason != doubt.reason));
        draft.doubts.extend(doubts);
    }

    let address = |index: usize| servers[index].probed.as_ref().map_or("", |probed| probed.address.as_str());
    let primaries = evidence.iter().enumerate().map(|(index, it)| (address(index).to_owned(), Now::of(&[it])));
    let only_info =
        evidence[worst].info.as_ref().filter(|_| evidence[worst].contents.is_none() && !evidence[worst].is_probed);
    let only_info = only_info.filter(|_| outlook.inferred_stale.is_none());
    let now = Now::of(&evidence.iter().collect::<Vec<_>>());
    let diagnosis = Diagnosis {
        subject: subject(servers, worst, &evidence[worst], saved),
        now: Now { stale: outlook.inferred_stale.or(now.stale), ..now },
        figures: only_info.map_or(Vec::new(), |(observed, fit)| observed::figures(observed, fit)),
        primaries: primaries.filter(|_| servers.len() > 1).collect(),
        causes: merged_causes(causes.into_iter().enumerate().map(|(index, causes)| (address(index), causes)).collect()),
        outlook,
        disagreements: [&servers[worst].disagreements[..], &evidence[worst].disagreements].concat(),
        assumptions: draft.as_ref().map_or(Vec::new(), |draft| draft.assumptions.clone()),
        cost: servers.iter().filter_map(|server| Some(server.probed.as_ref()?.cost)).reduce(|sum, cost| sum + cost),
    };
    let mut findings = diagnosis_findings(&diagnosis);
    findings.notes.extend(notes(&servers[worst], servers.len()));
    findings.notes.extend(draft.iter().flat_map(|draft| draft.notes.iter().cloned()));
    findings.replay = draft.map(|draft| (draft.to_toml(), "ttlsim run workload.toml".to_owned()));
    if let Some(Ok((forecast, run))) = made.filter(|_| diagnosis.outlook.settled_stale_bytes.is_some()) {
        findings.charts.extend(stale_outlook_chart(&run, &Now::of(&[&evidence[worst]]), &diagnosis.outlook));
        findings.rows = vec![forecast.row];
    }
    findings.write(folder)?;
    Ok(findings)
}

/// By its worst cause, and then by its memory.
fn worst_off(evidence: &[Evidence], causes: &[Vec<Cause>]) -> Option<usize> {
    let harm = |index: usize| {
        causes[index].iter().map(|cause| cause.harm).fold(Harm::UNKNOWN, |a, b| if b > a { b } else { a })
    };
    let rank = |index: usize| (evidence[index].draft.is_some(), harm(index), evidence[index].used_memory);
    (0..evidence.len()).reduce(|worst, index| if rank(index) > rank(worst) { index } else { worst })
}

fn subject(servers: &[Examined], worst: usize, evidence: &Evidence, saved: Option<&Observed>) -> String {
    let Examined { base, probed, .. } = &servers[worst];
    let product = evidence.observed().and_then(|it| it.other_product.map(str::to_owned).or(it.version.clone()));
    let product = product.or(base.input.snapshot.as_ref().map(|_| base.server().model.name.to_owned()));
    let product = product.unwrap_or("A server".to_owned());
    let files =
        [("INFO", saved.is_some()), ("a dump", base.input.snapshot.is_some()), ("a log", base.input.trace.is_some())];
    let files: Vec<&str> = files.into_iter().filter_map(|(name, is_given)| is_given.then_some(name)).collect();
    let place = match probed {
        Some(probed) if servers.len() > 1 => format!(", {} primaries ({} is modelled)", servers.len(), probed.address),
        Some(probed) => format!(" at {}", probed.address),
        None => String::new(),
    };
    if files.is_empty() {
        format!("{product}{place}")
    } else {
        format!("{product}{place}, from {}", files.join(" and "))
    }
}

fn notes(server: &Examined, servers: usize) -> Vec<String> {
    let mut notes = server.base.notes.clone();
    let Some(probed) = server.probed.as_ref().filter(|probed| probed.observed.is_some()) else { return notes };
    if probed.settings.is_none() {
        notes.push(
            "CONFIG was refused, so settings that neither INFO nor --redis-conf gives are assumed to be the defaults"
                .to_owned(),
        );
    }
    if servers == 1 && server.base.server().settings.cluster_enabled {
        notes.push("this is one node of a cluster; --cluster examines every primary".to_owned());
    }
    notes
}
