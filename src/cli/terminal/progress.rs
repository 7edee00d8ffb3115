//! How far the runs have got: a bar on a terminal, and elsewhere a line now and then.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::tell;
use crate::experiment::Progress;
use crate::metrics::{Unit, human};
use crate::units::{Nanos, Scale};

/// Shorter runs are not announced.
const LONG: Duration = Duration::from_secs(10);
const BETWEEN_LINES: Duration = Duration::from_secs(20);

pub(in crate::cli) struct Meter {
    bar: ProgressBar,
    /// When the last line was written, and whether any was.
    last_line: Mutex<(Instant, bool)>,
}

impl Meter {
    pub(super) fn new() -> Self {
        let style =
            ProgressStyle::with_template("{bar:40} {percent:>3}%  {eta} left  {msg}").expect("the template is valid");
        let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, last_line: Mutex::new((Instant::now(), false)) }
    }

    pub(in crate::cli) fn set_length(&self, steps: u64) {
        self.bar.set_length(steps);
    }

    pub(in crate::cli) fn set_position(&self, steps: u64) {
        self.advance(steps.saturating_sub(self.bar.position()));
    }

    fn tell_now_and_then(&self, line: impl FnOnce() -> String) {
        let mut last = self.last_line.lock().expect("no holder panics");
        if self.bar.is_hidden() && last.0.elapsed() >= BETWEEN_LINES {
            *last = (Instant::now(), true);
            tell(&format!("{} so far: {}", shown(self.bar.elapsed()), line()));
        }
    }
}

fn shown(time: Duration) -> String {
    human(Unit::Seconds, time.as_secs_f64().round().max(1.0))
}

impl Progress for Meter {
    fn announce(&self, runs: usize, scale: Scale, expected: Duration) {
        let mut last = self.last_line.lock().expect("no holder panics");
        if expected >= LONG && !last.1 {
            last.1 = true;
            let runs = if runs == 1 { "1 run".to_owned() } else { format!("{runs} runs") };
            let size = if scale.is_exact() { "full size".to_owned() } else { format!("scale {scale}") };
            self.bar.suspend(|| tell(&format!("{runs} at {size}: expected to take about {}", shown(expected))));
        }
    }

    fn expect(&self, steps: u64) {
        self.bar.inc_length(steps);
    }

    fn advance(&self, steps: u64) {
        self.bar.inc(steps);
        self.tell_now_and_then(|| {
            let done = self.bar.position().max(1) as f64 / self.bar.length().unwrap_or(0).max(1) as f64;
            let left = self.bar.elapsed().mul_f64((1.0 / done - 1.0).max(0.0));
            // Less says nothing of the pace, as while keys are being loaded.
            let estimate = if done < 0.01 { String::new() } else { format!(", about {} left", shown(left)) };
            format!("{:.0}% done{estimate}", done * 100.0)
        });
    }

    fn reach(&self, time: Nanos) {
        let simulated = format!("{} simulated", human(Unit::Seconds, time.as_secs_f64()));
        self.tell_now_and_then(|| simulated.clone());
        self.bar.set_message(simulated);
    }
}
