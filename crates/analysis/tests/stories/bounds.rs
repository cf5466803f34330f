use podvitals_analysis::Analyze;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

#[test]
fn a_month_of_crashes_keeps_its_first_and_latest_runs_and_counts_the_rest() {
    const RUNS: u32 = 30 * 24 * 12;
    let mut pod = Story::new(spec([container("app")]));
    let mut largest = 0;
    for run in 0..RUNS {
        pod.at(f64::from(run) * 300.0 + 1.0).start("app", "job").exit(3).trace(Fact::Released);
        if run % 8 == 7 {
            pod.history.compact();
        }
        largest = largest.max(pod.history.observations().len());
    }
    let timeline = pod.timeline();
    let attempts: Vec<_> = timeline.runs.iter().map(|run| run.attempt).collect();
    assert!(largest < 400, "{largest} observations");
    assert_eq!((&attempts[..3], attempts.last()), (&[0, 1, 2][..], Some(&(RUNS - 1))));
    assert_eq!(timeline.elided[0].endings[&Ending::Exited] + attempts.len() as u32, RUNS);
    assert!(pod.words(Code::CrashLoop).starts_with(&format!("app ended {RUNS} times in a row")));
    assert_eq!(timeline.gaps, []);
}

#[test]
fn elided_runs_that_arrive_again_are_not_counted_again() {
    let mut pod = Story::new(spec([container("app")]));
    for run in 0..100 {
        pod.at(f64::from(run) * 300.0 + 1.0).start("app", "job").exit(3);
    }
    let everything = pod.history.observations().to_vec();
    assert!(pod.history.compact());
    let (compacted, answer) = (pod.history.clone(), pod.timeline());
    pod.history.extend(everything);
    assert_eq!(pod.timeline(), answer);
    assert!(pod.history.compact());
    assert_eq!(pod.history, compacted);
}

#[test]
fn a_flood_leaves_a_gap_and_does_not_push_out_the_verdict() {
    let mut pod = Story::running(container("app"), "sh");
    pod.at(100.0).delete(30).stop_signal(SignalResult::Dropped);
    for flap in 0..2000 {
        let child = pod.child("noise");
        pod.send((Origin::Container, "sh"), Signal::HUP, &child, SignalResult::Default).report_running(flap % 2 == 0);
    }
    pod.at(130.0).deadline_kill().history.compact();
    assert!(pod.history.observations().len() < 256);
    assert_eq!(pod.timeline().gaps.iter().map(|gap| gap.reason).collect::<Vec<_>>(), [GapReason::Trimmed]);
    assert_eq!(pod.alarms(), [Code::StopSignalIgnored]);
}
