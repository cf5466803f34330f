//! Findings of a workload, from the API server's Events and objects to the hub's answers and metrics.

use podvitals_analysis::Analyze;
use podvitals_model::Code;
use podvitals_model::observation::BudgetObstacle;
use podvitals_model::timeline::Finding;

use super::*;

impl TestCluster {
    /// An object of `shop` whose UID is its name.
    fn put(&self, resource: &str, name: &str, mut object: Value) {
        for (key, value) in [("namespace", "shop"), ("name", name), ("uid", name)] {
            object["metadata"][key] = value.into();
        }
        self.api.set(resource, name, Some(object));
    }

    /// An Event that has repeated for a minute.
    fn warn(&self, (kind, name): (&str, &str), reason: &str, message: &str) {
        let object = json!({"kind": kind, "name": name, "uid": name});
        let event = json!({
            "involvedObject": object, "reason": reason, "message": message,
            "firstTimestamp": earlier(), "lastTimestamp": now(), "count": 9,
        });
        self.put("events", &format!("{name}.{reason}"), event);
    }

    fn found(&self, uid: &str, code: Code) -> Option<Finding> {
        let history = self.hub().store.load(&PodUid::new(uid)).unwrap()?;
        history.timeline(now()).findings.into_iter().find(|finding| finding.code == code)
    }

    async fn until_found(&self, uid: &str, code: Code, holds: impl Fn(&Finding) -> bool) {
        until(&format!("{uid} has the right {code}"), || self.found(uid, code).is_some_and(|it| holds(&it))).await;
    }

    fn drain_obstacle(&self, uid: &str) -> Option<BudgetObstacle> {
        let mut facts = self.facts(uid).into_iter().rev();
        facts.find_map(|fact| if let Fact::Drain(block) = fact { Some(block) } else { None })?.map(|it| it.obstacle)
    }
}

const SET: &str = "web-7d9f8b6c5";

fn of_set(name: &str, hash: &str, node: Option<&str>) -> Value {
    let mut pod = pod("shop", name, node);
    pod["metadata"]["labels"] = json!({"app": "web", "pod-template-hash": hash});
    pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("web-{hash}"), "uid": "set"}]);
    pod
}

fn refused_set() -> Value {
    json!({
        "metadata": {"annotations": {"deployment.kubernetes.io/revision": "2"}},
        "spec": {"replicas": 1},
        "status": {"replicas": 0, "conditions": [{"type": "ReplicaFailure", "status": "True"}]},
    })
}

fn deployment(revision: &str) -> Value {
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}});
    json!({
        "metadata": {"annotations": {"deployment.kubernetes.io/revision": revision}},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}, "strategy": strategy},
    })
}

#[tokio::test]
async fn a_refusal_is_listed_names_the_account_that_exists_and_ends_with_a_pod() {
    let cluster = TestCluster::new().await;
    cluster.put("serviceaccounts", "reader", json!({}));
    cluster.api.set("serviceaccounts", "reedor", Some(json!({"metadata": {"namespace": "bank", "name": "reedor"}})));
    cluster.put("replicasets", SET, refused_set());
    let message = r#"Error creating: pods "x-" is forbidden: serviceaccount "reeder" not found"#;
    cluster.warn(("ReplicaSet", SET), "FailedCreate", message);
    cluster.until_found(SET, Code::CreateRefused, |it| it.summary.ends_with("does not exist, but reader does")).await;
    assert!(cluster.found(SET, Code::CreateRefused).unwrap().time < earlier(), "it began with the Event");
    until("it is shown", || cluster.metric(&["findings_active", "service_account_missing"]) == 1.0).await;
    let asking = ["controllers=true", "workload=Deployment/web", "finding=create_refused"];
    for query in asking.into_iter().chain(["", "namespace=shop", "severity=critical", "controllers=false"]) {
        let (_, page) = cluster.get("reader.shop", &format!("/api/v1/pods?{query}")).await;
        assert_eq!(page["items"].as_array().unwrap().len(), usize::from(asking.contains(&query)), "{query}");
    }
    let (_, report) = cluster.get("reader.shop", "/api/v1/workloads/shop/Deployment/web").await;
    assert_eq!(report["findings"][0]["code"], "create_refused");
    assert_eq!(cluster.get("reader.bank", &format!("/api/v1/pods/{SET}")).await.0, 404);

    cluster.put("replicasets", SET, json!({"spec": {"replicas": 1}, "status": {"replicas": 1}}));
    cluster.api.set("pods", "web-1", Some(of_set("web-1", "7d9f8b6c5", None)));
    until("the controller is told", || cluster.facts(SET).iter().any(|it| matches!(it, Fact::Controller(_)))).await;
    until("it is over", || cluster.metric(&["findings_active", "create_refused"]) == 0.0).await;
}

