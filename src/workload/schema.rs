//! The workload file: what each key means, its default and its limits.

mod checked;
mod doubts;
mod events;
mod family;
mod field_ttls;
mod input;
mod overhead;
mod rate;
mod server;
mod sizes;
mod span;
mod table_reader;
mod ttl;
mod unused;

pub(crate) use checked::Checked;
pub(super) use checked::{digest, migrate_fitted};
pub(crate) use events::{Action, Event, PauseMode};
pub(crate) use family::{Family, Popularity, Preload};
pub(crate) use field_ttls::HashFields;
pub(crate) use input::{Input, TraceFormat};
pub(crate) use overhead::Overhead;
pub(crate) use rate::Rate;
pub(super) use server::settle_lone_sample_cost;
pub(crate) use server::{Replication, ServerSetup};
pub(crate) use span::WarmUp;
pub(crate) use ttl::{Lifetime, Ttl};

use super::document::Node;
use crate::error::{Placed, Problem, Result, excerpt};
use crate::metrics::Doubt;
use crate::request::MOST_FAMILIES;
use crate::units::{Nanos, Scale, parse_count};
use table_reader::Fields;

/// The version of the format that this release writes, and the newest that it reads.
pub(crate) const FORMAT: u64 = 2;

pub(crate) const DEFAULT_DURATION: Nanos = Nanos::from_secs(60);
const DEFAULT_STRATEGIES: [&str; 3] = ["lazy", "active", "combined"];
const DEFAULT_LATENCY_WINDOW: Nanos = Nanos::from_secs(10);
const KEYS: [&str; 18] = [
    "format",
    "duration",
    "sample-every",
    "warm-up",
    "shards",
    "server",
    "cycle",
    "costs",
    "clients",
    "replication",
    "keys",
    "events",
    "input",
    "run",
    "doubts",
    "traffic",
    "overhead",
    "checked",
];
const MOST_SEEDS: u64 = 10_000;
const MOST_RATE: f64 = 1e7;
const MOST_REQUESTS: f64 = 1e12;

