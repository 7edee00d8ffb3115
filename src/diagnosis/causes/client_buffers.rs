//! Memory that waits for clients, replicas or the disk.

use crate::diagnosis::fact::{Fact, Holder};
use crate::diagnosis::harm::Harm;
use crate::diagnosis::remedy::Remedy;
use crate::diagnosis::rule::{Finding, Rule};
use crate::diagnosis::signs::{BufferKind, Held, Signs};

pub(super) const RULE: Rule = Rule {
    name: "client-buffers",
    trouble: "large buffers",
    explanation: "The buffers of clients, replicas or the AOF hold a fifth of memory and 8 MiB, or 1 MiB and keep growing. \
                  Only a real server shows this.",
    comes_of: None,
    sees: |signs| signs.buffers.as_ref().is_some_and(|buffers| buffers.are_clients_known),
    find,
};

/// A few hundred idle clients take this much.
const LEAST_BYTES: f64 = (8 << 20) as f64;
const LEAST_SHARE: f64 = 0.2;
const LEAST_IF_GROWING: f64 = (1 << 20) as f64;

fn find(signs: &Signs) -> Option<Finding> {
    let buffers = signs.buffers.as_ref()?;
    let all = buffers.parts.iter().map(|(_, bytes)| bytes).sum::<f64>();
    let &(kind, bytes) = buffers.parts.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let least = if buffers.added.is_some() { LEAST_IF_GROWING } else { LEAST_BYTES.max(LEAST_SHARE * buffers.memory) };
    (all >= least).then(|| {
        Finding::new(None, Harm::wasted_memory(all / buffers.memory))
            .stating(Fact::Holds(Holder::Buffers(kind), Held::now(bytes, buffers.memory)))
            .growing(buffers.added, buffers.memory, signs)
            .filling(Held::now(all, buffers.memory), signs)
            .or_try(match kind {
                BufferKind::Clients => Remedy::FindClients,
                BufferKind::Replication => Remedy::CheckReplicas,
                BufferKind::Unnamed => Remedy::ReadMemoryStats,
            })
    })
}
