//! Each measured advice, on runs that call for it, on runs that do not, and on too few.

use podvitals_analysis::advice;
use podvitals_analysis::workload;
use podvitals_model::advice::{Advice, Basis, Topic, Verdict};
use podvitals_model::observation::SignalResult::{Caught, Dropped};
use podvitals_model::observation::*;
use podvitals_model::*;
use serde_json::{Value, json};

use crate::growing::{killed, rereading};
use crate::story::*;

const NOW: f64 = 1000.0;
const DAY: f64 = 86_400.0;

/// The advice on a workload that has `copies` pods with this story.
fn all_advice(story: &Story, copies: usize) -> Vec<Advice> {
    let pods: Vec<_> = (0..copies).map(|copy| story.copy(&format!("uid-{copy}"))).collect();
    let last = story.history.observations().last().expect("a spec").time;
    workload::report(&pods, last.max(time(NOW))).advice
}

fn on(topic: Topic, story: &Story, copies: usize) -> Option<Advice> {
    all_advice(story, copies).into_iter().find(|advice| advice.topic == topic)
}

#[track_caller]
fn verdict(topic: Topic, story: &Story, copies: usize) -> Verdict {
    on(topic, story, copies).expect("advice on it").verdict
}

/// What one such pod gets set, and what that rests on.
#[track_caller]
fn change(topic: Topic, story: &Story) -> (Value, Basis) {
    let advice = on(topic, story, 1).expect("advice on it");
    assert_eq!(advice.verdict, Verdict::Change, "{advice:#?}");
    (advice.changes.into_iter().map(|change| (change.field, change.value)).collect(), advice.basis)
}

fn app(change: impl FnOnce(&mut ContainerSpec)) -> Story {
    let mut app = container("app");
    change(&mut app);
    Story::running(app, "server")
}

/// Deleted with 30 s of grace, it sleeps in preStop and then drains.
fn stopped(sleep: i64, drain: f64) -> Story {
    let mut pod = app(|app| app.pre_stop = (sleep > 0).then(|| Action::Sleep(Span::secs(sleep))));
    let signal = 100.0 + sleep as f64;
    pod.at(100.0).delete(30).at(signal).stop_signal(Caught).at(signal + drain).exit(0).remove();
    pod
}

#[test]
fn the_grace_period_covers_pre_stop_and_the_slowest_drain() {
    let grace = |seconds: u32| json!({"terminationGracePeriodSeconds": seconds});
    assert_eq!(change(Topic::GracePeriod, &stopped(10, 16.0)), (grace(40), Basis::Measured));
    assert_eq!(verdict(Topic::GracePeriod, &stopped(10, 5.0), 3), Verdict::Keep);
    assert_eq!(verdict(Topic::GracePeriod, &stopped(10, 5.0), 2), Verdict::NotEnoughData);
    assert_eq!(verdict(Topic::GracePeriod, &app(|_| {}), 3), Verdict::NotEnoughData);

    let killed = |result, grace: i64| {
        let mut pod = app(|_| {});
        pod.at(100.0).delete(grace).stop_signal(result).at(100.0 + grace as f64).deadline_kill().remove();
        pod
    };
    let (raised, basis) = change(Topic::GracePeriod, &killed(Caught, 30));
    assert_eq!((raised, basis), (grace(60), Basis::LowerBound));
    assert_eq!(verdict(Topic::GracePeriod, &killed(Dropped, 30), 1), Verdict::Review);
    // Someone deleted it with less than the template gives.
    assert_eq!(verdict(Topic::GracePeriod, &killed(Caught, 3), 1), Verdict::NotEnoughData);
}

