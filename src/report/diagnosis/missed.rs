//! Why a run misses a goal that no other finding explains, as when a group keeps up and is still too slow.

use super::case::Case;
use super::finding::{Finding, Kind};
use super::{busy, stalls};
use crate::engine::Hold;
use crate::report::finished::FinishedRun;
use crate::report::goals;
use crate::scenario::expr::Condition;
use crate::scenario::ids::GroupId;
use crate::scenario::measure::{Measure, Nature, Owner, Probe};
use crate::scenario::settings::Commit;
use crate::units::show;

/// The main groups whose lag or latency a check is about: a group that the check names, or every stage that
/// an objective or an end-to-end latency covers.
pub fn groups_behind(check: &Condition, run: &FinishedRun) -> Vec<GroupId> {
    let groups = |Probe { measure, owner }: Probe| match (measure, owner) {
        (_, Owner::Objective(objective)) => run.outcome.objectives[objective].stages.clone(),
        (Measure::EndToEnd, Owner::Group(last)) => run.stages_up_to(last),
        (Measure::Lag | Measure::Backlog | Measure::Age, Owner::Group(group))
        | (Measure::WorkBacklog | Measure::WorkAge, Owner::Group(group)) => vec![group],
        (_, Owner::Group(group)) if measure.nature() == Nature::Latency => vec![group],
        _ => Vec::new(),
    };
    let named = check.expr.inputs().into_iter().flat_map(|input| groups(input.0.probe));
    named.map(|group| run.settings().main_of(group)).collect()
}

/// Says what messages wait for in a group that keeps up, but fails a `check` on its lag or latency.
pub fn by_waits(case: &Case<'_>, check: &Condition) -> Finding {
    if let Some(finding) = late_commits(case, check) {
        return finding;
    }
    let latency = case.run.histogram(Measure::WorkLatency.of(case.index));
    let waits =
        latency.quantile(0.5).zip(latency.quantile(0.99)).map_or(String::new(), |(p50, p99)| {
            format!(
                " Half of its messages are done within {}, and 99% within {}.",
                show::time(p50),
                show::time(p99)
            )
        });
    let first =
        format!("The group keeps up with its traffic, but is too slow for its goal.{waits}");
    match case.measured.main_hold() {
        Hold::Threads => {
            let evidence = format!("{first} {}", case.time_spent());
            case.finding(
                Kind::MissedGoal,
                "takes too long to process its messages",
                evidence,
                &busy::key_of_waits(case),
            )
        }
        hold => {
            let stall = stalls::explain(case, hold);
            let kind = stall.kind.unwrap_or(Kind::MissedGoal);
            case.finding_on(
                kind,
                stall.title,
                format!("{first} {}", stall.why),
                &stall.setting.parts(),
            )
        }
    }
}

/// A finding, if a check on lag fails although most of that lag is finished and only waits for a commit.
fn late_commits(case: &Case<'_>, check: &Condition) -> Option<Finding> {
    let Commit::Every(interval) = case.rules.commit else { return None };
    let [lag, backlog] =
        [Measure::Lag, Measure::Backlog].map(|gauge| case.run.peak(gauge.of(case.index)));
    let is_on_lag = check.expr.inputs().iter().any(|input| input.0.probe.measure == Measure::Lag);
    let evidence = format!(
        "Lag peaks at {}, but the number of unfinished messages peaks at only {}. The other messages are finished, and wait for the commit that comes every {}.",
        show::count(lag),
        show::count(backlog),
        show::time(interval.seconds())
    );
    (is_on_lag && lag > 2.0 * backlog).then(|| {
        case.finding(Kind::MissedGoal, "commits too seldom for its goal", evidence, &["commit"])
    })
}

/// The finding for a missed goal that is not about lag or latency, such as a cost or a count of duplicates.
pub fn without_a_cause(run: &FinishedRun, check: &Condition) -> Finding {
    let evidence = format!(
        "No group falls behind, and no message is lost or refused. The goal that is missed is \"{}\".",
        goals::in_words(check, run.settings())
    );
    Finding::without_a_setting(Kind::MissedGoal, "The run misses a goal", evidence)
}
