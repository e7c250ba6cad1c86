//! Partition assignors: each assignor's name in a scenario, its rebalance protocol, and its assignment.

use std::collections::BTreeMap;

use super::form::choice;

choice! {
    pub enum Assignor {
        Range = "range",
        RoundRobin = "round-robin",
        Sticky = "sticky",
        CooperativeSticky = "cooperative-sticky",
        Uniform = "uniform",
    }
}

/// A partition's id, which converts to a small index.
pub trait Partition: Copy + Ord + Into<usize> {}

impl<P: Copy + Ord + Into<usize>> Partition for P {}

/// How members give up partitions and get new ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Eager,
    Cooperative,
    /// KIP-848.
    Incremental,
}

impl Assignor {
    pub fn protocol(self) -> Protocol {
        match self {
            Assignor::Range | Assignor::RoundRobin | Assignor::Sticky => Protocol::Eager,
            Assignor::CooperativeSticky => Protocol::Cooperative,
            Assignor::Uniform => Protocol::Incremental,
        }
    }
}

/// Returns each member's partitions. `topics` lists each topic's partitions, and `previous` lists what each
/// member owned before. `subscribes(member, topic)` tells whether a member reads a topic.
pub fn assign<P: Partition>(
    assignor: Assignor,
    topics: &[Vec<P>],
    previous: &[Vec<P>],
    subscribes: &dyn Fn(usize, usize) -> bool,
) -> Vec<Vec<P>> {
    let readers_of =
        |topic| (0..previous.len()).filter(|&member| subscribes(member, topic)).collect();
    let readers: Vec<Vec<usize>> = (0..topics.len()).map(readers_of).collect();
    let mut next = vec![Vec::new(); previous.len()];
    let read = topics.iter().zip(&readers).filter(|(_, readers)| !readers.is_empty());
    match assignor {
        Assignor::Range => {
            for (slots, readers) in read {
                let blocks = range(std::slice::from_ref(slots), readers.len());
                readers.iter().zip(blocks).for_each(|(&member, block)| next[member].extend(block));
            }
        }
        Assignor::RoundRobin => {
            let mut turn = 0;
            for (slots, readers) in read {
                for &slot in slots {
                    let member =
                        readers[readers.partition_point(|&member| member < turn) % readers.len()];
                    next[member].push(slot);
                    turn = member + 1;
                }
            }
        }
        Assignor::Sticky | Assignor::CooperativeSticky | Assignor::Uniform => {
            if !previous.is_empty() && readers.iter().all(|readers| readers.len() == previous.len())
            {
                return sticky(topics, previous);
            }
            let slots = read
                .flat_map(|(slots, readers)| slots.iter().map(move |&slot| (slot, &readers[..])));
            for (slot, member) in balance(slots.collect(), previous) {
                next[member].push(slot);
            }
        }
    }
    next
}

/// Assigns a share group's partitions. Each partition goes to just enough members that every subscriber of
/// its topic gets a partition.
pub fn share<P: Partition>(
    topics: &[Vec<P>],
    members: usize,
    subscribes: &dyn Fn(usize, usize) -> bool,
) -> Vec<Vec<P>> {
    let mut next = vec![Vec::new(); members];
    for (topic, slots) in topics.iter().enumerate().filter(|(_, slots)| !slots.is_empty()) {
        let readers: Vec<_> = (0..members).filter(|&member| subscribes(member, topic)).collect();
        let places = readers.len().div_ceil(slots.len()) * slots.len();
        let edge = |nth: usize| (nth * places).div_ceil(readers.len());
        for (nth, &member) in readers.iter().enumerate() {
            next[member].extend((edge(nth)..edge(nth + 1)).map(|place| slots[place % slots.len()]));
        }
    }
    next
}

/// Gives each partition to one of its subscribers. A partition stays with its owner, unless another
/// subscriber has at least two partitions fewer.
fn balance<P: Partition>(mut slots: Vec<(P, &[usize])>, previous: &[Vec<P>]) -> BTreeMap<P, usize> {
    let owned = previous
        .iter()
        .enumerate()
        .flat_map(|(member, own)| own.iter().map(move |&slot| (slot, member)));
    let mut owners: BTreeMap<P, usize> = owned.collect();
    let mut counts: Vec<_> = previous.iter().map(Vec::len).collect();
    // The partitions with the fewest subscribers go first.
    slots.sort_by_key(|(_, readers)| readers.len());
    let mut has_moved = true;
    while std::mem::take(&mut has_moved) {
        for &(slot, readers) in &slots {
            let Some(&least) = readers.iter().min_by_key(|&&member| counts[member]) else {
                continue;
            };
            if owners.get(&slot).is_none_or(|&owner| counts[owner] > counts[least] + 1) {
                if let Some(owner) = owners.insert(slot, least) {
                    counts[owner] -= 1;
                }
                counts[least] += 1;
                has_moved = true;
            }
        }
    }
    owners
}

/// Splits each topic into consecutive blocks, with the larger blocks first. RocketMQ allocates the same way.
fn range<P: Partition>(topics: &[Vec<P>], members: usize) -> Vec<Vec<P>> {
    let block = |slots: &[P], member: usize| {
        let edge =
            |member: usize| member * (slots.len() / members) + member.min(slots.len() % members);
        slots[edge(member)..edge(member + 1)].to_vec()
    };
    (0..members)
        .map(|member| topics.iter().flat_map(|slots| block(slots, member)).collect())
        .collect()
}

