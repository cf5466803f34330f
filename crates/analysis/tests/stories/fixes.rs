//! Answers that would send the person on call the wrong way, each beside its look-alike.

use podvitals_analysis::Analyze;
use podvitals_model::observation::SignalResult::{Caught, Dropped};
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

fn probed(probe: Probe) -> Story {
    Story::running(ContainerSpec { probes: vec![probe], ..container("app") }, "server")
}

#[test]
fn a_server_that_answers_or_a_command_that_cannot_run_needs_no_startup_probe() {
    let by_event = |message| {
        let mut pod = probed(probe(ProbeKind::Liveness, http()));
        pod.at(21.0)
            .event(KubeEventKind::ProbeFailed(ProbeKind::Liveness), Some("app"), message)
            .stop_signal(Caught)
            .exit(0);
        pod
    };
    let by_exit = |code| {
        let mut pod = probed(probe(ProbeKind::Liveness, exec(1)));
        let check = pod.at(21.0).session(1);
        pod.session_ends(&check, 1, WaitStatus::Exited(code)).stop_signal(Caught).exit(0);
        pod
    };
    for (pod, words) in [
        (by_event("HTTP 401"), "login"),
        (by_event("HTTP 404"), "path"),
        (by_event("HTTP 503"), "503"),
        (by_exit(127), "lacks it"),
    ] {
        let all = pod.words(Code::LivenessFailed);
        assert!(all.contains(words) && all.contains("failureThreshold 3") && !all.contains("startupProbe"), "{all}");
    }
    assert_eq!(by_event("connection refused").alarms(), [Code::KilledWhileStarting]);
    assert_eq!(by_exit(1).alarms(), [Code::LivenessFailed]);
}

#[test]
fn a_network_probe_that_always_fails_under_a_huge_threshold_is_a_warning() {
    let alarms = |failures_a_minute: u32| {
        let mut pod = probed(Probe { failure_threshold: 900, ..probe(ProbeKind::Liveness, http()) });
        for minute in 0..5 {
            let (kind, container) = (KubeEventKind::ProbeFailed(ProbeKind::Liveness), Some("app".into()));
            let (count, first) = (1 + minute * failures_a_minute, time(1000.0));
            let event = KubeEvent { kind, container, message: "HTTP 500".into(), count, first };
            pod.at(1000.0 + f64::from(minute) * 60.0).see(Fact::Event(Box::new(event)));
        }
        pod.alarms()
    };
    assert_eq!([alarms(6), alarms(2)], [vec![Code::ProbeFailing], vec![]]);
}

#[test]
fn workers_that_their_supervisor_aborts_are_dying_although_they_exit_0() {
    let supervised = |signal| {
        let mut pod = Story::running(container("app"), "python3");
        for request in 1..=3 {
            let worker = pod.at(f64::from(request) * 10.0).process("python3", Role::Child);
            pod.send((Origin::Container, "python3"), signal, &worker, Caught);
        }
        pod
    };
    assert!(supervised(Signal::ABRT).words(Code::WorkerCrashing).contains("--timeout"));
    assert_eq!(supervised(Signal::TERM).alarms(), []);
}

#[test]
fn a_worker_that_its_supervisor_kills_in_a_stop_is_lost_although_the_run_exits_0() {
    let stopped = |waited: f64| {
        let mut pod = Story::running(container("app"), "server");
        let worker = pod.child("server");
        pod.at(100.0).delete(60).stop_signal(Caught).send((Origin::Container, "server"), Signal::TERM, &worker, Caught);
        pod.at(100.0 + waited)
            .send((Origin::Container, "server"), Signal::KILL, &worker, SignalResult::Default)
            .exit(0);
        pod
    };
    assert!(stopped(30.0).words(Code::ChildrenKilled).contains("--graceful-timeout"));
    assert_eq!(stopped(0.1).alarms(), []);
}

