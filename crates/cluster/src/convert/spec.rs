//! A pod's spec and metadata.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as api;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use podvitals_model::observation::{ContainerKind, ContainerSpec, PodSpec, Resources, RestartPolicy};
use podvitals_model::{CommandKey, Name, PodUid, Span};

use super::fields::{MAX_ITEMS, bounded, name, static_hash, time};
use super::volumes::{has_token, memory_volume, mounts, volumes};
use super::workload::workload;
use super::{action, injected};
use crate::scrub;
use podvitals_model::parse_quantity;

const REVISION_LABELS: [&str; 3] = ["pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash"];

/// What is kept of a pod's spec. The API server's defaults are filled in, so a template or a manifest will do too.
pub fn pod_spec(pod: &api::Pod, key: &CommandKey) -> PodSpec {
    let (metadata, empty) = (&pod.metadata, api::PodSpec::default());
    let spec = pod.spec.as_ref().unwrap_or(&empty);
    let pairs = |(key, value): (&str, &String)| (scrub::name(key), scrub::name(value));
    let labels = metadata.labels.iter().flatten().map(|(key, value)| (key.as_str(), value));
    let annotations = metadata.annotations.iter().flatten();
    let settings = annotations.filter_map(|(key, value)| Some((key.strip_prefix("podvitals/")?, value)));
    let (mut containers, mut volumes) = (containers(spec, key), volumes(spec));
    injected::mark(metadata, &mut containers, &mut volumes);
    let resources = resources(&spec.resources);
    let security = spec.security_context.as_ref();
    let sysctls = security.into_iter().flat_map(|security| bounded(&security.sysctls));
    let reported_qos = pod.status.as_ref().and_then(|status| status.qos_class.as_deref());
    PodSpec {
        namespace: name(&metadata.namespace),
        name: name(&metadata.name),
        node: spec.node_name.as_deref().filter(|node| !node.is_empty()).map(scrub::name),
        created: time(&metadata.creation_timestamp).unwrap_or_default(),
        workload: workload(pod),
        revision: revision(pod),
        mirror_uid: static_hash(pod).map(|_| PodUid::new(&name(&metadata.uid))),
        labels: labels.take(MAX_ITEMS).map(pairs).collect(),
        settings: settings.take(MAX_ITEMS).map(pairs).collect(),
        qos: Some(reported_qos.map_or_else(|| qos(resources, &containers), scrub::name)),
        restart_policy: match spec.restart_policy.as_deref() {
            Some("OnFailure") => RestartPolicy::OnFailure,
            Some("Never") => RestartPolicy::Never,
            _ => RestartPolicy::Always,
        },
        grace: Span::secs(spec.termination_grace_period_seconds.unwrap_or(30)),
        active_deadline: spec.active_deadline_seconds.map(Span::secs),
        priority: spec.priority.unwrap_or(0),
        runtime_class: spec.runtime_class_name.as_deref().map(scrub::name),
        resources,
        readiness_gates: bounded(&spec.readiness_gates).map(|gate| scrub::name(&gate.condition_type)).collect(),
        scheduling_gates: bounded(&spec.scheduling_gates).map(|gate| scrub::name(&gate.name)).collect(),
        memory_volumes: spec.volumes.iter().flatten().filter_map(|v| memory_volume(v, spec)).take(MAX_ITEMS).collect(),
        volumes,
        fs_group: security.and_then(|security| security.fs_group?.try_into().ok()),
        sysctls: sysctls.map(|sysctl| pairs((&sysctl.name, &sysctl.value))).collect(),
        host_network: spec.host_network == Some(true),
        dns_policy: spec.dns_policy.as_deref().filter(|policy| *policy != "ClusterFirst").map(scrub::name),
        no_service_links: spec.enable_service_links == Some(false),
        containers,
    }
}

/// The hash of the template that the pod was made from.
pub(crate) fn revision(pod: &api::Pod) -> Option<Name> {
    REVISION_LABELS.iter().find_map(|key| pod.metadata.labels.as_ref()?.get(*key)).map(|hash| scrub::name(hash))
}

