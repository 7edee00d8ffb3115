//! Requests a second over time: constant, in phases, or a wave.

use std::f64::consts::TAU;

use super::table_reader::Fields;
use crate::error::Result;
use crate::units::{Nanos, Scale, parse_number};

/// For a whole cluster; one server's share has a lower limit.
const MOST: f64 = 1e10;
const MOST_PHASES: usize = 100_000;

/// Steps of constant rate, which repeat in order. The last step of one that does not repeat never ends.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Rate {
    steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Step {
    pub lasts: Nanos,
    pub per_second: f64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Spike {
    pub at: Nanos,
    pub step: Step,
    pub every: Option<Nanos>,
}

impl Rate {
    pub(super) fn read(family: &Fields, key: &str, shards: u64, traffic: f64) -> Result<Self> {
        let endless = |per_second| vec![Step { lasts: Nanos::NEVER, per_second }];
        let mut steps = match family.get(key) {
            None => endless(0.0),
            Some(node) if node.as_scalar().is_some() => {
                endless(node.parse_as(key, |text| parse_number(text.trim_end_matches("/s"), 0.0..=MOST))?)
            }
            Some(node) => {
                let table = node.fields(&["phases", "repeat", "wave"])?;
                match table.one_of(key, &["phases", "wave"])? {
                    ("wave", wave) => read_wave(&wave.fields(&["mean", "swing", "period", "peak-at"])?)?,
                    _ => read_phases(&table)?,
                }
            }
        };
        steps.iter_mut().for_each(|step| step.per_second = step.per_second / shards as f64 * traffic);
        Ok(Self { steps })
    }

    /// The `index`th step from time zero, counting repeats.
    pub(crate) fn step(&self, index: usize) -> Step {
        self.steps[index % self.steps.len()]
    }

    pub(crate) fn peak(&self) -> f64 {
        self.steps.iter().map(|step| step.per_second).fold(0.0, f64::max)
    }

    /// The rate that the server has long been under at time zero: the mean of one that repeats, or else the first.
    pub(crate) fn settled(&self) -> f64 {
        self.period().map_or(self.steps[0].per_second, |period| self.total(period) / period.as_secs_f64())
    }

    /// How many requests it sends in the first `span`.
    pub(crate) fn total(&self, span: Nanos) -> f64 {
        let within = |mut left: Nanos| -> f64 {
            let sent = self.steps.iter().map(|step| {
                let lasts = step.lasts.min(left);
                left = left - lasts;
                lasts.as_secs_f64() * step.per_second
            });
            sent.sum()
        };
        let period = self.period().unwrap_or(Nanos::NEVER);
        (span.0 / period.0) as f64 * within(period) + within(Nanos(span.0 % period.0))
    }

    /// `None` if it does not repeat.
    pub(crate) fn period(&self) -> Option<Nanos> {
        let period = self.steps.iter().fold(Nanos::ZERO, |sum, step| (sum + step.lasts).min(Nanos::NEVER));
        (period < Nanos::NEVER).then_some(period)
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// How long it takes to go up and down: a wave's period, or the shortest phase that ends in a jump.
    pub(crate) fn time_to_change(&self) -> Nanos {
        let least_jump = self.peak() / 4.0;
        let jumps =
            |&index: &usize| (self.step(index + 1).per_second - self.steps[index].per_second).abs() > least_jump;
        let phases = (0..self.steps.len()).filter(jumps).map(|index| self.steps[index].lasts);
        phases.chain(self.period()).min().unwrap_or(Nanos::NEVER)
    }

    /// The highest step that starts before `end`, if it is far above the mean until then.
    pub(crate) fn highest_spike(&self, end: Nanos) -> Option<Spike> {
        const HEIGHT: f64 = 3.0;
        let (mut at, mut highest) = (Nanos::ZERO, None);
        let mut least = HEIGHT * self.total(end) / end.as_secs_f64();
        for &step in &self.steps {
            if at < end && step.per_second > least {
                (highest, least) = (
                    Some(Spike { at, step: Step { lasts: step.lasts.min(end - at), ..step }, every: self.period() }),
                    step.per_second,
                );
            }
            at = (at + step.lasts).min(Nanos::NEVER);
        }
        highest
    }

    pub(in crate::workload) fn shorten(&mut self, scale: Scale) {
        self.steps.iter_mut().for_each(|step| step.lasts = scale.small_time(step.lasts).max(Nanos(1)));
    }

    /// Replaces one that repeats within `period` by its mean.
    pub(in crate::workload) fn flatten_within(&mut self, period: Nanos) {
        if self.period().is_some_and(|own| own <= period) {
            self.steps = vec![Step { lasts: Nanos::NEVER, per_second: self.settled() }];
        }
    }

    /// How many steps begin in the first `span`, at most.
    pub(crate) fn steps_within(&self, span: Nanos) -> f64 {
        self.steps.len() as f64 * self.period().map_or(1.0, |period| span.0 as f64 / period.0 as f64)
    }

    /// Lengthens the first phase of a rate that does not repeat.
    pub(in crate::workload) fn put_off(&mut self, delay: Nanos) {
        if self.period().is_none() {
            self.steps[0].lasts = (self.steps[0].lasts + delay).min(Nanos::NEVER);
        }
    }

    /// Makes `start` its time zero.
    pub(in crate::workload) fn skip(&mut self, start: Nanos) {
        let period = self.period();
        let (mut left, mut passed) = (period.map_or(start, |period| Nanos(start.0 % period.0)), Vec::new());
        for step in self.steps.iter_mut().filter(|step| step.lasts < Nanos::NEVER) {
            let lasts = step.lasts.min(left);
            (step.lasts, left) = (step.lasts - lasts, left - lasts);
            passed.push(Step { lasts, ..*step });
        }
        self.steps.extend(passed.into_iter().filter(|_| period.is_some()));
        self.steps.retain(|step| step.lasts > Nanos::ZERO);
    }
}

fn read_phases(table: &Fields) -> Result<Vec<Step>> {
    let phases = table.blocks("phases", MOST_PHASES)?;
    if phases.is_empty() {
        return Err(table.fault("phases", "the list is empty", "add one, such as { for = \"10s\", rate = 100 }"));
    }
    let repeats = table.switch("repeat")?;
    let read = |(index, phase): (usize, &crate::workload::document::Node)| {
        let phase = phase.fields(&["for", "rate"])?;
        let lasts = phase.time("for", Nanos::from_millis(1))?;
        let endless = !repeats && index == phases.len() - 1;
        Ok(Step {
            lasts: if endless { Nanos::NEVER } else { phase.required("for", Ok(lasts))? },
            per_second: phase.required("rate", phase.number("rate", 0.0..=MOST))?,
        })
    };
    phases.iter().enumerate().map(read).collect()
}

/// A cosine, as 288 steps: five minutes each in a day.
fn read_wave(wave: &Fields) -> Result<Vec<Step>> {
    const STEPS: u64 = 288;
    let mean = wave.required("mean", wave.number("mean", 0.0..=MOST))?;
    let swing = wave.number("swing", 0.0..=1.0)?.unwrap_or(0.5);
    let period = wave.time("period", Nanos::from_secs(1))?.unwrap_or(Nanos::from_secs(86_400));
    let peak = wave.time("peak-at", Nanos::ZERO)?.map_or(0.5, |at| at.as_secs_f64() / period.as_secs_f64());
    let height = |index: u64| libm::cos(TAU * ((index as f64 + 0.5) / STEPS as f64 - peak));
    let start = |index: u64| period / STEPS * index + Nanos(period.0 % STEPS * index / STEPS);
    Ok((0..STEPS)
        .map(|index| Step { lasts: start(index + 1) - start(index), per_second: mean * (1.0 + swing * height(index)) })
        .collect())
}
