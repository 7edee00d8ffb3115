//! The server that the user named: its address, credentials and certificates. No message quotes the URL, which may hold a password.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use redis::{ConnectionAddr, IntoConnectionInfo};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use super::tls::TlsFiles;
use crate::error::{Problem, Result};

const FORMS: &str = "write redis://HOST:PORT, rediss://USER@HOST:PORT or unix:///path/to/redis.sock";

pub(super) trait Socket: Read + Write + Send {}

impl<T: Read + Write + Send> Socket for T {}

#[derive(Clone)]
pub(crate) struct Target {
    address: ConnectionAddr,
    tls: Option<Arc<ClientConfig>>,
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
        let (address, tls) = match given.addr().clone() {
            ConnectionAddr::TcpTls { host, port, insecure, .. } => {
                let name =
                    ServerName::try_from(host.clone()).map_err(|_| refuse("this is not a host's name", FORMS))?;
                (ConnectionAddr::Tcp(host, port), Some(tls.config(name, insecure)?))
            }
            _ if tls.authority.is_some() || tls.identity.is_some() => {
                return Err(refuse("certificates are given, but this address has no TLS", "open it with rediss://"));
            }
            address => (address, None),
        };
        Ok(Self { address, tls, user, password })
    }

    /// A host and port, or a socket's path.
    pub(crate) fn address(&self) -> String {
        self.address.to_string()
    }

    /// A TLS handshake is made by the first write.
    pub(super) fn connect(&self, patience: Duration) -> io::Result<Box<dyn Socket>> {
        match &self.address {
            ConnectionAddr::Tcp(host, port) => {
                let mut socket = Err(io::ErrorKind::AddrNotAvailable.into());
                for address in (host.as_str(), *port).to_socket_addrs()? {
                    socket = socket.or_else(|_: io::Error| TcpStream::connect_timeout(&address, patience));
                }
                let socket = socket?;
                socket.set_nodelay(true)?;
                socket.set_read_timeout(Some(patience)).and(socket.set_write_timeout(Some(patience)))?;
                let Some(config) = self.tls.clone() else { return Ok(Box::new(socket)) };
                let name = ServerName::try_from(host.clone()).map_err(|_| io::ErrorKind::InvalidInput)?;
                Ok(Box::new(StreamOwned::new(ClientConnection::new(config, name).map_err(io::Error::other)?, socket)))
            }
            #[cfg(unix)]
            ConnectionAddr::Unix(path) => {
                let socket = std::os::unix::net::UnixStream::connect(path)?;
                socket.set_read_timeout(Some(patience)).and(socket.set_write_timeout(Some(patience)))?;
                Ok(Box::new(socket))
            }
            _ => Err(io::ErrorKind::Unsupported.into()),
        }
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
        let host = match (host, &self.address) {
            ("", ConnectionAddr::Tcp(own, _)) => own,
            ("" | "?", _) => return None,
            (host, _) => host,
        };
        Some(Self { address: ConnectionAddr::Tcp(host.to_owned(), port), ..self.clone() })
    }
}
