mod metrics;
mod otlp;

use podvitals_analysis::Analyze;
use podvitals_cluster::PodUpdate;
use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Code, Span, Time};
use podvitals_store::{Limits, Position, Store};
use serde_json::json;

use super::report::Reporter;
use super::testing::{EPOCH, Life, Rig};
use super::tracker::Tracker;
use podvitals_telemetry::otlp::Exporter;

/// Long enough for anything to settle and for new series to show their values.
const A_WHILE: i64 = 150;

/// Ends the agent as `kill -9` would, and starts another on its store.
fn restart(rig: Rig, after: i64) -> Rig {
    Rig::start(rig.store, rig.now + Span::secs(after), &[], Exporter::default())
}

fn gaps(rig: &Rig, life: &Life) -> Vec<Gap> {
    rig.stored(&life.uid()).unwrap().gaps
}

#[test]
fn a_death_is_stored_at_once_then_counted_and_logged_once_and_leaves_memory() {
    let mut rig = Rig::new(&[]);
    let life = rig.play(Life::new(1, EPOCH).start().serve(60).run_out_of_memory());
    assert_eq!(rig.stored(&life.uid()).unwrap().findings[0].code, Code::OomLimit);
    rig.wait(A_WHILE);
    assert_eq!(rig.tracker.pods_in_memory(), 0);

    // This brings it back from the store.
    let life = rig.play(life.wait(2 * A_WHILE).remove());
    rig.wait(A_WHILE);
    assert!(rig.stored(&life.uid()).unwrap().pod.removed.is_some());
    assert_eq!((rig.tracker.pods_in_memory(), rig.store.unfinished().unwrap()), (0, vec![]));
    for counter in ["oom_kills_total", "container_ends_total", "findings_total"] {
        assert_eq!(rig.series(&[counter]), [1.0], "{counter}");
    }
    let [line] = &rig.log()[..] else { panic!("not one line") };
    assert_eq!([&line["code"], &line["pod"], &line["workload"], &line["level"]], ["oom_limit", "pod-1", "web", "WARN"]);
    assert!(line["evidence"][0].is_string());
}

#[test]
fn a_kill_at_any_moment_after_a_death_leaves_it_logged_once() {
    for killed_after in 0..12 {
        let mut first = Rig::new(&[]);
        let life = first.play(Life::new(1, EPOCH).start().serve(20).run_out_of_memory());
        first.wait(killed_after);
        let logged_before = first.log().len();
        let mut second = restart(first, 3);
        let life = second.play(life.listed_at(second.now));
        second.tell(PodUpdate::Listed([life.uid()].into()));
        second.wait(A_WHILE);
        assert_eq!(logged_before + second.log().len(), 1, "killed after {killed_after}s");
        // The kernel's event settles 5 s after the kill, and the status came 1 s after it.
        assert_eq!(second.sum(&["oom_kills_total"]), f64::from(killed_after + 1 < 5), "killed after {killed_after}s");
    }
}

#[test]
fn a_restart_shows_as_a_gap_and_notices_the_pods_that_went_meanwhile() {
    let mut rig = Rig::new(&[]);
    let mut lives = rig.play_all([1, 2].map(|n| Life::new(n, EPOCH).start().serve(60)).into());
    let killed = rig.now;
    let mut rig = restart(rig, 100);
    let (restarted, gone) = (rig.now, lives.remove(1));
    let stayed = rig.play(lives.remove(0).listed_at(restarted));
    rig.tell(PodUpdate::Listed([stayed.uid()].into()));
    rig.wait(A_WHILE);

    let [gap] = gaps(&rig, &stayed)[..] else { panic!("not one gap") };
    assert_eq!((gap.reason, gap.end), (GapReason::AgentDown, Some(restarted)));
    assert!((Span::ZERO..=Span::secs(5)).contains(&(killed - gap.start)));
    assert!(rig.stored(&stayed.uid()).unwrap().pod.removed.is_none());
    assert!(rig.stored(&gone.uid()).unwrap().pod.removed.is_some());
    assert_eq!(rig.series(&["podvitals_pods{"]), [1.0]);
    assert_eq!(rig.sum(&["stages_total", "starting"]) + rig.sum(&["execs_total"]), 0.0);
}

