//! Who beats whom.

use ttlsim::Workload;
use ttlsim::expiry::{Context, Outcome, Step, Strategy, StrategyKind, Turn};
use ttlsim::scorecard::{Fault, Scorecard};

use crate::support::{assert_near, run_seed, workload};

fn churn() -> Workload {
    workload("duration = '8s'\n[[keys]]\nttl = '1s'\npopulation = 9000\nwrite-rate = 2000\nread-rate = 500", &[])
}

/// The real cycle, after wasting so many steps.
struct Wasteful(Box<dyn Strategy>, u64);

impl Strategy for Wasteful {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        server.charge(Step::Index, self.1);
        self.0.take_turn(turn, server)
    }
}

fn wasteful(name: &str, steps: u64) -> StrategyKind {
    StrategyKind::new(name, move || Wasteful(StrategyKind::real().make(), steps))
}

#[test]
fn only_a_sound_rival_that_is_no_worse_on_any_count_beats_a_strategy() {
    let mut strategies =
        ["combined", "ideal", "active", "ordered-index"].map(|it| StrategyKind::named(it).unwrap()).to_vec();
    strategies.extend([wasteful("twin", 0), wasteful("slow", 20_000)]);
    let card = Scorecard::of(&strategies, &[churn()], 3).unwrap();
    let score = |name: &str| card.scores().iter().find(|score| score.strategy == name).unwrap();
    // `ideal` is better on every count, and the index on all but its memory.
    assert_eq!(score("slow").beaten_by, ["combined", "twin"]);
    assert!(score("combined").beaten_by.is_empty() && score("twin").beaten_by.is_empty());
    assert_eq!((score("active").fault, score("slow").fault), (Some(Fault::ServesStaleValues), None));

    let runs = [1, 2, 3].map(|seed| run_seed(&churn(), &strategies[3], seed));
    let cpu = runs.iter().map(|run| run.get("cycle_cpu_share") + run.get("index_cpu_share")).sum::<f64>() / 3.0;
    assert_near(score("ordered-index").counts.cpu_share.unwrap(), cpu, 1e-9);
    let standings = card.standings();
    assert_near(standings[3].counts.cpu_share.unwrap(), cpu, 1e-9);
    assert_eq!((standings[1].counts.stale_bytes, standings[5].beaten_on.len()), (Some(0.0), 1));
}

#[test]
fn a_name_used_twice_or_nothing_to_run_is_refused() {
    let twins = Scorecard::of(&[StrategyKind::real(), wasteful("combined", 0)], &[churn()], 1);
    assert!(twins.unwrap_err().to_string().contains("two strategies are named `combined`"));
    assert!(Scorecard::of(&[StrategyKind::real()], &[churn()], 0).is_err());
}