#[test]
fn a_stop_that_the_grace_period_did_not_govern_never_raises_it() {
    let shut_down = |end: fn(&mut Story) -> &mut Story| {
        let mut pod = app(|_| {});
        pod.at(100.0).set_status(|status| (status.phase, status.reason) = (Phase::Failed, "Terminated".into()));
        end(pod.stop_signal(Caught));
        assert_eq!(pod.verdict("app").0, Trigger::NodeShutdown);
        pod
    };
    let mut hurried = app(|_| {});
    hurried.at(100.0).delete(28).stop_signal(Caught).at(127.0).exit(0).remove();
    let mut restarted = app(|_| {});
    restarted.at(100.0).condition("AllContainersRestarting", true, "").stop_signal(Caught).at(102.0).deadline_kill();
    assert_eq!(restarted.verdict("app").0, Trigger::PodRestart);
    let killed = [shut_down(|pod| pod.at(115.0).deadline_kill()), shut_down(|pod| pod.at(130.0).deadline_kill())];
    for pod in killed.into_iter().chain([shut_down(|pod| pod.at(127.0).exit(0)), restarted, hurried]) {
        let advice = on(Topic::GracePeriod, &pod, 3).unwrap();
        assert_eq!(advice.verdict, Verdict::NotEnoughData);
        assert!(advice.evidence[0].starts_with("Left out: 3 stops"), "{advice:#?}");
    }
    assert_eq!(verdict(Topic::GracePeriod, &stopped(0, 27.0), 3), Verdict::Change);
}

#[test]
fn a_stop_that_cut_its_own_work_short_is_not_covered_by_any_grace_period() {
    let supervised = |after: f64, is_killed: bool| {
        let mut pod = Story::running(container("app"), "gunicorn");
        let worker = pod.at(3.0).child("server");
        pod.at(100.0).delete(30).stop_signal(Caught).send(
            (Origin::Container, "gunicorn"),
            Signal::TERM,
            &worker,
            Caught,
        );
        if is_killed {
            pod.at(100.0 + after).send((Origin::Container, "gunicorn"), Signal::KILL, &worker, SignalResult::Default);
        }
        let status = if is_killed { WaitStatus::Signaled(Signal::KILL) } else { WaitStatus::Exited(0) };
        pod.at(100.1 + after).ends(&worker, status).exit(0).remove();
        on(Topic::GracePeriod, &pod, 3).unwrap()
    };
    for advice in [supervised(10.0, true), supervised(28.0, true)] {
        assert_eq!((advice.verdict, advice.changes.len()), (Verdict::Review, 0));
        assert!(advice.evidence[0].starts_with("Raise the time that gunicorn itself waits"), "{advice:#?}");
    }
    assert_eq!(supervised(10.0, false).verdict, Verdict::Keep);

    let mut hasty = Story::running(container("app"), "sh");
    let worker = hasty.at(3.0).child("server");
    hasty.at(100.0).delete(30).stop_signal(Caught).at(101.0).exit(0).take_down(&worker).remove();
    let advice = on(Topic::GracePeriod, &hasty, 3).unwrap();
    assert_eq!(
        (advice.verdict, &advice.evidence[0]),
        (Verdict::Review, &hasty.finding(Code::ChildrenKilled).unwrap().fix)
    );
}

#[test]
fn a_pre_stop_delay_is_for_a_served_pod_that_exits_at_once() {
    let served = |mut pod: Story| {
        pod.at(3.0).see(Fact::Serves(vec!["web".into()]));
        pod
    };
    let delay = json!({"lifecycle.preStop": {"sleep": {"seconds": 5}}});
    assert_eq!(change(Topic::PrestopDelay, &served(stopped(0, 0.1))), (delay, Basis::Measured));
    for sound in [stopped(0, 0.1), served(stopped(0, 8.0)), served(stopped(5, 0.1))] {
        assert_eq!(on(Topic::PrestopDelay, &sound, 3), None);
    }
    assert_eq!(verdict(Topic::PrestopDelay, &served(app(|_| {})), 1), Verdict::NotEnoughData);
    let sleepy = app(|app| app.pre_stop = Some(Action::Sleep(Span::secs(120))));
    assert_eq!(verdict(Topic::PrestopDelay, &sleepy, 1), Verdict::Review);
}

/// Its `guard` probe can kill it after 20 s.
fn guarded(guard: ProbeKind) -> Story {
    app(|app| app.probes = vec![probe(guard, http()), probe(ProbeKind::Readiness, exec(1))])
}

