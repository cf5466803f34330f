//! Putting images on the lab, and podvitals through the shipped manifest.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::handle::Lab;
use super::images;
use super::prometheus::SCRAPE_INTERVAL;
use crate::progress::{step, wait_for};
use crate::shell::{Run, command};
use crate::{http, image};

const SHIPPED_INTERVAL: &str = "--scrape-interval=30s";
/// Holds the path of the binary that was last deployed.
const BINARY_FILE: &str = "binary";
const NAMESPACE_PATH: &str = "/api/v1/namespaces/podvitals";
const ROLLOUT_SECONDS: u64 = 300;

impl Lab {
    /// Gives the node one of the lab's [`images`], if it lacks it.
    pub fn load(&self, name: &str) -> Result<()> {
        if self.node(&format!("ctr -n k8s.io images list --quiet name=={}", images::reference(name)))?.is_empty() {
            let archive = images::archive(name)?;
            step(&format!("Loading {name}"), || self.import(&archive))?;
        }
        Ok(())
    }

    /// Makes `binary` the node's [`image::NAME`], for the pods that start from now on.
    pub fn load_podvitals(&self, binary: &Path) -> Result<()> {
        fs::write(self.dir.join(BINARY_FILE), binary.canonicalize()?.display().to_string())?;
        step("Loading the image", || self.import(&image::archive(binary)?))
    }

    /// Rolls out an image of `binary`, and returns once the API answers.
    pub fn deploy(&self, binary: &Path) -> Result<()> {
        self.load_podvitals(binary)?;
        step("Deploying podvitals", || {
            self.reset_prometheus()?;
            // The image keeps its name, so pods that are there already would not notice a new one.
            let old_pods = self.in_namespace(&["get", "pods", "--output=name"])?;
            self.kubectl().args(["apply", "--filename=-"]).feed(self.manifest(binary)?.as_bytes())?;
            if !old_pods.is_empty() {
                let delete = ["delete", "--ignore-not-found"].into_iter().chain(old_pods.lines());
                self.in_namespace(&delete.collect::<Vec<_>>())?;
            }
            self.wait_for_podvitals()
        })
    }

    /// The binary that was last deployed, to run on the host.
    pub fn podvitals(&self) -> Result<Command> {
        let path = fs::read_to_string(self.dir.join(BINARY_FILE));
        Ok(command(path.context("nothing is deployed; `cargo xtask lab deploy` does that")?))
    }

    /// Waits until the agent, and the hub if there is one, are ready, in touch, and can be reached from the host.
    pub fn wait_for_podvitals(&self) -> Result<()> {
        let urls = [self.agent_url(), self.url()?];
        wait_for("podvitals to be ready", ROLLOUT_SECONDS, || {
            urls.iter().try_for_each(|url| http::get(&format!("{url}/readyz"))?.text().map(drop))?;
            self.in_namespace(&["rollout", "status", "daemonset,deployment", "--timeout=10s"]).map(Some)
        })
        .and_then(|_| if urls[0] == urls[1] { Ok(()) } else { self.wait_for_shipping(&urls[1]) })
        .with_context(|| self.diagnosis())
    }

    /// A hub with no volume has a new key at each start. Kubelet would take over a minute to bring the agent its
    /// authority, but refreshes the mounts of a pod at once when the pod changes.
    fn wait_for_shipping(&self, hub: &str) -> Result<()> {
        wait_for("the agent to call the hub", ROLLOUT_SECONDS, || {
            let metrics = http::get(&format!("{hub}/metrics"))?.text()?;
            if metrics.lines().filter_map(|line| line.strip_prefix("podvitals_hub_agents ")).any(|count| count != "0") {
                return Ok(Some(()));
            }
            let trust = self.api("GET", &format!("{NAMESPACE_PATH}/configmaps/podvitals-hub"), None)?.json()?;
            let change = json!({"metadata": {"annotations": {"lab/trust": trust["metadata"]["resourceVersion"]}}});
            let agents = format!("{NAMESPACE_PATH}/pods?labelSelector=app.kubernetes.io/component=agent");
            for agent in http::items(&self.api("GET", &agents, None)?.json()?["items"]) {
                self.api(
                    "PATCH",
                    &format!("{NAMESPACE_PATH}/pods/{}", http::text(&agent["metadata"]["name"])),
                    Some(&change),
                )?;
            }
            Ok(None)
        })
    }

    /// The shipped manifest, with the settings that must match the node and its Prometheus.
    pub fn manifest(&self, binary: &Path) -> Result<String> {
        let before_linux_5_11 = (self.options.kernel == "bullseye").then_some("--sys-resource");
        let before_kubernetes_1_30 = (self.options.kubernetes == "1.29").then_some("--no-developer-access");
        let flags = before_linux_5_11.into_iter().chain(before_kubernetes_1_30);
        let shipped = command(binary).args(["manifest", "--image", image::NAME]).args(flags).read()?;
        ensure!(shipped.contains(SHIPPED_INTERVAL), "the manifest has no {SHIPPED_INTERVAL}");
        Ok(shipped.replace(SHIPPED_INTERVAL, &format!("--scrape-interval={SCRAPE_INTERVAL}")))
    }

    fn diagnosis(&self) -> String {
        let pods = self.in_namespace(&["get", "pods,persistentvolumeclaims"]);
        let logs = self.in_namespace(&["logs", "--selector=app.kubernetes.io/component", "--prefix", "--tail=15"]);
        [pods, logs].map(|text| text.unwrap_or_else(|error| error.to_string())).join("\n")
    }

    fn in_namespace(&self, args: &[&str]) -> Result<String> {
        self.kubectl().arg("--namespace=podvitals").args(args).read()
    }
}
