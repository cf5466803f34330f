//! How a run ended. The kernel's word counts before Kubernetes'.

use super::facts::At;
use super::state::{Pod, Run, SETTLE_WITHOUT_STATUS, Verdict};
use super::trigger;
use podvitals_model::observation::{Collector, Exit, Origin, Role, SignalSent, WaitStatus};
use podvitals_model::{Confidence, Ending, Signal, Span, Time, Trigger};

/// A shell or an init follows its main program's death within this time.
pub(crate) const FOLLOW_UP: Span = Span::secs(5);
/// One event that follows another this closely is taken to be its effect.
pub(super) const AT_ONCE: Span = Span::secs(2);
/// A program that was asked to end by a signal that it handles has done so within this time.
const SHUTDOWN: Span = Span::secs(30);
/// How long a verdict waits for the rest of the final status, and for kernel events still in the ring.
const SETTLE_OBSERVED: Span = Span::secs(1);
/// How long a verdict that rests on the absence of something waits for that to turn up.
const SETTLE_INFERRED: Span = Span::secs(5);

pub(super) fn verdict(pod: &Pod, run: &Run) -> Verdict {
    let ending = run.end.map(|end| ending(pod, run, end));
    let (trigger, trigger_confidence) = match &run.stop {
        Some(stop) => (stop.trigger, stop.confidence),
        None if ending == Some(Ending::StartFailed) => (Trigger::None, Confidence::Observed),
        None => trigger::without_stop(pod, run),
    };
    let is_certain = run.exit.is_some() && trigger_confidence == Confidence::Observed;
    let wait = if is_certain { SETTLE_OBSERVED } else { SETTLE_INFERRED };
    let final_status = run.facts.terminated.map(|terminated| terminated.time).or(pod.gone());
    let settled = run.end.is_some_and(|end| match final_status {
        Some(status) if run.exit.is_none() => pod.now - status.max(end) >= wait,
        Some(status) if pod.now - status.max(end) >= wait => true,
        _ => pod.now - end >= SETTLE_WITHOUT_STATUS,
    });
    Verdict { trigger, trigger_confidence, ending, exit_code: run.exit_code(), settled }
}

fn ending(pod: &Pod, run: &Run, end: Time) -> Ending {
    if run.fatal_oom().is_some() {
        return Ending::OomKilled;
    }
    if run.could_not_start(pod) {
        return Ending::StartFailed;
    }
    // Statuses have whole seconds, and so does kubelet's arithmetic.
    let at_deadline = run.stop.as_ref().is_some_and(|stop| end >= stop.deadline - Span::secs(2));
    let Some(exit) = run.exit else {
        return match run.exit_code() {
            None => Ending::Lost,
            Some(_) if run.reported_oom() => Ending::OomKilled,
            Some(code) if code == Signal::KILL.exit_code() && at_deadline => Ending::GraceExpired,
            Some(_) => Ending::Exited,
        };
    };
    let by_runtime =
        run.stop.as_ref().is_some_and(|stop| stop.kill.is_some() && (stop.signal.is_some() || at_deadline));
    match exit.status {
        WaitStatus::Signaled(Signal::KILL) if by_runtime => Ending::GraceExpired,
        WaitStatus::Signaled(Signal::KILL)
            if run.reported_oom() && pod.was_blind(Collector::Oom, end - FOLLOW_UP, end) =>
        {
            Ending::OomKilled
        }
        WaitStatus::Signaled(_) => Ending::Signaled,
        WaitStatus::Exited(_) => Ending::Exited,
    }
}

impl<'a> Run<'a> {
    /// The kernel's, else Kubernetes' unless that is invented.
    pub(super) fn exit_code(&self) -> Option<i32> {
        let reported = self.facts.terminated.filter(|_| !self.report_is_invented()).map(|end| end.exit_code);
        // For a command that never started, the helper's own status means nothing.
        let seen = self.exit.filter(|_| !self.reported_start_error()).map(|exit| exit.status.exit_code());
        seen.or(reported)
    }

