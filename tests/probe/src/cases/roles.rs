//! Who is who in a container.

use std::fs;

use libc::SIGKILL;
use podvitals_model::Fact;

use super::case::{Case, IDLE, cases};
use crate::agent::Agent;
use crate::node;
use crate::runtime::{Container, Pids, Pod, Process};

pub(super) const CASES: &[Case] = cases![
    roles_hold_in_every_kind_of_pid_namespace,
    a_command_that_cannot_start_is_the_runtimes_failure,
    orphans_keep_their_side,
    a_nested_init_is_a_child,
    a_threaded_process_exits_once,
    threads_that_race_to_exit_are_one_exit,
    a_reused_pid_is_another_process,
];

/// A container in each kind of PID namespace, running a shell that has a child and will start another.
pub(super) struct Running {
    containers: Vec<(Container, Process, Pids)>,
    sandbox: Process,
}

impl Running {
    pub(super) fn start() -> Self {
        let pod = Pod::new();
        let sandbox = pod.container().script(Pids::Own, IDLE).ready();
        let start = |pids| {
            let container = pod.container();
            container.run_helper();
            container.link("app");
            let init = container.script(pids, "(echo; /bin/sleep 99; :) & read x; /bin/false; exit 7").ready();
            let joined = if matches!(pids, Pids::Own) { Pids::Of(init.pid()) } else { pids };
            (container, init, joined)
        };
        Self { containers: [Pids::Own, Pids::Of(sandbox.pid()), Pids::Host].map(start).into(), sandbox }
    }

    /// Runs an exec session in each, lets each end, and checks what was seen after `first`.
    pub(super) fn check(self, agent: &Agent, first: &Fact) {
        for (container, init, pids) in self.containers {
            container.run_helper();
            container.script(pids, "/bin/false; exit 2").wait();
            init.proceed().wait();
            container.cgroup.processes().into_iter().for_each(|pid| crate::system::kill(pid, SIGKILL));
            let story = agent.finish(&container);
            assert_eq!(story.facts().next(), Some(first));
            // The child's own exec may come at any time.
            let lines: Vec<_> = story.lines().into_iter().filter(|line| line != "Child runs sleep").collect();
            let from_session =
                lines.iter().skip_while(|line| !line.starts_with("ExecSession")).take(5).collect::<Vec<_>>();
            let expected = [
                "ExecSession runs sh",
                "ExecSession sh exits 2",
                "Child runs false",
                "Child false exits 1",
                "Init sh exits 7",
            ];
            assert_eq!(from_session, expected);
            assert_eq!(story.lines_with("runs true"), [""; 0], "the runtime's helper");
            assert_eq!(story.lines_with("Init runs").len(), usize::from(*first == Fact::Created));
            assert!(!story.lines_with("to Child sh: Default").is_empty(), "{lines:#?}");
            agent.wait_for(&container, |fact| *fact == Fact::Named("app".into()));
        }
        self.sandbox.kill(SIGKILL).wait();
    }
}

fn roles_hold_in_every_kind_of_pid_namespace(agent: &Agent) {
    Running::start().check(agent, &Fact::Created);
}

fn a_command_that_cannot_start_is_the_runtimes_failure(agent: &Agent) {
    let container = Container::new();
    assert!(container.try_start(Pids::Own, &["/missing"]).is_err());
    let init = container.script(Pids::Own, IDLE).ready();
    assert!(container.try_start(Pids::Of(init.pid()), &["/missing"]).is_err());
    init.proceed().wait();
    let failure = "Runtime runc:[2:INIT] exits 1";
    assert_eq!(agent.finish(&container).lines(), [failure, "Init runs sh", failure, "Init sh exits 0"]);
}

