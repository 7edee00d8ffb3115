//! Every primary of a cluster, side by side. This is the only code that contacts an address that the user did not give.
//!
//! Behind NAT or a tunnel the addresses that a cluster announces lead nowhere, or somewhere else. So a node counts by
//! what it says of itself, and no address is guessed.

use std::collections::{BTreeMap, BTreeSet};

use rayon::ThreadPool;
use rayon::prelude::*;
use redis::Value;

use super::link::Link;
use super::network::Network;
use super::query::{Query, field};
use super::target::Target;
use super::transport::Transport;
use super::{ProbeOptions, probe};
use crate::error::{Problem, Result};
use crate::metrics::doubt::{Doubt, Missed, ProbeDoubt, Stop, Unlearnt};
use crate::observe::sample::Probed;

const MOST_PRIMARIES: usize = 1000;

/// A primary as CLUSTER SLOTS gives it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Announced {
    /// Empty for the host that was asked, and `?` for one that is unknown.
    host: String,
    port: u16,
    id: Option<String>,
}

/// A server that answered.
struct Node {
    target: Target,
    address: String,
    network: Network,
    info: String,
    primaries: Result<BTreeSet<Announced>, Stop>,
}

impl Node {
    fn reach(target: &Target) -> Result<Self> {
        let mut network = Network::open(target)?;
        let mut link = Link::new(&mut network, 1.0);
        let info = link.ask(Query::Info("default")).unwrap_or_default();
        Ok(Self { target: target.clone(), address: target.address(), primaries: primaries(&mut link), network, info })
    }

    fn is_primary(&self) -> bool {
        field(&self.info, "role") == Some("master")
    }

    fn is_of(&self, cluster: &BTreeSet<Announced>) -> bool {
        self.primaries.iter().flatten().any(|own| cluster.iter().any(|other| other.id == own.id))
    }

    fn probe(mut self, options: ProbeOptions) -> Probed {
        probe(&mut self.network, &self.address, options)
    }
}

/// The primaries that a node says its cluster has.
#[derive(PartialEq)]
pub(crate) struct Announcement(BTreeSet<Announced>);

/// For a watch, which connects to each by itself.
pub(crate) struct Primaries {
    pub reached: Vec<Target>,
    pub missed: Vec<(String, Missed)>,
    /// `None` if the cluster would not say.
    pub announced: Option<Announcement>,
}

/// Those that answered, and why they are not all.
struct Reached {
    nodes: Vec<Node>,
    failures: Vec<(String, Missed)>,
    doubt: Option<Doubt>,
    announced: Option<Announcement>,
}

impl Announcement {
    pub(crate) fn of(transport: &mut dyn Transport) -> Option<Self> {
        primaries(&mut Link::new(transport, 1.0)).ok().map(Self)
    }
}

impl Primaries {
    pub(crate) fn of(target: &Target, named: &[Target]) -> Result<Self> {
        let Reached { nodes, failures, doubt, announced } = reach_all(target, named)?;
        let reached = nodes.into_iter().map(|node| node.target).collect();
        Ok(Self { reached, missed: if doubt.is_some() { failures } else { Vec::new() }, announced })
    }
}

/// `named` are the user's own addresses of the other primaries, in place of those that the cluster announces.
/// Primaries that are not examined become doubts of every one that is.
pub(crate) fn probe_cluster(target: &Target, named: &[Target], options: ProbeOptions) -> Result<Vec<Probed>> {
    let Reached { nodes, doubt, .. } = reach_all(target, named)?;
    let probe = |node: Node| {
        let mut probed = node.probe(options);
        probed.doubts.extend(doubt.clone());
        probed
    };
    Ok(threads(nodes.len())?.install(|| nodes.into_par_iter().with_max_len(1).map(probe).collect()))
}

