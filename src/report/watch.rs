//! What a watch says: a line for each piece of news, its metrics, and its page.

mod metrics;
mod page;

pub(crate) use metrics::{METRICS_TYPE, metrics_text};
pub(crate) use page::WatchPage;

use super::format::printable;
use super::words::amounts::timestamp;
use crate::diagnosis::Cause;
use crate::metrics::doubt::{Missed, Stop};
use crate::watch::{News, Trouble};

/// One line, however long, so that a log keeps it together. `None` for news that is not for people.
pub(crate) fn news_line(unix_time: f64, address: &str, news: &News) -> Option<String> {
    let text = match news {
        News::Up => "is up".to_owned(),
        News::Down(trouble) => format!("is down: {}", why(address, trouble)),
        News::Restarted => "has restarted, or another server has taken its place".to_owned(),
        News::Left => "is no longer a primary of the cluster".to_owned(),
        News::Clear => "is all clear".to_owned(),
        News::Began(cause) => format!("begins {}: {} Remedy: {}", named(cause), cause.text(), cause.remedy()),
        News::Ended(cause) => format!("ends {}", named(cause)),
        News::CannotReclaim(trouble) => format!("cannot be reclaimed for now: {}", why(address, trouble)),
        News::Recorded(_) => return None,
    };
    Some(printable(&format!("{} {address} {text}", timestamp(unix_time))).replace('\n', " ") + "\n")
}

fn named(cause: &Cause) -> String {
    let prefix = cause.finding.family.as_ref().map_or(String::new(), |prefix| format!(" in `{prefix}`"));
    format!("[{}]{prefix} ({})", cause.kind.name(), cause.finding.severity.name())
}

fn why(address: &str, trouble: &Trouble) -> String {
    const NODE: &str = "if the cluster announces addresses that do not lead to it from here, give yours with --node";
    let message = |error: &str| error.trim_start_matches(&format!("{address}: ")).replace("\n  fix:", "; fix:");
    match trouble {
        Trouble::Error(error) => message(error),
        Trouble::Stopped(Stop::Refused { code, .. }) if code == "LOADING" => "it is loading its keys".to_owned(),
        Trouble::Stopped(Stop::Refused { command, code }) => format!("it refuses {command} ({code})"),
        Trouble::Stopped(Stop::Unexpected(command)) => format!("its reply to {command} is not that of Redis or Valkey"),
        Trouble::Stopped(Stop::TimedOut(time)) => format!("it has not answered for {time}"),
        Trouble::Stopped(Stop::Lost | Stop::FailedOver) => "the connection was lost".to_owned(),
        Trouble::Missed(Missed::Unreachable(error)) => format!("{}; {NODE}", message(error)),
        Trouble::Missed(Missed::AnotherServer) => format!("it is no primary of this cluster; {NODE}"),
    }
}
