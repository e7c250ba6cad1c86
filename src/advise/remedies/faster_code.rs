//! Less work for each message, or for each batch. lagsim can say how much less, but not how.

use super::Remedy;
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::engine::Spent;
use crate::scenario::scaling::Scaling;
use crate::units::show;

const FACTORS: [f64; 8] = [0.8, 2.0 / 3.0, 0.5, 0.4, 1.0 / 3.0, 0.25, 0.2, 0.1];

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    let share = |what| group.measured.share_of_work(what);
    let (key, unit, time) = match &group.rules.batch_service {
        Some(time) if share(Spent::Batches) > share(Spent::Service) => {
            ("batch_service", "batch", time)
        }
        _ if share(Spent::Service) + share(Spent::Cpu) > 0.2 => {
            ("service", "message", &group.rules.service)
        }
        _ => return None,
    };
    let path = group.key(&[key]);
    // What an event sets would replace the remedy, or be replaced by it.
    if group.event_that_set(&path).is_some_and(|(event, _)| event.lasts.is_none()) {
        return None;
    }
    let written = group.scenario.as_written().at(&path.0)?.clone();
    // In a case with drawn values, the run's service time differs from the one in the scenario file.
    let as_written = &group.scenario.settings.group[group.index];
    let time = if key == "service" {
        &as_written.service
    } else {
        as_written.batch_service.as_ref().unwrap_or(time)
    };
    let mean = time.mean_seconds();
    // The CPU time is part of the service time, and shrinks with it.
    let cpu_path = group.key(&["cpu"]);
    let cpu = group.scenario.as_written().at(&cpu_path.0).filter(|_| key == "service").cloned();
    let faster = |factor: f64| {
        let [from, to] = [mean, mean * factor].map(show::time);
        let new = Scaling::by(factor).apply(&path, &written);
        let proposal = group
            .deploy(
                Effort::Tuning,
                format!("cut the processing time of {} from {from} to {to} per {unit}", group.name),
            )
            .set(path.clone(), new)
            .note(format!(
                "Make a {unit} of {} take {to} on average, not counting downstream calls.",
                group.name
            ));
        match &cpu {
            Some(cpu) => proposal.set(cpu_path.clone(), Scaling::by(factor).apply(&cpu_path, cpu)),
            None => proposal,
        }
    };
    Remedy::growing("faster-code", group, FACTORS.map(faster))
}
