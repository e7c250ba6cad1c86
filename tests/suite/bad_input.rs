//! Mistakes get their line, their key and the fix.

use crate::help::{refusal, run, summary};

const BASE: &str = r#"duration = "1m"
topic.t = { partitions = 2 }
topic.u = {}
[producer.p]
topic = "t"
rate = "10/s"
[group.g]
topic = "t"
service = "1ms"
"#;

#[test]
fn every_mistake_is_reported_in_one_go() {
    insta::assert_snapshot!(refusal(
        r#"duration = 60
checks = ["group.billing.lag < 5", "group.billing.drained_at < 30"]

[topic.orders]
partitions = 0

[producer.checkout]
topic = "order"
rate = "1.2m/s"

[group.billing]
topic = "orders"
servce = "5ms"
max.poll.records = 100
"session.timeout.ms" = 10000

[[event]]
at = "1m"
set.group.billing.assignor = "sticky"

[variant.more]
group.billing.consumer = 6
"#
    ));
}

#[test]
fn contradictions_name_both_ends() {
    for (more, words) in [
        (
            "output = 'u'\n[group.h]\ntopic = 'u'\nservice = '1ms'\noutput = 't'",
            "`group.g.output` leads from `t` to `u`, and `group.h.output`",
        ),
        (
            "[[event]]\nat = '1s'\nset.group.g.errors.dead_letter = 't'",
            "messages would return to `t`",
        ),
        ("call.db = {}", "unknown downstream `db`"),
        ("helps = 'g'", "itself a helper"),
        ("queue = { capacity = 10, pause_above = 10 }", "`pause_above` is not below `capacity`"),
        ("queue = {}\nbatch_service = '1ms'", "`batch_service`"),
        ("client = 'rocketmq'\nassignor = 'sticky'", "RocketMQ has no such setting"),
        ("autoscale = { min = 5, max = 2 }", "`min` is above `max`"),
        ("[[event]]\nname = 'a'\nat = 'event.a.at'", "waits for itself"),
        ("[[event]]\nat = '1s'\nset.topic.t.partitions = 1", "cannot remove partitions"),
        ("[[event]]\nat = '1s'\nset.group.gg.consumers = 1", "an event cannot add it"),
        ("[[event]]\nwhen = 'group.g.latency.p99 > 1s'", "known only when the run ends"),
        ("[variant.a]\nextends = 'b'\n[variant.b]\nextends = 'a'", "leads back to"),
        ("[topic.parcel.scans]\npartitions = 1", "[topic.\"parcel.scans\"]"),
        ("linger =\u{a0}'5ms'", "no-break space"),
        ("linger = “5ms”", "curly quotes"),
        ("linger = 5ms", "scenario:10: this is not TOML"),
        ("[variants.a]\nseed = 1", "did you mean `variant`?"),
    ] {
        let message = refusal(&format!("{BASE}{more}"));
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn events_that_contradict_each_other_end_the_run_with_an_error() {
    let events = "queue = { capacity = 100, pause_above = 10 }\n[[event]]\nat = '1s'\nset.group.g.queue.capacity = 20\n[[event]]\nat = '2s'\nset.group.g.queue.pause_above = 50";
    let error =
        lagsim::Scenario::parse(&format!("{BASE}{events}")).unwrap().simulate().unwrap_err();
    assert!(error.to_string().contains("under the events `event-1`, `event-2`"), "{error}");
}

#[test]
fn events_together_cannot_pass_a_limit_or_remove_partitions() {
    for (first, second, words) in [
        ("group.g.consumers = 100000", "group.g.concurrency = 1000", "members"),
        ("topic.t.partitions = 8", "topic.t.partitions = 4", "cannot remove"),
    ] {
        let text = format!(
            "{BASE}startup = '1h'\n[[event]]\nat = '1s'\nset.{first}\n[[event]]\nat = '2s'\nset.{second}"
        );
        assert!(
            lagsim::Scenario::parse(&text)
                .unwrap()
                .simulate()
                .unwrap_err()
                .to_string()
                .contains(words)
        );
    }
}

#[test]
fn what_can_have_no_effect_is_pointed_out() {
    let summary = run(BASE, &["group.g.duplicate_service=1ms", "event.late.at=2m"]).to_json();
    assert!(
        summary.contains("`group.g.duplicate_service` without `idempotent`")
            && summary.contains("ends first: `late`")
    );
}

#[test]
fn an_unknown_result_is_an_error_and_not_a_null() {
    assert!(
        run(BASE, &[])
            .value("group.g.lag.peek")
            .unwrap_err()
            .to_string()
            .contains("`group.g.lag.peak`?")
    );
}

#[test]
fn a_missing_topic_that_an_event_sets_is_an_error_and_no_panic() {
    let text = "duration = '1m'\ntopic.out = {}\ngroup.g = { topic = 't', service = '1ms', output = 'out' }\n\
        event = [{ at = '5s', set.topic.t.partitions = 6 }]";
    assert!(crate::help::refusal(text).contains("unknown topic `t`"));
}

#[test]
fn a_metric_type_gets_a_caveat_unless_the_policy_is_keda() {
    for (policy, is_idle) in [("trend", true), ("keda", false)] {
        let set = format!("group.g.autoscale={{ policy = '{policy}', metric_type = 'value' }}");
        let caveats = summary(&run(BASE, &[&set]))["caveats"].to_string();
        assert_eq!(caveats.contains("metric_type"), is_idle, "{caveats}");
    }
}
