//! One kind of request on one family, at its own rate and from its own random streams.

use super::arrivals::ArrivalClock;
use super::draws::{Expiries, Shapes};
use super::popularity::Names;
use crate::random::Stream;
use crate::request::{Expiry, FieldAction, Op, Request, ShapeId};
use crate::units::{FamilyId, KeyId, Nanos};
use crate::workload::schema::{Clients, Family, Rate};

/// Requests that a flow draws at once.
const AHEAD: usize = 64;

pub(super) struct Flow {
    family: FamilyId,
    first_id: KeyId,
    clock: ArrivalClock,
    drawn: Box<[Request; AHEAD]>,
    sent: usize,
    /// `None` in a family with no population.
    names: Option<Names>,
    /// In such a family, how many of the latest names reads and deletes pick among.
    recent_names: u64,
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
            _ if family.fields.is_some() => Op::Field(FieldAction::Get),
            (true, true) => Op::RenewOrFill,
            (true, false) => Op::GetOrFill,
            (false, _) => Op::Get,
        };
        let ttl = family.fields.as_ref().map_or(&family.ttl, |fields| &fields.ttl);
        let flow = |(label, op, rate): (&str, Op, &Rate)| {
            let stream = |consumer| Stream::new(seed, &["keys", &family.name, label, consumer]);
            let only_reads = matches!(op, Op::Get | Op::Field(FieldAction::Get));
            let sets_deadline = if only_reads { family.renew_on_read } else { op != Op::Delete };
            // The shape of a request on a field also tells the generator its family.
            let shapes =
                if !matches!(op, Op::Get | Op::Delete) { shapes.clone() } else { Shapes::One(ShapeId::default()) };
            let expiries = if sets_deadline { Expiries::new(ttl) } else { Expiries::Same(Expiry::Keep) };
            let constant = Request {
                at: Nanos::ZERO,
                id: KeyId::default(),
                db: family.db,
                op,
                shape: if let Shapes::One(shape) = shapes { shape } else { ShapeId::default() },
                expiry: if let Expiries::Same(expiry) = expiries { expiry } else { Expiry::Keep },
            };
            let mut flow = Self {
                family: id,
                first_id: KeyId::of_name(family.name.as_bytes()),
                clock: ArrivalClock::new(rate, clients, stream("arrivals"), end),
                drawn: Box::new([constant; AHEAD]),
                sent: 0,
                names: family.population.map(|population| Names::new(population, family.popularity)),
                recent_names: family.recent_names.unwrap_or(u64::MAX),
                name_stream: stream("names"),
                shapes,
                shape_stream: stream("sizes"),
                expiries,
                expiry_stream: stream("ttls"),
            };
            flow.draw_ahead();
            flow
        };
        let kinds = [
            ("writes", Op::Set, &family.writes),
            ("field writes", Op::Field(FieldAction::SetThenExpire), &family.field_writes),
            ("increments", Op::Update, &family.increments),
            ("reads", read, &family.reads),
            ("deletes", Op::Delete, &family.deletes),
        ];
        kinds.into_iter().filter(|(.., rate)| rate.peak() > 0.0).map(flow).collect()
    }

    pub(super) fn family(&self) -> FamilyId {
        self.family
    }

    pub(super) fn next_request(&self) -> Request {
        self.drawn[self.sent]
    }

    pub(super) fn next_at(&self) -> Nanos {
        self.drawn[self.sent].at
    }

    /// Puts its requests from before `until` in `room`, as far as they fit, and says how many.
    #[inline(always)]
    pub(super) fn send_until(&mut self, until: Nanos, names_used: &mut u64, room: &mut [Request]) -> usize {
        let mut filled = 0;
        loop {
            // One by one: where flows take turns, runs are too short to be worth counting first.
            let mut due = 0;
            for (place, request) in room[filled..].iter_mut().zip(&self.drawn[self.sent..]) {
                if request.at >= until {
                    break;
                }
                (*place, due) = (*request, due + 1);
            }
            (filled, self.sent) = (filled + due, self.sent + due);
            if self.sent < AHEAD {
                break;
            }
            self.draw_ahead();
        }
        if self.names.is_none() {
            for request in &mut room[..filled] {
                request.id = self.first_id.nth(match request.op {
                    Op::Set | Op::Update | Op::Field(FieldAction::SetThenExpire) => {
                        std::mem::replace(names_used, *names_used + 1)
                    }
                    _ => {
                        let among = self.recent_names.min(*names_used);
                        *names_used - among + self.name_stream.below(among)
                    }
                });
            }
        }
        filled
    }

    /// One field at a time, so that each loop is tight and its draws overlap.
    #[inline(never)]
    fn draw_ahead(&mut self) {
        self.sent = 0;
        self.clock.fill(&mut self.drawn);
        if let Some(names) = &self.names {
            let first_id = self.first_id;
            names.draw_for(&mut self.drawn, &mut self.name_stream, |request, name| request.id = first_id.nth(name));
        }
        if let Shapes::Drawn(_) = self.shapes {
            self.drawn.iter_mut().for_each(|request| request.shape = self.shapes.draw(&mut self.shape_stream));
        }
        if !matches!(self.expiries, Expiries::Same(_)) {
            let draw = |request: &mut Request| request.expiry = self.expiries.draw(request.at, &mut self.expiry_stream);
            self.drawn.iter_mut().for_each(draw);
        }
    }
}