#[test]
fn a_new_agent_answers_for_old_deaths_and_does_not_count_them() {
    let now = EPOCH + Span::secs(3600);
    let mut rig = Rig::start(Store::in_memory().unwrap(), now, &[], Exporter::default());
    let life = rig.play(Life::new(1, EPOCH).start().run_out_of_memory().listed_at(now));
    rig.tell(PodUpdate::Listed([life.uid()].into()));
    rig.wait(A_WHILE);
    assert!(!rig.stored(&life.uid()).unwrap().findings.is_empty());
    assert_eq!((rig.series(&["workload=\"web\""]), rig.log()), (vec![], vec![]));
}

#[test]
fn kernel_events_wait_for_their_spec_but_not_for_ever() {
    let mut rig = Rig::new(&[]);
    let mut lives = rig.play_all([1, 2].map(|n| Life::new(n, EPOCH).start().unwatched()).into());
    assert!(rig.stored(&lives[0].uid()).is_none());
    let late = rig.play(lives.remove(0).listed_at(rig.now + Span::secs(60)));
    rig.wait(A_WHILE);
    assert_eq!(rig.stored(&late.uid()).unwrap().runs[0].programs, ["web"]);
    assert!(rig.stored(&lives[0].uid()).is_none());
    assert_eq!(rig.series(&["unknown_pod"]), [3.0]);
}

#[test]
fn an_excluded_namespace_leaves_no_trace() {
    let mut rig = Rig::new(&[]);
    let life = rig.play(Life::with(1, EPOCH, json!({"namespace": "private"})).start().run_out_of_memory().remove());
    rig.wait(3600);
    assert!(rig.stored(&life.uid()).is_none());
    assert_eq!((rig.series(&["private"]), rig.sum(&["events_dropped_total"]), rig.log()), (vec![], 0.0, vec![]));
}

#[test]
fn an_outage_is_a_gap_that_gets_closed_also_by_the_next_agent() {
    let mut rig = Rig::new(&[]);
    let life = rig.play(Life::new(1, EPOCH).start().serve(10));
    let open = |start: Time| Gap { start, end: None, reason: GapReason::WatchDown, collector: None };
    let first = open(rig.now);
    rig.tell(PodUpdate::Outage(first));
    assert_eq!((gaps(&rig, &life), rig.series(&["watch_up"])), (vec![first], vec![0.0]));
    rig.wait(300);
    let first = Gap { end: Some(rig.now), ..first };
    rig.tell(PodUpdate::Outage(first));
    assert_eq!((gaps(&rig, &life), rig.series(&["watch_up"])), (vec![first], vec![1.0]));

    rig.wait(60);
    rig.tell(PodUpdate::Outage(open(rig.now)));
    rig.wait(60);
    let mut rig = restart(rig, 10);
    rig.wait(1);
    assert_eq!(gaps(&rig, &life).iter().map(|gap| gap.end.is_some()).collect::<Vec<_>>(), [true; 3]);
}

#[test]
fn a_pod_that_ended_while_the_watch_was_silent_gets_the_gap() {
    let mut rig = Rig::new(&[]);
    let life = rig.play(Life::new(1, EPOCH).start().serve(10));
    let silence = Gap { start: rig.now, end: None, reason: GapReason::WatchDown, collector: None };
    let life = rig.play(life.stop().unwatched());
    rig.wait(105);
    rig.tell(PodUpdate::Outage(silence));
    assert_eq!(gaps(&rig, &life), [silence]);
}

