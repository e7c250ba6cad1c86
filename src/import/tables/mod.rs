//! What Kafka's tools, rpk, kaf and RocketMQ's mqadmin print. Tables are read by their headings.

mod header;
mod line;
pub mod topics;

use std::collections::{BTreeMap, BTreeSet};

use self::header::{Column, Header, Layout, amount};
use self::line::Line;
use super::given::Given;
use super::observed::{GroupFacts, Observed};
use super::paste::{lines, time_in};
use super::settings::assignor;
use super::snapshot::{Row, Snapshot};
use crate::error::Problem;
use crate::series::{self, Stamp};

/// Reads a file line by line, and remembers what the earlier lines have said.
struct Reader<'a> {
    observed: &'a mut Observed,
    drafts: Vec<Draft>,
    stamps: Vec<(usize, Stamp)>,
    /// The group and the topic of rows that name none.
    group: Option<String>,
    topic: Option<String>,
    /// The groups that the tool has said are rebalancing, since their last snapshot.
    rebalancing: Vec<Option<String>>,
    /// The groups whose members are being counted in the current table or list.
    counted: BTreeSet<Option<String>>,
    has_facts: bool,
}

/// A snapshot being read.
#[derive(Default)]
struct Draft {
    snapshot: Snapshot,
    /// The index in `stamps` of the time above the table.
    stamp: Option<usize>,
    seen: BTreeSet<(String, Option<(String, u64)>)>,
    /// The members' ids. `None` if the table has no column for them.
    members: Option<BTreeSet<String>>,
}

pub fn recognises(head: &str) -> bool {
    lines(head).iter().any(|(_, line)| Header::of(line).is_some() || topics::is_description(line))
}

/// Whether a line is the first of a tool's output: a time, a warning, a topic's description or a header.
pub fn begins_at(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().collect();
    let is_a_time = !line.starts_with(' ') && !line.contains('=') && time_in(&words).is_some();
    let is_a_header = !line.contains([':', '=']) && Header::of(line).is_some();
    is_a_time || is_a_header || line.contains("onsumer group '") || topics::is_description(line)
}

/// Reads the tables into `observed`, and returns the lines that it could not use.
pub fn read<'a>(
    lines: &'a [(usize, String)],
    given: &Given,
    observed: &mut Observed,
) -> Result<Vec<&'a (usize, String)>, Problem> {
    let mut reader = Reader {
        observed,
        drafts: Vec::new(),
        stamps: Vec::new(),
        group: None,
        topic: None,
        rebalancing: Vec::new(),
        counted: BTreeSet::new(),
        has_facts: false,
    };
    let mut header = None;
    let mut unused = Vec::new();
    for numbered @ &(number, ref text) in lines {
        if let Some(found) = Header::of(text) {
            reader.counted.clear();
            header = Some(found);
            continue;
        }
        let has_times = header.as_ref().is_some_and(|header| header.has(Column::Time));
        if reader.read_fact(text) || !has_times && reader.read_time(text, number) {
            continue;
        }
        let line =
            header.as_ref().and_then(|header| Some((header, Line::under(header, text, number)?)));
        let is_a_row =
            line.map_or(Ok(false), |(header, line)| reader.read_line(header, &line, number))?;
        if !is_a_row && !reader.read_remark(text) && !says_nothing(text) {
            unused.push(numbered);
        }
    }
    reader.finish(given)?;
    Ok(unused)
}

/// Whether a line is empty, a border, a comment, a total, the command that was typed,
/// or a tool's usual notice.
fn says_nothing(line: &str) -> bool {
    const STARTS: [&str; 5] = ["#", "note: this will", "total", "sum", "$ "];
    let line = line.trim_start_matches(['|', ' ', '\t']).to_lowercase();
    !line.contains(char::is_alphanumeric)
        || STARTS.iter().any(|start| line.starts_with(start))
        || line.contains(" total:")
        || line.contains(" --describe")
}

