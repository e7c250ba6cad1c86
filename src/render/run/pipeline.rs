//! The diagram of a run's pipeline, with each stage's rate and utilisation.

use crate::render::chart::{Chart, Diagram, Stage};
use crate::report::FinishedRun;
use crate::report::bottleneck::{PARTS, bottleneck, peak_utilisation};
use crate::scenario::ids::{DownstreamId, GroupId};
use crate::scenario::measure::{Measure, Owner, Probe};
use crate::scenario::settings::Settings;
use crate::units::show;

/// A diagram with more boxes could not be read.
const MOST_STAGES: usize = 30;

pub fn chart(run: &FinishedRun, backdrop: &Chart) -> Option<Chart> {
    let settings = run.settings();
    if settings.tables() > MOST_STAGES {
        return None;
    }
    let mut owners: Vec<Owner> = settings.producer.keys().map(Owner::from).collect();
    owners.extend(settings.topic.keys().map(Owner::from));
    owners.extend(settings.group.keys().map(Owner::from));
    owners.extend(settings.downstream.keys().map(Owner::from));
    let bottleneck = bottleneck(run);
    let stage = |&owner: &Owner| Stage {
        name: settings.name_of(owner).to_owned(),
        alarm: (bottleneck == Some(owner)).then_some("bottleneck"),
        ..stage(owner, run)
    };
    let place = |owner: Owner| owners.iter().position(|&known| known == owner);
    // An event can give a group a call, or a topic to write to.
    let mut all_links = links(settings);
    for link in run.scenario.phases.iter().flat_map(links) {
        if !all_links.iter().any(|known| (known.0, known.1) == (link.0, link.1)) {
            all_links.push(link);
        }
    }
    let arrows = all_links
        .into_iter()
        .filter_map(|(from, to, label)| Some((place(from)?, place(to)?, label)));
    let diagram = Diagram { stages: owners.iter().map(stage).collect(), arrows: arrows.collect() };
    let part = show::time(settings.duration.seconds() / f64::from(PARTS));
    Some(Chart {
        name: "pipeline".to_owned(),
        title: title(bottleneck, &diagram, settings),
        subtitle: format!(
            "Rates and utilisation are means over the run. Peaks and bars show the busiest {part}."
        ),
        footer: backdrop.footer.clone(),
        diagram: Some(diagram),
        ..Chart::default()
    })
}

fn title(bottleneck: Option<Owner>, diagram: &Diagram, settings: &Settings) -> String {
    let busy = diagram.stages.iter().filter_map(|stage| Some((&stage.name, stage.busy?)));
    match (bottleneck, busy.max_by(|a, b| a.1.total_cmp(&b.1))) {
        (Some(Owner::Downstream(index)), _) => format!(
            "The bottleneck is {}: callers wait for its connections",
            settings.downstream[index].name
        ),
        (Some(group), _) => {
            format!("The bottleneck is {}: messages wait longest there", settings.name_of(group))
        }
        (None, Some((name, busy))) => {
            format!(
                "No stage falls behind. The busiest is {name}, at up to {}",
                show::percent(busy)
            )
        }
        (None, None) => "No stage falls behind".to_owned(),
    }
}

fn links(settings: &Settings) -> Vec<(Owner, Owner, String)> {
    let sends = settings.producer.iter_enumerated();
    let mut links: Vec<(Owner, Owner, String)> = sends
        .map(|(index, producer)| (index.into(), producer.topic.into(), String::new()))
        .collect();
    for (index, group) in settings.group.iter_enumerated() {
        links.extend(group.topic.iter().map(|&topic| (topic.into(), index.into(), String::new())));
        for (output, _) in group.writes() {
            let label = if output.each == 1.0 {
                String::new()
            } else {
                format!("×{}", show::figures(output.each))
            };
            links.push((index.into(), output.topic.into(), label));
        }
        let called = group.calls().filter_map(|call| settings.downstream_named(&call.name));
        links.extend(called.map(|downstream| (index.into(), downstream.into(), String::new())));
    }
    links
}

fn stage(owner: Owner, run: &FinishedRun) -> Stage {
    match owner {
        Owner::Producer(_) => {
            let offered = run.count(Measure::Offered.of(owner));
            let mut lines = vec![show::rate(offered / run.settings().duration.seconds())];
            let refused = run.refused_of(owner.producer()).total();
            lines.extend((refused > 0.0).then(|| format!("{} refused", show::short(refused))));
            Stage { kind: "producer", lines, ..Stage::default() }
        }
        Owner::Topic(index) => {
            let partitions = show::counted(
                run.outcome.last_settings.topic[index].partitions as f64,
                "partition",
            );
            Stage {
                kind: "topic",
                lines: vec![partitions, rates(Measure::WriteRate.of(index), run)],
                ..Stage::default()
            }
        }
        Owner::Group(index) => group(index, run),
        _ => downstream(owner.downstream(), run),
    }
}

fn group(index: GroupId, run: &FinishedRun) -> Stage {
    let pods = run.gauge(Measure::Consumers.of(index));
    let least = pods.rows.iter().copied().fold(f64::NAN, f64::min);
    let pods = match pods.peak {
        None => "never starts".to_owned(),
        Some((most, _)) if least < most => {
            format!("{} to {}", show::count(least), show::counted(most, "pod"))
        }
        Some((most, _)) => show::counted(most, "pod"),
    };
    let lines = vec![pods, rates(Measure::Throughput.of(index), run)];
    with_utilisation(
        Stage { kind: "group", lines, ..Stage::default() },
        Measure::Utilisation.of(index),
        run,
    )
}

fn downstream(index: DownstreamId, run: &FinishedRun) -> Stage {
    let connections = match run.outcome.last_settings.downstream[index].connections {
        u64::MAX => "no limit".to_owned(),
        count => show::counted(count as f64, "connection"),
    };
    let lines = vec![connections, rates(Measure::CallRate.of(index), run)];
    with_utilisation(
        Stage { kind: "downstream", lines, ..Stage::default() },
        Measure::CallUtilisation.of(index),
        run,
    )
}

fn rates(probe: Probe, run: &FinishedRun) -> String {
    let gauge = run.gauge(probe);
    let mean = gauge.mean().unwrap_or(0.0);
    let parts = gauge.means[1..].chunks((gauge.means.len() - 1).div_ceil(PARTS as usize).max(1));
    let peak = parts.map(|part| part.iter().sum::<f64>() / part.len() as f64).fold(mean, f64::max);
    let is_level = peak < 1.05 * mean || peak == 0.0;
    let [mean, peak] = [mean, peak].map(show::short);
    if is_level { format!("{mean}/s") } else { format!("{mean}/s, peak {peak}") }
}

fn with_utilisation(mut stage: Stage, probe: Probe, run: &FinishedRun) -> Stage {
    let Some(mean) = run.moment(probe) else { return stage };
    stage.lines.push(format!("{} busy", show::percent(mean)));
    stage.busy = peak_utilisation(run, probe.owner).map(|peak| peak.max(mean));
    let higher = stage.busy.filter(|&peak| show::percent(peak) != show::percent(mean));
    stage.lines.extend(higher.map(|peak| format!("{} at its peak", show::percent(peak))));
    stage
}
