//! The steady state of a family with no population whose reads renew, or whose deletes remove, its most recent names.
//!
//! A name meets those requests only while it is recent, so the end of each name's history is played out.

use std::ops::Range;

use super::past::Past;
use super::spell::mean_spell_of;
use crate::random::{Exponential, Stream};
use crate::request::Expiry;
use crate::units::{Millis, Nanos};
use crate::workload::generate::draws::Expiries;
use crate::workload::schema::Family;

/// Earlier renewals than about this many are summed up in one chance.
const RENEWALS_PLAYED: f64 = 3.0;

pub(super) struct RecentNames {
    /// Those that may still be alive. The last is the newest.
    pub names: Range<u64>,
    /// In even milliseconds: how far apart names are made, and how long each is recent.
    gap: f64,
    recent_for: f64,
    /// For one recent name, in each millisecond.
    renewals: f64,
    deletes: f64,
    /// How often, in each millisecond, a key that is being renewed reaches its deadline all the same.
    lapses: f64,
    /// Of the writes, the reads and the deletes.
    pasts: [Past; 3],
    expiries: Expiries,
}

impl RecentNames {
    /// Keeps no name that is older than `oldest` milliseconds.
    pub(super) fn of(family: &Family, past: Past, oldest: f64) -> Option<Self> {
        let recent = family.recent_names? as f64;
        let births = (family.writes.settled() + family.increments.settled()) / 1e3;
        let renewals = if family.renew_on_read { family.reads.settled() / 1e3 / recent } else { 0.0 };
        // Twice over, for the tail of an exponential TTL.
        let all = recent + births * past.even_age(2.0 * family.ttl.longest()?.as_millis_f64());
        Some(Self {
            names: (all - births * oldest).max(0.0) as u64..all as u64,
            gap: 1.0 / births,
            recent_for: recent / births,
            renewals,
            deletes: family.deletes.settled() / 1e3 / recent,
            lapses: renewals * (1.0 - renewals * mean_spell_of(&family.ttl, renewals)).max(0.0),
            pasts: [past, Past::of(&family.reads), Past::of(&family.deletes)],
            expiries: Expiries::new(&family.ttl),
        })
    }

    /// The TTL that this name has left at time zero, if it is alive.
    pub(super) fn ttl_left(&self, name: u64, stream: &mut Stream) -> Option<Millis> {
        let [writing, reading, deleting] = &self.pasts;
        let born = (self.names.end - name) as f64 * self.gap;
        let ages = [born, (born - self.recent_for).max(0.0)].map(|even| writing.age(even));
        let deleted = self.deletes * (deleting.even_age(ages[0]) - deleting.even_age(ages[1]));
        let [born, left_alone] = ages.map(|age| reading.even_age(age));
        // Counted back from `left_alone`, beside which a short wait between renewals could round to nothing.
        let mut before = (born - left_alone).min(RENEWALS_PLAYED / self.renewals);
        if stream.unit() > libm::exp(-deleted - self.lapses * (born - left_alone - before)) {
            return None;
        }
        loop {
            let Expiry::After(ttl) = self.expiries.draw(Nanos::ZERO, stream) else { return None };
            let due = reading.age(left_alone + before).min(ages[0]) - ttl.0 as f64;
            before -= Exponential::default().draw(stream) / self.renewals;
            if before < 0.0 || before.is_nan() {
                return (due < 0.0).then(|| Millis((-due).ceil() as u64));
            }
            if reading.age(left_alone + before) < due {
                return None;
            }
        }
    }

    /// By playing an even spread of the names.
    pub(super) fn alive_share(&self) -> f64 {
        const PLAYED: u64 = 1024;
        let (count, mut stream) = (self.names.end - self.names.start, Stream::new(0, &["recent"]));
        let name = |index: u64| self.names.start + (count as f64 * index as f64 / PLAYED as f64) as u64;
        (0..PLAYED).filter(|&index| self.ttl_left(name(index), &mut stream).is_some()).count() as f64 / PLAYED as f64
    }
}
