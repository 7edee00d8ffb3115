//! Two or more dumps of INFO from one server, and the rates between the first and the last.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::error::{Problem, Result, excerpt};
use crate::text_file;
use crate::units::{Bytes, Db};
use crate::workload::Override;

/// The parts of `used_memory` that are not keys.
const OVERHEADS: [&str; 6] = [
    "used_memory_startup",
    "mem_clients_normal",
    "mem_clients_slaves",
    "mem_replication_backlog",
    "mem_aof_buffer",
    "used_memory_scripts",
];

/// One dump: each field's value and place.
#[derive(Debug, Default)]
struct Dump {
    fields: BTreeMap<String, (String, String)>,
    file: String,
}

/// What a server showed. Levels are means of the first and the last dump; rates are for each second.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Observed {
    server: Option<String>,
    /// Under their names in redis.conf.
    settings: Vec<(&'static str, String)>,
    pub seconds: f64,
    pub databases: Vec<Database>,
    pub expiry_rate: f64,
    pub eviction_rate: f64,
    pub command_rate: f64,
    /// `None` before Redis 4.0.9.
    pub stale_percent: Option<f64>,
    /// What keys and tables add to the empty server.
    pub memory: Bytes,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Database {
    pub db: Db,
    pub keys: f64,
    pub expiring: f64,
    pub mean_ttl_secs: f64,
}

impl Observed {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut dumps = Vec::new();
        for path in paths {
            dumps.extend(Dump::all_in(&text_file::read(path)?, &path.display().to_string())?);
        }
        Self::of(&dumps)
    }

    /// The server's version and the settings that INFO shows.
    pub(crate) fn overrides(&self) -> Vec<Override> {
        let highest = self.databases.iter().map(|database| u32::from(database.db.0)).max().filter(|&db| db >= 16);
        let derived = [("model", self.server.clone()), ("databases", highest.map(|db| (db + 1).to_string()))];
        let derived = derived.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let change = |(name, value): (&str, String)| Override::text(&format!("server.{name}"), &value, "--info");
        derived.chain(self.settings.iter().cloned()).map(change).collect()
    }

    fn of(dumps: &[Dump]) -> Result<Self> {
        let mut timed = dumps.iter().map(|dump| Ok((dump.seconds()?, dump))).collect::<Result<Vec<_>>>()?;
        timed.sort_by(|one, other| one.0.total_cmp(&other.0));
        let again = "save INFO twice, a minute or more apart, and give both: --info first.txt second.txt";
        let [(start, first), .., (end, last)] = timed[..] else {
            return Err(Problem::new("one dump of INFO gives no rates", again).at("--info"));
        };
        let seconds = end - start;
        if first.text("run_id") != last.text("run_id") {
            return Err(
                Problem::new("the dumps are from two servers, or it restarted between them", again).at(&last.file)
            );
        }
        if seconds < 0.5 {
            return Err(Problem::new("the dumps are from the same moment", again).at(&last.file));
        }
        if last.text("role").is_some_and(|role| role != "master") {
            return Err(
                Problem::new("this is a replica, which expires nothing itself", "use the primary's").at(&last.file)
            );
        }
        let rate = |name: &str| match last.required(name)? - first.required(name)? {
            ..0.0 => Err(Problem::new(format!("`{name}` fell, so the statistics were reset"), again).at(&last.file)),
            rise => Ok(rise / seconds),
        };
        let setting = |(name, fields): (&'static str, &[&str])| {
            Some((name, fields.iter().find_map(|field| last.text(field))?.to_owned()))
        };
        let settings = [
            ("hz", &["configured_hz", "hz"][..]),
            ("maxmemory", &["maxmemory"]),
            ("maxmemory-policy", &["maxmemory_policy"]),
        ];
        let version = |product| Some(format!("{product}-{}", last.text(&format!("{product}_version"))?));
        let stale = [first.number("expired_stale_perc")?, last.number("expired_stale_perc")?];
        Ok(Self {
            server: version("valkey").or_else(|| version("redis")),
            settings: settings.into_iter().filter_map(setting).collect(),
            seconds,
            databases: mean_databases(first, last)?,
            expiry_rate: rate("expired_keys")?,
            eviction_rate: rate("evicted_keys")?,
            command_rate: rate("total_commands_processed")?,
            stale_percent: stale[0].zip(stale[1]).map(|(first, last)| f64::midpoint(first, last)),
            memory: Bytes(f64::midpoint(first.key_memory()?, last.key_memory()?) as u64),
        })
    }
}

