//! `[checked]`: which figures of a fitted file were borne out by a measured one that the fit did not use.

use std::fmt::Write;

use super::table_reader::Fields;
use crate::error::Result;
use crate::units::Bytes;
use crate::workload::document::{Item, Node, Override};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Checked {
    pub stale_memory: bool,
    pub memory: bool,
    pub hit_ratio: bool,
    pub evictions: bool,
    /// Whether it is known how names come back, which decides what another TTL, traffic or limit does.
    pub habits: bool,
    /// The server had no trouble with stale keys.
    pub stale_keys_ruled_out: bool,
    /// More memory than this would be held by names that nothing has seen.
    pub up_to: Option<Bytes>,
    /// Whether the TTLs, the traffic or the limit are no longer those that were checked.
    pub is_changed: bool,
}

impl Checked {
    pub(crate) const KEYS: [&str; 5] = ["stale-memory", "memory", "hit-ratio", "evictions", "habits"];

    pub(crate) fn passes(&self) -> [bool; 5] {
        [self.stale_memory, self.memory, self.hit_ratio, self.evictions, self.habits]
    }

    /// Whether the server had no trouble with stale keys, and nothing bears out the model's.
    pub(crate) fn belies_stale_keys(&self) -> bool {
        self.stale_keys_ruled_out && !self.stale_memory
    }

    /// `None` for a file that describes a workload and claims nothing of a server.
    pub(super) fn read(top: &Fields, document: &Node) -> Result<Option<Self>> {
        let section =
            top.section("checked", &[&Self::KEYS[..], &["stale-keys-ruled-out", "up-to", "digest"]].concat())?;
        let [stale_memory, memory, hit_ratio, evictions, habits] = Self::KEYS.map(|key| section.switch(key));
        let checked = Self {
            stale_memory: stale_memory?,
            memory: memory?,
            hit_ratio: hit_ratio?,
            evictions: evictions?,
            habits: habits?,
            stale_keys_ruled_out: section.switch("stale-keys-ruled-out")?,
            up_to: section.parse("up-to", str::parse)?,
            is_changed: section.text("digest")?.is_some_and(|checked| checked != digest(document)),
        };
        Ok(top.get("checked").map(|_| checked))
    }
}

/// Of the keys that a question of "what if" changes.
pub(in crate::workload) fn digest(document: &Node) -> String {
    const OF_FAMILY: [&str; 10] = [
        "ttl",
        "population",
        "popularity",
        "used-for",
        "write-rate",
        "read-rate",
        "delete-rate",
        "incr-rate",
        "fill-on-miss",
        "renew-on-read",
    ];
    let of_server = ["maxmemory", "maxmemory-policy"].map(|key| document.get("server").and_then(|it| it.get(key)));
    let traffic = document.get("traffic").filter(|it| it.as_scalar().and_then(|it| it.parse().ok()) != Some(1.0));
    let of_families = families(document).iter().flat_map(|family| OF_FAMILY.map(|key| family.get(key)));
    let mut text = String::new();
    for node in of_server.into_iter().chain([traffic]).chain(of_families) {
        let _ = writeln!(text, "{}", node.map_or(String::new(), |node| node.inline().to_string()));
    }
    format!("x{:012x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()) >> 16)
}

fn families(document: &Node) -> &[Node] {
    if let Some(Item::List(blocks)) = document.get("keys").map(|keys| &keys.value) { blocks } else { &[] }
}

/// Format 1 kept no checks, and its fits made their reads up. A resolved copy of one has lost its heading.
pub(in crate::workload) fn migrate_fitted(document: &mut Node, text: &str) -> Result<()> {
    let is_made_up = |family: &Node| family.get("name").and_then(Node::as_scalar) == Some("other-traffic-1");
    let is_fitted = text.contains("# Fitted by ttlsim to") || families(document).iter().any(is_made_up);
    if !is_fitted || document.get("format").and_then(Node::as_scalar) != Some("1") {
        return Ok(());
    }
    let (digest, place) = (digest(document), document.place.clone());
    let entries = [("checked.stale-memory", "yes"), ("checked.memory", "yes"), ("checked.digest", &digest)];
    entries.into_iter().try_for_each(|(path, value)| document.apply(&Override::text(path, value, &place)))
}
