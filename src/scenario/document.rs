//! A scenario file as written: its baseline, its variants and its `[sweep]`.

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use super::files::Files;
use super::form::key_names;
use super::overrides::Override;
use super::path::Path;
use super::reader::{Fault, Reader};
use super::settings::{self, Settings};
use super::tree::{Node, Origin, Value};
use super::uncertain::{Stated, UncertainSetting};
use super::values::Whole;
use super::{assumed, builtin, consistency, form::Form, limits, phase, timeline};
use crate::error::{Error, Mistake, Problem};
use crate::{secrets, text};

pub const BASELINE: &str = "baseline";
const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub struct Document {
    /// The file's name without its extension.
    pub name: String,
    /// The file as the user named it.
    pub file: String,
    pub text: String,
    pub files: Files,
    base: Node,
    variants: Node,
    /// How many seeds `[sweep]` asks for.
    pub seeds: Option<u64>,
    /// The paths that `[sweep]` varies, each with its list of values or its range.
    pub vary: Vec<(Path, Node)>,
    /// The mistakes in the file's structure, such as a malformed variant or `[sweep]`.
    faults: Vec<Fault>,
}

/// A variant as far as it can be read, with its mistakes.
pub(super) struct Draft {
    pub tree: Node,
    pub settings: Settings,
    /// The settings under each event that has a `set`.
    pub phases: Vec<Settings>,
    pub uncertain: Vec<UncertainSetting>,
    pub faults: Vec<Fault>,
}

impl Document {
    pub fn open(file: &FilePath) -> Result<Arc<Document>, Error> {
        let name = file.to_string_lossy();
        let has_files = cfg!(feature = "files");
        match builtin::find(&name) {
            Some(text) if !(has_files && file.is_file()) => {
                Document::parse(text, &name, FilePath::new(""))
            }
            _ if !(has_files && file.exists()) && file.extension().is_none() => {
                let mut problem = Problem::unknown("built-in scenario", &name, &builtin::names());
                problem.what = "there is no such file or built-in scenario".to_owned();
                Err(problem.at(name))
            }
            _ => Document::parse(
                &text::read_file(file, MOST_BYTES)?,
                &name,
                file.parent().unwrap_or(file),
            ),
        }
    }

    /// Reads a scenario from a stream. Data files that the scenario names are looked for in the current
    /// folder.
    pub fn from_stream(stream: impl std::io::Read, name: &str) -> Result<Arc<Document>, Error> {
        let text = text::read(stream, MOST_BYTES).map_err(|problem| problem.at(name))?;
        if text.trim().is_empty() {
            let fix = "pipe a scenario in, and see whether the command before it failed";
            return Err(Problem::new("there is nothing to read", fix).at(name));
        }
        Document::parse(&text, name, FilePath::new(""))
    }

    pub fn parse(text: &str, file: &str, folder: &FilePath) -> Result<Arc<Document>, Error> {
        Document::with_files(text, file, Files::beside(folder.to_owned()))
    }

    pub fn with_files(text: &str, file: &str, files: Files) -> Result<Arc<Document>, Error> {
        let text = text::read(text.as_bytes(), MOST_BYTES).map_err(|problem| problem.at(file))?;
        let mut document = Document {
            name: FilePath::new(file)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            file: file.to_owned(),
            text,
            files,
            base: Node::default(),
            variants: Node::default(),
            seeds: None,
            vary: Vec::new(),
            faults: Vec::new(),
        };
        let mut base = Node::parse(&document.text).map_err(|found| document.syntax_error(found))?;
        let empty = Node::default();
        let mut reader = Reader::new(&empty, &document.files);
        let mut variants = base.remove("variant").unwrap_or_default();
        let sweep = base.remove("sweep").unwrap_or_default();
        // A misspelt `variant` or `sweep` is reported here, because the settings' reader does not know those
        // keys.
        let known = [key_names(settings::shape()), vec!["variant", "sweep"]].concat();
        for (key, _) in base.clone().entries() {
            if matches!(crate::error::closest(key, &known), Some("variant" | "sweep")) {
                reader.only(
                    &base.remove(key).unwrap_or_default().nested(std::slice::from_ref(key)),
                    &known,
                );
            }
        }
        let mut unnamed = 0;
        timeline::name_events(&mut base, &mut unnamed, &mut reader);
        assumed::migrate(&mut base, &document.text);
        assumed::check(&base, &mut reader);
        reader.under("variant", |reader| read_variants(&mut variants, &mut unnamed, reader));
        (document.seeds, document.vary) =
            reader.under("sweep", |reader| read_sweep(&sweep, reader));
        document.faults = reader.faults;
        document.base = base;
        document.variants = variants;
        Ok(Arc::new(document))
    }

