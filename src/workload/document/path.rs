//! Paths to a key of a named block, such as `keys.logins.ttl`. A name may be quoted as in TOML: `keys."a.b=c".ttl`.

use toml::de::DeValue;

use super::{NAMED_LISTS, plain_key};

/// The path of `key` in a family, which reaches it whatever the other families are named.
pub(crate) fn family_path(family: &str, key: &str) -> String {
    if family.contains(['.', '=', '"', '\'']) {
        return format!("keys.{}.{key}", serde_json::Value::from(family));
    }
    format!("keys.{family}.{key}")
}

/// The quoted name that opens `path`, and what follows its dot.
pub(crate) fn quoted_name(path: &str) -> Option<(String, &str)> {
    let quote = path.chars().next().filter(|&first| first == '"' || first == '\'')?;
    path.match_indices(quote).skip(1).find_map(|(at, _)| {
        let (quoted, rest) = path.split_at(at + 1);
        let rest = rest.strip_prefix('.')?;
        Some((DeValue::parse(quoted).ok()?.get_ref().as_str()?.to_owned(), rest))
    })
}

/// Splits `path=value`. A sign within a block's name belongs to the path.
pub(crate) fn split_assignment(assignment: &str) -> Option<(&str, &str)> {
    let in_block = assignment.split_once('.').filter(|(list, _)| NAMED_LISTS.contains(&plain_key(list).as_str()));
    let after_name = in_block.and_then(|(_, path)| match quoted_name(path) {
        Some((_, rest)) => Some(rest),
        None => Some(path.split_once('.')?.1),
    });
    let sign = after_name.and_then(|rest| Some(assignment.len() - rest.len() + rest.find('=')?));
    sign.or_else(|| assignment.find('=')).map(|at| (&assignment[..at], &assignment[at + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::Workload;

    #[test]
    fn every_family_can_be_reached_and_no_other_is_changed() {
        let names = ["a", "a.ttl", "id=", "x.y=z", "\"a\"", "it's", "-v", " a", "back\\.slash"];
        let block = |name: &str| format!("[[keys]]\nname = {}\nttl = '1s'\n", toml::Value::from(name));
        let before = Workload::from_toml(&names.map(block).concat()).unwrap();
        let changed = |assignment: String| -> Vec<String> {
            let after = before.with(&[assignment]).unwrap().families;
            after.into_iter().filter(|family| !before.families.contains(family)).map(|family| family.name).collect()
        };
        for name in names {
            assert_eq!(changed(family_path(name, r#"ttl={ exponential = "0.5s" }"#)), [name]);
        }
        assert_eq!(changed("keys.id=.ttl=1.5s".into()), ["id="]);
        assert_eq!(changed("keys.a.ttl.ttl=2s".into()), ["a.ttl"]);
        assert_eq!(changed("keys.'a'.ttl.exponential=2s".into()), ["a"]);
    }
}