#[test]
fn exec_is_advised_only_for_a_program_that_would_then_take_the_signal() {
    let words = |child: &str| {
        let mut pod = Story::running(container("app"), "sh");
        let child = pod.child(child);
        pod.at(100.0).delete(30).stop_signal(Dropped).at(130.0).deadline_kill().take_down(&child);
        pod.words(Code::StopSignalIgnored)
    };
    assert!(words("server").contains("start server with exec"));
    assert!(words("httpd").contains("With exec alone httpd would be PID 1"));
    for filler in ["sh", "sleep"] {
        assert!(words(filler).contains("trap") && !words(filler).contains("exec") && !words(filler).contains(" over "));
    }
}

#[test]
fn a_fix_names_only_a_log_that_is_there() {
    let fix = |pod: &Story| pod.timeline().findings.into_iter().find(|found| found.attempt == Some(0)).unwrap().fix;
    let mut pod = Story::running(container("app"), "server");
    assert!(fix(pod.at(1000.0).exit(1)).contains("`kubectl logs -c app`"));
    assert!(fix(pod.at(1001.0).start("app", "server")).contains("`kubectl logs -c app --previous`"));
    assert!(!fix(pod.at(2000.0).exit(1).at(2001.0).start("app", "server")).contains("kubectl logs"));
    let mut gone = Story::running(container("app"), "server");
    assert!(!fix(gone.at(1000.0).exit(1).at(1005.0).delete(30).remove()).contains("kubectl logs"));
}

#[test]
fn a_pod_with_a_dead_container_is_not_ready() {
    let mut pod =
        Story::new(PodSpec { restart_policy: RestartPolicy::Never, ..spec([container("app"), container("proxy")]) });
    pod.at(1.0).start("proxy", "server").report_running(true).start("app", "server").report_running(true);
    assert_eq!(pod.timeline().pod.stage, Some(Stage::Ready));
    let timeline = pod.at(50.0).exit(1).at(86_400.0).timeline();
    assert_eq!((timeline.pod.stage, timeline.findings[0].active), (Some(Stage::NotReady), true));
}

#[test]
fn a_slow_runtime_is_not_a_slow_pull() {
    let resources = Resources { cpu_limit: Some(10), ..Resources::default() };
    let sandboxed = || {
        let mut pod = Story::new(spec([ContainerSpec { resources, ..container("app") }]));
        let pause = pod.at(1.0).start_unseen("sandbox", "pause").init();
        pod.trace(Fact::Created).run(&pause, None).at(5.0);
        pod
    };
    let awaited = |pod: &Story| pod.timeline().waiting.unwrap().on;
    assert_eq!(awaited(&sandboxed()), "the image app:1");
    let slow = "the runtime to create app, which its 10m CPU limit slows down";
    assert_eq!(awaited(sandboxed().event(KubeEventKind::Pulled(None), Some("app"), "")), slow);
    assert_eq!(awaited(sandboxed().start_unseen("app", "server").trace(Fact::Created)), slow);
}

#[test]
fn a_limit_in_thousandths_of_a_byte_is_not_the_networks_fault() {
    let finding = |memory_limit| {
        let resources = Resources { memory_limit: Some(memory_limit), ..Resources::default() };
        let mut pod = Story::new(spec([ContainerSpec { resources, ..container("app") }]));
        let error = format!("Failed to create pod sandbox: unable to start unit {}", "{Name:Slice} ".repeat(35));
        pod.at(1.0).event(KubeEventKind::SandboxFailed, None, &error).at(60.0).finding(Code::SandboxFailed).unwrap()
    };
    assert!(finding(1).fix.contains("128Mi") && finding(1).summary.ends_with("a memory limit of 1 byte"));
    assert!(finding(128 * MIB).fix.contains("network plugin") && finding(128 * MIB).summary.len() < 220);
}

#[test]
fn a_quota_that_wants_a_limit_set_need_not_be_raised() {
    let fix = |message: &str| {
        let refusal = Refusal { message: message.into(), count: 9, ..Refusal::default() };
        let mut history = PodHistory::new(PodUid::new("replica-set"));
        history.insert(Observation::of_pod(time(0.0), PodUid::default(), Fact::Refused(Box::new(refusal))));
        history.timeline(time(1.0)).findings.remove(0).fix
    };
    assert!(fix("failed quota: team: must specify limits.cpu for: app").contains("Set limits.cpu for: app"));
    assert!(fix("exceeded quota: team, requested: limits.cpu=2").starts_with("Raise the ResourceQuota"));
}

