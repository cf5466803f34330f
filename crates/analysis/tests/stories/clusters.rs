//! What real clusters do and the lab cannot: other runtimes, registries, schedulers and nodes that go away.

use podvitals_model::observation::SignalResult::{Caught, Dropped};
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

fn fix(pod: &Story, code: Code) -> String {
    pod.finding(code).expect("the finding").fix
}

#[test]
fn a_stop_that_a_shutdown_cut_short_is_not_cured_by_a_longer_period() {
    let stopped = |killed: f64| {
        let mut pod = Story::running(container("app"), "server");
        let init = pod.at(100.0).stop_signal(Caught).at(killed).init();
        pod.send((Origin::Host, "runc"), Signal::KILL, &init, SignalResult::Default)
            .ends(&init, WaitStatus::Signaled(Signal::KILL));
        // Before kubelet has said why.
        let early = fix(&pod, Code::StopTooSlow);
        pod.set_status(|status| (status.phase, status.reason) = (Phase::Failed, "Terminated".into()))
            .report_end(137, "Error");
        (pod.first_run("app").stop.unwrap().grace_seconds, early, fix(&pod, Code::StopTooSlow))
    };
    let (given, early, late) = stopped(115.0);
    assert_eq!(given, Span::secs(15));
    assert!(late.contains("shutdownGracePeriod") && ![early, late].concat().contains("Raise"));
    // A busy runtime may send the stop signal late and the kill on time.
    let (given, _, late) = stopped(127.5);
    assert!(given == Span::secs(30) && late.contains("more terminationGracePeriodSeconds (now 30s)"));
}

#[test]
fn a_restart_of_all_containers_is_no_slow_stop() {
    for result in [Caught, Dropped] {
        let mut pod = Story::running(ContainerSpec { pre_stop: Some(http()), ..container("app") }, "server");
        pod.at(100.0).condition("AllContainersRestarting", true, "").stop_signal(result).at(102.0).deadline_kill();
        assert_eq!((pod.verdict("app").0, pod.alarms()), (Trigger::PodRestart, vec![]));
    }
}

#[test]
fn a_node_that_refuses_pods_for_its_own_sake_does_not_blame_them() {
    let cases = [
        ("Evicted", "Pod was rejected: The node had condition: [DiskPressure]. ", Severity::Warning, "not at fault"),
        (
            "NodeShutdown",
            "Pod was rejected: Pod was rejected as the node is shutting down.",
            Severity::Info,
            "not at fault",
        ),
        ("NodePorts", "Pod was rejected: Predicate NodePorts failed", Severity::Critical, "ports"),
    ];
    for (reason, message, severity, words) in cases {
        let mut pod = Story::new(spec([container("app")]));
        pod.set_status(|status| {
            (status.phase, status.reason, status.message) = (Phase::Failed, reason.into(), message.into())
        });
        let finding = pod.finding(Code::AdmissionRejected).unwrap();
        assert!(finding.severity == severity && finding.fix.contains(words), "{finding:#?}");
        assert!(pod.finding(Code::Evicted).is_none());
    }
}

#[test]
fn a_scale_down_takes_a_daemon_sets_pod_with_no_alarm() {
    let severity = |kind: &str, changes: &[NodeChange]| {
        let mut pod = Story::new(PodSpec {
            workload: Workload { kind: kind.into(), name: "logs".into() },
            ..spec([container("app")])
        });
        pod.at(1.0).start("app", "server").at(100.0);
        changes.iter().for_each(|change| _ = pod.see(Fact::Node(*change)));
        pod.finding(Code::NodeLost).map(|finding| finding.severity)
    };
    assert_eq!(severity("DaemonSet", &[NodeChange::Deleting]), None);
    assert_eq!(severity("DaemonSet", &[NodeChange::Deleting, NodeChange::Lost]), Some(Severity::Info));
    assert_eq!(severity("DaemonSet", &[NodeChange::Deleting, NodeChange::Removed]), Some(Severity::Info));
    assert_eq!(severity("DaemonSet", &[NodeChange::Lost]), Some(Severity::Critical));
    assert_eq!(severity("Deployment", &[NodeChange::Deleting, NodeChange::Removed]), Some(Severity::Critical));
}

