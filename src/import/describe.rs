//! The tables of `kafka-consumer-groups --describe`, `rpk group describe` and RocketMQ's
//! `consumerProgress`. Columns are found by their headers, whatever the version.

use std::collections::BTreeSet;

use super::given::Given;
use super::observed::{Observed, Row, Snapshot};
use crate::error::Problem;
use crate::series::{self, Stamp, on_line};
use crate::units::{self, Unit};

const WIDEST_TERMINAL: usize = 1_000;

struct Header {
    columns: Vec<String>,
    separator: Option<char>,
}

/// A snapshot being read.
#[derive(Default)]
struct Draft {
    snapshot: Snapshot,
    /// Which of the file's times stands above it.
    stamp: Option<usize>,
    seen: BTreeSet<(String, Option<(String, u64)>)>,
    /// `None` where the table has no column for them.
    members: Option<BTreeSet<String>>,
}

pub fn recognises(text: &str) -> bool {
    lines(text).iter().any(|(_, line)| Header::of(line).is_some())
}

pub fn read(text: &str, given: &Given, observed: &mut Observed) -> Result<(), Problem> {
    let mut drafts = Vec::<Draft>::new();
    let mut stamps = Vec::new();
    let mut rebalancing = Vec::new();
    let mut header = None::<Header>;
    let mut named = None;
    let mut members = None;
    for (number, line) in lines(text) {
        let words: Vec<_> = line.split_whitespace().collect();
        if let Some(found) = Header::of(&line) {
            if found.column("qid").is_some() {
                observed.set("client", "\"rocketmq\"", "RocketMQ's consumerProgress");
            }
            header = Some(found);
        } else if let Some(stamp) = time_in(&words)
            && words.iter().filter(|word| amount(word).is_some()).count() < 4
        {
            stamps.push((number, stamp));
        } else if let Some((group, row)) =
            header.as_ref().map(|header| header.row(&line, number)).transpose()?.flatten()
        {
            let group = group
                .or_else(|| row.topic.strip_prefix("%RETRY%").map(str::to_owned))
                .or(named.clone());
            if named.is_none() && row.topic.starts_with("%RETRY%") {
                named.clone_from(&group);
            }
            let stamp = stamps.len().checked_sub(1);
            let key = (row.topic.clone(), row.partition.clone());
            let continues = |draft: &Draft| {
                draft.stamp == stamp
                    && (draft.snapshot.group == group || draft.snapshot.group.is_none())
                    && !draft.seen.contains(&key)
            };
            if !drafts.last().is_some_and(continues) {
                drafts.push(Draft { stamp, ..Draft::default() });
            }
            let Some(draft) = drafts.last_mut() else { continue };
            draft.snapshot.group = group;
            draft.snapshot.members = members;
            if header.as_ref().is_some_and(|header| header.column("consumer-id").is_some()) {
                draft.members.get_or_insert_default().extend(row.owner.clone());
            }
            if row.partition.is_some() {
                draft.seen.insert(key);
                draft.snapshot.rows.push(row);
            }
        } else {
            match words[..] {
                ["GROUP", name] => (named, members) = (Some(name.to_owned()), None),
                ["MEMBERS", count] => members = count.parse().ok(),
                ["BALANCER", name] => super::client::set_assignor(name, "BALANCER", observed),
                ["Consume", "TPS:", rate] => drafts
                    .last_mut()
                    .into_iter()
                    .for_each(|draft| draft.snapshot.rate_out = amount(rate)),
                _ if line.contains("is rebalancing") => {
                    rebalancing.push(line.split(['\'', '`']).nth(1).map(str::to_owned))
                }
                _ => {
                    named = words
                        .windows(2)
                        .find(|pair| matches!(pair[0], "--group" | "-g"))
                        .map(|pair| pair[1].to_owned())
                        .or(named)
                }
            }
        }
    }
    drafts.retain(|draft| !draft.snapshot.rows.is_empty());
    if drafts.is_empty() {
        return Err(Problem::new("the table has a header, but no rows", "paste the rows too"));
    }
    let times = series::seconds(&stamps, "", &given.hints)?;
    for Draft { mut snapshot, stamp, members, .. } in drafts {
        snapshot.time = stamp.map(|stamp| times[stamp]);
        // A rebalancing group shows no owners, although it has consumers.
        let counted = members
            .map(|ids| ids.len() as u64)
            .filter(|&count| count > 0 || !rebalancing.contains(&snapshot.group));
        snapshot.members = snapshot.members.or(counted);
        observed.snapshots.push(snapshot);
    }
    Ok(())
}

