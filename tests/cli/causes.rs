//! Each cause, with a workload that shows it and a neighbour that does not.

use serde_json::Value;

use crate::support::{Scratch, assert_says, number};

const HEALTHY: &str = "duration = '30s'
keys = [{ name = 'sessions', ttl = '10m', preload = 'steady', write-rate = 2, read-rate = 200 }]";

const DILUTED: &str = "duration = '1m'
warm-up = '30s'
keys = [
  { name = 'pages', ttl = '1s', value-size = '2kb', write-rate = 100 },
  { name = 'profiles', ttl = '1d', preload = 20000, preload-ages = 'spread' },
]";

const MIDNIGHT: &str = "duration = '40s'
clients.latency-window = '2s'
keys = [
  { name = 'daily', ttl = { deadline = '12s' }, preload = 200000 },
  { name = 'pages', db = 1, ttl = '1s', value-size = '20kb', write-rate = 300, read-rate = 1000 },
]";

const BIG_SETS: &str = "duration = '30s'
server.model = 'redis-5.0'
keys = [
  { name = 'big', type = 'set', elements = 1000000, value-size = 16, ttl = { uniform = ['5s', '20s'] }, preload = 30 },
  { name = 'small', population = 30, preload = 30, read-rate = 1000 },
]";

const EVICTING: &str = "duration = '10m'
warm-up = '5m'
server = { model = 'redis-5.0', maxmemory = '20mb', maxmemory-policy = 'volatile-lru' }
keys = [{ name = 'tok', value-size = 900, ttl = '7d', write-rate = 100 }]";

const NO_TTL_FILLS: &str = "duration = '20m'
server = { maxmemory = '10mb', maxmemory-policy = 'volatile-lru' }
keys = [
  { name = 'items', value-size = '1kb', ttl = '1m', write-rate = 50, preload = 'steady' },
  { name = 'tags', type = 'set', elements = 5, value-size = 40, write-rate = 50 },
]";

const CHURN: &str = "duration = '1m'
keys = [{ name = 'pages', value-size = 500, ttl = '10s', write-rate = 500, preload = 'steady' }]";

const EMPTIED: &str = "duration = '20s'
keys = [{ name = 'batch', ttl = { deadline = '1s' }, preload = 100000 }]";

const CARTS: &str = "duration = '40s'
server = { model = 'redis-8.8', cluster-enabled = true }
keys = [{ name = 'carts', type = 'hash', population = 2000, field-ttl = '2s', field-write-rate = 1000 }]";

/// What `run --format json` printed.
struct Verdict(Value);

impl Verdict {
    /// `changes` are as `--set` takes them, with spaces between.
    fn of(workload: &str, changes: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("w.toml", workload);
        let flags: String = changes.split_whitespace().map(|change| format!(" --set {change}")).collect();
        let printed = scratch.run(&format!("run w.toml --strategy combined --format json{flags}"));
        Self(serde_json::from_str(&printed.stdout).unwrap())
    }

    fn of_info(text: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("info.txt", text);
        Self(serde_json::from_str(&scratch.run("diagnose --info info.txt --format json").stdout).unwrap())
    }

    fn causes(&self) -> &[Value] {
        self.0["causes"].as_array().unwrap()
    }

    fn kinds(&self) -> Vec<&str> {
        self.causes().iter().map(|cause| cause["cause"].as_str().unwrap()).collect()
    }

    fn find(&self, kind: &str) -> Option<&Value> {
        self.causes().iter().find(|cause| cause["cause"] == kind)
    }

    #[track_caller]
    fn said(&self, kind: &str, part: &str) -> &str {
        self.find(kind).unwrap_or_else(|| panic!("no {kind} in {:#}", self.0["causes"]))[part].as_str().unwrap()
    }

    #[track_caller]
    fn opens_with(&self, kind: &str, family: Option<&str>) -> &Self {
        let first = self.causes().first().map(|cause| (cause["cause"].as_str().unwrap(), cause["family"].as_str()));
        assert_eq!(first, Some((kind, family)), "{:#}", self.0["causes"]);
        assert_says(self.0["verdict"].as_str().unwrap(), &[self.said(kind, "text"), self.said(kind, "remedy")]);
        self
    }

