//! Charts in one style. A [`Chart`] says what to show; the modules below lay it out and draw it.

mod axis;
mod canvas;
mod content;
mod headings;
mod hover;
mod labels;
mod look;
mod paint;
mod raster;

use plotters::prelude::{IntoDrawingArea, SVGBackend};
use rayon::prelude::*;

pub use axis::Axis;
pub use content::{Chart, Heat, Marker, Series, Stroke, Style};
pub use hover::hover;
pub use look::Look;

use self::canvas::Canvas;
use self::look::SCALE;
use super::File;

pub struct Drawn {
    pub svg: String,
    /// The plot's left, top, right and bottom, as shares of the picture.
    pub frame: [f64; 4],
}

pub fn to_svg(chart: &Chart, look: &Look) -> Drawn {
    let mut svg = String::new();
    let (width, height) = look.pixels();
    let frame = paint::paint(
        chart,
        &Canvas::new(SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area(), look),
    );
    // It is drawn on a finer grid than it is shown, because plotters' coordinates are whole.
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
    raster::png(look.pixels(), |backend| {
        paint::paint(chart, &Canvas::new(backend.into_drawing_area(), look));
    })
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
