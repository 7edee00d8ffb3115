use super::*;
use crate::import::mutation::fixture;
use crate::model::CollectionKind;
use crate::units::Db;

fn observe(texts: &[&str]) -> Result<Observed> {
    Observed::of_texts(&texts.iter().map(|&text| ("info".to_owned(), text.to_owned())).collect::<Vec<_>>(), None)
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("info/{name}"))).unwrap()
}

/// What every form of `no-ttl-leak.txt` has.
#[track_caller]
fn assert_is_the_leak(texts: &[&str]) {
    let observed = observe(texts).unwrap();
    let database = Database {
        db: Db(0),
        keys: 33_700.0,
        expiring: 1700.0,
        mean_ttl_secs: observed.now().databases()[0].mean_ttl_secs.filter(|secs| (4.9..5.0).contains(secs)),
        hashes_with_deadlines: observed.now().hashes_with_deadlines().filter(|&hashes| hashes == 0.0),
    };
    assert_eq!((observed.window, observed.now().databases()), (Window::Between(60.0), &[database][..]), "{texts:?}");
    assert_eq!(observed.now().memory.unwrap().used, Bytes(14_350_000));
    assert_eq!((observed.trend(Reading::endless), observed.change(|it| it.expired)), (Some(150.0), Some(9040.0)));
}

#[test]
fn text_is_read_whatever_surrounds_its_lines() {
    let clean = sample("no-ttl-leak.txt");
    let around = |before: &str, after: &str| clean.lines().map(|line| format!("{before}{line}{after}")).collect();
    let forms: [String; 19] = [
        clean.replace("# Keyspace", "engine_0:name=LUA,module=lua,used_memory=69632\n# Keyspace"),
        sample("quoted.txt"),
        around("2025-03-01T10:00:00.123Z redis-0 role=cache 10.0.0.1:6379 | ", "\r\n"),
        around("\x1b[36mcache_1  |\x1b[0m", "\n"),
        around("        \"", "\\r\",\n"),
        around("", "\\r\\n"),
        around("", " "),
        around("| ", " |\n").replace(':', " | ").replace('_', "\\_"),
        clean.replace(':', "\t").to_uppercase(),
        clean.replace("14350000", "14,350,000").replace("15.50", "15,50"),
        format!("Our used_memory keeps growing, with hz at 10:\nused_memory:5\n\n{clean}"),
        clean.split_inclusive("avg_ttl=4970\n").collect::<Vec<_>>().into_iter().rev().collect(),
        around("", "   # as against used_memory: 7 last week\n"),
        around("", " (see above)\n").replace(':', " ").replace("db0 ", "db0: "),
        around("", "\n").lines().flat_map(|line| [line, "\n", line, "\n"]).collect(),
        clean.replace("evicted_keys", "used_memory: see above\nhz:10\nevicted_keys"),
        format!("used_memory:5\nused_memory_rss:6\nhz:7\n{clean}So, again:\nused_memory:14350000\n"),
        format!("$ redis-cli -r 2 -i 60 info\n{clean}{}\n", clean.lines().last().unwrap()),
        clean.trim_end().to_owned(),
    ];
    forms.iter().for_each(|form| assert_is_the_leak(&[form]));
}

#[test]
fn hashes_whose_fields_have_ttls_are_no_leak() {
    let clean = sample("no-ttl-leak.txt");
    let hashes = clean.replace("4970", "4970,subexpiry=23000").replace("4950", "4950,subexpiry=32000");
    assert_eq!([clean, hashes].map(|text| observe(&[&text]).unwrap().endless_growth()), [Some(9000.0), None]);
}

#[test]
fn json_a_python_dict_and_the_exporters_metrics_are_read() {
    let json = [sample("a.json"), sample("b.json")];
    assert_is_the_leak(&[&json[0], &json[1]]);
    assert_is_the_leak(&[&format!("[{},{}]", json[0], json[1]).replace('\n', "").replace('"', "'")]);
    assert_is_the_leak(&[&sample("a.prom"), &format!("# HELP redis_db_keys Keys, 1 by 1\n{}", sample("b.prom"))]);
    assert_eq!(observe(&[&sample("a.prom")]).unwrap().version.as_deref(), Some("redis-7.4.7"));
}

