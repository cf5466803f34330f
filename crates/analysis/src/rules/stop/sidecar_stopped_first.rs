use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use podvitals_model::observation::ContainerKind;
use podvitals_model::{Code, Severity, Span};

/// Containers that are told to stop together end this far apart by chance.
const TOGETHER: Span = Span::secs(2);

/// A plain container with a port was gone while a sibling still drained.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let halt = pod.halt.filter(|halt| halt.covers(run))?;
    let (stop, end) = (run.stop.as_ref()?, run.end?);
    let port = run.spec.ports.first().filter(|_| run.spec.kind == ContainerKind::App)?;
    let is_draining = |other: &&Run| {
        let took_its_signal =
            other.stop.as_ref().is_some_and(|stop| stop.signal.is_none_or(|signal| !signal.was_lost()));
        other.spec.kind == ContainerKind::App && halt.covers(other) && took_its_signal
    };
    let last = pod.siblings(run).filter(is_draining).max_by_key(|other| other.end.unwrap_or(pod.now))?;
    let alone = Some(last.end.unwrap_or(pod.now) - end).filter(|alone| *alone >= TOGETHER)?;
    let (name, other) = (&run.spec.name, &last.spec.name);
    let draft = Draft::of_run(Code::SidecarStoppedFirst, Severity::Info, pod, run)
        .summary(format!("{name}, which serves port {port}, was gone while {other} drained for another {alone}"))
        .stop(run, stop)
        .end(run)
        .moments(last.end.map(|end| (end, format!("{other} ended"))))
        .fix(format!(
            "If {other} needs {name}, move {name} to initContainers with `restartPolicy: Always`, so that it stops \
             last."
        ));
    Some(draft)
}
