use std::io::{Cursor, Write};

use super::*;
use crate::import::mutation::{fixture, survives};
use crate::model::Value;
use crate::request::{Catalog, Condition, Expiry, Op};
use crate::units::{Db, Deadline, KeyId, Millis};
use crate::workload::Workload;

#[derive(Debug)]
struct Replay {
    requests: Vec<Request>,
    catalog: Catalog,
    end: Nanos,
    notes: Vec<String>,
}

fn prefixes() -> Prefixes {
    Prefixes::new(Catalog::default(), &Workload::from_toml("").unwrap().input, Default::default())
}

fn replay(bytes: impl Into<Vec<u8>>) -> Result<Replay> {
    let source = input_file::unpacked(Cursor::new(bytes.into()), Path::new("trace"))?;
    let (mut prefixes, mut requests, mut batch) = (prefixes(), Vec::new(), Vec::new());
    let mut trace = Trace::new(source, "trace".to_owned(), &Workload::from_toml("")?.input, 16, &mut prefixes)?;
    loop {
        trace.next_requests(&mut prefixes, &mut batch)?;
        if batch.is_empty() {
            return Ok(Replay { requests, catalog: prefixes.catalog, end: trace.end(), notes: trace.notes() });
        }
        requests.extend(&batch);
    }
}

fn text_of(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("trace/{name}"))).unwrap()
}

impl Replay {
    fn steps(&self) -> Vec<(u64, Op, Expiry)> {
        self.requests.iter().map(|request| (request.at.whole_millis().0, request.op, request.expiry)).collect()
    }

    fn value(&self, index: usize) -> Value {
        self.catalog.shapes()[self.requests[index].shape.index()].value
    }
}

fn after(millis: u64) -> Expiry {
    Expiry::After(Millis(millis))
}

#[test]
fn twitters_seconds_are_spread_and_its_keys_may_hold_commas() {
    let replay = replay(text_of("twitter.csv")).unwrap();
    let first_second =
        [(0, Op::Set, after(2000)), (250, Op::Get, Expiry::Keep), (500, Op::SetIfAbsent, after(86_400_000))];
    assert_eq!(replay.steps()[..3], first_second);
    assert_eq!(replay.steps()[3], (750, Op::SetIfPresent, Expiry::Keep));
    assert_eq!(replay.requests[7].id, KeyId::of_name(b"zz:with,comma"));
    assert_eq!((replay.catalog.shapes()[0].key_size, replay.value(0)), (17, Value::text_by_class(240)));
    assert_eq!(
        (replay.catalog.families(), replay.end),
        (&["ab:*".to_owned(), "zz:*".to_owned()][..], Nanos::from_secs(5))
    );
}

#[test]
fn a_meta_row_stands_for_several_requests_and_may_have_no_time() {
    let timed = replay(text_of("meta.csv")).unwrap();
    let times: Vec<u64> = timed.steps().iter().map(|step| step.0).collect();
    assert_eq!(times, [0, 500, 1000, 1250, 1500, 1750, 2000, 2500, 5000]);
    let untimed = replay("key,op,size,op_count,key_size\n1,SET,9,20,8\n2,GET,9,1,8\n").unwrap();
    assert_eq!(untimed.steps()[20], (2, Op::Get, Expiry::Keep));
    assert!(untimed.notes[0].contains("no times, so 10,000 requests a second"));
}

#[test]
fn a_csv_as_people_save_it_gives_the_same_requests() {
    let clean = text_of("plain.csv");
    let expected = replay(clean.clone()).unwrap();
    assert_eq!(
        expected.steps()[3..5],
        [(1250, Op::Update, after(1500)), (1750, Op::Expire(Condition::Always), after(1000))]
    );
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(clean.as_bytes()).unwrap();
    let quoted: String = clean.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    for variant in [
        format!("\u{feff}Exported cache log\r\n\r\n{},,,,,\r\n", clean.replace('\n', "\r\n\r\n")).into_bytes(),
        clean.replace(',', ";").replace('.', ",").into_bytes(),
        clean.replace(',', "\t").replace("set", "SET").replace("time", "Time (s)").replace('\n', "\r").into_bytes(),
        clean.replace(',', " , ").trim_end().into(),
        quoted.into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip.finish().unwrap(),
        zstd::encode_all(clean.as_bytes(), 1).unwrap(),
    ] {
        assert_eq!(replay(variant.clone()).unwrap().requests, expected.requests, "{}", variant.escape_ascii());
    }
}

