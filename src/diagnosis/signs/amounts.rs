//! The figures that several signs share.

pub(crate) const DAY: f64 = 86_400.0;

/// So many bytes, out of so much memory.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Held {
    pub bytes: f64,
    pub memory: f64,
    pub when: When,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum When {
    #[default]
    Now,
    OnAverage,
    /// In the last quarter of a run.
    Late,
    AtEnd,
    /// By a model, once nothing changes any more.
    Settled,
}

/// How often something happened, as well as the source can say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Tally {
    InRun(f64),
    /// A second, by a model.
    OnceSettled(f64),
    ASecond(f64),
    ASecondSinceStart(f64),
    BetweenDumps(f64),
    SinceStart(f64),
}

impl Held {
    pub(crate) fn now(bytes: f64, memory: f64) -> Self {
        Self { bytes, memory, when: When::Now }
    }

    pub(crate) fn share(self) -> f64 {
        (self.bytes / self.memory.max(1.0)).min(1.0)
    }
}

impl Tally {
    pub(in crate::diagnosis) fn is_some(self) -> bool {
        let (Self::InRun(number)
        | Self::OnceSettled(number)
        | Self::ASecond(number)
        | Self::ASecondSinceStart(number)
        | Self::BetweenDumps(number)
        | Self::SinceStart(number)) = self;
        number > 0.0
    }
}
