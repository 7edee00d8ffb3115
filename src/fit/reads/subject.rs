//! The keys of one prefix, the habits that could have left their marks, and how well each does.

use super::counters::{COUNTER_EDGES, Counters, FIRST_COUNT};
use super::marks::{Marks, Sorted, are_young_busier};
use super::search::minimize;
use crate::fit::family::{Family, Role};
use crate::fit::popularity::Names;
use crate::fit::rate::Rate;
use crate::fit::settled::{NO_HORIZON, Settled};
use crate::fit::ttl::Ttl;
use crate::fit::values::Values;
use crate::fit::written_ttls::Writes;
use crate::model::Model;
use crate::observe::{SampledKey, Stock, Use};
use crate::units::Db;
use crate::workload::Preload;

/// How near any model comes to the bins of idle times, to those of ages (which fall into step when a server starts),
/// to those of counters, and to the number of keys.
const ERRORS: Errors = Errors { idle: 0.04, ages: 0.15, counters: 0.08, keys: 0.015 };
/// In squared standard errors: what a marks' bin may be off by on average, and what any habit may be off by beside.
const MOST_MISFIT: (f64, f64) = (2.5, 12.0);
/// The same for its ages and all else, and for the server's totals.
const MOST_OTHER_MISFIT: f64 = 40.0;
/// What a habit pays, in the same, for each number that it needs beyond the fewest.
const PRICE: f64 = 5.0;
/// Eviction by samples takes keys from the oldest fifth, whose idle times say more of it than of reads.
const UNTOUCHED: f64 = 0.8;
/// Keys whose oldest has lived less of its TTL than this are evicted, or still filling the server.
const WHOLE_LIFE: f64 = 0.8;
/// A model may settle at this many times the keys that a server which is still filling has.
const NEARLY_FULL: f64 = 1.08;
/// In seconds: idle times come in whole ones, and the TTL is known to about one.
const CLOCK_SLACK: f64 = 3.0;
const NEARLY_ALL_HITS: f64 = 0.99;
const STEEPEST: f64 = 2.5;

struct Errors {
    idle: f64,
    ages: f64,
    counters: f64,
    keys: f64,
}

/// What a guess is made of. All but the skew are logarithms.
const NAMES: usize = 0;
const SKEW: usize = 1;
const READS: usize = 2;
const WRITES: usize = 3;
const USED_FOR: usize = 4;
const HORIZON: usize = 5;

pub(super) struct Subject {
    /// With its place, its sizes and its longest TTL.
    like: Family,
    /// If the times that keys have left show several.
    mixed_ttl: Option<Ttl>,
    pub keys: f64,
    pub bytes: f64,
    pub is_evicted: bool,
    is_cut_short: bool,
    /// About how long an unused key stays, if that ends before its TTL.
    horizon: Option<f64>,
    /// Whether its busiest keys all have fresh deadlines.
    looks_renewed: bool,
    /// Whether its younger keys are the busier. Those that misses alone write are as busy at any age.
    are_young_keys_busier: bool,
    uses: Marks,
    ages: Marks,
    /// Under LFU, what becomes of a name at each rate of reads.
    pub counters: Option<Counters>,
    is_ever_read: bool,
    /// Whether some key was used well after its deadline was set.
    is_read_after_writes: bool,
    /// For how long after that nearly all keys' last use came, in seconds.
    used_until: f64,
}

pub(super) struct Guess {
    pub family: Family,
    numbers: [f64; 6],
    pub outcome: Settled,
    /// Of the marks, of what else the keys show, and of all with the totals.
    of_marks: f64,
    of_others: f64,
    pub misfit: f64,
}

