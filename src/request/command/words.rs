//! The words of a command, and the server's refusal of them.

use crate::model::Value;

pub(crate) type Word = Vec<u8>;

/// The server's error message, without its `ERR`. A refused command changes nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Refusal(pub String);

impl Refusal {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub(crate) fn syntax() -> Self {
        Self::new("syntax error")
    }

    pub(crate) fn arity(command: &str) -> Self {
        Self(format!("wrong number of arguments for '{command}' command"))
    }
}

pub(crate) fn integer(word: &[u8]) -> Result<i64, Refusal> {
    Value::canonical_integer(word).ok_or_else(|| Refusal::new("value is not an integer or out of range"))
}

/// Options may be in any letter case.
pub(crate) fn is_option(word: &[u8], option: &str) -> bool {
    word.eq_ignore_ascii_case(option.as_bytes())
}
