//! Remedies for the user to edit and compare. Each acts a minute in, and pays for its deploy.

use super::model::{Model, threads_of_a_member};
use super::write::{rate, time};
use crate::scenario::path::{Path, quoted};
use crate::units::rounded;

pub fn of(model: &Model) -> String {
    let group = Path::of(&["group", &model.group]);
    let name = quoted(&model.group);
    let variant = |variant: &str, risks: &str, actions: String| {
        format!(
            "\n# {risks}\n[variant.{variant}]\nevent = [{{ name = \"{variant}\", at = \"1m\", {actions} }}]\n"
        )
    };
    let at_once = match model.settings.get("static_membership") {
        Some(_) => "",
        None => r#", max_surge = 0, max_unavailable = "100%""#,
    };
    let deploy = format!("deploy = {{ group = {name}{at_once} }}");
    let mut text = "\n# Remedies of a guessed size, to edit and rank with `lagsim compare`. `lagsim advise` sizes its own.\n".to_owned();
    if let Some(pod) = model.pods.iter().find(|pod| pod.speed.value < 1.0) {
        let action = format!("deploy = {{ group = {name}, pod = {} }}", quoted(&pod.name));
        text += &variant("replace-pod", "Risk: the new pod may go the same way.", action);
    }
    let most =
        if model.is_shared() { (2 * model.members.value).min(1_000) } else { model.partitions() };
    if model.members.value < most {
        let unscaled = if model.settings.get("autoscale.policy").is_some() {
            r#", autoscale = "none""#
        } else {
            ""
        };
        let action = format!(
            "set.{group} = {{ consumers = {}{unscaled} }}",
            most.div_ceil(model.concurrency())
        );
        text += &variant("scale-out", "Risk: more load on whatever the pods call.", action);
    }
    let action =
        format!("set.{group}.service = {}, {deploy}", time(rounded(model.service.value / 2.0, 4)));
    text += &variant(
        "twice-as-fast",
        "Risk: it needs new code. The deploy also replaces any slow pod.",
        action,
    );
    let busiest = model.topics.iter().max_by(|a, b| a.rate().total_cmp(&b.rate()));
    if let Some(topic) = busiest.filter(|topic| topic.rate() > 1.0 && model.trace.is_none()) {
        let action = format!(
            "set.{}.limit = {}",
            Path::of(&["producer", &topic.name]),
            rate(rounded(topic.rate() / 2.0, 2))
        );
        text += &variant("throttle", "Risk: half of the messages are refused.", action);
    }
    if threads_of_a_member(&model.settings) > 1.0 {
        let action = format!("set.{group}.queue.workers = 64, {deploy}");
        text += &variant("worker-pool", "Risk: more load on whatever the pods call.", action);
    } else if !model.is_shared() {
        let action = format!("set.{group}.queue = {{ workers = 4, pause_above = 1000 }}, {deploy}");
        text += &variant(
            "worker-pool",
            "Risk: it needs new code, and gives up order within a partition.",
            action,
        );
        text += &format!(
            "{group}.queue = {{ workers = 1, pause_above = 0 }}  # stands in for the poll thread until then\n"
        );
        if model.settings.get("enable_auto_offset_store").is_some() {
            text += &format!("{group}.enable_auto_offset_store = \"none\"\n");
        }
    }
    text
}
