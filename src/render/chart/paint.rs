//! Laying a chart out, from its edges inward, and drawing it.

use plotters::prelude::{Color, DrawingBackend, RGBColor};
use plotters::style::text_anchor::HPos;

use super::axis::Scale;
use super::canvas::{Canvas, Font, Pixel, Rect};
use super::content::{Chart, Heat, Series, Stroke, Style};
use super::headings::{FOOT, Headings, MARGIN};
use super::labels::{LINE, Lanes, Placer, flow};
use super::marker::Marker;
use crate::units::show;

const HEAT_LEVELS: f64 = 12.0;

struct Painter<'a, Backend: DrawingBackend> {
    chart: &'a Chart,
    canvas: &'a Canvas<Backend>,
    plot: Rect,
    x: Scale,
    y: Scale,
}

/// Draws the chart, and returns the plot's rectangle.
pub fn paint<Backend: DrawingBackend>(chart: &Chart, canvas: &Canvas<Backend>) -> Rect {
    let y = chart
        .y_scale((canvas.height / if chart.y.names.is_empty() { 75.0 } else { 32.0 }) as usize);
    let widest = y
        .ticks
        .iter()
        .map(|tick| Font::SMALL.width(&tick.1))
        .fold(0.0, f64::max)
        .min(canvas.width / 5.0);
    let plot = Rect {
        left: MARGIN + widest + 8.0,
        top: MARGIN,
        right: canvas.width - MARGIN - 12.0,
        bottom: canvas.height - FOOT,
    };
    let mut painter = Painter {
        chart,
        canvas,
        x: chart.x_scale(((plot.right - plot.left) / 78.0) as usize),
        y,
        plot,
    };
    let scale = if painter.y.is_log || painter.x.is_log { " (log scale)" } else { "" };
    let headings = Headings::new(chart, scale, canvas.width);
    headings.paint(canvas);
    painter.plot.top = headings.bottom();
    painter.legend();
    let marks: Vec<_> =
        chart.marks.iter().map(|(at, text)| (painter.at(*at, 0.0).0, text.as_str())).collect();
    let lanes = Lanes::new(&marks, MARGIN, canvas.width - 6.0);
    painter.plot.top += lanes.count as f64 * LINE + 8.0;
    painter.key(&lanes.key);
    painter.axes();
    let mut placer = Placer { plot: painter.plot, taken: Vec::new(), ink: Vec::new() };
    chart.heat.iter().for_each(|heat| painter.heat(heat));
    painter.shades();
    painter.marks(&marks, &lanes, &mut placer);
    for (nth, series) in chart.series.iter().enumerate().rev() {
        painter.series(series, nth, &mut placer);
    }
    painter.labels(&mut placer);
    painter.plot
}

impl<'a, Backend: DrawingBackend> Painter<'a, Backend> {
    fn at(&self, x: f64, y: f64) -> Pixel {
        let Rect { left, top, right, bottom } = self.plot;
        (left + self.x.share(x) * (right - left), bottom - self.y.share(y) * (bottom - top))
    }

    fn room(&self) -> f64 {
        self.canvas.width - 2.0 * MARGIN
    }

    /// The colour and the marker of the nth series.
    fn style(&self, nth: usize) -> (RGBColor, Marker) {
        let Style { colour, marker } = self.chart.series[nth].style.unwrap_or(Style::nth(nth));
        let palette = &self.canvas.colours.series;
        (palette[colour % palette.len()], marker)
    }

    fn legend(&mut self) {
        let canvas = self.canvas;
        let middle = self.plot.top + LINE / 2.0;
        if let Some(heat) = &self.chart.heat {
            let (low, high) = heat.range();
            let mut x = MARGIN;
            canvas.text(
                &show::quantity(low, heat.unit),
                (x, middle),
                Font::SMALL,
                canvas.colours.ink,
                HPos::Left,
            );
            x += Font::SMALL.width(&show::quantity(low, heat.unit)) + 6.0;
            for level in 0..=HEAT_LEVELS as usize {
                canvas.rect(
                    Rect { left: x, top: middle - 5.0, right: x + 12.0, bottom: middle + 5.0 },
                    canvas.colours.heat(level as f64 / HEAT_LEVELS).into(),
                );
                x += 12.0;
            }
            canvas.text(
                &show::quantity(high, heat.unit),
                (x + 6.0, middle),
                Font::SMALL,
                canvas.colours.ink,
                HPos::Left,
            );
            self.plot.top += LINE;
        }
        // Dots carry their own labels.
        let mut entries: Vec<_> = self.chart.series.iter().zip(0..).collect();
        let has_several = entries.len() > 1;
        entries.retain(|(series, _)| has_several && series.stroke != Stroke::Dots);
        let most = if entries.len() > 6 {
            (self.room() / 2.0).max(170.0) - 44.0
        } else {
            self.room() - 28.0
        };
        let labels: Vec<_> = entries.iter().map(|(series, _)| series.label.as_str()).collect();
        let texts = Font::SMALL.fit_apart(&labels, most);
        let places = flow(texts.iter().map(|text| Font::SMALL.width(text) + 28.0), self.room());
        for (((_, nth), text), &(x, row)) in entries.iter().zip(&texts).zip(&places) {
            let x = MARGIN + x;
            let y = middle + row as f64 * LINE;
            let (colour, marker) = self.style(*nth);
            canvas.line(&[(x, y), (x + 22.0, y)], 2.0, colour.into());
            canvas.marker((x + 11.0, y), marker, colour);
            canvas.text(text, (x + 28.0, y), Font::SMALL, canvas.colours.ink, HPos::Left);
        }
        self.plot.top += places.last().map_or(0.0, |place| (place.1 + 1) as f64 * LINE);
    }

