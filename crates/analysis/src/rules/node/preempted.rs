use podvitals_model::{Code, Severity, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{Halt, Pod};

pub(crate) struct Preempted(pub Halt);

/// A pod of higher priority took this one's place.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let halt = pod.halt.filter(|halt| halt.trigger == Trigger::Preemption)?;
    Some(Draft::of_pod(Code::Preempted, Severity::Warning, halt.time, Preempted(halt)))
}
