//! A setting's path as words, for a report that is read by people who have never seen the scenario.

use crate::scenario::path::Path;

/// For example, "the service time of writer" for `group.writer.service`.
pub fn in_words(path: &Path) -> String {
    let parts = path.parts();
    let (owner, keys) = match &parts[..] {
        [_, name, keys @ ..] if !keys.is_empty() => (format!(" of {name}"), keys),
        keys => (String::new(), keys),
    };
    let noun = match keys {
        ["consumers"] => "number of pods".to_owned(),
        [things @ ("partitions" | "connections" | "replicas")] | ["queue", things @ "workers"] => {
            format!("number of {things}")
        }
        ["service"] => "service time".to_owned(),
        ["rate" | "scale"] => "traffic".to_owned(),
        ["autoscale", "min"] => "minimum number of pods".to_owned(),
        ["autoscale", "max"] => "maximum number of pods".to_owned(),
        ["for"] => "delay".to_owned(),
        keys => keys.join(" ").replace('_', " "),
    };
    format!("the {noun}{owner}")
}

#[test]
fn a_path_is_told_by_its_key_and_its_owner() {
    for (path, words) in [
        ("group.writer.service", "the service time of writer"),
        ("topic.\"parcel.scans\".partitions", "the number of partitions of parcel.scans"),
        ("group.g.autoscale.lag_threshold", "the autoscale lag threshold of g"),
        ("broker.memory_limit", "the broker memory limit"),
    ] {
        assert_eq!(in_words(&Path::parse(path).unwrap()), words);
    }
}
