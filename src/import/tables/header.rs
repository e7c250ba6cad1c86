//! A table's headings, under the names that any tool or typist gives them.

use crate::error::Problem;
use crate::import::observed::{Member, Row};
use crate::series::on_line;
use crate::units::{self, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Time,
    Group,
    Topic,
    Broker,
    Partition,
    Committed,
    LogStart,
    LogEnd,
    ShareStart,
    Lag,
    Member,
    Host,
    Client,
    /// How many partitions a member has.
    Assigned,
    State,
    Members,
    Queue,
}

/// Each heading is compared by its letters and digits alone.
const HEADINGS: &[(Column, &[&str])] = &[
    (Column::Time, &["time", "timestamp", "datetime"]),
    (Column::Group, &["group", "groupid", "consumergroup", "groupname"]),
    (Column::Topic, &["topic", "topicname"]),
    (Column::Broker, &["brokername"]),
    (Column::Partition, &["partition", "partitionid", "part", "pid"]),
    (Column::Queue, &["qid"]),
    (
        Column::Committed,
        &[
            "currentoffset",
            "consumeroffset",
            "groupoffset",
            "committedoffset",
            "committed",
            "current",
            "offset",
        ],
    ),
    (
        Column::LogStart,
        &["logstartoffset", "lowwatermark", "beginningoffset", "earliestoffset", "oldestoffset"],
    ),
    (
        Column::LogEnd,
        &[
            "logendoffset",
            "brokeroffset",
            "endoffset",
            "highwatermark",
            "latestoffset",
            "newestoffset",
            "logsize",
            "logend",
            "leo",
            "end",
        ],
    ),
    (Column::ShareStart, &["startoffset"]),
    (Column::Lag, &["lag", "diff", "consumerlag", "offsetlag", "messagesbehind"]),
    (Column::Member, &["consumerid", "memberid", "owner", "clientip", "consumer", "member"]),
    (Column::Host, &["host", "clienthost"]),
    (Column::Client, &["clientid"]),
    (Column::Assigned, &["partitions"]),
    (Column::State, &["state"]),
    (Column::Members, &["members"]),
];
/// No heading has more words than this.
const MOST_WORDS: usize = 3;
const BLANKS: [&str; 6] = ["-", "", "unknown", "none", "n/a", "null"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    ByPartition,
    ByTopic,
    Members,
    State,
}

pub struct Header {
    pub layout: Layout,
    /// Each with its heading as it was written.
    columns: Vec<(Option<Column>, String)>,
    separator: Option<char>,
    /// Whether the whole table is in a comment, as in a script or a runbook.
    is_commented: bool,
}

/// One line under a header.
pub struct Line<'a> {
    header: &'a Header,
    pub cells: Vec<&'a str>,
    number: usize,
}

fn column_named(words: &[&str]) -> Option<Column> {
    let letters: String =
        words.concat().to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
    HEADINGS.iter().find(|(_, names)| names.contains(&letters.as_str())).map(|entry| entry.0)
}

impl Header {
    pub fn of(line: &str) -> Option<Header> {
        let is_commented = line.trim_start().starts_with("# ");
        let line = if is_commented { &line.trim_start()[1..] } else { line };
        let separator = [',', ';', '|'].into_iter().find(|&separator| line.contains(separator));
        let mut words = &cells(line, separator)[..];
        if words.iter().any(|word| amount(word).is_some()) {
            return None;
        }
        let mut columns = Vec::new();
        while !words.is_empty() {
            // Between spaces, only the names tell where a heading ends.
            let most = if separator.is_some() { 1 } else { MOST_WORDS.min(words.len()) };
            let length =
                (1..=most).rfind(|&length| column_named(&words[..length]).is_some()).unwrap_or(1);
            columns.push((column_named(&words[..length]), words[..length].join(" ")));
            words = &words[length..];
        }
        let has = |wanted| columns.iter().any(|column| column.0 == Some(wanted));
        let has_figures = has(Column::Lag) || has(Column::LogEnd);
        let is_mostly_known =
            2 * columns.iter().filter(|column| column.0.is_some()).count() >= columns.len();
        let layout = match () {
            () if (has(Column::Partition) || has(Column::Queue))
                && has_figures
                && has(Column::Topic) =>
            {
                Layout::ByPartition
            }
            () if !is_mostly_known => return None,
            () if has(Column::Partition) && has_figures => Layout::ByPartition,
            () if has(Column::Topic) && has(Column::Lag) && !has(Column::Time) => Layout::ByTopic,
            () if has(Column::Member) && has(Column::Assigned) => Layout::Members,
            () if has(Column::State) && has(Column::Members) => Layout::State,
            () => return None,
        };
        Some(Header { layout, columns, separator, is_commented })
    }

