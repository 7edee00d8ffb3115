//! Help, listings, bad input, and what happens when the surroundings fail.

use crate::support::{Scratch, assert_says};

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let scratch = Scratch::new();
    assert_says(&scratch.run("--help").stdout, &["Examples:", "Exit status"]);
    assert_says(&scratch.run("completions bash").stdout, &["--strategy"]);
}

#[test]
fn each_command_has_a_man_page_and_one_screen_of_help_with_an_example() {
    const SCREEN_LINES: usize = 55;
    let scratch = Scratch::new();
    let pages = scratch.run("manual").stdout;
    assert!(pages.starts_with("ttlsim\n") && pages.contains("ttlsim-diagnose\n"), "{pages}");
    for page in pages.lines() {
        assert_says(&scratch.run(&format!("manual {page}")).stdout, &[".SH EXAMPLES"]);
        let help = scratch.run(&format!("{} --help", page.trim_start_matches("ttlsim").trim_start_matches('-'))).stdout;
        assert!(help.contains("Example") && help.lines().count() <= SCREEN_LINES, "{help}");
    }
    let help = scratch.run("run --help").stdout;
    let (usual, rare) = help.split_once("Rarely needed:").unwrap();
    assert!(usual.contains("--snapshot <") && rare.contains("--threads"), "{help}");
}

#[test]
fn the_reference_is_current() {
    let is_current = Scratch::new().run("manual reference").stdout == include_str!("../../docs/reference.md");
    assert!(is_current, "write it again: ttlsim manual reference > docs/reference.md");
}

#[test]
fn bad_input_gets_its_place_its_value_and_a_fix() {
    let scratch = Scratch::new();
    scratch.write("typo.toml", "[server]\n\nhzz = 10\n");
    scratch.refuses("run typo.toml", &["typo.toml:3", "`hzz`", "did you mean `hz`?"]);
    scratch.refuses("run mass-expirey", &["did you mean `mass-expiry`?"]);
    scratch.refuses("run --set server.hz=0", &["--set server.hz=0", "from 1 to 500"]);
    scratch.refuses("run --duration 10", &["--duration", "has no unit"]);
    scratch.refuses("run --seeds -1", &["--seeds", "out of range"]);
    assert!(!scratch.path("results").exists());
}

#[test]
fn a_workload_with_no_subcommand_gets_the_command_that_runs_it() {
    let scratch = Scratch::with_small_workload();
    scratch.refuses("small.toml --seeds 2", &["ttlsim run small.toml --seeds 2"]);
    scratch.refuses("mass-expiry", &["ttlsim run mass-expiry"]);
    scratch.refuses("swep", &["similar subcommand exists: 'sweep'"]);
}

#[test]
fn a_printed_command_works_when_a_name_opens_with_a_dash() {
    let scratch = Scratch::new();
    scratch.write("t.log", "1.000000 [0 127.0.0.1:1] \"set\" \"k\" \"v\" \"ex\" \"1\"\n");
    let printed = scratch.run("fit --trace t.log --out=-mine.toml").stdout;
    scratch.run(printed.lines().find_map(|line| line.trim().strip_prefix("ttlsim ")).unwrap());
}

#[test]
fn list_explains_workloads_strategies_models_and_measures() {
    let listed = Scratch::new().run("list").stdout;
    assert_says(
        &listed,
        &["mass-expiry", "timer-wheel", "valkey-9.1", "stale_reads Reads that were served an expired"],
    );
    assert!(listed.lines().all(|line| line.chars().count() <= 100));
}

#[test]
fn a_run_too_large_for_memory_is_refused_with_its_estimate() {
    let scratch = Scratch::with_small_workload();
    scratch.refuses(
        "run small.toml --scale 1 --set keys.profiles.preload=1e13",
        &["needs about", "TiB of memory", "shards"],
    );
    assert!(!scratch.path("results").exists());
}

#[test]
fn the_users_own_workload_is_never_replaced() {
    let scratch = Scratch::new();
    scratch.write("workload.toml", "duration = '1s'");
    scratch.refuses("run workload.toml --out .", &["ttlsim did not write", "--out"]);
    assert_eq!(scratch.read("workload.toml"), "duration = '1s'");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::with_small_workload();
    for arguments in ["list", "completions zsh", "run small.toml"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = scratch.command(arguments).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert!(status.success(), "{arguments}");
    }
    assert_eq!(scratch.records("results/small/summary.csv").len(), 3);
}

#[cfg(unix)]
mod failures {
    use std::collections::BTreeMap;
    use std::process::{Command, Stdio};

    use crate::support::{Printed, Scratch, assert_says, wait_until};

    /// Every entry of `out`; a leftover staging folder has no bytes.
    fn contents(scratch: &Scratch) -> BTreeMap<std::path::PathBuf, Option<Vec<u8>>> {
        let paths = std::fs::read_dir(scratch.path("out")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
    }

    #[test]
    fn a_write_that_fails_as_on_a_full_disk_leaves_earlier_results_whole() {
        let scratch = Scratch::with_small_workload();
        scratch.run("run small.toml --out out");
        let earlier = contents(&scratch);
        // In blocks: the first stops the time series, the second lets the CSV files through and stops a plot.
        for (limit, file) in [(1, "timeseries.csv"), (16, ".png")] {
            let script = format!("trap '' XFSZ; ulimit -f {limit}; exec \"$0\" \"$@\"");
            let mut command = Command::new("sh");
            command.args(["-c", &script, env!("CARGO_BIN_EXE_ttlsim")]).current_dir(scratch.path(""));
            command.args("run small.toml --out out --seed 2 --strategy lazy --set sample-every=500ms".split(' '));
            assert_says(&Printed::expecting(2, command.output().unwrap()).stderr, &["cannot write", file]);
            assert!(contents(&scratch) == earlier);
        }
    }

    #[test]
    fn an_interruption_while_writing_leaves_earlier_results_whole() {
        let scratch = Scratch::with_small_workload();
        scratch.run("run small.toml --out out");
        let earlier = contents(&scratch);
        let mut long = scratch.command("run small.toml --out out --duration 100s --set sample-every=1ms");
        let child = long.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| std::fs::read_dir(scratch.path("out")).unwrap().flatten().any(|entry| entry.path().is_dir()));
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        assert_says(&Printed::expecting(130, child.wait_with_output().unwrap()).stderr, &["interrupted"]);
        assert!(contents(&scratch) == earlier);
    }
}