fn ready_after(guard: ProbeKind, seconds: f64) -> Story {
    let mut pod = guarded(guard);
    pod.at(1.0 + seconds).report_running(true);
    pod
}

#[test]
fn a_slow_start_gets_a_startup_probe_or_a_larger_budget() {
    let new =
        |checks: u32| json!({"startupProbe": {"periodSeconds": 2, "timeoutSeconds": 1, "failureThreshold": checks}});
    assert_eq!(change(Topic::StartupProbe, &ready_after(ProbeKind::Liveness, 12.0)), (new(30), Basis::Measured));
    let larger = json!({"startupProbe.failureThreshold": 7});
    assert_eq!(change(Topic::StartupProbe, &ready_after(ProbeKind::Startup, 18.0)), (larger, Basis::Measured));
    assert_eq!(verdict(Topic::StartupProbe, &ready_after(ProbeKind::Startup, 12.0), 3), Verdict::Keep);
    assert_eq!(verdict(Topic::StartupProbe, &ready_after(ProbeKind::Liveness, 4.0), 3), Verdict::Keep);
    assert_eq!(verdict(Topic::StartupProbe, &ready_after(ProbeKind::Liveness, 4.0), 2), Verdict::NotEnoughData);
    assert_eq!(on(Topic::StartupProbe, &app(|_| {}), 3), None);

    let mut killed = guarded(ProbeKind::Liveness);
    killed.at(30.0).stop_signal(Caught).exit(0);
    assert_eq!(change(Topic::StartupProbe, &killed), (new(45), Basis::LowerBound));
}

#[test]
fn a_new_startup_probe_takes_its_handler_from_the_template_or_is_left_out() {
    let advice = all_advice(&ready_after(ProbeKind::Liveness, 12.0), 1);
    let handler = json!({"path": "/live?token=1", "port": 80});
    let template = json!({"containers": [{"name": "app", "livenessProbe": {"httpGet": handler}}]});
    let patch = advice::patch(&advice, Some(&template));
    assert_eq!((&patch.spec["containers"][0]["startupProbe"]["httpGet"], patch.left_out.len()), (&handler, 0));
    for template in [None, Some(&json!({"containers": [{"name": "other"}]}))] {
        let patch = advice::patch(&advice, template);
        assert_eq!((patch.spec.len(), patch.left_out.len()), (0, 1));
    }
}

#[test]
fn a_probe_that_nears_its_timeout_gets_a_longer_one() {
    let checked = |runs: u32, cut_off, each: i64| {
        let mut pod = app(|app| app.probes = vec![probe(ProbeKind::Readiness, exec(1))]);
        let (slowest, latest) = (Span::millis(each), time(900.0));
        let took = slowest * f64::from(runs);
        let sums =
            CommandTotals { runs, failures: cut_off, cut_off, took, slowest, latest, ..CommandTotals::new(Digest(1)) };
        pod.at(901.0).totals(Totals { commands: vec![sums], ..Totals::default() });
        pod
    };
    let timeout = |seconds: u32| json!({"readinessProbe.timeoutSeconds": seconds});
    assert_eq!(change(Topic::ProbeTimeout, &checked(90, 0, 700)), (timeout(2), Basis::Measured));
    assert_eq!(change(Topic::ProbeTimeout, &checked(90, 5, 1000)), (timeout(3), Basis::LowerBound));
    assert_eq!(verdict(Topic::ProbeTimeout, &checked(90, 0, 50), 1), Verdict::Keep);
    assert_eq!(verdict(Topic::ProbeTimeout, &checked(1000, 2, 50), 1), Verdict::Keep);
    assert_eq!(verdict(Topic::ProbeTimeout, &checked(9, 0, 50), 1), Verdict::NotEnoughData);

    let mut by_events = app(|app| app.probes = vec![probe(ProbeKind::Readiness, http())]);
    let timed_out = KubeEventKind::ProbeTimedOut(ProbeKind::Readiness);
    assert_eq!(on(Topic::ProbeTimeout, by_events.at(50.0).event(timed_out, Some("app"), ""), 1), None);
    by_events.at(60.0).event(timed_out, Some("app"), "");
    assert_eq!(change(Topic::ProbeTimeout, &by_events), (timeout(3), Basis::LowerBound));
    // Two in thousands are hiccups.
    assert_eq!(on(Topic::ProbeTimeout, by_events.at(DAY / 2.0).report_running(false), 1), None);
}

