//! What a change saves, and the changes whose saving follows from measurements alone.

use super::Now;
use crate::analysis::{Cause, CauseKind};
use crate::metrics::{Unit, human};
use crate::model::Settings;
use crate::observe::Observation;

const DEFAULT_IGNORE_BYTES: f64 = (100 << 20) as f64;
const LOWERED_IGNORE_BYTES: f64 = (10 << 20) as f64;

/// One thing to change.
#[derive(Debug, Clone)]
pub(crate) struct Saving {
    pub name: String,
    /// For redis.conf. What no setting can do is a comment.
    pub lines: Vec<String>,
    pub needs_setting: bool,
    /// Such as `takes stale memory from 9 MiB to 2 MiB`.
    pub effect: String,
    /// What is saved, such as `stale_bytes`, and its bytes before and after.
    pub figure: Option<(&'static str, f64, f64)>,
}

fn bytes(amount: f64) -> String {
    human(Unit::Bytes, amount)
}

/// It needs no model: it frees what was measured.
pub(super) fn one_scan(now: &Now) -> Option<Saving> {
    let stale = now.stale.filter(|_| now.is_stale_measured())?.bytes.likely;
    Some(Saving {
        name: "one SCAN of all keys".to_owned(),
        lines: vec![
            "# From a client, once: SCAN <cursor> COUNT 100 through each database, until the cursor is 0".to_owned(),
        ],
        needs_setting: false,
        effect: format!("takes stale memory from {} to 0, until more keys go stale", bytes(stale)),
        figure: Some(("stale_bytes", stale, 0.0)),
    })
}

/// The lines of redis.conf that a remedy quotes.
pub(super) fn settings_in_remedy(cause: &Cause, evidence: &Observation) -> Option<Saving> {
    let is_setting = |code: &&str| code.split_once(' ').is_some_and(|(name, _)| Settings::SERVER_KEYS.contains(&name));
    let lines: Vec<String> = cause.remedy.split('`').skip(1).step_by(2).filter(is_setting).map(str::to_owned).collect();
    let memory = evidence
        .readings
        .as_ref()
        .and_then(|observed| observed.now().memory)
        .filter(|_| cause.kind == CauseKind::Fragmentation);
    let figure = memory.and_then(|memory| {
        let (resident, holes) = (memory.resident?.0 as f64, memory.holes?.0 as f64);
        // A pass starts only while holes are over a tenth of what is allocated, and over `active-defrag-ignore-bytes`.
        let ignored = if lines.len() > 1 { LOWERED_IGNORE_BYTES } else { DEFAULT_IGNORE_BYTES };
        Some(("rss", resident, resident - (holes - ignored.max(0.1 * memory.used.0 as f64)).max(0.0)))
    });
    let effect = match (figure, cause.kind) {
        (Some((_, before, after)), _) => {
            format!("takes resident memory from {} to about {}", bytes(before), bytes(after))
        }
        (None, CauseKind::Fragmentation) => "gives free room between keys back to the system".to_owned(),
        _ => "frees large collections without holding clients up".to_owned(),
    };
    (!lines.is_empty()).then(|| Saving { name: lines.join(", "), lines, needs_setting: true, effect, figure })
}