    /// Whether kubelet or the runtime lost the container and made up its exit code.
    pub(crate) fn report_is_invented(&self) -> bool {
        let invented = ["ContainerStatusUnknown", "RestartingAllContainers", "Unknown"];
        self.facts.terminated.is_some_and(|end| invented.contains(&end.reason.as_str()))
    }

    /// Whether the status says that the OOM killer ended it. The reason alone can be about a child.
    pub(super) fn reported_oom(&self) -> bool {
        self.facts.terminated.is_some_and(|end| end.reason == "OOMKilled" && end.exit_code == Signal::KILL.exit_code())
    }

    fn reported_start_error(&self) -> bool {
        self.facts.terminated.is_some_and(|end| end.reason == "StartError" || end.reason == "ContainerCannotRun")
    }

    /// A wrong architecture or a missing interpreter fails in `execve` itself, which the runtime reports as an exit.
    fn could_not_start(&self, pod: &Pod) -> bool {
        let gave_up =
            self.exit.or(self.failed_entries().next()).filter(|exit| matches!(exit.status, WaitStatus::Exited(1..)));
        let never_ran = self.facts.created.zip(gave_up).is_some_and(|(created, exit)| {
            self.facts.execs.is_empty() && !pod.was_blind(Collector::Exec, created, exit.time)
        });
        never_ran || self.reported_start_error()
    }

    /// The main program's death by a signal: the first process's own, or one that it passed on as its exit code.
    pub(crate) fn fatal_signal(&self) -> Option<(At<'a, Exit>, Signal)> {
        let exit = self.exit?;
        let last = match exit.status {
            WaitStatus::Signaled(_) => exit,
            WaitStatus::Exited(code) => self.last_failed_children().find(
                |child| matches!(child.status, WaitStatus::Signaled(signal) if signal.exit_code() == i32::from(code)),
            )?,
        };
        match last.status {
            WaitStatus::Signaled(signal) => Some((last, signal)),
            WaitStatus::Exited(_) => None,
        }
    }

    /// The children that failed just before the first process ended, the latest first.
    pub(crate) fn last_failed_children(&self) -> impl Iterator<Item = At<'a, Exit>> {
        self.facts.exits.iter().rev().copied().filter(|child| {
            let just_before = self.exit.is_some_and(|exit| (exit.time - FOLLOW_UP..=exit.time).contains(&child.time));
            just_before && child.process.role == Role::Child && child.status != WaitStatus::Exited(0)
        })
    }

    /// The signal by which a process other than the runtime ended the main program.
    pub(crate) fn outside_signal(&self) -> Option<At<'a, SignalSent>> {
        let (exit, fatal) = (self.exit?, self.fatal_signal());
        let took_effect = |signal: &At<SignalSent>| {
            let is_by_another = signal.sender_pid != signal.target.pid && !signal.is_from_runtime();
            let is_by_process = !matches!(signal.origin, Origin::Kernel | Origin::Teardown);
            is_by_another && is_by_process && !signal.was_lost() && signal.time <= exit.time
        };
        let main_child = self.last_failed_children().find(|child| child.status == exit.status);
        // A request to the first process comes before its own passing on of that request.
        let request = self.facts.signals.iter().copied().filter(took_effect).rfind(|signal| {
            let is_to_main =
                signal.target.role == Role::Init || main_child.is_some_and(|it| it.process.pid == signal.target.pid);
            let caused_it = match (fatal, signal.signal) {
                (Some((_, fatal)), sent) => fatal == sent && exit.time - signal.time <= SHUTDOWN,
                (None, Signal::TERM | Signal::INT) => exit.time - signal.time <= SHUTDOWN,
                // A JVM answers it with a thread dump, and goes on.
                (None, Signal::QUIT) => exit.time - signal.time <= AT_ONCE,
                (None, _) => false,
            };
            let was_overtaken = self.runtime_signal().is_some_and(|later| later.time > signal.time);
            is_to_main && caused_it && signal.origin != Origin::Container && !was_overtaken
        });
        request.or_else(|| {
            let (death, fatal) = fatal?;
            let mut signals = self.facts.signals.iter().copied().filter(took_effect);
            signals.rfind(|signal| signal.signal == fatal && signal.target.pid == death.process.pid)
        })
    }
}
