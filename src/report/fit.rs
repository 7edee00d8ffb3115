//! What INFO shows, and a fitted workload beside its input.

use super::Table;
use crate::analysis::fit_check::{FitCheck, Pair, Standing};
use crate::analysis::observed::Figure;
use crate::metrics::human;

pub(crate) fn info_table(figures: &[Figure]) -> Table {
    let row = |figure: &Figure| vec![figure.name.to_owned(), figure.basis.name().to_owned(), figure.value.clone()];
    Table {
        header: ["From INFO", "how known", ""].map(String::from).into(),
        rows: figures.iter().map(row).collect(),
        text_columns: 2,
        ..Table::default()
    }
}

pub(crate) fn fit_table(check: &FitCheck) -> Table {
    let row = |pair: &Pair| {
        let standing = match (pair.standing, pair.differs()) {
            (Standing::Used, _) => "used by the fit",
            (Standing::Check, false) => "check: agrees",
            (Standing::Check, true) => "check: differs",
        };
        vec![pair.name.to_owned(), standing.to_owned(), human(pair.unit, pair.given), human(pair.unit, pair.fitted)]
    };
    Table {
        header: ["The fit beside its input", "", check.origin, "fitted"].map(String::from).into(),
        rows: check.pairs.iter().map(row).collect(),
        text_columns: 2,
        ..Table::default()
    }
}
