//! The way that a platform team goes: release archive, registry, `helm install`, upgrade, uninstall.

use std::path::Path;

use anyhow::{Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::image;
use podvitals_lab::progress::{step, wait_for};
use podvitals_lab::shell::Run;
use serde_json::{Value, json};

use super::installation::{
    PLACEHOLDER, VOLUME, add_default_class, add_storage, authority, check_claim, check_remembered,
    check_restarts_nothing, check_volume, delete_storage, pod_only_the_hub_knows, roll_out, uninstall,
};
use super::registry::Registry;
use super::{binaries, chart};
use crate::agent::check_loaded;
use crate::faults::restart::across_restarts;
use crate::fixture::Fixture;
use crate::pod::own_pod;

/// Takes the place of the lab's podvitals, so it must be the last check. A lab that is kept gets the binary back.
///
/// `release` holds what `cargo xtask release` writes, with `file://` addresses.
pub fn release_and_chart(fixture: &Fixture, release: &Path) -> Result<()> {
    let outcome = walk_through(fixture, release);
    if fixture.lab.is_kept() { outcome.and(restore(fixture)) } else { outcome }
}

/// With a default StorageClass that gives no volume, the hub starts all the same, and says what it lacks.
pub fn broken_provisioner(fixture: &Fixture) -> Result<()> {
    let lab = &fixture.lab;
    let install = || {
        uninstall(lab)?;
        delete_storage(lab)?;
        add_default_class(lab)?;
        roll_out(lab, "install", &format!("image={},hub.storage.wait=20s", image::NAME))?;
        check_volume(lab, PLACEHOLDER)
    };
    install().and(restore(fixture))
}

/// Puts the plain manifest back, on a cluster with no storage.
pub(super) fn restore(Fixture { lab, binary, .. }: &Fixture) -> Result<()> {
    uninstall(lab)?;
    delete_storage(lab)?;
    lab.deploy(binary)
}

fn walk_through(Fixture { lab, binary, .. }: &Fixture, release: &Path) -> Result<()> {
    step("With no StorageClass the hub runs, and says that it has no volume", || check_volume(lab, PLACEHOLDER))?;
    step("Applying the plain manifest again restarts nothing", || {
        let manifest = lab.manifest(binary)?;
        ensure!(manifest == lab.manifest(binary)? && !manifest.contains("PRIVATE KEY"), "it differs, or has a key");
        check_restarts_nothing(lab, || lab.kubectl().args(["apply", "-f-"]).feed(manifest.as_bytes()).map(drop))
    })?;
    step("The release archive replays a recording", || binaries::unpack_release(release))?;
    step("Deleting the plain manifest leaves the claim, and nothing loaded", || {
        uninstall(lab)?;
        check_claim(lab, PLACEHOLDER)?;
        delete_storage(lab)
    })?;
    step("The API server accepts every option", || check_every_option(lab))?;

    let registry = Registry::start(lab)?;
    let image = step("Pushing the image", || registry.publish(&image::archive(binary)?))?;
    add_storage(lab)?;
    let values = format!("image={image},agent.requireProbe=true");
    step("helm install pulls it, loads the probe and takes a volume", || {
        roll_out(lab, "install", &values).and(registry.check_pulled())?;
        check_loaded(lab).and(check_volume(lab, VOLUME))
    })?;
    step("helm upgrade with the same values restarts nothing", || {
        check_restarts_nothing(lab, || roll_out(lab, "upgrade", &values))
    })?;

    let unscheduled = pod_only_the_hub_knows(lab)?;
    step("History and the authority survive helm upgrade", || {
        let (before, old_pods) = (authority(lab)?, pod_uids(lab)?);
        across_restarts(lab, 1, || {
            roll_out(lab, "upgrade", &format!("{values},agent.retention=48h,hub.retention=8d"))?;
            wait_for("agent and hub to be replaced", 120, || {
                Ok(pod_uids(lab)?.iter().all(|uid| !old_pods.contains(uid)).then_some(()))
            })?;
            check_loaded(lab)
        })?;
        ensure!(authority(lab)? == before, "the upgrade changed the hub's authority");
        check_remembered(lab, &unscheduled)
    })?;

    step("helm uninstall keeps the volume and its database, and leaves nothing loaded", || {
        uninstall(lab)?;
        check_claim(lab, VOLUME)?;
        lab.node(&format!("grep --quiet {} /var/lib/{VOLUME}/podvitals.db*", unscheduled.uid)).map(drop)
    })
}

fn check_every_option(lab: &Lab) -> Result<()> {
    let mut objects = chart::objects(&mut chart::every_option()?)?;
    // The lab has no Prometheus operator.
    objects.retain(|object| object["apiVersion"] != "monitoring.coreos.com/v1");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let apply = ["apply", "--server-side", "--force-conflicts", "--dry-run=server", "--filename=-"];
    lab.kubectl().args(apply).feed(list.as_bytes()).map(drop)
}

fn pod_uids(lab: &Lab) -> Result<Vec<Value>> {
    ["agent", "hub"].into_iter().map(|component| Ok(own_pod(lab, component)?["metadata"]["uid"].take())).collect()
}
