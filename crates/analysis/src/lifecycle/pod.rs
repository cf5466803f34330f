//! Questions about a pod as a whole.

use podvitals_model::observation::{
    Collector, Condition, Delivery, GapReason, KubeEvent, KubeEventKind, NodeChange, PodStatus,
};
use podvitals_model::{Span, Time};

use super::facts::At;
use super::state::Pod;

impl<'a> Pod<'a> {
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
        let message = status.map(|status| &status.fact.message).or(self.disruption().map(|c| &c.message));
        message.or_else(|| Some(&self.eviction_event()?.fact.message)).map_or("", String::as_str)
    }

    pub(super) fn eviction_event(&self) -> Option<At<'a, KubeEvent>> {
        self.facts.events.iter().copied().find(|event| event.kind == KubeEventKind::Evicted)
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

    /// Whether facts of that collector between the two times may be missing or late.
    pub(crate) fn was_blind(&self, collector: Collector, from: Time, to: Time) -> bool {
        self.facts.gaps.iter().any(|gap| gap.hides(collector) && gap.overlaps(from, to))
    }

    /// Whether kubelet was restarting all containers about then, for one container's restart rule.
    pub(crate) fn was_restarting_all(&self, time: Time) -> bool {
        let mut near = self.facts.statuses.iter().filter(|status| (status.time - time).abs() <= Span::secs(30));
        near.any(|status| status.condition("AllContainersRestarting").is_some_and(|condition| condition.holds))
    }

    /// Whether the pod may have been deleted at `time` without our knowing.
    pub(crate) fn may_have_missed_deletion(&self, time: Time) -> bool {
        let vanished = self.facts.removed.is_some_and(|removed| *removed == Delivery::Listed);
        self.was_blind(Collector::PodWatch, time, time)
            && (vanished || self.was_blind(Collector::PodWatch, self.now, self.now))
    }

    /// Whether a step of the clock that the history was not moved across may have changed the order of what happened
    /// between the two times, or a tenth of its length.
    pub(crate) fn clock_misleads(&self, from: Time, to: Time) -> bool {
        let steps = self.facts.gaps.iter().filter(|gap| gap.reason == GapReason::ClockStepped);
        // An Event that cannot be dated is left out, so it is only missing.
        let steps = steps.filter(|gap| gap.collector != Some(Collector::Cluster));
        steps.filter_map(|gap| Some((gap.start, gap.end?))).any(|(start, end)| {
            let mixes_statuses = || self.facts.containers.iter().any(|status| (start..end).contains(&status.time));
            start <= to && end >= from && ((end - start) * 10.0 >= to - from || mixes_statuses())
        })
    }
}

/// The best guess at a moment that the API gives in whole seconds, and that was seen at `seen`.
pub(super) fn sharpen(whole_second: Time, seen: Time) -> Time {
    if (whole_second..whole_second + Span::secs(1)).contains(&seen) { seen } else { whole_second }
}
