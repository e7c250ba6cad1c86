//! Objectives, the alerts that warn of them, and what a run costs.

use crate::help::{Desk, check, claim, refusal, run, summary, value};

/// The group does 200 messages a second, and gets 100.
const ONE_STAGE: &str = r#"
    duration = "10m"
    slo.s = { group = "g", within = "30s", window = "1m" }
    topic.t = {}
    producer.p = { topic = "t", rate = "100/s", arrivals = "even" }
    group.g = { topic = "t", service = "5ms", max_poll_records = 1, commit = "record" }
"#;

/// `last` gets three messages for each of `first`'s, and 100 a second of its own.
const TWO_STAGES: &str = r#"
    duration = "10m"
    slo.s = { group = "last", within = "30s" }
    topic = { a = {}, b = {} }
    producer.p = { topic = "a", rate = "100/s", arrivals = "even" }
    producer.q = { topic = "b", rate = "100/s", arrivals = "even" }
    group.first = { topic = "a", service = "1ms", output = { b = 3 } }
    group.last = { topic = "b", service = "100us" }
"#;

const PAUSE: &str = "event.pause={ at = '2m', lasts = '1m', set.group.g.paused = true }";

#[test]
fn a_message_is_late_in_the_window_in_which_it_was_sent() {
    check(
        ONE_STAGE,
        &[],
        "slo.s.share 1; slo.s.worst 1; slo.s.breaches 0; slo.s.first_breach_at null",
    );
    // A message sent x s into the pause waits 60 - x/2 s, so all messages of that minute are late, and no later one is.
    check(
        ONE_STAGE,
        &[PAUSE],
        "slo.s.share 0.8947 0.1%; slo.s.worst 0..0.001; slo.s.breaches 1; slo.s.first_breach_at 120",
    );
    check(ONE_STAGE, &[PAUSE, "slo.s.within=45s"], "slo.s.worst 0.5 0.1%");
    check(ONE_STAGE, &[PAUSE, "slo.s.within=45s", "slo.s.share=49%"], "slo.s.breaches 0");
    check(ONE_STAGE, &[PAUSE, "slo.s.from=150s"], "slo.s.share 0.9286 0.1%");
    check(
        ONE_STAGE,
        &["topic.t.backlog=1k", "topic.t.backlog_age=1h"],
        "slo.s.first_breach_at 0; slo.s.breaches 1",
    );
}

#[test]
fn grain_does_not_change_who_is_late() {
    for grain in ["grain=auto", "grain=100"] {
        let sets = [
            PAUSE,
            grain,
            "group.g.max_poll_records=500",
            "group.g.commit=batch",
            "slo.s.within=45s",
        ];
        check(ONE_STAGE, &sets, "slo.s.worst 0.5 3%; slo.s.breaches 1");
    }
}

#[test]
fn lost_and_skipped_messages_are_late_however_long_ago_that_was() {
    // The reset passes over the 10 s of the pause, which are a sixth of their window.
    let events = [
        "event.pause={ at = '2m', lasts = '10s', set.group.g.paused = true }",
        "event.skip={ at = '130s', reset = { group = 'g', to = 'latest' } }",
    ];
    check(
        ONE_STAGE,
        &events,
        "group.g.lost 1000 0.2%; slo.s.worst 0.8333 0.1%; slo.s.first_breach_at 120; slo.s.breaches 1",
    );
    check(ONE_STAGE, &["group.g.errors={ poison = '10%', retries = 0 }"], "slo.s.share 0.9 1%");
}

#[test]
fn a_helper_finishes_for_the_group() {
    let sets = [
        "group.h={ topic = 't', service = '5ms', helps = 'g' }",
        "event.pause={ at = '2m', set.group.g.paused = true }",
    ];
    check(ONE_STAGE, &sets, "slo.s.share 1");
}

