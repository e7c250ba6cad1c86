//! The values that the page shows under the pointer.

use serde_json::{Value as Json, json};

use super::{Chart, Stroke};
use crate::units::show;

const COLUMNS: usize = 120;

impl Chart {
    /// A list of `[x, y, text]`, as the page's script expects.
    pub fn hover(&self) -> Json {
        let (x, y) = (self.x_scale(2), self.y_scale(2));
        let round = |share: f64| (share * 1e3).round() / 1e3;
        if let Some(heat) = &self.heat {
            let spots = heat.cells.iter().enumerate().flat_map(|(row, cells)| {
                let stride = cells.len().div_ceil(30).max(1);
                cells.iter().enumerate().step_by(stride).map(move |(column, &value)| {
                    let along = (column as f64 + 0.5) / cells.len() as f64;
                    let at = self.x.shown(along * self.x.end.unwrap_or(cells.len() as f64));
                    let value = if value.is_nan() {
                        heat.blank.clone()
                    } else {
                        show::quantity(value, heat.unit)
                    };
                    json!([
                        round(along),
                        round((row as f64 + 0.5) / heat.cells.len() as f64),
                        format!("{at}, {}: {value}", self.y.shown(row as f64))
                    ])
                })
            });
            return spots.collect();
        }
        if self
            .series
            .iter()
            .any(|series| matches!(series.stroke, Stroke::Dots | Stroke::LineAndDots))
        {
            let points = self
                .series
                .iter()
                .flat_map(|series| series.points.iter().map(move |point| (series, point)));
            let spot = |(series, &(at, value)): (&super::Series, &(f64, f64))| {
                json!([
                    round(x.share(at)),
                    round(y.share(value)),
                    format!("{}\n{}: {}", series.label, self.x.shown(at), self.y.shown(value))
                ])
            };
            return points.filter(|(_, point)| point.1.is_finite()).take(500).map(spot).collect();
        }
        // Each column shows the highest point that each series has in it.
        let mut columns = vec![vec![None; self.series.len()]; COLUMNS + 1];
        for (index, series) in self.series.iter().enumerate() {
            for &point in series.points.iter().filter(|point| point.1.is_finite()) {
                let cell: &mut Option<(f64, f64)> =
                    &mut columns[(x.share(point.0) * COLUMNS as f64).round() as usize][index];
                *cell = cell.filter(|high| high.1 >= point.1).or(Some(point));
            }
        }
        let spot = |column: &Vec<Option<(f64, f64)>>| {
            let at = column.iter().flatten().next()?.0;
            let lines = self.series.iter().zip(column).filter_map(|(series, point)| {
                Some(format!(
                    "\n{}: {}",
                    series.label.chars().take(40).collect::<String>(),
                    self.y.shown((*point)?.1)
                ))
            });
            Some(json!([round(x.share(at)), null, self.x.shown(at) + &lines.collect::<String>()]))
        };
        columns.iter().filter_map(spot).collect()
    }
}
