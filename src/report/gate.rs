//! What `check` found, for a terminal, a CI server and a job summary.

mod lines;

use std::cmp::Ordering;
use std::fmt::Write;
use std::path::Path;

use maud::{PreEscaped, html};
use serde::Serialize;

use super::format::printable;
use super::{Findings, Writer, words};
use crate::analysis::Group;
use crate::error::excerpt;
use crate::experiment::{Checked, Failure};
use lines::CheckLine;

#[derive(Default)]
pub(crate) struct Gate {
    cases: Vec<CheckLine>,
    /// Sentences on why a run cannot support an all-clear.
    doubts: Vec<String>,
    /// The release that wrote a baseline which failed, if it is not this one.
    other_release: Option<String>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct GateJson<'a> {
    /// The failures, ranked, and then the rest.
    checks: Vec<&'a CheckLine>,
}

impl Gate {
    pub(crate) const JUNIT: Writer =
        Writer::Opening("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ttlsim check\"");

    pub(crate) fn of(checked: &Checked) -> Self {
        let mut gate = Self::default();
        for (judged, group) in checked.judged.iter().zip(Group::all(&checked.rows)) {
            gate.cases.extend(judged.cases.iter().map(|case| CheckLine::new(&judged.name, case, group)));
            // Those of the runs themselves: not that no cause was found.
            let doubts = if group.has_doubts() { words::doubts_of(group) } else { Vec::new() };
            gate.doubts.extend(doubts.iter().map(|doubt| format!("{}: {}", judged.name, words::told(doubt))));
            gate.other_release = judged.other_release.as_deref().map(excerpt).or(gate.other_release);
            gate.warnings.extend(lines::warnings(judged, group));
        }
        gate.warnings.dedup();
        gate
    }

    /// `written` is the baseline that was updated, if one was.
    pub(crate) fn findings(&self, Checked { rows, judged, .. }: Checked, written: Option<&Path>) -> Findings {
        let mut names: Vec<&str> = rows.iter().map(|row| row.varied[0].as_str()).collect();
        names.dedup();
        let mut findings = Findings::about(format!("check: {}", names.join(", ")), vec!["workload".to_owned()], rows);
        findings.notes.extend(judged.iter().filter_map(|it| {
            Some(format!("{} was run at its baseline's scale, {}; --update changes that", it.name, it.imposed_scale?))
        }));
        let printed = self.printed();
        let verdict = [
            (!self.cases.is_empty()).then(|| self.tally()),
            written.map(|path| format!("Wrote the baseline to {}.", path.display())),
            (printed.len() < self.failures().len())
                .then(|| format!("The {} worst follow; `--format json` has all.", printed.len())),
        ];
        findings.verdict = verdict.into_iter().flatten().chain(self.remarks()).collect();
        findings.advice = printed.iter().map(|case| format!("FAIL {}: {}", case.run, case.describe())).collect();
        let passed = self.cases.iter().filter(|case| case.passed);
        findings.add_json(&GateJson { checks: self.failures().into_iter().chain(passed).collect() });
        Findings { warnings: self.warnings.clone(), ..findings }
    }

    /// The worst first.
    fn failures(&self) -> Vec<&CheckLine> {
        let mut failures: Vec<&CheckLine> = self.cases.iter().filter(|case| case.failure.is_some()).collect();
        failures.sort_by(|a, b| b.failure.partial_cmp(&a.failure).unwrap_or(Ordering::Equal));
        failures
    }

    pub(crate) fn passed(&self) -> bool {
        self.failures().is_empty()
    }

    /// Every term, and the worst few of the rest.
    fn printed(&self) -> Vec<&CheckLine> {
        const MOST_LINES: usize = 5;
        let is_printed =
            |(rank, case): &(usize, &CheckLine)| *rank < MOST_LINES || matches!(case.failure, Some(Failure::Term(_)));
        self.failures().into_iter().enumerate().filter(is_printed).map(|(_, case)| case).collect()
    }

    fn tally(&self) -> String {
        match (self.failures().len(), self.cases.len()) {
            (0, all) if self.doubts.is_empty() => format!("Passed: {all} of {all} checks."),
            (0, all) => format!("Passed: {all} of {all} checks, but that is no all-clear."),
            (failed, all) => format!("Failed: {failed} of {all} checks."),
        }
    }

    /// What else a reader of the tally must know.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let release = self.other_release.iter().map(|release| {
            let own = env!("CARGO_PKG_VERSION");
            format!(
                "Note that ttlsim {release} wrote the baseline, and this is {own}: the model may have changed. \
                 If the workloads have not, write it again with --update."
            )
        });
        release.chain(self.doubts.iter().cloned())
    }

    /// A suite for each run, and a test case for each check.
    pub(crate) fn to_junit(&self) -> String {
        let failed = |cases: &[CheckLine]| cases.iter().filter(|case| case.failure.is_some()).count();
        let document = html! {
            (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
            testsuites name="ttlsim check" tests=(self.cases.len()) failures=(failed(&self.cases)) errors="0" {
                @for suite in self.cases.chunk_by(|a, b| a.run == b.run) {
                    "\n"
                    testsuite name=(suite[0].run) tests=(suite.len()) failures=(failed(suite)) errors="0" {
                        @for case in suite {
                            "\n"
                            testcase classname=(case.run) name=(case.measure) {
                                @if case.failure.is_some() { failure message=(case.describe()) { (case.describe()) } }
                            }
                        }
                    }
                }
            }
            "\n"
        };
        printable(&document.into_string())
    }

    pub(crate) fn to_markdown(&self) -> String {
        /// GitHub drops a summary of over 1 MiB.
        const MOST_ROWS: usize = 500;
        let mut text = format!("### ttlsim check\n\n**{}**\n", self.tally());
        self.remarks().for_each(|remark| text += &format!("\n{}\n", markdown_text(&remark)));
        if !self.passed() {
            text += "\n| Run | Measure | Found | Expected |\n|---|---|---|---|\n";
        }
        for case in self.failures().into_iter().take(MOST_ROWS) {
            let cells = [&case.run, &case.measure, &case.found, &case.expected].map(|cell| markdown_text(cell));
            let _ = writeln!(text, "| {} |", cells.join(" | "));
        }
        self.warnings.iter().for_each(|warning| text += &format!("\n> Warning: {}\n", markdown_text(warning)));
        text
    }
}

/// Markup becomes character references. An underscore inside a word is none.
fn markdown_text(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let is_word =
        |index: Option<usize>| index.and_then(|index| characters.get(index)).is_some_and(|c| c.is_alphanumeric());
    let escape = |(index, &c): (usize, &char)| {
        let inside_word = c == '_' && is_word(index.checked_sub(1)) && is_word(Some(index + 1));
        if inside_word || c.is_alphanumeric() || " -+./,;%=()".contains(c) {
            c.to_string()
        } else {
            format!("&#{};", c as u32)
        }
    };
    characters.iter().enumerate().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_a_name_stays_text_in_markdown() {
        assert_eq!(markdown_text("lag_p99_ms _a|<b>"), "lag_p99_ms &#95;a&#124;&#60;b&#62;");
    }
}
