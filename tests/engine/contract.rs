//! What every strategy owes, checked on each registered one. The engine itself asserts that the books balance.

use ttlsim::expiry::{Context, IndexCost, Outcome, Strategy, StrategyKind, Turn};
use ttlsim::{Bytes, Deadline, Key};

use crate::support::{MODELS, assert_near, mean, run, run_seed, workload};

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

/// The first promise that the strategy breaks, if any.
fn breach(strategy: &StrategyKind, model: &str, seed: u64) -> Option<&'static str> {
    let mixed = workload(MIXED, &[&format!("server.model={model}")]);
    let (run, lazy) = (run_seed(&mixed, strategy, seed), run_seed(&mixed, &StrategyKind::named("lazy").unwrap(), seed));
    let live = |run: &crate::support::Run| {
        run.series("keys").iter().zip(run.series("stale_keys")).map(|(keys, stale)| keys - stale).sum::<f64>()
    };
    let sampled = mean(&run.series("stale_keys"));
    [
        ("a live key was removed", run.get("expired_early") > 0.0),
        ("it holds other live keys than lazy expiry", (live(&run) / live(&lazy) - 1.0).abs() > 0.01),
        ("it saw other arrivals", run.get("requests") != lazy.get("requests")),
        ("the stale count is not a full scan's", run.last("stale_keys") != run.get("stale_keys_end")),
        ("the stale mean is not the samples'", (run.get("stale_keys_mean") - sampled).abs() > 0.02 * sampled + 20.0),
        ("expiries are miscounted", run.last("expired_keys") != run.get("expired_lazy") + run.get("expired_active")),
        ("an expiry sent no event", run.last("expired_keys") != run.get("expired_events")),
        (
            "it never removed the burst",
            strategy.name() != "lazy" && run.0.family_figure("burst", "stale_keys_end") != Some(0.0),
        ),
    ]
    .into_iter()
    .find_map(|(breach, found)| found.then_some(breach))
}

#[test]
fn every_strategy_keeps_the_contract_on_every_model() {
    for strategy in StrategyKind::all() {
        for (model, seed) in MODELS.into_iter().zip(1..) {
            assert_eq!(breach(&strategy, model, seed), None, "{} on {model}", strategy.name());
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

#[test]
fn the_contract_catches_a_strategy_broken_on_purpose() {
    assert_eq!(
        breach(&StrategyKind::new("forgetful", Forgetful::default), "redis-7.2", 1),
        Some("a live key was removed")
    );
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
    assert!(few.get("busy_share") < 0.05 && many.get("busy_share") > 0.99);
    assert!(many.get("request_p99_us") > 100.0 * few.get("request_p99_us"));
}
