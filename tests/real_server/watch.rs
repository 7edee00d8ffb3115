//! `watch` beside real servers, their troubles, and a real Prometheus. `scripts/diagnose/watch_trial.py` has the trial that takes minutes.

use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use redis::{Connection, InfoDict};
use serde_json::Value;

use crate::real_pair::Server;
use crate::support::{Scratch, assert_says};
use crate::watching::{Metrics, Watching, get, signal};

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/alerts/ttlsim.rules.yml");

struct Prometheus(Child);

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn ask<T: redis::FromRedisValue>(connection: &mut Connection, line: &str) -> T {
    let words: Vec<&str> = line.split(' ').collect();
    redis::cmd(words[0]).arg(&words[1..]).query(connection).unwrap()
}

fn send(connection: &mut Connection, line: &str) {
    ask::<redis::Value>(connection, line);
}

fn watch_of(scratch: &Scratch, server: &Server, flags: &str) -> Watching {
    Watching::start(scratch, &format!("--url 127.0.0.1:{} --watch 3s {flags}", server.port))
}

fn with_series(watch: &Watching, series: &str) -> Metrics {
    watch.wait_for(series, || Some(watch.metrics()).filter(|metrics| metrics.contains_key(series)))
}

#[track_caller]
fn goes_down_and_up(watch: &Watching, fault: impl FnOnce(), mend: impl FnOnce()) {
    let is = |up: f64| {
        watch.wait_for(&format!("ttlsim_up is {up}"), || Some(watch.metrics()).filter(|it| it["ttlsim_up"] == up))
    };
    let start = Instant::now();
    fault();
    assert_eq!(is(0.0).len(), 2, "only the counter is still known");
    assert!(start.elapsed().as_secs() < 30);
    mend();
    is(1.0);
}

