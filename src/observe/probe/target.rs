//! The server that the user named: its address, credentials and certificates. No message quotes the URL, which may hold a password.

use std::path::{Path, PathBuf};

use redis::io::tcp::TcpSettings;
use redis::{Client, ClientTlsConfig, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo, TlsCertificates};

use crate::error::{Error, Problem, Result};

const FORMS: &str = "write redis://HOST:PORT, rediss://USER@HOST:PORT or unix:///path/to/redis.sock";

/// PEM files for `rediss://`.
#[derive(Debug, Clone, Default)]
pub(crate) struct TlsFiles {
    /// In place of the system's authorities.
    pub authority: Option<PathBuf>,
    /// The client's certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
pub(crate) struct Target {
    client: Client,
    pub user: Option<String>,
    pub password: Option<String>,
}

impl Target {
    /// `password` stands in if the URL has none.
    pub(crate) fn new(url: &str, password: Option<String>, tls: &TlsFiles) -> Result<Self> {
        let refuse = |what: &str, fix: &str| Problem::new(what, fix).at("--url");
        let url = match url.trim() {
            url if url.contains("://") || url.starts_with("unix:") => url.to_owned(),
            path if path.starts_with(['/', '.']) => {
                let path = std::path::absolute(path).map_err(|_| refuse("this is not a path", FORMS))?;
                format!("unix://{}", path.display())
            }
            address => format!("redis://{address}"),
        };
        // Else a part of the password would be taken for the host, and be both contacted and shown.
        let after_scheme = url.split_once("://").map_or("", |(_, rest)| rest);
        if after_scheme.find(['/', '?', '#']).is_some_and(|end| end > 0 && after_scheme[end..].contains('@')) {
            let fix = "give the password in REDISCLI_AUTH, or write those characters as %2F, %3F and %23";
            return Err(refuse("the password holds a `/`, `?` or `#`", fix));
        }
        let given = url.into_connection_info().map_err(|_| refuse("this is not a server's address", FORMS))?;
        let (user, own) = (given.redis_settings().username(), given.redis_settings().password());
        let (user, password) = match (user.map(str::to_owned), own.map(str::to_owned).or(password)) {
            // As for redis-cli, a lone word before the `@` is the password.
            (lone, None) => (None, lone),
            both => both,
        };
        // The link sends AUTH itself, so that it alone decides what is sent and what is shown of the reply.
        let bare = given.set_redis_settings(RedisConnectionInfo::default().set_skip_set_lib_name());
        let bare = bare.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let client = match bare.addr() {
            ConnectionAddr::TcpTls { .. } => Client::build_with_tls(bare, tls.read()?).map_err(|error| {
                Problem::new(format!("a certificate cannot be used: {error}"), "give PEM files").at("--cacert, --cert")
            })?,
            _ if tls.authority.is_some() || tls.identity.is_some() => {
                return Err(refuse("certificates are given, but this address has no TLS", "open it with rediss://"));
            }
            _ => Client::open(bare).map_err(|_| refuse("this is not a server's address", FORMS))?,
        };
        Ok(Self { client, user, password })
    }

    pub(super) fn client(&self) -> &Client {
        &self.client
    }

    /// A host and port, or a socket's path.
    pub(crate) fn address(&self) -> String {
        self.client.get_connection_info().addr().to_string()
    }

    /// Another node of its cluster, by an `address` that the user gave.
    pub(crate) fn named_node(&self, address: &str) -> Result<Self> {
        let (host, port) = address.trim().rsplit_once(':').unwrap_or_default();
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let port = port.parse().ok().filter(|_| !host.is_empty() && !host.contains(['@', '/']));
        let problem =
            || Problem::new("this is not a node's address", "write HOST:PORT; the login and TLS are those of --url");
        port.and_then(|port| self.node(host, port)).ok_or_else(|| problem().at("--node"))
    }

    /// Another node of its cluster, with the same credentials. An empty `host` is its own.
    pub(super) fn node(&self, host: &str, port: u16) -> Option<Self> {
        if host == "?" {
            return None;
        }
        let own = self.client.get_connection_info();
        let named = |own: &String| if host.is_empty() { own.clone() } else { host.to_owned() };
        let address = match own.addr() {
            ConnectionAddr::TcpTls { host, insecure, tls_params, .. } => {
                ConnectionAddr::TcpTls { host: named(host), port, insecure: *insecure, tls_params: tls_params.clone() }
            }
            ConnectionAddr::Tcp(host, _) => ConnectionAddr::Tcp(named(host), port),
            _ if host.is_empty() => return None,
            _ => ConnectionAddr::Tcp(host.to_owned(), port),
        };
        Some(Self { client: Client::open(own.clone().set_addr(address)).ok()?, ..self.clone() })
    }
}

impl TlsFiles {
    fn read(&self) -> Result<TlsCertificates> {
        let read = |path: &Path| std::fs::read(path).map_err(Error::io("read", path));
        let identity = |(cert, key): &(PathBuf, PathBuf)| -> Result<_> {
            Ok(ClientTlsConfig { client_cert: read(cert)?, client_key: read(key)? })
        };
        Ok(TlsCertificates {
            client_tls: self.identity.as_ref().map(identity).transpose()?,
            root_cert: self.authority.as_deref().map(read).transpose()?,
        })
    }
}
