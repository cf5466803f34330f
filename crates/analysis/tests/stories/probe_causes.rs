//! Why a probe fails: each cause beside what only looks like it.

use podvitals_model::CauseCode::*;
use podvitals_model::ProbeKind::{Liveness, Readiness, Startup};
use podvitals_model::observation::SignalResult::Caught;
use podvitals_model::observation::SocketState::{Connecting, Inbound, Outbound};
use podvitals_model::observation::ThreadState::{Child, Disk, Events, FileLock, Lock, Peer, Running, Timer};
use podvitals_model::observation::*;
use podvitals_model::*;
use serde_json::json;

use crate::activity::*;
use crate::recorder::{failed, repeated};
use crate::story::*;

fn probed(probes: impl IntoIterator<Item = Probe>) -> Story {
    Story::running(ContainerSpec { probes: probes.into_iter().collect(), ..container("app") }, "server")
}

fn live() -> Story {
    probed([probe(Liveness, http())])
}

/// A connection to the database, which failed for 25 s until `last`.
fn refused(role: Role, last: f64) -> FailedCall {
    let call = failed(Call::Connect, Errno::CONNREFUSED, &DATABASE.to_string());
    FailedCall { role, user: 0, ..repeated(call, 9, last - 25.0, last) }
}

impl Story {
    fn listens(&mut self, at: f64, address: &str, port: u16) -> &mut Self {
        self.at(at).trace(Fact::Listening(Listener { port, address: address.parse().expect("an address") }))
    }

    fn answers(&mut self, at: f64, kind: ProbeKind, message: &str) -> &mut Self {
        self.at(at).event(KubeEventKind::ProbeFailed(kind), Some("app"), message)
    }

    fn had_failed(&mut self, at: f64, call: FailedCall) -> &mut Self {
        let calls = FailedCalls { since: Some(time(1.0)), calls: vec![call], pid_limit: None };
        self.at(at).trace(Fact::FailedCalls(Box::new(calls)))
    }

    fn check_exits(&mut self, at: f64, code: u8) -> &mut Self {
        let check = self.at(at).session(1);
        self.session_ends(&check, 1, WaitStatus::Exited(code))
    }

    /// Kubelet stops it for its probe.
    fn killed(&mut self, at: f64) -> (Code, Option<CauseCode>) {
        let finding = self.at(at).stop_signal(Caught).exit(0).at(at + 1.0).timeline().findings;
        let kill = finding.into_iter().find(|finding| finding.code.traits().ends_run).expect("a kill");
        (kill.code, kill.cause.map(|cause| cause.code))
    }
}

const FAILED: Code = Code::LivenessFailed;
const STARTING: (Code, Option<CauseCode>) = (Code::KilledWhileStarting, Some(StillStarting));

#[test]
fn a_wrong_port_is_patched_in_every_probe_that_asks_it() {
    let elsewhere = Action::Http { port: "81".into(), path: "/".into() };
    let mut pod = probed([probe(Liveness, Action::Tcp { port: "80".into() }), probe(Readiness, http())]);
    assert_eq!(pod.listens(3.0, "::", 9980).killed(31.0), (FAILED, Some(ProbeWrongPort)));
    let patched = json!({"name": "app", "livenessProbe": {"tcpSocket": {"port": 9980}}, "readinessProbe": {"httpGet": {"port": 9980}}});
    assert_eq!(pod.patch(FAILED), Some(json!({"containers": [patched]})));

    let mut pod = probed([probe(Liveness, http()), probe(Readiness, elsewhere)]);
    pod.listens(3.0, "::", 9980).killed(31.0);
    assert_eq!(pod.patch(FAILED).unwrap()["containers"][0].get("readinessProbe"), None);

    let mut two = live();
    assert_eq!(two.listens(3.0, "::", 9980).listens(3.0, "::", 9090).killed(31.0), (FAILED, Some(ProbeWrongPort)));
    assert!(two.patch(FAILED).is_none() && two.words(FAILED).contains("ports 9090, 9980"));
}

