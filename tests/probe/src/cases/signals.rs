//! Signals: what became of them, where they came from, and how few of a noisy container's are reported.

use libc::{SIGKILL, SIGTERM, SIGWINCH};
use podvitals_model::{Fact, Signal};

use super::case::{Case, IDLE, cases};
use crate::agent::Agent;
use crate::runtime::{Container, Pids, Pod};

pub(super) const CASES: &[Case] = cases![
    init_without_a_handler_drops_the_stop_signal,
    each_disposition_is_told_apart,
    unusual_stop_signals_are_reported_and_routine_ones_are_not,
    a_routine_signal_is_reported_when_it_kills,
    teardown_puts_children_with_handlers_first,
    senders_are_placed,
    a_kill_by_the_kernel_is_not_always_an_oom,
    a_noisy_script_says_little_but_its_last_failure,
    a_stop_refills_the_budgets,
];

/// What kubelet gives a Guaranteed pod.
const SCORE_ADJUST: i16 = -997;

fn init_without_a_handler_drops_the_stop_signal(agent: &Agent) {
    let container = Container::new();
    // A process inherits it from the runtime.
    let adjust = |score: i16| std::fs::write("/proc/self/oom_score_adj", score.to_string()).unwrap();
    adjust(SCORE_ADJUST);
    let init = container.script(Pids::Own, IDLE);
    adjust(0);
    init.ready().kill(SIGTERM).kill(SIGKILL).kill(SIGKILL).wait();
    let story = agent.finish(&container);
    assert_eq!(
        story.lines(),
        [
            "Init runs sh",
            "SIGTERM from Host to Init sh: Dropped",
            "SIGKILL from Host to Init sh: Default",
            "Init sh dies of SIGKILL"
        ]
    );
    let adjustments = story.pick(|fact| if let Fact::Exec(exec) = fact { Some(exec.score_adjust) } else { None });
    assert_eq!(adjustments, [Some(SCORE_ADJUST)]);
    let first = story.facts().position(|fact| matches!(fact, Fact::Signal(_))).unwrap();
    let (Fact::Totals(_), Fact::Signal(sent)) = (&story.0[first - 1].fact, &story.0[first].fact) else {
        panic!("no totals before the stop");
    };
    assert_eq!((sent.sender.as_str(), sent.sender_pid, sent.target.inner_pid), ("init", std::process::id(), 1));
}

fn each_disposition_is_told_apart(agent: &Agent) {
    for (pids, script, result) in [
        (Pids::Own, "trap '' TERM; echo; read x", "Ignored"),
        (Pids::Own, "trap : TERM; echo; read x", "Caught"),
        (Pids::Own, "exec /init act await-term", "Awaited"),
        (Pids::Host, IDLE, "Default"),
    ] {
        let container = Container::new();
        container.script(pids, script).ready().kill(SIGTERM).kill(SIGKILL).wait();
        let lines = agent.finish(&container).lines_with("SIGTERM from Host to Init");
        assert!(matches!(&lines[..], [line] if line.ends_with(result)), "{script}: {lines:?}");
    }
}

fn unusual_stop_signals_are_reported_and_routine_ones_are_not(agent: &Agent) {
    let container = Container::new();
    let script = "trap : USR1 WINCH 37; kill -USR1 $$; /init act signal-self 50; echo; while :; do read x; done";
    container.script(Pids::Own, script).ready().kill(SIGWINCH).kill(37).kill(SIGKILL).wait();
    assert_eq!(
        agent.finish(&container).lines_with(" from "),
        [
            "SIGWINCH from Host to Init sh: Caught",
            "SIGRTMIN+3 from Host to Init sh: Caught",
            "SIGKILL from Host to Init sh: Default"
        ]
    );
}

