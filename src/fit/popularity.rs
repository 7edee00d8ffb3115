//! The population and skew under which independent requests would meet keys as the trace's did.

use super::lifetimes::Part;

/// What the trace showed of the requests that can create a family's keys.
pub(super) struct Reuse {
    pub requests: f64,
    pub seconds: f64,
    pub keys: f64,
    /// Keys that got just one request.
    pub singles: f64,
    /// Requests that came over a TTL after the key's last. With `keys`, this decides how many keys expire.
    pub lapses: f64,
    pub ttls: Vec<Part>,
}

/// The population, and Zipf's exponent.
pub(super) fn fit(reuse: &Reuse) -> (f64, f64) {
    let candidate = |step: u32| {
        let exponent = f64::from(step) / 50.0;
        let keys_among = |names| reuse.expected(names, exponent, |hits| -libm::expm1(-hits));
        let log_names = solve(libm::log(reuse.keys), libm::log(reuse.keys * 1e4), |it| {
            keys_among(libm::exp(it)) >= reuse.keys * 0.9995
        });
        let names = libm::exp(log_names);
        let singles = reuse.expected(names, exponent, |hits| hits * libm::exp(-hits));
        let lapses = reuse.expected(names, exponent, |hits| reuse.lapses_of(hits));
        let error = |expected: f64, seen: f64, scale: f64| (expected - seen).abs() / scale;
        let lives = reuse.keys + reuse.lapses;
        let misfit = error(keys_among(names) + lapses, lives, lives)
            + error(keys_among(names), reuse.keys, reuse.keys)
            + 0.3 * error(singles, reuse.singles, reuse.keys);
        (misfit, names, exponent)
    };
    let best = (0..=100).map(candidate).min_by(|one, other| one.0.total_cmp(&other.0));
    best.map_or((reuse.keys, 0.0), |(_, names, exponent)| (names, exponent))
}

/// The least value from `low` to `high` that is enough.
pub(super) fn solve(mut low: f64, mut high: f64, is_enough: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..30 {
        let middle = f64::midpoint(low, high);
        *if is_enough(middle) { &mut high } else { &mut low } = middle;
    }
    high
}

impl Reuse {
    /// The share of other requests that fall on names which these ones create.
    pub(super) fn share_on_written(&self, names: f64, exponent: f64) -> f64 {
        (self.expected(names, exponent, |hits| -hits * libm::expm1(-hits)) / self.requests).max(0.1)
    }

    /// Sums, over all names, a function of the number of requests that a name can expect.
    fn expected(&self, names: f64, exponent: f64, of_hits: impl Fn(f64) -> f64) -> f64 {
        let starts = std::iter::successors(Some(0.0), |start: &f64| Some(start + (start / 8.0).floor().max(1.0)));
        let segment = |start: f64| {
            let width = (start / 8.0).floor().max(1.0).min(names - start);
            (width, libm::pow(start + (width + 1.0) / 2.0, -exponent))
        };
        let segments: Vec<_> = starts.take_while(|&start| start < names).map(segment).collect();
        let total: f64 = segments.iter().map(|(width, weight)| width * weight).sum();
        segments.iter().map(|(width, weight)| width * of_hits(self.requests * weight / total)).sum()
    }

    /// How many gaps longer than a TTL lie between the requests of a Poisson process.
    fn lapses_of(&self, hits: f64) -> f64 {
        let keys: f64 = self.ttls.iter().map(|part| part.keys).sum();
        let of_part = |part: &Part| {
            let ttl = (part.mean_secs() / self.seconds).min(1.0);
            part.keys / keys * ((hits * (1.0 - ttl) - 1.0) * libm::exp(-hits * ttl) + libm::exp(-hits))
        };
        self.ttls.iter().map(of_part).sum()
    }
}
