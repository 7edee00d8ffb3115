//! What an observation does not show, or a model fitted to it gets wrong.

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum FitDoubt {}
