//! Scenarios: small real pods with a known cause of trouble, and healthy ones that look like trouble.
//!
//! The lab plays them and `cargo test` replays their recordings. Both judge the answer as JSON, as a client sees it.
//! tests/scenarios/README.md describes the format.

mod causes;
mod expect;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

pub use crate::expect::Expect;

/// One case, with its right answer.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// Also the name of its pod and of its recording.
    pub name: String,
    /// What happens, and why it is worth playing.
    pub about: String,
    /// What the lab must have.
    #[serde(default)]
    pub needs: Needs,
    /// It disturbs the node, so nothing else may run meanwhile.
    #[serde(default)]
    pub alone: bool,
    /// Created first, in the same fresh namespace.
    #[serde(default)]
    pub objects: Vec<Value>,
    /// Done before the pod is created.
    #[serde(default)]
    pub before: Vec<Step>,
    /// What is judged.
    #[serde(flatten)]
    pub subject: Subject,
    /// The pod's labels.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The pod's annotations.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// The pod's finalizers.
    #[serde(default)]
    pub finalizers: Vec<String>,
    /// Done before the answer is judged.
    pub steps: Vec<Step>,
    /// Done once the answer is right, to a new pod that has the patch of `why -o patch`. That pod must be healthy.
    #[serde(default)]
    pub cured: Vec<Step>,
    /// Done at the end, even after a failure.
    #[serde(default)]
    pub after: Vec<Step>,
    /// The right answer.
    pub expect: Expect,
    /// Codes that are neither required nor false alarms.
    #[serde(default)]
    pub allow: Vec<String>,
}

/// What a scenario asks podvitals about.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// A pod to create, by its spec.
    Pod(Value),
    /// A pod that something else creates, by a label selector.
    Selector(String),
    /// A workload that gets no pod, by its name.
    Workload(String),
}

/// What a scenario needs of the lab.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// No agent can know the answer.
    pub hub: bool,
    /// This cgroup version.
    pub cgroups: Option<u8>,
    /// At least this minor version of Kubernetes.
    pub kubernetes: u32,
    /// The image `localhost/NAME:lab`, which is built on first use.
    pub image: Option<String>,
}

/// Something to wait for, or to do.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Until the pod's phase is Running.
    Running,
    /// Until the pod is ready.
    Ready,
    /// Until the pod has succeeded or failed.
    Ended,
    /// Until its API object is gone.
    Gone,
    /// Until a container has been restarted this often.
    Restarts(u64),
    /// Until a container waits with this reason.
    Waiting(String),
    /// Until this container has ended.
    Terminated(String),
    /// Lets the pod live for some seconds.
    Sleep(f64),
    /// Deletes the pod.
    Delete,
    /// Deletes it with no grace period.
    ForceDelete,
    /// Runs a command in its first container.
    Exec(Vec<String>),
    /// Runs kubectl in its namespace.
    Kubectl(Vec<String>),
    /// Creates an object in its namespace.
    Create(Value),
    /// Runs shell text on the node, with `$NAMESPACE` and `$POD_CGROUP`.
    Node(String),
}

impl Scenario {
    /// Every way in which a timeline differs from the right answer.
    pub fn faults(&self, timeline: &Value) -> Vec<String> {
        self.expect.faults(&self.allow, timeline)
    }

    /// Everything in a recording of it that must not have been kept.
    pub fn recording_faults(&self, recording: &str) -> Vec<String> {
        self.expect.recording_faults(recording)
    }

    /// Where its recording is kept.
    pub fn recording(&self) -> PathBuf {
        tests_dir().join("recordings").join(&self.name).with_extension("jsonl")
    }
}

/// Every scenario under tests/scenarios.
pub fn all() -> Result<Vec<Scenario>> {
    let files = fs::read_dir(tests_dir().join("scenarios"))?.map(|entry| Ok(entry?.path()));
    let files = files.collect::<Result<BTreeSet<_>>>()?;
    let mut scenarios: Vec<Scenario> = Vec::new();
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "yaml")) {
        let context = || format!("in {}", file.display());
        // By way of JSON, where `ready` and `{sleep: 3}` are plainly the two forms of an enum.
        let items: Vec<Value> = serde_saphyr::from_str(&fs::read_to_string(file)?).with_context(context)?;
        for item in items {
            let scenario =
                Scenario::deserialize(&item).with_context(|| item["name"].to_string()).with_context(context)?;
            ensure!(scenarios.iter().all(|other| other.name != scenario.name), "two are named {}", scenario.name);
            let has_patch = scenario.expect.patch.as_ref().is_some_and(Value::is_object);
            ensure!(
                has_patch != scenario.cured.is_empty(),
                "{} needs both a patch and `cured`, or neither",
                scenario.name
            );
            scenarios.push(scenario);
        }
    }
    Ok(scenarios)
}

fn tests_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate lies inside tests/")
}
