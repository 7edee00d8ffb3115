//! The terms of `--require`, and the measures that they and `--minimize` name.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::BTreeSet;
use std::fmt;

use crate::analysis::{Group, Row};
use crate::error::{Problem, Result, excerpt};
use crate::metrics::{Metric, Unit};
use crate::units::{Bytes, Nanos, parse_number, parse_switch};
use crate::workload::{Override, Workload, quoted_name};

/// A figure of the whole server, or of one family: `keys.orders.lag_p99_ms`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Measure {
    pub family: Option<String>,
    pub metric: Metric,
}

impl Measure {
    pub(crate) fn parse(text: &str) -> Result<Self, Problem> {
        let Some((family, name)) = text.trim().rsplit_once('.') else { return Metric::named(text).map(Self::from) };
        let metric = Metric::named(name)?;
        if !Metric::OF_FAMILY.contains(&metric) {
            let names: Vec<&str> = Metric::OF_FAMILY.iter().map(|metric| metric.name()).collect();
            let what = format!("`{}` is not measured for each family", metric.name());
            return Err(Problem::new(what, format!("use one of {}", names.join(", "))));
        }
        let family = family.strip_prefix("keys.").unwrap_or(family);
        let unquoted = quoted_name(&format!("{family}.")).filter(|(_, rest)| rest.is_empty()).map(|(name, _)| name);
        Ok(Self { family: unquoted.or_else(|| Some(family.to_owned())), metric })
    }

    /// The families of a trace or a snapshot are known only once it has been read.
    pub(super) fn applies_to(&self, workload: &Workload) -> bool {
        let has =
            |name: &String| workload.input.is_given() || workload.families.iter().any(|family| family.name == *name);
        self.family.as_ref().is_none_or(has)
    }

    /// Fails if none of the workloads has the family.
    pub(super) fn check_family(&self, workloads: &[Workload]) -> Result<()> {
        let Some(name) = self.family.as_ref().filter(|_| !workloads.iter().any(|found| self.applies_to(found))) else {
            return Ok(());
        };
        let known = workloads.iter().flat_map(|workload| &workload.families).map(|family| &family.name);
        Err(Problem::unknown("family", name, known).at(excerpt(&self.to_string())))
    }

    /// Whether a run that meets its `maxmemory` must be made again with none.
    pub(super) fn needs_sizing(&self) -> bool {
        matches!(self.metric, Metric::MaxmemoryNeeded | Metric::MaxmemoryAdvised | Metric::MaxmemoryForStale)
    }

    /// The mean over the group's seeds.
    pub(crate) fn of(&self, group: Group) -> Option<f64> {
        match &self.family {
            None => group.mean(self.metric),
            Some(family) => group.means(Some(family)).get(self.metric),
        }
    }

    /// Why the figure may look better than it is.
    pub(super) fn caveat(&self, group: Group) -> Option<Caveat> {
        use Metric::{EvictedKeys, EvictedLive, MaxmemoryAdvised, MaxmemoryNeeded, UsedMemoryPeak, WritesRefused};
        let rises_with_a_leak = matches!(
            self.metric,
            MaxmemoryNeeded | MaxmemoryAdvised | UsedMemoryPeak | EvictedKeys | EvictedLive | WritesRefused
        );
        if rises_with_a_leak && group.0.iter().any(Row::leaks) {
            return Some(Caveat::StillRising(self.clone()));
        }
        let (flag, caveat) = match self.metric {
            Metric::LagP50 | Metric::LagP99 | Metric::LagMax => {
                (Metric::LagIsLowerBound, Caveat::StillStale(self.clone()))
            }
            Metric::MaxmemoryNeeded | Metric::MaxmemoryAdvised => {
                (Metric::NeedIsLowerBound, Caveat::StillRising(self.clone()))
            }
            _ => return None,
        };
        (Self { family: self.family.clone(), metric: flag }.of(group) > Some(0.0)).then_some(caveat)
    }
}

/// Why a figure, or a term that it meets, may reassure wrongly.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Caveat {
    /// Keys were still stale at the end, so the figure is a lower bound.
    StillStale(Measure),
    /// Memory was still rising at the end, with the same result.
    StillRising(Measure),
    /// `term` holds over the whole run, and the same bound on the worst window is not known to.
    WorstWindow { term: Requirement, of_worst: Requirement, found: Option<f64> },
}

/// The workload, with the families of a trace or a dump that these measures name left unmasked, so that they are found.
pub(super) fn showing_families_of<'a>(
    measures: impl Iterator<Item = &'a Measure>,
    workload: &Workload,
) -> Result<Workload> {
    let named: Vec<&String> = measures.filter_map(|measure| measure.family.as_ref()).collect();
    if named.is_empty() || !workload.input.is_given() {
        return Ok(workload.clone());
    }
    let all: BTreeSet<&String> = named.into_iter().chain(&workload.input.show_families).collect();
    workload.with_all(&[Override::list("input.show-families", &Vec::from_iter(all), "--require")])
}

impl From<Metric> for Measure {
    fn from(metric: Metric) -> Self {
        Self { family: None, metric }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.family.iter().try_for_each(|family| write!(f, "keys.{family}."))?;
        f.write_str(self.metric.name())
    }
}

/// Each sign, and how a figure that meets it may stand to its bound. Longer signs first, since they end as shorter ones do.
const SIGNS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("=", &[Equal]),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Requirement {
    pub measure: Measure,
    /// As it was typed.
    pub sign: &'static str,
    accepted: &'static [Ordering],
    pub bound: f64,
}

