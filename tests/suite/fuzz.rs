//! Mangled input for every parser that is ours: quantities, paths, conditions and the importers.
//! Each must give a result or an error. `LAGSIM_CASES` raises the count.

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
    let accepted = (0..cases(3_000)).into_par_iter().filter(|&seed| {
        let dice = &mut Dice::new(seed);
        let (path, value) = settings[dice.below(settings.len())];
        let parsed = match dice.below(4) {
            0 => return Scenario::parse(&mangled(&texts[dice.below(texts.len())], dice)).is_ok(),
            1 => base.set(&mangled(path, dice), value),
            _ => base.set(path, &mangled(value, dice)),
        };
        // Only an absurd rate, which is valid, would take long.
        parsed.is_ok_and(|scenario| {
            path.ends_with("rate")
                || scenario.simulate().is_ok_and(|report| report.to_json().contains("verdict"))
        })
    });
    assert!((1..cases(3_000) / 2).contains(&(accepted.count() as u64)));
}

#[test]
fn mangled_imports_are_read_or_refused() {
    let texts = files("tests/samples");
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
