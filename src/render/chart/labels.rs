//! Finding room for labels, so that none covers another or leaves the picture.

use super::canvas::{Font, Pixel, Rect};

pub const LINE: f64 = 17.0;
const MOST_LANES: usize = 3;

/// The labels of vertical marks, in lanes above the plot.
#[derive(Default)]
pub struct Lanes {
    /// The mark's x, the label's left edge, its lane from the bottom, and its text.
    pub labels: Vec<(f64, f64, usize, String)>,
    pub count: usize,
    /// What each letter stands for, when the names did not fit.
    pub key: Vec<String>,
}

impl Lanes {
    pub fn new(marks: &[(f64, &str)], left: f64, right: f64) -> Lanes {
        let named = marks.iter().map(|&(x, text)| (x, Font::SMALL.fit(text, 220.0)));
        Lanes::stack(named.collect(), left, right).unwrap_or_else(|| Lanes::lettered(marks, right))
    }

    /// A label goes beside its mark, in the lowest lane where no label or taller mark is in its way.
    fn stack(marks: Vec<(f64, String)>, left: f64, right: f64) -> Option<Lanes> {
        let mut lanes = Lanes::default();
        for (x, text) in marks.into_iter().rev() {
            let width = Font::SMALL.width(&text) + 4.0;
            let is_free = |&(from, lane): &(f64, usize)| {
                let clear_of = |(mark, other, level, text): &(f64, f64, usize, String)| {
                    let own = from - 3.0..from + width + 3.0;
                    let theirs = *other..other + Font::SMALL.width(text);
                    let is_beside =
                        *level == lane && own.start < theirs.end && theirs.start < own.end;
                    let is_crossed = *level >= lane && own.contains(mark) && (mark - x).abs() > 1.0
                        || lane >= *level && theirs.contains(&x);
                    !is_beside && !is_crossed
                };
                from >= left && from + width <= right && lanes.labels.iter().all(clear_of)
            };
            let (from, lane) = (0..MOST_LANES)
                .flat_map(|lane| [(x + 4.0, lane), (x - width, lane)])
                .find(is_free)?;
            lanes.count = lanes.count.max(lane + 1);
            lanes.labels.push((x, from, lane, text));
        }
        Some(lanes)
    }

    /// Letters in one lane. Marks too close to tell apart share a label.
    fn lettered(marks: &[(f64, &str)], right: f64) -> Lanes {
        let letter = |index: usize| char::from(b'A' + (index % 26) as u8);
        let key = marks
            .iter()
            .enumerate()
            .map(|(index, (_, text))| format!("{}: {text}", letter(index)))
            .collect();
        let mut lanes = Lanes { count: 1, key, labels: Vec::new() };
        let mut first = 0;
        for (index, &(x, _)) in marks.iter().enumerate() {
            match lanes.labels.last_mut() {
                Some((_, from, _, text)) if x < *from + Font::SMALL.width(text) + 2.0 => {
                    *text = format!("{}–{}", letter(first), letter(index))
                }
                _ => {
                    first = index;
                    lanes.labels.push((x, x + 3.0, 0, letter(index).to_string()));
                }
            }
        }
        lanes.labels.retain(|(_, from, _, text)| from + Font::SMALL.width(text) <= right);
        lanes
    }
}

/// Flows items of these widths into rows, and gives each one's left edge and row.
pub fn flow(widths: impl Iterator<Item = f64>, room: f64) -> Vec<(f64, usize)> {
    let mut x = 0.0;
    let mut row = 0;
    let place = |width: f64| {
        if x > 0.0 && x + width > room {
            x = 0.0;
            row += 1;
        }
        x += width + 16.0;
        (x - width - 16.0, row)
    };
    widths.map(place).collect()
}

/// Places labels inside the plot.
pub struct Placer {
    pub plot: Rect,
    pub taken: Vec<Rect>,
    /// Points along everything that is drawn. Labels avoid these points where they can.
    pub ink: Vec<Pixel>,
}

impl Placer {
    pub fn trace(&mut self, line: &[Pixel]) {
        for pair in line.windows(2) {
            let dx = pair[1].0 - pair[0].0;
            let dy = pair[1].1 - pair[0].1;
            let steps = (dx.hypot(dy) / 6.0).ceil().max(1.0);
            self.ink.extend((0..steps as usize).map(|step| {
                (pair[0].0 + dx * step as f64 / steps, pair[0].1 + dy * step as f64 / steps)
            }));
        }
    }

    /// The best free box of this width near a point, if there is any.
    pub fn place(&mut self, (x, y): Pixel, width: f64) -> Option<Rect> {
        let mut candidates = Vec::new();
        for (ring, rise) in [13.0, 0.0, 30.0, 48.0, 66.0, 84.0, 120.0].into_iter().enumerate() {
            for left in [x + 9.0, x - width - 9.0, x - width / 2.0, x + 36.0, x - width - 36.0] {
                for middle in [y - rise, y + rise] {
                    let left = left.min(self.plot.right - width).max(self.plot.left + 2.0);
                    let rect = Rect {
                        left,
                        top: middle - LINE / 2.0,
                        right: left + width,
                        bottom: middle + LINE / 2.0,
                    };
                    let reach = ((left - x).max(x - rect.right).max(0.0) / 12.0) as usize;
                    candidates.push((ring + reach, rect));
                }
            }
        }
        candidates.retain(|(_, rect)| {
            rect.top >= self.plot.top
                && rect.bottom <= self.plot.bottom
                && !self.taken.iter().any(|taken| taken.overlaps(rect))
        });
        let cost = |(distance, rect): &(usize, Rect)| {
            distance
                + 3 * self
                    .ink
                    .iter()
                    .filter(|&&point| Rect::around(point, 1.5).overlaps(rect))
                    .count()
                    .min(8)
        };
        let (_, best) = candidates.into_iter().min_by_key(cost)?;
        self.taken.push(best);
        Some(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_labels_of_crowded_marks_never_overlap() {
        for (count, spacing) in [(3, 40.0), (6, 90.0), (20, 40.0), (20, 3.0)] {
            let marks: Vec<_> = (0..count)
                .map(|index| (60.0 + f64::from(index) * spacing, "a fairly long name"))
                .collect();
            let lanes = Lanes::new(&marks, 20.0, 940.0);
            assert!(lanes.labels.len() == marks.len() || lanes.key.len() == marks.len());
            let boxes = lanes.labels.iter().map(|(_, left, lane, text)| Rect {
                left: *left,
                right: left + Font::SMALL.width(text),
                top: *lane as f64,
                bottom: *lane as f64 + 1.0,
            });
            let boxes: Vec<_> = boxes.collect();
            for (index, one) in boxes.iter().enumerate() {
                assert!(
                    one.left >= 20.0
                        && one.right <= 940.0
                        && !boxes[..index].iter().any(|other| other.overlaps(one))
                );
            }
        }
    }
}
