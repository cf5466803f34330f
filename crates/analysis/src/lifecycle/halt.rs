//! The end of the whole pod, by deletion or by kubelet's own decision.

use super::facts::At;
use super::state::{Halt, Pod, Reach, Run};
use podvitals_model::observation::{Collector, Delivery, PodStatus};
use podvitals_model::{Confidence, Signal, Span, Time, Trigger};

/// A watch that is later than this more likely shows a wrong clock than a slow API server.
const WATCH_LAG: Span = Span::secs(30);
/// Clocks that are taken to agree can be this far apart.
const SLIGHT_SKEW: Span = Span::secs(2);
/// Kubelet gives at least this, whatever is asked for.
const LEAST_GRACE: Span = Span::secs(1);
/// With the least grace, even a busy node sends SIGKILL within this time of the stop signal.
const SLOWEST_KILL: Span = Span::secs(8);

impl Halt {
    pub(super) fn of(pod: &Pod) -> Option<Self> {
        let by_kubelet = pod.facts.statuses.iter().find_map(|status| Some((*status, kubelet_trigger(status)?)));
        let deleted = pod.facts.statuses.iter().copied().find(|status| status.deletion.is_some());
        let mut halt = match (by_kubelet, deleted) {
            (Some((status, trigger)), _) if deleted.is_none_or(|deleted| status.time <= deleted.time) => {
                Self::by_kubelet(pod, status, trigger)
            }
            _ if let Some(halt) = Self::unreported_eviction(pod) => halt,
            // Deleting a static pod's mirror stops nothing.
            _ if pod.spec.mirror_uid.is_some() => Self::static_pod_removal(pod)?,
            (_, Some(status)) => Self::deletion(pod, status)?,
            (_, None) => Self::unseen_deletion(pod)?,
        };
        // The kernel's time is exact, and no stop comes before its cause.
        let stops = pod.runs.iter().filter(|run| halt.covers(run)).filter_map(|run| run.stop_began(halt.grace));
        let earliest = if let Reach::From(time) = halt.reach { time } else { Time::default() };
        halt.time = stops.map(|stop| stop.max(earliest)).fold(halt.time, Time::min);
        if halt.grace == LEAST_GRACE {
            let given = pod.runs.iter().filter(|run| halt.covers(run)).filter_map(|run| run.long_grace(pod.spec.grace));
            halt.grace = given.fold(LEAST_GRACE, Span::max);
        }
        Some(halt)
    }

    /// Whether this is what stopped the run.
    pub(crate) fn covers(&self, run: &Run) -> bool {
        run.is_latest
            && match self.reach {
                // A preStop sleep can be cut short, so it says nothing sure of when the stop began.
                Reach::From(time) => run.stop_began(Span::ZERO).or(run.latest_end()).is_none_or(|stop| stop >= time),
                Reach::Unreported(time) => run.facts.terminated.is_none_or(|terminated| terminated.time >= time),
            }
    }

    fn by_kubelet(pod: &Pod, status: At<PodStatus>, trigger: Trigger) -> Self {
        let reach = Reach::Unreported(status.time);
        // Hard evictions are the usual ones, and they do not wait for the pod.
        let grace = if trigger == Trigger::Eviction { LEAST_GRACE } else { pod.spec.grace };
        let last_end = pod.runs.iter().filter_map(|run| run.end).max().filter(|_| status.delivery == Delivery::Listed);
        let time = last_end.unwrap_or(status.time);
        Self { trigger, confidence: Confidence::Observed, time, grace, by_kubelet: true, reach }
    }

    /// The final status can lose an eviction, even for `Succeeded`. Then only kubelet's Event tells of it.
    fn unreported_eviction(pod: &Pod) -> Option<Self> {
        let time = pod.eviction_event()?.time;
        let last = pod.facts.statuses.iter().find(|status| status.phase.is_final())?;
        let is_lost = last.time > time && last.reason.is_empty() && last.deletion.is_none();
        let (trigger, reach) = (Trigger::Eviction, Reach::From(time));
        is_lost.then_some(Self {
            trigger,
            confidence: Confidence::Observed,
            time,
            grace: LEAST_GRACE,
            by_kubelet: true,
            reach,
        })
    }

