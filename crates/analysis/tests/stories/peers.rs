//! What is behind a peer, and the incident of a dependency and its clients.

use podvitals_analysis::backend::Backend;
use podvitals_analysis::{Analyze, incident};
use podvitals_model::CauseCode::*;
use podvitals_model::Code::{CrashLoop, ExitedWithError, InitBlocked, OomLimit};
use podvitals_model::incident::Incident;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::recorder::*;
use crate::story::*;

const DB: &str = "10.96.0.7:5432";

fn deployment(name: &str) -> Workload {
    Workload { kind: "Deployment".into(), name: name.into() }
}

fn of(workload: &str) -> PodSpec {
    PodSpec { workload: deployment(workload), ..spec([container("app")]) }
}

fn down(workload: &str, code: Code) -> PeerFault {
    PeerFault::Down { workload: deployment(workload), pods: 2, trouble: Some(Trouble { code, cause: None, pods: 2 }) }
}

fn wrong_port() -> PeerFault {
    let instead = PortMismatch::Listens(vec![5433]);
    PeerFault::NotServed { workload: deployment("db"), pods: 1, target: "5432".into(), instead }
}

fn answer(pod: &mut Story, peer: &str, about: Option<f64>, fault: Option<PeerFault>) {
    let question = Question::Peer(Peer::Address(peer.parse().unwrap()), about.map(time));
    let answer = Answer::Peer(PeerState { service: Some("db".into()), pod: None, fault });
    pod.see(Fact::Lookup(Lookup { question, answer }.into()));
}

/// It exited when the peer refused, and the hub found that fault, if any.
fn client(workload: &str, peer: &str, fault: Option<PeerFault>) -> Story {
    let mut pod = exited(of(workload), 1, &[failed(Call::Connect, Errno::CONNREFUSED, peer)], "");
    answer(pod.at(END + 6.0), peer, Some(END - 0.1), fault);
    pod
}

#[test]
fn a_fault_is_blamed_only_if_it_held_at_the_failure_and_would_fail_in_that_way() {
    let pod = client("web", DB, Some(down("db", OomLimit)));
    assert_eq!(pod.cause_of(ExitedWithError), Some(BackendDown));
    assert!(
        pod.words(ExitedWithError)
            .contains("The Service db had no ready pod: the 2 pods of Deployment/db were OOM-killed")
    );
    assert_eq!(client("web", DB, None).cause_of(ExitedWithError), Some(ConnectionRefused));

    let mut later = exited(of("web"), 1, &[failed(Call::Connect, Errno::CONNREFUSED, DB)], "");
    answer(later.at(END + 30.0), DB, None, Some(down("db", OomLimit)));
    answer(&mut later, DB, Some(END + 20.0), Some(down("db", OomLimit)));
    assert_eq!(later.cause_of(ExitedWithError), Some(ConnectionRefused));

    let unanswered = repeated(failed(Call::Connect, Errno::TIMEDOUT, DB), 1, END - 5.0, END - 5.0);
    let mut dropped = exited(of("web"), 1, &[unanswered], "");
    answer(dropped.at(END + 1.0), DB, Some(END - 5.0), Some(wrong_port()));
    assert_eq!(dropped.cause_of(ExitedWithError), Some(ConnectionTimedOut));
    assert_eq!(client("web", DB, Some(wrong_port())).cause_of(ExitedWithError), Some(PortNotServed));
}

