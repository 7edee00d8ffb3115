//! Counts the entries of streams. Each takes its room a node at a time, so many that are written in turn can fill for
//! minutes while no size moves.

use foldhash::HashMap;

use super::{Keys, Known};
use crate::metrics::doubt::Stop;
use crate::model::{CollectionKind, STREAM_NODE_BYTES};
use crate::observe::probe::link::Link;
use crate::observe::probe::query::{Query, optional};
use crate::observe::watched::Rate;
use crate::units::Db;

const LEAST_ENTRY_BYTES: f64 = 32.0;
/// Fewer can hide only a few nodes.
const MANY_STREAMS: usize = 8;
/// Of the entries that were ever added. Streams that are trimmed also lengthen between two trims, but hold far fewer.
const ALL_ARE_KEPT: std::ops::Range<f64> = 0.75..1.33;

/// How many entries were ever added, if some were, and the server will count them without that being a use of the key.
pub(in crate::observe::probe) fn entries_added(link: &mut Link) -> Result<Option<f64>, Stop> {
    let added = link.series.latest.as_ref().and_then(|it| it.now().calls_of(&["xadd"])).filter(|&calls| calls > 0.0);
    if added.is_none() || optional(link.ask::<()>(Query::NoTouch))?.is_none() {
        return Ok(None);
    }
    let query = Query::StreamLength(b"ttlsim:no-such-key");
    // In a cluster, that key may be another primary's.
    let length = query.read::<u64>(link.look(Db(0), &[query])?.replies.remove(0));
    Ok(added.filter(|_| !matches!(length, Err(Stop::Refused { code, .. }) if code != "MOVED")))
}

impl Known {
    fn is_stream(&self) -> bool {
        self.key.kind == Some(CollectionKind::Stream)
    }

    fn growth_by_entries(&self) -> Option<Rate> {
        // Its last node may be all but empty.
        let each =
            ((self.largest_size() - STREAM_NODE_BYTES as f64) / self.entries.last()?.1.max(1.0)).max(LEAST_ENTRY_BYTES);
        Rate::of_levels(&Vec::from_iter(self.entries.iter().map(|&(at, entries)| (at, entries * each))))
    }
}

impl Keys {
    /// Of those `indices` that are streams. All are in one database.
    pub(super) fn count_entries(&mut self, link: &mut Link, indices: &[usize]) -> Result<(), Stop> {
        let streams = Vec::from_iter(indices.iter().copied().filter(|&index| self.known[index].is_stream()));
        let (Some(&first), Some(_)) = (streams.first(), self.entries_added) else { return Ok(()) };
        let queries = Vec::from_iter(streams.iter().map(|&index| Query::StreamLength(&self.known[index].name)));
        let replies = link.look(self.known[first].key.db, &queries)?.replies;
        let lengths = Vec::from_iter(queries.iter().zip(replies).map(|(query, it)| query.read::<u64>(it).ok()));
        for (index, length) in streams.into_iter().zip(lengths) {
            self.known[index].entries.extend(length.map(|length| (link.now().as_secs_f64(), length as f64)));
        }
        Ok(())
    }

    /// By index, for the streams of each form whose entries show more growth than its sizes do.
    pub(super) fn growth_of_streams(&self, weights: &[f64]) -> HashMap<usize, Rate> {
        let streams = || self.known.iter().zip(weights).enumerate().filter(|(_, (known, _))| known.is_stream());
        let (mut all, mut counted, mut entries) = (0.0, 0.0, 0.0);
        for (_, (known, weight)) in streams() {
            all += weight;
            if let Some((_, length)) = known.entries.first() {
                (counted, entries) = (counted + weight, entries + weight * length);
            }
        }
        if !self.entries_added.is_some_and(|added| ALL_ARE_KEPT.contains(&(entries * all / counted / added))) {
            return HashMap::default();
        }
        let mut forms = HashMap::<_, Vec<(usize, Rate)>>::default();
        for (index, (known, _)) in streams() {
            forms
                .entry((known.key.db, known.form))
                .or_default()
                .extend(known.growth_by_entries().map(|it| (index, it)));
        }
        let hides_growth = |rates: &Vec<(usize, Rate)>| {
            let by_size = |index: usize| self.known[index].growth_by_sizes().map_or(0.0, |rate| rate.value);
            rates.iter().filter(|(_, rate)| rate.value > 0.0).count() >= MANY_STREAMS
                && rates.iter().map(|&(index, rate)| rate.value - by_size(index)).sum::<f64>() > 0.0
        };
        forms.into_values().filter(hides_growth).flatten().collect()
    }
}
