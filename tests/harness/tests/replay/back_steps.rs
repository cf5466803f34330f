//! The node's clock jumps back in the middle of each scenario, which must change nothing but what the clock reads.

use std::cell::Cell;

use podvitals_analysis::{Analyze, Ledger};
use podvitals_model::observation::{Collector, Gap, GapReason};
use podvitals_model::{Fact, Observation, PodHistory, Span, Time, Timeline};

use crate::forward_steps::ControlPlane::{self, Stays, StaysAndIsMeasured, StepsToo};
use crate::forward_steps::{difference, history_of, moments, never_stepped, shifted};
use crate::{Case, check_each};

/// From an observation to the hub's review of it.
const REVIEW: Span = Span::millis(500);

/// As it is stored if the clock goes back by each length at each time. The agent's own times go on as they were.
fn as_stored(old: &Observation, steps: &[(Time, Span)], control_plane: ControlPlane) -> Observation {
    let is_reported = matches!(old.fact, Fact::Status(_) | Fact::Container(_) | Fact::LastWords(_));
    if !is_reported && !old.fact.needs_era() {
        return old.clone();
    }
    // Each reading is moved once, by all the steps before it.
    let far = Span::secs(1_000_000);
    let ahead = steps.iter().rev().fold(old.clone(), |seen, (at, by)| shifted(&seen, *at, far - *by));
    let undo = |seen: Observation, _| shifted(&seen, steps[0].0 + far * 0.5, Span::ZERO - far);
    let mut new = steps.iter().fold(ahead, undo);
    if let (Fact::Status(new), Fact::Status(old), Stays | StaysAndIsMeasured) =
        (&mut new.fact, &old.fact, control_plane)
    {
        new.deletion = old.deletion;
    }
    let is_on_hubs_clock = matches!(old.fact, Fact::Node(_) | Fact::Lookup(_)) && control_plane == StaysAndIsMeasured;
    if is_reported || is_on_hubs_clock {
        new.time = old.time;
    }
    new
}

/// What the hub has stored in the end, having reviewed the pod after each step and each later fact of its own.
fn stepped(case: &Case, steps: &[(Time, Span)], control_plane: ControlPlane) -> PodHistory {
    let behind = |now: Time| steps.iter().filter(|(at, _)| *at <= now).map(|(_, by)| *by).sum::<Span>();
    let note = |time, fact| Observation::of_pod(time, case.history.uid().clone(), fact);
    let mut arrivals = Vec::new();
    for &(at, by) in steps {
        let offset = note(at - behind(at), Fact::ClockOffset(Span::ZERO - behind(at)));
        arrivals.extend((control_plane == StaysAndIsMeasured).then_some((at, offset)));
        arrivals.push((
            at,
            note(at, Fact::Gap(Gap { back: true, ..Gap::new(at - by, Some(at), GapReason::ClockStepped) })),
        ));
    }
    arrivals.extend(case.history.observations().iter().map(|old| (old.time, as_stored(old, steps, control_plane))));
    arrivals.sort_by_key(|(time, _)| *time);
    let mut history = history_of(case, []);
    for (time, observation) in arrivals {
        let is_step = matches!(observation.fact, Fact::Gap(Gap { back: true, .. }));
        let is_reviewed = is_step || observation.fact.needs_era();
        history.insert(observation);
        if is_reviewed {
            history.note_eras(hubs_time(time, behind(time), control_plane) + REVIEW);
        }
    }
    history
}

fn hubs_time(time: Time, behind: Span, control_plane: ControlPlane) -> Time {
    if control_plane == StaysAndIsMeasured { time } else { time - behind }
}

/// The API server rounds a deletion's time up, so a status can name a moment after its own. No step is put between.
fn places(case: &Case) -> Vec<Time> {
    let foresees = |seen: &Observation, at: Time| {
        seen.time < at
            && matches!(&seen.fact, Fact::Status(status) if status.deletion.is_some_and(|it| it.requested >= at))
    };
    let mut places = moments(case);
    places.retain(|at| !case.history.observations().iter().any(|seen| foresees(seen, *at)));
    places
}

