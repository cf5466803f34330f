//! Processes that end.

use podvitals_abi as abi;
use podvitals_model::observation::{Exit, Role, WaitStatus};
use podvitals_model::{Fact, Signal};

use super::collect::{Milestone, Seen};
use super::exec::{Moment, Sessions};
use crate::cgroup::Cpu;
use crate::container::Container;
use crate::context::Context;
use crate::record;

pub(super) fn on_record(
    record: &abi::Exit,
    sessions: &mut Sessions,
    container: &mut Container,
    context: &Context,
) -> Option<Seen> {
    let process = record::process(&record.process, &context.clock)?;
    let status = match (record.status & 0x7f) as u8 {
        0 => WaitStatus::Exited((record.status >> 8) as u8),
        signal => WaitStatus::Signaled(Signal(signal)),
    };
    let (mut session, mut milestone) = (None, None);
    match process.role {
        // Two threads can each take themselves for the last.
        Role::Init if container.has_ended => return None,
        Role::Init => {
            // Its files may be gone.
            let abi::Quota { throttled, periods, throttled_periods, .. } = record.quota;
            let (periods, throttled_periods) = (periods.into(), throttled_periods.into());
            container.cpu = container.cpu.max(Cpu { used: 0, periods, throttled_periods, throttled });
            milestone = Some(Milestone::Ended);
        }
        Role::ExecSession => {
            let ended = Moment::of(record.header, process.pid, record.quota, &context.clock);
            if let Some((run, is_reported)) = sessions.end(ended, status == WaitStatus::Exited(0)) {
                session = Some(is_reported.then_some(run)?);
            }
        }
        Role::Child | Role::ExecChild | Role::Runtime => {}
    }
    let exit = Exit { process, status, parent: record::name(record.parent), session };
    Some(Seen { time: record.header.time, fact: Fact::Exit(exit.into()), milestone })
}
