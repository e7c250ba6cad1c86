//! The Kubernetes names of a group or a topic. These names change only the commands that advice prints.

use crate::scenario::form::{Form, of, table};
use crate::scenario::values::Whole;

table! {
    pub struct Kubernetes {
        /// The object that runs the group's pods, such as `"statefulset/billing"`. By default, a Deployment with the group's name.
        workload: Option<String> = of::<String>().optional(),
        /// The name of the group's KEDA ScaledObject. By default, the group's name.
        scaled_object: Option<String> = of::<String>().optional(),
        /// The namespace of the pods, the workload and the ScaledObject. By default, the namespace of
        /// kubectl's context.
        namespace: Option<String> = of::<String>().optional(),
        /// Which of the ScaledObject's triggers scales by lag, counting from 0.
        trigger: u64 = Whole(0, 1_000).or("0"),
        /// The `type` of the trigger that scales by lag. By default, `kafka`.
        trigger_type: Option<String> = of::<String>().optional(),
        /// Set this to true if KEDA holds the group at the number of pods in the annotation
        /// `autoscaling.keda.sh/paused-replicas`.
        paused_replicas: bool = of::<bool>().or("false"),
    }
}

table! {
    pub struct Strimzi {
        /// The name of the KafkaTopic. By default, the topic's name.
        name: Option<String> = of::<String>().optional(),
        /// The namespace of the KafkaTopic. By default, the namespace of kubectl's context.
        namespace: Option<String> = of::<String>().optional(),
    }
}
