//! `diagnose --history`.

use std::path::Path;

use crate::error::{Problem, Result};
use crate::import::Observed;
use crate::observe::{Network, Observation, Target, last_readings};
use crate::watch::{Kept, Subject, unix_time};
use crate::workload::Override;

pub(super) struct GivenHistory<'a> {
    path: &'a Path,
    kept: Kept,
}

impl<'a> GivenHistory<'a> {
    pub(super) fn read(path: &'a Path) -> Result<Self> {
        Ok(Self { path, kept: Kept::read(path)? })
    }

    /// Refuses the history of another server before any key is looked at.
    pub(super) fn check(&self, target: &Target) -> Result<Subject> {
        let subject = Subject::of(target, Some(Network::open(target)?));
        self.kept.check(&subject, self.path).map(|()| subject)
    }

    /// `given` is the server that the user named.
    pub(super) fn join(&self, servers: &mut [Observation], given: &Subject) {
        for seen in servers {
            let node = Subject { address: seen.address().unwrap_or_default().to_owned(), run_id: None };
            seen.join(self.kept.past_of(if node.address == given.address { given } else { &node }), unix_time());
        }
    }

    /// Each server as the history last saw it. `observe` adds any other sources to its last readings and settings.
    pub(super) fn recall(
        &self,
        observe: impl Fn(&Observed, &[Override]) -> Result<Observation>,
    ) -> Result<Vec<Observation>> {
        let (place, mut servers) = (self.path.display().to_string(), Vec::new());
        for past in self.kept.latest() {
            if let Some(readings) = last_readings(past, &place)? {
                let settings = past.iter().rev().find_map(|record| record.detail.as_ref()?.settings.as_ref());
                let setting = |(name, value): (_, &String)| Override::text(&format!("server.{name}"), value, &place);
                // What INFO shows is later than the last look.
                let settings = settings.into_iter().flatten().map(setting).chain(readings.overrides());
                let mut seen = observe(&readings, &Vec::from_iter(settings))?;
                seen.join(past.clone(), unix_time());
                servers.push(seen);
            }
        }
        let empty = Problem::new("this history has no record yet", "let the watch reach its server, or add --url");
        if servers.is_empty() { Err(empty.at(place)) } else { Ok(servers) }
    }
}
