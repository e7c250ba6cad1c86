//! Why a run went as it did, from what the run measured. A finding names a setting, but suggests no value.

mod barriers;
mod behind;
mod brokers;
mod busy;
mod case;
mod faults;
mod finding;
mod idle;
mod loss;
mod missed;
mod outlook;
mod retention;
mod scaling;
mod stalls;

pub use finding::{Finding, Kind};

use self::case::Case;
use super::finished::FinishedRun;
use super::unread::unread_by_topic;
use crate::scenario::ids::{GroupId, ProducerId};
use crate::scenario::measure::Measure;
use crate::scenario::settings::OnOutage;
use crate::units::show;

pub fn findings(run: &FinishedRun) -> Vec<Finding> {
    if let Some(question) = run.scenario.open_question() {
        let finding =
            Finding::without_a_setting(Kind::Undecided, "What lagsim needs", question.request());
        return vec![finding];
    }
    let broker = brokers::memory(run).or_else(|| brokers::unavailable(run));
    let explains_refusals = |finding: &Finding| {
        finding.kind == Kind::BrokerMemory || run.total(Measure::Rejected) == 0.0
    };
    let refusals = refusals(run).filter(|_| !broker.as_ref().is_some_and(explains_refusals));
    let has_refusals = broker.is_some() || refusals.is_some();
    let mut findings = Vec::from_iter(broker);
    let mut explained = Vec::new();
    for index in run.main_groups() {
        let own = examine(&Case::new(run, index));
        explained.extend((!own.is_empty()).then_some(index));
        findings.extend(own);
    }
    findings.extend(refusals);
    findings.extend(never_given(run));
    for check in run.failed_checks().filter(|_| !has_refusals) {
        let groups = missed::groups_behind(check, run);
        let p99 = |&group: &GroupId| {
            run.histogram(Measure::WorkLatency.of(group)).quantile(0.99).unwrap_or(0.0)
        };
        let slowest = groups.iter().max_by(|a, b| p99(a).total_cmp(&p99(b)));
        if let Some(&group) =
            slowest.filter(|_| !groups.iter().any(|group| explained.contains(group)))
        {
            findings.push(missed::by_waits(&Case::new(run, group), check));
            explained.push(group);
        }
    }
    if findings.is_empty() {
        let missed = run.failed_checks().next();
        findings
            .push(missed.map_or_else(|| healthy(run), |check| missed::without_a_cause(run, check)));
    }
    findings
}

fn healthy(run: &FinishedRun) -> Finding {
    let ages = run.main_groups().into_iter().map(|group| run.peak(Measure::WorkAge.of(group)));
    let evidence = format!(
        "The oldest unfinished message that lagsim saw had waited {}. No message was lost or refused.",
        show::time(ages.fold(0.0, f64::max))
    );
    Finding::without_a_setting(Kind::Healthy, "Healthy", evidence)
}

/// The findings for one group, in order: a flapping autoscaler, the most serious other cause, a long wait for
/// a rebalance, stuck partitions, and any loss that those findings do not explain.
fn examine(case: &Case<'_>) -> Vec<Finding> {
    let cause = faults::pod_memory(case)
        .or_else(|| faults::fatal(case))
        .or_else(|| faults::collapse(case))
        .or_else(|| faults::failing(case))
        .or_else(|| faults::poison(case))
        .or_else(|| faults::storm(case))
        .or_else(|| behind::why_behind(case))
        .or_else(|| faults::going_without(case))
        .or_else(|| faults::dead_letters(case));
    let mut findings = Vec::from_iter(scaling::flapping(case));
    let tells_of_rebalances =
        |cause: &Finding| matches!(cause.kind, Kind::RebalanceStorm | Kind::Eviction);
    let wait =
        idle::in_a_rebalance(case).filter(|_| !cause.as_ref().is_some_and(tells_of_rebalances));
    findings.extend(cause.into_iter().chain(wait));
    let mut standing = barriers::lasting(case);
    standing.retain(|one| findings.iter().all(|told| told.setting != one.setting));
    findings.extend(standing);
    let is_overloaded = findings.iter().any(|cause| cause.kind == Kind::StructuralImbalance);
    if !(is_overloaded && loss::is_by_retention(case)) {
        findings.extend(loss::finding(case));
    }
    findings
}

fn never_given(run: &FinishedRun) -> Option<Finding> {
    let (topic, count) = unread_by_topic(run).into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let settings = run.settings();
    let group = settings.group.iter().find(|group| group.topic.contains(&topic))?;
    let evidence = format!(
        "No group reads {}, written before the topic's groups start reading or after they stop.",
        show::counted(count, "message")
    );
    let title = format!("Part of {} is never read", settings.topic[topic].name);
    Some(Finding::new(Kind::Loss, title, evidence, &["group", &group.name, "start_from"]))
}

fn refusals(run: &FinishedRun) -> Option<Finding> {
    let producers = &run.settings().producer;
    let held_back = |index: ProducerId| run.refused_of(index).total();
    let index = producers
        .keys()
        .max_by(|&a, &b| held_back(a).total_cmp(&held_back(b)))
        .filter(|&index| held_back(index) > 0.0)?;
    let producer = &producers[index];
    let offered = run.count(Measure::Offered.of(index));
    let evidence = format!(
        "{} of the producer's {} never reach the topic.",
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
        format!("{} cannot send all its messages", producer.name),
        evidence,
        &["producer", &producer.name, key],
    ))
}
