//! Execs, exits and signals. The probe has kept them within budget; here repeated guests are summed.

use podvitals_abi as abi;
use podvitals_model::Fact;
use podvitals_model::observation::{Exec, Role, WaitStatus};

use super::Container;
use super::guests::Moment;
use crate::record::{self, Arguments};
use crate::tracker::Context;

impl Container {
    pub(crate) fn on_exec(
        &mut self,
        exec: &abi::Exec,
        arguments: Option<Arguments>,
        context: &mut Context,
    ) -> Option<()> {
        let (time, process) = (exec.header.time, record::process(&exec.process, &context.clock)?);
        if process.role == Role::Init {
            // The runtime has finished with the cgroup.
            self.survey(context);
            self.next_sample = self.next_sample.min(time);
        }
        let digest = arguments.as_ref().filter(|_| process.role == Role::ExecSession);
        let digest = digest.map(|arguments| arguments.digest(&context.config.command_key));
        if let Some(digest) = digest
            && !self.guests.begin(moment(exec.header, &exec.process, exec.quota, context), digest)
        {
            return None;
        }
        let arguments = arguments.filter(|_| context.config.capture_args).map(|arguments| arguments.text());
        let score_adjust = (process.role == Role::Init).then_some(exec.score_adjust as i16);
        let exec = Exec { process, program: record::program(exec), digest, arguments, score_adjust };
        self.emit(time, Fact::Exec(exec.into()), context);
        Some(())
    }

    pub(crate) fn on_exit(&mut self, record: &abi::Exit, context: &mut Context) -> Option<()> {
        let (time, mut exit) = (record.header.time, record::exit(record, &context.clock)?);
        match exit.process.role {
            // Two threads can each take themselves for the last.
            Role::Init if self.has_ended => return None,
            Role::Init => {
                self.has_ended = true;
                self.usage.take_quota(record.quota);
                self.flush(time, context);
            }
            Role::ExecSession => {
                let ended = moment(record.header, &record.process, record.quota, context);
                if let Some((run, is_reported)) = self.guests.end(ended, exit.status == WaitStatus::Exited(0)) {
                    exit.session = Some(is_reported.then_some(run)?);
                }
            }
            Role::Child | Role::ExecChild | Role::Runtime => {}
        }
        self.emit(time, Fact::Exit(exit.into()), context);
        Some(())
    }

    pub(crate) fn on_signal(&mut self, record: &abi::Signal, context: &mut Context) -> Option<()> {
        let (time, signal) = (record.header.time, record::signal(record, &context.clock)?);
        if signal.target.role == Role::ExecSession {
            self.guests.cut_off(signal.target.pid);
            return None;
        }
        if record.begins_stop != 0 {
            self.flush(time, context);
        }
        self.emit(time, Fact::Signal(signal.into()), context);
        Some(())
    }
}

fn moment(header: abi::Header, process: &abi::Process, quota: abi::Quota, context: &Context) -> Moment {
    Moment { pid: process.pid, time: header.time, wall: context.clock.wall(header.time), throttled: quota.throttled }
}
