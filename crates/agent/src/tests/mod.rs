mod clock;
mod metrics;
mod otlp;
mod recorder;

use podvitals_analysis::Analyze;
use podvitals_cluster::PodUpdate;
use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Code, Span, Time};
use podvitals_store::{Limits, Position, Store};
use serde_json::json;

use super::last_words::Logs;
use super::recorder::Recorder;
use super::report::Reporter;
use super::testing::{EPOCH, PodScript, TestAgent};
use super::tracker::{MAX_PODS, Tracker};
use podvitals_telemetry::otlp::Exporter;

/// Long enough for anything to settle and for new series to show their values.
const A_WHILE: i64 = 150;

/// Ends the agent as `kill -9` would, and starts another on its store.
fn restart(agent: TestAgent, after: i64) -> TestAgent {
    TestAgent::start(agent.store, agent.now + Span::secs(after), &[], Exporter::default())
}

fn gaps(agent: &TestAgent, pod: &PodScript) -> Vec<Gap> {
    agent.stored(&pod.uid()).unwrap().gaps
}

#[test]
fn a_death_is_stored_at_once_then_counted_and_logged_once_and_leaves_memory() {
    let mut agent = TestAgent::new(&[]);
    let pod = agent.play(PodScript::new(1, EPOCH).start().serve(60).run_out_of_memory());
    assert_eq!(agent.stored(&pod.uid()).unwrap().findings[0].code, Code::OomLimit);
    agent.wait(A_WHILE);
    assert_eq!(agent.tracker.pods_in_memory(), 0);

    // This brings it back from the store.
    let pod = agent.play(pod.wait(2 * A_WHILE).remove());
    agent.wait(A_WHILE);
    assert!(agent.stored(&pod.uid()).unwrap().pod.removed.is_some());
    assert_eq!((agent.tracker.pods_in_memory(), agent.store.unfinished().unwrap()), (0, vec![]));
    for counter in ["oom_kills_total", "container_ends_total", "findings_total"] {
        assert_eq!(agent.series(&[counter]), [1.0], "{counter}");
    }
    let [line] = &agent.log()[..] else { panic!("not one line") };
    assert_eq!([&line["code"], &line["pod"], &line["workload"], &line["level"]], ["oom_limit", "pod-1", "web", "WARN"]);
    assert!(line["evidence"][0].is_string());
}

#[test]
fn a_kill_at_any_moment_after_a_death_leaves_it_logged_once() {
    for killed_after in 0..12 {
        let mut first = TestAgent::new(&[]);
        let pod = first.play(PodScript::new(1, EPOCH).start().serve(20).run_out_of_memory());
        first.wait(killed_after);
        let logged_before = first.log().len();
        let mut second = restart(first, 3);
        let pod = second.play(pod.listed_at(second.now));
        second.deliver(PodUpdate::Listed([pod.uid()].into()));
        second.wait(A_WHILE);
        assert_eq!(logged_before + second.log().len(), 1, "killed after {killed_after}s");
        // The kernel's event settles 5 s after the kill, and the status came 1 s after it.
        assert_eq!(second.sum(&["oom_kills_total"]), f64::from(killed_after + 1 < 5), "killed after {killed_after}s");
    }
}

#[test]
fn a_restart_shows_as_a_gap_and_notices_the_pods_that_went_meanwhile() {
    let mut agent = TestAgent::new(&[]);
    let mut pods = agent.play_all([1, 2].map(|n| PodScript::new(n, EPOCH).start().serve(60)).into());
    let killed = agent.now;
    let mut agent = restart(agent, 100);
    let (restarted, gone) = (agent.now, pods.remove(1));
    let stayed = agent.play(pods.remove(0).listed_at(restarted));
    agent.deliver(PodUpdate::Listed([stayed.uid()].into()));
    agent.wait(A_WHILE);

    let [gap] = gaps(&agent, &stayed)[..] else { panic!("not one gap") };
    assert_eq!((gap.reason, gap.end), (GapReason::AgentDown, Some(restarted)));
    assert!((Span::ZERO..=Span::secs(5)).contains(&(killed - gap.start)));
    assert!(agent.stored(&stayed.uid()).unwrap().pod.removed.is_none());
    assert!(agent.stored(&gone.uid()).unwrap().pod.removed.is_some());
    assert_eq!(agent.series(&["podvitals_pods{"]), [1.0]);
    assert_eq!(agent.sum(&["stages_total", "starting"]) + agent.sum(&["execs_total"]), 0.0);
}

