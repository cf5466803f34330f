//! Why no node fits a pod.

use super::holder::Holder;
use crate::Name;

facts! {
    /// The first demand of a pod that leaves it no node.
    pub enum NodeFit {
        /// None that podvitals checks.
        Unexplained,
        /// It is left to this scheduler, which is not the default one.
        Scheduler(Name),
        /// No node has the labels.
        Label(UnmetLabel),
        /// The nodes that it selects have a taint that it does not tolerate.
        Taint {
            /// As `key=value:Effect`.
            taint: String,
            /// How many have it.
            nodes: u32,
        },
        /// The nodes that suit it are cordoned.
        Cordoned {
            /// One of them.
            node: Name,
            /// How many.
            nodes: u32,
        },
        /// Its host port is taken on every node that suits it.
        HostPort {
            /// The port.
            port: u16,
            /// On how many nodes.
            nodes: u32,
            /// One pod that has it, unless all are of other namespaces.
            holder: Option<Holder>,
        },
        /// No node that suits it has that much free.
        Room(Shortage),
        /// Its required anti-affinity rules out every node that suits it.
        AntiAffinity {
            /// The term's `labelSelector`.
            selector: String,
            /// Its `topologyKey`.
            topology: Name,
            /// How many values of that the nodes have.
            domains: u32,
            /// One pod that it must stay away from.
            holder: Holder,
        },
        /// Its required affinity is for pods with these labels, and none runs.
        Affinity(String),
    }

    /// A requirement on a node's labels that no node meets.
    pub struct UnmetLabel {
        /// The field that has it: `nodeSelector`, `nodeAffinity` or `topologySpreadConstraints`.
        pub field: Name,
        /// The label's key.
        pub key: Name,
        /// As for `kubectl get nodes -l`.
        pub requirement: String,
        /// Some nodes meet it, but none of those that meet the pod's other requirements.
        pub is_met_alone: bool,
        /// The labels like it that nodes have, as `key=value` with their number of nodes, the nearest first.
        pub nearest: Vec<(String, u32)>,
    }

    /// A request that no node has room for. Amounts are in thousandths, as of a core or of a byte.
    pub struct Shortage {
        /// Such as `cpu`, `memory`, `pods` or `nvidia.com/gpu`.
        pub resource: Name,
        /// What the pod requests in all.
        pub request: u64,
        /// The most that a node has free.
        pub most_free: u64,
        /// That node.
        pub node: Name,
        /// The most that a node has in all.
        pub most_allocatable: u64,
        /// How many nodes suit the pod otherwise.
        pub nodes: u32,
        /// How many of those, the largest, `most_free` is about.
        pub nodes_read: u32,
        /// A pod of the same workload without which it would fit.
        pub holder: Option<Holder>,
    }
}

/// Whether a taint, or its key, says that a node is unwell, starting or going, and not whom it is kept for.
pub fn is_state_taint(taint: &str) -> bool {
    const PREFIXES: [&str; 6] = [
        "node.kubernetes.io/",
        "node.cloudprovider.kubernetes.io/",
        "node.cilium.io/agent-not-ready",
        "karpenter.sh/disrupted",
        "karpenter.sh/unregistered",
        "ToBeDeletedByClusterAutoscaler",
    ];
    PREFIXES.iter().any(|prefix| taint.starts_with(prefix))
}
