//! What a reader of the advice must know about how it was simulated.

use crate::advise::advice::Advice;
use crate::advise::confirm::Conclusion;
use crate::advise::horizon;
use crate::advise::load::LowCeiling;
use crate::advise::proposal::Effort;
use crate::advise::terms::Timing;
use crate::report::metric::Metric;
use crate::units::show;

pub fn notes(advice: &Advice) -> Vec<String> {
    let sentences = match advice.answer {
        Conclusion::Undecided => Vec::new(),
        Conclusion::NothingToDo(_) => vec![goals(advice), sooner(advice), grain(advice)],
        Conclusion::Playbooks(_) => vec![
            goals(advice),
            timing(advice),
            names(advice),
            prices(advice),
            grain(advice),
            too_late(advice),
        ],
    };
    let about = sentences.into_iter().flatten().reduce(|all, next| format!("{all} {next}"));
    about.into_iter().chain(advice.scenario.caveats()).collect()
}

fn goals(advice: &Advice) -> Option<String> {
    advice
        .scenario
        .settings
        .checks
        .is_empty()
        .then(|| "With no `checks`, the goals are to lose nothing and to drain.".to_owned())
}

fn sooner(advice: &Advice) -> Option<String> {
    (advice.nothing.figure(Metric::Drain) > 0.0).then(|| {
        "For a playbook that clears the backlog by some time, add a deadline such as --by 45m."
            .to_owned()
    })
}

fn timing(advice: &Advice) -> Option<String> {
    advice.remedies().first()?;
    let has_no_startup =
        advice.scenario.settings.group.iter().all(|group| group.startup.seconds() == 0.0);
    match advice.terms.timing {
        Timing::FromTheStart => Some(
            "The changes are simulated as if they were in place from the start. To apply them during the run, give --at."
                .to_owned(),
        ),
        Timing::At { .. } => has_no_startup.then(|| {
            "New pods are assumed to be ready at once, since the scenario gives no `startup`."
                .to_owned()
        }),
    }
}

fn names(advice: &Advice) -> Option<String> {
    let first_with_brokers = advice.remedies().iter().position(|one| {
        let mut lines = one.steps.iter().flat_map(|step| &step.part.proposal().lines);
        lines.any(|line| line.text().contains("${BROKER"))
    });
    let commands = match first_with_brokers? {
        0 => "Kafka's commands",
        _ => "the Kafka commands of the report's other playbooks",
    };
    (advice.terms.access.for_kafkas_tools.is_none())
        .then(|| format!("Set BROKER to your bootstrap server before you type {commands}."))
}

fn prices(advice: &Advice) -> Option<String> {
    advice.scenario.settings.has_prices().then(|| "Playbooks are ranked by effort and time to drain, and only then by cost. To find the lowest cost, use `lagsim plan --cheapest`.".to_owned())
}

fn grain(advice: &Advice) -> Option<String> {
    let grain = advice.baseline.settings().grain;
    (grain != advice.scenario.settings.grain).then(|| {
        format!("The scenario is large, so the figures come from runs with --set grain={grain}.")
    })
}

/// If nothing is enough: the harm that comes before any step can act, or the changes that would come too late.
fn too_late(advice: &Advice) -> Option<String> {
    let (timing, settings) = (advice.terms.timing, &advice.scenario.settings);
    let first = timing.first().filter(|_| !advice.meets_the_goals())?;
    if LowCeiling::of(&advice.baseline, advice.terms.max_load).is_some() {
        return None;
    }
    if let Some(fault) = advice.baseline.first_damage().filter(|fault| fault.at < first) {
        let time = settings.moment(fault.at.seconds());
        return Some(format!(
            "The first {} is at {time}, before any remedy acts. Try --at 0s.",
            fault.kind.name()
        ));
    }
    let end = horizon::deadline(settings).unwrap_or(settings.duration.seconds());
    let [deploy, code] = [Effort::Deploy, Effort::Code]
        .map(|effort| timing.of(effort).map_or(0.0, |at| at.seconds()));
    let late = if deploy >= end {
        format!(
            "A deploy is assumed to take {}, and new code {}",
            show::time(deploy),
            show::time(code)
        )
    } else {
        format!("New code is assumed to take {}", show::time(code))
    };
    (code >= end).then(|| format!("{late}, which is too late for the goals. If you can be quicker, give --deploy-time or --code-time."))
}
