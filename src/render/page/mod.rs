//! A report's content, and the one layout that turns it into a list of blocks. [`text`], [`markdown`] and
//! [`html`] each print such a list.

mod block;
mod html;
mod markdown;
mod text;

use self::block::Block;
pub use self::block::{Check, Piece, Ruling, Section};
use self::text::Terminal;
use super::chart::{Chart, Look};
use super::table::Table;
use crate::report::{Finding, Kind, VERSION};
use crate::scenario::{Scenario, uncertain};
use crate::secrets;
use crate::text::shell_word;

/// The short form of "Left out" in `docs/model.md`.
const LEFT_OUT: [&str; 4] = [
    "Brokers have no limit of disk or network, unless the scenario gives them costs or a quota. Followers' logs, and the writes that acks=1 can lose, are not simulated.",
    "Whatever the pods call can take any load, unless the scenario describes it as a downstream.",
    "Pods do not compete for a node's CPU, and a new pod always finds a node.",
    "Transactions, compaction, compression and the producers' batches are not simulated.",
];

#[derive(Default)]
pub struct Page {
    pub title: String,
    pub description: Option<String>,
    /// What was run, in a few words.
    pub setup: String,
    pub answer: Option<Ruling>,
    pub verdict: String,
    /// A sentence that leads up to the findings.
    pub lead: Option<String>,
    pub findings: Vec<Finding>,
    /// The `advise` command, where there is something to advise on.
    pub next: Option<String>,
    pub checks: Vec<Check>,
    pub tables: Vec<Table>,
    pub sections: Vec<Section>,
    /// Sections that a terminal leaves out.
    pub appendix: Vec<Section>,
    pub notes: Vec<String>,
    pub timeline: Table,
    /// The settings that the scenario gives. All others have their defaults.
    given: Table,
    pub command: String,
    file: String,
    source: String,
}

/// The command line that gives the subcommand `verb` this scenario, whose file is `file`.
pub fn command(verb: &str, file: &str, scenario: &Scenario) -> String {
    let mut command = format!("lagsim {verb} {}", shell_word(file));
    if scenario.variant != crate::scenario::BASELINE {
        command += &format!(" --variant {}", shell_word(&scenario.variant));
    }
    for one in &scenario.overrides {
        let value = secrets::hidden(&one.value.plain());
        command += &format!(" --set {}", shell_word(&format!("{}={value}", one.path)));
    }
    command
}

impl Page {
    /// The parts that describe the scenario, for a run of the subcommand `verb`.
    pub fn about(scenario: &Scenario, verb: &str) -> Page {
        let file = scenario.document.file_name();
        let command = command(verb, &file, scenario);
        let title = scenario.title();
        let description = scenario.settings.description.as_deref().map(secrets::hidden);
        let mut page = Page {
            title,
            description,
            command,
            file,
            source: secrets::hidden(&scenario.document.text),
            ..Page::default()
        };
        page.list_settings_of(scenario);
        page
    }

    pub fn list_settings_of(&mut self, scenario: &Scenario) {
        let mut given = Table::new(&["setting", "value"], 2);
        for assumption in scenario.assumptions().into_iter().filter(|one| !one.is_default) {
            let key = assumption.path.0.first().map_or("", String::as_str);
            if !matches!(
                key,
                "title"
                    | "assumed"
                    | "unknown"
                    | "unexplained"
                    | "description"
                    | "caveats"
                    | "checks"
                    | "expect"
                    | "uncertain"
            ) {
                given.rows.push(vec![
                    assumption.path.to_string(),
                    assumption.value.chars().take(300).collect(),
                ]);
            }
        }
        for doubt in scenario.uncertain.iter() {
            let range = format!("{} to {}", doubt.shown_at(0.0), doubt.shown_at(1.0));
            given.rows.push(vec![uncertain::in_table(&doubt.path).to_string(), range]);
        }
        self.given = given;
    }

