//! A level that rises in batches, with rests between them.

use crate::observe::{Flow, Observation, Use};
use crate::units::float;

/// A jump is this many times the usual step, and no batch is this many times another.
const TIMES_THE_USUAL: f64 = 5.0;
const ALIKE: f64 = 3.0;
/// The longest rest at either end, in rests between batches. After a longer one, it was a load that came in parts.
const LONGEST_REST: f64 = 1.3;

/// What it gains a second, if it jumped at least twice, as by a clock, and never gave a jump back.
/// Each step is its seconds, and the rise in them. No rise under `swing` is a jump. `earlier` is how long before the
/// first step a batch is known to have come, which makes up for one jump.
pub(super) fn pace(steps: &[(f64, f64)], swing: f64, earlier: Option<f64>) -> Option<f64> {
    let mut sizes: Vec<f64> = steps.iter().map(|step| step.1.abs()).collect();
    sizes.sort_by(f64::total_cmp);
    let least = (2.0 * swing).max(TIMES_THE_USUAL * sizes.get(sizes.len() / 2)?);
    // When each began, and its height.
    let mut jumps: Vec<(f64, f64)> = Vec::new();
    let (mut now, mut below_top, mut deepest) = (0.0, 0.0_f64, 0.0_f64);
    for stretch in steps.chunk_by(|one, next| one.1 > least && next.1 > least) {
        let rise: f64 = stretch.iter().map(|step| step.1).sum();
        jumps.extend((rise > least).then_some((now, rise)));
        now += stretch.iter().map(|step| step.0).sum::<f64>();
        below_top = (below_top - rise).max(0.0);
        deepest = deepest.max(below_top);
    }
    if let (Some(seconds), &[(_, height)]) = (earlier, &jumps[..]) {
        jumps.insert(0, (-seconds, height));
    }
    let [(first, _), .., (last, _)] = jumps[..] else { return None };
    let heights = || jumps.iter().map(|jump| jump.1);
    let (lowest, all) = (heights().fold(f64::INFINITY, f64::min), heights().sum::<f64>());
    let rest = (last - first) / (jumps.len() - 1) as f64;
    let are_kept = deepest < lowest / 2.0 && heights().all(|height| height <= ALIKE * lowest);
    (are_kept && first.max(now - last) <= LONGEST_REST * rest).then_some(all / jumps.len() as f64 / rest)
}

/// How long before a watch a prefix got its last batch, if it gained a like one in the watch, was not used in between,
/// and held more from before. A load into keys that are in use, or into a new prefix, has none.
pub(super) fn earlier_batch(seen: &Observation) -> Option<f64> {
    /// A batch is written within so many seconds.
    const BATCH_SECS: f64 = 3.0;
    const LEAST_BATCHES_HELD: f64 = 2.5;
    let watch = seen.visit.as_ref()?.cost.seconds;
    let gain = |flow: &Flow| flow.net_bytes().value;
    let flow = seen.watched.as_ref()?.flows.as_ref()?.iter().max_by(|a, b| gain(a).total_cmp(&gain(b)))?;
    // The seconds from each key's last use to the watch, and the bytes that it stands for.
    let uses = seen.sampled.iter().filter(|key| key.prefix == flow.prefix).filter_map(|key| {
        let Use::Idle(idle) = key.last_use? else { return None };
        Some(((idle + key.seen_ago).as_secs_f64() - watch, key.weight * float(key.usage?)))
    });
    let (before, during): (Vec<_>, Vec<_>) = uses.partition(|&(seconds, _)| seconds > -1.0);
    let latest = |uses: &[(f64, f64)]| uses.iter().map(|it| it.0).fold(f64::INFINITY, f64::min);
    let bytes = |within: f64| before.iter().filter(|it| it.0 <= latest(&before) + within).map(|it| it.1).sum::<f64>();
    let (gained, was_at_rest) = (gain(flow) * watch, during.iter().all(|it| it.0 <= latest(&during) + BATCH_SECS));
    // A collection keeps only the time of its last batch, and not the size.
    let is_alike = flow.arrived.seen == 0 || (1.0 / ALIKE..ALIKE).contains(&(bytes(BATCH_SECS) / gained));
    (gained > 0.0 && was_at_rest && is_alike && bytes(f64::INFINITY) >= LEAST_BATCHES_HELD * gained)
        .then(|| latest(&before))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(level: impl Fn(f64) -> f64) -> Option<f64> {
        let steps = (0..80).map(|it| f64::from(it) / 2.0).map(|at| (0.5, level(at + 0.5) - level(at)));
        pace(&steps.collect::<Vec<_>>(), 100.0, None)
    }

    #[test]
    fn batches_that_stay_rise_and_neither_a_load_nor_a_queue_that_is_emptied_does() {
        assert_eq!(of(|at| 3e5 * (at / 15.0).floor()), Some(2e4));
        assert_eq!(of(|at| 3e5 * (at / 15.0).floor().min(1.0)), None);
        assert_eq!(of(|at| 3e5 * (at / 3.0).floor().min(4.0)), None, "a load in four parts");
        assert_eq!(of(|at| 3e5 * ((at / 6.0).floor() % 3.0)), None);
    }
}
