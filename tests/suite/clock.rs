//! With `starts_at`, checks and measured rows go by the clock.

use crate::help::{Desk, refusal, run};

/// The backlog falls by 100 a second: to 40,000 at 03:10, and to none at 03:16:40.
const DRAINING: &str = "duration = '20m'
starts_at = '2026-12-29 03:00:00'
topic.t.backlog = '100k'
producer.p = { topic = 't', rate = '100/s', arrivals = 'even' }
group.g = { topic = 't', service = '5ms', commit = 'record' }
";

#[test]
fn a_check_takes_a_clock_time() {
    for (deadline, is_met) in [("03:20", true), ("3:17", true), ("03:16:30", false)] {
        let check = format!("checks=group.g.drained_at < {deadline}");
        assert_eq!(run(DRAINING, &[&check]).passed(), is_met, "{deadline}");
    }
    let with = |check: &str| format!("checks = '{check}'\n{DRAINING}");
    assert!(refusal(&with("group.g.drained_at < 25:00")).contains("not a time of day"));
    assert!(refusal(&with("group.g.drained_at < 02:50")).contains("10 min before the run starts"));
    assert!(
        run(
            DRAINING,
            &["duration=23.9h", "producer.p.stop=1h", "checks=group.g.drained_at < 02:50"]
        )
        .passed()
    );
    let unclocked = with("group.g.drained_at < 03:20").replace("starts_at", "title");
    assert!(refusal(&unclocked).contains("add `starts_at`"));
}

#[test]
fn measured_rows_are_placed_by_the_clock_however_both_are_written() {
    let dated = ["2026-12-29 03:10:00", "2026-12-29 03:11:00"];
    let epoch = ["1798513800", "1798513860"];
    for (starts_at, times) in [
        ("2026-12-29 03:00", dated),
        ("03:00", dated),
        ("2026-12-29 03:00 CET", dated),
        ("2026-12-29 03:00", ["03:10", "03:11"]),
        ("2026-12-29 23:55", ["00:05", "00:06"]),
        ("2026-02-01 03:00", ["02/01/2026 03:10", "02/01/2026 03:11"]),
        ("2026-12-29 03:00 UTC", epoch),
        ("2026-12-29 04:00+01:00", epoch),
        ("2026-12-29 03:00 UTC", ["2026-12-28T22:10:00-05:00", "2026-12-28T22:11:00-05:00"]),
        ("2026-12-29 03:00+01:00", ["2026-12-29T02:10:00Z", "2026-12-29T02:11:00Z"]),
        ("2026-07-01 03:00", ["2026-07-01 03:10 CEST", "2026-07-01 03:11 CEST"]),
        ("2026-12-29 03:00", ["46385.131944444", "46385.132638889"]),
        ("2026-12-29 03:00", ["600", "660"]),
    ] {
        let rows = format!("time,lag\n{},40000\n{},34000\n", times[0], times[1]);
        let desk = Desk::with(&[("s.toml", DRAINING), ("lag.csv", &rows)]);
        let line =
            format!("run s.toml --set 'starts_at=\"{starts_at}\"' --observed lag.csv --json");
        let summary = desk.json(&line);
        assert!(summary["observed"]["error"].as_f64().unwrap() < 0.001, "{starts_at}, {times:?}");
        assert_eq!(summary["caveats"].to_string(), "[]", "{starts_at}, {times:?}");
    }
}

#[test]
fn rows_outside_the_run_and_an_assumed_zone_are_told() {
    let desk = Desk::with(&[
        ("s.toml", DRAINING),
        ("early.csv", "time,lag\n02:50,7\n03:10,40000\n03:11,34000\n"),
        ("epoch.csv", "time,lag\n1798513800,40000\n1798513860,34000\n"),
        ("late.csv", "time,lag\n2026-12-30 03:10,40000\n2026-12-30 03:11,34000\n"),
    ]);
    for (file, words) in [("early", "Only 2 of the 3 rows"), ("epoch", "names no time zone")] {
        let summary = desk.json(&format!("run s.toml --observed {file}.csv --json"));
        assert!(summary["observed"]["error"].as_f64().unwrap() < 0.001, "{file}");
        assert!(summary["caveats"].to_string().contains(words), "{file}");
    }
    desk.refuses("run s.toml --observed late.csv", "the rows go from Dec 30 03:10");
    desk.ok("run s.toml --observed late.csv --set starts_at=none");
}

#[test]
fn a_start_may_have_a_one_digit_hour() {
    let text = DRAINING.replace("2026-12-29 03:00:00", "3:00");
    for (deadline, is_met) in [("03:17", true), ("03:16", false)] {
        let check = format!("checks=group.g.drained_at < {deadline}");
        assert_eq!(run(&text, &[&check]).passed(), is_met, "{deadline}");
    }
}
