use podvitals_model::{Code, Severity, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{Halt, Pod};

pub(crate) struct DeadlineExceeded(pub Halt);

/// `activeDeadlineSeconds` ran out.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let halt = pod.halt.filter(|halt| halt.trigger == Trigger::Deadline)?;
    Some(Draft::of_pod(Code::DeadlineExceeded, Severity::Critical, halt.time, DeadlineExceeded(halt)))
}
