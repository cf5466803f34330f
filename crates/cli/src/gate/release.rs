//! One poll of a release: what the controller says, and what podvitals knows of the new pods.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Context, Result};
use podvitals_cluster::convert::owner_workload;
use podvitals_cluster::revisions::{self, Controller};
use podvitals_cluster::template;
use podvitals_model::observation::{Revision, Workload};
use podvitals_model::rollout::RolloutState;
use podvitals_model::timeline::{Finding, PodSummary};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodUid, Severity, Span, Time};
use serde_json::Value;

use super::judge::{self, PodFinding};
use super::live_pod::{self, LivePod};
use super::progress::{self, Progress, State};
use crate::changes::revisions::{history, list};
use crate::exit::describe;
use crate::screen::words;
use crate::source::cluster::Cluster;
use crate::source::{Filter, MOST_PODS, Source};

/// A rollout that ended no longer than this before the first look is judged from its start.
const JUST_ENDED: Span = Span::secs(60);

/// The release that is followed: the template that the workload had at the first look.
pub(super) struct Release {
    pub(super) namespace: String,
    pub(super) workload: Workload,
    pub(super) least: Severity,
    /// Once the controller has made it.
    pub(super) revision: Option<Revision>,
    /// The latest that was read.
    pub(super) report: Option<WorkloadReport>,
    /// The most telling finding so far, with its pod, whether or not it is decisive.
    pub(super) suspect: Option<(Option<PodUid>, Finding)>,
    /// `--since`.
    since: Option<Time>,
    /// The first look, on the server's clock.
    began: Option<Time>,
    /// The object's UID, and the hash of its template.
    identity: Option<(Value, u64)>,
    /// What the controller last said, and since when.
    latest: Option<(String, Instant)>,
}

/// How the release is doing. Each text is a clause.
pub(super) enum Health {
    /// The rollout goes on.
    Waiting(String),
    /// It is complete, but podvitals cannot vouch for it.
    Unknown(String),
    /// It is complete and well. The pods must also stay so for the span, which the controller has not checked.
    Healthy(BTreeSet<LivePod>, Span),
    Failed(String),
    /// There is another release, so nothing can be said of this one.
    Superseded(String),
}

impl Release {
    pub(super) fn new(namespace: String, workload: Workload, least: Severity, since: Option<Time>) -> Self {
        let (revision, report, suspect, began, identity, latest) = (None, None, None, None, None, None);
        Self { namespace, workload, least, revision, report, suspect, since, began, identity, latest }
    }

    pub(super) fn is_job(&self) -> bool {
        self.workload.kind == "Job"
    }

    /// Fails if the API server does not answer, or at the first look, podvitals.
    pub(super) async fn poll(&mut self, source: &Source) -> Result<Health> {
        let cluster = source.cluster().context("following a rollout needs a kubeconfig as well as --server")?;
        let object = cluster.workload(&self.namespace, &self.workload).await?;
        let hash = template::read(&object["spec"]["template"]).hash;
        // A suspended Job's template may be edited, and it is the same Job.
        let identity = (object["metadata"]["uid"].clone(), if self.is_job() { 0 } else { hash });
        let is_first = self.identity.is_none();
        if *self.identity.get_or_insert_with(|| identity.clone()) != identity {
            return Ok(Health::Superseded("another release, or a rollback, took its place".into()));
        }
        let history = match revisions::resources(&self.workload.kind) {
            Some(_) => Some(history(cluster, &self.namespace, &self.workload, &object).await?),
            None => None,
        };
        let progress = progress::of(&self.workload.kind, &object, hash, history.as_ref());
        self.revision = progress.revision.clone().or(self.revision.take());

        let blind = match self.read(source).await {
            Err(error) if is_first => return Err(error),
            Err(error) => Some(describe(&error)),
            Ok(behind) => behind,
        };
        let report = self.report.take();
        let health = self.judge(cluster, &object, progress, report.as_ref(), blind).await;
        self.report = report;
        health
    }

    /// Reads the report anew, and says why it may be incomplete.
    async fn read(&mut self, source: &Source) -> Result<Option<String>> {
        self.report = None;
        let behind = source.behind().await?;
        let kept_as = owner_workload(&self.workload.kind, &self.workload.name);
        let namespace = Some(self.namespace.clone());
        let filter = Filter { namespace, workload: Some(kept_as.clone()), ..Filter::default() };
        if !source.list(&filter, 1).await?.is_empty() {
            let mut report = source.report(&self.namespace, &kept_as).await?;
            if report.partial {
                report.pods = source.list(&filter, MOST_PODS).await?;
            }
            self.began.get_or_insert(report.as_of);
            self.report = Some(report);
        }
        Ok(behind)
    }

