//! A fit as a workload file. No other part of the fit knows its syntax.

use std::fmt::Display;

use super::Fit;
use super::family::{Family, Role};
use super::rate::Rate;
use super::ttl::Ttl;
use super::values::Content;
use crate::error::Result;
use crate::model::CollectionKind;
use crate::units::{Db, Nanos};
use crate::workload::{Checked, FORMAT, Overhead, Preload, Replication, Workload};

/// What a file calls its families.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    /// `family-1` and so on, so that the file can be shared.
    Numbered,
    ByPrefix,
}

impl Fit {
    /// Ready to run, with its families named by prefix. It fails if it is past a limit of workloads.
    pub(crate) fn workload(&self) -> Result<Workload> {
        let mut workload = Workload::parse("workload", &self.to_toml(Naming::ByPrefix, |_| ""), &[])?;
        workload.doubts.clone_from(&self.doubts);
        Ok(workload)
    }

    /// Each family's name, in order.
    pub(crate) fn names(&self, naming: Naming) -> Vec<String> {
        let prefix = |family: &Family| family.prefix.clone().filter(|_| naming == Naming::ByPrefix);
        let stem = |family: &Family| prefix(family).unwrap_or_else(|| stem_of(family.role).to_owned());
        // A prefix as it is printed names the family whose TTL one would ask about.
        let rank = |it: &Family| (it.ttl.is_none(), it.requests_a_second() == 0.0);
        let name = |(index, family): (usize, &Family)| {
            let is_before =
                |&(other, it): &(usize, &Family)| stem(it) == stem(family) && (rank(it), other) < (rank(family), index);
            let earlier = self.families.iter().enumerate().filter(is_before).count();
            prefix(family).filter(|_| earlier == 0).unwrap_or_else(|| format!("{}-{}", stem(family), earlier + 1))
        };
        self.families.iter().enumerate().map(name).collect()
    }

    /// `digest` is that of the rest of the file.
    pub(crate) fn checked_toml(&self, digest: &str) -> String {
        let passes = Checked::KEYS.iter().zip(self.checked.passes()).map(|(key, passes)| format!("{key} = {passes}\n"));
        let up_to = self.checked.up_to.map(|bytes| format!("up-to = {}\n", bytes.0));
        let ruled_out = self.checked.belies_stale_keys().then(|| "stale-keys-ruled-out = true\n".to_owned());
        format!("[checked]\n{}digest = \"{digest}\"\n", passes.chain(ruled_out).chain(up_to).collect::<String>())
    }

    /// All of the file but its heading and its doubts, which are sentences.
    pub(crate) fn to_toml(&self, naming: Naming, comment: fn(Role) -> &'static str) -> String {
        let mut text = format!("format = {FORMAT}\nduration = \"{}\"\n", self.duration);
        let mut put = |line: std::fmt::Arguments| text += &format!("{line}\n");
        if self.warm_up > Nanos::ZERO {
            put(format_args!("warm-up = \"{}\"", self.warm_up));
        }
        put(format_args!("\n[server]"));
        for (key, value) in &self.settings {
            put(format_args!("{key} = {}", value.parse().map_or_else(|_| value.as_str().into(), toml::Value::Integer)));
        }
        put(format_args!("\n[overhead]"));
        Overhead::KEYS
            .iter()
            .zip(self.overhead.parts())
            .for_each(|(key, bytes)| put(format_args!("{key} = {}", bytes.0)));
        if self.connections > 1 {
            put(format_args!("\n[clients]\nconnections = {}", self.connections));
        }
        if let Some(Replication { replicas, delay }) = self.replication {
            put(format_args!("\n[replication]\nreplicas = {replicas}\ndelay = \"{delay}\""));
        }
        for (family, name) in self.families.iter().zip(self.names(naming)) {
            put(format_args!("\n# {}\n[[keys]]\nname = {}", comment(family.role), toml::Value::from(name)));
            lines(family).into_iter().for_each(|(key, value)| put(format_args!("{key} = {value}")));
        }
        text
    }
}

fn stem_of(role: Role) -> &'static str {
    match role {
        Role::NoTtl | Role::Table => "no-ttl",
        Role::Steady
        | Role::Reused
        | Role::FoundSoon
        | Role::CacheAside
        | Role::Renewed
        | Role::WrittenAhead
        | Role::ReadWhileNew => "family",
        Role::Storm | Role::LaterBunch => "batch",
        Role::Overdue => "overdue",
        Role::Standing => "standing",
        Role::Filling => "filling",
        Role::OtherTraffic => "other-traffic",
    }
}

