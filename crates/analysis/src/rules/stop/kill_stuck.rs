use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use podvitals_model::{Code, Severity, Signal};

/// SIGKILL was sent and the container did not end.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let kill = run.signals_to_init().find(|signal| signal.signal == Signal::KILL && !signal.was_lost());
    let kill = kill.or_else(|| run.taken_down().next())?;
    // The first process's exit is traced before it waits for the rest, so the cgroup's removal is the true end.
    let cleared = [run.facts.released, run.facts.terminated.map(|end| end.time)].into_iter().flatten().min();
    let end = if run.taken_down().next().is_some() { cleared.or(pod.node_removed()) } else { run.end };
    let until = end.unwrap_or(pod.now);
    if until - kill.time < pod.patience(Code::KillStuck) || pod.kernel_was_blind(kill.time, until) {
        return None;
    }
    let who = if run.exit.is_some_and(|exit| exit.time - kill.time < pod.patience(Code::KillStuck)) {
        "a process".into()
    } else {
        kill.target.to_string()
    };
    let draft = Draft::during_run(Code::KillStuck, Severity::Critical, pod, run, kill.time)
        .active(end.is_none())
        .summary(format!("In {}, {who} outlived SIGKILL by {}", run.spec.name, until - kill.time))
        .signals([kill])
        .end(run)
        .note("only a process in uninterruptible sleep, or a frozen one, outlives SIGKILL")
        .fix(format!(
            "Look for a hung NFS, FUSE or block device among the pod's `volumes`. On the node, /proc/{}/stack shows \
             what it waits for.",
            kill.target.pid
        ));
    Some(draft)
}
