use podvitals_core::observation::SignalResult::Caught;
use podvitals_core::observation::*;
use podvitals_core::*;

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
    let commands = vec![CommandTotals { digest, runs: 50, failures: 0, cut_off: 0, streak: 0, took, slowest, latest }];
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
fn losing_readiness_is_a_warning_that_clears() {
    let mut pod = Story::running(probed([probe(ProbeKind::Readiness, http())]), "server");
    pod.at(10.0).report_running(true).at(100.0).report_running(false);
    assert_eq!(pod.at(120.0).alarms(), []);
    assert_eq!(pod.at(131.0).alarms(), [Code::NotReady]);
    assert_eq!(pod.report_running(true).timeline().findings, []);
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
