//! Picks and joins a workload's sources of keys and requests.

use std::collections::VecDeque;
use std::path::Path;

use super::prefixes::Prefixes;
use super::snapshot::{self, Census, SnapshotKeys};
use super::trace::Trace;
use crate::error::{Result, excerpt};
use crate::metrics::Doubt;
use crate::request::{BATCH, Catalog, KeyCounts, Request, Source, StoredField, StoredKey};
use crate::units::{Db, Nanos};
use crate::workload::{DEFAULT_DURATION, Family, Generator, Input, Preload, Workload};

/// How far a snapshot alone is followed, unless a duration is given.
const LONGEST_FORECAST: Nanos = Nanos::from_secs(86_400);

/// The keys of time zero and the requests, from the families and from any trace or snapshot.
pub(crate) fn source_of(workload: &Workload, seed: u64) -> Result<Box<dyn Source + Send>> {
    if workload.input.is_given() {
        return Ok(Box::new(Joined::new(workload, seed)?));
    }
    Ok(Box::new(Generator::new(workload, seed, workload.duration.unwrap_or_default())?))
}

/// About the most keys that the trace and the snapshot store at once.
pub(crate) fn estimate_input_keys(input: &Input) -> f64 {
    /// A trace's keys show only as it is read. Rows take about 50 bytes, or 12 packed, and few store a new key.
    const TRACE_BYTES_A_KEY: u64 = 100;
    const MOST_TRACE_KEYS: u64 = 30_000_000;
    let of_trace = |path: &Path| match path.metadata() {
        Ok(file) if file.is_file() => (file.len() / TRACE_BYTES_A_KEY).min(MOST_TRACE_KEYS),
        _ => 0,
    };
    input.trace.as_deref().map_or(0, of_trace) as f64
        + input.snapshot.as_deref().and_then(snapshot::estimate_keys).unwrap_or(0.0)
}

/// A snapshot's keys in place of the preload, and a trace's requests among the families'.
struct Joined {
    prefixes: Prefixes,
    snapshot: Option<SnapshotKeys>,
    trace: Option<Trace>,
    generator: Generator,
    /// `None` if the trace is the only traffic, and passes straight through.
    merge: Option<Merge>,
    expected_keys: Vec<(Db, KeyCounts)>,
    notes: Vec<String>,
    /// What the snapshot cannot show.
    doubts: Vec<Doubt>,
}

struct Merge {
    traced: VecDeque<Request>,
    generated: VecDeque<Request>,
    ends_with_trace: bool,
}

impl Joined {
    fn new(workload: &Workload, seed: u64) -> Result<Self> {
        let (input, databases) = (&workload.input, workload.server().settings.databases);
        // A trace finds the snapshot's keys by their own names, so then the families get none.
        let claimants = if input.trace.is_some() { &[][..] } else { &workload.families };
        let census = input
            .snapshot
            .as_ref()
            .map(|path| Census::take(path, input.snapshot_time, databases, claimants))
            .transpose()?;
        let has_traffic = workload.has_generated_traffic();
        let end = workload.duration.unwrap_or(match &census {
            _ if input.trace.is_some() => Nanos::LONGEST,
            Some(census) if !has_traffic => forecast_length(census),
            _ => DEFAULT_DURATION,
        });
        let mut notes = Vec::new();
        let generator = match &census {
            Some(census) => {
                notes = census_notes(census, workload, end);
                generator_over(census, workload, seed, end)?
            }
            None => Generator::new(workload, seed, end)?,
        };
        let snapshot = input.snapshot.as_ref().zip(census.as_ref());
        let names = census.as_ref().map(|census| census.names.clone()).unwrap_or_default();
        let mut prefixes = Prefixes::new(generator.catalog().clone(), input, names);
        let trace = input.trace.as_ref().map(|path| Trace::open(path, input, databases, &mut prefixes)).transpose()?;
        Ok(Self {
            prefixes,
            snapshot: snapshot.map(|(path, census)| SnapshotKeys::open(path, census, databases)).transpose()?,
            trace,
            merge: has_traffic.then(|| Merge {
                traced: VecDeque::new(),
                generated: VecDeque::new(),
                ends_with_trace: workload.duration.is_none(),
            }),
            doubts: census.iter().flat_map(|it| it.missing_keys().into_iter().chain(it.unexplained_memory())).collect(),
            expected_keys: census.map_or_else(|| generator.expected_keys(), |census| census.keys.into_iter().collect()),
            generator,
            notes,
        })
    }
}

