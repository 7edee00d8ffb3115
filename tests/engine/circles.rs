//! No two files import each other, directly or through others.
//!
//! A folder's root file hands out what its children define, so a name that it re-exports counts as the child's. The
//! root and its children may use each other, since the children hold the methods of its types.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::layers::sources;

/// A module's path from the crate's root.
type Module = Vec<String>;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Each path that a `use` names, from the crate's root, and whether it is a re-export.
fn imports(module: &Module, code: &str) -> Vec<(Module, bool)> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" ");
    let mut paths = Vec::new();
    for statement in code.split(';') {
        let Some((before, tree)) =
            statement.rsplit_once("use ").filter(|(before, _)| !before.ends_with(char::is_alphanumeric))
        else {
            continue;
        };
        let (stem, leaves) = tree.split_once('{').unwrap_or((tree, ""));
        let mut path = module.clone();
        for word in words(stem) {
            match word {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                word => path.push(word.to_owned()),
            }
        }
        let is_reexport = before.trim_end().ends_with([')', 'b']);
        let leaves = leaves.split(',').map(|leaf| path.iter().cloned().chain(words(leaf).map(String::from)).collect());
        paths.extend(leaves.map(|leaf| (leaf, is_reexport)));
    }
    paths
}

/// The file that defines what `path` names.
fn definer(path: &[String], files: &BTreeMap<Module, Vec<(Module, bool)>>) -> Module {
    let length = (0..=path.len()).rev().find(|&length| files.contains_key(&path[..length])).unwrap_or(0);
    let mut reexports = files.get(&path[..length]).into_iter().flatten().filter(|(_, is_reexport)| *is_reexport);
    match reexports.find(|(from, _)| from.last() == path.get(length) && from != path) {
        Some((from, _)) => definer(from, files),
        None => path[..length].to_vec(),
    }
}

/// The files that lie on a circle, or between two.
fn on_circles(code: &BTreeMap<Module, String>) -> Vec<String> {
    let files: BTreeMap<_, _> = code.iter().map(|(module, code)| (module.clone(), imports(module, code))).collect();
    let mut edges = BTreeSet::new();
    for (module, paths) in &files {
        let used = paths.iter().map(|(path, _)| definer(path, &files));
        edges.extend(
            used.filter(|used| !used.starts_with(module) && !module.starts_with(used)).map(|used| (module, used)),
        );
    }
    loop {
        let (users, used): (BTreeSet<Module>, BTreeSet<Module>) =
            edges.iter().map(|(user, used)| ((*user).clone(), used.clone())).unzip();
        let count = edges.len();
        edges.retain(|(user, its_import)| used.contains(*user) && users.contains(its_import));
        if edges.len() == count {
            return edges.iter().map(|(user, used)| format!("{} uses {}", user.join("/"), used.join("/"))).collect();
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let file = |path: &Path| {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let module = relative.iter().map(|part| part.to_str().unwrap().to_owned()).collect();
        (module, std::fs::read_to_string(path).unwrap())
    };
    assert_eq!(on_circles(&sources(&root).iter().map(|path| file(path)).collect()), [""; 0]);
}

#[test]
fn the_check_sees_a_circle_through_a_reexport() {
    let files = [
        ("part", "mod a; mod b; mod c; pub(crate) use a::A;"),
        ("part/a", "use super::b::{B, Other};"),
        ("part/b", "use crate::part::A;"),
        ("part/c", "use super::A;"),
    ];
    let code = files.map(|(path, code)| (path.split('/').map(String::from).collect(), code.to_owned()));
    assert_eq!(on_circles(&code.into()), ["part/a uses part/b", "part/b uses part/a"]);
}
