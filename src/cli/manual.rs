//! `ttlsim manual`: the man pages and `docs/reference.md`, made from what the code already knows.

use std::fmt::Write;

use clap::{Arg, Args, Command};

use super::list::{Topic, tables};
use super::{Status, terminal};
use crate::error::{Problem, Result};
use crate::report::Table;

const REFERENCE: &str = "reference";

#[derive(Args)]
pub(super) struct Arguments {
    /// A man page, or `reference` for Markdown [default: the names of the man pages]
    page: Option<String>,
}

pub(super) fn execute(arguments: &Arguments, ttlsim: Command) -> Result<Status> {
    let mut ttlsim = ttlsim.disable_help_subcommand(true);
    ttlsim.build();
    let commands: Vec<&Command> = ttlsim.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    let pages: Vec<&Command> = [&ttlsim].into_iter().chain(commands.clone()).collect();
    let name = |command: &&Command| command.get_display_name().unwrap_or(command.get_name()).to_owned();
    terminal::print(&match arguments.page.as_deref() {
        None => pages.iter().map(|page| name(page) + "\n").collect(),
        Some(REFERENCE) => reference(&commands),
        Some(wanted) => {
            let unknown = || Problem::unknown("page", wanted, pages.iter().map(name)).at("manual");
            man_page(pages.iter().find(|page| name(page) == wanted).ok_or_else(unknown)?)
        }
    })?;
    Ok(Status::Done)
}

fn man_page(command: &Command) -> String {
    let mut page = Vec::new();
    let man = clap_mangen::Man::new(command.clone()).source(concat!("ttlsim ", env!("CARGO_PKG_VERSION")));
    man.render(&mut page).expect("memory takes any write");
    // Examples keep their line ends.
    String::from_utf8_lossy(&page).replace(".SH EXTRA\n", ".SH EXAMPLES\n.nf\n")
}

fn reference(commands: &[&Command]) -> String {
    let mut text = "# Reference\n\n`ttlsim manual reference` writes this page from the code. \
                    `ttlsim --help` lists the commands, and [metrics.md](metrics.md) defines the terms.\n"
        .to_owned();
    let listed = tables().into_iter().filter(|(topic, _)| matches!(topic, Topic::Metrics | Topic::Causes));
    for Table { title, header, rows, .. } in [flags(commands)].into_iter().chain(listed.map(|(_, table)| table)) {
        let _ = writeln!(text, "\n## {title}\n\n| {} |\n|{}", header.join(" | "), "---|".repeat(header.len()));
        for row in rows {
            let cells: Vec<String> = row.iter().map(|cell| cell.replace('|', "\\|")).collect();
            let _ = writeln!(text, "| `{}` | {} |", cells[0], cells[1..].join(" | ").replace('<', "&lt;"));
        }
    }
    text
}

/// Each flag once, with the commands that take it in that sense.
fn flags(commands: &[&Command]) -> Table {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for command in commands {
        for [flag, meaning] in command.get_arguments().filter_map(describe) {
            match rows.iter_mut().find(|row| row[0] == flag && row[2] == meaning) {
                Some(row) => row[1] += &format!(", {}", command.get_name()),
                None => rows.push(vec![flag, command.get_name().to_owned(), meaning]),
            }
        }
    }
    rows.sort_by(|a, b| a[0].cmp(&b[0]));
    Table {
        title: "Flags".into(),
        header: ["flag", "of", "meaning"].map(String::from).into(),
        rows,
        ..Table::default()
    }
}

fn describe(flag: &Arg) -> Option<[String; 2]> {
    let long = flag.get_long().filter(|&long| long != "help" && !flag.is_hide_set())?;
    let meaning = flag.get_help()?.to_string();
    if !flag.get_action().takes_values() {
        return Some([format!("--{long}"), meaning]);
    }
    let choices: Vec<String> = flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let value = if choices.is_empty() { flag.get_value_names()?[0].to_string() } else { choices.join("|") };
    let default = flag.get_default_values().first().map(|value| format!(" [default: {}]", value.to_string_lossy()));
    Some([format!("--{long} {value}"), meaning + &default.unwrap_or_default()])
}
