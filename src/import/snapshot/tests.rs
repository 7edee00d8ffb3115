use std::collections::BTreeMap;

use super::*;
use crate::import::mutation::{fixture, survives};
use crate::model::CollectionKind::{Hash, List, Set, SortedSet, Stream};
use crate::model::{Model, SmallIntegers};
use crate::request::FieldId;

const SERVERS: [&str; 5] = ["redis-6.2.6", "redis-7.2.11", "redis-7.4.7", "redis-8.8.0", "valkey-9.1.0"];

fn read(bytes: &[u8]) -> Result<(BTreeMap<Vec<u8>, Entry>, About)> {
    let mut rdb = Rdb::new(Box::new(bytes), "dump.rdb".to_owned())?;
    let mut entries = BTreeMap::new();
    while let Some(entry) = rdb.next()? {
        entries.insert(rdb.name.clone(), entry);
    }
    Ok((entries, rdb.about))
}

fn dump_of(server: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("rdb/{server}.rdb"))).unwrap()
}

#[test]
fn every_servers_dump_gives_the_keys_that_were_stored() {
    for server in SERVERS {
        let (entries, about) = read(&dump_of(server)).unwrap();
        let get = |name: &str| entries[name.as_bytes()];
        let only_in_8_8 = u64::from(server == "redis-8.8.0");
        assert_eq!(about.server.as_deref(), Some(server));
        assert_eq!((entries.len() as u64, about.module_keys), (19 + 3 * only_in_8_8, only_in_8_8), "{server}");
        assert_eq!(entries.values().filter(|entry| entry.deadline.is_some()).count(), 4);
        let left = |name| (get(name).deadline.unwrap() - about.written_at.unwrap()) / 1000;
        assert!((3590..3600).contains(&left("session:live")) && left("session:stale") < 0);
        assert_eq!((get("other:live").db, get("string:compressed").value), (9, Value::Text(1000)));
        assert_eq!(get("string:small-integer").value, Value::Integer { small: true });
        assert_eq!(get("string:large-integer").value, Value::Integer { small: false });
        assert!(entries.contains_key(&b"binary:\xff\0\n"[..]));
        assert_eq!(get(&format!("name:{}", "a".repeat(60))).value, Value::Text(1));
        for (name, kind, elements) in [
            ("hash:packed", Hash, 2),
            ("hash:table", Hash, 2),
            ("hash:deadlines", Hash, 2),
            ("set:integers", Set, 3),
            ("set:small", Set, 3),
            ("set:table", Set, 2),
            ("zset:packed", SortedSet, 2),
            ("zset:table", SortedSet, 2),
            ("list:small", List, 4),
            ("stream:groups", Stream, 2 + only_in_8_8 as u32),
        ] {
            let Value::Collection(found) = get(name).value else { panic!("{server} {name}") };
            assert_eq!((found.kind, found.elements), (kind, elements), "{server} {name}");
        }
    }
}

#[test]
fn format_3_has_deadlines_in_seconds_and_no_checksum() {
    let dump = b"REDIS0003\xfe\x01\xfd\x10\0\0\0\0\x01a\x01b\x03\x01z\x02\x01m\x031.5\x01n\xfe\x01\x01l\x01\x02xy\xff";
    let (entries, about) = read(dump).unwrap();
    assert_eq!(entries[&b"a"[..]], Entry { db: 1, value: Value::Text(1), deadline: Some(16_000) });
    assert_eq!((entries.len(), entries[&b"z"[..]].deadline, about.written_at), (3, None, None));
}

#[test]
fn the_fields_of_a_hash_come_with_their_deadlines() {
    for server in ["redis-7.4.7", "redis-8.8.0", "valkey-9.1.0"] {
        let dump = dump_of(server);
        let mut rdb = Rdb::new(Box::new(&dump[..]), String::new()).unwrap();
        while rdb.name != b"hash:deadlines" {
            rdb.next().unwrap().unwrap();
        }
        let left = |field: &Field| field.deadline.map(|at| (at - rdb.about.written_at.unwrap() + 50_000) / 100_000);
        let mut fields: Vec<_> = rdb.fields.iter().map(|field| (left(field), field.id)).collect();
        fields.sort_by_key(|&(left, _)| left);
        assert_eq!(fields, [(None, FieldId::of_name(b"b")), (Some(36), FieldId::of_name(b"a"))], "{server}");
    }
}

#[test]
fn format_15_has_hashes_whose_fields_a_template_names() {
    let packed = b"\x1e\x01p\x0f\x0f\0\0\0\x03\0\x05\x01\x81x\x02\x81y\x02\xff";
    let dump =
        [&b"REDIS0015\xf2\x05\x02\x01a\x01b"[..], packed, b"\x20\x01q\x05\x01x\x01y\xff\0\0\0\0\0\0\0\0"].concat();
    let (entries, _) = read(&dump).unwrap();
    let sizes = entries.values().map(|entry| match entry.value {
        Value::Collection(hash) => Some((hash.kind, hash.elements)),
        _ => None,
    });
    assert_eq!(sizes.collect::<Vec<_>>(), [Some((Hash, 2)); 2]);
}

#[test]
fn a_dump_cut_anywhere_or_changed_anywhere_is_refused() {
    let dump = dump_of("redis-8.8.0");
    for at in 0..dump.len() {
        let cut = read(&dump[..at]).unwrap_err().to_string();
        assert!(at < 9 || cut.starts_with(&format!("dump.rdb, offset {at}: the file is cut off")), "{cut}");
        let mut changed = dump.clone();
        changed[at] ^= 0x20;
        assert!(read(&changed).is_err(), "{at}");
    }
}

#[test]
fn foreign_files_and_vast_lengths_are_refused_with_the_cause() {
    for (dump, cause) in [
        (&b"REDIS0016\xff"[..], "offset 0: RDB format 16 is not supported"),
        (b"time,op,key\n", "offset 0: this is not an RDB file"),
        (b"*2\r\n$6\r\nSELECT\r\n", "append-only file of commands"),
        (b"REDIS0009\x63", "offset 10: type 99 is not a value's type"),
        (b"REDIS0009\0\x81\x7f\xff\xff\xff\xff\xff\xff\xffk", "cut off"),
        (b"REDIS0009\0\xc3\x01\x80\x7f\xff\xff\xffk", "does not unpack"),
        (b"REDIS0009\x02\x01k\x81\x7f\xff\xff\xff\xff\xff\xff\xff", "cut off"),
    ] {
        let error = read(dump).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn no_damage_makes_it_panic() {
    for server in SERVERS {
        let (model, _) = Model::nearest(server).unwrap();
        survives(&format!("rdb/{server}.rdb"), |bytes| {
            let Ok(mut rdb) = Rdb::new(Box::new(bytes), String::new()) else { return };
            while let Ok(Some(entry)) = rdb.next() {
                model.footprint(8, entry.value, SmallIntegers::Shared);
            }
        });
    }
}
