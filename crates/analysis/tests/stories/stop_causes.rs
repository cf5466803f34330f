//! What a program was doing when its grace period ran out, and what follows for the advice.

use podvitals_analysis::workload;
use podvitals_model::CauseCode::*;
use podvitals_model::advice::{Topic, Verdict};
use podvitals_model::observation::SignalResult::Caught;
use podvitals_model::observation::SocketState::{Inbound, Outbound};
use podvitals_model::observation::ThreadState::{Child, Disk, Events, FileLock, Lock, Peer, Running, Timer};
use podvitals_model::observation::*;
use podvitals_model::*;
use serde_json::json;

use crate::activity::*;
use crate::story::*;

const SLOW: Code = Code::StopTooSlow;

/// Its stop signal came at 100 s, when it was doing `before`.
fn stopping(before: &Activity) -> Story {
    let mut pod = Story::running(container("app"), "server");
    pod.at(100.0).delete(30).stop_signal(Caught).trace(Fact::Activity(Box::new(before.clone())));
    pod
}

fn killed(before: &Activity, late: &Activity) -> Story {
    let mut pod = stopping(before);
    pod.samples(129.5, 1.0, late).at(130.0).deadline_kill();
    pod
}

fn grace_advice(pod: &Story) -> Verdict {
    let advice = workload::report(&[pod.copy("uid")], time(1000.0)).advice;
    advice.into_iter().find(|advice| advice.topic == Topic::GracePeriod).expect("advice on it").verdict
}

#[test]
fn a_stop_that_ran_out_of_time_says_what_the_program_was_doing() {
    use Verdict::{Change, Review};

    let quiet = sample(&[(Events, 1)], &[listener(80)]);
    let with = |sockets: &[Socket]| sample(&[(Events, 1), (Lock, 4), (Timer, 1)], sockets);
    let (request, query) = (socket(Inbound, 50.0, true), socket(Outbound, 49.0, true));
    for (late, cause, verdict) in [
        (sample(&[(Disk, 1)], &[]), Some(WaitingOnDisk), Change),
        (Activity { throttled: Span::secs(4), ..with(&[]) }, Some(CpuLimit), Change),
        (Activity { cpu: Span::secs(2), ..with(&[listener(80)]) }, Some(StillDraining), Change),
        (with(&[socket(Inbound, 0.3, false)]), Some(StillDraining), Change),
        (with(&[socket(Outbound, 25.0, true)]), Some(WaitingOnPeer), Review),
        (with(&[request, query]), Some(WaitingOnPeer), Review),
        (sample(&[(Peer(DATABASE), 1)], &[query]), Some(WaitingOnPeer), Review),
        (with(&[request, socket(Outbound, 90.0, true)]), Some(OpenRequest), Change),
        (with(&[listener(80), socket(Inbound, 60.0, false)]), Some(IdleConnection), Review),
        (sample(&[(Events, 1), (FileLock, 1)], &[]), Some(WaitingOnLock), Review),
        (sample(&[(Lock, 2)], &[]), Some(WaitingOnLock), Review),
        (sample(&[(Timer, 1)], &[]), Some(IdleInStop), Change),
        // An idle pool, a runtime's own timer, a long poll and a pooled connection are no reasons.
        (with(&[query, socket(Outbound, 60.0, false)]), Some(IdleInStop), Review),
        (Activity { is_partial: true, ..with(&[socket(Inbound, 60.0, false)]) }, None, Change),
        (sample(&[(Running, 1)], &[]), None, Change),
    ] {
        let pod = killed(&quiet, &late);
        assert_eq!((pod.cause_of(SLOW), grace_advice(&pod)), (cause, verdict), "{late:?}");
        let is_draining = cause == Some(StillDraining);
        assert_eq!(pod.words(SLOW).contains("Raise terminationGracePeriodSeconds"), is_draining, "{late:?}");
        assert_eq!(pod.patch(SLOW), is_draining.then(|| json!({"terminationGracePeriodSeconds": 60})));
    }
}

#[test]
fn a_program_that_carries_on_is_not_draining() {
    let busy = |sockets: &[Socket]| Activity { cpu: Span::secs(2), ..sample(&[(Running, 1)], sockets) };
    let serving = sample(&[(Events, 1)], &[listener(80), socket(Inbound, 0.3, false)]);
    for activity in [busy(&[listener(80)]), serving] {
        let pod = killed(&activity, &activity);
        assert!(pod.cause_of(SLOW).is_none() && pod.words(SLOW).contains("as busy as before"));
    }
    assert_eq!(killed(&busy(&[listener(80)]), &busy(&[])).cause_of(SLOW), Some(StillDraining));
}

#[test]
fn samples_from_early_in_a_stop_say_nothing_of_its_end() {
    let busy = Activity { cpu: Span::secs(2), ..sample(&[(Running, 1)], &[]) };
    let mut pod = stopping(&busy);
    pod.samples(104.0, 1.0, &busy).at(130.0).deadline_kill();
    assert!(pod.cause_of(SLOW).is_none() && !pod.words(SLOW).contains("Raise"));
}

#[test]
fn workers_that_keep_ending_are_progress() {
    let cause = |ends: [f64; 2]| {
        let mut pod = Story::running(container("app"), "server");
        let workers = [pod.child("worker"), pod.child("worker")];
        pod.at(100.0).delete(30).stop_signal(Caught);
        for (worker, end) in workers.iter().zip(ends) {
            pod.at(end).ends(worker, WaitStatus::Exited(0));
        }
        pod.samples(129.5, 1.0, &sample(&[(Child, 1)], &[])).at(130.0).deadline_kill().cause_of(SLOW)
    };
    assert_eq!([[110.0, 127.0], [100.1, 100.2]].map(cause), [Some(StillDraining), Some(IdleInStop)]);
}

#[test]
fn only_a_sleep_that_the_handler_began_is_a_fixed_delay() {
    let verdict = |started: f64| {
        let mut pod = Story::running(container("app"), "server");
        let sleep = pod.at(started).child("sleep");
        let mut late = sample(&[(Child, 1), (Events, 1)], &[listener(80)]);
        late.threads.push(Threads { program: "sleep".into(), state: Timer, count: 1 });
        pod.at(100.0).delete(30).stop_signal(Caught).samples(129.5, 1.0, &late);
        assert_eq!(pod.at(130.0).deadline_kill().take_down(&sleep).cause_of(SLOW), Some(IdleInStop));
        grace_advice(&pod)
    };
    // The trap's own, one left over from before, and one turn of a loop.
    assert_eq!([100.1, 5.0, 127.0].map(verdict), [Verdict::Change, Verdict::Review, Verdict::Review]);
}

#[test]
fn a_kill_is_stuck_on_a_disk_only_if_a_thread_is_seen_there() {
    let cause = |state| {
        let mut pod = stopping(&Activity::default());
        let init = pod.samples(129.5, 1.0, &sample(&[(state, 1)], &[])).at(130.0).init();
        pod.send((Origin::Host, "runc"), Signal::KILL, &init, SignalResult::Default).at(170.0).cause_of(Code::KillStuck)
    };
    assert_eq!([Disk, Events].map(cause), [Some(WaitingOnDisk), None]);
}