    async fn judge(
        &mut self,
        cluster: &Cluster,
        object: &Value,
        progress: Progress,
        report: Option<&WorkloadReport>,
        blind: Option<String>,
    ) -> Result<Health> {
        let created: Time =
            object["metadata"]["creationTimestamp"].as_str().and_then(|it| it.parse().ok()).unwrap_or_default();
        let (mut new, mut is_unsettled) = (Vec::new(), false);
        self.suspect = None;
        if let Some(report) = report.filter(|_| self.is_job() || progress.revision.is_some()) {
            let since = if self.is_job() { created } else { self.since(report) };
            new.extend(report.pods.iter().filter(|summary| self.is_new(summary, object, created, since)));
            let found = judge::of_pods(&new, self.least, since);
            let stalled = self.stalled(&progress, &new) - progress.min_ready;
            // Runs of one CronJob share a report.
            let own = judge::of_workload(report, self.least).filter(|it| !self.is_job() || it.time >= created);
            let own = own.filter(|it| !judge::is_earlier_refusal(it, report, self.revision.as_ref()));
            let own: Vec<_> = own.filter(|_| progress.state != State::Complete).collect();
            // A hub that is behind may not know yet that pods are created again.
            let blocking = own.iter().find(|it| blind.is_none() && judge::blocks(it, report, &new, stalled));
            let held_against: Vec<_> =
                found.iter().copied().filter(|(_, it)| !(self.is_job() && judge::is_retried(it))).collect();
            let clear = held_against.iter().copied().find(|it| judge::is_clear(*it, report.as_of));
            let clear = clear.or(blocking.map(|it| (None, *it)));
            let suspect = clear.or(found.first().copied()).or(own.first().map(|it| (None, *it)));
            let suspect = suspect.or_else(|| judge::of_waiting(&new));
            self.suspect = suspect.map(|(summary, it): PodFinding| (summary.map(|it| it.pod.uid.clone()), it.clone()));
            if let Some((summary, finding)) = clear {
                let who = summary.map_or("it".to_owned(), |summary| format!("pod {}", summary.pod.name));
                return Ok(Health::Failed(format!("{who} has the finding {}", words::codes(finding))));
            }
            is_unsettled = !held_against.is_empty();
        }
        match progress.state {
            State::Failed(why) => return Ok(Health::Failed(why)),
            State::Waiting(clause) => {
                let held =
                    new.iter().filter(|it| it.pod.deleted.is_none()).find_map(|it| Some((it, it.waiting.as_ref()?)));
                let held = held.map(|(summary, wait)| format!("; {} waits for {}", summary.pod.name, wait.on));
                return Ok(Health::Waiting(clause + &held.unwrap_or_default()));
            }
            State::Complete => {}
        }
        let live = self.live_pods(cluster, object).await?;
        let ready = live.iter().filter(|pod| pod.is_ready()).count();
        Ok(match blind.or_else(|| live_pod::unseen(&live, &new)) {
            _ if (ready as u64) < progress.wanted => {
                Health::Waiting(format!("{ready} of {} ready", words::count(progress.wanted as usize, "new pod")))
            }
            Some(why) => Health::Unknown(why),
            None if is_unsettled => Health::Waiting("it is complete, but a new pod has a finding".into()),
            None => Health::Healthy(live, if progress.is_partitioned { progress.min_ready } else { Span::ZERO }),
        })
    }

    /// From when findings count. A revision may have run before, or be running still, and that is not this release.
    fn since(&self, report: &WorkloadReport) -> Time {
        let began = self.began.unwrap_or(report.as_of);
        let its_own =
            report.rollouts.first().filter(|it| self.revision.as_ref().is_some_and(|new| new.hash == it.revision));
        let recent = its_own
            .filter(|it| it.state != RolloutState::Abandoned && it.end.is_none_or(|end| began - end <= JUST_ENDED));
        self.since.unwrap_or(recent.map_or(began, |rollout| rollout.start.min(began)))
    }

    fn is_new(&self, PodSummary { pod, .. }: &PodSummary, object: &Value, created: Time, since: Time) -> bool {
        let mut labels = object["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let is_its = match &self.revision {
            Some(revision) => {
                pod.revision.as_ref() == Some(&revision.hash) && pod.deleted.is_none_or(|time| time >= since)
            }
            None => labels.all(|(key, value)| pod.labels.get(key.as_str()).is_some_and(|own| *value == own.as_str())),
        };
        // A workload that is created again has the same revisions as before, and may adopt pods that still run.
        is_its && (pod.created >= created || (pod.stage.is_some() && pod.deleted.is_none()))
    }

    /// For how long neither the controller's counts nor the number of new pods has changed.
    fn stalled(&mut self, progress: &Progress, new: &[&PodSummary]) -> Span {
        let State::Waiting(clause) = &progress.state else { return Span::ZERO };
        let state = format!("{clause} {}", new.iter().filter(|summary| summary.waiting.is_none()).count());
        self.latest.take_if(|(before, _)| *before != state);
        self.latest.get_or_insert((state, Instant::now())).1.elapsed().into()
    }

    async fn live_pods(&self, cluster: &Cluster, object: &Value) -> Result<BTreeSet<LivePod>> {
        let key = if self.workload.kind == "Deployment" { "pod-template-hash" } else { "controller-revision-hash" };
        let labels =
            [Some(Controller::from(object).labels), self.revision.as_ref().map(|new| format!("{key}={}", new.hash))];
        let labels: Vec<_> = labels.into_iter().flatten().filter(|label| !label.is_empty()).collect();
        let path = format!("/api/v1/namespaces/{}/pods", self.namespace);
        let pods = list(cluster, &path, &labels.join(","), LivePod::read).await?.into_iter().flatten();
        // Pods that were evicted long ago may still be listed.
        Ok(pods.filter(|pod| self.is_job() || pod.is_ready()).collect())
    }
}
