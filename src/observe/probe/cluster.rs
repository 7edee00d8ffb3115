//! Every primary of a cluster, side by side. This is the only code that contacts an address that the user did not give.

use std::collections::BTreeSet;

use rayon::prelude::*;
use redis::Value;

use super::link::{Link, Query, parsed};
use super::probe;
use super::target::Target;
use super::transport::Network;
use crate::error::{Problem, Result};
use crate::metrics::doubt::{ProbeDoubt, Stop, Unlearnt};
use crate::observe::Probed;
use crate::units::Nanos;

const MOST_PRIMARIES: usize = 1000;

/// If the server does not name the others, it is probed alone, with a doubt.
pub(crate) fn probe_cluster(target: &Target, watch: Nanos) -> Result<Vec<Probed>> {
    let mut network = Network::open(target)?;
    let mut link = Link::new(&mut network);
    if link.ask::<String>("INFO", Query::Info("cluster")).is_ok_and(|info| info.contains("cluster_enabled:0")) {
        return Err(Problem::new("this server is not in cluster mode", "leave out --cluster").at(target.address()));
    }
    let nodes = match primaries(&mut link, target) {
        Ok(nodes) => nodes,
        Err(stop) => {
            let mut alone = probe(&mut Network::open(target)?, &target.address(), watch);
            alone.doubts.push(stop.doubt(Unlearnt::OtherNodes));
            return Ok(vec![alone]);
        }
    };
    let refuse = |what: String| Problem::new(what, "run it on single primaries").at("--cluster");
    if nodes.len() > MOST_PRIMARIES {
        return Err(refuse(format!("{} primaries are over the limit of {MOST_PRIMARIES}", nodes.len())));
    }
    let probe_node = |node: &Target| match Network::open(node) {
        Ok(mut network) => probe(&mut network, &node.address(), watch),
        Err(error) => {
            let doubt = ProbeDoubt::PrimaryUnreachable(error.to_string().lines().next().unwrap_or_default().to_owned());
            Probed { address: node.address(), doubts: vec![doubt.into()], ..Probed::default() }
        }
    };
    // Each thread mostly sleeps.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(nodes.len()).build();
    let pool = pool.map_err(|error| refuse(format!("cannot start a thread for each primary: {error}")))?;
    Ok(pool.install(|| nodes.par_iter().with_max_len(1).map(probe_node).collect()))
}

fn primaries(link: &mut Link, target: &Target) -> Result<Vec<Target>, Stop> {
    const COMMAND: &str = "CLUSTER SLOTS";
    let mut addresses = BTreeSet::new();
    // Each range is its first slot, its last, its primary, and then its replicas.
    for range in link.ask::<Vec<Vec<Value>>>(COMMAND, Query::ClusterSlots)? {
        let primary: Vec<Value> = parsed(COMMAND, range.into_iter().nth(2).unwrap_or(Value::Nil))?;
        let [host, port, ..] = &primary[..] else { return Err(Stop::Unexpected(COMMAND)) };
        let host: Option<String> = parsed(COMMAND, host.clone())?;
        addresses.insert((host.unwrap_or_default(), parsed::<u16>(COMMAND, port.clone())?));
    }
    let nodes: Option<Vec<Target>> = addresses.iter().map(|(host, port)| target.node(host, *port)).collect();
    nodes.filter(|nodes| !nodes.is_empty()).ok_or(Stop::Unexpected(COMMAND))
}
