//! Findings of many pods, put together. The JSON form of these types is the HTTP API, so fields are only ever added.

use crate::observation::Workload;
use crate::timeline::Finding;
use crate::{Code, FindingOrigin, Name, PodUid, Time, answers};

answers! {
    /// One kind of trouble in one container of one workload.
    pub struct Cause {
        /// The workload's namespace.
        pub namespace: Name,
        /// The workload.
        pub workload: Workload,
        /// The most telling of its findings: active before over, then the gravest, then the latest.
        pub finding: Finding,
        /// How often it happened.
        pub count: u32,
        /// The pods that have them, starting with the pod of `finding`.
        pub pods: Vec<PodName>,
    }

    /// Deaths that share a cause and a moment, or a dependency's fault and the trouble of its clients.
    pub struct Incident {
        /// What they died of. For a dependency, its own finding, or else that of the first client.
        pub code: Code,
        /// The first death.
        pub start: Time,
        /// The last.
        pub end: Time,
        /// Their node, if they had one in common.
        pub node: Option<Name>,
        /// Their workload, if they had one in common.
        pub workload: Option<Workload>,
        /// The dependency that it began with.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub origin: Option<FindingOrigin>,
        /// Who was struck, those of the origin first.
        pub pods: Vec<PodName>,
        /// One sentence, with where to look.
        pub summary: String,
    }

    /// Enough of a pod to name it and to ask for it.
    pub struct PodName {
        /// Its namespace.
        pub namespace: Name,
        /// Its name.
        pub name: Name,
        /// Its UID.
        pub uid: PodUid,
    }
}
