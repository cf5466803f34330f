//! Pods in known trouble, and what the lab's Prometheus must make of them.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::progress::{step, wait_for};
use podvitals_lab::shell::Run;
use podvitals_lab::{checkout, http};
use serde_json::{Value, json};

use crate::fixture::Fixture;
use crate::pod::disable_oom_group_kill;

const PODS: &str = "tests/deploy/pods.yaml";
const TIMEOUT_SECONDS: u64 = 180;
/// The pods whose counts go on rising.
const STILL_COUNTING: &str = "looping|busy";
/// Every OOM kill, end and finding above `info` of the other pods, summed over agent and hub.
const COUNTS: [&str; 11] = [
    "oom container 1",
    "oom none oom_killed 1",
    "oom oom_limit 1",
    "oom-child container 1",
    "oom-child oom_child 1",
    "deaf deletion grace_expired 1",
    "deaf stop_signal_ignored 1",
    "probed liveness exited 1",
    "probed liveness_failed 1",
    "no-image image_pull_failed 1",
    "no-node unschedulable 1",
];

/// The counters have exactly the known values, the OOM alert fires, and no panel is empty.
pub fn alerts_and_dashboards(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let pods = BrokenPods { lab, namespace: format!("trouble-{}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs()) };
    step("Breaking pods", || pods.play())?;
    pods.check()
}

struct BrokenPods<'a> {
    lab: &'a Lab,
    namespace: String,
}

impl BrokenPods<'_> {
    fn play(&self) -> Result<()> {
        let namespace = json!({"metadata": {"name": self.namespace}});
        self.lab.api("POST", "/api/v1/namespaces", Some(&namespace))?.text()?;
        wait_for("the service account", 60, || self.api("GET", "/serviceaccounts/default")?.text().map(Some))?;
        let create = |selector| {
            let create = ["--namespace", &self.namespace, "create", "--selector", selector, "--filename"];
            self.lab.kubectl().args(create).arg(checkout::root().join(PODS)).read()
        };

        // Alone at first, since a busy node could not report its death before Prometheus has seen it.
        create("first")?;
        wait_for("the OOM kill", TIMEOUT_SECONDS, || {
            Ok((self.timeline("oom")?["runs"][0]["ending"] == "oom_killed").then_some(()))
        })?;
        self.api("DELETE", "/pods/oom?gracePeriodSeconds=0")?.text()?;
        let is_unscraped = self.lab.query(&format!("{} > 0", self.first_kill()))?.is_empty();
        ensure!(is_unscraped, "Prometheus saw the OOM kill before the pod was deleted, so the case is not shown");

        create("!first")?;
        self.once_ready("deaf")?;
        self.api("DELETE", "/pods/deaf")?.text()?;
        disable_oom_group_kill(self.lab, &self.once_ready("oom-child")?)
    }

    fn check(&self) -> Result<()> {
        step("A deleted pod's first OOM kill fires the alert", || {
            self.wait_for_data(&format!("increase({}[5m]) > 0", self.first_kill()))?;
            let labels = format!(r#"namespace="{}", workload="oom""#, self.namespace);
            self.wait_for_data(&format!(r#"ALERTS{{alertname="PodvitalsOomKill", alertstate="firing", {labels}}}"#))
        })?;
        step("Counters match the pods exactly", || {
            wait_for("the counts", TIMEOUT_SECONDS, || self.check_counts().map(Some))
        })?;
        step("Every dashboard query returns data", || {
            let mut queries: Vec<_> = podvitals_dashboards::documents().iter().flat_map(queries).collect();
            wait_for("data", TIMEOUT_SECONDS, || {
                queries.retain(|query| !self.lab.query(&self.fill_in(query)).is_ok_and(|series| !series.is_empty()));
                ensure!(queries.is_empty(), "these give nothing:\n{}", queries.join("\n"));
                Ok(Some(()))
            })
        })?;
        self.check_counts().context("a count changed after it was right")
    }

    fn check_counts(&self) -> Result<()> {
        let (found, expected) = (self.counts()?, BTreeSet::from(COUNTS.map(String::from)));
        let (missing, extra): (Vec<_>, Vec<_>) =
            (expected.difference(&found).collect(), found.difference(&expected).collect());
        ensure!(found == expected, "missing {missing:?}, unexpected {extra:?}");
        Ok(())
    }

    fn counts(&self) -> Result<BTreeSet<String>> {
        let labels = ["workload", "scope", "trigger", "ending", "code"];
        let names = "podvitals_(oom_kills|container_ends|findings)_total";
        let pods = format!(r#"namespace="{}", workload!~"{STILL_COUNTING}""#, self.namespace);
        let query = format!(r#"sum by ({}) ({{__name__=~"{names}", severity!="info", {pods}}})"#, labels.join(","));
        let line = |series: &Value| {
            let words = labels.iter().map(|label| &series["metric"][label]).chain([&series["value"][1]]);
            words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
        };
        Ok(self.lab.query(&query)?.iter().map(line).collect())
    }

    /// A query as Grafana would send it, with our namespace chosen.
    fn fill_in(&self, query: &str) -> String {
        let times = [("$__range", "15m"), ("$__rate_interval", "15m"), ("$__interval_ms", "120000")];
        let choices = [("$namespace", &*self.namespace), ("$kind", ".*"), ("$workload", ".*"), ("$node", ".*")];
        times.iter().chain(&choices).fold(query.to_owned(), |query, (name, value)| query.replace(name, value))
    }

    fn first_kill(&self) -> String {
        format!(r#"podvitals_oom_kills_total{{namespace="{}", workload="oom"}}"#, self.namespace)
    }

    fn wait_for_data(&self, query: &str) -> Result<()> {
        wait_for(query, TIMEOUT_SECONDS, || Ok(self.lab.query(query)?.first().map(drop)))
    }

    /// The pod's UID.
    fn once_ready(&self, name: &str) -> Result<String> {
        wait_for(&format!("{name} to be ready"), TIMEOUT_SECONDS, || {
            let pod = self.api("GET", &format!("/pods/{name}"))?.json()?;
            let is_ready = pod["status"]["containerStatuses"][0]["ready"] == true;
            Ok(pod["metadata"]["uid"].as_str().filter(|_| is_ready).map(str::to_owned))
        })
    }

    fn timeline(&self, name: &str) -> Result<Value> {
        let url = self.lab.agent_url();
        let page = http::get(&format!("{url}/api/v1/pods?namespace={}&workload={name}", self.namespace))?.json()?;
        let uid = page["items"][0]["pod"]["uid"].as_str().context("the pod is not listed")?;
        http::get(&format!("{url}/api/v1/pods/{uid}"))?.json()
    }

    fn api(&self, method: &str, path: &str) -> Result<http::Response> {
        self.lab.api(method, &format!("/api/v1/namespaces/{}{path}", self.namespace), None)
    }
}

impl Drop for BrokenPods<'_> {
    fn drop(&mut self) {
        self.api("DELETE", "").ok();
    }
}

/// The PromQL of a dashboard's panels, and that behind its variables.
fn queries(dashboard: &Value) -> Vec<String> {
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default().into_iter();
    let panels = each(&dashboard["panels"]).flat_map(|panel| each(&panel["targets"]));
    let variables = each(&dashboard["templating"]["list"]).filter_map(|variable| {
        let arguments = variable["query"].as_str()?.strip_prefix("label_values(")?.strip_suffix(')')?;
        let (series, label) = arguments.rsplit_once(", ")?;
        Some(format!(r#"group by ({label}) ({series}) unless on ({label}) vector(1)"#))
    });
    panels.map(|target| target["expr"].as_str().unwrap_or_default().to_owned()).chain(variables).collect()
}
