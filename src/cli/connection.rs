//! The options that name a live server, and how to log in to it.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;

use crate::cli::terminal;
use crate::error::{Problem, Result};
use crate::observe::Probed;
use crate::observe::{Network, ProbeOptions, Target, TlsFiles, probe, probe_cluster};
use crate::units::Nanos;

const LONGEST_WATCH: Nanos = Nanos::from_secs(86_400);

#[derive(Args)]
#[command(next_help_heading = "A live server")]
pub(super) struct ConnectionOptions {
    /// redis://HOST:PORT, rediss://USER@HOST:PORT or unix:///path/to/redis.sock
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Also contact every other primary of its cluster
    #[arg(long, requires = "url")]
    pub cluster: bool,
    /// Each primary's address, if those announced cannot be reached
    #[arg(long, value_name = "HOST:PORT", requires = "cluster")]
    pub node: Vec<String>,
    /// How long to watch it; in doubt, up to 45 s [default: 20s]
    #[arg(long, value_name = "TIME", requires = "url")]
    watch: Option<String>,
    /// An ACL user, if the URL names none
    #[arg(long, value_name = "NAME", requires = "url")]
    user: Option<String>,
    /// Ask for the password, if neither the URL nor REDISCLI_AUTH has it
    #[arg(long, requires = "url")]
    askpass: bool,
    /// The server's certificate authority, as PEM [default: the system's]
    #[arg(long, value_name = "FILE", requires = "url")]
    cacert: Option<PathBuf>,
    /// A client certificate, as PEM
    #[arg(long, value_name = "FILE", requires_all = ["url", "key"])]
    cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
}

impl ConnectionOptions {
    pub(super) fn files_read(&self) -> impl Iterator<Item = PathBuf> {
        [&self.cacert, &self.cert, &self.key].into_iter().flatten().cloned()
    }

    /// With no password but the URL's.
    pub(super) fn bare_target(&self) -> Result<Option<Target>> {
        self.url.as_ref().map(|url| self.target_at(url, None)).transpose()
    }

    fn target_at(&self, url: &str, password: Option<String>) -> Result<Target> {
        let tls = TlsFiles { authority: self.cacert.clone(), identity: self.cert.clone().zip(self.key.clone()) };
        let mut target = Target::new(url, password.filter(|password| !password.is_empty()), &tls)?;
        target.user = target.user.or(self.user.clone());
        Ok(target)
    }

    pub(super) fn target(&self) -> Result<Option<Target>> {
        let Some(url) = &self.url else { return Ok(None) };
        let password = if self.askpass { Some(ask_password()?) } else { std::env::var("REDISCLI_AUTH").ok() };
        let mut target = self.target_at(url, password)?;
        if target.password.is_none() && std::io::stdin().is_terminal() && Network::needs_password(&target) {
            target.password = Some(ask_password()?);
        }
        Ok(Some(target))
    }

    pub(super) fn probe(&self, target: &Target, shows_names: bool, is_for_a_history: bool) -> Result<Vec<Probed>> {
        let watch = self.watch()?;
        if std::io::stderr().is_terminal() {
            terminal::tell(&format!("Watching {} for {watch}...", target.address()));
        }
        let options = ProbeOptions { shows_names, is_for_a_history, ..ProbeOptions::of_watch(watch) };
        if self.cluster {
            let nodes = self.node.iter().map(|address| target.named_node(address)).collect::<Result<Vec<_>>>()?;
            return probe_cluster(target, &nodes, options);
        }
        Ok(vec![probe(&mut Network::open(target)?, &target.address(), options)])
    }

    pub(super) fn watch(&self) -> Result<Nanos> {
        match self.watch.as_deref().unwrap_or("20s").parse::<Nanos>() {
            Ok(watch) if watch > LONGEST_WATCH => {
                Err(Problem::new("this is over the limit of a day", "watch for less"))
            }
            other => other,
        }
        .map_err(|problem| problem.at("--watch"))
    }
}

/// With no figure of any server, there is nothing to diagnose.
pub(super) fn require_figures(probed: &[Probed]) -> Result<()> {
    let has_figures = |it: &Probed| it.before_sample().is_some_and(|reading| reading.memory.is_some());
    match probed.iter().find_map(|it| Some((it, it.doubts.first()?.words()))) {
        Some((first, doubt)) if !probed.iter().any(has_figures) => {
            Err(Problem::new(doubt.why, doubt.remedy).at(&first.address))
        }
        _ => Ok(()),
    }
}

fn ask_password() -> Result<String> {
    rpassword::prompt_password("Password: ").map_err(|error| {
        Problem::new(format!("cannot ask for the password: {error}"), "give it in REDISCLI_AUTH").at("--askpass")
    })
}
