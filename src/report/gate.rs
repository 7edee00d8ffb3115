//! What `check` found, for a terminal, a CI server and a job summary.

use std::fmt::Write;

use maud::{PreEscaped, html};

use super::format::printable;

/// One measure of one run, against the baseline or against a requirement.
pub(crate) struct Case {
    /// Such as `demo/redis-7.2/combined`.
    pub run: String,
    pub measure: String,
    /// Such as `baseline 120` or `required <=5000`.
    pub expected: String,
    pub found: String,
    pub passed: bool,
}

impl Case {
    fn describe(&self) -> String {
        format!("{} is {}; {}", self.measure, self.found, self.expected)
    }
}

pub(crate) struct Gate(pub Vec<Case>);

impl Gate {
    fn failures(&self) -> impl Iterator<Item = &Case> {
        self.0.iter().filter(|case| !case.passed)
    }

    pub(crate) fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    pub(crate) fn verdict(&self) -> String {
        match self.failures().count() {
            0 => format!("Passed: {0} of {0} checks.", self.0.len()),
            failed => format!("Failed: {failed} of {} checks.", self.0.len()),
        }
    }

    /// A line for each failure.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.failures().map(|case| format!("FAIL {}: {}", case.run, case.describe())).collect()
    }

    /// A suite for each run, and a test case for each check.
    pub(crate) fn to_junit(&self) -> String {
        let failed = |cases: &[Case]| cases.iter().filter(|case| !case.passed).count();
        let document = html! {
            (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
            testsuites name="ttlsim check" tests=(self.0.len()) failures=(failed(&self.0)) errors="0" {
                @for suite in self.0.chunk_by(|a, b| a.run == b.run) {
                    "\n"
                    testsuite name=(suite[0].run) tests=(suite.len()) failures=(failed(suite)) errors="0" {
                        @for case in suite {
                            "\n"
                            testcase classname=(case.run) name=(case.measure) {
                                @if !case.passed { failure message=(case.describe()) { (case.describe()) } }
                            }
                        }
                    }
                }
            }
            "\n"
        };
        printable(&document.into_string())
    }

    pub(crate) fn to_markdown(&self, warnings: &[String]) -> String {
        /// GitHub drops a summary of over 1 MiB.
        const MOST_ROWS: usize = 500;
        let mut text = format!("### ttlsim check\n\n**{}**\n", self.verdict());
        if !self.passed() {
            text += "\n| Run | Measure | Found | Expected |\n|---|---|---|---|\n";
        }
        for case in self.failures().take(MOST_ROWS) {
            let cells = [&case.run, &case.measure, &case.found, &case.expected].map(|cell| markdown_text(cell));
            let _ = writeln!(text, "| {} |", cells.join(" | "));
        }
        warnings.iter().for_each(|warning| text += &format!("\n> Warning: {}\n", markdown_text(warning)));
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
