//! Mangled input for every parser that is ours: quantities, paths, conditions and the importers.
//! Each parser must give a result or an error. `LAGSIM_CASES` raises the count.

use lagsim::Scenario;
use rayon::prelude::*;

use crate::help::{Desk, project};
use crate::random::{Dice, cases};

const SPLINTERS: &[&str] = &[
    "",
    "0",
    "-",
    "-1",
    ".",
    "..",
    ",",
    ":",
    "e999",
    "1e-320",
    "99999999999999999999",
    "nan",
    "inf",
    "\"",
    "'",
    "\\",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "=",
    " ",
    "\n",
    "\t",
    "/",
    "%",
    "µ",
    "日",
    "none",
    "never",
    "event.",
    "rate(",
    "${",
    "M",
    "h",
    "#",
    "|",
    ";",
    "12:00",
    " and ",
];

fn mangled(text: &str, dice: &mut Dice) -> String {
    let mut text = text.to_owned();
    for _ in 0..=dice.below(3) {
        let from = text.floor_char_boundary(dice.below(text.len() + 1));
        let to = text.floor_char_boundary(from + [0, 0, 1, 2, 8, 60][dice.below(6)]);
        text.replace_range(from..to, dice.pick(SPLINTERS));
    }
    text
}

fn files(folder: &str) -> Vec<String> {
    let mut paths: Vec<_> =
        project().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect()
}

#[test]
fn mangled_scenarios_and_overrides_are_read_or_refused() {
    let (texts, base) =
        (files("scenarios"), Scenario::open("conveyor").unwrap().set("duration", "20s").unwrap());
    let settings = [
        ("group.packer.service", "{ p50 = '1.5 ms', p99 = '9ms' }"),
        ("producer.loader.rate", "[['0s', '1,600/s'], ['1h30m', '80k/min']]"),
        (
            "event.alert.when",
            "rate(group.\"packer\".lag, 1s) > 2 * (100/s - 5/s) or broker.memory >= 1MiB",
        ),
        ("producer.loader.start", "event.alert.at + 2s"),
        ("topic.\"belt\".retention", "1s"),
    ];
    for (path, value) in settings {
        base.set(path, value).unwrap();
    }
    let is_accepted = |parsed: Result<Scenario, lagsim::Error>, is_quick: bool| {
        match &parsed {
            Ok(scenario) if is_quick => {
                assert!(scenario.simulate().unwrap().to_json().contains("verdict"))
            }
            Ok(_) => {}
            Err(error) => {
                let message = error.to_string();
                assert!(
                    message.starts_with("error: ") && message.contains("\n  fix: "),
                    "{message}"
                );
            }
        }
        parsed.is_ok()
    };
    // The share of each kind that is accepted. Much of a file is comments, where anything goes.
    for (kind, usual_share) in [("file", 0.05..0.4), ("path", 0.01..0.1), ("value", 0.02..0.2)] {
        let count = cases(3_000) / 3;
        let accepted = (0..count).into_par_iter().filter(|&seed| {
            let dice = &mut Dice::new(seed);
            let (path, value) = settings[dice.below(settings.len())];
            // Only an absurd rate, which is valid, would take long.
            let is_quick = !path.ends_with("rate");
            match kind {
                "file" => {
                    let text = mangled(&texts[dice.below(texts.len())], dice);
                    is_accepted(Scenario::parse(&text), false)
                }
                "path" => is_accepted(base.set(&mangled(path, dice), value), is_quick),
                _ => is_accepted(base.set(path, &mangled(value, dice)), is_quick),
            }
        });
        let share = accepted.count() as f64 / count as f64;
        assert!(usual_share.contains(&share), "{share} of the mangled {kind}s are accepted");
    }
}

#[test]
fn mangled_imports_are_read_or_refused() {
    let texts = [files("tests/samples"), files("tests/cases/imports")].concat();
    (0..cases(6_000) / 10).into_par_iter().for_each(|seed| {
        let dice = &mut Dice::new(seed);
        let text = mangled(&texts[dice.below(texts.len())], dice);
        let done = Desk::with(&[("input", &text)]).lagsim("import input");
        assert!(
            done.code == 0 || done.code == 2 && done.err.contains("fix: "),
            "seed {seed}: {}",
            done.err
        );
    });
}
