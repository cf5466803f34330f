//! From a history to its timeline.

use crate::timeline::Pod;
use crate::{PodHistory, Time, Timeline};

pub(crate) fn timeline(history: &PodHistory, now: Time) -> Timeline {
    let spec = history.spec().cloned().unwrap_or_default();
    let (namespace, name, node, workload) = (spec.namespace, spec.name, spec.node, spec.workload);
    Timeline {
        pod: Pod { namespace, name, node, workload, uid: history.uid().clone(), ..Pod::default() },
        as_of: now,
        waiting: None,
        containers: Vec::new(),
        stages: Vec::new(),
        runs: Vec::new(),
        elided: Vec::new(),
        gaps: Vec::new(),
        events: Vec::new(),
        findings: Vec::new(),
    }
}
