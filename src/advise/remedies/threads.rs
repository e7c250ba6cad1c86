//! More members in each pod, up to the number of partitions.

use super::{Remedy, counts};
use crate::advise::commands::Line;
use crate::advise::proposal::Effort;
use crate::advise::situation::Situation;
use crate::scenario::settings::Client;

pub fn offer(group: &Situation<'_>) -> Option<Remedy> {
    if !group.lacks_threads_in_its_pods() || !group.is_consumer_group() || group.most_pods() == 0 {
        return None;
    }
    let run = |members: u64| {
        group
            .deploy(
                Effort::Deploy,
                format!("run {members} consumers in each pod of {}", group.name),
            )
            .set(group.key(&["concurrency"]), members)
            .note(match group.rules.client {
                Client::Kafka => format!("Start {members} consumers in each pod. With Spring:"),
                _ => format!("Start {members} consumers in each pod, each in a thread or process."),
            })
    };
    let with_spring = |members| match group.rules.client {
        Client::Kafka => {
            run(members).line(Line::property("spring.kafka.listener.concurrency", members))
        }
        _ => run(members),
    };
    let most = group.partitions().div_ceil(group.most_pods());
    Remedy::growing(
        "more-threads",
        group,
        counts(group.rules.concurrency + 1, most).map(with_spring),
    )
}
