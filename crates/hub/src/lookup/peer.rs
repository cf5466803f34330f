//! From an address or a name to its Service, and from that to the pods behind it.
//!
//! Only the client's own namespace is looked at, so an answer tells nothing of another. It is about the moment of the
//! failure: whatever has changed since gives no fault.

use std::net::SocketAddr;
use std::sync::Arc;

use podvitals_cluster::{Backends, Found, ListedPod, Service, Services, now};
use podvitals_model::observation::{LookupFailure, Peer, PeerFault, PeerState};
use podvitals_model::{Name, Time, nearest};
use podvitals_telemetry::logging::logged;

use super::peer_name::{Meaning, meaning};
use super::peer_pods::{Inspection, Outcome};
use crate::lookup_queue::Request;
use crate::state::Hub;

/// The most ports of a Service in an answer.
const SHOWN: usize = 8;

/// What the watch on Services makes of a peer.
enum Step {
    Done(PeerState),
    /// On to its pods: all or the one of this host name, and with the `targetPort` if a port was asked for.
    Service {
        service: Arc<Service>,
        host: Option<Name>,
        target: Option<Name>,
    },
    /// It may be a pod's.
    Address(SocketAddr),
}

/// How the peer stood when the failure that is `is_past` came, or else how it stands.
pub(super) async fn state(hub: &Arc<Hub>, request: &Request, peer: &Peer, is_past: bool) -> Found<PeerState> {
    let at = (if is_past { request.since } else { now() }) - Peer::DELAY;
    let namespace = request.namespace.as_str();
    let step = hub.cluster.read_services(|services| match peer {
        Peer::Address(address) => by_address(services, namespace, *address, at),
        Peer::Host(name) => by_name(services, namespace, &name.to_ascii_lowercase(), at),
    });
    let backends = Backends { objects: &hub.cluster.objects, namespace, since: request.since };
    let search = Search { hub, request, backends, at };
    match step.ok_or(LookupFailure::Slow)? {
        Step::Done(state) => Ok(state),
        Step::Service { service, host, target } => {
            let fault = search.behind(&service, host.clone(), target).await?;
            Ok(PeerState { pod: host.filter(|_| matches!(fault, Some(PeerFault::Down { .. }))), ..of(&service, fault) })
        }
        Step::Address(address) => search.pod_at(address).await,
    }
}

fn of(service: &Service, fault: Option<PeerFault>) -> PeerState {
    PeerState { service: Some(service.summary.name.clone()), pod: None, fault }
}

fn deleted(service: &Service, at: Time) -> Step {
    Step::Done(of(service, (service.changed <= at).then_some(PeerFault::Deleted)))
}

fn by_address(services: &Services, namespace: &str, address: SocketAddr, at: Time) -> Step {
    let Some(service) = services.at(address.ip()) else {
        let gone = services.deleted(namespace, |service| service.addresses.contains(&address.ip()));
        return gone.map_or(Step::Address(address), |service| deleted(service, at));
    };
    match service.ports.iter().find(|(port, _)| *port == address.port()) {
        _ if service.summary.namespace != namespace => Step::Done(PeerState::default()),
        _ if service.changed > at => Step::Done(of(service, None)),
        Some((_, target)) => Step::Service { service: service.clone(), host: None, target: Some(target.clone()) },
        None => {
            let ports = service.ports.iter().map(|(port, _)| *port).take(SHOWN).collect();
            Step::Done(of(service, Some(PeerFault::NoPort(ports))))
        }
    }
}

