//! The one record of what happened to a key.

use super::tally::{Tally, Totals};
use crate::keyspace::{Cause, Entry, Target};
use crate::metrics::Books;
use crate::model::Settings;
use crate::request::{Expiry, ShapeId};
use crate::units::Deadline;

#[derive(Debug, Clone, Copy)]
pub(in crate::server) enum Change {
    /// A key was made, or its value, size or deadline changed. `expiry` is the deadline as the command gave it.
    Written {
        target: Target,
        old: Option<Entry>,
        shape: ShapeId,
        deadline: Option<Deadline>,
        expiry: Expiry,
        value: ValueIs,
    },
    Removed {
        entry: Entry,
        cause: Cause,
        freeing: Freeing,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum ValueIs {
    /// As by SET: any old value is freed.
    New,
    /// As by INCR or EXPIRE.
    Kept,
}

/// Whether a large value may go to the background thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Freeing {
    Inline,
    Lazy,
}

impl Freeing {
    #[inline]
    pub(super) fn of(cause: Cause, settings: &Settings) -> Self {
        let is_lazy = match cause {
            Cause::ExpiredOnAccess | Cause::ExpiredInBackground => settings.lazyfree_expire,
            Cause::Evicted => settings.lazyfree_eviction,
            Cause::Overwritten => settings.lazyfree_server_del,
            Cause::Deleted => settings.lazyfree_user_del,
            Cause::Unlinked => true,
        };
        if is_lazy { Self::Lazy } else { Self::Inline }
    }
}

impl Change {
    #[inline]
    pub(super) fn target(&self) -> Target {
        match *self {
            Self::Written { target, .. } | Self::Removed { entry: Entry { target, .. }, .. } => target,
        }
    }

    /// The key's deadline before and after.
    #[inline]
    pub(super) fn deadlines(&self) -> (Option<Deadline>, Option<Deadline>) {
        match *self {
            Self::Written { old, deadline, .. } => (old.and_then(|old| old.deadline), deadline),
            Self::Removed { entry, .. } => (entry.deadline, None),
        }
    }

    #[inline(always)]
    pub(super) fn count(&self, books: &mut Books, tally: &mut Tally, totals: &mut Totals) {
        match *self {
            Self::Written { value: ValueIs::Kept, old: Some(_), .. } => {}
            Self::Written { old, .. } => {
                books.stored += 1;
                books.overwritten += u64::from(old.is_some());
            }
            Self::Removed { cause, .. } => {
                *match cause {
                    Cause::ExpiredOnAccess | Cause::ExpiredInBackground => &mut books.expired,
                    Cause::Overwritten => &mut books.overwritten,
                    Cause::Deleted | Cause::Unlinked => &mut books.deleted,
                    Cause::Evicted => &mut books.evicted,
                } += 1;
                totals.expired_keys += u64::from(cause.is_expiry());
                totals.evicted_keys += u64::from(cause == Cause::Evicted);
                tally.expired_lazy += u64::from(cause == Cause::ExpiredOnAccess);
                tally.expired_active += u64::from(cause == Cause::ExpiredInBackground);
            }
        }
    }
}
