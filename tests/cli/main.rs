//! Drives the binary as its users do.

mod agreement;
mod books;
mod causes;
mod caveats;
mod check;
mod diagnose;
mod drawn;
mod figures;
mod fit;
mod fit_info;
mod inputs;
#[cfg(unix)]
mod live;
mod logs;
mod manners;
mod names;
mod output;
mod release;
mod run;
mod scale;
mod scorecard;
mod script;
mod support;
mod sweep;
mod tune;
mod watch;
#[allow(dead_code, reason = "shared with the tests against a real server, which use the rest")]
mod watching;
mod what_if;
