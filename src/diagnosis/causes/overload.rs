//! Requests that queue. It stands for any long wait that no other cause explains, so that none gets an all-clear.

use crate::diagnosis::fact::Fact;
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule};
use crate::diagnosis::severity::Severity;
use crate::diagnosis::signs::{Load, Signs, Waits};

pub(super) const RULE: Rule = Rule {
    name: "overload",
    trouble: "overload",
    explanation: "The server cannot keep up. Or client p99 reaches 2 ms in some window, and neither cycles nor big keys \
                  explain it. Only a run shows this.",
    comes_of: None,
    sees: |signs| signs.load.is_some(),
    find,
};

fn find(signs: &Signs) -> Option<Finding> {
    let &Load { given_up, unexplained_p99: p99, is_paused } = signs.load.as_ref()?;
    let finding = match given_up {
        Some(after) => Finding::new(None, Harm::OUTAGE).stating(Fact::GivenUp { after, is_paused }),
        None if p99 >= Waits::SLOW_P99 => Finding::new(None, Harm::delay(p99)).stating(Fact::Queues { p99, is_paused }),
        None => return None,
    };
    let finding = finding.at_least(given_up.map(|_| Severity::Urgent));
    if is_paused {
        return Some(finding.or_try(Remedy::ShortenPause));
    }
    let finding = finding.or_try(signs.setup.has_scan.then_some(Remedy::GentlerScan));
    Some(finding.or_try(Remedy::MoreShards).or_try(Remedy::SmallerBursts))
}
