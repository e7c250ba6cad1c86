//! Seeded random scenarios, and a way to hold many of them to a property.
//!
//! `LAGSIM_CASES` runs many more; see `docs/performance.md`.

use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

pub struct Dice(rand_xoshiro::Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(SeedableRng::seed_from_u64(seed))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    /// Each order of magnitude from `low` to `high` is as likely as the next.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low.ln()..high.ln()).exp()
    }

    pub fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.below(options.len())]
    }

    /// One option from each list, a line each. An empty option leaves the key out.
    pub fn lines(&mut self, lists: &[&[&str]]) -> String {
        lists.iter().map(|options| format!("{}\n", self.pick(options))).collect()
    }
}

pub fn cases(usual: u64) -> u64 {
    std::env::var("LAGSIM_CASES").map_or(usual, |count| count.parse().unwrap())
}

fn group(dice: &mut Dice, is_safe: bool) -> String {
    let client = dice.lines(&[&[
        "assignor = 'range'",
        "assignor = 'round-robin'",
        "assignor = 'sticky'",
        "assignor = 'cooperative-sticky'",
        "assignor = 'uniform'",
        "client = 'rocketmq'",
    ]]);
    let is_kafka = !client.contains("rocketmq");
    let kafka: &[&[&str]] = &[
        &["", "static_membership = true"],
        if is_safe {
            &["", "max_poll_interval = '20s'"]
        } else {
            &["", "max_poll_interval = '2s'"]
        },
        &[
            "",
            "",
            "batch_service = '30ms'",
            "queue = { workers = 3 }",
            "queue = { workers = 2, capacity = 20, demand = true }",
            "queue = { capacity = 90, pause_above = 30 }",
        ],
    ];
    let risky: &[&[&str]] = &[
        &["", "auto_offset_reset = 'earliest'", "auto_offset_reset = 'none'"],
        &[
            "",
            "",
            "autoscale = { max = 5, cooldown_period = '5s' }",
            "autoscale = { policy = 'trend', window = '10s' }",
        ],
    ];
    client
        + &dice.lines(if is_kafka { kafka } else { &[] })
        + &dice.lines(if is_safe { &[&["auto_offset_reset = 'earliest'"]] } else { risky })
        + &dice.lines(&[
            &["consumers = 1", "consumers = 2", "consumers = 4"],
            &["", "concurrency = 2"],
            &["service = '0s'", "service = '10ms'", "service = { exponential = '20ms' }", "service = { p50 = '5ms', p99 = '100ms' }"],
            &["", "commit = 'record'", "commit = '2s'"],
            &["", "max_poll_records = 7"],
            &["", "", "linger = '200ms'", "poll_time = '3ms'"],
            &["", "", "limit = '80/s'", "limit_per_consumer = '60/s'"],
            &["", "startup = '4s'"],
            &["", "session_timeout = '6s'"],
            &["", "idempotent = true"],
            &["", "", "errors = { transient = '10%', retry = 'requeue', backoff = '1s' }", "errors = { poison = '5%', retries = 1, backoff = '10ms', dead_letter = 'out' }"],
            &["", "", "", "call.db = {}", "call.db = { timeout = '5ms', defer_to = 'out', breaker = { sliding_window_size = 5, wait_duration_in_open_state = '2s' } }"],
            &["", "", "output = 'out'"],
        ])
}

