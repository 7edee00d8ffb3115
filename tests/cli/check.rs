//! `check`.

use crate::support::{Scratch, assert_says, number};

const CHECK: &str = "check small.toml --baseline base.toml";

#[test]
fn it_passes_unchanged_and_names_the_measure_when_hz_is_lowered() {
    let scratch = Scratch::with_small_workload();
    scratch.run(&format!("{CHECK} --update"));
    assert_says(&scratch.run(&format!("{CHECK} --tolerance 0%")).stdout, &["Passed"]);
    let lowered = format!("{CHECK} --set server.hz=1");
    let failed = scratch.exits(1, &format!("{lowered} --junit junit.xml --markdown summary.md"));
    assert_says(&failed.stdout, &["FAIL small/redis-7.2/combined: stale_share is", "the baseline has"]);
    assert_says(&scratch.read("junit.xml"), &[r#"name="stale_share"><failure message="stale_share is"#]);
    assert_says(&scratch.read("summary.md"), &["**Failed:", "| stale_share |"]);
    scratch.run(&format!("{lowered} --tolerance 10000%"));
}

#[test]
fn what_is_missing_from_the_baseline_is_an_error_and_an_update_keeps_the_rest() {
    let scratch = Scratch::with_small_workload();
    scratch.write("other.toml", scratch.read("small.toml"));
    scratch.refuses(CHECK, &["base.toml", "no such baseline", "--update"]);
    scratch.refuses("check small.toml", &["nothing to check it against"]);
    scratch.run(&format!("{CHECK} --update"));
    scratch.refuses(&format!("{CHECK} other.toml"), &["no figures for `other/redis-7.2/combined`"]);
    scratch.refuses(&format!("{CHECK} --model redis-6.2"), &["no figures for `small/redis-6.2/combined`"]);
    scratch.run("check other.toml --baseline base.toml --update");
    scratch.run(&format!("{CHECK} other.toml"));
}

#[test]
fn a_baseline_is_read_as_windows_saves_it_and_refused_where_it_is_wrong() {
    let scratch = Scratch::with_small_workload();
    let with_line = |line: &str| format!("format = 1\n[runs.\"small/redis-7.2/combined\"]\n{line}\n");
    scratch.write("base.toml", format!("\u{feff}{}", with_line("Stale_Keys_Mean = 1").replace('\n', "\r\n")));
    assert_says(&scratch.exits(1, CHECK).stdout, &["the baseline has 1"]);
    for (text, phrases) in [
        (with_line("stale_key_mean = 1"), ["base.toml:3", "did you mean `stale_keys_mean`?"]),
        (with_line("stale_keys_mean = nan"), ["base.toml:3", "cannot be NaN"]),
        (with_line("stale_keys_mean = 1,5"), ["base.toml:3", "at `stale_keys_mean = 1,5`"]),
        (with_line("stale_share = { value = 0.1 }"), ["base.toml:3", "cannot be"]),
        (with_line("scale = 0"), ["base.toml:3", "cannot be 0"]),
        (with_line("release = '0.2.0'\nscale = 1"), ["base.toml", "no figures"]),
        (with_line(""), ["base.toml", "no figures"]),
        ("format = 3\nnew = 1".to_owned(), ["base.toml", "later release"]),
    ] {
        scratch.write("base.toml", text);
        scratch.refuses(CHECK, &phrases);
    }
}

#[test]
fn terms_hold_for_a_family_and_an_undefined_figure_fails() {
    let scratch = Scratch::with_small_workload();
    scratch.run("check small.toml --require keys.profiles.stale_bytes_mean<=0 --require request_p99_us<=1s");
    scratch.exits(1, "check small.toml --require keys.pages.stale_bytes_mean<=0");
    assert_says(&scratch.exits(1, "check small.toml --require hit_ratio>=0").stdout, &["is undefined"]);
    scratch.refuses("check small.toml --require keys.page.lag_p99_ms<=1", &["did you mean `pages`?"]);
}

#[test]
fn a_familys_name_stays_text_in_the_baseline_xml_and_markdown() {
    let scratch = Scratch::new();
    scratch.write("small.toml", "duration = '3s'\n[[keys]]\nname = '<script>\"&|'\nttl = '100ms'\nwrite-rate = 500");
    scratch.run(&format!("{CHECK} --update --gate all"));
    scratch.exits(1, &format!("{CHECK} --set server.hz=1 --junit junit.xml --markdown summary.md"));
    assert_says(&scratch.read("junit.xml"), &["keys.&lt;script&gt;&quot;&amp;|.lag_p99_ms"]);
    assert_says(&scratch.read("summary.md"), &["keys.&#60;script&#62;&#34;&#38;&#124;.lag_p99_ms"]);
}

fn failures(stdout: &str) -> Vec<&str> {
    stdout.lines().filter_map(|line| line.trim().strip_prefix("FAIL ")).collect()
}

#[test]
fn a_small_change_in_a_rate_passes_and_so_does_the_advice_of_tune() {
    let scratch = Scratch::with_small_workload();
    scratch.run(&format!("{CHECK} --update"));
    for rate in [297, 299, 301, 303] {
        scratch.run(&format!("{CHECK} --set keys.pages.write-rate={rate}"));
    }
    scratch.write("redis.conf", scratch.run("tune small.toml --format csv").stderr);
    assert_says(&scratch.run(&format!("{CHECK} --redis-conf redis.conf")).stdout, &["took hz"]);
}

#[test]
fn the_five_worst_failures_are_printed_in_human_units_and_the_json_has_all() {
    let scratch = Scratch::with_small_workload();
    scratch.run(&format!("{CHECK} --update --gate all"));
    let worse = format!("{CHECK} --set server.hz=1 --set server.maxmemory=2mb");
    let printed = scratch.exits(1, &worse).stdout;
    assert!(failures(&printed).len() == 5 && failures(&printed)[0].contains(": writes_refused is"), "{printed}");
    assert_says(&printed, &["The 5 worst follow", "%); the baseline has"]);
    let json: serde_json::Value =
        serde_json::from_str(&scratch.exits(1, &format!("{worse} --format json")).stdout).unwrap();
    assert!(json["checks"].as_array().unwrap().iter().filter(|check| check["passed"] == false).count() > 5);
}

#[test]
fn an_update_keeps_a_measure_that_was_added_and_a_floor_that_was_changed() {
    let scratch = Scratch::with_small_workload();
    scratch.refuses(&format!("{CHECK} --update --gate requests"), &["--gate requests", "--require"]);
    scratch.refuses(&format!("{CHECK} --update --gate keys.page.lag_p50_ms"), &["did you mean `pages`?"]);
    scratch.run(&format!("{CHECK} --update --gate keys.pages.lag_p50_ms"));
    scratch.write("base.toml", scratch.read("base.toml").replacen("floor = 0.01 ", "floor = 0.9 ", 1));
    scratch.run(&format!("{CHECK} --update --seed 2"));
    let printed = scratch.exits(1, &format!("{CHECK} --set server.hz=1")).stdout;
    assert!(printed.contains("keys.pages.lag_p50_ms is") && !printed.contains("stale_share"), "{printed}");
}

#[test]
fn an_update_keeps_comments() {
    let scratch = Scratch::with_small_workload();
    scratch.run(&format!("{CHECK} --update"));
    let commented = (scratch.read("base.toml") + "# At the end\n")
        .replacen("[runs.", "# Above a section\n[runs.", 1)
        .replacen("stale_share =", "# Above a line\nstale_share =", 1)
        .replacen("floor = 0.01 }", "floor = 0.01 } # Beside it", 1);
    scratch.write("base.toml", &commented);
    scratch.run(&format!("{CHECK} --update"));
    assert_eq!(scratch.read("base.toml"), commented);
}

#[test]
fn a_figure_that_has_become_empty_fails() {
    let scratch = Scratch::with_small_workload();
    scratch.run(&format!("{CHECK} --update"));
    let printed = scratch.exits(1, &format!("{CHECK} --set keys.pages.write-rate=0")).stdout;
    assert_says(&printed, &["request_p99_worst_us is undefined"]);
}

#[test]
fn a_run_that_has_not_settled_meets_no_term_and_gets_no_all_clear() {
    let scratch = Scratch::with_small_workload();
    let short = "--set keys.pages.ttl=1h";
    let term = format!("check small.toml {short} --require stale_bytes_mean<=1mb");
    assert_says(&scratch.exits(1, &term).stdout, &["on a run that cannot support it", "has not settled"]);
    assert_says(&scratch.run(&format!("{term} --despite-doubts")).stdout, &["no all-clear", "has not settled"]);
    scratch.run(&format!("check small.toml {short} --require stale_bytes_mean<=100gb"));
    scratch.run(&format!("{CHECK} --update"));
    assert_says(&scratch.exits(1, &format!("{CHECK} {short}")).stdout, &["the run is in doubt"]);
    scratch.run(&format!("{CHECK} {short} --update"));
    assert_says(&scratch.run(&format!("{CHECK} {short}")).stdout, &["no all-clear"]);
}

#[test]
fn a_baseline_is_checked_at_its_own_scale_and_one_with_none_exactly() {
    let scratch = Scratch::new();
    scratch.write("small.toml", "duration = '20m'\n[[keys]]\nttl = '2m'\npreload = 'steady'\nwrite-rate = 200");
    let scale_of = |flags: &str| {
        scratch.command(&format!("{CHECK} {flags} --out out")).output().unwrap();
        scratch.records("out/summary.csv")[0]["scale"].clone()
    };
    scratch.run(&format!("{CHECK} --update --scale 4"));
    assert_eq!(["", "--scale 1"].map(scale_of), ["4", "4"]);
    scratch.write("base.toml", scratch.read("base.toml").replace("scale = 4\n", ""));
    assert_eq!(scale_of("--scale 4"), "1");
}

#[test]
fn a_term_on_the_whole_runs_p99_warns_of_a_storm_that_the_worst_window_fails() {
    let scratch = Scratch::with_fixtures(&["cli/midnight.toml"]);
    let warned = scratch.run("check midnight.toml --require request_p99_us<=2ms").stderr;
    assert_says(&warned, &["the worst window would break it", "request_p99_worst_us<=2000"]);
    scratch.exits(1, "check midnight.toml --require request_p99_worst_us<=2ms");
    assert!(!scratch.run("check midnight.toml --require request_p99_us<=1s").stderr.contains("worst window"));
}

#[test]
fn a_term_on_a_time_passes_only_with_room_for_the_models_error() {
    let scratch = Scratch::with_fixtures(&["cli/midnight.toml"]);
    let storm = scratch.run("run midnight.toml --strategy combined --seeds 1 --out out").stdout;
    assert_says(&storm, &["on a real server"]);
    let run = scratch.records("out/summary.csv").remove(0);
    let check = |measure: &str, times: f64| {
        format!("check midnight.toml --seeds 1 --require {measure}<={}", number(&run, measure) * times)
    };
    for measure in ["request_p50_us", "time_at_limit_s", "lag_p99_ms"] {
        assert_says(&scratch.exits(1, &check(measure, 1.2)).stdout, &["which may be 25% off on a real server"]);
        scratch.run(&check(measure, 1.3));
    }
    // The time limit sets the longest cycle.
    scratch.exits(1, &check("cycle_max_us", 1.08));
    scratch.run(&check("cycle_max_us", 1.12));
    // The machine's speed does not decide how many keys go stale at once.
    scratch.run(&check("stale_bytes_peak", 1.01));
}
