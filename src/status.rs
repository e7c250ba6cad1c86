//! Every group at a glance, the most urgent first.

use serde_json::{Value as Json, json};

use crate::import::{Condition, State};
use crate::render::table::{Table, wrapped};
use crate::report::VERSION;
use crate::units::{json_number, show};

const DAY: f64 = 86_400.0;
/// The table shows a loss that is at least this many seconds away as `weeks`, since no trend lasts that long.
const FAR_OFF: f64 = 14.0 * DAY;
const HEAD: [&str; 7] = ["group", "state", "lag", "trend", "oldest", "clear in", "loses data in"];
const GUESS: &str = "* This assumes Kafka's default retention of 7 days. For the real retention, add the output of `kafka-topics.sh --describe`.";
const SIZE_LIMIT: &str = "A topic sets `retention.bytes`. The time until data is lost does not count that limit, so data may be lost sooner.";
const MOST_ROWS: usize = 40;
/// A longer name is cut in the table, so that the figures fit beside it.
const LONGEST_NAME: usize = 36;

pub struct Status {
    groups: Vec<Condition>,
    /// What was left out of the files.
    notes: Vec<String>,
}

impl Status {
    pub fn of(mut groups: Vec<Condition>, mut notes: Vec<String>) -> Status {
        notes
            .extend(groups.iter().any(|group| group.has_size_limit).then(|| SIZE_LIMIT.to_owned()));
        groups.sort_by(|a, b| {
            urgency(a).partial_cmp(&urgency(b)).unwrap_or(std::cmp::Ordering::Equal)
        });
        Status { groups, notes }
    }

    pub fn is_well(&self) -> bool {
        self.groups.iter().all(|group| !group.state.is_trouble() && group.loss.is_none())
    }

    /// The most urgent group, unless all keep up.
    pub fn worst(&self) -> Option<&Condition> {
        self.groups.first().filter(|group| group.state != State::Ok)
    }

    pub fn to_json(&self) -> Json {
        let number =
            |value: Option<f64>| value.map(|value| json_number((value * 1e3).round() / 1e3));
        let of = |group: &Condition| {
            json!({
                "group": group.group,
                "state": group.state,
                "cause": group.cause,
                "reason": group.reason,
                "lag": number(Some(group.lag)),
                "trend": number(group.trend),
                "age": number(group.age),
                "drains_in": number(group.drains_in),
                "loses_in": number(group.loss.map(|loss| loss.in_seconds)),
                "retention_is_known": group.loss.map(|loss| loss.is_retention_known),
            })
        };
        json!({ "format": 1, "version": VERSION, "groups": Vec::from_iter(self.groups.iter().map(of)), "notes": self.notes })
    }

    /// Every group, with its whole name and its reason.
    pub fn to_table(&self) -> Table {
        let row = |group: &Condition| {
            let figures = cells(group).into_iter().skip(2);
            [group.group.clone().unwrap_or_default(), group.state.name(), group.reason.clone()]
                .into_iter()
                .chain(figures)
                .collect()
        };
        Table {
            rows: self.groups.iter().map(row).collect(),
            ..Table::new(&[&HEAD[..2], &["why"], &HEAD[2..]].concat(), 3)
        }
    }

    /// What a star in the table means, and what was left out of the files.
    pub fn footnotes(&self) -> impl Iterator<Item = &str> {
        self.groups
            .iter()
            .any(has_a_guess)
            .then_some(GUESS)
            .into_iter()
            .chain(self.notes.iter().map(String::as_str))
    }

    pub fn to_text(&self) -> String {
        let listed =
            self.groups.iter().filter(|group| group.state != State::Ok || self.groups.len() == 1);
        let shown: Vec<_> = listed.take(MOST_ROWS).collect();
        let mut table = Table::new(&HEAD, 2);
        table.rows = shown.iter().map(|group| cells(group)).collect();
        let table = table.to_text();
        let mut lines = table.lines().map(|line| format!("{line}\n"));
        let mut text: String = lines.next().filter(|_| !shown.is_empty()).unwrap_or_default();
        text.extend(lines.zip(&shown).map(|(line, group)| line + &wrapped(&group.reason, "    ")));
        let paragraphs = self
            .count_of(&self.groups[shown.len()..])
            .into_iter()
            .chain(shown.iter().copied().any(has_a_guess).then(|| GUESS.to_owned()));
        for paragraph in paragraphs.chain(self.notes.iter().cloned()) {
            text +=
                &format!("{}{}", if text.is_empty() { "" } else { "\n" }, wrapped(&paragraph, ""));
        }
        text
    }

