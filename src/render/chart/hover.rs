//! The values that the page shows under the pointer.

use serde_json::{Value as Json, json};

use super::content::{Chart, Series, Stroke};
use crate::units::show;

const COLUMNS: usize = 120;

/// A list of `[x, y, text]`, as the page's script expects.
pub fn hover(chart: &Chart) -> Json {
    let x = chart.x_scale(2);
    let y = chart.y_scale(2);
    let round = |share: f64| (share * 1e3).round() / 1e3;
    if let Some(heat) = &chart.heat {
        let spots = heat.cells.iter().enumerate().flat_map(|(row, cells)| {
            let stride = cells.len().div_ceil(30).max(1);
            cells.iter().enumerate().step_by(stride).map(move |(column, &value)| {
                let along = (column as f64 + 0.5) / cells.len() as f64;
                let at = chart.x.shown(along * chart.x.end.unwrap_or(cells.len() as f64));
                let value = if value.is_nan() {
                    heat.blank.clone()
                } else {
                    show::quantity(value, heat.unit)
                };
                json!([
                    round(along),
                    round((row as f64 + 0.5) / heat.cells.len() as f64),
                    format!("{at}, {}: {value}", chart.y.shown(row as f64))
                ])
            })
        });
        return spots.collect();
    }
    if chart.series.iter().any(|series| matches!(series.stroke, Stroke::Dots | Stroke::LineAndDots))
    {
        let points = chart
            .series
            .iter()
            .flat_map(|series| series.points.iter().map(move |point| (series, point)));
        let spot = |(series, &(at, value)): (&Series, &(f64, f64))| {
            // A dot on a labelled line stands for what the label says, and has no value of its own.
            let level = chart.levels.iter().find(|level| level.0 == value);
            let shown = level.map_or_else(|| chart.y.shown(value), |level| level.1.clone());
            json!([
                round(x.share(at)),
                round(y.share(value)),
                format!("{}\n{}: {shown}", series.label, chart.x.shown(at))
            ])
        };
        return points.filter(|(_, point)| point.1.is_finite()).take(500).map(spot).collect();
    }
    // Each column shows the highest point that each series has in it.
    let mut columns = vec![vec![None; chart.series.len()]; COLUMNS + 1];
    for (index, series) in chart.series.iter().enumerate() {
        for &point in series.points.iter().filter(|point| point.1.is_finite()) {
            let cell: &mut Option<(f64, f64)> =
                &mut columns[(x.share(point.0) * COLUMNS as f64).round() as usize][index];
            *cell = cell.filter(|high| high.1 >= point.1).or(Some(point));
        }
    }
    let spot = |column: &Vec<Option<(f64, f64)>>| {
        let at = column.iter().flatten().next()?.0;
        let lines = chart.series.iter().zip(column).filter_map(|(series, point)| {
            Some(format!(
                "\n{}: {}",
                series.label.chars().take(40).collect::<String>(),
                chart.y.shown((*point)?.1)
            ))
        });
        Some(json!([round(x.share(at)), null, chart.x.shown(at) + &lines.collect::<String>()]))
    };
    columns.iter().filter_map(spot).collect()
}
