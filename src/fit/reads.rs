//! How each prefix of a live server is read, from its keys' idle times or LFU counters.
//!
//! Each habit that could have left those marks is fitted to them, and all prefixes together to the server's totals of
//! reads, of new keys, of writes and of renewals. The share of reads that hit is left to check the result.

mod counters;
mod marks;
mod search;
mod subject;
#[cfg(all(test, feature = "cli"))]
mod tests;

use derive_more::{Add, Sum};

use super::family::Family;
use super::settled::Settled;
use crate::model::Policy;
use crate::observe::{Observation, Stock};
use crate::units::Db;
use counters::Server;
use subject::{Guess, Subject};

/// The totals start this loose, so that no one prefix takes up what all lack, and then tighten.
const SLACKS: [f64; 5] = [f64::INFINITY, 0.3, 0.1, 0.03, 0.0];
/// A total over 20 s is this far from its long mean, beside chance.
const DRIFT: f64 = 0.03;
/// In squared standard errors: a habit that is worse than the best by so much is tried no further.
const HOPELESS: f64 = 60.0;
/// Prefixes past this many have too few sampled keys to show a habit.
const MOST_SUBJECTS: usize = 12;
const WRITES: [&str; 4] = ["set", "setex", "psetex", "setnx"];
const RENEWALS: [&str; 5] = ["expire", "pexpire", "expireat", "pexpireat", "getex"];

/// The keys of one prefix that have a TTL, or those that have none.
pub(super) struct Habit {
    pub family: Family,
    /// Keys that it creates each second.
    pub births: f64,
}

impl Habit {
    /// Where keys are written once and hardly read, the times that they have left say all, and more exactly.
    pub(super) fn is_reused(&self) -> bool {
        const HARDLY: f64 = 0.05;
        let Family { names, reads, writes, .. } = &self.family;
        reads.mean() > HARDLY * self.births.max(1.0)
            || (names.is_some() && writes.mean() > (1.0 + 4.0 * HARDLY) * self.births)
    }
}

/// A server's measured rate, and its standard error.
#[derive(Clone, Copy)]
struct Total(f64, f64);

impl Total {
    fn of(rate: f64, seconds: f64) -> Self {
        Self(rate, libm::hypot((rate * seconds + 4.0).sqrt() / seconds, DRIFT * rate))
    }

    fn misfit(self, modelled: f64, slack: f64) -> f64 {
        let errors = (modelled - self.0) / (self.1 + slack * (self.0 + 1.0));
        errors * errors
    }
}

/// What families send that the server's statistics of commands count, a second.
#[derive(Clone, Copy, Default, Add, Sum)]
struct Sent {
    reads: f64,
    births: f64,
    writes: f64,
    renewals: f64,
}

impl Sent {
    fn by(family: &Family, outcome: &Settled) -> Self {
        Self {
            reads: outcome.reads,
            births: outcome.births,
            writes: if family.fills_on_miss { outcome.births } else { family.writes.mean() },
            renewals: if family.renews_on_read { outcome.hits } else { 0.0 },
        }
    }
}

/// Other keys may get the same commands, so a total of them can tip the scales and no more.
fn tipping(misfit: f64) -> f64 {
    const FULL_WEIGHT_UP_TO: f64 = 4.0;
    FULL_WEIGHT_UP_TO * libm::log1p(misfit / FULL_WEIGHT_UP_TO)
}

