//! Where answers come from: a hub, some agents, or a recording. The commands cannot tell which.

pub(super) mod cluster;
mod discovery;
mod endpoint;
mod filter;
mod fleet;
mod forward;
mod login;
mod notices;
mod proxy;
mod transfer;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result};
use cluster::Cluster;
use discovery::{Found, discover};
pub(super) use endpoint::Endpoint;
pub(super) use filter::Filter;
pub(super) use fleet::MOST_RANKED;
use futures::future::try_join_all;
use notices::Notices;
use podvitals_analysis::workload;
use podvitals_model::observation::Workload;
use podvitals_model::recording::{self, Recording};
use podvitals_model::service::{ServiceList, ServiceSummary};
use podvitals_model::timeline::{PodPage, PodSummary};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodHistory, PodUid, Span, Time, Timeline};

use super::exit::{Exit, ExitError};
use super::moment::Window;
use super::options::{Connection, Selection};
use super::screen;

const PAGE: usize = 500;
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
    /// Who is missing among the endpoints, as a sentence.
    absent: Option<String>,
    /// How far back the question looks.
    window: Option<Span>,
    /// The latest that were made.
    notices: Mutex<Notices>,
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
    fn new(Found { endpoints, absent }: Found, cluster: Option<Cluster>, window: Option<Span>) -> Self {
        Self { endpoints, recorded: None, cluster, absent, window, notices: Mutex::default() }
    }

    pub(super) fn recorded(recording: &Recording) -> Result<Self> {
        Ok(Self { recorded: Some(recording.as_of), ..Self::new(Endpoint::recorded(recording)?.into(), None, None) })
    }

    /// Says on standard error what its answers will lack.
    pub(super) async fn connect(connection: &Connection, selection: &Selection) -> Result<Self> {
        let cluster = Cluster::configure(connection).await;
        let (found, cluster) = match &connection.server {
            Some(url) => {
                let asked_for = connection.kubeconfig.is_some() || connection.context.is_some();
                (Endpoint::direct(url, connection)?.into(), if asked_for { Some(cluster?) } else { cluster.ok() })
            }
            None => {
                let cluster = cluster?;
                (discover(&cluster, selection).await?, Some(cluster))
            }
        };
        let source = Self::new(found, cluster, selection.window().reach(SystemTime::now().into()));
        source.behind().await?;
        Ok(source)
    }

    /// Why answers about the present may be incomplete right now: the hub is away or catching up, or an agent that is
    /// asked directly is missing. It asks anew, and says on standard error when that begins and ends.
    pub(super) async fn behind(&self) -> Result<Option<String>> {
        let status = match &self.endpoints[..] {
            [only] if self.absent.is_none() => only.status().await?,
            _ => None,
        };
        let latest = match status {
            Some(status) => Notices::of(&status, self.window),
            None => Notices { behind: self.absent.clone(), history: None },
        };
        let earlier = std::mem::replace(&mut *self.latest_notices(), latest.clone());
        latest.print_changes(&earlier);
        Ok(latest.behind)
    }

    /// As of the latest [`Self::behind`].
    pub(super) fn is_behind(&self) -> bool {
        self.latest_notices().behind.is_some()
    }

    /// The error for something that was not found. While the source is behind, that is no answer.
    pub(super) fn not_found(&self, what: &str, message: String) -> anyhow::Error {
        if self.is_behind() {
            return anyhow::anyhow!("cannot tell about {what} while answers are incomplete: try again shortly");
        }
        ExitError(Exit::NotFound, message).into()
    }

    /// Goes back to the hub, or takes in more agents, if some were missing. For a command that keeps asking.
    pub(super) async fn rediscover(&mut self, selection: &Selection) {
        if let (Some(cluster), Some(_)) = (&self.cluster, &self.absent)
            && let Ok(found) = discover(cluster, selection).await
            && found.absent != self.absent
        {
            (self.endpoints, self.absent) = (found.endpoints, found.absent);
        }
    }

    fn latest_notices(&self) -> MutexGuard<'_, Notices> {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes every answer the one that would have been given at the window's end.
    pub(super) fn until_end_of(mut self, window: Window) -> Result<Self> {
        let until = window.checked_end(self.present())?;
        self.endpoints.iter_mut().for_each(|endpoint| endpoint.until = until);
        until
            .into_iter()
            .for_each(|until| screen::note(format!("this answer is as of {}", screen::words::date(until))));
        Ok(self)
    }

    /// The time that answers are for, if that is in the past.
    pub(super) fn until(&self) -> Option<Time> {
        self.endpoints.first()?.until
    }

    /// A cluster knows only the present.
    pub(super) fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref().filter(|_| self.until().is_none())
    }

    pub(super) fn is_recording(&self) -> bool {
        self.recorded.is_some()
    }

    pub(super) fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    /// The time that answers are for.
    pub(super) fn now(&self) -> Time {
        self.until().unwrap_or_else(|| self.present())
    }

    pub(super) fn present(&self) -> Time {
        self.recorded.unwrap_or_else(|| SystemTime::now().into())
    }

    /// The namespace to look in when none is given. A recording is looked at whole.
    pub(super) fn usual_namespace(&self) -> Option<&str> {
        (!self.is_recording()).then(|| self.cluster.as_ref().map_or("default", Cluster::namespace))
    }

    /// Up to `most` pods, the most recently updated first.
    pub(super) async fn list(&self, filter: &Filter, most: usize) -> Result<Vec<PodSummary>> {
        let lists = try_join_all(self.endpoints.iter().map(|endpoint| pages(endpoint, filter, most))).await?;
        let mut pods: Vec<_> = lists.into_iter().flatten().collect();
        pods.sort_by_key(|summary| Reverse(summary.updated));
        // A pod that changes between two pages is on both.
        let mut seen = BTreeSet::new();
        pods.retain(|summary| seen.insert(summary.pod.uid.clone()));
        pods.truncate(most);
        Ok(pods)
    }

    /// The Services that match these parameters, or `None` if there is no hub to ask. It knows only the present.
    pub(super) async fn services(&self, parameters: &[(&str, &str)]) -> Result<Option<Vec<ServiceSummary>>> {
        let ([hub], None) = (&self.endpoints[..], self.until()) else { return Ok(None) };
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let list: Option<ServiceList> = hub.json(&format!("/api/v1/services?{query}")).await?;
        Ok(list.map(|list| list.items))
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
        let report = workload::report(&histories, as_of).with_partial(pods.is_cut);
        Ok(if pods.is_cut { report.with_ready_since(Time::MAX) } else { report })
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
