//! A table of text, for the terminal and for Markdown.

use comfy_table::{CellAlignment, ContentArrangement};
use serde::Serialize;

use crate::error::printable;

/// The width of a terminal, in characters.
const WIDTH: usize = 100;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    pub head: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many columns, from the left, hold words. The rest hold numbers and align right.
    pub words: usize,
    /// The headings of the columns that are dropped, in this order, if the table is too wide.
    pub spare: Vec<&'static str>,
}

impl Table {
    pub fn new(head: &[&str], words: usize) -> Table {
        Table {
            head: head.iter().map(|&cell| cell.to_owned()).collect(),
            words,
            ..Table::default()
        }
    }

    /// Drops each `optional` column that is zero or `-` in every row.
    pub fn without_empty(mut self, optional: &[&str]) -> Table {
        for column in (0..self.head.len()).rev() {
            if optional.contains(&self.head[column].as_str())
                && self.rows.iter().all(|row| matches!(row[column].as_str(), "0" | "0/s" | "-"))
            {
                self.remove(column);
            }
        }
        self
    }

    /// Takes out the columns that are the same in all of several rows, and returns each heading and value.
    pub fn take_common(&mut self) -> Vec<(String, String)> {
        let mut common = Vec::new();
        for column in (0..self.head.len()).rev() {
            if let [first, rest @ ..] = &self.rows[..]
                && !rest.is_empty()
                && rest.iter().all(|row| row[column] == first[column])
            {
                common.insert(0, (self.head[column].clone(), first[column].clone()));
                self.remove(column);
            }
        }
        common
    }

    fn remove(&mut self, column: usize) {
        self.head.remove(column);
        self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
        self.words -= usize::from(column < self.words);
    }

    /// Drops spare columns until the table `fits`.
    pub fn narrowed_until(mut self, fits: impl Fn(&Table) -> bool) -> Table {
        for spare in self.spare.clone() {
            if let Some(column) = self.head.iter().rposition(|head| head == spare)
                && !fits(&self)
            {
                self.remove(column);
            }
        }
        self
    }

    /// The table as text that fits a terminal. Spare columns are dropped first, and then cells wrap.
    pub fn to_text(&self) -> String {
        let fits = |table: &Table| {
            let text = table.laid_out(ContentArrangement::Disabled);
            text.lines().all(|line| line.chars().count() <= WIDTH)
        };
        let narrow = self.clone().narrowed_until(fits);
        narrow.laid_out(if fits(&narrow) {
            ContentArrangement::Disabled
        } else {
            ContentArrangement::Dynamic
        })
    }

    fn laid_out(&self, arrangement: ContentArrangement) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.set_content_arrangement(arrangement).set_width(WIDTH as u16);
        table.add_rows(
            [&self.head]
                .into_iter()
                .chain(&self.rows)
                .map(|row| row.iter().map(|cell| printable(cell))),
        );
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((2, 0));
            column.set_cell_alignment(if index < self.words {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        table.trim_fmt() + "\n"
    }

    pub fn to_markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let escaped = |row: &Vec<String>| line(row.iter().map(|cell| markdown(cell)).collect());
        let rule = (0..self.head.len())
            .map(|column| if column < self.words { "---" } else { "--:" }.to_owned());
        escaped(&self.head)
            + &line(rule.collect())
            + &self.rows.iter().map(escaped).collect::<String>()
    }
}

/// Escapes `text`, so that Markdown shows it as it is.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    let text = printable(text);
    for (at, letter) in text.char_indices() {
        let is_in_word = text[..at].ends_with(char::is_alphanumeric)
            && text[at..].chars().nth(1).is_some_and(char::is_alphanumeric);
        let starts_list = text[..at].trim().chars().all(|digit| digit.is_ascii_digit())
            && text[at..].chars().nth(1) == Some(' ');
        match letter {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_in_word => escaped.push(letter),
            '-' | '+' | '.' | ')' if starts_list => escaped.extend(['\\', letter]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// Breaks a paragraph into indented lines that fit a terminal.
pub fn wrapped(text: &str, indent: &str) -> String {
    broken(text, WIDTH - 4).iter().map(|line| format!("{indent}{line}\n")).collect()
}

/// Wraps a paragraph at `width`. A line is longer only if a single word is.
pub fn broken(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}
