//! What the observers are given to watch.

use std::thread;

use crate::node::SELF;
use crate::runtime::{self, Cgroup, Container, Pids, Process};
use crate::system;

const EXECS: u32 = 200;
const SIGNALS: u32 = 2000;

#[derive(Clone, Copy)]
pub(super) enum Load {
    ExecOutside,
    SignalOutside,
    RoutineSignal,
    RecordedExec,
    RecordedSignal,
    ExecStorm,
}

/// A load that is ready to be played.
pub(super) struct Stage {
    load: Load,
    container: Container,
    actor: Option<Process>,
}

impl Load {
    pub(super) const ALL: [Self; 6] = [
        Self::ExecOutside,
        Self::SignalOutside,
        Self::RoutineSignal,
        Self::RecordedExec,
        Self::RecordedSignal,
        Self::ExecStorm,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ExecOutside => "exec and exit outside pods",
            Self::SignalOutside => "signal outside pods",
            Self::RoutineSignal => "routine signal in a pod",
            Self::RecordedExec => "recorded exec and exit",
            Self::RecordedSignal => "recorded signal",
            Self::ExecStorm => "exec storm in a pod",
        }
    }

    pub(super) fn prepare(self) -> Stage {
        let (container, times) = (Container::new(), self.repeats().to_string());
        let words = [SELF, "act", "repeat", if self.is_of_execs() { "exec" } else { "signal" }, &times];
        let actor = match self {
            Self::ExecOutside | Self::SignalOutside => {
                runtime::spawn(&Cgroup::root().child("system.slice").child("job.service"), Pids::Host, &words, true)
            }
            _ => container.try_start(Pids::Own, &words),
        };
        Stage { load: self, container, actor: Some(actor.unwrap().ready()) }
    }

    fn is_of_execs(self) -> bool {
        matches!(self, Self::ExecOutside | Self::RecordedExec | Self::ExecStorm)
    }

    fn repeats(self) -> u32 {
        if self.is_of_execs() { EXECS } else { SIGNALS }
    }
}

impl Stage {
    /// Plays one round, and returns how many repeats that was.
    pub(super) fn play(&mut self) -> u32 {
        let actor = self.actor.take().unwrap();
        let pid = actor.pid();
        self.actor = Some(match self.load {
            // As exec probes are run.
            Load::RecordedExec => {
                (0..EXECS).for_each(|_| assert!(self.container.start(Pids::Of(pid), &["/bin/true"]).wait().success()));
                actor
            }
            // As a stop signal is sent. Those have no budget.
            Load::RecordedSignal => {
                for _ in 0..SIGNALS {
                    system::kill(pid, libc::SIGWINCH);
                    thread::yield_now();
                }
                actor
            }
            _ => actor.proceed().ready(),
        });
        self.load.repeats()
    }

    pub(super) fn finish(self) {
        self.actor.unwrap().kill(libc::SIGKILL).wait();
        self.container.remove();
    }
}
