//! A pod's template, as a manifest or a workload's object has it.

use std::collections::BTreeMap;

use podvitals_model::Name;
use podvitals_model::observation::{ContainerKind, PodSpec, Resources};

use crate::rollout::Strategy;

/// A pod's template, and as much around it as is known.
#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The pod.
    pub pod: PodSpec,
    /// By container, what podvitals never stores. Only a manifest or the workload's own object has it.
    pub details: BTreeMap<Name, Details>,
    /// A Deployment's rolling update.
    pub strategy: Option<Strategy>,
    /// Set if a Service selects the pod: the ports that it targets, where those are known.
    pub served_ports: Option<Vec<u16>>,
    /// Its requests, limits and sizes. Only a manifest or the workload's own object has them as they were written.
    pub quantities: Vec<Quantity>,
}

/// An amount, as it was written.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// None if it is the pod's or a volume's.
    pub container: Option<Name>,
    /// Such as `limits.memory`.
    pub field: String,
    /// What it is an amount of.
    pub resource: Resource,
    /// Such as `128Mi`.
    pub text: String,
}

/// What a [`Quantity`] is an amount of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Cores.
    Cpu,
    /// Bytes of memory.
    Memory,
    /// Bytes of a disk or a volume.
    Storage,
}

/// The parts of a container that may hold secrets. Advice never quotes them.
#[derive(Clone, Debug, Default)]
pub struct Details {
    /// `command`, then `args`; empty if the image's entry point is used.
    pub command: Vec<String>,
    /// The values of variables such as `JAVA_TOOL_OPTIONS`, then the command line.
    pub java_options: Vec<String>,
    /// The command of its postStart hook.
    pub post_start: Vec<String>,
    /// The command of its preStop hook.
    pub pre_stop: Vec<String>,
    /// Its liveness and readiness probes differ, if only in a query, a header or a gRPC service.
    pub probes_differ: bool,
}

/// What the scheduler reserves for a pod, in millicores and bytes: the most that it requests at any one time.
pub fn effective_requests(pod: &PodSpec) -> (u64, u64) {
    let most = |of: fn(&Resources) -> Option<u64>| {
        let (mut lasting, mut most) = (0_u64, 0);
        for container in &pod.containers {
            let together = lasting.saturating_add(of(&container.resources).unwrap_or(0));
            most = most.max(together);
            if container.kind != ContainerKind::Init {
                lasting = together;
            }
        }
        of(&pod.resources).unwrap_or(most)
    };
    (most(|resources| resources.cpu_request.map(u64::from)), most(|resources| resources.memory_request))
}
