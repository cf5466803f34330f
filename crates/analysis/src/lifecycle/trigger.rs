//! Why a run was stopped while its pod lived on. Kubelet has few reasons, so the last is found by elimination.

use super::facts::At;
use super::state::{Pod, Run, SETTLE_WITHOUT_STATUS};
use podvitals_model::Confidence::{Inferred, Observed};
use podvitals_model::observation::{
    Collector, ContainerKind, ContainerState, KubeEventKind, Probe, RestartPolicy, SignalSent, WaitStatus,
};
use podvitals_model::{Confidence, ProbeKind, Signal, Span, Time, Trigger};

/// Kubelet acts on a changed spec or a dead sandbox within this time.
const REACTION: Span = Span::secs(30);
/// Probes count from the runtime's start of the container, in whole seconds, which is a little before its exec.
const PROBE_SLACK: Span = Span::secs(3);
/// A program that ends a helper container does so within this time of its own end.
const HAND_OVER: Span = Span::secs(5);

const UNKNOWN: (Trigger, Confidence) = (Trigger::Unknown, Inferred);

pub(super) fn of_single_stop(pod: &Pod, run: &Run, requested: Time) -> (Trigger, Confidence) {
    let named = run.events(pod, |_| true).find_map(|event| match event.kind {
        KubeEventKind::Killing(trigger) if trigger != Trigger::Unknown => Some(trigger),
        KubeEventKind::PostStartFailed => Some(Trigger::PostStart),
        _ => None,
    });
    if let Some(trigger) = named {
        return (trigger, Observed);
    }
    if pod.was_restarting_all(requested)
        || run.facts.terminated.is_some_and(|end| end.reason == "RestartingAllContainers")
    {
        return (Trigger::PodRestart, Observed);
    }
    if post_start_failed(run, requested) {
        return (Trigger::PostStart, Observed);
    }
    if run.spec.kind == ContainerKind::Sidecar && work_was_done(pod, run, requested) {
        return (Trigger::PodFinished, Observed);
    }
    if spec_changed(pod, run, requested) {
        return (Trigger::SpecChange, Observed);
    }
    // All that follows is concluded from times.
    if pod.clock_misleads(requested, requested) {
        return UNKNOWN;
    }
    let deadline = pod.scheduled().zip(pod.spec.active_deadline).map(|(scheduled, limit)| scheduled + limit);
    if deadline.is_some_and(|deadline| requested >= deadline - Span::secs(1)) {
        return (Trigger::Deadline, Inferred);
    }
    // Kubelet always asks first. Someone who talks to the runtime need not.
    let was_not_asked = run.runtime_signal().is_some_and(|first| first.signal == Signal::KILL)
        && !pod.was_blind(Collector::Signal, requested - pod.spec.grace, requested);
    if was_not_asked || pod.may_have_missed_deletion(requested) || whole_pod_was_stopped(pod, run, requested) {
        return UNKNOWN;
    }
    if let Some(hook) = &run.spec.post_start
        && run.reported_running().is_none()
        && run.hook_exit(hook).is_none_or(|exit| exit.time > requested)
    {
        return if pod.was_blind(Collector::PodWatch, run.start, requested) {
            UNKNOWN
        } else {
            (Trigger::PostStart, Inferred)
        };
    }
    // With no status of its end, the watch may have stalled and be hiding a deletion.
    let is_unheard =
        run.facts.terminated.is_none() && run.end.is_some_and(|end| pod.now - end >= SETTLE_WITHOUT_STATUS);
    by_probe(pod, run, requested).filter(|(_, confidence)| *confidence == Observed || !is_unheard).unwrap_or(UNKNOWN)
}

/// The trigger of a run that shows no sign of a stop by kubelet.
pub(super) fn without_stop(pod: &Pod, run: &Run) -> (Trigger, Confidence) {
    let Some(end) = run.end else { return (Trigger::None, Observed) };
    if pod.halt.is_some() && pod.clock_misleads(end, end) {
        return UNKNOWN;
    }
    // Argo, and scripts around a service mesh, end their helper containers themselves.
    if run.outside_signal().is_some_and(|signal| signal.is_from_a_pod() && sibling_finished(pod, run, signal)) {
        return (Trigger::PodFinished, Inferred);
    }
    if run.exit.is_some() && !pod.was_blind(Collector::Signal, end - pod.spec.grace, end) {
        return (Trigger::None, Observed);
    }
    if run.spec.kind == ContainerKind::Sidecar && work_was_done(pod, run, end + Span::secs(1)) {
        return (Trigger::PodFinished, Inferred);
    }
    // The stop signal may have gone unseen. Only a status that no stop leads to rules that out.
    let can_be_stopped = run.spec.post_start.is_some()
        || run.spec.probes.iter().any(|probe| probe.kind != ProbeKind::Readiness)
        || spec_changed(pod, run, end);
    let fits_a_stop = run.exit_code().is_none_or(|code| matches!(code, 0 | 130 | 137 | 143));
    if run.exit_code().is_none() || (can_be_stopped && fits_a_stop && !run.reported_oom()) {
        UNKNOWN
    } else {
        (Trigger::None, Inferred)
    }
}

