//! Connections, names and ports that failed, in words.

use podvitals_model::observation::{PodSpec, Target};
use serde_json::json;

use super::call::{could_not, subject, target};
use crate::causes::diagnosis::{Failure, NetworkError};
use crate::draft::Explanation;

const UNPRIVILEGED_PORTS: &str = "net.ipv4.ip_unprivileged_port_start";

pub(super) fn explain(pod: &PodSpec, failure: &Failure, error: NetworkError) -> Explanation {
    let (call, peer) = (failure.call, target(failure.call));
    let since = |reason: &str| Explanation::new(format!("{}, since {reason}", could_not(call)));
    let is_local = match call.target {
        Target::Address(address) => address.ip().to_canonical().is_loopback() && !pod.host_network,
        _ => false,
    };
    match error {
        NetworkError::Refused => Explanation::new(format!("{}, which refused the connection", could_not(call))).fix(if is_local {
            format!(
                "Nothing in the pod listened on {peer}. If another container should, check it, and start it first as a \
                 sidecar. If the server is in another pod, give its Service's name in `env` or `args`."
            )
        } else {
            format!("Check that the server behind {peer} is up and listens there. A Service refuses when it has no \
                 ready endpoint, or its targetPort is wrong.")
        }),
        NetworkError::TimedOut => Explanation::new(format!("{}, which did not answer", could_not(call)))
            .fix(format!("Check that {peer} is the right address, and that no NetworkPolicy or firewall drops the traffic.")),
        NetworkError::Unreachable => since("there is no route to it")
            .fix(format!("Check that {peer} is the right address and its host is up, and that the pod has that IP family.")),
        NetworkError::NoSuchName => with_dns_policy(pod, failure, since("that name does not exist in DNS").fix(
            "Correct the name in `env` or `args`, or create its Service. A Service in another namespace is \
             NAME.NAMESPACE, and a headless Service has no address until a pod is ready.",
        )),
        NetworkError::DnsUnanswered => with_dns_policy(pod, failure, since("DNS gave no answer").fix(
            "Check the cluster's DNS pods and their upstream servers, the pod's dnsConfig, and that a NetworkPolicy \
             lets it reach port 53.",
        )),
        NetworkError::PortInUse(Some(other)) => since(&format!("the container {other} already listens on that port"))
            .fix(format!("A pod's containers share one network. Have {} or {other} listen on another port.", failure.run.spec.name)),
        NetworkError::PortInUse(None) => since("that port is in use").fix(if pod.host_network {
            "With hostNetwork it shares the node's ports. Use another port, or declare this one in `ports` so that the \
             scheduler keeps such pods apart."
        } else {
            "Another process of the pod has the port. Look for a sidecar or a second copy of the program, and give one \
             of them another port."
        }),
        NetworkError::NoSuchAddress => since("the pod has no such address")
            .fix("Have it listen on 0.0.0.0, or on the pod's own address from status.podIP."),
        NetworkError::PrivilegedPort => {
            let reason = format!("{} may not bind {peer} as user {}, since the port is below 1024", subject(call), call.user);
            privileged_port(pod, failure, Explanation::new(reason))
        }
    }
}

fn privileged_port(pod: &PodSpec, failure: &Failure, explanation: Explanation) -> Explanation {
    let caveat = "Adding NET_BIND_SERVICE helps only root, or a program whose file has that capability.";
    if failure.call.user == 0 {
        return explanation
            .fix("Add NET_BIND_SERVICE to securityContext.capabilities.add, or listen on a port from 1024 up.")
            .patch_capability(failure.run.spec, "NET_BIND_SERVICE");
    } else if pod.host_network {
        return explanation.fix(format!("Listen on a port from 1024 up. {caveat}"));
    }
    let others =
        pod.sysctls.iter().map(|(name, value)| (&**name, &**value)).filter(|(name, _)| *name != UNPRIVILEGED_PORTS);
    let sysctls: Vec<_> =
        others.chain([(UNPRIVILEGED_PORTS, "0")]).map(|(name, value)| json!({"name": name, "value": value})).collect();
    explanation
        .fix(format!(
            "Set {UNPRIVILEGED_PORTS} to 0 in the pod's securityContext.sysctls, or listen on a port from \
             1024 up. {caveat}"
        ))
        .patch_pod(json!({"securityContext": {"sysctls": sysctls}}))
}

/// Puts the right fix on a cluster's name that was asked of the node's DNS.
fn with_dns_policy(pod: &PodSpec, failure: &Failure, explanation: Explanation) -> Explanation {
    let Target::Host(name) = &failure.call.target else { return explanation };
    let is_clusters =
        !name.contains('.') || name.split('.').any(|label| label == "svc") || name.contains(".cluster.local");
    let (setting, policy) = match (pod.host_network, pod.dns_policy.as_deref()) {
        (true, None | Some("Default")) if is_clusters => ("hostNetwork", "ClusterFirstWithHostNet"),
        (false, Some("Default")) if is_clusters => ("`dnsPolicy: Default`", "ClusterFirst"),
        _ => return explanation,
    };
    explanation
        .fix(format!("With {setting} it asks the node's DNS, which knows no Services. Set dnsPolicy to {policy}."))
        .patch_pod(json!({"dnsPolicy": policy}))
}
