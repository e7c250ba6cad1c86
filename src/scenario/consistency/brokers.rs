//! Replicas, and the events that fail brokers.

use super::table_check::TableCheck;
use crate::scenario::path::Path;
use crate::scenario::settings::{Fail, Settings, Topic};
use crate::units::show;

pub fn check_topic(topic: &Topic, settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    let (replicas, brokers) = (topic.replicas, settings.broker.count);
    if replicas > brokers {
        let what =
            format!("{replicas} replicas need {replicas} brokers, and `broker.count` is {brokers}");
        let fix =
            format!("add `broker.count = {replicas}` at the top of the file, or lower `replicas`");
        rules.reader.conflict(
            &rules.path("replicas"),
            &[&Path::of(&["broker", "count"])],
            what,
            fix,
        );
    }
    let what = format!(
        "the topic has {}, so {} can never be in sync as `min_insync_replicas` demands",
        show::counted(replicas as f64, "replica"),
        topic.min_insync_replicas
    );
    rules.refuse(
        topic.min_insync_replicas > replicas,
        &["min_insync_replicas", "replicas"],
        &what,
        "raise `replicas`, or lower `min_insync_replicas`",
    );
}

pub fn check_fail(fail: &Fail, settings: &Settings, rules: &mut TableCheck<'_, '_>) {
    let is_empty = fail.brokers.is_empty()
        && rules
            .reader
            .root
            .at(&rules.path("fail.brokers").0)
            .is_some_and(|list| list.items().is_empty());
    rules.refuse(
        is_empty,
        &["fail.brokers"],
        "the list names no broker",
        "list the brokers by number, as in [0]",
    );
    let count = settings.broker.count;
    if let Some(broker) = fail.brokers.iter().find(|&&broker| broker >= count) {
        let what = format!(
            "there is no broker {broker}: `broker.count` is {count}, and brokers are numbered from 0"
        );
        let fix = format!("write a number below {count}, or raise `broker.count`");
        rules.reader.conflict(
            &rules.path("fail.brokers"),
            &[&Path::of(&["broker", "count"])],
            what,
            fix,
        );
    }
}
