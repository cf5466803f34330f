//! Short lives, floods, overflows and a clock that jumps.

use std::fs;
use std::time::{Instant, SystemTime};

use libc::{SIGKILL, SIGTERM, SIGWINCH};
use podvitals_kernel::DropReason;
use podvitals_model::observation::GapReason;
use podvitals_model::{Fact, Span, Time};

use super::case::{Case, IDLE, cases};
use crate::agent::Agent;
use crate::node::{self, is_v1};
use crate::runtime::{Container, Pids};
use crate::system;

pub(super) const CASES: &[Case] = cases![
    a_container_that_is_gone_before_it_is_read_is_whole,
    zombies_are_counted_where_the_files_tell,
    a_flooding_neighbour_costs_others_nothing,
    the_ring_is_drained_while_the_receiver_is_held_up,
    an_overflow_is_counted_and_shown_as_a_gap,
    an_overflow_leaves_no_gap_in_a_pod_that_lost_nothing,
    an_exec_session_that_finds_its_row_full_is_counted,
    times_follow_a_stepped_clock,
];

fn a_container_that_is_gone_before_it_is_read_is_whole(agent: &Agent) {
    let container = agent.stall(|| {
        let container = Container::new();
        container.start(Pids::Own, &["false"]).wait();
        container.remove();
        container
    });
    agent.wait_for(&container, |fact| *fact == Fact::Released);
    container.link("brief");
    let story = agent.wait_for(&container, |fact| *fact == Fact::Named("brief".into()));
    assert_eq!(story.lines(), ["Init runs false", "Init false exits 1"]);
    assert!(story.0.iter().all(|seen| seen.pod == container.pod));
}

fn zombies_are_counted_where_the_files_tell(agent: &Agent) {
    let container = Container::new();
    let init = container.script(Pids::Own, "exec /init act neglect-children 3").ready();
    // A stop brings totals at once. If two samples have not seen the zombies by then, later totals tell.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    let (init, expected) = (init.kill(SIGTERM), if is_v1() { 0 } else { 3 });
    agent.wait_for(&container, |fact| matches!(fact, Fact::Totals(sums) if sums.zombies == expected));
    init.kill(SIGKILL).wait();
    assert!(
        agent.finish(&container).facts().all(|fact| !matches!(fact, Fact::Totals(sums) if sums.zombies > expected))
    );
}

fn a_flooding_neighbour_costs_others_nothing(agent: &Agent) {
    let (neighbour, container) = (Container::new(), Container::new());
    let (began, skipped_before) = (Instant::now(), agent.dropped(DropReason::HookBusy));
    neighbour.cgroup.limit_memory(8);
    let flood = "echo -1000 >/proc/self/oom_score_adj
        while :; do /bin/false; done &
        while :; do /bin/sh -c 'echo 1000 >/proc/self/oom_score_adj; exec /init act hog'; done &
        trap : HUP; i=0; while [ $((i += 1)) -le 12000 ]; do kill -HUP $$; done; echo; while :; do kill -HUP $$; done";
    // With nothing taken from the ring, the flood alone would fill it.
    let flooding = agent.stall(|| {
        Container::new().remove();
        let flooding = neighbour.script(Pids::Own, flood).ready();
        container.script(Pids::Own, IDLE).ready().kill(SIGTERM).kill(SIGKILL).wait();
        flooding
    });
    assert_eq!(agent.finish(&container).lines().len(), 4);
    agent.wait_for(&neighbour, |fact| matches!(fact, Fact::Oom(_)));
    flooding.kill(SIGKILL).wait();
    let story = agent.finish(&neighbour);
    assert_eq!(story.lines_with("Init sh dies"), ["Init sh dies of SIGKILL"]);
    assert!(story.lines().len() < 100 + began.elapsed().as_secs() as usize * 2, "{:#?}", story.lines());
    assert!(agent.dropped(DropReason::OverBudget) >= 11_990);
    assert_eq!([DropReason::RingFull, DropReason::TableFull].map(|reason| agent.dropped(reason)), [0, 0]);
    // The kernel's own skips are beyond the probe's budgets. Nothing else may leave a gap.
    let (gaps, skipped) = (agent.gaps(&container.pod), agent.dropped(DropReason::HookBusy) - skipped_before);
    assert!(skipped == 0 || node::hooks_can_be_preempted(), "{skipped} runs were skipped");
    assert!(gaps.is_empty() || skipped > 0, "{gaps:?}");
    println!("    the kernel skipped {skipped} runs of a hook");
}

