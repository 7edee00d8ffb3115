//! How many keys there are, and what they and their tables hold.

use super::{Database, Keyspace, Price, Stock};
use crate::request::KeyCounts;
use crate::units::Bytes;

impl Keyspace {
    pub(crate) fn counts(&self) -> KeyCounts {
        self.used_databases().map(Database::counts).sum()
    }

    /// What the keys and their tables add to an empty server.
    #[inline]
    pub(crate) fn used_bytes(&self) -> Bytes {
        self.key_bytes + self.table_bytes()
    }

    #[inline(always)]
    pub(crate) fn table_bytes(&self) -> Bytes {
        let known = self.table_bytes.get();
        debug_assert!(known.is_none_or(|known| known == self.measure_tables()), "a table changed unnoticed");
        known.unwrap_or_else(|| self.measure_tables())
    }

    #[inline(never)]
    fn measure_tables(&self) -> Bytes {
        let mut bytes = Bytes(0);
        for database in self.used_databases() {
            bytes += database.table_bytes(&self.resizing);
        }
        self.table_bytes.set(Some(bytes));
        bytes
    }

    /// The part of the tables that rehashing has yet to give back.
    pub(crate) fn rehash_bytes(&self) -> Bytes {
        self.used_databases().map(|database| database.rehash_bytes(&self.resizing)).sum()
    }

    /// The keys' own allocations.
    #[inline]
    pub(crate) fn key_bytes(&self) -> Bytes {
        self.key_bytes
    }

    pub(crate) fn no_ttl_bytes(&self) -> Bytes {
        self.no_ttl_bytes
    }

    /// Each family's keys with no deadline, by a scan of those.
    pub(crate) fn no_ttl_by_family(&self) -> Vec<Stock> {
        let mut families = vec![Stock::default(); self.stale_times.accounts()];
        for slot in self.used_databases().flat_map(|database| database.without.iter()) {
            let price = self.price(slot.shape());
            families[price.family.index()].add(Stock { keys: 1, bytes: price.bytes(None).0 });
        }
        families
    }

    /// Each family's keys of [`Bytes::LARGE_KEY`] or more. It scans only if some shape is so large.
    pub(crate) fn large_by_family(&self) -> Vec<Stock> {
        let mut families = vec![Stock::default(); self.stale_times.accounts()];
        let is_large = |price: &&Price| price.bytes(None) >= Bytes::LARGE_KEY;
        if self.prices.all().any(|price| is_large(&price)) {
            let slots = self.used_databases().flat_map(|it| it.with_deadline.iter().chain(it.without.iter()));
            for price in slots.map(|slot| self.price(slot.shape())).filter(is_large) {
                families[price.family.index()].add(Stock { keys: 1, bytes: price.bytes(None).0 });
            }
        }
        families
    }
}
