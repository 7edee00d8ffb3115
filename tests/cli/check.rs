//! `check`.

use crate::support::{Scratch, assert_says};

const CHECK: &str = "check small.toml --baseline base.toml";

#[test]
fn it_passes_unchanged_and_names_the_measure_when_hz_is_lowered() {
    let scratch = Scratch::with_small_workload();
    scratch.run(&format!("{CHECK} --update"));
    assert_says(&scratch.run(&format!("{CHECK} --tolerance 0%")).stdout, &["Passed"]);
    let lowered = format!("{CHECK} --set server.hz=1");
    let failed = scratch.exits(1, &format!("{lowered} --junit junit.xml --markdown summary.md"));
    assert_says(&failed.stdout, &["FAIL small/redis-7.2/combined: stale_bytes_mean is", "the baseline has"]);
    assert_says(&scratch.read("junit.xml"), &[r#"name="stale_bytes_mean"><failure message="stale_bytes_mean is"#]);
    assert_says(&scratch.read("summary.md"), &["**Failed:", "| stale_bytes_mean |"]);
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
        (with_line(""), ["base.toml", "no figures"]),
        ("format = 2\nnew = 1".to_owned(), ["base.toml", "later release"]),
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
    scratch.run(&format!("{CHECK} --update"));
    scratch.exits(1, &format!("{CHECK} --set server.hz=1 --junit junit.xml --markdown summary.md"));
    assert_says(&scratch.read("junit.xml"), &["keys.&lt;script&gt;&quot;&amp;|.stale_keys_mean"]);
    assert_says(&scratch.read("summary.md"), &["keys.&#60;script&#62;&#34;&#38;&#124;.stale_keys_mean"]);
}
