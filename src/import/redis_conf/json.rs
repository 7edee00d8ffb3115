//! Settings as JSON: a reply to CONFIG GET, or a cloud service's description of its parameters.

use serde_json::Value;

use super::names::is_of_a_server;

const NAME_KEYS: [&str; 2] = ["parametername", "name"];
const VALUE_KEYS: [&str; 4] = ["parametervalue", "value", "current_value", "currentvalue"];

/// Each setting's name and value. `None` if `text` is not JSON.
pub(super) fn settings(text: &str) -> Option<Vec<(String, String)>> {
    let mut found = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        gather(&document.ok().filter(|document| document.is_object() || document.is_array())?, &mut found);
    }
    found.retain(|(name, _)| is_of_a_server(name));
    Some(found)
}

/// What is wrong with `text`, if it was meant as JSON.
pub(super) fn fault(text: &str) -> Option<serde_json::Error> {
    serde_json::from_str::<Value>(text).err().filter(|_| text.contains("\":"))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn gather(node: &Value, found: &mut Vec<(String, String)>) {
    match node {
        Value::Object(members) => {
            let member =
                |keys: &[&str]| scalar(members.iter().find(|(key, _)| keys.contains(&key.to_lowercase().as_str()))?.1);
            found.extend(member(&NAME_KEYS).zip(member(&VALUE_KEYS)));
            found.extend(members.iter().filter_map(|(name, value)| Some((name.clone(), scalar(value)?))));
            members.values().for_each(|value| gather(value, found));
        }
        Value::Array(items) => {
            // Names and values take turns in a reply, and in a container's arguments.
            let pair =
                |pair: &[Value]| Some((pair[0].as_str()?.trim_start_matches("--").to_owned(), scalar(&pair[1])?));
            found.extend(items.windows(2).filter_map(pair));
            items.iter().for_each(|item| gather(item, found));
        }
        _ => {}
    }
}
