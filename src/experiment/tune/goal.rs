//! What makes one candidate better than another.

use super::space::Candidate;
use super::trial::{AS_IS, Trial};
use super::workaround::Workaround;
use crate::analysis::{Group, model_error};
use crate::diagnosis::NEGLIGIBLE_SHARE;
use crate::experiment::requirement::{Caveat, Measure, Requirement};
use crate::metrics::{Metric, Unit};

/// What expiry trades against each other. CPU is the whole thread's, since a SCAN's work is in no cycle.
pub(crate) const TRADE_OFF: [Metric; 3] = [Metric::StaleBytesMean, LATENCY, Metric::BusyShare];
const LATENCY: Metric = Metric::RequestP99Worst;
/// What decides, in turn, between candidates that do equally well on the objective.
const TIE_BREAKS: [Metric; 2] = [LATENCY, Metric::RssMean];

/// A client notices no smaller difference in latency: it is less than a trip over a network.
const NEGLIGIBLE_LATENCY_US: f64 = 100.0;
/// Unless the user says what they want, client p99 in the worst window comes before memory down to this.
pub(crate) const HARMLESS_P99_US: f64 = 1000.0;

#[derive(Clone)]
pub(crate) struct Goal {
    pub objective: Measure,
    pub requirements: Vec<Requirement>,
    /// Neither an objective nor a term was given.
    pub spares_clients: bool,
}

fn value(measure: &Measure, group: Group) -> f64 {
    measure.of(group).unwrap_or(f64::MAX)
}

/// Whether `a` is below `b` by more than the model's error, and by enough to matter. An empty figure never is.
fn is_clearly_lower(measure: &Measure, a: Group, b: Group) -> bool {
    let Some((low, high)) = measure.of(a).zip(measure.of(b)) else { return false };
    high - low > negligible(measure, b).max(high * model_error(measure.metric))
}

/// The difference that matters to nobody on the server of `group`.
fn negligible(measure: &Measure, group: Group) -> f64 {
    match measure.metric {
        Metric::RequestP50 | Metric::RequestP99 | Metric::RequestP99Worst | Metric::RequestMax => NEGLIGIBLE_LATENCY_US,
        metric if metric.unit() == Unit::Bytes => NEGLIGIBLE_SHARE * group.mean(Metric::UsedMemoryMean).unwrap_or(0.0),
        _ => 0.0,
    }
}

impl Goal {
    pub(crate) fn new(objective: Option<Measure>, requirements: Vec<Requirement>) -> Self {
        let spares_clients = objective.is_none() && requirements.is_empty();
        Self { objective: objective.unwrap_or(Metric::StaleBytesMean.into()), requirements, spares_clients }
    }

    pub(super) fn measures(&self) -> impl Iterator<Item = &Measure> {
        [&self.objective].into_iter().chain(self.requirements.iter().map(|term| &term.measure))
    }

    pub(crate) fn is_met(&self, group: Group) -> bool {
        !group.has(Metric::Overloaded) && self.requirements.iter().all(|term| term.is_met(group))
    }