impl Reader<'_> {
    fn read_time(&mut self, text: &str, number: usize) -> bool {
        let words: Vec<_> = text.split_whitespace().collect();
        let is_a_row = words.iter().filter(|word| amount(word).is_some()).count() >= 4;
        let stamp = if is_a_row { None } else { time_in(&words) };
        self.stamps.extend(stamp.map(|stamp| (number, stamp)));
        stamp.is_some()
    }

    /// Reads a summary line with a name and a value, such as `STATE Stable`. Returns whether the line is one.
    fn read_fact(&mut self, text: &str) -> bool {
        if topics::is_description(text) {
            topics::read(text, self.observed);
            self.has_facts = true;
            return true;
        }
        let text = text.trim();
        let split = text
            .split_once(": ")
            .or(text.split_once(":\t"))
            .or(text.split_once(char::is_whitespace));
        let Some((name, value)) = split.map(|(name, value)| (name.to_lowercase(), value.trim()))
        else {
            return false;
        };
        let group = self.group.clone();
        match name.as_str() {
            _ if value.contains(char::is_whitespace) => return false,
            "group" | "group id" => self.group = Some(value.to_owned()),
            "members" => self.facts(group).members = value.parse().ok(),
            "balancer" | "protocol" => self.set_assignor(group, value),
            "state" => self.set_state(group, value),
            // kaf lists each member with its host.
            "host" => self.count_member(group),
            "consume tps" => {
                self.drafts
                    .last_mut()
                    .into_iter()
                    .for_each(|draft| draft.snapshot.rate_out = amount(value));
            }
            "total-lag" | "coordinator" | "coordinator-node" => {}
            _ => return false,
        }
        true
    }

    /// Reads a tool's warning, a typed command or a topic's name. Returns whether the line is one of those.
    fn read_remark(&mut self, text: &str) -> bool {
        let words: Vec<_> = text.split([' ', '\t', '=']).filter(|word| !word.is_empty()).collect();
        let after = |flags: [&str; 2]| {
            words.windows(2).find(|pair| flags.contains(&pair[0])).map(|pair| pair[1].to_owned())
        };
        let quoted = text.split(['\'', '`']).nth(1).map(str::to_owned);
        if text.contains("is rebalancing") {
            self.rebalancing.push(quoted);
        } else if text.contains("has no active members") {
            self.facts(quoted).members = Some(0);
        } else if let [word] = words[..]
            && let Some(topic) = word.strip_suffix(':')
        {
            self.topic = Some(topic.to_owned());
        } else {
            let (group, topic) = (after(["--group", "-g"]), after(["--topic", "-t"]));
            let is_a_command = group.is_some() || topic.is_some();
            self.group = group.or(self.group.take());
            self.topic = topic.or(self.topic.take());
            return is_a_command;
        }
        true
    }

    /// Returns whether the line belongs to the table.
    fn read_line(
        &mut self,
        header: &Header,
        line: &Line<'_>,
        number: usize,
    ) -> Result<bool, Problem> {
        let group = line.cell(Column::Group).map(str::to_owned).or(self.group.clone());
        // In a table of members or of state, cells can be empty,
        // so the count is taken from the last number in the row.
        let count = line.cells.iter().skip(2).rev().find_map(|cell| cell.parse::<u64>().ok());
        match (header.layout, count) {
            (Layout::Members | Layout::State, None) => return Ok(false),
            (Layout::Members, _) => self.count_member(group),
            (Layout::State, _) => {
                self.facts(group.clone()).members = count;
                for cell in &line.cells[1..] {
                    self.set_state(group.clone(), cell);
                    self.set_assignor(group.clone(), cell);
                }
            }
            (Layout::ByPartition | Layout::ByTopic, _) => {
                let Some(row) = line.row(self.topic.as_deref().unwrap_or("topic"))? else {
                    return Ok(false);
                };
                let stamp = line.cell(Column::Time).and_then(series::stamp);
                if stamp.is_some() && self.stamps.last().map(|last| last.1) != stamp {
                    self.stamps.extend(stamp.map(|stamp| (number, stamp)));
                }
                self.add(row, group, header);
            }
        }
        Ok(true)
    }

    fn add(&mut self, row: Row, mut group: Option<String>, header: &Header) {
        // RocketMQ names the group only in its retry topic.
        if let (None, Some(name)) = (&group, row.topic.strip_prefix("%RETRY%")) {
            group = Some(name.to_owned());
            self.group.clone_from(&group);
        }
        if let Some((client, tool)) = header.client {
            self.facts(group.clone()).settings.set("client", format!("\"{client}\""), tool);
        }
        let stamp = self.stamps.len().checked_sub(1);
        let key = (row.topic.clone(), row.partition.clone());
        let continues = |draft: &Draft| {
            draft.stamp == stamp
                && (draft.snapshot.group == group || draft.snapshot.group.is_none())
                && !draft.seen.contains(&key)
        };
        if !self.drafts.last().is_some_and(continues) {
            let is_its = |warned: &mut Option<String>| {
                warned.is_none() || group.is_none() || *warned == group
            };
            let is_rebalancing = self.rebalancing.extract_if(.., is_its).count() > 0;
            let snapshot = Snapshot { is_rebalancing, ..Snapshot::default() };
            self.drafts.push(Draft { snapshot, stamp, ..Draft::default() });
        }
        let Some(draft) = self.drafts.last_mut() else { return };
        draft.snapshot.group = group;
        if header.has(Column::Member) {
            draft
                .members
                .get_or_insert_default()
                .extend(row.owner.as_ref().map(|owner| owner.id.clone()));
        }
        if !row.topic.is_empty() {
            draft.seen.insert(key);
            draft.snapshot.rows.push(row);
        }
    }

    fn facts(&mut self, group: Option<String>) -> &mut GroupFacts {
        self.observed.groups.entry(group).or_default()
    }

    fn count_member(&mut self, group: Option<String>) {
        let is_first = self.counted.insert(group.clone());
        let members = &mut self.facts(group).members;
        *members = Some(if is_first { 1 } else { members.unwrap_or(0) + 1 });
        self.has_facts = true;
    }

    fn set_assignor(&mut self, group: Option<String>, name: &str) {
        if let Some(assignor) = assignor::named(name) {
            self.facts(group).settings.set(
                "assignor",
                format!("\"{assignor}\""),
                "the group's state",
            );
        }
    }

    fn set_state(&mut self, group: Option<String>, state: &str) {
        self.has_facts = true;
        if state.to_lowercase().ends_with("rebalance") {
            self.rebalancing.push(group);
        }
    }

    fn finish(mut self, given: &Given) -> Result<(), Problem> {
        self.drafts.retain(|draft| !draft.snapshot.rows.is_empty());
        if self.drafts.is_empty() && !self.has_facts {
            return Err(Problem::new("the table has a header, but no rows", "paste the rows too"));
        }
        let times = series::seconds(&self.stamps, "", &given.hints)?;
        self.observed.stamp = self.stamps.last().map(|last| last.1).or(self.observed.stamp);
        let mut log_ends = BTreeMap::new();
        for Draft { mut snapshot, stamp, members, .. } in self.drafts {
            // A second table under one time, with other offsets, was taken later,
            // at a time that the file lacks.
            let first = &snapshot.rows[0];
            let offsets: Vec<_> =
                snapshot.rows.iter().map(|row| (row.end, row.printed_lag)).collect();
            let key = (stamp, snapshot.group.clone(), first.name());
            let is_later = *log_ends.entry(key).or_insert_with(|| offsets.clone()) != offsets;
            snapshot.time = stamp.filter(|_| !is_later).map(|stamp| times[stamp]);
            // The warning of a rebalance goes to standard error, so it may come after its table.
            snapshot.is_rebalancing |= members.as_ref().is_some_and(BTreeSet::is_empty)
                && self.rebalancing.contains(&snapshot.group);
            // A rebalancing group shows no owners, although it has consumers.
            snapshot.members = members
                .map(|ids| ids.len() as u64)
                .filter(|&count| count > 0 || !snapshot.is_rebalancing);
            self.observed.snapshots.push(snapshot);
        }
        Ok(())
    }
}
