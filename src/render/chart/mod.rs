//! Charts in one style. A [`Chart`] says what to show; the modules below lay it out and draw it.

mod axis;
mod canvas;
mod hover;
mod labels;
mod look;
mod paint;
mod raster;

use plotters::prelude::{IntoDrawingArea, SVGBackend};
use rayon::prelude::*;

pub use axis::Axis;
pub use look::Look;

use self::canvas::{Canvas, SCALE};
use super::File;
use crate::units::Unit;

#[derive(Clone, Default)]
pub struct Chart {
    /// The name of its files.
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
    /// Labelled points, the most important first.
    pub notes: Vec<(f64, f64, String)>,
    /// Labelled vertical lines, in order.
    pub marks: Vec<(f64, String)>,
    /// Labelled horizontal lines.
    pub levels: Vec<(f64, String)>,
    pub shades: Vec<(f64, f64, String)>,
}

#[derive(Clone, Default)]
pub struct Series {
    pub label: String,
    /// A NaN breaks the line.
    pub points: Vec<(f64, f64)>,
    /// A range around the line: x, low, high.
    pub band: Vec<(f64, f64, f64)>,
    pub stroke: Stroke,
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

pub struct Drawn {
    pub svg: String,
    /// The plot's left, top, right and bottom, as shares of the picture.
    pub frame: [f64; 4],
}

impl Series {
    pub fn line(label: impl Into<String>, points: Vec<(f64, f64)>) -> Series {
        Series { label: label.into(), points, ..Series::default() }
    }

    pub fn drawn_as(self, stroke: Stroke) -> Series {
        Series { stroke, ..self }
    }
}

impl Chart {
    fn x_scale(&self, most_ticks: usize) -> axis::Scale {
        self.x.scale(
            self.series.iter().flat_map(|series| &series.points).map(|point| point.0),
            most_ticks,
        )
    }

    fn y_scale(&self, most_ticks: usize) -> axis::Scale {
        let of_series = self.series.iter().flat_map(|series| {
            series.points.iter().map(|point| point.1).chain(series.band.iter().map(|band| band.2))
        });
        self.y.scale(of_series.chain(self.levels.iter().map(|level| level.0)), most_ticks)
    }

    pub fn to_svg(&self, look: &Look) -> Drawn {
        let (mut svg, (width, height)) = (String::new(), look.pixels());
        let frame = paint::paint(
            self,
            &Canvas::new(
                SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area(),
                look,
            ),
        );
        // It is drawn on a finer grid than it is shown, because plotters' coordinates are whole.
        let shown = format!(
            "width=\"{}\" height=\"{}\"",
            f64::from(width) / SCALE,
            f64::from(height) / SCALE
        );
        let svg = svg.replacen(
            &format!("width=\"{width}\" height=\"{height}\""),
            &format!("{shown} stroke-linejoin=\"round\""),
            1,
        );
        let [width, height] = [width, height].map(|pixels| f64::from(pixels) / SCALE);
        Drawn {
            svg: svg.replace(" opacity=\"1\"", ""),
            frame: [
                frame.left / width,
                frame.top / height,
                frame.right / width,
                frame.bottom / height,
            ],
        }
    }

    pub fn to_png(&self, look: &Look) -> Vec<u8> {
        raster::png(look.pixels(), |backend| {
            paint::paint(self, &Canvas::new(backend.into_drawing_area(), look));
        })
    }
}

/// Each chart as SVG and as PNG.
pub fn files(charts: &[Chart], look: &Look) -> Vec<File> {
    let both = |chart: &Chart| {
        [
            (format!("{}.svg", chart.name), chart.to_svg(look).svg.into_bytes()),
            (format!("{}.png", chart.name), chart.to_png(look)),
        ]
    };
    charts.par_iter().flat_map_iter(both).collect()
}
