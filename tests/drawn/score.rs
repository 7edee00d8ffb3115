//! Holds answers against the truth.

use std::fmt::{Display, Formatter};

use serde_json::Value;

use super::Case;

/// What `diagnose` printed as JSON, and what [`Case::growth`] then found.
pub struct Answer {
    pub printed: Value,
    pub growth: Option<f64>,
}

#[derive(Default)]
pub struct Score {
    pub cases: usize,
    pub right: usize,
    pub wrong_all_clears: usize,
    pub false_alarms: usize,
    pub cannot_tell: usize,
    pub unbalanced: usize,
    /// Of the cases that grow steadily, and of those measured to within 30%.
    pub growing: usize,
    pub growth_within: usize,
    misses: Vec<String>,
}

impl Score {
    /// What a hundred draws must meet, in proportion; and no wrong all-clear in any number of them.
    pub fn assert_on_target(&self) {
        println!("{self}");
        let at_most = |number: usize, percent: usize| number <= (self.cases * percent).div_ceil(100);
        assert!(self.wrong_all_clears == 0 && self.unbalanced == 0);
        assert!(at_most(self.cases - self.right, 10) && at_most(self.false_alarms, 5) && at_most(self.cannot_tell, 10));
    }

    pub fn add(&mut self, case: &Case, Answer { printed, growth }: &Answer) {
        let (causes, now) = (printed["causes"].as_array().unwrap(), &printed["now"]);
        let first = causes.iter().find(|cause| cause["severity"] != "minor");
        let (kind, family) =
            first.map_or(("all clear", ""), |it| (it["cause"].as_str().unwrap(), it["family"].as_str().unwrap_or("")));
        let fits = |it: &super::Trouble| {
            it.causes.contains(&kind) && it.family.as_ref().is_none_or(|word| family.contains(word))
        };
        let is_healthy = case.troubles.is_empty();
        let is_right = if is_healthy { first.is_none() } else { case.troubles.iter().any(fits) };
        let is_in_doubt = causes.iter().any(|cause| cause["cause"] == "cannot-tell");
        let parts: i64 = now["parts"].as_array().unwrap().iter().map(|part| part["bytes"].as_i64().unwrap()).sum();
        let is_balanced = Some(parts) == now["used_memory"].as_i64();
        let (grows, true_growth) = (growth.is_some(), growth.unwrap_or(0.0));
        let growth = now["growth_bytes_per_s"].as_f64().unwrap_or(0.0);
        let is_near = (growth / true_growth - 1.0).abs() <= 0.3;
        self.cases += 1;
        self.right += usize::from(is_right);
        self.wrong_all_clears += usize::from(!is_healthy && first.is_none());
        self.false_alarms += usize::from(is_healthy && first.is_some() && kind != "cannot-tell");
        self.cannot_tell += usize::from(is_in_doubt);
        self.unbalanced += usize::from(!is_balanced);
        self.growing += usize::from(grows);
        self.growth_within += usize::from(grows && is_near);
        if !is_right || is_in_doubt || !is_balanced || grows && !is_near {
            let truth: Vec<_> = case.troubles.iter().map(|it| (it.name, it.family.as_deref().unwrap_or(""))).collect();
            let said: Vec<_> =
                causes.iter().map(|it| format!("\n    {} {}: {}", it["cause"], it["severity"], it["text"])).collect();
            let verdict = if is_right { "right" } else { "WRONG" };
            self.misses.push(format!(
                "seed {} {verdict}: {truth:?}, growth {growth:.0} for {true_growth:.0}{}",
                case.seed,
                said.concat()
            ));
        }
    }
}

impl Display for Score {
    fn fmt(&self, out: &mut Formatter) -> std::fmt::Result {
        let Self {
            cases,
            right,
            wrong_all_clears,
            false_alarms,
            cannot_tell,
            unbalanced,
            growing,
            growth_within,
            misses,
        } = self;
        write!(
            out,
            "{}\n{right} of {cases} first causes right; {wrong_all_clears} wrong all-clears; {false_alarms} false alarms; \
             {cannot_tell} cannot-tell; {unbalanced} unbalanced; growth within 30% in {growth_within} of {growing}",
            misses.join("\n")
        )
    }
}
