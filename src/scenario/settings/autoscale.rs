//! A group's autoscaler.

use crate::scenario::form::{Form, List, choice, of, table};
use crate::scenario::values::{Amount, MESSAGES, PERIOD, PODS, SHARE, TIME, Whole};
use crate::units::{Time, Unit};

table! {
    pub struct Autoscale {
        /// How the number of pods is chosen. `keda` scales by lag, as KEDA and the HPA do. `trend`, which is
        /// no real product, scales by the rates at which messages come in and are committed.
        policy: Policy = of::<Policy>().or("keda"),
        /// The fewest pods that the autoscaler asks for.
        min: u64 = PODS.or("0"),
        /// For `keda`: set this to 0 to let an inactive group scale to zero pods, although `min` is higher.
        idle_replica_count: Option<u64> = PODS.optional(),
        /// The most pods that the autoscaler asks for.
        max: u64 = Whole(1, PODS.1).or("100"),
        /// For `keda`, the target lag, as KEDA's `lagThreshold`: see `metric_type`. For `trend`, the lag that
        /// is accepted: only lag above it is worked off.
        lag_threshold: u64 = Whole(1, MESSAGES.1).or("10"),
        /// For `keda`: `average-value` asks for one pod for each `lag_threshold` of lag. `value` asks for the
        /// present number of pods × lag ÷ `lag_threshold`.
        metric_type: MetricType = of::<MetricType>().or("average-value"),
        /// For `keda`: the group is active while its lag is above this. An active group with zero pods is
        /// scaled up.
        activation_lag_threshold: u64 = MESSAGES.or("0"),
        /// For `keda`: how often KEDA checks whether to scale the group up from zero pods, or down to zero.
        polling_interval: Time = PERIOD.or("30s"),
        /// For `keda`: how long the group must be inactive before it is scaled to zero pods.
        cooldown_period: Time = TIME.or("5m"),
        /// If true, the autoscaler may ask for more pods than there are partitions.
        allow_idle_consumers: bool = of::<bool>().or("false"),
        /// For `keda`: if true, a partition's lag is ignored when its committed offset has not moved since
        /// the last check.
        exclude_persistent_lag: bool = of::<bool>().or("false"),
        /// For `keda`: if true, the autoscaler asks for no more pods than there are partitions with lag.
        limit_to_partitions_with_lag: bool = of::<bool>().or("false"),
        /// If true, the number of pods is rounded up to a divisor of the partition count.
        ensure_even_distribution_of_partitions: bool = of::<bool>().or("false"),
        /// How often the autoscaler decides the number of pods.
        sync_period: Time = PERIOD.or("15s"),
        /// The number of pods stays as it is while the metric is within this percentage of its target.
        tolerance: f64 = SHARE.or("10%"),
        /// The HPA's stabilization window for scaling up: the lowest recommendation in this window applies.
        scale_up_stabilization: Option<Time> = TIME.optional(),
        /// The HPA's stabilization window for scaling down: the highest recommendation in this window
        /// applies. By default, 5 minutes. Any `scale_up_*` or `scale_down_*` setting gives the HPA a
        /// `behavior` block, which also changes how fast it scales up.
        scale_down_stabilization: Option<Time> = TIME.optional(),
        /// Limits on how fast pods are added, such as `{ pods = 4, period = "1m" }`.
        scale_up_policies: Vec<StepPolicy> = List(of::<StepPolicy>()).or_empty(),
        /// Limits on how fast pods are removed, such as `{ share = "25%", period = "2m" }`.
        scale_down_policies: Vec<StepPolicy> = List(of::<StepPolicy>()).or_empty(),
        /// Which of the `scale_up_policies` applies. By default, the policy that allows the largest change.
        /// `disabled` turns scaling up off.
        scale_up_select_policy: Option<SelectPolicy> = of::<SelectPolicy>().optional(),
        /// Which of the `scale_down_policies` applies. By default, the policy that allows the largest change.
        /// `disabled` turns scaling down off.
        scale_down_select_policy: Option<SelectPolicy> = of::<SelectPolicy>().optional(),
        /// For `trend`: the time over which the rates are measured. The autoscaler also waits this long after
        /// each change.
        window: Time = PERIOD.or("1m"),
        /// For `trend`: the time in which the autoscaler aims to work off the lag.
        drain_within: Time = PERIOD.or("5m"),
    }
}

table! {
    pub struct StepPolicy {
        /// The most pods that may be added or removed in one `period`.
        pods: u64 = PODS.or("0"),
        /// The most pods that may be added or removed in one `period`, as a percentage of the pods at its
        /// start.
        share: f64 = Amount(Unit::Share, 0.0, 100.0).or("0%"),
        /// The time over which `pods` or `share` is counted.
        period: Time = PERIOD.required(),
    }
}

choice! { pub enum Policy { Keda = "keda", Trend = "trend", } }
choice! { pub enum SelectPolicy { Max = "max", Min = "min", Disabled = "disabled", } }
choice! { pub enum MetricType { AverageValue = "average-value", Value = "value", } }
