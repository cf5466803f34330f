//! What the spec alone shows, in words.

use podvitals_model::advice::{Advice, Basis, Topic, Verdict};
use podvitals_model::observation::{ContainerKind, PodSpec};
use podvitals_model::{Name, parse_quantity};

use super::amounts::{Bytes, count};
use crate::advice::flaw::{Flaw, Lacks};
use crate::advice::shell::StaysPid1;
use crate::advice::{Quantity, Resource};

pub(crate) fn advice((container, flaw): (Option<&Name>, Flaw)) -> Advice {
    let severity = Some(flaw.severity());
    let (topic, summary, cure) = words(container.map_or("", Name::as_str), flaw);
    Advice {
        topic,
        container: container.cloned(),
        verdict: Verdict::Review,
        severity,
        basis: Basis::Spec,
        samples: 0,
        summary,
        evidence: vec![cure],
        changes: Vec::new(),
    }
}

/// A summary, and the reason and cure that go with it.
fn words(name: &str, flaw: Flaw) -> (Topic, String, String) {
    match flaw {
        Flaw::WrongUnit { quantity, meant } => {
            let owner = if name.is_empty() { String::new() } else { format!("{name}'s ") };
            let (amount, harm) = slip(quantity);
            let summary = format!("{owner}{} is {}, which is {amount}", quantity.field, quantity.text);
            (Topic::WrongUnit, summary, format!("{harm} You probably meant {meant}."))
        }
        Flaw::ShellAsInit { shell, stays } => (
            Topic::ShellAsInit,
            format!("{shell} {} PID 1 of {name}", if stays == StaysPid1::Always { "stays" } else { "may stay" }),
            "A shell does not forward the stop signal, so every stop ends in SIGKILL. Start the program with exec, or \
             set a trap."
                .into(),
        ),
        Flaw::PrestopOverGrace { sleep, grace } => (
            Topic::PrestopOverGrace,
            format!("{name}'s preStop sleeps {sleep} of a {grace} grace period"),
            format!(
                "That leaves it 2s after its stop signal. Set terminationGracePeriodSeconds to {sleep} plus the time \
                 that it needs to shut down."
            ),
        ),
        Flaw::HeapOverLimit { heap, limit } => (
            Topic::HeapOverLimit,
            format!("{name}'s heap may grow to {} under a limit of {}", Bytes(heap), Bytes(limit)),
            "A JVM also needs room for threads, classes and buffers. Keep the heap to about 75% of the limit.".into(),
        ),
        Flaw::HairTrigger(probe) => (
            Topic::HairTrigger,
            format!(
                "{name} is killed after {} of its liveness probe, which runs every {}",
                count(probe.failure_threshold, "failed check"),
                probe.period
            ),
            "One pause or busy moment restarts it. Allow at least 3 failures, over 30s.".into(),
        ),
        Flaw::SharedEndpoint(action) => (
            Topic::SharedEndpoint,
            format!("{name}'s liveness and readiness probes both use {action}"),
            "If that checks a dependency, a short outage of it restarts every pod at once. Let liveness check only the \
             process itself."
                .into(),
        ),
        Flaw::InitialDelay(delay) => (
            Topic::InitialDelay,
            format!("{name}'s liveness probe waits {delay} instead of using a startup probe"),
            "A slower start is still killed, and an early hang goes unnoticed. A startupProbe waits just as long as \
             needed."
                .into(),
        ),
        Flaw::NoReadinessProbe { port } => (
            Topic::NoReadinessProbe,
            format!("{name} serves port {port} with no readiness probe"),
            "It gets traffic from the moment it starts, and a rollout goes on whether or not it works. Add a \
             readinessProbe."
                .into(),
        ),
        Flaw::PoststartCallsApp => (
            Topic::PoststartCallsApp,
            format!("{name}'s postStart hook calls the app"),
            "The hook runs as the app starts, perhaps before it listens, and a failure kills the container. Retry, or \
             do it in the app."
                .into(),
        ),
        Flaw::NoRequests { lacking, pod, reserved } => {
            (Topic::NoRequests, lacking.iter().map(lack).collect::<Vec<_>>().join("; "), reservation(pod, reserved))
        }
        Flaw::UnboundedTmpfs(names) => (
            Topic::UnboundedTmpfs,
            format!("The memory-backed volume {} has no sizeLimit", names.join(", ")),
            "Its files count against the container's memory and survive a restart, so filling it causes an OOM kill. \
             Set a sizeLimit."
                .into(),
        ),
        Flaw::MaxUnavailable(strategy) => (
            Topic::MaxUnavailable,
            format!(
                "maxUnavailable {} lets a rollout leave {} of {} serving",
                strategy.max_unavailable,
                strategy.least_available(),
                count(strategy.replicas, "pod")
            ),
            "The rest must take all the load. Lower it, and let maxSurge make the room.".into(),
        ),
    }
}

/// What the quantity comes to, and what follows from that.
fn slip(Quantity { resource, text, .. }: &Quantity) -> (String, &'static str) {
    let value = parse_quantity(text).unwrap_or_default();
    let bytes = || format!("{} bytes", (value * 1000.0).round() / 1000.0);
    match resource {
        Resource::Cpu if value < 1.0 => ("under a thousandth of a core".into(), "Kubernetes rounds that up to 1m."),
        Resource::Cpu => (format!("{value} cores"), "No node fits such a request, and such a limit has no effect."),
        Resource::Memory => (bytes(), "No container starts under such a limit, and such a request reserves nothing."),
        Resource::Storage => {
            (bytes(), "A pod is evicted over such a limit, and such a request reserves next to nothing.")
        }
    }
}

fn lack((name, lacks): &(&Name, Lacks)) -> String {
    let what = match lacks {
        Lacks::Cpu => "CPU",
        Lacks::Memory => "memory",
        Lacks::Both => "CPU or memory",
    };
    format!("{name} requests no {what}")
}

fn reservation(pod: &PodSpec, reserved: (u64, u64)) -> String {
    let reserved = match reserved {
        (0, 0) => "nothing".into(),
        (0, memory) => format!("only {} of memory", Bytes(memory)),
        (cpu, 0) => format!("only {cpu}m of CPU"),
        (cpu, memory) => format!("{cpu}m and {}", Bytes(memory)),
    };
    let has_init = pod.containers.iter().any(|container| container.kind == ContainerKind::Init);
    format!(
        "The pod is {} and reserves {reserved}{}. On a full node, a container that uses more than it requests gets the \
         least CPU and is evicted first.",
        pod.qos.as_deref().unwrap_or("Burstable"),
        if has_init { ", init containers included" } else { "" }
    )
}
