//! What a pod waits for, as the words that follow "waiting for".

use podvitals_model::Name;
use podvitals_model::observation::{Action, ContainerKind, ContainerSpec};

use crate::derive::Awaited;
use crate::lifecycle::Pod;

/// The runtime's own start-up is slow under a CPU limit below this many millicores.
const TINY_CPU_LIMIT: u32 = 100;

pub(super) fn awaited(pod: &Pod, awaited: Awaited) -> String {
    match awaited {
        Awaited::SchedulingGates => format!("the scheduling gate {}", pod.spec.scheduling_gates.join(", ")),
        Awaited::Node(message) => with_cause("a node", message),
        Awaited::NodeToReport => "its node to report again".into(),
        Awaited::Sandbox(message) => with_cause("its volumes and network", message),
        Awaited::Image(container) => {
            container.map_or("an image".into(), |container| format!("the image {}", container.image))
        }
        Awaited::Runtime(ContainerSpec { name, resources, .. }) => match resources.cpu_limit {
            Some(limit @ ..TINY_CPU_LIMIT) => {
                format!("the runtime to create {name}, which its {limit}m CPU limit slows down")
            }
            _ => format!("the runtime to create {name}"),
        },
        Awaited::Creation(container, error) => {
            with_cause(&format!("{} to be created ({})", container.name, error.reason), &error.message)
        }
        Awaited::Init(Some(init)) if init.kind == ContainerKind::Sidecar => {
            format!("the sidecar {} to start", init.name)
        }
        Awaited::Init(Some(init)) => format!("the init container {} to finish", init.name),
        Awaited::Init(None) => "its init containers".into(),
        Awaited::PostStart(container) => hook("postStart", &container.name, container.post_start.as_ref()),
        Awaited::Probe(container, Some(probe)) => {
            format!("the {} probe of {} ({})", probe.kind, container.name, probe.action)
        }
        Awaited::Probe(container, None) => format!("kubelet to report {} ready", container.name),
        Awaited::ReadinessGates(gates) => format!("the readiness gate {}", list(&gates)),
        Awaited::BackOff(ContainerSpec { name, .. }) => match pod.obstacles(name).next_back() {
            Some(status) => format!("kubelet to restart {name} ({})", status.reason),
            None => format!("kubelet to restart {name}"),
        },
        Awaited::KubeletToStop(container) => format!("kubelet to stop {}", container.name),
        Awaited::PreStop(container) => hook("preStop", &container.name, container.pre_stop.as_ref()),
        Awaited::Exit(container) => format!("{} to exit", container.name),
        Awaited::Deadline(container, sent) => {
            format!("the grace period to run out, since {} ignored {}", container.name, sent.signal)
        }
        Awaited::Death(container) => format!("{} to die of SIGKILL", container.name),
        Awaited::Finalizers(finalizers) => format!("the finalizer {}", finalizers.join(", ")),
        Awaited::CleanUp => "kubelet to clean up".into(),
    }
}

pub(super) fn list(names: &[&Name]) -> String {
    names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
}

fn hook(kind: &str, container: &Name, action: Option<&Action>) -> String {
    format!("the {kind} hook of {container}{}", action.map(|action| format!(" ({action})")).unwrap_or_default())
}

fn with_cause(what: &str, cause: &str) -> String {
    if cause.is_empty() { what.into() } else { format!("{what}: {cause}") }
}
