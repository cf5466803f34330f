use std::fs;

use podvitals_analysis::Analyze;
use podvitals_model::{CauseCode, Span};
use serde_json::json;

use crate::testing::{EPOCH, PodScript, TestAgent};

fn write_log(agent: &TestAgent, pod: &PodScript, number: usize, line: &str) {
    let directory = agent.pod_logs.path().join(format!("shop_pod-{number}_{}/app", pod.uid()));
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join("0.log"), format!("{} stderr F {line}\n", pod.time)).unwrap();
}

fn kept(agent: &TestAgent, pod: &PodScript) -> usize {
    let history = agent.store.load(&pod.uid()).unwrap().unwrap();
    history.observations().iter().filter(|observation| observation.fact.policy().is_only_for_trouble).count()
}

fn cause(agent: &TestAgent, pod: &PodScript) -> Option<CauseCode> {
    agent.stored(&pod.uid()).unwrap().findings[0].cause.as_ref().map(|cause| cause.code)
}

#[test]
fn a_bad_end_is_counted_with_its_cause_and_its_words_go_only_to_the_store() {
    let mut agent = TestAgent::new(&[]);
    let pod = PodScript::new(1, EPOCH).start().serve(20).be_refused().end_with(1);
    write_log(&agent, &pod, 1, "marker: no database at 10.0.0.7:5432");
    let pod = agent.play(pod);
    agent.wait(150);
    let timeline = agent.store.load(&pod.uid()).unwrap().unwrap().timeline_with_last_words(agent.now);
    assert_eq!(timeline.findings[0].last_words, ["marker: no database at 10.0.0.7:5432"]);
    assert_eq!(agent.series(&["findings_total", "connection_refused"]), [1.0]);
    assert!(!format!("{:?}{}", agent.log(), agent.metrics.render()).contains("marker"));
}

#[test]
fn nothing_is_kept_of_a_healthy_run_and_no_words_of_a_pod_that_opts_out() {
    let mut agent = TestAgent::new(&[]);
    let healthy = PodScript::new(1, EPOCH).start().be_refused().serve(20).be_refused().stop();
    let metadata = json!({"annotations": {"podvitals/last-words": "false"}});
    let private = PodScript::with(2, EPOCH, metadata).start().be_refused().end_with(1);
    write_log(&agent, &healthy, 1, "bye");
    write_log(&agent, &private, 2, "bye");
    let pods = agent.play_all(vec![healthy, private]);
    agent.wait(150);
    assert_eq!([kept(&agent, &pods[0]), kept(&agent, &pods[1])], [0, 2], "its calls and its activity");
}

#[test]
fn a_call_that_healthy_runs_have_too_is_no_cause() {
    let mut agent = TestAgent::new(&[]);
    let first = agent.play(PodScript::new(1, EPOCH).start().be_refused().end_with(1));
    agent.play(PodScript::new(2, agent.now).start().be_refused().serve(300));
    let later = agent.play(PodScript::new(3, agent.now).start().be_refused().end_with(1));
    let other = agent.play(PodScript::with(4, agent.now, json!({})).start().be_refused().end_with(1));
    agent.wait(10);
    let refused = Some(CauseCode::ConnectionRefused);
    assert_eq!([&first, &later, &other].map(|pod| cause(&agent, pod)), [refused, None, refused]);
}

/// For how many of so many minutes the agent has its one container watched, to the nearest.
fn minutes_watched(agent: &mut TestAgent, minutes: usize) -> usize {
    let mut until = agent.now;
    let is_watched = |_: &usize| {
        agent.wait(1);
        let lasts = agent.attention.take().into_values().next().map(|interest| interest.lasts.as_secs_f64());
        until = lasts.map_or(until, |lasts| agent.now + Span::from(lasts));
        until > agent.now
    };
    ((0..minutes * 60).filter(is_watched).count() + 30) / 60
}

#[test]
fn a_healthy_run_is_watched_only_while_it_is_young() {
    let mut agent = TestAgent::new(&[]);
    agent.wait(600);
    agent.play(PodScript::new(1, agent.now).start());
    assert_eq!([minutes_watched(&mut agent, 10), minutes_watched(&mut agent, 60)], [3, 0]);
}

#[test]
fn a_run_that_stays_unready_is_watched_for_a_tenth_of_the_time() {
    let mut agent = TestAgent::new(&[]);
    agent.play(PodScript::new(1, EPOCH).start().lose_readiness());
    assert!(minutes_watched(&mut agent, 10) >= 5);
    assert_eq!(minutes_watched(&mut agent, 60), 6);
}
