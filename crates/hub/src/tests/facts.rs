use podvitals_model::observation::{GapReason, KubeEventKind, NodeChange};

use super::*;

fn event(cluster: &TestCluster, namespace: &str, object: Value, reason: &str, message: &str) {
    let name = format!("{namespace}.{reason}");
    let metadata = json!({"namespace": namespace, "name": name});
    let event = json!({
        "metadata": metadata, "involvedObject": object, "reason": reason, "message": message, "firstTimestamp": now(),
    });
    cluster.api.set("events", &name, Some(event));
}

fn is_removed(cluster: &TestCluster, uid: &str) -> bool {
    cluster.facts(uid).iter().any(|fact| matches!(fact, Fact::Removed(_)))
}

fn node_changes(cluster: &TestCluster, uid: &str) -> Vec<NodeChange> {
    cluster
        .facts(uid)
        .into_iter()
        .filter_map(|fact| if let Fact::Node(change) = fact { Some(change) } else { None })
        .collect()
}

#[tokio::test]
async fn a_pod_that_is_bound_is_not_removed_and_one_that_is_deleted_is() {
    let cluster = TestCluster::new().await;
    for name in ["bound", "no-agent", "deleted", "vanished"] {
        cluster.api.set("pods", name, Some(pod("shop", name, None)));
        cluster.until_indexed(name).await;
    }
    assert_eq!(cluster.metric(&["podvitals_pods", "scheduling"]), 4.0);
    cluster.run_pod("shop", "bound", "a").await;
    cluster.api.set("pods", "no-agent", Some(pod("shop", "no-agent", Some("b"))));
    let mut deleted = pod("shop", "deleted", None);
    deleted["metadata"]["deletionTimestamp"] = json!(now());
    cluster.api.set("pods", "deleted", Some(deleted));
    ["deleted", "vanished"].into_iter().for_each(|name| cluster.api.set("pods", name, None));

    until("none is scheduling", || cluster.metric(&["podvitals_pods", "scheduling"]) == 0.0).await;
    let removed = ["bound", "no-agent", "deleted", "vanished"].map(|uid| is_removed(&cluster, uid));
    assert_eq!(removed, [false, false, true, true]);
    let (_, timeline) = cluster.get("reader.shop", "/api/v1/pods/no-agent").await;
    assert_eq!((&timeline["pod"]["node"], &timeline["gaps"][0]["reason"]), (&json!("b"), &json!("agent_down")));

    // It had in fact been bound, and was over before its agent could call.
    cluster.post("agent.a", &observed(&pod("shop", "vanished", Some("a")))).await;
    assert!(!is_removed(&cluster, "vanished"));
}

#[tokio::test]
async fn a_nodes_pods_learn_of_its_loss_even_if_the_hub_was_down_and_it_is_counted_once() {
    let mut cluster = TestCluster::new().await;
    cluster.run_pod("shop", "web", "a").await;
    cluster.run_pod("shop", "db", "b").await;
    cluster.set_node("a", "Unknown");
    until("it is counted", || cluster.metric(&["findings_total", "node_lost"]) == 1.0).await;

    cluster.kill_hub().await;
    cluster.start_hub().await;
    until("it is active again", || cluster.metric(&["findings_active", "node_lost"]) == 1.0).await;
    assert_eq!(cluster.metric(&["findings_total"]), 0.0);
    cluster.set_node("a", "True");
    until("it is back", || node_changes(&cluster, "web") == [NodeChange::Lost, NodeChange::Back]).await;
    assert_eq!(node_changes(&cluster, "db"), []);

    cluster.kill_hub().await;
    cluster.api.set("nodes", "b", None);
    cluster.start_hub().await;
    until("it is removed", || node_changes(&cluster, "db") == [NodeChange::Removed]).await;
    assert_eq!(
        cluster.metric(&["podvitals_pods{"]) + cluster.metric(&["stages_total"]) + cluster.metric(&["ends_total"]),
        0.0
    );
}

#[tokio::test]
async fn events_join_their_pod_once_and_only_from_its_namespace() {
    let mut cluster = TestCluster::new().await;
    cluster.run_pod("shop", "web", "a").await;
    let object = json!({"kind": "Pod", "uid": "web"});
    event(&cluster, "bank", object.clone(), "Evicted", "not so");
    event(&cluster, "shop", object.clone(), "Pulling", "Pulling image");
    let kinds = |cluster: &TestCluster| -> Vec<_> {
        let facts = cluster.facts("web").into_iter();
        facts.filter_map(|fact| if let Fact::Event(event) = fact { Some(event.kind) } else { None }).collect()
    };
    until("the Event is there", || !kinds(&cluster).is_empty()).await;

    cluster.kill_hub().await;
    cluster.start_hub().await;
    event(&cluster, "shop", object, "SandboxChanged", "");
    until("the next is there", || kinds(&cluster).contains(&KubeEventKind::SandboxChanged)).await;
    assert_eq!(kinds(&cluster), [KubeEventKind::Pulling, KubeEventKind::SandboxChanged]);
}

