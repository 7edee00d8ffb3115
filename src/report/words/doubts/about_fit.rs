//! What an observation does not show, or a model fitted to it gets wrong.

use crate::metrics::doubt::{FitDoubt, FittedFigure, InfoPart, Shortfall, Stated};
use crate::metrics::{Unit, human};

const SAVE: &str = "give a dump.rdb, as SAVE or `redis-cli --rdb` writes";

pub(super) fn words(doubt: &FitDoubt) -> Stated {
    let short = |Shortfall { used, keys }| format!("the dump's `used-mem` is {used}, and its keys take only {keys}");
    match *doubt {
        FitDoubt::OtherProduct(product) => Stated::new(
            format!("this is {product}, which expires keys in its own way and has no model in ttlsim"),
            "give the INFO of a Redis or Valkey server",
        ),
        FitDoubt::InfoOfReplica => Stated::new(
            "this is a replica, and only its primary shows expiries, evictions, TTLs and stale keys",
            "give the primary's INFO",
        ),
        FitDoubt::InfoLacks(part) => {
            let what = match part {
                InfoPart::Keys => "keys by database: it has no whole `db0:keys=` line",
                InfoPart::Memory => "`used_memory`",
                InfoPart::Expiries => "`expired_keys`",
                InfoPart::Uptime => "`uptime_in_seconds`, so its counters give no rates",
            };
            Stated::new(format!("INFO shows no {what}"), "give the whole of INFO: `redis-cli info > FILE`")
        }
        FitDoubt::InfoOfNoKeys(used) => Stated::new(
            format!(
                "the server has no keys, so none of the {used} in use is theirs, and nothing shows how keys expire"
            ),
            "for what holds that memory, look at CLIENT LIST and MODULE LIST; for expiry, save INFO once it has keys",
        ),
        FitDoubt::UntimedInfo => Stated::new(
            "the dumps have no Server section, so the time between them is unknown, and so is every rate",
            "give the time between the dumps, such as `--info-interval 60s`, or the whole of INFO",
        ),
        FitDoubt::StaleFieldsUnseen { hashes } => Stated::new(
            format!("{hashes} hashes have TTLs on their fields, and only a dump shows how many of those are stale"),
            "bring a dump (`--snapshot`), or describe them with `field-ttl` in workload.toml",
        ),
        FitDoubt::DumpOmitsOverdueKeys(shortfall) => Stated::new(
            format!(
                "up to Redis 4.0.9 a dump leaves overdue keys out, so this one cannot show stale keys{}",
                shortfall.map_or(String::new(), |it| format!("; {}", short(it)))
            ),
            "measure them with `ttlsim diagnose --url`, or give INFO",
        ),
        FitDoubt::DumpFallsShort(shortfall) => Stated::new(
            short(shortfall),
            "give INFO too, which shows the buffers and other overhead that a dump does not hold",
        ),
        FitDoubt::DumpHasCommands(commands) => {
            let commands = human(Unit::Count, commands as f64);
            Stated::new(
                format!("this is an append-only file, and the {commands} commands after its preamble are left out"),
                SAVE,
            )
        }
        FitDoubt::DumpIsAofBase => Stated::new(
            "this is the base of an append-only folder, and the commands in its `.incr.aof` files are left out",
            SAVE,
        ),
        FitDoubt::UntimedDump => Stated::new(
            "the dump does not say when it was written, so it cannot show which keys were overdue",
            "give the time with `--snapshot-time`",
        ),
        FitDoubt::FieldTtlsLeftOut => Stated::new(
            "some hashes have TTLs on their fields, which a fit leaves out",
            "give their family `field-ttl` and `field-write-rate`, or replay a log or a dump with `run`",
        ),
        FitDoubt::Differs { figure, given, fitted } => {
            let [given, fitted] = [given, fitted].map(|value| human(figure.unit(), value));
            let why = format!("{} differs: {fitted} fitted, {given} observed", figure.name());
            Stated::new(why, "an assumption does not hold; edit the file")
        }
    }
}

impl FittedFigure {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Keys => "live keys",
            Self::Memory => "memory of keys",
            Self::ExpiryRate => "keys expired a second",
            Self::StaleMemory => "stale memory",
            Self::TotalMemory => "total memory",
            Self::HitRatio => "hit ratio",
            Self::EvictionRate => "keys evicted a second",
            Self::StalePercent => "expired_stale_perc",
        }
    }

    pub(crate) fn unit(self) -> Unit {
        match self {
            Self::Keys => Unit::Count,
            Self::Memory | Self::StaleMemory | Self::TotalMemory => Unit::Bytes,
            Self::HitRatio => Unit::Share,
            Self::ExpiryRate | Self::EvictionRate => Unit::MeanCount,
            Self::StalePercent => Unit::Percent,
        }
    }
}