impl Subject {
    pub(super) fn of(
        db: Db,
        prefix: Option<&str>,
        stock: &Stock,
        has_ttl: bool,
        is_evicted: bool,
        model: &Model,
    ) -> Option<Self> {
        let keys: Vec<&SampledKey> = stock.sampled.iter().filter(|key| key.remaining.is_some() == has_ttl).collect();
        let is_counted = matches!(keys.iter().find_map(|key| key.last_use)?, Use::Frequency(_));
        let mark = |key: &SampledKey| match key.last_use {
            Some(Use::Idle(idle)) => idle.as_secs_f64(),
            Some(Use::Frequency(count)) => count.into(),
            None => 0.0,
        };
        let longest = stock.longest_ttl().filter(|_| has_ttl).map(|left| written_ttl(left, stock));
        let age = |key: &SampledKey| longest.zip(key.remaining).map_or(0.0, |(ttl, left)| ttl - left.0 as f64 / 1e3);
        let sorted = |of: &dyn Fn(&SampledKey) -> f64| Sorted::of(keys.iter().map(|key| (of(key), key.weight)));
        let (uses, ages) = (sorted(&mark), sorted(&age));
        let is_cut_short = is_evicted || longest.is_some_and(|ttl| ages.quantile(1.0) < WHOLE_LIFE * ttl);
        let is_busy =
            |key: &&&SampledKey| if is_counted { mark(key) > f64::from(FIRST_COUNT) + 1.0 } else { mark(key) <= 1.0 };
        let busy_ages = Sorted::of(keys.iter().filter(is_busy).map(|key| (age(key), key.weight)));
        let last_edge =
            if is_cut_short || !has_ttl { UNTOUCHED * uses.quantile(UNTOUCHED) } else { uses.quantile(0.95) };
        // The server's clock for idle times ticks in whole seconds.
        let idle_edges = std::iter::successors(Some(1.5), |edge: &f64| Some((edge * 1.6).floor() + 0.5));
        let (sizes, amount) =
            if has_ttl { (&stock.expiring_sizes, stock.live) } else { (&stock.endless_sizes, stock.endless) };
        let mixed_ttl = Writes::leaving(&stock.remaining, stock.remaining.keys() / stock.remaining_seen).ttl;
        let age_edges = longest.filter(|_| !is_cut_short).map(|ttl| [32.0, 16.0, 8.0, 4.0, 2.0].map(|part| ttl / part));
        Some(Self {
            like: Family {
                ttl: longest.map(Ttl::fixed).unwrap_or_default(),
                ..Family::new(Role::Steady, db, prefix, Values::of(sizes, model))
            },
            mixed_ttl: Some(mixed_ttl).filter(|ttl| has_ttl && !is_cut_short && !is_counted && ttl.0.len() > 1),
            keys: uses.weight(),
            bytes: amount.bytes,
            is_evicted,
            is_cut_short,
            horizon: (is_cut_short && !is_counted).then(|| uses.quantile(UNTOUCHED.midpoint(1.0)).max(1.0)),
            looks_renewed: has_ttl && busy_ages.quantile(0.8) < ages.quantile(0.5) / 3.0 + 2.0,
            are_young_keys_busier: !is_counted && are_young_busier(keys.iter().map(|&key| (age(key), mark(key)))),
            uses: if is_counted {
                Marks::of(&uses, COUNTER_EDGES)
            } else {
                Marks::of(&uses, idle_edges.take_while(|&it| it <= last_edge.max(1.5)))
            },
            ages: age_edges.map_or_else(Marks::default, |edges| Marks::of(&ages, edges)),
            is_read_after_writes: keys.iter().any(|&key| age(key) > mark(key) + CLOCK_SLACK),
            used_until: if is_counted { 0.0 } else { sorted(&|key| age(key) - mark(key) - CLOCK_SLACK).quantile(0.99) },
            counters: is_counted.then(Counters::default),
            is_ever_read: !is_counted || uses.quantile(1.0) > FIRST_COUNT.into(),
        })
    }

