use podvitals_model::observation::SignalResult::Caught;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

fn probed(probes: impl IntoIterator<Item = Probe>) -> ContainerSpec {
    ContainerSpec { probes: probes.into_iter().collect(), ..container("app") }
}

fn live() -> Story {
    Story::running(probed([probe(ProbeKind::Liveness, http())]), "server")
}

#[test]
fn a_liveness_kill_is_inferred_without_events_and_observed_with_one() {
    let mut pod = live();
    pod.at(500.0).stop_signal(Caught).exit(0);
    assert_eq!(pod.finding(Code::LivenessFailed).unwrap().confidence, Confidence::Inferred);
    pod.at(499.0).event(KubeEventKind::Killing(Trigger::Liveness), Some("app"), "").at(501.0);
    assert_eq!(pod.finding(Code::LivenessFailed).unwrap().confidence, Confidence::Observed);
}

#[test]
fn a_kill_at_the_first_chance_was_a_kill_while_starting() {
    assert_eq!(live().at(31.0).stop_signal(Caught).exit(0).alarms(), [Code::KilledWhileStarting]);
}

#[test]
fn a_probe_is_not_blamed_for_a_stop_that_it_cannot_have_caused() {
    let unknown = |pod: &mut Story| assert_eq!((pod.verdict("app").0, pod.alarms()), (Trigger::Unknown, vec![]));
    // Sooner than three tries take.
    unknown(live().at(8.0).stop_signal(Caught).exit(0));
    // The pod may have been deleted.
    unknown(live().gap(GapReason::WatchDown, 400.0, None).at(500.0).stop_signal(Caught));

    let mut passing = Story::running(probed([probe(ProbeKind::Liveness, exec(1))]), "server");
    let (digest, took, slowest, latest) = (Digest(1), Span::ZERO, Span::ZERO, time(495.0));
    let commands = vec![CommandTotals { runs: 50, took, slowest, latest, ..CommandTotals::new(digest) }];
    unknown(passing.at(500.0).totals(Totals { commands, ..Totals::default() }).stop_signal(Caught).exit(0));

    // Both at once, as in an eviction that kubelet has not reported yet.
    let mut both = Story::new(spec([probed([probe(ProbeKind::Liveness, http())]), container("proxy")]));
    both.at(1.0).start("app", "server").start("proxy", "server");
    unknown(both.at(500.0).stop_signal(Caught).on("app").stop_signal(Caught).exit(0));
}

#[test]
fn a_new_image_is_no_liveness_kill() {
    let changed = spec([ContainerSpec { image: "app:2".into(), ..probed([probe(ProbeKind::Liveness, http())]) }]);
    let mut pod = live();
    pod.at(500.0).see(Fact::Spec(Box::new(changed))).stop_signal(Caught).exit(0);
    assert_eq!((pod.verdict("app").0, pod.alarms()), (Trigger::SpecChange, vec![]));
}

#[test]
fn a_long_start_is_news_only_against_the_usual_one() {
    let loading = |usual: Option<i64>| {
        let mut pod = Story::running(probed([probe(ProbeKind::Readiness, http())]), "model");
        if let Some(usual) = usual {
            pod.see(Fact::UsualStart(Span::secs(usual)));
        }
        pod.at(1200.0).finding(Code::NotReady).unwrap().severity
    };
    assert_eq!([None, Some(1100), Some(20)].map(loading), [Severity::Info, Severity::Info, Severity::Warning]);
}

#[test]
fn losing_readiness_is_a_warning_that_ends_and_stays_in_the_history() {
    let mut pod = Story::running(probed([probe(ProbeKind::Readiness, http())]), "server");
    pod.at(10.0).report_running(true).at(100.0).report_running(false);
    assert_eq!(pod.at(120.0).alarms(), []);
    assert_eq!(pod.at(131.0).alarms(), [Code::NotReady]);
    let over = pod.report_running(true).finding(Code::NotReady).unwrap();
    assert!(!over.active && over.summary.ends_with("for 31s"), "{over:#?}");
}

#[test]
fn timeouts_matter_in_a_row_and_throttling_takes_the_blame_if_it_covers_them() {
    let timing_out = |times: &[f64], throttled: i64| {
        let mut pod = live();
        pod.at(100.0).trace(Fact::Throttled(Throttled { end: time(200.0), throttled: Span::secs(throttled) }));
        for at in times {
            pod.at(*at).event(KubeEventKind::ProbeTimedOut(ProbeKind::Liveness), Some("app"), "");
        }
        pod.at(9000.0).alarms()
    };
    assert_eq!(timing_out(&[110.0, 120.0, 130.0], 5), [Code::ProbeTimeout]);
    assert_eq!(timing_out(&[110.0, 120.0, 130.0], 80), [Code::ProbeThrottled]);
    assert_eq!(timing_out(&[110.0, 3000.0, 8000.0], 5), []);
}

#[test]
fn throttling_is_a_warning_only_for_a_service_that_loses_much_time() {
    let severity = |restart_policy, throttled_periods: u64| {
        let mut pod = Story::new(PodSpec { restart_policy, ..spec([container("app")]) });
        let throttled = Span::millis(75) * throttled_periods as f64;
        pod.at(1.0).start("app", "work").at(601.0);
        pod.totals(Totals { periods: 6000, throttled_periods, throttled, ..Totals::default() });
        pod.finding(Code::CpuThrottled).map(|finding| finding.severity)
    };
    assert_eq!(severity(RestartPolicy::Always, 6000), Some(Severity::Warning));
    assert_eq!(severity(RestartPolicy::Never, 6000), Some(Severity::Info));
    assert_eq!(severity(RestartPolicy::Always, 600), Some(Severity::Info));
    assert_eq!(severity(RestartPolicy::Always, 200), None);
}

