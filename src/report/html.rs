//! `report.html`: one file, with no script and nothing to fetch.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::format::printable;
use super::{Findings, Table};
use crate::diagnosis::Cause;

/// `images` are the SVG of the findings' charts, whose text is already escaped.
pub(super) fn page(findings: &Findings, images: &[String]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "ttlsim: " (findings.title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (findings.title) }
                @for (target, text) in &findings.links { p { a href=(target) { (text) } } }
                @if let Some(headline) = &findings.headline { p.headline { (with_code(headline)) } }
                @if !findings.parts.is_empty() { (parts(&findings.parts)) }
                section.verdict {
                    @for sentence in &findings.verdict { p { (with_code(sentence)) } }
                    @if let Some(found) = &findings.causes { (causes(found, findings.all_clear())) }
                    @for sentence in findings.outlook.iter().chain(&findings.changes) { p { (with_code(sentence)) } }
                    @if !findings.advice.is_empty() { pre { (findings.advice.join("\n")) } }
                    @if !findings.next.is_empty() { p { "To ask more:" } pre { (findings.next.join("\n")) } }
                }
                @for warning in &findings.warnings { p.warning { b { "Warning: " } (with_code(warning)) } }
                @for note in &findings.notes { p.note { "Note: " (with_code(note)) } }
                div.charts {
                    @for (chart, image) in findings.charts.iter().zip(images) {
                        figure role="img" aria-label=(chart.title) { (PreEscaped(image)) }
                    }
                }
                @for shown in findings.tables.iter().chain(&findings.details) { (table(shown)) }
                @if let Some((workload, command)) = &findings.replay {
                    h2 { "Replay" }
                    pre { (command) }
                    details { summary { "workload.toml" } pre { (workload) } }
                }
                footer { "Simulated by ttlsim " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    };
    printable(&page.into_string())
}

/// One bar, with a stretch for each part, and its legend.
fn parts(parts: &[(&str, String, f64)]) -> Markup {
    let class = |name: &str| name.replace(|c: char| !c.is_ascii_alphabetic(), "");
    html! {
        div.parts role="img" aria-label="Memory by part" {
            @for (name, _, share) in parts { span.(class(name)) style=(format!("width: {:.2}%", share * 100.0)) title=(name) {} }
        }
        ul.legend {
            @for (name, size, share) in parts { li { span.(class(name)) {} (name) " " b { (size) } (format!(" ({:.0}%)", share * 100.0)) } }
        }
    }
}

fn causes(causes: &[Cause], all_clear: &str) -> Markup {
    html! {
        @if causes.is_empty() {
            p { (with_code(all_clear)) }
        } @else {
            ol.causes {
                @for cause in causes {
                    li {
                        p { span.kind.(cause.finding.severity.name()) { (cause.kind.name()) } " " (cause.severity_label()) (with_code(&cause.text())) }
                        p.remedy { b { "Remedy: " } (with_code(&cause.remedy())) }
                    }
                }
            }
        }
    }
}

fn with_code(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn table(table: &Table) -> Markup {
    let is_text = |column: usize| column < table.text_columns;
    html! {
        h2 { @if table.title.is_empty() { "Figures" } @else { (table.title) } }
        div.scroll {
            table {
                thead { tr { @for (column, cell) in table.header.iter().enumerate() { th.text[is_text(column)] { (cell) } } } }
                tbody {
                    @for row in &table.rows {
                        tr { @for (column, cell) in row.iter().enumerate() { td.text[is_text(column)] { (cell) } } }
                    }
                }
            }
        }
        @if !table.footnote.is_empty() { p.note { (table.footnote) } }
    }
}
