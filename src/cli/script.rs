//! `ttlsim script`: commands on the virtual clock, to see a rule at work.

mod words;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use clap::Args;

use super::{Status, options, terminal};
use crate::error::{Error, Problem, Result, excerpt};
use crate::server::{Reply, Session};
use crate::text_file;
use crate::units::Nanos;
use crate::workload::{Override, Workload};

const LONGEST_LINE: u64 = 16 << 20;

const HELP: &str = "\
Each line is a command as redis-cli takes it, or:
  sleep 150ms        let time pass; commands themselves take none
  replica GET k      ask the replica (--set replication.delay=50ms puts it behind)
  # a comment

Replies go to standard output, and expiry events to standard error.

Example:
  printf 'SET k v PX 20\\nsleep 21ms\\nDBSIZE\\nGET k\\n' | ttlsim script";

#[derive(Args)]
#[command(after_help = HELP)]
pub(super) struct Arguments {
    /// The commands [default: standard input]
    file: Option<PathBuf>,
    /// The server version [default: redis-7.2]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Change a setting, such as server.hz=100 or replication.delay=50ms
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let mut changes =
        Vec::from_iter(arguments.model.as_ref().map(|model| Override::text("server.model", model, "--model")));
    changes.extend(options::assignments(&arguments.set)?);
    let workload = Workload::parse("script", "", &changes)?;
    workload.notes.iter().for_each(|note| terminal::tell(&format!("note: {note}")));
    let (path, source): (&Path, Box<dyn Read>) = match arguments.file.as_deref().filter(|&path| path != "-") {
        Some(path) => (path, Box::new(File::open(path).map_err(Error::io("read", path))?)),
        None => ("standard input".as_ref(), Box::new(std::io::stdin())),
    };
    let (mut session, mut lines) = (Session::new(&workload)?, BufReader::new(text_file::decoded(source)));
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if lines.by_ref().take(LONGEST_LINE + 1).read_until(b'\n', &mut line).map_err(Error::io("read", path))? == 0 {
            break;
        }
        let reply =
            play(&mut session, &line).map_err(|problem| problem.at(format_args!("{}:{number}", path.display())))?;
        for event in session.take_events() {
            let key = String::from_utf8_lossy(&event.key);
            terminal::tell(&format!(
                "{:.3}s {} {} (db {})",
                event.at.as_secs_f64(),
                event.name,
                key.escape_debug(),
                event.db.0
            ));
        }
        reply.map_or(Ok(()), |reply| terminal::print(&(raw(reply) + "\n")))?;
    }
    Ok(Status::Done)
}

fn play(session: &mut Session, line: &[u8]) -> Result<Option<Reply>, Problem> {
    if line.len() as u64 > LONGEST_LINE {
        return Err(Problem::new("the line is over the limit of 16 MiB", "check that this is a file of commands"));
    }
    if line.trim_ascii_start().starts_with(b"#") {
        return Ok(None);
    }
    let words = words::split(line).ok_or_else(|| {
        let shown = excerpt(String::from_utf8_lossy(line).trim());
        Problem::new(format!("`{shown}` has unbalanced quotes"), "close each quote, and follow it with a space")
    })?;
    match words.split_first() {
        None => Ok(None),
        Some((first, time)) if first.eq_ignore_ascii_case(b"sleep") => {
            let time: Nanos = String::from_utf8_lossy(&time.join(&b' ')).parse()?;
            if session.now() + time > Nanos::LONGEST {
                return Err(Problem::new("the sleeps add up to over the limit of 8 years", "sleep less"));
            }
            session.sleep(time);
            Ok(None)
        }
        Some((first, [])) if first.eq_ignore_ascii_case(b"replica") => {
            Err(Problem::new("`replica` has no command", "write, say, `replica GET k`"))
        }
        Some((first, command)) if first.eq_ignore_ascii_case(b"replica") => {
            Ok(Some(session.execute_on_replica(command)))
        }
        Some(_) => Ok(Some(session.execute(&words))),
    }
}

/// As redis-cli prints to a pipe: nil is an empty line, and an array has a line for each element.
fn raw(reply: Reply) -> String {
    match reply {
        Reply::Status(text) | Reply::Error(text) => text,
        Reply::Integer(number) => number.to_string(),
        Reply::Bulk(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Reply::Nil => String::new(),
        Reply::Array(replies) => replies.into_iter().map(raw).collect::<Vec<_>>().join("\n"),
    }
}
