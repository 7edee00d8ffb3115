//! Fits a workload to a user's input, then runs it to see how near it comes.

use super::{Executor, screening};
use crate::analysis::diagnose::measured_causes;
use crate::analysis::fit_check::FitCheck;
use crate::analysis::{Cause, observed};
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::fit::{Draft, Evidence, InfoFit, Naming, fit_info, fit_snapshot, fit_trace};
use crate::import::{Observed, Survey, is_pipe};
use crate::metrics::{Doubt, Measurements, Unit};
use crate::report::{Findings, fit_table, info_table};
use crate::simulation::{Run, scale_within, work_of};
use crate::units::Scale;
use crate::workload::Workload;

/// In requests: what a comparison aims at, and past which it is left to the user.
const WANTED_WORK: f64 = 3e7;
const MOST_WORK: f64 = 2e8;

pub(crate) struct Fit<'a> {
    base: &'a Workload,
    info: Option<(Observed, InfoFit)>,
    /// `None` where INFO is all there is, and too little.
    draft: Option<Draft>,
    /// `None` for a dump or a trace alone that leaves no doubt: `run` judges those.
    causes: Option<Vec<Cause>>,
    disagreements: Vec<String>,
}

impl<'a> Fit<'a> {
    /// Of `observed`, and of the snapshot and the trace that `base` names.
    pub(crate) fn new(base: &'a Workload, observed: Option<Observed>, naming: Naming) -> Result<Self> {
        let alone = |draft: Draft| {
            let causes = Some(draft.doubts.iter().map(Cause::from).collect()).filter(|_| !draft.doubts.is_empty());
            Self { base, info: None, draft: Some(draft), causes, disagreements: Vec::new() }
        };
        let fit = match (observed, &base.input.snapshot, &base.input.trace) {
            (None, Some(path), None) => alone(fit_snapshot(base, path)?),
            (None, None, _) => alone(fit_trace(base)?),
            (Some(observed), None, None) => {
                let mut fit = fit_info(base, &observed);
                let (draft, causes) = (fit.draft.take(), Some(observed::causes(&observed, &fit)));
                Self { base, info: Some((observed, fit)), draft, causes, disagreements: Vec::new() }
            }
            (observed, ..) => {
                let evidence = Evidence::merge(base, observed.as_ref(), None)?;
                let mut causes = measured_causes(&evidence, base);
                Cause::rank(&mut causes);
                let Evidence { info, mut draft, disagreements, .. } = evidence;
                draft.iter_mut().for_each(|draft| draft.as_traced = None);
                // Finding nothing now is no all-clear: that takes a run.
                Self { base, info, draft, causes: Some(causes).filter(|it| !it.is_empty()), disagreements }
            }
        };
        Ok(Self { draft: fit.draft.map(|draft| draft.named(naming)), ..fit })
    }

    /// The workload file.
    pub(crate) fn text(&self) -> Option<String> {
        self.draft.as_ref().map(Draft::to_toml)
    }

    /// Why there is no file.
    pub(crate) fn obstacle(&self) -> Option<&Doubt> {
        self.info.as_ref().filter(|_| self.draft.is_none())?.1.doubts.first()
    }

    /// What the input shows, and how near the fit comes to it.
    pub(crate) fn findings(&self, executor: &Executor) -> Result<Findings> {
        let mut findings = Findings {
            title: "Nothing was fitted.".to_owned(),
            tables: self.info.iter().map(|(observed, fit)| info_table(&observed::figures(observed, fit))).collect(),
            causes: self.causes.clone(),
            warnings: self.disagreements.clone(),
            ..Findings::default()
        };
        let Some(draft) = &self.draft else { return Ok(findings) };
        let fitted = Workload::parse("the fitted workload", &draft.to_toml(), &[])?;
        let families = fitted.families.len();
        findings.title = format!("Fitted {families} {} of keys.", if families == 1 { "family" } else { "families" });
        findings.verdict = ["Assumed:".to_owned()].into_iter().chain(draft.assumptions.iter().cloned()).collect();
        findings.notes = [&self.base.notes[..], &draft.notes].concat();
        let as_traced =
            draft.as_traced.as_ref().map(|text| Workload::parse("the fitted workload", text, &[])).transpose()?;
        match self.check(as_traced.as_ref().unwrap_or(&fitted), executor)? {
            Some(check) => {
                findings.tables.push(fit_table(&check));
                findings.warnings =
                    check.doubts().iter().map(|it| format!("{}: {}", it.words().why, it.words().remedy)).collect();
            }
            None => findings.warnings.push(
                "the fit was not checked against its input, which is a pipe or too large to run here at once".into(),
            ),
        }
        Ok(findings)
    }

    /// Under `combined` expiry, as a real server has.
    fn check(&self, fitted: &Workload, executor: &Executor) -> Result<Option<FitCheck>> {
        let strategy = StrategyKind::named("combined")?;
        let run = |workload: &'_ Workload| -> Result<Measurements> {
            executor.expect(1);
            let runs = [Run { workload, setup: workload.server(), strategy: &strategy, seed: 1 }];
            Ok(executor.execute(&runs, |_, measured| Ok(measured))?.remove(0))
        };
        let is_replayed = self.info.is_none() && self.base.input.snapshot.is_none();
        let fitted = &screening(fitted, if is_replayed { Scale::EXACT } else { scale_within(fitted, WANTED_WORK, 1) })?;
        let whole = Run { workload: fitted, setup: fitted.server(), strategy: &strategy, seed: 1 };
        let is_piped = is_replayed && self.base.input.trace.as_deref().is_some_and(is_pipe);
        if is_piped || work_of(fitted) > MOST_WORK || executor.admit(whole).is_err() {
            return Ok(None);
        }
        Ok(Some(match (Survey::of(self.base)?, &self.info) {
            (Some(survey), _) => FitCheck::of_snapshot(&survey, &run(fitted)?),
            (None, Some((observed, fit))) => {
                let mut check = FitCheck::of_info(observed, fit, &run(fitted)?, fitted.warm_up);
                // A log gives the sizes that INFO's own fit guesses at.
                check.pairs.retain(|pair| self.base.input.trace.is_none() || pair.unit != Unit::Bytes);
                check
            }
            (None, None) => FitCheck::of_trace(&run(self.base)?, &run(fitted)?),
        }))
    }
}