#[test]
fn times_may_be_dates_or_epoch_milliseconds() {
    for rows in ["2025-03-01 10:00:00.5,get,a\n2025-03-01T10:00:02Z,get,a", "1700000000500,get,a\n1700000002000,get,a"]
    {
        assert_eq!(replay(format!("timestamp,cmd,key\n{rows}")).unwrap().steps()[1].0, 1500);
    }
}

#[test]
fn monitor_lines_come_in_many_dresses() {
    let replay = replay(concat!(
        "Warning: Using a password on the command line may not be safe.\nOK\n",
        "+100.000100 [0 [::1]:5000] \"SET\" \"k\\x00\\\"\" \"a\\nb\" \"pXaT\" \"100500\"\r\n",
        "100.5 [3 unix:/run/redis.sock] \"pexpire\" \"k\" \"-1\" \"xx\" \"LT\"\n",
        "100.4 [0 lua] \"get\" \"k\"\n101 [0 lua] \"keys\" \"*\"\n101 [0 lua] \"set\" \"k\" \"v\" \"ex\" \"0\"\n",
    ))
    .unwrap();
    let expire = (500, Op::Expire(Condition::IfSomeAndSooner), Expiry::At(Deadline::from_millis(499)));
    assert_eq!(
        replay.steps(),
        [(0, Op::Set, Expiry::At(Deadline::from_millis(500))), expire, (500, Op::Get, Expiry::Keep)]
    );
    assert_eq!((replay.requests[0].id, replay.value(0)), (KeyId::of_name(b"k\0\""), Value::Text(3)));
    assert_eq!(replay.requests[1].db, Db(3));
    assert!(replay.notes[0].starts_with("trace: commands not modelled, and left out: KEYS (1)"));
    assert_eq!(replay.notes[1], "trace: commands that a server refuses, left out: SET (1)");
    assert!(replay.notes[3].ends_with("out of order, sent at the time of the row before: 1"));
}

#[test]
fn a_collection_grows_with_its_members_and_goes_with_the_last() {
    let log = ["sadd s a b", "sadd s b c", "rename s t", "srem t a z", "spop t 2", "spop t"]
        .map(|command| format!("1.5 [0 lua] \"{}\"\n", command.replace(' ', "\" \"")));
    let replay = replay(log.concat()).unwrap();
    let ops: Vec<Op> = replay.requests.iter().map(|request| request.op).collect();
    assert_eq!(ops, [Op::Update, Op::Update, Op::MoveOut, Op::Set, Op::Update, Op::Delete, Op::Get]);
    let elements = |index| if let Value::Collection(set) = replay.value(index) { set.elements } else { 0 };
    assert_eq!([0, 1, 3, 4].map(elements), [2, 3, 3, 2]);
}

