//! `--prometheus`, against a mock with kafka_exporter's series: 100 messages a second come in, and lag stays at 50.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::help::Desk;

const RANGE: &str = "--from '2026-12-01 00:00 UTC' --to 2026-12-16T01:00+01:00";

/// The status and the body for a request's head and form.
fn answer(head: &str, form: &str) -> (u16, Value) {
    let field = |name: &str| {
        form.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap()
    };
    if head.starts_with("GET /login")
        && !(head.contains("Bearer S3CRET") && head.contains("x-scope-orgid: shop"))
    {
        return (401, json!("no"));
    }
    if head.starts_with("GET /elsewhere") {
        return (302, json!("moved"));
    }
    if head.starts_with("GET") {
        let values =
            if head.contains("__name__/values") { "kafka_consumergroup_lag" } else { "billing" };
        return (
            200,
            json!({ "data": Vec::from_iter((!head.starts_with("GET /empty")).then_some(values)) }),
        );
    }
    let [start, end, step] =
        ["start", "end", "step"].map(|name| field(name).parse::<u64>().unwrap());
    if (end - start) / step > 11_000 {
        return (400, json!({ "error": "exceeded maximum resolution of 11,000 points" }));
    }
    let name = field("query").split('%').next().unwrap();
    let (labels, value): (_, fn(u64) -> u64) = match name {
        _ if field("query").contains("bilting") => {
            return (200, json!({ "data": { "result": [] } }));
        }
        "kafka_consumergroup_lag" => (json!({ "consumergroup": "billing" }), |_| 50),
        "kafka_topic_partition_current_offset" => (json!({}), |time| 100 * time),
        _ => return (200, json!({ "data": { "result": [] }, "warnings": ["a store is down"] })),
    };
    let mut metric = json!({ "__name__": name, "topic": "t", "partition": "0" });
    metric.as_object_mut().unwrap().extend(labels.as_object().unwrap().clone());
    let values: Vec<_> = (start..=end)
        .step_by(step as usize)
        .map(|time| json!([time, value(time).to_string()]))
        .collect();
    (200, json!({ "data": { "result": [{ "metric": metric, "values": values }] } }))
}

fn serve(mut stream: TcpStream) {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let (status, body) = answer(
        &head.join("\n"),
        &std::io::read_to_string(reader.take(length.unwrap_or(0))).unwrap(),
    );
    let body = body.to_string();
    let head = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\nlocation: /\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all((head + &body).as_bytes()).unwrap();
}

fn url() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().flatten().for_each(serve));
    url
}

#[test]
fn a_long_stretch_comes_in_pages_with_each_point_once_and_with_the_warnings() {
    let desk = Desk::with(&[]);
    let scenario = desk.ok(&format!("import --prometheus {} {RANGE} --save p.json", url()));
    assert!(
        scenario.contains("rate = \"100/s\"")
            && scenario.contains("a store is down")
            && scenario.contains("2026-12-16 00:00"),
        "{scenario}"
    );
    let saved: Value = serde_json::from_str(&desk.read("p.json")).unwrap();
    let times: Vec<_> = saved["data"]["result"][0]["values"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point[0].as_u64().unwrap())
        .collect();
    assert!(times.len() == 15 * 1_440 + 1 && times.windows(2).all(|pair| pair[1] == pair[0] + 60));
}

#[test]
fn a_login_comes_from_the_environment_and_reaches_no_file() {
    let (desk, line) =
        (Desk::with(&[]), format!("status --prometheus {}/login --save p.json", url()));
    desk.refuses(&line, "set PROMETHEUS_TOKEN");
    let done = desk
        .command(&line)
        .env("PROMETHEUS_TOKEN", "S3CRET")
        .env("PROMETHEUS_HEADER", "X-Scope-OrgID: shop")
        .output()
        .unwrap();
    assert!(done.status.success() && !desk.read("p.json").contains("S3CRET"), "{done:?}");
}

#[test]
fn each_failure_names_its_cause() {
    let (desk, url) = (Desk::with(&[]), url());
    for (rest, words) in [
        ("/empty", "no series of a known Kafka exporter"),
        ("/elsewhere", "follows no redirect"),
        (" --group bilting", "did you mean `billing`?"),
        (" --from '2026-12-01 00:00'", "a date with its zone"),
        (" --from 30s", "no room for two points"),
        (" --from 300d", "a longer --interval"),
    ] {
        desk.refuses(&format!("status --prometheus {url}{rest}"), words);
    }
    desk.refuses("status --prometheus http://127.0.0.1:0", "cannot reach the server");
    let done = desk.lagsim("status --prometheus http://me:S3CRET@127.0.0.1:0");
    assert!(
        done.err.contains("PROMETHEUS_PASSWORD") && !done.err.contains("S3CRET"),
        "{}",
        done.err
    );
}
