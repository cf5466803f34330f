//! What was behind a peer, in words.

use podvitals_model::Code;
use podvitals_model::observation::{Peer, PeerFault, PeerState, PodSpec, PortMismatch, Trouble, Workload};
use podvitals_model::timeline::Finding;

use super::activity::ONLY_ITSELF;
use super::call::printable;
use crate::causes::peer::PeerFailure;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::count;
use crate::render::happened::happened;

impl Evidence for PeerFailure<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let mut explanation = self.failure.evidence.explain(pod, finding);
        if let Some(fault) = self.fault {
            let (sentence, fix) = Words { client: pod.spec, peer: &self.peer, state: self.state }.of(fault);
            explanation.summary = format!("{}. {sentence}", explanation.summary);
            explanation.fix = fix + if explanation.fix.ends_with(ONLY_ITSELF) { ONLY_ITSELF } else { "" };
        } else if let Some(target) = target(self.state) {
            let peer = self.peer.to_string();
            explanation.summary = explanation.summary.replacen(&peer, &format!("{peer} ({target})"), 1);
            explanation.fix += &format!(" See `kubectl vitals why {target}`.");
        }
        explanation
    }
}

/// As a command takes it.
fn target(state: &PeerState) -> Option<String> {
    let service = || Some(format!("svc/{}", state.service.as_ref()?));
    state.pod.as_ref().map(|pod| format!("pod/{pod}")).or_else(service)
}

struct Words<'a> {
    client: &'a PodSpec,
    peer: &'a Peer,
    state: &'a PeerState,
}

