//! Scenarios whose comments state answers from queueing theory or arithmetic: `#=` is a claim, and
//! `#>` begins another run with these arguments.

use crate::help::{check, project};

fn hold(folder: &str) {
    let files: Vec<_> = project().join("tests/cases").join(folder).read_dir().unwrap().collect();
    assert!(files.len() >= 13);
    for file in files {
        let path = file.unwrap().path();
        println!("{}", path.display());
        let text = std::fs::read_to_string(path).unwrap();
        for part in format!("\n{text}").split("\n#>") {
            let words = shlex::split(part.lines().next().unwrap_or("")).unwrap();
            let sets: Vec<_> =
                words.iter().map(String::as_str).filter(|word| *word != "--set").collect();
            let claims: Vec<_> = part.lines().filter_map(|line| line.strip_prefix("#=")).collect();
            check(&text, &sets, &claims.join(";"));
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