#[tokio::test]
async fn the_refusal_of_a_replica_set_that_is_superseded_is_over() {
    let cluster = TestCluster::new().await;
    cluster.put("replicasets", SET, refused_set());
    cluster.put("deployments", "web", deployment("3"));
    cluster.warn(("ReplicaSet", SET), "FailedCreate", "Error creating: no");
    cluster.until_found(SET, Code::CreateRefused, |it| !it.active).await;
}

#[tokio::test]
async fn a_rollout_waits_on_the_old_pod_that_fills_its_quota() {
    let cluster = TestCluster::new().await;
    let mut old = of_set("web-old", "5c6b8f9d7", Some("a"));
    old["spec"]["containers"][0]["resources"] = json!({"limits": {"memory": "32Mi"}});
    cluster.api.set("pods", "web-old", Some(old));
    cluster.put("replicasets", SET, refused_set());
    cluster.put("deployments", "web", deployment("2"));
    let full =
        "exceeded quota: team, requested: limits.memory=32Mi, used: limits.memory=32Mi, limited: limits.memory=48Mi";
    cluster.warn(("ReplicaSet", SET), "FailedCreate", &format!("Error creating: pods \"x\" is forbidden: {full}"));
    cluster.until_found(SET, Code::RolloutBlocked, |it| it.active && it.summary.contains("old pod web-old")).await;
}

#[tokio::test]
async fn a_rollout_waits_on_the_old_pod_that_fills_its_node_and_not_on_one_that_would_free_too_little() {
    let mut cluster = TestCluster::new().await;
    cluster.kill_hub().await;
    let node = json!({"metadata": {"name": "a"}, "spec": {}, "status": {"allocatable": {"cpu": "2", "pods": "110"}}});
    cluster.api.set("nodes", "a", Some(node));
    cluster.start_hub().await;
    cluster.put("deployments", "web", deployment("2"));
    let pods =
        [("old", "5c6b8f9d7", Some("a"), "1500m"), ("new", "7d9f8b6c5", None, "1"), ("huge", "8f9d7c6b5", None, "3")];
    for (name, hash, node, cpu) in pods {
        let mut pod = of_set(name, hash, node);
        pod["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": cpu}});
        cluster.api.set("pods", name, Some(pod));
    }
    let names_it =
        |it: &Finding| it.active && it.summary.ends_with("old pod old, which holds the cpu that a new pod needs");
    cluster.until_found("new", Code::RolloutBlocked, names_it).await;
    cluster
        .until_found("huge", Code::Unschedulable, |it| {
            it.cause.is_some() && !it.evidence.iter().any(|line| format!("{line:?}").contains("would fit without"))
        })
        .await;
    assert_eq!(cluster.found("huge", Code::RolloutBlocked), None);
}

