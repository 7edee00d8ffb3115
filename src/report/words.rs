//! The sentences for what lower layers hold as data.

mod doubts;
