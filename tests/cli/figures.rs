//! Figures and verdicts that are right with no setting made: peaks, miniatures, runs that are too short, and holes.

use serde_json::Value;

use crate::support::{Scratch, assert_says, number};

const MIB: f64 = 1_048_576.0;

/// The figures of a miniature that have a stated error.
pub const TOLERANCES: [(&str, f64); 12] = [
    ("stale_bytes_mean", 0.05),
    ("used_memory_mean", 0.05),
    ("hit_ratio", 0.05),
    ("evicted_keys", 0.05),
    ("writes_refused", 0.05),
    ("stale_fields_mean", 0.05),
    ("rss_mean", 0.05),
    ("stale_bytes_peak", 0.15),
    ("used_memory_peak", 0.15),
    ("cycle_cpu_share", 0.15),
    ("request_p99_us", 0.15),
    ("request_p99_worst_us", 0.15),
];

/// What `run` printed as JSON, under the real cycle.
pub struct Results(Value);

impl Results {
    pub fn of(scratch: &Scratch, arguments: &str) -> Self {
        let printed = scratch.run(&format!("run {arguments} --strategy combined --format json --out out"));
        Self(serde_json::from_str(&printed.stdout).unwrap())
    }

    fn of_fixture(name: &str, flags: &str) -> Self {
        Self::of(&fixture(name), &format!("{name}.toml {flags}"))
    }

    pub fn figure(&self, name: &str) -> Option<f64> {
        self.0["runs"][0][name].as_f64()
    }

    pub fn causes(&self) -> Vec<&str> {
        self.0["causes"].as_array().unwrap().iter().map(|cause| cause["cause"].as_str().unwrap()).collect()
    }

    pub fn has(&self, cause: &str) -> bool {
        self.causes().contains(&cause)
    }

    /// Whether a miniature's figure is empty, or within its stated error or its tolerance.
    pub fn is_true_to(&self, name: &str, truth: f64) -> bool {
        let notes = self.0["notes"].to_string();
        let stated = notes
            .split_once("second scale:")
            .and_then(|(_, list)| list.split_once(&format!(" {name} "))?.1.split_once('%')?.0.parse::<f64>().ok());
        let tolerance = TOLERANCES.iter().find(|it| it.0 == name).unwrap().1;
        self.figure(name)
            .is_none_or(|figure| (figure - truth).abs() <= truth * tolerance.max(stated.unwrap_or(0.0) / 100.0))
    }

    fn verdict(&self) -> &str {
        self.0["verdict"].as_str().unwrap()
    }
}

fn fixture(name: &str) -> Scratch {
    Scratch::with_fixtures(&[&format!("figures/{name}.toml")])
}

fn highest(scratch: &Scratch, file: &str, column: &str) -> f64 {
    scratch.records(file).iter().map(|record| number(record, column)).fold(0.0, f64::max)
}

#[test]
fn a_spike_between_samples_is_the_peak_and_fails_a_term() {
    let scratch = fixture("spike-between-samples");
    let peak = Results::of(&scratch, "spike-between-samples.toml").figure("used_memory_peak").unwrap();
    assert_eq!((peak / MIB).round(), 135.0);
    assert!(highest(&scratch, "out/timeseries.csv", "used_memory") < 10.0 * MIB);
    assert_eq!(highest(&scratch, "out/timeseries.csv", "used_memory_peak"), peak);
    assert!(scratch.read("out/memory.svg").contains("peak between samples"));
    scratch.exits(1, "check spike-between-samples.toml --require used_memory_peak<=20mb");
}

#[test]
fn a_storm_between_samples_is_the_peak_of_its_family() {
    let scratch = fixture("storm-between-samples");
    let peak = Results::of(&scratch, "storm-between-samples.toml").figure("stale_bytes_peak").unwrap();
    // Until the next tick all 100,000 keys are stale, each with a value of 2,560 bytes.
    assert!((2560e5..2700e5).contains(&peak), "{peak}");
    for file in ["out/families.csv", "out/timeseries.csv"] {
        assert_eq!(highest(&scratch, file, "stale_bytes_peak"), peak, "{file}");
    }
}