/// More than the ring holds, and less than it and the queue together.
fn the_ring_is_drained_while_the_receiver_is_held_up(agent: &Agent) {
    let container = Container::new();
    let init = container.script(Pids::Own, "exec /init act await-term").ready();
    agent.stall_receiver(|| {
        for _ in 0..12 {
            (0..1000).for_each(|_| system::kill(init.pid(), SIGWINCH));
            node::poll(|| node::idle_thread("kernel")).expect("the source rests");
        }
    });
    init.kill(SIGKILL).wait();
    assert_eq!(agent.finish(&container).lines_with("SIGWINCH").len(), 12_000);
    assert_eq!(agent.dropped(DropReason::RingFull), 0);
}

/// Only the host can do it: its signals to an init have no budget.
fn an_overflow_is_counted_and_shown_as_a_gap(agent: &Agent) {
    const SIGNALS: u64 = 12_000;
    let (target, leaver) = (Container::new(), Container::new());
    let init = target.script(Pids::Own, "exec /init act await-term").ready();
    agent.wait_for(&leaver, |fact| *fact == Fact::Created);
    let (comer, its_init) = agent.stall(|| {
        (0..SIGNALS).for_each(|_| system::kill(init.pid(), SIGWINCH));
        // The smallest records take up the last of the room.
        (0..8).for_each(|_| Container::new().remove());
        leaver.remove();
        let comer = Container::new();
        let its_init = comer.script(Pids::Own, IDLE).ready();
        (comer, its_init)
    });
    agent.wait_for(&leaver, |fact| *fact == Fact::Released);
    agent.wait_for(&comer, |fact| *fact == Fact::Adopted);
    for pod in [&target.pod, &leaver.pod, &comer.pod] {
        let gap = node::poll(|| agent.gaps(pod).pop()).expect("a gap");
        assert!(gap.reason == GapReason::RecordsLost && gap.end > Some(gap.start), "{gap:?}");
    }
    its_init.proceed().wait();
    assert_eq!(agent.finish(&comer).lines(), ["Init sh exits 0"]);
    init.kill(SIGKILL).wait();
    let (seen, lost) = (agent.finish(&target).lines_with("SIGWINCH").len() as u64, agent.dropped(DropReason::RingFull));
    assert!(seen < SIGNALS && (SIGNALS..SIGNALS + 20).contains(&(seen + lost)), "{seen} seen and {lost} lost");
}

fn an_overflow_leaves_no_gap_in_a_pod_that_lost_nothing(agent: &Agent) {
    let (target, bystander) = (Container::new(), Container::new());
    let (init, its_init) =
        (target.script(Pids::Own, "exec /init act await-term").ready(), bystander.script(Pids::Own, IDLE).ready());
    let skipped_before = agent.dropped(DropReason::HookBusy);
    agent.stall(|| (0..12_000).for_each(|_| system::kill(init.pid(), SIGWINCH)));
    node::poll(|| agent.gaps(&target.pod).into_iter().find(|gap| gap.collector.is_none())).expect("a gap");
    its_init.proceed().wait();
    assert_eq!(agent.finish(&bystander).lines(), ["Init runs sh", "Init sh exits 0"]);
    // The kernel's own skips leave every pod a gap of one collector.
    let (gaps, has_skipped) = (agent.gaps(&bystander.pod), agent.dropped(DropReason::HookBusy) > skipped_before);
    assert!(gaps.iter().all(|gap| has_skipped && gap.collector.is_some()), "{gaps:?}");
    init.kill(SIGKILL).wait();
    agent.finish(&target);
}

