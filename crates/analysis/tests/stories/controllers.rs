//! Findings of a workload: refusals, rollouts that wait on their own pod, drains and Jobs.

use podvitals_analysis::Analyze;
use podvitals_model::observation::*;
use podvitals_model::timeline::Finding;
use podvitals_model::*;

use crate::story::*;

const NO_ACCOUNT: &str = r#"error looking up service account shop/reeder: serviceaccount "reeder" not found"#;
const FULL: &str = "exceeded quota: team, requested: requests.cpu=600m,requests.memory=32Mi, used: \
     requests.cpu=600m,requests.memory=32Mi, limited: requests.cpu=1,requests.memory=48Mi";

fn workload(kind: &str) -> Workload {
    Workload { kind: kind.into(), name: "web".into() }
}

fn replica_set() -> ObjectName {
    ObjectName { kind: "ReplicaSet".into(), name: "web-new".into() }
}

fn answer(question: Question, answer: Answer) -> Fact {
    Fact::Lookup(Lookup { question, answer }.into())
}

/// What is seen of one controller.
#[derive(Clone)]
struct Controller(PodHistory);

impl Controller {
    fn new() -> Self {
        Self(PodHistory::new(PodUid::new("controller")))
    }

    /// Refused at 0, 5 and 10 s.
    fn refused(message: &str) -> Self {
        (0..3).fold(Self::new(), |set, number| set.refusal(f64::from(number) * 5.0, message))
    }

    fn refusal(self, at: f64, message: &str) -> Self {
        let (namespace, workload, controller) = ("shop".into(), workload("Deployment"), Some(replica_set()));
        let refusal =
            Refusal { namespace, workload, message: message.into(), count: 1, controller, ..Refusal::default() };
        self.see(at, Fact::Refused(refusal.into()))
    }

    fn see(mut self, at: f64, fact: Fact) -> Self {
        self.0.insert(Observation::of_pod(time(at), PodUid::default(), fact));
        self
    }

    fn change(self, at: f64, kind: &str, change: ControllerChange) -> Self {
        self.see(
            at,
            Fact::Controller(ControllerEvent { namespace: "shop".into(), workload: workload(kind), change }.into()),
        )
    }

    fn state(self, at: f64, state: ControllerState) -> Self {
        self.see(at, answer(Question::Controller(replica_set()), Answer::Controller(state)))
    }

    fn findings(&self, now: f64) -> Vec<Finding> {
        self.0.timeline(time(now)).findings
    }

    fn active(&self, now: f64) -> Vec<Code> {
        self.findings(now).iter().filter(|finding| finding.active).map(|finding| finding.code).collect()
    }
}

