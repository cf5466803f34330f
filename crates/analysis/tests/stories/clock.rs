//! Steps of the clock in histories that no recording has.

use podvitals_analysis::Analyze;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

fn step_forward(pod: &mut Story, from: f64, by: f64) {
    let gap = Gap::new(time(from), Some(time(from + by)), GapReason::ClockStepped);
    pod.at(from + by).see(Fact::Gap(Gap { forward: true, ..gap }));
}

#[test]
fn compaction_before_and_after_steps_forward_changes_no_count_and_no_duration() {
    let play = |by: f64| {
        let (mut pod, mut ahead) = (Story::new(spec([container("app")])), 0.0);
        for run in 0..200 {
            let start = f64::from(run) * 300.0 + 1.0;
            pod.at(start + ahead).start("app", "job");
            match [20, 90, 195].contains(&run) {
                true if by > 0.0 => {
                    step_forward(&mut pod, start + ahead + 2.0, by);
                    ahead += by;
                }
                // With as many observations, the cuts come at the same runs.
                true => _ = pod.gap(GapReason::WatchDown, start + 2.0, Some(start + 2.0)),
                false => {}
            }
            pod.at(start + ahead + 5.0).exit(3).trace(Fact::Released);
            pod.history.compact();
        }
        let timeline = pod.timeline();
        let age = |time: Time| timeline.as_of - time;
        let runs: Vec<_> = timeline.runs.iter().map(|run| (run.attempt, age(run.start), run.end.map(age))).collect();
        let findings: Vec<_> = timeline.findings.iter().map(|it| (it.code, it.count, age(it.time))).collect();
        let elided = &timeline.elided[0];
        (runs, findings, (age(elided.start), age(elided.end), elided.endings.clone()))
    };
    assert_eq!(play(7200.0), play(0.0));
}

#[test]
fn a_step_forward_leaves_no_doubt_and_one_of_unknown_direction_does() {
    let mut pod = Story::running(container("app"), "sh");
    let start = pod.first_run("app").start;
    step_forward(&mut pod, 100.0, 90.0);
    assert_eq!(pod.first_run("app").start, start + Span::secs(90));
    assert_eq!((pod.timeline().gaps.len(), pod.timeline().assessment.gaps.len()), (1, 0));

    pod.at(400.0).gap(GapReason::ClockStepped, 300.0, Some(390.0));
    assert_eq!(pod.first_run("app").start, start);
    assert_eq!((pod.timeline().gaps.len(), pod.timeline().assessment.gaps.len()), (2, 1));
}