#[test]
fn a_kill_through_the_runtime_with_no_stop_signal_is_not_kubelets() {
    let mut pod = live();
    pod.at(500.0).deadline_kill();
    assert_eq!(
        (pod.verdict("app"), pod.alarms()),
        ((Trigger::Unknown, Some(Ending::Signaled)), vec![Code::UnexplainedExit])
    );
}

#[test]
fn a_hung_app_that_answers_no_hook_either_has_the_hook_blamed_for_the_grace_period() {
    for (killed, code) in [(502.0, Code::PrestopOverran), (520.0, Code::StopTooSlow)] {
        let app = ContainerSpec { pre_stop: Some(http()), ..probed([probe(ProbeKind::Liveness, http())]) };
        let mut pod = Story::running(app, "server");
        assert_eq!(pod.at(500.0).stop_signal(Caught).at(killed).deadline_kill().alarms(), [Code::LivenessFailed, code]);
    }
}

#[test]
fn probes_that_share_a_command_are_told_apart() {
    let time_out = |pod: &mut Story, from: f64| {
        for at in [from, from + 10.0, from + 20.0] {
            let check = pod.at(at).session(1);
            pod.at(at + 1.0).session_ends(&check, 1, WaitStatus::Signaled(Signal::KILL));
        }
    };
    let liveness = Probe { timeout: Span::secs(10), ..probe(ProbeKind::Liveness, exec(1)) };
    let probes = [probe(ProbeKind::Startup, exec(1)), liveness, probe(ProbeKind::Readiness, exec(1))];
    let mut pod = Story::running(probed(probes), "postgres");
    time_out(&mut pod, 10.0);
    assert_eq!((pod.at(40.0).report_running(true).finding(Code::ProbeTimeout), pod.alarms()), (None, vec![]));
    time_out(&mut pod, 100.0);
    assert!(
        pod.words(Code::ProbeTimeout).starts_with("The readiness probe of app (exec check) hit its 1s timeout 3 times")
    );
}

#[test]
fn an_old_pod_that_is_found_unready_has_not_been_starting_all_its_life() {
    let mut pod = Story::new(spec([probed([probe(ProbeKind::Readiness, http())])]));
    pod.at(1.0).start_unseen("app", "server").at(9000.0).condition("ContainersReady", false, "");
    pod.at(9060.0).list_running(false);
    assert!(pod.words(Code::NotReady).contains(" for 60.0s"), "{}", pod.words(Code::NotReady));
    assert_eq!((pod.alarms(), pod.timeline().pod.stage), (vec![Code::NotReady], Some(Stage::NotReady)));
}

#[test]
fn one_throttled_timeout_matters_once_it_has_kept_the_container_unready() {
    let timed_out = |throttled: i64| {
        let mut pod = Story::running(probed([probe(ProbeKind::Readiness, exec(1))]), "server");
        pod.trace(Fact::Throttled(Throttled { end: time(102.0), throttled: Span::secs(throttled) }));
        let check = pod.at(10.0).session(1);
        pod.at(11.0).session_ends(&check, 1, WaitStatus::Signaled(Signal::KILL));
        pod
    };
    // So much throttling also slows the start, which is another finding.
    assert_eq!(timed_out(90).at(20.0).alarms(), [Code::StartThrottled]);
    assert_eq!(timed_out(90).at(45.0).alarms(), [Code::ProbeThrottled, Code::StartThrottled]);
    assert_eq!(timed_out(90).at(20.0).report_running(true).at(45.0).alarms(), [Code::StartThrottled]);
    assert_eq!(timed_out(5).at(45.0).alarms(), []);
}

#[test]
fn kubelets_other_reasons_for_a_stop_are_no_liveness_kill() {
    let refusal = "Pod was rejected: Predicate NodeAffinity failed";
    let mut rejected = live();
    rejected.at(500.0).set_status(|status| (status.phase, status.message) = (Phase::Failed, refusal.into()));
    assert_eq!(rejected.at(502.0).stop_signal(Caught).exit(0).alarms(), [Code::AdmissionRejected]);
    assert_eq!(
        live().at(500.0).condition("AllContainersRestarting", true, "").stop_signal(Caught).exit(0).alarms(),
        []
    );
}

#[test]
fn failures_from_before_a_crash_can_kill_the_next_run_early() {
    for (was_stopped, trigger) in [(false, Trigger::Liveness), (true, Trigger::Unknown)] {
        let mut pod = live();
        if was_stopped {
            pod.at(199.0).stop_signal(Caught);
        }
        pod.at(200.0).exit(1).at(201.0).start("app", "server").report_running(true);
        assert_eq!(pod.at(209.0).stop_signal(Caught).exit(0).timeline().runs[1].trigger, trigger);
    }
}

#[test]
fn a_probe_is_not_blamed_before_kubelet_runs_it() {
    let mut pod = Story::new(spec([probed([probe(ProbeKind::Readiness, http())]), container("slow-to-pull")]));
    assert!(pod.at(1.0).start("app", "server").at(200.0).finding(Code::NotReady).is_none());
    assert!(pod.report_running(false).at(240.0).finding(Code::NotReady).is_some());
}
