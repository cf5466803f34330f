use podvitals_model::observation::{Answer, Lookup, LookupFailure, NodeChange, Peer, Question};
use podvitals_model::{PodUid, recording};

use super::*;

fn at(seconds: i64) -> Time {
    Time::default() + Span::secs(seconds)
}

fn gap(start: i64, end: i64, reason: GapReason) -> Fact {
    Fact::Gap(Gap { forward: reason == GapReason::ClockStepped, ..Gap::new(at(start), Some(at(end)), reason) })
}

/// Where a fact ends up in a history that also has `others` and a step from 1000 to 1090.
fn moved((time, fact): (i64, Fact), others: &[(i64, Fact)]) -> (Time, Fact) {
    let observe = |(time, fact)| Observation::of_pod(at(time), PodUid::default(), fact);
    let mut history = PodHistory::new(PodUid::default());
    history.extend(others.iter().cloned().chain([(1090, gap(1000, 1090, GapReason::ClockStepped))]).map(observe));
    let moved = Mover::new(&Steps::of(&history), &history, Time::MAX).moved(&observe((time, fact)));
    (moved.time, moved.fact)
}

#[test]
fn a_later_agent_dates_a_process_by_the_new_clock() {
    let recorded = recording::read(include_str!("../../../../tests/recordings/oom-at-limit.jsonl")).unwrap();
    let exit = |started| {
        let mut facts = recorded.pods[0].observations().iter().map(|seen| seen.fact.clone());
        let mut exit = facts.find_map(|fact| if let Fact::Exit(exit) = fact { Some(exit) } else { None }).unwrap();
        exit.process.started = at(started);
        Fact::Exit(exit)
    };
    let restart = [(1200, gap(1200, 1210, GapReason::AgentDown))];
    assert_eq!(moved((1100, exit(10)), &restart), (at(1100), exit(100)));
    assert_eq!(moved((1300, exit(100)), &restart), (at(1300), exit(100)));
}

#[test]
fn the_hubs_times_move_only_by_the_steps_that_its_offset_does_not_cover() {
    let (before, after) = ([(20, Fact::ClockOffset(Span::secs(5)))], [(1100, Fact::ClockOffset(Span::secs(90)))]);
    let lost = |time, offset: &[_]| moved((time, Fact::Node(NodeChange::Lost)), offset).0;
    assert_eq!([lost(500, &[]), lost(500, &before), lost(500, &after)], [at(590), at(590), at(500)]);
    let outage = |offset: &[_]| moved((100, gap(100, 600, GapReason::HubDown)), offset).1;
    assert_eq!(
        [outage(&before), outage(&after)],
        [gap(190, 690, GapReason::HubDown), gap(100, 600, GapReason::HubDown)]
    );
}

#[test]
fn a_question_that_was_asked_after_the_step_names_a_time_that_has_already_moved() {
    let about = |time| {
        let question = Question::Peer(Peer::Host("db".into()), Some(at(time)));
        Fact::Lookup(Box::new(Lookup { question, answer: Answer::Failed(LookupFailure::Slow) }))
    };
    let offset = [(1100, Fact::ClockOffset(Span::secs(90)))];
    assert_eq!(moved((990, about(800)), &offset).1, about(890));
    assert_eq!(moved((1010, about(890)), &offset).1, about(890));
    assert_eq!(moved((1100, about(890)), &[]).1, about(890));
}
