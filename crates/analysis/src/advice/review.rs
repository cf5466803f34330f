//! What the spec alone shows. Each of these can be deliberate, so none of them goes into a patch.

use std::collections::BTreeMap;

use super::build::Build;
use super::shell::{self, Lingers};
use crate::render::{Bytes, count};
use crate::rollout::Strategy;
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::{Action, ContainerKind, ContainerSpec, PodSpec, Resources, RestartPolicy};
use podvitals_model::{Name, ProbeKind, Span};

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

struct Container<'a> {
    template: &'a Template,
    spec: &'a ContainerSpec,
    details: &'a Details,
}

/// A summary, and the reason and cure that go with it.
type Flaw = Option<(String, String)>;
type Check = fn(&Container) -> Flaw;

const CHECKS: [(Topic, Check); 8] = [
    (Topic::ShellAsInit, shell_as_init),
    (Topic::PrestopOverGrace, pre_stop_over_grace),
    (Topic::HeapOverLimit, heap_over_limit),
    (Topic::HairTrigger, hair_trigger),
    (Topic::SharedEndpoint, shared_endpoint),
    (Topic::InitialDelay, initial_delay),
    (Topic::NoReadinessProbe, no_readiness_probe),
    (Topic::PoststartCallsApp, post_start_calls_app),
];

/// Checks a template without any measurement.
pub fn review(template: &Template) -> Vec<Advice> {
    let mut advice = Vec::new();
    let mut add = |topic, container, flaw: Flaw| {
        advice.extend(
            flaw.map(|(summary, cure)| Advice::new(topic, container, Verdict::Review, summary).because([cure])),
        );
    };
    let unknown = Details::default();
    for spec in template.pod.containers.iter().filter(|spec| spec.kind != ContainerKind::Ephemeral) {
        let container = Container { template, spec, details: template.details.get(&spec.name).unwrap_or(&unknown) };
        CHECKS.iter().for_each(|(topic, check)| add(*topic, Some(spec), check(&container)));
    }
    add(Topic::NoRequests, None, no_requests(&template.pod));
    add(Topic::UnboundedTmpfs, None, unbounded_tmpfs(&template.pod));
    add(Topic::MaxUnavailable, None, template.strategy.and_then(max_unavailable));
    advice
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

impl Container<'_> {
    fn runs_until_stopped(&self) -> bool {
        let restarts = self.template.pod.restart_policy == RestartPolicy::Always;
        self.spec.kind == ContainerKind::Sidecar || (self.spec.kind == ContainerKind::App && restarts)
    }
}

fn shell_as_init(container: &Container) -> Flaw {
    let (shell, lingers) =
        shell::lingering_shell(&container.details.command).filter(|_| container.runs_until_stopped())?;
    let stays = if lingers == Lingers::Always { "stays" } else { "may stay" };
    let summary = format!("{shell} {stays} PID 1 of {}", container.spec.name);
    Some((
        summary,
        "A shell passes no stop signal on, so every stop ends in SIGKILL. Start the program with exec, or set a trap."
            .into(),
    ))
}

fn pre_stop_over_grace(Container { template, spec, details }: &Container) -> Flaw {
    let sleep =
        if let Action::Sleep(sleep) = spec.pre_stop.as_ref()? { *sleep } else { shell::sleep(&details.pre_stop)? };
    let grace = template.pod.grace;
    let cure = format!(
        "That leaves it 2s after its stop signal. Set terminationGracePeriodSeconds to {sleep} plus its drain."
    );
    (sleep >= grace).then(|| (format!("{}'s preStop sleeps {sleep} of a {grace} grace period", spec.name), cure))
}

fn heap_over_limit(Container { spec, details, .. }: &Container) -> Flaw {
    let limit = spec.resources.memory_limit?;
    let heap = shell::largest_heap(&details.java_options, limit).filter(|heap| *heap as f64 > limit as f64 * 0.85)?;
    let summary = format!("{}'s heap may grow to {} under a limit of {}", spec.name, Bytes(heap), Bytes(limit));
    Some((
        summary,
        "A JVM also needs room for threads, classes and buffers. Keep the heap to about 75% of the limit.".into(),
    ))
}

fn hair_trigger(Container { spec, .. }: &Container) -> Flaw {
    let probe = spec.probe(ProbeKind::Liveness)?;
    let failures = count(probe.failure_threshold, "failed check");
    let summary = format!("{} is killed after {failures}, made every {}", spec.name, probe.period);
    let cure = "One pause or busy moment restarts it. Allow at least 3 failures, over 30s.";
    (probe.failure_threshold < 2 || probe.budget() - probe.initial_delay < Span::secs(10))
        .then(|| (summary, cure.into()))
}