#[test]
fn prometheus_scrapes_a_leak_and_its_alert_fires() {
    let (scratch, server) = (Scratch::new(), Server::start("maxmemory 200mb"));
    let (mut connection, (_leaking, stopped)) = (server.connect(), mpsc::channel::<()>());
    send(&mut connection, "SET \"}\\<script>:1 x");
    std::thread::spawn(move || {
        let goes_on = |_: &u64| stopped.recv_timeout(Duration::from_millis(20)) == Err(mpsc::RecvTimeoutError::Timeout);
        (1_000_000..).take_while(goes_on).try_for_each(|key| {
            redis::cmd("SET").arg(format!("job:{key}")).arg(&[0_u8; 4000][..]).exec(&mut connection)
        })
    });
    let watch = watch_of(&scratch, &server, "--history kept --show-names");
    let scrape = format!("{{job_name: ttlsim, static_configs: [{{targets: ['{}']}}]}}", watch.address);
    scratch.write("prometheus.yml", format!("{{global: {{scrape_interval: 1s, evaluation_interval: 1s}}, rule_files: ['{RULES}'], scrape_configs: [{scrape}]}}"));
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut command = Command::new("prometheus");
    command.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--log.level=error",
        "--web.listen-address",
        &address,
    ]);
    let _prometheus = Prometheus(command.current_dir(scratch.path("")).spawn().expect("install Debian's prometheus"));
    watch.wait_for("the alert fires", || {
        let answer: Value = serde_json::from_str(&get(&address, "/api/v1/alerts")?).ok()?;
        let is_it =
            |alert: &Value| alert["labels"]["alertname"] == "TtlsimMemoryFullSoon" && alert["state"] == "firing";
        answer["data"]["alerts"].as_array()?.iter().any(is_it).then_some(())
    });
    assert_eq!(watch.metrics()[r#"ttlsim_cause{cause="no-ttl-growth",prefix="job:*",severity="urgent"}"#], 1.0);
    assert_says(&watch.log(), &["begins [no-ttl-growth] in `job:*` (urgent)"]);
    let (page, text) = (watch.get("/"), watch.get("/metrics"));
    assert!(
        page.contains("<svg") && page.contains("&lt;script") && !page.contains("<script") && text.contains("<script"),
        "{text}"
    );
    let mut promtool = Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    promtool.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    assert!(promtool.wait().unwrap().success());

    // While the watch has the file.
    let report: Value = serde_json::from_str(&scratch.run("diagnose --history kept --format json").stdout).unwrap();
    assert_eq!(
        (&report["causes"][0]["cause"], &report["causes"][0]["family"]),
        (&"no-ttl-growth".into(), &"job:*".into())
    );
    let other = Server::start("");
    scratch.refuses(&format!("diagnose --url 127.0.0.1:{} --history kept", other.port), &["another server"]);
}

#[test]
fn it_outlives_a_hang_a_new_password_and_a_restart() {
    let (scratch, server) = (Scratch::new(), Server::start("requirepass first-secret"));
    let mut connection = server.connect();
    send(&mut connection, "AUTH first-secret");
    send(&mut connection, "SET user:1 x");
    scratch.write("password", "first-secret\r\n");
    let watch = watch_of(&scratch, &server, "--history kept --password-file password");
    with_series(&watch, "ttlsim_used_bytes");
    let process = ask::<InfoDict>(&mut connection, "INFO server").get("process_id").unwrap();
    goes_down_and_up(&watch, || signal(process, "STOP"), || signal(process, "CONT"));
    let change = || {
        ["CONFIG SET requirepass second-secret", "CLIENT KILL TYPE normal"]
            .into_iter()
            .for_each(|it| send(&mut connection, it))
    };
    goes_down_and_up(&watch, change, || {
        watch.wait_for_line("refused the user or password");
        scratch.write("password", "second-secret");
    });
    let (port, mut again) = (server.port, None);
    goes_down_and_up(&watch, || drop(server), || again = Some(Server::start(&format!("port {port}"))));
    watch.wait_for_line("has restarted");
    with_series(&watch, "ttlsim_used_bytes");
    assert!(![watch.log(), watch.get("/"), scratch.read("kept")].concat().contains("-secret"));
    assert!(!watch.log().contains("begins"), "{}", watch.log());
    watch.terminate();
    assert_says(&scratch.run("diagnose --history kept").stdout, &["a restart"]);
}

#[test]
fn a_full_disk_and_a_kill_leave_every_record_and_the_next_watch_goes_on() {
    let (scratch, server) = (Scratch::new(), Server::start(""));
    // A limit on a file's size fails a write half-way, as a full disk does. It is in blocks of 512 bytes.
    let line = format!(
        "trap '' XFSZ; ulimit -f 14; exec \"$0\" watch --url 127.0.0.1:{} --watch 1s --listen 0 --history kept",
        server.port
    );
    let mut limited = Command::new("sh");
    limited.args(["-c", &line, env!("CARGO_BIN_EXE_ttlsim")]).current_dir(scratch.path(""));
    let watch = Watching::of(limited);
    watch.wait_for_line("Records are held until there is room");
    assert_eq!(watch.metrics()["ttlsim_up"], 1.0);
    drop(watch);
    let before = scratch.read("kept");
    assert!(before.lines().count() > 1 && before.ends_with('\n'));

    // The same server by another name.
    let watch = Watching::start(&scratch, &format!("--url localhost:{} --history kept", server.port));
    watch.wait_for("it appends", || (scratch.read("kept").len() > before.len()).then_some(()));
    watch.terminate();
    assert!(scratch.read("kept").starts_with(&before));
    scratch.run("diagnose --history kept");
}

#[test]
fn reclaiming_frees_stale_keys_with_only_the_commands_of_a_diagnosis() {
    let (scratch, server) = (Scratch::new(), Server::start("hz 1"));
    let mut connection = server.connect();
    let mut fill = |prefix: &str, keys: u64, size: usize, ttl: &str| {
        let script = format!(
            "for key = 1, {keys} do redis.call('SET', '{prefix}' .. key, string.rep('v', {size}), 'PX', {ttl}) end"
        );
        redis::cmd("EVAL").arg(script).arg(0).exec(&mut connection).unwrap();
    };
    fill("user:", 30_000, 10, "900000 + key * 5000");
    let watch = watch_of(&scratch, &server, "--reclaim");
    with_series(&watch, "ttlsim_used_bytes");
    fill("page:", 2000, 4000, "100");
    send(&mut connection, "CONFIG RESETSTAT");
    watch.wait_for("most are freed", || (watch.metrics()["ttlsim_probe_deleted_keys_total"] > 1500.0).then_some(()));
    let stats: InfoDict = ask(&mut connection, "INFO commandstats");
    let sent = Vec::from_iter(stats.keys().filter_map(|name| name.strip_prefix("cmdstat_")?.split('|').next()));
    assert!(
        sent.iter().all(|name| ["config", "info", "scan", "pttl", "type", "memory", "object"].contains(name)),
        "{sent:?}"
    );
}

#[test]
fn it_follows_a_cluster_that_gains_a_primary_and_fails_over() {
    let start = || {
        // Its own port may be too high to have another 10,000 above it.
        let bus = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        (Server::start(&format!("cluster-enabled yes\ncluster-port {bus}\ncluster-announce-ip 127.0.0.1")), bus)
    };
    let (scratch, [first, second, replica]) = (Scratch::new(), [start(), start(), start()]);
    let (mut to_first, mut to_second, mut to_replica) = (first.0.connect(), second.0.connect(), replica.0.connect());
    let up = |server: &Server| format!("ttlsim_up{{node=\"127.0.0.1:{}\"}}", server.port);
    send(&mut to_first, "CLUSTER ADDSLOTSRANGE 0 8191");
    let watch = watch_of(&scratch, &first.0, "--cluster --history kept");
    with_series(&watch, &up(&first.0));
    send(&mut to_second, "CLUSTER ADDSLOTSRANGE 8192 16383");
    for connection in [&mut to_second, &mut to_replica] {
        send(connection, &format!("CLUSTER MEET 127.0.0.1 {} {}", first.0.port, first.1));
    }
    let id: String = ask(&mut to_first, "CLUSTER MYID");
    watch.wait_for("they have met", || {
        ask::<String>(&mut replica.0.connect(), "CLUSTER NODES").contains(&id).then_some(())
    });
    send(&mut to_replica, &format!("CLUSTER REPLICATE {id}"));
    with_series(&watch, &format!("ttlsim_used_bytes{{node=\"127.0.0.1:{}\"}}", second.0.port));

    // It is the node that the user named that fails.
    let lost = up(&first.0);
    drop(first);
    send(&mut to_replica, "CLUSTER FAILOVER TAKEOVER");
    let ups = [lost, up(&second.0), up(&replica.0)];
    let are = |metrics: Metrics| ups.each_ref().map(|series| metrics.get(series).copied());
    watch.wait_for("the new primary is watched", || {
        (are(watch.metrics()) == [Some(0.0), Some(1.0), Some(1.0)]).then_some(())
    });
    watch.terminate();
    assert_says(&scratch.read("kept"), &[&format!(":{}\"", second.0.port), &format!(":{}\"", replica.0.port)]);
    // They have no keys, so each has the same doubt.
    assert_says(&scratch.run("diagnose --history kept").stdout, &["3 of 3 primaries"]);
}
