//! Services of other namespaces. No finding names one, so they are looked up here, with the caller's own rights.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use podvitals_model::service::ServiceSummary;
use podvitals_model::timeline::{Finding, PodSummary};
use podvitals_model::{FindingOrigin, Name, Stage, Time};

use crate::recency;
use crate::screen::{BOLD, Line, Screen, words};
use crate::source::{Filter, Source};

/// The most peers that one answer looks up, and how long that may take.
const MOST_PEERS: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(5);
/// With more pods than this behind a Service, only its name is given.
const MOST_PODS: usize = 500;

/// What the caller may know of the peers outside their clients' namespaces, by the client's namespace and the peer.
#[derive(Default)]
pub(super) struct Peers(BTreeMap<(Name, String), Foreign>);

struct Foreign {
    remark: String,
    /// If none of its pods is ready: whose fault that is, and since when.
    origin: Option<(FindingOrigin, Time)>,
}

impl Peers {
    /// Looks up the peers of those findings that are active and have no origin. The answer stands without them.
    pub(super) async fn of<'a>(source: &Source, findings: impl Iterator<Item = (&'a Name, &'a Finding)>) -> Self {
        let mut clients = BTreeMap::<_, u32>::new();
        for (namespace, finding) in findings.filter(|(_, finding)| finding.active && finding.origin.is_none()) {
            finding.peer.iter().for_each(|peer| *clients.entry((namespace.clone(), peer.clone())).or_default() += 1);
        }
        let mut wanted: Vec<_> = clients.into_iter().collect();
        wanted.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let mut peers = Self::default();
        let look_up = async {
            for (key, _) in wanted.into_iter().take(MOST_PEERS) {
                if let Ok(Some(foreign)) = foreign(source, &key.0, &key.1).await {
                    peers.0.insert(key, foreign);
                }
            }
        };
        _ = tokio::time::timeout(TIMEOUT, look_up).await;
        peers
    }

    /// Gives each active finding the origin that was found, if that was in trouble by then.
    pub(super) fn add_origins(&self, pods: &mut [PodSummary]) {
        for PodSummary { pod, findings, .. } in pods {
            for finding in findings.iter_mut().filter(|finding| finding.active && finding.origin.is_none()) {
                let found =
                    finding.peer.clone().and_then(|peer| self.0.get(&(pod.namespace.clone(), peer))?.origin.clone());
                finding.origin =
                    found.filter(|(_, since)| *since <= finding.happened_until()).map(|(origin, _)| origin);
            }
        }
    }

    pub(super) fn draw(&self, screen: &mut Screen) {
        let mut remarks: Vec<_> = self.0.values().map(|foreign| &foreign.remark).collect();
        remarks.sort();
        remarks.dedup();
        for remark in remarks {
            screen.indented(0, Line::of(BOLD, "In another namespace: ").text(remark));
        }
    }
}

async fn foreign(source: &Source, own: &Name, peer: &str) -> Result<Option<Foreign>> {
    let mut labels = peer.split('.');
    let services = match (peer.parse::<SocketAddr>(), labels.next().unwrap_or(peer), labels.next()) {
        (Ok(address), ..) => source.services(&[("address", &address.ip().to_string())]).await?,
        // `api.stripe.com` is no Service `api`, even if there is a namespace `stripe`.
        (Err(_), _, Some(_)) if peer.split('.').nth(2).is_some_and(|label| label != "svc") => None,
        (Err(_), name, Some(namespace)) => source.services(&[("name", name), ("namespace", namespace)]).await?,
        (Err(_), name, None) => {
            let found = source.services(&[("name", name)]).await?.unwrap_or_default();
            let names = words::some(found.iter().map(|service| format!("{name}.{}", service.namespace)), 3);
            let remark = format!("a Service {name} exists, and its name from {own} is {names}.");
            let is_elsewhere = !found.is_empty() && found.iter().all(|service| service.namespace != *own);
            return Ok(is_elsewhere.then_some(Foreign { remark, origin: None }));
        }
    };
    let Some(service) = services.into_iter().flatten().find(|service| service.namespace != *own) else {
        return Ok(None);
    };
    let (namespace, name) = (Some(service.namespace.to_string()), Some(service.name.to_string()));
    let pods = source.list(&Filter { namespace, service: name, ..Filter::default() }, MOST_PODS).await?;
    Ok(Some(describe(peer, service, &pods)))
}

fn describe(peer: &str, ServiceSummary { namespace, name, .. }: ServiceSummary, pods: &[PodSummary]) -> Foreign {
    let live = || pods.iter().filter(|summary| summary.pod.stage.is_some());
    let ready = live().filter(|summary| summary.pod.stage == Some(Stage::Ready)).count();
    let mut remark = format!("{peer} is the Service {name} in {namespace}");
    if pods.len() < MOST_PODS {
        remark += &format!(", which now has {ready} of {} ready", words::count(live().count(), "pod"));
    }
    let troubles = || {
        let all = live().flat_map(|summary| summary.findings.iter().map(move |finding| (summary, finding)));
        all.filter(|(_, finding)| {
            ready == 0 && pods.len() < MOST_PODS && finding.active && recency::is_trouble(finding)
        })
    };
    let origin =
        troubles().next().zip(troubles().map(|(_, finding)| finding.time).min()).map(|((summary, finding), since)| {
            remark += &format!(". In {}, {}", words::workload(&summary.pod.workload), finding.summary);
            let (service, workload) = (Some(name.clone()), Some(summary.pod.workload.clone()));
            (FindingOrigin { namespace: namespace.clone(), service, workload, code: Some(finding.code) }, since)
        });
    Foreign { remark: format!("{remark}. See `why -n {namespace} svc/{name}`."), origin }
}
