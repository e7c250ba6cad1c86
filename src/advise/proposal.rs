//! One size of one remedy: what it changes in the scenario, and what an operator must do to apply it.

use std::collections::BTreeSet;

use super::commands::Line;
use super::commands::keda::Patch;
use super::terms::Timing;
use crate::scenario::change::{Change, Rollout, Trigger};
use crate::scenario::path::Path;
use crate::scenario::settings::GROUP_WIDE;
use crate::scenario::tree::Node;
use crate::units::Time;

#[derive(Clone)]
pub struct Proposal {
    /// An imperative in lower case: "scale billing to 8 pods".
    pub title: String,
    pub effort: Effort,
    /// The risks that the remedy always has. A run can show more risks.
    pub risks: BTreeSet<Risk>,
    pub changes: Vec<Change>,
    /// The path of the group that the proposal redeploys, if any.
    deployed: Option<Path>,
    pub lines: Vec<Line>,
    /// What to type to take the change back. Empty where it is enough to put the earlier settings or code back.
    pub undo: Vec<Line>,
    /// A sentence on a drawback that no run shows.
    pub caution: Option<String>,
    pub patch: Option<Patch>,
    /// The proposal cannot act before this, as when the fault comes during the run.
    trigger: Trigger,
}

/// The work that a change takes, ordered from the safest and quickest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Command,
    Deploy,
    Code,
    /// Code that must get faster, in a way that someone has yet to find.
    Tuning,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Loss,
    Refusals,
    Order,
    Duplicates,
    Downstream,
    Code,
}

impl Effort {
    pub fn word(self) -> &'static str {
        match self {
            Effort::Command => "command",
            Effort::Deploy => "deploy",
            Effort::Code | Effort::Tuning => "code",
        }
    }
}

impl Risk {
    pub fn word(self) -> &'static str {
        match self {
            Risk::Loss => "loss",
            Risk::Refusals => "refusals",
            Risk::Order => "order",
            Risk::Duplicates => "duplicates",
            Risk::Downstream => "downstream",
            Risk::Code => "code",
        }
    }
}

impl Proposal {
    pub fn new(effort: Effort, title: String) -> Proposal {
        let risks = BTreeSet::from_iter((effort >= Effort::Code).then_some(Risk::Code));
        let (changes, lines, undo) = (Vec::new(), Vec::new(), Vec::new());
        Proposal {
            title,
            effort,
            risks,
            changes,
            deployed: None,
            lines,
            undo,
            caution: None,
            patch: None,
            trigger: Trigger::Start,
        }
    }

    /// Begins with a deploy of the group whose table is at `path`. [`Proposal::set`] then gives that group's new
    /// pods any of a pod's settings.
    pub fn deploying(self, path: Path, deploy: Change) -> Proposal {
        Proposal { deployed: Some(path), ..self.with(deploy) }
    }

    pub fn set(mut self, path: Path, value: impl Into<Node>) -> Proposal {
        let key = self.deployed.as_ref().and_then(|table| path.0.strip_prefix(&table.0[..]));
        match (key, self.changes.first_mut()) {
            (Some(key), Some(Change::Deploy { set, .. }))
                if !GROUP_WIDE.contains(&key[0].as_str()) =>
            {
                set.put(&Path(key.to_vec()), value.into());
                self
            }
            _ => self.with(Change::Set(path, value.into())),
        }
    }

    pub fn declare(self, path: Path, value: impl Into<Node>) -> Proposal {
        self.with(Change::Declare(path, value.into()))
    }

    pub fn with(mut self, change: Change) -> Proposal {
        self.changes.push(change);
        self
    }

    pub fn risk(mut self, risk: Risk) -> Proposal {
        self.risks.insert(risk);
        self
    }

    /// All pods stop before a new one starts, in place of a rolling update.
    pub fn stopping_all_pods(mut self) -> Proposal {
        if let Some(Change::Deploy { rollout, .. }) = self.changes.first_mut() {
            *rollout = Rollout::AllAtOnce;
        }
        self
    }

    pub fn not_before(self, at: Time) -> Proposal {
        Proposal { trigger: Trigger::At(at), ..self }
    }

    /// The proposal acts afterwards, once the `condition` holds.
    pub fn once(self, condition: String) -> Proposal {
        Proposal { trigger: Trigger::When(condition), ..self }
    }

    pub fn trigger(&self, timing: Timing) -> Trigger {
        match timing.of(self.effort).map(Trigger::At) {
            Some(earliest) if earliest > self.trigger => earliest,
            _ => self.trigger.clone(),
        }
    }

    pub fn lines(mut self, lines: impl IntoIterator<Item = Line>) -> Proposal {
        self.lines.extend(lines);
        self
    }

    pub fn undone_by(mut self, lines: impl IntoIterator<Item = Line>) -> Proposal {
        self.undo.extend(lines);
        self
    }

    /// `why` ends the sentence "This step cannot be undone: ".
    pub fn for_good(self, why: &str) -> Proposal {
        self.undone_by([Line::note(format!("This step cannot be undone: {why}."))])
    }

    pub fn caution(self, sentence: &str) -> Proposal {
        Proposal { caution: Some(sentence.to_owned()), ..self }
    }

    pub fn line(mut self, line: Line) -> Proposal {
        self.lines.push(line);
        self
    }

    pub fn note(self, text: impl Into<String>) -> Proposal {
        self.line(Line::Note(text.into()))
    }

    /// Giving up order weighs as much as new code.
    pub fn weight(&self) -> Effort {
        if self.risks.contains(&Risk::Order) { self.effort.max(Effort::Code) } else { self.effort }
    }

    pub fn drops_messages(&self) -> bool {
        self.risks.contains(&Risk::Loss) || self.risks.contains(&Risk::Refusals)
    }

    pub fn restarts(&self) -> bool {
        self.deployed.is_some()
    }

    /// The proposal for a control run. If this one deploys a group, that is the same restart and nothing else.
    pub fn control(&self) -> Proposal {
        let mut control = self.clone();
        if let Some(Change::Deploy { set, .. }) = control.changes.first_mut() {
            *set = Node::default();
            control.changes.truncate(1);
        }
        control
    }

    /// The settings that the proposal changes, each with its new value. The main setting comes first.
    pub fn settings(&self) -> Vec<(Path, &Node)> {
        let of_change = |change| settings_of(change, self.deployed.as_ref());
        self.changes.iter().flat_map(of_change).collect()
    }
}

fn settings_of<'a>(change: &'a Change, deployed: Option<&Path>) -> Vec<(Path, &'a Node)> {
    match (change, deployed) {
        (Change::Set(path, value), _) => vec![(path.clone(), value)],
        (Change::Deploy { set, .. }, Some(table)) => {
            let in_table =
                |(key, value): (Path, &'a Node)| (Path([&table.0[..], &key.0].concat()), value);
            set.leaves_and_empty_tables().into_iter().map(in_table).collect()
        }
        _ => Vec::new(),
    }
}
