//! How soon a cause needs attention.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    /// It is by design, or too small to act on.
    Minor,
    #[default]
    WorthFixing,
    /// Requests fail now, or will within a day.
    Urgent,
}

impl Severity {
    pub(crate) const NAMED: [(&str, Self); 3] =
        [("minor", Self::Minor), ("worth-fixing", Self::WorthFixing), ("urgent", Self::Urgent)];

    /// As in JSON.
    pub(crate) fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}