fn orphans_keep_their_side(agent: &Agent) {
    let container = Container::new();
    // One daemon leads its session, and the other has outlived its leader.
    let script = "(/bin/setsid /bin/ash -c 'echo; sleep 99; :' &); /bin/setsid /bin/sh -c '/init act await-term &'; echo; read x";
    let init = container.script(Pids::Own, script).ready().ready().ready();
    // The exec session's daemon starts when the exec session has exited, and before it is reaped.
    let daemon = "(/bin/usleep 200000; exec /bin/busybox sh -c 'trap : TERM; echo; sleep 99; :') &";
    container.script(Pids::Of(init.pid()), daemon).ready().wait();
    init.proceed().wait();
    let story = agent.finish(&container);
    assert_eq!(story.lines_with("Teardown to Child init").len(), 1, "{:#?}", story.lines());
    assert!(!story.lines_with("Teardown to Child ash").is_empty(), "{:#?}", story.lines());
    assert_eq!(story.lines_with("busybox"), [""; 0]);
}

fn a_nested_init_is_a_child(agent: &Agent) {
    let container = Container::new();
    let nested = container.cgroup.child(&"f".repeat(64)).file("memory", "cgroup.procs");
    let script = format!(
        "/bin/unshare -pf /bin/setsid /bin/ash -c 'echo 0 >{}; /init act await-term & read x; exit 4'; exit 0",
        nested.display()
    );
    // Version 2 allows no process beside a cgroup that has controllers.
    fs::write(container.cgroup.file("memory", "cgroup.subtree_control"), "-cpu -memory -pids").ok();
    container.script(Pids::Own, &script).ready().proceed().wait();
    let story = agent.wait_for(&container, |fact| matches!(fact, Fact::Exit(exit) if exit.process.name == "sh"));
    assert_eq!(story.lines_with("Init"), ["Init runs sh", "Init sh exits 0"]);
    assert_eq!(story.lines_with("ash exits"), ["Child ash exits 4"]);
    assert_eq!(story.lines_with(" from "), ["SIGKILL from Container to Child init: Default"]);
    assert_eq!(agent.select(|seen| seen.pod == container.pod && seen.fact == Fact::Created).len(), 1);
}

fn a_threaded_process_exits_once(agent: &Agent) {
    let container = Container::new();
    container.script(Pids::Own, "for i in 1 2 3; do /init act threads-exit; done; exec /init act threads-exit").wait();
    let child = "Child init exits 3";
    assert_eq!(agent.finish(&container).lines_with("exits"), [child, child, child, "Init init exits 3"]);
}

/// An exec session leaves its table at its exit, so a second exit would be taken for the runtime's.
fn threads_that_race_to_exit_are_one_exit(agent: &Agent) {
    const ROUNDS: u32 = 40;
    let container = Container::new();
    let init = container.script(Pids::Own, IDLE).ready();
    for _ in 0..ROUNDS {
        assert_eq!(container.start(Pids::Of(init.pid()), &["/init", "act", "threads-race"]).wait().code(), Some(3));
    }
    init.proceed().wait();
    let story = agent.finish(&container);
    assert_eq!(story.lines_with("Runtime"), [""; 0]);
    let sums: Vec<_> = story.totals().commands.iter().map(|command| (command.runs, command.failures)).collect();
    assert_eq!(sums, [(ROUNDS, ROUNDS)]);
}

fn a_reused_pid_is_another_process(agent: &Agent) {
    // The kernel may not have let go of the ID yet, or may give it to a thread of its own.
    let reused = node::poll(|| {
        let container = Container::new();
        let init = container.script(Pids::Own, "echo; read x; /bin/setsid /bin/false; exit 0").ready();
        let session = container.start(Pids::Of(init.pid()), &["true"]);
        let pid = session.pid();
        session.wait();
        fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
        init.proceed().wait();
        let story = agent.finish(&container);
        assert_eq!(story.lines_with("exits"), ["ExecSession true exits 0", "Child false exits 1", "Init sh exits 0"]);
        let ended = story.pick(|fact| if let Fact::Exit(exit) = fact { Some(exit.process.clone()) } else { None });
        (ended[0].pid == ended[1].pid).then_some(ended)
    });
    let ended = reused.expect("an ID is used again");
    assert!(ended[0].started < ended[1].started, "{ended:?}");
}
