use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::Origin;
use podvitals_model::{Code, Ending, Severity, Trigger};

/// A process other than kubelet's runtime sent the signal that ended the main program.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let signal = run.outside_signal().filter(|_| !run.ended(Ending::OomKilled))?;
    // Once kubelet is stopping it, a hook or a script may help; only a process on the node has no business doing so.
    let was_being_stopped = run.trigger() != Trigger::None && run.asked().is_none_or(|asked| asked <= signal.time);
    if was_being_stopped && signal.origin != Origin::Host {
        return None;
    }
    let fix = match signal.origin {
        Origin::Host => {
            "Find out why it did: OOM daemons, security agents and clean-up jobs do this. No field of the pod prevents \
             it."
        }
        Origin::OtherContainer => "Find out why it did. It can only because of shareProcessNamespace or hostPID.",
        Origin::ExecSession => "Check the container's probes and `lifecycle` hooks, and who ran `kubectl exec` in it.",
        _ => "Look for a watchdog or a timeout in the container's `command`.",
    };
    let draft = Draft::of_run(Code::KilledByProcess, Severity::Critical, pod, run)
        .summary(format!(
            "{} was ended by {} from {} (exit {}, not out of memory)",
            run.spec.name,
            signal.signal,
            say::sender(&signal),
            run.verdict.exit_code?
        ))
        .start(run)
        .signals([signal])
        .end(run)
        .fix(format!("{} sent the signal, not Kubernetes. {fix}", signal.sender));
    Some(draft)
}
