//! The table of commands, and the checks that come before any of them.

use super::Session;
use super::reply::{Answer, Reply, lowercase};
use crate::model::CommandRules;
use crate::server::store::Room;

/// A command's lowercase name, and the words after it.
pub(super) struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Vec<u8>],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    Writes,
    /// Writes, and is refused when memory is full.
    Stores,
    /// Runs at once, even inside MULTI.
    Controls,
}

#[derive(Clone, Copy)]
pub(super) struct Command {
    pub name: &'static str,
    /// The fewest and the most arguments.
    arity: (usize, usize),
    pub effect: Effect,
    pub run: fn(&mut Session, Call) -> Answer,
}

const ANY: usize = usize::MAX;

fn look_up(name: &str, rules: CommandRules) -> Option<Command> {
    use Effect::{Controls, Reads, Stores, Writes};
    type Row = (&'static [&'static str], (usize, usize), Effect, fn(&mut Session, Call) -> Answer);
    let expire_arity = (2, if rules.has_7_0_commands { ANY } else { 2 });
    let rows: [Row; 26] = [
        (&["set"], (2, ANY), Stores, Session::set),
        (&["setex", "psetex"], (3, 3), Stores, Session::setex),
        (&["get"], (1, 1), Reads, Session::get),
        (if rules.has_6_2_commands { &["getex"] } else { &[] }, (1, ANY), Writes, Session::getex),
        (&["incr"], (1, 1), Stores, Session::incr),
        (&["del", "unlink"], (1, ANY), Writes, Session::del),
        (&["exists"], (1, ANY), Reads, Session::exists),
        (&["expire", "pexpire", "expireat", "pexpireat"], expire_arity, Writes, Session::expire),
        (&["persist"], (1, 1), Writes, Session::persist),
        (&["ttl", "pttl"], (1, 1), Reads, Session::ttl),
        (if rules.has_7_0_commands { &["expiretime", "pexpiretime"] } else { &[] }, (1, 1), Reads, Session::ttl),
        (&["select"], (1, 1), Reads, Session::select),
        (&["dbsize"], (0, 0), Reads, Session::dbsize),
        (&["scan"], (1, ANY), Reads, Session::scan),
        (&["flushdb", "flushall"], (0, ANY), Writes, Session::flush),
        (&["watch"], (1, ANY), Controls, Session::watch),
        (&["unwatch"], (0, 0), Reads, Session::unwatch),
        (&["multi"], (0, 0), Controls, Session::multi),
        (&["exec", "discard"], (0, 0), Controls, Session::exec),
        (&["client"], (1, ANY), Reads, Session::client),
        (&["config"], (1, ANY), Reads, Session::config),
        (&["debug"], (1, ANY), Reads, Session::debug),
        (&["failover"], (0, 0), Reads, Session::failover),
        (&["info"], (0, ANY), Reads, Session::info),
        (&["time"], (0, 0), Reads, Session::time),
        (&["ping"], (0, 0), Reads, |_, _| Ok(Reply::Status("PONG".to_owned()))),
    ];
    rows.into_iter().find_map(|(names, arity, effect, run)| {
        Some(Command { name: names.iter().find(|&&known| known == name)?, arity, effect, run })
    })
}

impl Session {
    pub(super) fn dispatch(&mut self, words: Vec<Vec<u8>>) -> Reply {
        let Some((name, args)) = words.split_first() else { return Reply::error("empty command") };
        let answer = self.admit(name, args).and_then(|command| {
            if let Some(queue) =
                self.transaction.queue.as_mut().filter(|_| command.effect != Effect::Controls && !self.on_replica)
            {
                queue.push((command, args.to_vec()));
                return Ok(Reply::Status("QUEUED".to_owned()));
            }
            self.run(command, args)
        });
        answer.unwrap_or_else(|error| error)
    }

    /// A refusal here also dooms an open transaction.
    fn admit(&mut self, name: &[u8], args: &[Vec<u8>]) -> Result<Command, Reply> {
        let admitted = match look_up(&lowercase(name), self.rules()) {
            None => Err(unknown_command(name, args, self.rules())),
            Some(command) if !(command.arity.0..=command.arity.1).contains(&args.len()) => {
                Err(wrong_arity(command.name))
            }
            Some(command) if self.on_replica => allow_on_replica(command),
            Some(command) => {
                self.wait_for_pause(command);
                let room = self.server.begin_command();
                let is_refused = room == Room::Full && command.effect == Effect::Stores;
                if is_refused {
                    Err(Reply::Error("OOM command not allowed when used memory > 'maxmemory'.".to_owned()))
                } else {
                    Ok(command)
                }
            }
        };
        self.transaction.is_doomed |= admitted.is_err() && self.transaction.queue.is_some() && !self.on_replica;
        admitted
    }

    fn wait_for_pause(&mut self, command: Command) {
        let Some(pause) = &self.server.pause else { return };
        let writes = |command: &Command| matches!(command.effect, Effect::Writes | Effect::Stores);
        let runs_writes =
            command.name == "exec" && self.transaction.queue.iter().flatten().any(|(queued, _)| writes(queued));
        if !pause.reads_go_on || writes(&command) || runs_writes {
            self.sleep(pause.until.saturating_sub(self.now()));
        }
    }

    pub(super) fn run(&mut self, command: Command, args: &[Vec<u8>]) -> Answer {
        self.follow_log();
        let answer = (command.run)(self, Call { name: command.name, args });
        self.server.end_command();
        self.follow_log();
        answer
    }
}

fn allow_on_replica(command: Command) -> Result<Command, Reply> {
    match (command.effect, command.name) {
        (Effect::Writes | Effect::Stores, _) => {
            Err(Reply::Error("READONLY You can't write against a read only replica.".to_owned()))
        }
        (Effect::Controls, name) | (_, name @ ("unwatch" | "client" | "config" | "debug" | "failover")) => {
            Err(Reply::error(format!("'{name}' is modelled only on the primary")))
        }
        _ => Ok(command),
    }
}

pub(super) fn wrong_arity(name: &str) -> Reply {
    Reply::error(format!("wrong number of arguments for '{name}' command"))
}

fn unknown_command(name: &[u8], args: &[Vec<u8>], rules: CommandRules) -> Reply {
    let (quote, gap) = if rules.has_7_0_commands { ('\'', " ") } else { ('`', ", ") };
    let quoted = |word: &[u8]| format!("{quote}{}{quote}", String::from_utf8_lossy(&word[..word.len().min(128)]));
    let args: String = args.iter().take(16).map(|word| quoted(word) + gap).collect();
    Reply::error(format!("unknown command {}, with args beginning with: {args}", quoted(name)))
}
