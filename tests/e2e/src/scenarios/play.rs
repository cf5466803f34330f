//! Playing one scenario, in a fresh namespace.

use std::io::{self, Read};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use podvitals_lab::cluster::{Lab, images};
use podvitals_lab::http::{self, items};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;
use podvitals_scenarios::{Scenario, Step, Subject};
use serde_json::{Value, json};

const STEP_SECONDS: u64 = 240;
/// A verdict can take 30 s to settle.
const ANSWER_TIME: Duration = Duration::from_secs(45);
const ANSWER_INTERVAL: Duration = Duration::from_secs(3);

/// What came of playing a scenario.
#[derive(Clone, Default)]
pub struct Outcome {
    pub(crate) name: String,
    pub(crate) namespace: String,
    /// Empty if the answer was right.
    pub faults: Vec<String>,
    /// podvitals' answer.
    pub(crate) timeline: Value,
    /// All that the answer was made from.
    pub recording: Option<String>,
    /// The pod as the API server last showed it, and whether it still does.
    pub(crate) pod: Value,
    pub(crate) pod_exists: bool,
    pub(crate) time: Duration,
}

struct Play<'a> {
    lab: &'a Lab,
    url: &'a str,
    scenario: &'a Scenario,
    outcome: Outcome,
}

pub(crate) fn play(lab: &Lab, url: &str, scenario: &Scenario) -> Outcome {
    let started = Instant::now();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let namespace = format!("{}-{:04x}", scenario.name, now.as_secs() % 0x1_0000);
    let outcome = Outcome { name: scenario.name.clone(), namespace, ..Outcome::default() };
    let mut play = Play { lab, url, scenario, outcome };

    let played = play.create().and_then(|()| play.steps(&scenario.steps)).and_then(|()| play.judge());
    let results = [played, play.steps(&scenario.after), play.clean_up()];
    play.outcome.faults.extend(results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")));
    Outcome { time: started.elapsed(), ..play.outcome }
}

impl Play<'_> {
    fn create(&mut self) -> Result<()> {
        let Scenario { name, labels, annotations, finalizers, objects, before, subject, .. } = self.scenario;
        let namespace = json!({"metadata": {"name": self.outcome.namespace}});
        self.lab.api("POST", "/api/v1/namespaces", Some(&namespace))?.text()?;
        wait_for("the default service account", 60, || {
            self.api("GET", "/serviceaccounts/default", None)?.text().map(Some)
        })?;
        objects.iter().try_for_each(|object| self.apply(object))?;
        self.steps(before)?;

        match subject {
            Subject::Pod(spec) => {
                let metadata =
                    json!({"name": name, "labels": labels, "annotations": annotations, "finalizers": finalizers});
                let pod = with_defaults(json!({"metadata": metadata, "spec": spec}));
                self.outcome.pod = self.api("POST", "/pods", Some(&pod))?.json()?;
            }
            Subject::Selector(selector) => {
                self.outcome.pod = wait_for(&format!("a pod with {selector}"), STEP_SECONDS, || {
                    Ok(self.api("GET", &format!("/pods?labelSelector={selector}"), None)?.json()?["items"]
                        .get(0)
                        .cloned())
                })?;
            }
            Subject::Workload(_) => {}
        }
        Ok(())
    }

    fn steps(&mut self, steps: &[Step]) -> Result<()> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Running => self.wait(step, |pod| pod["status"]["phase"] == "Running"),
            Step::Ended => {
                self.wait(step, |pod| matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")))
            }
            Step::Ready => self.wait(step, |pod| {
                items(&pod["status"]["conditions"]).any(|it| it["type"] == "Ready" && it["status"] == "True")
            }),
            Step::Gone => self.wait(step, Value::is_null),
            Step::Restarts(count) => {
                self.wait(step, |pod| containers(pod).any(|it| it["restartCount"].as_u64() >= Some(*count)))
            }
            Step::Waiting(reason) => {
                self.wait(step, |pod| containers(pod).any(|it| it["state"]["waiting"]["reason"] == **reason))
            }
            Step::Terminated(name) => self.wait(step, |pod| {
                containers(pod).any(|it| it["name"] == **name && it["state"]["terminated"].is_object())
            }),
            Step::Sleep(seconds) => {
                thread::sleep(Duration::try_from_secs_f64(*seconds)?);
                Ok(())
            }
            Step::Delete => self.pod_api("DELETE", "", None)?.text().map(drop),
            Step::ForceDelete => self.pod_api("DELETE", "?gracePeriodSeconds=0", None)?.text().map(drop),
            Step::Exec(command) => {
                self.kubectl().args(["exec", self.pod("name")?, "--"]).args(command).read().map(drop)
            }
            Step::Kubectl(args) => self.kubectl().args(args).read().map(drop),
            Step::Create(object) => self.apply(object),
            Step::Node(script) => self.on_node(script),
        }
    }

    /// Waits until `reached` holds for the pod, which is null once it is gone.
    fn wait(&mut self, step: &Step, reached: impl Fn(&Value) -> bool) -> Result<()> {
        wait_for(&format!("the pod to reach {step:?}"), STEP_SECONDS, || Ok(reached(self.refresh()?).then_some(())))
    }

    fn refresh(&mut self) -> Result<&Value> {
        let response = self.pod_api("GET", "", None)?;
        self.outcome.pod_exists = response.status != 404;
        if !self.outcome.pod_exists {
            return Ok(&Value::Null);
        }
        self.outcome.pod = response.json()?;
        Ok(&self.outcome.pod)
    }

    fn on_node(&self, script: &str) -> Result<()> {
        let mut variables = format!("NAMESPACE={}\n", self.outcome.namespace);
        if script.contains("$POD_CGROUP") {
            // The systemd driver writes a UID with underscores.
            let pattern = self.pod("uid")?.replace('-', "?");
            variables += &format!("POD_CGROUP=$(find /sys/fs/cgroup -type d -name '*pod{pattern}*' -print -quit)\n");
        }
        let text = io::Cursor::new(variables).chain(io::Cursor::new(script.to_owned()));
        self.lab
            .node_feed(&format!("timeout {STEP_SECONDS} bash -ec \"$(cat)\""), text)
            .map(drop)
            .context(script.to_owned())
    }

    /// Asks until the answer is right twice in a row, so that a late false alarm shows.
    fn judge(&mut self) -> Result<()> {
        let deadline = Instant::now() + ANSWER_TIME;
        let mut was_right = false;
        loop {
            thread::sleep(ANSWER_INTERVAL);
            self.outcome.faults = match self.ask("").and_then(http::Response::json) {
                Ok(timeline) => {
                    self.outcome.timeline = timeline;
                    self.scenario.faults(&self.outcome.timeline)
                }
                Err(error) => vec![format!("no timeline: {error:#}")],
            };
            let is_right = self.outcome.faults.is_empty();
            if (is_right && was_right) || (!is_right && Instant::now() > deadline) {
                break;
            }
            was_right = is_right;
        }
        self.outcome.recording = Some(self.ask("/recording")?.text().context("no recording")?);
        if !self.outcome.pod.is_null() {
            self.refresh()?;
        }
        Ok(())
    }

    fn ask(&self, suffix: &str) -> Result<http::Response> {
        let pods = format!("{}/api/v1/pods", self.url);
        let uid = match &self.scenario.subject {
            Subject::Workload(name) => {
                let page =
                    http::get(&format!("{pods}?namespace={}&workload={name}", self.outcome.namespace))?.json()?;
                page["items"][0]["pod"]["uid"].as_str().context("the workload is not listed")?.to_owned()
            }
            Subject::Pod(_) | Subject::Selector(_) => {
                // A static pod runs under kubelet's own UID, not its mirror's.
                let own = self.outcome.pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].as_str();
                own.map_or_else(|| self.pod("uid"), Ok)?.to_owned()
            }
        };
        http::get(&format!("{pods}/{uid}{suffix}"))
    }

    fn clean_up(&self) -> Result<()> {
        if !self.scenario.finalizers.is_empty() && !self.outcome.pod.is_null() {
            self.pod_api("PATCH", "", Some(&json!({"metadata": {"finalizers": null}})))?;
        }
        self.api("DELETE", "/pods?gracePeriodSeconds=1", None)?;
        self.api("DELETE", "", None).map(drop)
    }

    fn pod(&self, field: &str) -> Result<&str> {
        self.outcome.pod["metadata"][field].as_str().context("there is no pod")
    }

    fn pod_api(&self, method: &str, query: &str, body: Option<&Value>) -> Result<http::Response> {
        self.api(method, &format!("/pods/{}{query}", self.pod("name")?), body)
    }

    fn api(&self, method: &str, path: &str, body: Option<&Value>) -> Result<http::Response> {
        self.lab.api(method, &format!("/api/v1/namespaces/{}{path}", self.outcome.namespace), body)
    }

    /// Applying rather than creating lets an object outside the namespace be there from an earlier play.
    fn apply(&self, object: &Value) -> Result<()> {
        let object = with_defaults(object.clone()).to_string();
        self.kubectl()
            .args(["apply", "--server-side", "--validate=false", "--filename=-"])
            .feed(object.as_bytes())
            .map(drop)
    }

    fn kubectl(&self) -> Command {
        let mut kubectl = self.lab.kubectl();
        kubectl.args(["--namespace", &self.outcome.namespace]);
        kubectl
    }
}

/// Gives a pod, or a workload's pods, the busybox image and no token, unless they say otherwise.
fn with_defaults(mut object: Value) -> Value {
    let path = if object["spec"]["template"].is_object() { "/spec/template/spec" } else { "/spec" };
    if let Some(Value::Object(spec)) = object.pointer_mut(path).filter(|spec| spec["containers"].is_array()) {
        spec.entry("automountServiceAccountToken").or_insert(false.into());
        let lists = spec.iter_mut().filter(|(key, _)| ["containers", "initContainers"].contains(&key.as_str()));
        for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(Value::as_object_mut) {
            container.entry("image").or_insert(images::reference("busybox").into());
        }
    }
    object
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"]
        .into_iter()
        .flat_map(|key| items(&pod["status"][key]))
}
