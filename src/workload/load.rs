//! Opening a workload, changing it, and writing it back resolved.

use std::path::Path;

use super::document::{Node, Override};
use super::schema::{FORMAT, Input, check_format, digest, migrate_fitted, settle_lone_sample_cost};
use super::{BUILT_IN, Workload};
use crate::error::{Problem, Result};
use crate::text_file;

/// The text of a workload or of costs, with the meaning that it had when it was stored.
fn read_document(text: &str, source: &str) -> Result<Node> {
    let mut document = Node::parse(text, source)?;
    migrate_fitted(&mut document, text)?;
    settle_lone_sample_cost(&mut document, true)?;
    Ok(document)
}

impl Workload {
    /// Opens a workload file, or else the built-in workload of that name.
    pub fn open(file_or_name: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(file_or_name.as_ref(), &[])
    }

    /// Reads a workload from the text of a file.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::parse("workload", text, &[])
    }

    /// A copy with keys changed, as by `--set`: `workload.with(&["server.hz=100", "keys.logins.ttl=5m"])`.
    pub fn with(&self, assignments: &[impl AsRef<str>]) -> Result<Self> {
        let changes = assignments.iter().map(|assignment| Override::parse(assignment.as_ref(), assignment.as_ref()));
        self.with_all(&changes.collect::<Result<Vec<_>>>()?)
    }

    /// Only the result is checked, so changes may pass through states that would be refused.
    pub(crate) fn with_all(&self, changes: &[Override]) -> Result<Self> {
        let mut changed = Self::changed(self.name.clone(), self.document.clone(), changes)?;
        (changed.purpose, changed.is_pinned, changed.keeps_rough_p99) =
            (self.purpose, self.is_pinned, self.keeps_rough_p99);
        changed.notes.extend(self.notes.iter().skip(self.from_document.0).cloned());
        changed.doubts.extend(self.doubts.iter().skip(self.from_document.1).cloned());
        Ok(if self.is_pinned && self.has_found_warm_up() {
            changed.warmed_up_for(self.warm_up).into_owned()
        } else {
            changed
        })
    }

    pub(crate) fn open_with(path: &Path, changes: &[Override]) -> Result<Self> {
        let given = path.to_string_lossy();
        if !path.exists() || path.is_dir() {
            let wanted = given.to_lowercase().replace('_', "-");
            if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| *name == wanted) {
                return Self::parse(name, text, changes);
            }
            if path.extension().is_none() && path.components().count() == 1 {
                return Err(Problem::unknown("workload", &given, BUILT_IN.iter().map(|(name, _)| name))
                    .at("no such file or built-in workload"));
            }
        }
        let text = text_file::read(path)?;
        if text.trim().is_empty() {
            return Err(Problem::new("the file is empty", "add a [[keys]] block, or save it again").at(&given));
        }
        let mut document = read_document(&text, &given)?;
        for key in Input::PATH_KEYS {
            let Some(node) = document.get("input").and_then(|input| input.get(key)) else { continue };
            let beside = path.with_file_name(node.as_scalar().unwrap_or_default());
            if node.as_scalar().is_some_and(|file| file != "-") {
                document.apply(&Override::text(&format!("input.{key}"), &beside.to_string_lossy(), &node.place))?;
            }
        }
        Self::changed(path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), document, changes)
    }

    /// `name` also stands for the text in messages.
    pub(crate) fn parse(name: &str, text: &str, changes: &[Override]) -> Result<Self> {
        Self::changed(name.to_owned(), read_document(text, name)?, changes)
    }

    fn changed(name: String, mut document: Node, changes: &[Override]) -> Result<Self> {
        changes.iter().try_for_each(|change| document.apply(change))?;
        Self::read(name, document)
    }

    /// With `run.scale = "auto"`, unless it has a scale of its own.
    pub(crate) fn or_auto_scale(self) -> Result<Self> {
        if self.wanted_scale.is_some() { Ok(self) } else { self.at_scale("auto") }
    }

    pub(crate) fn at_scale(&self, scale: &str) -> Result<Self> {
        self.with_all(&[Override::text("run.scale", scale, "--scale")])
    }

    /// What decides a run's result, beside its model, strategy and seed and the contents of its input files.
    pub(crate) fn simulated_toml(&self) -> String {
        let mut document = self.document.clone();
        for path in ["format", "run", "server.model", "input.trace", "input.snapshot"] {
            document.apply(&Override::remove(path)).expect("these paths name no family");
        }
        document.to_toml()
    }

    /// What `checked.digest` must be for a file with this text to count as unchanged.
    pub(crate) fn digest_of(text: &str) -> String {
        Node::parse(text, "").map(|document| digest(&document)).unwrap_or_default()
    }

    /// Whether the file or a flag names the strategies, rather than leaving the default.
    pub(crate) fn names_strategies(&self) -> bool {
        self.document.get("run").is_some_and(|run| run.get("strategies").is_some())
    }

    /// A file that replays this workload exactly: every change applied, and the models, strategies and seeds written out.
    pub(crate) fn resolved_toml(&self) -> String {
        let text = |path, value: &dyn ToString| Override::text(path, &value.to_string(), "");
        let mut changes = vec![
            Override::list("server.model", &self.servers.iter().map(|setup| setup.model.name).collect::<Vec<_>>(), ""),
            Override::list("run.strategies", &self.strategies.iter().map(|name| &name.value).collect::<Vec<_>>(), ""),
            text("run.seed", &self.seeds[0]),
            text("run.seeds", &self.seeds.len()),
            Override::remove("format"),
        ];
        changes.extend(self.duration.filter(|_| !self.has_found_warm_up()).map(|duration| text("duration", &duration)));
        for (key, path) in [("input.trace", &self.input.trace), ("input.snapshot", &self.input.snapshot)] {
            let file = path.as_deref().filter(|&path| path != Path::new("-"));
            changes.extend(file.and_then(|path| std::path::absolute(path).ok()).map(|path| text(key, &path.display())));
        }
        let mut document = self.document.clone();
        let applied = changes.iter().try_for_each(|change| document.apply(change));
        applied.and_then(|()| settle_lone_sample_cost(&mut document, false)).expect("these paths name no family");
        format!(
            "# Resolved by ttlsim {}. `ttlsim run` on this file replays the run.\nformat = {FORMAT}\n{}",
            env!("CARGO_PKG_VERSION"),
            document.to_toml()
        )
    }
}