fn post_start_failed(run: &Run, requested: Time) -> bool {
    let Some(hook) = &run.spec.post_start else { return false };
    let reported = run.facts.statuses.iter().any(|status| match &status.state {
        ContainerState::Waiting(waiting) => waiting.reason == "PostStartHookError",
        _ => false,
    });
    reported || run.hook_exit(hook).is_some_and(|exit| exit.time <= requested && exit.status != WaitStatus::Exited(0))
}

/// Whether the pod had nothing left to run: its main containers were done, or an init container had failed for good.
fn work_was_done(pod: &Pod, sidecar: &Run, time: Time) -> bool {
    let last_runs = || pod.siblings(sidecar).filter(|run| run.is_latest && is_over_for_good(pod, run, time));
    let apps = pod.spec.containers.iter().filter(|container| container.kind == ContainerKind::App).count();
    last_runs().filter(|run| run.spec.kind == ContainerKind::App).count() == apps
        || last_runs().any(|run| run.spec.kind == ContainerKind::Init && run.exit_code() != Some(0))
}

fn sibling_finished(pod: &Pod, run: &Run, signal: At<SignalSent>) -> bool {
    // A program asks its helper to go as its last act. SIGKILL from one that still runs is a watchdog's.
    let time = if signal.signal == Signal::KILL { signal.time } else { signal.time + HAND_OVER };
    pod.siblings(run).any(|other| other.spec.kind == ContainerKind::App && is_over_for_good(pod, other, time))
}

fn is_over_for_good(pod: &Pod, run: &Run, time: Time) -> bool {
    run.end.is_some_and(|end| end <= time)
        && match pod.spec.restart_policy {
            RestartPolicy::Always => false,
            RestartPolicy::OnFailure => run.exit_code() == Some(0),
            RestartPolicy::Never => true,
        }
}

fn spec_changed(pod: &Pod, run: &Run, requested: Time) -> bool {
    // Kubelet's watch can be a little ahead of ours.
    let during_run = run.created()..requested + Span::secs(2);
    pod.facts.specs.array_windows().filter(|[_, new]| during_run.contains(&new.time)).any(|[old, new]| {
        old.container(&run.spec.name).zip(new.container(&run.spec.name)).is_some_and(|(before, after)| {
            // Most resizes need no restart, so one only explains a stop that follows at once.
            before.image != after.image || (before.resources != after.resources && requested - new.time <= REACTION)
        })
    })
}

/// Whether kubelet is ending the pod for a reason that it has not given yet.
fn whole_pod_was_stopped(pod: &Pod, run: &Run, requested: Time) -> bool {
    // Failed probes are dealt with one container after another, and a pod's end with all at once.
    let overlaps = |other: &Run| {
        let stopping = other.stop_began(pod.spec.grace).map(|since| (since, other.end.unwrap_or(Time::MAX)));
        stopping.is_some_and(|(since, end)| since < run.end.unwrap_or(Time::MAX) && requested < end)
    };
    let mut sandbox_exits = pod.sandboxes.iter().filter_map(|sandbox| sandbox.init_exit());
    // A kubelet that has restarted admits its pods anew.
    pod.siblings(run).any(overlaps)
        || pod.facts.statuses.iter().any(|status| (status.time - requested).abs() <= REACTION && status.is_rejection())
        || sandbox_exits.any(|exit| exit.time > run.start && (requested - REACTION..requested).contains(&exit.time))
}

fn by_probe(pod: &Pod, run: &Run, requested: Time) -> Option<(Trigger, Confidence)> {
    let startup = run.spec.probe(ProbeKind::Startup).filter(|_| run.started_up().is_none());
    let (probe, trigger) = match startup {
        Some(probe) => (probe, Trigger::Startup),
        None => (run.spec.probe(ProbeKind::Liveness)?, Trigger::Liveness),
    };
    // Kubelet forgets a probe's failures when it kills for them, but not when the container ends by itself.
    let previous = pod.runs_of(&run.spec.name).rfind(|other| other.start < run.start);
    let inherits_failures = previous.is_some_and(|previous| previous.runtime_signal().is_none());
    let soonest = if inherits_failures { probe.initial_delay } else { probe.budget() - probe.period };
    if requested - run.start < soonest - PROBE_SLACK {
        return None;
    }
    match run.command_totals(&probe.action) {
        Some(totals) if totals.failures == 0 && !pod.was_blind(Collector::Exit, run.start, requested) => None,
        _ if was_seen_failing(pod, run, probe, requested) => Some((trigger, Observed)),
        _ => Some((trigger, Inferred)),
    }
}

fn was_seen_failing(pod: &Pod, run: &Run, probe: &Probe, requested: Time) -> bool {
    let last_exit = probe.action.digest().and_then(|digest| run.exits_of(digest).rfind(|exit| exit.time <= requested));
    last_exit.is_some_and(|exit| exit.status != WaitStatus::Exited(0))
        || run.probe_events(pod, probe.kind).any(|event| (requested - event.time).abs() <= REACTION)
}
