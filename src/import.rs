//! Readers of what operators have: dumps, logs, traces, INFO and configs.

mod database;
mod info;
mod input_file;
#[cfg(test)]
pub(crate) mod mutation;
mod prefixes;
mod redis_conf;
mod snapshot;
mod source;
mod trace;

pub(crate) use info::{Database, Limit, Memory, Observed, Reading, Role, Service, Window, is_storm};
pub(crate) use input_file::{digest_file, is_pipe};
pub(crate) use prefixes::{Names, OTHER};
pub(crate) use redis_conf::RedisConf;
pub(crate) use snapshot::{About, mode_of, scan_snapshot, server_of};
pub(crate) use source::{estimate_input_keys, source_of};