    /// The first run of a trial that misses the terms, which a mean could hide.
    pub(crate) fn first_miss<'a, C>(&self, trial: &'a Trial<C>) -> Option<Group<'a>> {
        trial.searched.chunks(1).chain(trial.fresh.chunks(1)).map(Group).find(|&run| !self.is_met(run))
    }

    pub(crate) fn caveats(&self, group: Group) -> Vec<Caveat> {
        let of_terms = self.requirements.iter().filter_map(|term| term.caveat(group));
        let mut caveats: Vec<Caveat> = self.objective.caveat(group).into_iter().chain(of_terms).collect();
        caveats.dedup();
        caveats
    }

    /// Whether a stand-in shows what the workload does: each figure that counts is there, and within `factor` of its own.
    pub(super) fn is_shown_by(&self, stand_in: Group, full: Group, factor: f64) -> bool {
        let is_alike = |measure: &Measure, factor: f64| match (measure.of(stand_in), measure.of(full)) {
            (Some(a), Some(b)) => a.max(b) <= a.min(b) * factor + negligible(measure, full),
            // A miniature may leave out a latency that is harmless anyway.
            (None, Some(of_full)) => self.measures().all(|own| own != measure) && of_full <= HARMLESS_P99_US,
            (_, None) => true,
        };
        // A time to a reply does not grow with the length of a run, as a count does, or shrink, as a storm's mean does.
        let allowed = |measure: &Measure| if measure.metric.unit() == Unit::Micros { factor.min(2.0) } else { factor };
        stand_in.has(Metric::Overloaded) == full.has(Metric::Overloaded)
            && self.measures().chain([&LATENCY.into()]).all(|measure| is_alike(measure, allowed(measure)))
    }

    /// Whether the change is worth making: the objective falls, or else a tie-break does at no cost to it.
    pub(super) fn is_gain(&self, before: Group, after: Group) -> bool {
        let falls = |measure: &Measure| {
            let beats_noise = measure.family.is_some() || after.differs(before, measure.metric);
            beats_noise && is_clearly_lower(measure, after, before)
        };
        let costs_nothing = !is_clearly_lower(&self.objective, before, after);
        let ends_a_stall = self.hurts_clients(after, before) && falls(&LATENCY.into());
        let helps = falls(&self.objective) || (costs_nothing && TIE_BREAKS.iter().any(|&metric| falls(&metric.into())));
        ends_a_stall || (helps && !self.hurts_clients(before, after))
    }

    /// Whether `after` meets the terms and, if `before` did too, is a gain.
    pub(super) fn prefers(&self, before: Group, after: Group) -> bool {
        self.is_met(after) && (!self.is_met(before) || self.is_gain(before, after))
    }

    /// Whether `after` is ruled out because clients wait much longer than with `before`.
    fn hurts_clients(&self, before: Group, after: Group) -> bool {
        let latency = LATENCY.into();
        self.spares_clients && value(&latency, after) > HARMLESS_P99_US && is_clearly_lower(&latency, before, after)
    }

    /// The best trial that meets the terms. The application is asked to change only where no setting will do.
    pub(super) fn pick(&self, trials: &[Trial<Candidate>], rejected: &[usize]) -> Option<usize> {
        let is_open = |index: usize| !rejected.contains(&index);
        let setting = self.best_setting(trials, is_open);
        let workaround =
            || self.best_helping(trials, |index| trials[index].candidate.has_workaround() && is_open(index));
        setting.filter(|&index| index != AS_IS).or_else(workaround).or(setting)
    }

    /// A setting is never picked for holding more of the objective, as a cycle that hardly runs would.
    pub(super) fn best_setting(&self, trials: &[Trial<Candidate>], is_open: impl Fn(usize) -> bool) -> Option<usize> {
        let before = trials[AS_IS].group();
        let keeps_objective = self.spares_clients && self.is_met(before);
        let costs =
            |trial: &Trial<Candidate>| keeps_objective && is_clearly_lower(&self.objective, before, trial.group());
        self.best(trials, |index| !trials[index].candidate.has_workaround() && !costs(&trials[index]) && is_open(index))
    }

    /// The best workaround of this kind that was measured to help by itself.
    pub(super) fn best_workaround(&self, trials: &[Trial<Candidate>], kind: &Workaround) -> Option<usize> {
        self.best_helping(trials, |index| {
            trials[index].candidate.sole_workaround().is_some_and(|it| it.is_same_kind(kind))
        })
    }

    fn best_helping(&self, trials: &[Trial<Candidate>], is_allowed: impl Fn(usize) -> bool) -> Option<usize> {
        self.best(trials, |index| is_allowed(index) && self.prefers(trials[AS_IS].group(), trials[index].group()))
    }

    /// Of those as good as the best on the objective and then on each tie-break: the fewest changes, then the least load.
    fn best(&self, trials: &[Trial<Candidate>], is_allowed: impl Fn(usize) -> bool) -> Option<usize> {
        let group = |index: usize| trials[index].group();
        let is_fit = |&index: &usize| self.is_met(group(index)) && !self.hurts_clients(group(AS_IS), group(index));
        let mut pool: Vec<usize> = (0..trials.len()).filter(|&index| is_allowed(index)).filter(is_fit).collect();
        let lowest = |pool: &[usize], measure: &Measure| {
            pool.iter().map(|&index| group(index)).min_by(|&a, &b| value(measure, a).total_cmp(&value(measure, b)))
        };
        pool.retain(|&index| index == AS_IS || self.objective.of(group(index)).is_some());
        if self.spares_clients && self.is_met(group(AS_IS)) {
            let quickest = lowest(&pool, &LATENCY.into())?;
            // A change whose latency is empty is not known to mend a stall.
            let known = |index: usize| if group(index).mean(LATENCY).is_some() { group(index) } else { group(AS_IS) };
            pool.retain(|&index| !self.hurts_clients(quickest, known(index)));
        }
        for measure in [&self.objective].into_iter().chain(&TIE_BREAKS.map(Measure::from)) {
            let lowest = lowest(&pool, measure)?;
            pool.retain(|&index| !is_clearly_lower(measure, lowest, group(index)));
        }
        let load = |index: usize| group(index).mean(Metric::BusyShare).unwrap_or(0.0);
        let changes = |index: usize| trials[index].candidate.changes();
        pool.into_iter().min_by(|&a, &b| changes(a).cmp(&changes(b)).then(load(a).total_cmp(&load(b))))
    }

    /// Of the allowed trials that miss the terms, the one that misses by least.
    pub(super) fn nearest<C>(&self, trials: &[Trial<C>], is_allowed: impl Fn(usize) -> bool) -> Option<usize> {
        let shortfall =
            |index: usize| self.requirements.iter().map(|term| term.shortfall(trials[index].latest())).sum::<f64>();
        let missing = (0..trials.len()).filter(|&index| is_allowed(index) && !self.is_met(trials[index].latest()));
        missing.min_by(|&a, &b| shortfall(a).total_cmp(&shortfall(b)))
    }
}

