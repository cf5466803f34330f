use podvitals_analysis::Analyze;
use podvitals_model::{PodHistory, Span};
use serde_json::{Value, json};

use crate::testing::{EPOCH, PodScript, TestAgent, metric_options};
use podvitals_telemetry::metrics::{Kind, Metric, Metrics, Role};

const OF_PODS: &str = "namespace=";

fn owned_by(kind: &str, name: &str) -> Value {
    json!({"ownerReferences": [{"apiVersion": "v1", "kind": kind, "name": name, "uid": name}]})
}

#[test]
fn every_scraper_sees_a_first_event_as_an_increase_though_its_pod_is_gone() {
    let mut agent = TestAgent::new(&[]);
    agent.wait(600);
    agent.play(PodScript::new(1, agent.now).start().run_out_of_memory().remove());
    let each_second: Vec<_> = (0..150).map(|_| (agent.wait(1), agent.series(&["oom_kills_total"])).1).collect();
    for offset in 0..30 {
        let mut scraped: Vec<_> = each_second.iter().skip(offset).step_by(30).flatten().copied().collect();
        scraped.dedup();
        assert_eq!(scraped, [0.0, 1.0], "scraping from second {offset}");
    }
}

#[test]
fn a_scraper_that_has_seen_the_zero_gets_the_value_at_once_and_another_its_own_zero() {
    let mut agent = TestAgent::new(&[]);
    agent.wait(600);
    agent.metrics.scrape("first");
    agent.play(PodScript::new(1, agent.now).start().run_out_of_memory());
    agent.wait(10);
    let kills = ["first", "first", "replica", "first", "replica"].map(|scraper| {
        agent.wait(1);
        let text = agent.metrics.scrape(scraper);
        text.lines().find(|line| line.starts_with("podvitals_oom_kills_total")).unwrap().ends_with(" 1")
    });
    assert_eq!(kills, [false, true, false, true, true]);
}

#[test]
fn one_slow_exec_probe_among_quick_ones_is_in_its_own_bucket() {
    let mut agent = TestAgent::new(&[]);
    agent.play(PodScript::new(1, EPOCH).start().serve(60).slow_probe());
    agent.wait(120);
    let up_to = |bound| agent.sum(&["exec_probe_duration_seconds_bucket", &format!("le=\"{bound}\"")]);
    assert_eq!(["0.05", "2.5", "5"].map(up_to), [16.0, 16.0, 17.0]);
}

#[test]
fn a_healthy_container_has_at_most_40_series_and_they_expire() {
    let mut agent = TestAgent::new(&[]);
    agent.play_all((0..5).map(|n| PodScript::new(n, EPOCH).start().serve(1200).stop()).collect());
    agent.wait(600);
    assert!((15..=40).contains(&agent.series(&[OF_PODS]).len()), "{}", agent.metrics.render());
    assert_eq!(agent.series(&["stages_total", "starting"]), [5.0]);
    assert_eq!(agent.series(&["container_ends_total", "trigger=\"deletion\",ending=\"exited\""]), [5.0]);
    assert_eq!(agent.series(&["signals_total", "signal=\"SIGTERM\",result=\"caught\",stage=\"stopping\""]), [5.0]);
    assert_eq!(agent.series(&["grace_used_ratio_bucket{le=\"0.1\"}"]), [5.0]);
    assert_eq!(agent.series(&["exec_probe_duration_seconds_bucket{probe=\"readiness\",le=\"0.05\"}"]), [605.0]);
    agent.wait(600);
    assert_eq!((agent.series(&[OF_PODS]), agent.series(&["podvitals_series "])), (vec![], vec![0.0]));
}