impl Requirement {
    pub(crate) fn parse_all(flags: &[String]) -> Result<Vec<Self>> {
        let parse =
            |flag: &String| Self::parse(flag).map_err(|problem| problem.at(format!("--require {}", excerpt(flag))));
        flags.iter().map(parse).collect()
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        // From the right, since a family's name may hold a sign.
        let (left, bound) = text.split_at(text.rfind(['<', '>', '=']).map_or(0, |at| at + 1));
        let (measure, (sign, accepted)) =
            SIGNS.iter().find_map(|sign| Some((left.strip_suffix(sign.0)?, *sign))).ok_or_else(|| {
                Problem::new("it compares nothing", "write a term in quotes, such as 'request_p99_us<=5000'")
            })?;
        let measure = Measure::parse(measure)?;
        Ok(Self { bound: parse_bound(measure.metric.unit(), bound.trim())?, measure, sign, accepted })
    }

    /// An undefined figure meets nothing, nor does a run that overload cut short.
    pub(crate) fn is_met(&self, group: Group) -> bool {
        let whole = !group.has(Metric::Overloaded) || self.measure.metric == Metric::Overloaded;
        whole && self.measure.of(group).is_some_and(|value| self.allows(value, self.room(group)))
    }

    /// The share of the figure that must be to spare. A term that pins a figure asks about the simulation alone.
    pub(crate) fn room(&self, group: Group) -> f64 {
        if self.accepted == [Equal] { 0.0 } else { group.timing_error(self.measure.metric) }
    }

    /// That share, if the figure itself meets the term and only the room is lacking.
    pub(crate) fn lacking_room(&self, group: Group) -> Option<f64> {
        let (value, room) = (self.measure.of(group)?, self.room(group));
        (self.allows(value, 0.0) && !self.allows(value, room)).then_some(room)
    }

    /// Whether the figure meets it even if it is off by this share, in either direction.
    pub(super) fn allows(&self, value: f64, error: f64) -> bool {
        let meets = |value: f64| value.partial_cmp(&self.bound).is_some_and(|order| self.accepted.contains(&order));
        meets(value * (1.0 - error)) && meets(value * (1.0 + error))
    }

    /// Why a term that is met may reassure wrongly.
    pub(super) fn caveat(&self, group: Group) -> Option<Caveat> {
        if !self.is_met(group) {
            return None;
        }
        if self.measure.metric != Metric::RequestP99 || !self.accepted.contains(&Less) {
            return self.measure.caveat(group);
        }
        let of_worst = Self { measure: Metric::RequestP99Worst.into(), ..self.clone() };
        let found = of_worst.measure.of(group);
        (!of_worst.is_met(group)).then(|| Caveat::WorstWindow { term: self.clone(), of_worst, found })
    }

    /// How far the group is from meeting it: 0 if it does, and at most 2.
    pub(super) fn shortfall(&self, group: Group) -> f64 {
        match self.measure.of(group) {
            _ if self.is_met(group) => 0.0,
            Some(value) if !group.has(Metric::Overloaded) => {
                let room = self.room(group);
                let worst = value * if self.accepted.contains(&Less) { 1.0 + room } else { 1.0 - room };
                (worst - self.bound).abs() / (worst + self.bound + 1.0)
            }
            _ => 2.0,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.measure, self.sign, self.bound)
    }
}

/// A bare number is in the measure's own unit; `10mb`, `5ms` and `2%` are converted to it.
fn parse_bound(unit: Unit, text: &str) -> Result<f64, Problem> {
    let number = |text| parse_number(text, 0.0..=1e18);
    match (unit, text.strip_suffix('%')) {
        (Unit::Share, Some(percent)) => Ok(number(percent)? / 100.0),
        (Unit::Share, None) => parse_number(text, 0.0..=1.0)
            .map_err(|problem| Problem::new(problem.what, "give a share from 0 to 1, or a percentage such as 5%")),
        (Unit::Percent, Some(percent)) => number(percent),
        _ if !text.ends_with(char::is_alphabetic) => number(text),
        (Unit::Bytes, _) => Ok(text.parse::<Bytes>()?.0 as f64),
        (Unit::Micros, _) => text.parse().map(Nanos::as_micros_f64),
        (Unit::Millis, _) => text.parse().map(Nanos::as_millis_f64),
        (Unit::Seconds, _) => text.parse().map(Nanos::as_secs_f64),
        (Unit::Flag, _) => parse_switch(text).map(f64::from),
        _ => number(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_take_units_spaces_and_odd_family_names() {
        for (typed, meant) in [
            ("request_p99_us<=5000", "request_p99_us<=5000"),
            (" Request-P99-us < 5ms ", "request_p99_us<5000"),
            ("stale_bytes_mean<=2kb", "stale_bytes_mean<=2048"),
            ("hit_ratio>=90%", "hit_ratio>=0.9"),
            ("overloaded==false", "overloaded==0"),
            ("orders.lag_p99_ms<=2s", "keys.orders.lag_p99_ms<=2000"),
            ("keys.<a.b>.lag_p99_ms<=1", "keys.<a.b>.lag_p99_ms<=1"),
        ] {
            assert_eq!(Requirement::parse(typed).unwrap().to_string(), meant);
        }
        for typed in
            ["request_p99_us", "request_p99_us<=", "hit_ratio>=90", "a.hit_ratio>0", "requests<1,000", "requests<nan"]
        {
            assert!(Requirement::parse(typed).is_err(), "{typed}");
        }
    }
}
