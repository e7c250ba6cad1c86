//! One line of a table, as a row of offsets.

use super::header::{Column, Header, Layout, amount};
use crate::error::Problem;
use crate::import::snapshot::{Member, Row};
use crate::series::on_line;

const BLANKS: [&str; 6] = ["-", "", "unknown", "none", "n/a", "null"];

pub struct Line<'a> {
    header: &'a Header,
    pub cells: Vec<&'a str>,
    number: usize,
}

impl<'a> Line<'a> {
    /// None if the line is a comment.
    pub fn under(header: &'a Header, text: &'a str, number: usize) -> Option<Line<'a>> {
        Some(Line { header, cells: header.cells_of(text)?, number })
    }

    /// The line's cell in `column`. None if the cell is blank, or the table has no such column.
    pub fn cell(&self, column: Column) -> Option<&'a str> {
        self.raw(column).filter(|cell| !BLANKS.contains(&cell.to_lowercase().as_str()))
    }

    /// The line as a row of offsets, or None if the line is something else.
    /// An idle member's row has no topic.
    pub fn row(&self, usual_topic: &str) -> Result<Option<Row>, Problem> {
        let number = self.cell(Column::Partition).or(self.cell(Column::Queue));
        let partition = number.and_then(|cell| cell.parse::<u64>().ok());
        if self.raw(Column::Partition) == Some("-") && self.raw(Column::Topic) == Some("-") {
            return Ok(Some(Row { owner: self.member(), ..Row::default() }));
        }
        let is_whole = self.cells.len() == self.header.width();
        let figures =
            [Column::Committed, Column::LogEnd, Column::Lag].map(|column| self.raw(column));
        let has_figures =
            figures.iter().flatten().any(|cell| *cell == "-" || amount(cell).is_some());
        let topic = self.raw(Column::Topic).unwrap_or(usual_topic);
        let is_a_total =
            |cell: &&str| ["total", "sum"].contains(&cell.to_lowercase().trim_end_matches(':'));
        let is_a_row = match self.header.layout {
            _ if self.cells.first().is_some_and(is_a_total) && partition.is_none() => {
                return Ok(None);
            }
            Layout::ByPartition => partition.is_some() && (has_figures || is_whole),
            _ => is_whole && has_figures,
        };
        if !is_a_row {
            let numbers = self.cells.iter().filter(|cell| amount(cell).is_some()).count();
            if numbers >= 3 && !self.cells.iter().any(|cell| cell.contains(':')) {
                let what = "the row does not fit the header above it";
                return Err(on_line(self.number, what, "paste the table again, whole"));
            }
            return Ok(None);
        }
        let offset = |column| Ok(self.figure(column)?.filter(|offset| *offset >= 0.0));
        let is_shared = matches!(self.header.client, Some(("share", _)));
        Ok(Some(Row {
            topic: topic.to_owned(),
            partition: partition
                .map(|number| (self.cell(Column::Broker).unwrap_or_default().to_owned(), number)),
            committed: offset(if is_shared { Column::ShareStart } else { Column::Committed })?,
            start: offset(Column::LogStart)?,
            end: offset(Column::LogEnd)?,
            printed_lag: self.figure(Column::Lag)?,
            owner: self.member(),
            ..Row::default()
        }))
    }

    fn member(&self) -> Option<Member> {
        let id = self.cell(Column::Member)?;
        Some(match id.split_once('/') {
            // Kafka 0.9 prints the host as part of the id. In later versions a long id can run into the host,
            // which moves the client id into the host's column.
            Some((start, host)) if start.ends_with('_') => Member::new(id, Some(host), None),
            Some((id, host)) => Member::new(id, Some(host), self.cell(Column::Host)),
            None => {
                // Only a static member has an instance id, which shifts the cells,
                // so the host is found by its slash.
                let host = self.cells.iter().copied().find(|cell| cell.starts_with('/'));
                Member::new(id, host.or(self.cell(Column::Host)), self.cell(Column::Client))
            }
        })
    }

    fn raw(&self, column: Column) -> Option<&'a str> {
        self.cells.get(self.header.place(column)?).copied()
    }

    fn figure(&self, column: Column) -> Result<Option<f64>, Problem> {
        let Some(place) = self.header.place(column) else { return Ok(None) };
        let heading = self.header.heading(place);
        if place >= self.cells.len() {
            let what = format!("the row is cut off before {heading}");
            return Err(on_line(self.number, what, "paste the whole row"));
        }
        let Some(cell) = self.cell(column) else { return Ok(None) };
        let what = || format!("`{cell}` under {heading} is not a number");
        amount(cell).map(Some).ok_or_else(|| on_line(self.number, what(), "correct it"))
    }
}
