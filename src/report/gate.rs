//! What `check` found, for a terminal, a CI server and a job summary.

use std::cmp::Ordering;
use std::fmt::Write;

use maud::{PreEscaped, html};
use serde_json::{Value, json};

use super::format::printable;

/// How much a failure matters: later ones more. Each number orders those of its kind.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Severity {
    Detail(f64),
    Headline(f64),
    Term(f64),
    Outage,
}

/// One measure of one run, against the baseline or against a requirement.
pub(crate) struct Case {
    /// Such as `demo/redis-7.2/combined`.
    pub run: String,
    pub measure: String,
    /// Such as `the baseline has 120 ms` or `it must be <=5 ms`.
    pub expected: String,
    pub found: String,
    /// `None` if it passed.
    pub failure: Option<Severity>,
}

impl Case {
    fn describe(&self) -> String {
        format!("{} is {}; {}", self.measure, self.found, self.expected)
    }
}

#[derive(Default)]
pub(crate) struct Gate {
    pub cases: Vec<Case>,
    /// Sentences on why a run cannot support an all-clear.
    pub doubts: Vec<String>,
    /// The release that wrote a baseline which failed, if it is not this one.
    pub other_release: Option<String>,
    pub warnings: Vec<String>,
}

impl Gate {
    /// The worst first.
    fn failures(&self) -> Vec<&Case> {
        let mut failures: Vec<&Case> = self.cases.iter().filter(|case| case.failure.is_some()).collect();
        failures.sort_by(|a, b| b.failure.partial_cmp(&a.failure).unwrap_or(Ordering::Equal));
        failures
    }

    pub(crate) fn passed(&self) -> bool {
        self.failures().is_empty()
    }

    /// Every term, and all of an earlier release's baseline, as that release printed them. Otherwise the worst few.
    fn printed(&self) -> Vec<&Case> {
        const MOST_LINES: usize = 5;
        let is_printed = |(rank, case): &(usize, &Case)| {
            *rank < MOST_LINES || self.other_release.is_some() || matches!(case.failure, Some(Severity::Term(_)))
        };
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

    pub(crate) fn verdict(&self) -> Vec<String> {
        let mut verdict = Vec::from_iter((!self.cases.is_empty()).then(|| self.tally()));
        let printed = self.printed().len();
        if printed < self.failures().len() {
            verdict.push(format!("The {printed} worst follow; `--format json` has all."));
        }
        verdict.extend(self.remarks());
        verdict
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.printed().iter().map(|case| format!("FAIL {}: {}", case.run, case.describe())).collect()
    }

    /// The failures, ranked, and then the rest.
    pub(crate) fn to_json(&self) -> Value {
        let case = |Case { run, measure, expected, found, failure }: &Case| json!({ "run": run, "measure": measure, "found": found, "expected": expected, "passed": failure.is_none() });
        self.failures().into_iter().chain(self.cases.iter().filter(|case| case.failure.is_none())).map(case).collect()
    }

    /// A suite for each run, and a test case for each check.
    pub(crate) fn to_junit(&self) -> String {
        let failed = |cases: &[Case]| cases.iter().filter(|case| case.failure.is_some()).count();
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
