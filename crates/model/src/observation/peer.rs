//! What was behind an address or a name that a pod could not reach.

use std::fmt;
use std::net::SocketAddr;

use super::spec::Workload;
use crate::{CauseCode, Code, Name, Span};

facts! {
    /// What a pod tried to reach, as it named it.
    #[derive(Hash)]
    pub enum Peer {
        /// An IP address and a TCP port.
        Address(SocketAddr),
        /// A name that DNS did not know.
        Host(String),
    }

    /// How a peer stood at one moment. It is empty for anything outside the pod's namespace.
    #[derive(Default)]
    #[serde(default)]
    pub struct PeerState {
        /// The Service that it is. For a pod's address, the headless Service that selects that pod.
        pub service: Option<Name>,
        /// The pod, if it is a pod's address or name.
        pub pod: Option<Name>,
        /// What was wrong with it, if that is certain.
        pub fault: Option<PeerFault>,
    }

    /// What kept a peer from answering.
    pub enum PeerFault {
        /// The namespace had no Service of the name.
        NoService {
            /// The name.
            name: Name,
            /// That of a Service which is like it.
            nearest: Option<Name>,
        },
        /// The name puts the Service in another namespace, and the pod's own has one of that name.
        WrongNamespace,
        /// The Service had been deleted.
        Deleted,
        /// The Service has only these TCP ports.
        NoPort(Vec<u16>),
        /// Its selector matched no pod.
        NoMatch {
            /// As for `kubectl get pods -l`.
            selector: String,
            /// The pods that come closest.
            nearest: Option<NearLabels>,
        },
        /// The workload that it selects had no replicas.
        ScaledToZero(Workload),
        /// None of its pods could serve.
        Down {
            /// Theirs.
            workload: Workload,
            /// How many there were.
            pods: u32,
            /// The commonest finding among them, or among those that they replace.
            trouble: Option<Trouble>,
        },
        /// Its pods were up, and none served the port.
        NotServed {
            /// Theirs.
            workload: Workload,
            /// How many.
            pods: u32,
            /// The Service's `targetPort`, a number or a name.
            target: Name,
            /// What they did instead.
            instead: PortMismatch,
        },
    }

    /// Labels that are nearly those of a selector.
    pub struct NearLabels {
        /// Whose.
        pub workload: Workload,
        /// Those that stand for the selector's, written as a selector.
        pub labels: String,
    }

    /// A finding that some of a peer's pods had.
    pub struct Trouble {
        /// Its code.
        pub code: Code,
        /// Its cause.
        pub cause: Option<CauseCode>,
        /// How many pods had it.
        pub pods: u32,
    }

    /// What a pod does in place of serving a port.
    pub enum PortMismatch {
        /// It listens on these, which may be none.
        Listens(Vec<u16>),
        /// It listens on the port on loopback only.
        Loopback,
        /// What it listens on is not known, and it declares only these.
        Declares(Vec<u16>),
        /// The port is asked for by name, and its ports have only these names.
        Names(Vec<Name>),
    }
}

impl Peer {
    /// How long after a failure it is looked up. By then the agents of the pods behind it have told what they saw.
    pub const DELAY: Span = Span::secs(5);
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => address.fmt(f),
            Self::Host(name) => name.fmt(f),
        }
    }
}