/// A workload, checked and ready to run: the server's settings, the clients and their keys.
#[derive(Debug, Clone)]
pub struct Workload {
    /// The file's stem, or the built-in name.
    pub(crate) name: String,
    pub(super) document: Node,
    /// `None` only with a trace or a snapshot, which then decides.
    pub(crate) duration: Option<Nanos>,
    /// `None` only while the duration is unknown.
    pub(crate) sample_every: Option<Nanos>,
    pub(crate) warm_up: Nanos,
    pub(crate) warm_up_kind: WarmUp,
    /// Already divided into the families' keys and rates.
    pub(crate) shards: u64,
    /// One for each model to run; never empty.
    pub(crate) servers: Vec<ServerSetup>,
    /// The redis.conf settings that `[server]` gives, as it gives them.
    pub(crate) given_settings: Vec<(String, String)>,
    /// Whose costs these are, if not the built-in ones.
    pub(crate) costs_source: Option<String>,
    pub(crate) clients: Clients,
    pub(crate) replication: Option<Replication>,
    pub(crate) families: Vec<Family>,
    pub(crate) events: Vec<Event>,
    pub(crate) input: Input,
    /// Names only: the registry lies above this layer.
    pub(crate) strategies: Vec<Placed<String>>,
    /// Consecutive, and never empty.
    pub(crate) seeds: Vec<u64>,
    /// What `run.scale` asks for, if it is given.
    pub(crate) wanted_scale: Option<WantedScale>,
    /// In a miniature, how many real keys each key stands for, and how many real seconds each second.
    pub(crate) shrunk_by: Scale,
    pub(crate) purpose: Purpose,
    /// Whether a found warm-up outlasts changes to the workload.
    pub(crate) is_pinned: bool,
    /// Whether a miniature keeps a worst p99 that may be too low, by which a search can still rank its candidates.
    pub(crate) keeps_rough_p99: bool,
    /// Whether to model resident memory.
    pub(crate) rss: bool,
    /// If not, resident memory is followed wherever holes can arise.
    pub(crate) is_rss_given: bool,
    /// For the user, such as that a version got the nearest model.
    pub(crate) notes: Vec<String>,
    /// Every run of it carries these, and so gives no all-clear.
    pub(crate) doubts: Vec<Doubt>,
    /// What every rate has been multiplied by.
    pub(crate) traffic: f64,
    /// If it is given, it has been taken off `maxmemory`.
    pub(crate) overhead: Option<Overhead>,
    pub(crate) checked: Option<Checked>,
    /// How many of the notes, and of the doubts, come from the document. Those added since outlast changes to it.
    pub(super) from_document: (usize, usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Clients {
    pub arrivals: Arrivals,
    pub batch_every: Option<Nanos>,
    pub poll_every: Option<Nanos>,
    pub connections: u64,
    /// The span over which each 99th percentile of a series is taken.
    pub latency_window: Nanos,
}

/// What a workload's runs are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Answer,
    /// Only to rank settings: no run is spent on how far to trust the figures.
    Screening,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WantedScale {
    Auto,
    Fixed(Scale),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrivals {
    Poisson,
    Even,
}

impl Workload {
    pub(super) fn read(name: String, document: Node) -> Result<Self> {
        check_format(&document)?;
        let top = document.fields(&KEYS)?;
        let input = Input::read(&top)?;
        let duration = top.time("duration", Nanos::from_millis(1))?.or((!input.is_given()).then_some(DEFAULT_DURATION));
        let shards = top.count("shards", 1..=16_384)?.unwrap_or(1);
        let traffic = top.number("traffic", 0.001..=1000.0)?.unwrap_or(1.0);
        let mut notes = Vec::new();
        let servers = server::read_setups(&top, &mut notes)?;
        // Every model takes it from the same key, with the same default.
        let databases = servers[0].settings.usable_databases();
        let replication = Replication::read(&top)?;
        let run = top.section("run", &["strategies", "seed", "seeds", "scale", "rss"])?;
        let first_seed = run.count("seed", 0..=u64::MAX)?.unwrap_or(1);
        let (warm_up, warm_up_kind) = span::read_warm_up(&top, duration)?;
        let mut workload = Self {
            name,
            duration,
            sample_every: span::read_sample_every(&top, duration)?,
            warm_up,
            warm_up_kind,
            shards,
            given_settings: server::given_settings(&top),
            costs_source: server::costs_source(&top),
            clients: read_clients(&top)?,
            families: read_families(&top, shards, traffic, databases)?,
            events: events::read(&top, &servers, databases, replication, duration)?,
            strategies: run.names("strategies", &DEFAULT_STRATEGIES)?,
            seeds: (0..run.count("seeds", 1..=MOST_SEEDS)?.unwrap_or(1))
                .map(|index| first_seed.wrapping_add(index))
                .collect(),
            wanted_scale: run.parse("scale", parse_scale)?,
            shrunk_by: Scale::EXACT,
            purpose: Purpose::Answer,
            is_pinned: false,
            keeps_rough_p99: false,
            rss: run.switch("rss")?,
            is_rss_given: run.get("rss").is_some(),
            servers,
            replication,
            input,
            notes,
            doubts: doubts::read(&top)?,
            traffic,
            overhead: Overhead::read(&top)?,
            checked: Checked::read(&top, &document)?,
            from_document: (0, 0),
            document: document.clone(),
        };
        workload.check_traffic().map_err(|problem| problem.at(&document.place))?;
        workload.check_trace(&top, &run)?;
        workload.rss |= !workload.is_rss_given && workload.can_leave_holes();
        workload.leave_room_for_overhead();
        // A dump does not show the traffic that would be multiplied.
        if traffic != 1.0 && workload.input.snapshot.is_some() && !workload.has_traffic() {
            workload.checked = Some(Checked { is_changed: true, ..Checked::default() });
        }
        workload.notes.extend(unused::notes(&top, &workload)?);
        if shards > 1 {
            workload.notes.push(format!(
                "`shards` simulates one primary of {shards}, whose cycle has an easier job. It is no way to shrink a run: \
                 use --scale for that"
            ));
        }
        workload.from_document = (workload.notes.len(), workload.doubts.len());
        Ok(workload)
    }

    fn check_trace(&self, top: &Fields, run: &Fields) -> Result<()> {
        let fit = "`ttlsim fit` turns the trace into a workload that can";
        match (self.wanted_scale, self.warm_up_kind) {
            _ if self.input.trace.is_none() => Ok(()),
            (Some(WantedScale::Fixed(scale)), _) if !scale.is_exact() => {
                Err(run.fault("scale", "a trace cannot be scaled", format!("leave it out; {fit}")))
            }
            _ if self.traffic != 1.0 => {
                Err(top.fault("traffic", "a trace cannot be played at another rate", format!("leave it out; {fit}")))
            }
            (_, WarmUp::Wanted) => {
                Err(top.fault("warm-up", "a trace cannot run on until it settles", format!("give a time; {fit}")))
            }
            _ => Ok(()),
        }
    }

    fn check_traffic(&self) -> Result<(), Problem> {
        let peak: f64 = self.families.iter().flat_map(Family::rates).map(Rate::peak).sum();
        if peak > MOST_RATE {
            let what = format!(
                "the rates add up to {peak:.0} requests a second, over the limit of {MOST_RATE:.0} for one server"
            );
            return Err(Problem::new(what, "lower them, or set `shards` to simulate one primary of a cluster"));
        }
        let requests = self.expected_requests();
        if requests > MOST_REQUESTS {
            let what = format!("the run has {requests:.1e} requests, over the limit of {MOST_REQUESTS:.0e}");
            return Err(Problem::new(what, "shorten `duration`, with `preload = \"steady\"` for long TTLs"));
        }
        Ok(())
    }

    /// The first model's setup: the one meant wherever models are not being compared.
    pub(crate) fn server(&self) -> &ServerSetup {
        &self.servers[0]
    }

    /// A copy with no model but that of `setup`.
    pub(crate) fn only(&self, setup: &ServerSetup) -> Self {
        Self { servers: vec![setup.clone()], ..self.clone() }
    }

    /// How many requests the families send in the run.
    pub(crate) fn expected_requests(&self) -> f64 {
        let duration = self.duration.unwrap_or_default();
        self.families.iter().flat_map(Family::rates).map(|rate| rate.total(duration)).sum()
    }
}

/// Comes before any other check: a later format may have keys that this release has never heard of.
pub(super) fn check_format(document: &Node) -> Result<()> {
    let Some(node) = document.get("format") else { return Ok(()) };
    match node.parse_as("format", |text| parse_count(text, 1..=u64::MAX))? {
        ..=FORMAT => Ok(()),
        format => Err(Problem::later_format(format).at(&node.place)),
    }
}

fn parse_scale(text: &str) -> Result<WantedScale, Problem> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(WantedScale::Auto);
    }
    let factor = parse_count(text, 1..=Scale::COARSEST.factor())
        .map_err(|problem| Problem::new(problem.what, format!("{}, or `auto`; 1 is an exact run", problem.fix)))?;
    Ok(WantedScale::Fixed(Scale::new(factor)))
}

fn read_clients(top: &Fields) -> Result<Clients> {
    let clients =
        top.section("clients", &["arrivals", "batch-every", "poll-every", "connections", "latency-window"])?;
    Ok(Clients {
        arrivals: clients
            .choice("arrivals", &[("poisson", Arrivals::Poisson), ("even", Arrivals::Even)])?
            .unwrap_or(Arrivals::Poisson),
        batch_every: clients.interval("batch-every", Nanos(1))?,
        poll_every: clients.interval("poll-every", Nanos::from_millis(1))?,
        connections: clients.count("connections", 1..=10_000_000)?.unwrap_or(1),
        latency_window: clients.time("latency-window", Nanos::from_millis(1))?.unwrap_or(DEFAULT_LATENCY_WINDOW),
    })
}

fn read_families(top: &Fields, shards: u64, traffic: f64, databases: u16) -> Result<Vec<Family>> {
    let mut families: Vec<Family> = Vec::new();
    for (index, block) in top.blocks("keys", MOST_FAMILIES)?.iter().enumerate() {
        let family = Family::read(block, index, shards, traffic, databases)?;
        if families.iter().any(|other| other.name == family.name) {
            return Err(Problem::new(format!("two families are named `{}`", excerpt(&family.name)), "rename one")
                .at(&block.place));
        }
        families.push(family);
    }
    Ok(families)
}
