//! Advice, with each remedy as a new variant in the scenario's own text.

use serde_json::{Value as Json, json};

use super::host::Host;
use super::paste::Flags;
use super::run::in_both_themes;
use super::source::Source;
use crate::advise::terms::{self, GRAVE, MaxLoad, Request};
use crate::advise::{self, Advice, Advised, Listener, render};
use crate::error::Error;
use crate::scenario::draws::Replications;
use crate::scenario::path::{Path, free_name};
use crate::scenario::tree::Node;
use crate::scenario::write::editor::Editor;
use crate::scenario::{BASELINE, Scenario};

pub fn on(source: &Source, flags: &Flags, width: u32, host: &Host<'_>) -> Result<Json, Error> {
    let scenario = source.scenario(host)?;
    let request = Request {
        at: flags.read("at", terms::time)?,
        deploy_time: flags.read("deploy-time", terms::time)?,
        code_time: flags.read("code-time", terms::time)?,
        by: flags.word("by"),
        max_load: flags.read("max-load", MaxLoad::parse)?,
        allowed: GRAVE.into_iter().filter(|risk| flags.word(risk.word()).is_some()).collect(),
        ..Request::default()
    };
    let cases = Replications::cases_for(!scenario.uncertain.is_empty(), None)?;
    let draws = Replications::new(advise::usual_seeds(&scenario) as usize, cases);
    let advice = Advice::on(&scenario, &request, draws, host)?;

    let page = render::page(&advice, &scenario, "", "advice.toml");
    let remedy = |remedy: &Advised| {
        let source = with_remedy(source, remedy, &advice, &scenario)?;
        Ok(
            json!({ "title": render::title(remedy), "steps": render::sections(remedy, &advice, None), "source": source }),
        )
    };
    let remedies = advice.remedies().iter().map(remedy);
    Ok(json!({
        "verdict": render::verdict(&advice),
        "lead": page.lead.or((!advice.remedies().is_empty()).then(|| page.verdict + ".")),
        "remedies": remedies.collect::<Result<Json, Error>>()?,
        "rejected": advice.rejected.iter().map(render::why_rejected).collect::<Json>(),
        "notes": page.notes,
        "chart": in_both_themes(render::chart(&advice), width),
    }))
}

impl Listener for Host<'_> {
    fn on_progress(&self, done: u64, expected: u64) {
        self.tell(done as f64 / expected as f64);
    }

    fn go_on(&self) -> Result<(), Error> {
        (self.check_cancelled)()
    }
}

fn with_remedy(
    source: &Source,
    remedy: &Advised,
    advice: &Advice,
    scenario: &Scenario,
) -> Result<Source, Error> {
    let mut editor =
        Editor::of(&scenario.document.text).map_err(|problem| problem.at(&source.name))?;
    let variant =
        free_name(&remedy.playbook.name(), |name| scenario.document.variants().contains(&name));
    editor.add_variant(&variant, &format!("To {}.", remedy.playbook.title()));
    if source.variant != BASELINE {
        let parent = Node::from(source.variant.as_str());
        editor.set(&variant, &Path::of(&["extends"]), &parent);
    }
    let mut overrides = remedy.playbook.overrides(scenario, advice.terms.timing);
    if advice.scenario.settings.duration != scenario.settings.duration {
        overrides.insert("duration", advice.scenario.settings.duration.into());
    }
    editor.set(&variant, &Path::default(), &overrides);
    Ok(Source { name: source.name.clone(), text: editor.text(), variant })
}
