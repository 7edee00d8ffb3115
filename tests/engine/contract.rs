//! What every strategy owes, checked on each registered one. The engine itself asserts that the books balance.

use std::sync::atomic::{AtomicU64, Ordering};

use ttlsim::expiry::{Context, IndexCost, Outcome, Step, Strategy, StrategyKind, Turn};
use ttlsim::{Bytes, Db, Deadline, Key};

use crate::support::{MODELS, Run, assert_near, mean, run, run_seed, workload};

const MIXED: &str = "
duration = '12s'
sample-every = '10ms'
[replication]
delay = '30ms'
[[keys]]
name = 'cache'
value-size = { uniform = [10, 3000] }
ttl = { mix = [{ ttl = { uniform = ['1ms', '2s'] }, weight = 8 }, { ttl = 'none' }, { ttl = '1h' }] }
population = 3000
popularity = { zipf = 0.7 }
write-rate = 800
read-rate = 1500
delete-rate = 100
incr-rate = 100
[[keys]]
name = 'burst'
db = 7
ttl = { deadline = '3s' }
preload = 20000
[[events]]
action = 'failover'
at = '5s'
";

const REMOVES_LIVE_KEYS: &str = "it removed a live key";
const HOLDS_OTHER_KEYS: &str = "it holds other live keys than lazy expiry";
const LOSES_REQUESTS: &str = "the server did not get to all its requests";
const KEEPS_THE_BURST: &str = "it never removed the burst";
const DIFFERS: &str = "the same seed gave another result";

/// The promises that the strategy breaks.
fn breaches(strategy: &StrategyKind, model: &str, seed: u64) -> Vec<&'static str> {
    let mixed = workload(MIXED, &[&format!("server.model={model}")]);
    let (run, lazy) = (run_seed(&mixed, strategy, seed), run_seed(&mixed, &StrategyKind::named("lazy").unwrap(), seed));
    assert_books_hold(&run);
    let live = |run: &Run| {
        run.series("keys").iter().zip(run.series("stale_keys")).map(|(keys, stale)| keys - stale).sum::<f64>()
    };
    [
        (REMOVES_LIVE_KEYS, run.get("expired_early") > 0.0),
        (HOLDS_OTHER_KEYS, (live(&run) / live(&lazy) - 1.0).abs() > 0.01),
        (LOSES_REQUESTS, run.get("requests") != lazy.get("requests")),
        (KEEPS_THE_BURST, strategy.name() != "lazy" && run.0.family_figure("burst", "stale_keys_end") != Some(0.0)),
        (DIFFERS, run.0 != run_seed(&mixed, strategy, seed).0),
    ]
    .into_iter()
    .filter_map(|(breach, found)| found.then_some(breach))
    .collect()
}

/// The engine's side, which no strategy can break.
fn assert_books_hold(run: &Run) {
    let sampled = mean(&run.series("stale_keys"));
    assert_eq!(run.last("stale_keys"), run.get("stale_keys_end"));
    assert!((run.get("stale_keys_mean") - sampled).abs() <= 0.02 * sampled + 20.0);
    assert_eq!(run.last("expired_keys"), run.get("expired_lazy") + run.get("expired_active"));
    assert!(run.last("expired_keys") == run.get("expired_events") || run.get("expired_early") > 0.0);
}

#[test]
fn every_strategy_keeps_the_contract_on_every_model() {
    for strategy in StrategyKind::all() {
        for (model, seed) in MODELS.into_iter().zip(1..) {
            assert_eq!(breaches(&strategy, model, seed), [""; 0], "{} on {model}", strategy.name());
        }
    }
}

/// Forgets that a key's deadline can move.
#[derive(Default)]
struct Forgetful(std::collections::BTreeSet<(Deadline, Key)>);

impl Strategy for Forgetful {
    fn take_turn(&mut self, _: Turn, server: &mut Context<'_>) -> Outcome {
        while self.0.first().is_some_and(|(deadline, _)| deadline.has_passed(server.now())) {
            server.expire(self.0.pop_first().unwrap().1);
        }
        Outcome::Finished
    }

    fn index(&self) -> Option<IndexCost> {
        Some(IndexCost::new(Bytes(8), 1))
    }

    fn deadline_changed(&mut self, key: Key, _: Option<Deadline>, new: Option<Deadline>) {
        self.0.extend(new.map(|deadline| (deadline, key)));
    }
}

/// The real cycle, with something more to do before each of its turns.
struct Wrapped<F>(Box<dyn Strategy>, F);

impl<F: FnMut(&mut Context<'_>) + Send> Strategy for Wrapped<F> {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        self.1(server);
        self.0.take_turn(turn, server)
    }

    fn wants_before_sleep(&self, server: &Context<'_>) -> bool {
        self.0.wants_before_sleep(server)
    }
}

