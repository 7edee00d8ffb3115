//! `ttlsim watch`.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use clap::Args;

use super::connection::ConnectionOptions;
use super::{Status, terminal};
use crate::error::{Problem, Result};
use crate::observe::Network;
use crate::report::{FilesInUse, METRICS_TYPE, WatchPage, metrics_text, news_line};
use crate::watch::{Board, Fleet, History, Listener, Login, News, Response, Subject, unix_time};

const AFTER_HELP: &str = "\
Examples:
  ttlsim watch --url redis://cache.internal:6379 --listen 9737
  ttlsim watch --url redis://cache.internal:6379 --cluster --history cache.jsonl
  ttlsim diagnose --history cache.jsonl

It runs until it is stopped, and prints a line when a cause begins or ends. It sends only what `diagnose --url` does, \
and takes under 0.5% of the server's time over any ten minutes, --reclaim aside.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
#[command(override_usage = "ttlsim watch [OPTIONS] --url <URL>")]
#[command(mut_arg("url", |url| url.required_unless_present("stray")))]
#[command(mut_arg("watch", |watch| watch.help("How long each look at the keys lasts [default: 20s]")))]
pub(super) struct Arguments {
    /// Serve /metrics for Prometheus, and the report at /. A bare port is on loopback
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Keep what is seen in this file, and go on from it; `diagnose --history` reads it
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Free stale keys with a paced SCAN, in at most 5% of the server's time
    #[arg(long)]
    reclaim: bool,
    /// Show keys' names whole, with any person's name or token in them
    #[arg(long)]
    show_names: bool,
    /// Caught here, since the usual message for a stray word would repeat a URL's password.
    #[arg(hide = true)]
    stray: Vec<String>,
    #[command(flatten)]
    connection: ConnectionOptions,
    /// A file with the password, which is read at each connection
    #[arg(long, value_name = "FILE", conflicts_with = "askpass", help_heading = "A live server")]
    password_file: Option<PathBuf>,
}

enum Message {
    News(String, News),
    Stop,
}

pub(super) fn execute(arguments: &Arguments) -> Result<Status> {
    let Arguments { connection, password_file, .. } = arguments;
    let stray = || Problem::new("an argument lacks its flag", "put --url before the address").at("watch");
    let look = arguments.stray.is_empty().then(|| connection.watch()).ok_or_else(stray)??;
    let target = if password_file.is_some() { connection.bare_target()? } else { connection.target()? };
    let login = Login { target: target.ok_or_else(stray)?, password_file: password_file.clone() };
    let target = login.current()?;
    connection.node.iter().try_for_each(|address| target.named_node(address).map(drop))?;
    let listener = arguments.listen.as_deref().map(Listener::bind).transpose()?;
    let open = |path: &PathBuf| {
        FilesInUse::reading(connection.files_read().chain(password_file.clone())).add_output(path, "--history")?;
        History::open(path, &Subject::of(&target, Network::open(&target).ok()), connection.cluster)
    };
    let (history, kept) = arguments.history.as_ref().map(open).transpose()?.unzip();

    let (sender, messages) = mpsc::channel();
    let (stop, board) = (sender.clone(), Arc::<Board>::default());
    // Without the handler, a signal ends it as `kill -9` does, which loses nothing either.
    let _ = ctrlc::set_handler(move || _ = stop.send(Message::Stop));
    end_on_panic();
    let tell = move |address: &str, news| _ = sender.send(Message::News(address.to_owned(), news));
    let fleet = Fleet::new(board.clone(), login, look, tell).with(kept, arguments.show_names, arguments.reclaim);
    match connection.cluster {
        true => fleet.watch_cluster(connection.node.clone())?,
        false => fleet.watch_one(),
    }
    listener.into_iter().for_each(|listener| serve(listener, board.clone(), connection.cluster));
    relay(&messages, history);
    Ok(Status::Done)
}

/// A thread that died alone would leave its last figures standing for ever. A service manager starts the watch again.
fn end_on_panic() {
    const AS_AFTER_ANY_PANIC: i32 = 101;
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(AS_AFTER_ANY_PANIC);
    }));
}

fn serve(listener: Listener, board: Arc<Board>, is_cluster: bool) {
    listener.address().into_iter().for_each(|address| terminal::tell(&format!("Listening on http://{address}/")));
    let page = WatchPage::default();
    let answer = move |path: &str| {
        let (content_type, body) = match path {
            "/metrics" => (METRICS_TYPE, Ok(metrics_text(&board.nodes(), is_cluster).into())),
            "/" => ("text/html; charset=utf-8", page.of(&board.nodes())),
            _ => return Response::refusal("404 Not Found"),
        };
        body.map_or(Response::refusal("500 Internal Server Error"), |body| Response {
            status: "200 OK",
            content_type,
            body,
        })
    };
    std::thread::spawn(move || listener.serve(answer));
}

/// Prints and keeps the news until a signal comes. Neither a full disk nor a closed log ends the watch.
fn relay(messages: &mpsc::Receiver<Message>, mut history: Option<History>) {
    let mut is_failing = false;
    while let Ok(Message::News(address, news)) = messages.recv() {
        news_line(unix_time(), &address, &news).into_iter().for_each(|line| _ = terminal::print(&line));
        let (News::Recorded(record), Some(history)) = (&news, &mut history) else { continue };
        let written = history.append(record);
        match &written {
            Err(error) if !is_failing => {
                terminal::tell(&format!("warning: {error}. Records are held until there is room"))
            }
            Ok(()) if is_failing => terminal::tell("The history is being written again."),
            _ => {}
        }
        is_failing = written.is_err();
    }
    // The last chance for records that are held.
    history.filter(|_| is_failing).into_iter().for_each(|mut history| _ = history.write_waiting());
}
