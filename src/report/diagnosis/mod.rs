//! Why a run went as it did, from what it measured. A finding names a setting, and no value for it.

mod behind;
mod busy;
mod case;
mod faults;
mod finding;
mod loss;
mod scaling;
mod stalls;

pub use finding::{Finding, Kind};

use self::case::Case;
use super::finished::FinishedRun;
use super::unread::most_unread;
use crate::engine::EntryKind;
use crate::scenario::ids::ProducerId;
use crate::scenario::measure::{Measure, Owner};
use crate::scenario::settings::OnOutage;
use crate::units::show;

pub fn findings(run: &FinishedRun) -> Vec<Finding> {
    let mut findings: Vec<_> = broker_memory(run).into_iter().collect();
    findings
        .extend(run.main_groups().into_iter().flat_map(|index| examine(&Case::new(run, index))));
    if !findings.iter().any(|finding| finding.kind == Kind::BrokerMemory) {
        findings.extend(refusals(run));
    }
    findings.extend(never_given(run));
    if findings.is_empty() {
        let oldest = run
            .main_groups()
            .iter()
            .map(|&group| run.peak(Measure::WorkAge.of(group)))
            .fold(0.0, f64::max);
        let evidence = format!(
            "No unfinished message was seen older than {}, and none was lost or refused.",
            show::time(oldest)
        );
        findings.push(Finding {
            kind: Kind::Healthy,
            title: "Healthy".to_owned(),
            evidence,
            setting: None,
            advice: None,
        });
    }
    findings
}

/// An autoscaler that flaps, the gravest of the other causes, and any loss that this does not explain.
fn examine(case: &Case<'_>) -> Vec<Finding> {
    let cause = faults::pod_memory(case)
        .or_else(|| faults::collapse(case))
        .or_else(|| faults::failing(case))
        .or_else(|| faults::poison(case))
        .or_else(|| faults::storm(case))
        .or_else(|| behind::why_behind(case))
        .or_else(|| faults::going_without(case));
    let mut findings = Vec::from_iter(scaling::flapping(case));
    findings.extend(cause);
    if !findings.iter().any(|cause| cause.kind == Kind::StructuralImbalance) {
        findings.extend(loss::finding(case));
    }
    findings
}

fn broker_memory(run: &FinishedRun) -> Option<Finding> {
    let limit = show::size(
        run.outcome.last_settings.broker.memory_limit.or(run.settings().broker.memory_limit)?,
    );
    let failed = run.total(Measure::Failed);
    let rejected = run.total(Measure::Rejected);
    if let Some(at) = run.moment(Measure::OomAt.of(Owner::Broker)) {
        let evidence = format!(
            "Memory passes its limit of {limit} at {}, and {} then time out.",
            run.settings().moment(at),
            show::counted(failed, "send")
        );
        return Some(Finding::new(
            Kind::BrokerMemory,
            "The broker runs out of memory".to_owned(),
            evidence,
            &["broker", "shed_above"],
        ));
    }
    let shed = run.outcome.journal.iter().find(|entry| entry.kind == EntryKind::Shedding)?;
    let evidence = format!(
        "Memory nears its limit of {limit} at {}, and {} are rejected.",
        run.settings().moment(shed.at.seconds()),
        show::counted(rejected, "send")
    );
    Some(Finding::new(
        Kind::BrokerMemory,
        "The broker sheds load to stay alive".to_owned(),
        evidence,
        &["broker", "memory_limit"],
    ))
}

fn never_given(run: &FinishedRun) -> Option<Finding> {
    let (topic, count) = most_unread(run)?;
    let settings = run.settings();
    let group = settings.group.iter().find(|group| group.topic.contains(&topic))?;
    let evidence = format!(
        "{} lie before its groups start, or after they stop.",
        show::counted(count, "message")
    );
    let title = format!("Part of {} is never read", settings.topic[topic].name);
    Some(Finding::new(Kind::Loss, title, evidence, &["group", &group.name, "start_from"]))
}

fn refusals(run: &FinishedRun) -> Option<Finding> {
    let producers = &run.settings().producer;
    let held_back = |index: ProducerId| {
        run.count(Measure::Rejected.of(index))
            + run.count(Measure::Failed.of(index))
            + run.gauge(Measure::Waiting.of(index)).end.unwrap_or(0.0)
    };
    let index = producers
        .keys()
        .max_by(|&a, &b| held_back(a).total_cmp(&held_back(b)))
        .filter(|&index| held_back(index) > 0.0)?;
    let producer = &producers[index];
    let offered = run.count(Measure::Offered.of(index));
    let evidence = format!(
        "{} of its {} never reach the topic.",
        show::count(held_back(index)),
        show::counted(offered, "send")
    );
    let key = match run.count(Measure::Failed.of(index)) {
        0.0 if producer.max_backlog.is_some() => "max_backlog",
        0.0 => "over_limit",
        _ if producer.on_outage == OnOutage::Buffer => "delivery_timeout",
        _ => "max_block",
    };
    Some(Finding::new(
        Kind::Refused,
        format!("{} is held back", producer.name),
        evidence,
        &["producer", &producer.name, key],
    ))
}
