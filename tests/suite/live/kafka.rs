//! Tests of `--bootstrap-server` against mock brokers.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use kafka_protocol::messages::ApiKey;
use serde_json::Value;

use super::broker::{Mock, World};
use crate::help::{Desk, Done};
use crate::random::{Dice, cases};

fn on(mock: &Mock, desk: &Desk, line: &str) -> Done {
    desk.lagsim(&format!("{line} --bootstrap-server {}", mock.address()))
}

fn twisted(
    twist: impl Fn(i32, ApiKey, Vec<u8>) -> Option<Vec<u8>> + Send + Sync + 'static,
) -> World {
    World { twist: Some(Box::new(twist)), ..World::default() }
}

fn json(done: &Done) -> Value {
    serde_json::from_str(&done.out).unwrap_or_else(|_| panic!("{}", done.err))
}

/// The recording, with each sample a minute after the one before.
fn stretched(desk: &Desk) {
    let mut recording: Value = serde_json::from_str(&desk.read("r.json")).unwrap();
    for (nth, sample) in recording["samples"].as_array_mut().unwrap().iter_mut().enumerate() {
        sample["time"] = (1.8e9 + 60.0 * nth as f64).into();
    }
    desk.write("r.json", recording.to_string());
}

#[test]
fn lag_age_and_loss_are_read_from_old_and_new_brokers_and_the_saved_file_says_the_same() {
    for is_old in [false, true] {
        let (mock, desk) =
            (Mock::start(World { is_old, idle_groups: 2, ..World::default() }), Desk::with(&[]));
        let done = on(&mock, &desk, "status --for 0.2s --save r.json --json");
        assert!(done.err.contains("g is 7,500 messages behind, with 2 members"), "{}", done.err);
        assert_eq!(json(&done), json(&desk.lagsim("status r.json --json")));
        assert!(!desk.read("r.json").contains("S3CRET"));
        stretched(&desk);
        let group = &json(&desk.lagsim("status r.json --json"))["groups"][0];
        let [age, loses_in] = ["age", "loses_in"].map(|key| group[key].as_f64().unwrap());
        assert!(group["lag"] == 7_500 && group["state"] == "stuck", "{group}");
        // The oldest unread message is in the middle of an hour's log, and retention is two hours.
        assert!(
            (1_780.0..1_900.0).contains(&age) && (age + loses_in - 7_200.0).abs() < 1.0,
            "{group}"
        );
    }
}

#[test]
fn a_scenario_gets_what_no_paste_has() {
    let (mock, desk) = (Mock::start(World::default()), Desk::with(&[]));
    desk.write("s.toml", on(&mock, &desk, "import --for 0.2s").out);
    let text = desk.read("s.toml");
    for line in [
        "message_size = \"200B\"",
        "replicas = 2",
        "min_insync_replicas = 2",
        "retention = \"2h\"",
        "\"cooperative-sticky\"",
        "timestamp",
        "got 5.5",
    ] {
        assert!(text.contains(line), "{line} is not in\n{text}");
    }
    desk.ok("check s.toml");
}

#[test]
fn a_sample_takes_the_same_few_requests_for_any_number_of_groups() {
    let count = |idle_groups| {
        let mock = Mock::start(World { idle_groups, ..World::default() });
        on(&mock, &Desk::with(&[]), "status --for 0s");
        let requests = mock.requests.lock().unwrap();
        requests.iter().filter(|request| request.0 == 0).count()
    };
    // The connections and the sample take 11 requests, and the ages take at most 12 rounds.
    assert!([count(1), count(500)].iter().all(|&count| count <= 23));
}

#[test]
fn an_open_transaction_is_named_and_gets_no_remedy() {
    let (mock, desk) =
        (Mock::start(World { has_an_open_transaction: true, ..World::default() }), Desk::with(&[]));
    on(&mock, &desk, "status --for 0.2s --save r.json");
    stretched(&desk);
    assert!(
        desk.lagsim("status r.json").out.contains("an open transaction holds t/0 at offset 5000")
    );
    let advice = json(&desk.lagsim("advise r.json --allow loss --json"));
    assert!(
        advice["remedies"] == serde_json::json!([])
            && advice.to_string().contains("open transaction"),
        "{advice}"
    );
}

#[test]
fn what_an_acl_refuses_is_left_out_with_a_note() {
    let mock = Mock::start(World { refuses_configs: true, ..World::default() });
    let status = json(&on(&mock, &Desk::with(&[]), "status --for 0s --json"));
    assert!(
        status["groups"][0]["lag"] == 7_500
            && status["notes"].to_string().contains("DescribeConfigs"),
        "{status}"
    );
}

#[test]
fn a_missing_broker_is_named_and_is_no_all_clear() {
    let mock = Mock::start(World {
        idle_groups: 1,
        ..twisted(|id, key, answer| (id == 0 || key == ApiKey::ApiVersions).then_some(answer))
    });
    let done = on(&mock, &Desk::with(&[]), "status --group idle-0 --for 0s");
    assert!(done.code == 1 && done.out.contains("broker 1 at"), "{}{}", done.out, done.err);
}

#[test]
fn a_cluster_that_dies_leaves_the_samples_before() {
    let listings = AtomicUsize::new(0);
    let mock = Mock::start(twisted(move |_, key, answer| {
        (listings.fetch_add(usize::from(key == ApiKey::ListGroups), Ordering::SeqCst) < 3)
            .then_some(answer)
    }));
    let done = on(&mock, &Desk::with(&[]), "status --for 1h --interval 0.1s --json");
    let status = json(&done);
    assert!(
        done.code == 1
            && status["groups"][0]["lag"] == 7_500
            && status["notes"].to_string().contains("stopped answering"),
        "{status}"
    );
}

