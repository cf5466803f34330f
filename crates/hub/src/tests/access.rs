use podvitals_model::observation::NodeChange;

use super::*;

#[tokio::test]
async fn a_token_sees_only_the_namespaces_in_which_it_may_get_pods() {
    let cluster = TestCluster::new().await;
    cluster.run_pod("shop", "web", "a").await;
    cluster.run_pod("bank", "vault", "a").await;
    cluster.post("agent.a", &[about("nameless", Fact::Created)]).await;

    let names = async |token: &str, query: &str| {
        let (_, page) = cluster.get(token, &format!("/api/v1/pods?{query}")).await;
        let items = page["items"].as_array().unwrap().iter();
        items.map(|item| item["pod"]["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(names("reader.*", "").await.len(), 2);
    for query in ["", "namespace=shop", "node=a", "labelSelector=app"] {
        assert_eq!(names("reader.shop", query).await, ["web"], "{query}");
    }
    for (token, query) in [("reader.shop", "name=vault"), ("reader.shop", "search=vault"), ("agent.a", "")] {
        assert!(names(token, query).await.is_empty(), "{token} {query}");
    }
    let hidden = [
        ("/api/v1/pods?namespace=bank", 403),
        ("/api/v1/workloads/bank/Pod/vault", 403),
        ("/api/v1/pods/vault", 404),
        ("/api/v1/pods/vault/recording", 404),
        ("/api/v1/pods/nameless", 404),
    ];
    for (path, status) in hidden {
        assert_eq!(
            (cluster.get("reader.shop", path).await.0, cluster.get("reader.*", path).await.0),
            (status, 200),
            "{path}"
        );
    }
    assert_eq!(cluster.get("reader.shop", "/api/v1/pods/web").await.0, 200);

    // The stand-in would allow it, so this shows that it was not asked, nor its answer kept.
    let long = "x".repeat(64);
    assert_eq!(cluster.get(&format!("reader.{long}"), &format!("/api/v1/pods?namespace={long}")).await.0, 403);
}

#[tokio::test]
async fn without_a_valid_token_there_is_only_the_empty_page() {
    let cluster = TestCluster::new().await;
    for token in ["", "nonsense", "no-audience.*"] {
        for path in ["/api/v1/pods", "/api/v1/pods/web", "/api/v1/pods/web/recording", "/api/v1/workloads/a/b/c"] {
            assert_eq!(cluster.get(token, path).await.0, 401, "{token} {path}");
        }
        assert_eq!(cluster.post(token, &[]).await.0, 401);
    }
    assert_eq!(cluster.get("", "/").await.0, 200);
    assert_eq!(cluster.get("", "/metrics").await.0, 404);
}

#[tokio::test]
async fn only_an_agent_writes_and_only_its_own_pods() {
    let cluster = TestCluster::new().await;
    cluster.run_pod("shop", "web", "a").await;
    cluster.api.set("pods", "pending", Some(pod("shop", "pending", None)));
    cluster.until_looked_up("pending").await;
    let before = ["web", "pending", "new"].map(|uid| cluster.history(uid));
    let removed = |uid| vec![about(uid, Fact::Removed(Delivery::Watched))];

    assert_eq!(cluster.post("reader.*", &removed("web")).await.0, 403);
    let attempts = [
        ("agent.b", removed("web")),
        ("agent.b", observed(&pod("shop", "web", Some("b")))),
        ("agent.b", observed(&pod("shop", "new", Some("a")))),
        ("agent.b", observed(&pod("shop", "pending", Some("b")))),
        ("agent.a", vec![about("web", Fact::Node(NodeChange::Lost))]),
    ];
    for (token, observations) in &attempts {
        assert_eq!(cluster.post(token, observations).await.1["refused"], observations.len(), "{observations:?}");
    }
    assert_eq!(["web", "pending", "new"].map(|uid| cluster.history(uid)), before);
    assert_eq!(cluster.metric(&["refused_batches", "not_its_own"]), attempts.len() as f64);
}

#[tokio::test]
async fn the_true_node_displaces_one_that_claimed_its_pod_first() {
    let cluster = TestCluster::new().await;
    cluster.post("agent.b", &observed(&pod("bank", "web", Some("b")))).await;
    cluster.until_indexed("web").await;
    cluster.run_pod("shop", "web", "a").await;
    let nodes =
        cluster.facts("web").into_iter().filter_map(|fact| if let Fact::Spec(spec) = fact { spec.node } else { None });
    assert_eq!(nodes.collect::<Vec<_>>(), ["a"]);
}

#[tokio::test]
async fn a_token_that_names_only_its_pod_is_for_that_pods_node() {
    let cluster = TestCluster::new().await;
    cluster.api.set("pods", "agent-x", Some(pod("podvitals", "agent-x", Some("b"))));
    assert_eq!(cluster.post("agent-pod.agent-x", &observed(&pod("shop", "web", Some("b")))).await.1["refused"], 0);
    assert_eq!(cluster.post("agent-pod.agent-x", &observed(&pod("shop", "db", Some("a")))).await.1["refused"], 3);
    assert_eq!(cluster.post("agent-pod.gone", &[]).await.0, 403);
}

#[tokio::test]
async fn a_new_certificate_is_served_and_a_broken_one_is_not() {
    let cluster = TestCluster::new().await;
    cluster.issue_certificate();
    cluster.hub().certificate.reload(now());
    assert_eq!(cluster.get("", "/").await.0, 200);

    fs::write(cluster.path("tls.key"), rcgen::KeyPair::generate().unwrap().serialize_pem()).unwrap();
    cluster.hub().certificate.reload(now());
    assert_eq!(cluster.get("", "/").await.0, 200);
}
