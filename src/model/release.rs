//! The release whose commands a model answers, and the first releases that had a command or an option.

/// Major and minor.
type Number = (u8, u8);

/// Valkey began as a copy of this release of Redis.
const FORK: Number = (7, 2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Release {
    Redis(u8, u8),
    Valkey(u8, u8),
    /// Takes whatever some release does. A log does not say which one wrote it.
    Any,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Since {
    redis: Option<Number>,
    valkey: Option<Number>,
}

impl Since {
    /// Older than every model.
    pub(crate) const ALWAYS: Self = Self::redis(1, 0);
    pub(crate) const PAUSE_WRITE: Self = Self::redis(6, 2);

    /// Valkey has it too, if it is as old as the fork.
    pub(crate) const fn redis(major: u8, minor: u8) -> Self {
        let is_inherited = major < FORK.0 || major == FORK.0 && minor <= FORK.1;
        Self { redis: Some((major, minor)), valkey: if is_inherited { Some(FORK) } else { None } }
    }

    pub(crate) const fn valkey(major: u8, minor: u8) -> Self {
        Self { redis: None, valkey: Some((major, minor)) }
    }

    pub(crate) const fn and_valkey(self, major: u8, minor: u8) -> Self {
        Self { valkey: Some((major, minor)), ..self }
    }
}

impl Release {
    pub(crate) fn has(self, since: Since) -> bool {
        match self {
            Self::Redis(major, minor) => since.redis.is_some_and(|first| first <= (major, minor)),
            Self::Valkey(major, minor) => since.valkey.is_some_and(|first| first <= (major, minor)),
            Self::Any => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valkey_has_what_redis_had_at_the_fork() {
        let sinces = [Since::redis(7, 0), Since::redis(7, 4), Since::redis(8, 0).and_valkey(9, 0), Since::valkey(9, 0)];
        assert_eq!(sinces.map(|since| Release::Valkey(9, 1).has(since)), [true, false, true, true]);
        assert_eq!(sinces.map(|since| Release::Redis(7, 4).has(since)), [true, true, false, false]);
    }
}
