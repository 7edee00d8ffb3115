//! Drives the binary as its users do.

mod manners;
mod support;
