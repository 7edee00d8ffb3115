//! The words for what a fit assumed, for its families, and for sources that disagree.

use std::fmt::{Display, Formatter, Result};

use crate::fit::{Assumption, Role};
use crate::metrics::{Unit, human};
use crate::observe::{Compared, Disagreement, Guess, Witness};

impl Display for Assumption {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match *self {
            Self::SteadyState => "Keys show remaining TTLs, not written ones: TTLs and rates are those whose steady state this would be.",
            Self::NewNames => "Where no habit of reads shows, every write is a new name, and only the cycle expires keys.",
            Self::ElementSize => "No value was read, so a collection is given as many elements of 32 bytes as fill its memory.",
            Self::StormBroughtForward(to) => return write!(f, "The storm is brought forward, to {to} into the run."),
            Self::StaleOnlyIsWritten => "A prefix with stale keys and no live one has the new keys that INFO counts and no other explains.",
            Self::Outlasting => "Keys that are far from their deadline, with none near it, are taken to outlast the run.",
            Self::NoDistribution => "INFO shows no distribution: keys are strings, written steadily under new names.",
            Self::OnlyTheCycle => "Only the active cycle expires keys: other commands are taken to find live ones.",
            Self::MeansSinceStart => "One dump shows no trend: rates are means since the server started.",
            Self::Daily => "Each day is like the mean of those shown, and the run starts at the time of the last sample.",
            Self::Implied(guess) => return write!(f, "{guess}"),
            Self::Model(name) => return write!(f, "INFO names no version: the model is {name} (--model)."),
            Self::Habits => "Reads are those that would leave the idle times or LFU counters that were seen: independent, by Zipf's law, over a fixed set of names or over the newest.",
            Self::DefaultSettings => "Settings that INFO does not show, such as `active-expire-effort`, are the defaults (--redis-conf).",
            Self::OnlyLoggedKeys => "The server holds only the keys that this traffic writes, and each family's requests are independent.",
            Self::KeptUp { longest_ttl: Some(ttl) } => return write!(f, "The log is shorter than its TTLs of up to {ttl}, and its traffic is taken to have gone on all along."),
            Self::KeptUp { longest_ttl: None } => "The log's traffic is taken to have gone on all along.",
            Self::OneKeyIn(keys) => return write!(f, "The busiest keys were followed, and of the others one in {keys}, which stands for the rest."),
            Self::NoFlushes => "The log's flushes are left out.",
            Self::WholeLife => "Where a name is used for one life only, its TTL here is that whole life, renewals included.",
            Self::UnloggedKeys => "Keys that the log does not account for are of one size, and outlast the run.",
        })
    }
}

impl Display for Guess {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let size = |reason: &str, each: f64, mean: f64| {
            let [each, mean] = [each, mean].map(|bytes| human(Unit::Bytes, bytes.floor()));
            format!("{reason} {each}, against a mean of {mean}: the busiest keys have that size.")
        };
        f.write_str(match *self {
            Self::NoRates => "With no rates, the TTL is twice `avg_ttl`, or else an hour, and the writes follow from it.",
            Self::NoWrites => "No key with a TTL was being written, so the deadlines are spread evenly up to twice `avg_ttl`.",
            Self::FewExpire => "Few keys reach their deadline, so the TTL is `avg_ttl` and the keys' mean age.",
            Self::Evicted => "Keys are evicted as well as expired, so the TTL is twice `avg_ttl`.",
            Self::WholeLife => "A key's TTL here is its whole life, renewals included: the live keys, over their rate of writes.",
            Self::MixedTtls => "`avg_ttl` is too long for the expiry rate, so TTLs are mixed: a tenth of the keys are taken to be short-lived.",
            Self::OneSize => "All keys are of about one size, since INFO cannot tell which are large.",
            Self::SizeByGrowth(each, mean) => return f.write_str(&size("Each key that came or went between the dumps took about", each, mean)),
            Self::SizeByInput(each, mean) => return f.write_str(&size("By the bytes that clients sent, each key that expired took at most", each, mean)),
        })
    }
}

pub(super) fn about_family(role: Role) -> &'static str {
    match role {
        Role::NoTtl => "Keys with no deadline.",
        Role::Steady => "Written steadily, each under a new name.",
        Role::Reused => "Names come back; population and skew are those that reuse them as often.",
        Role::CacheAside => "Cache-aside: a read that misses writes the key.",
        Role::Renewed => "A read renews the key's TTL, or writes it if it misses.",
        Role::WrittenAhead => "Written ahead: reads find what is there, and write nothing.",
        Role::ReadWhileNew => "Each write is a new name, which is read for a while.",
        Role::Table => "Keys with no deadline, which are read.",
        Role::FoundSoon => "Keys that a read finds soon after they expire.",
        Role::Storm => "Keys that are due together, once.",
        Role::LaterBunch => "Keys that are due together, here taken to outlast the run.",
        Role::Overdue => "Keys that are all stale, and no longer written.",
        Role::Standing => "Keys that are not about to expire: they dilute the cycle's samples.",
        Role::Filling => "New keys, none of which has come near its deadline yet.",
        Role::OtherTraffic => "Requests that change nothing about expiry, kept for the load that they make.",
    }
}

impl Display for Disagreement {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let by = |value: &str, witness| match witness {
            Witness::Server => format!("{value} by the server"),
            Witness::SavedInfo => format!("{value} by the saved INFO"),
            Witness::Dump => format!("{value} by the dump"),
        };
        let count = |keys: &f64| human(Unit::Count, *keys);
        match self {
            Self::Figure { what, used, other } => {
                let (what, unit) = match what {
                    Compared::Keys => ("Keys", Unit::Count),
                    Compared::MemoryOfKeys => ("Memory of keys", Unit::Bytes),
                    Compared::StaleMemory => ("Stale memory", Unit::Bytes),
                };
                write!(f, "{what}: {}, but {}.", by(&human(unit, used.1), used.0), by(&human(unit, other.1), other.0))
            }
            Self::Version { used, other } => {
                write!(f, "The version: {}, but {}.", by(&used.1, used.0), by(&other.1, other.0))
            }
            Self::Setting { name, running, written } => {
                write!(f, "`{name}` is {running} on the server, but {written} in the config file.")
            }
            Self::LogAndPrefix { prefix, by_log, held } => write!(
                f,
                "The log's traffic would keep {} keys of `{}` alive, but the server holds {}: the log is left out for them.",
                count(by_log),
                prefix.as_deref().unwrap_or("(other)"),
                count(held)
            ),
            Self::LogAndDatabase { db, by_log, held } => write!(
                f,
                "The log's traffic would keep {} keys with a TTL in db{}, but INFO counts {}.",
                count(by_log),
                db.0,
                count(held)
            ),
        }
    }
}