fn real_cycle_after(extra: fn(&mut Context<'_>)) -> StrategyKind {
    StrategyKind::new("wrapped", move || Wrapped(StrategyKind::real().make(), extra))
}

/// Looks at the first database alone.
struct Narrow;

impl Strategy for Narrow {
    fn take_turn(&mut self, _: Turn, server: &mut Context<'_>) -> Outcome {
        while server.sample(Db(0), 20).expired > 2 {}
        Outcome::Finished
    }
}

#[test]
fn each_promise_catches_a_strategy_that_breaks_it() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    for (promise, broken) in [
        (REMOVES_LIVE_KEYS, StrategyKind::new("forgetful", Forgetful::default)),
        // Writes wait seconds for it, and their TTLs count from when they are run.
        (HOLDS_OTHER_KEYS, real_cycle_after(|server| server.charge(Step::Index, 50_000_000))),
        (LOSES_REQUESTS, real_cycle_after(|server| server.charge(Step::Index, 2_000_000_000))),
        (KEEPS_THE_BURST, StrategyKind::new("narrow", || Narrow)),
        (DIFFERS, real_cycle_after(|server| server.charge(Step::Index, CALLS.fetch_add(1, Ordering::Relaxed)))),
    ] {
        assert!(breaches(&broken, "redis-7.2", 1).contains(&promise), "{promise}");
    }
}

#[test]
fn a_strategy_can_wrap_the_real_cycle_and_draw_seeded_numbers() {
    let mixed = workload(MIXED, &[]);
    let only_draws = real_cycle_after(|server| _ = server.random_below(10));
    assert!(run_seed(&mixed, &only_draws, 1).0.figures().eq(run(&mixed, "combined").0.figures()));

    let dawdles = real_cycle_after(|server| {
        let steps = server.random_below(1000);
        server.charge(Step::Index, steps);
    });
    assert_eq!(breaches(&dawdles, "redis-7.2", 1), [""; 0]);
    assert!(run_seed(&mixed, &dawdles, 1).get("cycle_cpu_share") > run(&mixed, "combined").get("cycle_cpu_share"));
}

const CHURN: &str = "duration = '20s'\nwarm-up = '5s'\n[[keys]]\nname = 'k'\nttl = '3s'\npreload = 'steady'\nwrite-rate = 2000\nread-rate = 2000";

#[test]
fn ideal_is_free_and_never_stale() {
    let ideal = run(&workload(CHURN, &[]), "ideal");
    for figure in [
        "stale_keys_mean",
        "stale_bytes_peak",
        "lag_max_ms",
        "cycle_cpu_share",
        "index_cpu_share",
        "index_bytes_mean",
        "expired_lazy",
    ] {
        assert_eq!(ideal.get(figure), 0.0, "{figure}");
    }
}

#[test]
fn only_active_alone_serves_stale_reads() {
    for strategy in StrategyKind::all() {
        assert_eq!(run(&workload(CHURN, &[]), strategy.name()).get("stale_reads") > 0.0, strategy.name() == "active");
    }
}

#[test]
fn an_index_is_charged_its_bytes_and_its_time_on_writes() {
    for (strategy, bytes, steps, lag_ms) in [("ordered-index", 21.0, 6.0, 50.0), ("timer-wheel", 16.0, 2.0, 587.0)] {
        let run = run(&workload(CHURN, &[]), strategy);
        assert_near(run.get("index_bytes_mean"), bytes * run.get("keys_mean"), 1e-9);
        assert_near(run.get("index_cpu_share"), 2000.0 * steps * 60e-9, 0.1);
        assert_near(run.get("lag_p50_ms"), lag_ms, 0.1);
    }
}

#[test]
fn a_wheel_brings_long_ttls_down_to_its_finest_tick() {
    let text = "duration = '3h'\nserver.hz = 2\n[[keys]]\nttl = { uniform = ['1s', '170m'] }\npreload = 2000";
    let wheel = run(&workload(text, &[]), "timer-wheel");
    assert_eq!((wheel.get("expired_active"), wheel.get("expired_early")), (2000.0, 0.0));
    assert!(wheel.get("lag_max_ms") < 1074.0 + 501.0);
}

#[test]
fn a_timer_for_each_key_drowns_the_server_as_keys_grow() {
    let text = "duration = '5s'\n[[keys]]\nname = 'k'\nttl = '1h'\nread-rate = 2000";
    let [few, many] =
        ["keys.k.preload=1000", "keys.k.preload=300000"].map(|keys| run(&workload(text, &[keys]), "timer-list"));
    assert!(few.get("busy_share") < 0.1 && many.get("busy_share") > 0.99);
    assert!(many.get("request_p99_us") > 100.0 * few.get("request_p99_us"));
}
