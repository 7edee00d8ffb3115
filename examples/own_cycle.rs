//! A variant of the real cycle, defined outside the crate and compared with the built-in strategies.
//!
//! The real cycle leaves a database after one clean-looking sample of 20 keys. This one judges by all that it has
//! sampled in the visit, and always takes a minimum, so that one lucky sample cannot end it.
//!
//!     cargo run --release --example own_cycle [WORKLOAD]

use ttlsim::expiry::{Context, Outcome, Strategy, StrategyKind, Turn};
use ttlsim::{Bytes, Db, Nanos, Simulation, Workload};

const LEAST_LOOPS: u64 = 10;

#[derive(Default)]
struct Patient {
    next_db: u16,
}

impl Patient {
    /// Says whether the time ran out.
    fn visit(db: Db, until: Nanos, server: &mut Context<'_>) -> bool {
        let limits = server.limits();
        let (mut loops, mut sampled, mut expired) = (0, 0, 0);
        while loops < LEAST_LOOPS || expired * 100 > sampled * limits.stale_percent {
            let table = server.expires_table(db);
            if table.keys == 0 || table.is_sparse() {
                break;
            }
            let sample = server.sample(db, limits.keys_per_loop);
            (loops, sampled, expired) = (loops + 1, sampled + sample.keys, expired + sample.expired);
            if server.now() > until {
                return true;
            }
        }
        false
    }
}

impl Strategy for Patient {
    fn take_turn(&mut self, _: Turn, server: &mut Context<'_>) -> Outcome {
        let until = server.now() + server.limits().slow_budget;
        let timed_out = (0..server.databases()).any(|_| {
            let db = Db(self.next_db);
            self.next_db = (self.next_db + 1) % server.databases();
            Self::visit(db, until, server)
        });
        if timed_out { Outcome::TimedOut } else { Outcome::Finished }
    }
}

fn main() -> ttlsim::Result<()> {
    let workload = Workload::open(std::env::args().nth(1).as_deref().unwrap_or("short-among-long"))?;
    let strategies = [
        StrategyKind::named("lazy")?,
        StrategyKind::named("combined")?,
        StrategyKind::new("patient", Patient::default),
        StrategyKind::named("ordered-index")?,
        StrategyKind::named("ideal")?,
    ];
    println!("{:14} {:>12} {:>10} {:>12} {:>10}", "strategy", "stale", "index", "client p99", "cycle CPU");
    for strategy in &strategies {
        let results = Simulation::new(&workload, strategy, 1)?.run()?;
        let figure = |name| results.figure(name).unwrap_or(f64::NAN);
        println!(
            "{:14} {:>12} {:>10} {:>9.0} us {:>9.2}%",
            strategy.name(),
            Bytes(figure("stale_bytes_mean") as u64),
            Bytes(figure("index_bytes_mean") as u64),
            figure("request_p99_us"),
            figure("cycle_cpu_share") * 100.0,
        );
    }
    Ok(())
}
