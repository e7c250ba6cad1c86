//! Every built-in scenario and variant shows what its `expect` lines say.

use std::path::Path;

use lagsim::Scenario;

use crate::help::{Desk, files_in, project, summary};

pub fn meets_its_expectations(file: &Path) {
    let text = std::fs::read_to_string(file).unwrap();
    // The 144M messages of `retention-loss` are run one by one in `.ci/run`, on the release build.
    let grain = if file.ends_with("retention-loss.toml") { "grain = 100\n" } else { "" };
    let scenario = Scenario::parse(&format!("{grain}{text}")).unwrap();
    let variants = text
        .lines()
        .filter_map(|line| line.strip_prefix("[variant.")?.strip_suffix(']'))
        .filter(|name| !name.contains('.'));
    for variant in ["baseline"].into_iter().chain(variants) {
        let summary = summary(&scenario.variant(variant).unwrap().simulate().unwrap());
        let expect = summary["expect"].as_array().unwrap();
        assert!(
            !expect.is_empty() && expect.iter().all(|line| line["passed"] == true),
            "{}, {variant}: {expect:?}",
            file.display()
        );
    }
}

#[test]
fn every_scenario_and_variant_meets_its_expectations() {
    let listed = Desk::with(&[]).ok("list");
    for file in files_in(&project().join("scenarios")) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        assert!(listed.contains(&format!("{name} ")), "{name} is built in");
        meets_its_expectations(&file);
    }
}
