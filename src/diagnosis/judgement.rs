//! Holds signs against every rule, and joins what several sources, models or primaries show.

use super::books::Books;
use super::cause::{Cause, Scope};
use super::causes::CauseKind;
use super::fact::Fact;
use super::severity::Severity;
use super::signs::Signs;
use super::trend::Trend;
use crate::analysis::{Group, lead};
use crate::metrics::doubt::{DiagnosisDoubt, Doubt};
use crate::observe::{Observation, Range};

#[derive(Debug, Clone, Default)]
pub(crate) struct Judgement {
    /// The most harmful first, with no doubt among them.
    found: Vec<Cause>,
    pub ruled_out: Vec<CauseKind>,
    /// What a lesser source shows, and a better one rules out.
    pub overruled: Vec<Cause>,
    doubts: Vec<Doubt>,
    lesser_doubts: Vec<Doubt>,
}

impl Judgement {
    pub(crate) fn of(signs: &Signs) -> Self {
        let (doubts, lesser_doubts) = (signs.doubts.clone(), signs.lesser_doubts.clone());
        let mut judgement = Self { doubts, lesser_doubts, ..Self::default() };
        for &kind in CauseKind::ALL {
            match (kind.rule().find)(signs) {
                Some(mut finding) => {
                    finding
                        .remedies
                        .retain(|remedy| remedy.needs().iter().all(|name| !signs.closed.iter().any(|it| it == name)));
                    judgement.found.push(Cause { kind, finding, scope: Scope::Whole });
                }
                None if (kind.rule().sees)(signs) => judgement.ruled_out.push(kind),
                None => {}
            }
        }
        Cause::rank(&mut judgement.found);
        judgement
    }

    /// Of a dump that came with no traffic. Its `forecast` has an idle server, which no user has, so that counts only for
    /// its doubts.
    pub(crate) fn of_idle_dump(dump: &Observation, forecast: Group) -> Self {
        let mut judgement = Self::of(&Signs::of_observation(dump));
        forecast
            .first()
            .doubts
            .iter()
            .cloned()
            .chain([DiagnosisDoubt::NoTraffic.into()])
            .for_each(|it| judgement.doubt(it));
        judgement
    }

    /// Takes the causes that a lesser source shows, where this one could not see.
    pub(crate) fn add(&mut self, lesser: impl IntoIterator<Item = Cause>) {
        for cause in lesser {
            if self.ruled_out.contains(&cause.kind) {
                self.overruled.push(cause);
            } else if let Some(known) = self.found.iter_mut().find(|known| known.kind == cause.kind) {
                known.finding.family = known.finding.family.take().or(cause.finding.family);
            } else {
                self.found.push(cause);
            }
        }
        Cause::rank(&mut self.found);
    }

    /// With a history alone, takes the causes that its last look found and its records cannot show.
    pub(crate) fn recall(&mut self, seen: &Observation) {
        let detail = seen.past.last().and_then(|record| record.detail.as_ref()).filter(|_| seen.is_recalled());
        let recalled = Vec::from_iter(detail.iter().flat_map(|detail| &detail.causes).filter_map(Cause::recalled));
        // The last readings alone take stale keys that pile up for growth. The look could tell them apart.
        let had = |kind| recalled.iter().any(|cause| cause.kind == kind);
        if had(CauseKind::StaleKeys) && !had(CauseKind::Growth) {
            let is_by_history = |cause: &Cause| cause.finding.facts.iter().any(|it| matches!(it, Fact::ByHistory(_)));
            let mistaken = self.found.extract_if(.., |it| it.kind == CauseKind::Growth && !is_by_history(it));
            self.ruled_out.extend(mistaken.map(|cause| cause.kind));
        }
        for cause in recalled {
            self.ruled_out.retain(|&kind| kind != cause.kind);
            // The look saw new keys come, so it knew their prefix better.
            let known =
                self.found.iter_mut().filter(|known| known.kind == cause.kind && cause.finding.family.is_some());
            known.for_each(|known| known.finding.family = None);
            if cause.kind != CauseKind::CannotTell || self.doubts().is_empty() {
                self.add([cause]);
            }
        }
    }