/// Only those that fit their marks.
pub(super) fn habits(stocks: &[(Db, Option<&str>, &Stock)], seen: &Observation) -> Vec<Habit> {
    let Some((readings, births)) = seen.readings.as_ref().zip(seen.birth_rate) else { return Vec::new() };
    let (Some(reads), Some(misses)) = (seen.read_rate(), readings.rate(|it| it.misses)) else { return Vec::new() };
    let setup = seen.server.server();
    let evicts = |has_ttl: bool| {
        readings.rate(|it| it.evicted) > Some(0.0) && (has_ttl || matches!(setup.settings.policy, Policy::AllKeys(_)))
    };
    let of_stock = |&(db, prefix, stock): &(Db, Option<&str>, &Stock)| {
        [true, false].map(|has_ttl| Subject::of(db, prefix, stock, has_ttl, evicts(has_ttl), setup.model))
    };
    let mut subjects: Vec<Subject> = stocks.iter().flat_map(of_stock).flatten().collect();
    subjects.sort_by(|one, other| other.bytes.total_cmp(&one.bytes));
    // Keys that are not among the subjects may be born too.
    let is_unseen =
        |(.., stock): &(Db, Option<&str>, &Stock)| stock.live.keys == 0.0 && stock.stale.keys * 20.0 > births;
    let are_all_seen = subjects.len() <= MOST_SUBJECTS && !stocks.iter().any(is_unseen);
    subjects.truncate(MOST_SUBJECTS);

    let seconds = seen.visit.as_ref().map_or(1.0, |visit| visit.cost.seconds.max(1.0));
    let totals = [reads, births, misses].map(|rate| Total::of(rate, seconds));
    // Applications that write or renew by other commands leave these too few to say anything.
    let [writes, renewals] = [&WRITES[..], &RENEWALS].map(|commands| {
        let rate = readings.rate(|it| it.calls_of(commands)).filter(|&rate| are_all_seen && rate > births / 2.0);
        rate.map(|rate| Total::of(rate, seconds))
    });
    let mut guesses: Vec<Vec<Guess>> = subjects.iter().map(|subject| subject.first_guesses(reads, births)).collect();
    let server = Server::of(seen).filter(|_| subjects.iter().any(|it| it.counters.is_some()));
    for slack in SLACKS {
        if let Some(server) = &server {
            let families: Vec<&Family> = guesses.iter().map(|guesses| &guesses[0].family).collect();
            let evicted: Vec<Option<f64>> = subjects.iter().map(|it| it.is_evicted.then_some(it.keys)).collect();
            subjects
                .iter_mut()
                .zip(server.count(&families, &evicted))
                .for_each(|(it, counters)| it.counters = Some(counters));
        }
        for index in 0..subjects.len() {
            let others = guesses.iter().enumerate().filter(|&(other, _)| other != index);
            let of_others: Sent = others.map(|(_, it)| Sent::by(&it[0].family, &it[0].outcome)).sum();
            for guess in &mut guesses[index] {
                subjects[index].improve(guess, |family, outcome| {
                    let sent = of_others + Sent::by(family, outcome);
                    // Misses cannot have filled far more keys than there were misses.
                    let fills = if family.fills_on_miss { outcome.births / 2.0 } else { 0.0 };
                    totals[0].misfit(sent.reads, slack)
                        + totals[1].misfit(if are_all_seen { sent.births } else { sent.births.max(births) }, slack)
                        + totals[2].misfit(fills.max(misses), slack)
                        + writes.map_or(0.0, |total| tipping(total.misfit(sent.writes, slack)))
                        + renewals.map_or(0.0, |total| {
                            // Each write may be followed by one too.
                            tipping(
                                total
                                    .misfit(sent.renewals, slack)
                                    .min(total.misfit(sent.renewals + sent.writes, slack)),
                            )
                        })
                });
            }
            guesses[index].sort_by(|one, other| one.misfit.total_cmp(&other.misfit));
            let least = guesses[index][0].misfit;
            guesses[index].retain(|guess| guess.misfit <= least + HOPELESS);
        }
    }
    let best = subjects.iter().zip(guesses).filter_map(|(subject, mut guesses)| subject.accept(guesses.remove(0)));
    let commands = Total::of(readings.rate(|it| it.commands).unwrap_or(f64::INFINITY), seconds);
    let best = best.filter(|guess| guess.family.writes.mean() <= 2.0 * (commands.0 + commands.1));
    // Keys that came with a load or a restart look freshly used for a whole TTL, as new names would.
    let uptime = readings.now().uptime.unwrap_or(f64::INFINITY);
    let best = best.filter(|Guess { family, .. }| {
        let is_read_for_long = family.used_for > Some(uptime / 2.0) && family.reads.mean() > 0.0;
        !is_read_for_long
    });
    best.map(|guess| Habit { births: guess.outcome.births, family: guess.family }).collect()
}
