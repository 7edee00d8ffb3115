//! Servers in trouble, and what the probe does to them.

use super::*;

fn with_stale_keys(settings: &str, prefix: &str) -> (Server, Connection, f64) {
    let (server, mut connection) = with_long_lived_keys(&format!("hz 1\n{settings}"));
    let before = used(&mut connection);
    fill(&mut connection, prefix, 1500, 8000, |_| 300);
    std::thread::sleep(Duration::from_millis(400));
    let truth = used(&mut connection) - before;
    (server, connection, truth)
}

fn stale_bytes(report: &Value) -> f64 {
    report["now"]["stale_bytes"].as_f64().unwrap_or_else(|| panic!("{report}"))
}

#[test]
fn a_server_over_its_limit_is_sampled_and_refuses_nothing() {
    let (server, mut connection, truth) = with_stale_keys("", "page:");
    send(&mut connection, "CONFIG SET maxmemory 2mb");
    assert_near(stale_bytes(&diagnose("", &server).0), truth, 0.2);
    assert!(!info(&mut connection, "errorstats").contains_key(&"errorstat_OOM"));
}

#[test]
fn the_evictions_that_it_causes_on_an_idle_cache_are_not_the_servers() {
    let (server, mut connection) = with_long_lived_keys("maxmemory-policy allkeys-lru");
    info(&mut connection, "commandstats");
    let limit = used(&mut connection) + 100_000.0;
    send(&mut connection, &format!("CONFIG SET maxmemory {limit}"));
    let (report, _) = diagnose("", &server);
    let evicted: u64 = info(&mut connection, "stats").get("evicted_keys").unwrap();
    let is_alarm = |cause: &Value| cause["cause"] == "eviction" && cause["severity"] != "minor";
    assert!(evicted < 3000 && !report["causes"].as_array().unwrap().iter().any(is_alarm), "{evicted}: {report}");
}

#[test]
fn it_says_what_freeing_large_stale_collections_took() {
    let (server, mut connection) = with_long_lived_keys("hz 1\nlazyfree-lazy-expire no");
    let script = "for set = 1, 10 do for it = 1, 20000 do redis.call('SADD', 'seen:' .. set, 'm' .. it) end \
                  redis.call('PEXPIRE', 'seen:' .. set, 1) end";
    redis::cmd("EVAL").arg(script).arg(0).exec(&mut connection).unwrap();
    send(&mut connection, "CONFIG RESETSTAT");
    let probe = &diagnose("", &server).0["probe"];
    let statistics = info(&mut connection, "commandstats");
    let micros = |name: &String| {
        statistics.get::<String>(name)?.split(',').find_map(|part| part.strip_prefix("usec=")?.parse::<f64>().ok())
    };
    let share = statistics.keys().filter_map(micros).sum::<f64>() / 1e6 / probe["seconds"].as_f64().unwrap();
    assert_near(probe["server_time_share"].as_f64().unwrap(), share, 0.3);
    assert!(probe["stale_keys_deleted"].as_u64() > Some(0), "{probe}");
}

#[test]
fn lazily_freed_hashes_are_weighed_beside_a_writer() {
    let (server, mut connection) = with_long_lived_keys("hz 1\nlazyfree-lazy-expire yes");
    let before = used(&mut connection);
    let script = "for cart = 1, 1000 do for it = 1, 100 do redis.call('HSET', 'cart:' .. cart, it, ARGV[1]) end \
                  redis.call('PEXPIRE', 'cart:' .. cart, 1) end";
    redis::cmd("EVAL").arg(script).arg(0).arg("y".repeat(70)).exec(&mut connection).unwrap();
    let truth = used(&mut connection) - before;
    let report = std::thread::scope(|scope| {
        let diagnosis = scope.spawn(|| diagnose("", &server).0);
        for turn in (0..).take_while(|_| !diagnosis.is_finished()) {
            send(&mut connection, &format!("SET image:{} {} EX 9000", turn % 7, "z".repeat(1000 + turn % 5 * 20_000)));
            std::thread::sleep(Duration::from_millis(2));
        }
        diagnosis.join().unwrap()
    });
    assert_near(stale_bytes(&report), truth, 0.25);
}

#[test]
fn stale_keys_under_one_hash_tag_are_found_and_replicas_get_no_transaction() {
    // The cycle begins at slot 0, and this tag's is near the end.
    let (primary, mut connection, truth) = with_stale_keys("cluster-enabled yes", "bull:{a}:");
    let replica = Server::start("cluster-enabled yes");
    let mut of_replica = replica.connect();
    send(&mut of_replica, &format!("CLUSTER MEET 127.0.0.1 {}", primary.port));
    let id: String = redis::cmd("CLUSTER").arg("MYID").query(&mut connection).unwrap();
    eventually("the nodes to meet", || redis::cmd("CLUSTER").arg("REPLICATE").arg(&id).exec(&mut of_replica).ok());
    wait_for_sync(&replica);

    let (report, _) = diagnose("", &primary);
    assert_near(stale_bytes(&report), truth, 0.25);
    assert_says(report["now"]["prefixes"][0]["prefix"].as_str().unwrap(), &["bull:"]);
    let statistics = info(&mut of_replica, "commandstats");
    assert!(!statistics.contains_key(&"cmdstat_multi"));
    assert!(statistics.contains_key(&"cmdstat_del") || statistics.contains_key(&"cmdstat_unlink"));
    // A cluster's replica sends a client on to the primary, unless it is told not to.
    assert_near(live_keys(&diagnose("", &replica).0, "user:*"), 40_000.0, 0.15);
}

