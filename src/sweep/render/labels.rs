//! What the rows of a sweep are called, by what tells them apart.

use crate::sweep::rank::{Ranking, Row};

/// With more varied settings than this, a chart's labels show only values, and its subtitle names the
/// settings.
const MOST_NAMED: usize = 2;

/// The labels of some rows.
pub struct Labels<'a> {
    ranking: &'a Ranking<'a>,
    has_variant: bool,
    /// The axes that the rows differ on.
    axes: Vec<usize>,
}

impl<'a> Labels<'a> {
    pub fn of_all(ranking: &'a Ranking<'a>) -> Labels<'a> {
        let design = &ranking.records.design;
        let axes = (0..design.axes.len()).filter(|&axis| design.axes[axis].values.len() > 1);
        Labels { ranking, has_variant: design.variants.len() > 1, axes: axes.collect() }
    }

    pub fn among(rows: &[&Row<'_>], ranking: &'a Ranking<'a>) -> Labels<'a> {
        let differ = |&axis: &usize| {
            let mut values = rows.iter().filter_map(|row| row.point.values[axis]);
            let first = values.next();
            values.any(|value| Some(value) != first)
        };
        Labels {
            ranking,
            has_variant: rows.iter().any(|row| row.point.variant != rows[0].point.variant),
            axes: (0..ranking.records.design.axes.len()).filter(differ).collect(),
        }
    }

    pub fn full(&self, row: &Row<'_>) -> String {
        let named = self.values(row).map(|(axis, value)| format!("{} = {value}", self.name(axis)));
        self.with_variant(row, named.collect())
    }

    /// A label for a chart, whose subtitle must end with [`Labels::key`].
    pub fn short(&self, row: &Row<'_>) -> String {
        if self.axes.len() <= MOST_NAMED {
            return self.full(row);
        }
        let values: Vec<_> = self.values(row).map(|(_, value)| value).collect();
        self.with_variant(row, Vec::from_iter((!values.is_empty()).then(|| values.join(" / "))))
    }

    pub fn key(&self) -> String {
        if self.axes.len() <= MOST_NAMED {
            return String::new();
        }
        let names: Vec<_> = self.axes.iter().map(|&axis| self.name(axis)).collect();
        format!("; labels are {}", names.join(" / "))
    }

    pub fn name(&self, axis: usize) -> &'a str {
        let paths: Vec<_> =
            self.ranking.records.design.axes.iter().map(|axis| axis.path.as_str()).collect();
        short_name(paths[axis], &paths)
    }

    fn values(&self, row: &Row<'_>) -> impl Iterator<Item = (usize, &str)> {
        let axes = &self.ranking.records.design.axes;
        self.axes
            .iter()
            .filter_map(|&axis| Some((axis, axes[axis].values[row.point.values[axis]?].as_str())))
    }

    fn with_variant(&self, row: &Row<'_>, mut parts: Vec<String>) -> String {
        if self.has_variant || parts.is_empty() {
            parts.insert(0, row.point.variant.clone());
        }
        parts.join(", ")
    }
}

pub fn label(row: &Row<'_>, ranking: &Ranking<'_>) -> String {
    Labels::of_all(ranking).full(row)
}

/// The shortest ending of `path` that no other of the `paths` shares, such as `consumers` for
/// `group.g.consumers`.
pub fn short_name<'p>(path: &'p str, paths: &[&str]) -> &'p str {
    let mut endings = path.rmatch_indices('.').map(|(at, _)| &path[at..]);
    let is_own = |ending: &&str| paths.iter().filter(|other| other.ends_with(ending)).count() == 1;
    endings.find(is_own).map_or(path, |ending| &ending[1..])
}
