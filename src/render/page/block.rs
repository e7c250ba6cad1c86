//! The blocks that a page is made of. Each format has one printer, which shows any list of blocks.

use serde::Serialize;

use crate::render::table::Table;
use crate::report::goals::Goal;
use crate::report::{Finding, Judgement};

#[derive(Serialize)]
#[serde(tag = "kind", content = "it", rename_all = "snake_case")]
pub enum Block<'a> {
    /// What happened, in one sentence with no full stop.
    Verdict(&'a str),
    Ruling(&'a Ruling),
    Heading(&'a str),
    Paragraph(&'a str),
    /// A paragraph of less weight.
    Note(&'a str),
    Table(&'a Table),
    /// A cause, and whether all is well in spite of it.
    Finding(&'a Finding, bool),
    /// A sentence that ends in a command.
    Hint(&'a str, &'a str),
    Checks(Vec<&'a Check>),
    Section(&'a Section),
    /// A language, and text in that language.
    Code(&'a str, &'a str),
    /// The nth chart. A terminal shows none.
    Chart(usize),
    /// A summary, and a block that shows only once the reader opens that summary.
    Folded(String, Box<Block<'a>>),
}

/// Whether the goals are met, at what cost, and how sure that is.
#[derive(Serialize)]
pub struct Ruling {
    pub text: String,
    pub sureness: String,
    pub goals: Vec<Goal>,
    /// The designs that the answer was chosen from.
    pub table: Option<Table>,
}

/// A heading, and what stands under it.
#[derive(Serialize)]
pub struct Section {
    pub title: String,
    pub pieces: Vec<Piece>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "it", rename_all = "snake_case")]
pub enum Piece {
    Text(String),
    /// Lines to type.
    Code(Vec<String>),
    Table(Table),
}

#[derive(Serialize)]
pub struct Check {
    pub kind: &'static str,
    text: String,
    pub has_passed: bool,
    value: String,
}

impl Check {
    pub fn of(kind: &'static str, judgement: &Judgement) -> Check {
        Check {
            kind,
            text: judgement.text.clone(),
            has_passed: judgement.has_passed,
            value: judgement.shown(),
        }
    }

    pub fn cells(&self) -> Vec<String> {
        vec![
            format!("{} {}", mark(self.has_passed), self.kind),
            self.text.clone(),
            self.value.clone(),
        ]
    }
}

impl Ruling {
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.goals.iter().map(|goal| {
            format!("{} {}. {}", mark(goal.is_met), goal.text, goal.found).trim_end().to_owned()
        })
    }
}

fn mark(has_passed: bool) -> &'static str {
    if has_passed { "✓" } else { "✗" }
}
