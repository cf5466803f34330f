//! A pod that a check watches.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::http;
use podvitals_lab::progress::wait_for;
use serde_json::{Value, json};

use crate::agent::metric;

const TIMEOUT_SECONDS: u64 = 180;

/// A pod in `default`, which is deleted when this is dropped.
pub(crate) struct TestPod<'a> {
    lab: &'a Lab,
    pub(crate) path: String,
    pub(crate) uid: String,
    /// Unique, so that its series are its own.
    workload: String,
}

impl<'a> TestPod<'a> {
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

    /// A pod that exits with an error after a second.
    pub(crate) fn failing(lab: &'a Lab) -> Result<Self> {
        Self::create(lab, json!({"command": ["sh", "-c", "sleep 1; exit 3"]}))
    }

    /// A pod that no agent will ever see.
    pub(crate) fn unschedulable(lab: &'a Lab) -> Result<Self> {
        Self::create(lab, json!({"resources": {"requests": {"cpu": "1000"}}}))
    }

    /// A ready pod whose PID 1 will drop SIGTERM, which only a working probe can tell.
    pub(crate) fn ignoring_sigterm(lab: &'a Lab) -> Result<Self> {
        let pod = Self::create(lab, json!({"command": ["sleep", "9999"]}))?;
        pod.wait_until_ready()?;
        Ok(pod)
    }

    /// Deletes a [`TestPod::ignoring_sigterm`] pod, and expects the right verdict, counted once.
    pub(crate) fn expect_verdict(&self) -> Result<Value> {
        self.delete()?;
        let timeline = self.wait("its removal", |timeline| timeline["pod"]["removed"].is_string())?;
        let (run, code) = (&timeline["runs"][0], &timeline["findings"][0]["code"]);
        let is_right =
            *code == "stop_signal_ignored" && run["trigger"] == "deletion" && run["ending"] == "grace_expired";
        ensure!(is_right, "the verdict is {code}, of {run}");
        self.expect_counted_once()?;
        Ok(timeline)
    }

    pub(crate) fn expect_counted_once(&self) -> Result<()> {
        let counted = || Ok(Some(self.findings_counted()?).filter(|count| *count > 0.0));
        let counted = wait_for("the finding to be counted", TIMEOUT_SECONDS, counted)?;
        ensure!(counted == 1.0, "one finding was counted as {counted}");
        Ok(())
    }

    pub(crate) fn findings_counted(&self) -> Result<f64> {
        metric(self.lab, &["podvitals_findings_total", &self.workload])
    }

    pub(crate) fn delete(&self) -> Result<()> {
        self.lab.api("DELETE", &self.path, None)?.text()?;
        let is_gone = || Ok((self.lab.api("GET", &self.path, None)?.status == 404).then_some(()));
        wait_for("the pod to go", TIMEOUT_SECONDS, is_gone)
    }

    /// Where the API at `server` has its timeline.
    pub(crate) fn url(&self, server: &str) -> String {
        format!("{server}/api/v1/pods/{}", self.uid)
    }

    pub(crate) fn wait_until_ready(&self) -> Result<()> {
        self.wait("the pod to be ready", |timeline| timeline["pod"]["stage"] == "ready").map(drop)
    }

    /// Waits until the agent's timeline of it passes `check`.
    pub(crate) fn wait(&self, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        self.wait_at(&self.lab.agent_url(), what, check)
    }

    /// The same, of the API at `server`.
    pub(crate) fn wait_at(&self, server: &str, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        wait_for(what, TIMEOUT_SECONDS, || {
            let timeline = http::get(&self.url(server))?.json()?;
            let shown = ["pod", "runs", "gaps", "findings"].map(|part| format!("{part}: {}", timeline[part]));
            ensure!(check(&timeline), "the timeline has\n{}", shown.join("\n"));
            Ok(Some(timeline))
        })
    }
}

impl Drop for TestPod<'_> {
    fn drop(&mut self) {
        self.lab.api("DELETE", &self.path, None).ok();
    }
}

/// The timeline's gaps of one reason.
pub(crate) fn gaps<'t>(timeline: &'t Value, reason: &str) -> Vec<&'t Value> {
    http::items(&timeline["gaps"]).filter(|gap| gap["reason"] == reason).collect()
}

/// Makes an OOM kill in a running Burstable pod take one process, not its whole container.
pub(crate) fn disable_oom_group_kill(lab: &Lab, uid: &str) -> Result<()> {
    lab.node(&format!("for file in {}/*/memory.oom.group; do echo 0 >$file; done", pod_cgroup(uid))).map(drop)
}

/// A pattern for a Burstable pod's directory.
pub(crate) fn pod_cgroup(uid: &str) -> String {
    format!("/sys/fs/cgroup/kubepods.slice/*/*pod{}.slice", uid.replace('-', "_"))
}

/// The pod of the `agent` or the `hub`.
pub(crate) fn own_pod(lab: &Lab, component: &str) -> Result<Value> {
    let path = format!("/api/v1/namespaces/podvitals/pods?labelSelector=app.kubernetes.io/component={component}");
    let list = lab.api("GET", &path, None)?.json()?;
    let current = http::items(&list["items"]).find(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    current.cloned().with_context(|| format!("the {component} has no pod"))
}
