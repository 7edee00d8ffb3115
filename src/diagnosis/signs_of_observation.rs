//! The signs that were measured on a real server, with no simulation.

mod bursts;
mod closed_settings;
mod doubts;
mod growth;
mod keys;
mod limit;
mod overheads;

pub(crate) use closed_settings::closed_settings;

use super::books::Books;
use super::signs::Signs;
use crate::analysis::Setup;
use crate::observe::Observation;
use crate::units::Nanos;
use growth::Growths;

impl Signs {
    pub(crate) fn of_observation(seen: &Observation) -> Self {
        let (readings, inventory, books) = (seen.readings.as_ref(), seen.inventory.as_ref(), &Books::of(seen));
        let growths = Growths::of(seen, books);
        let mut signs = Self {
            setup: Setup::of(&seen.server, seen.server.server().model.name, Nanos::ZERO),
            closed: closed_settings(seen),
            needed: None,
            stale_keys: keys::stale_keys(books),
            stale_fields: inventory
                .filter(|_| seen.dump.is_some())
                .map(|inventory| keys::stale_fields(inventory, books)),
            events: keys::events(seen),
            bursts: bursts::of(seen),
            slowest_free: inventory.map(|inventory| keys::slowest_free(seen, inventory)),
            large_keys: keys::large_keys(books),
            tables: None,
            evictions: readings.and_then(|readings| limit::evictions(seen, readings)),
            refusals: readings.and_then(|readings| limit::refusals(seen, readings)),
            no_ttl_growth: growths.no_ttl,
            growth: growths.other,
            resident: readings.and_then(|readings| overheads::resident(seen, readings)),
            buffers: readings.and_then(|readings| overheads::buffers(readings, books)),
            scripts: readings.and_then(overheads::scripts),
            load: None,
            doubts: doubts::stated(seen, books),
            lesser_doubts: Vec::new(),
        };
        signs.lesser_doubts.extend(doubts::blind_spot(seen, books, &signs));
        signs
    }
}