#[test]
fn a_range_query_is_read_as_json_and_as_csv() {
    let series = [
        ("redis_memory_used_bytes", "", [10_700_000.0, 14_350_000.0]),
        ("redis_expired_keys_total", "", [1260.0, 10_300.0]),
        ("redis_db_keys", "db0", [24_700.0, 33_700.0]),
        ("redis_db_keys_expiring", "db0", [1700.0, 1700.0]),
        ("redis_db_avg_ttl_seconds", "db0", [4.96, 4.96]),
    ];
    let json = series.map(|(name, db, [first, last])| {
        let result = format!(
            r#"{{"metric":{{"__name__":"{name}","db":"{db}"}},"values":[[1e9,"{first}"],[1000000060,"{last}"]]}}"#
        );
        format!(r#"{{"status":"success","data":{{"resultType":"matrix","result":[{result}]}}}}"#)
    });
    assert_is_the_leak(&json.each_ref().map(String::as_str));
    let header = series.map(|(name, db, _)| format!(r#""{name}{{db=""{db}"", instance=""a:1""}}""#)).join(";");
    let row = |index: usize| series.map(|(.., values)| values[index].to_string()).join(";");
    let wide = format!("sep=;\n\"Time\";{header}\n2025-03-01 10:00:00;{}\n\n2025-03-01 10:01:00;{}\n", row(0), row(1));
    assert_is_the_leak(&[&wide]);
    let saved = wide.replace("2025-03-01 10:00:00", "45717,4166667").replace("2025-03-01 10:01:00", "45717,4173611");
    assert_is_the_leak(&[&format!("```csv\n{}Total;5\n```\n", saved.replace("33700", "33,700"))]);
    let long = series.map(|(name, db, [first, last])| {
        format!("{name},{db},{first},1700000000000\n{name},{db},{last},1700000060000\n")
    });
    assert_is_the_leak(&[&format!("__name__,db,value,timestamp\n{}", long.concat())]);
    let promtool =
        series.map(|(name, db, [first, last])| format!("{name}{{db=\"{db}\"}} =>\n{first} @[100]\n{last} @[160]\n"));
    assert_is_the_leak(&[&promtool.concat()]);
    for (text, cause) in [
        (wide.replacen("a:1", "b:1", 1), "several servers, such as `a:1` and `b:1`"),
        (wide.replace("14350000", "13.7 MiB"), "info:5: `13.7 MiB` is not a plain number"),
        (wide.replace("33700", "33.700"), "`33.700` is not a plain number"),
        (json[0].replace("__name__", "job"), "with no rate()"),
    ] {
        let error = observe(&[&text]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_restart_is_left_out_of_a_series_and_refused_between_two_dumps() {
    let dump = |at: u32, expired: u32| format!("server_time_usec:{at}000000\nexpired_keys:{expired}\n");
    let observed = observe(&[&dump(10, 100), &dump(20, 300), &dump(30, 5), &dump(40, 205)]).unwrap();
    assert_eq!(observed.rate(|it| it.expired), Some(20.0));
    for (text, cause) in [
        (dump(10, 100) + &dump(20, 5), "were reset"),
        (dump(10, 100) + "used_memory:9k", "info:3: used_memory: `9k` is not a number"),
        ("hello: world".to_owned(), "not the output of INFO"),
    ] {
        let error = observe(&[&text]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

fn only(name: &str) -> Reading {
    let observed = observe(&[&sample(name)]).unwrap();
    assert_eq!(observed.readings.len(), 1, "{name}");
    observed.now().clone()
}

#[test]
fn all_that_a_recent_server_says_is_read() {
    let observed = observe(&[&sample("everything-8.8.txt")]).unwrap();
    assert_eq!((observed.limit, observed.service, observed.redis_version), (Limit::Unlimited, None, Some([8, 8, 0])));
    let (now, memory) = (observed.now(), observed.now().memory.unwrap());
    assert_eq!((now.keys(), now.refused, now.is_loading, now.hits), (Some(2.0), Some(0.0), Some(false), Some(0.0)));
    assert_eq!((now.calls_of(&["lpush", "rpush", "config|get"]), now.cached_scripts), (Some(2.0), Some(1.0)));
    assert_eq!(now.calls.as_ref().unwrap()["eval"].micros, Some(35.0));
    let bins: Vec<_> = now.key_sizes.iter().flatten().map(|bin| (bin.db, bin.kind, bin.at_least, bin.keys)).collect();
    assert_eq!(bins, [(Db(0), None, 1.0, 1.0), (Db(3), Some(CollectionKind::List), 2.0, 1.0)]);
    assert_eq!((memory.scripts, memory.lua_outside), (Some(Bytes(360 + 68_608)), Some(Bytes(0))));
    let large = sample("everything-8.8.txt").replace("items:2=1", "items:2=1,512K=3");
    assert_eq!(observe(&[&large]).unwrap().now().key_sizes.as_ref().unwrap()[2].at_least, 524_288.0);
}

/// As real servers gave them, with 10,000 scripts and no keys.
#[test]
fn the_memory_of_lua_is_counted_where_each_release_counts_it() {
    for (version, used, overhead, lua, cache, inside) in [
        ("redis_version:7.2.11", 4_751_984, 4_502_840, 7_400_448, 3_636_792, false),
        ("redis_version:7.4.7", 11_775_224, 4_665_280, 6_445_056, 3_716_800, true),
        ("redis_version:8.8.0", 11_539_376, 10_873_240, 6_446_080, 3_716_800, true),
        ("redis_version:7.2.4 valkey_version:9.1.0", 5_590_936, 4_804_320, 6_336_512, 3_876_936, false),
    ] {
        let text = format!(
            "{version} used_memory:{used} used_memory_overhead:{overhead} used_memory_vm_total:{lua} \
             used_memory_scripts:{cache} # Keyspace"
        );
        let memory = observe(&[&text]).unwrap().now().memory.unwrap();
        assert_eq!(memory.scripts, Some(Bytes(cache + if inside { lua } else { 0 })), "{version}");
        assert!(memory.keys + memory.unnamed.unwrap() < Bytes(1 << 20), "{version}: {memory:?}");
    }
    assert_eq!(only("script-cache.txt").memory.unwrap().lua_outside, Some(Bytes(62_985_216)));
}

#[test]
fn what_is_missing_is_unknown() {
    let observed = observe(&[&sample("fragmented-3.2.txt")]).unwrap();
    assert_eq!((observed.limit, observed.redis_version), (Limit::Unknown, Some([3, 2, 10])));
    let (used, resident) = (Bytes(7_670_000_000), Some(Bytes(22_400_000_000)));
    let memory = Memory { used, keys: used - Bytes(860_000), resident, ..Memory::default() };
    assert_eq!(*observed.now(), Reading { memory: Some(memory), ..Reading::default() });
    let refused = |more: &str| observe(&[&format!("used_memory:9000000\n{more}")]).unwrap().now().refused;
    let lists = ["total_error_replies:4\n", "# Errorstats\n", "errorstat_ERR:count=1\n", "errorstat_OOM:count=7\n"];
    assert_eq!(lists.map(refused), [None, Some(0.0), Some(0.0), Some(7.0)]);
}

#[test]
fn old_versions_tell_of_buffers_in_their_own_way() {
    assert_eq!(only("long-output-list.txt").clients.longest_output_list, Some(490_000.0));
    assert_eq!(only("no-keys-long-output-list.txt").keys(), Some(0.0));
    let text = "redis_version:2.8.4\nclient_biggest_input_buf:77\nused_memory:9000000\naof_enabled:0\n\
                repl_backlog_active:1\nrepl_backlog_size:1048576\n";
    let now = observe(&[text]).unwrap().now().clone();
    let Memory { backlog, aof, replicas, .. } = now.memory.unwrap();
    assert_eq!(
        [now.clients.largest_input, backlog, aof, replicas],
        [Some(Bytes(77)), Some(Bytes(1 << 20)), Some(Bytes(0)), None]
    );
}

#[test]
fn memory_stats_is_read_however_it_was_printed() {
    for name in ["memory-stats-terminal.txt", "memory-stats-pipe.txt", "memory-stats-resp3.txt", "memory-stats.json"] {
        let now = only(name);
        let Memory { startup, scripts, tables, unnamed, .. } = now.memory.unwrap();
        assert_eq!([startup, scripts, tables, unnamed], [866_112, 320, 200, 0].map(|it| Some(Bytes(it))), "{name}");
        assert_eq!((now.keys(), now.expiring()), (Some(2.0), None), "{name}");
    }
    let now = only("memory-stats-no-keys.txt");
    assert_eq!((now.memory.unwrap().used, now.databases), (Bytes(9_100_000_000), Some(Vec::new())));
    let beside = [sample("no-ttl-leak.txt"), sample("memory-stats-pipe.txt")];
    assert_is_the_leak(&[&beside[0], &beside[1]]);
    assert_eq!(observe(&[&beside[1], &beside[1].replace("1053056", "2053056")]).unwrap().readings.len(), 2);
}

#[test]
fn remarks_and_a_repeated_field_leave_one_dump() {
    let now = only("with-remarks.txt");
    assert_eq!(
        (now.memory.unwrap().used, now.evicted, now.keys()),
        (Bytes(16_400_000), Some(143_000.0), Some(14_700.0))
    );
}

#[test]
fn two_servers_are_never_one_that_changed() {
    let pasted = sample("two-servers.txt");
    let [_, replica, _, primary] = pasted.lines().collect::<Vec<_>>()[..] else { panic!() };
    for text in [
        pasted.clone(),
        format!("On the master:\n{primary}\nOn the slave:\n{replica}\n"),
        format!("role:master\n{primary}\nrole:slave\n{replica}\n"),
    ] {
        let observed = observe(&[&text]).unwrap();
        assert_eq!((observed.readings.len(), observed.role), (1, Role::Primary), "{text}");
        assert_eq!(observed.doubts(), [InputDoubt::ReplicaApart { replica: 10_800_000.0, primary: 113_000.0 }.into()]);
    }
    for text in [
        format!("{replica}\n{primary}\n"),
        format!("10.0.0.1:6379> info\n{primary}\n10.0.0.2:6379> info\n{primary}\n"),
        format!("redis-cli info\n{primary}\nredis-cli -p 6380 info\n{primary}\n"),
        format!("run_id:a\nuptime_in_seconds:5\n{primary}\nrun_id:b\nuptime_in_seconds:99\n{primary}\n"),
    ] {
        let error = observe(&[&text]).unwrap_err().to_string();
        assert!(error.contains("two servers") && !error.contains("10.0.0"), "{error}");
    }
}

#[test]
fn a_file_that_is_cut_anywhere_gives_no_figure_that_the_whole_does_not() {
    let whole = sample("no-ttl-leak.txt");
    let figures =
        |it: &Reading| [it.uptime, it.memory.map(|it| it.used.0 as f64), it.expired, it.keys(), it.expiring()];
    let truth = observe(&[&whole]).unwrap().readings;
    for end in whole.rfind("# Server").unwrap()..whole.len() {
        let observed = observe(&[&whole[..end]]).unwrap_or_else(|error| panic!("{error}: {}", &whole[..end]));
        assert!(observed.now().keys().is_some());
        for (reading, truth) in observed.readings.iter().zip(&truth) {
            let agree = figures(reading).into_iter().zip(figures(truth)).all(|(it, truth)| it.is_none() || it == truth);
            assert!(agree, "{reading:?} from {}", &whole[..end]);
        }
        let is_cut = observed.readings.len() == 2 && observed.readings[1].expiring().is_none();
        assert_eq!(observed.doubts().len(), usize::from(is_cut));
    }
}

#[test]
fn managed_services_and_sentinel_are_told() {
    let zeros = "0".repeat(40);
    for (text, service, role) in [
        ("os:Amazon ElastiCache\nredis_build_id:0\nused_memory:7332408\n", Some(Service::ElastiCache), Role::Primary),
        (
            "redis_version:7.1\nos:Amazon ElastiCache\nrole:master\n",
            Some(Service::ElastiCacheServerless),
            Role::Primary,
        ),
        (&format!("redis_build_id:{zeros}\nused_memory:9\n"), Some(Service::RedisCloud), Role::Primary),
        ("lru_clock:0\nused_memory:9\nused_memory_rss:9\n", Some(Service::RedisCloud), Role::Primary),
        ("redis_git_sha1:00000000\nredis_mode:sentinel\nos:Linux\n", None, Role::Sentinel),
    ] {
        let observed = observe(&[text]).unwrap();
        assert_eq!((observed.service, observed.role), (service, role), "{text}");
        assert_eq!(observed.doubts().is_empty(), observed.now().memory.is_some(), "{text}");
    }
}

/// A query of a server that is scraped each minute, and expires 200 keys a second.
fn query(step: u32, offset: u32, more: &str) -> Observed {
    let mut rows = String::from("time,name,value\n");
    for at in (offset..3600).step_by(step as usize) {
        let scrape = at / 60;
        for (name, value) in
            [("expired_keys_total", 12_000 * scrape), ("db_keys", 120_000), ("db_keys_expiring", 100_000)]
        {
            rows += &format!("{at},redis_{name},{value}\n");
        }
        rows.extend(more.lines().map(|line| format!("{at},{line}\n")));
    }
    observe(&[&rows]).unwrap()
}

#[test]
fn a_step_that_is_shorter_than_the_scrape_shows_steady_traffic() {
    for (step, offset) in [(60, 0), (15, 0), (15, 45), (2, 58), (25, 7)] {
        let observed = query(step, offset, "");
        assert_eq!(observed.largest_burst(), None, "{step} {offset}");
        assert!((198.0..202.0).contains(&observed.rate(|it| it.expired).unwrap()), "{step} {offset}");
    }
}

#[test]
fn a_metric_that_was_not_queried_is_unknown() {
    let bare = query(60, 0, "");
    assert_eq!((bare.limit, bare.now().refused, bare.now().hashes_with_deadlines()), (Limit::Unknown, None, None));
    let more = "redis_memory_max_bytes,5000\nredis_db_keys_cached,900\n\"redis_errors_total{err=\"\"OOM\"\"}\",3";
    let full = query(60, 0, more);
    let now = full.now();
    assert_eq!(
        (full.limit, now.refused, now.hashes_with_deadlines()),
        (Limit::At(Bytes(5000)), Some(3.0), Some(900.0))
    );
}
