//! Stands for each doubt. It has no rule of its own: whatever reads an input or makes a run knows its gaps.

use crate::diagnosis::rule::Rule;

pub(super) const RULE: Rule = Rule {
    name: "cannot-tell",
    trouble: "a doubt",
    explanation: "The input or the run cannot support an answer, so there is no all-clear. The remedy says what to bring.",
    comes_of: None,
    sees: |_| false,
    find: |_| None,
};
