//! What INFO alone implies of the keys. It gives levels and rates, but no distribution.
//!
//! Only the stale keys go by `expired_stale_perc`, so that figure can check a model of the classes.

mod classes;
mod daily;
mod guess;
mod sizes;
mod stale;

pub(crate) use classes::Start;
pub(super) use classes::birth_rate;
pub(crate) use daily::Daily;
pub(crate) use guess::Guess;
pub(crate) use sizes::USUAL_NAME_LEN;

use classes::Class;

use super::figure::{Amount, StaleKeys};
use crate::import::{Observed, Role, Window};
use crate::metrics::doubt::{FitDoubt, InfoPart};
use crate::workload::Workload;

pub(crate) struct Implied {
    pub classes: Vec<Class>,
    /// How new keys, and commands, rise and fall each day, if they do.
    pub daily_births: Option<Daily>,
    pub daily_commands: Option<Daily>,
    /// The keys that are not stale, with their tables.
    pub live: Amount,
    /// `None` where INFO cannot show them: on a replica, or with no rates.
    pub stale: Option<StaleKeys>,
    pub guesses: Vec<Guess>,
}

impl Implied {
    /// `None` where INFO counts no keys or no memory, or is of a product that has no model.
    pub(super) fn of(observed: &Observed, server: &Workload) -> Option<Self> {
        observed.now().memory.filter(|_| observed.other_product.is_none() && !observed.now().databases().is_empty())?;
        let (model, mut guesses) = (server.server().model, Vec::new());
        let daily_births = Daily::of(observed, classes::births);
        let level = if daily_births.is_some() { classes::mean_level(observed) } else { observed.now().clone() };
        let mut classes = classes::of(observed, &level, server, &mut guesses);
        guesses.push(sizes::share_out(&mut classes, &level, observed, model));
        let live: Amount = classes.iter().map(|it| Amount { keys: it.live, bytes: it.live * it.bytes_each }).sum();
        Some(Self {
            daily_births,
            daily_commands: Daily::of(observed, |reading| reading.commands),
            live: Amount { bytes: live.bytes + level.table_bytes(model), ..live },
            stale: gap(observed).is_none().then(|| stale::estimate(&classes, observed, model)),
            classes,
            guesses,
        })
    }

    /// Assumed: the TTL of most of the keys that have one, in seconds.
    pub(crate) fn usual_ttl_secs(&self) -> Option<f64> {
        let expiring = self.classes.iter().filter(|class| class.ttl_secs.is_some());
        expiring.max_by(|one, other| one.live.total_cmp(&other.live))?.ttl_secs
    }
}

/// Why INFO cannot show how this server's keys expire.
pub(super) fn gap(observed: &Observed) -> Option<FitDoubt> {
    let now = observed.now();
    Some(match (observed.other_product, observed.window) {
        (Some(product), _) => FitDoubt::OtherProduct(product),
        _ if observed.role == Role::Replica => FitDoubt::InfoOfReplica,
        _ if now.databases.is_none() => FitDoubt::InfoLacks(InfoPart::Keys),
        _ if now.memory.is_none() => FitDoubt::InfoLacks(InfoPart::Memory),
        _ if now.databases().is_empty() => FitDoubt::InfoOfNoKeys(now.memory?.used),
        _ if now.expired.is_none() => FitDoubt::InfoLacks(InfoPart::Expiries),
        (_, Window::Unknown) if observed.readings.len() > 1 => FitDoubt::UntimedInfo,
        (_, Window::Unknown) => FitDoubt::InfoLacks(InfoPart::Uptime),
        _ => return None,
    })
}
