//! Miniatures of drawn workloads against their exact runs.

mod workloads;

use std::ops::Range;

use crate::figures::{Results, TOLERANCES};
use crate::support::{Scratch, seeds};

#[derive(Debug, Default)]
struct Tally {
    figures: usize,
    empty: usize,
    /// Figures that are outside both their stated error and their tolerance.
    wrong: Vec<String>,
    /// Causes of an exact run that its miniature lacks, with no `cannot-tell`.
    lost: Vec<String>,
    /// Causes that only the miniature has.
    invented: Vec<String>,
    doubted: usize,
}

fn compare(seeds: Range<u64>) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds {
        let (scratch, (workload, scale)) = (Scratch::new(), workloads::draw(seed));
        scratch.write("w.toml", workload);
        let [exact, scaled] = [1, scale].map(|scale| Results::of(&scratch, &format!("w.toml --scale {scale}")));
        for (name, _) in TOLERANCES {
            let (truth, figure) = (exact.figure(name), scaled.figure(name));
            // An exact run has no RSS where no holes can arise, and then there is nothing to compare.
            if truth > Some(0.0) || figure > Some(0.0) && (truth.is_some() || name != "rss_mean") {
                tally.figures += 1;
                tally.empty += usize::from(figure.is_none());
                let is_wrong = !scaled.is_true_to(name, truth.unwrap_or(0.0));
                tally.wrong.extend(is_wrong.then(|| format!("seed {seed}: {name} is {figure:?} for {truth:?}")));
            }
        }
        let only_in = |one: &Results, other: &Results| -> Vec<String> {
            let causes = one.causes().into_iter().filter(|&cause| cause != "cannot-tell" && !other.has(cause));
            causes.map(|cause| format!("seed {seed}: {cause}")).collect()
        };
        tally.lost.extend(only_in(&exact, &scaled).into_iter().filter(|_| !scaled.has("cannot-tell")));
        tally.invented.extend(only_in(&scaled, &exact));
        tally.doubted += usize::from(scaled.has("cannot-tell") && !exact.has("cannot-tell"));
    }
    tally
}

#[test]
fn a_few_miniatures_keep_their_causes_and_their_stated_errors() {
    let tally = compare(0..4);
    assert!(tally.lost.is_empty() && tally.wrong.is_empty() && tally.empty * 4 <= tally.figures, "{tally:#?}");
}

/// `cargo test --test cli drawn -- --ignored --nocapture`
#[test]
#[ignore = "takes minutes"]
fn many_miniatures_keep_their_causes_and_their_stated_errors() {
    let tally = compare(seeds(4000..4200));
    println!("{tally:#?}");
    assert!(tally.lost.is_empty() && tally.wrong.len() * 100 <= tally.figures && tally.empty * 10 <= tally.figures);
}
