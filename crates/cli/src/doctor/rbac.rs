//! Whether the caller, the agent and the hub have the RBAC rights that they need.

use anyhow::{Context, Result};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::check::Outcome::{Fail, Pass, Warn};
use super::check::{Check, Outcome};
use crate::exit::describe;
use crate::screen::words;
use crate::source::cluster::Cluster;

/// A rule of a ClusterRole: an API group, its resources and their verbs.
type Rule = (&'static str, &'static [&'static str], &'static [&'static str]);

/// The rules that one feature needs.
struct Feature {
    check: &'static str,
    rules: &'static [Rule],
    /// What they allow, as the words that follow "may".
    allows: &'static str,
    if_denied: Outcome,
    /// The words that follow "so".
    loss: &'static str,
}

const AGENT: Feature = Feature {
    check: "agent's RBAC",
    rules: &[("", &["pods"], &["list", "watch"])],
    allows: "watch pods",
    if_denied: Fail,
    loss: "the agents see no pods",
};

const HUB: Feature = Feature {
    check: "hub's RBAC",
    rules: &[
        ("", &["pods", "events", "nodes", "services"], &["list", "watch"]),
        ("", &["pods"], &["get"]),
        ("authentication.k8s.io", &["tokenreviews"], &["create"]),
        ("authorization.k8s.io", &["subjectaccessreviews"], &["create"]),
    ],
    allows: "watch pods, events, nodes and services, and check its callers",
    if_denied: Fail,
    loss: "the hub cannot work",
};

const LOOKUPS: Feature = Feature {
    check: "look-ups",
    rules: &[
        ("", &["persistentvolumeclaims", "persistentvolumes"], &["get", "list"]),
        ("", &["limitranges", "serviceaccounts"], &["list"]),
        ("apps", &["daemonsets", "deployments", "replicasets", "statefulsets"], &["get"]),
        ("apps", &["controllerrevisions", "deployments", "replicasets", "statefulsets"], &["list"]),
        ("batch", &["cronjobs", "jobs"], &["get"]),
        ("node.k8s.io", &["runtimeclasses"], &["list"]),
        ("policy", &["poddisruptionbudgets"], &["list"]),
        ("scheduling.k8s.io", &["priorityclasses"], &["list"]),
        ("storage.k8s.io", &["storageclasses"], &["list"]),
    ],
    allows: "read the objects that a pod waits for",
    if_denied: Warn,
    loss: "some findings and causes will be missing",
};

const EVENTS: Feature = Feature {
    check: "Events",
    rules: &[("", &["events"], &["get", "create", "patch"])],
    allows: "write findings as Events",
    if_denied: Warn,
    loss: "`kubectl describe` will lack findings",
};

/// One verb on one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Right<'a> {
    group: &'a str,
    resource: &'a str,
    verb: &'a str,
}

impl Feature {
    fn rights(&self) -> impl Iterator<Item = Right<'static>> {
        self.rules.iter().flat_map(|&(group, resources, verbs)| {
            resources.iter().flat_map(move |&resource| verbs.iter().map(move |&verb| Right { group, resource, verb }))
        })
    }

    async fn check(&self, cluster: &Cluster, namespace: &str, account: &str) -> Result<Check> {
        let user = format!("system:serviceaccount:{namespace}:{account}");
        let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
        let reviews = self.rights().map(|Right { group, resource, verb }| {
            let attributes = json!({"group": group, "resource": resource, "verb": verb});
            let spec = json!({"user": user, "groups": groups, "resourceAttributes": attributes});
            is_allowed(cluster, "SubjectAccessReview", spec)
        });
        let denied = self.rights().zip(try_join_all(reviews).await?).filter(|(_, is_allowed)| !is_allowed);
        let denied = words::some(denied.map(|(right, _)| format!("{} {}", right.verb, right.resource)), 3);
        Ok(if denied.is_empty() {
            Pass.of(self.check, format!("{account} may {}", self.allows))
        } else {
            let detail = format!("{account} may not {denied}, so {}: restore its ClusterRole and binding", self.loss);
            self.if_denied.of(self.check, detail)
        })
    }
}

pub(super) async fn of_caller(cluster: &Cluster, home: &str) -> Check {
    let attributes = json!({"namespace": home, "verb": "create", "resource": "pods", "subresource": "portforward"});
    match is_allowed(cluster, "SelfSubjectAccessReview", json!({"resourceAttributes": attributes})).await {
        Ok(true) => Pass.of("your RBAC", format!("you may port-forward into {home}")),
        Ok(false) => Warn.of(
            "your RBAC",
            format!("you may not port-forward into {home}, so you get no answers while the hub is down"),
        ),
        Err(error) => Warn.of("your RBAC", describe(&error)),
    }
}

pub(super) async fn of_agent(cluster: &Cluster, agent: &Pod) -> Vec<Check> {
    of_service_account(cluster, agent, &[AGENT]).await
}

pub(super) async fn of_hub(cluster: &Cluster, hub: &Pod) -> Vec<Check> {
    let containers = hub.spec.iter().flat_map(|spec| &spec.containers);
    let is_quiet = containers.flat_map(|container| container.args.iter().flatten()).any(|flag| flag == "--no-events");
    let features: &[Feature] = if is_quiet { &[HUB, LOOKUPS] } else { &[HUB, LOOKUPS, EVENTS] };
    of_service_account(cluster, hub, features).await
}

async fn of_service_account(cluster: &Cluster, pod: &Pod, features: &[Feature]) -> Vec<Check> {
    let namespace = pod.namespace().unwrap_or_default();
    let account = pod.spec.as_ref().and_then(|spec| spec.service_account_name.as_deref()).unwrap_or("default");
    let mut checks = Vec::new();
    for feature in features {
        match feature.check(cluster, &namespace, account).await {
            Ok(check) => checks.push(check),
            // The rest would fail for the same reason.
            Err(error) => {
                checks.push(Warn.of(feature.check, describe(&error)));
                break;
            }
        }
    }
    checks
}

async fn is_allowed(cluster: &Cluster, kind: &str, spec: Value) -> Result<bool> {
    let body = json!({"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec});
    let path = format!("/apis/authorization.k8s.io/v1/{}s", kind.to_lowercase());
    let review = cluster.write(hyper::Method::POST, &path, body).await.context("cannot check")?;
    Ok(review["status"]["allowed"] == true)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_checks_exactly_what_the_manifest_grants() {
        let documents = include_str!("../../../../deploy/podvitals.yaml").split("\n---");
        let roles = documents.filter(|text| text.lines().any(|line| line == "kind: ClusterRole"));
        let roles: Vec<Value> = roles.map(|text| serde_saphyr::from_str(text).unwrap()).collect();
        for (name, features) in [("podvitals-agent", &[AGENT][..]), ("podvitals-hub", &[HUB, LOOKUPS, EVENTS])] {
            let role = roles.iter().find(|role| role["metadata"]["name"] == name).unwrap();
            let mut granted = BTreeSet::new();
            for rule in role["rules"].as_array().unwrap() {
                let each = |key: &str| rule[key].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
                for group in each("apiGroups") {
                    for resource in each("resources") {
                        granted.extend(each("verbs").map(|verb| Right { group, resource, verb }));
                    }
                }
            }
            assert_eq!(features.iter().flat_map(Feature::rights).collect::<BTreeSet<_>>(), granted, "{name}");
        }
    }
}