/// One for each primary. They mostly sleep.
fn threads(primaries: usize) -> Result<ThreadPool> {
    let refuse = |what: String| Problem::new(what, "run it on single primaries").at("--cluster");
    if primaries > MOST_PRIMARIES {
        return Err(refuse(format!("{primaries} primaries are over the limit of {MOST_PRIMARIES}")));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(primaries).build();
    pool.map_err(|error| refuse(format!("cannot start a thread for each primary: {error}")))
}

fn reach_all(target: &Target, named: &[Target]) -> Result<Reached> {
    let mut given = Node::reach(target)?;
    if field(&given.info, "cluster_enabled") == Some("0") {
        return Err(Problem::new("this server is not in cluster mode", "leave out --cluster").at(target.address()));
    }
    let cluster = match std::mem::replace(&mut given.primaries, Err(Stop::Lost)) {
        Ok(cluster) => cluster,
        Err(stop) => {
            let doubt = Some(stop.doubt(Unlearnt::OtherNodes));
            return Ok(Reached { nodes: vec![given], failures: Vec::new(), doubt, announced: None });
        }
    };
    let pool = threads(cluster.len().max(named.len()))?;
    let announced: Vec<Target> = cluster.iter().filter_map(|it| target.node(&it.host, it.port)).collect();
    let others = if named.is_empty() { &announced[..] } else { named };
    let reached: Vec<_> = pool.install(|| others.par_iter().with_max_len(1).map(Node::reach).collect());

    let own_port = format!(":{}", field(&given.info, "tcp_port").unwrap_or_default());
    let (mut nodes, mut failures) = (BTreeMap::new(), Vec::new());
    let identity = |node: &Node| field(&node.info, "run_id").unwrap_or(&node.address).to_owned();
    for (other, reached) in others.iter().zip(reached) {
        match reached {
            Ok(node) if node.is_primary() && node.is_of(&cluster) => drop(nodes.insert(identity(&node), node)),
            Ok(_) => failures.push((other.address(), Missed::AnotherServer)),
            Err(error) if !named.is_empty() => return Err(error),
            Err(error) => failures.push((
                other.address(),
                Missed::Unreachable(error.to_string().lines().next().unwrap_or_default().to_owned()),
            )),
        }
    }
    if given.is_primary() || nodes.is_empty() {
        nodes.insert(identity(&given), given);
    }
    let missed = cluster.len().saturating_sub(nodes.values().filter(|node| node.is_primary()).count());
    // One failure may be of the node that was given, by another address.
    let example = failures.iter().min_by_key(|(address, _)| address.ends_with(&own_port)).cloned();
    let doubt = (missed > 0).then(|| ProbeDoubt::PrimariesMissed { missed, of: cluster.len(), example }.into());
    let mut nodes: Vec<Node> = nodes.into_values().collect();
    nodes.sort_by(|one, other| one.address.cmp(&other.address));
    Ok(Reached { nodes, failures, doubt, announced: Some(Announcement(cluster)) })
}

fn primaries(link: &mut Link) -> Result<BTreeSet<Announced>, Stop> {
    const SLOTS: Query = Query::ClusterSlots;
    let unexpected = Stop::Unexpected(SLOTS.name());
    let mut primaries = BTreeSet::new();
    // Each range is its first slot, its last, its primary, and then its replicas.
    for range in link.ask::<Vec<Vec<Value>>>(SLOTS)? {
        let mut parts = SLOTS.read::<Vec<Value>>(range.into_iter().nth(2).ok_or(unexpected.clone())?)?.into_iter();
        let mut next = || parts.next().unwrap_or(Value::Nil);
        let (host, port, id) = (SLOTS.read::<Option<String>>(next())?, SLOTS.read(next())?, SLOTS.read(next())?);
        let other_names: BTreeMap<String, String> = SLOTS.read(next()).unwrap_or_default();
        let host = match host.unwrap_or_default() {
            unknown if unknown == "?" => other_names.get("ip").cloned().unwrap_or(unknown),
            host => host,
        };
        primaries.insert(Announced { host, port, id });
    }
    if primaries.is_empty() { Err(unexpected) } else { Ok(primaries) }
}
