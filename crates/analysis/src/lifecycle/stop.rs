//! Kubelet's stop of one run: the preStop hook, the stop signal and the SIGKILL at the deadline.

use super::facts::At;
use super::state::{Halt, Pod, Run, Stop};
use super::trigger;
use podvitals_model::observation::{Action, Collector, ContainerKind, Exec, KubeEventKind, Origin, SignalSent};
use podvitals_model::{ProbeKind, Signal, Span, Time, Trigger};

/// Kubelet leaves this much between the stop signal and SIGKILL, however long preStop took.
const LEAST_DRAIN: Span = Span::secs(2);
/// A busy runtime takes this long over a signal or a hook, while kubelet's clock already runs.
const RUNTIME_DELAY: Span = Span::secs(3);
/// A hook that stops the app itself has done so within this time of its own end.
const HOOK_EFFECT: Span = Span::secs(5);

pub(super) fn of<'a>(pod: &Pod<'a>, run: &Run<'a>) -> Option<Stop<'a>> {
    let halt = pod.halt.filter(|halt| halt.covers(run));
    // During a halt, a signal from the node is the runtime's even if that has a name that we do not know.
    let is_kubelets = |signal: &At<SignalSent>| {
        let in_halt = halt.is_some_and(|halt| signal.time >= halt.time) && signal.origin == Origin::Host;
        signal.is_from_runtime() || (in_halt && run.signals_to_init().all(|other| !other.is_from_runtime()))
    };
    let signal = run.signals_to_init().filter(is_kubelets).find(|signal| signal.signal != Signal::KILL);
    let kill = run.signals_to_init().filter(is_kubelets).find(|signal| signal.signal == Signal::KILL);
    let hook = run.pre_stop_exec().or_else(|| {
        let exec = run.hook_exec(run.spec.pre_stop.as_ref()?)?;
        halt.is_some_and(|halt| exec.time >= halt.time).then_some(exec)
    });

    let (trigger, confidence, requested) = match halt {
        Some(halt) if had_ended_by_itself(pod, run, halt) => return None,
        Some(halt) => (halt.trigger, halt.confidence, halt.time.max(run.start).min(run.end.unwrap_or(Time::MAX))),
        None => {
            let killing = run.events(pod, |kind| matches!(kind, KubeEventKind::Killing(_))).next_back();
            let unseen = killing.filter(|_| run.exit.is_none() && run.end.is_some()).map(|event| event.time);
            let by_http = matches!(run.spec.pre_stop, Some(Action::Http { .. }));
            let called =
                signal.filter(|_| by_http).and_then(|signal| hook_call(pod.spec.grace, signal.time, kill?.time));
            let requested = called.or(run.stop_began(pod.spec.grace)).or(unseen)?.max(run.start);
            let (trigger, confidence) = trigger::of_single_stop(pod, run, requested);
            (trigger, confidence, requested)
        }
    };
    let probe = match trigger {
        Trigger::Liveness => run.spec.probe(ProbeKind::Liveness),
        Trigger::Startup => run.spec.probe(ProbeKind::Startup),
        _ => None,
    };
    let grace = halt.map(|halt| halt.grace).or(probe.and_then(|probe| probe.grace)).unwrap_or(pod.spec.grace);
    let deadline = match signal {
        Some(signal) => {
            // Only the hook and the wait for other containers count against the grace period, not kubelet's own delay.
            let waited = run.spec.pre_stop.is_some() || run.spec.kind == ContainerKind::Sidecar;
            let used = if waited { signal.time - hook.map_or(requested, |hook| hook.time) } else { Span::ZERO };
            signal.time + (grace - Span::from(used.as_secs().floor())).max(LEAST_DRAIN)
        }
        None => requested + grace.max(LEAST_DRAIN),
    };
    // A node's shutdown, a restart rule or a second delete gives less time, and only the early SIGKILL shows it.
    let slack = if run.spec.pre_stop.is_some() { RUNTIME_DELAY * 2.0 } else { RUNTIME_DELAY };
    let is_early = |kill: &At<SignalSent>| signal.is_some() && kill.time < deadline.min(requested + grace) - slack;
    let (grace, deadline) = match kill.filter(is_early) {
        Some(kill) => (Span::from((grace - (deadline - kill.time)).as_secs().round()), kill.time),
        None => (grace, deadline),
    };
    Some(Stop { trigger, confidence, requested, grace, deadline, hook, signal, kill })
}

/// A halt also covers runs that ended just before it: kubelet reports its own late, and a deletion has whole seconds.
fn had_ended_by_itself(pod: &Pod, run: &Run, halt: Halt) -> bool {
    let Some(exit) = run.exit else { return false };
    let shows_no_stop =
        || run.spec.pre_stop.is_none() && run.signals_to_init().all(|signal| signal.origin != Origin::Host);
    if exit.time >= halt.time {
        // A clock that was set back can put a later halt first.
        return pod.clock_misleads(exit.time, exit.time) && shows_no_stop();
    }
    halt.by_kubelet || shows_no_stop() && !pod.was_blind(Collector::Signal, halt.time - halt.grace, halt.time)
}

/// Kubelet makes an HTTP hook's call itself, so only what that left of the grace period shows when it began.
fn hook_call(grace: Span, signal: Time, kill: Time) -> Option<Time> {
    let left = kill - signal;
    let took = if left < LEAST_DRAIN * 2.0 { grace } else { grace - left };
    (left < grace).then_some(signal - took)
}

impl<'a> Run<'a> {
    /// When the kernel's events show that kubelet began to stop it, if a preStop sleep could last as long as `grace`.
    pub(super) fn stop_began(&self, grace: Span) -> Option<Time> {
        let signal = self.runtime_signal().map(|signal| match self.spec.pre_stop {
            Some(Action::Sleep(sleep)) => (signal.time - sleep.min(grace)).max(self.start),
            _ => signal.time,
        });
        self.pre_stop_exec().map(|hook| hook.time).or(signal)
    }

    pub(super) fn runtime_signal(&self) -> Option<At<'a, SignalSent>> {
        self.signals_to_init().find(|signal| signal.is_from_runtime())
    }

    /// The preStop hook's exec, if a stop followed. Anyone can run the same command by hand.
    fn pre_stop_exec(&self) -> Option<At<'a, Exec>> {
        let hook = self.spec.pre_stop.as_ref()?;
        let exec = self.hook_exec(hook)?;
        let stopped = self.runtime_signal().map(|signal| signal.time).or(self.end)?;
        let led_to_it = self.hook_exit(hook).is_none_or(|exit| stopped - exit.time <= HOOK_EFFECT);
        (exec.time <= stopped && led_to_it).then_some(exec)
    }
}
