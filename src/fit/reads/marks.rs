//! What use has left on sampled keys, as a histogram, and how far a model's is from it.

/// A bin with fewer sampled keys joins the next, but for the last: that few keys were used lately says much.
const FEWEST_SEEN: f64 = 8.0;

#[derive(Default)]
pub(super) struct Marks {
    /// The last bin has all from the last edge on.
    pub edges: Vec<f64>,
    keys: Vec<f64>,
    /// How many keys a sampled one stands for.
    weight: f64,
}

/// Values and their weights, the least first.
pub(super) struct Sorted(pub Vec<(f64, f64)>);

impl Sorted {
    pub(super) fn of(values: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut values: Vec<_> = values.collect();
        values.sort_by(|one, other| one.0.total_cmp(&other.0));
        Self(values)
    }

    pub(super) fn weight(&self) -> f64 {
        self.0.iter().map(|(_, weight)| weight).sum()
    }

    pub(super) fn quantile(&self, share: f64) -> f64 {
        let mut left = share * self.weight();
        let reached = self.0.iter().find(|(_, weight)| {
            left -= weight;
            left <= 0.0
        });
        reached.or(self.0.last()).map_or(0.0, |&(value, _)| value)
    }
}

impl Marks {
    pub(super) fn of(values: &Sorted, edges: impl IntoIterator<Item = f64>) -> Self {
        let weight = values.0.iter().map(|(_, weight)| weight * weight).sum::<f64>() / values.weight();
        let (mut marks, mut below) = (Self { weight, ..Self::default() }, 0.0);
        let mut edges = edges.into_iter().peekable();
        while let Some(edge) = edges.next() {
            let keys = values.0.iter().take_while(|&&(value, _)| value < edge).map(|(_, weight)| weight).sum::<f64>();
            if keys - below >= FEWEST_SEEN * weight || edges.peek().is_none() {
                marks.edges.push(edge);
                marks.keys.push(keys - std::mem::replace(&mut below, keys));
            }
        }
        marks.keys.push(values.weight() - below);
        marks
    }

    pub(super) fn bins(&self) -> usize {
        self.keys.len()
    }

    /// In squared standard errors, from a model's `keys` and those `below` each edge. No model is nearer than a
    /// share `error` of a bin.
    pub(super) fn misfit(&self, below: &[f64], keys: f64, error: f64) -> f64 {
        let mut before = 0.0;
        let of_bin = |(&upto, &seen): (&f64, &f64)| {
            let modelled = (upto - std::mem::replace(&mut before, upto)).max(0.0);
            let likely = (2.0 * modelled + seen) / 3.0;
            (modelled - seen) * (modelled - seen) / (self.weight * (likely + self.weight) + error * error * seen * seen)
        };
        below.iter().chain([&keys]).zip(&self.keys).map(of_bin).sum()
    }
}

/// Of keys by their ages and idle times: whether the younger half was surely used more of late, its writes aside.
pub(super) fn are_young_busier(keys: impl Iterator<Item = (f64, f64)>) -> bool {
    /// In seconds. The server's clock for idle times ticks in whole ones.
    const LATELY: f64 = 2.0;
    const WRITTEN_LONG_AGO: f64 = 4.0;
    const SURE_DEVIATIONS: f64 = 3.5;
    const FAR_MORE: f64 = 1.3;
    let keys = Sorted::of(keys.filter(|&(age, _)| age > WRITTEN_LONG_AGO)).0;
    let (young, old) = keys.split_at(keys.len() / 2);
    let [young, old] = [young, old].map(|half| half.iter().filter(|&&(_, idle)| idle <= LATELY).count() as f64);
    young > FAR_MORE * old && young - old > SURE_DEVIATIONS * (young + old).sqrt()
}