fn by_name(services: &Services, namespace: &str, name: &str, at: Time) -> Step {
    let named = |name: &str| services.named(namespace, name);
    let (name, host) = match meaning(name, namespace, |name| named(name).is_some()) {
        Meaning::Own { service, host } => (service, host),
        Meaning::Elsewhere(name) => {
            return Step::Done(named(name).map(|own| of(own, Some(PeerFault::WrongNamespace))).unwrap_or_default());
        }
        Meaning::Unknown => return Step::Done(PeerState::default()),
    };
    match (named(name), services.deleted(namespace, |service| service.name == name)) {
        (Some(service), _) if service.is_headless && service.changed <= at => {
            Step::Service { service: service.clone(), host: host.map(Name::from), target: None }
        }
        (Some(service), _) => Step::Done(of(service, None)),
        (None, Some(service)) => deleted(service, at),
        (None, None) => {
            let others = services.within(namespace).map(|service| service.summary.name.as_str());
            let fault = PeerFault::NoService { name: name.into(), nearest: nearest(name, others).map(Name::from) };
            Step::Done(PeerState { fault: Some(fault), ..PeerState::default() })
        }
    }
}

struct Search<'a> {
    hub: &'a Arc<Hub>,
    request: &'a Request,
    backends: Backends<'a>,
    at: Time,
}

impl Search<'_> {
    async fn behind(
        &self,
        service: &Arc<Service>,
        host: Option<Name>,
        target: Option<Name>,
    ) -> Found<Option<PeerFault>> {
        // Someone else keeps the endpoints of a Service that has no selector.
        if service.summary.selector.is_empty() {
            return Ok(None);
        }
        let listed = self.backends.pods(&service.summary.selector_text()).await?;
        let is_meant = move |pod: &&ListedPod| host.as_ref().is_none_or(|host| pod.hostname == *host);
        // Nothing is known against a pod that the list left out, nor of a host that none of its pods is.
        if !listed.is_whole() || !(listed.items.is_empty() || listed.items.iter().any(|pod| is_meant(&pod))) {
            return Ok(None);
        }
        let selecting = service.clone();
        let outcome = self.inspect(move |inspection| {
            let (meant, all) = (listed.items.iter().filter(is_meant), listed.items.iter());
            inspection.of_service(&selecting, target.as_ref(), meant, all)
        });
        let former = match outcome.await? {
            Outcome::Fault(fault) => return Ok(Some(fault)),
            Outcome::Unexplained => return Ok(None),
            Outcome::NoPod(former) => former,
        };
        match self.backends.controller(&service.summary).await? {
            Some((0, workload)) => Ok(Some(PeerFault::ScaledToZero(workload))),
            Some((_, workload)) => {
                self.inspect(move |inspection| Ok(Some(inspection.of_podless(workload, former)?))).await
            }
            None => {
                let (all, service, client) = (self.backends.pods("").await?, service.clone(), self.request.uid.clone());
                self.inspect(move |inspection| inspection.of_unmatched(&service.summary, &all.items, &client, former))
                    .await
            }
        }
    }

    async fn pod_at(&self, address: SocketAddr) -> Found<PeerState> {
        let listed = self.backends.pods_at(address.ip()).await?;
        let is_it = |pod: &ListedPod| !pod.host_network && pod.created <= self.at && pod.uid != self.request.uid;
        let Some(place) = listed.items.iter().position(is_it) else { return Ok(PeerState::default()) };
        let (name, labels) = (listed.items[place].name.clone(), &listed.items[place].labels);
        let service = self.hub.cluster.read_services(|services| {
            let mut all = services.within(self.backends.namespace);
            all.find(|it| it.is_headless && it.summary.selects(labels)).map(|it| it.summary.name.clone())
        });
        let fault = self.inspect(move |inspection| inspection.of_pod(&listed.items[place], address.port())).await?;
        Ok(PeerState { service: service.flatten(), pod: Some(name), fault })
    }

    async fn inspect<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Inspection) -> podvitals_store::Result<T> + Send + 'static,
    ) -> Found<T> {
        let (namespace, at) = (self.request.namespace.clone(), self.at);
        let done = self.hub.blocking(move |hub| logged(work(&Inspection { hub, namespace, at })));
        logged(done.await).flatten().ok_or(LookupFailure::Error)
    }
}
