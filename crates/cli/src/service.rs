//! `svc/NAME`: from a Service to the pods behind it.

use std::collections::BTreeSet;

use anyhow::Result;
use podvitals_model::Name;
use podvitals_model::observation::Workload;
use podvitals_model::service::ServiceSummary;
use podvitals_model::timeline::Pod;

use super::screen::{self, words};
use super::source::{Filter, Source};
use super::suggestions::Suggestions;
use super::target::{self, CANDIDATES};

/// The workload that the Service stands for, if it selects all of one and nothing else. It fails if no pod is behind
/// it. `behind` is the filter for its pods, and `place` says where that looks.
pub(super) async fn only_workload(
    source: &Source,
    name: &str,
    behind: &Filter,
    place: &str,
) -> Result<Option<(Name, Workload)>> {
    let within = behind.namespace.as_deref().map(|namespace| ("namespace", namespace));
    let known = source.services(&Vec::from_iter(within.into_iter().chain([("name", name)]))).await?;
    let pods = pods(source, behind).await?;
    let services = known.iter().flatten().map(|service| &service.namespace);
    target::ensure_one_namespace(services.chain(pods.iter().map(|pod| &pod.namespace)))?;
    let service = known.iter().flatten().next();
    let Some(first) = pods.first() else {
        let message = match (service, &known) {
            (Some(_), _) if behind.labels.is_some() => format!("no pod behind svc/{name} is known {place}"),
            (Some(service), _) => unmatched(source, service).await,
            (None, Some(_)) => format!("no Service {name} is known {place}{}", hint(source, name, within).await),
            (None, None) => format!("no pod behind svc/{name} is known {place}: only the hub sees Services"),
        };
        return Err(source.not_found(&format!("svc/{name}"), message));
    };
    let live: BTreeSet<_> = pods.iter().filter(|pod| pod.stage.is_some()).map(|pod| &pod.uid).collect();
    match service {
        Some(service) if live.is_empty() && behind.labels.is_none() => {
            screen::note(format!("{}. These are the pods that it had", unmatched(source, service).await));
        }
        None if known.is_some() => screen::note(format!("the Service {name} is gone. These are the pods that it had")),
        _ => {}
    }
    if pods.iter().any(|pod| pod.workload != first.workload) {
        return Ok(None);
    }
    let (namespace, workload) = (first.namespace.clone(), first.workload.clone());
    let whole =
        Filter { namespace: Some(namespace.to_string()), workload: Some(workload.clone()), ..Filter::default() };
    let is_whole = self::pods(source, &whole).await?.iter().all(|pod| pod.stage.is_none() || live.contains(&pod.uid));
    Ok(is_whole.then_some((namespace, workload)))
}

async fn pods(source: &Source, filter: &Filter) -> Result<Vec<Pod>> {
    Ok(source.list(filter, CANDIDATES).await?.into_iter().map(|summary| summary.pod).collect())
}

async fn unmatched(source: &Source, service: &ServiceSummary) -> String {
    let ServiceSummary { namespace, name, .. } = service;
    if service.selector.is_empty() {
        return format!("the Service {name} has no selector, so podvitals cannot tell which pods are behind it");
    }
    let nearby = Filter { namespace: Some(namespace.to_string()), ..Filter::default() };
    let nearby = pods(source, &nearby).await.unwrap_or_default();
    let live = nearby.iter().filter(|pod| pod.stage.is_some());
    let near = service.nearest_labels(live.map(|pod| (&pod.workload, &pod.labels)));
    let near =
        near.map(|near| format!(", and the nearest is {} with {}", words::workload(&near.workload), near.labels));
    let selector = service.selector_text();
    format!(
        "the selector of the Service {name}, {selector}, matches no live pod in {namespace}{}",
        near.unwrap_or_default()
    )
}

/// A Service of nearly that name, and those of that very name in other namespaces.
async fn hint(source: &Source, name: &str, within: Option<(&str, &str)>) -> String {
    let Some(within) = within else { return String::new() };
    let nearby = source.services(&[within]).await.ok().flatten().unwrap_or_default();
    let elsewhere = source.services(&[("name", name)]).await.ok().flatten().unwrap_or_default();
    Suggestions::new(name, Some(within.1)).services(nearby.into_iter().chain(elsewhere)).text()
}
