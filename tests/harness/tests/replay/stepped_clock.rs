//! The node's clock is stepped in the middle of each scenario, in a direction that was not recorded.

use podvitals_analysis::Analyze;
use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, Observation, PodHistory, Span, Time, Timeline, Trigger};
use serde_json::Value;

use crate::{Case, check_each};

/// The answer if the clock had been stepped just before `at`.
fn stepped(case: &Case, at: Time, by: Span) -> Timeline {
    let mut history = PodHistory::new(case.history.uid().clone());
    history.extend(case.history.observations().iter().map(|observation| {
        if observation.time < at {
            return observation.clone();
        }
        let mut json = serde_json::to_value(observation).expect("an observation has a JSON form");
        shift(&mut json, at, by);
        serde_json::from_value(json).expect("only times have changed")
    }));
    let gap = Gap::new(at.min(at + by), Some(at.max(at + by)), GapReason::ClockStepped);
    history.insert(Observation::of_pod(gap.start, history.uid().clone(), Fact::Gap(gap)));
    history.timeline(case.as_of + by)
}

pub(crate) fn shift(json: &mut Value, at: Time, by: Span) {
    match json {
        Value::Object(fields) => fields.values_mut().for_each(|field| shift(field, at, by)),
        Value::Array(items) => items.iter_mut().for_each(|item| shift(item, at, by)),
        Value::String(text) if text.ends_with('Z') => {
            if let Some(time) = serde_json::from_value::<Time>(json.clone()).ok().filter(|time| *time >= at) {
                *json = serde_json::to_value(time + by).expect("a time has a JSON form");
            }
        }
        _ => {}
    }
}

#[test]
fn a_step_brings_no_finding_and_no_trigger_that_was_not_there() {
    check_each(|case| {
        let (right, observations) = (case.timeline(), case.history.observations());
        let moments = observations.iter().skip(2).step_by(observations.len().div_ceil(8)).map(|it| it.time);
        let mut faults = Vec::new();
        for (at, by) in moments.flat_map(|at| [-3600, -20, 90].map(|seconds| (at, Span::secs(seconds)))) {
            let got = stepped(case, at, by);
            let new = got.findings.iter().filter(|got| right.findings.iter().all(|right| right.code != got.code));
            faults.extend(new.map(|finding| format!("a step of {by} brings {}", finding.code)));
            let triggers = got.runs.iter().map(|run| run.trigger).filter(|got| *got != Trigger::Unknown);
            let new = triggers.filter(|got| right.runs.iter().all(|right| right.trigger != *got));
            faults.extend(new.map(|trigger| format!("a step of {by} brings the trigger {trigger}")));
        }
        faults.sort();
        faults.dedup();
        faults
    });
}

#[test]
fn a_step_takes_away_no_finding_that_it_cannot_have_caused() {
    let codes = |timeline: Timeline| timeline.findings.iter().map(|finding| finding.code).collect::<Vec<_>>();
    // Before the pod's trouble, and in the midst of trouble that rests on no duration.
    for (name, place, seconds) in [("liveness-kills", 1, 90), ("oom-at-limit", 9, -3600), ("pid1-no-handler", 20, -90)]
    {
        let case = Case::named(name);
        let got = stepped(case, case.history.observations()[place].time, Span::secs(seconds));
        assert_eq!(codes(got)[0], codes(case.timeline())[0], "{name}");
    }
}
