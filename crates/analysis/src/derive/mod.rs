//! From a history to its timeline.

mod assessment;
mod events;
mod runs;
mod stages;
mod wait;

use crate::lifecycle::Pod;
use crate::rules;
use podvitals_model::observation::Gap;
use podvitals_model::timeline::{self, Container};
use podvitals_model::{PodHistory, Span, Time, Timeline};

pub(crate) fn timeline(history: &PodHistory, now: Time) -> Timeline {
    let pod = Pod::of(history, now);
    let stages = stages::of(&pod);
    let waiting = wait::of(&pod, &stages);
    let containers = pod.spec.containers.iter();
    let mut timeline = Timeline {
        pod: timeline::Pod { stage: stages::current(&stages, waiting.as_ref()), ..identity(history, &pod) },
        as_of: pod.now,
        containers: containers
            .map(|c| Container { name: c.name.clone(), kind: c.kind, image: c.image.clone() })
            .collect(),
        runs: pod.runs.iter().map(runs::describe).collect(),
        elided: pod.facts.elided.iter().map(|elided| (*elided).clone()).collect(),
        gaps: pod.facts.gaps.iter().map(|gap| Gap { end: gap.end.or(over(&pod, gap)), ..*gap }).collect(),
        findings: rules::check(&pod),
        events: Vec::new(),
        assessment: timeline::Assessment::default(),
        waiting,
        stages,
    };
    timeline.events = events::of(&pod, &timeline);
    timeline.assessment = assessment::of(&timeline);
    timeline
}

/// When a gap that was never closed stopped mattering to this pod.
fn over(pod: &Pod, gap: &Gap) -> Option<Time> {
    pod.gone().map(|gone| gone.max(gap.start))
}

fn identity(history: &PodHistory, pod: &Pod) -> timeline::Pod {
    let spec = pod.spec;
    let uid = spec.mirror_uid.as_ref().unwrap_or(history.uid()).clone();
    if let (Some(first), Some(last)) = (pod.facts.refusals.first(), pod.facts.refusals.last()) {
        let (namespace, workload) = (last.namespace.clone(), last.workload.clone());
        return timeline::Pod { uid, namespace, workload, created: first.time, ..timeline::Pod::default() };
    }
    timeline::Pod {
        uid,
        namespace: spec.namespace.clone(),
        name: spec.name.clone(),
        node: spec.node.clone(),
        workload: spec.workload.clone(),
        revision: spec.revision.clone(),
        labels: spec.labels.clone(),
        qos: spec.qos.clone(),
        phase: pod.status().map(|status| status.phase).unwrap_or_default(),
        stage: None,
        created: pod.created(),
        ready: pod.first_held("Ready"),
        deleted: pod.deleted(),
        removed: pod.gone(),
        disruption: pod.disruption().map(|condition| condition.reason.clone()),
        clock_offset_seconds: Some(pod.facts.clock_offset).filter(|offset| *offset != Span::ZERO),
    }
}
