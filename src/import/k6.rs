//! The results of a k6 load test, as traffic.

use std::collections::BTreeMap;

use super::given::Given;
use super::observed::Observed;
use crate::error::Problem;
use crate::series::{Series, Sheet};
use crate::units::{Unit, show};

/// k6 writes a row for each metric of each request. A second with no row had no request.
pub fn read(
    sheet: &Sheet,
    metric: usize,
    given: &Given,
    observed: &mut Observed,
) -> Result<(), Problem> {
    let status = |row: &crate::series::Row| {
        sheet.column("status").and_then(|column| row.cell(column).parse::<f64>().ok())
    };
    let (mut accepted, mut refused) = (BTreeMap::<i64, f64>::new(), 0.0);
    for (row, time) in sheet
        .rows
        .iter()
        .zip(sheet.times(&given.hints)?)
        .filter(|(row, _)| row.cell(metric) == "http_reqs")
    {
        let is_accepted = status(row).is_none_or(|status| (200.0..400.0).contains(&status));
        *accepted.entry(time as i64).or_default() += f64::from(u8::from(is_accepted));
        refused += f64::from(u8::from(!is_accepted));
    }
    let span = accepted
        .keys()
        .next()
        .zip(accepted.keys().next_back())
        .filter(|(first, last)| *last - *first < 1_000_000);
    let (&first, &last) = span.ok_or_else(|| {
        Problem::new(
            "the file has no `http_reqs` rows, or its rows span too long a time for one test",
            "export one test with k6 run --out csv=FILE",
        )
    })?;
    let points = (first..=last)
        .map(|second| (second as f64, accepted.get(&second).copied().unwrap_or(0.0)))
        .collect();
    observed.rate_in = Some(Series { name: "http_reqs".to_owned(), points, unit: Unit::Rate });
    if refused > 0.0 {
        observed.caveats.add(format!(
            "{} failed in the k6 test, and lagsim leaves failed requests out of the traffic.",
            show::counted(refused, "request")
        ));
    }
    Ok(())
}
