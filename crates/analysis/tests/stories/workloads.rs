//! What only several pods together show: rollouts, what lay behind a deletion, and incidents.

use podvitals_analysis::{Analyze, incident, rollout, workload};
use podvitals_model::observation::SignalResult::{Caught, Dropped};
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
    assert_eq!((rollout.state, rollout.lowest_available, rollout.most_pods), (RolloutState::Complete, Some(2), 3));
    assert_eq!(rollout.seconds.to_string(), "25.5s");
    assert_eq!(rollout.waits.iter().map(|wait| wait.seconds).sum::<Span>(), rollout.seconds);
    assert_eq!((rollout.waits[0].stage, rollout.waits[0].seconds.as_secs().round()), (Some(Stage::Starting), 18.0));
    assert_eq!(causes(&pods), [DeletionCause::Rollout; 2]);
}

#[test]
fn a_rollout_right_after_another_does_not_take_over_its_last_old_pod() {
    let pods = [serving("a", 0.0, Some(110.5)), serving("b", 100.0, Some(126.5)), serving("c", 116.0, None)];
    let rollouts = report(&pods).rollouts;
    let names: Vec<_> = rollouts[0].pods.iter().map(|pod| pod.name.as_str()).collect();
    assert_eq!((rollouts[0].start, names), (time(116.0), vec!["pod-100", "pod-116"]));
    assert_eq!(rollouts[1].state, RolloutState::Complete);
}

