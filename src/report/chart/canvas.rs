//! A chart's frame: titles, legend and axes. Positions are in units of the layout, whatever the backend.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Ruler;
use super::lettering::{clipped, coverage, text_width};
use super::{Chart, SIZE, Stroke, ZOOM};

pub(super) const INK: RGBColor = RGBColor(0x1f, 0x29, 0x33);
pub(super) const MUTED: RGBColor = RGBColor(0x5f, 0x6b, 0x78);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xeb);
const MARGIN: f64 = 20.0;
pub(super) const LABEL_SIZE: f64 = 16.0;

/// Okabe and Ito's colours, which people with colour blindness can tell apart.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x22, 0x22, 0x22),
    RGBColor(0x99, 0x99, 0x99),
];

pub(super) type Point = (f64, f64);
pub(super) type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

pub(super) struct Canvas<B: DrawingBackend> {
    pub area: DrawingArea<B, Shift>,
    pub is_bitmap: bool,
}

/// Where the data goes.
pub(super) struct Frame {
    pub top_left: Point,
    pub bottom_right: Point,
    x: Ruler,
    y: Ruler,
}

impl Frame {
    pub(super) fn place(&self, (x, y): Point) -> Point {
        let ((left, top), (right, bottom)) = (self.top_left, self.bottom_right);
        (left + self.x.share(x) * (right - left), bottom - self.y.share(y) * (bottom - top))
    }
}

pub(super) fn colour(index: usize) -> RGBColor {
    PALETTE[index % PALETTE.len()]
}

impl<B: DrawingBackend> Canvas<B> {
    pub(super) fn draw(self, chart: &Chart) -> Drawn<B> {
        let (width, height) = (f64::from(SIZE.0), f64::from(SIZE.1));
        self.area.fill(&WHITE)?;
        for (text, size, y, colour) in [(&chart.title, 24.0, 26.0, INK), (&chart.subtitle, LABEL_SIZE, 51.0, MUTED)] {
            self.text(&clipped(text, size, width - 2.0 * MARGIN), (MARGIN, y), size, colour, HPos::Left)?;
        }
        let top = self.legend(chart)?;
        let points = chart.lines.iter().flat_map(|line| {
            let margins = line.margins.iter().chain(std::iter::repeat(&0.0));
            line.points.iter().zip(margins).map(|(&(x, y), margin)| (x, y + margin))
        });
        let scattered = chart.lines.iter().any(|line| line.stroke == Stroke::Dots);
        let x = chart.x.fit(points.clone().map(|(x, _)| x), if scattered { 0.05 } else { 0.0 });
        let y = chart.y.fit(points.map(|(_, y)| y).chain(chart.levels.iter().map(|(level, _)| *level)), 0.1);
        let tick_width = y.ticks.iter().map(|(_, label)| text_width(label, LABEL_SIZE)).fold(0.0, f64::max).min(160.0);
        let left = MARGIN + 8.0 + tick_width + if chart.y.title.is_empty() { 0.0 } else { 24.0 };
        let frame = Frame { top_left: (left, top), bottom_right: (width - 2.0 * MARGIN, height - 58.0), x, y };
        self.marks(&frame, &chart.marks)?;
        self.axes(&frame, chart, tick_width)?;
        chart.heat.iter().try_for_each(|heat| self.heat(&frame, heat))?;
        let (areas, lines): (Vec<_>, Vec<_>) = chart.lines.iter().partition(|line| line.stroke == Stroke::Area);
        areas.iter().try_for_each(|area| self.line(&frame, area))?;
        self.levels(&frame, chart)?;
        lines.iter().try_for_each(|line| self.line(&frame, line))?;
        self.labels(&frame, chart)?;
        self.area.present()
    }

    /// Rows of labels above the frame, where they hide no data. Returns where the frame can start.
    fn legend(&self, chart: &Chart) -> Result<f64, DrawingAreaErrorKind<B::ErrorType>> {
        let (mut x, mut y) = (MARGIN, if chart.lines.is_empty() { 56.0 } else { 78.0 });
        for line in &chart.lines {
            let label = clipped(&line.label, LABEL_SIZE, 340.0);
            let width = 34.0 + text_width(&label, LABEL_SIZE);
            if x + width > f64::from(SIZE.0) - MARGIN {
                (x, y) = (MARGIN, y + 20.0);
            }
            let sample = match line.stroke {
                Stroke::Dots => vec![(x + 18.0, y)],
                _ => vec![(x, y), (x + 26.0, y)],
            };
            self.stroke(&sample, colour(line.colour), line.stroke)?;
            self.text(&label, (x + 34.0, y), LABEL_SIZE, INK, HPos::Left)?;
            x += width + 22.0;
        }
        Ok(y + 20.0)
    }