#[test]
fn the_heartbeat_slows_only_while_every_pod_is_at_rest() {
    let oldest_in_a_minute = |agent: &mut TestAgent| {
        let age = |_| {
            agent.wait(1);
            agent.now - agent.store.last_heartbeat().unwrap().unwrap()
        };
        (0..60).map(age).max().unwrap()
    };
    let mut agent = TestAgent::new(&[]);
    agent.play(PodScript::new(1, EPOCH).start().serve(60));
    assert!((Span::secs(25)..=Span::secs(30)).contains(&oldest_in_a_minute(&mut agent)));
    agent.play(PodScript::new(2, agent.now));
    assert!(oldest_in_a_minute(&mut agent) <= Span::secs(5));
}

#[test]
fn what_ended_in_a_long_absence_is_counted_once() {
    let mut first = TestAgent::new(&[]);
    let earlier = first.play(PodScript::new(1, EPOCH).start().run_out_of_memory());
    let known = first.play(PodScript::new(2, first.now).start().serve(200));
    let unknown = PodScript::new(3, first.now + Span::secs(60)).start().serve(20);
    let mut pods = vec![earlier, known.wait(100).run_out_of_memory(), unknown.run_out_of_memory()];
    let mut agent = first;
    for (absence, expected) in [(7200, 2), (30, 0), (7200, 0)] {
        agent = restart(agent, absence);
        let now = agent.now;
        pods = agent.play_all(pods.into_iter().map(|pod| pod.listed_at(now)).collect());
        agent.deliver(PodUpdate::Listed(pods.iter().map(PodScript::uid).collect()));
        agent.wait(A_WHILE);
        assert_eq!((agent.log().len(), agent.sum(&["container_ends_total"])), (expected, expected as f64));
    }
}

#[test]
fn what_ended_in_a_long_outage_of_the_watch_is_counted() {
    let mut agent = TestAgent::new(&[]);
    agent.wait(60);
    let outage = Gap::new(agent.now, None, GapReason::WatchDown);
    agent.deliver(PodUpdate::Outage(outage));
    let pod = PodScript::new(1, agent.now + Span::secs(60)).start().run_out_of_memory();
    agent.wait(7200);
    agent.play(pod.listed_at(agent.now));
    agent.deliver(PodUpdate::Outage(Gap { end: Some(agent.now), ..outage }));
    agent.wait(A_WHILE);
    assert_eq!((agent.log().len(), agent.sum(&["container_ends_total"])), (1, 1.0));
}

#[test]
fn a_new_agent_answers_for_old_deaths_and_does_not_count_them() {
    let now = EPOCH + Span::secs(3600);
    let mut agent = TestAgent::start(Store::in_memory().unwrap(), now, &[], Exporter::default());
    let pod = agent.play(PodScript::new(1, EPOCH).start().run_out_of_memory().listed_at(now));
    agent.deliver(PodUpdate::Listed([pod.uid()].into()));
    agent.wait(A_WHILE);
    assert!(!agent.stored(&pod.uid()).unwrap().findings.is_empty());
    assert_eq!((agent.series(&["workload=\"web\""]), agent.log()), (vec![], vec![]));
}

#[test]
fn a_rejection_counts_only_if_no_agent_can_have_counted_it_and_it_is_recent() {
    let mut first = TestAgent::new(&[]);
    first.wait(600);
    let (killed, mut agent) = (first.now, restart(first, 100));
    let rejected = |n, time| PodScript::new(n, time).reject().listed_at(agent.now);
    let pods = vec![rejected(1, killed - Span::secs(60)), rejected(2, killed + Span::secs(50))];
    let pods = agent.play_all(pods);
    agent.deliver(PodUpdate::Listed(pods.iter().map(PodScript::uid).collect()));
    agent.play(PodScript::new(3, agent.now).reject());
    agent.wait(A_WHILE);
    assert_eq!(agent.stored(&pods[0].uid()).unwrap().findings[0].code, Code::AdmissionRejected);
    let mut logged: Vec<_> = agent.log().iter().map(|line| line["pod"].as_str().unwrap().to_owned()).collect();
    logged.sort();
    assert_eq!((logged, agent.sum(&["findings_total"])), (vec!["pod-2".to_owned(), "pod-3".to_owned()], 2.0));
}

