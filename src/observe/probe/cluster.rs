//! Every primary of a cluster, side by side. This is the only code that contacts an address that the user did not give.

use std::collections::BTreeSet;
use std::time::Duration;

use rayon::prelude::*;
use redis::Value;

use super::link::{Link, Query, Stop, parsed};
use super::{Target, probe};
use crate::error::{Problem, Result};
use crate::fit::Probed;
use crate::metrics::Doubt;

const MOST_PRIMARIES: usize = 1000;

/// If the server does not name the others, it is probed alone, with a doubt.
pub(crate) fn probe_cluster(target: &Target, watch: Duration) -> Result<Vec<Probed>> {
    let mut link = Link::open(target)?;
    if link.ask::<String>("INFO", Query::Info("cluster")).is_ok_and(|info| info.contains("cluster_enabled:0")) {
        return Err(Problem::new("this server is not in cluster mode", "leave out --cluster").at(target.address()));
    }
    let nodes = match primaries(&mut link, target) {
        Ok(nodes) => nodes,
        Err(stop) => {
            let mut alone = probe(target, watch)?;
            let remedy = "grant the user `+cluster|slots`, or run it on each primary".to_owned();
            alone.doubts.push(Doubt::new(stop.doubt("only this node of the cluster was examined").words().why, remedy));
            return Ok(vec![alone]);
        }
    };
    let refuse = |what: String| Problem::new(what, "run it on single primaries").at("--cluster");
    if nodes.len() > MOST_PRIMARIES {
        return Err(refuse(format!("{} primaries are over the limit of {MOST_PRIMARIES}", nodes.len())));
    }
    let probe_node = |node: &Target| {
        probe(node, watch).unwrap_or_else(|error| {
            let why = format!("a primary was not examined: {}", error.to_string().lines().next().unwrap_or_default());
            let doubt = Doubt::new(why, "run it from a host that reaches every node");
            Probed { address: node.address(), doubts: vec![doubt], ..Probed::default() }
        })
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