impl Header {
    fn of(line: &str) -> Option<Header> {
        const NAMES: [(&str, &str); 10] = [
            ("current offset", "current-offset"),
            ("consumer offset", "current-offset"),
            ("log end offset", "log-end-offset"),
            ("broker offset", "log-end-offset"),
            ("broker name", "broker"),
            ("client ip", "consumer-id"),
            ("consumer id", "consumer-id"),
            ("member-id", "consumer-id"),
            ("owner", "consumer-id"),
            ("diff", "lag"),
        ];
        let line = NAMES
            .iter()
            .fold(line.to_lowercase().replace('#', "").replace('_', "-"), |line, (from, to)| {
                line.replace(from, to)
            });
        let separator = [',', ';', '|'].into_iter().find(|&separator| line.contains(separator));
        let header = Header {
            columns: cells(&line, separator).into_iter().map(str::to_owned).collect(),
            separator,
        };
        let has = |names: &[&str]| names.iter().any(|name| header.column(name).is_some());
        (has(&["topic"]) && has(&["partition", "qid"]) && has(&["lag", "log-end-offset"]))
            .then_some(header)
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    /// The line's group and row, or `None` if it is no row. An idle member's row has no partition.
    fn row(&self, line: &str, number: usize) -> Result<Option<(Option<String>, Row)>, Problem> {
        let cells = cells(line, self.separator);
        let raw = |name: &str| cells.get(self.column(name)?).copied();
        let cell = |name: &str| {
            raw(name).filter(|cell| {
                !["-", "", "unknown", "none", "n/a"].contains(&cell.to_lowercase().as_str())
            })
        };
        let partition = cell("partition").or(cell("qid")).and_then(|cell| cell.parse::<u64>().ok());
        let is_idle = raw("partition") == Some("-") && raw("topic") == Some("-");
        let figures = ["current-offset", "log-end-offset", "lag"];
        let has_figures = figures
            .iter()
            .filter_map(|name| raw(name))
            .any(|cell| cell == "-" || amount(cell).is_some());
        if line.starts_with('#')
            || !is_idle
                && (partition.is_none() || !has_figures && cells.len() != self.columns.len())
        {
            let is_torn = cells.iter().filter(|cell| amount(cell).is_some()).count() >= 3
                && !line.contains(':')
                && !line.starts_with('#');
            return if is_torn {
                Err(on_line(
                    number,
                    "the row does not fit the header above it",
                    "paste the table again, whole",
                ))
            } else {
                Ok(None)
            };
        }
        let figure = |name: &str| match (self.column(name), raw(name), cell(name)) {
            (Some(_), None, _) => Err(on_line(
                number,
                format!("the row is cut off before {}", name.to_uppercase()),
                "paste the whole row",
            )),
            (_, _, Some(cell)) => amount(cell).map(Some).ok_or_else(|| {
                on_line(
                    number,
                    format!("`{cell}` under {} is not a number", name.to_uppercase()),
                    "correct it",
                )
            }),
            _ => Ok(None),
        };
        let offset = |name: &str| Ok(figure(name)?.filter(|offset| *offset >= 0.0));
        let row = Row {
            topic: raw("topic").unwrap_or_default().to_owned(),
            partition: partition
                .map(|number| (cell("broker").unwrap_or_default().to_owned(), number)),
            committed: offset("current-offset")?,
            start: offset("log-start-offset")?,
            end: offset("log-end-offset")?,
            printed_lag: figure("lag")?,
            // A long id runs into the host. In 0.9, the host is part of the id.
            owner: cell("consumer-id").map(|id| {
                if id.contains("_/") { id } else { id.split('/').next().unwrap_or(id) }.to_owned()
            }),
        };
        Ok(Some((cell("group").map(str::to_owned), row)))
    }
}

fn cells(line: &str, separator: Option<char>) -> Vec<&str> {
    let Some(separator) = separator else { return line.split_whitespace().collect() };
    line.trim()
        .trim_start_matches('|')
        .split(separator)
        .map(|cell| cell.trim().trim_matches('"').trim())
        .collect()
}

fn amount(cell: &str) -> Option<f64> {
    let (sign, digits) = cell.strip_prefix('-').map_or((1.0, cell), |digits| (-1.0, digits));
    units::parse(digits, Unit::Count).ok().map(|value| sign * value)
}

/// The time on a line of its own, or at the end of one as `watch` prints it.
fn time_in(words: &[&str]) -> Option<Stamp> {
    let words: Vec<_> =
        words.iter().filter(|word| word.contains(char::is_alphanumeric)).copied().collect();
    let is_moment = |from: usize, stamp: &Stamp| match stamp {
        Stamp::Number(epoch) => from == 0 && *epoch >= 1e9,
        Stamp::Clock(_) => from == 0,
        Stamp::Date { clock, .. } => clock.is_some(),
        Stamp::Seconds(_) => false,
    };
    (words.len().saturating_sub(8)..words.len()).find_map(|from| {
        series::stamp(&words[from..].join(" ")).filter(|stamp| is_moment(from, stamp))
    })
}

/// Numbered lines, with the rows that a terminal broke joined again.
fn lines(text: &str) -> Vec<(usize, String)> {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let is_heading = |line: &&&str| {
        line.contains(char::is_uppercase)
            && !line.contains(|letter: char| letter.is_lowercase() || letter.is_numeric())
    };
    let top = lines.iter().position(|line| {
        line.contains("PARTITION ") && line.contains("TOPIC") && is_heading(&line)
    });
    let height = top.map_or(1, |top| lines[top..].iter().take_while(is_heading).count());
    let width = lines
        .iter()
        .skip(top.unwrap_or(0))
        .take(3 * height)
        .map(|line| line.chars().count())
        .max()
        .unwrap_or(0);
    let mut joined: Vec<(usize, String)> = Vec::new();
    let mut parts = 0;
    let mut was_full = false;
    for (index, line) in lines.iter().enumerate() {
        let starts_alike = |row: &str| row.split(' ').next() == line.split(' ').next();
        let is_row = |row: &str| row.trim_end().contains("  ");
        match joined.last_mut() {
            Some((_, row))
                if height > 1
                    && width <= WIDEST_TERMINAL
                    && height <= 20
                    && !starts_alike(row)
                    && is_row(row)
                    && (was_full || parts < height) =>
            {
                row.extend(std::iter::repeat_n(
                    ' ',
                    (parts * width).saturating_sub(row.chars().count()),
                ));
                row.push_str(line);
                parts += 1;
            }
            _ => {
                joined.push((index + 1, (*line).to_owned()));
                parts = 1;
            }
        }
        was_full = line.chars().count() == width;
    }
    joined
}
