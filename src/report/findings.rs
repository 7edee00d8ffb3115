//! What an experiment has to say, whatever the medium.

use serde_json::{Map, Value};

use super::format::{hanging, printable};
use super::{Chart, Table, prose, sheet, words};
use crate::analysis::Row;
use crate::diagnosis::Cause;

/// What a run rules out, when it shows no cause.
const RUN_IS_CLEAR: &str = "All clear: no sign of a backlog of stale keys, a storm, big keys, a stuck rehash, eviction, \
                            refused writes, growth with no TTL or overload.";

#[derive(Default)]
pub(crate) struct Findings {
    pub title: String,
    /// The verdict in a line, ahead of all else.
    pub headline: Option<String>,
    /// What memory holds: the name of each part, its size in words, and its share.
    pub parts: Vec<(&'static str, String, f64)>,
    /// Sentences; a name between backticks is set as code.
    pub verdict: Vec<String>,
    /// The most harmful first. `None` if none were looked for; empty only for an all-clear.
    pub causes: Option<Vec<Cause>>,
    /// What an all-clear says, if it is not that of a run.
    pub all_clear: Option<String>,
    /// Sentences that follow the causes.
    pub outlook: Vec<String>,
    /// A sentence for each change that would help, the best first.
    pub changes: Vec<String>,
    /// Lines to paste, such as those for redis.conf.
    pub advice: Vec<String>,
    /// Commands that ask more, which end the screen.
    pub next: Vec<String>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    pub tables: Vec<Table>,
    /// Tables that the page has and the terminal does not.
    pub details: Vec<Table>,
    pub charts: Vec<Chart>,
    /// For a page that is served: each target, and its text.
    pub links: Vec<(&'static str, &'static str)>,
    /// The resolved workload, and the command that replays the experiment from it.
    pub replay: Option<(String, String)>,
    /// The keys whose values open each row.
    pub varied: Vec<String>,
    pub rows: Vec<Row>,
    /// Keys that a command adds to the JSON.
    pub json: Map<String, Value>,
}

impl Findings {
    /// With the runs' own warnings and notes.
    pub(crate) fn about(title: String, varied: Vec<String>, rows: Vec<Row>) -> Self {
        const MOST_NOTES: usize = 20;
        let mut notes = Vec::from_iter(words::scale_note(&rows));
        for note in rows.iter().flat_map(|row| &row.notes).map(words::note) {
            if notes.len() < MOST_NOTES && !notes.contains(&note) {
                notes.push(note);
            }
        }
        Self { title, warnings: words::warnings(&rows), notes, varied, rows, ..Self::default() }
    }

    /// For a terminal, without the warnings, which belong on standard error.
    pub(crate) fn to_text(&self) -> String {
        let mut parts = vec![prose(&self.title)];
        parts.extend(self.headline.as_deref().map(prose));
        parts.push(self.parts_text());
        parts.extend(self.tables.iter().map(Table::to_text));
        parts.push(self.verdict_text());
        parts.push(self.advice.iter().map(|line| format!("    {}", printable(line))).collect::<Vec<_>>().join("\n"));
        parts.push(self.notes.iter().map(|note| prose(&format!("note: {note}"))).collect::<Vec<_>>().join("\n"));
        let next = self.next.iter().map(|command| format!("\n    {}", printable(command)));
        parts.extend((!self.next.is_empty()).then(|| format!("To ask more:{}", next.collect::<String>())));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n") + "\n"
    }

    fn parts_text(&self) -> String {
        const BAR: f64 = 40.0;
        let line = |(name, size, share): &(&str, String, f64)| {
            format!("{name:<17}{size:>9} {:>4.0}%  {}", share * 100.0, "█".repeat((share * BAR).round() as usize))
                .trim_end()
                .to_owned()
        };
        self.parts.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The verdict, the causes and the outlook, for a terminal.
    pub(crate) fn verdict_text(&self) -> String {
        let cause = |(cause, rank): (&Cause, usize)| {
            let text = format!("{rank}. [{}] {}{}", cause.kind.name(), cause.severity_label(), cause.text());
            format!("{}\n   {}", hanging(&text, 3), hanging(&format!("Remedy: {}", cause.remedy()), 3))
        };
        let causes = match self.causes.as_deref() {
            None => String::new(),
            Some([]) => prose(self.all_clear()),
            Some(causes) => causes.iter().zip(1..).map(cause).collect::<Vec<_>>().join("\n"),
        };
        let changes: Vec<String> = self.changes.iter().map(|change| hanging(change, 3)).collect();
        let parts = [prose(&self.verdict.join(" ")), causes, prose(&self.outlook.join(" ")), changes.join("\n")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    pub(super) fn all_clear(&self) -> &str {
        self.all_clear.as_deref().unwrap_or(RUN_IS_CLEAR)
    }

    pub(super) fn whole_verdict(&self) -> String {
        let all_clear = self.causes.as_ref().filter(|causes| causes.is_empty()).map(|_| self.all_clear().to_owned());
        let causes: Vec<String> = self.causes.iter().flatten().map(words::told).chain(all_clear).collect();
        [self.headline.as_slice(), &self.verdict, &causes, &self.outlook, &self.changes].concat().join(" ")
    }

    /// The bytes of `summary.csv`.
    pub(crate) fn to_csv(&self) -> String {
        let mut bytes = Vec::new();
        sheet::write_summary(&mut bytes, &self.varied, &self.rows).expect("memory takes any write");
        String::from_utf8(bytes).expect("every cell is text")
    }
}
