//! From a pod to its timeline, without any sentence.

mod assessment;
mod events;
mod runs;
mod stages;
mod wait;

pub(crate) use events::Subject;
use podvitals_model::observation::{Gap, Inquiry};
use podvitals_model::timeline::{self, Container};
use podvitals_model::{PodHistory, Span, Time, Timeline};
pub(crate) use wait::Awaited;

use crate::causes::Cause;
use crate::draft::{Draft, Evidence};
use crate::lifecycle::Pod;
use crate::rules;

/// A timeline whose sentences are empty, and what `render` makes them of.
pub(crate) struct Outline<'a> {
    pub timeline: Timeline,
    /// For each of its findings.
    pub evidence: Vec<Grounds<'a>>,
    /// For each of its events.
    pub subjects: Vec<Subject<'a>>,
    pub awaited: Option<Awaited<'a>>,
}

/// What a finding rests on, and what it wants looked up.
pub(crate) struct Grounds<'a> {
    pub evidence: Box<dyn Evidence + 'a>,
    pub cause: Option<Cause<'a>>,
    pub inquiries: Vec<Inquiry>,
}

pub(crate) fn outline<'a>(history: &PodHistory, pod: &'a Pod<'a>) -> Outline<'a> {
    let stages = stages::of(pod);
    let (waiting, awaited) = wait::of(pod, &stages).unzip();
    let (findings, evidence) = rules::check(pod)
        .into_iter()
        .map(|Draft { finding, evidence, cause, inquiries, .. }| (finding, Grounds { evidence, cause, inquiries }))
        .unzip();
    let containers = pod.spec.containers.iter();
    let mut timeline = Timeline {
        pod: timeline::Pod { stage: stages::current(pod, &stages, waiting.as_ref()), ..identity(history, pod) },
        as_of: pod.now,
        containers: containers
            .map(|c| Container { name: c.name.clone(), kind: c.kind, image: c.image.clone(), resources: Vec::new() })
            .collect(),
        runs: pod.runs.iter().map(runs::describe).collect(),
        elided: pod.facts.elided.iter().map(|elided| (*elided).clone()).collect(),
        gaps: gaps(pod),
        events: Vec::new(),
        assessment: timeline::Assessment::default(),
        reduced: pod.facts.is_reduced,
        last_words_withheld: false,
        findings,
        waiting,
        stages,
    };
    let (events, subjects) = events::of(pod, &timeline).into_iter().unzip();
    timeline.events = events;
    timeline.assessment = assessment::of(&timeline);
    Outline { timeline, evidence, subjects, awaited }
}

fn gaps(pod: &Pod) -> Vec<Gap> {
    let blind = pod.facts.gaps.iter().map(|gap| Gap { end: gap.end.or(over(pod, gap)), ..*gap });
    let mut gaps: Vec<_> = blind.chain(pod.facts.steps.gaps().copied()).collect();
    gaps.sort_by_key(|gap| gap.start);
    gaps
}

/// When a gap that was never closed stopped mattering to this pod.
fn over(pod: &Pod, gap: &Gap) -> Option<Time> {
    pod.gone().map(|gone| gone.max(gap.start))
}

fn identity(history: &PodHistory, pod: &Pod) -> timeline::Pod {
    let spec = pod.spec;
    let uid = spec.mirror_uid.as_ref().unwrap_or(history.uid()).clone();
    let of_controller = || history.observations().iter().find_map(|seen| Some((seen.time, seen.fact.of_controller()?)));
    if let Some((created, (namespace, workload))) = pod.facts.specs.is_empty().then(of_controller).flatten() {
        let (namespace, workload) = (namespace.clone(), workload.clone());
        let revision = pod.facts.refusals.last().and_then(|refusal| refusal.fact.revision()).map(Into::into);
        return timeline::Pod { uid, namespace, workload, revision, created, ..timeline::Pod::default() };
    }
    timeline::Pod {
        uid,
        namespace: spec.namespace.clone(),
        name: spec.name.clone(),
        node: spec.node.clone(),
        workload: spec.workload.clone(),
        revision: spec.revision.clone(),
        labels: spec.labels.clone(),
        services: pod.facts.services.to_vec(),
        qos: spec.qos.clone(),
        phase: pod.status().map(|status| status.phase).unwrap_or_default(),
        stage: None,
        created: pod.created(),
        first_seen: pod.facts.specs.iter().map(|spec| spec.time).min(),
        ready: pod.first_held("Ready"),
        deleted: pod.deleted(),
        removed: pod.gone(),
        disruption: pod.disruption().map(|condition| condition.reason.clone()),
        clock_offset_seconds: Some(pod.facts.clock_offset).filter(|offset| *offset != Span::ZERO),
    }
}