#[test]
fn recreate_leaves_nothing_available() {
    let rollout = &report(&[serving("a", 0.0, Some(100.0)), serving("b", 105.0, None)]).rollouts[0];
    assert_eq!((rollout.start, rollout.lowest_available, rollout.most_pods), (time(100.0), Some(0), 1));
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

/// The size and the workload of each incident.
fn incidents(pods: &[Story]) -> Vec<(usize, Option<Name>)> {
    let timeline = |(index, pod): (usize, &Story)| pod.copy(&index.to_string()).timeline(time(1000.0));
    let timelines: Vec<_> = pods.iter().enumerate().map(timeline).collect();
    let findings = timelines.iter().flat_map(|pod| pod.findings.iter().map(|finding| (&pod.pod, finding)));
    let found = incident::find(findings).into_iter();
    found.map(|incident| (incident.pods.len(), incident.workload.map(|workload| workload.name))).collect()
}

fn exiting(workload: &str, created: f64, at: f64, code: u8) -> Story {
    let mut pod = member(workload, "a", created);
    pod.at(at).exit(code);
    pod
}

#[test]
fn replicas_that_die_together_are_one_incident_and_a_retry_is_none() {
    let web = |created, at| exiting("web", created, at, 1);
    assert_eq!(incidents(&[web(0.0, 100.0), web(0.0, 120.0), web(0.0, 500.0)]), [(2, Some("web".into()))]);
    assert_eq!(incidents(&[web(0.0, 100.0), web(0.0, 140.0)]), []);
    assert_eq!(incidents(&[web(0.0, 100.5), web(100.0, 105.0), web(115.0, 120.0)]), []);
}

#[test]
fn only_what_was_done_to_unrelated_workloads_points_at_their_node() {
    let names = ["web", "api", "db"];
    assert_eq!(
        incidents(&[exiting("web", 0.0, 100.0, 3), exiting("api", 0.0, 101.0, 2), exiting("db", 0.0, 102.0, 2)]),
        []
    );

    let killed = |workload| {
        let mut pod = member(workload, "a", 0.0);
        let init = pod.init();
        pod.at(100.0).send((Origin::Host, "earlyoom"), Signal::KILL, &init, SignalResult::Default).die(Signal::KILL);
        pod
    };
    assert_eq!(incidents(&names.map(killed)), [(3, None)]);
    assert_eq!(incidents(&names.map(killed)[..2]), []);

    let starved = |workload| {
        let mut pod = member(workload, "a", 0.0);
        let init = pod.init();
        pod.at(100.0).oom(&init, OomScope::Node, MIB).die(Signal::KILL);
        pod
    };
    assert_eq!(incidents(&names.map(starved)[..2]), [(2, None)]);
}

#[test]
fn what_is_wrong_now_leads_the_causes_and_counts_add_up() {
    let timeline = exiting("web", 0.0, 100.0, 1).timeline();
    let death = timeline.findings.iter().find(|finding| finding.code == Code::ExitedWithError).unwrap();
    let over = |count| timeline::Finding { active: false, end: Some(time(100.0)), count, ..death.clone() };
    let now = timeline::Finding { code: Code::NotReady, severity: Severity::Warning, active: true, ..death.clone() };
    let findings = [over(40), over(1), now];
    let causes = incident::causes(findings.iter().map(|finding| (&timeline.pod, finding)));
    let counts: Vec<_> = causes.iter().map(|cause| (cause.finding.code, cause.count)).collect();
    assert_eq!(counts, [(Code::NotReady, 1), (Code::ExitedWithError, 41)]);
}

/// It is never ready, and takes 4 s to stop.
fn broken(revision: &str, created: f64, deleted: f64) -> Story {
    let mut pod = member("web", revision, created);
    pod.at(deleted).delete(30).stop_signal(Caught).at(deleted + 4.0).exit(0).remove();
    pod
}

fn states(pods: &[Story]) -> Vec<String> {
    report(pods).rollouts.iter().map(|rollout| format!("{} {}", rollout.revision, rollout.state)).collect()
}

#[test]
fn after_an_undo_the_next_rollout_replaces_what_was_serving() {
    let surging = vec![serving("a", 0.0, Some(510.5)), broken("b", 100.0, 200.0), serving("c", 500.0, None)];
    // Here b took the place of one of a's pods, which the undo makes again.
    let in_place = vec![
        serving("a", 0.0, Some(510.5)),
        serving("a", 1.0, Some(100.0)),
        broken("b", 100.0, 200.0),
        serving("a", 200.0, Some(510.5)),
        serving("c", 500.0, None),
    ];
    let not_undone = vec![serving("a", 0.0, Some(510.5)), broken("b", 100.0, 500.0), serving("c", 500.0, None)];
    for pods in [surging, in_place, not_undone] {
        let rollouts = report(&pods).rollouts;
        assert_eq!((rollouts[0].previous.as_deref(), rollouts[0].start), (Some("a"), time(500.0)));
        let compared = rollout::predecessor(&rollouts[0], &rollouts[1..]).unwrap();
        assert_eq!((compared.revision.as_str(), compared.start), ("a", time(0.0)));
    }

    let rollouts =
        report(&[serving("a", 0.0, Some(110.5)), serving("b", 100.0, Some(510.5)), serving("c", 500.0, None)]).rollouts;
    assert_eq!(rollouts[0].previous.as_deref(), Some("b"));
    assert_eq!(rollout::predecessor(&rollouts[0], &rollouts[1..]).unwrap().revision, "b");
}

#[test]
fn an_old_revisions_replacement_or_scale_up_is_no_rollback() {
    let scaled_up = [serving("a", 0.0, None), broken("b", 100.0, 200.0), serving("a", 600.0, None)];
    let replaced = [serving("a", 0.0, Some(150.0)), broken("b", 100.0, 200.0), serving("a", 150.0, None)];
    for pods in [scaled_up, replaced] {
        assert_eq!(states(&pods), ["b abandoned", "a complete"]);
    }
}

#[test]
fn a_rollout_is_complete_only_if_its_pods_became_ready() {
    let old = || serving("a", 0.0, Some(100.0));
    let rejected = |created| {
        let workload = Workload { kind: "Deployment".into(), name: "web".into() };
        let revision = Some("b".into());
        let mut pod = Story::new(PodSpec { workload, revision, created: time(created), ..spec([container("app")]) });
        pod.at(created).set_status(|status| (status.phase, status.reason) = (Phase::Failed, "OutOfcpu".into()));
        pod
    };
    assert_eq!(states(&[broken("a", 0.0, 100.0)]), ["a abandoned"]);
    assert_eq!(states(&[old(), broken("b", 105.0, 200.0)])[0], "b abandoned");
    assert_eq!(states(&[old(), broken("b", 105.0, 200.0), serving("c", 205.0, None)])[1], "b abandoned");
    assert_eq!(states(&[old(), serving("b", 105.0, Some(201.0)), broken("b", 106.0, 200.0)])[0], "b abandoned");
    assert_eq!(states(&[old(), rejected(105.0)])[0], "b in_progress");

    // It was replaced, or scaled away.
    assert_eq!(states(&[old(), rejected(105.0), serving("b", 160.0, None)])[0], "b complete");
    assert_eq!(states(&[old(), broken("b", 105.0, 200.0), serving("b", 200.0, None)])[0], "b complete");
    assert_eq!(states(&[old(), serving("b", 105.0, None), broken("b", 106.0, 200.0)])[0], "b complete");
}

#[test]
fn a_rollout_counts_the_old_pods_that_it_killed() {
    let mut deaf = serving("a", 0.0, None);
    deaf.at(110.5).delete(30).stop_signal(Dropped).at(140.5).deadline_kill().remove();
    let kills = |old| {
        let rollout = report(&[old, serving("a", 1.0, Some(110.5)), serving("b", 100.0, None)]).rollouts.remove(0);
        (rollout.state, rollout.killed_pods, rollout.kill_finding.map(|finding| finding.code))
    };
    assert_eq!(kills(deaf), (RolloutState::Complete, 1, Some(Code::StopSignalIgnored)));
    assert_eq!(kills(serving("a", 0.0, Some(110.5))), (RolloutState::Complete, 0, None));
}

#[test]
fn a_pod_that_holds_a_rollout_is_not_blamed_for_what_it_recovered_from() {
    let oom_killed = |revision, created| {
        let mut pod = serving(revision, created, None);
        let init = pod.init();
        pod.at(900.0).oom(&init, OomScope::Container, 60 * MIB).die(Signal::KILL).at(901.0).start("app", "server");
        pod
    };
    let blamed = |pods: &[Story]| {
        let rollout = report(pods).rollouts.remove(0);
        assert_eq!(rollout.state, RolloutState::InProgress);
        rollout.pods.iter().filter_map(|pod| Some(pod.finding.as_ref()?.code)).collect::<Vec<_>>()
    };
    let mut stopping = oom_killed("a", 0.0);
    stopping.at(905.0).report_running(true).at(990.5).delete(30).stop_signal(Caught);
    assert_eq!(blamed(&[stopping, serving("b", 980.0, None)]), []);

    let mut dying = member("web", "b", 985.0);
    let init = dying.init();
    dying.at(995.0).oom(&init, OomScope::Container, 60 * MIB).die(Signal::KILL);
    assert_eq!(blamed(&[serving("a", 0.0, None), dying]), [Code::OomLimit]);
}

#[test]
fn a_report_on_some_of_the_pods_claims_no_dip_and_no_scale_down() {
    let pods = [serving("a", 0.0, Some(50.0)), serving("a", 1.0, Some(100.0)), serving("b", 105.0, None)];
    let claims = |partial| {
        let report = report(&pods).with_partial(partial);
        (report.rollouts[0].lowest_available, report.deletions.iter().map(|it| it.cause).collect::<Vec<_>>())
    };
    assert_eq!(claims(false), (Some(0), vec![DeletionCause::ScaleDown, DeletionCause::Rollout]));
    assert_eq!(claims(true), (None, vec![DeletionCause::Rollout]));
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

/// A pod of a StatefulSet that takes 10 s to be ready, if it ever is, and 4 s to stop.
fn ordinal(ordinal: u32, revision: &str, (created, deleted): (f64, Option<f64>), works: bool) -> Story {
    let app = ContainerSpec { probes: vec![probe(ProbeKind::Readiness, http())], ..container("app") };
    let workload = Workload { kind: "StatefulSet".into(), name: "db".into() };
    let (revision, name) = (Some(revision.into()), format!("db-{ordinal}").into());
    let mut pod = Story::new(PodSpec { workload, revision, name, created: time(created), ..spec([app]) });
    pod.at(created + 1.0).start("app", "server").report_running(false);
    if works {
        pod.at(created + 10.0).report_running(true).condition("Ready", true, "");
    }
    if let Some(deleted) = deleted {
        pod.at(deleted).delete(30).stop_signal(Caught).at(deleted + 4.0).exit(0).remove();
    }
    pod
}

/// Two pods that are scaled to 0 at 100 s, and with `back` made again from that revision at that time.
fn scaled_to_zero(back: Option<(&str, f64)>) -> WorkloadReport {
    let mut pods = vec![ordinal(0, "a", (0.0, Some(104.0)), true), ordinal(1, "a", (10.0, Some(100.0)), true)];
    if let Some((revision, at)) = back {
        pods.extend([ordinal(0, revision, (at, None), true), ordinal(1, revision, (at + 10.0, None), true)]);
    }
    report(&pods)
}

fn ready_counts(report: &WorkloadReport) -> Vec<(i64, u32)> {
    report.ready.iter().map(|count| ((count.time - time(0.0)).as_secs().round() as i64, count.ready)).collect()
}

#[test]
fn a_scale_to_zero_and_back_is_no_rollout_and_no_trouble() {
    let down = [(0, 0), (10, 1), (20, 2), (100, 1), (104, 0)];
    for (back, up) in [(None, vec![]), (Some(("a", 500.0)), vec![(510, 1), (520, 2)])] {
        let report = scaled_to_zero(back);
        let rollouts: Vec<_> = report.rollouts.iter().map(|it| (it.state, it.seconds.as_secs().round())).collect();
        assert_eq!(rollouts, [(RolloutState::Complete, 20.0)]);
        assert_eq!(ready_counts(&report), [&down[..], &up].concat());
        assert!(report.causes.is_empty() && report.incidents.is_empty() && report.regression.is_none(), "{report:?}");
    }
}

#[test]
fn a_stateful_sets_pod_is_replaced_only_by_its_namesake() {
    let deletions = scaled_to_zero(Some(("a", 112.0))).deletions;
    let told: Vec<_> = deletions.iter().map(|it| (it.pod.as_str(), it.cause)).collect();
    assert_eq!(told, [("0", DeletionCause::Replaced)]);
}

#[test]
fn a_template_that_changed_at_zero_replicas_made_no_dip() {
    let rollout = scaled_to_zero(Some(("b", 500.0))).rollouts.remove(0);
    assert_eq!((rollout.state, rollout.start, rollout.lowest_available), (RolloutState::Complete, time(500.0), None));
    assert_eq!(rollout.previous.as_deref(), Some("a"));
}

#[test]
fn a_rollout_that_was_scaled_to_zero_unfinished_completes_when_it_is_scaled_up() {
    let pods = [ordinal(0, "a", (0.0, Some(100.0)), false), ordinal(0, "a", (500.0, None), true)];
    assert_eq!((states(&pods[..1]), states(&pods)), (vec!["a abandoned".into()], vec!["a complete".into()]));
}

#[test]
fn the_ready_count_begins_where_every_pod_is_known() {
    let whole = scaled_to_zero(None);
    assert_eq!(ready_counts(&whole.clone().with_ready_since(time(50.0))), [(50, 2), (100, 1), (104, 0)]);
    assert_eq!(ready_counts(&whole.clone().with_ready_since(time(-50.0))), ready_counts(&whole));
    assert_eq!(ready_counts(&whole.with_ready_since(Time::MAX)), []);

    // An agent that started at 300 s found this one running.
    let seen_late = serving("a", 1.0, None).copy("late");
    let mut found = PodHistory::new(seen_late.uid().clone());
    found.extend(
        seen_late.observations().iter().map(|it| Observation { time: it.time + Span::secs(300), ..it.clone() }),
    );
    let report = workload::report(&[serving("a", 0.0, Some(400.0)).copy("watched"), found], time(1000.0));
    assert_eq!((ready_counts(&report)[0].0, ready_counts(&report).last()), (300, Some(&(400, 1))));
}
