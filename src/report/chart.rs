//! Charts as plain data, drawn as SVG and PNG with a built-in font.

mod axis;
mod canvas;
mod labels;
mod layers;
mod lettering;

use std::io::{self, Write};

use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};

pub(crate) use axis::{Axis, Scale};
use canvas::Canvas;

use super::Staging;
use crate::error::Result;
use crate::metrics::{Mark, Unit};

const SIZE: (u32, u32) = (800, 450);
/// Plotters places things at whole pixels, so images have this many for each unit of the layout.
const ZOOM: u32 = 2;
const PIXELS: (u32, u32) = (SIZE.0 * ZOOM, SIZE.1 * ZOOM);

#[derive(Debug, Clone)]
pub(crate) struct Chart {
    /// The files' stem: never a user's text.
    pub name: String,
    pub title: String,
    pub subtitle: String,
    pub x: Axis,
    pub y: Axis,
    /// Later ones are drawn over earlier ones.
    pub lines: Vec<Line>,
    /// Timed events, for an x axis in seconds.
    pub marks: Vec<Mark>,
    /// Labelled horizontal rules, such as a time limit.
    pub levels: Vec<(f64, String)>,
    /// The names of single points, those that matter most first.
    pub labels: Vec<((f64, f64), String)>,
    pub heat: Option<Heat>,
}

#[derive(Debug, Clone)]
pub(crate) struct Line {
    pub label: String,
    /// An index into the palette.
    pub colour: usize,
    pub stroke: Stroke,
    pub points: Vec<(f64, f64)>,
    /// Half the height of each point's error bar; empty for none.
    pub margins: Vec<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stroke {
    Solid,
    /// Shows on both sides of a line that is drawn over it.
    Wide,
    Dashed,
    /// Points, not joined.
    Dots,
    JoinedDots,
    /// Filled down to zero.
    Area,
}

/// A shaded cell at each pair of names of two [`Scale::Named`] axes.
#[derive(Debug, Clone)]
pub(crate) struct Heat {
    pub unit: Unit,
    pub cells: Vec<(usize, usize, f64)>,
}

impl Line {
    pub(crate) fn new(label: impl Into<String>, colour: usize, stroke: Stroke, points: Vec<(f64, f64)>) -> Self {
        Self { label: label.into(), colour, stroke, points, margins: Vec::new() }
    }

    pub(super) fn peak(&self) -> f64 {
        self.points.iter().map(|&(_, y)| y).fold(0.0, f64::max)
    }

    /// Whether nine points in ten lie within `near` of `other`'s.
    pub(super) fn follows(&self, other: &Self, near: f64) -> bool {
        let close = self.points.iter().zip(&other.points).filter(|(a, b)| (a.1 - b.1).abs() <= near);
        close.count() * 10 >= self.points.len() * 9
    }
}

impl Chart {
    /// With nothing in it yet.
    pub(crate) fn new(name: impl Into<String>, title: impl Into<String>, x: Axis, y: Axis) -> Self {
        let (name, title, subtitle) = (name.into(), title.into(), String::new());
        Self {
            name,
            title,
            subtitle,
            x,
            y,
            lines: Vec::new(),
            marks: Vec::new(),
            levels: Vec::new(),
            labels: Vec::new(),
            heat: None,
        }
    }

    /// Whether anything in it is above zero.
    pub(crate) fn says_something(&self) -> bool {
        self.heat.is_some() || self.lines.iter().any(|line| line.peak() > 0.0)
    }

    pub(super) fn svg(&self) -> io::Result<String> {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, PIXELS).into_drawing_area();
        Canvas { area, is_bitmap: false }.draw(self).map_err(io::Error::other)?;
        Ok(svg)
    }

    /// Writes `name.svg` and `name.png`, and returns the SVG.
    pub(crate) fn stage(&self, staging: &Staging) -> Result<String> {
        let mut svg = String::new();
        staging.write(&format!("{}.svg", self.name), |out| {
            svg = self.svg()?;
            out.write_all(svg.as_bytes())
        })?;
        staging.write_at(&format!("{}.png", self.name), |path| {
            let area = BitMapBackend::new(path, PIXELS).into_drawing_area();
            Canvas { area, is_bitmap: true }.draw(self).map_err(io::Error::other)
        })?;
        Ok(svg)
    }
}
