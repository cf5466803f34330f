use podvitals_analysis::Analyze;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

fn line(pod: &Story) -> (Stage, String) {
    pod.timeline().waiting.map(|wait| (wait.stage, wait.on)).expect("a pod that is not ready")
}

#[test]
fn a_starting_pod_says_at_each_step_what_it_waits_for() {
    let setup = ContainerSpec { kind: ContainerKind::Init, ..container("setup") };
    let probes = vec![probe(ProbeKind::Readiness, http())];
    let bound = spec([setup, ContainerSpec { post_start: Some(exec(1)), probes, ..container("app") }]);
    let mut pod = Story::new(PodSpec { node: None, ..bound.clone() });
    assert_eq!(line(&pod), (Stage::Scheduling, "a node".into()));
    pod.at(2.0).see(Fact::Spec(Box::new(bound))).condition("PodScheduled", true, "");
    assert_eq!(line(&pod), (Stage::Sandbox, "its volumes and network".into()));
    pod.at(4.0).condition("PodReadyToStartContainers", true, "");
    assert_eq!(line(&pod), (Stage::ImagePull, "the image app:1".into()));
    assert_eq!(line(pod.at(9.0).start("setup", "sh")), (Stage::Init, "the init container setup to finish".into()));
    let hook = pod.at(12.0).exit(0).at(13.0).start("app", "server").session(1);
    assert_eq!(line(&pod), (Stage::PostStart, "the postStart hook of app (exec check)".into()));
    pod.at(15.0).session_ends(&hook, 1, WaitStatus::Exited(0)).report_running(false);
    assert_eq!(line(&pod), (Stage::Starting, "the readiness probe of app (GET / on port 80)".into()));

    let timeline = pod.at(20.0).report_running(true).at(30.0).timeline();
    let stages: Vec<_> =
        timeline.stages.iter().map(|span| format!("{} {:.0}", span.stage, span.seconds.as_secs())).collect();
    assert_eq!(
        stages,
        ["scheduling 2", "sandbox 2", "image_pull 5", "init 3", "starting 7", "post_start 2", "ready 10"]
    );
    assert_eq!((timeline.waiting, timeline.findings), (None, vec![]));
}

#[test]
fn an_error_that_passes_is_no_alarm_and_one_that_stays_outlives_the_pod() {
    let mut pod = Story::new(spec([container("app")]));
    pod.at(1.0).event(KubeEventKind::MountFailed, None, "secret \"keys\" not found");
    assert_eq!(pod.at(5.0).alarms(), []);
    assert_eq!(pod.at(40.0).alarms(), [Code::VolumeBlocked]);

    let mut deleted = Story::new(spec([container("app")]));
    deleted.history = pod.history.clone();
    let finding = deleted.at(50.0).delete(30).remove().finding(Code::VolumeBlocked).unwrap();
    assert!(finding.settled && !finding.active);
    let over = pod.start("app", "server").finding(Code::VolumeBlocked).unwrap();
    assert!(!over.active && over.end.is_some_and(|end| end >= time(40.0)));

    let mut brief = Story::new(spec([container("app")]));
    brief.at(1.0).event(KubeEventKind::MountFailed, None, "not yet").at(20.0).start("app", "server");
    assert_eq!(brief.timeline().findings, []);
}

#[test]
fn the_fix_for_a_failed_pull_follows_its_error() {
    for (error, field) in [("401 Unauthorized", "imagePullSecrets"), ("not found", "name and tag")] {
        let mut pod = Story::new(spec([container("app")]));
        pod.at(3.0).report_waiting("app", "ErrImagePull", error).report_waiting("app", "ImagePullBackOff", "Back-off");
        assert!(pod.words(Code::ImagePullFailed).contains(field));
        assert_eq!(pod.at(20.0).start("app", "server").alarms(), []);
    }
}

