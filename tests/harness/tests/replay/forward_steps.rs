//! The node's clock jumps forward in the middle of each scenario, which must change nothing but what the clock reads.

use podvitals_analysis::{Analyze, Ledger};
use podvitals_model::observation::{Gap, GapReason, Question};
use podvitals_model::{Fact, Observation, PodHistory, Span, Time, Timeline};

use crate::stepped_clock::shift;
use crate::{Case, check_each};

/// What the control plane's clock does at a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ControlPlane {
    StepsToo,
    /// As the agent sees it, with no offset.
    Stays,
    /// As the hub sees it, once it has measured the offset.
    StaysAndIsMeasured,
}

pub(crate) fn history_of(case: &Case, observations: impl IntoIterator<Item = Observation>) -> PodHistory {
    let mut history = PodHistory::new(case.history.uid().clone());
    history.extend(observations);
    history
}

/// With every time from `at` on later by `by`.
pub(crate) fn shifted(observation: &Observation, at: Time, by: Span) -> Observation {
    let mut json = serde_json::to_value(observation).expect("an observation has a JSON form");
    shift(&mut json, at, by);
    let mut shifted: Observation = serde_json::from_value(json).expect("only times have changed");
    // The agent gives the end of an episode as its start and its length.
    if let (Fact::Throttled(new), Fact::Throttled(old)) = (&mut shifted.fact, &observation.fact) {
        new.end = old.end + (shifted.time - observation.time);
    }
    // The hub takes a question's time from the timeline, which a step has by then moved.
    if let (Fact::Lookup(new), Fact::Lookup(old)) = (&mut shifted.fact, &observation.fact)
        && let (Question::Peer(_, new), Question::Peer(_, old)) = (&mut new.question, &old.question)
    {
        *new = old.map(|time| time + (shifted.time - observation.time));
    }
    shifted
}

fn stepped(case: &Case, history: &PodHistory, at: Time, by: Span, control_plane: ControlPlane) -> PodHistory {
    let observations = history.observations().iter().map(|old| {
        let mut new = shifted(old, at, by);
        if control_plane == ControlPlane::StepsToo {
            return new;
        }
        if let (Fact::Status(new), Fact::Status(old)) = (&mut new.fact, &old.fact) {
            new.deletion = old.deletion;
        }
        if matches!(old.fact, Fact::Node(_) | Fact::Lookup(_)) && control_plane == ControlPlane::StaysAndIsMeasured {
            new.time = old.time;
        }
        new
    });
    let gap = Fact::Gap(Gap { forward: true, ..Gap::new(at, Some(at + by), GapReason::ClockStepped) });
    let offset = (control_plane == ControlPlane::StaysAndIsMeasured).then_some(Fact::ClockOffset(by));
    let notes = offset.into_iter().chain([gap]).map(|fact| Observation::of_pod(at + by, history.uid().clone(), fact));
    history_of(case, observations.chain(notes))
}

/// The answer of a node whose clock was that far ahead all along, and the control plane's with it.
pub(crate) fn never_stepped(case: &Case, by: Span) -> Timeline {
    let observations = case.history.observations().iter().map(|seen| shifted(seen, Time::default(), by));
    history_of(case, observations).timeline_with_last_words(case.as_of + by)
}

/// Only a pod that has a cgroup is told of a step.
pub(crate) fn moments(case: &Case) -> Vec<Time> {
    let on_node = case.history.observations().iter().skip_while(|seen| seen.container.is_none()).skip(1);
    on_node.step_by(case.history.observations().len().div_ceil(6)).map(|seen| seen.time).collect()
}

pub(crate) fn difference(mut got: Timeline, right: &Timeline) -> Option<String> {
    got.gaps.retain(|gap| !gap.forward && !gap.back);
    got.pod.clock_offset_seconds = None;
    let [got, right] = (got != *right).then(|| [&got, right].map(|timeline| format!("{timeline:#?}")))?;
    Some(format!("{:?}", got.lines().zip(right.lines()).find(|(got, right)| got != right)))
}

#[test]
fn a_step_forward_changes_no_part_of_the_answer() {
    use ControlPlane::{Stays, StaysAndIsMeasured, StepsToo};

    check_each(|case| {
        let mut faults = Vec::new();
        for (seconds, control_plane) in [(90.4, StepsToo), (20.0, Stays), (3600.0, Stays), (20.0, StaysAndIsMeasured)] {
            let by = Span::from(seconds);
            let right = never_stepped(case, by);
            let now = if control_plane == StaysAndIsMeasured { case.as_of } else { case.as_of + by };
            let mut differences = moments(case).into_iter().filter_map(|at| {
                difference(stepped(case, &case.history, at, by, control_plane).timeline_with_last_words(now), &right)
            });
            faults.extend(differences.next().map(|it| format!("by {by}, {control_plane:?}: {it}")));
        }
        faults
    });
}

#[test]
fn two_steps_forward_add_up() {
    let (first, second) = (Span::secs(600), Span::secs(7));
    check_each(|case| {
        let [early, .., late] = moments(case)[..] else { return Vec::new() };
        let once = stepped(case, &case.history, early, first, ControlPlane::StepsToo);
        let twice = stepped(case, &once, late + first + Span::nanos(1), second, ControlPlane::StepsToo);
        let got = twice.timeline_with_last_words(case.as_of + first + second);
        Vec::from_iter(difference(got, &never_stepped(case, first + second)))
    });
}

#[test]
fn nothing_is_counted_again_when_a_step_moves_the_history_or_one_back_undoes_that() {
    let by = Span::secs(90);
    check_each(|case| {
        if moments(case).is_empty() {
            return Vec::new();
        }
        let (at, mut ledger) = (case.as_of + Span::secs(120), Ledger::default());
        ledger.advance(&case.history.outline(at));
        let mut history = stepped(case, &case.history, at, by, ControlPlane::StepsToo);
        let ahead = history.outline(at + by);
        let back = Gap::new(at + Span::nanos(1), Some(at + by + Span::nanos(1)), GapReason::ClockStepped);
        history.insert(Observation::of_pod(back.start, history.uid().clone(), Fact::Gap(back)));
        let undone = history.outline(back.start);
        assert_eq!((ahead.pod.created, undone.pod.created), (undone.pod.created + by, case.timeline().pod.created));
        let again = ledger.advance(&ahead).into_iter().chain(ledger.advance(&undone));
        again.map(|settled| format!("counted again: {settled:?}")).take(1).collect()
    });
}
