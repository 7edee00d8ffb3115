//! What a diagnosed server's model can say of other TTLs and limits, as far as it was checked.

use super::{Diagnosis, Forecast};
use crate::analysis::fit_check::Course;
use crate::diagnosis::Fact;
use crate::experiment::{Executor, check_fit};
use crate::fit::{Fit, TtlCurve};
use crate::metrics::Metric;
use crate::workload::Override;

#[derive(Default)]
pub(crate) struct WhatIf {
    /// The most bytes first.
    pub ttl_curves: Vec<TtlCurve>,
    /// Each `maxmemory`, and the hit ratio that it gives.
    pub by_limit: Vec<(f64, f64)>,
    /// The bytes that the keys need for none to be evicted.
    pub needed: Option<f64>,
}

impl Diagnosis {
    /// Records in the model what it was checked on, and asks it what that allows.
    pub(crate) fn ask_what_if(&mut self, executor: &Executor) -> WhatIf {
        let (seen, Some(fit)) = (&self.seen, &mut self.fit) else { return WhatIf::default() };
        let of_log = seen.is_of_a_log_alone().then(|| check_fit(seen, fit, executor).ok().flatten()).flatten();
        let check = of_log.as_ref().or(self.forecast.as_ref().map(|forecast| &forecast.check));
        fit.checked = check.map(|check| check.vouches_for(fit)).unwrap_or_default();
        let (fit, knows_reads) = (&*fit, fit.checked.hit_ratio && fit.checked.habits);
        WhatIf {
            ttl_curves: if knows_reads { fit.ttl_curves(seen) } else { Vec::new() },
            by_limit: if knows_reads { fit.hit_ratios_by_limit(seen) } else { Vec::new() },
            needed: self.forecast.as_ref().and_then(|forecast| self.need(forecast, executor)),
        }
    }

    /// `None` for a server that is not level, since any limit would only put its trouble off.
    fn need(&self, forecast: &Forecast, executor: &Executor) -> Option<f64> {
        let Fit { checked, .. } = self.fit.as_ref().filter(|fit| fit.checked.memory && !fit.grows())?;
        let mut facts = self.judgement.found().iter().flat_map(|cause| &cause.finding.facts);
        let grows = facts.any(|fact| matches!(fact, Fact::Grows { .. } | Fact::Filled(..)));
        let is_in_doubt = !self.judgement.doubts().is_empty();
        if grows
            || is_in_doubt
            || self.books.trend.is_some_and(|trend| trend.rises())
            || forecast.course().is_some_and(|it| it != Course::Settled)
        {
            return None;
        }
        let with_no_limit = || {
            let unlimited =
                forecast.fitted.with_all(&[Override::remove("server.maxmemory")]).ok().filter(|_| checked.habits)?;
            Forecast::make(unlimited, &self.seen, executor).ok()?.row.summary.get(Metric::MaxmemoryNeeded)
        };
        let is_limited =
            self.seen.readings.as_ref()?.rate(|it| Some(it.evicted? + it.refused.unwrap_or(0.0))) > Some(0.0);
        let modelled =
            forecast.row.summary.get(Metric::MaxmemoryNeeded).filter(|_| !is_limited).or_else(with_no_limit)?;
        let measured = self.seen.readings.as_ref()?.recent().iter().filter_map(|it| Some(it.memory?.keys.0 as f64));
        Some(measured.fold(modelled, f64::max))
            .filter(|&needed| checked.up_to.is_none_or(|most| needed <= most.0 as f64))
    }
}
