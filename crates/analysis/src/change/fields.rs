//! What a stored spec shows of its template, for when the cluster has not told.

use std::fmt::Display;

use podvitals_model::observation::{Action, ChangeKind, ContainerKind, ContainerSpec, PodSpec, VolumeKind};
use podvitals_model::template::{Template, hash_of};
use podvitals_model::{Name, units};
use smol_str::format_smolstr;

/// The fields of one container, or the pod's own.
struct Part<'a>(&'a mut Template, Option<&'a Name>);

impl Part<'_> {
    fn set(&mut self, kind: ChangeKind, path: impl Into<Name>, value: Option<impl Display>) {
        if let Some(value) = value.map(|value| format_smolstr!("{value}")) {
            self.0.set(self.1, path.into(), kind, hash_of(&value), Some(value).filter(|value| !value.is_empty()));
        }
    }
}

pub(super) fn of(spec: &PodSpec) -> Template {
    let mut template = Template::default();
    template.is_partial = true;
    let mut pod = Part(&mut template, None);
    pod.set(ChangeKind::Other, "terminationGracePeriodSeconds", Some(spec.grace.as_secs()));
    pod.set(ChangeKind::Other, "dnsPolicy", spec.dns_policy.as_ref());
    pod.set(ChangeKind::Other, "runtimeClassName", spec.runtime_class.as_ref());
    pod.set(ChangeKind::Security, "securityContext.fsGroup", spec.fs_group);
    pod.set(ChangeKind::Security, "hostNetwork", spec.host_network.then_some(true));
    for volume in &spec.volumes {
        // Each pod of a StatefulSet has a claim of its own.
        let source = volume.source.as_deref().filter(|_| volume.kind != VolumeKind::PersistentVolumeClaim);
        pod.set(ChangeKind::Volume, format!("volumes[{}]", volume.name), Some(source.unwrap_or_default()));
    }
    for container in spec.containers.iter().filter(|container| container.kind != ContainerKind::Ephemeral) {
        add_container(&mut Part(&mut template, Some(&container.name)), container);
    }
    template
}

fn add_container(part: &mut Part, container: &ContainerSpec) {
    let list = |words: Vec<String>| (!words.is_empty()).then(|| words.join(", "));
    part.set(ChangeKind::Container, "", Some(""));
    part.set(ChangeKind::Image, "image", Some(&container.image));
    part.set(ChangeKind::Command, "command", container.program.as_ref());
    part.set(ChangeKind::Other, "ports", list(container.ports.iter().map(u16::to_string).collect()));
    let resources = container.resources;
    for (side, cpu, memory) in [
        ("requests", resources.cpu_request, resources.memory_request),
        ("limits", resources.cpu_limit, resources.memory_limit),
    ] {
        part.set(ChangeKind::Resources, format!("resources.{side}.cpu"), cpu.map(|cpu| format!("{cpu}m")));
        part.set(ChangeKind::Resources, format!("resources.{side}.memory"), memory.map(units::quantity));
    }
    // An action is compared as it is written out, since a command's digest differs from node to node.
    for probe in &container.probes {
        let name = format!("{}Probe", probe.kind);
        part.set(ChangeKind::Probe, &name, Some(&probe.action));
        for (field, value) in [
            ("initialDelaySeconds", probe.initial_delay.as_secs()),
            ("periodSeconds", probe.period.as_secs()),
            ("timeoutSeconds", probe.timeout.as_secs()),
            ("failureThreshold", probe.failure_threshold.into()),
        ] {
            part.set(ChangeKind::Probe, format!("{name}.{field}"), Some(value));
        }
    }
    part.set(ChangeKind::Other, "lifecycle.postStart", container.post_start.as_ref().map(Action::to_string));
    part.set(ChangeKind::Other, "lifecycle.preStop", container.pre_stop.as_ref().map(Action::to_string));
    for mount in &container.mounts {
        let mode = if mount.read_only { ", read-only" } else { "" };
        part.set(ChangeKind::Volume, format!("volumeMounts[{}]", mount.path), Some(format!("{}{mode}", mount.volume)));
    }
    let capabilities = list(container.added_capabilities.iter().map(Name::to_string).collect());
    part.set(ChangeKind::Security, "securityContext.capabilities.add", capabilities);
    part.set(ChangeKind::Security, "securityContext.readOnlyRootFilesystem", container.read_only_root.then_some(true));
    part.set(ChangeKind::Security, "securityContext.seccompProfile.type", container.seccomp.as_ref());
}
