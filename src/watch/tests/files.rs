//! The file of a history.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::diagnosis::DAY;
use crate::observe::{Amount, Detail, Holding, Record, Sample};
use crate::watch::labels::MOST_LABELS;
use crate::watch::{History, Kept, Subject, thinning};

fn subject() -> Subject {
    Subject { address: "cache:6379".to_owned(), run_id: None }
}

/// As large as a record gets.
fn record(at: f64) -> Record {
    let amount = Amount { keys: 123_456_789.0, bytes: 123_456_789_012.0 };
    let held = Holding { live: amount, no_ttl: amount, stale: amount, new_no_ttl_keys_a_day: 1e6, longest_ttl_s: 1e6 };
    let prefixes = (0..=MOST_LABELS).map(|nth| (format!("application:service:prefix{nth}:*"), held)).collect();
    let sample = Sample { looks: 1.0, table_bytes: 1e9, stale_margin: Some(1e9), prefixes };
    let detail = Detail { info: "x".repeat(5000), ..Detail::default() };
    Record { at, merged: 1.0, used_bytes: at, sample: Some(sample), detail: Some(detail), ..Record::default() }
}

fn records_in(path: &Path) -> f64 {
    Kept::read(path).unwrap().past_of(&subject()).iter().map(|record| record.merged).sum()
}

#[test]
fn a_years_records_stay_few_and_small_and_keep_their_means() {
    let mut past = Vec::new();
    // Old records are merged whatever their number, so only the last day has one a minute.
    let times = (0..364 * 24).map(|hour| hour * 3600).chain((364 * 1440..365 * 1440).map(|minute| minute * 60));
    let times =
        times.chain((356 * 144..364 * 144).map(|nth| nth * 600 + 1)).collect::<std::collections::BTreeSet<u32>>();
    times.iter().for_each(|&at| thinning::push(&mut past, Arc::new(record(at.into()))));
    let bytes: usize = past.iter().map(|record| serde_json::to_vec(&**record).unwrap().len()).sum();
    // The file grows to twice that before it is thinned.
    assert!(past.len() < 4000 && 2 * bytes < 50 << 20, "{} records, {bytes} bytes", past.len());
    assert_eq!(past.iter().map(|record| record.merged).sum::<f64>(), times.len() as f64);
    assert!(past.iter().all(|record| (record.used_bytes - record.at).abs() < 20.0) && past[0].at < DAY);
}

#[test]
fn the_file_is_thinned_under_its_lock_and_loses_no_record() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history");
    let (mut history, _) = History::open(&path, &subject(), false).unwrap();
    (0..150).for_each(|nth| history.append(&record(f64::from(nth) * 300.0)).unwrap());
    assert!(fs::read_to_string(&path).unwrap().lines().count() < 150);
    assert!(History::open(&path, &subject(), false).is_err_and(|error| error.to_string().contains("in use")));
    assert_eq!((records_in(&path), fs::read_dir(&folder).unwrap().count()), (150.0, 1));
}

#[test]
fn a_file_that_is_cut_off_anywhere_in_its_last_line_goes_on_from_the_one_before() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history");
    let append = |at: f64| History::open(&path, &subject(), false).unwrap().0.append(&record(at)).unwrap();
    [1.0, 2.0].into_iter().for_each(append);
    let whole = fs::read(&path).unwrap();
    for (lost, left) in [(0, 2.0), (1, 2.0), (2, 1.0), (3000, 1.0)] {
        fs::write(&path, &whole[..whole.len() - lost]).unwrap();
        assert_eq!(records_in(&path), left);
        append(3.0);
        assert_eq!(records_in(&path), left + 1.0);
    }
}
