//! The causes of waits, on clusters of several nodes that the lab cannot be.

use axum::http::StatusCode;
use podvitals_model::observation::{KubeEvent, KubeEventKind};

use super::*;

const NO_MEMORY: &str = "2 Insufficient memory";
const UNBOUND: &str = "pod has unbound immediate PersistentVolumeClaims";

/// `a` is a worker in the north, `b` a larger one in the south, and `gpu` is kept for others.
async fn three_nodes() -> TestCluster {
    let mut cluster = TestCluster::new().await;
    cluster.kill_hub().await;
    let reserved = json!([{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]);
    for (name, zone, memory, taints) in
        [("a", "north", "4Gi", json!([])), ("b", "south", "8Gi", json!([])), ("gpu", "south", "64Gi", reserved)]
    {
        let labels = json!({"topology.kubernetes.io/zone": zone, "pool": name, "disk": "ssd"});
        let status = json!({"allocatable": {"memory": memory, "cpu": "2", "pods": "110"}});
        let node = json!({"metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}, "status": status});
        cluster.api.set("nodes", name, Some(node));
    }
    cluster.start_hub().await;
    cluster
}

fn pod_with(namespace: &str, name: &str, node: Option<&str>, spec: Value) -> Value {
    let mut pod = pod(namespace, name, node);
    pod["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    pod
}

fn requesting(memory: &str) -> Value {
    json!([{"name": "app", "resources": {"requests": {"memory": memory}}}])
}

fn claiming(claim: &str) -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]})
}

impl TestCluster {
    fn refuse(&self, name: &str, spec: Value, reasons: &str) {
        let mut pod = pod_with("shop", name, None, spec);
        pod["status"]["conditions"][0]["message"] = format!("0/3 nodes are available: {reasons}.").into();
        self.api.set("pods", name, Some(pod));
    }

    fn set_claim(&self, name: &str, spec: Value) {
        let claim = json!({"metadata": {"namespace": "shop", "name": name, "uid": name}, "spec": spec});
        self.api.set("persistentvolumeclaims", name, Some(claim));
    }

    /// The pod's first finding, once something was looked up for it.
    async fn looked_up(&self, name: &str) -> Value {
        self.until_looked_up(name).await;
        self.timeline(name).await["findings"][0].clone()
    }

    async fn cause(&self, name: &str) -> String {
        self.looked_up(name).await["cause"]["summary"].as_str().unwrap_or("none").into()
    }
}

#[tokio::test]
async fn free_memory_is_that_of_the_nodes_that_the_pod_may_go_to() {
    let cluster = three_nodes().await;
    let spec = json!({"containers": requesting("5Gi"), "initContainers": requesting("7Gi")});
    cluster.api.set("pods", "ledger", Some(pod_with("bank", "ledger", Some("b"), spec)));
    let mut done = pod_with("bank", "done", Some("a"), json!({"containers": requesting("3Gi")}));
    done["status"]["phase"] = "Succeeded".into();
    cluster.api.set("pods", "done", Some(done));
    cluster.refuse("large", json!({"containers": requesting("6Gi")}), NO_MEMORY);
    // The room that it lacked has come free since.
    cluster.refuse("small", json!({"containers": requesting("2Gi")}), NO_MEMORY);
    // The scheduler was stopped by something else.
    cluster.refuse("other", json!({"containers": requesting("6Gi")}), "2 node(s) exceed max volume count");
    let wanted = "It requests 6Gi of memory, and the most that any matching node has free is 4Gi, on a";
    assert_eq!(
        [cluster.cause("large").await, cluster.cause("small").await, cluster.cause("other").await],
        [wanted, "none", "none"]
    );
    let of_nodes: Vec<_> = cluster.api.lookups().into_iter().filter(|(_, path)| path.contains("nodeName")).collect();
    let is_cached = |path: &str| path.contains("resourceVersion=0");
    assert!(!of_nodes.is_empty() && of_nodes.iter().all(|(_, path)| is_cached(path)), "{of_nodes:?}");
}