#[test]
fn a_thousand_runs_of_one_thing_leave_the_count_flat() {
    let suffix = |n: usize| -> String {
        let alphabet = b"bcdfghjklmnpqrstvwxz2456789";
        (0..5).map(|place| char::from(alphabet[n * 7919 / 27_usize.pow(place) % 27])).collect()
    };
    let kinds: [(&str, &dyn Fn(usize) -> Value); 2] = [
        ("CronJob", &|n| owned_by("Job", &format!("report-{}", 29_453_760 + n))),
        ("Pod", &|n| json!({"generateName": "task-", "name": format!("task-{}", suffix(n))})),
    ];
    for (kind, metadata) in kinds {
        let mut agent = TestAgent::new(&[]);
        let mut series_after = |pods: std::ops::Range<usize>| {
            for first in pods.step_by(10) {
                agent.play_all(
                    (first..first + 10).map(|n| PodScript::with(n, agent.now, metadata(n)).start().stop()).collect(),
                );
            }
            agent.wait(120);
            agent.series(&[]).len()
        };
        assert_eq!(series_after(0..10), series_after(10..1000), "{kind}");
        assert_eq!(agent.series(&["container_ends_total", &format!("workload_kind=\"{kind}\"")]), [1000.0]);
    }
}

#[test]
fn past_the_cap_totals_stay_right_and_the_overflow_is_counted() {
    let mut agent = TestAgent::new(&["--max-series=50", "--pod-label"]);
    let pods = agent.play_all((0..40).map(|n| PodScript::new(n, EPOCH).start().serve(10)).collect());
    assert_eq!(agent.sum(&["podvitals_pods{"]), 40.0);
    agent.play_all(pods.into_iter().map(PodScript::run_out_of_memory).collect());
    agent.wait(120);
    assert_eq!((agent.sum(&["podvitals_pods{"]), agent.sum(&["oom_kills_total"])), (0.0, 40.0));
    assert!(agent.series(&["pod=\"pod-"]).len() <= 50);
    assert!((1..30).contains(&agent.series(&["namespace=\"_overflow\""]).len()));
    assert!(agent.sum(&["series_overflow_total"]) > 0.0);
}

#[test]
fn histograms_get_workload_labels_only_when_asked() {
    for (flags, expected) in [(&[][..], 0), (&["--histogram-workload-labels"], 1)] {
        let mut agent = TestAgent::new(flags);
        agent.play(PodScript::new(1, EPOCH).start().serve(10));
        assert_eq!(agent.series(&["stage_duration_seconds_count", "starting", OF_PODS]).len(), expected);
    }
}

#[test]
fn each_finding_is_counted_by_the_agent_or_by_the_hub() {
    let pod = PodScript::new(1, EPOCH).start().run_out_of_memory();
    let mut history = PodHistory::new(pod.uid());
    history.extend(pod.observations());
    for (role, from_hub, expected) in
        [(Role::Agent, false, true), (Role::Agent, true, false), (Role::Hub, true, true), (Role::Hub, false, false)]
    {
        let mut timeline = history.timeline(EPOCH + Span::secs(100));
        timeline.findings[0].from_hub = from_hub;
        let metrics = Metrics::new(role, metric_options(&[]));
        metrics.count(&timeline, &podvitals_analysis::Ledger::default().advance(&timeline));
        assert_eq!(metrics.render().contains("findings_total"), expected);
        assert_eq!(metrics.render().contains("container_ends_total"), role == Role::Agent);
    }
}

#[test]
fn text_from_a_pod_stays_inside_its_label() {
    let mut agent = TestAgent::new(&[]);
    agent.play(PodScript::with(1, EPOCH, owned_by("StatefulSet", "a\"} 1\nforged{b=\"\\")).start());
    assert_eq!(agent.series(&[r#"workload="a\"} 1\nforged{b=\"\\""#, "podvitals_pods{"]), [1.0]);
}

#[test]
fn names_follow_prometheus_conventions() {
    for metric in Metric::ALL.iter().map(|metric| metric.definition()) {
        assert_eq!(metric.name.ends_with("_total"), metric.kind == Kind::Counter, "{}", metric.name);
    }
}
