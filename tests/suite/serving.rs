//! A `lagsim serve` of the test's own, and a client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::help::Desk;

pub struct Served {
    child: Child,
    pub port: u16,
}

pub fn source(text: &str, variant: &str) -> Value {
    json!({ "name": "s.toml", "text": text, "variant": variant })
}

impl Served {
    pub fn start(desk: &Desk, scenario: &str) -> Served {
        let mut command = desk.command(&format!("serve {scenario} --port 0"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let port = address
            .trim()
            .strip_prefix("http://127.0.0.1:")
            .and_then(|rest| rest.strip_suffix('/'));
        Served { child, port: port.unwrap().parse().unwrap() }
    }

    pub fn host(&self) -> String {
        format!("Host: 127.0.0.1:{}\r\n", self.port)
    }

    /// Speaks HTTP/1.0, whose responses come in one piece.
    pub fn send(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let request =
            format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        // A refusal may come before the whole request is sent.
        let _ = stream.write_all(request.as_bytes());
        stream
    }

    pub fn fetch(&self, line: &str, headers: &str, body: &str) -> String {
        let mut response = Vec::new();
        let _ = self.send(line, headers, body).read_to_end(&mut response);
        String::from_utf8(response).unwrap()
    }

    pub fn reply(&self, request: Value) -> Value {
        let response = self.fetch("POST /ask", &self.host(), &request.to_string());
        serde_json::from_str(response.lines().last().unwrap())
            .unwrap_or_else(|_| panic!("{response}"))
    }

    #[track_caller]
    pub fn answer(&self, request: Value) -> Value {
        let mut reply = self.reply(request);
        assert!(reply.get("mistakes").is_none(), "{reply}");
        reply["answer"].take()
    }

    pub fn edit(&self, source: &Value, edits: &[(&str, &str)]) -> Value {
        let edits: Vec<_> =
            edits.iter().map(|(path, value)| json!({ "path": path, "value": value })).collect();
        self.answer(json!({ "ask": "outline", "source": source, "edits": edits, "also": [] }))
    }

    pub fn run(&self, source: &Value, pin: &Value) -> Value {
        self.answer(
            json!({ "ask": "run", "source": source, "is_dark": false, "width": 800, "pin": pin }),
        )
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
