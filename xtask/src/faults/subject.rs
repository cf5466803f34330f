//! A pod that a check watches through a fault, and the agent that suffers it.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::http;
use crate::lab::Lab;
use crate::progress::wait_for;

/// A pod in `default`, which is deleted when this is dropped.
pub(crate) struct Subject<'a> {
    lab: &'a Lab,
    pub(crate) path: String,
    pub(crate) uid: String,
    /// Unique, so that its series are its own.
    pub(crate) workload: String,
}

impl<'a> Subject<'a> {
    /// Creates a pod whose one container has these fields besides its name and image.
    pub(crate) fn create(lab: &'a Lab, mut container: Value) -> Result<Self> {
        // Syllables, since a name that looks generated is not part of a workload's.
        let micros = SystemTime::UNIX_EPOCH.elapsed()?.as_micros() % 100_000_000;
        let syllable = |digit: u8| [b"kmnprstvzl"[usize::from(digit - b'0')].into(), 'a'];
        let workload: String = micros.to_string().bytes().flat_map(syllable).collect();
        (container["name"], container["image"]) = ("app".into(), "localhost/busybox:lab".into());
        let spec = json!({
            "containers": [container], "restartPolicy": "Never", "terminationGracePeriodSeconds": 2,
            "automountServiceAccountToken": false,
        });
        let pods = "/api/v1/namespaces/default/pods";
        let pod = lab.api("POST", pods, Some(&json!({"metadata": {"name": workload}, "spec": spec})))?.json()?;
        let uid = pod["metadata"]["uid"].as_str().context("the pod has no UID")?.to_owned();
        Ok(Self { lab, path: format!("{pods}/{workload}"), uid, workload })
    }

    /// A ready pod whose PID 1 will drop SIGTERM, which only a working probe can tell.
    pub(super) fn deaf(lab: &'a Lab) -> Result<Self> {
        let subject = Self::create(lab, json!({"command": ["sleep", "9999"]}))?;
        subject.wait("the pod to be ready", |timeline| timeline["pod"]["stage"] == "ready")?;
        Ok(subject)
    }

    /// Deletes a [`Subject::deaf`] pod, and expects the right verdict, counted once.
    pub(super) fn expect_verdict(&self) -> Result<Value> {
        self.delete()?;
        let timeline = self.wait("its removal", |timeline| timeline["pod"]["removed"].is_string())?;
        let (run, code) = (&timeline["runs"][0], &timeline["findings"][0]["code"]);
        let is_right =
            *code == "stop_signal_ignored" && run["trigger"] == "deletion" && run["ending"] == "grace_expired";
        ensure!(is_right, "the verdict is {code}, of {run}");
        let counted =
            wait_for("the finding to be counted", 90, || Ok(Some(self.findings_counted()?).filter(|n| *n > 0.0)))?;
        ensure!(counted == 1.0, "one finding was counted as {counted}");
        Ok(timeline)
    }

    pub(super) fn delete(&self) -> Result<()> {
        self.lab.api("DELETE", &self.path, None)?.text()?;
        wait_for("the pod to go", 90, || Ok((self.lab.api("GET", &self.path, None)?.status == 404).then_some(())))
    }

    pub(crate) fn timeline(&self) -> Result<Value> {
        http::get(&format!("{}/api/v1/pods/{}", self.lab.agent_url(), self.uid))?.json()
    }

    /// Waits until the agent's timeline of it passes `check`.
    pub(crate) fn wait(&self, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        wait_for(what, 150, || Ok(Some(self.timeline()?).filter(&check)))
    }

    pub(super) fn findings_counted(&self) -> Result<f64> {
        metric(self.lab, &["podvitals_findings_total", "stop_signal_ignored", &self.workload])
    }
}

impl Drop for Subject<'_> {
    fn drop(&mut self) {
        self.lab.api("DELETE", &self.path, None).ok();
    }
}

/// The timeline's gaps of one reason.
pub(super) fn gaps<'t>(timeline: &'t Value, reason: &str) -> Vec<&'t Value> {
    timeline["gaps"].as_array().into_iter().flatten().filter(|gap| gap["reason"] == reason).collect()
}

/// The sum of the agent's series whose name and labels hold all of `parts`.
pub(super) fn metric(lab: &Lab, parts: &[&str]) -> Result<f64> {
    let text = http::get(&format!("{}/metrics", lab.agent_url()))?.text()?;
    let lines = text.lines().filter(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
    lines.map(|line| Ok(line.rsplit(' ').next().unwrap_or_default().parse::<f64>()?)).sum()
}

/// The agent that runs now.
pub(crate) struct Agent {
    /// Its pod's path in the API.
    pub(super) path: String,
    pub(super) address: String,
    /// On the node.
    pub(crate) pid: String,
}

impl Agent {
    pub(crate) fn find(lab: &Lab) -> Result<Self> {
        let pods = "/api/v1/namespaces/podvitals/pods";
        wait_for("an agent to run", 330, || {
            let list =
                lab.api("GET", &format!("{pods}?labelSelector=app.kubernetes.io/component=agent"), None)?.json()?;
            let (pod, text) = (&list["items"][0], |value: &Value| value.as_str().map(String::from).context("no agent"));
            let id = text(&pod["status"]["containerStatuses"][0]["containerID"])?.replace("containerd://", "");
            let pid = lab.node(&format!("cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/{id}/init.pid"))?;
            lab.node(&format!("test -d /proc/{pid}"))?;
            http::get(&format!("{}/readyz", lab.agent_url()))?.text()?;
            let path = format!("{pods}/{}", text(&pod["metadata"]["name"])?);
            Ok(Some(Self { path, address: text(&pod["status"]["podIP"])?, pid }))
        })
    }

    /// Waits for the agent that takes this one's place.
    pub(super) fn successor(&self, lab: &Lab) -> Result<Self> {
        wait_for("another agent", 330, || Ok(Some(Self::find(lab)?).filter(|next| next.pid != self.pid)))
    }

    /// Replaces its pod, as an upgrade does.
    pub(super) fn replace(&self, lab: &Lab) -> Result<Self> {
        lab.api("DELETE", &self.path, None)?.text()?;
        self.successor(lab)
    }
}
