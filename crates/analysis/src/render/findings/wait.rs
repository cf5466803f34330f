//! What a pod waits for before it runs, in words.

use podvitals_model::observation::{ContainerKind, KubeEventKind};
use podvitals_model::timeline::Finding;

use crate::causes::calls::{OWN, SESSIONS};
use crate::causes::obstacle::Obstacle;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::{Bytes, count};
use crate::render::explanation::{lasted, log, tense, wrote_nothing};
use crate::render::facts;
use crate::rules::wait::config::ConfigMissing;
use crate::rules::wait::image::{ImagePullFailed, PullError};
use crate::rules::wait::init_blocked::InitBlocked;
use crate::rules::wait::poststart_blocked::PoststartBlocked;
use crate::rules::wait::poststart_failed::PoststartFailed;
use crate::rules::wait::sandbox::SandboxBlocked;
use crate::rules::wait::scheduling::{SchedulingGated, Unanswered, Unschedulable};

impl Evidence for SchedulingGated<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let (gates, held) = (self.0.join(", "), tense(finding, "has held", "held"));
        Explanation::new(format!("The scheduling gate {gates} {held} the pod for {}", lasted(pod, finding)))
            .at(finding.time, "created with the gate")
            .fix("Check the controller that removes the gate, such as a queue's, or remove it from schedulingGates.")
    }
}

impl Evidence for Unschedulable<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let fixes = self.obstacles.iter().map(|obstacle| match obstacle {
            Obstacle::Resources => "lower resources.requests, or add nodes with that much free",
            Obstacle::PodCount => "add nodes, or raise their maxPods: the matching nodes are at their pod limit",
            Obstacle::VolumeCount => "add nodes: the matching nodes are at their limit of attached volumes",
            Obstacle::VolumeZone => "add or free a node in the zone of its PersistentVolume, since a disk cannot move",
            Obstacle::Claim => "check the PersistentVolumeClaim in `volumes` and its StorageClass",
            Obstacle::HostPort => "drop the hostPort",
            Obstacle::Spread => "loosen topologySpreadConstraints",
            Obstacle::PodAffinity => "add nodes, or loosen the podAffinity or podAntiAffinity in `affinity`",
            Obstacle::Selector => "loosen nodeSelector or `affinity`, or label a node to match",
            Obstacle::UnfitNodes => "uncordon or repair the nodes that are unschedulable",
            Obstacle::Taint => "add an untainted node, or add `tolerations` if the pod is meant for the tainted ones",
            Obstacle::ControlPlane => "add a worker node: only the control plane is there",
        });
        let fits = tense(finding, "fits", "fitted");
        let fix = Some(fixes.collect::<Vec<_>>().join("; or ")).filter(|fix| !fix.is_empty());
        let was = tense(finding, "has been", "was");
        Explanation::new(format!(
            "The pod {was} Pending for {}{}, as no node {fits} it{}",
            lasted(pod, finding),
            outcome(pod, finding),
            unless_explained(finding, self.reasons)
        ))
        .at(finding.time, self.message)
        .fix(format!("To make it fit, {}.", fix.as_deref().unwrap_or("add or uncordon a node that matches the pod")))
    }
}

impl Evidence for Unanswered {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let (was, lasted) = (tense(finding, "has been", "was"), lasted(pod, finding));
        Explanation::new(format!("The pod {was} Pending with no node for {lasted}{}", outcome(pod, finding)))
            .at(finding.time, "ready to be scheduled")
            .note("no scheduler has said why it gets no node")
            .fix("Check that its scheduler runs and keeps up, and that its PersistentVolumeClaims get their volumes.")
    }
}

/// Kubernetes' own message ends the summary, unless a cause does.
fn unless_explained(finding: &Finding, message: &str) -> String {
    if finding.cause.is_some() { String::new() } else { format!(": {message}") }
}

/// Says so if a wait ended because the pod did.
fn outcome(pod: &Pod, finding: &Finding) -> &'static str {
    if finding.end.is_some() && finding.end == pod.deleted().or(pod.gone()) { ", until it was deleted" } else { "" }
}

impl Evidence for SandboxBlocked<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { event, tiny_limit } = *self;
        let cannot = tense(finding, "cannot", "could not");
        let (summary, fix) = match (event.kind, tiny_limit) {
            (KubeEventKind::MountFailed, _) => (
                format!("A volume {cannot} be mounted{}", unless_explained(finding, &event.message)),
                "Create what the entry in `volumes` names, or mark it `optional`. For a PersistentVolumeClaim, check \
                 its CSI driver and whether the volume is attached to another node.",
            ),
            (KubeEventKind::DevicesFailed, _) => (
                format!("The pod's devices {cannot} be prepared: {}", facts::innermost(&event.message, 2)),
                "Check the pod's resourceClaims, and that their driver runs on the node.",
            ),
            (_, Some(limit)) => (
                format!(
                    "The pod's sandbox {cannot} start under a memory limit of {}",
                    if limit < 1 << 10 { count(limit, "byte") } else { Bytes(limit).to_string() }
                ),
                "Correct resources.limits.memory. Mind the unit: `128m` is a fraction of a byte, and `128Mi` is \
                 mebibytes.",
            ),
            (KubeEventKind::PodCgroupFailed, _) => (
                format!("The pod's cgroup {cannot} be created: {}", facts::innermost(&event.message, 2)),
                "Check the node: kubelet's log, its cgroup driver and systemd. Then check the pod's `resources`.",
            ),
            _ => (
                format!("The pod's sandbox {cannot} be set up: {}", facts::innermost(&event.message, 3)),
                "Check the node's network plugin and its free addresses, then the pod's runtimeClassName and \
                 securityContext.sysctls.",
            ),
        };
        Explanation::new(summary)
            .moments(pod.scheduled().map(|time| (time, format!("scheduled to {}", pod.node_name()))))
            .events([event])
            .fix(fix)
    }
}

