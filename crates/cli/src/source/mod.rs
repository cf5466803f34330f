//! Where answers come from: a hub, some agents, or a recording. The commands cannot tell which.

pub(super) mod cluster;
mod endpoint;
mod filter;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use cluster::{Cluster, is_ready, node_of};
pub(super) use endpoint::Endpoint;
pub(super) use filter::Filter;
use futures::future::try_join_all;
use podvitals_analysis::workload;
use podvitals_model::observation::Workload;
use podvitals_model::recording::{self, Recording};
use podvitals_model::timeline::{PodPage, PodSummary};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodHistory, PodUid, Time, Timeline};

use super::options::{Connection, Selection};
use super::screen;
use super::target::Target;

const PAGE: usize = 500;
/// Each agent takes a port-forward of its own. Past this, a cluster needs the hub.
const MOST_AGENTS: usize = 50;
/// How many pods one command lists.
pub(super) const MOST_PODS: usize = 20_000;
/// How many pods' histories one command fetches.
pub(super) const MOST_HISTORIES: usize = 5000;

pub(super) struct Source {
    /// One hub or recording, or agents that each know one node.
    endpoints: Vec<Endpoint>,
    /// When the recording was made, if it is one.
    recorded: Option<Time>,
    /// For what podvitals does not keep: whole logs, templates and nodes.
    cluster: Option<Cluster>,
}

/// The pods that an answer is made from.
pub(super) struct Pods {
    pub(super) items: Vec<PodSummary>,
    /// There are more.
    pub(super) is_cut: bool,
}

impl Pods {
    /// At most `most` of them: the live ones, and then the most recently changed.
    pub(super) fn live_first(mut items: Vec<PodSummary>, most: usize) -> Self {
        let is_live = |summary: &PodSummary| summary.pod.stage.is_some() || summary.findings.iter().any(|f| f.active);
        items.sort_by_key(|summary| Reverse((is_live(summary), summary.updated)));
        let is_cut = items.len() > most;
        items.truncate(most);
        Self { items, is_cut }
    }
}

impl Source {
    pub(super) fn recorded(recording: &Recording) -> Result<Self> {
        Ok(Self { endpoints: vec![Endpoint::recorded(recording)?], recorded: Some(recording.as_of), cluster: None })
    }

    pub(super) async fn connect(connection: &Connection, selection: &Selection) -> Result<Self> {
        let cluster = Cluster::configure(connection).await;
        let Some(url) = &connection.server else {
            let cluster = cluster?;
            return Ok(Self {
                endpoints: discover(&cluster, selection).await?,
                recorded: None,
                cluster: Some(cluster),
            });
        };
        let endpoints = vec![Endpoint::direct(url, connection)?];
        let asked_for = connection.kubeconfig.is_some() || connection.context.is_some();
        Ok(Self { endpoints, recorded: None, cluster: if asked_for { Some(cluster?) } else { cluster.ok() } })
    }