#[test]
fn each_failure_names_its_cause() {
    let desk = Desk::with(&[("quick", "request.timeout.ms=300"), ("there", "")]);
    let line = |world, flags: &str| {
        format!("status --for 0s {flags} --bootstrap-server {}", Mock::start(world).address())
    };
    desk.refuses(
        &line(twisted(|_, _, _| Some(Vec::new())), "--command-config quick"),
        "did not answer within 300 ms",
    );
    desk.refuses(
        &line(twisted(|_, _, _| Some(b"\x15\x03\x03\x00\x02\x02\x50".to_vec())), ""),
        "speaks TLS",
    );
    desk.refuses(
        &line(twisted(|_, _, _| Some(b"HTTP/1.1 400 Bad Request".to_vec())), ""),
        "not Kafka's protocol",
    );
    desk.refuses(
        &line(twisted(|_, key, answer| (key == ApiKey::ApiVersions).then_some(answer)), ""),
        "needs SASL",
    );
    desk.refuses(
        &line(World { idle_groups: 1, ..World::default() }, "--group idle-1"),
        "did you mean `idle-0`?",
    );
    desk.refuses(&line(World::default(), "--save there"), "will not replace it");
    desk.refuses(&line(World::default(), "missing.yaml"), "cannot read the file");
    desk.refuses(
        &line(World { idle_groups: 1, ..World::default() }, "").replace("status", "import"),
        "there are 2 groups",
    );
    desk.refuses("status --bootstrap-server kafka", "HOST:PORT");
    desk.refuses("status --bootstrap-server 127.0.0.1:0", "cannot reach the broker at 127.0.0.1:0");
    desk.refuses("status there --save new", "no live source");
}

#[test]
fn a_mistake_in_the_client_properties_repeats_no_secret() {
    let jaas = "sasl.jaas.config=a.B required user='me' password='S3CRET';";
    for (properties, flags, words) in [
        ("security.protocol=S3CRET", "", "unknown value"),
        (
            "security.protocol=SASL_SSL\nssl.truststore.certificates=S3CRET",
            "",
            "holds no certificate",
        ),
        (
            "security.protocol=SSL\nssl.truststore.location=none.jks",
            "",
            "cannot read the store none.jks",
        ),
        ("security.protocol=SASL_PLAINTEXT", "", "GSSAPI"),
        ("security.protocol=sasl_plaintext \nsasl.mechanism=PLAIN", "", "lacks a user name"),
        ("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER", "", "add --token-command"),
        ("", "--token-command 'echo S3CRET'", "only under SASL"),
        ("ssl.key.password=\\uS3CRET", "", "line 1"),
    ] {
        let desk = Desk::with(&[("c", &format!("{properties}\n{jaas}"))]);
        let done = desk
            .lagsim(&format!("status --bootstrap-server 127.0.0.1:0 --command-config c {flags}"));
        assert!(
            done.code == 2 && done.err.contains(words) && !done.err.contains("S3CRET"),
            "{}",
            done.err
        );
    }
}

#[test]
fn no_garbled_answer_crashes_the_command() {
    for seed in 0..cases(40) {
        let mut dice = Dice::new(seed);
        let (skipped, is_old) = (dice.below(16), dice.below(2) == 0);
        let state = Mutex::new((dice, 0));
        let twist = move |_, _, mut answer: Vec<u8>| {
            let (dice, count) = &mut *state.lock().unwrap();
            *count += 1;
            let at = 8 + dice.below(answer.len() - 8);
            let garbage =
                [[0xff, 0xff, 0xff, 0xff, 0x0f], [0x7f, 0xff, 0xff, 0xff, 0xff]][dice.below(2)];
            answer[at..]
                .iter_mut()
                .zip(garbage)
                .filter(|_| *count == skipped + 1)
                .for_each(|(byte, garbage)| *byte = garbage);
            Some(answer)
        };
        let desk = Desk::with(&[("quick", "request.timeout.ms=300")]);
        // A garbled port would send lagsim elsewhere, so the answers that name the brokers are left whole.
        let world =
            twisted(
                move |id, key, answer| {
                    if key == ApiKey::Metadata { Some(answer) } else { twist(id, key, answer) }
                },
            );
        let done = on(
            &Mock::start(World { is_old, ..world }),
            &desk,
            "import --for 0s --command-config quick",
        );
        assert!([0, 2].contains(&done.code), "seed {seed}: {}", done.err);
    }
}

#[test]
fn a_watch_prints_each_sample() {
    let done =
        on(&Mock::start(World::default()), &Desk::with(&[]), "status --watch --for 0.2s --json");
    let lags: Vec<_> = done
        .out
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["groups"][0]["lag"].take())
        .collect();
    assert!(lags.len() >= 3 && lags.iter().all(|lag| lag == 7_500), "{}{}", done.out, done.err);
}

#[test]
fn a_real_recording_of_twenty_seconds_shows_a_stuck_record_and_no_slow_pod() {
    let desk = Desk::with(&[("r.json", include_str!("../../stored/format-1/recording.json"))]);
    assert!(desk.lagsim("status r.json").out.contains("stuck-record/1 stands at offset 70"));
    let scenario = desk.ok("import r.json --service 20ms");
    assert!(scenario.contains("stuck-record/1@70") && !scenario.contains("speed"), "{scenario}");
}