fn mean_databases(first: &Dump, last: &Dump) -> Result<Vec<Database>> {
    let mut means = BTreeMap::new();
    for (name, (value, place)) in first.fields.iter().chain(&last.fields) {
        let Some(db) = name.strip_prefix("db").and_then(|number| number.parse().ok()).map(Db) else { continue };
        let part = |wanted: &str| {
            let text = value.split(',').find_map(|part| part.trim().strip_prefix(wanted)?.strip_prefix('='));
            parse(wanted, text.unwrap_or_default(), place)
        };
        let mean = means.entry(db).or_insert(Database { db, keys: 0.0, expiring: 0.0, mean_ttl_secs: 0.0 });
        mean.keys += part("keys")? / 2.0;
        mean.expiring += part("expires")?.min(part("keys")?) / 2.0;
        mean.mean_ttl_secs = part("avg_ttl")? / 1e3;
    }
    if means.values().all(|database| database.keys < 1.0) {
        let problem =
            Problem::new("no `db0:keys=` line shows any keys", "save the whole of INFO, with its Keyspace section");
        return Err(problem.at(&last.file));
    }
    Ok(means.into_values().collect())
}

fn parse(name: &str, text: &str, place: &str) -> Result<f64> {
    text.parse().ok().filter(|number| (0.0..1e19).contains(number)).ok_or_else(|| {
        let what = format!("{name}: `{}` is not a number", excerpt(text));
        Problem::new(what, "give INFO as the server wrote it").at(place)
    })
}

impl Dump {
    /// A field that comes again opens the next dump, as in the output of `redis-cli -r 2 -i 60 info`.
    fn all_in(text: &str, file: &str) -> Result<Vec<Self>> {
        let mut dumps: Vec<Self> = Vec::new();
        let text = text.replace("\r\n", "\n");
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            let Some((name, value)) = line.split_once(':') else { continue };
            let name = name.trim().to_lowercase();
            let opens = ["redis_version", "uptime_in_seconds"].contains(&name.as_str());
            if dumps.last().is_none_or(|dump| opens && dump.fields.contains_key(&name)) {
                dumps.push(Self { fields: BTreeMap::new(), file: file.to_owned() });
            }
            let field = (value.trim().to_lowercase(), format!("{file}:{number}"));
            dumps.last_mut().map(|dump| dump.fields.insert(name, field));
        }
        if dumps.is_empty() {
            return Err(Problem::new("this is not the output of INFO", "save it with `redis-cli info > FILE`").at(file));
        }
        Ok(dumps)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(|(value, _)| value.as_str())
    }

    fn number(&self, name: &str) -> Result<Option<f64>> {
        self.fields.get(name).map(|(value, place)| parse(name, value, place)).transpose()
    }

    fn required(&self, name: &str) -> Result<f64> {
        self.number(name)?.ok_or_else(|| {
            Problem::new(format!("`{name}` is missing"), "save the whole of INFO: `redis-cli info > FILE`")
                .at(&self.file)
        })
    }

    fn seconds(&self) -> Result<f64> {
        self.number("server_time_usec")?.map_or_else(|| self.required("uptime_in_seconds"), |micros| Ok(micros / 1e6))
    }

    fn key_memory(&self) -> Result<f64> {
        let overhead = OVERHEADS.iter().map(|name| Ok(self.number(name)?.unwrap_or(0.0))).sum::<Result<f64>>()?;
        Ok((self.required("used_memory")? - overhead).max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dump(uptime: u64, expired: u64) -> String {
        format!(
            "# Server\r\nredis_version:7.2.4\r\nvalkey_version:9.1.0\r\nuptime_in_seconds:{uptime}\r\nhz:10\r\n\
             used_memory:9000\r\nused_memory_startup:1000\r\nexpired_keys:{expired}\r\nevicted_keys:0\r\n\
             total_commands_processed:{expired}\r\ndb3:keys=50,expires={uptime},avg_ttl=1500,subexpiry=0\r\n"
        )
    }

    fn observe(text: &str) -> Result<Observed> {
        Observed::of(&Dump::all_in(text, "info")?)
    }

    #[test]
    fn two_dumps_give_rates_in_either_order() {
        let observed = observe(&(dump(30, 500) + &dump(10, 100))).unwrap();
        assert_eq!((observed.expiry_rate, observed.memory), (20.0, Bytes(8000)));
        assert_eq!(observed.server.as_deref(), Some("valkey-9.1.0"));
        assert_eq!(observed.databases, [Database { db: Db(3), keys: 50.0, expiring: 20.0, mean_ttl_secs: 1.5 }]);
    }

    #[test]
    fn dumps_that_give_no_rates_are_refused() {
        for (text, cause) in [
            (dump(10, 100), "one dump"),
            (dump(10, 100).repeat(2), "the same moment"),
            (dump(10, 100) + &dump(20, 5), "were reset"),
            (dump(10, 100) + &dump(20, 200).replace(":9000", ":9k"), "info:17: used_memory: `9k` is not a number"),
        ] {
            let error = observe(&text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn no_damage_makes_it_or_its_fit_panic() {
        let base = crate::workload::Workload::from_toml("").unwrap();
        crate::import::mutation::survives("info/churn.txt", |bytes| {
            let _ = observe(&String::from_utf8_lossy(bytes)).map(|observed| base.fit_info(&observed));
        });
    }
}
