//! From each member's pace to the group's service time, and the pods that differ from it.

use std::collections::{BTreeMap, BTreeSet};

use super::history::History;
use super::pace::{Owner, Pace, Paces, describe_silence};
use super::standstill;
use super::stretch::{JITTER, Stretch, median};
use crate::error::listed;
use crate::import::known::{Basis, Known};
use crate::import::model::{Model, Place, Pod, by_range};
use crate::units::{rounded, show};

/// A member that keeps up is assumed to be busy for this share of its time.
const ASSUMED_LOAD: f64 = 0.5;
/// Members whose paces differ by less than this share count as alike. Guessed owners get a wider margin.
const ALIKE: f64 = 0.03;
const ALIKE_IF_GUESSED: f64 = 0.3;
/// A forecast whose drain time could be off by more than this share gets a caveat.
const LOOSE: f64 = 0.04;
const MOST_OF_THE_LAG: f64 = 0.8;
const MOST_NAMED: usize = 500;

pub struct Members<'a> {
    pub history: &'a History,
    /// False if the history's times are made up.
    pub is_timed: bool,
    pub paces: &'a Paces,
    /// The topic and partition in the model of each of the history's rows.
    pub places: &'a [Place],
}

/// The pace assumed for a member that kept up with `rate`, which is only a lower bound on its true pace.
pub fn from_bound(rate: f64) -> Known<f64> {
    let reason = format!(
        "since no consumer was behind throughout, and the busiest did {}; --service gives it",
        show::rate(rate)
    );
    Known { value: rate / ASSUMED_LOAD, basis: Basis::LowerBound, reason }
}

/// The service times to try when only an upper bound is known: from a tenth of that bound up to the bound.
/// `assumed` is the service time that follows from [`from_bound`].
pub fn range_of_a_bound(assumed: f64) -> [f64; 2] {
    [0.1, 1.0].map(|share| share * assumed / ASSUMED_LOAD)
}

