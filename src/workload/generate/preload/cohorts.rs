//! Which names are alive in a steady state.
//!
//! Each name alternates between absent and alive. A life is a run of spells, each ending at the deadline, at a delete,
//! or at a write that starts the next spell. That gives the chance that a name is alive, and its age.

use std::ops::Range;

use super::past::Past;
use super::recent::RecentNames;
use super::spell::mean_spell_of;
use crate::workload::generate::popularity::segments;
use crate::workload::schema::{Family, Rate};

/// How `maxmemory` cuts a steady state down.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::workload) enum Crowding {
    Room,
    /// How often, in each millisecond, any one key is evicted.
    Evictions(f64),
    /// The share of keys that found room, where nothing is evicted.
    Refusals(f64),
}

/// Names that see the same traffic.
pub(super) struct Cohort {
    pub names: Range<u64>,
    pub alive_share: f64,
    /// How often, in each millisecond, a request or an eviction ends a spell early.
    pub interruptions: f64,
}

impl Cohort {
    pub(super) fn keys(&self) -> f64 {
        (self.names.end - self.names.start) as f64 * self.alive_share
    }
}

pub(in crate::workload) struct SteadyState {
    pub(super) cohorts: Vec<Cohort>,
    pub(super) past: Past,
    /// If there is one, it decides which names of the only cohort are alive.
    pub(super) recent: Option<RecentNames>,
}

impl SteadyState {
    pub(in crate::workload) fn of(family: &Family, crowding: Crowding) -> Self {
        let (evictions, kept) = match crowding {
            Crowding::Room => (0.0, 1.0),
            Crowding::Evictions(rate) => (rate, 1.0),
            Crowding::Refusals(kept) => (0.0, kept),
        };
        let busiest = |a: &&Rate, b: &&Rate| a.settled().total_cmp(&b.settled());
        let renewing = (family.renew_on_read && family.population.is_some()).then_some(&family.reads);
        let past = family.creating_rates().chain(renewing).max_by(busiest).map(Past::of).unwrap_or_default();
        let recent = RecentNames::of(family, past.clone(), 1.0 / evictions);
        let mut cohorts = match &recent {
            Some(recent) => vec![Cohort { names: recent.names.clone(), alive_share: 1.0, interruptions: 0.0 }],
            None => cohorts(family, evictions),
        };
        cohorts.iter_mut().for_each(|cohort| cohort.alive_share *= kept);
        Self { cohorts, past, recent }
    }

    pub(in crate::workload) fn keys(&self) -> f64 {
        self.cohorts.iter().map(Cohort::keys).sum::<f64>() * self.recent.as_ref().map_or(1.0, RecentNames::alive_share)
    }

    /// About how many keys reach their deadline in a second.
    pub(in crate::workload) fn expiry_rate(&self, family: &Family) -> f64 {
        if self.recent.is_some() {
            return family.creating_rates().map(Rate::settled).sum();
        }
        let of_cohort = |cohort: &Cohort| {
            cohort.keys() * (1.0 / mean_spell_of(&family.ttl, cohort.interruptions) - cohort.interruptions).max(0.0)
        };
        self.cohorts.iter().map(of_cohort).sum::<f64>() * 1e3
    }
}

fn cohorts(family: &Family, evictions: f64) -> Vec<Cohort> {
    let [writes, reads, deletes, increments, _] =
        family.rates().map(|rate| rate.settled() * Past::of(rate).recent_level(&family.ttl) / 1e3);
    let births = writes + increments + if family.reads_make_names() { reads } else { 0.0 };
    let renewals = writes + if family.renew_on_read { reads } else { 0.0 };
    let Some(population) = family.population else {
        let keys = (births * mean_spell_of(&family.ttl, evictions)).round() as u64;
        return vec![Cohort { names: 0..keys, alive_share: 1.0, interruptions: evictions }];
    };
    let pasts: Vec<_> = family.creating_rates().map(|rate| (rate.settled() / 1e3, Past::of(rate))).collect();
    let is_prolonged = family.renew_on_read && reads > 0.0 && family.creating_rates().any(|it| it.period().is_some());
    // Reads keep a key alive past its first TTL, so those alive now were also made earlier in the wave.
    let births_of_the_living = |reads: f64| {
        let (ttl, spell) = (mean_spell_of(&family.ttl, 0.0), mean_spell_of(&family.ttl, reads));
        let (renewed, life) = (reads * spell, spell / (1.0 - reads * spell).max(1e-9));
        if life <= ttl * 1.001 {
            return births;
        }
        let earlier: f64 =
            pasts.iter().map(|(rate, past)| rate * past.earlier_level(ttl, (life - ttl) / renewed)).sum();
        (births * ttl + earlier * (life - ttl)) / life
    };
    let cohort = |(share, names): (f64, Range<u64>)| {
        let each = share / (names.end - names.start) as f64;
        let interruptions = (renewals + deletes) * each + evictions;
        let spell = mean_spell_of(&family.ttl, interruptions) * each;
        let births = if is_prolonged { births_of_the_living(reads * each) } else { births };
        let (alive, absent) = (births * spell, (1.0 - renewals * spell).max(0.0));
        Cohort { names, alive_share: if alive > 0.0 { alive / (alive + absent) } else { 0.0 }, interruptions }
    };
    segments(population, family.popularity).into_iter().map(cohort).collect()
}