fn doubts(timeline: &Timeline) -> usize {
    timeline.gaps.iter().filter(|gap| gap.reason == GapReason::ClockStepped && !gap.back).count()
}

/// An answer that owns up to a doubt may lack something, but has no finding and no run that is not so.
fn fault(got: Timeline, right: &Timeline) -> Option<String> {
    if doubts(&got) == 0 {
        return difference(got, right);
    }
    let lives = |timeline: &Timeline| timeline.runs.iter().map(|run| (run.start, run.end)).collect::<Vec<_>>();
    if lives(&got) != lives(right) && got.gaps.iter().all(|gap| gap.collector != Some(Collector::PodWatch)) {
        return Some("an undated Event moves a run".into());
    }
    let is_right = |id: &String| right.findings.iter().any(|right| right.id == *id);
    got.findings.iter().find(|finding| !is_right(&finding.id)).map(|finding| format!("a doubt brings {}", finding.id))
}

#[test]
fn a_step_back_changes_no_part_of_the_answer() {
    let (answers, doubted) = (Cell::new(0), Cell::new(0));
    check_each(|case| {
        let mut faults = Vec::new();
        for (seconds, control_plane) in [(90.4, StepsToo), (7.0, StepsToo), (3600.0, Stays), (20.0, StaysAndIsMeasured)]
        {
            let by = Span::from(seconds);
            let right = never_stepped(case, Span::ZERO - by);
            let mut differences = places(case).into_iter().filter_map(|at| {
                let now = hubs_time(case.as_of, by, control_plane);
                let got = stepped(case, &[(at, by)], control_plane).timeline_with_last_words(now);
                answers.set(answers.get() + 1);
                doubted.set(doubted.get() + usize::from(doubts(&got) > 0));
                assert!(doubts(&got) == 0 || by < Span::secs(60), "{} has a doubt", case.scenario.name);
                Some((at, fault(got, &right)?))
            });
            faults.extend(differences.next().map(|(at, it)| format!("by {by} at {at}, {control_plane:?}: {it}")));
        }
        faults
    });
    // The steps are put right beside observations, where a short one is most likely to repeat an Event's time.
    let (answers, doubted) = (answers.get(), doubted.get());
    assert!(doubted > 0 && doubted * 7 < answers, "{doubted} of {answers} answers have a doubt");
}

#[test]
fn two_steps_back_add_up() {
    let (first, second) = (Span::secs(600), Span::secs(45));
    check_each(|case| {
        let [early, .., late] = places(case)[..] else { return Vec::new() };
        let history = stepped(case, &[(early, first), (late, second)], StepsToo);
        let got = history.timeline_with_last_words(case.as_of - first - second);
        Vec::from_iter(fault(got, &never_stepped(case, Span::ZERO - first - second)))
    });
}

#[test]
fn nothing_is_counted_again_after_a_step_back_and_the_past_can_still_be_asked_for() {
    let by = Span::secs(3600);
    check_each(|case| {
        let Some(&past) = places(case).last() else { return Vec::new() };
        let (at, mut ledger) = (case.as_of + Span::secs(120), Ledger::default());
        ledger.advance(&case.history.outline(at));
        let history = stepped(case, &[(at, by)], StepsToo);
        let after = history.outline(at - by);
        let mut faults: Vec<_> = ledger.advance(&after).iter().map(|it| format!("counted again: {it:?}")).collect();

        let ids = |history: &PodHistory, until| {
            Some(history.as_of(until)?.outline(until).findings.into_iter().map(|it| it.id).collect::<Vec<_>>())
        };
        let (got, right) = (ids(&history, past - by), ids(&case.history, past));
        faults.extend((got != right).then(|| format!("the past has {got:?}, not {right:?}")));
        faults
    });
}
