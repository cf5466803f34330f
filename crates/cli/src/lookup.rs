//! From what was typed to the pod or workload that was meant.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result};
use podvitals_cluster::convert::owner_workload;
use podvitals_model::observation::Workload;
use podvitals_model::timeline::{Pod, PodSummary};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Name, Time, Timeline};

use super::exit::{Exit, Refusal, usage};
use super::options::Selection;
use super::screen::{self, words};
use super::source::{Filter, MOST_HISTORIES, Source};
use super::target::Target;

/// How many pods are looked through for namesakes, and for names like a mistyped one.
const CANDIDATES: usize = 1000;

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
    /// A node's pods, a namespace's or a selector's.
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
        self.selection.since.map(|span| self.source.now() - span)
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
            Subject::Group => filter.namespace = self.namespace().map(str::to_owned),
        }
        if let Some(Target::Node(node)) = &self.selection.target {
            filter.node = Some(node.clone());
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
            Target::Uid(uid) => match self.source.timeline(uid).await? {
                Some(timeline) => return Ok(Subject::Pod { pod: Box::new(timeline.pod), earlier: Vec::new() }),
                None => return Err(Refusal(Exit::NotFound, format!("no pod with the UID {uid} is known")).into()),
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
        self.source.timeline(&pod.uid).await?.with_context(|| format!("pod {} has just been forgotten", pod.name))
    }

    /// The subject's pods, without those that were over before `--since`. There is at least one.
    pub(super) async fn pods(&self, subject: &Subject) -> Result<Vec<PodSummary>> {
        let mut pods = self.source.list(&self.filter(subject), MOST_HISTORIES).await?;
        if pods.len() == MOST_HISTORIES {
            screen::note(format!("this is of the {MOST_HISTORIES} most recently changed pods only"));
        }
        pods.retain(|summary| match subject {
            Subject::Pod { pod, .. } => summary.pod.uid == pod.uid,
            _ => summary.pod.stage.is_some() || Some(summary.updated) >= self.since(),
        });
        if pods.is_empty() {
            return Err(self.no_pods());
        }
        Ok(pods)
    }

    pub(super) fn no_pods(&self) -> anyhow::Error {
        let period = self.selection.since.map(|span| format!(" in the last {}", words::age(span)));
        Refusal(Exit::NotFound, format!("no pod is known {}{}", self.place(), period.unwrap_or_default())).into()
    }

    /// The report on the workload that was named, or that the named or selected pods are of.
    pub(super) async fn report(&self) -> Result<WorkloadReport> {
        let (namespace, workload) = match self.subject().await? {
            Subject::Pod { pod, .. } => (pod.namespace, pod.workload),
            Subject::Workload { namespace, workload } => (namespace, workload),
            Subject::Group if self.selection.selector.is_some() => {
                let pods = self.pods(&Subject::Group).await?.into_iter();
                let mut all: BTreeSet<_> = pods.map(|PodSummary { pod, .. }| (pod.namespace, pod.workload)).collect();
                let names = words::some(all.iter().map(|(_, workload)| words::workload(workload)), 5);
                let only = all.pop_first().filter(|_| all.is_empty());
                only.ok_or_else(|| usage(format!("those labels select {names}: name one of them")))?
            }
            Subject::Group => return Err(usage("name a workload, such as deploy/web")),
        };
        self.report_on(namespace, workload).await
    }

    pub(super) async fn report_on(&self, namespace: Name, workload: Workload) -> Result<WorkloadReport> {
        if self.selection.selector.is_none() && self.selection.since.is_none() {
            return self.source.report(&namespace, &workload).await;
        }
        self.source.report_on(&self.pods(&Subject::Workload { namespace, workload }).await?).await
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
        let namespaces: BTreeSet<_> = pods.iter().map(|pod| &pod.namespace).collect();
        if namespaces.len() > 1 {
            return Err(usage(format!("that name is used in {}: choose with -n", words::some(namespaces, 8))));
        }
        Ok(pods)
    }

    async fn not_found(&self, target: &Target) -> anyhow::Error {
        let name = match target {
            Target::Pod(name) | Target::Node(name) => name.as_str(),
            Target::Workload(workload) => &workload.name,
            Target::Uid(uid) => uid.as_str(),
        };
        let nearby = Filter { namespace: self.namespace().map(str::to_owned), ..Filter::default() };
        let mut pods = self.source.list(&nearby, CANDIDATES).await.unwrap_or_default();
        let elsewhere = Filter { search: Some(name.to_owned()), ..Filter::default() };
        pods.extend(self.source.list(&elsewhere, 100).await.unwrap_or_default());
        let mut message = format!("nothing is known of {target} {}", self.place());
        let nearest = nearest(target, name, &pods, self.namespace());
        if !nearest.is_empty() {
            message += &format!("\nDid you mean:\n  {}", nearest.join("\n  "));
        }
        Refusal(Exit::NotFound, message).into()
    }
}

/// Targets whose names are like `name`, the likeliest first, as they would be typed.
fn nearest(target: &Target, name: &str, pods: &[PodSummary], namespace: Option<&str>) -> Vec<String> {
    let mut near = BTreeSet::new();
    let mut consider = |other: &str, typed: String, is_elsewhere: bool, is_same_kind: bool| {
        let edits = strsim::damerau_levenshtein(&name.to_lowercase(), other);
        let edits = if other.starts_with(name) { edits.min(1) } else { edits };
        // A pod that was replaced leaves its workload's name at the start of its own.
        let edits = if name.starts_with(&format!("{other}-")) { edits.min(3) } else { edits };
        if !other.is_empty() && edits <= (name.len() / 3).clamp(1, 6) {
            near.insert((edits, is_elsewhere, !is_same_kind, typed));
        }
    };
    for PodSummary { pod, .. } in pods {
        let is_elsewhere = namespace.is_some_and(|namespace| namespace != pod.namespace);
        let flag = if is_elsewhere { format!(" -n {}", pod.namespace) } else { String::new() };
        if let (Target::Node(_), Some(node)) = (target, &pod.node) {
            consider(node, format!("node/{node}"), false, true);
            continue;
        }
        consider(&pod.name, format!("{}{flag}", pod.name), is_elsewhere, matches!(target, Target::Pod(_)));
        if pod.workload.kind != "Pod" {
            let typed = format!("{}{flag}", words::workload(&pod.workload));
            consider(&pod.workload.name, typed, is_elsewhere, matches!(target, Target::Workload(_)));
        }
    }
    near.into_iter().take(5).map(|(.., typed)| typed).collect()
}