    /// The names of lettered marks, cut shorter until they fit in four rows.
    fn key(&mut self, key: &[String]) {
        let laid_out = |most: f64| {
            let texts: Vec<_> = key.iter().map(|text| Font::SMALL.fit(text, most)).collect();
            (flow(texts.iter().map(|text| Font::SMALL.width(text)), self.room()), texts)
        };
        let rows = |places: &[(f64, usize)]| places.last().map_or(0, |place| place.1 + 1);
        let fitting = [260.0, 160.0, 110.0, 80.0]
            .into_iter()
            .map(laid_out)
            .find(|(places, _)| rows(places) <= 4);
        let (places, texts) = fitting.unwrap_or_else(|| laid_out(50.0));
        self.plot.bottom -= rows(&places) as f64 * LINE;
        for (text, (x, row)) in texts.iter().zip(places) {
            self.canvas.text(
                text,
                (MARGIN + x, self.plot.bottom + (row as f64 + 0.5) * LINE),
                Font::SMALL,
                self.canvas.colours.soft,
                HPos::Left,
            );
        }
    }

    fn axes(&mut self) {
        let canvas = self.canvas;
        let colours = self.canvas.colours;
        if !self.chart.x.title.is_empty() {
            let middle = ((self.plot.left + self.plot.right) / 2.0, self.plot.bottom - 8.0);
            canvas.text(
                &Font::SMALL.fit(&self.chart.x.title, self.plot.right - self.plot.left),
                middle,
                Font::SMALL,
                colours.soft,
                HPos::Center,
            );
            self.plot.bottom -= LINE;
        }
        self.plot.bottom = (self.plot.bottom - 26.0).max(self.plot.top + 20.0);
        let Rect { left, right, bottom, .. } = self.plot;
        let mut last = f64::INFINITY;
        for (value, text) in fitted(&self.y, left - MARGIN - 7.0) {
            let y = self.at(0.0, value).1;
            if last - y >= 13.0 {
                canvas.line(&[(left, y), (right, y)], 1.0, colours.grid.into());
                canvas.text(&text, (left - 8.0, y), Font::SMALL, colours.soft, HPos::Right);
                last = y;
            }
        }
        canvas.line(&[(left, bottom), (right, bottom)], 1.0, colours.soft.into());
        let room = ((right - left) / self.x.ticks.len().max(1) as f64 - 6.0).max(60.0);
        for (value, text) in fitted(&self.x, room) {
            let x = self.at(value, 0.0).0;
            canvas.line(&[(x, bottom), (x, bottom + 4.0)], 1.0, colours.soft.into());
            let middle = x.min(canvas.width - Font::SMALL.width(&text) / 2.0 - 2.0);
            canvas.text(&text, (middle, bottom + 15.0), Font::SMALL, colours.soft, HPos::Center);
        }
    }

    fn heat(&self, heat: &Heat) {
        let Rect { left, top, right, bottom } = self.plot;
        let (low, high) = heat.range();
        let level = |value: f64| {
            (!value.is_nan()).then(|| {
                ((value - low) / (high - low).max(1e-12) * HEAT_LEVELS).round() / HEAT_LEVELS
            })
        };
        let height = (bottom - top) / heat.cells.len() as f64;
        for (row, cells) in heat.cells.iter().enumerate() {
            let width = (right - left) / cells.len() as f64;
            let floor = bottom - row as f64 * height;
            let mut x = left;
            for run in cells.chunk_by(|a, b| level(*a) == level(*b)) {
                let rect = Rect {
                    left: x,
                    top: floor - height,
                    right: x + width * run.len() as f64,
                    bottom: floor,
                };
                level(run[0]).into_iter().for_each(|level| {
                    self.canvas.rect(rect, self.canvas.colours.heat(level).into())
                });
                x = rect.right;
            }
            let has_room_for_text = width >= 50.0 && height >= 15.0;
            let labelled = if has_room_for_text { &cells[..] } else { &[] };
            for (column, &value) in labelled.iter().enumerate() {
                let text = if value.is_nan() {
                    heat.blank.clone()
                } else {
                    show::quantity(value, heat.unit)
                };
                let colour = if level(value).is_some_and(|level| level > 0.6) {
                    self.canvas.colours.paper
                } else {
                    self.canvas.colours.ink
                };
                self.canvas.text(
                    &Font::SMALL.fit(&text, width - 2.0),
                    (left + (column as f64 + 0.5) * width, floor - height / 2.0),
                    Font::SMALL,
                    colour,
                    HPos::Center,
                );
            }
        }
    }