fn shared_endpoint(Container { spec, details, .. }: &Container) -> Flaw {
    let (liveness, readiness) = (&spec.probe(ProbeKind::Liveness)?.action, &spec.probe(ProbeKind::Readiness)?.action);
    // An open port says nothing of a dependency.
    let is_shared = liveness == readiness && !details.probes_differ && !matches!(liveness, Action::Tcp { .. });
    let cure =
        "If that checks a dependency, its blip restarts every pod at once. Let liveness check only the process itself.";
    is_shared.then(|| (format!("{}'s liveness and readiness probes both use {liveness}", spec.name), cure.into()))
}

fn initial_delay(Container { spec, .. }: &Container) -> Flaw {
    let delay = spec.probe(ProbeKind::Liveness)?.initial_delay;
    let cure = "A slower start is still killed, and an early hang goes unnoticed. A startupProbe waits just as long as needed.";
    (delay >= Span::secs(30) && spec.probe(ProbeKind::Startup).is_none())
        .then(|| (format!("{}'s liveness probe waits {delay} in place of a startup probe", spec.name), cure.into()))
}

fn no_readiness_probe(container: &Container) -> Flaw {
    let Container { template, spec, .. } = container;
    let all = &template.pod.containers;
    let is_unchecked = all.iter().all(|other| other.probe(ProbeKind::Readiness).is_none());
    let port = match template.served_ports.as_deref() {
        Some(served @ [_, ..]) if all.len() == 1 => served.first(),
        Some(served @ [_, ..]) => spec.ports.iter().find(|port| served.contains(port)),
        // A helper's metrics port needs no probe, so without a Service to tell, only a pod with none at all is flagged.
        _ => spec.ports.first().filter(|_| is_unchecked && spec.kind == ContainerKind::App),
    }?;
    let cure = "It gets traffic from the moment it starts, and a rollout goes on whether or not it works. Add a readinessProbe.";
    (container.runs_until_stopped() && spec.probe(ProbeKind::Readiness).is_none())
        .then(|| (format!("{} serves port {port} with no readiness probe", spec.name), cure.into()))
}

fn post_start_calls_app(Container { spec, details, .. }: &Container) -> Flaw {
    let calls = matches!(spec.post_start.as_ref()?, Action::Http { .. }) || shell::calls_own_pod(&details.post_start);
    let cure = "The hook runs as the app starts, perhaps before it listens, and a failure kills the container. Retry, or do it in the app.";
    calls.then(|| (format!("{}'s postStart hook calls the app", spec.name), cure.into()))
}

fn no_requests(pod: &PodSpec) -> Flaw {
    let lacking = |container: &ContainerSpec| {
        let (own, shared) = (container.resources, pod.resources);
        let what = match (own.cpu_request.or(shared.cpu_request), own.memory_request.or(shared.memory_request)) {
            (None | Some(0), None | Some(0)) => "CPU or memory",
            (None | Some(0), _) => "CPU",
            (_, None | Some(0)) => "memory",
            _ => return None,
        };
        Some(format!("{} requests no {what}", container.name))
    };
    let lasting =
        pod.containers.iter().filter(|container| matches!(container.kind, ContainerKind::App | ContainerKind::Sidecar));
    let summary =
        Some(lasting.filter_map(lacking).collect::<Vec<_>>().join("; ")).filter(|summary| !summary.is_empty())?;
    let (cpu, memory) = effective_requests(pod);
    let counted =
        if pod.containers.iter().any(|c| c.kind == ContainerKind::Init) { ", init containers included" } else { "" };
    let reserved = if (cpu, memory) == (0, 0) { "nothing".into() } else { format!("{cpu}m and {}", Bytes(memory)) };
    let qos = pod.qos.as_deref().unwrap_or("Burstable");
    let cure =
        format!("The pod is {qos} and reserves {reserved}{counted}. Use above a request is starved and evicted first.");
    Some((summary, cure))
}

fn unbounded_tmpfs(pod: &PodSpec) -> Flaw {
    let unbounded = pod.memory_volumes.iter().filter(|volume| volume.size_limit.is_none());
    let names = Some(unbounded.map(|volume| volume.name.as_str()).collect::<Vec<_>>().join(", "))
        .filter(|names| !names.is_empty())?;
    let cure = "Its files count as the writer's memory, outlive a restart, and end in an OOM kill where a full disk would do. Set one.";
    Some((format!("The memory-backed volume {names} has no sizeLimit"), cure.into()))
}

fn max_unavailable(strategy: Strategy) -> Flaw {
    let (Strategy { replicas, max_unavailable, .. }, least) = (strategy, strategy.least_available());
    let is_too_few = (replicas > 0 && least == 0) || (replicas > 2 && least <= replicas / 2);
    let summary =
        format!("maxUnavailable {max_unavailable} lets a rollout leave {least} of {} serving", count(replicas, "pod"));
    is_too_few.then(|| (summary, "The rest must take all the load. Lower it, and let maxSurge make the room.".into()))
}