#[test]
fn checks_that_time_out_during_a_start_that_succeeds_raise_nothing() {
    for kind in [ProbeKind::Startup, ProbeKind::Readiness] {
        for action in [http(), exec(1)] {
            let mut pod = app(|app| app.probes = vec![Probe { failure_threshold: 30, ..probe(kind, action.clone()) }]);
            for at in [3.0, 13.0, 23.0] {
                pod.at(at).event(KubeEventKind::ProbeTimedOut(kind), Some("app"), "");
            }
            pod.at(33.0).report_running(true).at(200.0).totals(checks(20, 3, 1.0, 0.02, 200.0));
            let verdict = on(Topic::ProbeTimeout, &pod, 3).map(|advice| advice.verdict);
            assert_eq!(verdict, action.digest().map(|_| Verdict::Keep), "{kind} {action}");
        }
    }

    let mut never = app(|app| app.probes = vec![probe(ProbeKind::Startup, exec(1))]);
    never.at(23.0).totals(checks(3, 3, 1.0, 0.0, 23.0)).stop_signal(Caught).exit(0);
    assert_eq!(change(Topic::ProbeTimeout, &never), (json!({"startupProbe.timeoutSeconds": 3}), Basis::LowerBound));
}

/// Of `runs` checks by `exec(1)`, `cut_off` took the `timeout` and the others `each`.
fn checks(runs: u32, cut_off: u32, timeout: f64, each: f64, latest: f64) -> Totals {
    let took = Span::from(timeout * f64::from(cut_off) + each * f64::from(runs - cut_off));
    let (slowest, latest) = (Span::from(if cut_off > 0 { timeout } else { each }), time(latest));
    let sums =
        CommandTotals { runs, failures: cut_off, cut_off, took, slowest, latest, ..CommandTotals::new(Digest(1)) };
    Totals { commands: vec![sums], ..Totals::default() }
}

/// Sums as they stood at a change of behaviour.
fn sample(pod: &mut Story, at: f64, totals: Totals) -> &mut Story {
    let since = pod.init().started;
    pod.at(at).trace(Fact::Sample(Box::new(Totals { since, ..totals })))
}

#[test]
fn good_weeks_do_not_hide_timeouts_and_old_timeouts_do_not_count() {
    let (month, hours) = (30.0 * DAY, 7200.0);
    let checked = || {
        let mut pod = app(|app| app.probes = vec![probe(ProbeKind::Readiness, exec(1))]);
        pod.report_running(true);
        pod
    };
    let mut now = checks(259_920, 720, 1.0, 0.02, month + hours);
    now.commands[0].streak = 720;
    let advice = on(Topic::ProbeTimeout, checked().at(month + hours).totals(now), 1).unwrap();
    assert_eq!(advice.summary, "Raise the timeout of app's readiness probe from 1s to 3s");
    assert!(advice.evidence[0].ends_with("checks in the last hour."), "{advice:#?}");

    let mut then = checked();
    sample(&mut then, DAY, checks(8640, 8000, 1.0, 0.02, DAY))
        .at(month)
        .totals(checks(259_200, 8000, 1.0, 0.02, month));
    let advice = on(Topic::ProbeTimeout, &then, 1).unwrap();
    assert_eq!(advice.summary, "app's readiness probe takes 20ms on average, with a timeout of 1s");
}

fn sized(request: u64, limit: u64) -> Story {
    app(|app| (app.resources.memory_request, app.resources.memory_limit) = (Some(request * MIB), Some(limit * MIB)))
}