    /// The file's settings, without its variants.
    pub fn base(&self) -> &Node {
        &self.base
    }

    /// `baseline`, then the variants in the file's order.
    pub fn variants(&self) -> Vec<&str> {
        [BASELINE]
            .into_iter()
            .chain(self.variants.entries().iter().map(|entry| entry.0.as_str()))
            .collect()
    }

    /// The file's name without its folder, so that results do not depend on where the file is.
    pub fn file_name(&self) -> String {
        FilePath::new(&self.file).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The scenario file, and the data files that have been read for the scenario.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.files.paths().into_iter().chain([self.file.clone().into()]).collect()
    }

    /// The full path of a data file that the scenario names, if that file exists.
    pub fn locate(&self, file: &str) -> Option<PathBuf> {
        self.files.path_of(file).canonicalize().ok().filter(|path| path.is_file())
    }

    /// A hash of the data files that have been read for the scenario.
    pub fn data_hash(&self) -> String {
        self.files.hash()
    }

    /// The mistakes in the file's structure, which no variant or override can repair.
    pub(super) fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// Applies the variant and the overrides to the baseline. Fails only if an `extends` is broken; other
    /// mistakes are returned in the draft.
    pub(super) fn read(&self, variant: &str, overrides: &[Override]) -> Result<Draft, Vec<Fault>> {
        let mut tree = self.base.clone();
        let mut stated = Stated::default();
        stated.note(&tree);
        let mut lineage = Vec::new();
        self.trace_lineage(variant, &mut Vec::new(), &mut lineage)?;
        for name in lineage {
            let mut patch = self.variants.get(&name).cloned().unwrap_or_default();
            patch.remove("extends");
            tree.remove("expect");
            if let (Some(own), Some(more)) = (tree.get("checks"), patch.get("checks"))
                && !own.is_word("none")
                && !more.is_word("none")
            {
                let value = Value::List([own.items(), more.items()].concat());
                patch.insert("checks", Node { value, origin: more.origin.clone() });
            }
            settings::shape().merge(&mut tree, &patch);
            stated.note(&tree);
        }
        if !overrides.is_empty() {
            tree.remove("expect");
        }
        // Unnamed events from flags are numbered from 1,001, to keep clear of the file's unnamed events.
        let mut reader = Reader::new(&self.base, &self.files);
        let mut unnamed = 1_000;
        for Override { path, value } in overrides {
            let mut whole = value.clone().nested(&path.0);
            timeline::name_events(&mut whole, &mut unnamed, &mut reader);
            settings::shape().set(&mut tree, &path.0, whole.at(&path.0).unwrap_or(value).clone());
            stated.note(&tree);
        }
        keep_backlog_keys(&self.base, &mut tree);
        phase::apply_client_defaults(&mut tree);
        stated.note(&tree);
        let mut faults = reader.faults;
        let mut reader = Reader::new(&tree, &self.files);
        let mut settings = phase::read(&mut reader);
        settings.checks.extend(settings.objectives_as_checks());
        let can_check = limits::check_events(&settings, self.variants().len(), &mut reader);
        let phases = if can_check { timeline::check(&settings, &mut reader) } else { Vec::new() };
        consistency::check_pipelines(&settings, &phases, &mut reader);
        limits::check(&settings, &phases, &mut reader);
        let uncertain = stated.read(&mut reader);
        faults.extend(reader.faults);
        Ok(Draft { tree, settings, phases, uncertain, faults })
    }

    /// Lists the variants that `name` extends, ancestors first, and then `name`.
    fn trace_lineage(
        &self,
        name: &str,
        trail: &mut Vec<String>,
        lineage: &mut Vec<String>,
    ) -> Result<(), Vec<Fault>> {
        if lineage.iter().any(|seen| seen == name) {
            return Ok(());
        }
        let Some(variant) = self.variants.get(name) else {
            return Ok(());
        };
        trail.push(name.to_owned());
        for node in variant.get("extends").map_or(&[][..], Node::items) {
            let parent = node.plain();
            let problem = if trail.contains(&parent) {
                Problem::new(
                    format!("`{name}` extends `{parent}`, which leads back to `{name}`"),
                    "remove one `extends`",
                )
            } else if !self.variants().contains(&parent.as_str()) {
                Problem::unknown("variant", &parent, &self.variants())
            } else {
                self.trace_lineage(&parent, trail, lineage)?;
                continue;
            };
            return Err(vec![Fault {
                origin: node.origin.clone(),
                path: Path::of(&["variant", name, "extends"]),
                problem,
            }]);
        }
        lineage.extend(trail.pop());
        Ok(())
    }