/// A safe scenario commits only finished work, keeps its messages, and calms down in time to drain.
pub fn scenario(seed: u64, is_safe: bool) -> String {
    let dice = &mut Dice::new(seed);
    let mut text = format!(
        "seed = {seed}\nduration = '{}'\ndownstream.db = {{ service = '4ms', connections = 2 }}\n",
        if is_safe { "10m" } else { "90s" }
    );
    text += &dice.lines(&[
        &["", "step = '3s'"],
        &["", "", "", "grain = 20"],
        &["topic.out.partitions = 3"],
        &["[topic.t]"],
        &["partitions = 1", "partitions = 3", "partitions = 5"],
        &["", "backlog = 400"],
    ]);
    if !is_safe {
        text += &dice.lines(&[
            &["", "retention = '10s'", "retention_bytes = '50kB'"],
            &["segment_time = '4s'\nretention_check = '5s'"],
            &["", "limit = '40/s'"],
        ]);
    }
    text += &dice.lines(&[
        &["[producer.p]\ntopic = 't'\nstop = '50s'"],
        &[
            "rate = '20/s'",
            "rate = '90/s'\narrivals = 'even'",
            "rate = [['0s', '0/s'], ['20s', '120/s'], ['30s', '5/s']]",
            "users = 5\nrequest_time = '100ms'",
        ],
        &["keys = 'random'", "keys = 'sticky'", "keys = { zipf = 1.1, count = 20 }"],
        &[
            "",
            "",
            "max_backlog = 50",
            "limit = '30/s'\nover_limit = 'wait'",
            "on_outage = 'buffer'",
        ],
        &["metadata_max_age = '7s'"],
        &["", "[producer.q]\ntopic = 't'\nrate = '5/s'\nstop = '40s'"],
        &[
            "",
            "[group.tail]\ntopic = 'out'\nservice = '1ms'",
            "[group.tail]\ntopic = ['out', 't']\ncall.db = {}",
        ],
    ]);
    text += &format!("[group.g]\ntopic = 't'\n{}", group(dice, is_safe));
    // Under a limit, a full poll outlasts a short deadline every time.
    if is_safe && (text.contains("80/s") || text.contains("60/s")) {
        text = text.replace("max_poll_interval = '20s'", "");
    }
    let mut actions = vec![
        "crash.group = 'g'",
        "crash = { group = 'g', consumers = 9 }",
        "deploy.group = 'g'",
        "set.group.g.consumers = 1",
        "set.group.g.consumers = 5",
        "set.topic.t.partitions = 6",
        "set.group.g.concurrency = 3",
    ];
    actions.extend([
        "lasts = '9s'\nset.group.g.paused = true",
        "lasts = '7s'\nset.broker.up = false",
        "lasts = '8s'\nset.group.g.consumers = 0",
        "lasts = '5s'\nset.group.g.service = '1s'",
    ]);
    if !is_safe {
        actions.extend([
            "reset = { group = 'g', to = 'latest' }",
            "reset = { group = 'g', to = 'earliest' }",
            "reset = { group = 'g', to = '5s ago' }",
            "set.group.g.commit = '3s'",
        ]);
        if text.contains("queue =") {
            actions.extend([
                "set.group.g.queue.commit_on = 'poll'",
                "set.group.g.queue.memory_limit = '15kB'",
                "set.group.g.queue.workers = 5",
            ]);
        }
        if dice.below(2) == 0 {
            text += &dice.lines(&[
                &["[group.h]\ntopic = 't'"],
                &["", "helps = 'g'"],
                &["", "start = '12s'"],
                &["start_from = 'group.g'", "start_from = 'earliest'", "start_from = 'latest'"],
                &["", "stop_at = 'snapshot'", "stop_at = 'caught-up'"],
            ]);
            text += &group(dice, is_safe);
            actions.extend([
                "reset = { group = 'g', to = 'group.h' }",
                "reset = { group = 'h', to = 'latest' }",
                "crash.group = 'h'",
            ]);
        }
    }
    for _ in 0..dice.below(7) {
        text +=
            &format!("[[event]]\nat = '{}ms'\n{}\n", dice.below(120) * 500, dice.pick(&actions));
    }
    text
}

/// Holds the scenarios of the first seeds to a property. `make` gives a seed's scenario.
pub fn for_each_case(
    usual: u64,
    make: impl Fn(u64) -> String + Sync,
    judge: impl Fn(u64, &str) + Sync,
) {
    for_each_seed(&Vec::from_iter(0..cases(usual)), make, judge);
}

/// Tries each seed. A failure lists the seeds that panic, and shows the shortest of their scenarios.
pub fn for_each_seed(
    seeds: &[u64],
    make: impl Fn(u64) -> String + Sync,
    judge: impl Fn(u64, &str) + Sync,
) {
    let fails = |&seed: &u64| {
        let (text, judge) = (make(seed), std::panic::AssertUnwindSafe(&judge));
        let panic = std::panic::catch_unwind(|| judge(seed, &text)).err()?;
        let why = panic.downcast_ref::<String>().map(String::as_str);
        let why = why.or(panic.downcast_ref::<&str>().copied()).unwrap_or("");
        Some((seed, format!("{why}\n{text}")))
    };
    let (seeds, reports): (Vec<_>, Vec<_>) = seeds.par_iter().filter_map(fails).unzip();
    if let Some(shortest) = reports.iter().min_by_key(|text| text.len()) {
        let lines: Vec<_> = shortest.lines().filter(|line| !line.is_empty()).collect();
        panic!("the seeds {seeds:?} fail, such as:\n{}", lines.join("\n"));
    }
}

