use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use bytes::Bytes;
use podvitals_analysis::{Analyze, Settled};
use podvitals_cluster::PodUpdate;
use podvitals_model::{Time, recording};
use podvitals_store::Store;

use crate::report::Reporter;
use crate::testing::{EPOCH, PodScript, TestAgent, metric_options};
use anyhow::Result;
use podvitals_telemetry::metrics::{Metrics, Role};
use podvitals_telemetry::otlp::{CAPACITY, Exporter};

type Received = Arc<Mutex<Vec<(Uri, HeaderMap, Bytes)>>>;

fn exporter(variables: &[(&str, &str)]) -> Result<(Exporter, Metrics)> {
    let metrics = Metrics::new(Role::Agent, metric_options(&[]));
    let value = |name: &str| variables.iter().find(|(key, _)| name.strip_prefix("OTEL_") == Some(key));
    Ok((Exporter::new(&|name| value(name).map(|(_, value)| (*value).to_owned()), &metrics)?, metrics))
}

/// Gives these answers in turn, then 200.
async fn collector(answers: &[StatusCode]) -> (String, Received) {
    let (received, answers) = (Received::default(), answers.to_vec());
    let requests = received.clone();
    let take = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
        let mut requests = requests.lock().unwrap();
        requests.push((uri, headers, body));
        answers.get(requests.len() - 1).copied().unwrap_or(StatusCode::OK)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
    (url, received)
}

fn play_deaths(exporter: &Exporter, count: usize) -> TestAgent {
    let mut agent = TestAgent::start(Store::in_memory().unwrap(), EPOCH, &[], exporter.clone());
    agent.deliver(PodUpdate::Listed([].into()));
    agent.play_all((0..count).map(|n| PodScript::new(n, EPOCH).start().serve(10).run_out_of_memory()).collect());
    agent.wait(60);
    agent
}

fn occurrences(body: &[u8], text: &str) -> usize {
    body.windows(text.len()).filter(|window| *window == text.as_bytes()).count()
}

#[tokio::test]
async fn a_start_a_stop_and_a_finding_are_each_sent_once_to_their_endpoints() {
    let (url, received) = collector(&[]).await;
    let (base, logs) = (format!("{url}/base/"), format!("{url}/exact"));
    let variables = [
        ("EXPORTER_OTLP_ENDPOINT", base.as_str()),
        ("EXPORTER_OTLP_LOGS_ENDPOINT", &logs),
        ("EXPORTER_OTLP_HEADERS", "authorization=Basic%20a2V5==, tenant=shop"),
        ("RESOURCE_ATTRIBUTES", "k8s.cluster.name=west,k8s.pod.name=the-agent"),
    ];
    let (exporter, _) = exporter(&variables).unwrap();
    let agent = play_deaths(&exporter, 1);
    let mut restarted = TestAgent::start(agent.store, agent.now, &[], exporter.clone());
    restarted.play(PodScript::new(0, EPOCH).start().serve(10).run_out_of_memory().listed_at(restarted.now));
    restarted.wait(60);
    exporter.flush().await;

    let mut received = received.lock().unwrap();
    received.sort_by_key(|(uri, ..)| uri.to_string());
    let [(traces_path, headers, traces), (logs_path, _, logs)] = &received[..] else { panic!("not two requests") };
    assert_eq!([traces_path, logs_path], ["/base/v1/traces", "/exact"]);
    assert_eq!([&headers["authorization"], &headers["content-type"]], ["Basic a2V5==", "application/x-protobuf"]);
    let counts = ["pod start", "container stop", "k8s.deployment.name", "west", "the-agent"];
    assert_eq!(counts.map(|text| occurrences(traces, text)), [1, 1, 2, 2, 0]);
    assert_eq!(occurrences(logs, "podvitals.finding.code"), 1);
}

#[tokio::test]
async fn a_busy_collector_is_asked_again_and_a_refusal_is_counted() {
    let (url, received) = collector(&[StatusCode::SERVICE_UNAVAILABLE, StatusCode::BAD_REQUEST]).await;
    let (exporter, metrics) = exporter(&[("EXPORTER_OTLP_ENDPOINT", &url), ("TRACES_EXPORTER", "none")]).unwrap();
    play_deaths(&exporter, 2);
    for _ in 0..3 {
        exporter.flush().await;
    }
    let received = received.lock().unwrap();
    assert_eq!((received.len(), &received[0].2), (2, &received[1].2));
    assert!(metrics.render().contains("{reason=\"otlp_rejected\"} 2\n"));
}

