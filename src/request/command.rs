//! What Redis's commands are, and what their arguments mean. Sessions and the reader of MONITOR logs both start here,
//! so a command that one refuses, the other refuses too.

mod call;
mod field_calls;
mod options;
mod table;
mod words;

use std::sync::LazyLock;

use foldhash::HashMap;

pub(crate) use call::{Call, TimeUnit, UnixClock, When};
pub(crate) use field_calls::FieldArguments;
pub(crate) use options::{Guard, WriteOptions, expire_condition, flush_mode};
pub(crate) use table::{Command, Effect, Keys, Subject};
pub(crate) use words::{Refusal, Word, integer, is_option};

use crate::model::Release;

/// A name has several rows if its arguments changed, the newest first.
static BY_NAME: LazyLock<HashMap<&[u8], Vec<Command>>> = LazyLock::new(|| {
    let mut by_name = HashMap::<_, Vec<_>>::default();
    table::commands().for_each(|command| by_name.entry(command.name.as_bytes()).or_default().push(command));
    by_name
});

impl Command {
    /// The command of this name, in any letter case, if the release has one.
    pub(crate) fn named(name: &[u8], release: Release) -> Option<Self> {
        let mut lowercase = [0; 24];
        let lowercase = lowercase.get_mut(..name.len())?;
        lowercase.copy_from_slice(name);
        lowercase.make_ascii_lowercase();
        BY_NAME.get(&*lowercase)?.iter().find(|command| release.has(command.since)).copied()
    }

    /// The server checks the number of arguments before it queues or runs a command.
    pub(crate) fn check_arity(self, args: &[Word]) -> Result<(), Refusal> {
        let (fewest, most) = self.arity;
        if (fewest..=most).contains(&args.len()) { Ok(()) } else { Err(Refusal::arity(self.name)) }
    }
}
