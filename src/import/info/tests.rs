use super::*;
use crate::import::mutation::fixture;
use crate::units::Db;

fn observe(texts: &[&str]) -> Result<Observed> {
    Observed::of_replies("info", texts)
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
        mean_ttl_secs: observed.now().databases[0].mean_ttl_secs.filter(|secs| (4.9..5.0).contains(secs)),
        hashes_with_deadlines: 0.0,
    };
    assert_eq!((observed.window, &observed.now().databases[..]), (Window::Between(60.0), &[database][..]), "{texts:?}");
    assert_eq!(observed.now().memory.unwrap().used, Bytes(14_350_000));
    assert_eq!(
        (observed.trend(|it| Some(it.endless())), observed.change(|it| it.expired)),
        (Some(150.0), Some(9040.0))
    );
}

#[test]
fn text_is_read_whatever_surrounds_its_lines() {
    let clean = sample("no-ttl-leak.txt");
    let around = |before: &str, after: &str| clean.lines().map(|line| format!("{before}{line}{after}")).collect();
    let forms: [String; 12] = [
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