#[test]
fn a_bad_trace_is_refused_with_its_line_and_cause() {
    for (text, message) in [
        ("", "trace: the trace is empty"),
        ("hello\nworld", "trace: its first lines are not those of a trace"),
        ("time,op,key\n", "trace: the trace has no request to replay"),
        ("time,op,name\n1,get,a", "trace:1: the header has no `key` column"),
        ("time,op,key\r\n\r\n1,get,a\r\nsoon,get,a", "trace:4: time: `soon` is not a number"),
        ("time,op,key\n01/02/2024 10:00,get,a", "trace:2: time: `01/02/2024 10:00` is not a time"),
        ("time,op,key\n100,get,a\n1,get,a", "trace:3: time goes back by 99s"),
        ("time,op,key\n1,get,a\n1700000000,get,a", "trace:3: time jumps"),
        ("time,op,key,db\n1,get,a,16", "trace:2: database 16 is past the server's 16"),
        ("time,op,key,size\n1,set,a,1.024", "trace:2: size: `1.024` is not a whole number"),
        ("time,op,key\n#NUM!,get,a", "trace:2: time: `#NUM!` is not a number"),
        ("time,op,key\n1,<b>get</b>,a", "trace:2: op: `<b>get</b>` is not a command's name"),
        ("NaN,a,1,1,1,get,0\n0,a,1,1,1,get,0", "trace:1: time: `NaN` is not a number"),
        ("0,a,1,1,1,get,0\n0,a,1,1\n", "trace:2: the row has 4 cells, not 7"),
        (
            "1.5 [0 lua] \"get\" \"a\"\n1.6 [0 lua] \"get\" \"a\n1.7 [0 lua] \"ping\"",
            "trace:2: the line has an argument",
        ),
        ("time,op,key,ttl\n0,set,a,1700000005", "trace:2: ttl: `1700000005` is a moment"),
        ("time,op,key\n45720.123457,get,a\n45720.223459,get,a", "could be seconds, or a spreadsheet's days"),
    ] {
        let error = replay(text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let packed = zstd::encode_all(text_of("twitter.csv").as_bytes(), 1).unwrap();
    assert!(replay(&packed[..packed.len() - 3]).unwrap_err().to_string().contains("cut off or damaged"));
}

#[test]
fn no_damage_makes_it_panic_or_turn_time_back() {
    for name in
        ["twitter.csv", "meta.csv", "plain.csv", "monitor.log", "csv-spreadsheet-dates.csv", "csv-deadline-as-ttl.csv"]
    {
        survives(&format!("trace/{name}"), |bytes| {
            let Ok(Replay { requests, end, .. }) = replay(bytes) else { return };
            assert!(requests.is_sorted_by_key(|request| request.at), "{}", bytes.escape_ascii());
            assert!(requests.iter().all(|request| request.at < end), "{}", bytes.escape_ascii());
        });
    }
}

/// A log of commands such as `RPUSH a b`, all at one time. One that opens with `&` is another client's.
fn log_of(commands: &[&str]) -> String {
    let line = |(index, command): (usize, &&str)| {
        let client = if command.starts_with('&') { index + 1 } else { 0 };
        format!(
            "1.5 [0 192.0.2.7:{client}] \"{}\"\n",
            command.trim_start_matches(['&', '!', '?']).replace(' ', "\" \"")
        )
    };
    commands.iter().enumerate().map(line).collect()
}

/// The elements that a key has after some commands. `None` if it is gone.
fn elements_after(commands: &[&str], name: &str) -> Option<u32> {
    let replay = replay(log_of(commands)).unwrap();
    let is_change = |request: &Request| request.id == KeyId::of_name(name.as_bytes()) && request.op != Op::Get;
    let last = replay.requests.iter().rposition(is_change).filter(|&last| !replay.requests[last].op.deletes_key())?;
    let Value::Collection(collection) = replay.value(last) else { panic!("{name} is a string") };
    Some(collection.elements)
}

#[test]
fn commands_leave_the_elements_that_a_server_would() {
    for (commands, elements) in [
        ("ZADD k 1 a 2 b 3 c; ZREMRANGEBYSCORE k -inf (3", Some(1)),
        ("ZADD k 1 a 2 b 3 c; ZINCRBY k 9 a; ZREMRANGEBYRANK k 0 -2; ZREM k a", None),
        ("SADD a x y; SADD b y z; SUNIONSTORE k a b", Some(3)),
        ("GEOADD a 13.4 38.1 x 15.1 37.5 y 2.3 48.8 z; GEORADIUS a 15 37 200 km STORE k", Some(2)),
        ("RPUSH k a b a c; LREM k 0 a; LREM k 1 z", Some(2)),
        ("&BLPOP k 0; &BLPOP other k 0; RPUSH k a b c", Some(1)),
        ("&BLMOVE a k LEFT LEFT 0; LPUSH a x", Some(1)),
        ("BLPOP k 0; RPUSH k a", Some(1)),
        ("XADD k NOMKSTREAM * f v", None),
        ("XADD k 1 f v; XADD k 2 f v; XADD k MINID 2 3 f v", Some(2)),
        ("XADD k 1 f v; XADD k 2 f v; XADD k MINID ~ 2 3 f v", Some(3)),
        ("XADD k * f v; XADD k * f v; XDEL k 1499-7; XDEL k 900-0", Some(1)),
        ("MSETEX 1 k v XX", None),
        ("HSET k f v; LPUSH k a b; SADD k a b", Some(1)),
    ] {
        assert_eq!(elements_after(&commands.split("; ").collect::<Vec<_>>(), "k"), elements, "{commands}");
    }
}

#[test]
fn a_restored_value_has_the_size_that_its_payload_describes() {
    // A string of 1,000 letters, compressed to 18 bytes.
    let payload = r"\x00\xc3\x12\x43\xe8\x01aa\xe0\xff\x00\xe0\xff\x00\xe0\xff\x00\xe0\xc3\x00\x01aa\x09\x00checksum";
    assert_eq!(replay(log_of(&[&format!("RESTORE k 0 {payload}")])).unwrap().value(0), Value::text_by_class(1000));
}

#[test]
fn a_log_may_end_as_a_terminal_leaves_it() {
    let whole = log_of(&["SET a v"]);
    for end in ["1.6 [0 l", "1.6 [0 lua] \"SET\" \"b^C\n(4.2s)\n127.0.0.1:6379> \n", "^C\n127.0.0.1:6379[2]> quit\n$ "]
    {
        let replay = replay(format!("127.0.0.1:6379> monitor\nOK\n{whole}{end}")).unwrap();
        assert_eq!(replay.requests.len(), 1, "{end}");
    }
    assert!(replay("0,a,1,1,1,get,0\n0,a,1").unwrap().notes[0].contains("number 2, is cut off"));
}

#[test]
fn a_ttl_may_be_a_deadline_or_a_reply_of_the_server() {
    let at = |millis| Expiry::At(Deadline::from_millis(millis));
    for (header, time, ttl, expiry) in [
        ("ttl", "1700000000", "1700000005", at(5000)),
        ("ttl", "1700000000000", "1700000005500", at(5500)),
        ("ttl_ms", "1700000000", "1700000005", after(1_700_000_005)),
        ("expires_at", "2025-03-01 10:00:00", "2025-03-01T10:01:00Z", at(60_000)),
        ("deadline", "100", "130", at(30_000)),
        ("ttl", "45720.6041666667", "45720.604224537", at(5000)),
        ("ttl", "45720.6041666667", "43200", after(43_200_000)),
        ("ttl", "0", "-2", Expiry::Never),
        ("ttl", "0", "-1.0", Expiry::Never),
    ] {
        let replay = replay(format!("time,op,key,{header}\n{time},set,a,{ttl}\n")).unwrap();
        assert_eq!(replay.requests[0].expiry, expiry, "{header} {ttl}");
    }
}

#[test]
fn days_are_told_from_seconds() {
    for (header, times, millis) in [
        ("time", ["45720", "45720.0000578704"], 5000),
        ("time", ["45720.6041666667", "45720.6041724537"], 500),
        ("time_days", ["45720.5", "45720.75"], 21_600_000),
        ("time", ["45720.123457", "45722.123457"], 2000),
        ("time", ["45720.5", "45720.75"], 250),
    ] {
        let replay = replay(format!("{header},op,key\n{},get,a\n{},get,a\n", times[0], times[1])).unwrap();
        assert_eq!(replay.steps()[1].0, millis, "{times:?}");
    }
}

#[test]
fn no_damage_to_a_commands_arguments_makes_it_panic() {
    survives("trace/write-commands.txt", |bytes| {
        let text = String::from_utf8_lossy(bytes).replace(['"', '\\'], "").replace('\n', "; FLUSHALL; ");
        drop(replay(log_of(&text.split("; ").collect::<Vec<_>>())));
    });
}

#[test]
fn no_odd_argument_makes_a_command_panic() {
    const ODD: [&str; 9] = ["", "0", "-1", "a", "9223372036854775807", "-9223372036854775808", "inf", "1e308", "2"];
    for example in text_of("write-commands.txt").lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = example.split_inclusive([' ', ';']).collect();
        let changed = (0..words.len()).flat_map(|index| {
            let end = words[index].trim_start_matches(|letter| !" ;".contains(letter));
            let with = |odd: String| [words[..index].concat(), odd, words[index + 1..].concat()].concat();
            ODD.map(|odd| format!("{odd}{end}"))
                .into_iter()
                .chain([end.trim().to_owned()])
                .map(with)
                .collect::<Vec<_>>()
        });
        let text = changed.collect::<Vec<_>>().join("; FLUSHALL; ").replace('"', "");
        let (mut monitor, mut out) = (Monitor::default(), Output::new(16));
        let mut prefixes = prefixes();
        let log = log_of(&text.split("; ").collect::<Vec<_>>());
        log.lines().for_each(|line| drop(monitor.read(line.as_bytes(), &mut prefixes, &mut out)));
    }
}

#[test]
fn the_monitor_of_old_versions_names_no_client() {
    let old = "+OK\n1339518083.5000 \"MONITOR\"\n1339518083.107000 \"blpop\" \"q\" \"0\"\n\
               1339518083.205000 (db 3) \"setex\" \"page:1\" \"5\" \"x\"\n1339518084.5000 \"lpush\" \"q\" \"x\"\n";
    let new = "1339518083.005000 [0 a:1] \"MONITOR\"\n1339518083.107000 [0 a:2] \"blpop\" \"q\" \"0\"\n\
               1339518083.205000 [3 a:3] \"setex\" \"page:1\" \"5\" \"x\"\n1339518084.005000 [0 a:4] \"lpush\" \"q\" \"x\"\n";
    let [old, new] = [old, new].map(|log| replay(log).unwrap());
    assert_eq!((old.steps(), old.end), (new.steps(), new.end));
    assert!(old.requests.iter().any(|request| request.db == Db(3) && request.expiry == after(5000)));
}