#[tokio::test]
async fn a_selector_gets_the_nearest_labels_or_the_taint_of_the_nodes_that_it_selects() {
    let cluster = three_nodes().await;
    let cases = [
        (json!({"disk": "sdd"}), "asks for disk=sdd, which no node meets. Nodes have disk=ssd (3 nodes)"),
        (json!({"zone": "north"}), "Nodes have topology.kubernetes.io/zone=north (1 node), topology"),
        (
            json!({"pool": "a", "topology.kubernetes.io/zone": "south"}),
            "other requirements meets. Those have topology.kubernetes.io/zone=north (1 node)",
        ),
        (json!({"pool": "gpu"}), "does not tolerate the taint gpu=yes:NoSchedule"),
    ];
    for (place, (selector, wanted)) in cases.into_iter().enumerate() {
        let reasons = "1 node(s) had untolerated taint(s), 2 node(s) didn't match Pod's node affinity/selector";
        cluster.refuse(&format!("web{place}"), json!({"nodeSelector": selector}), reasons);
        let cause = cluster.cause(&format!("web{place}")).await;
        assert!(cause.contains(wanted), "{cause}");
    }
}

#[tokio::test]
async fn a_worker_that_is_not_ready_is_blamed_before_the_nodes_that_are_kept_for_others() {
    let mut cluster = TestCluster::new().await;
    cluster.kill_hub().await;
    let taint = |key: &str| json!({"key": key, "effect": "NoSchedule"});
    let (unready, kept) = (taint("node.kubernetes.io/not-ready"), taint("gpu"));
    for (name, taints) in [("a", json!([unready])), ("b", json!([unready, kept])), ("c", json!([kept]))] {
        cluster.api.set("nodes", name, Some(json!({"metadata": {"name": name}, "spec": {"taints": taints}})));
    }
    cluster.start_hub().await;
    cluster.refuse("web", json!({}), "3 node(s) had untolerated taint(s)");
    let cause = cluster.cause("web").await;
    assert!(cause.contains("node.kubernetes.io/not-ready:NoSchedule, on 1 node"), "{cause}");
}

#[tokio::test]
async fn a_host_port_is_not_said_to_be_taken_on_nodes_that_were_not_read() {
    let mut cluster = TestCluster::new().await;
    cluster.kill_hub().await;
    let ports = json!([{"name": "app", "ports": [{"containerPort": 80, "hostPort": 80}]}]);
    let spec = json!({"nodeSelector": {"pool": "edge"}, "containers": ports});
    for name in (0..65).map(|number| format!("edge{number:02}")) {
        cluster.api.set(
            "nodes",
            &name,
            Some(json!({"metadata": {"name": name, "labels": {"pool": "edge"}}, "spec": {}})),
        );
        if name != "edge64" {
            cluster.api.set("pods", &name, Some(pod_with("shop", &name, Some(&name), spec.clone())));
        }
    }
    cluster.start_hub().await;
    cluster.refuse("web", spec, "64 node(s) didn't have free ports for the requested pod ports, 1 Too many pods");
    assert_eq!(cluster.cause("web").await, "none");
}

#[tokio::test]
async fn a_host_ports_holder_is_named_only_to_its_own_namespace() {
    let cluster = three_nodes().await;
    let port = |port: u16| json!({"nodeSelector": {"pool": "a"}, "containers": [{"name": "app", "ports": [{"containerPort": 80, "hostPort": port}]}]});
    cluster.api.set("pods", "vault", Some(pod_with("bank", "vault", Some("a"), port(8200))));
    cluster.api.set("pods", "front", Some(pod_with("shop", "front", Some("a"), port(8080))));
    for (name, number) in [("theirs", 8200), ("ours", 8080)] {
        cluster.refuse(name, port(number), "1 node(s) didn't have free ports for the requested pod ports");
    }
    assert!(cluster.cause("ours").await.ends_with("by the pod front on a"));
    assert!(cluster.cause("theirs").await.ends_with("by a pod of another namespace"));
    let stored = lines(&cluster.history("theirs"));
    assert!(!stored.contains("vault") && !stored.contains("bank"), "{stored}");
}

