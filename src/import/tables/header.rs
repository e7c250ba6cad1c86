//! A table's headings, under the names that tools and people give them.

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

/// What a row stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    ByPartition,
    ByTopic,
    Members,
    State,
}

/// A kind of table, which is recognised by its columns.
struct Kind {
    layout: Layout,
    /// The table must have a column from each of these lists, and none of the columns in `lacks`.
    needs: &'static [&'static [Column]],
    lacks: &'static [Column],
    /// Whether the table is recognised even if most of its headings are unknown.
    is_unmistakable: bool,
    client: Option<ImpliedClient>,
}

/// The group's `client`, and the name of the tool whose table implies that client.
pub type ImpliedClient = (&'static str, &'static str);

const FIGURES: &[Column] = &[Column::Lag, Column::LogEnd];
const PLAIN: Kind = Kind {
    layout: Layout::ByPartition,
    needs: &[],
    lacks: &[],
    is_unmistakable: false,
    client: None,
};

/// A table is of the first kind that fits.
const KINDS: &[Kind] = &[
    Kind {
        needs: &[&[Column::Topic], &[Column::Queue], FIGURES],
        is_unmistakable: true,
        client: Some(("rocketmq", "RocketMQ's consumerProgress")),
        ..PLAIN
    },
    Kind {
        needs: &[&[Column::Partition], &[Column::ShareStart], FIGURES],
        lacks: &[Column::Committed, Column::LogEnd],
        is_unmistakable: true,
        client: Some(("share", "kafka-share-groups")),
        ..PLAIN
    },
    Kind {
        needs: &[&[Column::Topic], &[Column::Partition], FIGURES],
        is_unmistakable: true,
        ..PLAIN
    },
    Kind { needs: &[&[Column::Partition], FIGURES], ..PLAIN },
    Kind {
        layout: Layout::ByTopic,
        needs: &[&[Column::Topic], &[Column::Lag]],
        lacks: &[Column::Time],
        ..PLAIN
    },
    Kind { layout: Layout::Members, needs: &[&[Column::Member], &[Column::Assigned]], ..PLAIN },
    Kind { layout: Layout::State, needs: &[&[Column::State], &[Column::Members]], ..PLAIN },
];

pub struct Header {
    pub layout: Layout,
    pub client: Option<ImpliedClient>,
    /// Each column's meaning, if known, and its heading as it was written.
    columns: Vec<(Option<Column>, String)>,
    separator: Option<char>,
    /// Whether the whole table is in a comment, as in a script or a runbook.
    is_commented: bool,
}

fn column_named(words: &[&str]) -> Option<Column> {
    let letters: String =
        words.concat().to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
    HEADINGS.iter().find(|(_, names)| names.contains(&letters.as_str())).map(|entry| entry.0)
}

impl Header {
    pub fn of(line: &str) -> Option<Header> {
        // The help text of a metric can read like a table's headings.
        if line.starts_with("# HELP ") {
            return None;
        }
        let is_commented = line.trim_start().starts_with("# ");
        let line = if is_commented { &line.trim_start()[1..] } else { line };
        let separator = [',', ';', '|'].into_iter().find(|&separator| line.contains(separator));
        let mut words = &cells(line, separator)[..];
        if words.iter().any(|word| amount(word).is_some()) {
            return None;
        }
        let mut columns = Vec::new();
        while !words.is_empty() {
            // Where spaces separate the columns, a heading of several words is found only by its known name.
            let most = if separator.is_some() { 1 } else { MOST_WORDS.min(words.len()) };
            let length =
                (1..=most).rfind(|&length| column_named(&words[..length]).is_some()).unwrap_or(1);
            columns.push((column_named(&words[..length]), words[..length].join(" ")));
            words = &words[length..];
        }
        let has = |wanted| columns.iter().any(|column| column.0 == Some(wanted));
        let is_mostly_known =
            2 * columns.iter().filter(|column| column.0.is_some()).count() >= columns.len();
        let fits = |kind: &&Kind| {
            kind.needs.iter().all(|any| any.iter().copied().any(has))
                && !kind.lacks.iter().copied().any(has)
                && (is_mostly_known || kind.is_unmistakable)
        };
        let &Kind { layout, client, .. } = KINDS.iter().find(fits)?;
        Some(Header { layout, client, columns, separator, is_commented })
    }

    pub fn has(&self, column: Column) -> bool {
        self.place(column).is_some()
    }

    /// Splits a line under this header into cells. None if the line is a comment.
    pub fn cells_of<'a>(&self, text: &'a str) -> Option<Vec<&'a str>> {
        let text = match text.trim_start().strip_prefix('#') {
            Some(rest) if self.is_commented => rest,
            Some(_) => return None,
            None => text,
        };
        Some(cells(text, self.separator))
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn heading(&self, place: usize) -> &str {
        &self.columns[place].1
    }

    pub fn place(&self, wanted: Column) -> Option<usize> {
        self.columns.iter().position(|column| column.0 == Some(wanted))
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
