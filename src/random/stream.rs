//! One ChaCha stream for each consumer, so that adding one disturbs no other.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Debug, Clone)]
pub(crate) struct Stream(ChaCha8Rng);

impl Stream {
    /// The stream of the consumer that `path` names, such as `["logins", "reads", "arrivals"]`.
    pub(crate) fn new(seed: u64, path: &[&str]) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut rng = ChaCha8Rng::from_seed(key);
        rng.set_stream(xxh3_64(path.join("\0").as_bytes()));
        Self(rng)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> u32 {
        self.0.next_u32()
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// What as many calls of [`Self::u64`] would give, in less time.
    #[inline(always)]
    pub(crate) fn words<const COUNT: usize>(&mut self) -> impl Iterator<Item = u64> + use<COUNT> {
        let mut bytes = [[0; 8]; COUNT];
        self.0.fill_bytes(bytes.as_flattened_mut());
        bytes.into_iter().map(u64::from_le_bytes)
    }

    /// From 0 up to, but not including, `bound`.
    #[inline]
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        scaled_below(self.u64(), bound)
    }

    /// Strictly between 0 and 1.
    #[inline]
    pub(crate) fn unit(&mut self) -> f64 {
        ((self.u64() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }
}

/// What [`Stream::below`] makes of a word.
#[inline(always)]
pub(crate) fn scaled_below(word: u64, bound: u64) -> u64 {
    ((u128::from(word) * u128::from(bound)) >> 64) as u64
}