#[test]
fn memory_follows_the_peak_and_keeps_the_qos_class() {
    let peaking = |mut pod: Story, peak: u64, seconds| {
        pod.at(seconds).totals(Totals { memory_peak: peak * MIB, shmem_peak: 40 * MIB, ..Totals::default() });
        pod
    };
    let both =
        |request: &str, limit: &str| json!({"resources.requests.memory": request, "resources.limits.memory": limit});
    let tight = peaking(sized(64, 128), 120, 100.0);
    assert_eq!(change(Topic::Memory, &tight), (both("144Mi", "192Mi"), Basis::Measured));
    assert!(on(Topic::Memory, &tight, 1).unwrap().evidence.concat().contains("Up to 40Mi is tmpfs"));
    assert_eq!(change(Topic::Memory, &peaking(sized(128, 128), 120, 100.0)).0, both("192Mi", "192Mi"));
    let request = json!({"resources.requests.memory": "96Mi"});
    assert_eq!(change(Topic::Memory, &peaking(sized(64, 128), 80, 100.0)).0, request);
    assert_eq!(verdict(Topic::Memory, &peaking(sized(64, 128), 50, 100.0), 1), Verdict::Keep);
    assert_eq!(verdict(Topic::Memory, &peaking(sized(64, 128), 50, 20.0), 1), Verdict::NotEnoughData);
    assert_eq!(verdict(Topic::Memory, &peaking(sized(1024, 2048), 50, 100.0), 1), Verdict::Keep);
    assert_eq!(verdict(Topic::Memory, &peaking(sized(1024, 2048), 50, 4000.0), 1), Verdict::Review);

    let mut killed = sized(32, 64);
    let (java, init) = (killed.child("java"), killed.init());
    killed.at(50.0).oom(&java, OomScope::Container, 60 * MIB).oom(&init, OomScope::Container, MIB);
    killed.die(Signal::KILL);
    assert_eq!(change(Topic::Memory, &killed), (both("64Mi", "128Mi"), Basis::LowerBound));
    assert!(on(Topic::Memory, &killed, 1).unwrap().evidence.concat().contains("JVM"));
}

#[test]
fn an_oom_kill_or_a_peak_counts_for_a_week() {
    let using = |memory: u64, peak: u64| Totals { memory: memory * MIB, memory_peak: peak * MIB, ..Totals::default() };
    let killed = || {
        let mut pod = sized(64, 64);
        let init = pod.init();
        pod.at(50.0).totals(using(63, 63)).oom(&init, OomScope::Container, 60 * MIB).die(Signal::KILL);
        pod
    };
    let after = |days: f64| {
        let mut pod = killed();
        pod.at(60.0).start("app", "server").report_running(true).at(days * DAY).totals(using(30, 30));
        on(Topic::Memory, &pod, 1).unwrap()
    };
    assert_eq!(
        (after(6.0).verdict, &*after(6.0).evidence[0]),
        (Verdict::Change, "It had 1 OOM kill in the last 7 days.")
    );
    assert_eq!(after(30.0).summary, "app peaks at 30Mi, with a 64Mi memory request and a 64Mi limit");
    assert!(after(30.0).evidence[1].starts_with("Its last OOM kill was 29d23h ago"));

    // Nothing has run since, to show that it was an exception.
    let idle = workload::report(&[killed().history], time(30.0 * DAY)).advice;
    let idle = idle.iter().find(|advice| advice.topic == Topic::Memory).unwrap();
    assert!(idle.verdict == Verdict::Change && idle.evidence[0].contains("up to its last run"), "{idle:#?}");

    let peaked = |days: f64| {
        let mut pod = sized(64, 64);
        sample(&mut pod, 100.0, using(63, 63));
        sample(&mut pod, 200.0, using(30, 63)).at(days * DAY).totals(using(30, 63));
        verdict(Topic::Memory, &pod, 1)
    };
    assert_eq!([peaked(6.0), peaked(30.0)], [Verdict::Change, Verdict::Keep]);

    let lost_a_worker = |days: f64| {
        let mut pod = sized(64, 64);
        let worker = pod.child("worker");
        pod.at(50.0).oom(&worker, OomScope::Container, 30 * MIB).at(days * DAY).totals(using(30, 63));
        verdict(Topic::Memory, &pod, 1)
    };
    assert_eq!([lost_a_worker(6.0), lost_a_worker(30.0)], [Verdict::Change, Verdict::Keep]);
}

