//! Signals.

use podvitals_abi as abi;
use podvitals_model::observation::{Origin, Role, SignalResult, SignalSent};
use podvitals_model::{Fact, Signal, SignalSet};

use super::collect::{Milestone, Seen};
use super::exec::Sessions;
use crate::clock::Clock;
use crate::context::Context;
use crate::record::{name, process};

pub(super) fn on_record(record: &abi::Signal, sessions: &mut Sessions, context: &Context) -> Option<Seen> {
    let signal = sent(record, &context.clock)?;
    if signal.target.role == Role::ExecSession {
        sessions.cut_off(signal.target.pid);
        return None;
    }
    let milestone = (record.begins_stop != 0).then_some(Milestone::Stopping);
    Some(Seen { time: record.header.time, fact: Fact::Signal(signal.into()), milestone })
}

pub(super) fn sent(signal: &abi::Signal, clock: &Clock) -> Option<SignalSent> {
    let origin = match abi::Origin::from_code(signal.origin)? {
        abi::Origin::Host => Origin::Host,
        abi::Origin::OtherContainer => Origin::OtherContainer,
        abi::Origin::Container => Origin::Container,
        abi::Origin::ExecSession => Origin::ExecSession,
        abi::Origin::Teardown => Origin::Teardown,
        abi::Origin::Kernel => Origin::Kernel,
    };
    let result = match abi::SignalResult::from_code(signal.result)? {
        abi::SignalResult::Dropped => SignalResult::Dropped,
        abi::SignalResult::Ignored => SignalResult::Ignored,
        abi::SignalResult::Caught => SignalResult::Caught,
        abi::SignalResult::Awaited => SignalResult::Awaited,
        abi::SignalResult::Default => SignalResult::Default,
    };
    Some(SignalSent {
        signal: Signal(signal.number),
        target: process(&signal.target, clock)?,
        origin,
        sender: name(signal.sender),
        sender_pid: signal.sender_pid,
        result,
        handles: SignalSet(signal.handles),
    })
}