#[test]
fn sums_are_counted_promptly_and_stored_rarely_and_at_shutdown() {
    let mut rig = Rig::new(&[]);
    let written = |rig: &Rig| rig.store.read_after(Position::default(), usize::MAX).unwrap().2.sequence;
    let life = rig.play(Life::new(1, EPOCH).start());
    let before = written(&rig);
    let life = rig.play(life.serve(3600));
    rig.wait(15);
    assert_eq!(rig.sum(&["execs_total", "probe"]), 361.0);
    // Doubling from 13 s to 10 minutes, then every 10 minutes.
    assert!((9..=13).contains(&(written(&rig) - before)), "{} writes", written(&rig) - before);

    let Rig { tracker, store, now, .. } = rig;
    tracker.stop(now);
    let stored = store.load(&life.uid()).unwrap().unwrap().timeline(now);
    assert_eq!(stored.runs[0].usage.as_ref().unwrap().commands[0].runs, 361);
}

#[test]
fn a_clock_stepped_back_does_not_hold_up_counting() {
    let mut rig = Rig::new(&[]);
    rig.play(Life::new(1, EPOCH).start().serve(60));
    rig.now = rig.now - Span::secs(3600);
    rig.play(Life::new(2, rig.now).start().run_out_of_memory());
    rig.wait(A_WHILE);
    assert_eq!(rig.series(&["oom_kills_total"]), [1.0]);
    assert!(rig.now - rig.store.last_heartbeat().unwrap().unwrap() >= Span::ZERO);
}

#[test]
fn a_panic_over_one_pod_costs_that_pod_alone() {
    struct Panics;
    impl std::io::Write for Panics {
        fn write(&mut self, _: &[u8]) -> std::io::Result<usize> {
            panic!("as a faulty rule would")
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut rig = Rig::new(&[]);
    let reporter = Reporter { metrics: rig.metrics.clone(), exporter: Exporter::default(), log: Box::new(Panics) };
    rig.tracker = Tracker::new(rig.store.clone(), reporter, Vec::new(), EPOCH);
    let (faulty, healthy) = (Life::new(1, EPOCH).start().run_out_of_memory(), Life::new(2, EPOCH).start().serve(60));
    rig.play_all(vec![faulty.wait(30).remove(), healthy.stop()]);
    rig.wait(A_WHILE);
    assert_eq!(rig.series(&["internal_error"]), [1.0]);
    assert_eq!(rig.series(&["container_ends_total", "deletion"]), [1.0]);
}

#[test]
fn a_pod_that_lives_through_a_step_of_the_clock_gets_its_verdict() {
    for step in [600, -30, -600] {
        let mut rig = Rig::new(&[]);
        let life = rig.play(Life::new(1, EPOCH).start().serve(60));
        rig.now = rig.now + Span::secs(step);
        let life = rig.play(life.wait(step).serve(10).run_out_of_memory().remove());
        let timeline = rig.stored(&life.uid()).unwrap();
        assert_eq!(Vec::from_iter(timeline.findings.iter().map(|found| found.code)), [Code::OomLimit], "{step}s");
        // A run cannot end before it began, so its count waits until the clock has caught up.
        rig.wait(A_WHILE + step.abs());
        assert_eq!(rig.series(&["container_ends_total"]), [1.0], "{step}s");
        assert_eq!(rig.tracker.pods_in_memory(), 0, "{step}s");
    }
}

#[test]
fn live_pods_outlast_retention_and_finished_ones_do_not() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), Limits { age: Span::secs(600), ..Limits::AGENT }).unwrap();
    let mut rig = Rig::start(store, EPOCH, &[], Exporter::default());
    let lives = rig.play_all(vec![Life::new(1, EPOCH).start().serve(900), Life::new(2, EPOCH).start().stop()]);
    assert_eq!(lives.iter().map(|life| rig.stored(&life.uid()).is_some()).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_new_pod_learns_how_long_its_workload_usually_takes() {
    let mut rig = Rig::new(&[]);
    rig.play_all((1..=3).map(|n| Life::new(n, EPOCH).start().serve(10)).collect());
    let life = rig.play(Life::new(4, rig.now));
    let history = rig.store.load(&life.uid()).unwrap().unwrap();
    assert!(history.observations().iter().any(|seen| seen.fact == podvitals_model::Fact::UsualStart(Span::secs(4))));
}
