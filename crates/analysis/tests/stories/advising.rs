//! Each measured advice, on runs that call for it, on runs that do not, and on too few.

use podvitals_analysis::advice;
use podvitals_analysis::workload;
use podvitals_model::advice::{Advice, Basis, Topic, Verdict};
use podvitals_model::observation::SignalResult::{Caught, Dropped};
use podvitals_model::observation::*;
use podvitals_model::*;
use serde_json::{Value, json};

use crate::story::*;

const NOW: f64 = 10_000.0;

/// The advice on a workload that has `copies` pods with this story.
fn all_advice(story: &Story, copies: usize) -> Vec<Advice> {
    let pods: Vec<_> = (0..copies).map(|copy| story.copy(&format!("uid-{copy}"))).collect();
    workload::report(&pods, time(NOW)).advice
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
            CommandTotals { digest: Digest(1), runs, failures: cut_off, cut_off, streak: 0, took, slowest, latest };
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