fn a_routine_signal_is_reported_when_it_kills(agent: &Agent) {
    for signal in ["ALRM", "SEGV", "XFSZ"] {
        let container = Container::new();
        let child = format!("trap : {signal}; kill -{signal} $$; trap - {signal}; kill -{signal} $$");
        container.script(Pids::Own, &format!("/bin/sh -c '{child}' 2>/dev/null; :")).wait();
        let expected = format!("SIG{signal} from Container to Child sh: Default");
        assert_eq!(agent.finish(&container).lines_with(" from "), [expected]);
    }
}

fn teardown_puts_children_with_handlers_first(agent: &Agent) {
    let container = Container::new();
    // Each says when it has shed the shell's handlers.
    let script = "for i in $(seq 8); do (echo; exec /bin/sleep 99) & done; /init act await-term & read x";
    (0..9).fold(container.script(Pids::Own, script), |init, _| init.ready()).proceed().wait();
    let ready = agent.finish(&container).pick(|fact| match fact {
        Fact::Signal(sent) => Some((format!("{:?}", sent.origin), sent.handles.contains(Signal::TERM))),
        _ => None,
    });
    assert!(ready.iter().all(|(origin, _)| origin == "Teardown"), "{ready:?}");
    assert_eq!((ready.len(), ready.iter().filter(|(_, handles)| *handles).count()), (5, 1));
}

fn senders_are_placed(agent: &Agent) {
    let pod = Pod::new();
    let (container, sibling) = (pod.container(), pod.container());
    let init = container.script(Pids::Own, "kill -HUP $$; echo; read x").ready();
    container.script(Pids::Of(init.pid()), "(kill -TERM 1); :").wait();
    sibling.script(Pids::Of(init.pid()), "kill -KILL 1").wait();
    init.proceed().wait();
    assert_eq!(
        agent.finish(&container).lines_with(" from "),
        [
            "SIGHUP from Container to Init sh: Dropped",
            "SIGTERM from ExecSession to Init sh: Dropped",
            "SIGKILL from OtherContainer to Init sh: Dropped"
        ]
    );
}

fn a_kill_by_the_kernel_is_not_always_an_oom(agent: &Agent) {
    let container = Container::new();
    container.script(Pids::Own, "/init act outrun-cpu-time; :").wait();
    let story = agent.finish(&container);
    assert_eq!(story.lines_with(" from "), ["SIGKILL from Kernel to Child init: Default"]);
    assert_eq!(story.lines_with("OOM"), [""; 0]);
}

fn a_noisy_script_says_little_but_its_last_failure(agent: &Agent) {
    let container = Container::new();
    let script = "for i in $(seq 30); do /bin/false; /bin/sh -c 'kill $$'; done
        for i in $(seq 6); do /bin/sh -c 'kill -SEGV $$'; done
        /bin/ash -c 'kill $$'; /bin/true; exit 5";
    container.script(Pids::Own, script).wait();
    let story = agent.finish(&container);
    let lines = story.lines();
    assert!(lines.len() <= 26, "{lines:#?}");
    assert_eq!(
        lines[lines.len() - 3..],
        ["SIGTERM from Container to Child ash: Default", "Child ash dies of SIGTERM", "Init sh exits 5"]
    );
    assert_eq!(story.lines_with("Child runs false").len(), 1);
    let totals = story.totals();
    assert!(totals.child_crashes == 6 && (68..=69).contains(&totals.child_execs) && totals.skipped > 80, "{totals:?}");
}

fn a_stop_refills_the_budgets(agent: &Agent) {
    let container = Container::new();
    let script = "for i in $(seq 8); do /bin/sh -c 'kill $$'; /bin/true; done
        /init act await-term & trap 'kill $!; wait; /bin/true; exit 0' TERM; echo; read x";
    container.script(Pids::Own, script).ready().ready().kill(SIGTERM).wait();
    let lines = agent.finish(&container).lines();
    assert_eq!(
        lines[lines.len() - 6..],
        [
            "SIGTERM from Host to Init sh: Caught",
            "SIGTERM from Container to Child init: Awaited",
            "Child init exits 0",
            "Child runs true",
            "Child true exits 0",
            "Init sh exits 0"
        ]
    );
}
