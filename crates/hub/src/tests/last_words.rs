use podvitals_model::ContainerId;
use podvitals_model::observation::{LastWords, WordsSource};

use super::*;

const MARKER: &str = "only-for-log-readers";

fn said(lines: Vec<String>) -> Observation {
    let words = LastWords { source: WordsSource::Log, lines, written: None };
    Observation { container: Some(ContainerId::from(0xaa)), ..about("web", Fact::LastWords(words.into())) }
}

#[tokio::test]
async fn only_a_token_that_may_get_logs_sees_last_words_and_only_of_one_pod() {
    let cluster = TestCluster::new().await;
    cluster.run_pod("shop", "web", "a").await;
    let mut failed = pod("shop", "web", Some("a"));
    let status = &mut failed["status"]["containerStatuses"][0];
    let ended = json!({"containerID": status["containerID"], "exitCode": 1, "reason": "Error", "finishedAt": now()});
    status["state"] = json!({"terminated": ended});
    cluster.post("agent.a", &[observed(&failed), vec![said(vec![MARKER.into()])]].concat()).await;

    let shows = async |token: &str, path: &str| {
        let (status, answer) = cluster.get(token, &format!("/api/v1/{path}")).await;
        assert_eq!(status, 200, "{token} {path}");
        assert!(answer.to_string().contains("exited_with_error") || path.contains("recording"), "{answer}");
        answer.to_string().contains(MARKER)
    };
    let tokens = [("shop/log", true), ("*/log", true), ("shop", false), ("*", false), ("shop/fault", false)];
    for (token, may_read) in tokens.map(|(rights, may_read)| (format!("reader.{rights}"), may_read)) {
        for path in ["pods/web", "pods/web/recording?lastWords=true"] {
            assert_eq!(shows(&token, path).await, may_read, "{token} {path}");
        }
        let timeline = cluster.get(&token, "/api/v1/pods/web").await.1;
        assert_eq!(timeline["lastWordsWithheld"] == true, !may_read, "{token}");
        for path in ["pods", "pods/web/recording", "pods/web/recording?lastWords=false", "workloads/shop/Pod/web"] {
            assert!(!shows(&token, path).await, "{token} {path}");
        }
    }
    assert_eq!(cluster.get("reader.bank/log", "/api/v1/pods/web").await.0, 404);
    assert_eq!(cluster.get("reader.*/log", "/api/v1/pods/web/recording?lastWords=please").await.0, 400);
    assert!(!cluster.hub().metrics.render().contains(MARKER));
}

#[tokio::test]
async fn last_words_beyond_their_bounds_are_refused() {
    let cluster = TestCluster::new().await;
    cluster.run_pod("shop", "web", "a").await;
    for (lines, bytes, refused) in [(21, 1, 1), (1, 4097, 1), (16, 256, 0), (20, 1, 0)] {
        let answer = cluster.post("agent.a", &[said(vec!["x".repeat(bytes); lines])]).await.1;
        assert_eq!(answer["refused"], refused, "{lines} lines of {bytes} bytes");
    }
}