#[test]
fn a_kill_under_a_limit_that_was_since_raised_in_place_does_not_raise_it_again() {
    let mut pod = sized(64, 64);
    let (init, mut resized) = (pod.init(), pod.history.spec().unwrap().clone());
    resized.containers[0].resources.memory_limit = Some(128 * MIB);
    pod.at(50.0)
        .oom(&init, OomScope::Container, 60 * MIB)
        .die(Signal::KILL)
        .at(55.0)
        .see(Fact::Spec(Box::new(resized)));
    pod.at(60.0).start("app", "server").report_running(true);
    pod.at(900.0).totals(Totals { memory_peak: 60 * MIB, ..Totals::default() });
    assert_eq!(verdict(Topic::Memory, &pod, 1), Verdict::Keep);
}

#[test]
fn a_long_watch_with_no_sample_is_not_called_short() {
    let advice = on(Topic::Memory, sized(64, 64).at(30.0 * DAY).totals(Totals::default()), 1).unwrap();
    assert_eq!(advice.summary, "app's memory has not been sampled");
}

#[test]
fn cpu_is_judged_by_the_last_hour_or_day() {
    let (days, hours) = (10.0 * DAY, 7200.0);
    // Each stretch is its length, and whether it was throttled at the limit or used 20m.
    let living = |stretches: [(f64, bool); 2]| {
        let mut pod = app(|app| (app.resources.cpu_request, app.resources.cpu_limit) = (Some(100), Some(250)));
        let (mut sums, mut at) = (Totals::default(), 1.0);
        for (seconds, is_throttled) in stretches {
            sample(&mut pod, at, sums.clone());
            sums.cpu = sums.cpu + Span::from(seconds * if is_throttled { 0.25 } else { 0.02 });
            sums.periods += (seconds * 10.0) as u64;
            if is_throttled {
                let throttled = Span::from(seconds * 0.75);
                pod.trace(Fact::Throttled(Throttled { end: time(at + seconds), throttled }));
                (sums.throttled, sums.throttled_periods) = (throttled, (seconds * 10.0) as u64);
            }
            at += seconds;
        }
        pod.at(at).totals(sums);
        pod
    };
    let now = living([(days, false), (hours, true)]);
    let both = json!({"resources.limits.cpu": "500m", "resources.requests.cpu": "250m"});
    assert_eq!(change(Topic::Cpu, &now), (both, Basis::LowerBound));
    assert!(on(Topic::Cpu, &now, 1).unwrap().evidence[1].starts_with("It used 250m on average in the last hour."));
    let then = on(Topic::Cpu, &living([(days, true), (days, false)]), 1).unwrap();
    assert_eq!(then.summary, "app uses 20m, with a request of 100m");
}

#[test]
fn cpu_follows_the_mean_and_throttling_that_hurt() {
    let busy = |millicores: i64, throttled_periods: u64, seconds: i64| {
        let mut pod = app(|app| (app.resources.cpu_request, app.resources.cpu_limit) = (Some(100), Some(250)));
        let (cpu, throttled) = (Span::millis(millicores * seconds), Span::millis(75) * throttled_periods as f64);
        let totals = Totals { cpu, periods: 6000, throttled_periods, throttled, ..Totals::default() };
        pod.at(1.0 + seconds as f64).totals(totals);
        pod
    };
    let both = json!({"resources.limits.cpu": "500m", "resources.requests.cpu": "250m"});
    assert_eq!(change(Topic::Cpu, &busy(240, 6000, 600)), (both, Basis::LowerBound));
    assert_eq!(change(Topic::Cpu, &busy(145, 0, 600)), (json!({"resources.requests.cpu": "180m"}), Basis::Measured));
    assert_eq!(verdict(Topic::Cpu, &busy(60, 600, 600), 1), Verdict::Keep);
    assert_eq!(verdict(Topic::Cpu, &busy(145, 0, 100), 1), Verdict::NotEnoughData);
}