#[test]
fn a_rollback_is_not_promised_to_help_a_client_whose_dependency_is_down() {
    let reason = |fault| {
        let earlier = PodSpec { revision: Some("a".into()), name: "web-0".into(), created: time(-100.0), ..of("web") };
        let mut old = Story::new(earlier.clone());
        old.history.retain(|_| false);
        old.at(-100.0).see(Fact::Spec(earlier.into()));
        old.at(-99.0).start("app", "server").report_running(true).condition("Ready", true, "");
        let containers = vec![ContainerSpec { image: "app:2".into(), ..container("app") }];
        let spec = PodSpec { revision: Some("b".into()), containers, ..of("web") };
        let mut new = exited(spec, 1, &[failed(Call::Connect, Errno::CONNREFUSED, DB)], "");
        answer(new.at(END + 6.0), DB, Some(END - 0.1), fault);
        let report = podvitals_analysis::workload::report(&[old.copy("old"), new.copy("new")], time(END + 7.0));
        report.regression.unwrap().rollback_reason
    };
    use podvitals_model::change::RollbackReason::{DependencyDown, NewRevisionFails};
    let faults = [Some(down("db", OomLimit)), Some(down("web", OomLimit)), None];
    assert_eq!(faults.map(reason), [DependencyDown, NewRevisionFails, NewRevisionFails]);
}

#[test]
fn loopback_and_a_name_that_the_nodes_dns_was_asked_for_are_not_looked_up() {
    let asked = |spec, call| exited(spec, 1, &[call], "").history.outline_with_inquiries(time(END + 9.0)).1.len();
    let refused = |peer| failed(Call::Connect, Errno::CONNREFUSED, peer);
    assert_eq!(
        [DB, "127.0.0.1:5432", "[::ffff:127.0.0.1]:5432"].map(|peer| asked(of("web"), refused(peer))),
        [1, 0, 0]
    );
    let unknown = || failed(Call::Resolve, Errno::NOENT, "db");
    assert_eq!((asked(of("web"), unknown()), asked(PodSpec { host_network: true, ..of("web") }, unknown())), (1, 0));
}

#[test]
fn a_wait_follows_the_latest_answer_and_keeps_its_cause_once_it_is_over() {
    let init = ContainerSpec { kind: ContainerKind::Init, ..container("prepare") };
    let mut pod = Story::new(spec([init, container("app")]));
    pod.at(1.0).start("prepare", "sh").report_running(false);
    pod.at(40.0).calls(&[repeated(failed(Call::Connect, Errno::CONNREFUSED, DB), 13, 2.0, 39.0)]);
    answer(pod.at(41.0), DB, None, Some(down("db", OomLimit)));
    assert_eq!(pod.cause_of(InitBlocked), Some(BackendDown));
    answer(pod.at(70.0), DB, None, Some(wrong_port()));
    assert_eq!(pod.cause_of(InitBlocked), Some(PortNotServed));
    pod.at(80.0).calls(&[repeated(failed(Call::Connect, Errno::CONNREFUSED, DB), 26, 2.0, 79.0)]).at(82.0).exit(0);
    answer(pod.at(85.0), DB, Some(79.0), None);
    assert_eq!(pod.cause_of(InitBlocked), Some(PortNotServed));
}

#[test]
fn a_crash_loop_has_the_origin_of_its_last_run() {
    let mut pod = Story::new(of("web"));
    for end in [10.0, 25.0, 50.0] {
        let call = repeated(failed(Call::Connect, Errno::CONNREFUSED, DB), 1, end, end);
        pod.at(end - 1.0).start("app", "server").at(end).exit(1).calls(&[call]);
    }
    answer(pod.at(56.0), DB, Some(50.0), Some(down("db", OomLimit)));
    let origin = pod.finding(CrashLoop).unwrap().origin.unwrap();
    assert_eq!((origin.key().1, pod.cause_of(CrashLoop)), (deployment("db"), Some(BackendDown)));
}

#[test]
fn a_port_that_is_still_to_come_is_not_a_wrong_one() {
    let instead = |declared: &[u16], opens: &[(f64, u16)], at| {
        let mut pod = Story::running(ContainerSpec { ports: declared.into(), ..container("app") }, "server");
        for &(at, port) in opens {
            pod.at(at).trace(Fact::Listening(Listener { port, address: [0, 0, 0, 0].into() }));
        }
        Backend::of(&pod.history, Some(80), time(at), time(at + 5.0)).instead
    };
    let other = Some(PortMismatch::Listens(vec![9090]));
    assert_eq!(instead(&[], &[(3.0, 9090)], 10.0), other);
    assert_eq!(instead(&[], &[(3.0, 9090), (12.0, 80)], 10.0), None);
    assert_eq!((instead(&[80], &[(3.0, 9090)], 10.0), instead(&[80], &[(3.0, 9090)], 60.0)), (None, other));
    assert_eq!(instead(&[80, 9090], &[(3.0, 9090)], 60.0), None);
}

