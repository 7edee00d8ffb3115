//! `[[keys]]`: one family of keys and the traffic on it.

use super::table_reader::Fields;
use super::{HashFields, Rate, Ttl, field_ttls, sizes};
use crate::error::{Problem, Result, excerpt};
use crate::model::{Collection, CollectionKind, Model, SmallIntegers, Value};
use crate::units::{Db, Nanos, parse_choice, parse_count};
use crate::workload::document::Node;

const MOST_NAMES: u64 = 1 << 44;

const KEYS: [&str; 20] = [
    "name",
    "prefix",
    "db",
    "type",
    "key-size",
    "value-size",
    "elements",
    "ttl",
    "ttl-jitter",
    "preload",
    "preload-ages",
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

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Family {
    pub name: String,
    /// What opens the names of the keys that it takes from a snapshot. `None`: its own name.
    pub prefix: Option<String>,
    pub db: Db,
    /// Each key size and value that it can write, with its share.
    pub shapes: Vec<(f64, u32, Value)>,
    pub ttl: Ttl,
    pub preload: Preload,
    /// `None`: every write is a new name, and reads and deletes pick among the names so far.
    pub population: Option<u64>,
    /// With no population: reads and deletes pick among only this many of the latest names.
    pub recent_names: Option<u64>,
    pub popularity: Popularity,
    pub writes: Rate,
    pub reads: Rate,
    pub deletes: Rate,
    pub increments: Rate,
    /// Each adds a new field to a hash.
    pub field_writes: Rate,
    /// With these, `reads` are of one field.
    pub fields: Option<HashFields>,
    pub fill_on_miss: bool,
    pub renew_on_read: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Popularity {
    /// Zero is uniform.
    pub zipf_exponent: f64,
    /// In a miniature each name gets the requests of this many neighbouring ranks.
    pub ranks_per_name: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Preload {
    /// The first names, all written at time zero.
    Fresh(u64),
    /// The first names, written at evenly spread times before it.
    Aged(u64),
    /// The keys that the family's own traffic would have left, had it always run.
    Steady,
}

#[derive(Clone, Copy)]
enum Type {
    String,
    Integer,
    Collection(CollectionKind),
}

impl Family {
    pub(super) fn read(block: &Node, index: usize, shards: u64, traffic: f64, databases: u16) -> Result<Self> {
        let fields = block.fields(&[&KEYS[..], &field_ttls::KEYS].concat())?;
        let db = fields.count("db", 0..=u16::MAX.into())?.unwrap_or(0) as u16;
        if db >= databases {
            return Err(fields.fault(
                "db",
                format!("{db} is past the server's {databases} databases"),
                format!("use 0 to {}, or raise server.databases; a cluster has only database 0", databases - 1),
            ));
        }
        let family = Self {
            name: fields.parse("name", parse_name)?.unwrap_or_else(|| format!("keys-{}", index + 1)),
            prefix: fields.text("prefix")?.map(|prefix| prefix.trim_end_matches('*').to_owned()),
            db: Db(db),
            shapes: read_shapes(&fields)?,
            ttl: Ttl::read(&fields, "ttl")?,
            preload: read_preload(&fields, shards)?,
            population: fields.count("population", 1..=MOST_NAMES)?.map(|names| names.div_ceil(shards)),
            recent_names: None,
            popularity: Popularity { zipf_exponent: read_popularity(&fields)?, ranks_per_name: 1 },
            writes: Rate::read(&fields, "write-rate", shards, traffic)?,
            reads: Rate::read(&fields, "read-rate", shards, traffic)?,
            deletes: Rate::read(&fields, "delete-rate", shards, traffic)?,
            increments: Rate::read(&fields, "incr-rate", shards, traffic)?,
            field_writes: Rate::read(&fields, "field-write-rate", shards, traffic)?,
            fields: HashFields::read(&fields)?,
            fill_on_miss: fields.switch("fill-on-miss")?,
            renew_on_read: fields.switch("renew-on-read")?,
        };
        let used_for = fields.time("used-for", Nanos::from_millis(1))?;
        family.check(&fields, used_for)?;
        let Some(used_for) = used_for else {
            return Ok(Self { recent_names: family.steady_recent_names(), ..family });
        };
        if family.population.is_some() || family.fields.is_some() {
            return Err(fields.fault(
                "used-for",
                "only new names of whole keys go out of use",
                "remove it, or `population`",
            ));
        }
        let names = (family.writes.settled() + family.increments.settled()) * used_for.as_secs_f64();
        Ok(Self { recent_names: Some((names as u64).clamp(1, MOST_NAMES)), ..family })
    }

    /// Spread over ever more names, renewals and deletes would reach each ever more rarely, and nothing would be steady.
    /// So they go to as many of the latest as one mean TTL makes.
    fn steady_recent_names(&self) -> Option<u64> {
        let changes_keys = self.renew_on_read && self.reads.peak() > 0.0 || self.deletes.peak() > 0.0;
        let names = (self.writes.settled() + self.increments.settled()) * self.ttl.mean_within(Nanos::LONGEST);
        (self.is_steady() && self.population.is_none() && changes_keys && names >= 1.0).then_some(names as u64)
    }

    fn check_hash_fields(&self, hash: &HashFields, fields: &Fields) -> Result<()> {
        let whole = [("write-rate", &self.writes), ("incr-rate", &self.increments)];
        if let Some((key, _)) = whole.iter().find(|(_, rate)| rate.peak() > 0.0) {
            let what = "it writes whole keys, and this family's hashes are written a field at a time";
            return Err(fields.fault(key, what, "use `field-write-rate`, or move these writes to another family"));
        }
        if self.fill_on_miss {
            return Err(fields.fault("fill-on-miss", "a miss fills a key, never a field", "use `field-write-rate`"));
        }
        if self.preload == Preload::Steady && !hash.ttl.parts.iter().all(|(_, lifetime)| lifetime.is_relative()) {
            let what = "fields with no TTL, or a shared deadline, have no steady state";
            return Err(fields.fault("preload", what, "give a number of hashes, and `elements` for their fields"));
        }
        Ok(())
    }

    fn check(&self, fields: &Fields, used_for: Option<Nanos>) -> Result<()> {
        self.fields.iter().try_for_each(|hash| self.check_hash_fields(hash, fields))?;
        let add_population = "add `population`, the number of names to draw from";
        match (self.population, self.preload) {
            (None, _) if self.popularity.zipf_exponent > 0.0 => {
                Err(fields.fault("popularity", "Zipf needs a fixed set of names", add_population))
            }
            (None, _) if self.fill_on_miss && used_for.is_none() => {
                Err(fields.fault("fill-on-miss", "it needs a fixed set of names", add_population))
            }
            (Some(names), Preload::Fresh(keys) | Preload::Aged(keys)) if keys > names => Err(fields.fault(
                "preload",
                format!("{keys} keys are more than the population of {names}"),
                "raise `population`, or lower `preload`",
            )),
            (_, Preload::Steady) if self.fields.is_some() => Ok(()),
            (_, Preload::Steady) if !self.ttl.parts.iter().all(|(_, lifetime)| lifetime.is_relative()) => Err(fields
                .fault(
                    "preload",
                    "keys with no TTL, or a shared deadline, have no steady state",
                    "give a number of keys",
                )),
            _ => Ok(()),
        }
    }

    pub(crate) fn rates(&self) -> [&Rate; 5] {
        [&self.writes, &self.reads, &self.deletes, &self.increments, &self.field_writes]
    }

    pub(in crate::workload) fn rates_mut(&mut self) -> [&mut Rate; 5] {
        [&mut self.writes, &mut self.reads, &mut self.deletes, &mut self.increments, &mut self.field_writes]
    }

    pub(in crate::workload) fn ttls_mut(&mut self) -> impl Iterator<Item = &mut Ttl> {
        [&mut self.ttl].into_iter().chain(self.fields.as_mut().map(|fields| &mut fields.ttl))
    }

    pub(crate) fn is_steady(&self) -> bool {
        self.preload == Preload::Steady
    }

    /// Whether its whole keys have a steady state.
    pub(crate) fn can_settle(&self) -> bool {
        self.is_written() && self.fields.is_none() && self.ttl.parts.iter().all(|(_, lifetime)| lifetime.is_relative())
    }

    /// The mean of some function of a key's own bytes.
    pub(in crate::workload) fn mean_of_key_bytes(&self, model: &Model, of: fn(f64) -> f64) -> f64 {
        let bytes = |key_size, value| model.footprint(key_size, value, SmallIntegers::Own).with_deadline.0 as f64;
        self.shapes.iter().map(|&(share, key_size, value)| share * of(bytes(key_size, value))).sum()
    }

    /// That of its keys, and that of their fields.
    pub(crate) fn ttls(&self) -> impl Iterator<Item = &Ttl> {
        [&self.ttl].into_iter().chain(self.fields.as_ref().map(|fields| &fields.ttl))
    }

    /// The rates of the requests that can create a key.
    pub(crate) fn creating_rates(&self) -> impl Iterator<Item = &Rate> {
        [&self.writes, &self.increments, &self.field_writes]
            .into_iter()
            .chain(self.reads_make_names().then_some(&self.reads))
    }

    /// With no population, a miss only brings back a name that a write made.
    pub(in crate::workload) fn reads_make_names(&self) -> bool {
        self.fill_on_miss && self.population.is_some()
    }

    /// Whether any request of the run stores a key.
    pub(crate) fn is_written(&self) -> bool {
        self.creating_rates().any(|rate| rate.peak() > 0.0)
    }
}

fn parse_name(text: &str) -> Result<String, Problem> {
    if text.trim().is_empty() || text.len() > 200 || text.contains(char::is_control) {
        return Err(Problem::new(
            format!("`{}` cannot name a family", excerpt(text)),
            "use 1 to 200 printable characters",
        ));
    }
    Ok(text.to_owned())
}

fn read_preload(fields: &Fields, shards: u64) -> Result<Preload> {
    let aged = fields.choice("preload-ages", &[("fresh", false), ("spread", true)])?.unwrap_or(false);
    let preload = fields.parse("preload", |text| {
        if text.starts_with(char::is_alphabetic) {
            return parse_choice("preload", text, &[("steady", Preload::Steady)]);
        }
        let keys = parse_count(text, 0..=MOST_NAMES)?.div_ceil(shards);
        Ok(if aged { Preload::Aged(keys) } else { Preload::Fresh(keys) })
    })?;
    Ok(preload.unwrap_or(Preload::Fresh(0)))
}

fn read_popularity(fields: &Fields) -> Result<f64> {
    match fields.get("popularity") {
        None => Ok(0.0),
        Some(node) if node.as_scalar().is_some() => node.parse_as("popularity", |text| {
            let fix = "write \"uniform\", or { zipf = 1.0 }";
            parse_choice("popularity", text, &[("uniform", 0.0)]).map_err(|problem| Problem::new(problem.what, fix))
        }),
        Some(node) => {
            let table = node.fields(&["zipf"])?;
            table.required("zipf", table.number("zipf", 0.0..=10.0))
        }
    }
}

fn read_shapes(fields: &Fields) -> Result<Vec<(f64, u32, Value)>> {
    use CollectionKind::{Hash, List, Set, SortedSet, Stream};
    let collections = [("hash", Hash), ("set", Set), ("list", List), ("zset", SortedSet), ("stream", Stream)];
    let types = [
        &[("string", Type::String), ("integer", Type::Integer)][..],
        &collections.map(|(name, kind)| (name, Type::Collection(kind))),
    ]
    .concat();
    let has_fields = HashFields::are_given(fields);
    let has_elements = has_fields || fields.get("elements").is_some();
    let kind =
        fields.choice("type", &types)?.unwrap_or(if has_elements { Type::Collection(Hash) } else { Type::String });
    if has_fields && !matches!(kind, Type::Collection(Hash)) {
        let fix = "write \"hash\", or remove `field-ttl`, `field-write-rate` and `field-size`";
        return Err(fields.fault("type", "only a hash has fields", fix));
    }
    if has_elements != matches!(kind, Type::Collection(_)) {
        return Err(fields.fault(
            "type",
            "collections, and only they, have `elements`",
            "add `elements` to a collection, or remove it from a string",
        ));
    }
    let keys = sizes::read(fields, "key-size", 24, 8)?;
    let values = sizes::read(fields, "value-size", 100, if has_elements { 16 } else { 256 })?;
    let counts = sizes::read(fields, "elements", 1, 64)?;
    sizes::check_combinations(fields, [&keys, &values, &counts])?;
    let mut shapes = Vec::new();
    for &(key_share, key_size) in &keys {
        for &(value_share, size) in &values {
            for &(count_share, elements) in &counts {
                let value = match kind {
                    Type::String => Value::Text(size),
                    Type::Integer => Value::Integer { small: true },
                    Type::Collection(kind) => Value::Collection(Collection::new(kind, elements.max(1), size)),
                };
                if u64::from(elements) * u64::from(size) > 1 << 34 {
                    return Err(fields.fault(
                        "elements",
                        "a collection is over the limit of 16 GiB",
                        "use fewer or smaller elements",
                    ));
                }
                shapes.push((key_share * value_share * count_share, key_size, value));
            }
        }
    }
    Ok(shapes)
}