#[test]
fn a_proxy_that_leaves_first_or_holds_a_job_open_should_be_a_native_sidecar() {
    let pair = |restart_policy| {
        let proxy = ContainerSpec { ports: vec![15001], ..container("proxy") };
        let mut pod = Story::new(PodSpec { restart_policy, ..spec([proxy, container("app")]) });
        pod.at(1.0).start("proxy", "envoy").report_running(true).start("app", "server").report_running(true);
        pod
    };
    let leaving = |proxy_ends: f64| {
        let mut pod = pair(RestartPolicy::Always);
        pod.at(100.0).delete(30).stop_signal(Caught).on("proxy").stop_signal(Caught).at(proxy_ends).exit(0);
        pod.on("app").at(110.0).exit(0).at(120.0).remove();
        pod
    };
    assert_eq!(on(Topic::NativeSidecar, &leaving(100.1), 1).unwrap().container.unwrap(), "proxy");
    assert_eq!(on(Topic::NativeSidecar, &leaving(112.0), 1), None);
    assert_eq!(on(Topic::NativeSidecar, &pair(RestartPolicy::Never), 1), None);
    assert_eq!(verdict(Topic::NativeSidecar, pair(RestartPolicy::Never).at(50.0).exit(0), 1), Verdict::Review);
}

#[test]
fn only_the_current_revision_is_measured_but_for_stops() {
    let of_revision = |revision: &str, created: f64| {
        let limited = Resources { memory_limit: Some(64 * MIB), ..Resources::default() };
        let spec = spec([ContainerSpec { resources: limited, ..container("app") }]);
        let mut pod = Story::new(PodSpec { revision: Some(revision.into()), created: time(created), ..spec });
        pod.at(created + 1.0).start("app", "server").report_running(true);
        pod
    };
    let mut old = of_revision("old", 0.0);
    old.at(190.0).totals(Totals { memory_peak: 63 * MIB, ..Totals::default() });
    old.at(200.0).delete(30).stop_signal(Caught).at(226.0).exit(0).remove();
    let advice = workload::report(&[old.copy("old"), of_revision("new", 195.0).copy("new")], time(NOW)).advice;
    let about = |topic| advice.iter().find(|advice| advice.topic == topic).unwrap();
    assert_eq!(about(Topic::Memory).verdict, Verdict::NotEnoughData);
    assert_eq!(about(Topic::GracePeriod).verdict, Verdict::Change);
    assert!(about(Topic::GracePeriod).evidence.concat().contains("of earlier ones"));
}

#[test]
fn the_memory_limit_is_doubled_for_a_spike_and_for_thrashing_but_not_for_a_leak() {
    for pod in [killed(5.0, &[20, 20, 20]), rereading(60, 40, |_| 16, 0.05)] {
        assert_eq!(change(Topic::Memory, &pod).0["resources.limits.memory"], "128Mi");
    }
    let leak = on(Topic::Memory, &killed(5.0, &[12, 22, 32, 42, 52, 62]), 1).unwrap();
    assert_eq!((leak.verdict, leak.changes.len()), (Verdict::Review, 0));
}

#[test]
fn an_injected_container_gets_its_numbers_and_no_change_to_the_template() {
    let advised = |is_injected| {
        let resources =
            Resources { memory_request: Some(64 * MIB), memory_limit: Some(128 * MIB), ..Resources::default() };
        let mut pod = app(|app| (app.resources, app.is_injected) = (resources, is_injected));
        pod.at(100.0).totals(Totals { memory_peak: 120 * MIB, ..Totals::default() });
        on(Topic::Memory, &pod, 1).unwrap()
    };
    let (own, injected) = (advised(false), advised(true));
    assert_eq!((own.changes.len(), injected.changes.len(), &injected.summary), (2, 0, &own.summary));
    assert!(injected.evidence.concat().contains("injected the container app, so make the change"), "{injected:?}");
}
