use podvitals_model::observation::SignalResult::{Awaited, Caught, Dropped, Ignored};
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

#[test]
fn a_shell_over_the_real_program_names_it() {
    let mut pod = Story::running(container("app"), "sh");
    let (_, server) = (pod.child("sleep"), pod.child("server"));
    pod.at(100.0).delete(30).at(100.041).stop_signal(Dropped).at(130.058).deadline_kill().take_down(&server);
    insta::assert_snapshot!(pod.words(Code::StopSignalIgnored), @r"
    app ignored SIGTERM and was killed after 30.0s (exit 137, not out of memory)
    +0.000s  deletion requested, grace period 30s
    +0.041s  SIGTERM from runc to PID 1 (sh): dropped, no handler
    +30.058s  SIGKILL from runc to PID 1 (sh)
    PID 1 is a shell (sh), and its child server never got the signal
    In `command` or the entry point, start server with exec, or under `tini -g`. A longer grace period will not help.
    ");
    assert_eq!(pod.alarms(), [Code::StopSignalIgnored]);
}

#[test]
fn a_signal_that_tini_passes_on_can_still_be_ignored() {
    for (result, code) in [(Ignored, Code::StopSignalIgnored), (Caught, Code::StopTooSlow)] {
        let mut pod = Story::running(container("app"), "tini");
        let worker = pod.child("worker");
        pod.at(100.0).delete(30).stop_signal(Awaited).send((Origin::Container, "tini"), Signal::TERM, &worker, result);
        assert_eq!(pod.at(130.0).deadline_kill().alarms(), [code]);
    }
}

#[test]
fn more_grace_is_advised_only_where_it_would_help() {
    let stopped = |first: &str, drains: bool| {
        let mut pod = Story::running(container("app"), first);
        let server = pod.child("server");
        pod.at(100.0).delete(30).stop_signal(Caught).at(100.1);
        if drains {
            pod.child("flush");
        }
        pod.at(130.0).deadline_kill().take_down(&server).words(Code::StopTooSlow)
    };
    assert!(stopped("bash", true).contains("give it more terminationGracePeriodSeconds"));
    assert!(stopped("bash", false).contains("runs no trap while it waits for a foreground command"));
    assert!(stopped("systemd", false).contains("SIGRTMIN+3"));
}

#[test]
fn a_child_is_missed_only_if_it_handles_the_signal_and_was_cut_short() {
    let stopped = |name: &str, status: WaitStatus| {
        let mut pod = Story::running(container("app"), "npm");
        let child = pod.child(name);
        pod.at(100.0).delete(30).stop_signal(Caught).exit(0).take_down(&child).ends(&child, status).alarms()
    };
    assert_eq!(stopped("server", WaitStatus::Signaled(Signal::KILL)), [Code::ChildrenKilled]);
    assert_eq!(stopped("server", WaitStatus::Exited(0)), []);
    assert_eq!(stopped("sleep", WaitStatus::Signaled(Signal::KILL)), []);
}

#[test]
fn a_hook_that_stops_the_app_itself_is_healthy() {
    let mut pod = Story::running(ContainerSpec { pre_stop: Some(exec(1)), ..container("app") }, "nginx");
    let hook = pod.at(100.0).delete(30).at(100.2).session(1);
    let init = pod.init();
    pod.send((Origin::ExecSession, "nginx"), Signal::QUIT, &init, Caught).at(101.0).exit(0);
    pod.session_ends(&hook, 1, WaitStatus::Signaled(Signal::KILL)).event(KubeEventKind::PreStopFailed, Some("app"), "");
    assert_eq!((pod.alarms(), pod.verdict("app")), (vec![], (Trigger::Deletion, Some(Ending::Exited))));
}

#[test]
fn a_hook_that_shares_its_command_is_not_taken_for_missing() {
    let hooks = ContainerSpec { pre_stop: Some(exec(1)), post_start: Some(exec(1)), ..container("app") };
    let mut pod = Story::running(hooks, "server");
    let hook = pod.session(1);
    pod.session_ends(&hook, 1, WaitStatus::Exited(0)).at(100.0).delete(30).at(105.0).stop_signal(Caught).exit(0);
    assert_eq!(pod.alarms(), []);
}

#[test]
fn the_hooks_command_run_by_hand_is_no_stop() {
    let mut pod = Story::running(ContainerSpec { pre_stop: Some(exec(1)), ..container("app") }, "server");
    let by_hand = pod.at(50.0).session(1);
    pod.session_ends(&by_hand, 1, WaitStatus::Exited(0)).at(90.0).exit(1);
    assert_eq!((pod.alarms(), pod.verdict("app").0), (vec![Code::ExitedWithError], Trigger::None));
}

#[test]
fn a_helper_that_is_ended_once_the_work_is_done_is_healthy() {
    let ended = |main_is_done: bool| {
        let mut pod =
            Story::new(PodSpec { restart_policy: RestartPolicy::Never, ..spec(["main", "db"].map(container)) });
        pod.at(1.0).start("main", "job").start("db", "argoexec");
        if main_is_done {
            pod.on("main").at(50.0).exit(0).on("db");
        }
        let init = pod.init();
        pod.at(52.0).send((Origin::ExecSession, "argoexec"), Signal::TERM, &init, Caught).at(53.0).exit(143);
        (pod.alarms(), pod.verdict("db").0)
    };
    assert_eq!(ended(true), (vec![], Trigger::PodFinished));
    assert_eq!(ended(false), (vec![Code::KilledByProcess], Trigger::None));
}

#[test]
fn the_first_deletion_counts_and_kubelets_last_is_not_forced() {
    let mut pod = Story::running(container("app"), "server");
    pod.at(100.0).delete(30).stop_signal(Caught).at(104.0).exit(0).at(105.0).delete(0).remove();
    let stop = pod.first_run("app").stop.unwrap();
    assert_eq!((stop.requested, stop.grace_seconds, pod.alarms()), (time(100.0), Span::secs(30), vec![]));
    assert!(pod.at(120.0).timeline().is_final());
}

#[test]
fn a_drain_is_routine_and_a_taint_is_not() {
    for (reason, alarms) in [("EvictionByEvictionAPI", vec![]), ("DeletionByTaintManager", vec![Code::Evicted])] {
        let mut pod = Story::running(container("app"), "server");
        pod.at(100.0).condition("DisruptionTarget", true, reason).delete(30).stop_signal(Caught).exit(0);
        assert_eq!((pod.alarms(), pod.verdict("app").0), (alarms, Trigger::Eviction));
    }
}

#[test]
fn a_kill_is_stuck_only_while_the_container_stays() {
    let mut pod = Story::running(container("app"), "dd");
    pod.at(100.0).delete(1).stop_signal(Dropped);
    let init = pod.init();
    pod.at(102.0).send((Origin::Host, "runc"), Signal::KILL, &init, SignalResult::Default);
    assert_eq!(pod.at(110.0).alarms(), []);
    assert_eq!(pod.at(140.0).alarms(), [Code::KillStuck]);
    assert_eq!(pod.timeline().waiting.unwrap().on, "app to die of SIGKILL");
}

#[test]
fn deleting_a_static_pods_mirror_stops_nothing() {
    let mut pod = Story::new(PodSpec { mirror_uid: Some(PodUid::new("mirror")), ..spec([container("app")]) });
    pod.at(1.0).start("app", "etcd").report_running(true).at(100.0).delete(30).remove();
    let timeline = pod.at(101.0).set_status(|status| status.deletion = None).at(200.0).timeline();
    assert_eq!((timeline.pod.stage, timeline.pod.removed, timeline.findings), (Some(Stage::Ready), None, vec![]));
}

#[test]
fn a_delete_that_cuts_a_sleep_short_is_still_a_deletion() {
    let (pre_stop, probes) = (Some(Action::Sleep(Span::secs(20))), vec![probe(ProbeKind::Liveness, http())]);
    for first_grace in [1, 30] {
        let app = ContainerSpec { pre_stop: pre_stop.clone(), probes: probes.clone(), ..container("app") };
        let mut pod = Story::running(app, "server");
        pod.at(500.0).delete(first_grace).at(501.0).stop_signal(Caught).exit(0);
        assert_eq!((pod.verdict("app").0, pod.alarms()), (Trigger::Deletion, vec![]));
        assert_eq!(pod.timeline().pod.deleted, Some(time(500.0)));
    }
}

#[test]
fn a_pod_with_no_grace_period_was_not_force_deleted() {
    for (grace, severity) in [(0, Severity::Info), (30, Severity::Warning)] {
        let mut pod = Story::new(PodSpec { grace: Span::secs(grace), ..spec([container("app")]) });
        pod.at(1.0).start("app", "server").at(100.0).remove().at(100.5).stop_signal(Caught).exit(0);
        assert_eq!(pod.finding(Code::ForceDeleted).unwrap().severity, severity);
    }
}

#[test]
fn an_entry_point_script_is_a_shell_although_its_name_is_cut() {
    let mut pod = Story::running(container("app"), "docker-entrypoi");
    let script = Process { name: "docker-entrypoint.sh".into(), ..pod.init() };
    let server = pod.run(&script, None).child("server");
    pod.at(100.0).delete(30).stop_signal(Dropped).at(130.0).deadline_kill().take_down(&server);
    assert!(pod.words(Code::StopSignalIgnored).contains("start server with exec"));
}

#[test]
fn a_signal_that_came_before_the_handler_is_told_from_a_missing_handler() {
    let mut pod = Story::running(container("app"), "server");
    pod.at(3.0).delete(30).stop_signal(Dropped).at(33.0).deadline_kill();
    assert!(pod.words(Code::StopSignalIgnored).contains("before server had installed its handler"));
}

#[test]
fn a_failure_in_the_second_of_the_deletion_is_its_own_unless_a_stop_signal_came_first() {
    let deletion = Some(Deletion { requested: time(100.0), grace: Span::secs(30) });
    let (mut failed, mut stopped) = (Story::running(container("app"), "job"), Story::running(container("app"), "job"));
    stopped.at(100.1).stop_signal(Caught);
    for pod in [&mut failed, &mut stopped] {
        pod.at(100.2).exit(1).at(100.9).set_status(|status| status.deletion = deletion);
    }
    assert_eq!((failed.verdict("app").0, failed.alarms()), (Trigger::None, vec![Code::ExitedWithError]));
    assert_eq!(stopped.verdict("app").0, Trigger::Deletion);
}

#[test]
fn a_forced_delete_has_the_grace_period_that_kubelet_was_seen_to_give() {
    for (killed, grace) in [(102.1, 1), (130.1, 30)] {
        let mut pod = Story::running(container("app"), "server");
        pod.at(100.0).remove().at(100.1).stop_signal(Caught).at(killed).deadline_kill();
        assert_eq!(pod.first_run("app").stop.unwrap().grace_seconds, Span::secs(grace));
    }
}

#[test]
fn a_finalizer_is_blamed_only_once_kubelet_is_done() {
    let mut pod = Story::new(spec([container("app")]));
    pod.set_status(|status| status.finalizers = vec!["batch.kubernetes.io/job-tracking".into()]).at(10.0).delete(30);
    assert_eq!(pod.at(100.0).alarms(), []);
    assert_eq!(pod.delete(0).at(140.0).alarms(), [Code::FinalizerBlocking]);
}
