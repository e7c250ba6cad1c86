//! The names under which a group runs in Kubernetes. They change no result, only the commands that advice prints.

use crate::scenario::form::{Form, of, table};

table! {
    pub struct Kubernetes {
        /// The object that runs the group's pods, such as `"statefulset/billing"`. By default, a Deployment with the group's name.
        workload: Option<String> = of::<String>().optional(),
        /// The name of the group's KEDA ScaledObject. By default, the group's name.
        scaled_object: Option<String> = of::<String>().optional(),
        /// The namespace of the pods, the workload and the ScaledObject. By default, that of kubectl's context.
        namespace: Option<String> = of::<String>().optional(),
    }
}
