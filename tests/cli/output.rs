//! No command destroys a file of the user's.

use std::fs;
use std::process::Stdio;

use crate::support::{Scratch, assert_says, wait_until};

const TRACE: &str = "1.000000 [0 127.0.0.1:1] \"set\" \"k\" \"v\" \"ex\" \"1\"\n";

fn names_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// It would take hours, so a test that ends was refused before the run.
const ENDLESS: &str = "small.toml --duration 300d --set run.scale=1 --set keys.pages.ttl=none \
                       --set keys.pages.population=10";

#[test]
fn every_name_that_a_command_writes_is_refused_before_the_run_if_the_user_has_it() {
    for command in [
        "run",
        "sweep --vary server.hz=10,20 --vary keys.pages.value-size=1,2 --strategy combined",
        "tune --fixed hz",
        "check --require stale_reads<=0",
    ] {
        let scratch = Scratch::with_small_workload();
        scratch.run(&format!("{command} small.toml --set server.hz=1 --set keys.profiles.ttl=5s --out written"));
        fs::create_dir(scratch.path("mine")).unwrap();
        for name in names_in(&scratch, "written").iter().filter(|name| !name.starts_with('.')) {
            let path = format!("mine/{name}");
            scratch.write(&path, "the user's");
            scratch.refuses(&format!("{command} {ENDLESS} --out mine"), &[name, "ttlsim did not write"]);
            assert_eq!((scratch.read(&path), names_in(&scratch, "mine").len()), ("the user's".into(), 1));
            fs::remove_file(scratch.path(&path)).unwrap();
        }
    }
}

#[test]
fn other_files_are_left_beside_the_results_and_an_edited_result_is_the_users() {
    let scratch = Scratch::with_small_workload();
    scratch.write("logo.png", "the user's");
    scratch.write("real.csv", TRACE);
    for _ in 0..2 {
        scratch.run("run --trace real.csv --strategy combined --out .");
    }
    assert_eq!([scratch.read("logo.png"), scratch.read("real.csv")], ["the user's", TRACE]);
    scratch.write("workload.toml", scratch.read("workload.toml") + "# A note.\n");
    scratch.refuses("run small.toml --out .", &["workload.toml", "has changed since ttlsim wrote it"]);
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let scratch = Scratch::with_small_workload();
    scratch.write("t.log", TRACE);
    scratch.write("replay.toml", "[input]\ntrace = 't.log'");
    scratch.write("redis.conf", "include local.conf");
    scratch.write("local.conf", "hz 20");
    scratch.write("costs.toml", "[costs]\nturn = '1us'");
    fs::hard_link(scratch.path("small.toml"), scratch.path("linked.toml")).unwrap();
    scratch.run("check small.toml --baseline base.toml --update");
    scratch.run("sweep small.toml --vary server.hz=10 --strategy combined --out out");
    let check = "check small.toml --require stale_reads<=0";
    for command in [
        &format!("{check} --junit out/../small.toml"),
        &format!("{check} --markdown linked.toml"),
        &format!("{check} --baseline base.toml --junit base.toml"),
        &format!("{check} --baseline new.toml --update --markdown ./new.toml"),
        &format!("{check} --redis-conf redis.conf --junit local.conf"),
        &format!("{check} --costs costs.toml --junit costs.toml"),
        &format!("{check} replay.toml --junit t.log"),
        &format!("{check} --junit new/report.html --out new"),
        "check out/workload.toml --require stale_reads<=0 --out out",
        "run out/workload.toml --set server.hz=5 --out out",
        "tune out/workload.toml --out out",
        "merge out --out out",
        "fit --trace t.log --redis-conf redis.conf --out local.conf",
    ] {
        scratch.refuses(command, &["would replace"]);
    }
}

#[test]
fn no_flag_replaces_a_file_of_the_users() {
    let scratch = Scratch::with_fixtures(&["trace/monitor.log"]);
    let check = "check demo --duration 1s --set warm-up=0s --despite-doubts --require stale_reads<=0";
    let commands = ["fit --trace monitor.log --out", "calibrate --server none --out", &format!("{check} --junit")];
    for text in ["# My notes\n", "format = 1\nduration = '1m'\n"] {
        scratch.write("mine", text);
        for command in commands {
            scratch.refuses(&format!("{command} mine"), &["would replace mine", "move or remove it"]);
        }
        scratch.refuses(&format!("{check} --update --baseline mine"), &["not a baseline"]);
        for command in ["run", "tune", "sweep --vary server.hz=10", "diagnose --trace monitor.log", check] {
            scratch.refuses(&format!("{command} --out mine"), &["mine"]);
        }
        assert_eq!(scratch.read("mine"), text);
    }
}

#[test]
fn a_command_replaces_its_own_file_until_that_is_edited() {
    let scratch = Scratch::with_fixtures(&["trace/monitor.log"]);
    let fit = "fit --trace monitor.log --out mine.toml";
    scratch.write("mine.toml", "");
    scratch.run(fit);
    scratch.run(&format!("{fit} --set server.hz=50"));
    let written = scratch.read("mine.toml");
    assert_says(&written, &["hz = 50"]);
    scratch.refuses("calibrate --server none --out mine.toml", &["would replace"]);
    for edited in [written.replace("hz = 50", "hz = 60"), format!("{written}# Checked.\n")] {
        scratch.write("mine.toml", &edited);
        scratch.refuses(fit, &["would replace"]);
        assert_eq!(scratch.read("mine.toml"), edited);
    }
    let check =
        "check demo --duration 1s --set warm-up=0s --despite-doubts --require stale_reads<=0 --junit checks.xml";
    scratch.run(check);
    scratch.run(check);
}

#[test]
fn a_second_process_is_kept_out_of_the_folder_until_the_first_has_gone() {
    let scratch = Scratch::with_small_workload();
    let first = format!("sweep {ENDLESS} --vary server.hz=10 --threads 1 --out out");
    let mut first = scratch.command(&first).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| scratch.path("out/runs").exists());
    let second = scratch.command("run small.toml --out out").output().unwrap();
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(second.status.code(), Some(2));
    assert_says(&String::from_utf8_lossy(&second.stderr), &["another ttlsim is writing"]);
    scratch.run("run small.toml --out out");
}

#[test]
fn a_job_summary_keeps_what_earlier_steps_wrote() {
    let scratch = Scratch::with_small_workload();
    scratch.write("summary.md", "Built in 3 s");
    for (status, term) in [(0, "stale_reads<=0"), (1, "stale_bytes_mean<=0")] {
        scratch.exits(status, &format!("check small.toml --require {term} --markdown summary.md"));
    }
    assert!(scratch.read("summary.md").starts_with("Built in 3 s\n\n### ttlsim check"));
    assert_says(&scratch.read("summary.md"), &["**Passed", "**Failed"]);
}
