//! Lua scripts that the server keeps.

use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule, Strain};
use crate::diagnosis::signs::{Held, Signs};

pub(super) const RULE: Rule = Rule {
    name: "scripts",
    trouble: "piled-up scripts",
    explanation: "Cached Lua scripts hold a tenth of memory and 2 MiB, or number a thousand and are still coming. The \
                  application writes its values into the script's text, so that each call is a new script.",
    comes_of: None,
    sees: |signs| signs.scripts.is_some(),
    find,
};

/// The libraries of an application come to a few hundred scripts, of under a megabyte.
const LEAST_SHARE: f64 = 0.1;
const LEAST_BYTES: f64 = (2 << 20) as f64;
const MANY: f64 = 1000.0;

fn find(signs: &Signs) -> Option<Finding> {
    let scripts = signs.scripts.as_ref()?;
    let held = Held::now(scripts.cache + scripts.outside, scripts.memory + scripts.outside);
    let are_coming = scripts.added.is_some() && scripts.number >= Some(MANY);
    if !are_coming && held.bytes < LEAST_BYTES.max(LEAST_SHARE * held.memory) {
        return None;
    }
    let finding = Finding::new(None, Harm::wasted_memory(held.share()))
        .stating(Fact::Holds(Holder::Scripts(scripts.number), Held::now(scripts.cache, scripts.memory)))
        .stating((scripts.outside > 0.0).then_some(Fact::LuaHolds(scripts.outside)))
        .growing(scripts.added, scripts.memory, signs)
        .or_try(Remedy::PassArguments);
    // What Lua keeps looks like fragmentation, too.
    Some(if signs.is_crowded() { finding.filling(held, signs) } else { finding.bringing(Strain::Holes, true) })
}
