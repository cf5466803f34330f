//! Playing one scenario, in a fresh namespace.

use std::io::{self, Read};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use podvitals_lab::cluster::{Lab, images};
use podvitals_lab::http::{self, items, text};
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
    let played = played.and_then(|()| play.cure().context("with the patch"));
    let results = [played, play.steps(&scenario.after), play.clean_up()];
    play.outcome.faults.extend(results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")));
    Outcome { time: started.elapsed(), ..play.outcome }
}

impl Play<'_> {
    fn create(&mut self) -> Result<()> {
        let Scenario { name, objects, before, subject, .. } = self.scenario;
        let namespace = json!({"metadata": {"name": self.outcome.namespace}});
        self.lab.api("POST", "/api/v1/namespaces", Some(&namespace))?.text()?;
        wait_for("the default service account", 60, || {
            self.api("GET", "/serviceaccounts/default", None)?.text().map(Some)
        })?;
        objects.iter().try_for_each(|object| self.apply(object))?;
        self.steps(before)?;

        match subject {
            Subject::Pod(spec) => {
                self.outcome.pod = self.api("POST", "/pods", Some(&self.manifest(name, spec)))?.json()?;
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

    fn manifest(&self, name: &str, spec: &Value) -> Value {
        let Scenario { labels, annotations, finalizers, .. } = self.scenario;
        let metadata = json!({"name": name, "labels": labels, "annotations": annotations, "finalizers": finalizers});
        with_defaults(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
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
            Step::Ready => self.wait(step, is_ready),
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
            Step::Kubectl(args) => {
                let args = args.iter().map(|word| word.replace("$NAMESPACE", &self.outcome.namespace));
                self.kubectl().args(args).read().map(drop)
            }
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
        let input = io::Cursor::new(variables).chain(io::Cursor::new(script.to_owned()));
        self.lab
            .node_feed(&format!("timeout {STEP_SECONDS} bash -ec \"$(cat)\""), input)
            .map(drop)
            .context(script.to_owned())
    }

    fn judge(&mut self) -> Result<()> {
        let scenario = self.scenario;
        self.ask_until_right(|timeline| scenario.faults(timeline))?;
        let recording = self.ask("/recording?lastWords=true")?.text().context("no recording")?;
        self.outcome.faults.extend(scenario.recording_faults(&recording));
        self.outcome.recording = Some(recording);
        Ok(())
    }

    /// Does as a user would: applies what `why -o patch` prints to the pod's manifest, and creates the pod anew.
    fn cure(&self) -> Result<()> {
        let Scenario { name, subject, cured, .. } = self.scenario;
        if cured.is_empty() || !self.outcome.faults.is_empty() {
            return Ok(());
        }
        let Subject::Pod(spec) = subject else { bail!("only a scenario with a `pod` can be cured") };
        let why = ["why", name, "--output=patch", "--namespace", &self.outcome.namespace, "--server", self.url];
        let patch = self.lab.podvitals()?.args(why).read()?;
        let manifest = self.manifest(&format!("{name}-cured"), spec).to_string();
        let apply = ["patch", "--local", "--filename=-", "--output=json", "--patch", &patch];
        let patched: Value = serde_json::from_str(&self.kubectl().args(apply).feed(manifest.as_bytes())?)?;

        self.pod_api("DELETE", "?gracePeriodSeconds=1", None)?;
        let pod = self.api("POST", "/pods", Some(&patched))?.json()?;
        let outcome = Outcome { namespace: self.outcome.namespace.clone(), pod, ..Outcome::default() };
        let mut play = Play { outcome, ..*self };
        play.steps(cured)?;
        play.ask_until_right(health_faults)?;
        let Outcome { faults, pod, pod_exists, .. } = &play.outcome;
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        let is_well = !pod_exists || is_ready(pod) || pod["status"]["phase"] == "Succeeded";
        ensure!(is_well && containers(pod).all(|it| it["restartCount"] == 0), "the status is {}", pod["status"]);
        Ok(())
    }

    /// Asks until the answer is right twice in a row, so that a late false alarm shows.
    fn ask_until_right(&mut self, faults: impl Fn(&Value) -> Vec<String>) -> Result<()> {
        let deadline = Instant::now() + ANSWER_TIME;
        let mut was_right = false;
        loop {
            thread::sleep(ANSWER_INTERVAL);
            self.outcome.faults = match self.ask("").and_then(http::Response::json) {
                Ok(timeline) => {
                    self.outcome.timeline = timeline;
                    faults(&self.outcome.timeline)
                }
                Err(error) => vec![format!("no timeline: {error:#}")],
            };
            let is_right = self.outcome.faults.is_empty();
            if (is_right && was_right) || (!is_right && Instant::now() > deadline) {
                break;
            }
            was_right = is_right;
        }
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
                let controllers = items(&page["items"]).map(|item| &item["pod"]).filter(|pod| pod["name"] == "");
                let latest = controllers.max_by_key(|pod| text(&pod["created"])).context("no controller is listed")?;
                text(&latest["uid"]).to_owned()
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

/// What a timeline says against a pod's health. Of a pod that is gone, it is the only witness.
fn health_faults(timeline: &Value) -> Vec<String> {
    let alarms = items(&timeline["findings"]).filter(|finding| finding["severity"] != "info");
    let mut faults: Vec<_> = alarms.map(|it| format!("{}: {}", text(&it["code"]), text(&it["summary"]))).collect();
    let is_removed = timeline["pod"]["removed"].is_string();
    let ended_well = |run: &Value| run["settled"] == true && run["exitCode"] == 0;
    let bad = items(&timeline["runs"]).filter(|run| (is_removed || run["end"].is_string()) && !ended_well(run));
    faults.extend(bad.map(|run| format!("{} has not settled with exit 0: {run}", run["container"])));
    if timeline["runs"][0].is_null() {
        faults.push("nothing ran".into());
    }
    faults
}

fn is_ready(pod: &Value) -> bool {
    items(&pod["status"]["conditions"]).any(|it| it["type"] == "Ready" && it["status"] == "True")
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"]
        .into_iter()
        .flat_map(|key| items(&pod["status"][key]))
}
