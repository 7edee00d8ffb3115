//! The names of single points.

use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;

use super::Chart;
use super::canvas::{Canvas, Drawn, Frame, INK, MUTED, Point};
use super::lettering::{clipped, text_width};

const SIZE: f64 = 12.0;
/// Half the side of the square that a dot or a line of text takes up.
const REACH: f64 = 7.0;

/// Its top left and bottom right.
type Area = (Point, Point);

fn overlap(a: &Area, b: &Area) -> bool {
    a.0.0 < b.1.0 && b.0.0 < a.1.0 && a.0.1 < b.1.1 && b.0.1 < a.1.1
}

impl<B: DrawingBackend> Canvas<B> {
    /// Each takes the nearest place that hides no dot and no earlier label, and is left out if there is none.
    pub(super) fn labels(&self, frame: &Frame, chart: &Chart) -> Drawn<B> {
        const GAP: f64 = 14.0;
        const RISES: [f64; 7] = [0.0, -15.0, 15.0, -30.0, 30.0, -45.0, 45.0];
        if chart.labels.is_empty() {
            return Ok(());
        }
        let around = |(x, y): Point, width: f64| ((x, y - REACH), (x + width, y + REACH));
        let dots = chart.lines.iter().flat_map(|line| &line.points).map(|&at| frame.place(at));
        let mut taken: Vec<Area> = dots.map(|(x, y)| around((x - REACH, y), 2.0 * REACH)).collect();
        for (at, label) in &chart.labels {
            let (label, (x, y)) = (clipped(label, SIZE, 280.0), frame.place(*at));
            let width = text_width(&label, SIZE);
            let mut places = RISES.into_iter().flat_map(|rise| [x + GAP, x - GAP - width].map(|left| (left, y + rise)));
            let is_free = |&place: &Point| {
                let ((left, top), (right, bottom)) = around(place, width);
                let is_inside = left > frame.top_left.0 && right < frame.bottom_right.0;
                let is_inside = is_inside && top > frame.top_left.1 && bottom < frame.bottom_right.1;
                is_inside && !taken.iter().any(|area| overlap(area, &around(place, width)))
            };
            let Some(place) = places.find(is_free) else { continue };
            let near_end = if place.0 > x { place.0 - 2.0 } else { place.0 + width + 2.0 };
            self.path(&[(x, y), (near_end, place.1)], MUTED, 1.0)?;
            self.text(&label, place, SIZE, INK, HPos::Left)?;
            taken.push(around(place, width));
        }
        Ok(())
    }
}