    /// The server has so many `reads` and `births` a second in all.
    pub(super) fn first_guesses(&self, reads: f64, births: f64) -> Vec<Guess> {
        let (renews, reused) = (self.looks_renewed, if self.looks_renewed { Role::Renewed } else { Role::CacheAside });
        let habits = match (self.like.ttl.is_none() && !self.is_evicted, &self.counters, self.horizon) {
            (true, ..) => vec![(Role::Table, false)],
            (_, Some(_), _) if self.is_ever_read => vec![(reused, renews)],
            (_, Some(_), _) => vec![(Role::ReadWhileNew, false)],
            (.., Some(_)) => vec![(reused, renews), (Role::ReadWhileNew, renews)],
            _ => [Role::CacheAside, Role::WrittenAhead, Role::ReadWhileNew]
                .map(|role| (role, false))
                .into_iter()
                .skip(self.are_young_keys_busier.into())
                .chain([(Role::Renewed, true), (Role::ReadWhileNew, true)])
                .collect(),
        };
        let life = self.horizon.unwrap_or(self.like.ttl.longest().as_secs_f64()).max(0.01);
        let born = (self.keys / life).min(births.max(self.keys / life / 10.0));
        let numbers =
            [3.0 * self.keys, 1.0, reads.clamp(born / 100.0, 5.0 * born.max(reads / 50.0)), born, life / 4.0, life]
                .map(libm::log);
        let mut guesses = Vec::new();
        for (role, renews_on_read) in habits {
            let fills_on_miss = matches!(role, Role::CacheAside | Role::Renewed);
            let mixed = self.mixed_ttl.clone().filter(|_| !renews_on_read && role != Role::WrittenAhead);
            for ttl in [self.like.ttl.clone()].into_iter().chain(mixed) {
                let family = Family { role, ttl, fills_on_miss, renews_on_read, ..self.like.clone() };
                let mut guess =
                    Guess { family, numbers, outcome: Settled::default(), of_marks: 0.0, of_others: 0.0, misfit: 0.0 };
                guess.numbers[SKEW] = 0.8;
                self.dress(&mut guess.family, &guess.numbers);
                guesses.push(guess);
            }
        }
        guesses
    }

    fn free_numbers(&self, role: Role) -> Vec<usize> {
        let own: &[usize] = match role {
            Role::Table => &[SKEW, READS],
            Role::ReadWhileNew if !self.is_ever_read => &[WRITES],
            Role::ReadWhileNew => &[WRITES, USED_FOR, READS],
            Role::WrittenAhead => &[NAMES, SKEW, READS, WRITES],
            _ => &[NAMES, SKEW, READS],
        };
        own.iter().copied().chain(self.horizon.map(|_| HORIZON)).collect()
    }

    fn dress(&self, family: &mut Family, numbers: &[f64; 6]) {
        let value = |index: usize| libm::exp(numbers[index].clamp(-15.0, 25.0));
        let names = Names { count: value(NAMES).max(self.keys).max(1.0), exponent: numbers[SKEW].abs().min(STEEPEST) };
        // Reads that renew nothing would leave keys that were used after their last write.
        let is_read = self.is_ever_read && (self.is_read_after_writes || family.role != Role::WrittenAhead);
        family.reads = Rate::Constant(if is_read { value(READS) } else { 0.0 });
        // A run plays the past of every name that is still in use, so they may not far outnumber the keys.
        const MOST_NAMES_A_KEY: f64 = 100.0;
        let longest_use = MOST_NAMES_A_KEY * self.keys.max(1.0) / value(WRITES);
        (family.names, family.used_for) = match family.role {
            Role::Table => (Some(Names { count: self.keys.max(1.0), ..names }), None),
            Role::ReadWhileNew if family.renews_on_read || family.ttl.is_none() => {
                (None, Some(value(USED_FOR).min(longest_use)))
            }
            Role::ReadWhileNew => (None, Some(value(USED_FOR).max(self.used_until).min(family.ttl.mean_of(|ttl| ttl)))),
            _ => (Some(names), None),
        };
        if matches!(family.role, Role::WrittenAhead | Role::ReadWhileNew) {
            family.writes = Rate::Constant(value(WRITES));
        }
    }

