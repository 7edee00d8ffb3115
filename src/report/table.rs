//! A table of text, for a terminal or a page.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, LineStyle, TableStyle};

use super::format::{COLUMNS, printable, prose};

const GAP: u16 = 2;

#[derive(Debug, Clone, Default)]
pub(crate) struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many columns, from the left, are text; the rest are figures.
    pub text_columns: usize,
    pub footnote: String,
}

impl Table {
    /// Figures that do not fit the width go on below, with the text columns repeated.
    pub(crate) fn to_text(&self) -> String {
        let all: Vec<usize> = (0..self.header.len()).collect();
        let widths = self.layout(&all).column_max_content_widths();
        let width = |columns: &[usize]| columns.iter().map(|&column| usize::from(widths[column] + GAP)).sum::<usize>();
        let (labels, figures) = all.split_at(self.text_columns);
        let mut blocks = vec![labels.to_vec()];
        for &column in figures {
            match blocks.last_mut() {
                Some(block) if block.len() == labels.len() || width(block) + usize::from(widths[column]) <= COLUMNS => {
                    block.push(column)
                }
                _ => blocks.push([labels, &[column]].concat()),
            }
        }
        let blocks: Vec<String> = blocks.iter().map(|columns| self.layout(columns).trim_fmt()).collect();
        let parts = [prose(&self.title), blocks.join("\n\n"), prose(&self.footnote)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn layout(&self, columns: &[usize]) -> comfy_table::Table {
        let pick = |cells: &Vec<String>| columns.iter().map(|&column| printable(&cells[column])).collect::<Vec<_>>();
        let mut table = comfy_table::Table::new();
        table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(COLUMNS as u16);
        table.set_header(pick(&self.header)).add_rows(self.rows.iter().map(pick));
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if index == 0 { 0 } else { GAP }, 0));
            if index >= self.text_columns {
                column.set_constraint(ColumnConstraint::ContentWidth).set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_table_goes_on_below_and_loses_no_cell() {
        let cells = |first: &str| [first.to_owned()].into_iter().chain((10..40).map(|n| format!("cell-{n}"))).collect();
        let text =
            Table { header: cells(""), rows: vec![cells("label")], text_columns: 1, ..Table::default() }.to_text();
        assert!(text.lines().all(|line| line.chars().count() <= COLUMNS), "{text}");
        assert_eq!((text.matches("cell-").count(), text.matches("label").count()), (60, 3));
    }
}
