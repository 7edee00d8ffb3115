//! The commands that a session answers, and the checks that come before any of them.

use super::reply::{Answer, Reply};
use super::values::Node;
use super::{Session, UNIX_START_MILLIS};
use crate::model::{Release, Since};
use crate::request::command::{Call, Command, Effect, UnixClock, Word};
use crate::server::store::Room;
use crate::workload::PauseMode;

/// Before it, the message quotes with backticks.
const PLAIN_QUOTES: Since = Since::redis(7, 0);

type Handler = fn(&mut Session, Call) -> Answer;

fn handler(command: Command) -> Option<Handler> {
    Some(match command.name {
        "set" => Session::set,
        "setex" | "psetex" => Session::setex,
        "get" => Session::get,
        "getex" => Session::getex,
        "incr" => Session::incr,
        "del" | "unlink" => Session::del,
        "exists" => Session::exists,
        "expire" | "pexpire" | "expireat" | "pexpireat" => Session::expire,
        "persist" => Session::persist,
        "ttl" | "pttl" | "expiretime" | "pexpiretime" => Session::ttl,
        "hset" | "hmset" => Session::hset,
        "hsetnx" => Session::hsetnx,
        "hincrby" => Session::hincrby,
        "hdel" => Session::hdel,
        "hget" | "hmget" | "hexists" | "hstrlen" => Session::hget,
        "hlen" => Session::hlen,
        "hgetall" | "hkeys" | "hvals" => Session::hgetall,
        "hrandfield" => Session::hrandfield,
        "hexpire" | "hpexpire" | "hexpireat" | "hpexpireat" | "hpersist" => Session::hexpire,
        "httl" | "hpttl" | "hexpiretime" | "hpexpiretime" => Session::httl,
        "hgetex" | "hgetdel" => Session::hgetex,
        "hsetex" => Session::hsetex,
        "select" => Session::select,
        "dbsize" => Session::dbsize,
        "scan" => Session::scan,
        "flushdb" | "flushall" => Session::flush,
        "watch" => Session::watch,
        "unwatch" => Session::unwatch,
        "multi" => Session::multi,
        "exec" | "discard" => Session::exec,
        "client" => Session::client,
        "config" => Session::config,
        "debug" => Session::debug,
        "failover" => Session::failover,
        "info" => Session::info,
        "time" => Session::time,
        "ping" => |_, _| Ok(Reply::Status("PONG".to_owned())),
        _ => return None,
    })
}

impl Session {
    pub(super) fn dispatch(&mut self, words: Vec<Word>) -> Reply {
        let Some((name, args)) = words.split_first() else { return Reply::error("empty command") };
        let answer = self.admit(name, args).and_then(|command| {
            if let Some(queue) = self
                .transaction
                .queue
                .as_mut()
                .filter(|_| command.effect != Effect::Controls && self.node == Node::Primary)
            {
                queue.push((command, args.to_vec()));
                return Ok(Reply::Status("QUEUED".to_owned()));
            }
            self.run(command, args)
        });
        answer.unwrap_or_else(|error| error)
    }

    /// A refusal here also dooms an open transaction.
    fn admit(&mut self, name: &[u8], args: &[Word]) -> Result<Command, Reply> {
        let release = self.rules().release;
        let admitted = match Command::named(name, release).filter(|&command| handler(command).is_some()) {
            None => Err(unknown_command(name, args, release)),
            Some(command) if let Err(refusal) = command.check_arity(args) => Err(refusal.into()),
            Some(command) if self.node == Node::Replica => allow_on_replica(command),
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
        self.transaction.is_doomed |=
            admitted.is_err() && self.transaction.queue.is_some() && self.node == Node::Primary;
        admitted
    }

    fn wait_for_pause(&mut self, command: Command) {
        let Some(pause) = &self.server.pause else { return };
        let writes = |command: &Command| matches!(command.effect, Effect::Writes | Effect::Stores);
        let runs_writes =
            command.name == "exec" && self.transaction.queue.iter().flatten().any(|(queued, _)| writes(queued));
        if pause.mode == PauseMode::All || writes(&command) || runs_writes {
            self.sleep(pause.until.saturating_sub(self.now()));
        }
    }

    pub(super) fn run(&mut self, command: Command, args: &[Word]) -> Answer {
        self.follow_log();
        let clock = UnixClock { start: UNIX_START_MILLIS, now: self.unix_millis() };
        let call = Call { name: command.name, args, release: self.rules().release, clock };
        let answer = handler(command).expect("it was admitted")(self, call);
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

fn unknown_command(name: &[u8], args: &[Word], release: Release) -> Reply {
    let (quote, gap) = if release.has(PLAIN_QUOTES) { ('\'', " ") } else { ('`', ", ") };
    const SHOWN: usize = 128;
    let quoted =
        |word: &[u8], most: usize| format!("{quote}{}{quote}", String::from_utf8_lossy(&word[..word.len().min(most)]));
    let mut shown = String::new();
    for word in args {
        if shown.len() < SHOWN {
            shown += &(quoted(word, SHOWN - shown.len()) + gap);
        }
    }
    Reply::error(format!("unknown command {}, with args beginning with: {shown}", quoted(name, SHOWN)))
}
