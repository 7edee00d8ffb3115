//! How long a run lasts, how much of it is warm-up, and how often it is sampled.

use std::borrow::Cow;

use super::Workload;
use super::table_reader::Fields;
use crate::error::Result;
use crate::units::Nanos;

const MOST_SAMPLES: u64 = 1_000_000;
const USUAL_SAMPLES: u64 = 500;

/// Where a workload's warm-up comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WarmUp {
    Given,
    /// `auto`, and zero until it has been found.
    Wanted,
    /// `auto`, and found. The duration has been lengthened by it.
    Found,
}

impl Workload {
    pub(crate) fn has_found_warm_up(&self) -> bool {
        self.warm_up_kind == WarmUp::Found
    }

    /// Gives it the duration that its snapshot calls for.
    pub(crate) fn end_at(&mut self, end: Nanos) -> Result<()> {
        let top = self.document.fields(&super::KEYS)?;
        read_warm_up(&top, Some(end))?;
        (self.duration, self.sample_every) = (Some(end), read_sample_every(&top, Some(end))?);
        Ok(())
    }

    /// With `warm-up = "auto"` put at `settling`. What is measured follows it: the workload's duration, or more if that
    /// would be only a glimpse of so slow a server, and whole periods of any wave.
    pub(crate) fn warmed_up_for(&self, settling: Nanos) -> Cow<'_, Self> {
        const FEWEST_MEASURED_SAMPLES: u64 = 200;
        if self.warm_up_kind != WarmUp::Wanted {
            return Cow::Borrowed(self);
        }
        let mut warmed = self.clone();
        let whole = |time: Nanos| self.period().map_or(time, |period| period * time.0.div_ceil(period.0));
        let warm_up = whole(settling);
        let measured = whole(self.duration.unwrap_or(super::DEFAULT_DURATION).max(warm_up / 2));
        let duration = warm_up + measured;
        let usual = (duration / USUAL_SAMPLES).min(measured / FEWEST_MEASURED_SAMPLES).rounded_up();
        let given = self.document.get("sample-every").and(self.sample_every);
        warmed.sample_every = Some(given.map_or(usual, |every| every.max((duration / MOST_SAMPLES).rounded_up())));
        (warmed.duration, warmed.warm_up, warmed.warm_up_kind) = (Some(duration), warm_up, WarmUp::Found);
        warmed.put_off(warm_up);
        warmed.notes.push(format!(
            "warm-up: the backlog of stale keys takes {warm_up} to settle, and the {measured} after that are measured"
        ));
        Cow::Owned(warmed)
    }
}

pub(super) fn read_sample_every(top: &Fields, duration: Option<Nanos>) -> Result<Option<Nanos>> {
    let Some(every) = top.time("sample-every", Nanos::from_millis(1))? else {
        return Ok(duration.map(|duration| (duration / USUAL_SAMPLES).rounded_up()));
    };
    if Nanos::from(every.whole_millis()) != every {
        return Err(top.fault(
            "sample-every",
            format!("{every} is not whole milliseconds"),
            "round it, since deadlines are",
        ));
    }
    match duration {
        Some(duration) if duration.0 / every.0 > MOST_SAMPLES => {
            let what = format!("{every} over {duration} is past the limit of {MOST_SAMPLES} samples");
            Err(top.fault("sample-every", what, format!("use {} or more", (duration / MOST_SAMPLES).rounded_up())))
        }
        _ => Ok(Some(every)),
    }
}

pub(super) fn read_warm_up(top: &Fields, duration: Option<Nanos>) -> Result<(Nanos, WarmUp)> {
    if top.get("warm-up").and_then(|node| node.as_scalar()).is_some_and(|text| text.trim().eq_ignore_ascii_case("auto"))
    {
        return Ok((Nanos::ZERO, WarmUp::Wanted));
    }
    let warm_up = top.time("warm-up", Nanos::ZERO)?.unwrap_or_default();
    match duration {
        Some(duration) if warm_up >= duration => Err(top.fault(
            "warm-up",
            format!("{warm_up} leaves nothing of a {duration} run to measure"),
            "lengthen the duration, or shorten it with --set warm-up=0s",
        )),
        _ => Ok((warm_up, WarmUp::Given)),
    }
}
