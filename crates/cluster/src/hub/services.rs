//! The selector of each Service.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;
use kube::runtime::watcher::Event;
use podvitals_model::observation::PodSpec;
use podvitals_model::{Name, Time};

/// The most Services named for one pod.
const MAX_PER_POD: usize = 16;

/// By namespace, then by name.
type Selectors = HashMap<Name, BTreeMap<Name, Selector>>;

struct Selector {
    labels: Box<[(Name, Name)]>,
    created: Time,
}

#[derive(Default)]
pub(super) struct Services {
    current: Selectors,
    /// A list that is still arriving.
    next: Selectors,
}

impl Services {
    pub(super) fn apply(&mut self, change: Event<Service>) {
        match change {
            Event::Init => self.next.clear(),
            Event::InitApply(service) => set(&mut self.next, &service, selector(&service)),
            Event::InitDone => self.current = std::mem::take(&mut self.next),
            Event::Apply(service) => set(&mut self.current, &service, selector(&service)),
            Event::Delete(service) => set(&mut self.current, &service, None),
        }
    }

    pub(super) fn selecting(&self, pod: &PodSpec) -> Vec<(Name, Time)> {
        let selects =
            |selector: &Selector| selector.labels.iter().all(|(key, value)| pod.labels.get(key) == Some(value));
        let services = self.current.get(&pod.namespace).into_iter().flatten().filter(|(_, selector)| selects(selector));
        services.map(|(name, selector)| (name.clone(), selector.created)).take(MAX_PER_POD).collect()
    }
}

/// An empty selector selects nothing, and an ExternalName Service ignores its own.
fn selector(service: &Service) -> Option<Selector> {
    let spec = service.spec.as_ref().filter(|spec| spec.type_.as_deref() != Some("ExternalName"))?;
    let labels = spec.selector.as_ref().filter(|labels| !labels.is_empty())?;
    let created = service.creation_timestamp().map(|time| time.0.into()).unwrap_or_default();
    Some(Selector { labels: labels.iter().map(|(key, value)| (key.into(), value.into())).collect(), created })
}

fn set(all: &mut Selectors, service: &Service, selector: Option<Selector>) {
    let (namespace, name) = (Name::from(service.namespace().unwrap_or_default()), Name::from(service.name_any()));
    let services = all.entry(namespace.clone()).or_default();
    match selector {
        Some(selector) => services.insert(name, selector),
        None => services.remove(&name),
    };
    if services.is_empty() {
        all.remove(&namespace);
    }
}