fn containers(spec: &api::PodSpec, key: &CommandKey) -> Vec<ContainerSpec> {
    let init = bounded(&spec.init_containers).map(|init| {
        let is_sidecar = init.restart_policy.as_deref() == Some("Always");
        container(init, if is_sidecar { ContainerKind::Sidecar } else { ContainerKind::Init }, spec, key)
    });
    let apps = spec.containers.iter().take(MAX_ITEMS).map(|app| container(app, ContainerKind::App, spec, key));
    let ephemeral = bounded(&spec.ephemeral_containers).map(|debug| ContainerSpec {
        name: scrub::name(&debug.name),
        kind: ContainerKind::Ephemeral,
        image: name(&debug.image),
        program: program(&debug.command),
        ..ContainerSpec::default()
    });
    init.chain(apps).chain(ephemeral).collect()
}

fn container(container: &api::Container, kind: ContainerKind, pod: &api::PodSpec, key: &CommandKey) -> ContainerSpec {
    let security = container.security_context.as_ref();
    let capabilities = security.and_then(|security| security.capabilities.as_ref());
    let seccomp = security.and_then(|security| security.seccomp_profile.as_ref());
    let seccomp = seccomp.or_else(|| pod.security_context.as_ref()?.seccomp_profile.as_ref());
    let memory_limit = container.resources.as_ref().and_then(|resources| resources.limits.as_ref()?.get("memory"));
    let lifecycle = container.lifecycle.as_ref();
    ContainerSpec {
        name: scrub::name(&container.name),
        kind,
        image: name(&container.image),
        program: program(&container.command),
        ports: bounded(&container.ports).filter_map(|port| port.container_port.try_into().ok()).collect(),
        resources: resources(&container.resources),
        probes: action::probes(container, key),
        post_start: lifecycle.and_then(|hooks| action::hook(hooks.post_start.as_ref()?, container, key)),
        pre_stop: lifecycle.and_then(|hooks| action::hook(hooks.pre_stop.as_ref()?, container, key)),
        mounts: mounts(container),
        no_token: !has_token(container),
        read_only_root: security.is_some_and(|security| security.read_only_root_filesystem == Some(true)),
        added_capabilities: capabilities
            .into_iter()
            .flat_map(|it| bounded(&it.add))
            .map(|name| scrub::name(name))
            .collect(),
        seccomp: seccomp.filter(|profile| profile.type_ != "Unconfined").map(|profile| scrub::name(&profile.type_)),
        // A long number in `m` is how Kubernetes writes a sound size that is not whole, such as 1.1Gi.
        millibyte_limit: memory_limit
            .and_then(|limit| limit.0.strip_suffix('m')?.parse().ok())
            .filter(|number| *number < 1 << 20),
        is_injected: false,
    }
}

fn program(command: &Option<Vec<String>>) -> Option<Name> {
    command.as_ref()?.first().map(|first| scrub::program(first))
}

fn resources(resources: &Option<api::ResourceRequirements>) -> Resources {
    let Some(api::ResourceRequirements { requests, limits, .. }) = resources else { return Resources::default() };
    let amount = |of: &Option<BTreeMap<String, Quantity>>, what: &str| parse_quantity(&of.as_ref()?.get(what)?.0);
    let cpu = |of| amount(of, "cpu").map(|cores| (cores * 1000.0).round() as u32);
    // Kubernetes rounds `128m` up to one byte, which is a limit.
    let memory = |of| amount(of, "memory").map(|bytes| (bytes.round() as u64).max((bytes > 0.0).into()));
    Resources {
        cpu_request: cpu(requests).or(cpu(limits)),
        // A limit of 0 is no limit.
        cpu_limit: cpu(limits).filter(|limit| *limit > 0),
        memory_request: memory(requests).or(memory(limits)),
        memory_limit: memory(limits).filter(|limit| *limit > 0),
    }
}

/// The class that the API server would give the pod.
fn qos(of_pod: Resources, containers: &[ContainerSpec]) -> Name {
    let lasting = containers.iter().filter(|container| container.kind != ContainerKind::Ephemeral);
    let all: Vec<_> =
        if of_pod == Resources::default() { lasting.map(|c| c.resources).collect() } else { vec![of_pod] };
    let asks_nothing = |r: &Resources| {
        r.cpu_request.max(r.cpu_limit).unwrap_or(0) == 0 && r.memory_request.max(r.memory_limit).unwrap_or(0) == 0
    };
    let is_exact = |r: &Resources| {
        r.cpu_limit.and(r.memory_limit).is_some() && (r.cpu_request, r.memory_request) == (r.cpu_limit, r.memory_limit)
    };
    Name::new_static(if all.iter().all(asks_nothing) {
        "BestEffort"
    } else if all.iter().all(is_exact) {
        "Guaranteed"
    } else {
        "Burstable"
    })
}
