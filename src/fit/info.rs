//! Fits families to INFO, which gives levels and rates but no distribution.
//!
//! The fit never looks at `expired_stale_perc`, so that figure can check it.

mod classes;
mod cycle;
mod sizes;
mod stale;
mod wave;

pub(crate) use stale::{Range, StaleEstimate};

use super::{Block, Draft, quoted, rough, rough_time};
use crate::import::{Observed, Reading, Role, Window};
use crate::metrics::Doubt;
use crate::model::Settings;
use crate::units::{Bytes, Nanos};
use crate::workload::Workload;
use classes::{Class, Start};
use wave::Daily;

const DAY: Nanos = Nanos::from_secs(86_400);

/// What INFO gives.
pub(crate) struct InfoFit {
    /// `None` where INFO counts no keys or no memory, or is of a product that has no model.
    pub draft: Option<Draft>,
    /// `None` where INFO cannot show it: on a replica, or with no rates.
    pub stale: Option<StaleEstimate>,
    /// Keys with a TTL that are created each second: those that expire, are evicted, or add to their number.
    pub birth_rate: Option<f64>,
    /// The TTL of most of the keys that have one, in seconds.
    pub usual_ttl_secs: Option<f64>,
    /// The live keys that the draft starts with, and their memory.
    pub start: (f64, Bytes),
    /// What INFO cannot show of this server. The draft has them too.
    pub doubts: Vec<Doubt>,
}

/// Fits what a server showed. `base` has its model and settings, from [`Observed::overrides`].
pub(crate) fn fit_info(base: &Workload, observed: &Observed) -> InfoFit {
    let mut fit = InfoFit {
        draft: None,
        stale: None,
        birth_rate: birth_rate(observed),
        usual_ttl_secs: None,
        start: (0.0, Bytes(0)),
        doubts: Vec::from_iter(gap(observed)),
    };
    if observed.other_product.is_some() || observed.now().keys() == 0.0 || observed.now().memory.is_none() {
        return fit;
    }
    let mut draft = opening(base, observed);
    let (writes, commands) = (Daily::of(observed, births), Daily::of(observed, |it| it.commands));
    let level = if writes.is_some() { classes::mean_level(observed) } else { observed.now().clone() };
    let mut classes = classes::of(observed, &level, base, &mut draft);
    let tables = sizes::share_out(&mut classes, &level, observed, base.server().model, &mut draft);
    for class in &classes {
        draft.blocks.push(block(class, writes.as_ref(), base));
    }
    let sum = |of: fn(&Class) -> f64| classes.iter().map(of).sum::<f64>();
    let (write_rate, command_rate) = (sum(|it| it.write_rate), observed.rate(|it| it.commands).unwrap_or(0.0));
    if command_rate - write_rate >= 1.0 {
        draft.blocks.push(Block::other_traffic(rate(command_rate - write_rate, commands.as_ref())));
    }
    let expiring_rate = sum(|it| it.ttl_secs.map_or(0.0, |_| it.write_rate));
    let settled_keys = match observed.rate(|it| it.evicted) {
        Some(evicted) if evicted > 0.0 => level.expiring(),
        _ => sum(|it| it.ttl_secs.unwrap_or(0.0) * it.write_rate),
    };
    draft.settle(if expiring_rate > 0.0 { settled_keys / expiring_rate } else { 0.0 }, command_rate.max(write_rate));
    if writes.is_some() || commands.is_some() {
        draft.assume("Each day is like the mean of those shown, and the run starts at the time of the last sample.");
        draft.warm_up = DAY * draft.warm_up.0.div_ceil(DAY.0);
        draft.duration = draft.warm_up + DAY;
    }
    let expiring = classes.iter().filter(|class| class.ttl_secs.is_some());
    fit.usual_ttl_secs = expiring.max_by(|one, other| one.live.total_cmp(&other.live)).and_then(|it| it.ttl_secs);
    fit.start = (sum(|it| it.live), Bytes(sum(|it| it.live * it.bytes_each) as u64) + tables);
    fit.stale = fit.doubts.is_empty().then(|| stale::estimate(&classes, observed, base.server().model));
    let hashes = observed.now().hashes_with_deadlines();
    if hashes >= 0.01 * observed.now().keys() {
        let why =
            format!("{hashes} hashes have TTLs on their fields, and INFO cannot show how many of those are stale");
        fit.doubts.push(Doubt::new(why, "give a dump or a log to `ttlsim run`"));
    }
    draft.doubts = fit.doubts.iter().cloned().chain(fit.stale.and_then(|stale| stale.doubt())).collect();
    InfoFit { draft: Some(draft), ..fit }
}

/// How many keys with a TTL have been created since the server started, but for those that were deleted.
fn births(reading: &Reading) -> Option<f64> {
    Some(reading.expiring() + reading.expired? + reading.evicted.unwrap_or(0.0))
}

