//! Blocks as text for a terminal.

use super::block::{Block, Piece};
use crate::error::printable;
use crate::render::table::{Table, wrapped};

const BOLD: &str = "1";
const FAINT: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";

pub struct Terminal {
    pub has_colour: bool,
}

impl Terminal {
    pub fn page(&self, heading: &str, blocks: &[Block<'_>]) -> String {
        let body: String = blocks.iter().map(|block| self.block(block)).collect();
        self.styled(FAINT, wrapped(heading, "").trim_end()) + "\n" + &body
    }

    fn block(&self, block: &Block<'_>) -> String {
        let text = match block {
            Block::Verdict(text) | Block::Heading(text) => self.title(text),
            Block::Ruling(ruling) => {
                let goals =
                    ruling.lines().map(|line| self.with_marks(&wrapped(&line, "    ")[2..]));
                wrapped(&format!("{}. {}", ruling.text, ruling.sureness), "")
                    + &goals.collect::<String>()
            }
            Block::Paragraph(text) | Block::Note(text) => wrapped(text, ""),
            Block::Table(table) => table.to_text(),
            Block::Finding(finding, _) => {
                let setting = finding
                    .setting
                    .iter()
                    .map(|setting| wrapped(&format!("The setting to look at: {setting}"), "  "));
                self.title(&finding.title)
                    + &wrapped(&finding.evidence, "  ")
                    + &setting.collect::<String>()
            }
            Block::Hint(text, command) => format!("{text}: {}\n", printable(command)),
            Block::Checks(checks) => {
                // A table with no headings begins with an empty line of its own.
                let rows = checks.iter().map(|check| check.cells()).collect();
                return self.with_marks(&Table { rows, ..Table::new(&[""; 3], 3) }.to_text());
            }
            Block::Section(section) => {
                let piece = |piece: &Piece| match piece {
                    Piece::Text(text) => wrapped(text, "  "),
                    Piece::Code(lines) => lines.iter().map(|line| self.code(line)).collect(),
                    Piece::Table(table) => table.to_text(),
                };
                self.title(&section.title) + &section.pieces.iter().map(piece).collect::<String>()
            }
            Block::Code(_, code) => code.lines().map(|line| self.code(line)).collect(),
            Block::Chart(_) | Block::Folded(..) => return String::new(),
        };
        format!("\n{text}")
    }

    fn title(&self, text: &str) -> String {
        self.styled(BOLD, &wrapped(text, ""))
    }

    fn code(&self, line: &str) -> String {
        format!("    {}\n", self.styled(CYAN, &printable(line)))
    }

    fn with_marks(&self, text: &str) -> String {
        text.replace("  ✓", &format!("  {}", self.styled(GREEN, "✓")))
            .replace("  ✗", &format!("  {}", self.styled(RED, "✗")))
    }

    fn styled(&self, style: &str, text: &str) -> String {
        if self.has_colour { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }
}
