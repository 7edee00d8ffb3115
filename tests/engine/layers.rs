//! Imports point one way: each part of `src/` uses only those below it.

use std::path::{Path, PathBuf};

/// From the top. Parts on one level do not use each other.
const LAYERS: &[&[&str]] = &[
    &["main"],
    &["lib"],
    &["cli"],
    &["report"],
    &["experiment", "scorecard", "validate", "watch"],
    &["diagnosis", "simulation"],
    &["analysis"],
    &["fit"],
    &["observe"],
    &["import", "server"],
    &["workload"],
    &["expiry"],
    &["fields"],
    &["allocator", "keyspace"],
    &["request"],
    &["metrics", "model"],
    &["random", "text_file", "units"],
    &["error"],
];

fn level(part: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&part))
}

pub fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
        .collect()
}

/// What `part` names after `crate::` that is not below it. Re-exports at the root count too, since they hide the layer.
fn upward_imports<'a>(part: &str, code: &'a str) -> Vec<&'a str> {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = lines.flat_map(|line| line.split("crate::").skip(1));
    let used = paths.map(|path| path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap());
    used.filter(|&used| used != part && level(used) <= level(part)).collect()
}

#[test]
fn imports_point_down() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in sources(&root) {
        let relative = path.strip_prefix(&root).unwrap();
        let part = Path::new(relative.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        assert!(level(part).is_some(), "{part} has no layer");
        assert_eq!(
            upward_imports(part, &std::fs::read_to_string(&path).unwrap()),
            [""; 0],
            "in {}",
            relative.display()
        );
    }
}

#[test]
fn the_check_sees_an_import_that_points_up_or_sideways() {
    let code =
        "use crate::server::Server;\nuse crate::units::Nanos;\nuse crate::metrics::Sample;\nuse crate::Workload;";
    assert_eq!(upward_imports("model", code), ["server", "metrics", "Workload"]);
}
