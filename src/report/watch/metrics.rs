//! The metrics, in Prometheus's text format. A figure that is unknown has no series.

use std::collections::BTreeMap;

use prometheus::{GaugeVec, IntCounterVec, Opts, Registry, TextEncoder};

use crate::observe::Stock;
use crate::report::format::printable;
use crate::watch::{Look, Node};

pub(crate) const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A name, its help, and its value.
type Gauge<F> = (&'static str, &'static str, F);
type OfServer = fn(&Look) -> Option<f64>;
type OfPrefix = fn(&Look, &Stock) -> Option<f64>;

const OF_A_SERVER: [Gauge<OfServer>; 4] = [
    ("used_bytes", "Memory in use at the last look, as it would be without the watch.", |look| look.books.used_memory),
    (
        "memory_growth_bytes_per_second",
        "The trend of memory, free of its daily wave once a day has been watched.",
        |look| Some(look.books.trend?.rate.likely),
    ),
    ("full_in_seconds", "Time from the last look until maxmemory is reached, if a cause takes memory there.", |look| {
        look.books.full_in.map(f64::round)
    }),
    ("last_look_timestamp_seconds", "When the keys were last looked at.", |look| Some(look.at.round())),
];

const OF_A_PREFIX: [Gauge<OfPrefix>; 4] = [
    ("stale_bytes", "Memory of keys that are past their TTL, as it would be without the watch.", |look, stock| {
        look.books.counted_stale().map(|_| stock.stale.bytes.value.round())
    }),
    ("live_bytes", "Memory of keys whose TTL has not passed.", |_, stock| Some(stock.live.bytes.round())),
    ("no_ttl_bytes", "Memory of keys that have no TTL.", |_, stock| Some(stock.endless.bytes.round())),
    (
        "expiry_lag_seconds",
        "Mean time from a deadline to the deletion, for a prefix that has stale keys.",
        |look, stock| look.lag.filter(|_| stock.stale.keys > 0.0),
    ),
];

/// With `is_cluster`, each series has the label `node`.
pub(crate) fn metrics_text(nodes: &BTreeMap<String, Node>, is_cluster: bool) -> String {
    encode(nodes, is_cluster).expect("the names are valid, and each has its labels")
}

fn encode(nodes: &BTreeMap<String, Node>, is_cluster: bool) -> prometheus::Result<String> {
    let registry = Registry::new_custom(Some("ttlsim".to_owned()), None)?;
    let labels = |own: &[&'static str]| [own, &["node"][..usize::from(is_cluster)]].concat();
    let gauge = |name: &str, help: &str, own: &[&'static str]| {
        let gauge = GaugeVec::new(Opts::new(name, help), &labels(own))?;
        registry.register(Box::new(gauge.clone())).map(|()| gauge)
    };
    let up = gauge("up", "Whether the server answers.", &[])?;
    let cause = gauge("cause", "A cause of trouble that the server has now.", &["cause", "prefix", "severity"])?;
    let of_server = OF_A_SERVER.iter().map(|&(name, help, value)| Ok((gauge(name, help, &[])?, value)));
    let of_server = of_server.collect::<prometheus::Result<Vec<_>>>()?;
    let of_prefix = OF_A_PREFIX.iter().map(|&(name, help, value)| Ok((gauge(name, help, &["prefix"])?, value)));
    let of_prefix = of_prefix.collect::<prometheus::Result<Vec<_>>>()?;
    let deleted = IntCounterVec::new(
        Opts::new("probe_deleted_keys_total", "Stale keys that the watch has met, and so deleted."),
        &labels(&[]),
    )?;
    registry.register(Box::new(deleted.clone()))?;

    for (address, node) in nodes {
        let values =
            |own: &[&str]| Vec::from_iter(own.iter().copied().chain(is_cluster.then_some(&**address)).map(printable));
        let set = |gauge: &GaugeVec, own: &[&str], value: Option<f64>| {
            value
                .into_iter()
                .filter(|value| value.is_finite())
                .for_each(|value| gauge.with_label_values(&values(own)).set(value));
        };
        set(&up, &[], Some(f64::from(node.is_up())));
        deleted.with_label_values(&values(&[])).inc_by(node.deleted_keys());
        let Some(look) = node.current_look() else { continue };
        of_server.iter().for_each(|(gauge, value)| set(gauge, &[], value(look)));
        for (prefix, stock) in &look.prefixes {
            of_prefix.iter().for_each(|(gauge, value)| set(gauge, &[prefix], value(look, stock)));
        }
        for found in &look.causes {
            let prefix = found.finding.family.as_deref().unwrap_or_default();
            set(&cause, &[found.kind.name(), prefix, found.finding.severity.name()], Some(1.0));
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}
