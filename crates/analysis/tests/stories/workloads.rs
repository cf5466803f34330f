//! What only several pods together show: rollouts, what lay behind a deletion, and incidents.

use podvitals_analysis::{Analyze, incident, workload};
use podvitals_model::observation::SignalResult::Caught;
use podvitals_model::observation::*;
use podvitals_model::rollout::RolloutState;
use podvitals_model::workload::{DeletionCause, WorkloadReport};
use podvitals_model::*;

use crate::story::*;

/// A pod of the Deployment `workload` that starts 1 s after it is created.
fn member(workload: &str, revision: &str, created: f64) -> Story {
    let app = ContainerSpec { probes: vec![probe(ProbeKind::Readiness, http())], ..container("app") };
    let workload = Workload { kind: "Deployment".into(), name: workload.into() };
    let (revision, name) = (Some(revision.into()), format!("pod-{created}").into());
    let mut pod = Story::new(PodSpec { workload, revision, name, created: time(created), ..spec([app]) });
    pod.at(created + 1.0).start("app", "server").report_running(false);
    pod
}

/// It is ready 10 s after it is created, and takes 4 s to stop.
fn serving(revision: &str, created: f64, deleted: Option<f64>) -> Story {
    let mut pod = member("web", revision, created);
    pod.at(created + 10.0).report_running(true).condition("Ready", true, "");
    if let Some(deleted) = deleted {
        pod.at(deleted).delete(30).stop_signal(Caught).at(deleted + 4.0).exit(0).remove();
    }
    pod
}

fn report(pods: &[Story]) -> WorkloadReport {
    let pods: Vec<_> = pods.iter().enumerate().map(|(index, pod)| pod.copy(&index.to_string())).collect();
    workload::report(&pods, time(1000.0))
}

fn causes(pods: &[Story]) -> Vec<DeletionCause> {
    report(pods).deletions.iter().map(|deletion| deletion.cause).collect()
}

#[test]
fn a_surging_rollout_keeps_its_pods_available_and_its_time_adds_up() {
    let pods = [
        serving("a", 0.0, Some(110.5)),
        serving("a", 1.0, Some(121.5)),
        serving("b", 100.0, None),
        serving("b", 111.0, None),
    ];
    let rollout = &report(&pods).rollouts[0];
    assert_eq!((rollout.state, rollout.lowest_available, rollout.most_pods), (RolloutState::Complete, 2, 3));
    assert_eq!(rollout.seconds.to_string(), "25.5s");
    assert_eq!(rollout.waits.iter().map(|wait| wait.seconds).sum::<Span>(), rollout.seconds);
    assert_eq!((rollout.waits[0].stage, rollout.waits[0].seconds.as_secs().round()), (Some(Stage::Starting), 18.0));
    assert_eq!(causes(&pods), [DeletionCause::Rollout; 2]);
}

#[test]
fn recreate_leaves_nothing_available() {
    let rollout = &report(&[serving("a", 0.0, Some(100.0)), serving("b", 105.0, None)]).rollouts[0];
    assert_eq!((rollout.start, rollout.lowest_available, rollout.most_pods), (time(100.0), 0, 1));
}

#[test]
fn a_stuck_rollout_names_its_holder_until_it_is_rolled_back() {
    let mut pods = [serving("a", 0.0, None), member("web", "b", 100.0)];
    let stuck = report(&pods);
    assert_eq!((stuck.rollouts[0].state, stuck.revision.as_deref()), (RolloutState::InProgress, Some("b")));
    let holders = stuck.rollouts[0].pods.iter().filter_map(|pod| Some((pod.name.as_str(), pod.finding.as_ref()?.code)));
    assert_eq!(holders.collect::<Vec<_>>(), [("pod-100", Code::NotReady)]);

    pods[1].at(500.0).delete(30).stop_signal(Caught).exit(0).remove();
    let undone = report(&pods);
    assert_eq!((undone.rollouts[0].state, undone.revision.as_deref()), (RolloutState::Abandoned, Some("a")));
}

#[test]
fn siblings_and_conditions_tell_what_lay_behind_a_deletion() {
    let gone = || serving("a", 0.0, Some(100.0));
    assert_eq!(causes(&[gone(), serving("a", 1.0, None)]), [DeletionCause::ScaleDown]);
    assert_eq!(causes(&[gone(), serving("a", 100.0, None)]), [DeletionCause::Replaced]);
    // The whole workload may have been deleted.
    assert_eq!(causes(&[gone(), serving("a", 1.0, Some(100.0))]), []);

    let mut drained = serving("a", 0.0, None);
    drained.at(100.0).condition("DisruptionTarget", true, "EvictionByEvictionAPI").delete(30);
    assert_eq!(causes(&[drained, serving("a", 100.0, None)]), [DeletionCause::Drain]);
}

#[test]
fn deaths_that_share_a_moment_and_a_workload_or_a_node_are_one_incident() {
    let incidents = |deaths: &[(&str, f64)]| {
        let timeline = |(index, (workload, at)): (usize, &(&str, f64))| {
            member(workload, "a", 0.0).at(*at).exit(1).copy(&index.to_string()).timeline(time(1000.0))
        };
        let timelines: Vec<_> = deaths.iter().enumerate().map(timeline).collect();
        let findings = timelines.iter().flat_map(|pod| pod.findings.iter().map(|finding| (&pod.pod, finding)));
        let found = incident::find(findings).into_iter();
        found.map(|incident| (incident.pods.len(), incident.workload.map(|workload| workload.name))).collect::<Vec<_>>()
    };
    assert_eq!(incidents(&[("web", 100.0), ("web", 120.0), ("web", 500.0)]), [(2, Some("web".into()))]);
    assert_eq!(incidents(&[("web", 100.0), ("api", 101.0), ("db", 102.0)]), [(3, None)]);
    assert_eq!(incidents(&[("web", 100.0), ("web", 140.0)]), []);
    assert_eq!(incidents(&[("web", 100.0), ("api", 101.0)]), []);
}

#[test]
fn a_rollback_of_a_finished_rollout_is_a_rollout_of_its_own() {
    let rollouts =
        report(&[serving("a", 0.0, Some(110.5)), serving("b", 100.0, None), member("web", "a", 500.0)]).rollouts;
    let states: Vec<_> = rollouts[..2].iter().map(|rollout| (rollout.revision.as_str(), rollout.state)).collect();
    assert_eq!(states, [("a", RolloutState::InProgress), ("b", RolloutState::Complete)]);
}

#[test]
fn a_deleted_node_is_no_alarm_for_a_daemon_sets_pod() {
    for (kind, alarms) in [("DaemonSet", vec![]), ("Deployment", vec![Code::NodeLost])] {
        let workload = Workload { kind: kind.into(), name: "logs".into() };
        let mut pod = Story::new(PodSpec { workload, ..spec([container("app")]) });
        assert_eq!(pod.at(1.0).start("app", "server").at(300.0).see(Fact::Node(NodeChange::Removed)).alarms(), alarms);
    }
}