fn oom_killed(at: f64) -> Story {
    let mut pod = Story::new(of("db"));
    let init = pod.at(1.0).start("app", "server").init();
    pod.at(at).oom(&init, OomScope::Container, MIB).die(Signal::KILL);
    pod
}

#[test]
fn a_death_explains_a_backend_only_until_it_has_recovered() {
    let mut pod = oom_killed(100.0);
    pod.at(110.0).start("app", "server").report_running(true);
    let trouble = |at| Backend::of(&pod.history, None, time(at), time(500.0)).trouble.map(|(code, _)| code);
    assert_eq!([90.0, 101.0, 115.0, 400.0].map(trouble), [None, Some(OomLimit), Some(OomLimit), None]);
}

fn timelines(pods: &[Story]) -> Vec<Timeline> {
    pods.iter().enumerate().map(|(index, pod)| pod.copy(&index.to_string()).timeline(time(60.0))).collect()
}

fn findings(timelines: &[Timeline]) -> impl Iterator<Item = (&timeline::Pod, &timeline::Finding)> {
    timelines.iter().flat_map(|pod| pod.findings.iter().map(|finding| (&pod.pod, finding)))
}

fn incidents(pods: &[Story]) -> Vec<Incident> {
    incident::find(findings(&timelines(pods)))
}

#[test]
fn a_dependency_and_its_clients_and_theirs_are_one_incident_with_the_origin_first() {
    let pods = [
        client("web", "10.96.0.8:80", Some(down("api", ExitedWithError))),
        client("api", DB, Some(down("db", OomLimit))),
        client("mail", DB, None),
        exited(of("batch"), 1, &[], ""),
        oom_killed(15.0),
        oom_killed(16.0),
    ];
    let [incident] = &incidents(&pods)[..] else { panic!("{:#?}", incidents(&pods)) };
    let uids: Vec<_> = incident.pods.iter().map(|pod| pod.uid.as_str()).collect();
    assert_eq!((incident.code, &uids[..]), (OomLimit, &["4", "5", "0", "1", "2"][..]));
    assert!(incident.summary.starts_with("Deployment/db in shop, behind the Service db, was OOM-killed, and 3 pods"));
}

#[test]
fn pods_that_die_at_one_moment_are_grouped_only_by_what_they_share() {
    let exits = |code| exited(of("web"), code, &[], "");
    let refused = |workload, peer| client(workload, peer, None);
    assert_eq!(incidents(&[exits(1), exits(1)]).len(), 1);
    assert_eq!(incidents(&[refused("web", DB), refused("api", DB)]).len(), 1);
    let apart = [
        [exits(1), exits(3)],
        [exits(1), refused("web", DB)],
        [refused("web", DB), refused("web", "10.96.0.8:80")],
        [refused("web", "127.0.0.1:80"), refused("api", "127.0.0.1:80")],
    ];
    for pods in apart {
        assert_eq!(incidents(&pods), []);
        assert_eq!(incident::causes(findings(&timelines(&pods))).len(), 2);
    }

    let killed_within = |workload| {
        let mut pod = Story::new(of(workload));
        let init = pod.at(1.0).start("app", "server").init();
        pod.at(END)
            .send((Origin::OtherContainer, "kill"), Signal::KILL, &init, SignalResult::Default)
            .die(Signal::KILL);
        pod
    };
    assert_eq!(killed_within("web").alarms(), [Code::KilledByProcess]);
    assert_eq!(incidents(&["web", "api", "db"].map(killed_within)), []);
}
