//! One kind of request on one family, at its own rate and from its own random streams.

use super::arrivals::ArrivalClock;
use super::draws::{Expiries, Shapes};
use super::popularity::Names;
use crate::random::Stream;
use crate::units::{Db, FamilyId, KeyId, Nanos};
use crate::workload::schema::{Clients, Family, Rate};
use crate::workload::{BATCH, Expiry, Op, Request, ShapeId};

pub(super) struct Flow {
    family: FamilyId,
    db: Db,
    op: Op,
    first_id: KeyId,
    clock: ArrivalClock,
    next_at: Nanos,
    /// `None` in a family with no population.
    names: Option<Names>,
    name_stream: Stream,
    shapes: Shapes,
    shape_stream: Stream,
    expiries: Expiries,
    expiry_stream: Stream,
}

impl Flow {
    pub(super) fn all_of(
        family: &Family,
        id: FamilyId,
        shapes: &Shapes,
        clients: Clients,
        seed: u64,
        end: Nanos,
    ) -> Vec<Self> {
        let read = match (family.fill_on_miss, family.renew_on_read) {
            (true, true) => Op::RenewOrFill,
            (true, false) => Op::GetOrFill,
            (false, _) => Op::Get,
        };
        let flow = |(label, op, rate): (&str, Op, &Rate)| {
            let stream = |consumer| Stream::new(seed, &["keys", &family.name, label, consumer]);
            let stores = !matches!(op, Op::Get | Op::Delete);
            let sets_deadline = stores || op == Op::Get && family.renew_on_read;
            let mut clock = ArrivalClock::new(rate, clients, stream("arrivals"), end);
            Self {
                family: id,
                db: family.db,
                op,
                first_id: KeyId::of_name(family.name.as_bytes()),
                next_at: clock.next(),
                clock,
                names: family.population.map(|population| Names::new(population, family.zipf_exponent)),
                name_stream: stream("names"),
                shapes: if stores { shapes.clone() } else { Shapes::One(ShapeId::default()) },
                shape_stream: stream("sizes"),
                expiries: if sets_deadline { Expiries::new(&family.ttl) } else { Expiries::Same(Expiry::Keep) },
                expiry_stream: stream("ttls"),
            }
        };
        let kinds = [
            ("writes", Op::Set, &family.writes),
            ("increments", Op::Update, &family.increments),
            ("reads", read, &family.reads),
            ("deletes", Op::Delete, &family.deletes),
        ];
        kinds.into_iter().filter(|(.., rate)| rate.peak() > 0.0).map(flow).collect()
    }

    pub(super) fn family(&self) -> FamilyId {
        self.family
    }

    pub(super) fn next_at(&self) -> Nanos {
        self.next_at
    }

    /// Adds its requests from before `until`, as far as the batch has room.
    #[inline]
    pub(super) fn send_until(&mut self, until: Nanos, names_used: &mut u64, batch: &mut Vec<Request>) {
        while self.next_at < until && batch.len() < BATCH {
            let at = self.next_at;
            let name = match (&self.names, self.op) {
                (Some(names), _) => names.draw(&mut self.name_stream),
                (None, Op::Set | Op::Update) => std::mem::replace(names_used, *names_used + 1),
                (None, _) => self.name_stream.below(*names_used),
            };
            batch.push(Request {
                at,
                id: self.first_id.nth(name),
                db: self.db,
                op: self.op,
                shape: self.shapes.draw(&mut self.shape_stream),
                expiry: self.expiries.draw(at, &mut self.expiry_stream),
            });
            self.next_at = self.clock.next();
        }
    }
}
