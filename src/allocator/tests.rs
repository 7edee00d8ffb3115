use super::*;
use crate::model::{Model, SmallIntegers, Value};
use crate::random::Stream;
use crate::units::{Db, KeyId};

/// A heap of strings, as a server's changes would drive it.
struct Strings {
    model: &'static Model,
    heap: Heap,
    used: Bytes,
}

impl Strings {
    fn new() -> Self {
        let model = Model::nearest("redis-7.2").unwrap().0;
        Self { model, heap: Heap::new(&model.allocator, Scale::EXACT, 1), used: Bytes(0) }
    }

    fn allocations(&self, len: u32) -> Allocations {
        self.model.allocations(24, Value::Text(len), SmallIntegers::Own).without_deadline
    }

    fn write(&mut self, ids: impl Iterator<Item = u64>, len: u32) {
        let allocations = self.allocations(len);
        for id in ids {
            self.used += allocations.total();
            if let Some(key) = self.heap.placed(Key { db: Db(0), id: KeyId(id) }) {
                self.heap.write(key, &allocations, Rewrite::WholeValue);
            }
        }
    }

    fn remove(&mut self, ids: impl Iterator<Item = u64>, len: u32) {
        for id in ids {
            self.used -= self.allocations(len).total();
            if let Some(key) = self.heap.placed(Key { db: Db(0), id: KeyId(id) }) {
                self.heap.remove(key);
            }
        }
    }

    fn resident_mb(&mut self, second: u64) -> f64 {
        self.heap.update_pages(Nanos::from_secs(second), self.used);
        self.heap.resident(Nanos::from_secs(second), self.used).0 as f64 / 1e6
    }
}

fn at_random(keys: u64, one_in: u64) -> impl Iterator<Item = u64> {
    let mut stream = Stream::new(1, &["victims"]);
    (0..keys).filter(move |_| stream.below(one_in) > 0)
}

#[test]
fn pages_go_back_over_ten_seconds() {
    let mut strings = Strings::new();
    strings.write(0..100_000, 20_000);
    let full = strings.resident_mb(0);
    strings.remove(0..100_000, 20_000);
    let shares = [1, 2, 6, 11].map(|second| (100.0 * strings.resident_mb(second) / full).round());
    assert_eq!(shares, [100.0, 99.0, 50.0, 0.0]);
}

#[test]
fn a_slab_is_freed_with_the_chance_that_none_of_its_keys_survives() {
    let mut strings = Strings::new();
    // Four values of this size fill a page, and one key in five survives.
    strings.write(0..400_000, 1000);
    strings.remove(at_random(400_000, 5), 1000);
    let (kept_share, survivors) = (1.0 - 0.8 * 0.8 * 0.8 * 0.8, 0.2);
    let expected = 400_000.0 * (1024.0 * (kept_share - survivors) + 72.0 * (1.0 - survivors));
    assert!((strings.heap.holes().0 as f64 / expected - 1.0).abs() < 0.03, "{}", strings.heap.holes());
}

#[test]
fn later_writes_refill_the_holes_of_their_own_class_only() {
    let after_writing = |len| {
        let mut strings = Strings::new();
        strings.write(0..200_000, 200);
        strings.remove(at_random(200_000, 10), 200);
        strings.write(200_000..380_000, len);
        strings.heap.holes().0 as f64 / (180_000.0 * 224.0)
    };
    assert!(after_writing(200) < 0.02);
    assert!((after_writing(300) - 1.0).abs() < 0.03);
}
