//! Advice on the workloads that podvitals has watched.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use podvitals_analysis::advice;
use podvitals_model::Name;
use podvitals_model::advice::Basis;
use podvitals_model::observation::Workload;
use podvitals_model::timeline::PodSummary;
use podvitals_model::workload::WorkloadReport;
use serde_json::Value;

use super::advised::Advised;
use super::services::Services;
use super::template;
use crate::exit::describe;
use crate::lookup::{Lookup, Subject};
use crate::screen::{self, words};
use crate::source::Source;

/// How many workloads one command advises on. Each takes a request to podvitals and one to the API server.
const MOST_WORKLOADS: usize = 1000;

/// Checks workloads' live templates too, where there is a cluster.
pub(super) struct Adviser<'a> {
    source: &'a Source,
    /// The list of each namespace's Services.
    services: BTreeMap<Name, Value>,
    /// Why a template could not be had, for each that could not.
    unchecked: Vec<String>,
}

impl<'a> Adviser<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        Self { source, services: BTreeMap::new(), unchecked: Vec::new() }
    }

    /// The advice, and the workload's object.
    pub(super) async fn advise(&mut self, report: WorkloadReport) -> (Advised, Option<Value>) {
        let WorkloadReport { namespace, workload, revision, advice, .. } = report;
        let mut advised = Advised { file: None, namespace: Some(namespace.clone()), workload, revision, advice };
        let Some(cluster) = self.source.cluster() else { return (advised, None) };
        let object = match cluster.workload(&namespace, &advised.workload).await {
            Ok(object) => object,
            Err(error) => {
                self.unchecked.push(describe(&error));
                return (advised, None);
            }
        };
        if !self.services.contains_key(&namespace) {
            let services = cluster.get(&format!("/api/v1/namespaces/{namespace}/services")).await.unwrap_or_default();
            // Workloads come by namespace, so only the latest list is wanted.
            self.services = [(namespace, services)].into();
        }
        let services = Services::new(self.services.values().filter_map(|list| list["items"].as_array()).flatten());
        if let Ok(Some(template)) = template::read(&object, &services) {
            advised.advice.retain(|advice| advice.basis != Basis::Spec);
            advised.advice.extend(advice::review(&template));
            advised.advice.sort_by_key(|advice| advice.verdict);
        }
        (advised, Some(object))
    }

    pub(super) fn note_unchecked(&self) {
        match &self.unchecked[..] {
            [] => {}
            [only] => screen::note(format!("a template was not checked: {only}")),
            all @ [first, ..] => screen::note(format!("{} templates were not checked; the first: {first}", all.len())),
        }
    }
}

/// The workloads of a namespace, a node or a selector, and whether that is all. There is at least one.
pub(super) async fn workloads(lookup: &Lookup<'_>) -> Result<(BTreeSet<(Name, Workload)>, bool)> {
    let pods = lookup.pods(&Subject::Group).await?;
    let is_whole = pods.len() < crate::source::MOST_PODS;
    let wants_past = lookup.source.is_recording() || lookup.since().is_some();
    // A CronJob lives on between its pods.
    let exists = |PodSummary { pod, .. }: &&PodSummary| pod.removed.is_none() || pod.workload.kind == "CronJob";
    let named = pods.iter().filter(|summary| !summary.pod.name.is_empty() && (wants_past || exists(summary)));
    let all: BTreeSet<_> = named.map(|PodSummary { pod, .. }| (pod.namespace.clone(), pod.workload.clone())).collect();
    if all.is_empty() {
        return Err(lookup.no_pods());
    }
    let is_cut = all.len() > MOST_WORKLOADS;
    if is_cut {
        let all = words::count(all.len(), "workload");
        screen::note(format!("this covers only the first {MOST_WORKLOADS} of {all}: narrow it with -n or -l"));
    }
    Ok((all.into_iter().take(MOST_WORKLOADS).collect(), is_whole && !is_cut))
}