#[test]
fn another_open_port_does_not_always_make_the_probes_wrong() {
    let busy = Activity { cpu: Span::secs(4), ..sample(&[(Running, 1)], &[listener(9090)]) };
    assert_eq!(live().listens(3.0, "::", 9090).samples(28.0, 5.0, &busy).killed(31.0), STARTING);
    assert_eq!(live().listens(20.0, "::", 9090).killed(31.0), STARTING);

    let mut again = live();
    again.listens(3.0, "::", 80).at(100.0).exit(0).at(101.0).start("app", "server").report_running(true);
    assert_eq!(again.listens(103.0, "::", 9090).killed(131.0), STARTING);

    let declared = ContainerSpec { ports: vec![80, 9090], probes: vec![probe(Liveness, http())], ..container("app") };
    assert_eq!(Story::running(declared, "server").listens(3.0, "::", 9090).killed(31.0), (FAILED, None));
    let with_host = Probe { has_host: true, ..probe(Liveness, http()) };
    assert_eq!(probed([with_host]).listens(3.0, "::", 9090).killed(31.0), (FAILED, None));
    assert_eq!(live().listens(3.0, "::", 9090).killed(500.0), (FAILED, None));

    let mut proxied = Story::new(spec([
        ContainerSpec { probes: vec![probe(Liveness, http())], ..container("app") },
        container("proxy"),
    ]));
    proxied.at(1.0).start("proxy", "envoy").listens(1.0, "::", 80).start("app", "server").report_running(true);
    assert_eq!(proxied.listens(3.0, "::", 9090).killed(31.0), (FAILED, None));

    let mut waiting = live();
    waiting.listens(3.0, "::", 9090).had_failed(30.5, refused(Role::Init, 30.0));
    assert_eq!(waiting.killed(31.0), (FAILED, None));
    assert!(["[::]:9090", "5432"].iter().all(|word| waiting.words(FAILED).contains(word)));
}

#[test]
fn loopback_is_to_blame_only_if_kubelet_asks_another_address() {
    for address in ["127.0.0.1", "::ffff:127.0.0.1"] {
        let mut pod = live();
        assert_eq!(pod.listens(3.0, address, 80).killed(31.0), (FAILED, Some(ProbeLoopbackOnly)));
        assert!(pod.finding(FAILED).unwrap().summary.ends_with("only on 127.0.0.1"));
    }
    assert_eq!(live().listens(3.0, "127.0.0.1", 80).listens(3.0, "10.1.0.4", 80).killed(31.0), (FAILED, None));
    let with_host = Probe { has_host: true, ..probe(Liveness, http()) };
    assert_eq!(probed([with_host]).listens(3.0, "127.0.0.1", 80).killed(31.0), (FAILED, None));
}

#[test]
fn samples_tell_what_an_adopted_container_listens_on() {
    let cause = |is_partial| {
        let mut pod = Story::new(spec([ContainerSpec { probes: vec![probe(Readiness, http())], ..container("app") }]));
        pod.at(1.0).start_unseen("app", "server").at(2.0).report_running(false).trace(Fact::Adopted);
        let idle = Activity { is_partial, ..sample(&[(Events, 1)], &[listener(9980)]) };
        pod.samples(35.0, 5.0, &idle).at(60.0).cause_of(Code::NotReady)
    };
    assert_eq!([false, true].map(cause), [Some(ProbeWrongPort), None]);
}

#[test]
fn an_answer_is_the_cause_and_a_hopeless_one_is_a_warning() {
    const PLAIN: &str = "server gave HTTP response to HTTPS client";
    for (is_https, message, cause, severity, words) in [
        (false, "HTTP 401", Some(ProbeRejected), Severity::Warning, "401"),
        (false, "HTTP 400", Some(ProbeRejected), Severity::Warning, "scheme"),
        (false, "HTTP 503", Some(ProbeUnhealthy), Severity::Info, "503"),
        (false, "NOT_SERVING", Some(ProbeUnhealthy), Severity::Info, "NOT_SERVING"),
        (true, PLAIN, Some(ProbeWrongScheme), Severity::Warning, "scheme to HTTP."),
        (false, "malformed HTTP response (a TLS record)", Some(ProbeWrongScheme), Severity::Warning, "scheme to HTTPS"),
        // A redirect led the probe to another server.
        (false, PLAIN, None, Severity::Info, "is open"),
        (true, "EOF", None, Severity::Info, "scheme"),
    ] {
        let mut pod = probed([Probe { is_https, ..probe(Readiness, http()) }]);
        let found =
            pod.listens(3.0, "::", 80).answers(30.0, Readiness, message).at(40.0).finding(Code::NotReady).unwrap();
        assert_eq!((pod.cause_of(Code::NotReady), found.severity), (cause, severity), "{message}");
        assert!([found.summary, found.fix].concat().contains(words), "{message}");
        let scheme = found.patch.map(|patch| patch["containers"][0]["readinessProbe"]["httpGet"]["scheme"].clone());
        assert_eq!(scheme, (cause == Some(ProbeWrongScheme)).then(|| json!(if is_https { "HTTP" } else { "HTTPS" })));

        pod.report_running(true);
        assert_eq!((pod.cause_of(Code::NotReady), pod.alarms()), (cause.filter(|it| *it == ProbeUnhealthy), vec![]));
    }
    let loading = Activity { cpu: Span::secs(4), ..sample(&[(Running, 1)], &[listener(80)]) };
    assert_eq!(live().samples(28.0, 5.0, &loading).answers(30.0, Liveness, "HTTP 503").killed(31.0), STARTING);
    let mut deploying = probed([probe(Readiness, http())]);
    deploying.samples(35.0, 5.0, &loading).answers(36.0, Readiness, "HTTP 404").at(40.0);
    assert!(deploying.alarms().is_empty() && deploying.words(Code::NotReady).contains("needs more time"));
    assert_eq!(live().listens(3.0, "::", 80).answers(9.0, Liveness, "HTTP 404").killed(500.0), (FAILED, None));
}

