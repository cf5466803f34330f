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
fn steps_in_both_directions_add_up_and_compaction_keeps_them() {
    let mut pod = Story::running(container("app"), "sh");
    let start = pod.first_run("app").start;
    step_forward(&mut pod, 100.0, 90.0);
    let back = Gap { back: true, ..Gap::new(time(-400.0), Some(time(200.0)), GapReason::ClockStepped) };
    pod.at(200.0).see(Fact::Gap(back));
    assert_eq!((pod.first_run("app").start, pod.timeline().assessment.gaps), (start - Span::secs(510), vec![]));

    // The step is among the gaps in the middle, which are dropped.
    for second in (0..30).chain(300..600).map(f64::from) {
        pod.at(second).gap(GapReason::WatchDown, second, Some(second));
    }
    assert!(pod.history.compact());
    assert_eq!(pod.history.eras().ahead(), Span::secs(600));
    let trimmed = pod.history.gaps().find(|gap| gap.reason == GapReason::Trimmed).unwrap();
    assert!(trimmed.overlaps(time(20.0), time(20.0)) && trimmed.overlaps(time(500.0), time(500.0)), "{trimmed:?}");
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

/// The node was 90 s ahead of the API server when the pod came, and so was the hub.
#[test]
fn a_step_back_to_the_api_servers_time_leaves_its_times_alone_and_any_other_does_not() {
    let mut recorded = recording::read(include_str!("../recordings/clock-corrected.jsonl")).unwrap();
    let (history, now) = (&mut recorded.pods[0], recorded.as_of);
    let (created, timeline) = (history.spec().unwrap().created, history.timeline(now));
    assert_eq!(timeline.pod.created, created);
    assert_eq!(Vec::from_iter(timeline.findings.iter().map(|finding| finding.code)), [Code::StopSignalIgnored]);
    let (run, deleted) = (&timeline.runs[0], timeline.pod.deleted.unwrap());
    assert!(run.start - created < Span::secs(30) && (run.start..run.end.unwrap()).contains(&deleted), "{timeline:?}");

    let step = *history.gaps().next().unwrap();
    let longer = Gap { start: step.start - Span::secs(600), ..step };
    history.retain(|seen| !matches!(seen.fact, Fact::Gap(_)));
    history.insert(Observation::of_pod(step.end.unwrap(), history.uid().clone(), Fact::Gap(longer)));
    assert_eq!(history.timeline(now).pod.created, created - (step.end.unwrap() - longer.start));
}