    pub fn to_text(&self, has_colour: bool) -> String {
        // A ruling already states each check in words, so only the `expect` lines are left to list.
        let checks =
            self.checks.iter().filter(|check| self.answer.is_none() || check.kind != "check");
        let verdict = [Block::Verdict(&self.verdict)]
            .into_iter()
            .chain(self.answer.iter().map(Block::Ruling));
        let blocks: Vec<_> = verdict.chain(self.body(checks.collect())).collect();
        Terminal { has_colour }.page(&format!("{} ({})", self.title, self.setup), &blocks)
    }

    /// The answer, the verdict and the tables, without the charts and the scenario.
    pub fn to_short_markdown(&self) -> String {
        markdown::page(
            &self.title,
            &self.opening().chain(self.body(Vec::new())).collect::<Vec<_>>(),
            &[],
        )
    }

    pub fn to_markdown(&self, charts: &[Chart]) -> String {
        let footer = format!("{} · lagsim {VERSION}", self.setup);
        let blocks: Vec<_> =
            self.document(charts).into_iter().chain([Block::Note(&footer)]).collect();
        markdown::page(&self.title, &blocks, charts)
    }

    pub fn to_html(&self, charts: &[Chart], look: &Look) -> String {
        html::page(&self.title, &self.setup, &self.document(charts), charts, look)
    }

    /// The first blocks of a saved report: the ruling, if there is one, and then the verdict.
    fn opening(&self) -> impl Iterator<Item = Block<'_>> {
        let ruling = self.answer.iter().flat_map(|ruling| {
            [Block::Ruling(ruling)].into_iter().chain(ruling.table.iter().map(Block::Table))
        });
        ruling.chain([Block::Verdict(&self.verdict)])
    }

    fn body<'a>(&'a self, checks: Vec<&'a Check>) -> Vec<Block<'a>> {
        let mut goals = self.answer.iter().flat_map(|ruling| &ruling.goals);
        let passes =
            self.checks.iter().all(|check| check.has_passed) && goals.all(|goal| goal.is_met);
        let finding = |finding: &'a Finding| {
            Block::Finding(finding, passes && matches!(finding.kind, Kind::Healthy | Kind::Burst))
        };
        let mut blocks = Vec::from_iter(self.lead.as_deref().map(Block::Paragraph));
        blocks.extend(self.tables.iter().filter(|table| !table.rows.is_empty()).map(Block::Table));
        blocks.extend(self.findings.iter().map(finding));
        blocks.extend(
            self.next
                .iter()
                .map(|command| Block::Hint("For remedies that have been simulated", command)),
        );
        blocks.extend((!checks.is_empty()).then_some(Block::Checks(checks)));
        blocks.extend(self.sections.iter().map(Block::Section));
        blocks.extend(self.notes.iter().map(|note| Block::Note(note)));
        blocks
    }

    fn document(&self, charts: &[Chart]) -> Vec<Block<'_>> {
        let (diagrams, plots): (Vec<_>, Vec<_>) =
            (0..charts.len()).partition(|&nth| charts[nth].diagram.is_some());
        let mut blocks: Vec<_> =
            self.opening().chain(self.description.as_deref().map(Block::Note)).collect();
        blocks.extend(diagrams.into_iter().map(Block::Chart));
        blocks.extend(self.body(Vec::new()));
        blocks.extend(plots.into_iter().map(Block::Chart));
        blocks.extend(self.appendix.iter().map(Block::Section));
        if !self.timeline.rows.is_empty() {
            blocks.extend([Block::Heading("Timeline"), Block::Table(&self.timeline)]);
        }
        blocks.extend([
            Block::Heading("Assumptions"),
            Block::Table(&self.given),
            Block::Note("Every other setting has its default, which is Kafka's own where Kafka has one. `lagsim check --json` lists them all."),
            Block::Heading("What the model leaves out"),
        ]);
        blocks.extend(LEFT_OUT.map(Block::Paragraph));
        if !self.checks.is_empty() {
            blocks.extend([
                Block::Heading("The checks as written"),
                Block::Checks(self.checks.iter().collect()),
            ]);
        }
        let source = Block::Folded(
            format!("The scenario, {}", self.file),
            Block::Code("toml", &self.source).into(),
        );
        blocks.extend([Block::Heading("Run it again"), Block::Code("sh", &self.command), source]);
        blocks
    }
}
