use super::*;

#[tokio::test]
async fn the_status_counts_the_agents_that_are_not_back_and_those_that_send_again() {
    let cluster = TestCluster::new().await;
    let agents = async || {
        let (_, status) = cluster.get("reader.shop", "/api/v1/status").await;
        assert_eq!((&status["unwatched"], &status["ephemeralStore"]), (&json!([]), &json!(false)));
        ["agentsAwaited", "agentsResending"].map(|field| status[field].as_u64().unwrap())
    };
    assert_eq!(agents().await, [2, 0]);
    cluster.run_pod("shop", "web", "a").await;
    assert_eq!(agents().await, [1, 0]);

    // It goes on from where a hub with another store had got to.
    cluster.post_text("agent.b", "epoch=1&after=9&through=9", "").await;
    assert_eq!(agents().await, [0, 1]);
    cluster.post_text("agent.b", "epoch=1&after=0&through=5", &"\n".repeat(protocol::BATCH_BYTES)).await;
    assert_eq!(agents().await, [0, 1]);
    cluster.post_text("agent.b", "epoch=1&after=5&through=9", "").await;
    assert_eq!(agents().await, [0, 0]);

    assert_eq!(cluster.get("", "/api/v1/status").await.0, 401);
}
