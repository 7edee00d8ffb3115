use super::CollectionKind::{Hash, List, Set, SortedSet, Stream};
use super::*;

const SERVERS: [&str; 5] = ["redis-6.2.6", "redis-7.2.11", "redis-7.4.7", "redis-8.8.0", "valkey-9.1.0"];

/// Kind, elements, element size, and how far `used_memory` fell on each server when an integer replaced the value.
const MEASURED: [(CollectionKind, u32, u32, [u64; 5]); 35] = [
    (Hash, 3, 16, [80, 80, 80, 80, 80]),
    (Hash, 50, 24, [1536, 1536, 1536, 1534, 1536]),
    (Hash, 3, 100, [536, 496, 496, 443, 496]),
    (Hash, 30, 200, [8278, 8238, 8238, 7934, 8385]),
    (Hash, 200, 16, [4096, 4096, 4096, 4068, 4096]),
    (Hash, 700, 16, [47488, 47448, 47448, 28025, 26569]),
    (Hash, 2000, 40, [176480, 176440, 176440, 123895, 147840]),
    (Set, 3, 16, [272, 64, 64, 64, 64]),
    (Set, 50, 24, [3654, 1536, 1536, 1536, 1536]),
    (Set, 3, 100, [536, 435, 435, 444, 480]),
    (Set, 30, 200, [7792, 7199, 7198, 7212, 7649]),
    (Set, 200, 16, [12768, 7881, 7883, 7862, 7530]),
    (Set, 700, 16, [45984, 32275, 32727, 32699, 26567]),
    (Set, 2000, 40, [160480, 124023, 124065, 123927, 147755]),
    (SortedSet, 3, 16, [80, 80, 80, 80, 80]),
    (SortedSet, 50, 24, [1536, 1536, 1536, 1529, 1536]),
    (SortedSet, 3, 100, [1361, 1323, 1321, 1281, 1286]),
    (SortedSet, 30, 200, [9864, 9819, 9827, 8976, 9063]),
    (SortedSet, 200, 16, [21590, 21576, 21563, 16409, 16056]),
    (SortedSet, 700, 16, [74657, 74607, 74590, 60883, 54903]),
    (SortedSet, 2000, 40, [252698, 252576, 252754, 199213, 205585]),
    (List, 3, 16, [152, 64, 64, 64, 64]),
    (List, 50, 24, [1608, 1536, 1536, 1541, 1536]),
    (List, 3, 100, [392, 320, 320, 320, 320]),
    (List, 30, 200, [6222, 6150, 6150, 6151, 6144]),
    (List, 200, 16, [4168, 4096, 4096, 4068, 4096]),
    (List, 700, 16, [13416, 13432, 13432, 13341, 13432]),
    (List, 2000, 40, [84872, 84960, 84960, 84799, 84960]),
    (Stream, 3, 16, [4208, 4248, 4248, 4336, 4256]),
    (Stream, 50, 24, [4208, 4248, 4248, 4336, 4256]),
    (Stream, 3, 100, [4208, 4248, 4248, 4336, 4256]),
    (Stream, 30, 200, [8347, 8386, 8387, 8475, 8395]),
    (Stream, 200, 16, [7336, 7372, 7372, 7461, 7380]),
    (Stream, 700, 16, [22917, 22958, 22956, 23047, 22972]),
    (Stream, 2000, 40, [104939, 104601, 104626, 104817, 104889]),
];

#[test]
fn memory_is_within_15_percent_of_real_servers() {
    for (kind, elements, size, measured) in MEASURED {
        for (server, real) in SERVERS.into_iter().zip(measured) {
            let (model, _) = Model::nearest(server).unwrap();
            let exact = Collection::new(kind, elements, size);
            for Bytes(bytes) in [exact.allocated(model), exact.rounded().allocated(model)] {
                assert!(
                    bytes.abs_diff(real) * 100 <= real * 15,
                    "{server} {kind:?} {elements}x{size}: {bytes}, {real}"
                );
            }
        }
    }
}

#[test]
fn free_effort_counts_allocations() {
    let effort = |kind, elements| Collection::new(kind, elements, 16).free_effort();
    assert_eq!([effort(Hash, 512), effort(Hash, 513), effort(List, 1000), effort(Stream, 1000)], [1, 513, 3, 10]);
}
