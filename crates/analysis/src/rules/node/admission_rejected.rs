use podvitals_model::observation::{Delivery, PodStatus};
use podvitals_model::{Code, Severity};

use crate::draft::Draft;
use crate::lifecycle::{At, Pod};

pub(crate) struct AdmissionRejected<'a> {
    pub status: At<'a, PodStatus>,
    pub cause: Cause<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Cause<'a> {
    /// The node has too little of this left.
    OutOf(&'a str),
    /// The node is under pressure, and takes few pods or none.
    Pressure,
    Shutdown,
    /// A device plugin or a resource manager of the node failed, as is common just after a reboot.
    Devices,
    /// The pod asks for what this node is not.
    Mismatch,
}

/// Kubelet refused to run the pod, for the pod's sake or its own.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let status = *pod.facts.statuses.iter().find(|status| status.is_rejection())?;
    let (cause, severity) = match status.fact.reason.as_str() {
        "Evicted" => (Cause::Pressure, Severity::Warning),
        "NodeShutdown" | "Shutdown" | "Terminated" => (Cause::Shutdown, Severity::Info),
        "UnexpectedAdmissionError" => (Cause::Devices, Severity::Critical),
        reason => (reason.strip_prefix("OutOf").map_or(Cause::Mismatch, Cause::OutOf), Severity::Critical),
    };
    // A list says nothing of when, and kubelet decides as soon as it has the pod.
    let is_untimed = status.delivery == Delivery::Listed;
    let last_known = pod.runs.iter().map(|run| run.end.unwrap_or(run.start)).chain(pod.scheduled()).max();
    let time = last_known.filter(|_| is_untimed).unwrap_or(status.time).min(status.time);
    Some(Draft::of_pod(Code::AdmissionRejected, severity, time, AdmissionRejected { status, cause }))
}
