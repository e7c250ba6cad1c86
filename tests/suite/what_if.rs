//! What the what-if page is told. `tests/browser/what_if.py` drives the page itself.

use serde_json::{Value, json};

use crate::help::{Desk, project};
use crate::serving::{Served, source};

const PLAIN: &str = "duration = '10m'\ntopic.t = { partitions = 4, backlog = '40k' }\ngroup.g = { topic = 't', service = '10ms' }\n";

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value}"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn comments(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| Some(line.split_once("# ")?.1)).collect()
}

/// The edits must mean what `--set` does, and keep every comment.
#[track_caller]
fn edits_as_flags_do(served: &Served, text: &str, variant: &str, edits: &[(&str, &str)]) -> bool {
    let edited = served.edit(&source(text, variant), edits);
    let desk = Desk::with(&[("before.toml", text), ("after.toml", text_of(&edited["text"]))]);
    let settings = |line: String| {
        let printed = desk.lagsim(&format!("check --json --variant {variant} {line}")).out;
        let mut settings: Value = serde_json::from_str(&printed).ok()?;
        settings.as_object_mut()?.remove("expect");
        Some(settings)
    };
    let flags = edits.iter().map(|(path, value)| {
        format!(" --set {}", shlex::try_quote(&format!("{path}={value}")).unwrap())
    });
    let by_flags = settings(format!("before.toml{}", flags.collect::<String>()));
    assert_eq!(comments(text_of(&edited["text"])), comments(text), "{edits:?}");
    // A change to the baseline can make another variant wrong, which a flag does not.
    let is_valid = list(&edited["mistakes"]).is_empty();
    assert!(
        !is_valid || settings("after.toml".to_owned()) == by_flags,
        "{edits:?}\n{}",
        text_of(&edited["text"])
    );
    is_valid
}

#[test]
fn each_control_of_each_built_in_changes_the_text_as_its_flag_would() {
    let served = Served::start(&Desk::with(&[]), "");
    let (mut tried, mut valid) = (0, 0);
    for choice in list(&served.answer(json!({ "ask": "start" }))["built_ins"]) {
        let text = text_of(&choice["source"]["text"]);
        let outline = served.edit(&choice["source"], &[]);
        assert_eq!(outline["mistakes"], json!([]), "{}", choice["title"]);
        let variants = list(&outline["form"]["variants"]);
        for variant in [&variants[0], variants.last().unwrap()].map(text_of) {
            let form = served.edit(&source(text, variant), &[])["form"].take();
            let next_stop = |control: &'_ Value| {
                let mut stops =
                    list(&control["stops"]).iter().skip_while(|stop| **stop != control["value"]);
                Some((text_of(&control["path"]).to_owned(), text_of(stops.nth(1)?).to_owned()))
            };
            let edits: Vec<_> = list(&form["controls"]).iter().filter_map(next_stop).collect();
            let edits: Vec<_> =
                edits.iter().map(|(path, value)| (path.as_str(), value.as_str())).collect();
            assert!(edits.len() >= 3, "{form}");
            tried += 1;
            valid += usize::from(edits_as_flags_do(&served, text, variant, &edits));
        }
    }
    assert!(tried >= 38 && valid * 10 >= tried * 8, "{valid} of {tried}");
}

#[test]
fn every_layout_of_toml_can_be_edited() {
    let served = Served::start(&Desk::with(&[]), "");
    let tables = "duration = '10m'\n[topic.t]\n[group.g]  # ours\ntopic = 't'\n[group.g.service]\n# measured\np50 = '5ms'\np99 = '9ms'  # tail\n";
    let curve = "producer.p.topic = 't'\nproducer.p.rate = [\n['0s', '1/s'],  # night\n['5m', '9/s'],  # day\n]\n";
    let edits = [
        ("group.g.service", "{ p50 = '6ms', p99 = '20ms' }"),
        ("group.g.queue.workers", "3"),
        ("broker.initial_rebalance_delay", "1s"),
        ("event.new.at", "3m"),
        ("event.new.set.group.g.consumers", "2"),
        ("title", "a \"b\" <c>"),
    ];
    for text in [
        format!("{PLAIN}[variant.v]\n"),
        format!("{tables}[variant.v.group.g]\nconsumers = 2  # more\n"),
        format!("{PLAIN}variant = {{ v = {{ seed = 2 }} }}\n"),
        format!("{PLAIN}variant.v.seed = 2\nevent = [{{ name = 'new', at = '1m' }}]  # one\n"),
        format!("{PLAIN}[event.new]\nat = '1m'  # one\n[variant.v]\nevent = [{{ at = '2m' }}]\n"),
        format!(
            "{PLAIN}[[event]]\nat = '1m'\n[[variant.v.event]]\nname = 'new'\nat = '2m'  # two\n"
        ),
    ] {
        for variant in ["baseline", "v"] {
            assert!(edits_as_flags_do(&served, &text, variant, &edits), "{variant} of {text}");
        }
    }
    let points = [("producer.p.rate", "[['0s', '2/s'], ['5m', '18/s']]")];
    assert!(edits_as_flags_do(&served, &format!("{PLAIN}{curve}"), "baseline", &points));
    let unnamed = format!(
        "{PLAIN}[[event]]\nat = '1m'\n[variant.u]\nevent = [{{ at = '2m' }}]\n[variant.v]\nevent = [{{ at = '3m' }}]\n"
    );
    assert!(edits_as_flags_do(
        &served,
        &unnamed,
        "v",
        &[("event.event-1.at", "5m"), ("event.event-3.at", "4m")]
    ));
}