#[test]
fn a_pod_that_came_past_the_cap_is_asked_for_once_there_is_room() {
    let mut agent = TestAgent::new(&[]);
    let mut pods = agent.play_all((0..=MAX_PODS).map(|n| PodScript::new(n, EPOCH)).collect());
    let (last, redelivery) = (pods.pop().unwrap(), agent.tracker.redelivery());
    assert!(agent.stored(&last.uid()).is_none() && redelivery.wanted().is_empty());
    agent.play(pods.remove(0).reject());
    agent.wait(6);
    assert_eq!(*redelivery.wanted(), [last.uid()].into());
    let last = agent.play(last.listed_at(agent.now));
    assert_eq!(gaps(&agent, &last), [Gap::new(EPOCH, Some(agent.now), GapReason::RecordsLost)]);
}

#[test]
fn kernel_events_wait_for_their_spec_but_not_for_ever() {
    let mut agent = TestAgent::new(&[]);
    let mut pods = agent.play_all([1, 2].map(|n| PodScript::new(n, EPOCH).start().unwatched()).into());
    assert!(agent.stored(&pods[0].uid()).is_none());
    let late = agent.play(pods.remove(0).listed_at(agent.now + Span::secs(60)));
    agent.wait(A_WHILE);
    assert_eq!(agent.stored(&late.uid()).unwrap().runs[0].programs, ["web"]);
    assert!(agent.stored(&pods[0].uid()).is_none());
    assert_eq!(agent.series(&["unknown_pod"]), [3.0]);
}

#[test]
fn an_excluded_namespace_leaves_no_trace() {
    let mut agent = TestAgent::new(&[]);
    let pod =
        agent.play(PodScript::with(1, EPOCH, json!({"namespace": "private"})).start().run_out_of_memory().remove());
    agent.wait(3600);
    assert!(agent.stored(&pod.uid()).is_none());
    assert_eq!((agent.series(&["private"]), agent.sum(&["events_dropped_total"]), agent.log()), (vec![], 0.0, vec![]));
}

#[test]
fn an_outage_is_a_gap_that_gets_closed_also_by_the_next_agent() {
    let mut agent = TestAgent::new(&[]);
    let pod = agent.play(PodScript::new(1, EPOCH).start().serve(10));
    let open = |start: Time| Gap::new(start, None, GapReason::WatchDown);
    let first = open(agent.now);
    agent.deliver(PodUpdate::Outage(first));
    assert_eq!((gaps(&agent, &pod), agent.series(&["watch_up"])), (vec![first], vec![0.0]));
    agent.wait(300);
    let first = Gap { end: Some(agent.now), ..first };
    agent.deliver(PodUpdate::Outage(first));
    assert_eq!((gaps(&agent, &pod), agent.series(&["watch_up"])), (vec![first], vec![1.0]));

    agent.wait(60);
    agent.deliver(PodUpdate::Outage(open(agent.now)));
    agent.wait(60);
    let mut agent = restart(agent, 10);
    agent.wait(1);
    assert_eq!(gaps(&agent, &pod).iter().map(|gap| gap.end.is_some()).collect::<Vec<_>>(), [true; 3]);
}

#[test]
fn a_pod_that_ended_while_the_watch_was_silent_gets_the_gap() {
    let mut agent = TestAgent::new(&[]);
    let pod = agent.play(PodScript::new(1, EPOCH).start().serve(10));
    let silence = Gap::new(agent.now, None, GapReason::WatchDown);
    let pod = agent.play(pod.stop().unwatched());
    agent.wait(105);
    agent.deliver(PodUpdate::Outage(silence));
    assert_eq!(gaps(&agent, &pod), [silence]);
}

