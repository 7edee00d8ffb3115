//! The keys under one prefix.

use std::collections::BTreeSet;
use std::iter::Sum;

use crate::model::CollectionKind;
use crate::observe::figure::{Amount, Stale};
use crate::observe::lifetimes::Lifetimes;
use crate::observe::sampled_key::SampledKey;
use crate::observe::sizes::Sizes;

#[derive(Debug, Clone, Default)]
pub(crate) struct Stock {
    /// Keys with a TTL that has not passed, and keys with none.
    pub live: Amount,
    pub endless: Amount,
    pub stale: Stale,
    /// Hash fields past their own deadline, which only a dump shows. Their bytes are also in their hashes'.
    pub stale_fields: Amount,
    /// Of the keys that have a deadline of their own, and of the others.
    pub expiring_sizes: Sizes,
    pub endless_sizes: Sizes,
    /// What live keys had left when they were seen, and how many keys were looked at for it.
    pub remaining: Lifetimes,
    pub remaining_seen: f64,
    pub largest: LargestKey,
    /// Those of [`Self::LARGE_KEY`] or more that are not stale.
    pub large: Amount,
    /// The bytes of the largest collection that has a TTL.
    pub largest_expiring_collection: f64,
    /// Sampled keys with no TTL that came while the server was watched.
    pub new_without_ttl: f64,
    /// A probe's live keys, with their marks of use.
    pub sampled: Vec<SampledKey>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct LargestKey {
    pub bytes: f64,
    /// `None` for a string.
    pub kind: Option<CollectionKind>,
}

impl Stock {
    /// In bytes. Commands on a larger key take milliseconds.
    pub(crate) const LARGE_KEY: f64 = crate::units::Bytes::LARGE_KEY.0 as f64;

    /// Stale ones too.
    pub(crate) fn keys(&self) -> f64 {
        self.live.keys + self.endless.keys + self.stale.keys
    }

    pub(crate) fn bytes(&self) -> f64 {
        self.live.bytes + self.endless.bytes + self.stale.bytes.value
    }

    /// `None` stands for strings.
    pub(crate) fn kinds(&self) -> BTreeSet<Option<CollectionKind>> {
        self.expiring_sizes.kinds().chain(self.endless_sizes.kinds()).collect()
    }

    /// The most that a key has left, in seconds.
    pub(crate) fn longest_ttl(&self) -> Option<f64> {
        self.remaining.bins().last().map(|part| part.high as f64 / 1e3)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.live += other.live;
        self.endless += other.endless;
        self.large += other.large;
        self.stale = self.stale + other.stale;
        self.stale_fields += other.stale_fields;
        self.expiring_sizes.merge(&other.expiring_sizes);
        self.endless_sizes.merge(&other.endless_sizes);
        self.remaining.merge(&other.remaining);
        self.sampled.extend_from_slice(&other.sampled);
        self.remaining_seen += other.remaining_seen;
        if other.largest.bytes > self.largest.bytes {
            self.largest = other.largest;
        }
        self.largest_expiring_collection = self.largest_expiring_collection.max(other.largest_expiring_collection);
        self.new_without_ttl += other.new_without_ttl;
    }
}

impl<'a> Sum<&'a Self> for Stock {
    fn sum<I: Iterator<Item = &'a Self>>(stocks: I) -> Self {
        let mut sum = Self::default();
        stocks.for_each(|stock| sum.merge(stock));
        sum
    }
}