#[test]
fn a_mistake_has_its_line_and_its_control_stays() {
    let served = Served::start(&Desk::with(&[]), "");
    let wrong = served.edit(&source(PLAIN, "baseline"), &[("group.g.consumers", "many")]);
    assert_eq!(wrong["mistakes"][0]["line"], 3);
    assert!(list(&wrong["form"]["controls"]).iter().any(|control| control["value"] == "many"));
    let broken = served.edit(&source(&PLAIN.replace("4,", "4"), "baseline"), &[]);
    assert!(broken["mistakes"][0]["line"] == 2 && broken["form"].is_null(), "{broken}");
}

#[test]
fn settings_are_found_by_kafkas_names_and_by_their_meaning() {
    let served = Served::start(&Desk::with(&[]), "");
    for (words, path) in [
        ("max.poll.interval.ms", "group.g.max_poll_interval"),
        ("Retention", "topic.t.retention"),
        ("workers", "group.g.queue.workers"),
        ("partition.assignment.strategy", "group.g.assignor"),
        ("group.instance.id", "group.g.static_membership"),
        ("enable.auto.commit", "group.g.commit"),
        ("lagThreshold", "group.g.autoscale.lag_threshold"),
        ("replicas", "group.g.consumers"),
        ("evicted", "group.g.max_poll_interval"),
    ] {
        let found = served.answer(
            json!({ "ask": "search", "source": source(PLAIN, "baseline"), "words": words }),
        );
        assert_eq!(found[0]["path"], path, "{found}");
    }
}

#[test]
fn a_later_run_is_told_against_the_pinned_one() {
    let served = Served::start(&Desk::with(&[]), "");
    let pin = served.run(&source(PLAIN, "baseline"), &Value::Null)["pin"].take();
    let edited = served.edit(&source(PLAIN, "baseline"), &[("group.g.consumers", "4")]);
    let later = served.run(&source(text_of(&edited["text"]), "baseline"), &pin);
    assert_eq!(later["differences"]["settings"], json!(["`group.g.consumers` was 1, and is 4."]));
    // 40,000 messages take 400 s at 100 a second, and 100 s at 400.
    let drain = json!(["drained at", "6.67 min", "100 s", "−5 min"]);
    assert!(
        list(&later["differences"]["figures"]["rows"]).contains(&drain),
        "{}",
        later["differences"]
    );
    assert!(text_of(&later["lag"]["svg"]).contains("pinned"));
}

#[test]
fn a_remedy_that_is_applied_does_what_the_advice_said() {
    let stuck = std::fs::read_to_string(project().join("scenarios/stuck-pod.toml")).unwrap();
    let slow = format!(
        "{PLAIN}# Kept.\nvariant = {{ 'slow one' = {{ group.g.service = '50ms', checks = 'group.g.drained_at < 10m' }} }}\n"
    );
    let desk = Desk::with(&[]);
    let served = Served::start(&desk, "");
    for (text, variant) in [(&stuck, "baseline"), (&slow, "slow one")] {
        let advice = served.answer(
            json!({ "ask": "advise", "source": source(text, variant), "terms": {}, "width": 800 }),
        );
        desk.write("s.toml", text);
        let printed = desk.json(&format!("advise s.toml --variant '{variant}' --json"));
        assert_eq!(advice["verdict"], printed["verdict"]);
        assert!(!list(&advice["remedies"]).is_empty());
        for (remedy, printed) in list(&advice["remedies"]).iter().zip(list(&printed["remedies"])) {
            let run = served.run(&remedy["source"], &Value::Null);
            assert_eq!(run["verdict"], printed["results"]["verdict"], "{remedy}");
            let kept = comments(text_of(&remedy["source"]["text"]));
            assert!(comments(text).iter().all(|comment| kept.contains(comment)));
        }
    }
}

#[test]
fn a_long_pinned_run_is_drawn_to_its_end() {
    let served = Served::start(&Desk::with(&[]), "");
    let day = PLAIN.replace("'10m'", "'24h'").replace("'10ms'", "'2s', max_poll_records = 1");
    let pin = served.run(&source(&day, "baseline"), &Value::Null)["pin"].take();
    let later = served.run(&source(PLAIN, "baseline"), &pin);
    let last = list(&later["lag"]["spots"]).last().unwrap()[2].to_string();
    assert!(last.contains("24 h") || last.contains("23.9 h"), "{last}");
}

#[test]
fn an_empty_field_leaves_the_text_as_it_was_before_the_field_was_filled() {
    let served = Served::start(&Desk::with(&[]), "");
    let tables =
        "duration = '10m'\n[topic.t]\n[group.g]\ntopic = 't'\nservice = '1ms'\n[variant.v]\n";
    for variant in ["baseline", "v"] {
        let filled = served.edit(&source(tables, variant), &[("group.g.autoscale.max", "4")]);
        let emptied = served
            .edit(&source(text_of(&filled["text"]), variant), &[("group.g.autoscale.max", "")]);
        assert_eq!(emptied["text"], tables);
    }
    let commented = tables.replace("[variant", "consumers = 3  # measured\n[variant");
    for variant in ["baseline", "v"] {
        let text =
            served.edit(&source(&commented, variant), &[("group.g.consumers", "")])["text"].take();
        assert!(text_of(&text).contains("# measured") && text_of(&text).contains("none"), "{text}");
    }
}