#[test]
fn a_dependency_that_is_down_is_the_cause_behind_the_answer() {
    for answer in [Some("HTTP 503"), None] {
        let mut pod = live();
        pod.listens(3.0, "::", 80).had_failed(499.5, refused(Role::Child, 499.0));
        answer.into_iter().for_each(|answer| _ = pod.answers(499.6, Liveness, answer));
        assert_eq!(pod.killed(500.0), (FAILED, Some(ConnectionRefused)));
        let found = pod.finding(FAILED).unwrap();
        assert!(found.summary.contains("5432") && found.fix.contains("only the process itself"), "{found:#?}");
    }
    let mut long_ago = live();
    long_ago.listens(3.0, "::", 80).had_failed(499.5, refused(Role::Child, 60.0)).answers(499.6, Liveness, "HTTP 503");
    assert_eq!(long_ago.killed(500.0), (FAILED, Some(ProbeUnhealthy)));

    let mut starting = live();
    let killed = starting.had_failed(30.5, refused(Role::Init, 30.0)).killed(31.0);
    assert_eq!(killed, (Code::KilledWhileStarting, Some(ConnectionRefused)));
    assert!(!starting.words(Code::KilledWhileStarting).contains("startupProbe"));
}

#[test]
fn an_exec_probe_is_judged_by_its_own_command() {
    let by_exec = || probed([probe(Liveness, exec(1))]);
    assert_eq!(by_exec().check_exits(30.0, 127).killed(31.0), (FAILED, Some(ProbeCommandBroken)));
    assert_eq!(by_exec().check_exits(20.0, 127).check_exits(30.0, 1).killed(31.0), (FAILED, None));

    let remote = refused(Role::ExecChild, 30.0);
    let local = FailedCall { target: Target::Address("127.0.0.1:5432".parse().unwrap()), ..remote.clone() };
    let once = FailedCall { count: 1, ..remote.clone() };
    for (call, cause) in [(remote, Some(ConnectionRefused)), (local, None), (once, None)] {
        let mut pod = by_exec();
        assert_eq!(pod.check_exits(30.0, 1).had_failed(30.5, call).killed(31.0), (FAILED, cause));
        assert!(pod.finding(FAILED).unwrap().evidence.concat().contains(":5432"));
    }

    let mut scripted = by_exec();
    scripted.at(25.0).child("migrate");
    assert_eq!(scripted.check_exits(30.0, 1).killed(31.0), STARTING);
}

#[test]
fn only_evidence_of_a_start_asks_for_more_time_to_start() {
    assert_eq!(live().killed(31.0), STARTING);
    assert_eq!(live().listens(29.0, "::", 80).killed(31.0), STARTING);
    assert_eq!(probed([probe(Startup, http())]).killed(31.0), (Code::StartupFailed, Some(StillStarting)));
    let mut throttled = live();
    throttled.listens(3.0, "::", 80).trace(Fact::Throttled(Throttled { end: time(31.0), throttled: Span::secs(20) }));
    assert_eq!(throttled.killed(31.0), STARTING);

    let mut idle = live();
    idle.listens(3.0, "::", 80).samples(28.0, 5.0, &sample(&[(Events, 1)], &[listener(80)]));
    let mut blind = live();
    blind.see(Fact::Gap(Gap { collector: Some(Collector::Listen), ..Gap::new(time(0.0), None, GapReason::NoProbe) }));
    for mut pod in [idle, blind] {
        assert_eq!(pod.killed(31.0), (FAILED, None));
        assert!(!pod.words(FAILED).contains("startupProbe"));
    }
}

