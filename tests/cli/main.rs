//! Drives the binary as its users do.

#[cfg(unix)]
mod live;
mod manners;
mod support;