#[test]
fn every_refusal_names_what_refused_it_and_a_fix() {
    use CauseCode::*;
    let cases = [
        (NO_ACCOUNT, Some(ServiceAccountMissing), "the ServiceAccount reeder does not exist", "serviceAccountName"),
        (
            "no PriorityClass with name high was found",
            Some(PriorityClassMissing),
            "PriorityClass high",
            "priorityClassName",
        ),
        (
            r#"pod rejected: RuntimeClass "kata" not found"#,
            Some(RuntimeClassMissing),
            "RuntimeClass kata",
            "runtimeClassName",
        ),
        (
            r#"violates PodSecurity "baseline:latest": hostPort (container "app" uses hostPort 80), privileged (container "app" must not set securityContext.privileged=true)"#,
            Some(PodSecurity),
            "level baseline:latest forbids hostPort, privileged",
            "hostPort 80; container \"app\" must not set securityContext.privileged=true.",
        ),
        (
            "ValidatingAdmissionPolicy 'team' with binding 'all' denied request: needs a label",
            Some(AdmissionPolicy),
            "team denies it: needs a label",
            "validatingadmissionpolicy team",
        ),
        (
            r#"admission webhook "cost.example.com" denied the request: exceeded quota: of our own"#,
            Some(WebhookDenied),
            "cost.example.com denies it: exceeded quota",
            "as the webhook asks",
        ),
        (
            r#"Internal error occurred: failed calling webhook "a.example.com": failed to call webhook: Post "https://checker.policy.svc:443/ service "checker" not found"#,
            Some(WebhookUnreachable),
            r#"a.example.com cannot be called: service "checker" not found"#,
            "Restore the Service policy/checker",
        ),
        (
            r#"Internal error occurred: failed calling webhook "a.example.com": failed to call webhook: Post "https://a.b.svc:443/ tls: failed to verify certificate: x509: expired"#,
            Some(WebhookUnreachable),
            "x509: expired",
            "caBundle",
        ),
        (
            "maximum memory usage per Container is 64Mi, but limit is 128Mi",
            Some(LimitRange),
            "64Mi, but limit is 128Mi",
            "widen",
        ),
        (
            r#"invalid: spec.containers[0].resources.requests: Invalid value: "128Mi": must be less than or equal to memory limit of 64Mi"#,
            Some(InvalidSpec),
            "limit of 64Mi",
            "Set resources.limits",
        ),
        ("unable to validate against any security context constraint", None, "security context constraint", "Fix what"),
    ];
    for (message, cause, summary, fix) in cases {
        let [found] = &Controller::refused(message).findings(20.0)[..] else { panic!("not one finding: {message}") };
        assert_eq!((found.code, found.cause_code(), found.severity), (Code::CreateRefused, cause, Severity::Critical));
        assert!(found.summary.starts_with("Deployment/web cannot create a pod: "), "{}", found.summary);
        assert!(found.summary.contains(summary) && found.fix.contains(fix), "{}\n{}", found.summary, found.fix);
    }
}

#[test]
fn a_quota_says_what_it_has_left_and_a_missing_account_which_one_exists() {
    let quota = Controller::refused(FULL).findings(20.0).remove(0);
    assert_eq!(quota.code, Code::QuotaExceeded);
    assert!(
        quota.summary.ends_with("16Mi of its 48Mi requests.memory left, and 32Mi is requested"),
        "{}",
        quota.summary
    );
    assert!(quota.fix.contains("team to at least requests.cpu=1200m, requests.memory=64Mi"), "{}", quota.fix);

    let question = || Question::Candidates(ObjectName { kind: "ServiceAccount".into(), name: "reeder".into() });
    let told = |said| Controller::refused(NO_ACCOUNT).see(1.0, answer(question(), said)).findings(20.0).remove(0);
    let near = Candidates { exists: false, nearest: Some("reader".into()), names: vec!["reader".into()] };
    assert!(told(Answer::Candidates(near.clone())).fix.starts_with("Set serviceAccountName to reader"));
    assert!(told(Answer::Candidates(Candidates { exists: true, ..near })).fix.starts_with("It exists now"));
    assert!(told(Answer::Failed(LookupFailure::Refused)).fix.contains("create serviceaccount reeder"));
}

#[test]
fn a_refusal_lasts_until_the_controller_has_its_pods() {
    let failing = Controller::refused(NO_ACCOUNT).state(11.0, ControllerState::Failing);
    assert_eq!(failing.active(3000.0), [Code::CreateRefused]);
    assert_eq!(failing.clone().state(50.0, ControllerState::Satisfied).findings(51.0)[0].end, Some(time(50.0)));

    let created = failing.change(50.0, "Deployment", ControllerChange::PodCreated);
    assert_eq!(created.active(51.0), []);
    assert_eq!(created.clone().state(52.0, ControllerState::Failing).active(53.0), [Code::CreateRefused]);
    assert_eq!(created.refusal(60.0, FULL).active(61.0), [Code::QuotaExceeded]);

    let applied_together = Controller::new().refusal(0.0, NO_ACCOUNT).refusal(2.5, NO_ACCOUNT);
    assert_eq!(applied_together.findings(3.0)[0].severity, Severity::Info);
}

