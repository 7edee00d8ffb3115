//! The probe's only way to the outside: a server, a clock and a seed. Tests put a simulated server here.

use redis::{Cmd, RedisResult, Value};

use crate::units::Nanos;

/// How long a connection or a reply is waited for.
pub(super) const PATIENCE: Nanos = Nanos::from_secs(5);

pub(crate) trait Transport {
    /// One round trip. A refusal is a reply like any other.
    fn exchange(&mut self, commands: &[Cmd]) -> RedisResult<Exchange>;
    /// It never goes back.
    fn now(&self) -> Nanos;
    fn sleep_until(&mut self, time: Nanos);
    /// Another each time.
    fn seed(&mut self) -> u64;
}

pub(crate) struct Exchange {
    /// One for each command.
    pub replies: Vec<Value>,
    /// The time of the network and the server, without that of reading the replies.
    pub took: Nanos,
}