    fn shades(&self) {
        let colours = self.canvas.colours;
        let shades = self.chart.shades.iter().map(|(from, to, _)| (from, to, colours.soft));
        let breaches = self.chart.breaches.iter().map(|(from, to)| (from, to, colours.alarm));
        for (from, to, colour) in shades.chain(breaches) {
            let left = self.at(*from, 0.0).0;
            let right = self.at(*to, 0.0).0;
            self.canvas
                .rect(Rect { left, right: right.max(left + 1.0), ..self.plot }, colour.mix(0.13));
        }
    }

    fn marks(&self, marks: &[(f64, &str)], lanes: &Lanes, placer: &mut Placer) {
        let canvas = self.canvas;
        let Rect { top, bottom, .. } = self.plot;
        for &(x, _) in marks {
            let lane = lanes
                .labels
                .iter()
                .filter(|label| label.0 == x)
                .map(|label| label.2 as f64 + 1.0)
                .fold(0.0, f64::max);
            canvas.line(
                &[(x, top - lane * LINE + 2.0), (x, bottom)],
                1.0,
                canvas.colours.soft.mix(0.6),
            );
            placer.ink.extend(
                (0..(bottom - top) as usize)
                    .step_by(LINE as usize)
                    .map(|down| (x, top + down as f64)),
            );
        }
        for (_, left, lane, text) in &lanes.labels {
            canvas.text(
                text,
                (*left, top - (*lane as f64 + 0.5) * LINE),
                Font::SMALL,
                canvas.colours.soft,
                HPos::Left,
            );
        }
    }

    fn series(&self, series: &Series, nth: usize, placer: &mut Placer) {
        let canvas = self.canvas;
        let (colour, marker) = self.style(nth);
        let is_crowded = self.chart.series.len() > 4;
        for band in series
            .band
            .split(|band| band.2.is_nan())
            .filter(|band| band.iter().any(|band| band.1 < band.2))
        {
            let edges = band
                .iter()
                .map(|band| self.at(band.0, band.2))
                .chain(band.iter().rev().map(|band| self.at(band.0, band.1)));
            canvas.polygon(&edges.collect::<Vec<_>>(), colour.mix(0.2));
        }
        let is_missing =
            |point: &(f64, f64)| !point.1.is_finite() || self.y.is_log && point.1 <= 0.0;
        let mut all = Vec::new();
        for run in series.points.split(is_missing).filter(|run| !run.is_empty()) {
            let has_dots = matches!(series.stroke, Stroke::Dots | Stroke::LineAndDots);
            let line: Vec<_> = run.iter().map(|&(x, y)| self.at(x, y)).collect();
            let line =
                if has_dots { line } else { thinned(line, if is_crowded { 4.0 } else { 2.0 }) };
            if series.stroke == Stroke::Area {
                let floor =
                    [(line[line.len() - 1].0, self.plot.bottom), (line[0].0, self.plot.bottom)];
                canvas.polygon(&[&line[..], &floor].concat(), colour.mix(0.12));
            }
            if line.len() == 1 {
                canvas.dot(line[0], 1.5, colour);
            } else if series.stroke != Stroke::Dots {
                canvas.line(&line, if is_crowded { 1.5 } else { 2.0 }, colour.into());
                placer.trace(&line);
            }
            all.extend(line);
        }
        if matches!(series.stroke, Stroke::Dots | Stroke::LineAndDots) {
            all.iter().for_each(|&point| canvas.marker(point, marker, colour));
            placer.taken.extend(all.iter().map(|&point| Rect::around(point, 5.0)));
        } else if self.chart.series.len() > 1 {
            // Staggered, so that the markers of lines that coincide all show.
            let phase = (nth as f64 + 0.5) / self.chart.series.len() as f64;
            let width = self.plot.right - self.plot.left;
            for part in 0..4 {
                let x = self.plot.left + width * (f64::from(part) + phase) / 4.0;
                // Lines that rest on zero would pile their markers up there.
                if let Some(y) = height_at(&all, x).filter(|&y| y < self.plot.bottom - 6.0) {
                    canvas.marker((x, y), marker, colour);
                }
            }
        }
    }

