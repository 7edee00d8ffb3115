//! Sizes, fixed or drawn. A drawn size takes one of a few hundred values, so that every shape is known in advance.

use super::table_reader::Fields;
use crate::error::{Problem, Result, excerpt};
use crate::units::Bytes;
use crate::workload::document::Node;

/// The server's own limit on a string.
const MOST: Bytes = Bytes(512 << 20);
const MOST_SHAPES: usize = 200_000;

/// Each size with its share; the shares add up to 1.
pub(crate) type Sizes = Vec<(f64, u32)>;

/// `strata` is how many values stand for a continuous range.
pub(super) fn read(family: &Fields, key: &str, default: u32, strata: u32) -> Result<Sizes> {
    family.get(key).map_or(Ok(vec![(1.0, default)]), |node| read_node(node, key, strata))
}

pub(super) fn check_combinations(family: &Fields, sizes: [&Sizes; 3]) -> Result<()> {
    if sizes.iter().map(|sizes| sizes.len()).fold(1, usize::saturating_mul) > MOST_SHAPES {
        let what = format!("the sizes combine in over {MOST_SHAPES} ways");
        return Err(family.fault("value-size", what, "use shorter mixes"));
    }
    Ok(())
}

fn read_node(node: &Node, key: &str, strata: u32) -> Result<Sizes> {
    if node.as_scalar().is_some() {
        return Ok(vec![(1.0, node.parse_as(key, parse)?)]);
    }
    let kinds = ["uniform", "exponential", "mix"];
    let table = node.fields(&kinds)?;
    Ok(match table.one_of(key, &kinds)? {
        ("uniform", ends) => uniform(ends.bounds(key, parse)?, strata),
        ("exponential", mean) => exponential(mean.parse_as(key, parse)?, strata),
        _ => table.mix("size", |entry| read_node(entry, key, strata.min(32)))?,
    })
}

fn parse(text: &str) -> Result<u32, Problem> {
    match text.parse()? {
        size if size > MOST => {
            Err(Problem::new(format!("`{}` is over the limit of {MOST}", excerpt(text)), "use a smaller size"))
        }
        Bytes(size) => Ok(size as u32),
    }
}

fn uniform((low, high): (u32, u32), strata: u32) -> Sizes {
    let width = high - low + 1;
    let count = width.min(strata);
    (0..count)
        .map(|index| {
            (1.0 / f64::from(count), low + ((f64::from(index) + 0.5) * f64::from(width) / f64::from(count)) as u32)
        })
        .collect()
}

/// Each stratum stands at its own mean, which keeps the mean of the whole.
fn exponential(mean: u32, strata: u32) -> Sizes {
    let share = 1.0 / f64::from(strata);
    let mass_of_top = |count: u32| {
        let top = f64::from(count) * share;
        if count == 0 { 0.0 } else { top * (1.0 - libm::log(top)) }
    };
    let size =
        |index| (f64::from(mean) * (mass_of_top(index + 1) - mass_of_top(index)) / share).round().min(MOST.0 as f64);
    (0..strata).map(|index| (share, size(index) as u32)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strata_keep_the_mean() {
        let mean = |sizes: Sizes| sizes.iter().map(|&(share, size)| share * f64::from(size)).sum::<f64>();
        assert!((mean(exponential(1000, 256)) - 1000.0).abs() < 0.5);
        assert!((mean(uniform((100, 9900), 256)) - 5000.0).abs() < 0.5);
        assert_eq!(uniform((3, 4), 256), [(0.5, 3), (0.5, 4)]);
    }
}
