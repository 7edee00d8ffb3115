//! What a replay leaves out of a trace, and whether that can change its answer.

use std::collections::BTreeMap;

use crate::error::excerpt;
pub(super) use crate::metrics::doubt::Distortion;
use crate::metrics::doubt::{Doubt, InputDoubt};

const MOST_NAMES: usize = 20;

/// Why a command is not replayed as the server ran it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    /// SCAN and its kin, which change no live key.
    WalksKeys,
    /// The server refused it, or would have.
    Refused,
    /// It changes a collection that is known only by its size, which stays.
    KeepsSize,
    Distorts(Distortion),
}

#[derive(Default)]
pub(super) struct Omissions {
    /// How often each command was left out.
    commands: BTreeMap<Omission, BTreeMap<String, u64>>,
    /// Commands that name no key.
    pub keyless: u64,
    /// Lines that are no requests: titles, comments, repeated headers.
    pub passed_over: u64,
    /// The number of a last line that ends too soon.
    pub cut_line: Option<u64>,
}

impl Omissions {
    pub(super) fn add(&mut self, omission: Omission, command: &[u8], count: u64) {
        let names = self.commands.entry(omission).or_default();
        let name = excerpt(&String::from_utf8_lossy(command).to_uppercase());
        let is_listed = names.len() < MOST_NAMES || names.contains_key(&name);
        *names.entry(if is_listed { name } else { "others".to_owned() }).or_default() += count;
    }

    fn lists(&self) -> impl Iterator<Item = (Omission, String)> {
        self.commands.iter().map(|(&omission, names)| {
            let counts: Vec<_> = names.iter().map(|(name, count)| format!("{name} ({count})")).collect();
            (omission, counts.join(", "))
        })
    }

    /// A sentence for each reason that commands were left out.
    pub(super) fn command_notes(&self) -> impl Iterator<Item = String> {
        self.lists().map(|(omission, list)| match omission {
            Omission::WalksKeys => format!("commands not modelled, and left out: {list}; those may delete stale keys"),
            Omission::Refused => format!("commands that a server refuses, left out: {list}"),
            Omission::KeepsSize => {
                format!("commands on collections whose members are not known, and whose size stays: {list}")
            }
            Omission::Distorts(_) => format!("commands not modelled, and left out: {list}"),
        })
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let counted = |count: u64, what: &str| (count > 0).then(|| format!("{what}: {count}"));
        let others = [
            counted(self.keyless, "commands that name no key, such as PING or MULTI, left out"),
            counted(self.passed_over, "lines that are not requests, passed over"),
            self.cut_line.map(|number| format!("the last line, number {number}, is cut off, and was skipped")),
        ];
        self.command_notes().chain(others.into_iter().flatten())
    }

    pub(super) fn doubts(&self) -> Vec<Doubt> {
        let doubt = |(&omission, names): (&Omission, &BTreeMap<String, u64>)| {
            let Omission::Distorts(distortion) = omission else { return None };
            Some(InputDoubt::Unreplayed { distortion, commands: names.clone().into_iter().collect() }.into())
        };
        self.commands.iter().filter_map(doubt).collect()
    }
}