/// Such a scenario, with other clients, pods that differ, a broker that costs time, objectives and prices. Each setting that
/// the scenario's others rule out is left out.
pub fn with_more_of_the_model(seed: u64, is_safe: bool) -> String {
    let dice = &mut Dice::new(!seed);
    let mut text = scenario(seed, is_safe);
    let client = dice.pick(&["", "client = 'librdkafka'", "client = 'share'"]);
    if !client.is_empty() && !text.contains("rocketmq") {
        let is_foreign = |line: &&str| {
            let keys = [
                "assignor",
                "static_",
                "session_",
                "commit",
                "queue",
                "linger",
                "errors = { transient",
            ];
            client.contains("share") && keys.iter().any(|key| line.starts_with(key))
                || line.contains("set.group.g.commit")
                || line.contains("set.group.g.queue")
        };
        let kept: String =
            text.lines().filter(|line| !is_foreign(line)).flat_map(|line| [line, "\n"]).collect();
        let changed = kept.replace("[group.g]\n", &format!("[group.g]\n{client}\n"));
        if lagsim::Scenario::parse(&changed).is_ok() {
            text = changed;
        }
    }
    let mut additions = vec![
        ("[group.g]\n", "fetch_time = '30ms'\n"),
        ("[group.g]\n", "fetch_min_bytes = '9kB'\n"),
        ("[group.g]\n", "commit_time = '2ms'\n"),
        ("[group.g]\n", "quota = '60kB/s'\n"),
        ("[group.g]\n", "pod.a.speed = '70%'\n"),
        ("[group.g]\n", "pod.a.partitions = [0]\n"),
        ("[group.g]\n", "output = { out = 1.5 }\n"),
        ("[group.g]\n", "queued_min_messages = 40\n"),
        ("[group.g]\n", "partition_max_record_locks = 100\n"),
        ("[topic.t]\n", "cold_after = '5s'\ncold_read_rate = '200kB/s'\n"),
        ("queue = { ", "order = 'key', "),
        ("queue = { ", "order = 'partition', "),
        ("deploy.group = 'g'\n", "deploy.max_surge = 1\n"),
        ("deploy.group = 'g'\n", "deploy.max_unavailable = 2\n"),
        ("crash.group = 'g'\n", "crash.pod = 'a'\n"),
        ("[topic.t]\n", "price = '1/h'\n"),
        ("[group.g]\n", "price = '36/h'\n"),
        ("topic.out.partitions = 3\n", "broker.initial_rebalance_delay = '1s'\n"),
        (
            "topic.out.partitions = 3\n",
            "slo.s = { group = 'g', within = '2s', share = '90%', window = '10s' }\n",
        ),
        (
            "topic.out.partitions = 3\n",
            "slo.whole = { group = 'tail', within = '300ms', share = '99%' }\n",
        ),
    ];
    if is_safe {
        text = text.replace("librdkafka'\n", "librdkafka'\nenable_auto_offset_store = false\n");
        if lagsim::Scenario::parse(&text).is_err() {
            text = text.replace("enable_auto_offset_store = false\n", "");
        }
    } else {
        additions.extend([
            ("[group.g]\n", "termination_grace = '700ms'\n"),
            ("[group.g]\n", "record_lock_duration = '400ms'\n"),
            ("[group.g]\n", "errors = { transient = '30%', retry = 'requeue' }\n"),
            ("[group.g]\n", "pod.a.speed = '0%'\n"),
            ("[group.g]\n", "enable_auto_offset_store = false\n"),
        ]);
    }
    // Each pause drops what librdkafka has fetched, so with slow fetches it may never catch up.
    if is_safe && text.contains("librdkafka") && text.contains("pause_above") {
        additions.retain(|(_, addition)| !addition.contains("quota") && !addition.contains("cold"));
    }
    for (after, addition) in additions {
        let changed = text.replacen(after, &format!("{after}{addition}"), 1);
        if dice.below(3) == 0 && lagsim::Scenario::parse(&changed).is_ok() {
            text = changed;
        }
    }
    if text.contains("slo.s") {
        text +=
            "[[event]]\nname = 'page'\nwhen = 'group.g.lag > 60'\nrepeat = true\nwarns_of = 's'\n";
    }
    let text = text.replace("grain = 20", dice.pick(&["grain = 20", "grain = 'auto'"]));
    format!("{}\n{text}", dice.pick(&["", "phases = 'random'"]))
}

