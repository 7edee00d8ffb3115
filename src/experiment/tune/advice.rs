//! What a search concludes, as plain data.

use super::search::{Outcome, Search};
use super::trial::AS_IS;
use super::wording::effect;
use crate::analysis::Row;

pub(crate) struct Advice {
    /// The runs of the workload as it is, which each change is set against.
    pub before: Vec<Row>,
    /// The best change, if any is worth making.
    pub choice: Option<Change>,
    /// What helps instead, and needs no setting of the server.
    pub alternatives: Vec<Change>,
    /// Where the limit cut the search short.
    pub warnings: Vec<String>,
}

pub(crate) struct Change {
    /// Such as `hz 100, active-expire-effort 4`.
    pub name: String,
    /// For redis.conf. What no setting can do is a comment.
    pub lines: Vec<String>,
    /// Each key of the workload and its value, as `--set` takes them.
    pub assignments: Vec<(String, String)>,
    pub needs_setting: bool,
    /// Such as `takes stale memory from 9 MiB to 2 MiB, and leaves client p99 at 1 ms`.
    pub effect: String,
    pub after: Vec<Row>,
}

impl Advice {
    pub(super) fn of(search: &Search) -> Self {
        let before = search.trials[AS_IS].latest();
        let change = |index: usize| {
            let (candidate, after) = (&search.trials[index].candidate, search.trials[index].latest());
            let assignments = search.space.assignments(candidate);
            let caveat = search.trials[index].caveat.as_ref().map(|caveat| format!("; but {caveat}"));
            Change {
                name: search.space.name(candidate),
                lines: search.space.config_lines(candidate),
                needs_setting: assignments
                    .iter()
                    .any(|(key, _)| !key.starts_with("keys.") && !key.starts_with("events.")),
                assignments,
                effect: effect(search.goal.measures(), before, after) + &caveat.unwrap_or_default(),
                after: after.0.to_vec(),
            }
        };
        let mut warnings = Vec::new();
        if !search.untried.is_empty() {
            warnings.push(format!("the time budget left {} candidates untried", search.untried.len()));
        }
        if search.fresh_seeds.as_ref().is_some_and(Vec::is_empty) {
            warnings.push("the time budget left no time to confirm this on fresh seeds".to_owned());
        }
        Self {
            before: before.0.to_vec(),
            choice: if let Outcome::Change(index) = search.outcome { Some(change(index)) } else { None },
            alternatives: search.alternatives.iter().copied().map(change).collect(),
            warnings,
        }
    }

    /// A sentence for the choice, and one for each alternative.
    pub(crate) fn sentences(&self) -> Vec<String> {
        let choice = self.choice.iter().map(|Change { name, effect, .. }| format!("Use `{name}`: it {effect}."));
        let others =
            self.alternatives.iter().map(|it| format!("With no setting changed, `{}` {}.", it.name, it.effect));
        choice.chain(others).collect()
    }
}
