//! What is too large is refused by its key, within a cap on memory and on processor time.

use crate::help::{Desk, refusal};

const BASE: &str = "duration = '1m'
topic.t = {}
topic.u = {}
producer.p = { topic = 't', rate = '10/s' }
group.g = { topic = 't', service = '1ms' }
";

/// Repeats `line`, with each `#` replaced by the number of the repeat.
fn many(count: usize, line: &str) -> String {
    (0..count).map(|nth| line.replace('#', &nth.to_string()) + "\n").collect()
}

/// Asserts that running `BASE`, `more` and `sets` exits 2 with these words, within the caps.
#[track_caller]
fn refuses(megabytes: u64, more: &str, sets: &[&str], words: &str) {
    let desk = Desk::with(&[("s.toml", &format!("{BASE}{more}"))]);
    let mut command = desk.capped(megabytes, "run s.toml");
    let output = command.args(sets.iter().flat_map(|set| ["--set", set])).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && message.contains(words),
        "{words}: {}\n{message}",
        output.status
    );
}

#[test]
fn a_setting_past_a_limit_is_refused_by_its_key() {
    let cases: &[(&[&str], &str)] = &[
        (&["topic.t.partitions=1e9"], "topic.t.partitions"),
        (&["topic.t.partitions=nan"], "topic.t.partitions"),
        (&["topic.t={ backlog = 1e10, segment_bytes = '1kB' }"], "topic.t.segment_bytes"),
        (
            &["topic.t={ backlog = 1e9, backlog_age = '6d', segment_time = '1ms' }"],
            "topic.t.segment_time",
        ),
        (&["duration=1e30h"], "duration"),
        (&["duration=3000d"], "step"),
        (&["step=0s"], "step"),
        (&["duration=1000d", "topic.t.partitions=100000"], "step"),
        (
            &[
                "duration=1000d",
                "step=1d",
                "topic.u={ partitions = 100000, retention_check = '1s' }",
            ],
            "topic.u.retention_check",
        ),
        (&["producer.p.rate=-1/s"], "producer.p.rate"),
        (&["producer.p={ rate = '1G/s', scale = 1e6, messages = 5 }"], "producer.p.scale"),
        (
            &["duration=30d", "producer.p.rate={ mean = '1/s', swing = '5%', period = '1ms' }"],
            "producer.p.rate",
        ),
        (&["group.g={ consumers = 90000, concurrency = 900 }"], "group.g.consumers"),
        (&["group.g={ consumers = 1000, queue.workers = 100000 }"], "group.g.queue"),
        (&["duration=1d", "producer.p.rate=100M/s"], "raise `grain`"),
        (
            &["duration=2h", "event.e={ at = '0s', set.producer.p.rate = '1G/s' }"],
            "duration: the run would move",
        ),
        (
            &[
                "duration=1d",
                "grain=1000000",
                "producer.p.rate=100M/s",
                "group.g={ service = '0s', errors.transient = '1%' }",
            ],
            "duration: the run would move",
        ),
    ];
    cases.iter().for_each(|(sets, words)| refuses(500, "", sets, words));
}

#[test]
fn a_file_past_a_limit_is_refused_by_its_key() {
    let doubling: String = (0..40)
        .map(|nth| {
            let group = format!("{{ topic = 's{nth}', service = '0s', output = 's{}' }}", nth + 1);
            format!("topic.s{nth}.backlog = 9\ngroup.a{nth} = {group}\ngroup.b{nth} = {group}\n")
        })
        .collect();
    let groups = |count| many(count, "group.g# = { topic = 't', service = '1ms' }");
    let producers =
        |count, keys: &str| many(count, &format!("producer.p# = {{ topic = 't', {keys} }}"));
    let events = many(1_000, "event.e# = { at = '1s', set.group.g.consumers = 2 }");
    for (more, words) in [
        (format!("x = {}", "[".repeat(100_000)), "s.toml:6: this is nested more than 80 deep"),
        (format!("checks = '{}'", "(".repeat(100_000)), "200 terms"),
        (format!("#{}", " ".repeat(2 << 20)), "larger than 1 MiB"),
        (many(90_000, "k#=1"), "unknown key `k0`"),
        (
            many(1_001, "topic.t# = {}")
                + "group.h = { topic = 't0', service = '1s', output = 't1' }",
            "topic: there are more than 1000",
        ),
        (
            groups(1_001) + "event.e = { at = '1s', reset = { group = 'g0', to = 'group.g1' } }",
            "group: there are more than 1000",
        ),
        (many(201, "variant.v#.seed = 1"), "200 variants"),
        (groups(300) + &events, "event: 1,000 events"),
        (groups(200) + &producers(200, "rate = '1/s'"), "pairs of a group and a producer"),
        (producers(11, "users = '1M', request_time = '1h'"), "producer.p10.users"),
        (
            producers(3, "rate = '1/s', salt = 10, keys = { zipf = 1, count = '1M' }"),
            "producer.p2.keys",
        ),
        (doubling + "topic.s40 = {}", "duration: the run would move"),
    ] {
        refuses(500, &more, &[], words);
    }
}

