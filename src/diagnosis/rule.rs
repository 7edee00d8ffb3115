//! What each file of `causes/` gives.

use super::fact::{Fact, Holder};
use super::harm::Harm;
use super::libraries::{Pile, cures};
use super::remedy::Remedy;
use super::severity::Severity;
use super::signs::{DAY, Held, Signs};

pub(super) struct Rule {
    pub name: &'static str,
    pub trouble: &'static str,
    /// For `ttlsim list causes` and the manual.
    pub explanation: &'static str,
    /// The strain that it is an effect of, if any.
    pub comes_of: Option<Strain>,
    /// Whether the signs could show it. If they could and do not, it is ruled out.
    pub sees: fn(&Signs) -> bool,
    pub find: fn(&Signs) -> Option<Finding>,
}

/// How one cause brings about another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strain {
    FullMemory,
    LongCycles,
    Holes,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Finding {
    pub family: Option<String>,
    pub facts: Vec<Fact>,
    /// The best first. Never something that is in force already.
    pub remedies: Vec<Remedy>,
    pub harm: Harm,
    pub severity: Severity,
    pub brings: Option<Strain>,
}

impl Finding {
    pub(super) fn new(family: Option<&String>, harm: Harm) -> Self {
        Self { family: family.cloned(), harm, ..Self::default() }
    }

    pub(super) fn stating(mut self, fact: impl Into<Option<Fact>>) -> Self {
        self.facts.extend(fact.into());
        self
    }

    pub(super) fn or_try(mut self, remedy: impl Into<Option<Remedy>>) -> Self {
        self.remedies.extend(remedy.into());
        self
    }

    /// The `usual` remedy, or what the library that wrote the keys has for it.
    pub(super) fn or_cure(mut self, pile: Pile, usual: Remedy) -> Self {
        self.remedies.extend(cures(self.family.as_ref(), pile, usual));
        self
    }

    pub(super) fn at_least(self, severity: Option<Severity>) -> Self {
        Self { severity: severity.map_or(self.severity, |it| it.max(self.severity)), ..self }
    }

    pub(super) fn at_most(self, severity: Option<Severity>) -> Self {
        Self { severity: severity.map_or(self.severity, |it| it.min(self.severity)), ..self }
    }

    /// For what holds memory to no purpose: on a full server, much of it is why keys and writes are lost.
    pub(super) fn filling(self, held: Held, signs: &Signs) -> Self {
        const MUCH: f64 = 0.25;
        self.bringing(Strain::FullMemory, signs.is_crowded() && held.share() >= MUCH)
    }

    /// For what grows by so many bytes a second, beside the keys, on a server that uses so much `memory`.
    pub(super) fn growing(self, bytes_a_second: Option<f64>, memory: f64, signs: &Signs) -> Self {
        let room = signs.room_beside(memory).filter(|_| !signs.is_crowded());
        self.stating(bytes_a_second.map(|_| Fact::Grows { holder: Holder::TheSame, bytes_a_second, keys: None }))
            .full_in(room.zip(bytes_a_second).map(|(room, rate)| room / rate).filter(|&seconds| seconds > 0.0))
    }

    /// For what reaches `maxmemory` in so many seconds.
    pub(super) fn full_in(self, seconds: Option<f64>) -> Self {
        self.stating(seconds.map(Fact::FullIn)).at_least(seconds.filter(|&it| it < DAY).map(|_| Severity::Urgent))
    }

    pub(super) fn bringing(self, strain: Strain, applies: bool) -> Self {
        Self { brings: applies.then_some(strain), ..self }
    }
}

impl Signs {
    pub(super) fn raise_hz(&self) -> Option<Remedy> {
        /// Above this, cron itself costs more than most would pay.
        const HIGH_HZ: u64 = 100;
        (self.setup.hz < HIGH_HZ).then_some(Remedy::RaiseHz { from: self.setup.hz })
    }

    pub(super) fn raise_maxmemory(&self) -> Remedy {
        Remedy::RaiseMaxmemory(self.needed.filter(|need| Some(need.bytes) > self.limit()))
    }

    /// What is left of the limit, if anything.
    pub(super) fn room_beside(&self, bytes: f64) -> Option<f64> {
        Some(self.limit()? - bytes).filter(|&room| room > 0.0)
    }

    /// As the user set it.
    pub(super) fn whole_limit(&self) -> Option<f64> {
        self.limit().map(|limit| limit + self.setup.overhead as f64)
    }

    pub(super) fn limit(&self) -> Option<f64> {
        self.setup.maxmemory.map(|limit| limit as f64)
    }
}
