//! Every built-in scenario and variant shows what its `expect` lines say.

use lagsim::Scenario;

use crate::help::{Desk, project};

#[test]
fn every_scenario_and_variant_meets_its_expectations() {
    let listed = Desk::with(&[]).ok("list");
    for file in project().join("scenarios").read_dir().unwrap() {
        let path = file.unwrap().path();
        let (name, text) =
            (path.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        assert!(listed.contains(&format!("{name} ")), "{name} is built in");
        // Its 144M messages are run one by one in `.ci/run`, on the release build.
        let grain = if name == "retention-loss" { "grain = 100\n" } else { "" };
        let scenario = Scenario::parse(&format!("{grain}{text}")).unwrap();
        let variants = text
            .lines()
            .filter_map(|line| line.strip_prefix("[variant.")?.strip_suffix(']'))
            .filter(|name| !name.contains('.'));
        for variant in ["baseline"].into_iter().chain(variants) {
            let summary: serde_json::Value = serde_json::from_str(
                &scenario.variant(variant).unwrap().simulate().unwrap().to_json(),
            )
            .unwrap();
            let expect = summary["expect"].as_array().unwrap();
            assert!(
                !expect.is_empty() && expect.iter().all(|line| line["passed"] == true),
                "{name}, {variant}: {expect:?}"
            );
        }
    }
}