    /// From the first status that showed it, since later deletes rewrite both the time and the grace period.
    fn deletion(pod: &Pod, status: At<PodStatus>) -> Option<Self> {
        let deletion = status.deletion?;
        let (second, seen) = (deletion.requested + pod.facts.clock_offset, status.time);
        // A stop that began just then shows that the clocks agree.
        let stops = || pod.runs.iter().filter_map(|run| run.stop_began(deletion.grace));
        let agrees = |second: Time| stops().any(|stop| (second..second + Span::secs(3)).contains(&stop));
        let was_held_up =
            |second| status.delivery == Delivery::Listed || pod.was_blind(Collector::PodWatch, second, seen);
        // With no offset from the hub, the API server may still be on the clock that the node had before its steps.
        let stepped = second + pod.facts.steps.before(seen);
        let is_behind = pod.facts.clock_offset == Span::ZERO
            && (second < stepped && stepped <= seen + SLIGHT_SKEW)
            && !agrees(second)
            && (agrees(stepped) || !was_held_up(stepped));
        let second = if is_behind { stepped } else { second };
        let was_late = was_held_up(second) || agrees(second);
        let (earliest, time) = if second <= seen && (was_late || seen - second <= WATCH_LAG) {
            (second, seen.min(second + Span::secs(1)))
        } else {
            (seen - Span::secs(1), seen)
        };
        let trigger = match status.condition("DisruptionTarget").filter(|c| c.holds).map(|c| c.reason.as_str()) {
            Some("PreemptionByScheduler") => Trigger::Preemption,
            Some("EvictionByEvictionAPI" | "DeletionByTaintManager") => Trigger::Eviction,
            _ => Trigger::Deletion,
        };
        let (grace, reach) = (deletion.grace.max(LEAST_GRACE), Reach::From(earliest));
        Some(Self { trigger, confidence: Confidence::Observed, time, grace, by_kubelet: false, reach })
    }

    /// The object vanished with no status to say so: by a forced delete, or while the watch was down.
    fn unseen_deletion(pod: &Pod) -> Option<Self> {
        let removed = pod.facts.removed?;
        Some(match *removed {
            Delivery::Watched => Self::inferred(removed.time, removed.time - Span::secs(1), LEAST_GRACE),
            Delivery::Listed => {
                let last_seen = pod.status().map_or(pod.created(), |status| status.time);
                let blind_since = pod.facts.gaps.iter().map(|gap| gap.start).filter(|start| *start >= last_seen).min();
                Self::inferred(removed.time, blind_since.unwrap_or(last_seen), pod.spec.grace)
            }
        })
    }

    /// Kubelet stops a static pod whose file is gone, and deletes the mirror afterwards.
    fn static_pod_removal(pod: &Pod) -> Option<Self> {
        let removed = pod.facts.removed.filter(|_| pod.runs.iter().all(|run| run.end.is_some()))?;
        Some(Self::inferred(removed.time, removed.time - pod.spec.grace - WATCH_LAG, pod.spec.grace))
    }

    fn inferred(time: Time, earliest: Time, grace: Span) -> Self {
        let reach = Reach::From(earliest);
        Self { trigger: Trigger::Deletion, confidence: Confidence::Inferred, time, grace, by_kubelet: false, reach }
    }
}

fn kubelet_trigger(status: &PodStatus) -> Option<Trigger> {
    match status.reason.as_str() {
        _ if status.is_rejection() => None,
        "Evicted" => Some(Trigger::Eviction),
        "Preempting" => Some(Trigger::Preemption),
        "DeadlineExceeded" => Some(Trigger::Deadline),
        "Terminated" | "Shutdown" | "NodeShutdown" => Some(Trigger::NodeShutdown),
        _ => None,
    }
}

impl Run<'_> {
    /// The grace period that it got, if that was plainly not the least. A soft eviction gives more, and so do older
    /// kubelets at any eviction or forced delete.
    fn long_grace(&self, most: Span) -> Option<Span> {
        let kill = self.signals_to_init().find(|signal| signal.signal == Signal::KILL).map(|signal| signal.time);
        let (began, signal) = (self.stop_began(most)?, self.runtime_signal()?);
        let given = kill.map_or(most, |kill| Span::from((kill - began).as_secs().round()).min(most));
        (kill.or(self.end)? - signal.time > SLOWEST_KILL).then_some(given)
    }

    /// The latest that it can have ended, given that a status has whole seconds only.
    fn latest_end(&self) -> Option<Time> {
        self.end.map(|end| if self.exit.is_some() { end } else { end + Span::secs(1) })
    }
}