    pub(super) fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref()
    }

    pub(super) fn is_recording(&self) -> bool {
        self.recorded.is_some()
    }

    pub(super) fn into_endpoints(self) -> Vec<Endpoint> {
        self.endpoints
    }

    pub(super) fn now(&self) -> Time {
        self.recorded.unwrap_or_else(|| SystemTime::now().into())
    }

    /// The namespace to look in when none is given. A recording is looked at whole.
    pub(super) fn usual_namespace(&self) -> Option<&str> {
        (!self.is_recording()).then(|| self.cluster.as_ref().map_or("default", Cluster::namespace))
    }

    /// Up to `most` pods, the most recently updated first.
    pub(super) async fn list(&self, filter: &Filter, most: usize) -> Result<Vec<PodSummary>> {
        let mut lists = Vec::new();
        for filter in [Some(filter), filter.refusals().as_ref()].into_iter().flatten() {
            lists.extend(try_join_all(self.endpoints.iter().map(|endpoint| pages(endpoint, filter, most))).await?);
        }
        let mut pods: Vec<_> = lists.into_iter().flatten().collect();
        pods.sort_by_key(|summary| Reverse(summary.updated));
        // A pod that changes between two pages is on both.
        let mut seen = BTreeSet::new();
        pods.retain(|summary| seen.insert(summary.pod.uid.clone()));
        pods.truncate(most);
        Ok(pods)
    }

    pub(super) async fn timeline(&self, uid: &PodUid) -> Result<Option<Timeline>> {
        let path = format!("/api/v1/pods/{}", segment(uid.as_str()));
        let answers = try_join_all(self.endpoints.iter().map(|endpoint| endpoint.json(&path))).await?;
        Ok(answers.into_iter().flatten().next())
    }

    /// The observations behind these pods' timelines, and the time that they are complete up to.
    pub(super) async fn histories(&self, pods: &[PodSummary], last_words: bool) -> Result<(Vec<PodHistory>, Time)> {
        let (mut histories, mut as_of) = (Vec::new(), None);
        for summary in pods {
            let path = format!("/api/v1/pods/{}/recording?lastWords={last_words}", segment(summary.pod.uid.as_str()));
            let bodies = try_join_all(self.endpoints.iter().map(|endpoint| endpoint.get(&path))).await?;
            let Some(body) = bodies.into_iter().flatten().next() else { continue };
            let recording = recording::read(&String::from_utf8_lossy(&body));
            let recording = recording.with_context(|| format!("cannot read the recording of {}", summary.pod.name))?;
            as_of = as_of.max(Some(recording.as_of));
            histories.extend(recording.pods);
        }
        Ok((histories, as_of.unwrap_or_else(|| self.now())))
    }

    /// The server's report, which it may cut short, or with several agents one made here.
    pub(super) async fn report(&self, namespace: &str, workload: &Workload) -> Result<WorkloadReport> {
        if let [only] = &self.endpoints[..] {
            let [namespace, kind, name] = [namespace, &workload.kind, &workload.name].map(segment);
            let report = only.json(&format!("/api/v1/workloads/{namespace}/{kind}/{name}")).await?;
            return report.with_context(|| format!("{} has no report on {kind}/{name}", only.name));
        }
        self.report_from_pods(namespace, workload).await
    }

    /// A report with as many pods as can be had. A rollout that lacks some shows a dip that never was.
    pub(super) async fn whole_report(&self, namespace: &str, workload: &Workload) -> Result<WorkloadReport> {
        let report = self.report(namespace, workload).await?;
        if report.partial && self.endpoints.len() == 1 && report.pods.len() < MOST_HISTORIES {
            return self.report_from_pods(namespace, workload).await;
        }
        Ok(report)
    }

    async fn report_from_pods(&self, namespace: &str, workload: &Workload) -> Result<WorkloadReport> {
        let filter =
            Filter { namespace: Some(namespace.into()), workload: Some(workload.clone()), ..Filter::default() };
        self.report_on(&Pods::live_first(self.list(&filter, MOST_PODS).await?, MOST_HISTORIES)).await
    }

    /// The report on just these pods of a workload, made here.
    pub(super) async fn report_on(&self, pods: &Pods) -> Result<WorkloadReport> {
        // A cause can rest on last words, though a report holds none.
        let (histories, as_of) = self.histories(&pods.items, true).await?;
        Ok(workload::report(&histories, as_of).with_partial(pods.is_cut))
    }
}

fn segment(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

async fn pages(endpoint: &Endpoint, filter: &Filter, most: usize) -> Result<Vec<PodSummary>> {
    let (mut pods, mut next) = (Vec::new(), None);
    loop {
        let page: Option<PodPage> = endpoint.json(&filter.path(most.min(PAGE), next.clone())).await?;
        let page =
            page.with_context(|| format!("{} has no podvitals API: that is on port 9441 or 9443", endpoint.name))?;
        pods.extend(page.items);
        if page.next.is_none() || page.next == next || pods.len() >= most {
            return Ok(pods);
        }
        next = page.next;
    }
}

/// The hub, or else the agents that can know the answer.
async fn discover(cluster: &Cluster, selection: &Selection) -> Result<Vec<Endpoint>> {
    let client = cluster.client().await?;
    let hubs = cluster.component("hub", None).await?;
    if let Some(hub) = hubs.iter().find(|hub| is_ready(hub)) {
        return Ok(vec![Endpoint::forwarded(client, hub)]);
    }
    if !hubs.is_empty() {
        screen::note("the hub is not ready, so this comes from the agents and lacks Events and unscheduled pods");
    }
    let node = match &selection.target {
        Some(Target::Node(node)) => Some(node.clone()),
        Some(Target::Pod(name)) if !selection.all_namespaces => {
            let pods = cluster.pods(selection.namespace().unwrap_or(cluster.namespace())).await?;
            match pods.get(name).await {
                Ok(pod) => {
                    Some(node_of(&pod).context("that pod has no node yet, and only the hub sees such pods")?.into())
                }
                // It may have been deleted, and then any agent may remember it.
                Err(_) => None,
            }
        }
        _ => None,
    };
    let (ready, unready): (Vec<_>, Vec<_>) =
        cluster.component("agent", node.as_deref()).await?.into_iter().partition(is_ready);
    if ready.is_empty() {
        let on = node.map(|node| format!(" on node {node}")).unwrap_or_default();
        bail!("there is no ready hub, and no ready agent{on}: `doctor` says why");
    }
    ensure!(
        ready.len() <= MOST_AGENTS,
        "without a hub, at most {MOST_AGENTS} agents are asked, so only a live pod or node/NAME can be looked at"
    );
    if !unready.is_empty() {
        screen::note(format!(
            "the agent is not ready on {}",
            screen::words::some(unready.iter().filter_map(node_of), 5)
        ));
    }
    Ok(ready.iter().map(|agent| Endpoint::forwarded(client.clone(), agent)).collect())
}
