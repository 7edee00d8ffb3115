//! What sets strategies and models apart.

use super::Group;
use crate::metrics::Metric;

/// The group that a verdict is about: what a real server does, or else the first.
pub(crate) fn lead<'a>(groups: &[Group<'a>]) -> Group<'a> {
    groups.iter().copied().find(|group| group.is_real()).unwrap_or(groups[0])
}

pub(crate) fn stale_bytes(group: Group) -> f64 {
    group.mean(Metric::StaleBytesMean).unwrap_or(0.0)
}

fn by_stale_bytes(a: &Group, b: &Group) -> std::cmp::Ordering {
    stale_bytes(*a).total_cmp(&stale_bytes(*b))
}

/// The other strategies on the lead's model that are worth a mention.
pub(crate) struct Rivals<'a> {
    /// It leaves the most stale memory, and clearly more than the lead.
    pub worst: Option<Group<'a>>,
    /// It leaves the least, and could be used instead.
    pub best: Option<Group<'a>>,
    /// Those that serve expired values, the lead among them.
    pub unsound: Vec<Group<'a>>,
}

impl<'a> Rivals<'a> {
    pub(crate) fn of(lead: Group<'a>, groups: &[Group<'a>]) -> Self {
        let run = lead.first();
        let is_rival = |group: &Group| group.first().model == run.model && group.first().strategy != run.strategy;
        let rivals = groups.iter().copied().filter(is_rival).filter(|group| !group.has(Metric::Overloaded));
        let distinct = rivals.clone().filter(|group| group.differs(lead, Metric::StaleBytesMean));
        // A strategy that serves expired values, or that pays nothing for its work, is no alternative.
        let is_usable = |group: &Group| !group.has(Metric::StaleReads) && group.has(Metric::CycleCpuShare);
        Self {
            worst: distinct.clone().filter(|it| by_stale_bytes(it, &lead).is_gt()).max_by(by_stale_bytes),
            best: distinct.filter(|it| by_stale_bytes(it, &lead).is_lt()).filter(is_usable).min_by(by_stale_bytes),
            unsound: [lead].into_iter().chain(rivals).filter(|group| group.has(Metric::StaleReads)).collect(),
        }
    }
}

/// The models with the least and the most stale memory under the lead's strategy, if there are several.
pub(crate) fn models_apart<'a>(lead: Group, groups: &[Group<'a>]) -> Option<[Group<'a>; 2]> {
    let mut models: Vec<Group> =
        groups.iter().copied().filter(|group| group.first().strategy == lead.first().strategy).collect();
    models.sort_by(by_stale_bytes);
    if let [least, .., most] = models[..] { Some([least, most]) } else { None }
}
