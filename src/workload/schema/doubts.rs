//! `[[doubts]]`: what the input that a file was fitted to could not show.

use super::table_reader::Fields;
use crate::error::Result;
use crate::metrics::doubt::{Doubt, Stated};
use crate::workload::document::Node;

const MOST_DOUBTS: usize = 100;

pub(super) fn read(top: &Fields) -> Result<Vec<Doubt>> {
    let read = |block: &Node| {
        let doubt = block.fields(&["why", "remedy"])?;
        let text = |key| doubt.required(key, doubt.text(key));
        Ok(Stated::new(text("why")?, text("remedy")?).into())
    };
    top.blocks("doubts", MOST_DOUBTS)?.iter().map(read).collect()
}
