//! `[[events]]`: what happens to the server at set times.

use super::table_reader::Fields;
use super::{Replication, ServerSetup};
use crate::error::Result;
use crate::model::{Settings, Since};
use crate::units::{Db, Nanos};

const MOST_EVENTS: usize = 1000;
const MOST_REPEATS: u64 = 10_000_000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Event {
    pub name: String,
    pub at: Nanos,
    pub every: Option<Nanos>,
    pub action: Action,
}

/// What CLIENT PAUSE holds back. The later is the stricter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PauseMode {
    Writes,
    All,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Action {
    /// CLIENT PAUSE. With no `mode`, it pauses writes alone where the model can.
    Pause {
        lasts: Nanos,
        mode: Option<PauseMode>,
    },
    Failover,
    /// A fork child lives this long.
    Bgsave {
        lasts: Nanos,
    },
    /// A client calls SCAN with this COUNT at this interval: for so long, or else for one pass.
    Scan {
        db: Db,
        count: u64,
        interval: Nanos,
        lasts: Option<Nanos>,
    },
    /// CONFIG SET.
    Set {
        setting: String,
        value: String,
    },
}

impl Event {
    /// When it last starts before `time`.
    pub(in crate::workload) fn latest_before(&self, time: Nanos) -> Option<Nanos> {
        let since = time.0.checked_sub(self.at.0 + 1)?;
        Some(self.every.map_or(self.at, |every| self.at + every * (since / every.0)))
    }

    /// Makes its change of a setting, if it is one.
    pub(in crate::workload) fn apply_to(&self, setup: &mut ServerSetup) {
        if let Action::Set { setting, value } = &self.action {
            setup.settings.set(setup.model, setting, value).expect("it was checked when the workload was read");
        }
    }
}

/// Each action and the keys that it takes.
const ACTIONS: [(&str, &[&str]); 5] = [
    ("pause", &["for", "mode"]),
    ("failover", &[]),
    ("bgsave", &["for"]),
    ("scan", &["rate", "count", "db", "for"]),
    ("set", &["setting", "value"]),
];
const COMMON_KEYS: [&str; 4] = ["name", "action", "at", "every"];

pub(super) fn read(
    top: &Fields,
    servers: &[ServerSetup],
    databases: u16,
    replication: Option<Replication>,
    duration: Option<Nanos>,
) -> Result<Vec<Event>> {
    let all_keys: Vec<&str> = COMMON_KEYS.iter().chain(ACTIONS.iter().flat_map(|(_, keys)| *keys)).copied().collect();
    let mut events = Vec::new();
    for block in top.blocks("events", MOST_EVENTS)? {
        let any = block.fields(&all_keys)?;
        let (kind, keys) = any.required("action", any.choice("action", &ACTIONS.map(|action| (action.0, action))))?;
        let fields = block.fields(&[&COMMON_KEYS, keys].concat())?;
        let action = match kind {
            "pause" => read_pause(&fields, servers)?,
            "bgsave" => Action::Bgsave { lasts: read_length(&fields)? },
            "scan" => read_scan(&fields, databases)?,
            "set" => read_set(&fields, servers)?,
            _ if replication.is_some() => Action::Failover,
            _ => {
                return Err(fields.fault(
                    "action",
                    "a failover needs a replica",
                    "add [replication] with `replicas = 1`",
                ));
            }
        };
        let every = fields.interval("every", Nanos::from_millis(1))?;
        if every.zip(duration).is_some_and(|(every, duration)| duration.0 / every.0 > MOST_REPEATS) {
            return Err(fields.fault(
                "every",
                format!("it repeats past the limit of {MOST_REPEATS} times"),
                "use a longer interval",
            ));
        }
        let name = fields.text("name")?.unwrap_or_else(|| kind.to_owned());
        events.push(Event { name, at: fields.time("at", Nanos::ZERO)?.unwrap_or_default(), every, action });
    }
    Ok(events)
}

fn read_length(fields: &Fields) -> Result<Nanos> {
    fields.required("for", fields.time("for", Nanos::from_millis(1)))
}

fn read_pause(fields: &Fields, servers: &[ServerSetup]) -> Result<Action> {
    let mode = fields.choice("mode", &[("write", PauseMode::Writes), ("all", PauseMode::All)])?;
    match servers.iter().find(|setup| !setup.model.commands.release.has(Since::PAUSE_WRITE)) {
        Some(old) if mode == Some(PauseMode::Writes) => {
            Err(fields.fault("mode", format!("{} cannot pause writes alone", old.model.name), "use \"all\""))
        }
        _ => Ok(Action::Pause { lasts: read_length(fields)?, mode }),
    }
}

fn read_scan(fields: &Fields, databases: u16) -> Result<Action> {
    let count = fields.count("count", 1..=1_000_000)?.unwrap_or(100);
    let keys_per_second = fields.required("rate", fields.number("rate", 1.0..=1e8))?;
    let endless =
        fields.get("for").and_then(|node| node.as_scalar()).is_some_and(|text| text.eq_ignore_ascii_case("ever"));
    Ok(Action::Scan {
        db: Db(fields.count("db", 0..=u64::from(databases) - 1)?.unwrap_or(0) as u16),
        count,
        interval: Nanos::from_secs_f64(count as f64 / keys_per_second),
        lasts: if endless { Some(Nanos::LONGEST) } else { fields.time("for", Nanos::from_millis(1))? },
    })
}

fn read_set(fields: &Fields, servers: &[ServerSetup]) -> Result<Action> {
    let names: Vec<_> = Settings::SERVER_KEYS.iter().chain(&Settings::CYCLE_KEYS).map(|&name| (name, name)).collect();
    let setting = fields.required("setting", fields.choice("setting", &names))?;
    if Settings::FIXED_AT_START.contains(&setting) {
        return Err(fields.fault(
            "setting",
            format!("`{setting}` cannot change while a server runs"),
            "set it under [server]",
        ));
    }
    let suits_all = |text: &str| {
        servers
            .iter()
            .try_for_each(|setup| setup.settings.clone().set(setup.model, setting, text))
            .map(|()| text.to_owned())
    };
    Ok(Action::Set { setting: setting.to_owned(), value: fields.required("value", fields.parse("value", suits_all))? })
}
