//! A server binary, and what it says that it is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::process::Process;
use crate::error::{Problem, Result, excerpt};
use crate::model::Model;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub(crate) struct Build {
    pub(super) path: PathBuf,
    product: &'static str,
    version: [u32; 3],
    allocator: String,
}

impl Build {
    /// Asks the program for its version.
    pub(crate) fn identify(path: &Path) -> Result<Self> {
        let mut process = Process::start(path, &["--version"], &[])?;
        process.wait(PATIENCE, |output| {
            output.contains('\n') && Self::from_banner(path, output).is_some() || output.len() > 4096
        });
        let output = process.output();
        Self::from_banner(path, &output).ok_or_else(|| {
            let said = output.lines().next().map_or("nothing".to_owned(), |line| format!("`{}`", excerpt(line)));
            let what = format!("this is not a Redis or Valkey server: asked for its version, it printed {said}");
            Problem::new(what, "give the path of redis-server or valkey-server").at(path.display())
        })
    }

    fn from_banner(path: &Path, output: &str) -> Option<Self> {
        let banner = output.lines().map(str::to_lowercase).find(|line| line.contains("server v="))?;
        let field = |name: &str| banner.split_whitespace().find_map(|word| word.strip_prefix(name));
        let mut numbers = field("v=")?.split(['.', '-']).map(|number| number.parse().ok());
        Some(Self {
            path: path.to_owned(),
            // Valkey 7.2 names no product.
            product: if banner.starts_with("valkey") || banner.starts_with("server") { "valkey" } else { "redis" },
            version: [numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)],
            allocator: excerpt(field("malloc=").unwrap_or("an unknown allocator")),
        })
    }

    /// The model of this version, or the nearest one and a warning.
    pub(crate) fn model(&self) -> Result<(&'static Model, Option<String>)> {
        Model::nearest(&self.to_string()).map_err(|problem| problem.at(self.path.display()))
    }

    pub(crate) fn allocator_warning(&self) -> Option<String> {
        (!self.has_jemalloc())
            .then(|| format!("{self} uses {}, and the models count memory as jemalloc does", self.allocator))
    }

    /// Whether it has jemalloc, whose statistics tell its quantum.
    pub(super) fn has_jemalloc(&self) -> bool {
        self.allocator.starts_with("jemalloc")
    }

    /// For the commands and settings that the client may use. Valkey carries on Redis's numbering.
    pub(super) fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.version >= [major, minor, 0]
    }

    pub(super) fn require(&self, major: u32, minor: u32, purpose: &str) -> Result<()> {
        if self.is_at_least(major, minor) {
            return Ok(());
        }
        let what = format!("{purpose} needs version {major}.{minor} or later, and this is {self}");
        Err(Problem::new(what, "use a later server").at(self.path.display()))
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.version;
        write!(f, "{} {major}.{minor}.{patch}", self.product)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_banner_gives_the_model_and_its_warnings() {
        for (banner, model, warnings) in [
            ("Redis server v=7.2.11 sha=bf88b4be:1 malloc=jemalloc-5.3.0 bits=64", "redis-7.2", 0),
            ("Valkey server v=9.1.0 sha=30d80890:0 malloc=jemalloc-5.3.0 bits=64", "valkey-9.1", 0),
            ("Server v=7.2.5 sha=0:0 malloc=jemalloc-5.3.0 bits=64", "redis-7.2", 1),
            ("Redis server v=255.255.255 sha=0:0 malloc=libc bits=64", "redis-8.10", 2),
        ] {
            let build = Build::from_banner(Path::new("server"), banner).unwrap();
            let (found, note) = build.model().unwrap();
            assert_eq!((found.name, note.into_iter().chain(build.allocator_warning()).count()), (model, warnings));
        }
        assert!(Build::from_banner(Path::new("client"), "redis-cli 7.2.11").is_none());
    }
}
