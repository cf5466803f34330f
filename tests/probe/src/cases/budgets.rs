//! Budgets in a container that lives on.

use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::SIGWINCH;

use crate::agent::Agent;
use crate::runtime::{Container, Pids, Process};

/// A little more than it takes them to refill.
const REFILL: Duration = Duration::from_secs(61);

/// Containers that have used up their budgets, of which the second has had a signal from the host and lived.
pub(super) struct Spent {
    containers: [(Container, Process); 2],
    since: Instant,
}

impl Spent {
    pub(super) fn start() -> Self {
        let script = "trap : HUP; echo; read x
            for i in $(seq 20); do ln -s /bin/busybox /tmp/tool$i; (exec -a true /tmp/tool$i); done
            for i in $(seq 10); do /bin/false; kill -HUP $$; done
            for i in $(seq 6); do /bin/sh -c 'kill -SEGV $$'; done
            /bin/sh -c 'sleep 6; exit 3'; /bin/sh -c 'exit 4'; echo; read x
            /bin/ash -c 'exit 5'; /bin/ash -c 'kill -SEGV $$'; kill -HUP $$; /bin/uname; /bin/false; exit 0";
        let started = [false, true].map(|is_signalled| {
            let container = Container::new();
            let init = container.script(Pids::Own, script).ready();
            (container, if is_signalled { init.kill(SIGWINCH) } else { init }.proceed())
        });
        Self { containers: started.map(|(container, init)| (container, init.ready())), since: Instant::now() }
    }

    pub(super) fn check(self, agent: &Agent) {
        sleep(REFILL.saturating_sub(self.since.elapsed()));
        for (container, init) in self.containers {
            init.proceed().wait();
            let story = agent.finish(&container);
            let counts = ["exits 3", "exits 4", "exits 5", "ash dies of SIGSEGV", "SIGHUP", "runs ash"];
            // The worker is not crowded out by the commands, and the command after it is. Then all is seen again.
            // Of the signals, four are in the first budget, one in the second, and the last over budget was held.
            assert_eq!(counts.map(|word| story.lines_with(word).len()), [1, 0, 1, 1, 6, 1], "{:#?}", story.lines());
        }
    }
}
