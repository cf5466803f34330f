//! The pods and the controllers that may be behind a Service, as the API server has them.

use std::sync::Arc;

use podvitals_model::Time;
use podvitals_model::observation::Workload;
use podvitals_model::service::ServiceSummary;

use crate::controllers::object::Controller;
use crate::listed::ListedPod;
use crate::objects::{Collection, Found, List, NOT_ENDED, Objects};

/// Reads them in one namespace.
pub struct Backends<'a> {
    /// What asks the API server.
    pub objects: &'a Objects,
    /// The namespace.
    pub namespace: &'a str,
    /// What was read before this time will not do.
    pub since: Time,
}

impl Backends<'_> {
    /// The pods that match a label selector, which may be empty.
    pub async fn pods(&self, labels: &str) -> Found<Arc<List<ListedPod>>> {
        self.objects.pods_in(self.namespace, labels, self.since).await
    }

    /// The pods that have this address. One that has ended keeps its address while another takes it.
    pub async fn pods_at(&self, address: std::net::IpAddr) -> Found<Arc<List<ListedPod>>> {
        let fields = format!("status.podIP={address},{NOT_ENDED}");
        self.objects.list(&self.collection("v1", "pods"), ("", &fields), self.since).await
    }

    /// The Deployment or StatefulSet with the most replicas whose pods the Service would select, and their number.
    pub async fn controller(&self, service: &ServiceSummary) -> Found<Option<(u32, Workload)>> {
        let mut selected = Vec::new();
        for (kind, resource) in [("Deployment", "deployments"), ("StatefulSet", "statefulsets")] {
            let all =
                self.objects.list::<Controller>(&self.collection("apps/v1", resource), ("", ""), self.since).await?;
            for Controller { metadata, spec, .. } in &all.items {
                if service.selects(&spec.template.metadata.labels) {
                    selected.push((
                        spec.replicas.unwrap_or(1),
                        Workload { kind: kind.into(), name: metadata.name.clone() },
                    ));
                }
            }
        }
        Ok(selected.into_iter().max())
    }

    fn collection(&self, version: &str, resource: &str) -> Collection {
        Collection::new(version, Some(self.namespace), resource)
    }
}
