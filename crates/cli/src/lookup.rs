//! From what was typed to the pod or workload that was meant.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result};
use podvitals_cluster::convert::owner_workload;
use podvitals_model::observation::Workload;
use podvitals_model::timeline::{Pod, PodSummary};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Name, Span, Time, Timeline};

use super::exit::usage;
use super::moment::Moment;
use super::options::Selection;
use super::recency;
use super::screen::{self, words};
use super::service;
use super::source::{Filter, MOST_HISTORIES, MOST_PODS, Pods, Source};
use super::suggestions::Suggestions;
use super::target::{self, CANDIDATES, Target};

/// What a selection turned out to mean.
pub(super) enum Subject {
    /// One pod, and the earlier ones of its name.
    Pod {
        pod: Box<Pod>,
        earlier: Vec<Pod>,
    },
    Workload {
        namespace: Name,
        workload: Workload,
    },
    /// A node's pods, a namespace's, a selector's, or those of a Service that are not just one workload.
    Group,
}

/// A selection, put to a source.
pub(super) struct Lookup<'a> {
    pub(super) source: &'a Source,
    pub(super) selection: &'a Selection,
}

impl Lookup<'_> {
    pub(super) fn namespace(&self) -> Option<&str> {
        let Selection { all_namespaces, target, .. } = self.selection;
        let usual = self.source.usual_namespace().filter(|_| !matches!(target, Some(Target::Node(_))));
        self.selection.namespace().or(usual).filter(|_| !all_namespaces)
    }

    /// The start of `--since`.
    pub(super) fn since(&self) -> Option<Time> {
        self.selection.window().start(self.source.present(), self.source.until())
    }

    /// The same, or else that long ago. A recording is looked at whole.
    pub(super) fn since_or(&self, usual: Span) -> Option<Time> {
        self.since().or((!self.source.is_recording()).then(|| self.source.now() - usual))
    }

    /// Why an answer in which nothing failed does not show that all is well.
    pub(super) fn doubt(&self, is_whole: bool) -> Option<&'static str> {
        let is_behind =
            self.source.is_behind().then_some("cannot confirm that the pods are healthy while answers are incomplete");
        (!is_whole).then_some("too many pods to check: narrow it with -n or -l").or(is_behind)
    }

    /// The time from `since` on, as the words that follow a verb: `in the last 10m`.
    pub(super) fn period(&self, since: Time) -> String {
        match (self.source.until(), self.selection.since) {
            (Some(until), _) => format!("from {} to {}", words::date(since), words::date(until)),
            (None, Some(Moment::Ago(span))) => format!("in the last {}", words::age(span)),
            (None, Some(_)) => format!("since {}", words::date(since)),
            (None, None) => format!("in the last {}", words::age(self.source.now() - since)),
        }
    }

    /// The filter that gets the subject's pods.
    pub(super) fn filter(&self, subject: &Subject) -> Filter {
        let mut filter = Filter { labels: self.selection.selector.clone(), ..Filter::default() };
        match subject {
            Subject::Pod { pod, .. } => {
                (filter.namespace, filter.name) = (Some(pod.namespace.to_string()), Some(pod.name.to_string()))
            }
            Subject::Workload { namespace, workload } => {
                (filter.namespace, filter.workload) = (Some(namespace.to_string()), Some(workload.clone()));
            }
            Subject::Group => (filter.namespace, filter.controllers) = (self.namespace().map(str::to_owned), true),
        }
        if let Some(Target::Node(node)) = &self.selection.target {
            filter.node = Some(node.clone());
        }
        if let (Some(Target::Service(name)), Subject::Group) = (&self.selection.target, subject) {
            filter.service = Some(name.clone());
        }
        filter
    }

    /// Where it looks, as the words that follow "pods".
    pub(super) fn place(&self) -> String {
        let namespace = self.namespace().map(|namespace| format!("in namespace {namespace}"));
        let anywhere = if self.source.is_recording() { "in the recording" } else { "in any namespace" };
        let labels = self.selection.selector.as_ref().map(|labels| format!("with {labels} ")).unwrap_or_default();
        labels + namespace.as_deref().unwrap_or(anywhere)
    }

    pub(super) async fn subject(&self) -> Result<Subject> {
        let everything = self.filter(&Subject::Group);
        let Some(target) = &self.selection.target else { return self.whole(&everything).await };
        let workloads = match target {
            Target::Node(_) if !self.source.list(&everything, 1).await?.is_empty() => return Ok(Subject::Group),
            Target::Node(_) => Vec::new(),
            Target::Service(name) => {
                let only = service::only_workload(self.source, name, &everything, &self.place()).await?;
                return Ok(
                    only.map_or(Subject::Group, |(namespace, workload)| Subject::Workload { namespace, workload })
                );
            }
            Target::Uid(uid) => match self.source.timeline(uid).await? {
                Some(timeline) => return Ok(Subject::Pod { pod: Box::new(timeline.pod), earlier: Vec::new() }),
                None => return Err(self.source.not_found("that UID", format!("no pod with the UID {uid} is known"))),
            },
            Target::Pod(name) => {
                let mut pods = self.in_one_namespace(Filter { name: Some(name.clone()), ..everything.clone() }).await?;
                pods.sort_by_key(|pod| Reverse((pod.created, pod.removed.is_none())));
                if !pods.is_empty() {
                    return Ok(Subject::Pod { pod: Box::new(pods.remove(0)), earlier: pods });
                }
                // Alerts name pods with generated names by what those have in common.
                vec![Workload { kind: "Pod".into(), name: name.into() }]
            }
            // A Job or ReplicaSet with a generated name is kept under its owner's.
            Target::Workload(workload) => vec![workload.clone(), owner_workload(&workload.kind, &workload.name)],
        };
        for workload in workloads {
            let pods = self.in_one_namespace(Filter { workload: Some(workload), ..everything.clone() }).await?;
            if let Some(Pod { namespace, workload, .. }) = pods.into_iter().next() {
                return Ok(Subject::Workload { namespace, workload });
            }
        }
        Err(self.not_found(target).await)
    }

    pub(super) async fn timeline(&self, pod: &Pod) -> Result<Timeline> {
        self.source
            .timeline(&pod.uid)
            .await?
            .with_context(|| format!("pod {} has just been removed from the history", pod.name))
    }

    /// The subject's pods, without those that were over before `--since`. There is at least one.
    pub(super) async fn pods(&self, subject: &Subject) -> Result<Vec<PodSummary>> {
        let (pods, ..) = self.split_by_since(subject).await?;
        Ok(pods)
    }

    /// The pods whose histories an answer needs: those of [`Self::pods`], and all of a rollout that lasted as long.
    pub(super) async fn pods_to_read(&self, subject: &Subject) -> Result<Pods> {
        let (mut pods, earlier, is_whole) = self.split_by_since(subject).await?;
        let workloads: BTreeSet<_> =
            pods.iter().map(|PodSummary { pod, .. }| (&pod.namespace, &pod.workload)).collect();
        let replaced = earlier.iter().map(|summary| &summary.pod).filter(|pod| pod.revision.is_some());
        let rolled: BTreeSet<_> =
            replaced.map(|pod| (&pod.namespace, &pod.workload)).filter(|key| workloads.contains(key)).collect();
        let mut needed = BTreeSet::new();
        for (namespace, workload) in rolled {
            let rollouts = self.source.whole_report(namespace, workload).await?.rollouts.into_iter();
            let lasting = rollouts.filter(|rollout| rollout.end.is_none() || rollout.end >= self.since());
            let updates = lasting.filter(|rollout| rollout.previous.is_some());
            needed.extend(updates.flat_map(|rollout| rollout.pods).map(|pod| pod.uid));
        }
        pods.extend(earlier.into_iter().filter(|summary| needed.contains(&summary.pod.uid)));
        let pods = Pods::live_first(pods, MOST_HISTORIES);
        Ok(Pods { is_cut: pods.is_cut || !is_whole, ..pods })
    }

    /// The subject's pods that were there since `--since`, the others, and whether that is all.
    async fn split_by_since(&self, subject: &Subject) -> Result<(Vec<PodSummary>, Vec<PodSummary>, bool)> {
        let mut pods = self.source.list(&self.filter(subject), MOST_PODS).await?;
        let is_whole = pods.len() < MOST_PODS;
        if !is_whole {
            screen::note(format!("this covers only the {MOST_PODS} most recently changed pods"));
        }
        let since = match subject {
            Subject::Pod { pod, .. } => {
                pods.retain(|summary| summary.pod.uid == pod.uid);
                None
            }
            Subject::Workload { .. } | Subject::Group => self.since(),
        };
        let (pods, earlier): (Vec<_>, _) = pods.into_iter().partition(|summary| recency::was_there(summary, since));
        if pods.is_empty() {
            return Err(self.no_pods());
        }
        Ok((pods, earlier, is_whole))
    }

    pub(super) fn no_pods(&self) -> anyhow::Error {
        let period = self.since().map(|since| format!(" {}", self.period(since)));
        let message = format!("no pod is known {}{}", self.place(), period.unwrap_or_default());
        self.source.not_found(&format!("pods {}", self.place()), message)
    }

    /// The report on the workload that was named, or that the named or selected pods are of.
    pub(super) async fn report(&self) -> Result<WorkloadReport> {
        let (namespace, workload) = match self.subject().await? {
            Subject::Pod { pod, .. } => (pod.namespace, pod.workload),
            Subject::Workload { namespace, workload } => (namespace, workload),
            Subject::Group
                if self.selection.selector.is_some() || matches!(self.selection.target, Some(Target::Service(_))) =>
            {
                let pods = self.pods(&Subject::Group).await?.into_iter();
                let mut all: BTreeSet<_> = pods.map(|PodSummary { pod, .. }| (pod.namespace, pod.workload)).collect();
                let names = words::some(all.iter().map(|(_, workload)| words::workload(workload)), 5);
                let only = all.pop_first().filter(|_| all.is_empty());
                only.ok_or_else(|| usage(format!("those are the pods of {names}: name one of them")))?
            }
            Subject::Group => return Err(usage("name a workload, such as deploy/web")),
        };
        let report = if self.is_narrowed() {
            self.report_on(namespace, workload).await?
        } else {
            self.source.whole_report(&namespace, &workload).await?
        };
        if report.partial {
            screen::note(words::cut_short(report.pods.len()));
        }
        Ok(report)
    }

    fn is_narrowed(&self) -> bool {
        self.selection.selector.is_some() || self.selection.since.is_some()
    }

    pub(super) async fn report_on(&self, namespace: Name, workload: Workload) -> Result<WorkloadReport> {
        if !self.is_narrowed() {
            return self.source.report(&namespace, &workload).await;
        }
        let pods =
            self.pods_to_read(&Subject::Workload { namespace: namespace.clone(), workload: workload.clone() }).await?;
        let mut report = self.source.report_on(&pods).await?;
        if let Some(since) = self.since() {
            let subject = Subject::Workload { namespace, workload };
            let recent = self.source.list(&Filter { since: Some(since), ..self.filter(&subject) }, MOST_PODS).await?;
            recency::take_counts(&mut report.pods, &recent);
        }
        Ok(report)
    }

    /// Without a target, a recording of one pod or one workload means that one.
    async fn whole(&self, everything: &Filter) -> Result<Subject> {
        let pods =
            if self.source.is_recording() { self.source.list(everything, usize::MAX).await? } else { Vec::new() };
        let pods: Vec<_> = pods.into_iter().map(|summary| summary.pod).collect();
        Ok(match &pods[..] {
            [pod] if !pod.name.is_empty() => Subject::Pod { pod: Box::new(pod.clone()), earlier: Vec::new() },
            [first, rest @ ..]
                if rest.iter().all(|pod| (&pod.namespace, &pod.workload) == (&first.namespace, &first.workload)) =>
            {
                Subject::Workload { namespace: first.namespace.clone(), workload: first.workload.clone() }
            }
            _ => Subject::Group,
        })
    }

    async fn in_one_namespace(&self, filter: Filter) -> Result<Vec<Pod>> {
        let most = if filter.workload.is_some() && filter.namespace.is_some() { 1 } else { CANDIDATES };
        let pods: Vec<_> = self.source.list(&filter, most).await?.into_iter().map(|summary| summary.pod).collect();
        target::ensure_one_namespace(pods.iter().map(|pod| &pod.namespace))?;
        Ok(pods)
    }

    async fn not_found(&self, target: &Target) -> anyhow::Error {
        let name = match target {
            Target::Pod(name) | Target::Node(name) | Target::Service(name) => name.as_str(),
            Target::Workload(workload) => &workload.name,
            Target::Uid(uid) => uid.as_str(),
        };
        let nearby = Filter { namespace: self.namespace().map(str::to_owned), controllers: true, ..Filter::default() };
        let mut pods = self.source.list(&nearby, CANDIDATES).await.unwrap_or_default();
        let elsewhere = Filter { search: Some(name.to_owned()), controllers: true, ..Filter::default() };
        pods.extend(self.source.list(&elsewhere, 100).await.unwrap_or_default());
        let meant = Suggestions::new(name, self.namespace()).pods(target, &pods).text();
        let message = format!("nothing is known of {target} {}{meant}", self.place());
        self.source.not_found(&target.to_string(), message)
    }
}