#[test]
fn a_timeout_says_what_the_handler_was_waiting_for() {
    let serving =
        |threads: &[(ThreadState, u32)], sockets: &[Socket]| sample(threads, &[&[listener(80)], sockets].concat());
    let idle = || serving(&[(Events, 1)], &[]);
    let stalled = |cpu, io| Some(Pressure { cpu: Span::secs(cpu), memory: Span::ZERO, io: Span::secs(io) });
    let (asked, polling) = (socket(Outbound, 20.0, true), socket(Outbound, 400.0, true));
    let cache = Socket { peer: Some("10.0.0.8:6379".parse().unwrap()), ..asked };
    for (activity, cause) in [
        (Activity { throttled: Span::secs(4), pressure: stalled(4, 0), ..idle() }, Some(CpuLimit)),
        (Activity { pressure: stalled(3, 0), ..idle() }, Some(CpuStarved)),
        (Activity { throttled: Span::secs(1), pressure: stalled(2, 0), ..idle() }, None),
        (Activity { cpu: Span::secs(5), ..idle() }, Some(CpuBusy)),
        (Activity { cpu: Span::secs(1), ..idle() }, None),
        (serving(&[(Disk, 1)], &[]), Some(WaitingOnDisk)),
        (Activity { pressure: stalled(0, 4), ..idle() }, Some(WaitingOnDisk)),
        (serving(&[(Events, 1), (Peer(DATABASE), 3)], &[asked, cache]), Some(WaitingOnPeer)),
        (serving(&[(Events, 1)], &[asked]), Some(WaitingOnPeer)),
        (serving(&[(Events, 1)], &[socket(Connecting, 9.0, false)]), Some(WaitingOnPeer)),
        (serving(&[(Child, 1), (Peer(DATABASE), 1)], &[polling]), Some(WaitingOnPeer)),
        (serving(&[(Events, 1), (Peer(DATABASE), 1)], &[polling]), None),
        (serving(&[(Events, 1)], &[asked, cache]), None),
        (serving(&[(Events, 1)], &[socket(Outbound, 20.0, false)]), None),
        (serving(&[(Events, 1)], &[socket(Outbound, 0.1, true)]), None),
        (Activity { is_partial: true, ..serving(&[(Events, 1)], &[asked]) }, None),
        (serving(&[(Events, 1), (FileLock, 1)], &[]), Some(WaitingOnLock)),
        (serving(&[(Lock, 2)], &[]), Some(WaitingOnLock)),
        (serving(&[(Lock, 8), (Timer, 1)], &[]), None),
        (Activity { is_partial: true, ..serving(&[(Lock, 2)], &[]) }, None),
    ] {
        let mut pod = live();
        pod.listens(3.0, "::", 80).samples(498.0, 5.0, &activity);
        for at in [479.0, 489.0, 499.0] {
            pod.at(at).event(KubeEventKind::ProbeTimedOut(Liveness), Some("app"), "");
        }
        assert_eq!((pod.killed(500.0), pod.cause_of(Code::ProbeTimeout)), ((FAILED, cause), cause), "{activity:?}");
    }
}

#[test]
fn an_agent_alone_knows_a_timeout_by_the_requests_that_pile_up() {
    let killed = |waiting: [u32; 3], requests: [u32; 3]| {
        let mut pod = live();
        pod.listens(3.0, "::", 80);
        for ((at, waiting), count) in [488.0, 493.0, 498.0].into_iter().zip(waiting).zip(requests) {
            let requests = Socket { count, ..socket(Inbound, 3.0, true) };
            pod.at(at)
                .trace(Fact::Activity(Box::new(sample(&[(Events, 1), (Lock, waiting)], &[listener(80), requests]))));
        }
        pod.killed(500.0).1
    };
    assert_eq!(killed([2, 2, 3], [2, 2, 3]), Some(WaitingOnLock));
    assert_eq!(killed([8, 8, 8], [2, 2, 3]), None);
    assert_eq!(killed([2, 2, 3], [2, 2, 2]), None);
}

#[test]
fn the_apps_threads_do_not_hold_up_an_exec_probe_that_does_not_ask_them() {
    let killed = |sockets: &[Socket]| {
        let mut pod = probed([probe(Liveness, exec(1))]);
        let check = pod.samples(498.0, 5.0, &sample(&[(Lock, 1)], sockets)).at(498.5).session(1);
        pod.at(499.5).session_ends(&check, 1, WaitStatus::Signaled(Signal::KILL)).killed(500.0).1
    };
    assert_eq!([killed(&[Socket { count: 2, ..listener(80) }]), killed(&[listener(80)])], [Some(WaitingOnLock), None]);
}

#[test]
fn advice_gives_more_time_to_a_start_and_not_to_a_wrong_probe() {
    let is_raised = |pod: &mut Story| {
        pod.killed(31.0);
        let advice = podvitals_analysis::workload::report(&[pod.copy("uid")], time(1000.0)).advice;
        advice.iter().any(|advice| advice.topic == advice::Topic::StartupProbe && !advice.changes.is_empty())
    };
    assert!(is_raised(&mut probed([probe(Startup, http())])));
    assert!(!is_raised(probed([probe(Startup, http())]).listens(3.0, "::", 9980)));
}
