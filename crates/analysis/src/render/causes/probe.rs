//! Why a probe fails, in words.

use podvitals_model::observation::{Action, Probe};
use podvitals_model::timeline::Finding;
use podvitals_model::{CauseCode, ProbeKind};
use serde_json::{Map, Value, json};

use super::activity::{doing, only_itself, percent};
use super::call::moment;
use crate::causes::calls::OWN;
use crate::causes::ports::Ports;
use crate::causes::probe::{Mismatch, MismatchKind, ProbeDiagnosis, ProbeFailure, RepeatedFailure, port_of};
use crate::causes::starting::{StartingSign, StillStarting};
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::explanation::log;

impl Explanation {
    /// What was looked at for the cause, whether or not one was found.
    pub(in crate::render) fn diagnosis(self, pod: &Pod, finding: &Finding, diagnosis: &ProbeDiagnosis) -> Self {
        let ProbeFailure { run, until, .. } = diagnosis.failure;
        self.moments(diagnosis.sample.map(doing))
            .moments(diagnosis.probe_calls.iter().copied().map(moment))
            .notes(listening(&diagnosis.ports))
            .unblamed(pod, run, &OWN, finding)
            .unsampled(pod, until, finding)
    }
}

/// The fix where no cause was found, if what it listens on narrows it down.
pub(in crate::render) fn fix_by_ports(diagnosis: &ProbeDiagnosis) -> Option<String> {
    let ProbeFailure { probe, has_passed, .. } = diagnosis.failure;
    let (kind, port) = (probe.kind, port_of(probe).filter(|_| !has_passed)?);
    if diagnosis.is_open && probe.is_https {
        Some(format!(
            "Port {port} is open. Check that it speaks HTTPS: if not, remove `scheme: HTTPS` from {kind}Probe. Then \
             check what it answers to that request."
        ))
    } else if diagnosis.is_open {
        Some(format!("Port {port} is open. Check what it answers to that request."))
    } else if diagnosis.is_closed {
        Some(format!(
            "It did not listen on port {port}. Check that {kind}Probe uses the right port, then read the app's log to \
             see what it is waiting for."
        ))
    } else {
        None
    }
}

fn listening(ports: &Ports) -> Option<String> {
    if ports.opened.is_empty() {
        return ports.is_complete.then(|| "it listened on no TCP port".into());
    }
    let opened = ports.opened.iter().map(|port| match (port.is_own, port.is_closed) {
        (true, false) => port.address.to_string(),
        (true, true) => format!("{} (closed since)", port.address),
        (false, _) => format!("{} (in another container)", port.address),
    });
    let more = if ports.is_complete { "" } else { ", and perhaps more" };
    Some(format!("it listened on {}{more}", opened.collect::<Vec<_>>().join(", ")))
}

impl Evidence for Mismatch<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let ProbeFailure { run, probe, has_passed, is_start, .. } = self.failure;
        let kind = probe.kind;
        match self.kind {
            MismatchKind::WrongPort { asked, ref served } => {
                let numbers: Vec<_> = served.iter().map(u16::to_string).collect();
let ports = format!("port{} {}", if served.len() > 1 { "s" } else { "" }, numbers.join(", "));
                let explanation = Explanation::new(format!("it listens on {ports}, and not on {asked}"));
                match served[..] {
                    [port] => explanation
                        .fix(format!("Point {kind}Probe at port {port}, or have the program listen on {asked}."))
                        .patch_container(run.spec, alike(self.failure, |_| true, json!({"port": port}))),
                    _ => explanation
                        .fix(format!("Point {kind}Probe at one of {ports}, or have the program listen on {asked}.")),
                }
            }
            MismatchKind::Loopback { asked, address } => {
                Explanation::new(format!("it listens on port {asked} only on {address}")).fix(format!(
                    "Have it listen on all addresses, and not on {address}: kubelet probes the pod's IP."
                ))
            }
            MismatchKind::Scheme => {
                let (asked, spoken) = if probe.is_https { ("HTTPS", "HTTP") } else { ("HTTP", "HTTPS") };
                let is_alike = |other: &Probe| matches!(other.action, Action::Http { .. });
                Explanation::new(format!("the probe's scheme is {asked}, and the port speaks {spoken}"))
                    .fix(format!("Set {kind}Probe.httpGet.scheme to {spoken}."))
                    .patch_container(run.spec, alike(self.failure, is_alike, json!({"scheme": spoken})))
            }
            MismatchKind::Rejected { status, may_pass } => Explanation::new(format!("it answered HTTP {status}")).fix(match status {
                401 | 403 => {
                    format!("The server is up but rejects the probe. Point {kind}Probe at a path that needs no login.")
                }
                429 => format!("The server limits the probe's rate. Exempt the path of {kind}Probe from that."),
                _ if may_pass => format!(
                    "Check the path of {kind}Probe. The server was still busy: if it gives that answer only until it \
                     has loaded, its start needs more time."
                ),
                _ if has_passed => format!(
                    "The server is up but no longer serves that request. Read its log ({}) to see why.",
                    log(pod, run)
                ),
                400 if !probe.is_https => format!(
                    "The server is up but rejects that request, as an HTTPS port does with plain HTTP: check the \
                     scheme of {kind}Probe, then its path and headers."
                ),
                _ => format!("The server is up but does not serve that request. Correct the path of {kind}Probe."),
            }),
            MismatchKind::Unhealthy(answer) => Explanation::new(format!("it answered {answer}")).fix(format!(
                "The server is up but reports itself unhealthy{}. Read its log ({}) to see why.{}",
                if is_start { " from the start" } else { "" },
                log(pod, run),
                match kind {
                    ProbeKind::Liveness => " If it checks a dependency there, let livenessProbe check only the process itself.",
                    ProbeKind::Startup => " If it gives that answer while it loads, raise startupProbe.failureThreshold.",
                    ProbeKind::Readiness => "",
                }
            )),
            MismatchKind::Command => Explanation::new("the probe's command cannot run")
                .fix(format!("Correct the command of {kind}Probe: the image lacks it, or may not execute it.")),
        }
    }
}

