//! No message, title or report repeats a secret, whichever command is given the file.

use crate::help::{Desk, files_in};

const SMALL: &str = "duration = '10s'
topic.t = { backlog = 10 }
group.g = { topic = 't', service = '1ms' }
";

const SETTINGS: [&str; 12] = [
    "group.id=g\nsasl.jaas.config=x.PlainLoginModule required username=\"u\" password=\"S3CRET\";\n",
    "group.id=g\nsasl.jaas.config=x required \\\n  user_admin=\"S3CRET\";\nssl.key.password S3CRET\n",
    "group.id=g; sasl.password=S3CRET; auto.offset.reset=earliest\n",
    "group.id=g sasl.password=S3CRET\n",
    "group.id: g, sasl.password: S3CRET\n",
    "group.id=\"g\"\nsasl.password=\"S3CRET\"\nschema.registry.url=\"https://u:S3CRET@host\"\n",
    "spring:\n  kafka:\n    consumer:\n      group-id: g\n    ssl:\n      key-password:\n        S3CRET\n",
    "spring:\n  kafka:\n    password: \"S3CRET\n  bad: [\n",
    "spring.profiles=a; password=S3CRET\nspring.kafka.consumer.group-id=g\n",
    "{ \"sasl.password\": \"S3CRET\", \"group.id\": \"g\" }",
    "curl: (7) Failed to connect to https://u:S3CRET@host/api\n",
    "time,https://u:S3CRET@host/lag,other\n0,5,1\n60,6,2\npassword=S3CRET,7,1\n90,6,2\n",
];

#[test]
fn a_settings_file_given_to_any_command_is_not_repeated() {
    let trace = "--set 'producer.p={ topic = \"t\", rate.trace = \"given\" }'";
    let lines = [
        "run ./given",
        "advise ./given",
        "check ./given",
        "import given",
        "import given --rate 5/s --service 1ms --partitions 1 --consumers 1",
        "run s.toml --observed given",
        &format!("check s.toml {trace}"),
    ];
    for text in SETTINGS {
        let desk = Desk::with(&[("given", text), ("s.toml", SMALL)]);
        for line in lines {
            let done = desk.lagsim(line);
            let said = done.out + &done.err;
            assert!(!said.is_empty() && !said.contains("S3CRET"), "lagsim {line}\n{said}");
        }
    }
    let desk = Desk::with(&[("consumer.properties", SETTINGS[0]), ("one.properties", SETTINGS[2])]);
    desk.refuses("run consumer.properties", "run `lagsim import` on it first");
    desk.refuses("import one.properties", "put each setting on a line of its own");
}

#[test]
fn a_secret_in_a_scenario_reaches_no_report_and_no_error() {
    let url = "https://me:S3CRET@grafana.example/d/1";
    let texts = format!("title = 'From {url}'\ndescription = '{url}'\ncaveats = ['See {url}']\n");
    let text = format!("# sasl.password=S3CRET\n{texts}{SMALL}");
    let desk = Desk::with(&[("s.toml", &text), ("bad.toml", &format!("{SMALL}url = '{url}'"))]);
    let printed = desk.ok(&format!("run s.toml --out o --set description={url}"));
    assert!(printed.contains("https://(hidden)@grafana.example") && !printed.contains("S3CRET"));
    for file in files_in(&desk.0.path().join("o")) {
        assert!(!desk.read(file.to_str().unwrap()).contains("S3CRET"), "{}", file.display());
    }
    for line in ["run bad.toml".to_owned(), format!("run s.toml --set group.g.service={url}")] {
        let refusal = desk.lagsim(&line).err;
        assert!(refusal.contains("(hidden)") && !refusal.contains("S3CRET"), "{refusal}");
    }
}
