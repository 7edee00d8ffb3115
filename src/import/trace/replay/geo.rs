//! GEOADD, and the searches that store what they find. A place is a member of a sorted set, with its position as its score.

use super::arguments::{after_option, count, float, operand};
use super::{REFUSED, Replay, Sent, UNMODELLED, UNSEEN};
use crate::import::trace::shadow::Members;
use crate::model::CollectionKind;
use crate::request::command::{Word, is_option};

const EARTH_RADIUS_METRES: f64 = 6_372_797.560_856;
const MOST_LATITUDE: f64 = 85.051_128_78;
/// A score has this many bits of each coordinate, in turn.
const BITS: u32 = 26;

/// In degrees.
#[derive(Clone, Copy)]
struct Point {
    longitude: f64,
    latitude: f64,
}

/// In metres.
enum Area {
    Circle { radius: f64 },
    Box { width: f64, height: f64 },
}

impl<'a> Replay<'a> {
    pub(super) fn geo_command(&mut self) -> Sent<'a> {
        let (name, rest) = self.call.args.split_first().ok_or(REFUSED)?;
        match self.call.name {
            "geoadd" => {
                let (options, places) = rest.split_at(rest.iter().take_while(|word| float(word).is_none()).count());
                let (places @ [_, ..], []) = places.as_chunks::<3>() else { return Err(REFUSED) };
                let scored = places.iter().map(|place| Some((Point::parse(place)?.score(), &place[2])));
                self.add_scored(name, options, scored.collect::<Option<_>>().ok_or(REFUSED)?)
            }
            "georadius" | "georadiusbymember" => {
                let (centre, rest) = rest.split_at(if self.call.name == "georadius" { 2 } else { 1 });
                let Some(target) = operand(rest, "store").or(operand(rest, "storedist")) else {
                    return self.look_up(name);
                };
                self.store_found(target, name, centre, Area::circle(rest).ok_or(REFUSED)?, rest)
            }
            "geosearchstore" => {
                let (source, options) = rest.split_first().ok_or(REFUSED)?;
                let after = |option| after_option(options, option);
                let area = after("byradius").and_then(Area::circle).or_else(|| Area::rectangle(after("bybox")?));
                let centre = after("frommember").and_then(|it| it.get(..1)).or_else(|| after("fromlonlat")?.get(..2));
                self.store_found(name, source, centre.ok_or(UNSEEN)?, area.ok_or(UNSEEN)?, options)
            }
            _ => Err(UNMODELLED),
        }
    }

    /// `centre` is a member, or a longitude and a latitude.
    fn store_found(&mut self, target: &[u8], source: &[u8], centre: &[Word], area: Area, options: &[Word]) -> Sent<'a> {
        let most = operand(options, "count").map_or(Ok(usize::MAX), |word| count(word))?;
        let mut found = Members::new(CollectionKind::SortedSet);
        self.look_up(source)?;
        if let Some(places) = self.source(source)? {
            let centre = match centre {
                [member] => places.score(member).map(Point::of_score).ok_or(UNSEEN)?,
                coordinates => Point::parse(coordinates).ok_or(REFUSED)?,
            };
            let within = places.iter().filter(|(score, _)| area.holds(centre, Point::of_score(score.number())));
            within.take(most).for_each(|(score, name)| found.set(name, score.number()));
        }
        self.store_members(target, found)
    }
}

impl Point {
    fn parse(words: &[Word]) -> Option<Self> {
        let (longitude, latitude) = (float(words.first()?)?, float(words.get(1)?)?);
        (longitude.abs() <= 180.0 && latitude.abs() <= MOST_LATITUDE).then_some(Self { longitude, latitude })
    }

    fn score(self) -> f64 {
        let cell = |degrees: f64, most: f64| ((degrees + most) / (2.0 * most) * f64::from(1 << BITS)) as u64;
        let spread = |cell: u64| (0..BITS).map(|bit| (cell >> bit & 1) << (2 * bit)).sum::<u64>();
        (spread(cell(self.longitude, 180.0)) << 1 | spread(cell(self.latitude, MOST_LATITUDE))) as f64
    }

    fn of_score(score: f64) -> Self {
        let gather = |bits: u64| (0..BITS).map(|bit| (bits >> (2 * bit) & 1) << bit).sum::<u64>();
        let degrees = |bits: u64, most: f64| (gather(bits) as f64 + 0.5) / f64::from(1 << BITS) * 2.0 * most - most;
        Self { longitude: degrees(score as u64 >> 1, 180.0), latitude: degrees(score as u64, MOST_LATITUDE) }
    }

    /// In metres, by the haversine formula.
    fn distance(self, other: Self) -> f64 {
        let haversine = |degrees: f64| (1.0 - libm::cos(degrees.to_radians())) / 2.0;
        let narrowing = libm::cos(self.latitude.to_radians()) * libm::cos(other.latitude.to_radians());
        let sum = haversine(self.latitude - other.latitude) + narrowing * haversine(self.longitude - other.longitude);
        2.0 * EARTH_RADIUS_METRES * libm::asin(libm::sqrt(sum))
    }
}

impl Area {
    fn circle(words: &[Word]) -> Option<Self> {
        let [radius, unit] = words.first_chunk()?;
        Some(Self::Circle { radius: metres(radius, unit)? })
    }

    fn rectangle(words: &[Word]) -> Option<Self> {
        let [width, height, unit] = words.first_chunk()?;
        Some(Self::Box { width: metres(width, unit)?, height: metres(height, unit)? })
    }

    fn holds(&self, centre: Point, point: Point) -> bool {
        let corner = Point { longitude: centre.longitude, latitude: point.latitude };
        match *self {
            Self::Circle { radius } => centre.distance(point) <= radius,
            Self::Box { width, height } => {
                corner.distance(point) <= width / 2.0 && corner.distance(centre) <= height / 2.0
            }
        }
    }
}

fn metres(number: &[u8], unit: &[u8]) -> Option<f64> {
    let units = [("m", 1.0), ("km", 1000.0), ("ft", 0.3048), ("mi", 1609.34)];
    Some(float(number)? * units.into_iter().find(|(name, _)| is_option(unit, name))?.1)
}