#[test]
fn a_wait_that_has_ended_stays_with_its_own_length() {
    let waiting = || {
        let mut pod = Story::new(PodSpec { node: None, ..spec([container("app")]) });
        pod.event(KubeEventKind::Unschedulable, None, "0/1 nodes are available: 1 Insufficient cpu.");
        pod
    };
    let bind = |pod: &mut Story, at| {
        _ = pod.at(at).see(Fact::Spec(Box::new(spec([container("app")])))).condition("PodScheduled", true, "")
    };
    let (mut long, mut brief, mut deleted) = (waiting(), waiting(), waiting());
    bind(&mut long, 300.0);
    bind(&mut brief, 20.0);
    long.at(310.0).report_waiting("app", "ErrImagePull", "not found").at(400.0).start("app", "server");
    long.report_running(true).at(86_400.0);
    let ends: Vec<_> = long
        .timeline()
        .findings
        .iter()
        .map(|found| (found.code, (found.end.unwrap() - found.time).as_secs().round()))
        .collect();
    assert_eq!(ends, [(Code::ImagePullFailed, 90.0), (Code::Unschedulable, 300.0)]);
    assert_eq!(brief.at(100.0).timeline().findings, []);
    let words = deleted.at(25.0).delete(30).remove().at(118.0).words(Code::Unschedulable);
    assert!(words.starts_with("The pod was Pending for 25.0s, until it was deleted, as no node fitted it"), "{words}");
}

#[test]
fn a_start_throttled_by_the_pods_equal_quota_shows_in_its_periods() {
    let alarms = |cpu: f64, throttled_periods| {
        let resources = Resources { cpu_limit: Some(100), ..Resources::default() };
        let mut pod = Story::running(
            ContainerSpec { resources, probes: vec![probe(ProbeKind::Startup, http())], ..container("app") },
            "server",
        );
        let throttled = Span::from(1.9);
        pod.at(1.0).trace(Fact::Throttled(Throttled { end: time(21.0), throttled })).at(22.0).report_running(true);
        pod.at(36.0)
            .totals(Totals { cpu: Span::from(cpu), periods: 216, throttled_periods, throttled, ..Totals::default() })
            .alarms()
    };
    assert_eq!([alarms(2.5, 154), alarms(0.6, 30)], [vec![Code::StartThrottled], vec![]]);
}

#[test]
fn what_it_listens_on_tells_a_wrong_probe_from_a_slow_start() {
    let killed = |at: f64, address: &str, port| {
        let mut pod = probed(probe(ProbeKind::Liveness, http()));
        pod.at(at).trace(Fact::Listening(Listener { port, address: address.parse().unwrap() }));
        pod.at(31.0).stop_signal(Caught).exit(0);
        pod
    };
    for (address, port, words) in
        [("127.0.0.1", 80, "127.0.0.1"), ("::1", 80, "::1"), ("0.0.0.0", 8080, "port 8080"), ("::", 80, "is open")]
    {
        let all = killed(3.0, address, port).words(Code::LivenessFailed);
        assert!(all.contains(words) && !all.contains("startupProbe"), "{all}");
    }
    // It opened its port too late, or it has only a private one so far.
    for pod in [killed(29.0, "0.0.0.0", 80), killed(3.0, "127.0.0.1", 9010)] {
        assert_eq!(pod.alarms(), [Code::KilledWhileStarting]);
    }
    // It may take connections while it loads, or it may hang.
    let mut loading = killed(3.0, "0.0.0.0", 80);
    loading.at(30.0).event(KubeEventKind::ProbeTimedOut(ProbeKind::Liveness), Some("app"), "");
    // The socket that the probe asks for may have gone unseen.
    let mut blind = killed(3.0, "127.0.0.1", 80);
    blind.see(Fact::Gap(Gap { collector: Some(Collector::Listen), ..Gap::new(time(4.0), None, GapReason::NoProbe) }));
    for pod in [loading, blind] {
        assert_eq!((pod.alarms(), pod.cause_of(Code::LivenessFailed)), (vec![Code::LivenessFailed], None));
    }
}