#[test]
fn peaks_are_those_of_a_sample_each_millisecond_whatever_the_interval() {
    let scratch = Scratch::new();
    scratch.write(
        "w.toml",
        "duration = '30s'
        warm-up = '3500ms'
        keys = [
          { name = 'a', ttl = { uniform = ['1ms', '9s'] }, preload = 9000, write-rate = 900, read-rate = 3000, delete-rate = 300 },
          { name = 'b', ttl = { deadline = '7s', every = '7s' }, value-size = '1kb', write-rate = 400 },
        ]",
    );
    let peaks = |every: &str| {
        let results = Results::of(&scratch, &format!("w.toml --set sample-every={every}"));
        ["used_memory_peak", "stale_bytes_peak", "maxmemory_for_stale"].map(|name| results.figure(name).unwrap())
    };
    assert_eq!(peaks("11s"), peaks("1ms"));
    let samples = scratch.records("out/timeseries.csv");
    for column in ["used_memory", "stale_bytes"] {
        let sampled = samples[3500..].iter().map(|sample| number(sample, column)).fold(0.0, f64::max);
        let peak = highest(&scratch, "out/summary.csv", &format!("{column}_peak"));
        assert!((sampled..sampled * 1.002).contains(&peak), "{column}: {peak} for {sampled}");
    }
}

#[test]
fn a_leak_is_found_on_every_seed_of_a_miniature() {
    for seed in 1..=4 {
        let results = Results::of_fixture("leak-in-miniature", &format!("--scale 64 --seed {seed}"));
        assert!(results.has("no-ttl-growth"), "seed {seed}: {}", results.verdict());
    }
}

#[test]
fn a_miniatures_worst_p99_and_peak_are_within_their_stated_errors_or_empty() {
    for (name, figure) in [("p99-in-miniature", "request_p99_worst_us"), ("peak-in-miniature", "used_memory_peak")] {
        let [exact, scaled] = ["--scale 1", "--scale 32"].map(|flags| Results::of_fixture(name, flags));
        let truth = exact.figure(figure).unwrap();
        assert!(scaled.is_true_to(figure, truth), "{figure}: {:?} for {truth}", scaled.figure(figure));
    }
}

#[test]
fn a_short_run_names_the_cause_that_it_settles_into() {
    let slow = Results::of_fixture("slow-to-settle", "");
    assert_eq!(slow.causes(), ["stale-keys"]);
    assert_says(slow.verdict(), &["hold 18", "MiB", "once they have piled up", "`tokens`"]);
    let limit = "--set keys.a.write-rate=100 --set server.maxmemory=1gb --set server.maxmemory-policy=allkeys-lru";
    assert_eq!(Results::of_fixture("wave-and-long-ttl", limit).causes(), ["eviction"]);
}

#[test]
fn keys_that_are_always_written_again_are_all_clear_once_the_run_outlasts_their_ttl() {
    assert_eq!(Results::of_fixture("always-rewritten", "").causes(), [""; 0]);
    assert_eq!(Results::of_fixture("always-rewritten", "--duration 30s").causes(), ["cannot-tell"]);
}

#[test]
fn sizes_that_shift_are_fragmentation_and_steady_ones_are_not_followed() {
    let shifted = Results::of_fixture("sizes-shift", "");
    assert_eq!(shifted.causes()[0], "fragmentation");
    let (_, rest) = shifted.verdict().split_once("uses 201 MiB and keeps ").unwrap();
    let resident: f64 = rest.split_once(" MiB resident").unwrap().0.parse().unwrap();
    // Which slabs the last keys lie in is a matter of the draws.
    assert!((resident - 301.0).abs() <= 3.0, "{resident}");
    assert_eq!(Results::of_fixture("sizes-shift", "--set keys.old.preload=0 --duration 3m").figure("rss_mean"), None);
}

#[test]
fn a_trace_whose_keys_leave_holes_is_played_again_for_its_rss() {
    let row = |key: u32| {
        format!("{},set,k{key},400,{}\n", f64::from(key) / 1e4, if key.is_multiple_of(10) { 9000 } else { 10 })
    };
    let scratch = Scratch::new();
    scratch.write("t.csv", format!("time,op,key,size,ttl\n{}", (0..50_000).map(row).collect::<String>()));
    assert!(Results::of(&scratch, "--trace t.csv --duration 1m").has("fragmentation"));
}