    #[track_caller]
    fn advises(&self, kind: &str, wanted: &str, unwanted: &str) -> &Self {
        let remedy = self.said(kind, "remedy").to_lowercase();
        assert!(remedy.contains(wanted) && !remedy.contains(unwanted), "{remedy}");
        self
    }

    #[track_caller]
    fn lacks(&self, kind: &str) -> &Self {
        assert_eq!(self.find(kind), None);
        self
    }

    #[track_caller]
    fn figure(&self, name: &str) -> f64 {
        self.0["runs"][0][name].as_f64().unwrap()
    }
}

/// For each cause, an input that shows it, and a change to that which does not.
enum Example {
    /// Both changes are as `--set` takes them.
    Run { workload: &'static str, with: &'static str, without: &'static str },
    /// A fixture of INFO, and a replacement in it.
    Info { file: &'static str, without: (&'static str, &'static str) },
    /// Only a live server shows it, so its example is in `src/report/diagnosis/tests.rs`.
    Live,
}

fn example(cause: &str) -> Example {
    let run = |workload, with, without| Example::Run { workload, with, without };
    match cause {
        "stale-keys" => run(DILUTED, "", "keys.pages.db=1 keys.pages.ttl=5s"),
        "stale-fields" => run(CARTS, "", "server.model=redis-7.4"),
        "storm" => run(MIDNIGHT, "", "keys.daily.ttl-jitter=25s"),
        "big-keys" => run(BIG_SETS, "", "server.lazyfree-lazy-expire=yes"),
        "rehash" => run(EMPTIED, "server.activerehashing=no", ""),
        "eviction" => run(EVICTING, "", "keys.tok.ttl=2m"),
        "writes-refused" => {
            run(CHURN, "server.maxmemory=2mb", "server.maxmemory=2mb server.maxmemory-policy=allkeys-lru")
        }
        "no-ttl-growth" => run(NO_TTL_FILLS, "duration=5m", "duration=5m keys.tags.population=1000"),
        "fragmentation" => {
            Example::Info { file: "fragmented.txt", without: ("used_memory_rss:", "used_memory_rss:41000000\nwas:") }
        }
        "client-buffers" => Example::Info {
            file: "managed-overhead.txt",
            without: ("used_memory_overhead:100", "used_memory_overhead:10"),
        },
        "growth" => Example::Info { file: "few-keys-grow.txt", without: ("used_memory:617", "used_memory:535") },
        "scripts" => Example::Info { file: "script-cache.txt", without: ("used_memory_", "was_") },
        "late-events" => Example::Live,
        "overload" => run(HEALTHY, "costs.command=500ms duration=2m", "costs.command=50us"),
        "cannot-tell" => run(HEALTHY, "keys.sessions.preload=100 keys.sessions.write-rate=0", ""),
        _ => panic!("`{cause}` has no example"),
    }
}

#[test]
fn every_cause_has_an_explanation_an_example_and_a_neighbour_that_does_not_show_it() {
    let listed = Scratch::new().run("list causes").stdout;
    let rows: Vec<_> = listed.lines().skip(3).filter(|line| !line.starts_with(' ') && !line.is_empty()).collect();
    assert!(rows.len() >= 12, "{listed}");
    for row in rows {
        let (cause, explanation) = row.split_once(' ').unwrap_or((row, ""));
        assert!(explanation.split_whitespace().count() > 8, "`{cause}` has no explanation");
        let [shown, neighbour] = match example(cause) {
            Example::Run { workload, with, without } => [with, without].map(|changes| Verdict::of(workload, changes)),
            Example::Live => continue,
            Example::Info { file, without } => {
                let text = Scratch::with_fixtures(&[&format!("info/{file}")]).read(file);
                [text.clone(), text.replace(without.0, without.1)].map(|text| Verdict::of_info(&text))
            }
        };
        assert!(!shown.said(cause, "text").is_empty() && shown.said(cause, "remedy").len() > 1);
        neighbour.lacks(cause);
    }
}

#[test]
fn an_all_clear_needs_a_run_that_could_have_shown_a_cause() {
    let healthy = Verdict::of(HEALTHY, "");
    assert_eq!(healthy.kinds(), [""; 0]);
    assert_says(healthy.0["verdict"].as_str().unwrap(), &["All clear"]);
    for (workload, changes) in [
        (HEALTHY, "keys.sessions.preload=0"),
        (HEALTHY, "keys.sessions.preload=100 keys.sessions.write-rate=0"),
        ("duration = '1s'", ""),
        (MIDNIGHT, "duration=10s keys.pages.value-size=10"),
    ] {
        let unsure = Verdict::of(workload, changes);
        let verdict = unsure.0["verdict"].as_str().unwrap();
        assert!(unsure.find("cannot-tell").is_some() && verdict.contains("Cannot tell"), "{changes}: {verdict}");
        assert!(["All clear", "keeps up", "no memory is held"].iter().all(|it| !verdict.contains(it)), "{verdict}");
    }
}

#[test]
fn stale_keys_among_long_lived_ones_are_mended_by_a_database_of_their_own() {
    Verdict::of(DILUTED, "").opens_with("stale-keys", Some("pages")).advises("stale-keys", "database", "shards");
    let tuned = Verdict::of(DILUTED, "server.hz=100 server.active-expire-effort=10 keys.pages.value-size=200kb");
    tuned.advises("stale-keys", "scan", "hz").advises("stale-keys", "scan", "effort");
}

#[test]
fn a_storm_is_laid_to_the_family_that_bursts_and_not_to_the_one_with_most_stale_bytes() {
    let storm = Verdict::of(MIDNIGHT, "");
    storm.opens_with("storm", Some("daily")).advises("storm", "add jitter", "effort").lacks("overload");
    assert!(storm.figure("request_p99_worst_us") > 10_000.0);
    Verdict::of(MIDNIGHT, "keys.daily.ttl-jitter=100ms").advises("storm", "widen", "add jitter");
}

#[test]
fn big_keys_are_mended_by_lazy_freeing() {
    let big = Verdict::of(BIG_SETS, "");
    big.opens_with("big-keys", Some("big")).advises("big-keys", "lazyfree-lazy-expire yes", "eviction");
    big.lacks("storm").lacks("overload");
    assert!(!big.0["verdict"].as_str().unwrap().contains("look clean"));
    let deleted =
        Verdict::of(BIG_SETS, "server.lazyfree-lazy-expire=yes keys.big.delete-rate=1 server.model=redis-7.2");
    deleted.advises("big-keys", "user-del", "lazy-expire");
}

#[test]
fn a_table_that_cannot_shrink_is_a_rehash() {
    Verdict::of(EMPTIED, "server.activerehashing=no").advises("rehash", "activerehashing yes", "background save");
    let forked = Verdict::of(EMPTIED, "events.save.action=bgsave events.save.for=1m");
    forked.advises("rehash", "background save", "activerehashing");
}

#[test]
fn a_table_that_grows_at_the_limit_is_the_cause_of_the_evictions_that_follow() {
    let nearly_full = "duration = '20s'
        server = { model = 'redis-5.0', maxmemory = '12400kb', maxmemory-policy = 'allkeys-lru' }
        keys = [{ name = 'items', value-size = 100, preload = 65000, write-rate = 50 }]";
    assert_eq!(Verdict::of(nearly_full, "").kinds()[..2], ["rehash", "eviction"]);
    let full = Verdict::of(nearly_full, "keys.items.preload=40000 keys.items.write-rate=2000 server.maxmemory=9mb");
    full.opens_with("eviction", Some("items")).lacks("rehash").lacks("no-ttl-growth");
}

#[test]
fn eviction_says_how_far_into_their_ttl_keys_go() {
    let evicting = Verdict::of(EVICTING, "");
    evicting.opens_with("eviction", Some("tok")).advises("eviction", "raise `maxmemory`, to about 63.", "policy");
    assert_says(evicting.said("eviction", "text"), &["go 3.", "min into a TTL of 7 d", "GiB more"]);
    assert!(!evicting.0["verdict"].as_str().unwrap().contains("no memory is held"));
}

#[test]
fn growth_with_no_ttl_ranks_before_the_refusals_and_evictions_that_it_brings() {
    let filled = Verdict::of(NO_TTL_FILLS, "");
    filled.opens_with("no-ttl-growth", Some("tags")).advises("writes-refused", "allkeys-lru", "that evicts");
    assert_eq!(filled.kinds()[..3], ["no-ttl-growth", "writes-refused", "eviction"]);
    Verdict::of(NO_TTL_FILLS, "warm-up=15m").opens_with("no-ttl-growth", Some("tags"));
    let early = Verdict::of(NO_TTL_FILLS, "duration=2m");
    assert_says(early.opens_with("no-ttl-growth", Some("tags")).said("no-ttl-growth", "text"), &["reach `maxmemory`"]);
}

#[test]
fn refused_writes_are_mended_by_a_policy_that_evicts() {
    let full = Verdict::of(CHURN, "server.maxmemory=2mb");
    full.opens_with("writes-refused", Some("pages")).advises("writes-refused", "that evicts", "allkeys");
    let switched = "server.maxmemory=2mb events.e.action=set events.e.at=30s events.e.setting=maxmemory-policy \
                    events.e.value=allkeys-lru";
    Verdict::of(CHURN, switched).advises("writes-refused", "raise `maxmemory`", "policy");
}

#[test]
fn a_server_that_falls_behind_or_a_long_pause_is_an_overload() {
    Verdict::of(HEALTHY, "costs.command=500ms duration=2m").opens_with("overload", None);
    let paused = Verdict::of(HEALTHY, "events.p.action=pause events.p.mode=all events.p.at=5s events.p.for=1s");
    paused.opens_with("overload", None).advises("overload", "pause", "shards");
}

#[test]
fn survivors_among_expired_keys_leave_fragmentation() {
    let mixed = "duration = '1m'
        keys = [{ name = 'mixed', value-size = 400, preload = 50000, ttl = { mix = [
          { weight = 9, ttl = { uniform = ['1s', '20s'] } }, { weight = 1, ttl = '1d' },
        ] } }]";
    let holed = Verdict::of(mixed, "");
    holed.opens_with("fragmentation", Some("mixed")).advises("fragmentation", "activedefrag yes", "cycle-min");
    Verdict::of(mixed, "server.activedefrag=yes").advises("fragmentation", "ignore-bytes", "activedefrag yes");
    Verdict::of(mixed, "server.activedefrag=yes server.active-defrag-ignore-bytes=1mb").lacks("fragmentation");
    let unseen = Verdict::of(mixed, "run.rss=no server.hz=500 server.active-expire-effort=10");
    assert_says(unseen.lacks("fragmentation").said("cannot-tell", "remedy"), &["run.rss"]);
}

#[test]
fn fields_stay_stale_where_a_tick_serves_one_slot() {
    let behind = Verdict::of(CARTS, "");
    behind.opens_with("stale-fields", Some("carts")).advises("stale-fields", "slots", "effort").lacks("no-ttl-growth");
    let both = Verdict::of(CARTS, "server.model=['redis-7.4','redis-8.8']");
    assert!(both.said("stale-fields", "text").starts_with("On redis-8.8: "));
    Verdict::of(CARTS, "server.model=redis-7.4").lacks("stale-fields").lacks("no-ttl-growth");
}

#[test]
fn maxmemory_needed_is_about_the_least_limit_whatever_limit_the_run_had() {
    let needed = Verdict::of(CHURN, "").figure("maxmemory_needed");
    for policy in ["noeviction", "allkeys-lru"] {
        let under = |share: f64| {
            Verdict::of(
                CHURN,
                &format!("server.maxmemory-policy={policy} server.maxmemory={}", (needed * share).ceil()),
            )
        };
        under(1.0).lacks("eviction").lacks("writes-refused");
        let short = under(0.97);
        assert!(short.figure("evicted_live") + short.figure("writes_refused") > 0.0, "{policy}");
        assert_eq!(short.figure("maxmemory_needed"), needed, "{policy}");
        assert_says(short.0["verdict"].as_str().unwrap(), &["keys need", "is for stale keys", "for the empty server"]);
    }
}

#[test]
fn a_sweep_over_the_limit_gives_every_run_the_same_need() {
    let scratch = Scratch::new();
    scratch.write("w.toml", CHURN);
    let printed = scratch.run("sweep w.toml --strategy combined --vary server.maxmemory=1mb,2mb,9mb --out out");
    let needs: Vec<f64> = scratch.records("out/summary.csv").iter().map(|it| number(it, "maxmemory_needed")).collect();
    assert_eq!(needs, [needs[2]; 3]);
    assert_says(&printed.stdout, &["change memory", "worst client p99", "the server refuses"]);
}