/// The families' traffic, with the keys that they got from the snapshot as their first names.
fn generator_over(census: &Census, workload: &Workload, seed: u64, end: Nanos) -> Result<Generator> {
    let mut workload = workload.clone();
    for (index, family) in workload.families.iter_mut().enumerate() {
        let keys = census.claims.get(index).map_or(0, |claim| claim.keys());
        family.preload = Preload::Fresh(keys);
        family.population = family.population.map(|names| names.max(keys));
    }
    Generator::new(&workload, seed, end)
}

/// Until a minute after the last deadline, by when any storm has passed.
fn forecast_length(census: &Census) -> Nanos {
    let last = census.last_deadline().map_or(Nanos::ZERO, |deadline| deadline.stale_from());
    (last + DEFAULT_DURATION).rounded_up().min(LONGEST_FORECAST)
}

fn census_notes(census: &Census, workload: &Workload, end: Nanos) -> Vec<String> {
    let about = &census.about;
    let is_alone = !workload.has_traffic();
    let general = [
        (is_alone, format!("this forecast of {end} assumes no writes and no reads; `ttlsim fit` guesses the traffic")),
        (about.module_keys > 0, format!("keys of module types count at their size in the file: {}", about.module_keys)),
        (
            census.shows_system_jemalloc(),
            "its `used-mem` suggests a build on the system's jemalloc, which is `server.allocator-quantum = 16`"
                .to_owned(),
        ),
    ];
    let of_family = |(claim, family): (&snapshot::Claim, &Family)| {
        let how = if claim.dealt > 0 { ", picked by no prefix; add `prefix` to choose them" } else { "" };
        format!("family `{}` gets {} of its keys{how}", excerpt(&family.name), claim.keys())
    };
    let general = general.into_iter().filter_map(|(applies, note)| applies.then_some(note));
    let notes = general.chain(census.claims.iter().zip(&workload.families).map(of_family));
    notes.map(|note| format!("snapshot: {note}")).collect()
}

impl Source for Joined {
    fn next_stored(&mut self, batch: &mut Vec<StoredKey>) -> Result<()> {
        let Some(snapshot) = &mut self.snapshot else { return self.generator.next_stored(batch) };
        snapshot.next_stored(&mut self.prefixes, batch)?;
        if let Some(trace) = &mut self.trace {
            trace.meet(batch, &self.prefixes);
            trace.meet_fields(&snapshot.fields);
        }
        Ok(())
    }

    fn stored_fields(&self) -> &[StoredField] {
        self.snapshot.as_ref().map_or_else(|| self.generator.stored_fields(), |snapshot| &snapshot.fields)
    }

    fn next_requests(&mut self, batch: &mut Vec<Request>) -> Result<()> {
        let Some(trace) = &mut self.trace else { return self.generator.next_requests(batch) };
        let Some(merge) = &mut self.merge else { return trace.next_requests(&mut self.prefixes, batch) };
        if merge.traced.is_empty() {
            trace.next_requests(&mut self.prefixes, batch)?;
            merge.traced.extend(batch.iter());
        }
        if merge.generated.is_empty() {
            self.generator.next_requests(batch)?;
            merge.generated.extend(batch.iter());
        }
        if merge.traced.is_empty() && merge.ends_with_trace {
            merge.generated.retain(|request| request.at < trace.end());
        }
        merge.interleave(batch);
        Ok(())
    }

    fn catalog(&self) -> &Catalog {
        &self.prefixes.catalog
    }

    fn expected_keys(&self) -> Vec<(Db, KeyCounts)> {
        self.expected_keys.clone()
    }

    fn end(&self) -> Nanos {
        self.trace.as_ref().map_or(self.generator.end(), Trace::end)
    }

    fn doubts(&self) -> Vec<Doubt> {
        self.doubts.iter().cloned().chain(self.trace.iter().flat_map(Trace::doubts)).collect()
    }

    fn too_short(&self, run_end: Nanos) -> Option<Doubt> {
        let trace = self.trace.as_ref()?;
        let for_its_ttls = trace.too_short_for_ttls().filter(|_| self.snapshot.is_none());
        for_its_ttls.or_else(|| trace.too_short_for_run(run_end).filter(|_| self.merge.is_none()))
    }

    fn notes(&self) -> Vec<String> {
        self.notes.iter().cloned().chain(self.trace.iter().flat_map(Trace::notes)).collect()
    }
}

impl Merge {
    /// A queue that is empty here has ended. One that runs empty must be refilled before the other goes on.
    fn interleave(&mut self, batch: &mut Vec<Request>) {
        batch.clear();
        if self.traced.is_empty() || self.generated.is_empty() {
            batch.extend(self.traced.drain(..).chain(self.generated.drain(..)));
        }
        while batch.len() < BATCH
            && let (Some(traced), Some(generated)) = (self.traced.front(), self.generated.front())
        {
            batch.extend(if traced.at <= generated.at { self.traced.pop_front() } else { self.generated.pop_front() });
        }
    }
}