    /// Its outcome, how far its marks are from those seen, and how unlikely it is in other ways.
    fn judge(&self, family: &Family, numbers: &[f64; 6]) -> (Settled, f64, f64) {
        let horizon = self.horizon.map_or(NO_HORIZON, |_| libm::exp(numbers[HORIZON].clamp(-2.0, 20.0)));
        let (outcome, below, error) = match &self.counters {
            Some(counters) => {
                let (outcome, below) = counters.leave(family, &self.uses.edges);
                (outcome, below, ERRORS.counters)
            }
            None => (family.settled(horizon), family.keys_idle_below(&self.uses.edges, horizon), ERRORS.idle),
        };
        let square = |value: f64| value * value;
        let of_marks =
            self.uses.misfit(&below, outcome.keys, error) + square(libm::log(outcome.keys / self.keys) / ERRORS.keys);
        let of_ages = self.ages.misfit(
            &family.keys_younger_than(&self.ages.edges, self.like.ttl.longest().as_secs_f64()),
            outcome.keys,
            ERRORS.ages,
        );
        // Where the marks cannot tell, names are few rather than endless, and keys go when the oldest seen did.
        let of_names = family.names.map_or(0.0, |_| square((numbers[NAMES] - libm::log(self.keys)) / 4.0));
        let of_horizon = self.horizon.map_or(0.0, |seen| 2.0 * libm::log1p(square(libm::log(horizon / seen) / 0.2)));
        let extras = usize::from(family.role == Role::WrittenAhead) + usize::from(family.ttl.0.len() > 1);
        (outcome, of_marks, of_ages + of_names + of_horizon + PRICE * extras as f64)
    }

    /// `of_totals` is what an outcome adds to the misfit.
    pub(super) fn improve(&self, guess: &mut Guess, of_totals: impl Fn(&Family, &Settled) -> f64) {
        let (free, family) = (self.free_numbers(guess.family.role), &mut guess.family);
        let mut cost = |numbers: &[f64; 6]| {
            self.dress(family, numbers);
            let (outcome, of_marks, others) = self.judge(family, numbers);
            (outcome, of_marks, others, of_marks + others + of_totals(family, &outcome))
        };
        guess.numbers = minimize(guess.numbers, &free, 0.3, |numbers| cost(numbers).3);
        (guess.outcome, guess.of_marks, guess.of_others, guess.misfit) = cost(&guess.numbers);
    }

    /// Ready to run, if it explains the marks and the server is about where it settles.
    pub(super) fn accept(&self, mut guess: Guess) -> Option<Guess> {
        let family = &mut guess.family;
        let is_filling = !self.is_evicted && family.settled(NO_HORIZON).keys > NEARLY_FULL * self.keys;
        family.preload = if family.ttl.is_none() { Preload::Fresh(self.keys as u64) } else { Preload::Steady };
        // A session that is lost is begun again, which no server shows while none is.
        let never_lapses = guess.outcome.hits >= NEARLY_ALL_HITS * guess.outcome.reads;
        family.fills_on_miss |= family.used_for.is_some() && family.renews_on_read && never_lapses;
        // Until a key has expired or been evicted, nothing shows that a miss would write it again.
        let is_untried = family.role == Role::CacheAside && self.is_cut_short && !self.is_evicted;
        let fits = guess.of_marks <= MOST_MISFIT.0 * self.uses.bins() as f64 + MOST_MISFIT.1
            && guess.of_others.max(guess.misfit - guess.of_marks - guess.of_others) <= MOST_OTHER_MISFIT;
        let is_belied = family.role == Role::CacheAside && self.are_young_keys_busier;
        (fits && !is_filling && !is_untried && !is_belied).then_some(guess)
    }
}

/// The newest key that was seen has lost a little of its TTL, which is as a rule whole seconds, or minutes.
fn written_ttl(longest_left: f64, stock: &Stock) -> f64 {
    let gap = longest_left / stock.remaining_seen.max(1.0);
    let whole =
        |unit: f64| Some((longest_left / unit).ceil() * unit).filter(|ttl| ttl - longest_left <= 5.0 * gap + 0.05);
    [3600.0, 60.0, 10.0, 1.0]
        .into_iter()
        .filter(|&unit| unit <= longest_left + 1.0)
        .find_map(whole)
        .unwrap_or(longest_left + gap)
}