#[test]
fn sums_are_counted_promptly_and_stored_rarely_and_at_shutdown() {
    let mut agent = TestAgent::new(&[]);
    let written = |agent: &TestAgent| agent.store.read_after(Position::default(), usize::MAX).unwrap().2.sequence;
    let pod = agent.play(PodScript::new(1, EPOCH).start());
    let before = written(&agent);
    let pod = agent.play(pod.serve(3600));
    agent.wait(15);
    assert_eq!(agent.sum(&["execs_total", "probe"]), 361.0);
    // Doubling from 13 s to 10 minutes, then every 10 minutes.
    assert!((9..=13).contains(&(written(&agent) - before)), "{} writes", written(&agent) - before);

    let TestAgent { tracker, store, now, .. } = agent;
    tracker.stop(now);
    let stored = store.load(&pod.uid()).unwrap().unwrap().timeline(now);
    assert_eq!(stored.runs[0].usage.as_ref().unwrap().commands[0].runs, 361);
}

#[test]
fn a_clock_stepped_back_does_not_hold_up_counting() {
    let mut agent = TestAgent::new(&[]);
    agent.play(PodScript::new(1, EPOCH).start().serve(60));
    agent.now = agent.now - Span::secs(3600);
    agent.play(PodScript::new(2, agent.now).start().run_out_of_memory());
    agent.wait(A_WHILE);
    assert_eq!(agent.series(&["oom_kills_total"]), [1.0]);
    assert!(agent.now - agent.store.last_heartbeat().unwrap().unwrap() >= Span::ZERO);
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
    let mut agent = TestAgent::new(&[]);
    let reporter = Reporter { metrics: agent.metrics.clone(), exporter: Exporter::default(), log: Box::new(Panics) };
    let recorder = Recorder::new(agent.attention.clone(), Logs::at("/nonexistent"), EPOCH);
    agent.tracker = Tracker::new(agent.store.clone(), reporter, Vec::new(), EPOCH, recorder);
    let (faulty, healthy) =
        (PodScript::new(1, EPOCH).start().run_out_of_memory(), PodScript::new(2, EPOCH).start().serve(60));
    agent.play_all(vec![faulty.wait(30).remove(), healthy.stop()]);
    agent.wait(A_WHILE);
    assert_eq!(agent.series(&["internal_error"]), [1.0]);
    assert_eq!(agent.series(&["container_ends_total", "deletion"]), [1.0]);
}

#[test]
fn a_pod_that_lives_through_a_step_of_the_clock_gets_its_verdict() {
    for step in [600, -30, -600] {
        let mut agent = TestAgent::new(&[]);
        let pod = agent.play(PodScript::new(1, EPOCH).start().serve(60));
        agent.now = agent.now + Span::secs(step);
        let pod = agent.play(pod.wait(step).serve(10).run_out_of_memory().remove());
        let timeline = agent.stored(&pod.uid()).unwrap();
        assert_eq!(Vec::from_iter(timeline.findings.iter().map(|found| found.code)), [Code::OomLimit], "{step}s");
        // A run cannot end before it began, so its count waits until the clock has caught up.
        agent.wait(A_WHILE + step.abs());
        assert_eq!(agent.series(&["container_ends_total"]), [1.0], "{step}s");
        assert_eq!(agent.tracker.pods_in_memory(), 0, "{step}s");
    }
}

#[test]
fn live_pods_outlast_retention_and_finished_ones_do_not() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), Limits { age: Span::secs(600), ..Limits::AGENT }).unwrap();
    let mut agent = TestAgent::start(store, EPOCH, &[], Exporter::default());
    let pods =
        agent.play_all(vec![PodScript::new(1, EPOCH).start().serve(900), PodScript::new(2, EPOCH).start().stop()]);
    assert_eq!(pods.iter().map(|pod| agent.stored(&pod.uid()).is_some()).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_new_pod_learns_how_long_its_workload_usually_takes() {
    let mut agent = TestAgent::new(&[]);
    agent.play_all((1..=3).map(|n| PodScript::new(n, EPOCH).start().serve(10)).collect());
    let pod = agent.play(PodScript::new(4, agent.now));
    let history = agent.store.load(&pod.uid()).unwrap().unwrap();
    assert!(history.observations().iter().any(|seen| seen.fact == podvitals_model::Fact::UsualStart(Span::secs(4))));
}