/// A random scenario on three brokers, with faults. In a safe scenario, each fault is over in time for the group to drain.
pub fn with_faults(seed: u64, is_safe: bool) -> String {
    let dice = &mut Dice::new(seed.rotate_left(32) ^ 0xfa17);
    let make = if dice.below(2) == 0 { scenario } else { with_more_of_the_model };
    let mut text = format!("broker.count = 3\n{}", make(seed, is_safe));
    let replicas = dice.pick(&[
        "",
        "replicas = 2\n",
        "replicas = 3\n",
        "replicas = 3\nmin_insync_replicas = 2\n",
    ]);
    let mut additions = vec![
        ("[topic.t]\n", replicas),
        ("[topic.t]\n", "replicas = 3\nmin_insync_replicas = 2\n"),
        ("[producer.p]\n", "acks = 1\n"),
        ("[producer.p]\n", "delivery_timeout = '5s'\n"),
        ("[producer.p]\n", "buffer_memory = '40kB'\nmax_block = '3s'\n"),
        ("[group.g]\n", "cpu = '4ms'\ncpu_limit = '300m'\n"),
        ("[group.g]\n", "restore_time = '4s'\n"),
        ("[group.g]\n", "pod.a.service = '15ms'\n"),
        ("crash.group = 'g'\n", "crash.down_for = '11s'\n"),
    ];
    let mut actions = vec![
        "fail = { brokers = [0], down_for = '15s' }",
        "fail = { brokers = [1], how = 'stop', down_for = '6s' }",
        "fail = { brokers = [0], how = 'hang', down_for = '35s' }",
        "fail = { brokers = [2], how = 'hang', down_for = '3s' }",
        "fail = { brokers = [0, 1], down_for = '20s' }",
        "fail = { brokers = [0, 1, 2], how = 'stop', down_for = '5s' }",
        "lasts = '9s'\nset.group.g.stuck_on = ['t/0']",
        "lasts = '6s'\nset.group.g.pod.a.stalled = ['t/0']",
        "crash = { group = 'g', consumers = 2, down_for = '7s' }",
    ];
    if !is_safe {
        additions.extend([
            ("[group.g]\n", "stuck_on = ['t/0']\n"),
            ("[group.g]\n", "pod.a.stalled = ['t/0']\n"),
            ("[group.g]\n", "memory_limit = '150kB'\n"),
            ("[group.g]\n", "errors = { poison = '0.1%', retry = 'crash' }\n"),
        ]);
        actions.extend([
            "fail.brokers = [2]",
            "crash = { group = 'g', down_for = 'forever' }",
            "reset = { group = 'g', partitions = ['t/0'], to = '+1' }",
            "reset = { group = 'g', partitions = ['t/0'], to = '-30' }",
            "reset = { group = 'g', to = '+25' }",
        ]);
    }
    let keep_if_valid = |text: &mut String, changed: String| {
        if lagsim::Scenario::parse(&changed).is_ok() {
            *text = changed;
        }
    };
    for (after, addition) in additions {
        let changed = text.replacen(after, &format!("{after}{addition}"), 1);
        if dice.below(3) == 0 {
            keep_if_valid(&mut text, changed);
        }
    }
    // On a third of a core, a full poll can outlast a short deadline every time.
    if is_safe && text.contains("cpu_limit") {
        text = text.replace("max_poll_interval = '20s'", "");
    }
    for _ in 0..=dice.below(4) {
        let changed = format!(
            "{text}[[event]]\nat = '{}ms'\n{}\n",
            dice.below(120) * 500,
            dice.pick(&actions)
        );
        keep_if_valid(&mut text, changed);
    }
    text
}
