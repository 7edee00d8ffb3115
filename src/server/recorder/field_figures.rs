//! The samples and figures of hash fields. A run that has none leaves them undefined.

use super::{Closing, Recorder};
use crate::fields::{StaleFieldTotals, StaleFields};
use crate::metrics::{Figures, Metric};
use crate::server::store::Store;
use crate::units::Nanos;

impl Recorder {
    /// Completes the sample that was just taken.
    pub(super) fn add_fields_to_sample(&mut self, store: &Store, stale: Option<StaleFields>) {
        if let (Some(sample), Some(fields), Some(stale)) = (self.samples.last_mut(), store.fields.get(), stale) {
            sample.fields = Some(fields.with_deadline());
            (sample.stale_fields, sample.stale_field_bytes) = (Some(stale.fields), Some(stale.bytes));
        }
    }

    pub(super) fn close_books_with_fields(&mut self, store: &mut Store, end: Nanos) -> Closing {
        let expired = store.tally.expired_fields;
        let mut closing = self.close_books(store, end);
        let Some(fields) = store.fields.get() else { return closing };
        if let Some(last) = closing.samples.last_mut().filter(|last| last.fields.is_none()) {
            let stale = fields.stale_at(end);
            last.fields = Some(fields.with_deadline());
            (last.stale_fields, last.stale_field_bytes) = (Some(stale.fields), Some(stale.bytes));
        }
        // Before the run's first field, there were none.
        for sample in closing.samples.iter_mut().take_while(|sample| sample.fields.is_none()) {
            (sample.fields, sample.stale_fields, sample.stale_field_bytes) = (Some(0), Some(0), Some(0));
        }
        let span = end.saturating_sub(self.warm_up).0 as f64;
        let set_means = |figures: &mut Figures, totals: StaleFieldTotals| {
            figures.set(Metric::StaleFieldsMean, totals.field_nanos as f64 / span);
            figures.set(Metric::StaleFieldBytesMean, totals.byte_nanos as f64 / span);
        };
        let families = fields.stale_totals(end);
        set_means(&mut closing.summary, families.iter().flatten().copied().sum());
        closing.summary.set_count(Metric::ExpiredFields, expired);
        let figure = |metric| closing.summary.get(metric).unwrap_or(0.0);
        let stale = figure(Metric::StaleBytesMean) + figure(Metric::StaleFieldBytesMean);
        let share = stale / figure(Metric::UsedMemoryMean).max(stale);
        closing.summary.set(Metric::StaleShare, share);
        for (figures, totals) in closing.families.iter_mut().zip(families) {
            totals.into_iter().for_each(|totals| set_means(figures, totals));
        }
        closing
    }
}
