//! The selector, addresses and ports of each Service.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::api::core::v1 as api;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use kube::runtime::watcher::Event;
use podvitals_model::observation::PodSpec;
use podvitals_model::service::{Labels, ServiceSummary};
use podvitals_model::{Name, Time};

/// The most Services named for one pod.
const MAX_PER_POD: usize = 16;
/// So many deleted Services are remembered, the latest.
const MAX_DELETED: usize = 1024;

/// By namespace, then by name.
type ByName = BTreeMap<Name, BTreeMap<Name, Arc<Service>>>;

/// One Service.
#[derive(Clone, PartialEq)]
pub struct Service {
    /// What the API shows of it.
    pub summary: ServiceSummary,
    /// Its TCP ports, each with its `targetPort`: a number or a name.
    pub ports: Vec<(u16, Name)>,
    /// Its name stands for its pods' own addresses.
    pub is_headless: bool,
    /// `publishNotReadyAddresses`.
    pub publishes_unready: bool,
    /// Since when it has been as it is, or for one that was deleted, when that was.
    pub changed: Time,
    created: Time,
}

/// The Services of every namespace.
#[derive(Default)]
pub struct Services {
    current: ByName,
    by_address: HashMap<IpAddr, Arc<Service>>,
    deleted: VecDeque<Arc<Service>>,
    /// A list that is still arriving.
    next: ByName,
}

impl Services {
    pub(super) fn apply(&mut self, change: Event<api::Service>, now: Time) {
        match change {
            Event::Init => self.next.clear(),
            Event::InitApply(service) => {
                let service = self.dated(Service::of(&service), now);
                insert(&mut self.next, service);
            }
            Event::InitDone => {
                let before = std::mem::replace(&mut self.current, std::mem::take(&mut self.next));
                self.by_address = self.all().flat_map(addressed).collect();
                for service in before.values().flat_map(BTreeMap::values) {
                    if self.named(&service.summary.namespace, &service.summary.name).is_none() {
                        self.note_deleted(service, now);
                    }
                }
            }
            Event::Apply(service) => {
                let service = self.dated(Service::of(&service), now);
                self.remove(&service.summary);
                self.by_address.extend(addressed(&service));
                insert(&mut self.current, service);
            }
            Event::Delete(service) => {
                if let Some(known) = self.remove(&Service::of(&service).summary) {
                    self.note_deleted(&known, now);
                }
            }
        }
    }

    /// All of them, by namespace and name.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Service>> {
        self.current.values().flat_map(BTreeMap::values)
    }

    /// Those of one namespace, by name.
    pub fn within<'s>(&'s self, namespace: &str) -> impl Iterator<Item = &'s Arc<Service>> + use<'s> {
        self.current.get(namespace).into_iter().flat_map(BTreeMap::values)
    }

    /// The one of that name.
    pub fn named(&self, namespace: &str, name: &str) -> Option<&Arc<Service>> {
        self.current.get(namespace)?.get(name)
    }

    /// The one that has that cluster IP, in any namespace.
    pub fn at(&self, address: IpAddr) -> Option<&Arc<Service>> {
        self.by_address.get(&address)
    }

    /// The latest of the namespace's deleted Services that `is_it` picks.
    pub fn deleted(&self, namespace: &str, is_it: impl Fn(&ServiceSummary) -> bool) -> Option<&Arc<Service>> {
        self.deleted.iter().rfind(|service| service.summary.namespace == namespace && is_it(&service.summary))
    }

    pub(super) fn selecting(&self, pod: &PodSpec) -> Vec<(Name, Time)> {
        let services = self.within(&pod.namespace).filter(|service| service.summary.selects(&pod.labels));
        services.map(|service| (service.summary.name.clone(), service.created)).take(MAX_PER_POD).collect()
    }

    /// A change to an annotation or to the status is none.
    fn dated(&self, mut service: Service, now: Time) -> Arc<Service> {
        if let Some(known) = self.named(&service.summary.namespace, &service.summary.name) {
            service.changed = known.changed;
            if service != **known {
                service.changed = now;
            }
        }
        Arc::new(service)
    }

    fn remove(&mut self, ServiceSummary { namespace, name, .. }: &ServiceSummary) -> Option<Arc<Service>> {
        let services = self.current.get_mut(namespace)?;
        let known = services.remove(name)?;
        if services.is_empty() {
            self.current.remove(namespace);
        }
        for address in &known.summary.addresses {
            self.by_address.remove(address);
        }
        Some(known)
    }

    fn note_deleted(&mut self, service: &Service, now: Time) {
        if self.deleted.len() == MAX_DELETED {
            self.deleted.pop_front();
        }
        self.deleted.push_back(Arc::new(Service { changed: now, ..service.clone() }));
    }
}

fn insert(all: &mut ByName, service: Arc<Service>) {
    all.entry(service.summary.namespace.clone()).or_default().insert(service.summary.name.clone(), service);
}

fn addressed(service: &Arc<Service>) -> impl Iterator<Item = (IpAddr, Arc<Service>)> {
    service.summary.addresses.iter().map(move |address| (*address, service.clone()))
}

impl Service {
    fn of(service: &api::Service) -> Self {
        let empty = api::ServiceSpec::default();
        let spec = service.spec.as_ref().unwrap_or(&empty);
        // An ExternalName Service ignores its selector.
        let selector = spec.selector.iter().flatten().filter(|_| spec.type_.as_deref() != Some("ExternalName"));
        let selector: Labels = selector.map(|(key, value)| (key.into(), value.into())).collect();
        let addresses = spec.cluster_ips.as_deref().unwrap_or(spec.cluster_ip.as_slice());
        let port = |port: &api::ServicePort| {
            let target = match &port.target_port {
                Some(IntOrString::String(name)) => name.clone(),
                Some(IntOrString::Int(number)) => number.to_string(),
                None => port.port.to_string(),
            };
            let is_tcp = port.protocol.as_deref().is_none_or(|protocol| protocol == "TCP");
            Some((u16::try_from(port.port).ok().filter(|_| is_tcp)?, Name::from(target)))
        };
        let created: Time = service.creation_timestamp().map(|time| time.0.into()).unwrap_or_default();
        let writes = service.managed_fields().iter().filter(|entry| entry.subresource.is_none());
        Self {
            summary: ServiceSummary {
                namespace: service.namespace().unwrap_or_default().into(),
                name: service.name_any().into(),
                selector,
                addresses: addresses.iter().filter_map(|address| address.parse().ok()).collect(),
            },
            ports: spec.ports.iter().flatten().filter_map(port).collect(),
            is_headless: spec.cluster_ip.as_deref() == Some("None"),
            publishes_unready: spec.publish_not_ready_addresses == Some(true),
            changed: writes.filter_map(|entry| Some(Time::from(entry.time.as_ref()?.0))).fold(created, Time::max),
            created,
        }
    }
}
