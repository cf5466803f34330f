use podvitals_model::observation::{KubeEventKind, NodeChange};

use super::*;

fn event(world: &World, namespace: &str, object: Value, reason: &str, message: &str) {
    let name = format!("{namespace}.{reason}");
    let metadata = json!({"namespace": namespace, "name": name});
    let event = json!({
        "metadata": metadata, "involvedObject": object, "reason": reason, "message": message, "firstTimestamp": now(),
    });
    world.api.set("events", &name, Some(event));
}

fn is_removed(world: &World, uid: &str) -> bool {
    world.facts(uid).iter().any(|fact| matches!(fact, Fact::Removed(_)))
}

fn node_changes(world: &World, uid: &str) -> Vec<NodeChange> {
    world
        .facts(uid)
        .into_iter()
        .filter_map(|fact| if let Fact::Node(change) = fact { Some(change) } else { None })
        .collect()
}

#[tokio::test]
async fn a_pod_that_is_bound_is_not_removed_and_one_that_is_deleted_is() {
    let world = World::new().await;
    for name in ["bound", "no-agent", "deleted", "vanished"] {
        world.api.set("pods", name, Some(pod("shop", name, None)));
        world.until_indexed(name).await;
    }
    assert_eq!(world.metric(&["podvitals_pods", "scheduling"]), 4.0);
    world.run_pod("shop", "bound", "a").await;
    world.api.set("pods", "no-agent", Some(pod("shop", "no-agent", Some("b"))));
    let mut deleted = pod("shop", "deleted", None);
    deleted["metadata"]["deletionTimestamp"] = json!(now());
    world.api.set("pods", "deleted", Some(deleted));
    ["deleted", "vanished"].into_iter().for_each(|name| world.api.set("pods", name, None));

    until("none is scheduling", || world.metric(&["podvitals_pods", "scheduling"]) == 0.0).await;
    let removed = ["bound", "no-agent", "deleted", "vanished"].map(|uid| is_removed(&world, uid));
    assert_eq!(removed, [false, false, true, true]);
    let (_, timeline) = world.get("reader.shop", "/api/v1/pods/no-agent").await;
    assert_eq!((&timeline["pod"]["node"], &timeline["gaps"][0]["reason"]), (&json!("b"), &json!("agent_down")));

    // It had in fact been bound, and was over before its agent could call.
    world.post("agent.a", &observed(&pod("shop", "vanished", Some("a")))).await;
    assert!(!is_removed(&world, "vanished"));
}

#[tokio::test]
async fn a_nodes_pods_learn_of_its_fate_even_if_the_hub_was_down_and_it_is_counted_once() {
    let mut world = World::new().await;
    world.run_pod("shop", "web", "a").await;
    world.run_pod("shop", "db", "b").await;
    world.set_node("a", "Unknown");
    until("it is counted", || world.metric(&["findings_total", "node_lost"]) == 1.0).await;

    world.kill_hub().await;
    world.start_hub().await;
    until("it is active again", || world.metric(&["findings_active", "node_lost"]) == 1.0).await;
    assert_eq!(world.metric(&["findings_total"]), 0.0);
    world.set_node("a", "True");
    until("it is back", || node_changes(&world, "web") == [NodeChange::Lost, NodeChange::Back]).await;
    assert_eq!(node_changes(&world, "db"), []);

    world.kill_hub().await;
    world.api.set("nodes", "b", None);
    world.start_hub().await;
    until("it is removed", || node_changes(&world, "db") == [NodeChange::Removed]).await;
    assert_eq!(
        world.metric(&["podvitals_pods{"]) + world.metric(&["stages_total"]) + world.metric(&["ends_total"]),
        0.0
    );
}

#[tokio::test]
async fn events_join_their_pod_once_and_only_from_its_namespace() {
    let mut world = World::new().await;
    world.run_pod("shop", "web", "a").await;
    let object = json!({"kind": "Pod", "uid": "web"});
    event(&world, "bank", object.clone(), "Evicted", "not so");
    event(&world, "shop", object.clone(), "Pulling", "Pulling image");
    let kinds = |world: &World| -> Vec<_> {
        let facts = world.facts("web").into_iter();
        facts.filter_map(|fact| if let Fact::Event(event) = fact { Some(event.kind) } else { None }).collect()
    };
    until("the Event is there", || !kinds(&world).is_empty()).await;

    world.kill_hub().await;
    world.start_hub().await;
    event(&world, "shop", object, "SandboxChanged", "");
    until("the next is there", || kinds(&world).contains(&KubeEventKind::SandboxChanged)).await;
    assert_eq!(kinds(&world), [KubeEventKind::Pulling, KubeEventKind::SandboxChanged]);
}

#[tokio::test]
async fn a_quota_refusal_shows_only_with_its_workload_or_its_finding() {
    let world = World::new().await;
    let set = json!({"kind": "ReplicaSet", "name": "web-7d9f8b6c5", "uid": "set"});
    event(&world, "shop", set, "FailedCreate", "Error creating: pods \"x\" is forbidden: exceeded quota: small");
    world.until_indexed("set").await;
    for (query, count) in
        [("", 0), ("namespace=shop", 0), ("workload=Deployment/web", 1), ("finding=quota_exceeded", 1)]
    {
        let (_, page) = world.get("reader.shop", &format!("/api/v1/pods?{query}")).await;
        assert_eq!(page["items"].as_array().unwrap().len(), count, "{query}");
    }
    let (_, report) = world.get("reader.shop", "/api/v1/workloads/shop/Deployment/web").await;
    assert_eq!(report["findings"][0]["code"], "quota_exceeded");
    assert_eq!(world.get("reader.bank", "/api/v1/pods/set").await.0, 404);
}

#[tokio::test]
async fn a_pod_serves_the_services_of_its_namespace_that_select_it() {
    let mut world = World::new().await;
    world.kill_hub().await;
    let services = [
        ("shop", "front", json!({"app": "web"})),
        ("shop", "narrow", json!({"app": "web", "tier": "x"})),
        ("shop", "manual", json!({})),
        ("bank", "other", json!({"app": "web"})),
    ];
    for (namespace, name, selector) in services {
        let metadata = json!({"namespace": namespace, "name": name, "creationTimestamp": earlier()});
        world.api.set("services", name, Some(json!({"metadata": metadata, "spec": {"selector": selector}})));
    }
    world.start_hub().await;
    world.run_pod("shop", "web", "a").await;
    assert!(world.facts("web").contains(&Fact::Serves(vec!["front".into()])));
}

#[tokio::test]
async fn a_starting_pod_is_told_how_long_its_workload_usually_takes() {
    let world = World::new().await;
    for name in ["web-1", "web-2", "web-3"] {
        world.run_pod("shop", name, "a").await;
    }
    let mut starting = pod("shop", "web-4", Some("a"));
    starting["status"] = json!({"phase": "Pending"});
    world.post("agent.a", &observed(&starting)).await;
    world.until_indexed("web-4").await;
    assert!(world.facts("web-4").iter().any(|fact| matches!(fact, Fact::UsualStart(_))));
}
