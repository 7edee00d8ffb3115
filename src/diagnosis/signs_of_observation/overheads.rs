//! What a real server holds beside its keys.

use crate::diagnosis::books::{Books, Part, sum};
use crate::diagnosis::signs::{BufferKind, Buffers, Resident, Scripts};
use crate::diagnosis::trend::{Habit, Trend};
use crate::import::{Observed, Reading};
use crate::observe::Observation;
use crate::units::float;

/// Code, stacks and the allocator's own books: what any server keeps resident beside its `used_memory`.
const PROCESS_BYTES: f64 = (20 << 20) as f64;
/// That is generous, so holes of this size by the allocator's own count are no part of it.
const MANY_HOLES: f64 = (8 << 20) as f64;
/// Lua's many small objects take about this many times their size from the system's allocator.
const LUA_RESIDENT: f64 = 1.3;
/// A few clients that connect, or a few scripts, move their part by less.
const SWING_BYTES: f64 = 131_072.0;

fn growth(readings: &Observed, part: impl Fn(&Reading) -> Option<f64>) -> Option<f64> {
    Some(Trend::of_bytes(readings, part, Habit::swinging(SWING_BYTES)).filter(|trend| trend.rises())?.rate.likely)
}

pub(super) fn resident(seen: &Observation, readings: &Observed) -> Option<Resident> {
    // The probe's deletions leave holes that the server did not have, but pages that were about to go back are no cause.
    let (before, now) = (seen.level.as_ref()?.memory?, readings.now().memory?);
    let memory = if before.resident < now.resident { before } else { now };
    let (bytes, used) = (float(memory.resident?), float(memory.used));
    let usual = PROCESS_BYTES + memory.lua_outside.map_or(0.0, float) * LUA_RESIDENT;
    let many_holes = memory.holes.map(float).filter(|&holes| holes >= MANY_HOLES.max(used / 2.0));
    Some(Resident {
        bytes,
        used,
        baseline: many_holes.map_or(usual, |holes| usual.min(bytes - used - holes).max(0.0)),
        holes: memory.holes.map(float),
        unreturned: memory.unreturned.map(float),
        is_defragmenting: readings.is_defragmenting,
        family: None,
    })
}

/// The replication backlog is left out: it fills to the size that it was given, with no replica behind.
pub(super) fn buffers(readings: &Observed, books: &Books) -> Option<Buffers> {
    let memory = readings.now().memory?;
    let clients = memory.clients.map(float).or(books.part(Part::Clients));
    let parts = [
        (BufferKind::Clients, clients),
        (BufferKind::Replication, sum([memory.replicas, memory.aof, memory.cluster_links])),
        (BufferKind::Unnamed, memory.unnamed.map(float)),
    ];
    Some(Buffers {
        parts: parts.into_iter().filter_map(|(kind, bytes)| Some((kind, bytes?))).collect(),
        are_clients_known: clients.is_some() || readings.now().clients.longest_output_list.is_some(),
        memory: float(memory.used),
        added: growth(readings, |it| it.memory.and_then(|it| sum([it.clients, it.replicas, it.aof]))),
    })
}

pub(super) fn scripts(readings: &Observed) -> Option<Scripts> {
    let (now, memory) = (readings.now(), readings.now().memory?);
    sum([memory.scripts, memory.lua_outside])?;
    let are_coming =
        Trend::of(readings, |it| it.cached_scripts, Habit::swinging(10.0)).is_some_and(|trend| trend.rises());
    Some(Scripts {
        number: now.cached_scripts,
        cache: memory.scripts.map_or(0.0, float),
        outside: memory.lua_outside.map_or(0.0, float),
        memory: float(memory.used),
        added: readings.trend(|it| it.memory?.scripts.map(float)).filter(|_| are_coming),
    })
}