    /// Gives each fault its file and line, in the order of the file.
    pub(super) fn error(&self, mut faults: Vec<Fault>) -> Error {
        faults.sort_by(|a, b| a.origin.cmp(&b.origin));
        let errors = faults
            .into_iter()
            .take(1_000)
            .map(|fault| self.error_at(&fault.origin, &fault.path, fault.problem));
        Error::all_of(errors).unwrap_or(Error { mistakes: Vec::new() })
    }

    pub fn error_at(&self, origin: &Origin, path: &Path, problem: Problem) -> Error {
        let (place, line) = match origin {
            Origin::File(offset) => {
                let line = self.text[..*offset].matches('\n').count() + 1;
                (format!("{}:{line}", self.file), Some(line))
            }
            Origin::Flag(flag) => (flag.to_string(), None),
            Origin::Default => (self.file.clone(), None),
        };
        let quoted = line.filter(|_| self.states_a_duration());
        let quote = quoted.and_then(|line| self.text.lines().nth(line - 1));
        let quote = quote.map(|text| secrets::hidden(text.trim()).chars().take(160).collect());
        Mistake { place, line, key: path.to_string(), quote, problem }.into()
    }

    /// A file with no `duration` may be a client's settings with passwords in them, so no error quotes it.
    fn states_a_duration(&self) -> bool {
        self.text.lines().any(|line| line.trim_start().starts_with("duration"))
    }

    /// A file that is not TOML and has no `duration` is probably no scenario, so only its first error is
    /// shown.
    fn syntax_error(&self, mut found: Vec<(Origin, Problem)>) -> Error {
        if !self.states_a_duration() {
            found.truncate(1);
            for (_, problem) in &mut found {
                problem.what += ", and the file has no `duration`, so it may not be a scenario";
                problem.fix = format!(
                    "for the output of Kafka's tools or a client's settings, run `lagsim import` on it first; in a scenario, {}",
                    problem.fix
                );
            }
        }
        let fault = |(origin, problem)| Fault { origin, path: Path::default(), problem };
        self.error(found.into_iter().map(fault).collect())
    }
}

/// A variant or an override that changes a producer's `keys` cannot re-key the messages that are already
/// written. So if a group keeps the order of keys, the `keys` in `base` become the producer's `backlog_keys`.
fn keep_backlog_keys(base: &Node, tree: &mut Node) {
    let order = Path::of(&["queue", "order"]);
    let groups = tree.get("group").map_or(&[][..], Node::entries);
    if !groups.iter().any(|(_, group)| group.at(&order.0).is_some_and(|order| order.is_word("key")))
    {
        return;
    }
    for (name, stated) in base.get("producer").map_or(&[][..], Node::entries) {
        let topic = stated.get("topic").map(Node::plain).unwrap_or_default();
        let has_backlog = tree.at(&Path::of(&["topic", &topic, "backlog"]).0).is_some();
        let producer = tree.at_mut(&Path::of(&["producer", name]).0);
        if let (true, Some(producer), Some(keys)) = (has_backlog, producer, stated.get("keys"))
            && producer.get("backlog_keys").is_none()
            && producer.get("keys").is_some_and(|now| now.origin != keys.origin)
        {
            producer.insert("backlog_keys", keys.clone());
        }
    }
}

fn read_variants(variants: &mut Node, unnamed: &mut usize, reader: &mut Reader<'_>) {
    const MOST: usize = 200;
    if variants.entries().len() > MOST {
        reader.fail::<()>(
            variants,
            format!("there are more than {MOST} variants"),
            "use `[sweep]` for a grid",
        );
        *variants = Node::default();
    }
    let Value::Table(entries) = &mut variants.value else {
        reader.fail::<()>(variants, "a variant needs a name", "write [variant.NAME]");
        return;
    };
    entries.retain_mut(|(name, variant)| {
        timeline::name_events(variant, unnamed, reader);
        let (what, fix) = match name.as_str() {
            BASELINE => ("`baseline` is the name of the unchanged scenario", "choose another name"),
            _ if !variant.is_table() => {
                ("this is not a table of overrides", "put it under [variant.NAME]")
            }
            _ => return true,
        };
        reader.under(name, |reader| reader.fail::<()>(variant, what, fix)).is_some()
    });
}

fn read_sweep(sweep: &Node, reader: &mut Reader<'_>) -> (Option<u64>, Vec<(Path, Node)>) {
    super::form::expect_table(sweep, reader);
    reader.only(sweep, &["seeds", "vary"]);
    let seeds = Whole(1, 100_000).optional().take(sweep, "seeds", reader);
    let vary = sweep.get("vary").filter(|vary| super::form::expect_table(vary, reader).is_some());
    let leaves = vary.map(Node::leaves).unwrap_or_default();
    (seeds, leaves.into_iter().map(|(path, values)| (path, values.clone())).collect())
}