impl Words<'_> {
    /// A sentence without its full stop, and the fix.
    fn of(&self, fault: &PeerFault) -> (String, String) {
        let (namespace, service) = (&self.client.namespace, self.service());
        match fault {
            PeerFault::NoService { name, nearest } => {
                let name = printable(name);
                let missing = format!("The namespace {namespace} has no Service {name}");
                match nearest {
                    Some(near) => (
                        format!("{missing}, but it has {near}"),
                        format!("Change {name} to {near} in `env` or `args`, or create the Service {name}."),
                    ),
                    None => (
                        missing,
                        format!(
                            "Create the Service {name}, or correct the name in `env` or `args`. A Service in another \
                             namespace is {name}.NAMESPACE."
                        ),
                    ),
                }
            }
            PeerFault::WrongNamespace => (
                format!("The pod's own namespace, {namespace}, has a Service {service}"),
                format!("If that is the one, use the name {service} or {service}.{namespace} in `env` or `args`."),
            ),
            PeerFault::Deleted => (
                format!("The Service {service} had been deleted"),
                format!(
                    "Create the Service {service} again. It gets a new address then, so restart the pods that hold the \
                     old one."
                ),
            ),
            PeerFault::NoPort(ports) => {
                let (asked, has) = (self.port(), numbered(ports));
                let instead = if ports.is_empty() { "Use another Service".into() } else { format!("Connect to {has}") };
                (
                    format!("The Service {service} has {has}, and not {asked}"),
                    format!("{instead}, or add port {asked} to the `ports` of the Service {service}."),
                )
            }
            PeerFault::NoMatch { selector, nearest } => {
                let unmatched = format!("The selector of the Service {service}, {selector}, matched no pod");
                match nearest {
                    Some(near) => (
                        format!("{unmatched}, and the nearest is {} with {}", named(&near.workload), near.labels),
                        format!(
                            "If the Service {service} is meant for {}, set its selector to {}. Otherwise start or \
                             label the pods that it should select.",
                            named(&near.workload),
                            near.labels
                        ),
                    ),
                    None => (
                        unmatched,
                        format!(
                            "Start pods with the labels {selector}, or correct the selector of the Service {service}."
                        ),
                    ),
                }
            }
            PeerFault::ScaledToZero(workload) => (
                format!("The Service {service} had no pod, since {} is scaled to zero", named(workload)),
                format!("Scale it up: `kubectl scale -n {namespace} {} --replicas=1`.", named(workload)),
            ),
            PeerFault::Down { workload, pods, trouble } => self.down(workload, *pods, trouble.as_ref()),
            PeerFault::NotServed { workload, pods, target, instead } => {
                self.not_served(workload, *pods, target, instead)
            }
        }
    }

    fn down(&self, workload: &Workload, pods: u32, trouble: Option<&Trouble>) -> (String, String) {
        let (service, owner) = (self.service(), named(workload));
        let subject = |some: u32| match (some, pods) {
            (1, 1) => "the one pod".to_owned(),
            _ if some == pods => format!("the {pods} pods"),
            _ => count(some, "pod"),
        };
        let headless = if matches!(self.peer, Peer::Host(_)) { "headless " } else { "" };
        let lead = format!("The {headless}Service {service} had no ready pod");
        let sentence = match (&self.state.pod, trouble) {
            (Some(pod), Some(trouble)) => format!("That is {}, which {}", self.pod(pod), suffered(trouble)),
            (Some(pod), None) => format!("That is {}, which was not up", self.pod(pod)),
            (None, Some(trouble)) if trouble.pods == 0 => format!("{lead}: {owner} {}", suffered(trouble)),
            (None, Some(trouble)) => format!("{lead}: {} of {owner} {}", subject(trouble.pods), suffered(trouble)),
            (None, None) if pods == 0 => format!("{lead}: {owner} had no pod at the time"),
            (None, None) => format!("{lead}: {} of {owner} {} not ready", subject(pods), was(pods)),
        };
        let waits =
            trouble.is_none_or(|it| [Code::NotReady, Code::InitBlocked, Code::StartupFailed].contains(&it.code));
        let needs_ready = self.state.pod.is_none() || matches!(self.peer, Peer::Host(_));
        let fix = if *workload == self.client.workload && waits && needs_ready {
            format!(
                "The Service selects this same workload, whose pods wait for each other. Set publishNotReadyAddresses \
                 on the Service {service}, or let a pod become ready without it."
            )
        } else {
            let wait = if trouble.is_none() { " If it was only starting, have the client wait and retry." } else { "" };
            format!("Start with {owner}: `kubectl vitals why -n {} {owner}`.{wait}", self.client.namespace)
        };
        (sentence, fix)
    }

    fn not_served(&self, workload: &Workload, pods: u32, target: &str, instead: &PortMismatch) -> (String, String) {
        let (service, owner, s) = (self.service(), named(workload), if pods == 1 { "s" } else { "" });
        let does = match instead {
            PortMismatch::Listens(ports) => format!("listen{s} on {}", numbered(ports)),
            PortMismatch::Loopback => format!("listen{s} on port {target} only on loopback"),
            PortMismatch::Declares(ports) => format!("declare{s} only {}", numbered(ports)),
            PortMismatch::Names(names) if names.is_empty() => format!("name{s} no port"),
            PortMismatch::Names(names) => format!("name{s} only {}", names.join(", ")),
        };
        let sentence = match &self.state.pod {
            Some(pod) => format!("That is {}, which {does}", self.pod(pod)),
            None => format!(
                "The Service {service} sends port {} to targetPort {target}, and its {} {does}",
                self.port(),
                if pods == 1 { "one pod".into() } else { count(pods, "pod") }
            ),
        };
        let set = |right: String| match self.state.pod {
            Some(_) => format!("Connect to port {right}"),
            None => format!("Set the targetPort of the Service {service} to {right}"),
        };
        let fix = match instead {
            PortMismatch::Loopback => format!("Have {owner} listen on all addresses, and not on loopback only."),
            PortMismatch::Listens(ports) if ports.is_empty() => format!(
                "See why {owner} does not listen on port {target}. If it was still starting, give it a readinessProbe, \
                 and have the client retry."
            ),
            PortMismatch::Listens(ports) | PortMismatch::Declares(ports) => {
                format!("{}, or have {owner} listen on {target}.", set(listed(ports, " or ")))
            }
            PortMismatch::Names(names) if names.is_empty() => {
                format!("{}, or name that port {target} in {owner}.", set("the port's number".into()))
            }
            PortMismatch::Names(names) => {
                format!("{}, or name that port {target} in {owner}.", set(names.join(" or ")))
            }
        };
        (sentence, fix)
    }

    fn service(&self) -> &str {
        self.state.service.as_deref().unwrap_or_default()
    }

    fn pod(&self, name: &str) -> String {
        let service = self.state.service.as_ref().map(|service| format!(" of the Service {service}"));
        format!("the pod {name}{}", service.unwrap_or_default())
    }

    fn port(&self) -> u16 {
        if let Peer::Address(address) = self.peer { address.port() } else { 0 }
    }
}

/// What became of some pods, as the words that follow them.
fn suffered(&Trouble { code, cause, pods }: &Trouble) -> String {
    let what = happened(code, pods > 1);
    cause.map_or(what.clone(), |cause| format!("{what} ({cause})"))
}

fn was(pods: u32) -> &'static str {
    if pods == 1 { "was" } else { "were" }
}

fn named(workload: &Workload) -> String {
    format!("{}/{}", workload.kind, workload.name)
}

fn numbered(ports: &[u16]) -> String {
    match ports {
        [] => "no TCP port".into(),
        [port] => format!("port {port}"),
        _ => format!("ports {}", listed(ports, ", ")),
    }
}

fn listed(ports: &[u16], between: &str) -> String {
    ports.iter().map(u16::to_string).collect::<Vec<_>>().join(between)
}
