//! Which server the lines that follow came from, as a prompt, a command line or a caption shows it.

use xxhash_rust::xxh3::xxh3_64;

/// A caption, such as `On the replica:`, is no longer.
const MOST_WORDS_OF_A_CAPTION: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Primary,
    Replica,
    /// It holds no keys, and watches servers that do.
    Sentinel,
}

impl Role {
    pub(super) fn named(word: &str) -> Option<Self> {
        match word {
            "master" | "primary" | "active-replica" => Some(Self::Primary),
            "slave" | "replica" | "secondary" => Some(Self::Replica),
            "sentinel" => Some(Self::Sentinel),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Origin {
    /// A digest of the host and port, so that no message can show them.
    pub address: Option<u64>,
    /// What the caption or the host's name suggests. INFO's own `role` counts for more.
    pub role: Option<Role>,
}

impl Origin {
    /// Of a line in lower case that has no field.
    pub(super) fn of_line(line: &str) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let Some((host, port)) = address_in_command(&words).or_else(|| address_in_prompt(words.first()?)) {
            let host = if host == "localhost" { "127.0.0.1" } else { host };
            return Some(Self { address: Some(xxh3_64(format!("{host}:{port}").as_bytes())), role: role_in(host) });
        }
        let is_caption =
            words.len() <= MOST_WORDS_OF_A_CAPTION && !line.trim_end().trim_end_matches(':').contains([':', '=', '_']);
        role_in(line).filter(|_| is_caption).map(|role| Self { address: None, role: Some(role) })
    }

    pub(super) fn is_other_than(self, other: Self) -> bool {
        differ(self.address, other.address) || differ(self.role, other.role)
    }
}

/// Whether both are known, and are not the same.
pub(super) fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

/// The one role that a text names.
fn role_in(text: &str) -> Option<Role> {
    let mut roles = text.split(|c: char| !c.is_alphabetic()).filter_map(Role::named);
    roles.next().filter(|&first| roles.all(|role| role == first))
}

/// As in `$ redis-cli -h cache-2 -p 6380 info`.
fn address_in_command<'a>(words: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let start = words.iter().position(|word| word.ends_with("redis-cli") || word.ends_with("valkey-cli"))?;
    let value_of = |flag: &str| words[start..].windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
    let host = value_of("-h").or(value_of("-s")).or(value_of("-u").and_then(|url| url.rsplit('@').next()));
    Some((host.unwrap_or("localhost"), value_of("-p").unwrap_or("6379")))
}

/// As in `10.0.0.7:6379[2]> info`.
fn address_in_prompt(word: &str) -> Option<(&str, &str)> {
    let (host, port) = word.strip_suffix('>')?.rsplit_once(':')?;
    Some((host, port.split('[').next()?))
}
