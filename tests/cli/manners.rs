//! Help, listings, bad input, and what happens when the surroundings fail.

use crate::support::{Scratch, assert_says};

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let scratch = Scratch::new();
    assert_says(&scratch.run("--help").stdout, &["Examples:", "Exit status"]);
    assert_says(&scratch.run("completions bash").stdout, &["--strategy"]);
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
