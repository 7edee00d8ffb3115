//! The report of `diagnose`, of the last looks, with no model.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::{timestamp, why};
use crate::diagnosis::causes_of_primaries;
use crate::error::Result;
use crate::experiment::Diagnosis;
use crate::report::{Findings, diagnosis_findings, html};
use crate::watch::Node;

/// The last page, with what it says of each server. It is drawn again only when that has changed.
#[derive(Default)]
pub(crate) struct WatchPage(Mutex<Option<(Vec<String>, Arc<str>)>>);

impl WatchPage {
    pub(crate) fn of(&self, nodes: &BTreeMap<String, Node>) -> Result<Arc<str>> {
        let states: Vec<String> = nodes.iter().map(|(address, node)| state(address, node)).collect();
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, page)) = last.as_ref().filter(|(shown, _)| *shown == states) {
            return Ok(page.clone());
        }
        let mut findings = findings(nodes)?;
        for (node, state) in nodes.values().zip(&states) {
            (if node.current_look().is_some() { &mut findings.notes } else { &mut findings.warnings })
                .push(state.clone());
        }
        findings.links = vec![("metrics", "Metrics for Prometheus")];
        let images: Vec<String> = findings.charts.iter().map(|chart| chart.svg().unwrap_or_default()).collect();
        Ok(last.insert((states, html::page(&findings, &images).into())).1.clone())
    }
}

fn state(address: &str, node: &Node) -> String {
    match (&node.state, node.current_look()) {
        (Some(Err(trouble)), _) => format!("{address} is down: {}", why(address, trouble)),
        (_, Some(look)) => format!("{address} was last looked at {}", timestamp(look.at)),
        _ => format!("the first look at {address} is not over yet"),
    }
}

fn findings(nodes: &BTreeMap<String, Node>) -> Result<Findings> {
    let looks = || nodes.iter().filter_map(|(address, node)| Some((address, node.current_look()?)));
    if looks().next().is_none() {
        return Ok(Findings { title: "Nothing is known of the server now".to_owned(), ..Findings::default() });
    }
    let mut diagnosis = Diagnosis::of(looks().map(|(_, look)| look.observation()).collect::<Result<_>>()?, None)?;
    diagnosis.causes =
        causes_of_primaries(&Vec::from_iter(looks().map(|(address, look)| (address.clone(), look.causes.clone()))));
    let mut findings = Findings { replay: None, details: Vec::new(), ..diagnosis_findings(&diagnosis) };
    if looks().count() < nodes.len() && diagnosis.causes.is_empty() {
        (findings.headline, findings.causes) =
            (Some("Cannot tell: not every primary has been looked at.".to_owned()), None);
    }
    Ok(findings)
}
