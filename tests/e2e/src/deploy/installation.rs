//! What the checks that replace the lab's podvitals share. The lab has no provisioner, so they make volumes by hand.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::cluster::prometheus::SCRAPE_INTERVAL;
use podvitals_lab::helm::{helm, helm_chart};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;
use podvitals_lab::{checkout, http};
use serde_json::{Value, json};

use crate::agent::loaded;
use crate::pod::TestPod;

pub(super) const CLAIM: &str = "persistentvolumeclaims/podvitals-hub";
pub(super) const PLACEHOLDER: &str = "podvitals-hub-placeholder";
/// The name of the default StorageClass, of its one volume, and of that volume's directory in the node's /var/lib.
pub(super) const VOLUME: &str = "chart-test";
/// As docs/install.md has it.
const NOT_KEPT: &str = "podvitals/keep!=true";

/// `helm install` or `helm upgrade` of the chart, until agent and hub are ready.
pub(super) fn roll_out(lab: &Lab, action: &str, values: &str) -> Result<()> {
    roll_out_with(lab, helm_chart(action)?, values)
}

pub(super) fn roll_out_with(lab: &Lab, helm: Command, values: &str) -> Result<()> {
    with_kubeconfig(lab, helm).args(["--set", &format!("metrics.scrapeInterval={SCRAPE_INTERVAL},{values}")]).read()?;
    lab.wait_for_podvitals()
}

/// Uninstalls the release or the plain manifest in the documented way, which must leave only what is marked to stay.
pub(super) fn uninstall(lab: &Lab) -> Result<()> {
    let release = with_kubeconfig(lab, helm()?).args(["list", "--short"]).read()?;
    if release.trim().is_empty() {
        let delete = ["delete", "--ignore-not-found", "--wait=false", "--selector", NOT_KEPT, "--filename"];
        lab.kubectl().args(delete).arg(checkout::root().join("deploy/podvitals.yaml")).read()?;
    } else {
        with_kubeconfig(lab, helm()?).args(["uninstall", "podvitals"]).read()?;
    }
    let kinds = "all,secrets,configmaps,serviceaccounts,resourcequotas,networkpolicies,persistentvolumeclaims,\
                 persistentvolumes,roles,rolebindings,clusterroles,clusterrolebindings";
    let selector = format!("--selector=app.kubernetes.io/name=podvitals,{NOT_KEPT}");
    wait_for("podvitals to be gone", 180, || {
        ensure!(get(lab, "pods")?["items"][0].is_null(), "its pods are still there");
        let left = lab.kubectl().args(["get", kinds, "--all-namespaces", &selector, "--output=name"]).read()?;
        let left = left + &loaded(lab)?.join("\n");
        ensure!(left.is_empty(), "these are left:\n{left}");
        Ok(Some(()))
    })
}

/// Deletes what an uninstall keeps, and the storage that was added.
pub(super) fn delete_storage(lab: &Lab) -> Result<()> {
    let objects = [CLAIM.to_owned(), format!("pv/{PLACEHOLDER}"), format!("pv/{VOLUME}"), format!("sc/{VOLUME}")];
    let delete = ["--namespace=podvitals", "delete", "--ignore-not-found", "--timeout=120s"];
    lab.kubectl().args(delete).args(objects).read().map(drop)
}

/// A default StorageClass whose provisioner does not run, as `gp2` on EKS without its driver.
pub(super) fn add_default_class(lab: &Lab) -> Result<()> {
    let metadata = json!({"name": VOLUME, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
    let class =
        json!({"metadata": metadata, "provisioner": "absent.test", "volumeBindingMode": "WaitForFirstConsumer"});
    lab.api("POST", "/apis/storage.k8s.io/v1/storageclasses", Some(&class))?.text().map(drop)
}

/// A default StorageClass that has a volume.
pub(super) fn add_storage(lab: &Lab) -> Result<()> {
    add_default_class(lab)?;
    let path = format!("/var/lib/{VOLUME}");
    lab.node(&format!("rm -rf {path} && mkdir {path}"))?;
    let any_node = json!([{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}]);
    let spec = json!({
        "storageClassName": VOLUME, "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"],
        "local": {"path": path}, "nodeAffinity": {"required": {"nodeSelectorTerms": any_node}},
    });
    let volume = json!({"metadata": {"name": VOLUME}, "spec": spec});
    lab.api("POST", "/api/v1/persistentvolumes", Some(&volume))?.text().map(drop)
}

/// The hub's claim is bound to `volume`, and the hub knows whether that lasts.
pub(super) fn check_volume(lab: &Lab, volume: &str) -> Result<()> {
    check_claim(lab, volume)?;
    let status = http::get(&format!("{}/api/v1/status", lab.url()?))?.json()?;
    ensure!(status["ephemeralStore"] == (volume == PLACEHOLDER), "on {volume}, the hub says {status}");
    Ok(())
}

pub(super) fn check_claim(lab: &Lab, volume: &str) -> Result<()> {
    let claim = get(lab, CLAIM)?;
    let is_held = claim["spec"]["volumeName"] == volume && claim["metadata"]["deletionTimestamp"].is_null();
    ensure!(is_held, "the claim does not hold {volume}: {claim}");
    Ok(())
}

/// What agents trust.
pub(super) fn authority(lab: &Lab) -> Result<String> {
    let trust = get(lab, "configmaps/podvitals-hub")?;
    Ok(trust["data"]["ca.crt"].as_str().context("the ConfigMap has no ca.crt")?.to_owned())
}

/// `apply` changes neither the authority nor the pod template of any workload.
pub(super) fn check_restarts_nothing(lab: &Lab, apply: impl FnOnce() -> Result<()>) -> Result<()> {
    let state = || {
        let columns = "--output=custom-columns=:metadata.name,:metadata.uid,:spec.template,:spec.replicas";
        let workloads = lab.kubectl().args(["--namespace=podvitals", "get", "daemonsets,deployments", columns]).read();
        Ok::<_, anyhow::Error>(workloads? + &authority(lab)?)
    };
    let before = state()?;
    apply()?;
    let after = state()?;
    ensure!(after == before, "applying it again changed\n{before}\nto\n{after}");
    Ok(())
}

/// A pod that came and went without a node. No agent could give the hub this one again.
pub(super) fn pod_only_the_hub_knows(lab: &Lab) -> Result<TestPod<'_>> {
    let pod = TestPod::unschedulable(lab)?;
    pod.wait_at(&lab.url()?, "the hub to see a pod", |timeline| timeline["pod"]["stage"] == "scheduling")?;
    pod.delete()?;
    check_remembered(lab, &pod)?;
    Ok(pod)
}

pub(super) fn check_remembered(lab: &Lab, pod: &TestPod) -> Result<()> {
    pod.wait_at(&lab.url()?, "the hub to remember a pod", |timeline| timeline["pod"]["removed"].is_string()).map(drop)
}

pub(super) fn get(lab: &Lab, path: &str) -> Result<Value> {
    lab.api("GET", &format!("/api/v1/namespaces/podvitals/{path}"), None)?.json()
}

pub(super) fn with_kubeconfig(lab: &Lab, mut command: Command) -> Command {
    command.env("KUBECONFIG", lab.kubeconfig());
    command
}