    fn axes(&self, frame: &Frame, chart: &Chart, tick_width: f64) -> Drawn<B> {
        let ((left, top), (right, bottom)) = (frame.top_left, frame.bottom_right);
        for (value, label) in &frame.y.ticks {
            let (_, y) = frame.place((0.0, *value));
            self.path(&[(left, y), (right, y)], GRID, 1.0)?;
            self.text(&clipped(label, LABEL_SIZE, tick_width), (left - 8.0, y), LABEL_SIZE, MUTED, HPos::Right)?;
        }
        let room = (right - left) / frame.x.ticks.len() as f64;
        for (value, label) in &frame.x.ticks {
            let (x, _) = frame.place((*value, 0.0));
            self.path(&[(x, bottom), (x, bottom + 5.0)], MUTED, 1.0)?;
            self.text(&clipped(label, LABEL_SIZE, room), (x, bottom + 17.0), LABEL_SIZE, MUTED, HPos::Center)?;
        }
        self.path(&[(left, bottom), (right, bottom)], MUTED, 1.0)?;
        let x_title = clipped(&chart.x.title, LABEL_SIZE, right - left);
        self.text(&x_title, ((left + right) / 2.0, bottom + 41.0), LABEL_SIZE, INK, HPos::Center)?;
        let y_title = clipped(&chart.y.title, LABEL_SIZE, bottom - top);
        self.lettering(
            &y_title,
            (MARGIN + 6.0, (top + bottom) / 2.0),
            (LABEL_SIZE, INK, HPos::Center),
            FontTransform::Rotate270,
        )
    }

    pub(super) fn pixel(&self, (x, y): Point) -> (i32, i32) {
        ((x * f64::from(ZOOM)).round() as i32, (y * f64::from(ZOOM)).round() as i32)
    }

    pub(super) fn text(&self, text: &str, at: Point, size: f64, colour: RGBColor, anchor: HPos) -> Drawn<B> {
        self.lettering(text, at, (size, colour, anchor), FontTransform::None)
    }

    fn lettering(
        &self,
        text: &str,
        at: Point,
        (size, colour, anchor): (f64, RGBColor, HPos),
        turn: FontTransform,
    ) -> Drawn<B> {
        let (size, (x, y)) = (size * f64::from(ZOOM), self.pixel(at));
        if !self.is_bitmap {
            // Plotters shrinks SVG text by more than the built-in font needs; this brings it to the size of the PNG's.
            let style =
                ("sans-serif", size * 1.24 / 1.164).into_font().color(&colour).pos(Pos::new(anchor, VPos::Center));
            return self.area.draw_text(text, &style.transform(turn), (x, y));
        }
        let before = match anchor {
            HPos::Left => 0.0,
            HPos::Center => text_width(text, size) / 2.0,
            HPos::Right => text_width(text, size),
        };
        coverage(text, size).into_iter().try_for_each(|(along, down, share)| {
            let (dx, dy) = turn.transform(along - before as i32, down);
            self.area.draw_pixel((x + dx, y + dy), &colour.mix(share))
        })
    }

    pub(super) fn path(&self, points: &[Point], colour: RGBColor, width: f64) -> Drawn<B> {
        let style = colour.stroke_width((width * f64::from(ZOOM)) as u32);
        let mut pixels: Vec<_> = points.iter().map(|&point| self.pixel(point)).collect();
        pixels.dedup();
        if !self.is_bitmap {
            return self.area.draw(&PathElement::new(pixels, style));
        }
        // The bitmap backend's joins throw spikes at sharp corners, so segments are drawn apart and joined by discs.
        pixels.windows(2).try_for_each(|ends| self.area.draw(&PathElement::new(ends, style)))?;
        let mut corners = pixels.iter().skip(1).take(pixels.len().saturating_sub(2));
        corners.try_for_each(|&corner| self.area.draw(&Circle::new(corner, style.stroke_width / 2, colour.filled())))
    }
}
