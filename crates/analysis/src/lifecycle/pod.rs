//! A pod with its runs.

use std::sync::LazyLock;

use super::facts::{self, At, PodFacts, RunFacts};
use super::{Halt, Run, ending, run, stop};
use podvitals_model::observation::{
    Condition, Delivery, GapReason, KubeEvent, KubeEventKind, NodeChange, PodSpec, PodStatus,
};
use podvitals_model::{PodHistory, Span, Time};

static NO_SPEC: LazyLock<PodSpec> = LazyLock::new(PodSpec::default);

pub(crate) struct Pod<'a> {
    pub now: Time,
    pub spec: &'a PodSpec,
    pub facts: PodFacts<'a>,
    /// By start.
    pub runs: Vec<Run<'a>>,
    /// The containers that have no name.
    pub sandboxes: Vec<RunFacts<'a>>,
    pub halt: Option<Halt>,
}

impl<'a> Pod<'a> {
    pub(crate) fn of(history: &'a PodHistory, now: Time) -> Self {
        let (facts, by_id) = facts::sort(history);
        let spec = facts.specs.last().map_or(&*NO_SPEC, |spec| spec.fact);
        // The hub asks by its own clock, and a wait is measured on the node's.
        let now = now + facts.clock_offset;
        let mut pod = Self { now, spec, facts, runs: Vec::new(), sandboxes: Vec::new(), halt: None };
        (pod.runs, pod.sandboxes) = run::gather(&pod, by_id);
        pod.halt = Halt::of(&pod);
        // A verdict looks at the run's siblings, but only at what was gathered above.
        for place in 0..pod.runs.len() {
            pod.runs[place].stop = stop::of(&pod, &pod.runs[place]);
            pod.runs[place].verdict = ending::verdict(&pod, &pod.runs[place]);
        }
        pod
    }

    /// The latest status.
    pub(crate) fn status(&self) -> Option<At<'a, PodStatus>> {
        self.facts.statuses.last().copied()
    }

    /// A condition of the latest status.
    pub(crate) fn condition(&self, kind: &str) -> Option<&'a Condition> {
        self.status()?.fact.condition(kind)
    }

    /// Its DisruptionTarget condition, if that ever held.
    pub(crate) fn disruption(&self) -> Option<&'a Condition> {
        self.facts
            .statuses
            .iter()
            .rev()
            .find_map(|status| status.fact.condition("DisruptionTarget").filter(|c| c.holds))
    }

    /// What Kubernetes gave as its reason for ending the pod.
    pub(crate) fn halt_message(&self) -> &'a str {
        let status = self.facts.statuses.iter().find(|status| !status.message.is_empty());
        status.map(|status| &status.fact.message).or(self.disruption().map(|c| &c.message)).map_or("", String::as_str)
    }

    pub(crate) fn node_name(&self) -> &'a str {
        self.spec.node.as_deref().unwrap_or("no node")
    }

    /// When a condition was first true.
    pub(crate) fn first_held(&self, kind: &str) -> Option<Time> {
        self.facts.statuses.iter().find_map(|status| {
            let since = status.condition(kind).filter(|condition| condition.holds)?.since;
            Some(since.map_or(status.time, |since| sharpen(since, status.time)))
        })
    }

    /// When it was created, on the node's clock.
    pub(crate) fn created(&self) -> Time {
        self.spec.created + self.facts.clock_offset
    }

    /// When it got a node.
    pub(crate) fn scheduled(&self) -> Option<Time> {
        let seen = self.facts.specs.iter().find(|spec| spec.node.is_some())?.time;
        let scheduled = self.condition("PodScheduled").filter(|condition| condition.holds);
        let since = scheduled.and_then(|condition| condition.since).unwrap_or(self.spec.created);
        Some(sharpen(since + self.facts.clock_offset, seen).min(seen))
    }

    /// When its deletion was requested, which may be long after kubelet ended it.
    pub(crate) fn deleted(&self) -> Option<Time> {
        let seen = || self.facts.statuses.iter().find(|status| status.deletion.is_some()).map(|status| status.time);
        self.halt.and_then(|halt| if halt.by_kubelet { seen() } else { Some(halt.time) })
    }

    /// When its API object went away, alone or with its node.
    pub(crate) fn gone(&self) -> Option<Time> {
        self.facts.removed.map(|removed| removed.time).or(self.node_removed())
    }

    pub(crate) fn node_removed(&self) -> Option<Time> {
        self.facts.node_changes.last().filter(|change| *change.fact == NodeChange::Removed).map(|change| change.time)
    }

    /// When its phase was first seen to be final.
    pub(crate) fn finished(&self) -> Option<Time> {
        self.status().filter(|status| status.phase.is_final())?;
        self.facts.statuses.iter().find(|status| status.phase.is_final()).map(|status| status.time)
    }

    /// When it stopped trying to run, which ends every wait.
    pub(crate) fn gave_up(&self) -> Option<Time> {
        [self.halt.map(|halt| halt.time), self.finished(), self.gone()].into_iter().flatten().min()
    }

    /// The Events of the kinds that `wanted` picks.
    pub(crate) fn events(
        &self,
        wanted: impl Fn(KubeEventKind) -> bool,
    ) -> impl DoubleEndedIterator<Item = At<'a, KubeEvent>> {
        self.facts.events.iter().copied().filter(move |event| wanted(event.kind))
    }

    /// Whether kernel events between the two times may be missing.
    pub(crate) fn kernel_was_blind(&self, from: Time, to: Time) -> bool {
        self.has_gap(from, to, &[GapReason::AgentDown, GapReason::RecordsLost, GapReason::NoProbe])
    }

    /// Whether changes to the API object between the two times may have been seen late.
    pub(crate) fn watch_was_blind(&self, from: Time, to: Time) -> bool {
        self.has_gap(from, to, &[GapReason::AgentDown, GapReason::WatchDown])
    }

    /// Whether the pod may have been deleted at `time` without our knowing.
    pub(crate) fn may_have_missed_deletion(&self, time: Time) -> bool {
        let vanished = self.facts.removed.is_some_and(|removed| *removed == Delivery::Listed);
        self.watch_was_blind(time, time) && (vanished || self.watch_was_blind(self.now, self.now))
    }

    /// Whether a step of the clock may have changed the order of what happened between the two times, or a tenth of
    /// its length.
    pub(crate) fn clock_misleads(&self, from: Time, to: Time) -> bool {
        let steps = self.facts.gaps.iter().filter(|gap| gap.reason == GapReason::ClockStepped);
        steps.filter_map(|gap| Some((gap.start, gap.end?))).any(|(start, end)| {
            let mixes_statuses = || self.facts.containers.iter().any(|status| (start..end).contains(&status.time));
            start <= to && end >= from && ((end - start) * 10.0 >= to - from || mixes_statuses())
        })
    }

    fn has_gap(&self, from: Time, to: Time, reasons: &[GapReason]) -> bool {
        let mut gaps = self.facts.gaps.iter().filter(|gap| reasons.contains(&gap.reason));
        gaps.any(|gap| gap.start <= to && gap.end.is_none_or(|end| end >= from))
    }
}

/// The best guess at a moment that the API gives in whole seconds, and that was seen at `seen`.
pub(super) fn sharpen(whole_second: Time, seen: Time) -> Time {
    if (whole_second..whole_second + Span::secs(1)).contains(&seen) { seen } else { whole_second }
}
