//! Costs that show in the server's processor time: commands, turns of the loop, and rehashing.

use std::time::Duration;

use redis::cmd;

use super::median;
use crate::error::Result;
use crate::validate::Build;
use crate::validate::connection::Connection;
use crate::validate::server::RealServer;

/// Nanoseconds for a command, and for a turn of the loop.
pub(super) fn command_and_turn(build: &Build) -> Result<(f64, f64)> {
    on_server(build, "", measure_commands)
}

/// Nanoseconds to rehash a key.
pub(super) fn rehash(build: &Build) -> Result<f64> {
    // One key more than the table takes before it grows.
    let per_bucket = build.model()?.0.table.resize.keys_per_bucket;
    let full = per_bucket * ((1 << 20) / per_bucket.next_power_of_two());
    on_server(build, "activerehashing no\n", |connection| measure_rehash(connection, full + 1))
}

pub(super) fn on_server<T>(
    build: &Build,
    settings: &str,
    measure: impl FnOnce(&mut Connection) -> Result<T>,
) -> Result<T> {
    let mut server = RealServer::start(build, settings)?;
    server.connect().and_then(|mut connection| measure(&mut connection)).map_err(|error| server.explain(error))
}

/// The processor time, in nanoseconds, that the server spends during `work`.
pub(super) fn processor_time(
    connection: &mut Connection,
    work: impl FnOnce(&mut Connection) -> Result<()>,
) -> Result<f64> {
    let seconds = |connection: &mut Connection| -> Result<f64> {
        let info = connection.info()?;
        Ok(info.get::<f64>("used_cpu_sys")? + info.get::<f64>("used_cpu_user")?)
    };
    let before = seconds(connection)?;
    work(connection)?;
    Ok((seconds(connection)? - before) * 1e9)
}

/// A turn with one command against a turn with many gives the cost of a command. A turn costs most after a sleep, and
/// a server that is not saturated sleeps before nearly every one, so that is the turn that is measured.
fn measure_commands(connection: &mut Connection) -> Result<(f64, f64)> {
    const DEPTH: u64 = 100;
    let mut sent = 0u64;
    let mut per_turn = |turns: u64, depth: u64, pause: Duration| {
        let time = processor_time(connection, |connection| {
            for _ in 0..turns {
                for _ in 0..depth {
                    sent += 1;
                    let key = format!("key:{:020}", sent * 7919 % 99_991);
                    match sent % 2 {
                        0 => connection.outgoing.queue(cmd("GET").arg(key)),
                        _ => connection.outgoing.queue(cmd("SET").arg(key).arg(&[b'v'; 100]).arg("EX").arg(3600)),
                    }
                }
                connection.finish()?;
                std::thread::sleep(pause);
            }
            Ok(())
        });
        time.map(|time| time / turns as f64)
    };
    let many = median(3, || per_turn(1500, DEPTH, Duration::ZERO))?;
    let one = median(3, || per_turn(4000, 1, Duration::ZERO))?;
    let after_sleep = median(3, || per_turn(400, 1, Duration::from_millis(1)))?;
    let command = (many - one) / (DEPTH - 1) as f64;
    Ok((command, after_sleep - command))
}

/// Each lookup makes a rehash step, so the same lookups during a rehash and after it differ by the whole rehash.
fn measure_rehash(connection: &mut Connection, keys: u64) -> Result<f64> {
    const PER_COMMAND: usize = 1000;
    for first in (0..keys).step_by(PER_COMMAND) {
        let pairs: Vec<_> =
            (first..keys).take(PER_COMMAND).map(|index| (format!("key:{index:020}"), [b'v'; 100].to_vec())).collect();
        connection.outgoing.queue(cmd("MSET").arg(pairs));
        connection.finish()?;
    }
    let lookups = [&["EXISTS"][..], &["absent"; PER_COMMAND]].concat();
    let look_up = |connection: &mut Connection| {
        (0..keys).step_by(PER_COMMAND).try_for_each(|_| connection.call(&lookups).map(drop))
    };
    Ok((processor_time(connection, look_up)? - processor_time(connection, look_up)?) / keys as f64)
}
