//! The node's clock is stepped back under the agent.

use podvitals_model::Timeline;

use super::*;

/// What of an answer does not depend on what the clock reads: each time is counted from the pod's creation.
fn story(timeline: &Timeline) -> String {
    let age = |time: Time| time - timeline.pod.created;
    let stages: Vec<_> = timeline.stages.iter().map(|it| (it.stage, age(it.start), it.end.map(age))).collect();
    let runs: Vec<_> = timeline.runs.iter().map(|it| (it.trigger, it.ending, it.end.map(age))).collect();
    let cpu: Vec<_> = timeline.runs.iter().map(|it| it.usage.as_ref().map(|usage| age(usage.sampled))).collect();
    let findings: Vec<_> = timeline.findings.iter().map(|it| (&it.summary, age(it.time))).collect();
    format!("{stages:?} {runs:?} {cpu:?} {findings:?} {:?} {}", timeline.assessment.gaps, age(timeline.as_of))
}

fn step_back(agent: &mut TestAgent, pod: PodScript, seconds: i64) -> PodScript {
    if seconds > 0 {
        agent.step_back(Span::secs(seconds));
    }
    pod.step_back(Span::secs(seconds))
}

#[test]
fn a_death_or_a_stop_after_two_steps_back_is_told_and_counted_as_with_none() {
    for end in [PodScript::run_out_of_memory, PodScript::stop] {
        let play = |seconds| {
            let mut agent = TestAgent::new(&[]);
            let mut pod = agent.play(PodScript::new(1, EPOCH).start().serve(60));
            for _ in 0..2 {
                pod = step_back(&mut agent, pod, seconds);
                pod = agent.play(pod.serve(20));
            }
            let pod = agent.play(end(pod));
            agent.wait(A_WHILE);
            assert_eq!((agent.series(&["container_ends_total"]), agent.tracker.pods_in_memory()), (vec![1.0], 0));
            let counts = ["oom_kills_total", "findings_total", "execs_total", "seconds_sum"].map(|it| agent.sum(&[it]));
            (story(&agent.stored(&pod.uid()).unwrap()), counts, agent.log().len())
        };
        for seconds in [5, 45, 3600] {
            assert_eq!(play(seconds), play(0), "by {seconds}s");
        }
    }
}

#[test]
fn an_agent_that_starts_after_a_step_back_carries_on_with_the_same_times() {
    let play = |seconds| {
        let mut first = TestAgent::new(&[]);
        let pod = first.play(PodScript::new(1, EPOCH).start().serve(60));
        let pod = step_back(&mut first, pod, seconds);
        let mut second = restart(first, 3);
        let pod = second.play(pod.seen_by_a_new_source().listed_at(second.now));
        second.deliver(PodUpdate::Listed([pod.uid()].into()));
        let pod = second.play(pod.serve(20).run_out_of_memory());
        second.wait(A_WHILE);
        (story(&second.stored(&pod.uid()).unwrap()), second.series(&["oom_kills_total"]), second.log().len())
    };
    assert_eq!([play(45), play(3600)], [play(0), play(0)]);
}

#[test]
fn a_pod_that_had_left_memory_learns_of_the_step_when_it_is_next_heard_of() {
    let play = |seconds| {
        let mut agent = TestAgent::new(&[]);
        let pod = agent.play(PodScript::new(1, EPOCH).start().serve(60).run_out_of_memory());
        agent.wait(A_WHILE);
        assert_eq!(agent.tracker.pods_in_memory(), 0);
        let pod = step_back(&mut agent, pod, seconds);
        let pod = agent.play(pod.wait(2 * A_WHILE).remove());
        agent.wait(A_WHILE);
        let timeline = agent.stored(&pod.uid()).unwrap();
        (story(&timeline), timeline.pod.removed.map(|time| timeline.as_of - time), agent.log().len())
    };
    assert_eq!(play(3600), play(0));
}

#[test]
fn an_outage_across_a_step_back_is_closed_with_its_true_length() {
    let mut agent = TestAgent::new(&[]);
    let pod = agent.play(PodScript::new(1, EPOCH).start().serve(60));
    let down = Gap::new(agent.now, None, GapReason::WatchDown);
    agent.deliver(PodUpdate::Outage(down));
    agent.step_back(Span::secs(600));
    agent.wait(30);
    agent.deliver(PodUpdate::Outage(Gap { end: Some(agent.now), ..down }));
    let outages: Vec<_> = gaps(&agent, &pod).into_iter().filter(|gap| !gap.back).collect();
    assert_eq!(outages, [Gap::new(agent.now - Span::secs(30), Some(agent.now), GapReason::WatchDown)]);
}

#[test]
fn a_step_back_while_no_agent_ran_is_a_gap_of_unknown_size() {
    let mut agent = TestAgent::new(&[]);
    let pod = agent.play(PodScript::new(1, EPOCH).start().serve(60));
    let mut agent = restart(agent, -30);
    agent.wait(0);
    let doubts = agent.stored(&pod.uid()).unwrap().assessment.gaps;
    assert!(doubts.iter().any(|gap| gap.reason == GapReason::ClockStepped && !gap.back), "{doubts:?}");
}
