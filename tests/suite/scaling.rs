//! Autoscalers, against the HPA's and KEDA's rules.

use crate::help::{check, run};

/// The group is paused, so its lag does not change.
const BASE: &str = r#"
    duration = "20m"
    topic.t = { partitions = 12, backlog = "600k" }
    group.g = { topic = "t", service = "10ms", paused = true, autoscale = { min = 1, lag_threshold = 1000 } }
"#;

fn sizes(autoscale: &str, more: &[&str]) -> Vec<(f64, f64)> {
    let report =
        run(BASE, &[&[format!("group.g.autoscale={{ {autoscale} }}").as_str()], more].concat());
    let mut rows = report.series("group.g.consumers").unwrap();
    rows.dedup_by_key(|row| row.1);
    rows
}

fn last(autoscale: &str, more: &[&str]) -> f64 {
    sizes(autoscale, more).last().unwrap().1
}

#[test]
fn the_hpa_steps_up_by_its_limits() {
    assert_eq!(sizes("", &[]), [(0.0, 1.0), (1.0, 4.0), (16.0, 8.0), (31.0, 12.0)]);
    assert_eq!(
        sizes("scale_down_stabilization = '1m', sync_period = '20s'", &[]),
        [(0.0, 1.0), (1.0, 5.0), (21.0, 10.0), (41.0, 12.0)]
    );
    assert_eq!(sizes("scale_up_stabilization = '1m'", &[])[1], (61.0, 5.0));
}

#[test]
fn only_the_default_hpa_climbs_on_to_a_wish_that_has_passed() {
    // The backlog asks for twelve pods at 0 s, and is gone before the second look.
    let brief = ["event.skip={ at = '5s', reset = { group = 'g', to = 'latest' } }"];
    assert_eq!(
        sizes("", &brief),
        [(0.0, 1.0), (1.0, 4.0), (16.0, 8.0), (31.0, 12.0), (301.0, 1.0)]
    );
    for behavior in
        ["scale_down_stabilization = '5m'", "scale_up_policies = [{ pods = 4, period = '15s' }]"]
    {
        assert_eq!(sizes(behavior, &brief), [(0.0, 1.0), (1.0, 5.0), (301.0, 1.0)]);
    }
}

#[test]
fn policies_limit_the_steps_in_a_period() {
    assert_eq!(
        sizes("scale_up_policies = [{ pods = 5, period = '1m' }]", &[]),
        [(0.0, 1.0), (1.0, 6.0), (61.0, 11.0)]
    );
    let down =
        "scale_down_stabilization = '0s', scale_down_policies = [{ share = '50%', period = '2m' }]";
    assert_eq!(
        sizes(down, &["group.g.consumers=8", "topic.t.backlog=0"]),
        [(0.0, 8.0), (1.0, 4.0), (121.0, 2.0), (241.0, 1.0)]
    );
}

#[test]
fn a_long_step_does_not_stretch_the_period_and_undoing_restores_the_size() {
    assert_eq!(sizes("", &["step=10s"]), [(0.0, 1.0), (10.0, 4.0), (30.0, 8.0), (40.0, 12.0)]);
    check(
        BASE,
        &["event.off={ at = '2m', set.group.g.autoscale = 'none' }"],
        "group.g.consumers.peak 12; group.g.consumers.end 1",
    );
}

#[test]
fn kedas_options_shape_the_metric() {
    assert_eq!(last("allow_idle_consumers = true, max = 30", &[]), 30.0);
    assert_eq!(last("", &["group.g.consumers=11"]), 11.0);
    assert_eq!(last("tolerance = '1%'", &["group.g.consumers=11"]), 12.0);
    assert_eq!(last("", &["topic.t.backlog=4900"]), 5.0);
    assert_eq!(
        last("ensure_even_distribution_of_partitions = true", &["topic.t.backlog=4900"]),
        6.0
    );
    assert_eq!(
        last(
            "limit_to_partitions_with_lag = true",
            &["topic.t.backlog=[9000,9000,0,0,0,0,0,0,0,0,0,0]"]
        ),
        2.0
    );
    assert_eq!(last("exclude_persistent_lag = true", &[]), 1.0);
}

#[test]
fn keda_goes_to_zero_and_wakes() {
    let quiet = [
        "topic.t.backlog=0",
        "producer.p={ topic = 't', rate = '1/s', arrivals = 'even', start = '400s', stop = '600s' }",
    ];
    assert_eq!(sizes("min = 0", &quiet), [(0.0, 1.0), (301.0, 0.0), (421.0, 1.0)]);
    let slower = "min = 0, cooldown_period = '100s', polling_interval = '50s', activation_lag_threshold = 120";
    assert_eq!(sizes(slower, &quiet), [(0.0, 1.0), (101.0, 0.0), (551.0, 1.0)]);
}

#[test]
fn the_trend_policy_sizes_for_the_rate_and_the_lag() {
    let busy = [
        "topic.t.backlog=60k",
        "group.g={ paused = false, commit = 'record' }",
        "producer.p={ topic = 't', rate = '200/s', arrivals = 'even' }",
    ];
    // After a minute 65,000 are in excess: 200/s and 65,000 in 5 min need 4.2 pods, and a tenth more.
    assert_eq!(sizes("policy = 'trend'", &busy)[1], (61.0, 5.0));
    assert_eq!(
        sizes("policy = 'trend', window = '30s', drain_within = '100s'", &busy)[1],
        (31.0, 10.0)
    );
    check(
        BASE,
        &[&busy[..], &["group.g.autoscale.policy=trend"]].concat(),
        "group.g.consumers.end 3; group.g.lag.end 0..1000",
    );
}

#[test]
fn the_select_policy_chooses_among_the_limits() {
    let first_step = |more: &str| {
        let policies =
            "scale_up_policies = [{ pods = 2, period = '1m' }, { pods = 5, period = '1m' }]";
        sizes(&format!("{policies}{more}"), &[]).get(1).map(|row| row.1)
    };
    assert_eq!(first_step(""), Some(6.0));
    assert_eq!(first_step(", scale_up_select_policy = 'min'"), Some(3.0));
    assert_eq!(first_step(", scale_up_select_policy = 'disabled'"), None);
    let idle = ["topic.t.backlog=0", "group.g.consumers=9"];
    let policies =
        "scale_down_policies = [{ pods = 1, period = '1h' }, { pods = 3, period = '1h' }]";
    for (choice, pods) in [("max", 6.0), ("min", 8.0), ("disabled", 9.0)] {
        assert_eq!(
            last(&format!("{policies}, scale_down_select_policy = '{choice}'"), &idle),
            pods
        );
    }
}

#[test]
fn an_idle_group_goes_below_its_minimum_and_comes_back_to_it() {
    let quiet = [
        "topic.t.backlog=0",
        "group.g.consumers=3",
        "producer.p={ topic = 't', start = '10m', rate = '1/s' }",
    ];
    let counts =
        |autoscale: &str| sizes(autoscale, &quiet).iter().map(|row| row.1).collect::<Vec<_>>();
    assert_eq!(counts("min = 3"), [3.0]);
    assert_eq!(counts("min = 3, idle_replica_count = 0"), [3.0, 0.0, 3.0]);
}
