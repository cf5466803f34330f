use podvitals_model::{Code, Severity, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{Halt, Pod};

pub(crate) struct Evicted<'a> {
    pub halt: Halt,
    pub cause: Cause<'a>,
    pub message: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause<'a> {
    Taint,
    EvictionApi,
    /// The node was low on this.
    Pressure(&'a str),
    StorageLimit,
}

/// Kubelet, the Eviction API or a taint evicted the pod.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let halt = pod.halt.filter(|halt| halt.trigger == Trigger::Eviction)?;
    let message = if halt.by_kubelet { pod.halt_message() } else { &pod.disruption()?.message };
    let (cause, severity) = if halt.by_kubelet {
        let scarce = message.split_once("low on resource: ").and_then(|(_, rest)| rest.split(['.', ' ']).next());
        (scarce.map_or(Cause::StorageLimit, Cause::Pressure), Severity::Critical)
    } else if pod.disruption()?.reason == "DeletionByTaintManager" {
        (Cause::Taint, Severity::Warning)
    } else {
        // Drains and scale-downs are routine, and they honour the grace period and disruption budgets.
        (Cause::EvictionApi, Severity::Info)
    };
    Some(Draft::of_pod(Code::Evicted, severity, halt.time, Evicted { halt, cause, message }))
}
