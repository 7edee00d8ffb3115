//! Drives the binary as its users do.

mod fit;
mod inputs;
#[cfg(unix)]
mod live;
mod manners;
mod support;