#[test]
fn two_passing_refusals_with_all_well_between_them_are_no_alarm() {
    let refused = |set: Controller, at, count| {
        let (namespace, workload, controller) = ("shop".into(), workload("Deployment"), Some(replica_set()));
        let (message, first, attempted) = (FULL.into(), Some(time(0.0)), Attempted::Pod);
        set.see(at, Fact::Refused(Refusal { namespace, workload, message, count, first, controller, attempted }.into()))
    };
    let severities = |between| {
        let set = refused(Controller::new(), 0.0, 1).change(1.0, "Deployment", ControllerChange::PodCreated);
        refused(set.state(2.0, between), 600.0, 2).findings(601.0).iter().map(|it| it.severity).collect::<Vec<_>>()
    };
    assert_eq!(severities(ControllerState::Satisfied), [Severity::Info; 2]);
    assert_eq!(severities(ControllerState::Failing), [Severity::Critical]);
}

fn surge(replicas: u32, max_unavailable: u32, cpu: u64) -> Fact {
    let usage = [("requests.cpu".into(), cpu), ("requests.memory".into(), 32 * MIB * 1000)].into();
    let pods = vec![RevisionPod { name: "web-old-1".into(), revision: "old".into(), usage }];
    answer(
        Question::Update(workload("Deployment")),
        Answer::Update(UpdateState::Surge(Surge { replicas, max_unavailable, pods })),
    )
}

#[test]
fn a_quota_blocks_a_rollout_only_if_the_old_pod_stays_and_its_room_would_do() {
    let active = |update| Controller::refused(FULL).see(11.0, update).active(20.0);
    assert_eq!(active(surge(1, 0, 600)), [Code::RolloutBlocked, Code::QuotaExceeded]);
    assert_eq!(active(surge(1, 0, 100)), [Code::QuotaExceeded]);
    assert_eq!(active(surge(4, 1, 600)), [Code::QuotaExceeded]);
}

fn old_pod() -> Holder {
    let (name, revision, node) = ("web-old-1".into(), Some("old".into()), "node1".into());
    Holder { name, workload: workload("Deployment"), revision, node, is_terminating: false }
}

fn waiting(found: Fact, update: Fact) -> Story {
    let volumes = vec![Volume {
        name: "data".into(),
        kind: VolumeKind::PersistentVolumeClaim,
        source: Some("data".into()),
        is_injected: false,
    }];
    let (workload, revision) = (workload("Deployment"), Some("new".into()));
    let mut pod = Story::new(PodSpec { node: None, workload, revision, volumes, ..spec([container("app")]) });
    pod.event(KubeEventKind::Unschedulable, None, "0/1 nodes are available").at(1.0).see(found).see(update).at(60.0);
    pod
}

#[test]
fn a_new_pod_that_needs_what_its_old_pod_has_blocks_the_rollout() {
    let nodes = |fit| answer(Question::Nodes, Answer::Nodes(fit));
    let port = |holder| nodes(NodeFit::HostPort { port: 80, nodes: 1, holder: Some(holder) });
    let apart =
        NodeFit::AntiAffinity { selector: "app=web".into(), topology: "zone".into(), domains: 1, holder: old_pod() };
    let (volume, exclusive_mode) = ("disk".into(), Some("ReadWriteOncePod".into()));
    let bound = BoundClaim { volume, location: None, nodes_there: 1, exclusive_mode, holder: Some(old_pod()) };
    let claim = answer(Question::Claim("data".into()), Answer::Claim(ClaimState::Bound(bound)));
    for (found, words) in [(port(old_pod()), "host port 80"), (nodes(apart), "matchLabelKeys"), (claim, "Recreate")] {
        let mut pod = waiting(found, surge(1, 0, 0));
        assert_eq!(pod.alarms(), [Code::RolloutBlocked, Code::Unschedulable]);
        assert!(pod.words(Code::RolloutBlocked).contains(words), "{}", pod.words(Code::RolloutBlocked));
        pod.see(answer(Question::Update(workload("Deployment")), Answer::Update(UpdateState::Free)));
        assert!(!pod.finding(Code::RolloutBlocked).unwrap().active);
    }
    let look_alikes = [
        (port(old_pod()), surge(4, 1, 0)),
        (port(Holder { is_terminating: true, ..old_pod() }), surge(1, 0, 0)),
        (port(Holder { revision: Some("new".into()), ..old_pod() }), surge(2, 0, 0)),
        (port(Holder { workload: workload("DaemonSet"), ..old_pod() }), surge(1, 0, 0)),
    ];
    for (found, update) in look_alikes {
        assert_eq!(waiting(found, update).alarms(), [Code::Unschedulable]);
    }
}