    /// Counts the groups that the table leaves out, as in
    /// `Less urgent, and not shown: 3 draining. … 27 other groups keep up.`
    fn count_of(&self, rest: &[Condition]) -> Option<String> {
        let count = |state: State| rest.iter().filter(|group| group.state == state).count();
        let states = [
            State::Stuck,
            State::Stopped,
            State::Rebalancing,
            State::Growing,
            State::Draining,
            State::Unknown,
        ];
        let others: Vec<_> = states
            .into_iter()
            .filter(|&state| count(state) > 0)
            .map(|state| format!("{} {}", count(state), state.name()))
            .collect();
        let others = (!others.is_empty()).then(|| {
            format!("Less urgent, and not shown: {}. --json lists every group.", others.join(", "))
        });
        let well = match count(State::Ok) {
            0 => None,
            1 => Some("1 other group keeps up.".to_owned()),
            all if all == self.groups.len() => Some(format!("All {all} groups keep up.")),
            some => Some(format!("{some} other groups keep up.")),
        };
        others.into_iter().chain(well).reduce(|first, second| format!("{first} {second}"))
    }
}

/// The sort key, which is smallest for the most urgent group. Groups that lose data within a day come first,
/// soonest first. Then come groups in trouble, draining, unknown and healthy, each by oldest message and then
/// by lag.
fn urgency(group: &Condition) -> (u8, f64, f64) {
    let rank = match (group.loss, group.state) {
        (Some(loss), _) if loss.in_seconds < DAY => return (0, loss.in_seconds, -group.lag),
        (_, State::Draining) => 2,
        (_, State::Unknown) => 3,
        (_, State::Ok) => 4,
        _ => 1,
    };
    (rank, -group.age.unwrap_or(0.0), -group.lag)
}

fn has_a_guess(group: &Condition) -> bool {
    group.loss.is_some_and(|loss| !loss.is_retention_known)
}

fn cells(group: &Condition) -> Vec<String> {
    let name: Vec<char> = group.group.as_deref().unwrap_or("(no name)").chars().collect();
    // Long names tend to differ at their ends.
    let name = match name.len().checked_sub(LONGEST_NAME) {
        Some(1..) => {
            name[..12].iter().chain(&['…']).chain(&name[name.len() + 13 - LONGEST_NAME..]).collect()
        }
        _ => String::from_iter(name),
    };
    let trend = |trend: f64| format!("{}{}", if trend > 0.0 { "+" } else { "" }, show::rate(trend));
    let clear = match (group.state, group.drains_in) {
        (State::Ok, _) => "-".to_owned(),
        (_, Some(seconds)) => show::rough_time(seconds),
        (State::Draining | State::Unknown, None) => "?".to_owned(),
        (State::Rebalancing, None) if group.cause.is_none() => "?".to_owned(),
        _ => "never".to_owned(),
    };
    let mark = if group.loss.is_some_and(|loss| !loss.is_retention_known) { "*" } else { "" };
    let loss = match (group.loss.map(|loss| loss.in_seconds), group.age) {
        (Some(0.0), _) => "now".to_owned(),
        (Some(FAR_OFF..), _) => format!("weeks{mark}"),
        (Some(seconds), _) => show::rough_time(seconds) + mark,
        (None, None) if group.state != State::Ok => "?".to_owned(),
        (None, _) => "-".to_owned(),
    };
    let unknown = || "?".to_owned();
    vec![
        name,
        group.state.name(),
        show::count(group.lag),
        group.trend.map_or_else(unknown, trend),
        group.age.map_or_else(unknown, show::rough_time),
        clear,
        loss,
    ]
}
