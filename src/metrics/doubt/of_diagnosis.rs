//! What a diagnosis could not rule out.

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum DiagnosisDoubt {}