#[test]
fn what_an_earlier_stage_holds_up_or_drops_is_late_as_often_as_it_would_have_come() {
    // From 270 s to 570 s, three quarters of the messages never come.
    let stop = "event.stop={ at = '270s', set.group.first.consumers = 0 }";
    check(TWO_STAGES, &[stop], "slo.s.share 0.6053 0.2%");
    check(
        TWO_STAGES,
        &[stop, "slo.s.window=1m"],
        "slo.s.worst 0.25 0.2%; slo.s.first_breach_at 240",
    );
    check(
        TWO_STAGES,
        &["group.first.errors={ poison = '20%', retries = 0 }"],
        "slo.s.share 0.85 1%",
    );
    // Each stage takes 20 s, so one stage is within the objective and two are not.
    let slow = [
        "group.first.linger=20s",
        "group.first.max_poll_records=1M",
        "group.first.max_partition_fetch_bytes=1GB",
        "group.first.batch_service=1ms",
        "group.first.service=0s",
        "slo.s.within=10s",
    ];
    check(TWO_STAGES, &slow, "slo.s.share 0.625 3%");
}

#[test]
fn an_objective_is_a_check_for_run_junit_when_and_advise() {
    let desk = Desk::with(&[("s.toml", ONE_STAGE)]);
    let done = desk.lagsim("run s.toml --set group.g.service=12ms --junit j.xml");
    assert!(done.code == 1 && done.out.contains("the objective s is missed"), "{}", done.out);
    assert!(desk.read("j.xml").contains("name=\"slo.s.worst &gt;= 99%\"><failure"));
    // The first message of the pause is late at 150 s.
    check(ONE_STAGE, &[PAUSE, "event.page.when=slo.s.breaches > 0"], "event.page.at 150..151");

    let advice = desk.json("advise s.toml --set group.g.service=12ms --out a --json");
    let name = advice["remedies"][0]["name"].as_str().unwrap();
    assert_eq!(
        desk.json(&format!("run a/advice.toml --variant {name} --json"))["slo"]["s"]["breaches"],
        0
    );
}

#[test]
fn an_objective_with_nothing_to_judge_fails() {
    let report = run(ONE_STAGE, &["producer.p.rate=0/s"]);
    assert!(!report.passed() && value(&report, "slo.s.share").is_nan());
}

