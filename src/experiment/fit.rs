//! Fits a workload to a user's input, then runs it to see how near it comes.

use super::{Executor, Run};
use crate::analysis::fit_check::FitCheck;
use crate::analysis::{Cause, observed};
use crate::error::Result;
use crate::expiry::StrategyKind;
use crate::fit::{Draft, InfoFit, Naming, fit_info, fit_snapshot, fit_trace};
use crate::import::{Observed, Survey, is_pipe};
use crate::metrics::{Doubt, Measurements};
use crate::report::{Findings, fit_table, info_table};
use crate::workload::Workload;

/// A comparison that would take minutes is left to the user.
const MOST_REQUESTS: f64 = 2e8;

pub(crate) struct Fit<'a> {
    base: &'a Workload,
    info: Option<(&'a Observed, InfoFit)>,
    /// `None` where INFO is all there is, and too little.
    draft: Option<Draft>,
}

impl<'a> Fit<'a> {
    /// Of `observed`, or else of the snapshot or the trace that `base` names.
    pub(crate) fn new(base: &'a Workload, observed: Option<&'a Observed>, naming: Naming) -> Result<Self> {
        let mut info = observed.map(|observed| (observed, fit_info(base, observed)));
        let draft = match (&mut info, &base.input.snapshot) {
            (Some((_, fit)), _) => fit.draft.take(),
            (None, Some(path)) => Some(fit_snapshot(base, path)?),
            (None, None) => Some(fit_trace(base)?),
        };
        Ok(Self { base, info, draft: draft.map(|draft| draft.named(naming)) })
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
        let mut findings = Findings { title: "Nothing was fitted.".to_owned(), ..Findings::default() };
        if let Some((observed, fit)) = &self.info {
            findings.tables.push(info_table(&observed::figures(observed, fit)));
            findings.causes = Some(observed::causes(observed, fit));
        }
        let Some(draft) = &self.draft else { return Ok(findings) };
        let fitted = Workload::parse("the fitted workload", &draft.to_toml(), &[])?;
        let families = fitted.families.len();
        findings.title = format!("Fitted {families} {} of keys.", if families == 1 { "family" } else { "families" });
        findings.verdict = ["Assumed:".to_owned()].into_iter().chain(draft.assumptions.iter().cloned()).collect();
        findings.notes = [&self.base.notes[..], &draft.notes].concat();
        if self.info.is_none() && !draft.doubts.is_empty() {
            findings.causes = Some(draft.doubts.iter().map(Cause::from).collect());
        }
        let as_traced =
            draft.as_traced.as_ref().map(|text| Workload::parse("the fitted workload", text, &[])).transpose()?;
        match self.check(as_traced.as_ref().unwrap_or(&fitted), executor)? {
            Some(check) => {
                findings.tables.push(fit_table(&check));
                findings.warnings = check.doubts().iter().map(|it| format!("{}: {}", it.why, it.remedy)).collect();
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
        let whole = Run { workload: fitted, setup: fitted.server(), strategy: &strategy, seed: 1 };
        let is_piped = self.base.input.trace.as_deref().is_some_and(is_pipe);
        if is_piped || fitted.expected_requests() > MOST_REQUESTS || executor.admit(whole).is_err() {
            return Ok(None);
        }
        Ok(Some(match (&self.info, Survey::of(self.base)?) {
            (Some((observed, fit)), _) => FitCheck::of_info(observed, fit, &run(fitted)?, fitted.warm_up),
            (None, Some(survey)) => FitCheck::of_snapshot(&survey, &run(fitted)?),
            (None, None) => FitCheck::of_trace(&run(self.base)?, &run(fitted)?),
        }))
    }
}
