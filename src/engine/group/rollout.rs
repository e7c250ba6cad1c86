//! The bounds of a Kubernetes rolling update: how many pods above and below the wanted number it allows.

use crate::scenario::settings::{Deploy, Pods};

#[derive(Clone, Copy)]
pub struct RollingUpdate {
    max_surge: Pods,
    max_unavailable: Pods,
}

impl RollingUpdate {
    /// None for a deploy that goes one pod at a time.
    pub fn of(deploy: &Deploy) -> Option<RollingUpdate> {
        deploy.is_rolling_update().then(|| RollingUpdate {
            max_surge: deploy.max_surge.unwrap_or_default(),
            max_unavailable: deploy.max_unavailable.unwrap_or_default(),
        })
    }

    /// The most pods that may be starting or running.
    pub fn most_pods(&self, wanted: u64) -> u64 {
        wanted + self.max_surge.of(wanted).ceil() as u64
    }

    /// The fewest pods that must be running.
    pub fn fewest_running(&self, wanted: u64) -> u64 {
        let unavailable = self.max_unavailable.of(wanted).floor() as u64;
        // If `max_surge` and `max_unavailable` both round to 0, one pod may be unavailable
        // (`ResolveFenceposts`).
        let least = u64::from(self.most_pods(wanted) == wanted);
        wanted.saturating_sub(unavailable.max(least))
    }
}
