//! A group's autoscaler.

use crate::scenario::form::{Form, List, choice, of, table};
use crate::scenario::values::{Amount, MESSAGES, PERIOD, PODS, SHARE, TIME, Whole};
use crate::units::{Time, Unit};

table! {
    pub struct Autoscale {
        /// `keda` sizes by lag as KEDA and the HPA do; `trend` by the rates in and out.
        policy: Policy = of::<Policy>().or("keda"),
        /// The fewest pods.
        min: u64 = PODS.or("0"),
        /// 0 lets KEDA take an inactive group to no pods, though `min` is higher.
        idle_replica_count: Option<u64> = PODS.optional(),
        /// The most pods.
        max: u64 = Whole(1, PODS.1).or("100"),
        /// For `keda`, the lag that asks for one pod. For `trend`, the lag below which it rests.
        lag_threshold: u64 = Whole(1, MESSAGES.1).or("10"),
        /// For `keda`: `average-value` asks for a pod for each `lag_threshold` of lag. `value` multiplies the present pods by lag over `lag_threshold`.
        metric_type: MetricType = of::<MetricType>().or("average-value"),
        /// Lag above this wakes a group of no pods.
        activation_lag_threshold: u64 = MESSAGES.or("0"),
        /// How often KEDA looks whether to wake the group, or take it to no pods.
        polling_interval: Time = PERIOD.or("30s"),
        /// How long the group must be inactive before it goes to no pods.
        cooldown_period: Time = TIME.or("5m"),
        /// True lets pods outnumber partitions.
        allow_idle_consumers: bool = of::<bool>().or("false"),
        /// True ignores the lag of partitions whose commit has not moved since the last look.
        exclude_persistent_lag: bool = of::<bool>().or("false"),
        /// True caps pods at the number of partitions that have lag.
        limit_to_partitions_with_lag: bool = of::<bool>().or("false"),
        /// True rounds pods up to a divisor of the partition count.
        ensure_even_distribution_of_partitions: bool = of::<bool>().or("false"),
        /// How often the number of pods is decided.
        sync_period: Time = PERIOD.or("15s"),
        /// No change is made while the measure is within this of its target.
        tolerance: f64 = SHARE.or("10%"),
        /// Scaling up takes the lowest wish of this long.
        scale_up_stabilization: Option<Time> = TIME.optional(),
        /// Scaling down takes the highest wish of this long: 5 minutes if not given. Giving any of these six also changes how fast the HPA scales up.
        scale_down_stabilization: Option<Time> = TIME.optional(),
        /// Limits on scaling up, such as `{ pods = 4, period = "1m" }`.
        scale_up_policies: Vec<StepPolicy> = List(of::<StepPolicy>()).or_empty(),
        /// Limits on scaling down, such as `{ share = "25%", period = "2m" }`.
        scale_down_policies: Vec<StepPolicy> = List(of::<StepPolicy>()).or_empty(),
        /// Which limit on scaling up applies: by default the one that allows the most.
        scale_up_select_policy: Option<SelectPolicy> = of::<SelectPolicy>().optional(),
        /// Likewise for scaling down. `disabled` allows none.
        scale_down_select_policy: Option<SelectPolicy> = of::<SelectPolicy>().optional(),
        /// For `trend`: how far back it looks for the rates.
        window: Time = PERIOD.or("1m"),
        /// For `trend`: the time in which it aims to work off the lag.
        drain_within: Time = PERIOD.or("5m"),
    }
}

table! {
    pub struct StepPolicy {
        /// So many pods in a period.
        pods: u64 = PODS.or("0"),
        /// This share of the pods at the start of the period.
        share: f64 = Amount(Unit::Share, 0.0, 100.0).or("0%"),
        /// The period.
        period: Time = PERIOD.required(),
    }
}

choice! { pub enum Policy { Keda = "keda", Trend = "trend", } }
choice! { pub enum SelectPolicy { Max = "max", Min = "min", Disabled = "disabled", } }
choice! { pub enum MetricType { AverageValue = "average-value", Value = "value", } }
