//! What a run's samples show and its means hide.

use serde::{Deserialize, Serialize};

use super::leak::Leak;
use crate::metrics::{Measurements, Metric, Sample};
use crate::workload::Workload;

/// A table is shrunk below a tenth full, so even two sparse ones take less than this for each key.
const MOST_TABLE_BYTES_A_KEY: u64 = 256;

/// "Late" is the last quarter of the measured time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trends {
    pub measured_seconds: f64,
    pub stale_bytes: f64,
    pub late_memory: f64,
    /// The median, which a passing burst does not move.
    pub late_stale_bytes: f64,
    /// Zero unless memory that no deadline frees was still growing at the end.
    pub no_ttl_bytes_a_second: f64,
    /// The family that grows most, and its keys a second, where that is known free of chance.
    pub expected_leak: Option<(String, f64)>,
    /// Since time zero, the warm-up included.
    pub no_ttl_bytes_added: f64,
    pub no_ttl_bytes_end: f64,
    /// In arrays that wait for a rehash or a shrink.
    pub spare_table_bytes: f64,
    /// The least of that in any late sample: what is stuck.
    pub late_spare_table_bytes: f64,
    /// Evictions, over the usual number, in the moments when a table grew.
    pub evicted_for_tables: f64,
    /// The most keys that came due between two samples, as a multiple of the mean.
    pub burst_ratio: f64,
    pub fields: f64,
    pub late_fields: f64,
    pub late_stale_fields: f64,
    /// Resident memory at the end, once freed pages have gone back, if it was simulated.
    pub rss_end: Option<f64>,
    pub memory_end: f64,
    pub keys_with_deadline_end: f64,
    /// Large keys at the end, their bytes, and the family with the most of those.
    pub large_keys: f64,
    pub large_bytes: f64,
    pub large_family: Option<String>,
}

impl Trends {
    /// `measured` are those of the run's samples that follow the warm-up.
    pub(in crate::analysis) fn of(workload: &Workload, run: &Measurements, measured: &[Sample]) -> Self {
        let (Some(first), Some(last)) = (measured.first(), measured.last()) else { return Self::default() };
        let late = &measured[measured.len() - measured.len().div_ceil(4)..];
        let leak = Leak::of(workload, run.summary.get(Metric::Scale).unwrap_or(1.0), measured);
        let largest = run.families.iter().zip(&run.large_keys).max_by_key(|(_, large)| large.1);
        Self {
            measured_seconds: (last.at - first.at).as_secs_f64(),
            stale_bytes: mean(measured, |sample| sample.stale_bytes),
            late_memory: mean(late, |sample| sample.used_memory),
            late_stale_bytes: median(late, |sample| sample.stale_bytes),
            no_ttl_bytes_a_second: leak.bytes_a_second,
            expected_leak: leak.expected,
            no_ttl_bytes_added: last.no_ttl_bytes as f64 - run.samples[0].no_ttl_bytes as f64,
            no_ttl_bytes_end: last.no_ttl_bytes as f64,
            spare_table_bytes: mean(measured, spare_table_bytes),
            late_spare_table_bytes: late.iter().map(spare_table_bytes).min().unwrap_or(0) as f64,
            evicted_for_tables: evicted_for_tables(measured) as f64,
            burst_ratio: burst_ratio(measured),
            fields: mean(measured, |sample| sample.fields.unwrap_or(0)),
            late_fields: mean(late, |sample| sample.fields.unwrap_or(0)),
            late_stale_fields: mean(late, |sample| sample.stale_fields.unwrap_or(0)),
            rss_end: run.lasting_rss.map(|rss| rss.0 as f64),
            memory_end: last.used_memory as f64,
            keys_with_deadline_end: last.keys_with_deadline as f64,
            large_keys: run.large_keys.iter().map(|&(keys, _)| keys as f64).sum(),
            large_bytes: run.large_keys.iter().map(|&(_, bytes)| bytes.0 as f64).sum(),
            large_family: largest.filter(|(_, large)| large.0 > 0).map(|(family, _)| family.name.clone()),
        }
    }
}

fn mean(samples: &[Sample], value: fn(&Sample) -> u64) -> f64 {
    samples.iter().map(|sample| value(sample) as f64).sum::<f64>() / samples.len() as f64
}

fn median(samples: &[Sample], value: fn(&Sample) -> u64) -> f64 {
    let mut values: Vec<u64> = samples.iter().map(value).collect();
    *values.select_nth_unstable(samples.len() / 2).1 as f64
}

fn spare_table_bytes(sample: &Sample) -> u64 {
    sample.rehash_bytes.max(sample.table_bytes.saturating_sub(sample.keys * MOST_TABLE_BYTES_A_KEY))
}

fn burst_ratio(samples: &[Sample]) -> f64 {
    let come_due = |sample: &Sample| sample.stale_keys + sample.expired_keys;
    let steps = || samples.windows(2).map(|pair| come_due(&pair[1]).saturating_sub(come_due(&pair[0])));
    steps().max().unwrap_or(0) as f64 * steps().len() as f64 / steps().sum::<u64>().max(1) as f64
}

fn evicted_for_tables(samples: &[Sample]) -> u64 {
    let evicted = |pair: &[Sample]| pair[1].evicted_keys.saturating_sub(pair[0].evicted_keys);
    let grew = |pair: &&[Sample]| pair[1].table_bytes > pair[0].table_bytes + pair[0].table_bytes / 5;
    let usual = samples.windows(2).filter(|pair| !grew(pair)).map(evicted).max().unwrap_or(0);
    samples.windows(2).filter(grew).map(evicted).filter(|&keys| keys > 2 * usual).map(|keys| keys - usual).sum()
}