/// The trials that no other matches on stale memory, client p99 and CPU and beats on one, by falling stale memory.
/// A workaround hides no setting, since it asks more of an operator.
pub(super) fn pareto_front(trials: &[Trial<Candidate>]) -> Vec<usize> {
    let whole = (0..trials.len()).filter(|&index| !trials[index].group().has(Metric::Overloaded));
    let figures = |index: usize| TRADE_OFF.map(|metric| trials[index].group().mean(metric).unwrap_or(f64::MAX));
    let mut ranked: Vec<(usize, [f64; 3])> = whole.map(|index| (index, figures(index))).collect();
    ranked.sort_by(|a, b| a.1.partial_cmp(&b.1).expect("figures are finite"));
    let mut front: Vec<(usize, [f64; 3])> = Vec::new();
    for (index, figures) in ranked {
        let competes =
            |other: usize| !trials[other].candidate.has_workaround() || trials[index].candidate.has_workaround();
        let beats = |better: &[f64; 3]| better.iter().zip(&figures).all(|(better, own)| better <= own);
        if !front.iter().any(|(other, better)| competes(*other) && beats(better)) {
            front.push((index, figures));
        }
    }
    front.into_iter().rev().map(|(index, _)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Row;

    /// Each is stale bytes, client p99 and CPU share, on a server of 1,000 bytes. The first is the workload as it is.
    fn trials(figures: &[[f64; 3]]) -> Vec<Trial<Candidate>> {
        let trial = |(index, figures): (usize, &[f64; 3])| {
            let mut row = Row::default();
            TRADE_OFF.into_iter().zip(figures).for_each(|(metric, &value)| row.summary.set(metric, value));
            row.summary.set(Metric::UsedMemoryMean, 1000.0);
            let candidate = Candidate { picks: vec![index.checked_sub(1)], workarounds: Vec::new() };
            Trial::new(candidate, vec![row])
        };
        figures.iter().enumerate().map(trial).collect()
    }

    fn pick(terms: &[&str], figures: &[[f64; 3]]) -> Option<usize> {
        let requirements = Requirement::parse_all(&terms.iter().map(|&term| term.into()).collect::<Vec<_>>()).unwrap();
        Goal::new(None, requirements).pick(&trials(figures), &[])
    }

    #[test]
    fn the_pick_is_the_mildest_of_the_best_and_spares_clients() {
        let figures = [[500.0, 20.0, 0.01], [100.0, 30.0, 0.09], [102.0, 30.0, 0.03], [10.0, 9000.0, 0.2]];
        assert_eq!(pick(&[], &figures), Some(2));
        assert_eq!(pick(&["request_p99_worst_us<=12ms"], &figures), Some(3));
        assert_eq!(pick(&["request_p99_worst_us<=10ms"], &figures), Some(2), "no room for the model's error");
        assert_eq!(pick(&["request_p99_worst_us<=1"], &figures), None);
        assert_eq!(pick(&[], &[[500.0, 9000.0, 0.1], [480.0, 2000.0, 0.1], [400.0, 8000.0, 0.1]]), Some(1), "a storm");
        assert_eq!(pick(&[], &[[8.0, 20.0, 0.01], [1.0, 20.0, 0.01]]), Some(AS_IS), "under 1% of memory");
    }

    #[test]
    fn the_front_leaves_out_what_another_beats_on_all_three() {
        let figures = [[500.0, 20.0, 0.01], [100.0, 30.0, 0.03], [102.0, 30.0, 0.09], [10.0, 9000.0, 0.2]];
        assert_eq!(pareto_front(&trials(&figures)), [0, 1, 3]);
    }
}