    fn labels(&self, placer: &mut Placer) {
        let canvas = self.canvas;
        let colours = self.canvas.colours;
        let plot = self.plot;
        let notes: Vec<_> =
            self.chart.notes.iter().map(|(x, y, text)| (self.at(*x, *y), text)).collect();
        placer.taken.extend(notes.iter().map(|note| Rect::around(note.0, 4.0)));
        for (level, _) in &self.chart.levels {
            let line = [(plot.left, self.at(0.0, *level).1), (plot.right, self.at(0.0, *level).1)];
            canvas.line(&line, 1.0, colours.alarm.into());
            placer.trace(&line);
        }
        for (from, to, text) in self.chart.shades.iter().filter(|shade| !shade.2.is_empty()) {
            let left = self.at(*from, 0.0).0;
            let right = self.at(*to, 0.0).0;
            let rect = Rect {
                left,
                right: left + Font::SMALL.width(text) + 8.0,
                top: plot.top,
                bottom: plot.top + LINE,
            };
            // A narrow shade keeps its name only where that covers nothing else.
            if rect.right <= plot.right.min(right + 80.0)
                && !placer.taken.iter().any(|taken| taken.overlaps(&rect))
            {
                canvas.text(
                    text,
                    (left + 4.0, plot.top + LINE / 2.0),
                    Font::SMALL,
                    colours.soft,
                    HPos::Left,
                );
                placer.taken.push(rect);
            }
        }
        let mut label = |at: Pixel, text: &str, font: Font, colour: RGBColor| {
            let text = font.fit_ends(text, (plot.right - plot.left) * 0.7);
            let rect = placer.place(at, font.width(&text) + 6.0)?;
            canvas.rect(rect, colours.paper.mix(0.8));
            canvas.text(
                &text,
                (rect.left + 3.0, (rect.top + rect.bottom) / 2.0),
                font,
                colour,
                HPos::Left,
            );
            Some(rect)
        };
        let has_dots = self.chart.series.iter().any(|series| series.stroke == Stroke::Dots);
        for (at, text) in notes {
            let Some(rect) =
                label(at, text, if has_dots { Font::SMALL } else { Font::NOTE }, colours.ink)
            else {
                continue;
            };
            let nearest = (at.0.clamp(rect.left, rect.right), at.1.clamp(rect.top, rect.bottom));
            if (nearest.0 - at.0).hypot(nearest.1 - at.1) > 14.0 {
                canvas.line(&[at, nearest], 0.5, colours.soft.into());
            }
            if !has_dots {
                canvas.dot(at, 3.5, colours.ink);
            }
        }
        for (level, text) in &self.chart.levels {
            label((plot.left, self.at(0.0, *level).1), text, Font::SMALL, colours.alarm);
        }
    }
}

fn fitted(scale: &Scale, width: f64) -> impl Iterator<Item = (f64, String)> {
    let labels: Vec<_> = scale.ticks.iter().map(|tick| tick.1.as_str()).collect();
    scale.ticks.iter().map(|tick| tick.0).zip(Font::SMALL.fit_apart(&labels, width))
}

/// The height of a line at `x`, unless that lies in a gap.
fn height_at(line: &[Pixel], x: f64) -> Option<f64> {
    let pair = line.windows(2).find(|pair| pair[0].0 <= x && x < pair[1].0)?;
    let [(left, from), (right, to)] = [pair[0], pair[1]];
    let is_joined = right - left < 60.0 || from == to;
    is_joined.then(|| from + (to - from) * (x - left) / (right - left))
}

/// Keeps the highest and the lowest point of each narrow column, and no point within a level run.
fn thinned(points: Vec<Pixel>, column: f64) -> Vec<Pixel> {
    let mut kept: Vec<Pixel> = Vec::new();
    for near in points.chunk_by(|a, b| (a.0 / column) as i64 == (b.0 / column) as i64) {
        let by_height = |a: &usize, b: &usize| near[*a].1.total_cmp(&near[*b].1);
        let mut ends = [(0..near.len()).min_by(by_height), (0..near.len()).max_by(by_height)];
        ends.sort_unstable();
        for point in ends.into_iter().flatten().map(|index| near[index]) {
            match &mut kept[..] {
                [.., last] if *last == point => {}
                [.., before, last]
                    if before.1 == point.1 && last.1 == point.1 && points.len() > 50 =>
                {
                    *last = point
                }
                _ => kept.push(point),
            }
        }
    }
    kept
}