#[test]
fn a_rollout_is_not_blocked_while_an_autoscaler_brings_a_node() {
    let (resource, node, holder) = ("cpu".into(), "node1".into(), Some(old_pod()));
    let (request, most_free, most_allocatable) = (600, 400, 1000);
    let lack = Shortage { resource, request, most_free, node, most_allocatable, nodes: 1, nodes_read: 1, holder };
    let mut pod = waiting(answer(Question::Nodes, Answer::Nodes(NodeFit::Room(lack))), surge(1, 0, 0));
    pod.set_status(|status| {
        let (kind, message) = ("PodScheduled".into(), "0/1 nodes are available: 1 Insufficient cpu".into());
        status.conditions = vec![Condition { kind, message, since: Some(time(0.0)), ..Condition::default() }];
    });
    assert_eq!(pod.alarms(), [Code::RolloutBlocked, Code::Unschedulable]);
    assert_eq!(pod.event(KubeEventKind::NodeRequested, None, "pod triggered scale-up").alarms(), [Code::Unschedulable]);
    assert!(pod.finding(Code::Unschedulable).unwrap().fix.starts_with("Wait: an autoscaler"));
    assert_eq!(pod.at(1000.0).alarms(), [Code::RolloutBlocked, Code::Unschedulable]);
    assert!(pod.finding(Code::Unschedulable).unwrap().fix.starts_with("Lower resources.requests.cpu"));
}

#[test]
fn a_stateful_sets_old_pod_is_given_time_to_start() {
    let (workload, revision) = (workload("StatefulSet"), Some("web-old".into()));
    let app = ContainerSpec { probes: vec![probe(ProbeKind::Readiness, http())], ..container("app") };
    let mut pod = Story::new(PodSpec { workload: workload.clone(), revision, ..spec([app]) });
    pod.at(1.0).start("app", "server").report_running(false).condition("Ready", false, "").at(60.0);
    let update = UpdateState::Ordered { revision: "web-new".into(), partition: 0 };
    pod.see(answer(Question::Update(workload), Answer::Update(update)));
    assert!(pod.at(90.0).finding(Code::NotReady).is_some() && pod.alarms().is_empty());
    assert!(pod.at(400.0).alarms().contains(&Code::RolloutBlocked));
}

#[test]
fn a_stateful_set_waits_on_a_broken_pod_only_if_a_newer_template_is_meant_for_it() {
    let blocked = |revision: &str, partition| {
        let (workload, own) = (workload("StatefulSet"), Some("web-old".into()));
        let mut pod = Story::new(PodSpec { workload: workload.clone(), revision: own, ..spec([container("app")]) });
        pod.at(1.0).report_waiting("app", "ErrImagePull", "not found").at(60.0);
        pod.see(answer(
            Question::Update(workload),
            Answer::Update(UpdateState::Ordered { revision: revision.into(), partition }),
        ));
        pod.at(70.0).finding(Code::RolloutBlocked)
    };
    assert!(blocked("web-new", 0).is_some_and(|found| found.active && found.fix.contains("delete pod -n shop web-1")));
    assert_eq!((blocked("web-old", 0), blocked("web-new", 2)), (None, None));
}

#[test]
fn a_blocked_drain_is_a_warning_if_it_lasts_and_is_over_with_the_cordon() {
    let (budget, rule, obstacle) = ("keep-one".into(), "minAvailable: 1".into(), BudgetObstacle::NoRoom);
    let block = Fact::Drain(Some(DrainBlock { budget, rule, expected: 1, desired: 1, healthy: 1, obstacle }.into()));
    let mut pod = Story::running(container("app"), "server");
    assert_eq!(pod.at(10.0).see(block.clone()).at(18.0).see(Fact::Drain(None)).timeline().findings, []);
    assert_eq!(pod.at(100.0).see(block).at(140.0).alarms(), [Code::DrainBlocked]);
    assert!(pod.words(Code::DrainBlocked).contains("keep-one wants 1 of 1 pod ready"));
    assert!(!pod.see(Fact::Drain(None)).finding(Code::DrainBlocked).unwrap().active);
}

