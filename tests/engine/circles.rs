//! No two files import each other, directly or through others.
//!
//! A folder's root file hands out what its children define, so a name that it imports counts as the child's. The
//! root and its children may use each other, since the children hold the methods of its types.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::layers::sources;

/// A module's path from the crate's root.
type Module = Vec<String>;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// `text` as a path from the crate's root.
fn resolved(module: &Module, text: &str) -> Module {
    let mut path = module.clone();
    for word in words(text) {
        match word {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            word => path.push(word.to_owned()),
        }
    }
    path
}

/// Each path that a `use` names, or that is spelt out where it is used.
fn imports(module: &Module, code: &str) -> Vec<Module> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join(" ");
    let mut paths = Vec::new();
    for statement in code.split(';') {
        match statement.rsplit_once("use ").filter(|(before, _)| !before.ends_with(char::is_alphanumeric)) {
            Some((_, tree)) => {
                let (stem, leaves) = tree.split_once('{').unwrap_or((tree, ""));
                paths.extend(leaves.split(',').map(|leaf| resolved(module, &format!("{stem} {leaf}"))));
            }
            None => {
                let tokens = statement.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
                let spelt = tokens.filter(|token| token.starts_with("super::") || token.starts_with("crate::"));
                paths.extend(spelt.map(|token| resolved(module, token)));
            }
        }
    }
    paths
}

/// The file that defines what `path` names.
fn definer(path: &[String], files: &BTreeMap<Module, Vec<Module>>) -> Module {
    let length = (0..=path.len()).rev().find(|&length| files.contains_key(&path[..length])).unwrap_or(0);
    let mut imported = files.get(&path[..length]).into_iter().flatten();
    match imported.find(|from| from.last() == path.get(length) && !path.starts_with(from)) {
        Some(from) => definer(from, files),
        None => path[..length].to_vec(),
    }
}

/// The files that lie on a circle, or between two.
fn on_circles(code: &BTreeMap<Module, String>) -> Vec<String> {
    let files: BTreeMap<_, _> = code.iter().map(|(module, code)| (module.clone(), imports(module, code))).collect();
    let mut edges = BTreeSet::new();
    for (module, paths) in &files {
        let used = paths.iter().map(|path| definer(path, &files));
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
fn the_check_sees_a_circle_through_a_parent_or_a_path_that_is_spelt_out() {
    for (parent, back) in [
        ("pub(crate) use a::A;", "use crate::part::A;"),
        ("use a::A;", "use super::A;"),
        ("", "fn half() -> f64 { 0.5 * super::a::whole() }"),
    ] {
        let files = [("part", parent), ("part/a", "use super::b::{B, Other};"), ("part/b", back), ("part/c", back)];
        let code = files.map(|(path, code)| (path.split('/').map(String::from).collect(), code.to_owned()));
        assert_eq!(on_circles(&code.into()), ["part/a uses part/b", "part/b uses part/a"], "{back}");
    }
}