    pub(crate) fn doubt(&mut self, doubt: Doubt) {
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    pub(crate) fn found(&self) -> &[Cause] {
        &self.found
    }

    pub(crate) fn has(&self, kind: CauseKind) -> bool {
        self.found.iter().any(|cause| cause.kind == kind)
    }

    pub(crate) fn is_worth_fixing(&self, kind: CauseKind) -> bool {
        self.found.iter().any(|cause| cause.kind == kind && cause.finding.severity > Severity::Minor)
    }

    /// The causes that could be neither found nor ruled out.
    pub(crate) fn unseen(&self) -> impl Iterator<Item = CauseKind> {
        let is_known = |kind| kind == CauseKind::CannotTell || self.has(kind) || self.ruled_out.contains(&kind);
        CauseKind::ALL.iter().copied().filter(move |&kind| !is_known(kind))
    }

    pub(crate) fn doubts(&self) -> &[Doubt] {
        let is_quiet = self.found.iter().all(|cause| cause.finding.severity == Severity::Minor);
        if is_quiet && self.doubts.is_empty() { &self.lesser_doubts } else { &self.doubts }
    }

    /// The server's books, with where its causes take them.
    pub(crate) fn books(&self, seen: &Observation) -> Books {
        /// A pace that rests on a few keys is known to within about this factor.
        const ROUGHLY: f64 = 2.0;
        const NEAR: f64 = 0.3;
        let mut books = Books::of(seen);
        let facts = || self.found.iter().flat_map(|cause| &cause.finding.facts);
        let pace = |fact: &Fact| match *fact {
            Fact::Grows { bytes_a_second, .. } => bytes_a_second,
            Fact::OthersGrow(rate) => Some(rate),
            _ => None,
        };
        let named: f64 = facts().filter_map(pace).sum();
        // A history's total has the wave in it, and lags behind a growth that has just begun.
        let steady_for = facts().find_map(|fact| if let Fact::ByHistory(span) = *fact { Some(span) } else { None });
        let by_history = steady_for.is_some();
        let is_near = |trend: &Trend| trend.rises() && (1.0 - NEAR..1.0 + NEAR).contains(&(trend.rate.likely / named));
        let of_past = Trend::of_past(seen).filter(|trend| named == 0.0 || is_near(trend));
        books.trend = of_past.or(books.trend);
        // A slow leak is lost in the swing of the total, or has a passing rise added to it.
        let is_worse =
            |trend: &&mut Trend| named > 0.0 && if by_history { !is_near(trend) } else { !trend.is_precise() };
        if let Some(trend) = books.trend.as_mut().filter(is_worse) {
            let (mut low, mut high) = (named / ROUGHLY, named * ROUGHLY);
            if is_near(trend) && (trend.rate.low..trend.rate.high).contains(&named) {
                (low, high) = (trend.rate.low, trend.rate.high);
            }
            *trend = Trend { rate: Range { low, likely: named, high }, seconds: steady_for.unwrap_or(trend.seconds) };
        }
        // The total's trend may have a passing rise in it, or a daily wave, so it is the causes that are believed.
        books.full_in = facts()
            .filter_map(|fact| match *fact {
                Fact::Refuses { .. } => Some(0.0),
                Fact::FullIn(time) => Some(time),
                _ => None,
            })
            .reduce(f64::min);
        books
    }

    /// With a `cannot-tell` for each doubt. It is empty only for an all-clear.
    pub(crate) fn causes(&self) -> Vec<Cause> {
        self.found.iter().cloned().chain(self.doubts().iter().map(Cause::from)).collect()
    }
}

/// Of runs that differ only in their seed.
pub(crate) fn causes(group: Group) -> Vec<Cause> {
    Judgement::of(&Signs::of_runs(group)).causes()
}

/// The lead's causes, and those that only another model shows under its strategy. An all-clear is then every model's.
pub(crate) fn causes_of_all_models(groups: &[Group]) -> Vec<Cause> {
    let (lead, mut all) = (lead(groups).first(), causes(lead(groups)));
    for &group in groups.iter().filter(|it| it.first().strategy == lead.strategy && it.first().model != lead.model) {
        for cause in causes(group) {
            if all.iter().all(|known| known.kind != cause.kind) {
                all.push(Cause { scope: Scope::Model(group.first().model.clone()), ..cause });
            }
        }
    }
    Cause::rank(&mut all);
    all
}

/// Of each primary's causes, by its address: one of each kind and prefix, with the figures of the worst.
pub(crate) fn causes_of_primaries(primaries: &[(String, Vec<Cause>)]) -> Vec<Cause> {
    if let [(_, causes)] = primaries {
        return causes.clone();
    }
    let is_alike = |a: &Cause, b: &Cause| {
        let are_one_doubt = a.doubt().zip(b.doubt()).is_none_or(|(a, b)| a.is_of_one_kind_with(b));
        (a.kind, &a.finding.family) == (b.kind, &b.finding.family) && are_one_doubt
    };
    let mut each: Vec<_> =
        primaries.iter().flat_map(|(address, all)| all.iter().map(move |it| (address, it))).collect();
    each.sort_by(|a, b| b.1.finding.harm.total_cmp(a.1.finding.harm));
    let mut merged: Vec<Cause> = Vec::new();
    for &(address, cause) in &each {
        if !merged.iter().any(|known| is_alike(known, cause)) {
            let among = primaries.iter().filter(|(_, all)| all.iter().any(|other| is_alike(other, cause))).count();
            let scope = Scope::Primary { address: address.clone(), among, all: primaries.len() };
            merged.push(Cause { scope, ..cause.clone() });
        }
    }
    Cause::rank(&mut merged);
    merged
}