/// Exec sessions whose IDs are a multiple of 4,096 apart share a row of eight places.
fn an_exec_session_that_finds_its_row_full_is_counted(agent: &Agent) {
    fs::write("/proc/sys/kernel/pid_max", "1000000").unwrap();
    let container = Container::new();
    let init = container.script(Pids::Own, IDLE).ready();
    let start = |n: u32| {
        let pid = 100_000 + n * 4096;
        let attempt = || {
            // The thread that starts it takes an ID too.
            fs::write("/proc/sys/kernel/ns_last_pid", (pid - 2).to_string()).unwrap();
            let session = container.script(Pids::Of(init.pid()), &format!("{IDLE}; exit {n}")).ready();
            if session.pid() == pid {
                return Some(session);
            }
            session.kill(SIGKILL).wait();
            None
        };
        node::poll(attempt).expect("an exec session with that ID")
    };
    let mut sessions: Vec<_> = (1..=8).map(start).collect();
    sessions.remove(2).proceed().wait();
    sessions.extend([9, 10].map(start));
    for session in sessions {
        session.proceed().wait();
    }
    init.proceed().wait();
    let expected = [3, 1, 2, 4, 5, 6, 7, 8, 9].map(|n| format!("ExecSession sh exits {n}"));
    assert_eq!(agent.finish(&container).lines_with("ExecSession sh exits"), expected);
    node::poll(|| agent.gaps(&container.pod).pop()).expect("a gap");
    assert_eq!(agent.dropped(DropReason::TableFull), 1);
}

fn times_follow_a_stepped_clock(agent: &Agent) {
    let container = Container::new();
    let (init, mut sent) = (container.script(Pids::Own, IDLE).ready(), Vec::new());
    // The source's times follow a step forward, and go on as they were after a step back.
    for (step, ahead) in [(7200, 0), (-3600, 3600), (-3600, 7200)] {
        system::step_clock(step);
        // Anything that wakes the source has it notice.
        agent.finish(&Container::new());
        let now = || Time::from(SystemTime::now()) + Span::secs(ahead);
        let before = now();
        system::kill(init.pid(), SIGTERM);
        sent.push(before - Span::millis(20)..now() + Span::millis(20));
        let steps = || agent.gaps(&container.pod).into_iter().filter(|gap| gap.reason == GapReason::ClockStepped);
        let gap = node::poll(|| steps().next()).expect("a gap");
        assert_eq!(((gap.end.unwrap() - gap.start).as_secs().round() as i64, steps().count()), (7200, 1));
    }
    init.proceed().wait();
    let story = agent.finish(&container);
    let times = story.0.iter().filter(|seen| matches!(seen.fact, Fact::Signal(_))).map(|seen| seen.time);
    assert_eq!(times.zip(&sent).filter(|(time, window)| window.contains(time)).count(), 3, "{:?}", story.0);
    let mut starts = story.pick(|fact| match fact {
        Fact::Exec(exec) => Some(exec.process.started),
        Fact::Signal(sent) => Some(sent.target.started),
        Fact::Exit(exit) => Some(exit.process.started),
        _ => None,
    });
    starts.dedup();
    assert_eq!(starts.len(), 1);
}

/// Runs first, while the tests themselves hold little.
pub(super) fn the_source_is_small(_: &Agent) {
    let maps = node::bpf_total(std::process::id(), "map_id:", "memlock:") >> 10;
    let [heap, peak] = ["RssAnon:", "VmHWM:"].map(|key| node::counter("/proc/self/status", key));
    // Linux 5.10 does not tell. The verifier gives up on a program at a million.
    let verified = node::bpf_total(std::process::id(), "prog_id:", "verified_insns:");
    println!("    maps {maps} KiB, RssAnon {heap} KiB, peak RSS {peak} KiB, {verified} instructions verified");
    assert!(verified < 1_000_000);
    assert!((1..=6 << 10).contains(&maps) && heap <= 4 << 10 && peak <= 48 << 10);
}
