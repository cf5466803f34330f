//! Names that only the hub or the caller's own rights can resolve: Services, ConfigMaps and Secrets.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::release::Life::*;
use crate::release::*;
use crate::run::*;

const SERVICES: &str = "/api/v1/services";

fn services(all: &[(&str, &str)]) -> Value {
    let item = |(namespace, name): &(&str, &str)| json!({"namespace": namespace, "name": name, "selector": {"app": "web"}, "addresses": ["10.96.0.7"]});
    json!({"items": all.iter().map(item).collect::<Vec<_>>()})
}

#[test]
fn a_missing_config_map_gets_the_nearest_that_the_caller_may_list() {
    let (servers, path) = (Servers::start(), format!("{CORE}/configmaps"));
    servers.hub("Deployment", &[("new", "bbb", 20, LacksConfig)]);
    let has = |names: &[&str]| {
        let items: Vec<_> = names.iter().map(|name| json!({"metadata": {"name": name}})).collect();
        servers.set(&path, json!({"items": items}));
    };
    has(&["kube-root-ca.crt", "settings"]);
    for question in ["why new", "why deploy/web", "why"] {
        let parts = ["ConfigMap setings does not exist", "The nearest that exists is the ConfigMap settings."];
        in_order(&servers.run(question).answer(), &parts);
    }
    let is_plain = || {
        let answer = servers.run("why new").answer();
        answer.contains("config_not_found") && !answer.contains("nearest")
    };
    for names in [&["kube-root-ca.crt"][..], &["setings", "settings"]] {
        has(names);
        assert!(is_plain(), "{names:?}");
    }
    servers.fail(&path, StatusCode::FORBIDDEN);
    assert!(is_plain());
}

#[test]
fn an_unknown_service_gets_the_nearest_unless_the_hub_is_behind() {
    let servers = Servers::start();
    servers.set(SERVICES, services(&[]));
    servers.set(&format!("{SERVICES}?namespace=shop"), services(&[("shop", "caches"), ("shop", "orders")]));
    servers.set(&format!("{SERVICES}?name=cache"), services(&[("data", "cache")]));
    let unknown = servers.run("why svc/cache");
    unknown.says(4, "Did you mean:\n  svc/cache -n data\n  svc/caches\n");
    assert!(!unknown.stderr.contains("orders"), "{unknown:?}");
    servers.set(SERVICES, services(&[("shop", "cache")]));
    servers.run("why svc/cache").says(4, "app=web, matches no live pod in shop");
    servers.fall_behind();
    servers.run("why svc/cache").says(1, "cannot tell about svc/cache");
}

#[test]
fn a_service_stands_for_the_one_workload_that_it_selects() {
    let servers = Servers::start();
    servers.hub("Deployment", &[("new", "bbb", 20, Crashes)]);
    servers.set(SERVICES, services(&[("shop", "front")]));
    in_order(&servers.run("why svc/front").answer(), &["Deployment/web", "exited_with_error"]);
    let report = replay(rollout(), "report -o json").json();
    servers.set("/api/v1/report", report);
    in_order(&servers.run("report svc/front").answer(), &["1 of 1 workload"]);
}

#[test]
fn a_peer_in_another_namespace_is_named_and_one_outside_the_cluster_is_not() {
    let servers = Servers::start();
    let mut report = servers.hub("Deployment", &[("new", "bbb", 20, Crashes)]);
    servers.set(SERVICES, services(&[("data", "db")]));
    let mut why = |peer: &str| {
        report["causes"][0]["finding"]["peer"] = json!(peer);
        servers.set("/api/v1/workloads/shop/Deployment/web", report.clone());
        servers.run("why deploy/web").answer()
    };
    for peer in ["10.96.0.7:5432", "db.data", "db.data.svc.cluster.local"] {
        let parts = ["is the Service db in data, which now has 0 of 1 pod ready", "exited 1", "why -n data svc/db"];
        in_order(&why(peer), &parts);
    }
    in_order(&why("db"), &["its name from shop is db.data"]);
    assert!(!why("db.data.com").contains("another namespace"));
}
