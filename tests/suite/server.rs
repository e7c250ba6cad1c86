//! The guards of `lagsim serve`.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;

use serde_json::json;

use crate::help::{Desk, files_in};
use crate::serving::{Served, source};

const START: &str = r#"{ "ask": "start" }"#;

fn with_rate(rate: &str) -> String {
    format!(
        "duration = '1m'\ntopic.t.partitions = 2\nproducer.p = {{ topic = 't', rate = {rate} }}\n\
         group.g = {{ topic = 't', service = '1ms' }}\n"
    )
}

fn status(response: &str) -> &str {
    response.split(' ').nth(1).unwrap_or(response)
}

#[test]
fn it_answers_its_own_page_and_no_other() {
    let served = Served::start(&Desk::with(&[]), "");
    let port = served.port;
    let own = served.host();
    for (headers, wanted) in [
        (own.clone(), "200"),
        (format!("{own}Origin: http://127.0.0.1:{port}\r\n"), "200"),
        (format!("Host: localhost:{port}\r\nOrigin: http://localhost:{port}\r\n"), "200"),
        (String::new(), "403"),
        (format!("Host: other.example:{port}\r\n"), "403"),
        (format!("Host: 127.0.0.1.other.example:{port}\r\n"), "403"),
        ("Host: 127.0.0.1\r\n".to_owned(), "403"),
        (format!("{own}Origin: http://other.example\r\n"), "403"),
        (format!("{own}Origin: http://127.0.0.1:1\r\n"), "403"),
        (format!("{own}Origin: null\r\n"), "403"),
    ] {
        assert_eq!(status(&served.fetch("GET /", &headers, "")), wanted, "{headers}");
        assert_eq!(status(&served.fetch("POST /ask", &headers, START)), wanted, "{headers}");
    }
    let page = served.fetch("GET /", &own, "");
    assert!(
        page.contains("frame-ancestors 'none'")
            && page.contains("default-src 'none'; script-src 'self'")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn it_listens_on_the_loopback_address_alone() {
    let served = Served::start(&Desk::with(&[]), "");
    let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let listens_on =
        |address: &str| sockets.contains(&format!("{address}:{:04X} 00000000:0000", served.port));
    assert!(listens_on("0100007F") && !listens_on("00000000"));
}

#[test]
fn a_port_in_use_and_a_wrong_scenario_get_a_plain_message() {
    let desk = Desk::with(&[("wrong.toml", "duration = 'soon'")]);
    let served = Served::start(&desk, "");
    desk.refuses(&format!("serve --port {}", served.port), "is in use");
    desk.refuses("serve wrong.toml --port 0", "wrong.toml:1");
}

#[test]
fn only_the_served_scenarios_data_is_read_and_nothing_is_written() {
    let trace = "time,rate\n0,100\n30,100\n";
    let reading = |file: &str| with_rate(&format!("{{ trace = '{file}', per = '1s' }}"));
    let desk = Desk::with(&[
        ("in/s.toml", &reading("named.csv")),
        ("in/named.csv", trace),
        ("in/other.csv", trace),
    ]);
    let served = Served::start(&desk, "in/s.toml");
    let summary =
        |file: &str| json!({ "ask": "summary", "source": source(&reading(file), "baseline") });
    assert_eq!(served.answer(summary("named.csv")), desk.ok("run in/s.toml --json"));

    let in_full = desk.0.path().join("in/other.csv");
    for file in [
        "other.csv",
        "../in/other.csv",
        "named.csv/../other.csv",
        "absent.csv",
        in_full.to_str().unwrap(),
    ] {
        let mistake = &served.reply(summary(file))["mistakes"][0];
        assert!(
            mistake["line"] == 3
                && mistake["what"].to_string().contains("no served scenario names"),
            "{mistake}"
        );
    }
    for path in ["/in/named.csv", "/named.csv", "/../in/s.toml"] {
        assert_eq!(status(&served.fetch(&format!("GET {path}"), &served.host(), "")), "404");
    }
    served.edit(&source(&reading("named.csv"), "baseline"), &[("group.g.consumers", "2")]);
    assert_eq!(desk.read("in/s.toml"), reading("named.csv"));
    assert_eq!(files_in(&desk.0.path().join("in")).len(), 3);

    let bare = Served::start(&desk, "");
    assert!(bare.reply(summary("in/named.csv"))["mistakes"].is_array());
}

#[test]
fn the_size_of_a_request_and_of_a_run_are_bounded() {
    let served = Served::start(&Desk::with(&[]), "");
    assert_eq!(status(&served.fetch("POST /ask", &served.host(), &" ".repeat(28_000_001))), "413");
    for nonsense in [json!([]), json!({ "ask": "run" }), json!({ "ask": "delete" })] {
        assert!(served.reply(nonsense).to_string().contains("the request cannot be read"));
    }
    for (text, words) in [
        (with_rate("'100M/s'"), "the page takes up to"),
        (with_rate("'1/s'").replace("= 2", "= 100000"), "partitions and workers"),
        (with_rate("'1/s'") + &"#".repeat(1 << 20), "larger than"),
    ] {
        for ask in ["summary", "advise"] {
            let reply =
                served.reply(json!({ "ask": ask, "source": source(&text, "baseline"), "terms": {}, "width": 800 }));
            assert!(reply["mistakes"].to_string().contains(words), "{reply}");
        }
    }
}

#[test]
fn runs_at_once_are_bounded_and_one_that_is_left_gives_up_its_place() {
    let served = Served::start(&Desk::with(&[]), "");
    let long = with_rate("'10k/s'").replace("'1m'", "'24h'").replace("'1ms'", "'50us'");
    // A goal on short waits keeps advice from running the scenario as a flow, which would be over at once.
    let long = format!("checks = 'group.g.latency.p99 < 1us'\n{long}");
    let begin = |ask: &str| {
        let request =
            json!({ "ask": ask, "source": source(&long, "baseline"), "terms": {}, "width": 800 });
        let mut response =
            BufReader::new(served.send("POST /ask", &served.host(), &request.to_string()));
        let mut line = String::new();
        response.read_line(&mut line).unwrap();
        assert_eq!(status(&line), "200");
        response
    };
    // Each round needs every place in the server that the round before it held.
    for ask in ["advise", "summary"] {
        let running: Vec<BufReader<TcpStream>> = (0..4).map(|_| begin(ask)).collect();
        assert!(served.fetch("POST /ask", &served.host(), START).contains("busy with 4 runs"));
        drop(running);
    }
    assert_eq!(status(&served.fetch("POST /ask", &served.host(), START)), "200");
}
