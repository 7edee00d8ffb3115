//! The list of strategies. Help, listings, comparisons and the contract test all read it.

mod active;
mod combined;
mod crawler;
mod heartbeat;
mod ideal;
mod lazy;
mod ordered_index;
mod paced;
mod timer_list;
mod timer_wheel;
mod window_index;

use std::fmt;
use std::sync::Arc;

use super::Strategy;
use crate::error::{Placed, Problem, Result};
use crate::metrics::Role;

const BUILT_IN: [fn() -> StrategyKind; 11] = [
    lazy::kind,
    active::kind,
    combined::kind,
    ideal::kind,
    timer_list::kind,
    ordered_index::kind,
    timer_wheel::kind,
    window_index::kind,
    heartbeat::kind,
    crawler::kind,
    paced::kind,
];

/// A named way to make a strategy for each run.
#[derive(Clone)]
pub struct StrategyKind {
    pub(crate) name: String,
    pub(crate) summary: String,
    pub(crate) role: Role,
    make: Arc<dyn Fn() -> Box<dyn Strategy> + Send + Sync>,
}

impl StrategyKind {
    /// The strategy that a real server runs.
    pub(crate) const REAL: &str = "combined";
    /// The one that leaves untouched keys for good.
    pub(crate) const LAZY: &str = "lazy";

    /// Every built-in strategy.
    pub fn all() -> Vec<Self> {
        BUILT_IN.map(|kind| kind()).into()
    }

    /// What a real server runs: the check on access, and the simulated version's own cycle.
    pub fn real() -> Self {
        combined::kind()
    }

    /// A strategy of your own. `make` is called for each run, and again after a failover.
    pub fn new<S: Strategy + 'static>(name: &str, make: impl Fn() -> S + Send + Sync + 'static) -> Self {
        Self {
            name: name.to_owned(),
            summary: String::new(),
            role: Role::Other,
            make: Arc::new(move || Box::new(make())),
        }
    }

    fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    fn described(self, summary: &str) -> Self {
        Self { summary: summary.to_owned(), ..self }
    }

    /// The built-in strategy of this name.
    pub fn named(name: &str) -> Result<Self> {
        Self::find(name).map_err(|problem| problem.at("strategy"))
    }

    /// Its name in results.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn find(name: &str) -> Result<Self, Problem> {
        let (all, wanted) = (Self::all(), name.to_lowercase().replace('_', "-"));
        let found = all.iter().find(|kind| kind.name == wanted).cloned();
        found.ok_or_else(|| Problem::unknown("strategy", name, all.iter().map(Self::name).chain(["all"])))
    }

    /// The strategies that a workload names, each once; `all` stands for every one.
    pub(crate) fn chosen(names: &[Placed<String>]) -> Result<Vec<Self>> {
        let mut chosen: Vec<Self> = Vec::new();
        for name in names {
            let is_all = name.value.eq_ignore_ascii_case("all");
            for kind in if is_all {
                Self::all()
            } else {
                vec![Self::find(&name.value).map_err(|problem| problem.at(&name.place))?]
            } {
                if chosen.iter().all(|other| other.name != kind.name) {
                    chosen.push(kind);
                }
            }
        }
        Ok(chosen)
    }

    /// A fresh strategy of this kind, as one of your own needs in order to wrap it.
    pub fn make(&self) -> Box<dyn Strategy> {
        (self.make)()
    }
}

impl fmt::Debug for StrategyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StrategyKind").field(&self.name).finish()
    }
}