#[test]
fn a_replicas_stale_keys_are_not_live_and_a_failover_is_named() {
    let (primary, mut connection) = with_long_lived_keys("");
    send(&mut connection, "DEBUG SET-ACTIVE-EXPIRE 0");
    let replica = Server::start(&format!("replicaof 127.0.0.1 {}", primary.port));
    wait_for_sync(&replica);
    fill(&mut connection, "page:", 40_000, 1, |_| 1);
    send(&mut connection, "WAIT 1 10000");
    assert_near(live_keys(&diagnose("", &replica).0, "user:*"), 40_000.0, 0.15);

    let mut of_replica = replica.connect();
    send(&mut of_replica, "CONFIG RESETSTAT");
    let (report, _) = std::thread::scope(|scope| {
        let diagnosis = scope.spawn(|| diagnose("", &replica));
        let calls_scan = |stats: InfoDict| stats.get::<String>("cmdstat_scan").filter(|it| !it.starts_with("calls=1,"));
        eventually("the sample to begin", || calls_scan(info(&mut of_replica, "commandstats")));
        send(&mut of_replica, "REPLICAOF NO ONE");
        diagnosis.join().unwrap()
    });
    assert_says(&report["causes"].to_string(), &["failover"]);
}

#[test]
fn a_server_with_one_database_is_not_told_to_use_another() {
    for (settings, has_another) in [("databases 1", false), ("databases 2", true)] {
        let (server, _connection, _) = with_stale_keys(&format!("{settings}\nnotify-keyspace-events Ex"), "page:");
        let mut listener = server.connect();
        let mut listening = listener.as_pubsub();
        listening.subscribe("__keyevent@0__:expired").unwrap();
        let report = diagnose("", &server).0;
        assert_says(&report["causes"].to_string(), &["late-events"]);
        assert_eq!(
            format!("{} {}", report["causes"], report["changes"]).contains("database of"),
            has_another,
            "{report}"
        );
    }
}

#[test]
fn maxclients_and_a_sentinel_are_named() {
    let (scratch, server) = (Scratch::new(), Server::start("maxclients 1"));
    let mut only_client = server.connect();
    send(&mut only_client, "PING");
    for login in ["", "reader:password@"] {
        scratch.refuses(&format!("diagnose --url redis://{login}127.0.0.1:{}", server.port), &["maxclients"]);
    }
    let primary = Server::start("");
    let sentinel = Server::start(&format!("sentinel monitor main 127.0.0.1 {} 1", primary.port));
    let address = format!("127.0.0.1:{}", primary.port);
    scratch.refuses(&format!("diagnose --url 127.0.0.1:{}", sentinel.port), &["Sentinel", &address]);
}

/// 400 streams get an entry each in turn, and none needs a new node meanwhile. One more is never used.
fn streams_in_step(rounds: u64, trim: &str) -> (Value, u64) {
    let (server, mut connection) = with_long_lived_keys("");
    let add = |turn: u64| format!("XADD device:{} {trim}* body {}", turn % 400, "v".repeat(300));
    send(&mut connection, "XADD device:400 * body v");
    (0..400 * rounds).for_each(|turn| send(&mut connection, &add(turn)));
    let (scratch, arguments) = (Scratch::new(), format!("diagnose --url 127.0.0.1:{} --format json", server.port));
    let output = std::thread::scope(|scope| {
        let diagnosis = scope.spawn(|| scratch.command(&arguments).output().unwrap());
        for turn in (0..).take_while(|_| !diagnosis.is_finished()) {
            send(&mut connection, &add(turn));
            std::thread::sleep(Duration::from_millis(50));
        }
        diagnosis.join().unwrap()
    });
    let idle = redis::cmd("OBJECT").arg("IDLETIME").arg("device:400").query(&mut connection).unwrap();
    (serde_json::from_slice(&output.stdout).unwrap(), idle)
}

#[test]
fn streams_that_fill_in_step_grow_unless_they_are_trimmed_and_none_is_touched() {
    // Older servers give the bytes that are filled, which rise between two trims.
    let is_older = version().1 < 7 || version().0.starts_with("redis 7.0");
    let trimmed = (!is_older).then(|| std::thread::spawn(|| streams_in_step(75, "MAXLEN ~ 24 ").0));
    let (leak, idle) = streams_in_step(27, "");
    let first = &leak["causes"][0];
    assert_eq!((&first["cause"], &first["family"]), (&"no-ttl-growth".into(), &"device:*".into()), "{leak}");
    assert_near(leak["now"]["growth_bytes_per_s"].as_f64().unwrap(), 20.0 * 350.0, 0.4);
    assert!(idle >= 19, "{idle}");
    if let Some(trimmed) = trimmed {
        assert_eq!(trimmed.join().unwrap()["causes"], Value::Array(Vec::new()));
    }
}
