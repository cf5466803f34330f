use podvitals_model::observation::{Condition, KubeEventKind};
use podvitals_model::{Code, Name, Severity, Span, Time};

use crate::causes::obstacle::{self, Obstacle};
use crate::causes::placement;
use crate::draft::Draft;
use crate::lifecycle::Pod;

/// The scheduler says nothing while it waits for a volume, and one that is made on demand seldom takes this long.
const SILENCE: Span = Span::secs(60);

pub(crate) struct SchedulingGated<'a>(pub &'a [Name]);

pub(crate) struct Unschedulable<'a> {
    pub message: &'a str,
    /// The part of it before that about preemption.
    pub reasons: &'a str,
    /// What turned away the nodes that the pod was most likely meant for.
    pub obstacles: Vec<Obstacle>,
}

/// No scheduler has placed the pod or said why not.
pub(crate) struct Unanswered;

/// A scheduling gate held the pod.
pub(in crate::rules) fn check_gates<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let gated = pod.facts.specs.iter().rfind(|spec| !spec.scheduling_gates.is_empty())?;
    let evidence = SchedulingGated(&gated.fact.scheduling_gates);
    let draft = Draft::of_obstacle(Code::SchedulingGated, pod, (pod.created(), ungated(pod)), evidence)?;
    Some(draft.at_most(Severity::Warning).needs_hub(true))
}

/// The scheduler found no node for the pod.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let is_refusal = |condition: &&Condition| {
        !condition.holds && !condition.message.is_empty() && condition.reason != "SchedulingGated"
    };
    let condition =
        pod.facts.statuses.iter().rev().find_map(|status| status.fact.condition("PodScheduled").filter(is_refusal));
    let event = pod.events(|kind| kind == KubeEventKind::Unschedulable).next_back();
    let refusal = condition.map(|condition| (condition.since.unwrap_or(pod.created()), &condition.message));
    // The condition does not change its time when a gate is lifted.
    let was_gated = pod.facts.specs.iter().any(|spec| !spec.scheduling_gates.is_empty());
    let earliest = if was_gated { ungated(pod)? } else { Time::default() };
    let Some((since, message)) = refusal.or(event.map(|event| (event.first, &event.fact.message))) else {
        return unanswered(pod, earliest.max(pod.created()));
    };
    let reasons = message.split(" preemption: ").next().unwrap_or(message).trim_end_matches([' ', '.', ',']);
    let evidence = Unschedulable { message, reasons, obstacles: obstacle::telling(reasons) };
    let draft = Draft::of_obstacle(Code::Unschedulable, pod, (since.max(earliest), pod.scheduled()), evidence)?;
    Some(placement::explain(pod, draft.needs_hub(true), Some(reasons)))
}

fn unanswered<'a>(pod: &'a Pod<'a>, since: Time) -> Option<Draft<'a>> {
    // Only the hub's watch shows that nothing was said, and a look-up shows that the hub was watching.
    pod.facts.specs.first().filter(|spec| spec.node.is_none())?;
    let end = pod.scheduled().into_iter().chain(pod.gave_up()).min();
    if end.unwrap_or(pod.now) - since < SILENCE || (end.is_some() && pod.facts.lookups.is_empty()) {
        return None;
    }
    let draft = Draft::of_obstacle(Code::Unschedulable, pod, (since, end), Unanswered)?;
    Some(placement::explain(pod, draft.at_most(Severity::Warning).needs_hub(true), None))
}

fn ungated(pod: &Pod) -> Option<Time> {
    pod.facts.specs.iter().find(|spec| spec.scheduling_gates.is_empty()).map(|spec| spec.time)
}
