//! Results go to standard output, all else to standard error, and neither panics when its reader has gone.

mod progress;

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use clap::ValueEnum;

use crate::error::{Error, Result};
use crate::report::{self, Findings, OutputFolder, prose};
use progress::Meter;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

/// Writes to standard output. A reader that has had enough, as `head` does, is no error.
pub(super) fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::io("write to", Path::new("standard output"))),
    }
}

/// Writes a line to standard error.
pub(super) fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Prints the findings, their warnings, and where the files are.
pub(super) fn present(findings: &Findings, format: Format, folder: Option<&OutputFolder>) -> Result<()> {
    print(&match format {
        Format::Table => findings.to_text(),
        Format::Csv => findings.to_csv(),
        Format::Json => findings.to_json(),
    })?;
    if format == Format::Csv {
        tell(&findings.verdict_text());
        findings.advice.iter().for_each(|line| tell(line));
        findings.notes.iter().for_each(|note| tell(&prose(&format!("note: {note}"))));
    }
    findings.warnings.iter().for_each(|warning| tell(&prose(&format!("warning: {warning}"))));
    if let Some(folder) = folder {
        tell(&format!("Report: {}", folder.path().join("report.html").display()));
    }
    Ok(())
}

/// On Ctrl-C or a request to terminate, leaves the output folder as it was, or else completely written.
pub(super) fn exit_cleanly_on_signal() {
    const INTERRUPTED: i32 = 130;
    // Without the handler, a signal costs no more than a leftover staging folder.
    let _ = ctrlc::set_handler(|| {
        report::abandon_writes();
        tell("\ninterrupted");
        std::process::exit(INTERRUPTED);
    });
}

pub(super) fn progress_bar() -> Meter {
    Meter::new()
}