#[test]
fn a_wave_beside_a_long_ttl_gets_a_round_duration() {
    let results = Results::of_fixture("wave-and-long-ttl", "");
    let (_, flags) = results.0["warnings"][0].as_str().unwrap().split_once("--duration ").unwrap();
    let (duration, warm_up) = flags.split_once(" --set warm-up=").unwrap();
    let days = |time: &str| time.strip_suffix('d').and_then(|days| days.parse::<u32>().ok());
    assert!(days(warm_up) > Some(30) && days(duration) > days(warm_up), "{flags}");
}

fn of_keys(keys: &str, flags: &str) -> Results {
    let scratch = Scratch::new();
    scratch.write("w.toml", format!("keys = [{{ name = 'cache', ttl = '10s', write-rate = 20 }}, {keys}]"));
    Results::of(&scratch, &format!("w.toml {flags}"))
}

#[test]
fn a_leak_in_batches_is_found_wherever_the_run_ends_and_batches_of_the_same_names_are_none() {
    let hourly = "write-rate = { phases = [{ for = '50m', rate = 0 }, { for = '1m', rate = 200 }, { for = '9m', rate = 0 }], repeat = true }";
    for flags in ["--duration 30m", "--duration 100m", "--duration 160m --set warm-up=55m"] {
        let results = of_keys(&format!("{{ name = 'jobs', {hourly} }}"), flags);
        assert!(results.has("no-ttl-growth"), "{flags}: {}", results.verdict());
    }
    assert_eq!(
        of_keys(&format!("{{ name = 'jobs', population = 500, {hourly} }}"), "--duration 160m").causes(),
        [""; 0]
    );
}

#[test]
fn a_leak_beside_renewals_or_deletes_is_found_on_every_seed_of_a_miniature() {
    let ttl = "ttl = { mix = [{ ttl = '10s', weight = 9 }, { ttl = 'none' }] }";
    for removal in ["read-rate = 250, renew-on-read = true", "delete-rate = 250"] {
        for seed in 1..=3 {
            let keys = format!("{{ name = 'leak', value-size = '1kb', write-rate = 50, {ttl}, {removal} }}");
            let results = of_keys(&keys, &format!("--duration 30m --scale 16 --seed {seed}"));
            assert!(results.has("no-ttl-growth"), "{removal}, seed {seed}: {}", results.verdict());
        }
    }
}

#[test]
fn large_strings_are_big_keys_although_they_are_quick_to_free() {
    let reports = |size: &str| format!("{{ name = 'report', value-size = '{size}', ttl = '60s', write-rate = 0.2 }}");
    assert!(of_keys(&reports("5mb"), "--duration 10m").has("big-keys"));
    assert!(!of_keys(&reports("500kb"), "--duration 10m").has("big-keys"));
}

#[test]
fn a_run_that_ends_as_a_storm_begins_is_no_all_clear() {
    let results = of_keys("{ name = 'batch', ttl = { deadline = '20s' }, preload = 30000 }", "--duration 20001ms");
    assert_says(results.verdict(), &["the run ends too soon to show it"]);
}

#[test]
fn the_least_limit_of_a_leak_is_a_lower_bound_and_its_line_takes_in_the_empty_server() {
    let scratch = Scratch::new();
    scratch.write("w.toml", "duration = '5m'\nkeys = [{ name = 'leak', write-rate = 20 }]");
    let printed =
        scratch.run("tune w.toml --least server.maxmemory=100kb..9mb --require writes_refused<=0 --format json");
    let printed: Value = serde_json::from_str(&printed.stdout).unwrap();
    assert_says(&printed["warnings"].to_string(), &["only a lower bound"]);
    let line = printed["advice"][0].as_str().unwrap();
    let kib: f64 = line.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap();
    // 6,000 keys of about 190 bytes, and 1.2 MB.
    assert!((2200.0..2700.0).contains(&kib), "{line}");
}

#[test]
fn renewals_far_closer_together_than_new_names_are_preloaded_at_once() {
    let keys = "{ name = 'old', ttl = '1m', preload = 'steady', write-rate = 1e-15, used-for = '1s', read-rate = 9000, renew-on-read = true }";
    assert!(of_keys(keys, "--duration 2s").figure("keys_mean") < Some(50.0));
}
