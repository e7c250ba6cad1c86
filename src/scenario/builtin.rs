//! The scenarios that ship inside the binary.

macro_rules! scenarios {
    ($($name:literal,)*) => {
        [$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*]
    };
}

const ALL: &[(&str, &str)] = &scenarios![
    "conveyor",
    "burst-67k",
    "oom-cliff",
    "drop-block-store",
    "noisy-tenant",
    "retention-loss",
    "pause-resume",
    "hot-partition",
    "order-backlog",
    "drain-strategies",
    "rocketmq-flash-sale",
    "replay-stampede",
    "autoscale",
    "rebalance-storm",
    "stuck-pod",
    "poisoned-partition",
    "past-the-partitions",
    "cold-replay",
    "stored-before-work",
    "black-friday",
    "lost-zone",
];

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|(name, _)| *name).collect()
}

pub fn find(name: &str) -> Option<&'static str> {
    ALL.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}
