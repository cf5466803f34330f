//! What the spec alone shows. The cure takes the owner's judgement, so none of it goes into a patch.

use podvitals_model::observation::{Action, ContainerKind, ContainerSpec, PodSpec, Probe, RestartPolicy};
use podvitals_model::{Name, ProbeKind, Severity, Span};

use super::shell::{self, StaysPid1};
use super::template::{Details, Quantity, Template, effective_requests};
use super::unit;
use crate::rollout::Strategy;

pub(crate) enum Flaw<'a> {
    WrongUnit {
        quantity: &'a Quantity,
        meant: String,
    },
    ShellAsInit {
        shell: &'a str,
        stays: StaysPid1,
    },
    PrestopOverGrace {
        sleep: Span,
        grace: Span,
    },
    HeapOverLimit {
        heap: u64,
        limit: u64,
    },
    HairTrigger(&'a Probe),
    SharedEndpoint(&'a Action),
    InitialDelay(Span),
    NoReadinessProbe {
        port: u16,
    },
    PoststartCallsApp,
    /// `reserved` is in millicores and bytes.
    NoRequests {
        lacking: Vec<(&'a Name, Lacks)>,
        pod: &'a PodSpec,
        reserved: (u64, u64),
    },
    UnboundedTmpfs(Vec<&'a str>),
    MaxUnavailable(Strategy),
}

impl Flaw<'_> {
    /// A pod with a wrong unit cannot run, and any other flaw can be deliberate.
    pub(crate) fn severity(&self) -> Severity {
        if matches!(self, Self::WrongUnit { .. }) { Severity::Critical } else { Severity::Warning }
    }
}

/// Which requests a container lacks.
pub(crate) enum Lacks {
    Cpu,
    Memory,
    Both,
}

#[derive(Clone, Copy)]
struct Container<'a> {
    template: &'a Template,
    spec: &'a ContainerSpec,
    details: &'a Details,
}

const CHECKS: [fn(Container) -> Option<Flaw>; 8] = [
    shell_as_init,
    pre_stop_over_grace,
    heap_over_limit,
    hair_trigger,
    shared_endpoint,
    initial_delay,
    no_readiness_probe,
    post_start_calls_app,
];

/// Each flaw, and its container unless it is the pod's.
pub(super) fn all(template: &Template) -> Vec<(Option<&Name>, Flaw<'_>)> {
    static UNKNOWN: Details = Details {
        command: Vec::new(),
        java_options: Vec::new(),
        post_start: Vec::new(),
        pre_stop: Vec::new(),
        probes_differ: false,
    };
    let wrong_units = template.quantities.iter().filter_map(|quantity| {
        Some((
            quantity.container.as_ref(),
            Flaw::WrongUnit { quantity, meant: unit::meant(quantity, &template.quantities)? },
        ))
    });
    let mut flaws: Vec<_> = wrong_units.collect();
    for spec in template.pod.containers.iter().filter(|spec| spec.kind != ContainerKind::Ephemeral) {
        let container = Container { template, spec, details: template.details.get(&spec.name).unwrap_or(&UNKNOWN) };
        flaws.extend(CHECKS.iter().filter_map(|check| Some((Some(&spec.name), check(container)?))));
    }
    let of_pod =
        [no_requests(&template.pod), unbounded_tmpfs(&template.pod), template.strategy.and_then(max_unavailable)];
    flaws.extend(of_pod.into_iter().flatten().map(|flaw| (None, flaw)));
    flaws
}

impl Container<'_> {
    fn runs_until_stopped(self) -> bool {
        let restarts = self.template.pod.restart_policy == RestartPolicy::Always;
        self.spec.kind == ContainerKind::Sidecar || (self.spec.kind == ContainerKind::App && restarts)
    }
}

fn shell_as_init(container: Container) -> Option<Flaw> {
    let (shell, stays) = shell::shell_as_pid1(&container.details.command)?;
    container.runs_until_stopped().then_some(Flaw::ShellAsInit { shell, stays })
}

fn pre_stop_over_grace(Container { template, spec, details }: Container) -> Option<Flaw> {
    let sleep =
        if let Action::Sleep(sleep) = spec.pre_stop.as_ref()? { *sleep } else { shell::sleep(&details.pre_stop)? };
    let grace = template.pod.grace;
    (sleep >= grace).then_some(Flaw::PrestopOverGrace { sleep, grace })
}

