use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::Code;
use podvitals_model::observation::{KubeEventKind, WaitStatus};

/// A running container has not been ready for a while. It clears when the container is.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let probe = run.awaited_probe().filter(|_| run.is_latest)?;
    let until = run.working_until(pod.now);
    let change = run.readiness(pod).into_iter().rfind(|(time, _)| *time <= until);
    let since = match change {
        Some((_, true)) => return None,
        Some((since, false)) => since,
        // Kubelet probes only what it has reported, which waits for the other containers' images.
        None => pod.post_start_end(run)?.max(run.reported_running()?),
    };
    // Once the run has ended by itself, its ending is the story.
    let is_current = run.end.is_none() || pod.halt.is_some_and(|halt| halt.covers(run));
    if !is_current || until - since < pod.patience(Code::NotReady) || pod.watch_was_blind(until, until) {
        return None;
    }
    let (name, kind, action) = (&run.spec.name, probe.kind, &probe.action);
    let last_exit = action.digest().and_then(|digest| run.exits_of(digest).next_back());
    let is_failure =
        |event| matches!(event, KubeEventKind::ProbeFailed(k) | KubeEventKind::ProbeTimedOut(k) if k == kind);
    let draft = Draft::during_run(Code::NotReady, pod.severity_of_wait(change.is_some()), pod, run, since)
        .recurring()
        .active(run.stop.is_none())
        .summary(format!("{name} has not passed its {kind} probe ({action}) for {}", until - since))
        .start(run)
        .moments(change.map(|(time, _)| (time, "no longer ready".into())))
        .moments(
            last_exit
                .filter(|exit| exit.status != WaitStatus::Exited(0))
                .map(|exit| (exit.time, say::exit(run, &exit))),
        )
        .events(run.events(pod, is_failure).next_back())
        .note(say::probe(probe))
        .fix(format!(
            "Check that {kind}Probe asks for what the app serves, then read the app's log for what it waits on."
        ));
    Some(draft)
}