#[test]
fn alerts_are_scored_by_lead_false_alarms_and_misses() {
    let alert =
        |when: &str| format!("event.page={{ when = '{when}', repeat = true, warns_of = 's' }}");
    // The first late message is sent at 120 s and is late at 150 s. The backlog grows by 100 a second.
    check(
        ONE_STAGE,
        &[PAUSE, &alert("group.g.backlog > 1k")],
        "event.page.lead 19..20; event.page.false_alarms 0; event.page.misses 0",
    );
    check(
        ONE_STAGE,
        &[PAUSE, &alert("group.g.backlog > 5k")],
        "event.page.lead -21..-20; event.page.misses 0",
    );
    check(
        ONE_STAGE,
        &[PAUSE, &alert("group.g.backlog > 7k")],
        "event.page.lead null; event.page.misses 1",
    );
    let blip = "event.blip={ at = ['6m', '8m'], lasts = '15s', set.group.g.paused = true }";
    check(
        ONE_STAGE,
        &[PAUSE, blip, &alert("group.g.backlog > 1k")],
        "event.page.false_alarms 2; event.page.misses 0",
    );

    let desk = Desk::with(&[("s.toml", ONE_STAGE)]);
    let thresholds =
        "group.g.backlog > 1k,group.g.backlog > 2k,group.g.backlog > 5k,group.g.backlog > 7k";
    let page = alert("group.g.backlog > 1k");
    let ranking = desk.json(&format!(r#"sweep s.toml --set "{PAUSE}" --set "{blip}" --set "{page}" --vary "event.page.when={thresholds}" --json"#));
    assert!(
        ranking["verdict"].as_str().unwrap().contains("group.g.backlog > 2k warns best"),
        "{ranking}"
    );
    assert_eq!(
        (&ranking["ranking"][2]["false_alarms"], &ranking["ranking"][3]["misses"]),
        (&2.into(), &1.into())
    );
}

#[test]
fn pods_partitions_and_connections_are_paid_for_while_they_exist() {
    let priced = [
        "group.g.price=6/h",
        "topic.t.price=14.4/d",
        "downstream.d={ service = '1ms', connections = 2, price = '730/month' }",
    ];
    check(ONE_STAGE, &priced, "cost.per_hour 8.6 0.001%; cost.total 1.43333 0.001%");
    let grow = "event.grow={ at = '5m', set = { group.g.consumers = 3, topic.t.partitions = 3, downstream.d.connections = 4 } }";
    check(ONE_STAGE, &[&priced[..], &[grow]].concat(), "cost.per_hour 16.2 0.001%");
    assert!(summary(&run(ONE_STAGE, &[])).get("cost").is_none());

    let desk = Desk::with(&[("s.toml", ONE_STAGE)]);
    assert!(
        desk.ok("run s.toml --set group.g.price=6/h --set currency=EUR")
            .contains("at 6.00 EUR an hour")
    );
    assert!(
        desk.ok("run s.toml --set group.g.price=6/h --set currency=£").contains("at £6.00 an hour")
    );
}

#[test]
fn mistakes_in_objectives_and_prices_get_their_fix() {
    for (from, to, words) in [
        (r#"group = "g""#, r#"group = "billing""#, "unknown group `billing`"),
        (r#""1m""#, r#""11m""#, "longer than the run"),
        (r#""1m""#, r#""10ms""#, "lengthen it"),
        (r#""30s""#, r#""10m""#, "old enough to judge"),
        (r#""1m""#, r#""1m", share = 99"#, r#"write "99%""#),
        ("topic.t = {}", r#"topic.t.price = "$5""#, "like \"0.05/h\""),
        (
            "topic.t = {}",
            "topic.t = {}\ndownstream.d = { service = '1ms', price = '1/h' }",
            "give `connections` a number",
        ),
        ("topic.t = {}", "topic.t = {}\nchecks = 'cost.total < 1'", "nothing has a price"),
        ("topic.t = {}", "topic.t = {}\nevent.e = { at = '1s', warns_of = 's' }", "without `when`"),
        (
            "topic.t = {}",
            "topic.t = {}\nevent.e.at = '1s'\nchecks = 'event.e.misses == 0'",
            "give the event `warns_of`",
        ),
        ("topic.t = {}", "topic.t = {}\nstarts_at = '9 am'", "24-hour clock"),
    ] {
        let message = refusal(&ONE_STAGE.replace(from, to));
        assert!(message.contains(words), "{message}");
    }
}

/// A spike from 10m to 11m leaves 6,000 waiting, which takes 2 minutes to work off.
const SPIKE: &str = "duration = '1h'
starts_at = '23:55'
topic.t = {}
producer.p = { topic = 't', rate = '50/s', arrivals = 'even' }
group.g = { topic = 't', service = '10ms' }
slo.fresh = { group = 'g', within = '20s', share = '99%', window = '5m' }
event.spike = { at = '00:05', lasts = '1m', set.producer.p.rate = '200/s' }
event.page = { when = 'group.g.lag > 1000', repeat = true, warns_of = 'fresh' }
";

#[test]
fn an_alert_that_is_always_on_is_a_false_alarm() {
    check(SPIKE, &[], "event.page.false_alarms 0; event.page.misses 0");
    check(
        SPIKE,
        &["event.page.when=group.g.lag >= 0"],
        "event.page.false_alarms 1; event.page.misses 0",
    );
}

#[test]
fn a_moment_may_be_a_clock_time_and_an_episode_is_told_by_its_own_length() {
    let report = run(SPIKE, &[]);
    claim(&report, "event.spike.at 600; group.g.drained_at 780 1%");
    let verdict = summary(&report)["verdict"].to_string();
    assert!(
        verdict.contains("has drained by 00:08") && verdict.contains(", after 2.9"),
        "{verdict}"
    );
    let without_a_clock = refusal(&SPIKE.replace("starts_at = '23:55'", ""));
    assert!(without_a_clock.contains("add `starts_at`"), "{without_a_clock}");
}