#[tokio::test]
async fn only_a_budget_that_will_not_come_to_allow_an_eviction_blocks_a_drain() {
    let cluster = TestCluster::new().await;
    // Each has its allowed disruptions and its expected pods, and wants one that is healthy.
    let budgets = [("solo", 0, 1), ("roomy", 1, 2), ("replacing", 0, 2), ("broken", 0, 2), ("elsewhere", 0, 1)];
    for (name, allowed, expected) in budgets {
        cluster.run_pod("shop", name, if name == "elsewhere" { "b" } else { "a" }).await;
        let status = json!({
            "disruptionsAllowed": allowed, "expectedPods": expected, "desiredHealthy": 1, "currentHealthy": 1 + allowed,
            "conditions": [{"type": "DisruptionAllowed", "lastTransitionTime": earlier()}],
        });
        let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": name}}});
        cluster.put("poddisruptionbudgets", name, json!({"spec": spec, "status": status}));
    }
    for (app, reason) in [("replacing", "ContainerCreating"), ("broken", "CrashLoopBackOff")] {
        let (name, mut other) = (format!("{app}-next"), pod("shop", app, Some("b")));
        other["status"]["conditions"] = json!([]);
        other["status"]["containerStatuses"][0]["ready"] = false.into();
        other["status"]["containerStatuses"][0]["state"] = json!({"waiting": {"reason": reason}});
        cluster.put("pods", &name, other);
    }
    let asked = cluster.api.lookups();
    assert!(
        !asked.iter().any(|(_, path)| path.contains("/pods") || path.contains("budgets")),
        "with no cordon: {asked:?}"
    );

    cluster.api.set("nodes", "a", Some(json!({"metadata": {"name": "a"}, "spec": {"unschedulable": true}})));
    cluster.until_found("solo", Code::DrainBlocked, |it| it.active).await;
    cluster.until_found("broken", Code::DrainBlocked, |it| it.active).await;
    let broken = BudgetObstacle::Unready(Some("broken-next".into()));
    let obstacles = budgets.map(|(name, ..)| cluster.drain_obstacle(name));
    assert_eq!(obstacles, [Some(BudgetObstacle::NoRoom), None, None, Some(broken), None]);

    cluster.set_node("a", "True");
    until("it is over", || cluster.drain_obstacle("solo").is_none()).await;
}

#[tokio::test]
async fn a_cron_job_is_failing_after_two_jobs_have_given_up_since_its_last_success() {
    let cluster = TestCluster::new().await;
    let [first, second] = ["report-29976153", "report-29976154"];
    let mut died = pod("shop", "died", Some("a"));
    died["metadata"]["labels"] = json!({"batch.kubernetes.io/controller-uid": second});
    died["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "batch/v1", "kind": "Job", "name": second, "uid": second}]);
    died["spec"]["restartPolicy"] = "Never".into();
    died["status"]["phase"] = "Failed".into();
    died["status"]["containerStatuses"][0]["state"] = json!({"terminated": {
        "exitCode": 3, "reason": "Error", "startedAt": earlier(), "finishedAt": now(),
        "containerID": "containerd://00000000000000aa",
    }});
    cluster.post("agent.a", &observed(&died)).await;
    cluster.until_indexed("died").await;
    cluster.put(
        "cronjobs",
        "report",
        json!({"status": {"active": [{"name": "next"}], "lastSuccessfulTime": earlier()}}),
    );
    for job in [first, second] {
        cluster.put("jobs", job, json!({"spec": {"backoffLimit": 0}}));
        cluster.warn(("Job", job), "BackoffLimitExceeded", "Job has reached the specified backoff limit");
        let is_answered = |fact: &&Fact| matches!(fact, Fact::Lookup(_));
        until("both questions are answered", || cluster.facts(job).iter().filter(is_answered).count() >= 2).await;
    }
    let summary = cluster.found(second, Code::CronjobFailing).unwrap().summary;
    assert!(
        summary.contains("2 runs in a row") && summary.contains("backoffLimit of 0: app exited 3 in 1 pod"),
        "{summary}"
    );
    assert_eq!(cluster.found(first, Code::CronjobFailing), None);
}
