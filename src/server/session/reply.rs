//! What a command answers.

use crate::request::command::Refusal;

/// A server's answer to one command.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// Such as `OK` or `QUEUED`.
    Status(String),
    /// The whole message, with its code: `ERR syntax error`.
    Error(String),
    /// A count, a time or a flag.
    Integer(i64),
    /// A value or a key's name.
    Bulk(Vec<u8>),
    /// No value, or a transaction that a watch called off.
    Nil,
    /// The replies of EXEC or SCAN.
    Array(Vec<Reply>),
}

/// An error reply ends a command early, by `?`.
pub(super) type Answer = Result<Reply, Reply>;

impl Reply {
    pub(super) fn ok() -> Answer {
        Ok(Self::Status("OK".to_owned()))
    }

    pub(super) fn count(count: impl TryInto<i64>) -> Answer {
        Ok(Self::Integer(count.try_into().unwrap_or(i64::MAX)))
    }

    pub(super) fn text(text: impl ToString) -> Self {
        Self::Bulk(text.to_string().into_bytes())
    }

    pub(super) fn error(message: impl AsRef<str>) -> Self {
        Self::Error(format!("ERR {}", message.as_ref().replace(['\r', '\n'], " ")))
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::error(refusal.0)
    }
}

pub(super) fn lowercase(word: &[u8]) -> String {
    String::from_utf8_lossy(word).to_lowercase()
}
