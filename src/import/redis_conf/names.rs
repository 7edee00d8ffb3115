//! The names of a server's settings.

use crate::model::Settings;

/// Directives of one word that ttlsim has no use for.
const OTHERS: &str = "aclfile appenddirname appendfilename appendfsync bind daemonize dbfilename dir \
    include loadmodule logfile loglevel masterauth masteruser maxclients pidfile port primaryauth rdbchecksum \
    rdbcompression replicaof requirepass save slaveof supervised timeout unixsocket unixsocketperm user";

/// The first words of the longer ones.
const OPENINGS: &str = "acl acllog active always aof auto busy client cluster commandlog crash disable dynamic enable \
    hash hide hll ignore io jemalloc latency lazyfree lfu list locale lua max maxfragmentationmemory maxmemory min no \
    notify oom proc propagation protected proto rdb rename repl replica reserved sanitize set shutdown slave slowlog \
    socket stop stream syslog tcp tls tracking zset";

/// In lower case, with hyphens.
fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

/// The setting of `[server]` that this names.
pub(super) fn modelled(name: &str) -> Option<&'static str> {
    let name = plain(name);
    Settings::SERVER_KEYS.into_iter().find(|known| *known == name)
}

/// Whether a server has a setting of this name, as far as that shows that a file is its config.
pub(super) fn is_of_a_server(name: &str) -> bool {
    let name = name.to_lowercase();
    let (list, word) = name.split_once('-').map_or((OTHERS, name.as_str()), |(opening, _)| (OPENINGS, opening));
    modelled(&name).is_some() || list.split(' ').any(|known| known == word)
}
