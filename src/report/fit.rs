//! A fitted workload: its file, and its figures beside those of its input.

mod assumptions;

use super::info_table::info_table;
use super::{Findings, Table};
use crate::analysis::fit_check::{FitCheck, Pair};
use crate::fit::{Fit, Naming};
use crate::metrics::doubt::Stated;
use crate::metrics::human;
use crate::observe::{Observation, Origin};
use crate::workload::Workload;

/// The whole text of the file.
pub(crate) fn fit_file(fit: &Fit, observation: &Observation, naming: Naming) -> String {
    let keys = observation
        .inventory
        .as_ref()
        .map(|it| if it.origin == Origin::Dump { "a dump" } else { "a sample of a server's keys" });
    let sources = [keys, observation.traffic.as_ref().map(|_| "a log"), observation.readings.as_ref().map(|_| "INFO")];
    let held = match naming {
        Naming::Numbered => "no key names and no values",
        Naming::ByPrefix => "the keys' prefixes, but no values",
    };
    let sources: Vec<&str> = sources.into_iter().flatten().collect();
    let mut text = format!("# Fitted by ttlsim to {}. It holds {held}.\n# Assumed:\n", sources.join(" and "));
    text.extend(fit.assumptions.iter().map(|assumption| format!("# - {assumption}\n")));
    text += &fit.to_toml(naming, assumptions::about_family);
    let digest = Workload::digest_of(&text);
    text += "\n# What a measured figure bore out. A run leaves the rest empty. Remove this to answer for the file yourself.\n";
    text += &fit.checked_toml(&digest);
    for Stated { why, remedy } in fit.doubts.iter().map(|doubt| doubt.words()) {
        let [why, remedy] = [why, remedy].map(toml::Value::from);
        text += "\n# Every run says `cannot-tell` while this stands. Remove it once you know better.\n";
        text += &format!("[[doubts]]\nwhy = {why}\nremedy = {remedy}\n");
    }
    text
}

/// What the input shows, and how near the fit comes to it. `check` is `None` if it could not be run.
pub(crate) fn fit_findings(observation: &Observation, fit: Option<&Fit>, check: Option<&FitCheck>) -> Findings {
    let disagreements = fit.map_or(&observation.disagreements, |fit| &fit.disagreements);
    let mut findings = Findings {
        title: "Nothing was fitted.".to_owned(),
        tables: Vec::from_iter(info_table(observation)),
        warnings: disagreements.iter().map(ToString::to_string).collect(),
        notes: observation
            .server
            .notes
            .iter()
            .chain(observation.traffic.iter().flat_map(|it| &it.notes))
            .cloned()
            .collect(),
        ..Findings::default()
    };
    let Some(fit) = fit else { return findings };
    let families = fit.families.len();
    findings.title = format!("Fitted {families} {} of keys.", if families == 1 { "family" } else { "families" });
    findings.verdict =
        ["Assumed:".to_owned()].into_iter().chain(fit.assumptions.iter().map(ToString::to_string)).collect();
    let unchecked = "the fit was not checked against its input, which is a pipe or too large to run here at once";
    findings.warnings.extend(check.is_none().then(|| unchecked.to_owned()));
    let doubts = check.into_iter().flat_map(FitCheck::doubts).map(|doubt| doubt.words());
    findings.warnings.extend(doubts.map(|Stated { why, remedy }| format!("{why}: {remedy}")));
    findings.tables.extend(check.map(check_table));
    findings
}

fn check_table(check: &FitCheck) -> Table {
    let row = |&Pair { figure, given, fitted, is_used, agrees }: &Pair| {
        let standing = match (is_used, agrees) {
            (true, _) => "used by the fit",
            (false, true) => "check: agrees",
            (false, false) => "check: differs",
        };
        vec![figure.name().to_owned(), standing.to_owned(), human(figure.unit(), given), human(figure.unit(), fitted)]
    };
    Table {
        header: ["The fit beside its input", "", "observed", "fitted"].map(String::from).into(),
        rows: check.pairs.iter().map(row).collect(),
        text_columns: 2,
        ..Table::default()
    }
}
