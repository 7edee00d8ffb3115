//! What goes inside a chart's frame.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Drawn, Frame, INK, LABEL_SIZE, MUTED, Point, colour};
use super::lettering::{clipped, text_width};
use super::{Chart, Heat, Line, Stroke, ZOOM};
use crate::metrics::{Mark, human};

const LINE_WIDTH: f64 = 2.0;
const NOTE_SIZE: f64 = 14.0;

impl<B: DrawingBackend> Canvas<B> {
    pub(super) fn line(&self, frame: &Frame, line: &Line) -> Drawn<B> {
        let colour = colour(line.colour);
        for (&(x, y), margin) in line.points.iter().zip(&line.margins).filter(|(_, margin)| **margin > 0.0) {
            let ends = [y - margin, y + margin].map(|y| frame.place((x, y)));
            self.path(&ends, colour, 1.0)?;
            ends.iter().try_for_each(|&(x, y)| self.path(&[(x - 5.0, y), (x + 5.0, y)], colour, 1.0))?;
        }
        let placed: Vec<Point> = line.points.iter().map(|&point| frame.place(point)).collect();
        if let (Stroke::Area, [first, .., last]) = (line.stroke, &placed[..]) {
            let base = [last.0, first.0].map(|x| (x, frame.bottom_right.1));
            let outline = straightened(&thinned(placed)).into_iter().chain(base).map(|point| self.pixel(point));
            return self.area.draw(&Polygon::new(outline.collect::<Vec<_>>(), colour.filled()));
        }
        let has_dots = matches!(line.stroke, Stroke::Dots | Stroke::JoinedDots);
        self.stroke(&if has_dots { placed } else { straightened(&thinned(placed)) }, colour, line.stroke)
    }

    pub(super) fn stroke(&self, points: &[Point], colour: RGBColor, stroke: Stroke) -> Drawn<B> {
        match stroke {
            Stroke::Solid | Stroke::JoinedDots => self.path(points, colour, LINE_WIDTH)?,
            Stroke::Wide => self.path(points, colour, 2.5 * LINE_WIDTH)?,
            Stroke::Dashed => self.dashes(points, colour, LINE_WIDTH)?,
            Stroke::Area => self.path(points, colour, 6.0 * LINE_WIDTH)?,
            Stroke::Dots => {}
        }
        let radius = match stroke {
            Stroke::Dots => 5,
            Stroke::JoinedDots => 4,
            Stroke::Solid | Stroke::Wide | Stroke::Dashed | Stroke::Area => return Ok(()),
        };
        points.iter().try_for_each(|&at| self.area.draw(&Circle::new(self.pixel(at), radius * ZOOM, colour.filled())))
    }

    fn dashes(&self, points: &[Point], colour: RGBColor, width: f64) -> Drawn<B> {
        const STEPS_ON: usize = 8;
        const STEPS_OFF: usize = 4;
        let mut steps: Vec<Point> = Vec::new();
        for ends in points.windows(2) {
            let (dx, dy) = (ends[1].0 - ends[0].0, ends[1].1 - ends[0].1);
            let count = dx.abs().max(dy.abs()).round().max(1.0);
            let along = |step: u32| f64::from(step) / count;
            steps.extend((0..count as u32).map(|step| (ends[0].0 + dx * along(step), ends[0].1 + dy * along(step))));
        }
        let mut dashes = steps.chunks(STEPS_ON + STEPS_OFF).map(|period| &period[..period.len().min(STEPS_ON)]);
        dashes.try_for_each(|dash| self.path(&[dash[0], dash[dash.len() - 1]], colour, width))
    }

    /// Each rule's label takes the first place along it that no line or other label has.
    pub(super) fn levels(&self, frame: &Frame, chart: &Chart) -> Drawn<B> {
        let ((left, _), (right, _)) = (frame.top_left, frame.bottom_right);
        let mut taken: Vec<Point> =
            chart.lines.iter().flat_map(|line| &line.points).map(|&at| frame.place(at)).collect();
        for (value, label) in &chart.levels {
            let (width, (_, y)) = (text_width(label, NOTE_SIZE), frame.place((0.0, *value)));
            self.dashes(&[(left, y), (right, y)], MUTED, 1.0)?;
            let starts = [0.0, 1.0, 0.33, 0.67].map(|share| left + 6.0 + share * (right - left - width - 12.0));
            let mut places = starts.into_iter().flat_map(|x| [(x, y - 10.0), (x, y + 10.0)]);
            let is_free = |&(x, y): &Point| {
                !taken.iter().any(|at| (x - 6.0..x + width + 6.0).contains(&at.0) && (at.1 - y).abs() < 9.0)
            };
            let (x, y) = places.find(is_free).unwrap_or((starts[0], y - 10.0));
            self.text(label, (x, y), NOTE_SIZE, INK, HPos::Left)?;
            taken.extend(
                [0.0, 0.5, 1.0].into_iter().flat_map(|share| [-6.0, 6.0].map(|dy| (x + share * width, y + dy))),
            );
        }
        Ok(())
    }