impl Evidence for ImagePullFailed<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { container, error, event, cause } = *self;
        let fix = match cause {
            PullError::NeverPull => "Load the image onto the node, or change imagePullPolicy from Never.",
            PullError::KubeletRate => {
                "Kubelet limits how often it pulls, and will try again. If this keeps happening, raise its \
                 registryPullQPS, or pull less with `imagePullPolicy: IfNotPresent`."
            }
            PullError::DiskFull => "Free disk space on the node, or give it a larger disk: the image does not fit.",
            PullError::RegistryRate => {
                "The registry limits pulls: add imagePullSecrets, or take the `image` from a mirror."
            }
            PullError::Platform => "Build the `image` for this node's architecture, or add a nodeSelector.",
            PullError::Name => "Check the name and tag in `image`.",
            PullError::Network => {
                "Check the registry's address in `image`, and that the node can reach it and trusts its certificate."
            }
            PullError::Credentials => {
                "Add imagePullSecrets for that registry, and check the repository's name in `image`."
            }
            PullError::Unknown => {
                "Fix what the error reports. If it is unclear, pull the same `image` with crictl on the node."
            }
        };
        let cannot = tense(finding, "cannot", "could not");
        Explanation::new(format!("The image {} of {} {cannot} be pulled", container.image, container.name))
            .at(error.time, format!("{}: {}", error.reason, error.message))
            .events(event)
            .fix(fix)
    }
}

impl Evidence for PullError {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        Explanation::new(match self {
            Self::NeverPull => "it is not on the node, and imagePullPolicy is Never",
            Self::Platform => "it is not built for this node's platform",
            Self::Name => "no image has that name and tag",
            Self::RegistryRate => "the registry's rate limit is reached",
            Self::Credentials => "the registry denies access, as many also do for a repository that does not exist",
            Self::Network => "the node cannot reach the registry, or does not trust its certificate",
            Self::DiskFull => "the node's disk is full",
            Self::KubeletRate | Self::Unknown => "",
        })
    }
}

impl Evidence for ConfigMissing<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { container, error, runs_as_root } = *self;
        Explanation::new(format!(
            "{} {} be created{}",
            container.name,
            tense(finding, "cannot", "could not"),
            unless_explained(finding, &error.message)
        ))
        .at(finding.time, format!("{}: {}", error.reason, error.message))
        .fix(if runs_as_root {
            "Set securityContext.runAsUser to a number other than 0."
        } else {
            "Create the Secret, ConfigMap or key in the pod's namespace, or correct `env` or `envFrom`, or mark the \
             reference `optional`."
        })
    }
}

impl Evidence for InitBlocked<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let (Self { first, last }, name) = (self, &self.first.spec.name);
        let (what, fix) = if first.spec.kind == ContainerKind::Sidecar {
            ("sidecar", format!("Check the startupProbe of {name}: nothing after it starts until that passes."))
        } else if wrote_nothing(last) {
            (
                "init container",
                "It has written nothing to its log. See what its `command` waits on, and give that a timeout.".into(),
            )
        } else {
            let log = log(pod, last);
            (
                "init container",
                format!(
                    "Read its log ({log}) to see what it is waiting for, and give that entry of initContainers a \
                     timeout."
                ),
            )
        };
        Explanation::new(format!(
            "The {what} {name} {} up the pod for {}",
            tense(finding, "has held", "held"),
            lasted(pod, finding)
        ))
        .start(first)
        .exits(last, last.facts.exits.last().copied().filter(|_| last.end.is_none()))
        .end(last)
        .unblamed(pod, last, &OWN, finding)
        .fix(fix)
    }
}

impl Evidence for PoststartBlocked<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, hook } = *self;
        let (running, returned) =
            (tense(finding, "is running", "was running"), tense(finding, "has not returned", "did not return"));
        Explanation::new(format!(
            "{} {running}, and its postStart hook ({hook}) {returned} for {}",
            run.spec.name,
            lasted(pod, finding)
        ))
        .start(run)
        .moments(run.hook_exec(hook).map(|exec| (exec.time, facts::exec(run, &exec))))
        .unblamed(pod, run, &SESSIONS, finding)
        .note("until it does, the status says ContainerCreating, no probe runs and no later container starts")
        .fix("Give lifecycle.postStart a timeout, since kubelet has none, or wait with a startupProbe instead.")
    }
}

impl Evidence for PoststartFailed<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, stop, hook } = *self;
        let what = run.hook_exit(hook).map_or("failed".into(), |exit| exit.status.to_string());
        Explanation::new(format!(
            "The postStart hook of {} ({hook}) {what}, so kubelet stopped the container",
            run.spec.name
        ))
        .start(run)
        .exits(run, run.hook_exit(hook).or(run.failed_entries().next()))
        .events(run.events(pod, |kind| kind == KubeEventKind::PostStartFailed).next())
        .stop(run, stop)
        .unblamed(pod, run, &SESSIONS, finding)
        .fix(
            "Correct lifecycle.postStart. It runs at the same moment as the app, so it cannot count on the app being \
             up.",
        )
    }
}
