//! Charts in one style. A [`Chart`] says what to show; the modules below lay it out and draw it.

mod axis;
mod canvas;
mod content;
mod diagram;
mod headings;
mod hover;
mod labels;
mod look;
mod marker;
mod paint;
mod raster;

use plotters::prelude::{DrawingBackend, IntoDrawingArea, SVGBackend};
use rayon::prelude::*;

pub use self::marker::Marker;
pub use axis::Axis;
pub use content::{Chart, Heat, Series, Stroke, Style};
pub use diagram::{Diagram, Stage};
pub use hover::hover;
pub use look::Look;

use self::canvas::{Canvas, Rect};
use self::look::SCALE;
use super::File;

pub struct Drawn {
    pub svg: String,
    /// The plot's left, top, right and bottom, as shares of the picture.
    pub frame: [f64; 4],
}

pub fn to_svg(chart: &Chart, look: &Look) -> Drawn {
    let look = &fitted(look, chart);
    let mut svg = String::new();
    let (width, height) = look.pixels();
    let frame = draw(
        chart,
        &Canvas::new(SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area(), look),
    );
    // The chart is drawn at `SCALE` times the size that is shown, because plotters' coordinates are integers.
    let shown =
        format!("width=\"{}\" height=\"{}\"", f64::from(width) / SCALE, f64::from(height) / SCALE);
    let svg = svg.replacen(
        &format!("width=\"{width}\" height=\"{height}\""),
        &format!("{shown} stroke-linejoin=\"round\""),
        1,
    );
    let [width, height] = [width, height].map(|pixels| f64::from(pixels) / SCALE);
    Drawn {
        svg: svg.replace(" opacity=\"1\"", ""),
        frame: [frame.left / width, frame.top / height, frame.right / width, frame.bottom / height],
    }
}

pub fn to_png(chart: &Chart, look: &Look) -> Vec<u8> {
    let look = &fitted(look, chart);
    raster::png(look.pixels(), |backend| {
        draw(chart, &Canvas::new(backend.into_drawing_area(), look));
    })
}

/// The look to draw `chart` with. A diagram gets the height that it needs.
fn fitted(look: &Look, chart: &Chart) -> Look {
    let (width, height) = look.size;
    let needed =
        chart.diagram.as_ref().map(|diagram| diagram::height(chart, diagram, f64::from(width)));
    Look { size: (width, needed.map_or(height, |needed| needed as u32)), ..*look }
}

/// Draws the chart, and returns the plot's rectangle.
fn draw<Backend: DrawingBackend>(chart: &Chart, canvas: &Canvas<Backend>) -> Rect {
    let Some(diagram) = &chart.diagram else { return paint::paint(chart, canvas) };
    diagram::paint(chart, diagram, canvas);
    Rect::default()
}

/// Each chart as SVG and as PNG.
pub fn files(charts: &[Chart], look: &Look) -> Vec<File> {
    let both = |chart: &Chart| {
        [
            (format!("{}.svg", chart.name), to_svg(chart, look).svg.into_bytes()),
            (format!("{}.png", chart.name), to_png(chart, look)),
        ]
    };
    charts.par_iter().flat_map_iter(both).collect()
}