impl Override {
    /// The `[costs]` of a file that `calibrate` wrote.
    pub(crate) fn costs_from(path: &Path) -> Result<Self> {
        let source = path.display().to_string();
        let document = read_document(&text_file::read(path)?, &source)?;
        check_format(&document)?;
        let costs = document.fields(&["format", "costs"])?.get("costs").cloned();
        let mut costs = costs
            .ok_or_else(|| Problem::new("the file has no [costs]", "make one with `ttlsim calibrate`").at(&source))?;
        if costs.get("source").is_none() {
            costs.apply(&Self::text("source", &source, &source))?;
        }
        Ok(Self::of_node("costs", costs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Cost;

    #[test]
    fn a_cost_that_is_set_to_its_default_changes_nothing_even_once_resolved() {
        let workload = Workload::open("demo").unwrap();
        let costs = workload.server().costs;
        for (name, cost) in Cost::NAMED {
            let set = workload.with(&[format!("costs.{name}={}ns", costs[cost].0)]).unwrap();
            assert_eq!(set.server().costs, costs, "{name}");
            assert_eq!(Workload::from_toml(&set.resolved_toml()).unwrap().server().costs, costs, "{name}");
        }
    }

    #[test]
    fn a_stored_sample_key_that_stands_alone_is_the_whole_cost() {
        let stored = Workload::from_toml("[costs]\nsample-key = '500ns'").unwrap();
        let again = Workload::from_toml(&stored.with(&["server.hz=20"]).unwrap().resolved_toml()).unwrap();
        assert_eq!([stored, again].map(|it| it.server().costs[Cost::SampleKeyCold].0), [0, 0]);
    }
}
