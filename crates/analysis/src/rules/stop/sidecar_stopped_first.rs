use podvitals_model::observation::ContainerKind;
use podvitals_model::{Code, Severity, Span};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run, Stop};

/// Containers that are told to stop together end this far apart by chance.
const TOGETHER: Span = Span::secs(2);

pub(crate) struct SidecarStoppedFirst<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub port: u16,
    /// The sibling that drained longest, and for how long without it.
    pub last: &'a Run<'a>,
    pub alone: Span,
}

/// A plain container with a port was gone while a sibling still drained.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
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
    let evidence = SidecarStoppedFirst { run, stop, port: *port, last, alone };
    Some(Draft::of_stop(Code::SidecarStoppedFirst, Severity::Info, pod, (run, stop), evidence))
}