/// Sets these fields in the handler of each probe that asks the same port of the pod.
fn alike(ProbeFailure { run, probe, .. }: ProbeFailure, is_wanted: impl Fn(&Probe) -> bool, fields: Value) -> Value {
    let asks_the_same = |other: &&Probe| port_of(other) == port_of(probe) && other.has_host == probe.has_host;
    let probes = run.spec.probes.iter().filter(asks_the_same).filter(|other| is_wanted(other)).filter_map(|other| {
        let handler = match other.action {
            Action::Http { .. } => "httpGet",
            Action::Tcp { .. } => "tcpSocket",
            Action::Grpc { .. } => "grpc",
            Action::Exec { .. } | Action::Sleep(_) => return None,
        };
        Some((format!("{}Probe", other.kind), json!({handler: fields})))
    });
    probes.collect::<Map<_, _>>().into()
}

impl Evidence for RepeatedFailure<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        use CauseCode::{ConnectionRefused, ConnectionTimedOut, DnsUnanswered, NameNotFound, PeerUnreachable};

        let mut explanation = self.cause.evidence.explain(pod, finding);
        if let Some(answer) = self.answer {
            explanation.summary = format!("it answered {answer}, and {}", explanation.summary);
        }
        let of_a_peer = [ConnectionRefused, ConnectionTimedOut, PeerUnreachable, NameNotFound, DnsUnanswered];
        if of_a_peer.contains(&self.cause.code) && (self.is_checked || self.failure.has_passed) {
            explanation.fix += only_itself(self.failure.probe);
        }
        explanation
    }
}

impl Evidence for StillStarting<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { probe, sign } = *self;
        let explanation = Explanation::new(match sign {
            StartingSign::NoPort(Some(port)) => format!("it had not opened port {port} yet"),
            StartingSign::NoPort(None) => "it had opened no port yet".into(),
            StartingSign::LatePort(port) => format!("it opened port {port} too late for the last check"),
            StartingSign::Busy(share) => format!("it was still busy, at {}% of a CPU", percent(share)),
            StartingSign::Throttled => "it was still busy, and throttled at its CPU limit".into(),
            StartingSign::Disk => "it was still busy, and waiting for a disk".into(),
            StartingSign::Started(program) => format!("it had only just started {program}"),
        });
        let (budget, or) = (
            probe.budget(),
            if matches!(sign, StartingSign::Throttled) { " Or raise resources.limits.cpu." } else { "" },
        );
        explanation.fix(if probe.kind == ProbeKind::Startup {
            format!(
                "If it needs more than {budget} to start, raise startupProbe.failureThreshold.{or} Otherwise check the \
                 probe's settings."
            )
        } else {
            format!("Add a startupProbe that covers the slowest start: liveness alone allows only {budget}.{or}")
        })
    }
}