fn birth_rate(observed: &Observed) -> Option<f64> {
    if observed.role == Role::Replica {
        return None;
    }
    let Window::SinceStart(uptime) = observed.window else { return observed.rate(births) };
    let gone = observed.rate(|it| Some(it.expired? + it.evicted.unwrap_or(0.0)))?;
    // The keys that it holds may have been loaded from a dump, and not written.
    let filling = (observed.now().expiring() / uptime).min(observed.rate(|it| it.commands).unwrap_or(f64::INFINITY));
    Some(if filling > gone { gone + filling } else { gone })
}

/// Why INFO cannot show how this server's keys expire.
fn gap(observed: &Observed) -> Option<Doubt> {
    let (now, whole) = (observed.now(), "give the whole of INFO: `redis-cli info > FILE`");
    let missing = |what: &str| Some(Doubt::new(format!("INFO shows no {what}"), whole));
    if let Some(product) = observed.other_product {
        let why = format!("this is {product}, which expires keys in its own way and has no model in ttlsim");
        return Some(Doubt::new(why, "give the INFO of a Redis or Valkey server"));
    }
    if observed.role == Role::Replica {
        let why = "this is a replica, and only its primary shows expiries, evictions, TTLs and stale keys";
        return Some(Doubt::new(why, "give the primary's INFO"));
    }
    match observed.window {
        _ if now.keys() == 0.0 => missing("keys: it has no `db0:keys=` line, or the server is empty"),
        _ if now.memory.is_none() => missing("`used_memory`"),
        _ if now.expired.is_none() => missing("`expired_keys`"),
        Window::Unknown if observed.readings.len() > 1 => Some(Doubt::new(
            "the dumps have no Server section, so the time between them is unknown, and so is every rate",
            "give the time between the dumps, such as `--info-interval 60s`, or the whole of INFO",
        )),
        Window::Unknown => missing("`uptime_in_seconds`, so its counters give no rates"),
        _ => None,
    }
}

/// A draft with the server's settings and no keys.
fn opening(base: &Workload, observed: &Observed) -> Draft {
    let origin = match observed.window {
        Window::Between(seconds) => format!("INFO over {}", Nanos::from_secs_f64(seconds.round())),
        _ => "INFO".to_owned(),
    };
    let mut draft = Draft::new(base, origin, Nanos::ZERO);
    draft.assume("INFO shows no distribution: keys are strings, written steadily under new names.");
    draft.assume("Only the active cycle expires keys: other commands are taken to find live ones.");
    if matches!(observed.window, Window::SinceStart(_)) {
        draft.assume("One dump shows no trend: rates are means since the server started.");
    }
    if observed.version.is_none() {
        draft.assume(&format!("INFO names no version: the model is {} (--model).", base.server().model.name));
    }
    let (settings, memory) = (&base.server().settings, observed.now().memory.unwrap_or_default());
    let others = (memory.used - memory.keys).0.saturating_sub(memory.not_counted.0);
    if let Some(limit) = settings.maxmemory.filter(|limit| limit.0 > others) {
        draft.set_server("maxmemory", limit.0 - others);
        draft
            .assume(&format!("`maxmemory` here is the server's {limit}, less the {} that is not keys.", Bytes(others)));
    }
    let is_raised = settings.effective_hz(base.clients.connections) > settings.hz;
    if is_raised && observed.effective_hz == Some(settings.hz) && Settings::exists_in(base.server().model, "dynamic-hz")
    {
        draft.set_server("dynamic-hz", "no");
    }
    if base.given_settings.iter().all(|(name, _)| name != "active-expire-effort") {
        draft.assume(
            "Settings that INFO does not show, such as `active-expire-effort`, are the defaults (--redis-conf).",
        );
    }
    draft
}

fn rate(mean: f64, daily: Option<&Daily>) -> String {
    daily.map_or_else(|| rough(mean).to_string(), |daily| daily.to_toml(mean))
}

fn block(class: &Class, daily: Option<&Daily>, base: &Workload) -> Block {
    let stem = if class.ttl_secs.is_some() { "family" } else { "no-ttl" };
    let mut block = sizes::describe(Block::new(stem, class.comment, class.db), class, base.server().model);
    if let Some(ttl) = class.ttl_secs {
        block = block.with("ttl", rough_time(ttl));
    }
    block = match class.start {
        Start::Steady => block.with("preload", quoted("steady")),
        Start::Spread => block.with("preload", class.live.round()).with("preload-ages", quoted("spread")),
        Start::Fresh => block.with("preload", class.live.round()),
    };
    if class.write_rate > 0.0 {
        block = block.with("write-rate", rate(class.write_rate, daily.filter(|_| class.ttl_secs.is_some())));
    }
    block
}
