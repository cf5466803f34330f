//! Each recording gives its scenario's answer, and no wrong one when a source is missing.

use podvitals_model::observation::{Gap, GapReason, Phase};
use podvitals_model::policy::Producer;
use podvitals_model::{Confidence, Fact, Observation, Severity, Trigger};

use crate::{CASES, Case, check_each};

#[test]
fn every_recording_gives_the_right_answer() {
    check_each(|case| case.faults(&case.timeline()));
}

#[test]
fn no_recording_holds_a_secret_or_the_recorder_of_a_healthy_pod() {
    assert!(CASES.iter().any(|case| !case.scenario.expect.hides.is_empty()));
    check_each(|case| case.scenario.recording_faults(&case.text));
}

#[test]
fn without_events_a_liveness_kill_is_inferred() {
    let case = Case::named("liveness-kills");
    let observations = case.history.observations().iter();
    let timeline = case.timeline_of(observations.filter(|it| !matches!(it.fact, Fact::Event(_))));
    assert_eq!(case.faults(&timeline), [""; 0]);
    let run = &timeline.runs[0];
    assert_eq!((run.trigger, run.trigger_confidence), (Trigger::Liveness, Confidence::Inferred));
    assert_eq!(case.timeline().runs[0].trigger_confidence, Confidence::Observed);
}

#[test]
fn an_eviction_that_the_status_lost_is_known_from_its_event() {
    let case = Case::named("evicted-for-storage");
    let mut observations = case.history.observations().to_vec();
    for observation in &mut observations {
        if let Fact::Status(status) = &mut observation.fact
            && status.reason == "Evicted"
        {
            (status.phase, status.reason, status.message) = (Phase::Succeeded, "".into(), String::new());
        }
    }
    let timeline = case.timeline_of(observations.iter());
    assert_eq!(timeline.runs[0].trigger, Trigger::Eviction);
    assert!(serde_json::to_string(&timeline.findings).unwrap().contains("Usage of EmptyDir volume"));
    let without_event = case.timeline_of(observations.iter().filter(|it| !matches!(it.fact, Fact::Event(_))));
    assert_ne!(without_event.runs[0].trigger, Trigger::Eviction);
}

#[test]
fn an_agent_alone_is_right_wherever_no_hub_is_needed() {
    check_each(|case| {
        let timeline = case.timeline_of(case.history.observations().iter().filter(|it| !is_from_hub(it)));
        let mut faults = case.faults(&timeline);
        faults.retain(|fault| !case.scenario.needs.hub || fault.starts_with("false alarm"));
        faults
    });
}

#[test]
fn without_the_kernel_no_healthy_pod_raises_an_alarm() {
    check_each(|case| {
        let observations = case.history.observations();
        let gap = Gap::new(observations[0].time, None, GapReason::NoProbe);
        let gap = Observation::of_pod(gap.start, case.history.uid().clone(), Fact::Gap(gap));
        let timeline = case.timeline_of(observations.iter().filter(|it| it.container.is_none()).chain([&gap]));
        let is_healthy = case.scenario.expect.findings.is_empty();
        let alarms = timeline.findings.into_iter().filter(|finding| is_healthy && finding.severity > Severity::Info);
        alarms.map(|finding| finding.summary).collect()
    });
}

fn is_from_hub(observation: &Observation) -> bool {
    observation.fact.policy().producer == Producer::Hub
}

#[test]
fn a_port_that_two_containers_declare_is_pointed_out_when_the_failed_bind_was_not_seen() {
    let case = Case::named("port-taken");
    let unrecorded = case.history.observations().iter().filter(|seen| !seen.fact.policy().is_only_for_trouble);
    let finding = case.timeline_of(unrecorded).findings.remove(0);
    assert!(finding.cause.is_none() && finding.fix.contains("different `ports`"), "{finding:?}");
    assert!(finding.evidence.iter().any(|line| line.contains("app was running, and declares port 80 too")));
}