    pub fn has(&self, column: Column) -> bool {
        self.place(column).is_some()
    }

    /// Whether it is that of `kafka-share-groups`.
    pub fn is_of_share_group(&self) -> bool {
        self.has(Column::ShareStart) && !self.has(Column::Committed) && !self.has(Column::LogEnd)
    }

    /// None for a comment.
    pub fn line<'a>(&'a self, text: &'a str, number: usize) -> Option<Line<'a>> {
        let text = match text.trim_start().strip_prefix('#') {
            Some(rest) if self.is_commented => rest,
            Some(_) => return None,
            None => text,
        };
        Some(Line { header: self, cells: cells(text, self.separator), number })
    }

    fn place(&self, wanted: Column) -> Option<usize> {
        self.columns.iter().position(|column| column.0 == Some(wanted))
    }
}

impl<'a> Line<'a> {
    /// None for a blank, or for a column that is not there.
    pub fn cell(&self, column: Column) -> Option<&'a str> {
        self.raw(column).filter(|cell| !BLANKS.contains(&cell.to_lowercase().as_str()))
    }

    /// The row of an offsets table, or none if the line is something else. An idle member's has no topic.
    pub fn row(&self, usual_topic: &str) -> Result<Option<Row>, Problem> {
        let number = self.cell(Column::Partition).or(self.cell(Column::Queue));
        let partition = number.and_then(|cell| cell.parse::<u64>().ok());
        if self.raw(Column::Partition) == Some("-") && self.raw(Column::Topic) == Some("-") {
            return Ok(Some(Row { owner: self.member(), ..Row::default() }));
        }
        let is_whole = self.cells.len() == self.header.columns.len();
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
        let is_shared = self.header.is_of_share_group();
        Ok(Some(Row {
            topic: topic.to_owned(),
            partition: partition
                .map(|number| (self.cell(Column::Broker).unwrap_or_default().to_owned(), number)),
            committed: offset(if is_shared { Column::ShareStart } else { Column::Committed })?,
            start: offset(Column::LogStart)?,
            end: offset(Column::LogEnd)?,
            printed_lag: self.figure(Column::Lag)?,
            owner: self.member(),
        }))
    }

    fn member(&self) -> Option<Member> {
        let id = self.cell(Column::Member)?;
        Some(match id.split_once('/') {
            // In 0.9 the host is part of the id. Later a long id runs into it, and the next cell moves up.
            Some((start, host)) if start.ends_with('_') => Member::new(id, Some(host), None),
            Some((id, host)) => Member::new(id, Some(host), self.cell(Column::Host)),
            None => {
                // A static member's name is a cell that the others lack, so the host is known by its slash.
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
        let heading = &self.header.columns[place].1;
        if place >= self.cells.len() {
            let what = format!("the row is cut off before {heading}");
            return Err(on_line(self.number, what, "paste the whole row"));
        }
        let Some(cell) = self.cell(column) else { return Ok(None) };
        let what = || format!("`{cell}` under {heading} is not a number");
        amount(cell).map(Some).ok_or_else(|| on_line(self.number, what(), "correct it"))
    }
}

fn cells(line: &str, separator: Option<char>) -> Vec<&str> {
    let Some(separator) = separator else { return line.split_whitespace().collect() };
    let cells = line.trim().trim_matches('|').split(separator);
    cells.map(|cell| cell.trim().trim_matches('"').trim()).collect()
}

pub fn amount(cell: &str) -> Option<f64> {
    let (sign, digits) = cell.strip_prefix('-').map_or((1.0, cell), |digits| (-1.0, digits));
    units::parse(digits, Unit::Count).ok().map(|value| sign * value)
}
