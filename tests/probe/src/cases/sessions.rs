//! Probes and hooks: their digests and their sums.

use libc::SIGKILL;
use podvitals_model::{Fact, Span};

use super::case::{Case, IDLE, cases};
use crate::agent::{Agent, KEY};
use crate::node::shell;
use crate::runtime::{Container, Pids};

pub(super) const CASES: &[Case] = cases![
    an_exec_session_has_the_digest_of_its_command,
    repeats_are_summed,
    a_late_session_is_seen_with_no_other_record
];

fn an_exec_session_has_the_digest_of_its_command(agent: &Agent) {
    shell(r"printf '#!/bin/env sh\nexec /bin/true\n' >/bin/check; chmod +x /bin/check");
    let (container, long) = (Container::new(), "x".repeat(3000));
    let init = container.script(Pids::Own, IDLE).ready();
    let commands =
        [&["true"][..], &["/bin/true", "", &long], &["check", "-q", "/bin/check"], &["sh", "-c", "/bin/true"]];
    for command in commands {
        assert!(container.start(Pids::Of(init.pid()), command).wait().success());
    }
    init.proceed().wait();
    let execs =
        agent.finish(&container).pick(|fact| if let Fact::Exec(exec) = fact { Some(exec.clone()) } else { None });
    let digests: Vec<_> = execs.iter().filter_map(|exec| exec.digest).collect();
    assert_eq!(digests, commands.map(|command| KEY.of_command(command)));
    let loaded: Vec<_> = execs.iter().map(|exec| (exec.program.as_str(), exec.loaded.as_deref().unwrap())).collect();
    assert_eq!(loaded, [("sh", "sh"), ("true", "true"), ("true", "true"), ("check", "env"), ("sh", "sh")]);
    assert!(execs.iter().all(|exec| exec.arguments.is_none()));
}

fn repeats_are_summed(agent: &Agent) {
    let container = Container::new();
    let init = container.script(Pids::Own, IDLE).ready();
    let probe = || container.script(Pids::Of(init.pid()), IDLE).ready();
    for _ in 0..5 {
        probe().proceed().wait();
    }
    for _ in 0..5 {
        let running = probe();
        std::thread::sleep(std::time::Duration::from_millis(50));
        running.kill(SIGKILL).wait();
    }
    init.proceed().wait();
    let story = agent.finish(&container);
    let cut_off = "ExecSession sh is cut off";
    assert_eq!(
        story.lines_with("ExecSession"),
        ["ExecSession runs sh", "ExecSession sh exits 0", cut_off, cut_off, cut_off]
    );
    let [command] = &story.totals().commands[..] else { panic!("{:?}", story.totals()) };
    assert_eq!((command.runs, command.failures, command.cut_off, command.streak), (10, 5, 5, 5));
    assert!(command.took >= Span::millis(250) && command.slowest >= Span::millis(50), "{command:?}");
}

/// After its first few, a container's exec sessions do not wake the source.
fn a_late_session_is_seen_with_no_other_record(agent: &Agent) {
    let container = Container::new();
    let init = container.script(Pids::Own, IDLE).ready();
    (0..12).for_each(|_| assert!(container.start(Pids::Of(init.pid()), &["true"]).wait().success()));
    let hook = container.script(Pids::Of(init.pid()), IDLE).ready();
    let digest = Some(KEY.of_command(&["sh", "-c", IDLE]));
    agent.wait_for(&container, |fact| matches!(fact, Fact::Exec(exec) if exec.digest == digest));
    hook.proceed().wait();
    init.proceed().wait();
    let runs: Vec<_> = agent.finish(&container).totals().commands.iter().map(|command| command.runs).collect();
    assert_eq!(runs, [12, 1]);
}
