//! The library, driven through its public API.

mod circles;
mod closed_forms;
mod cluster;
mod commands;
mod contract;
mod designs;
mod events;
mod eviction;
mod fields;
mod layers;
mod memory;
mod recordings;
mod scaling;
mod scorecard;
mod support;
mod workload_file;
