//! The title, the subtitle and the footer of a picture.

use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Font};
use super::content::Chart;

pub const MARGIN: f64 = 20.0;
/// The room that the footer takes.
pub const FOOT: f64 = 30.0;

pub struct Headings {
    lines: Vec<(String, Font)>,
    footer: String,
}

impl Headings {
    /// Wraps a chart's headings to `width`. `ending` is appended to the subtitle.
    pub fn new(chart: &Chart, ending: &str, width: f64) -> Headings {
        let is_narrow = width < 600.0;
        let title = Font { size: if is_narrow { 15.0 } else { 19.0 }, is_bold: true };
        let subtitle = Font { size: 13.0, is_bold: false };
        let mut lines = Vec::new();
        for (text, font) in
            [(chart.title.clone(), title), (format!("{}{ending}", chart.subtitle), subtitle)]
        {
            let wrapped = font.wrap(&text, width - 2.0 * MARGIN, if is_narrow { 5 } else { 3 });
            lines.extend(wrapped.into_iter().map(|line| (line, font)));
        }
        Headings { lines, footer: chart.footer.clone() }
    }

    /// The y at which the room below the headings begins.
    pub fn bottom(&self) -> f64 {
        MARGIN + self.lines.iter().map(|(_, font)| font.size * 1.4).sum::<f64>() + 6.0
    }

    pub fn paint<Backend: DrawingBackend>(&self, canvas: &Canvas<Backend>) {
        let colours = canvas.colours;
        let mut top = MARGIN;
        for (line, font) in &self.lines {
            let colour = if font.is_bold { colours.ink } else { colours.soft };
            canvas.text(line, (MARGIN, top + font.size * 0.6), *font, colour, HPos::Left);
            top += font.size * 1.4;
        }
        let font = Font { size: 10.0, is_bold: false };
        let footer = font.fit(&self.footer, canvas.width - 2.0 * MARGIN);
        canvas.text(&footer, (MARGIN, canvas.height - 14.0), font, colours.soft, HPos::Left);
    }
}