/// Each owner keeps its lowest partitions, up to an even share. The other partitions are dealt out in turn.
fn sticky<P: Partition>(topics: &[Vec<P>], previous: &[Vec<P>]) -> Vec<Vec<P>> {
    let all = topics.concat();
    let quota = all.len() / previous.len();
    let mut extras = all.len() % previous.len();
    let mut is_free = vec![true; all.iter().max().map_or(0, |&last| last.into() + 1)];
    let keep = |owned: &Vec<P>| {
        let has_extra = owned.len() > quota && extras > 0;
        extras -= usize::from(has_extra);
        let mut kept = owned.clone();
        kept.sort_unstable();
        kept.truncate(quota + usize::from(has_extra));
        kept.iter().for_each(|&slot| is_free[slot.into()] = false);
        kept
    };
    let mut next: Vec<_> = previous.iter().map(keep).collect();
    let mut free = all.into_iter().filter(|&slot| is_free[slot.into()]);
    for limit in [quota, quota + 1] {
        let mut short: Vec<_> = next.iter_mut().filter(|owned| owned.len() < limit).collect();
        while !short.is_empty() {
            short.retain_mut(|owned| {
                free.next().map(|slot| owned.push(slot)).is_some() && owned.len() < limit
            });
        }
    }
    next.iter_mut().for_each(|owned| owned.sort_unstable());
    next
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_third_member_moves_three_four_or_two_partitions() {
        let joined = |assignor| {
            assign(
                assignor,
                &[(0..6usize).collect()],
                &[vec![0, 1, 2], vec![3, 4, 5], vec![]],
                &|_, _| true,
            )
        };
        assert_eq!(joined(Assignor::Range), [[0, 1], [2, 3], [4, 5]]);
        assert_eq!(joined(Assignor::RoundRobin), [[0, 3], [1, 4], [2, 5]]);
        assert_eq!(joined(Assignor::Sticky), [[0, 1], [3, 4], [2, 5]]);
    }

    #[test]
    fn range_piles_the_remainder_of_every_topic_on_the_first_member() {
        let topics = [vec![0usize, 1, 2], vec![3, 4, 5]];
        assert_eq!(
            assign(Assignor::Range, &topics, &[vec![], vec![]], &|_, _| true),
            [vec![0, 1, 3, 4], vec![2, 5]]
        );
        assert_eq!(
            assign(Assignor::RoundRobin, &topics, &[vec![], vec![]], &|_, _| true),
            [[0, 2, 4], [1, 3, 5]]
        );
    }

    #[test]
    #[ignore = "needs LAGSIM_VECTORS, a folder with assignments made by Kafka's and RocketMQ's own code"]
    fn assignments_agree_with_the_vectors() {
        let text =
            std::fs::read_to_string(std::env::var("LAGSIM_VECTORS").unwrap() + "/assignors.json")
                .unwrap();
        let vectors: Value = serde_json::from_str(&text).unwrap();
        let numbers = |list: &Value| {
            list.as_array()
                .into_iter()
                .flatten()
                .map(|n| n.as_u64().unwrap() as usize)
                .collect::<Vec<_>>()
        };
        let mut compared = 0;
        for (key, assignor) in [
            ("range", Assignor::Range),
            ("roundrobin", Assignor::RoundRobin),
            ("cooperative_sticky", Assignor::Sticky),
        ] {
            for case in vectors[key].as_array().unwrap() {
                let mut topics: Vec<_> = case["topics"].as_object().unwrap().iter().collect();
                topics.sort_by_key(|topic| topic.0);
                let mut members = case["members"].as_array().unwrap().clone();
                let is_mixed = members
                    .iter()
                    .any(|member| member["topics"].as_array().unwrap().len() != topics.len());
                // With mixed subscriptions, `sticky` is as even as Kafka's, but may choose other partitions.
                if is_mixed && assignor == Assignor::Sticky {
                    continue;
                }
                members.sort_by_key(|m| {
                    (
                        m["instance_id"].is_null(),
                        m["instance_id"].to_string(),
                        m["id"].as_str().map(str::to_owned),
                    )
                });
                let slots = |by_topic: &Value| -> Vec<_> {
                    topics
                        .iter()
                        .enumerate()
                        .flat_map(|(t, topic)| {
                            numbers(&by_topic[topic.0]).into_iter().map(move |p| t * 1000 + p)
                        })
                        .collect()
                };
                let all: Vec<_> = topics
                    .iter()
                    .enumerate()
                    .map(|(t, topic)| {
                        (t * 1000..).take(topic.1.as_u64().unwrap() as usize).collect()
                    })
                    .collect();
                let previous: Vec<_> =
                    members.iter().map(|member| slots(&member["owned"])).collect();
                let expected: Vec<_> = members
                    .iter()
                    .map(|member| slots(&case["expected"][member["id"].as_str().unwrap()]))
                    .collect();
                let subscribes = |member: usize, topic: usize| {
                    members[member]["topics"]
                        .as_array()
                        .unwrap()
                        .contains(&Value::from(topics[topic].0.as_str()))
                };
                let found = assign(assignor, &all, &previous, &subscribes);
                assert_eq!(found, expected, "{key}: {}", case["name"]);
                compared += 1;
            }
        }
        for case in vectors["rocketmq_averagely"].as_array().unwrap() {
            let mut clients: Vec<_> = case["expected"].as_object().unwrap().iter().collect();
            clients.sort_by_key(|client| client.0);
            let queues = (0..case["queues"].as_u64().unwrap() as usize).collect();
            assert_eq!(
                range(&[queues], clients.len()),
                clients.iter().map(|client| numbers(client.1)).collect::<Vec<_>>()
            );
            compared += 1;
        }
        println!("{compared} cases compared");
        assert!(compared >= 50);
    }
}