#[tokio::test]
async fn a_pod_serves_the_services_of_its_namespace_that_select_it() {
    let mut cluster = TestCluster::new().await;
    cluster.kill_hub().await;
    let services = [
        ("shop", "front", json!({"app": "web"})),
        ("shop", "narrow", json!({"app": "web", "tier": "x"})),
        ("shop", "manual", json!({})),
        ("bank", "other", json!({"app": "web"})),
    ];
    for (namespace, name, selector) in services {
        let metadata = json!({"namespace": namespace, "name": name, "creationTimestamp": earlier()});
        cluster.api.set("services", name, Some(json!({"metadata": metadata, "spec": {"selector": selector}})));
    }
    cluster.start_hub().await;
    cluster.run_pod("shop", "web", "a").await;
    assert!(cluster.facts("web").contains(&Fact::Serves(vec!["front".into()])));
}

#[tokio::test]
async fn a_starting_pod_is_told_how_long_its_workload_usually_takes() {
    let cluster = TestCluster::new().await;
    for name in ["web-1", "web-2", "web-3"] {
        cluster.run_pod("shop", name, "a").await;
    }
    let mut starting = pod("shop", "web-4", Some("a"));
    starting["status"] = json!({"phase": "Pending"});
    cluster.post("agent.a", &observed(&starting)).await;
    cluster.until_indexed("web-4").await;
    assert!(cluster.derived("web-4").iter().any(|fact| matches!(fact, Fact::UsualStart(_))));
}

#[tokio::test]
async fn a_node_that_is_scaled_down_is_never_lost() {
    let cluster = TestCluster::new().await;
    let taint = json!({"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"});
    let karpenter = json!({"metadata": {"name": "a", "deletionTimestamp": now()}, "spec": {}});
    let autoscaler = json!({"metadata": {"name": "b"}, "spec": {"taints": [taint]}});
    for (name, mut node) in [("a", karpenter), ("b", autoscaler)] {
        cluster.run_pod("shop", name, name).await;
        node["status"] = json!({"conditions": [{"type": "Ready", "status": "Unknown"}]});
        cluster.api.set("nodes", name, Some(node));
        until("it is being deleted", || node_changes(&cluster, name) == [NodeChange::Deleting]).await;
        cluster.api.set("nodes", name, None);
        until("it is gone", || node_changes(&cluster, name) == [NodeChange::Deleting, NodeChange::Removed]).await;
    }
}

#[tokio::test]
async fn a_long_outage_of_the_hub_is_a_gap_of_the_pods_that_lived_through_it_and_a_restart_is_none() {
    let mut cluster = TestCluster::new().await;
    let hours_ago = |hours: i64| now() - Span::secs(hours * 3600);
    for (name, is_gone) in [("old", false), ("gone", true)] {
        let mut old = pod("shop", name, Some("a"));
        old["metadata"]["creationTimestamp"] = json!(hours_ago(5));
        old["status"] = json!({"phase": "Pending"});
        let seen = observed(&old).into_iter().chain(is_gone.then(|| about(name, Fact::Removed(Delivery::Watched))));
        cluster.post("agent.a", &Vec::from_iter(seen.map(|seen| Observation { time: hours_ago(4), ..seen }))).await;
        cluster.until_indexed(name).await;
    }
    let went_down = hours_ago(2);
    for (heartbeat, gaps) in [(earlier(), 0), (went_down, 1), (earlier(), 1)] {
        let store = cluster.hub().store.clone();
        cluster.kill_hub().await;
        store.heartbeat(heartbeat).unwrap();
        drop(store);
        cluster.start_hub().await;
        until("it beats", || cluster.hub().store.last_heartbeat().unwrap() > Some(heartbeat)).await;
        assert_eq!(cluster.derived("old").len(), gaps);
    }
    let [Fact::Gap(gap)] = cluster.derived("old")[..] else { panic!("not one gap") };
    assert_eq!((gap.reason, gap.start, gap.end.is_some()), (GapReason::HubDown, went_down, true));
    assert_eq!(cluster.timeline("old").await["gaps"][0]["reason"], "hub_down");
    cluster.run_pod("shop", "new", "a").await;
    assert_eq!((cluster.derived("new"), cluster.derived("gone")), (vec![], vec![]));
}