fn lines(family: &Family) -> Vec<(&'static str, String)> {
    let mut lines = Vec::from_iter((family.db != Db(0)).then(|| ("db", family.db.0.to_string())));
    lines.push(("key-size", family.values.name_len.to_string()));
    match &family.values.content {
        Content::Integer => lines.push(("type", quoted("integer"))),
        Content::Text(lengths) => lines.push(("value-size", mix("size", lengths, u32::to_string))),
        Content::Collection { kind, elements, size } => {
            let kind = match kind {
                CollectionKind::Hash => "hash",
                CollectionKind::Set => "set",
                CollectionKind::List => "list",
                CollectionKind::SortedSet => "zset",
                CollectionKind::Stream => "stream",
            };
            lines.extend([
                ("type", quoted(kind)),
                ("elements", elements.to_string()),
                ("value-size", size.to_string()),
            ]);
        }
    }
    lines.extend((!family.ttl.is_none()).then(|| ("ttl", ttl(&family.ttl))));
    lines.extend(family.used_for.map(|secs| ("used-for", ttl(&Ttl::fixed(secs)))));
    if let Some(names) = family.names {
        let preloaded = if family.preload == Preload::Steady { 0.0 } else { family.keys_at_start() };
        lines.push(("population", rough(names.count).max(preloaded).ceil().to_string()));
        lines.extend((names.exponent > 0.0).then(|| ("popularity", format!("{{ zipf = {} }}", rough(names.exponent)))));
    }
    match family.preload {
        Preload::Fresh(0) => {}
        Preload::Fresh(keys) => lines.push(("preload", keys.to_string())),
        Preload::Aged(keys) => lines.extend([("preload", keys.to_string()), ("preload-ages", quoted("spread"))]),
        Preload::Steady => lines.push(("preload", quoted("steady"))),
    }
    let rates = ["write-rate", "incr-rate", "read-rate", "delete-rate"].into_iter().zip(family.rates());
    lines.extend(rates.filter(|(_, it)| it.mean() > 0.0).map(|(key, it)| (key, rate(it))));
    let switches = [("fill-on-miss", family.fills_on_miss), ("renew-on-read", family.renews_on_read)];
    lines.extend(switches.into_iter().filter(|&(_, is_on)| is_on).map(|(key, _)| (key, "true".to_owned())));
    lines
}

fn ttl(ttl: &Ttl) -> String {
    /// A narrower range, as a share of its middle, is one TTL and the jitter of a clock.
    const NARROWEST: f64 = 0.01;
    let millis =
        |millis: f64| quoted(Nanos::from_millis(millis.round().clamp(1.0, Nanos::LONGEST.as_millis_f64()) as u64));
    mix("ttl", &ttl.0, |&[low, high]| match low.midpoint(high) {
        // A TTL of whole seconds was seen as it was written.
        secs if low == high && secs.fract() == 0.0 => millis(secs * 1e3),
        secs if high - low < NARROWEST * secs => millis(rough(secs * 1e3)),
        _ => format!("{{ uniform = [{}, {}] }}", millis(rough(low * 1e3)), millis(rough(high * 1e3))),
    })
}

fn rate(rate: &Rate) -> String {
    match rate {
        Rate::Constant(rate) => rough(*rate).to_string(),
        Rate::Phases(phases) => {
            let line =
                |&(lasts, rate): &(Nanos, f64)| format!("    {{ for = \"{lasts}\", rate = {} }},\n", rough(rate));
            format!("{{ repeat = true, phases = [\n{}] }}", phases.iter().map(line).collect::<String>())
        }
        Rate::DailyWave { mean, swing, peak_at } => {
            let (mean, swing) = (rough(*mean), rough(*swing));
            format!("{{ wave = {{ mean = {mean}, swing = {swing}, period = \"1d\", peak-at = \"{peak_at}\" }} }}")
        }
    }
}

fn quoted(value: impl Display) -> String {
    format!("\"{value}\"")
}

/// Three significant figures: no fit knows more.
fn rough(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

/// One value as it is, or several as a weighted mix of `key`s.
fn mix<T>(key: &str, parts: &[(T, f64)], show: impl Fn(&T) -> String) -> String {
    if let [(only, _)] = parts {
        return show(only);
    }
    let total: f64 = parts.iter().map(|(_, weight)| weight).sum();
    let line = |(value, weight): &(T, f64)| {
        format!("    {{ {key} = {}, weight = {} }},\n", show(value), rough(100.0 * weight / total))
    };
    format!("{{ mix = [\n{}] }}", parts.iter().map(line).collect::<String>())
}
