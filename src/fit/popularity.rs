//! A family's names, and those under which independent requests would meet keys as a log's did.

use super::ttl::Ttl;

/// So many names, asked for by Zipf's law with this exponent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Names {
    pub count: f64,
    pub exponent: f64,
}

impl Names {
    /// Sums, over all names, a function of a name's share of the requests.
    pub(super) fn sum(self, of_share: impl Fn(f64) -> f64) -> f64 {
        self.groups().into_iter().map(|(names, share)| names * of_share(share)).sum()
    }

    /// So many names, each with this share of the requests.
    pub(super) fn groups(self) -> Vec<(f64, f64)> {
        // Ranks within a fifth of each other are taken together.
        let width = |start: f64| (start / 5.0).floor().max(1.0).min(self.count - start);
        let starts =
            std::iter::successors(Some(0.0), |&start| Some(start + width(start)).filter(|&it| it < self.count));
        let segment = |start: f64| (width(start), libm::pow(start + (width(start) + 1.0) / 2.0, -self.exponent));
        let segments: Vec<_> = starts.map(segment).collect();
        let total: f64 = segments.iter().map(|(width, weight)| width * weight).sum();
        segments.into_iter().map(|(width, weight)| (width, weight / total)).collect()
    }
}

/// What a log showed of the requests that can create a family's keys.
pub(super) struct Reuse<'a> {
    pub requests: f64,
    pub seconds: f64,
    pub keys: f64,
    /// Keys that got just one request.
    pub singles: f64,
    /// Requests that came over a TTL after the key's last. With `keys`, this decides how many keys expire.
    pub lapses: f64,
    pub ttl: &'a Ttl,
}

/// The least value from `low` to `high` that is enough.
pub(super) fn solve(mut low: f64, mut high: f64, is_enough: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..30 {
        let middle = f64::midpoint(low, high);
        *if is_enough(middle) { &mut high } else { &mut low } = middle;
    }
    high
}

impl Reuse<'_> {
    pub(super) fn names(&self) -> Names {
        /// Keys with one request shape the tail, which matters less than how many keys there are and expire.
        const WEIGHT_OF_SINGLES: f64 = 0.3;
        /// No number of names is met for certain, and none is sought beyond so many for each key.
        const NEARLY_ALL: f64 = 0.9995;
        const MOST_NAMES_A_KEY: f64 = 1e4;
        let keys_among = |names| self.expected(names, |hits| -libm::expm1(-hits));
        let candidate = |exponent: f64| {
            let of_log = |log_count| Names { count: libm::exp(log_count), exponent };
            let (least, most) = (libm::log(self.keys), libm::log(self.keys * MOST_NAMES_A_KEY));
            let names = of_log(solve(least, most, |it| keys_among(of_log(it)) >= self.keys * NEARLY_ALL));
            let singles = self.expected(names, |hits| hits * libm::exp(-hits));
            let lives = keys_among(names) + self.expected(names, |hits| self.lapses_of(hits));
            let of_keys = (keys_among(names) - self.keys).abs() + WEIGHT_OF_SINGLES * (singles - self.singles).abs();
            ((lives / (self.keys + self.lapses) - 1.0).abs() + of_keys / self.keys, names)
        };
        let best =
            (0..=100).map(|step| candidate(f64::from(step) / 50.0)).min_by(|one, other| one.0.total_cmp(&other.0));
        best.map_or(Names { count: self.keys, exponent: 0.0 }, |(_, names)| names)
    }

    /// Whether these names would also leave as many gaps of over so many seconds as the log had. The fit used none of them.
    pub(super) fn bears_out(&self, names: Names, mut gaps: impl Iterator<Item = (f64, f64)>) -> bool {
        /// Of the requests. A hit ratio at a TTL of that length would be as far off.
        const TOLERANCE: f64 = 0.03;
        gaps.all(|(seconds, seen)| {
            let expected = self.expected(names, |hits| self.gaps_of(hits, seconds));
            (expected - seen).abs() <= TOLERANCE * self.requests + 3.0 * seen.sqrt()
        })
    }

    /// The share of other requests that fall on names which these ones create.
    pub(super) fn share_on_written(&self, names: Names) -> f64 {
        /// Below this, a few requests would stand for a flood.
        const LEAST: f64 = 0.1;
        (self.expected(names, |hits| -hits * libm::expm1(-hits)) / self.requests).max(LEAST)
    }

    /// Sums, over all names, a function of the number of requests that a name can expect.
    fn expected(&self, names: Names, of_hits: impl Fn(f64) -> f64) -> f64 {
        names.sum(|share| of_hits(self.requests * share))
    }

    fn lapses_of(&self, hits: f64) -> f64 {
        self.ttl.mean_of(|seconds| self.gaps_of(hits, seconds))
    }

    /// How many gaps of over so many seconds lie between the requests of a Poisson process.
    fn gaps_of(&self, hits: f64, seconds: f64) -> f64 {
        let share = (seconds / self.seconds).min(1.0);
        (hits * (1.0 - share) - 1.0) * libm::exp(-hits * share) + libm::exp(-hits)
    }
}