#[tokio::test]
async fn a_claim_is_followed_to_its_class_and_its_provisioners_error_with_one_request_for_each_object() {
    let cluster = three_nodes().await;
    for name in ["fast-ssd", "standard"] {
        cluster.api.set(
            "storageclasses",
            name,
            Some(json!({"metadata": {"name": name}, "provisioner": "disk.example"})),
        );
    }
    cluster.set_claim("slip", json!({"storageClassName": "fast-sdd"}));
    cluster.set_claim("huge", json!({"storageClassName": "standard"}));
    let event = json!({
        "metadata": {"namespace": "shop", "name": "huge.1"}, "involvedObject": {"uid": "huge"},
        "reason": "ProvisioningFailed", "message": "the disk is over the limit of 64Ti",
    });
    cluster.api.set("events", "huge.1", Some(event));
    // All were refused before the first is looked up.
    (0..20).for_each(|replica| cluster.refuse(&format!("web{replica}"), claiming("slip"), UNBOUND));
    cluster.refuse("db", claiming("huge"), UNBOUND);
    for replica in 0..20 {
        let fix = cluster.looked_up(&format!("web{replica}")).await["fix"].to_string();
        assert!(fix.contains("storageClassName set to fast-ssd"), "{fix}");
    }
    assert!(cluster.cause("db").await.ends_with("the disk is over the limit of 64Ti"));
    assert_eq!(cluster.api.lookups().len(), 4, "{:?}", cluster.api.lookups());
}

#[tokio::test]
async fn a_disk_that_is_attached_to_another_node_names_the_pod_that_has_it() {
    let cluster = three_nodes().await;
    cluster.set_claim("data", json!({"volumeName": "pvc-17"}));
    let volume = json!({"metadata": {"name": "pvc-17"}, "spec": {"accessModes": ["ReadWriteOnce"]}});
    cluster.api.set("persistentvolumes", "pvc-17", Some(volume));
    cluster.api.set("pods", "backup", Some(pod_with("shop", "backup", Some("b"), claiming("data"))));
    let errors =
        [("db", "Multi-Attach error for volume \"pvc-17\""), ("other", "mount of \"pvc-17\" failed: bad superblock")];
    for (name, error) in errors {
        let mut waiting = pod_with("shop", name, Some("a"), claiming("data"));
        waiting["status"] = json!({"phase": "Pending"});
        cluster.post("agent.a", &observed(&waiting)).await;
        let event = KubeEvent {
            kind: KubeEventKind::MountFailed,
            container: None,
            message: error.into(),
            count: 1,
            first: now(),
        };
        crate::ownership::record(
            &cluster.hub().store,
            &[("shop".into(), about(name, Fact::Event(event.into())))],
            crate::review::Delays::NONE,
            now(),
        )
        .unwrap();
    }
    assert_eq!(
        cluster.cause("db").await,
        "Its PersistentVolumeClaim data is ReadWriteOnce, and the pod backup on b is using it"
    );
    assert_eq!(cluster.cause("other").await, "none");
}

#[tokio::test]
async fn a_look_up_that_is_refused_or_slow_leaves_the_plain_finding_and_says_so() {
    let cluster = three_nodes().await;
    cluster.api.fail("persistentvolumeclaims", Some(StatusCode::FORBIDDEN));
    cluster.api.fail("pods", None);
    cluster.refuse("refused", claiming("data"), UNBOUND);
    cluster.refuse("slow", json!({"containers": requesting("6Gi")}), NO_MEMORY);
    for (name, reasons, why) in [("refused", UNBOUND, "refused the hub"), ("slow", NO_MEMORY, "did not answer in time")]
    {
        let finding = cluster.looked_up(name).await;
        assert!(finding["cause"].is_null() && finding["summary"].as_str().unwrap().ends_with(reasons), "{finding}");
        assert!(finding["evidence"].to_string().contains(why), "{finding}");
    }
    assert_eq!(cluster.metric(&["hub_lookups_total", "answered"]), 0.0);
}
