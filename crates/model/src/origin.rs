//! Where a client's trouble began.

use crate::observation::Workload;
use crate::{Code, Name, answers};

answers! {
    /// The Service or the workload whose fault a finding follows from. It has at least one of the two.
    #[derive(Eq, PartialOrd, Ord, Hash)]
    pub struct FindingOrigin {
        /// Their namespace. In an answer of the API it is always the pod's own.
        pub namespace: Name,
        /// The Service, unless the client connected to a pod that has none.
        pub service: Option<Name>,
        /// The workload behind it, unless the fault is the Service's own, as a wrong selector is.
        pub workload: Option<Workload>,
        /// That workload's own finding at the time, if it had one.
        pub code: Option<Code>,
    }
}

impl FindingOrigin {
    /// What the clients of one incident have in common: the workload at fault, or else the Service.
    pub fn key(&self) -> (&Name, Workload) {
        let service = || Workload { kind: "Service".into(), name: self.service.clone().unwrap_or_default() };
        (&self.namespace, self.workload.clone().unwrap_or_else(service))
    }
}
