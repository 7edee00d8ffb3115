//! Reads the log that `redis-cli monitor` writes, and follows its clients through transactions and blocking commands.

mod blocked;
mod line;

use foldhash::HashSet;

use super::omissions::{Distortion, Omission};
use super::output::{LineFault, Output};
use super::replay::{Context, Replay, Server};
use crate::error::Problem;
use crate::import::prefixes::Prefixes;
use crate::model::Release;
use crate::request::command::{Command, Word};
use crate::units::{Db, Key};
use blocked::{Blocked, ClientId, Waiter};
pub(super) use line::is_chatter;
use line::{Line, Words};

#[derive(Default)]
pub(super) struct Monitor {
    words: Words,
    pub server: Server,
    clients: Clients,
}

#[derive(Default)]
struct Clients {
    blocked: Blocked,
    in_transaction: HashSet<ClientId>,
    unnamed: u64,
}

pub(super) fn is_entry(line: &[u8]) -> bool {
    Line::split(line).is_some()
}

impl Monitor {
    pub(super) fn read(&mut self, text: &[u8], prefixes: &mut Prefixes, out: &mut Output) -> Result<(), LineFault> {
        let broken = |what: &str| {
            // It is not quoted, since it holds keys, values and perhaps a password.
            let what = format!("the line {what}");
            LineFault::Incomplete(Problem::new(
                what,
                "a line reads: 1700000000.123456 [0 127.0.0.1:5000] \"get\" \"key\"",
            ))
        };
        let Some(line) = Line::split(text) else {
            if !is_chatter(text) {
                return Err(broken("is not a MONITOR line"));
            }
            out.omissions.passed_over += 1;
            return Ok(());
        };
        let (name, args) =
            self.words.split(line.quoted).ok_or_else(|| broken("has an argument that is not in closed quotes"))?;
        out.pacer.take_times_as_exact();
        out.pacer.advance(line.time)?;
        let db = out.db(line.db)?;
        let mut context = Context { server: &mut self.server, prefixes, out };
        match Command::named(name, Release::Any) {
            Some(command) => self.clients.run(line.client, command, args, db, &mut context)?,
            None => context.out.omissions.add(Omission::Distorts(Distortion::UnknownCommand), name, 1),
        }
        Ok(())
    }
}

impl Clients {
    fn run(
        &mut self,
        address: &[u8],
        command: Command,
        args: &[Word],
        db: Db,
        context: &mut Context,
    ) -> Result<(), Problem> {
        // Where the log names no client, each line is taken to be from another.
        self.unnamed += u64::from(address.is_empty());
        let client = ClientId(if address.is_empty() { self.unnamed } else { xxhash_rust::xxh3::xxh3_64(address) });
        // A client that speaks has stopped waiting.
        self.blocked.remove(client);
        match command.name {
            "multi" if !address.is_empty() => _ = self.in_transaction.insert(client),
            "exec" | "discard" | "reset" => _ = self.in_transaction.remove(&client),
            _ => {}
        }
        let mut replay = Replay::new(command, args, db, context);
        if let Some(wait) = replay.run()? {
            replay.look_up_each(wait.names)?;
            if address != b"lua" && !self.in_transaction.contains(&client) {
                let keys = wait.names.iter().map(|name| replay.key(name)).collect();
                let waiter = Waiter { command, args: args.to_vec(), db, keys, until: wait.until };
                self.blocked.add(client, waiter, context.out.pacer.now());
            }
        }
        while let Some(key) = context.server.filled.pop() {
            if !self.blocked.is_empty() {
                self.serve(key, context)?;
            }
        }
        Ok(())
    }

    /// Runs again the commands that wait for a key, in their order, for as long as it has something to give.
    fn serve(&mut self, key: Key, context: &mut Context) -> Result<(), Problem> {
        let (now, mut after) = (context.out.pacer.now(), 0);
        while context.server.holds(key, now)
            && let Some((client, turn, waiter)) = self.blocked.next(key, after)
        {
            after = turn;
            if waiter.until < now || Replay::new(waiter.command, &waiter.args, waiter.db, context).run()?.is_none() {
                self.blocked.remove(client);
            }
        }
        Ok(())
    }
}