#[test]
fn a_run_that_would_fill_memory_ends_with_an_error() {
    let cases: &[(&[&str], &str)] = &[
        (
            &["topic.t.backlog=1G", "group.g={ service = '0s', output = 'u' }"],
            "s.toml:3: topic.u: the messages that groups send",
        ),
        (
            &[
                "topic.t.backlog=1G",
                "group.g={ service = '0s', errors = { poison = '100%', retry = 'requeue', backoff = '1h' } }",
            ],
            "group.g: the messages that wait for a retry",
        ),
        (
            &[
                "topic.t.backlog=1G",
                "downstream.d.service=9h",
                "group.g={ service = '0s', call.d = { timeout = '1us', optional = true } }",
            ],
            "downstream.d: the calls",
        ),
    ];
    cases.iter().for_each(|(sets, words)| refuses(2_500, "", sets, words));
}

#[test]
fn a_spike_counts_only_for_as_long_as_it_is_in_force() {
    let spike =
        BASE.replace("'1m'", "'300d'") + "event.up = { at = '1h', set.producer.p.rate = '100k/s'";
    assert!(refusal(&format!("{spike} }}")).contains("would move"));
    for end in [", lasts = '1m' }", " }\nevent.down = { at = '2h', set.producer.p.rate = '9/s' }"] {
        lagsim::Scenario::parse(&format!("{spike}{end}")).unwrap();
    }
}

#[test]
fn imports_and_sweeps_have_limits_too() {
    let laughs: String = (1..10)
        .map(|nth| format!("  _{nth}: &_{nth} [{}]\n", format!("*_{},", nth - 1).repeat(10)))
        .collect();
    let desk = Desk::with(&[
        ("laughs.yml", &format!("spring:\n  _0: &_0 [x]\n{laughs}")),
        ("wide.txt", &format!("TOPIC  PARTITION  LAG\nOWNER\n{}\n", "x".repeat(70_000))),
        (
            "s.toml",
            &format!("{BASE}sweep.vary.topic.t.backlog = [{}]", "'1..90000',".repeat(5_000)),
        ),
    ]);
    for (line, words) in [
        ("import laughs.yml", "too many aliases"),
        ("import wide.txt", "wide.txt"),
        ("check s.toml", "more than 100,000 values"),
    ] {
        let output = desk.capped(500, line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(words), "{line}: {message}");
    }
}

#[test]
fn a_long_run_says_so_and_names_a_way_out() {
    use std::io::BufRead;
    let desk = Desk::with(&[("s.toml", BASE)]);
    for (sets, words) in [
        ("--set duration=1d --set producer.p.rate=100k/s", "; --set grain=auto is quicker"),
        (
            "--set duration=1d --set 'event.e={at=\"1s\",set.producer.p.rate=\"100k/s\"}'",
            "--set grain=1000",
        ),
        (
            "--set duration=1d --set producer.p.rate=100k/s --set group.g.service=1us --set grain=auto",
            "; --set grain=1000",
        ),
        (
            "--set duration=1d --set topic.t.backlog=90G --set group.g.service=1us --set group.g.errors.transient=1%",
            "one by one",
        ),
        (
            "--set duration=30d --set topic.t.partitions=9000 --set topic.t.backlog=1M --set group.g.paused=true",
            "a longer `step`",
        ),
    ] {
        let mut command = desk.capped(2_500, &format!("run s.toml {sets}"));
        let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
        let note = std::io::BufReader::new(child.stderr.take().unwrap()).lines().next();
        child.kill().unwrap();
        child.wait().unwrap();
        let note = note.unwrap().unwrap();
        assert!(note.contains(words), "{note}");
    }
}

#[test]
fn what_is_at_the_limit_of_objectives_pods_and_outputs_runs_in_little_memory() {
    let objectives =
        many(50, "slo.s# = { group = 'g', within = '1s', share = '99%', window = '1s' }");
    let named_pods = many(1_000, "group.g.pod.p#.speed = '50%'");
    let base = BASE.replace(
        "group.g = { topic = 't', service = '1ms' }",
        "group.g.topic = 't'\ngroup.g.service = '1ms'",
    );
    for (more, sets) in [
        (objectives.as_str(), "--set duration=19999s"),
        (named_pods.as_str(), "--set group.g.consumers=1000 --set topic.t.partitions=1000"),
        ("", "--set group.g.client=share --set group.g.consumers=1000"),
        ("group.g.output = { u = 10000 }", ""),
    ] {
        let desk = Desk::with(&[("s.toml", &format!("{base}{more}"))]);
        let output = desk.capped(1_000, &format!("run s.toml {sets}")).output().unwrap();
        assert!(output.status.success(), "{sets}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