#[test]
fn a_failed_pull_is_judged_by_its_error_and_not_by_its_name() {
    let cases = [
        (
            "r.example/web:9",
            r#"[rpc error: code = NotFound desc = failed to resolve reference "r.example/web:9": r.example/web:9: not found, rpc error: code = Unknown desc = failed to authorize: unexpected status: 401 Unauthorized]"#,
            "name and tag",
        ),
        (
            "r.example/authorizer:1",
            r#"failed to resolve reference "r.example/authorizer:1": r.example/authorizer:1: not found"#,
            "name and tag",
        ),
        (
            "authorizer",
            r#"failed to pull and unpack image "r.example/library/authorizer:latest": unexpected EOF"#,
            "crictl",
        ),
        (
            "r.example/timeout:1",
            r#"failed to resolve reference "r.example/timeout:1": 403 Forbidden"#,
            "imagePullSecrets",
        ),
        (
            "web:1",
            "failed to authorize: failed to fetch anonymous token: dial tcp 192.0.2.1:443: i/o timeout",
            "can reach",
        ),
        ("web:1", "pull QPS exceeded", "registryPullQPS"),
        ("web:1", "failed to extract layer: write /var/lib/containerd/x: no space left on device", "disk"),
        ("web:1", "no match for platform in manifest: not found", "architecture"),
    ];
    for (image, error, words) in cases {
        let mut pod = Story::new(spec([ContainerSpec { image: image.into(), ..container("app") }]));
        let fix = fix(pod.at(3.0).report_waiting("app", "ErrImagePull", error), Code::ImagePullFailed);
        assert!(fix.contains(words), "{error}: {fix}");
    }
}

#[test]
fn the_fix_for_a_pod_that_fits_nowhere_is_about_the_nodes_it_was_meant_for() {
    let master = "1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }";
    let selector = "3 node(s) didn't match Pod's node affinity/selector";
    let cases = [
        (format!("{master}, 4 Too many pods"), "maxPods", "tolerations"),
        (format!("{master}, 4 Insufficient cpu"), "resources.requests", "tolerations"),
        (format!("{master}, {selector}"), "nodeSelector", "tolerations"),
        (format!("1 node(s) had untolerated taint(s), {selector}"), "nodeSelector", "tolerations"),
        (format!("{selector}, 2 node(s) exceed max volume count"), "limit of attached volumes", "nodeSelector"),
        (format!("{master}, 4 node(s) had volume node affinity conflict"), "zone", "nodeSelector"),
        ("4 node(s) didn't match PersistentVolume's node affinity".into(), "zone", "nodeSelector"),
        ("4 node(s) didn't match pod anti-affinity rules".into(), "podAntiAffinity", "nodeSelector"),
        ("1 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }".into(), "repair", "tolerations"),
        (format!("{master}, 2 node(s) had untolerated taint {{gpu: yes}}"), "tolerations", "worker"),
        (master.into(), "worker", "tolerations"),
    ];
    for (reasons, right, wrong) in cases {
        let mut pod = Story::new(PodSpec { node: None, ..spec([container("app")]) });
        let message =
            format!("0/5 nodes are available: {reasons}. preemption: 0/5 nodes are available: 5 Insufficient cpu.");
        let fix = fix(pod.event(KubeEventKind::Unschedulable, None, &message).at(60.0), Code::Unschedulable);
        assert!(fix.contains(right) && !fix.contains(wrong), "{reasons}: {fix}");
    }
}

#[test]
fn an_exec_probe_that_the_runtime_leaves_running_times_out_by_its_events() {
    let probes = vec![probe(ProbeKind::Liveness, exec(1))];
    let mut pod = Story::running(ContainerSpec { probes, ..container("app") }, "server");
    for at in [100.0, 110.0, 120.0] {
        let check = pod.at(at).session(1);
        pod.at(at + 1.0).event(KubeEventKind::ProbeTimedOut(ProbeKind::Liveness), Some("app"), "");
        pod.at(at + 5.0).session_ends(&check, 1, WaitStatus::Exited(0));
    }
    assert_eq!(pod.alarms(), [Code::ProbeTimeout]);
    assert!(pod.finding(Code::ProbeTimeout).unwrap().from_hub);
}

#[test]
fn with_no_pause_process_a_pull_is_still_not_booked_as_the_sandbox() {
    let mut pod = Story::new(spec([container("app")]));
    pod.at(3.0).start_unseen("sandbox", "").trace(Fact::Created).at(100.0);
    assert_eq!(pod.timeline().waiting.unwrap().on, "the image app:1");
    let stages = pod.start("app", "server").condition("PodReadyToStartContainers", true, "").timeline().stages;
    let seconds = |stage| stages.iter().find(|span| span.stage == stage).unwrap().seconds.as_secs().round();
    assert_eq!([Stage::Sandbox, Stage::ImagePull].map(seconds), [3.0, 97.0]);
}

#[test]
fn a_device_or_a_cgroup_that_fails_is_why_the_pod_waits() {
    for (kind, words) in
        [(KubeEventKind::DevicesFailed, "resourceClaims"), (KubeEventKind::PodCgroupFailed, "cgroup driver")]
    {
        let mut pod = Story::new(spec([container("app")]));
        pod.at(1.0).event(kind, None, "it failed: gpu.example.com is not registered").at(60.0);
        assert!(fix(&pod, Code::SandboxFailed).contains(words));
        assert!(pod.timeline().waiting.unwrap().on.contains("gpu.example.com"));
    }
}
