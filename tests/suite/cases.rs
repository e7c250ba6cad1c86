//! Scenarios whose comments state answers from queueing theory or arithmetic: `#=` is a claim, and
//! `#>` begins another run with these arguments.

use lagsim::{Report, Scenario};

use crate::command_cases::holds;
use crate::help::{claim, project, summary};

/// Beyond claims on results: `exit 0`, and `PATH has WORDS`, `PATH lacks WORDS` or `PATH is JSON` on the summary.
fn hold_claim(report: &Report, text: &str) {
    match text.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["exit", status] => assert_eq!(report.passed(), status == "0"),
        [_, "has" | "lacks" | "is", _] => {
            assert!(holds(&summary(report), text), "{text}: {}", report.to_json())
        }
        _ => claim(report, text),
    }
}

fn hold(folder: &str) {
    let files: Vec<_> = project().join("tests/cases").join(folder).read_dir().unwrap().collect();
    assert!(files.len() >= 4);
    for file in files {
        let path = file.unwrap().path();
        println!("{}", path.display());
        let text = std::fs::read_to_string(path).unwrap();
        for part in format!("\n{text}").split("\n#>") {
            let words = shlex::split(part.lines().next().unwrap_or("")).unwrap();
            let claims: Vec<_> = part.lines().filter_map(|line| line.strip_prefix("#=")).collect();
            if claims.is_empty() {
                continue;
            }
            let mut scenario = Scenario::parse(&text).unwrap();
            for [flag, word] in words.as_chunks().0 {
                scenario = match word.split_once('=') {
                    Some((path, value)) if flag == "--set" => scenario.set(path, value).unwrap(),
                    _ => scenario.variant(word).unwrap(),
                };
            }
            let report = scenario.simulate().unwrap();
            claims.into_iter().for_each(|claim| hold_claim(&report, claim.trim()));
        }
    }
}

#[test]
fn the_core_model_matches_theory() {
    hold("core");
}

#[test]
fn recovery_matches_arithmetic() {
    hold("recovery");
}

#[test]
fn results_mean_what_a_user_takes_them_to_mean() {
    hold("results");
}

#[test]
fn deploys_carry_their_settings_to_new_pods_alone() {
    hold("deploys");
}

#[test]
fn bundles_keep_the_results() {
    hold("bundles");
}

#[test]
fn clients_pods_and_broker_costs_match_arithmetic() {
    hold("model");
}

#[test]
fn what_breaks_in_life_matches_arithmetic() {
    hold("faults");
}
