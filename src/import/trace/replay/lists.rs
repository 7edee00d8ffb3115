//! Commands on lists.

use super::arguments::{Pop, end};
use super::{Missing, Replay, Sent, UNMODELLED};
use crate::import::trace::shadow::{Content, Element, End, List};
use crate::model::{CollectionKind, Value};
use crate::request::command::{Word, integer};

impl<'a> Replay<'a> {
    pub(super) fn list_command(&mut self) -> Sent<'a> {
        let (command, args) = (self.call.name, self.call.args);
        let (name, element) = (&args[0], |index: usize| Element::new(&args[index]));
        match command {
            "lpush" | "rpush" | "lpushx" | "rpushx" => {
                let end = if command.starts_with('l') { End::First } else { End::Last };
                let missing = if command.ends_with('x') { Missing::Leave } else { Missing::Create };
                self.change_list(name, missing, |list| (1..args.len()).for_each(|index| list.push(end, element(index))))
            }
            "lpop" | "rpop" | "blpop" | "brpop" | "lmpop" | "blmpop" => {
                let pop = Pop::parse(command, args)?;
                let name = self.first_filled(CollectionKind::List, pop.names, pop.timeout)?;
                self.change_list(name, Missing::Leave, |list| {
                    (0..pop.count.min(list.len())).for_each(|_| _ = list.pop(pop.end));
                })
            }
            "rpoplpush" | "brpoplpush" => self.move_element(End::Last, End::First, args.get(2)),
            "lmove" | "blmove" => self.move_element(end(&args[2])?, end(&args[3])?, args.get(4)),
            "linsert" => self.change_list(name, Missing::Leave, |list| list.insert_beside(element(2), element(3))),
            "lset" => {
                let rank = integer(&args[1])?;
                self.change_list(name, Missing::Leave, |list| list.replace(rank, element(2)))
            }
            "lrem" => {
                let count = integer(&args[1])?;
                self.change_list(name, Missing::Leave, |list| list.remove_equal(count, element(2)))
            }
            "ltrim" => {
                let (first, last) = (integer(&args[1])?, integer(&args[2])?);
                self.change_list(name, Missing::Leave, |list| list.keep_ranks(first, last))
            }
            _ => Err(UNMODELLED),
        }
    }

    fn move_element(&mut self, from: End, to: End, timeout: Option<&Word>) -> Sent<'a> {
        let (names, target) = (&self.call.args[..1], &self.call.args[1]);
        let source = self.first_filled(CollectionKind::List, names, timeout)?;
        self.holds_a(CollectionKind::List, target)?;
        let mut moved = None;
        self.change_list(source, Missing::Leave, |list| {
            moved = list.pop(from);
            // A list that is turned round keeps its key, even if it has one element.
            moved.take_if(|_| source == target).into_iter().for_each(|element| list.push(to, element));
        })?;
        moved.map_or(Ok(()), |element| self.change_list(target, Missing::Create, |list| list.push(to, element)))
    }

    /// A snapshot's list can be followed, since its pushes and pops do not depend on what it holds.
    fn change_list(&mut self, name: &[u8], missing: Missing, change: impl FnOnce(&mut List)) -> Sent<'a> {
        let change_content = |content: &mut Content| {
            if let Content::Sized(value) = content
                && let Value::Collection(collection) = **value
            {
                *content = Content::List(List::sized(collection)?.into());
            }
            let Content::List(list) = content else { return None };
            change(list);
            Some(())
        };
        self.change(CollectionKind::List, name, missing, change_content).map(drop)
    }
}
