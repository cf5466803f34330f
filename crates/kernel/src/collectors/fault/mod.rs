//! Faults that a process caught.

use podvitals_abi as abi;
use podvitals_model::observation::CaughtFault;
use podvitals_model::{Fact, Signal};

use super::collect::Seen;
use crate::context::Context;
use crate::record;

pub(super) fn on_record(record: &abi::Fault, context: &Context) -> Option<Seen> {
    let fault = CaughtFault {
        process: record::process(&record.process, &context.clock)?,
        signal: Signal(record.signal.try_into().ok()?),
        address: record.address,
        died_in_handler: record.is_in_handler != 0,
        on_own_stack: record.has_own_stack != 0,
    };
    Some(Seen { time: record.header.time, fact: Fact::Fault(fault.into()), milestone: None })
}
