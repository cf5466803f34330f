//! From a workload's object, in a file or in the cluster, to the template that advice is given on.

use k8s_openapi::api::core::v1::{Container, LifecycleHandler, Pod, PodSpec, PodTemplateSpec, Probe};
use podvitals_analysis::advice::{Details, Template};
use podvitals_analysis::rollout::{Amount, Strategy};
use podvitals_cluster::convert::pod_spec;
use podvitals_model::CommandKey;
use podvitals_model::observation::Workload;
use serde_json::Value;

use super::quantities;
use super::services::{Services, Target};

const WORKLOADS: [&str; 7] = ["Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"];
const JAVA_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS"];

/// A value that Kubernetes would refuse.
#[derive(Debug)]
pub(super) struct Fault {
    /// The keys and indexes that lead to it within its object.
    pub(super) path: Vec<String>,
    pub(super) message: String,
}

/// The keys that lead to the pod's template in a workload of this kind.
pub(super) fn place(kind: &str) -> &'static [&'static str] {
    match kind {
        "Pod" => &[],
        "PodTemplate" => &["template"],
        "CronJob" => &["spec", "jobTemplate", "spec", "template"],
        _ => &["spec", "template"],
    }
}

/// The pod's template within a workload's object.
pub(crate) fn json(object: &Value) -> &Value {
    place(object["kind"].as_str().unwrap_or_default()).iter().fold(object, |value, key| &value[key])
}

/// Custom resources borrow the names of Kubernetes' own kinds, and their groups have a dot.
fn is_custom(object: &Value) -> bool {
    object["apiVersion"].as_str().is_some_and(|version| version.contains('.'))
}

/// Kubernetes refuses a kind in the wrong case, which would otherwise pass for one that advice has no use for.
fn check_kind(object: &Value, kind: &str) -> Result<(), Fault> {
    let kinds = WORKLOADS.iter().chain(&["PodTemplate", "ReplicationController", "Service", ""]);
    let mut spellings = kinds.flat_map(|known| [known.to_string(), format!("{known}List")]);
    match spellings.find(|known| known != kind && known.eq_ignore_ascii_case(kind) && !is_custom(object)) {
        Some(known) => Err(Fault { path: vec!["kind".into()], message: format!("Kubernetes spells it {known}") }),
        None => Ok(()),
    }
}

/// The object's template, if it is a workload.
pub(super) fn read<'a>(object: &'a Value, services: &Services<'a>) -> Result<Option<Template>, Fault> {
    let (kind, json) = (object["kind"].as_str().unwrap_or_default(), json(object));
    let fault = |below: Vec<String>, message: String| Fault {
        path: place(kind).iter().map(|key| key.to_string()).chain(below).collect(),
        message,
    };
    check_kind(object, kind)?;
    if json["spec"]["containers"].is_null() {
        return if WORKLOADS.contains(&kind) && !is_custom(object) {
            Err(fault(vec!["spec".into(), "containers".into()], "it is missing".into()))
        } else {
            Ok(None)
        };
    }
    let PodTemplateSpec { metadata, spec } = serde_path_to_error::deserialize(json).map_err(|error| {
        let steps = error.path().iter().map(|step| step.to_string().trim_matches(['[', ']']).to_owned());
        fault(steps.collect(), error.inner().to_string())
    })?;
    let spec = spec.unwrap_or_default();
    let quantities = quantities::read(object, place(kind)).map_err(|(path, message)| Fault { path, message })?;
    let containers = || spec.init_containers.iter().flatten().chain(&spec.containers);
    let details = containers().map(|container| (container.name.as_str().into(), details(container))).collect();
    let targets = services.targets(object, &json["metadata"]["labels"]);
    let served_ports = targets.map(|targets| targets.into_iter().filter_map(|target| port(target, &spec)).collect());
    let pod = Pod { metadata: metadata.unwrap_or_default(), spec: Some(spec), status: None };
    // Digests are only compared with each other here, so any key will do.
    let pod = pod_spec(&pod, &CommandKey([0; 16]));
    Ok(Some(Template {
        pod,
        details,
        strategy: strategy(object).filter(|_| kind == "Deployment"),
        served_ports,
        quantities,
    }))
}

fn details(container: &Container) -> Details {
    let line = || container.command.iter().chain(&container.args).flatten().cloned();
    let variables = container.env.iter().flatten().filter(|variable| JAVA_VARIABLES.contains(&variable.name.as_str()));
    let hook =
        |handler: Option<LifecycleHandler>| handler.and_then(|handler| handler.exec?.command).unwrap_or_default();
    let hooks = container.lifecycle.clone().unwrap_or_default();
    let unstored = |probe: &Option<Probe>| {
        let probe = probe.clone().unwrap_or_default();
        (probe.http_get.map(|get| (get.path, get.http_headers, get.host)), probe.grpc, probe.exec)
    };
    Details {
        command: if container.command.is_some() { line().collect() } else { Vec::new() },
        java_options: variables.filter_map(|variable| variable.value.clone()).chain(line()).collect(),
        post_start: hook(hooks.post_start),
        pre_stop: hook(hooks.pre_stop),
        probes_differ: unstored(&container.liveness_probe) != unstored(&container.readiness_probe),
    }
}

fn port(target: Target, spec: &PodSpec) -> Option<u16> {
    let name = match target {
        Target::Number(number) => return number.try_into().ok(),
        Target::Name(name) => name,
    };
    let containers = spec.init_containers.iter().flatten().chain(&spec.containers);
    let named = containers
        .flat_map(|container| container.ports.iter().flatten())
        .find(|port| port.name.as_deref() == Some(name));
    named?.container_port.try_into().ok()
}

/// The bounds of a rolling update, for the kinds that have them.
pub(crate) fn strategy(object: &Value) -> Option<Strategy> {
    let spec = &object["spec"];
    let replicas = spec["replicas"].as_u64().unwrap_or(1);
    let (strategy, replicas, usual) = match object["kind"].as_str()? {
        "Deployment" => (&spec["strategy"], replicas, [Amount::Percent(25); 2]),
        "StatefulSet" => (&spec["updateStrategy"], replicas, [Amount::Pods(0), Amount::Pods(1)]),
        "DaemonSet" => (
            &spec["updateStrategy"],
            object["status"]["desiredNumberScheduled"].as_u64()?,
            [Amount::Pods(0), Amount::Pods(1)],
        ),
        _ => return None,
    };
    let amount = |key: &str| match &strategy["rollingUpdate"][key] {
        Value::String(share) => share.strip_suffix('%')?.parse().ok().map(Amount::Percent),
        pods => pods.as_u64()?.try_into().ok().map(Amount::Pods),
    };
    let (max_surge, max_unavailable) =
        (amount("maxSurge").unwrap_or(usual[0]), amount("maxUnavailable").unwrap_or(usual[1]));
    let rolls = strategy["type"].as_str().is_none_or(|kind| kind == "RollingUpdate");
    rolls.then_some(Strategy { replicas: replicas.try_into().ok()?, max_surge, max_unavailable })
}

/// A Pod and a Job cannot change, and a custom resource refuses a strategic merge patch.
pub(super) fn can_be_patched(workload: &Workload) -> bool {
    let kinds = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "CronJob"];
    kinds.contains(&workload.kind.as_str())
}
