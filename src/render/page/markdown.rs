//! Blocks as Markdown.

use super::block::{Block, Piece};
use crate::render::chart::Chart;
use crate::render::table::{Table, markdown};

pub fn page(title: &str, blocks: &[Block<'_>], charts: &[Chart]) -> String {
    blocks
        .iter()
        .fold(format!("# {}\n", markdown(title)), |page, one| page + "\n" + &block(one, charts))
}

fn block(one: &Block<'_>, charts: &[Chart]) -> String {
    match one {
        Block::Verdict(text) => format!("**{}**\n", markdown(text)),
        Block::Ruling(ruling) => {
            let goals: String =
                ruling.lines().map(|line| format!("- {}\n", markdown(&line))).collect();
            format!("**{}.** {}\n\n{goals}", markdown(&ruling.text), prose(&ruling.sureness))
        }
        Block::Heading(text) => format!("## {}\n", prose(text)),
        Block::Paragraph(text) | Block::Note(text) => markdown(text) + "\n",
        Block::Table(table) => table.to_markdown(),
        Block::Finding(finding, _) => {
            let setting: String = finding
                .setting
                .iter()
                .map(|setting| format!(" The setting to look at: {setting}."))
                .collect();
            format!(
                "**{}.** {}\n",
                markdown(&finding.title),
                prose(&(finding.evidence.clone() + &setting))
            )
        }
        Block::Hint(text, command) => format!("{text}:\n\n{}", fenced("sh", command)),
        Block::Checks(checks) => {
            let rows = checks.iter().map(|check| check.cells()).collect();
            Table { rows, ..Table::new(&["", "condition", "value"], 2) }.to_markdown()
        }
        Block::Section(section) => {
            let piece = |piece: &Piece| match piece {
                Piece::Text(text) => prose(text) + "\n",
                Piece::Code(lines) => fenced("sh", &lines.join("\n")),
                Piece::Table(table) => table.to_markdown(),
            };
            section.pieces.iter().fold(format!("## {}\n", prose(&section.title)), |text, one| {
                text + "\n" + &piece(one)
            })
        }
        Block::Code(language, code) => fenced(language, code),
        Block::Chart(nth) => {
            format!("![{}]({}.png)\n", markdown(&charts[*nth].title), charts[*nth].name)
        }
        Block::Folded(summary, inner) => {
            format!(
                "<details><summary>{}</summary>\n\n{}\n</details>\n",
                markdown(summary),
                block(inner, charts)
            )
        }
    }
}

/// Escapes `text` and drops the backticks around settings, which would otherwise show literally.
fn prose(text: &str) -> String {
    markdown(&text.replace('`', ""))
}

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    format!("{0}{language}\n{1}\n{0}\n", "`".repeat(longest.max(2) + 1), text.trim_end())
}