fn heap_over_limit(Container { spec, details, .. }: Container) -> Option<Flaw> {
    let limit = spec.resources.memory_limit?;
    let heap = shell::largest_heap(&details.java_options, limit)?;
    (heap as f64 > limit as f64 * 0.85).then_some(Flaw::HeapOverLimit { heap, limit })
}

fn hair_trigger(Container { spec, .. }: Container) -> Option<Flaw> {
    let probe = spec.probe(ProbeKind::Liveness)?;
    (probe.failure_threshold < 2 || probe.budget() - probe.initial_delay < Span::secs(10))
        .then_some(Flaw::HairTrigger(probe))
}

fn shared_endpoint(Container { spec, details, .. }: Container) -> Option<Flaw> {
    let (liveness, readiness) = (&spec.probe(ProbeKind::Liveness)?.action, &spec.probe(ProbeKind::Readiness)?.action);
    // An open port says nothing of a dependency.
    let is_shared = liveness == readiness && !details.probes_differ && !matches!(liveness, Action::Tcp { .. });
    is_shared.then_some(Flaw::SharedEndpoint(liveness))
}

fn initial_delay(Container { spec, .. }: Container) -> Option<Flaw> {
    let delay = spec.probe(ProbeKind::Liveness)?.initial_delay;
    (delay >= Span::secs(30) && spec.probe(ProbeKind::Startup).is_none()).then_some(Flaw::InitialDelay(delay))
}

fn no_readiness_probe(container: Container) -> Option<Flaw> {
    let Container { template, spec, .. } = container;
    let all = &template.pod.containers;
    let is_unchecked = || all.iter().all(|other| other.probe(ProbeKind::Readiness).is_none());
    let &port = match template.served_ports.as_deref() {
        Some(served @ [_, ..]) if all.len() == 1 => served.first(),
        Some(served @ [_, ..]) => spec.ports.iter().find(|port| served.contains(port)),
        // A helper's metrics port needs no probe, so without a Service to tell, only a pod with none at all is flagged.
        _ => spec.ports.first().filter(|_| is_unchecked() && spec.kind == ContainerKind::App),
    }?;
    (container.runs_until_stopped() && spec.probe(ProbeKind::Readiness).is_none())
        .then_some(Flaw::NoReadinessProbe { port })
}

fn post_start_calls_app(Container { spec, details, .. }: Container) -> Option<Flaw> {
    let calls = matches!(spec.post_start.as_ref()?, Action::Http { .. }) || shell::calls_own_pod(&details.post_start);
    calls.then_some(Flaw::PoststartCallsApp)
}

fn no_requests(pod: &PodSpec) -> Option<Flaw<'_>> {
    let lacks = |container: &ContainerSpec| {
        let (own, shared) = (container.resources, pod.resources);
        match (own.cpu_request.or(shared.cpu_request), own.memory_request.or(shared.memory_request)) {
            (None | Some(0), None | Some(0)) => Some(Lacks::Both),
            (None | Some(0), _) => Some(Lacks::Cpu),
            (_, None | Some(0)) => Some(Lacks::Memory),
            _ => None,
        }
    };
    let lasting =
        pod.containers.iter().filter(|container| matches!(container.kind, ContainerKind::App | ContainerKind::Sidecar));
    let lacking: Vec<_> = lasting.filter_map(|container| Some((&container.name, lacks(container)?))).collect();
    (!lacking.is_empty()).then(|| Flaw::NoRequests { lacking, pod, reserved: effective_requests(pod) })
}

fn unbounded_tmpfs(pod: &PodSpec) -> Option<Flaw<'_>> {
    let unbounded = pod.memory_volumes.iter().filter(|volume| volume.size_limit.is_none());
    let names: Vec<_> = unbounded.map(|volume| volume.name.as_str()).collect();
    (!names.is_empty()).then_some(Flaw::UnboundedTmpfs(names))
}

fn max_unavailable(strategy: Strategy) -> Option<Flaw<'static>> {
    let (replicas, least) = (strategy.replicas, strategy.least_available());
    ((replicas > 0 && least == 0) || (replicas > 2 && least <= replicas / 2)).then_some(Flaw::MaxUnavailable(strategy))
}
