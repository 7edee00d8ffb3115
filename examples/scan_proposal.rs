//! Tries an open proposal on the scorecard: redis/redis#15427, as its description gives it.
//!
//! A client's SCAN cleans the buckets just ahead of the cycle's cursor, so the cycle's samples look clean and it stops.
//! The proposal adds a small random sample to each cycle, and goes on walking while that looks stale. The sample's
//! size, and how far it then walks, are our own choices.
//!
//!     cargo run --release --example scan_proposal

use ttlsim::expiry::{Context, Outcome, Strategy, StrategyKind, Turn};
use ttlsim::scorecard::Scorecard;
use ttlsim::{Bytes, Db, Nanos};

/// The real cycle, and then a second opinion.
struct SecondOpinion(Box<dyn Strategy>);

/// Says whether the time ran out.
fn walk_while_stale(db: Db, until: Nanos, server: &mut Context<'_>) -> bool {
    let limits = server.limits();
    while !server.expires_table(db).is_sparse() && server.now() <= until {
        let anywhere = server.sample_at_random(db, limits.keys_per_loop);
        if anywhere.expired * 100 <= anywhere.keys * limits.stale_percent {
            break;
        }
        server.sample(db, 10 * limits.keys_per_loop);
    }
    server.now() > until
}

impl Strategy for SecondOpinion {
    fn take_turn(&mut self, turn: Turn, server: &mut Context<'_>) -> Outcome {
        let until = server.now() + server.limits().slow_budget;
        let outcome = self.0.take_turn(turn, server);
        let databases = if turn == Turn::Cron { server.databases_in_use().to_vec() } else { Vec::new() };
        if databases.into_iter().any(|db| walk_while_stale(db, until, server)) { Outcome::TimedOut } else { outcome }
    }

    fn wants_before_sleep(&self, server: &Context<'_>) -> bool {
        self.0.wants_before_sleep(server)
    }
}

fn main() -> ttlsim::Result<()> {
    let proposal = StrategyKind::new("proposal", || SecondOpinion(StrategyKind::real().make()));
    let card = Scorecard::with(proposal)?;
    println!("{:17} {:9} {:>10} {:>7}  beaten by", "workload", "strategy", "stale", "CPU");
    for score in card.scores().iter().filter(|score| ["combined", "proposal"].contains(&score.strategy.as_str())) {
        println!(
            "{:17} {:9} {:>10} {:>6.2}%  {}",
            score.workload,
            score.strategy,
            score.counts.stale_bytes.map_or("-".to_owned(), |bytes| Bytes(bytes as u64).to_string()),
            score.counts.cpu_share.unwrap_or(f64::NAN) * 100.0,
            score.beaten_by.join(", "),
        );
    }
    Ok(())
}
