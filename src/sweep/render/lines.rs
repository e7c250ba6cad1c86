//! The labels and the colours that a sweep's charts share.

use crate::sweep::rank::{Ranking, Row};

pub const MOST_LINES: usize = 12;

pub fn marked(label: String, row: &Row<'_>) -> String {
    label + ["", " (refuses sends)", " (loses messages)"][usize::from(row.harm())]
}

/// A variant has the same colour in every chart.
pub fn colour_of(variant: &str, ranking: &Ranking<'_>) -> usize {
    ranking.records.design.variants.iter().position(|known| known.0 == variant).unwrap_or(0)
}
