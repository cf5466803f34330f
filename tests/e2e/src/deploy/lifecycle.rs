//! The way that a platform team goes: release archive, registry, `helm install`, upgrade, uninstall.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::cluster::prometheus::SCRAPE_INTERVAL;
use podvitals_lab::helm::{helm, helm_chart};
use podvitals_lab::progress::{step, wait_for};
use podvitals_lab::shell::Run;
use podvitals_lab::{checkout, http, image};
use serde_json::{Value, json};

use super::registry::Registry;
use super::{binaries, chart};
use crate::agent::{check_loaded, loaded};
use crate::faults::restart::across_restarts;
use crate::fixture::Fixture;
use crate::pod::TestPod;

const OURS: &str = "--selector=app.kubernetes.io/name=podvitals";
/// The lab has no provisioner, so the hub's claim gets a volume that is made here.
const VOLUME: &str = "chart-test";

/// Takes the place of the lab's podvitals, so it must be the last check. A lab that is kept gets the binary back.
///
/// `release` holds what `cargo xtask release` writes, with `file://` addresses.
pub fn release_and_chart(Fixture { lab, binary, .. }: &Fixture, release: &Path) -> Result<()> {
    let outcome = walk_through(lab, release);
    if !lab.is_kept() {
        return outcome;
    }
    on(lab, helm()?).args(["uninstall", "podvitals", "--ignore-not-found"]).read()?;
    lab.api("DELETE", &format!("/api/v1/persistentvolumes/{VOLUME}"), None)?;
    outcome.and(lab.deploy(binary))
}

fn walk_through(lab: &Lab, release: &Path) -> Result<()> {
    let delete = ["delete", "--ignore-not-found", "--wait=false", OURS, "--filename"];
    lab.kubectl().args(delete).arg(checkout::root().join("deploy/podvitals.yaml")).read()?;
    let released = step("The release archive replays a recording", || binaries::unpack_release(release))?;
    step("Deleting the plain manifest leaves nothing loaded", || check_gone(lab))?;
    step("The API server accepts every option", || check_every_option(lab))?;

    let registry = Registry::start(lab)?;
    let image = step("Pushing the released binary's image", || registry.publish(&image::archive(&released)?))?;
    add_volume(lab)?;
    let values = format!(
        "image={image},agent.requireProbe=true,metrics.scrapeInterval={SCRAPE_INTERVAL},\
         hub.storage.storageClassName={VOLUME}"
    );
    let roll_out = |action, values: &str| {
        on(lab, helm_chart(action)?).args(["--set", values]).read()?;
        lab.wait_for_podvitals()?;
        check_loaded(lab)
    };
    step("helm install pulls it and loads the probe", || roll_out("install", &values).and(registry.check_pulled()))?;

    step("History and the certificate survive helm upgrade", || {
        let certificate = || Ok::<_, anyhow::Error>(get(lab, "secrets/podvitals-hub")?["data"].take());
        let (before, old_pods, hub) = (certificate()?, pod_names(lab)?, lab.url()?);
        // No agent could give the hub this one again.
        let unscheduled = TestPod::unschedulable(lab)?;
        unscheduled.wait_at(&hub, "the hub to see a pod", |timeline| timeline["pod"]["stage"] == "scheduling")?;
        unscheduled.delete()?;
        across_restarts(lab, 1, || {
            roll_out("upgrade", &format!("{values},agent.retention=48h,hub.retention=8d"))?;
            wait_for("every pod to be replaced", 120, || {
                Ok(pod_names(lab)?.iter().all(|name| !old_pods.contains(name)).then_some(()))
            })
        })?;
        ensure!(certificate()? == before, "the upgrade changed the hub's certificate");
        unscheduled.wait_at(&hub, "the hub to remember it", |timeline| timeline["pod"]["removed"].is_string())
    })?;

    on(lab, helm()?).args(["uninstall", "podvitals"]).read()?;
    step("helm uninstall leaves nothing loaded", || check_gone(lab))
}

fn add_volume(lab: &Lab) -> Result<()> {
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

fn check_every_option(lab: &Lab) -> Result<()> {
    let mut objects = chart::objects(&mut chart::every_option()?)?;
    // The lab has no Prometheus operator.
    objects.retain(|object| object["apiVersion"] != "monitoring.coreos.com/v1");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let apply = ["apply", "--server-side", "--force-conflicts", "--dry-run=server", "--filename=-"];
    lab.kubectl().args(apply).feed(list.as_bytes()).map(drop)
}

fn check_gone(lab: &Lab) -> Result<()> {
    let kinds = "all,secrets,configmaps,serviceaccounts,resourcequotas,networkpolicies,persistentvolumeclaims,\
                 clusterroles,clusterrolebindings";
    wait_for("podvitals to be gone", 180, || {
        ensure!(pod_names(lab)?.is_empty(), "its pods are still there");
        let left = lab.kubectl().args(["get", kinds, "--all-namespaces", OURS, "--output=name"]).read()?;
        let left = left + &loaded(lab)?.join("\n");
        ensure!(left.is_empty(), "these are left:\n{left}");
        Ok(Some(()))
    })
}

fn pod_names(lab: &Lab) -> Result<Vec<Value>> {
    let pods = get(lab, "pods")?;
    Ok(http::items(&pods["items"]).map(|pod| pod["metadata"]["name"].clone()).collect())
}

fn get(lab: &Lab, path: &str) -> Result<Value> {
    lab.api("GET", &format!("/api/v1/namespaces/podvitals/{path}"), None)?.json()
}

fn on(lab: &Lab, mut helm: Command) -> Command {
    helm.env("KUBECONFIG", lab.kubeconfig());
    helm
}
