//! What is said when a source saw nothing, or lies.

use podvitals_model::observation::SignalResult::{Caught, Dropped};
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

fn unseen(container: ContainerSpec) -> Story {
    let mut pod = Story::new(spec([container]));
    pod.at(1.0).start_unseen("app", "server").report_running(true);
    pod
}

#[test]
fn under_gvisor_only_the_api_answers() {
    let mut pod = Story::new(PodSpec { runtime_class: Some("gvisor".into()), ..spec([container("app")]) });
    pod.at(1.0).start("app", "exe").report_running(true).at(100.0).delete(30);
    // The helper process on the node is killed although the container stopped cleanly.
    let init = pod.init();
    pod.stop_signal(Dropped).send((Origin::Host, "runsc"), Signal::KILL, &init, SignalResult::Default);
    pod.ends(&init, WaitStatus::Signaled(Signal::KILL)).report_end(0, "Completed");
    assert_eq!((pod.verdict("app"), pod.alarms()), ((Trigger::Deletion, Some(Ending::Exited)), vec![]));
    assert_eq!(pod.first_run("app").exit_code, Some(0));
}

#[test]
fn the_status_alone_gives_inferred_verdicts_and_never_guesses_a_killer() {
    let cases = [
        (1, "Error", Some(Code::ExitedWithError)),
        (139, "Error", Some(Code::Crashed)),
        (137, "OOMKilled", Some(Code::OomNode)),
        (137, "Error", Some(Code::UnexplainedExit)),
        (0, "Completed", None),
    ];
    for (code, reason, expected) in cases {
        let findings = unseen(container("app")).at(50.0).report_end(code, reason).timeline().findings;
        let found = findings.first().map(|finding| (finding.code, finding.confidence));
        assert_eq!(found, expected.map(|code| (code, Confidence::Inferred)));
    }
}

#[test]
fn an_unseen_stop_of_a_probed_container_has_an_unknown_trigger() {
    let mut pod = unseen(ContainerSpec { probes: vec![probe(ProbeKind::Liveness, http())], ..container("app") });
    assert_eq!(pod.at(500.0).report_end(143, "Error").verdict("app").0, Trigger::Unknown);
    pod.at(499.0).event(KubeEventKind::Killing(Trigger::Liveness), Some("app"), "").at(501.0);
    assert!(pod.finding(Code::LivenessFailed).unwrap().from_hub);
}

#[test]
fn an_invented_137_is_shown_and_not_believed() {
    let mut pod = Story::running(container("app"), "server");
    let init = pod.init();
    pod.at(50.0).ends(&init, WaitStatus::Exited(0)).report_end(137, "ContainerStatusUnknown");
    let run = pod.first_run("app");
    assert_eq!((run.exit_code, run.ending), (Some(0), Some(Ending::Exited)));
    assert!(run.reported.unwrap().disagreement.unwrap().contains("did not see its real exit"));
    let lost = unseen(container("app")).at(50.0).report_end(137, "ContainerStatusUnknown").first_run("app");
    assert_eq!((lost.exit_code, lost.ending, lost.trigger), (None, Some(Ending::Lost), Trigger::Unknown));
}

#[test]
fn a_deletion_that_the_watch_missed_is_not_blamed_on_a_probe() {
    let probed = ContainerSpec { probes: vec![probe(ProbeKind::Liveness, http())], ..container("app") };
    let mut pod = Story::running(probed, "server");
    let init = pod.init();
    pod.at(500.0).stop_signal(Caught).ends(&init, WaitStatus::Exited(0));
    pod.at(700.0).gap(GapReason::WatchDown, 400.0, Some(700.0)).see(Fact::Removed(Delivery::Listed));
    let run = pod.first_run("app");
    assert_eq!((run.trigger, run.trigger_confidence, pod.alarms()), (Trigger::Deletion, Confidence::Inferred, vec![]));
}

#[test]
fn a_deletion_that_a_stalled_watch_holds_back_is_not_blamed_on_a_probe() {
    let probed = ContainerSpec { probes: vec![probe(ProbeKind::Liveness, http())], ..container("app") };
    let mut pod = Story::running(probed, "server");
    let init = pod.init();
    let run = pod.at(500.4).stop_signal(Caught).ends(&init, WaitStatus::Exited(0)).at(531.0).first_run("app");
    assert_eq!((run.trigger, run.settled, pod.alarms()), (Trigger::Unknown, true, vec![]));
    let deletion = Some(Deletion { requested: time(500.0), grace: Span::secs(30) });
    pod.at(560.0).set_status(|status| status.deletion = deletion).report_end(0, "Completed");
    assert_eq!((pod.verdict("app").0, pod.alarms()), (Trigger::Deletion, vec![]));
}

#[test]
fn a_pod_that_a_stale_list_left_out_comes_back() {
    let mut pod = Story::running(container("app"), "server");
    assert!(pod.at(100.0).see(Fact::Removed(Delivery::Listed)).timeline().pod.removed.is_some());
    let timeline = pod.at(101.0).set_status(|_| {}).timeline();
    assert_eq!((timeline.pod.removed, timeline.pod.deleted), (None, None));
}

#[test]
fn a_wrong_clock_does_not_move_a_deletion() {
    for api_time in [-200.0, 400.0] {
        let mut pod = Story::running(container("app"), "server");
        let deletion = Some(Deletion { requested: time(api_time), grace: Span::secs(30) });
        pod.at(100.0).set_status(|status| status.deletion = deletion).at(100.1).stop_signal(Caught).exit(0);
        assert_eq!((pod.verdict("app").0, pod.timeline().pod.deleted), (Trigger::Deletion, Some(time(100.0))));
    }
}

#[test]
fn a_lost_node_is_a_finding_until_it_is_back_and_its_removal_ends_the_pod() {
    let mut pod = Story::running(container("app"), "server");
    assert_eq!(pod.at(100.0).see(Fact::Node(NodeChange::Lost)).alarms(), [Code::NodeLost]);
    assert_eq!(pod.timeline().waiting.unwrap().on, "its node to report again");
    assert_eq!(pod.at(200.0).see(Fact::Node(NodeChange::Back)).finding(Code::NodeLost).unwrap().end, Some(time(200.0)));
    pod.at(300.0).see(Fact::Node(NodeChange::Removed)).at(400.0);
    assert_eq!((pod.alarms(), pod.verdict("app").1), (vec![Code::NodeLost; 2], Some(Ending::Lost)));
    assert!(pod.timeline().is_final());
}

#[test]
fn a_pod_that_went_while_the_agent_was_down_comes_to_an_end() {
    let mut pod = Story::running(container("app"), "server");
    pod.at(300.0).gap(GapReason::AgentDown, 100.0, Some(300.0)).see(Fact::Removed(Delivery::Listed)).at(400.0);
    assert_eq!((pod.verdict("app"), pod.alarms()), ((Trigger::Deletion, Some(Ending::Lost)), vec![]));
    assert!(pod.timeline().is_final());
}