#[test]
fn a_missing_secret_or_key_is_named_and_one_that_is_slow_to_come_is_not_blamed() {
    let volumes = vec![Volume {
        name: "secret-certs".into(),
        kind: VolumeKind::Secret,
        source: Some("tls".into()),
        is_injected: false,
    }];
    let cause = |error: &str| {
        let mut pod = Story::new(PodSpec { volumes: volumes.clone(), ..spec([container("app")]) });
        pod.event(
            KubeEventKind::MountFailed,
            None,
            &format!("MountVolume.SetUp failed for volume \"secret-certs\" : {error}"),
        );
        pod.at(40.0).finding(Code::VolumeBlocked).unwrap().cause.map(|cause| cause.summary)
    };
    assert_eq!(cause("secret \"tls\" not found").unwrap(), "The Secret tls does not exist");
    assert_eq!(cause("references non-existent secret key: ca.crt").unwrap(), "The Secret tls has no key ca.crt");
    assert_eq!(cause("failed to sync secret cache: timed out waiting for the condition"), None);
}

#[test]
fn a_registry_that_refuses_is_told_from_one_that_lacks_the_image() {
    for (error, cause) in
        [("401 Unauthorized", CauseCode::RegistryRefused), ("not found, 401", CauseCode::ImageNotFound)]
    {
        let mut pod = Story::new(spec([container("app")]));
        pod.at(3.0).report_waiting("app", "ErrImagePull", error);
        assert_eq!(pod.finding(Code::ImagePullFailed).unwrap().cause.unwrap().code, cause);
    }
}

#[test]
fn a_pod_that_no_scheduler_answers_is_a_finding_only_if_the_hub_saw_it_wait() {
    let bound = spec([container("app")]);
    let waited = |seconds: f64, is_seen: bool| {
        let mut pod = Story::new(PodSpec { node: None, ..bound.clone() });
        let meanwhile = pod.at(seconds).alarms();
        if is_seen {
            pod.see(Fact::Lookup(
                Lookup { question: Question::Nodes, answer: Answer::Nodes(NodeFit::Unexplained) }.into(),
            ));
        }
        (meanwhile, pod.see(Fact::Spec(bound.clone().into())).condition("PodScheduled", true, "").alarms())
    };
    assert_eq!(waited(45.0, true), (vec![], vec![]));
    assert_eq!(waited(90.0, true), (vec![Code::Unschedulable], vec![Code::Unschedulable]));
    assert_eq!(waited(90.0, false).1, []);
}

#[test]
fn a_quota_refusal_is_an_alarm_if_it_lasts_and_is_over_when_the_next_try_brings_none() {
    let refused = |times: &[f64], now: f64| {
        let mut history = PodHistory::new(PodUid::new("replica-set"));
        let refusal = Refusal { message: "exceeded quota: small".into(), count: 1, ..Refusal::default() };
        let fact = Fact::Refused(Box::new(refusal));
        history.extend(times.iter().map(|at| Observation::of_pod(time(*at), PodUid::default(), fact.clone())));
        let finding = history.timeline(time(now)).findings.remove(0);
        assert!(finding.evidence[1].ends_with(&format!("{} times", times.len())), "{:?}", finding.evidence);
        (finding.severity, finding.active)
    };
    assert_eq!(refused(&[0.0, 0.1, 0.3], 100.0), (Severity::Info, false));
    assert_eq!(refused(&[0.0, 80.0, 160.0], 400.0), (Severity::Critical, true));
    assert_eq!(refused(&[0.0, 80.0, 160.0], 700.0), (Severity::Critical, false));
}

#[test]
fn a_debugging_container_that_cannot_start_is_no_fault_of_the_pods() {
    for (kind, alarms) in [(ContainerKind::Ephemeral, vec![]), (ContainerKind::App, vec![Code::ConfigMissing])] {
        let mut pod = Story::new(spec([container("app"), ContainerSpec { kind, ..container("debug") }]));
        pod.at(1.0).start("app", "server").report_running(true);
        pod.at(50.0).report_waiting("debug", "CreateContainerConfigError", "runAsNonRoot");
        assert_eq!(pod.at(500.0).alarms(), alarms);
    }
}
