//! Exponential draws by the ziggurat method (Marsaglia and Tsang, 2000): nearly all take one word and no logarithm.

use std::sync::LazyLock;

use super::Stream;

const LAYERS: usize = 256;
/// Where the tail begins, and the area of each layer, for 256 layers.
const TAIL_START: f64 = 7.697_117_470_131_05;
const LAYER_AREA: f64 = 0.003_949_659_822_581_557;

/// The width of each layer, from the base up; the last is zero.
static WIDTHS: LazyLock<[f64; LAYERS + 1]> = LazyLock::new(|| {
    let mut widths = [0.0; LAYERS + 1];
    widths[0] = LAYER_AREA * libm::exp(TAIL_START);
    widths[1] = TAIL_START;
    for layer in 2..LAYERS {
        let below = widths[layer - 1];
        widths[layer] = -libm::log(LAYER_AREA / below + libm::exp(-below));
    }
    widths
});

/// The density at each width.
static HEIGHTS: LazyLock<[f64; LAYERS + 1]> = LazyLock::new(|| WIDTHS.map(|width| libm::exp(-width)));

/// Draws with mean 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Exponential(&'static [f64; LAYERS + 1]);

impl Default for Exponential {
    fn default() -> Self {
        Self(&WIDTHS)
    }
}

impl Exponential {
    #[inline]
    pub(crate) fn draw(self, stream: &mut Stream) -> f64 {
        let word = stream.u32();
        let layer = word as usize % LAYERS;
        let value = (f64::from(word >> 8) + 0.5) * (1.0 / f64::from(1 << 24)) * self.0[layer];
        if value < self.0[layer + 1] { value } else { self.draw_at_edge(stream, layer, value) }
    }

    #[cold]
    fn draw_at_edge(self, stream: &mut Stream, layer: usize, value: f64) -> f64 {
        if layer == 0 {
            return TAIL_START + self.draw(stream);
        }
        let (bottom, top) = (HEIGHTS[layer], HEIGHTS[layer + 1]);
        if bottom + stream.unit() * (top - bottom) < libm::exp(-value) { value } else { self.draw(stream) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_follow_the_exponential_into_its_tail() {
        let mut stream = Stream::new(1, &["test"]);
        let draws: Vec<f64> = (0..1_000_000).map(|_| Exponential::default().draw(&mut stream)).collect();
        assert!((draws.iter().sum::<f64>() / 1e6 - 1.0).abs() < 0.004);
        for point in [0.01, 0.5, 2.0, 5.0, 8.0] {
            let (found, expected) =
                (draws.iter().filter(|&&draw| draw > point).count() as f64, 1e6 * libm::exp(-point));
            assert!((found - expected).abs() < 4.0 * expected.sqrt(), "above {point}: {found} for {expected}");
        }
    }
}
