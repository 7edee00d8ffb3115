//! Commands on the server itself.

use std::fmt::Write;

use super::Session;
use super::reply::{Answer, Reply, lowercase};
use super::values::Node;
use crate::model::Since;
use crate::request::command::{Call, Refusal, integer};
use crate::units::Nanos;
use crate::workload::PauseMode;

fn words(call: &Call) -> Vec<String> {
    call.args.iter().map(|word| lowercase(word)).collect()
}

fn only(command: &str) -> Reply {
    Reply::error(format!("of this command, only {command} is modelled"))
}

impl Session {
    /// CLIENT PAUSE and CLIENT UNPAUSE.
    pub(super) fn client(&mut self, call: Call) -> Answer {
        let (words, has_modes) = (words(&call), call.release.has(Since::PAUSE_WRITE));
        match (words[0].as_str(), &words[1..]) {
            ("unpause", []) if has_modes => self.server.unpause(),
            ("pause", [millis, mode @ ..]) if mode.len() <= usize::from(has_modes) => {
                let mode = match mode.first().map(String::as_str) {
                    Some("write") => PauseMode::Writes,
                    Some("all") | None => PauseMode::All,
                    Some(_) => return Err(Reply::error("CLIENT PAUSE mode must be WRITE or ALL")),
                };
                let millis = integer(millis.as_bytes())
                    .map_err(|_| Reply::error("timeout is not an integer or out of range"))?;
                let millis = u64::try_from(millis).map_err(|_| Reply::error("timeout is negative"))?;
                let until = self.now() + Nanos::from_millis(millis.min(Nanos::LONGEST.whole_millis().0));
                self.server.pause_clients(until.min(Nanos::LONGEST), mode);
            }
            ("pause", _) => return Err(Refusal::arity("client|pause").into()),
            _ => return Err(only(if has_modes { "CLIENT PAUSE or UNPAUSE" } else { "CLIENT PAUSE" })),
        }
        Reply::ok()
    }

    pub(super) fn config(&mut self, call: Call) -> Answer {
        match &words(&call)[..] {
            // Every expiry is reported, whatever the flags.
            [verb, setting, _] if verb == "set" && setting == "notify-keyspace-events" => Reply::ok(),
            [verb, setting, _] if verb == "set" && setting == "databases" => {
                Err(Reply::error("`databases` cannot change while a server runs"))
            }
            [verb, setting, value] if verb == "set" => {
                self.server
                    .configure(setting, value)
                    .map_err(|problem| Reply::error(format!("{}; {}", problem.what, problem.fix)))?;
                Reply::ok()
            }
            _ => Err(only("CONFIG SET name value")),
        }
    }

    pub(super) fn debug(&mut self, call: Call) -> Answer {
        match &words(&call)[..] {
            [verb, flag] if verb == "set-active-expire" => {
                self.server.strategy.enabled = integer(flag.as_bytes())? != 0;
                self.server.reschedule();
                Reply::ok()
            }
            _ => Err(only("DEBUG SET-ACTIVE-EXPIRE")),
        }
    }

    /// The replica becomes the primary, and the session follows it.
    pub(super) fn failover(&mut self, _: Call) -> Answer {
        self.server.fail_over();
        self.values.apply_arrived(Nanos::NEVER);
        self.hashes.apply_arrived(Nanos::NEVER);
        Reply::ok()
    }

    /// The fields that concern expiry, whatever section is asked for.
    pub(super) fn info(&mut self, _: Call) -> Answer {
        let (store, keyspace) = (&self.server.store, self.keyspace());
        let (expired, evicted) =
            if self.node == Node::Replica { (0, 0) } else { (store.totals.expired_keys, store.totals.evicted_keys) };
        let memory = if self.node == Node::Replica { keyspace.used_bytes() } else { store.used_memory() };
        let mut text = format!("used_memory:{}\nexpired_keys:{expired}\nevicted_keys:{evicted}", memory.0);
        let fields = store.fields.get().filter(|_| store.model.has_field_ttls() && self.node == Node::Primary);
        if fields.is_some() {
            let _ = write!(text, "\n{}:{}", store.model.fields.info_expired, store.totals.expired_fields);
        }
        for (db, database) in keyspace
            .in_use()
            .iter()
            .map(|&db| (db, keyspace.database(db)))
            .filter(|(_, database)| database.main.keys() > 0)
        {
            let _ = write!(text, "\ndb{}:keys={},expires={}", db.0, database.main.keys(), database.expires.keys());
            if let Some(fields) = fields {
                let _ = write!(text, ",{}={}", store.model.fields.info_hashes, fields.listed(db));
            }
        }
        Ok(Reply::text(text))
    }

    pub(super) fn time(&mut self, _: Call) -> Answer {
        Ok(Reply::Array(vec![Reply::text(self.unix_millis() / 1000), Reply::text(self.now().0 / 1000 % 1_000_000)]))
    }
}