#[tokio::test]
async fn a_dead_collector_costs_a_bounded_queue() {
    let (url, received) = collector(&[]).await;
    let (exporter, metrics) = exporter(&[("EXPORTER_OTLP_TRACES_ENDPOINT", &url)]).unwrap();
    // Nothing is delivered meanwhile.
    play_deaths(&exporter, 600);
    assert!(!metrics.render().contains("{reason=\"otlp_full\"} 0\n"));
    exporter.flush().await;
    assert!((CAPACITY / 2..=CAPACITY).contains(&received.lock().unwrap()[0].2.len()));
}

#[tokio::test]
async fn a_bad_setting_is_named_and_a_credential_is_not() {
    for (name, value) in [
        ("EXPORTER_OTLP_TRACES_ENDPOINT", "collector:4318"),
        ("EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("EXPORTER_OTLP_TIMEOUT", "10s"),
        ("EXPORTER_OTLP_HEADERS", "hunter2"),
        ("EXPORTER_OTLP_CERTIFICATE", "/no/such/file"),
        ("RESOURCE_ATTRIBUTES", "west"),
    ] {
        let error = exporter(&[("EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318"), (name, value)]).err().unwrap();
        let error = format!("{error:#}");
        assert!(error.contains(name) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
#[ignore = "`cargo xtask test` starts a real collector, runs this, and checks what arrived"]
async fn sends_to_the_collector_in_the_environment() {
    let metrics = Metrics::new(Role::Agent, metric_options(&[]));
    let exporter = Exporter::from_env(&metrics).unwrap();
    let mut agent = play_deaths(&exporter, 1);
    agent.play(PodScript::new(1, agent.now).start().serve(10).stop());
    agent.wait(60);
    assert_eq!(exporter.deliver().await.unwrap(), 2);
    assert!(metrics.render().contains("{reason=\"otlp_rejected\"} 0\n"));
}

#[tokio::test]
async fn last_words_are_stored_and_reach_no_collector_log_or_metric() {
    const MARKER: &str = "only-for-log-readers";
    let (url, received) = collector(&[]).await;
    let (exporter, _) = exporter(&[("EXPORTER_OTLP_ENDPOINT", &url)]).unwrap();
    let mut agent = TestAgent::start(Store::in_memory().unwrap(), EPOCH, &[], exporter.clone());
    agent.deliver(PodUpdate::Listed([].into()));
    let pod = PodScript::new(0, EPOCH).start().serve(10).with_termination_message(MARKER).run_out_of_memory();
    let directory = agent.pod_logs.path().join(format!("shop_pod-0_{}/app", pod.uid()));
    std::fs::create_dir_all(&directory).unwrap();
    std::fs::write(directory.join("0.log"), format!("{EPOCH} stderr F {MARKER}\n")).unwrap();
    let uid = agent.play(pod).uid();
    agent.wait(150);
    exporter.flush().await;

    let stored = agent.store.load(&uid).unwrap().unwrap();
    assert!(format!("{:?}", stored.observations()).contains(MARKER));
    let exported = received.lock().unwrap().iter().flat_map(|(.., body)| body.to_vec()).collect();
    for output in [exported, serde_json::to_vec(&agent.log()).unwrap(), agent.metrics.render().into_bytes()] {
        assert!(occurrences(&output, "oom_limit") > 0);
        assert_eq!(occurrences(&output, MARKER), 0);
    }
}

#[tokio::test]
async fn a_cause_is_a_label_a_field_of_the_log_line_and_an_attribute() {
    let (url, received) = collector(&[]).await;
    let (exporter, metrics) = exporter(&[("EXPORTER_OTLP_ENDPOINT", &url)]).unwrap();
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut reporter = Reporter { metrics, exporter, log: Box::new(log.reopen().unwrap()) };
    let recording = recording::read(include_str!("../../../../tests/recordings/oom-at-limit.jsonl")).unwrap();
    let history = &recording.pods[0];
    let mut outline = history.outline(recording.as_of);
    reporter.report(history, &outline, vec![Settled::Finding(&outline.findings[0])], None, Time::default());
    outline.findings[0].active = true;
    reporter.metrics.show(history.uid(), &outline);
    outline.findings[0].cause = None;
    reporter.metrics.count(&outline, &[Settled::Finding(&outline.findings[0])]);
    reporter.exporter.flush().await;

    let scrape = reporter.metrics.render();
    let series = scrape.lines().filter_map(|line| Some(line.split_once("code=\"oom_limit\",")?.1.split_once('}')?.0));
    let (plain, caused) = (r#"severity="critical""#, r#"severity="critical",cause="memory_spike""#);
    assert_eq!(series.collect::<Vec<_>>(), [caused, plain, caused]);
    let line: serde_json::Value = serde_json::from_reader(log).unwrap();
    assert_eq!(line["cause"]["code"], "memory_spike");
    let record = &received.lock().unwrap()[0].2;
    assert_eq!(["podvitals.finding.cause", "memory_spike"].map(|text| occurrences(record, text)), [1, 1]);
}
