use crate::lifecycle::Pod;
use crate::rules::Draft;
use crate::say;
use podvitals_model::Code;
use podvitals_model::observation::ContainerKind;

/// An init container or a sidecar has held up the pod for a while. It clears when the next one starts.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let container = pod.blocking_init()?;
    let (first, last) = (pod.runs_of(&container.name).next()?, pod.runs_of(&container.name).next_back()?);
    let until = pod.gave_up().unwrap_or(pod.now);
    let waited = Some(until - first.start).filter(|waited| *waited >= pod.patience(Code::InitBlocked))?;
    let name = &container.name;
    let (what, fix) = match container.kind {
        ContainerKind::Sidecar => {
            ("sidecar", format!("Check the startupProbe of {name}: nothing after it starts until that passes."))
        }
        _ => (
            "init container",
            format!(
                "Read `kubectl logs -c {name}` for what it waits on, and give that entry of initContainers a timeout."
            ),
        ),
    };
    let last_failure = last.facts.exits.last().filter(|_| last.end.is_none());
    let draft = Draft::of_pod(Code::InitBlocked, pod.severity_of_wait(false), first.start)
        .in_container(name)
        .active(pod.gave_up().is_none())
        .summary(format!("The {what} {name} has held up the pod for {waited}"))
        .start(first)
        .moments(last_failure.map(|exit| (exit.time, say::exit(last, exit))))
        .end(last)
        .fix(fix);
    Some(draft)
}