/// A pod whose `migrate` exits 0 at 10 s, while the other container runs on and has used that much CPU by 60 s.
fn job_pod(kind: &str, other: ContainerSpec, listens: bool, cpu: i64) -> Story {
    let (name, workload, restart_policy) = (other.name.clone(), workload(kind), RestartPolicy::Never);
    let mut pod = Story::new(PodSpec { workload, restart_policy, ..spec([container("migrate"), other]) });
    pod.at(1.0).start("migrate", "work").report_running(true).start(&name, "server").report_running(true);
    if listens {
        pod.trace(Fact::Listening(Listener { port: 5432, address: [127, 0, 0, 1].into() }));
    }
    pod.at(10.0).on("migrate").exit(0).at(60.0).on(&name).totals(Totals { cpu: Span::secs(cpu), ..Totals::default() });
    pod
}

#[test]
fn only_a_container_that_serves_the_work_holds_a_job_open() {
    let mut held = job_pod("Job", container("tunnel"), true, 0);
    assert_eq!(held.alarms(), [Code::SidecarHoldsJob]);
    assert!(held.words(Code::SidecarHoldsJob).contains("migrate exited 0, and the regular container tunnel"));
    assert_eq!(held.exit(0).alarms(), [], "it ended by itself after all");
    assert_eq!(job_pod("CronJob", container("istio-proxy"), false, 9).alarms(), [Code::SidecarHoldsJob]);

    let look_alikes = [
        job_pod("Job", container("second-worker"), false, 0),
        job_pod("Job", container("worker-with-metrics"), true, 30),
        job_pod("Job", ContainerSpec { kind: ContainerKind::Sidecar, ..container("istio-proxy") }, true, 0),
        job_pod("Pod", container("tunnel"), true, 0),
    ];
    assert_eq!(look_alikes.map(|pod| pod.finding(Code::SidecarHoldsJob)), [None, None, None, None]);
}

fn failed_job(kind: &str, limit: JobLimit, message: &str) -> Controller {
    let (code, cause, container) = (Code::ExitedWithError, Some(CauseCode::ConnectionRefused), Some("app".into()));
    let troubles = vec![PodTrouble { code, cause, container, exit_code: Some(1), pods: 3 }];
    let outcome = JobOutcome { limits: [(JobLimit::BackoffLimit, 2)].into(), troubles };
    let failure = JobFailure { job: "web-1".into(), limit, message: message.into() };
    let job = Controller::new().change(0.0, kind, ControllerChange::JobFailed(failure));
    job.see(1.0, answer(Question::Job("web-1".into()), Answer::Job(outcome)))
}

#[test]
fn a_job_that_gave_up_names_its_limit_and_what_its_pods_died_of() {
    let summary = |limit, message| failed_job("Job", limit, message).findings(60.0).remove(0).summary;
    assert_eq!(
        summary(JobLimit::BackoffLimit, "Job has reached the specified backoff limit"),
        "The Job web-1 gave up at its backoffLimit of 2: app exited 1 in 3 pods (exited_with_error/connection_refused)"
    );
    let ruled = summary(JobLimit::PodFailurePolicy, "failed with exit code 1 matching FailJob rule at index 0");
    assert!(ruled.contains("podFailurePolicy's rule 0"), "{ruled}");
}

#[test]
fn a_cron_job_is_failing_from_its_second_failure_until_a_later_run_ends() {
    let runs = |in_a_row| {
        answer(Question::CronJob("web".into()), Answer::CronJob(FailedRuns { in_a_row, last_success: None }))
    };
    let job = failed_job("CronJob", JobLimit::BackoffLimit, "reached");
    assert_eq!(job.clone().see(1.0, runs(1)).active(60.0), []);
    let failing = job.see(1.0, runs(2));
    assert_eq!(failing.active(90_000.0), [Code::CronjobFailing]);
    assert_eq!(failing.see(100.0, runs(0)).active(101.0), []);
}
