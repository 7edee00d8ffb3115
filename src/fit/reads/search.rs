//! The least of a function of a few numbers, by the simplex of Nelder and Mead (The Computer Journal, 1965).

const MOST_STEPS: usize = 250;
/// Of a sum of squared standard errors, in which less than this is nothing.
const SETTLED: f64 = 0.005;

/// Moves the `free` numbers of `start`, at first by `step`.
pub(super) fn minimize<const N: usize>(
    start: [f64; N],
    free: &[usize],
    step: f64,
    mut cost: impl FnMut(&[f64; N]) -> f64,
) -> [f64; N] {
    let mut at = |point: [f64; N]| (Some(cost(&point)).filter(|it| it.is_finite()).unwrap_or(f64::MAX), point);
    let moved = |&index: &usize| std::array::from_fn(|it| start[it] + if it == index { step } else { 0.0 });
    let mut simplex: Vec<_> = free.iter().map(moved).chain([start]).map(&mut at).collect();
    let between =
        |from: [f64; N], to: [f64; N], share: f64| std::array::from_fn(|it| from[it] + share * (to[it] - from[it]));
    for _ in 0..MOST_STEPS {
        simplex.sort_by(|one, other| one.0.total_cmp(&other.0));
        let (last, best) = (free.len(), simplex[0]);
        let (worst, second_worst) = (simplex[last], simplex[last - 1].0);
        if worst.0 - best.0 < SETTLED {
            break;
        }
        let middle =
            std::array::from_fn(|it| simplex[..last].iter().map(|(_, point)| point[it]).sum::<f64>() / last as f64);
        let reflected = at(between(middle, worst.1, -1.0));
        let farther = if reflected.0 < best.0 { -2.0 } else { 0.5 };
        let next = match reflected.0 {
            cost if (best.0..second_worst).contains(&cost) => reflected,
            cost => Some(at(between(middle, worst.1, farther))).filter(|it| it.0 < cost).unwrap_or(reflected),
        };
        if next.0 < worst.0 {
            simplex[last] = next;
        } else {
            simplex[1..].iter_mut().for_each(|it| *it = at(between(best.1, it.1, 0.5)));
        }
    }
    simplex.into_iter().min_by(|one, other| one.0.total_cmp(&other.0)).map_or(start, |(_, point)| point)
}