impl Members<'_> {
    /// The pooled pace of the members that are behind and alike. If there are none, or a member that keeps up
    /// does more, the pace is assumed from the busiest member that keeps up.
    pub fn usual_pace(&self) -> Option<Known<f64>> {
        let kept_up = self.paces.owners.iter().filter_map(|owner| match owner.pace {
            Pace::AtLeast(rate) => Some(rate),
            _ => None,
        });
        let kept_up = kept_up.reduce(f64::max);
        let pooled = self.alike().into_iter().reduce(Stretch::plus);
        let holds = |pooled: &Stretch| {
            kept_up.is_none_or(|rate| {
                rate <= pooled.rate() * (1.0 + ALIKE + self.error(&self.alike()[0]))
            })
        };
        match pooled.filter(holds) {
            Some(pooled) => Some(Known::inferred(
                pooled.rate(),
                "the pace of consumers that were behind throughout",
            )),
            None => kept_up.map(from_bound),
        }
    }

    /// Adds a named pod for each member whose pace differs from `peers`, or for every member if `range` would
    /// assign the partitions differently. `usual` is the pace of a pod at full speed.
    pub fn add_pods(&self, usual: f64, peers: f64, model: &mut Model) {
        let owners = &self.paces.owners;
        if let Some(silence) = standstill::frozen(self.history, self.paces) {
            return self.freeze(&silence, model);
        }
        let is_split = self.history.rows.iter().all(|row| row.partition.is_some());
        if owners.is_empty()
            || !is_split
            || model.is_shared()
            || owners.len() as u64 > model.members.value
        {
            return;
        }
        let mut pods: Vec<_> = owners
            .iter()
            .zip(self.paces.names())
            .map(|(owner, name)| self.pod(owner, name, usual, peers))
            .collect();
        self.note_stuck_records(&pods, model);
        self.note_lone_partitions(&pods, model);
        if self.is_dealt_by_range(&pods, model) || pods.len() > MOST_NAMED {
            // Advice restarts the owner of a stuck partition first, so that pod needs its name.
            let stuck: Vec<_> = model
                .stuck_on
                .iter()
                .flat_map(|stuck| &stuck.value)
                .map(|record| record.0)
                .collect();
            pods.retain(|pod| {
                pod.speed.value != 1.0
                    || owners[0].member.is_some()
                        && pod.places.iter().any(|place| stuck.contains(place))
            });
        } else {
            mark_subscriptions(&mut pods, model.topics.len());
        }
        pods.sort_by_key(|pod| pod.speed.value == 1.0);
        pods.truncate(MOST_NAMED);
        let has_threads = model.concurrency() > 1;
        if pods.is_empty()
            || has_threads
                && pods.len() < owners.len()
                && pods.iter().all(|pod| pod.speed.value == 1.0)
        {
            return self.group_by_host(model);
        }
        if owners[0].member.is_none() {
            model.caveats.add("The files do not say who has which partition. To find the pods that differ in pace, lagsim assumes the `range` assignor.");
        }
        if model.settings.remove("concurrency") {
            model.caveats.add("The members differ in pace or in their partitions, so each member is simulated as a pod of its own, and `concurrency` is left out.");
        }
        model.pods = pods;
    }

    /// One snapshot cannot show that a member is stuck, but it can show where to look.
    pub fn note_skew(&self, model: &mut Model) {
        let owners = &self.paces.owners;
        let lag_of = |owner: &Owner| {
            owner.rows.iter().filter_map(|&row| self.history.rows[row].backlog()).sum::<f64>()
        };
        let all: f64 = owners.iter().map(lag_of).sum();
        let is_unmeasured =
            owners.len() > 2 && owners.iter().all(|owner| matches!(owner.pace, Pace::Unknown));
        let holds_most = |(owner, _): &(&Owner, String)| {
            owner.member.is_some() && lag_of(owner) > (MOST_OF_THE_LAG * all).max(1_000.0)
        };
        if is_unmeasured
            && let Some((owner, name)) = owners.iter().zip(self.paces.names()).find(holds_most)
        {
            model.caveats.add(format!(
                "Member {name} holds {} of the lag, and may be slow or stuck. It is simulated at full speed, since the files show \
                 no pace. Add a snapshot from a minute later.",
                show::percent(lag_of(owner) / all)
            ));
        }
    }

    /// Adds a range for the service time, and a caveat, if the snapshots are too close together. Commits move
    /// in steps, so a short period gives the pace only roughly, and the drain time more roughly still.
    pub fn note_doubt(&self, model: &mut Model) {
        let rate_of = |row: &usize| {
            model.topics[self.places[*row].0].rates.value.get(self.places[*row].1).copied()
        };
        let doubt = |owner: &Owner| {
            let Pace::Behind(pace) = owner.pace else { return None };
            let load: f64 = owner.rows.iter().filter_map(rate_of).sum();
            let chance = 2.0 * (load / pace.seconds).sqrt();
            let steps = self.paces.step(pace.rate()) / pace.seconds;
            let of_drain = (steps + chance) / (pace.rate() - load).abs() + JITTER / pace.seconds;
            Some((of_drain, self.error(&pace), pace.seconds))
        };
        let worst = self.paces.owners.iter().filter_map(doubt).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, error, seconds)) = worst.filter(|worst| worst.0 > LOOSE) {
            let range = [1.0 + error, 1.0 - error.min(0.9)].map(|pace| model.service.value / pace);
            model.service_range = Some(range);
            let [low, high] = range.map(show::time);
            model.caveats.add(format!(
                "Commits move in steps, so {} of snapshots give the service time only as {low} to {high}, and the \
                 time to drain is less certain still. Snapshots that are further apart would narrow the range.",
                show::time(seconds)
            ));
        }
    }

    /// The relative error of a measured pace, from the steps of commits and the jitter of snapshot times.
    fn error(&self, pace: &Stretch) -> f64 {
        self.paces.step(pace.rate()) / pace.count + JITTER / pace.seconds
    }

    fn differs(&self, pace: &Stretch, usual: f64) -> bool {
        let least = if self.paces.owners[0].member.is_some() { ALIKE } else { ALIKE_IF_GUESSED };
        let steps = 1.5 * self.paces.step(usual.min(pace.rate())) / pace.seconds;
        (pace.rate() - usual).abs() > (least * usual).max(steps)
    }

    fn alike(&self) -> Vec<Stretch> {
        let behind = self.paces.owners.iter().filter_map(|owner| match owner.pace {
            Pace::Behind(pace) => Some(pace),
            _ => None,
        });
        let middle = median(behind.clone().map(|pace| pace.rate())).unwrap_or(0.0);
        behind.filter(|pace| !self.differs(pace, middle)).collect()
    }

    fn pod(&self, owner: &Owner, name: String, usual: f64, peers: f64) -> Pod {
        let speed = match owner.pace {
            Pace::Stuck(silence) => Known::inferred(0.0, describe_silence(&silence, self.is_timed)),
            Pace::Behind(pace) if self.differs(&pace, peers) => Known::inferred(
                rounded((pace.rate() / usual).clamp(1e-4, 100.0), 3),
                format!("the pod did {}", show::rate(pace.rate())),
            ),
            _ => Known::inferred(1.0, ""),
        };
        Pod {
            name,
            speed,
            places: owner.rows.iter().map(|&row| self.places[row]).collect(),
            has_own_topics: false,
        }
    }

    fn freeze(&self, silence: &Stretch, model: &mut Model) {
        if model.members.value == 0 {
            return;
        }
        let silence = describe_silence(silence, self.is_timed);
        model.settings.put("paused", Known::inferred("true".to_owned(), &silence));
        model.caveats.add(format!(
            "The group made {silence}, so it is simulated as paused. The files do not show why. If one poll can take \
             longer than that, take snapshots further apart."
        ));
        if let [row] = &self.history.rows[..]
            && let (Some(_), Some(offset)) = (&row.partition, row.committed)
        {
            model.caveats.add(format!("{} stands at offset {offset:.0}. Look in the consumer's log for a failure on that record.", row.name()));
        }
    }

    fn note_stuck_records(&self, pods: &[Pod], model: &mut Model) {
        let stuck = standstill::stuck_records(self.history, self.paces);
        let Some(shortest) =
            stuck.iter().map(|one| one.silence).min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        else {
            return;
        };
        let records = stuck.iter().map(|one| (self.places[one.row], one.offset)).collect();
        model.stuck_on = Some(Known::assumed(
            records,
            describe_silence(&shortest, self.is_timed) + ", which a stalled pod would also give",
        ));
        let names: Vec<_> = stuck.iter().map(|one| self.history.rows[one.row].name()).collect();
        let mut holders: Vec<_> = stuck.iter().map(|one| &pods[one.owner].name).collect();
        holders.dedup();
        model.caveats.add(format!(
            "No commit moved on {}, though {} committed elsewhere. The group is simulated as stuck on a record there. If the \
             consumer's log shows no record that fails, the pod may have stalled instead.",
            listed(&names),
            listed(&holders)
        ));
    }

    /// Where a stuck pod has one partition, the snapshots cannot tell a stuck pod from a stuck record.
    fn note_lone_partitions(&self, pods: &[Pod], model: &mut Model) {
        let lone = self
            .paces
            .owners
            .iter()
            .zip(pods)
            .find(|(owner, _)| matches!(owner.pace, Pace::Stuck(_)) && owner.rows.len() == 1);
        if let Some((row, pod)) = lone.map(|(owner, pod)| (&self.history.rows[owner.rows[0]], pod))
            && let Some(offset) = row.committed
        {
            model.caveats.add(format!(
                "Pod {} has only {}, which stands at offset {offset:.0}. If a new pod stops at that offset too, the record there is the cause.",
                pod.name,
                row.name()
            ));
        }
    }

    fn is_dealt_by_range(&self, pods: &[Pod], model: &Model) -> bool {
        let sizes: Vec<_> =
            model.topics.iter().map(|topic| topic.partitions.value as usize).collect();
        let dealt: BTreeSet<_> =
            by_range(&sizes, model.members.value as usize).into_iter().collect();
        let is_range = matches!(model.settings.get("assignor"), None | Some("range"))
            && model.settings.get("client") != Some("rocketmq");
        // Without owners in the files there is no assignment to keep.
        // With them, only `range` can reproduce it.
        self.paces.owners[0].member.is_none()
            || is_range && pods.iter().all(|pod| dealt.contains(&pod.places))
    }

    /// Sets `concurrency` if several hosts each have the same number of members.
    fn group_by_host(&self, model: &mut Model) {
        let mut hosts: BTreeMap<_, u64> = BTreeMap::new();
        for owner in &self.paces.owners {
            *hosts
                .entry(owner.member.as_ref().and_then(|member| member.host.as_ref()))
                .or_default() += 1;
        }
        let each = hosts.values().next().copied().unwrap_or(1);
        let is_even = hosts.len() > 1
            && hosts.values().all(|&count| count == each)
            && each * hosts.len() as u64 == model.members.value;
        if each > 1 && is_even && model.settings.get("concurrency").is_none() {
            model.settings.put(
                "concurrency",
                Known::inferred(each.to_string(), "the number of members on each host"),
            );
        }
    }
}

/// If the pods fall into sets that have no topic in common,
/// marks each pod as subscribing only to its own topics.
fn mark_subscriptions(pods: &mut [Pod], topics: usize) {
    let topics_of = |pod: &Pod| pod.places.iter().map(|place| place.0).collect::<BTreeSet<_>>();
    let sets: BTreeSet<_> = pods.iter().map(topics_of).collect();
    if sets.len() > 1 && sets.iter().map(BTreeSet::len).sum::<usize>() == topics {
        pods.iter_mut().for_each(|pod| pod.has_own_topics = true);
    }
}
