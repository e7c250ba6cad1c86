//! Drawing in points, on any plotters backend.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::look::{Colours, Look, SCALE};
use super::marker::Marker;
use super::raster::{self, EM};
use crate::error::printable;

/// Verdana has nearly DejaVu's widths, so the layout holds where DejaVu is missing.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

pub type Pixel = (f64, f64);

#[derive(Clone, Copy, Debug, Default)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub is_bold: bool,
}

/// Both backends draw into memory and cannot fail, so results are not passed on.
pub struct Canvas<Backend: DrawingBackend> {
    area: DrawingArea<Backend, Shift>,
    pub colours: &'static Colours,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn overlaps(&self, other: &Rect) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }

    pub fn around((x, y): Pixel, reach: f64) -> Rect {
        Rect { left: x - reach, top: y - reach, right: x + reach, bottom: y + reach }
    }
}

impl Font {
    pub const SMALL: Font = Font { size: 12.0, is_bold: false };
    pub const NOTE: Font = Font { size: 12.0, is_bold: true };

    pub fn width(self, text: &str) -> f64 {
        raster::text_width(&printable(text), self.size, self.is_bold)
    }

    /// `text`, cut short with an ellipsis if it is wider than `width`.
    pub fn fit(self, text: &str, width: f64) -> String {
        let mut fitted: String = text.chars().take(400).collect();
        if self.width(&fitted) <= width {
            return fitted;
        }
        while self.width(&fitted) + self.size > width && fitted.pop().is_some() {}
        fitted + "…"
    }

    /// Shortens a set of labels to `width`. Their shared start is cut first, so that they can still be told
    /// apart.
    pub fn fit_apart(self, labels: &[&str], width: f64) -> Vec<String> {
        let are_too_wide = labels.iter().any(|label| self.width(label) > width);
        let shared = if are_too_wide && labels.len() > 1 { shared_start(labels) } else { 0 };
        let mark = if shared > 0 { "…" } else { "" };
        labels
            .iter()
            .map(|label| self.fit_ends(&format!("{mark}{}", &label[shared..]), width))
            .collect()
    }

    /// `text` without its middle, if it is wider than `width`.
    pub fn fit_ends(self, text: &str, width: f64) -> String {
        let letters: Vec<_> = text.chars().collect();
        let shortened = |kept: usize| {
            let head = &letters[..kept / 2];
            let tail = &letters[letters.len() - kept.div_ceil(2)..];
            head.iter().chain(&['…']).chain(tail).collect::<String>()
        };
        if self.width(text) <= width {
            return text.to_owned();
        }
        let mut shorter = (0..letters.len().min(200)).rev().map(shortened);
        shorter.find(|text| self.width(text) <= width).unwrap_or_default()
    }

    pub fn wrap(self, text: &str, width: f64, most_lines: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace().take(200) {
            let is_last = lines.len() == most_lines;
            match lines.last_mut() {
                Some(line) if is_last || self.width(&format!("{line} {word}")) <= width => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(word.to_owned()),
            }
        }
        lines.iter().map(|line| self.fit(line, width)).collect()
    }
}

/// The length of the whole words that all labels begin with.
fn shared_start(labels: &[&str]) -> usize {
    let word_ends = labels[0].match_indices([' ', '.']).map(|(at, _)| at + 1);
    let is_within_a_number =
        |end: usize| labels[0][..end - 1].ends_with(|letter: char| letter.is_ascii_digit());
    let is_shared = |&end: &usize| labels.iter().all(|label| label.starts_with(&labels[0][..end]));
    word_ends.filter(|&end| !is_within_a_number(end)).take_while(is_shared).last().unwrap_or(0)
}

fn pixel((x, y): Pixel) -> (i32, i32) {
    ((x * SCALE).round() as i32, (y * SCALE).round() as i32)
}

impl<Backend: DrawingBackend> Canvas<Backend> {
    pub fn new(area: DrawingArea<Backend, Shift>, look: &Look) -> Self {
        let _ = area.fill(&look.colours().paper);
        Canvas {
            area,
            colours: look.colours(),
            width: f64::from(look.size.0),
            height: f64::from(look.size.1),
        }
    }

    /// Draws text. `at` is level with the middle of the lower-case letters.
    pub fn text(&self, text: &str, at: Pixel, font: Font, colour: RGBColor, align: HPos) {
        let weight = if font.is_bold { FontStyle::Bold } else { FontStyle::Normal };
        let style =
            FontDesc::new(FontFamily::Name(FAMILY), font.size * SCALE * EM, weight).color(&colour);
        let _ = self.area.draw_text(
            &printable(text),
            &style.pos(Pos::new(align, VPos::Center)),
            pixel(at),
        );
    }

    pub fn line(&self, points: &[Pixel], width: f64, colour: RGBAColor) {
        let mut pixels: Vec<_> = points.iter().copied().map(pixel).collect();
        pixels.dedup();
        let _ =
            self.area.draw(&PathElement::new(pixels, colour.stroke_width((width * SCALE) as u32)));
    }

    pub fn polygon(&self, points: &[Pixel], colour: RGBAColor) {
        let _ = self.area.draw(&Polygon::new(
            points.iter().copied().map(pixel).collect::<Vec<_>>(),
            colour.filled(),
        ));
    }

    pub fn rect(&self, rect: Rect, colour: RGBAColor) {
        let _ = self.area.draw(&Rectangle::new(
            [pixel((rect.left, rect.top)), pixel((rect.right, rect.bottom))],
            colour.filled(),
        ));
    }

    pub fn dot(&self, at: Pixel, radius: f64, colour: RGBColor) {
        let _ = self.area.draw(&Circle::new(pixel(at), (radius * SCALE) as i32, colour.filled()));
    }

    /// Draws a cross, or one of five shapes that tell series apart without colour.
    pub fn marker(&self, (x, y): Pixel, marker: Marker, colour: RGBColor) {
        let Marker::Shape(nth) = marker else {
            self.line(&[(x - 4.5, y - 4.5), (x + 4.5, y + 4.5)], 2.0, colour.into());
            self.line(&[(x - 4.5, y + 4.5), (x + 4.5, y - 4.5)], 2.0, colour.into());
            return;
        };
        let corners: &[Pixel] = match nth % 5 {
            0 => return self.dot((x, y), 4.0, colour),
            1 => &[(-3.5, -3.5), (3.5, -3.5), (3.5, 3.5), (-3.5, 3.5)],
            2 => &[(0.0, -5.0), (5.0, 4.0), (-5.0, 4.0)],
            3 => &[(0.0, -5.0), (5.0, 0.0), (0.0, 5.0), (-5.0, 0.0)],
            _ => &[(0.0, 5.0), (5.0, -4.0), (-5.0, -4.0)],
        };
        self.polygon(
            &corners.iter().map(|(dx, dy)| (x + dx, y + dy)).collect::<Vec<_>>(),
            colour.into(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_that_are_cut_keep_what_tells_them_apart() {
        let labels =
            ["when = group.billing.backlog > 1,000", "when = group.billing.backlog > 1,500"];
        assert_eq!(Font::SMALL.fit_apart(&labels, 90.0), ["…1,000", "…1,500"]);
        let cut = Font::SMALL.fit_apart(
            &["a very long name of a variant, one", "b very long name of a variant, two"],
            120.0,
        );
        assert!(cut[0].starts_with('a') && cut[0].ends_with("one") && cut[1].ends_with("two"));
    }
}
