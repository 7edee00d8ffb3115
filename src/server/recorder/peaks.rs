//! The highest that memory, stale bytes and RSS came: between each two samples, and since the warm-up.

use super::Recorder;
use crate::metrics::{Figures, Metric, Sample};
use crate::server::store::Store;
use crate::units::{Bytes, Nanos};

/// A last quarter that peaks this much higher than the rest has not levelled off.
const STILL_RISING: f64 = 1.02;

/// Since the warm-up.
#[derive(Debug, Default)]
pub(super) struct Peaks {
    memory: Bytes,
    /// Memory less the stale keys'.
    live: Bytes,
    stale: Bytes,
    stale_by_family: Vec<Bytes>,
    rss: Option<Bytes>,
}

impl Recorder {
    /// Cron's part, before the cycle frees anything.
    #[inline]
    pub(super) fn look_for_peaks(&mut self, store: &mut Store, now: Nanos) {
        store.measure_memory_if_written();
        let memory = std::mem::take(&mut store.high_water.since_tick);
        if memory > Bytes(0) {
            let rss = store.rss_with(now, memory);
            (self.peaks.memory, self.peaks.rss) = (self.peaks.memory.max(memory), self.peaks.rss.max(rss));
            self.coming.rss_peak = self.coming.rss_peak.max(rss.map(|rss| rss.0));
            store.keyspace.stale_history().look_at_memory(now, memory);
        }
        if store
            .keyspace
            .stale_history()
            .keys_paid_for()
            .is_some_and(|keys| keys >= store.keyspace.counts().with_deadline)
        {
            self.settle_peaks(store);
        }
    }

    /// Forgets all that came before `at`.
    pub(super) fn restart_peaks(&mut self, store: &mut Store, at: Nanos) {
        self.look_at_everything(store, at);
        self.peaks = Peaks::default();
        store.measure_memory();
        self.look_for_peaks(store, at);
    }

    fn look_at_everything(&mut self, store: &mut Store, at: Nanos) {
        store.measure_memory();
        self.look_for_peaks(store, at);
        self.settle_peaks(store);
    }

    #[cold]
    fn settle_peaks(&mut self, store: &mut Store) {
        let (looks, by_family) = store.keyspace.settle_stale_history();
        let mut index = looks.first().map_or(0, |first| self.samples.partition_point(|it| it.at < first.at.into()));
        for look in looks {
            index += self.samples[index..].iter().take_while(|sample| sample.at < look.at.into()).count();
            let sample = self.samples.get_mut(index).unwrap_or(&mut self.coming);
            sample.stale_bytes_peak = sample.stale_bytes_peak.max(Some(look.stale.0));
            self.peaks.stale = self.peaks.stale.max(look.stale);
            self.peaks.live = self.peaks.live.max(Bytes(look.memory.0.saturating_sub(look.stale.0)));
        }
        let peaks = &mut self.peaks.stale_by_family;
        peaks.resize(peaks.len().max(by_family.len()), Bytes(0));
        peaks.iter_mut().zip(by_family).for_each(|(peak, found)| *peak = found.max(*peak));
    }

    /// Gives a new sample the peaks since the last. Those of stale bytes may be raised when they are settled.
    pub(super) fn add_peaks(&mut self, store: &mut Store, sample: &mut Sample) {
        store.measure_memory_if_written();
        let memory = std::mem::take(&mut store.high_water.since_sample).0.max(sample.used_memory);
        (sample.used_memory_peak, sample.stale_bytes_peak, sample.rss_peak) =
            (Some(memory), Some(sample.stale_bytes), sample.rss);
        sample.keep_peaks_of(&std::mem::take(&mut self.coming));
    }

    /// After the last sample. `is_unlimited` if nothing was evicted or refused, so that the run shows the limit that it needs.
    pub(super) fn close_peaks(&mut self, store: &mut Store, end: Nanos, is_unlimited: bool) -> (Figures, Vec<Bytes>) {
        self.look_at_everything(store, end);
        let (Peaks { memory, live, stale, stale_by_family, rss }, mut figures) =
            (std::mem::take(&mut self.peaks), Figures::default());
        figures.set_count(Metric::UsedMemoryPeak, memory.0);
        figures.set_count(Metric::StaleBytesPeak, stale.0);
        let measured = &self.samples[self.samples.partition_point(|sample| sample.at <= self.warm_up)..];
        // RSS is looked at only at ticks, so a sample between two may have met more.
        let rss = measured.iter().map(|sample| sample.rss).fold(rss.map(|rss| rss.0), Option::max);
        figures.set(Metric::RssPeak, rss.map(|rss| rss as f64));
        if is_unlimited {
            let peak = |samples: &[Sample]| {
                samples.iter().filter_map(|sample| sample.used_memory_peak).max().unwrap_or(0) as f64
            };
            let (earlier, last_quarter) = measured.split_at(measured.len() * 3 / 4);
            figures.set_count(Metric::MaxmemoryNeeded, memory.0);
            figures.set_count(Metric::MaxmemoryForStale, (memory - live).0);
            figures.set_flag(Metric::NeedIsLowerBound, peak(last_quarter) > peak(earlier) * STILL_RISING);
        }
        (figures, stale_by_family)
    }
}