    /// A band for each event, named at its first time.
    pub(super) fn marks(&self, frame: &Frame, marks: &[Mark]) -> Drawn<B> {
        const MOST_LABELS: usize = 6;
        let ((_, top), (right, bottom)) = (frame.top_left, frame.bottom_right);
        let across = |seconds: f64| frame.place((seconds, 0.0)).0.round();
        let mut named: Vec<(&str, f64)> = Vec::new();
        let mut drawn = std::collections::BTreeSet::new();
        for mark in marks {
            let (from, to) = (across(mark.at.as_secs_f64()), across(mark.at.as_secs_f64() + mark.lasts.as_secs_f64()));
            if drawn.insert((from as i32, to as i32)) {
                let corners = [self.pixel((from, top)), self.pixel((to, bottom))];
                self.area.draw(&Rectangle::new(corners, RGBColor(0xf3, 0xf0, 0xe6).filled()))?;
                self.path(&[(from, top), (from, bottom)], RGBColor(0xb8, 0xae, 0x92), 1.0)?;
            }
            if named.len() < MOST_LABELS && named.iter().all(|(label, _)| *label != mark.label) {
                named.push((&mark.label, from));
            }
        }
        named.iter().zip(0u8..).try_for_each(|(&(label, x), row)| {
            let label = clipped(label, NOTE_SIZE, 200.0);
            let x = (x + 5.0).min(right - text_width(&label, NOTE_SIZE));
            self.text(&label, (x, top + 9.0 + 16.0 * f64::from(row)), NOTE_SIZE, MUTED, HPos::Left)
        })
    }

    pub(super) fn heat(&self, frame: &Frame, heat: &Heat) -> Drawn<B> {
        let most = heat.cells.iter().map(|&(.., value)| value).fold(f64::MIN_POSITIVE, f64::max);
        for &(column, row, value) in &heat.cells {
            let (x, y) = (column as f64, row as f64);
            let (from, to) = (frame.place((x - 0.5, y + 0.5)), frame.place((x + 0.5, y - 0.5)));
            let depth = value / most;
            let blend = |light: f64, dark: f64| (light + (dark - light) * depth) as u8;
            let shade = RGBColor(blend(240.0, 8.0), blend(246.0, 69.0), blend(252.0, 132.0));
            self.area.draw(&Rectangle::new([self.pixel(from), self.pixel(to)], shade.filled()))?;
            let label = human(heat.unit, value);
            if text_width(&label, LABEL_SIZE) < to.0 - from.0 && LABEL_SIZE < to.1 - from.1 {
                self.text(
                    &label,
                    frame.place((x, y)),
                    LABEL_SIZE,
                    if depth > 0.55 { WHITE } else { INK },
                    HPos::Center,
                )?;
            }
        }
        Ok(())
    }
}

/// Of a long series, only the highest and lowest point in each column of pixels, so that no spike is lost.
fn thinned(points: Vec<Point>) -> Vec<Point> {
    const MOST_POINTS: usize = 2000;
    if points.len() <= MOST_POINTS {
        return points;
    }
    let extremes = |column: &[Point]| {
        let (low, high) = column.iter().fold((f64::MAX, f64::MIN), |(low, high), &(_, y)| (low.min(y), high.max(y)));
        let falls = column[0].1 < column[column.len() - 1].1;
        if falls { [low, high] } else { [high, low] }.map(|y| (column[0].0, y))
    };
    points.chunk_by(|a, b| a.0.round() == b.0.round()).flat_map(extremes).collect()
}

/// Without the points that lie on the line anyway (Douglas and Peucker): rounded to pixels, they would make it wobble.
fn straightened(points: &[Point]) -> Vec<Point> {
    const TOLERANCE: f64 = 0.4;
    let [first, between @ .., last] = points else { return points.to_vec() };
    let (dx, dy) = (last.0 - first.0, last.1 - first.1);
    let distance = |at: &Point| {
        let share = (((at.0 - first.0) * dx + (at.1 - first.1) * dy) / (dx * dx + dy * dy).max(1e-9)).clamp(0.0, 1.0);
        libm::hypot(at.0 - first.0 - share * dx, at.1 - first.1 - share * dy)
    };
    match between.iter().map(distance).zip(1..).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((farthest, index)) if farthest > TOLERANCE => {
            [&straightened(&points[..=index])[..], &straightened(&points[index..])[1..]].concat()
        }
        _ => vec![*first, *last],
    }
}
