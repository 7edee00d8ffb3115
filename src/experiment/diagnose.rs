//! From whatever the user has of a server to its diagnosis: merge the sources, fit a model, check it, and tune it.

mod forecast;

use std::time::Instant;

use crate::analysis::diagnose::{Diagnosis, Now, Outlook, measured_causes, merged_causes};
use crate::analysis::{Cause, Harm, observed};
use crate::error::{Problem, Result};
use crate::fit::{Fit, Naming};
use crate::observe::Observation;
use crate::report::{Findings, OutputFolder, diagnosis_findings, fit_file, stale_outlook_chart};

/// Of a cluster, the primary that is worst off is modelled. Simulation that is not done by `deadline` is given up.
pub(crate) fn diagnose(evidence: &[Observation], deadline: Instant, folder: &OutputFolder) -> Result<Findings> {
    let mut causes: Vec<Vec<Cause>> = evidence.iter().map(|it| measured_causes(it, &it.server)).collect();
    let worst =
        worst_off(evidence, &causes).ok_or_else(|| Problem::new("there is no server", "name one").at("--url"))?;

    let mut draft = Fit::of(&evidence[worst]);
    let fitted = draft.as_ref().map(|it| it.workload()?.or_auto_scale()).transpose()?;
    let made = fitted.map(|fitted| forecast::make(fitted, &evidence[worst], &causes[worst], deadline));
    let settings_are_open = evidence[worst].visit.as_ref().is_none_or(|it| !it.is_config_refused);
    let forecast = made.as_ref().map(|made| made.as_ref().map(|(forecast, _)| forecast));
    let outlook = Outlook::of(&evidence[worst], forecast, settings_are_open, &mut causes[worst]);
    // What could not be told here cannot be told by a run of the model either.
    if let Some(draft) = &mut draft {
        let mut doubts: Vec<_> = causes[worst].iter().filter_map(Cause::doubt).collect();
        doubts.retain(|doubt| draft.doubts.iter().all(|known| known.words().why != doubt.words().why));
        draft.doubts.extend(doubts);
    }

    let address = |index: usize| evidence[index].visit.as_ref().map_or("", |probed| probed.address.as_str());
    let primaries = evidence.iter().enumerate().map(|(index, it)| (address(index).to_owned(), Now::of(&[it])));
    let only_info = evidence[worst]
        .readings
        .as_ref()
        .filter(|_| evidence[worst].inventory.is_none() && evidence[worst].visit.is_none());
    let only_info = only_info.filter(|_| outlook.inferred_stale.is_none());
    let now = Now::of(&evidence.iter().collect::<Vec<_>>());
    let diagnosis = Diagnosis {
        subject: subject(&evidence[worst], evidence.len()),
        now: Now { stale: outlook.inferred_stale.or(now.stale), ..now },
        figures: only_info.map_or(Vec::new(), |it| observed::figures(it, &evidence[worst])),
        primaries: primaries.filter(|_| evidence.len() > 1).collect(),
        causes: merged_causes(causes.into_iter().enumerate().map(|(index, causes)| (address(index), causes)).collect()),
        outlook,
        disagreements: draft
            .as_ref()
            .map_or(&evidence[worst].disagreements, |it| &it.disagreements)
            .iter()
            .map(ToString::to_string)
            .collect(),
        assumptions: draft
            .as_ref()
            .map_or(Vec::new(), |draft| draft.assumptions.iter().map(ToString::to_string).collect()),
        cost: evidence.iter().filter_map(|server| Some(server.visit.as_ref()?.cost)).reduce(|sum, cost| sum + cost),
    };
    let mut findings = diagnosis_findings(&diagnosis);
    findings.notes.extend(notes(&evidence[worst], evidence.len()));
    findings.notes.extend(evidence[worst].traffic.iter().flat_map(|log| log.notes.iter().cloned()));
    findings.replay = draft
        .map(|draft| (fit_file(&draft, &evidence[worst], Naming::ByPrefix), "ttlsim run workload.toml".to_owned()));
    if let Some(Ok((forecast, run))) = made.filter(|_| diagnosis.outlook.settled_stale_bytes.is_some()) {
        findings.charts.extend(stale_outlook_chart(&run, &Now::of(&[&evidence[worst]]), &diagnosis.outlook));
        findings.rows = vec![forecast.row];
    }
    findings.write(folder)?;
    Ok(findings)
}

/// By its worst cause, and then by its memory.
fn worst_off(evidence: &[Observation], causes: &[Vec<Cause>]) -> Option<usize> {
    let harm = |index: usize| {
        causes[index].iter().map(|cause| cause.harm).fold(Harm::UNKNOWN, |a, b| if b > a { b } else { a })
    };
    let rank = |index: usize| (evidence[index].keys() > Some(0.0), harm(index), evidence[index].used_memory);
    (0..evidence.len()).reduce(|worst, index| if rank(index) > rank(worst) { index } else { worst })
}

fn subject(evidence: &Observation, servers: usize) -> String {
    let (base, probed) = (&evidence.server, &evidence.visit);
    let product = evidence.readings.as_ref().and_then(|it| it.other_product.map(str::to_owned).or(it.version.clone()));
    let product = product.or(base.input.snapshot.as_ref().map(|_| base.server().model.name.to_owned()));
    let product = product.unwrap_or("A server".to_owned());
    let files = [
        ("INFO", evidence.has_saved_info),
        ("a dump", base.input.snapshot.is_some()),
        ("a log", base.input.trace.is_some()),
    ];
    let files: Vec<&str> = files.into_iter().filter_map(|(name, is_given)| is_given.then_some(name)).collect();
    let place = match probed {
        Some(probed) if servers > 1 => format!(", {servers} primaries ({} is modelled)", probed.address),
        Some(probed) => format!(" at {}", probed.address),
        None => String::new(),
    };
    if files.is_empty() {
        format!("{product}{place}")
    } else {
        format!("{product}{place}, from {}", files.join(" and "))
    }
}

fn notes(server: &Observation, servers: usize) -> Vec<String> {
    let mut notes = server.server.notes.clone();
    let Some(probed) = server.visit.as_ref().filter(|_| server.readings.is_some()) else { return notes };
    if probed.is_config_refused {
        notes.push(
            "CONFIG was refused, so settings that neither INFO nor --redis-conf gives are assumed to be the defaults"
                .to_owned(),
        );
    }
    if servers == 1 && server.server.server().settings.cluster_enabled {
        notes.push("this is one node of a cluster; --cluster examines every primary".to_owned());
    }
    notes
}
