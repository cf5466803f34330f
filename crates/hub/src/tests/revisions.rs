//! What the hub looks up and keeps of a failing workload's revisions.

use super::*;

#[tokio::test]
async fn replicas_that_fail_share_one_comparison_which_keeps_no_value() {
    let cluster = TestCluster::new().await;
    let owner = |kind: &str, name: &str| json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true}]);
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}});
    cluster.api.set("deployments", "web", Some(json!({"metadata": {"namespace": "shop", "uid": "web"}, "spec": spec})));
    for (hash, number, password, ready) in [("old", "6", "hunter1", 2), ("new", "7", "hunter2", 0)] {
        let metadata = json!({
            "namespace": "shop", "ownerReferences": owner("Deployment", "web"),
            "labels": {"app": "web", "pod-template-hash": hash},
            "annotations": {"deployment.kubernetes.io/revision": number},
        });
        let app = json!({"name": "app", "env": [{"name": "PASSWORD", "value": password}]});
        let spec = json!({"template": {"spec": {"containers": [app]}}});
        let set = json!({"metadata": metadata, "spec": spec, "status": {"readyReplicas": ready}});
        cluster.api.set("replicasets", hash, Some(set));
    }
    for name in ["web-new-a", "web-new-b"] {
        let mut pod = pod("shop", name, Some("a"));
        pod["metadata"]["ownerReferences"] = owner("ReplicaSet", "web-new");
        pod["metadata"]["labels"]["pod-template-hash"] = json!("new");
        let end = json!({"containerID": "containerd://00000000000000aa", "exitCode": 1, "startedAt": now(), "finishedAt": now()});
        let status = &mut pod["status"]["containerStatuses"][0];
        (status["state"], status["ready"]) = (json!({"terminated": end}), json!(false));
        status["imageID"] = json!("registry.test/app@sha256:aa");
        cluster.api.set("pods", name, Some(pod.clone()));
        assert_eq!(cluster.post("agent.a", &observed(&pod)).await.0, 200);
        cluster.until_looked_up(name).await;
    }
    let regression = cluster.get("reader.shop", "/api/v1/workloads/shop/Deployment/web").await.1["regression"].take();
    assert_eq!(regression["changes"][0]["summary"], "app: variable PASSWORD changed", "{regression}");
    assert_eq!((&regression["baseline"]["revision"]["number"], &regression["rollback"]), (&json!(6), &json!("helps")));
    let stored = lines(&cluster.history("web-new-a"));
    assert!(stored.contains(r#""imageDigest":"@sha256:aa""#) && !stored.contains("hunter"), "{stored}");
    let lists = cluster.api.lookups().into_iter().filter(|(_, path)| path.contains("/replicasets?"));
    assert_eq!(lists.count(), 1);
}
