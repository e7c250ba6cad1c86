//! What a chart shows.

use super::axis::{Axis, Scale};
use super::diagram::graph::Diagram;
use super::marker::Marker;
use crate::units::Unit;

#[derive(Clone, Default)]
pub struct Chart {
    /// The name of the chart's files, without an extension.
    pub name: String,
    /// The finding.
    pub title: String,
    /// What is drawn.
    pub subtitle: String,
    pub footer: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub heat: Option<Heat>,
    /// A diagram, which replaces the axes and all that is drawn on them.
    pub diagram: Option<Diagram>,
    /// Labelled points, the most important first.
    pub notes: Vec<(f64, f64, String)>,
    /// Labelled vertical lines, in order.
    pub marks: Vec<(f64, String)>,
    /// Labelled horizontal lines.
    pub levels: Vec<(f64, String)>,
    pub shades: Vec<(f64, f64, String)>,
    /// Stretches in which an objective is missed.
    pub breaches: Vec<(f64, f64)>,
}

#[derive(Clone, Default)]
pub struct Series {
    pub label: String,
    /// A NaN breaks the line.
    pub points: Vec<(f64, f64)>,
    /// A range around the line: x, low, high.
    pub band: Vec<(f64, f64, f64)>,
    pub stroke: Stroke,
    /// Without a style, the series' position in the chart chooses one.
    pub style: Option<Style>,
}

/// A series' colour, as an index into the palette, and its marker.
#[derive(Clone, Copy)]
pub struct Style {
    pub colour: usize,
    pub marker: Marker,
}

impl Style {
    /// The palette's last colour is its grey.
    pub const GREY: Style = Style { colour: 11, marker: Marker::Shape(0) };

    pub fn nth(nth: usize) -> Style {
        Style { colour: nth, marker: Marker::Shape(nth) }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stroke {
    #[default]
    Line,
    /// A line with the area under it tinted.
    Area,
    Dots,
    LineAndDots,
}

/// Cells that fill the plot, by row from the bottom. NaN is a cell with no value.
#[derive(Clone)]
pub struct Heat {
    pub cells: Vec<Vec<f64>>,
    pub unit: Unit,
    /// What to write in a cell with no value.
    pub blank: String,
}

impl Heat {
    pub fn range(&self) -> (f64, f64) {
        let values = || self.cells.iter().flatten().copied();
        let high = values().fold(0.0, f64::max);
        (values().fold(high, f64::min), high)
    }
}

impl Series {
    pub fn line(label: impl Into<String>, points: Vec<(f64, f64)>) -> Series {
        Series { label: label.into(), points, ..Series::default() }
    }

    pub fn styled(self, style: Style) -> Series {
        Series { style: Some(style), ..self }
    }

    pub fn drawn_as(self, stroke: Stroke) -> Series {
        Series { stroke, ..self }
    }
}

impl Chart {
    /// The part of a chart over time that lies between two moments.
    pub fn zoomed(&self, from: f64, to: f64) -> Chart {
        let holds = |at: f64| (from..=to).contains(&at);
        let mut part = self.clone();
        part.x.start = from;
        part.x.end = Some(to);
        part.series.iter_mut().for_each(|series| series.points.retain(|point| holds(point.0)));
        part.notes.retain(|note| holds(note.0));
        part.marks.retain(|mark| holds(mark.0));
        part.shades.retain(|shade| shade.0 < to && shade.1 > from);
        part.breaches.retain(|breach| breach.0 < to && breach.1 > from);
        part
    }

    pub fn x_scale(&self, most_ticks: usize) -> Scale {
        self.x.scale(
            self.series.iter().flat_map(|series| &series.points).map(|point| point.0),
            most_ticks,
        )
    }

    pub fn y_scale(&self, most_ticks: usize) -> Scale {
        let of_series = self.series.iter().flat_map(|series| {
            series.points.iter().map(|point| point.1).chain(series.band.iter().map(|band| band.2))
        });
        self.y.scale(of_series.chain(self.levels.iter().map(|level| level.0)), most_ticks)
    }
}
