//! The allow-list of what is kept of a pod's spec and metadata. It has no environment and no arguments.

use std::collections::BTreeMap;

use schemars::JsonSchema;

use crate::{Digest, Name, PodUid, ProbeKind, Span, Time};

facts! {
    /// A pod as it was asked for.
    #[derive(Default)]
    #[serde(default)]
    pub struct PodSpec {
        /// Its namespace.
        pub namespace: Name,
        /// Its name.
        pub name: Name,
        /// Its node, once scheduled.
        pub node: Option<Name>,
        /// `creationTimestamp`.
        pub created: Time,
        /// What it is one of.
        pub workload: Workload,
        /// Its `pod-template-hash` or `controller-revision-hash`.
        pub revision: Option<Name>,
        /// For a static pod, the UID of its mirror in the API server.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mirror_uid: Option<PodUid>,
        /// Its labels, up to a bound.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub labels: BTreeMap<Name, Name>,
        /// Its `podvitals/KEY` annotations, by `KEY`.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub settings: BTreeMap<Name, Name>,
        /// Its QoS class.
        pub qos: Option<Name>,
        /// `restartPolicy`.
        pub restart_policy: RestartPolicy,
        /// `terminationGracePeriodSeconds`.
        pub grace: Span,
        /// `activeDeadlineSeconds`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub active_deadline: Option<Span>,
        /// `priority`.
        pub priority: i32,
        /// `runtimeClassName`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub runtime_class: Option<Name>,
        /// Pod-level `resources`.
        pub resources: Resources,
        /// Condition types of `readinessGates`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub readiness_gates: Vec<Name>,
        /// Names of `schedulingGates`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub scheduling_gates: Vec<Name>,
        /// `emptyDir` volumes with `medium: Memory`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub memory_volumes: Vec<MemoryVolume>,
        /// Its volumes, without the one that holds the service account's token.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub volumes: Vec<Volume>,
        /// `securityContext.fsGroup`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub fs_group: Option<u32>,
        /// `securityContext.sysctls`, by name.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub sysctls: BTreeMap<Name, Name>,
        /// `hostNetwork`.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub host_network: bool,
        /// `dnsPolicy`, unless it is `ClusterFirst`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub dns_policy: Option<Name>,
        /// `enableServiceLinks` is false.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub no_service_links: bool,
        /// Init containers and sidecars in their order, then the others.
        pub containers: Vec<ContainerSpec>,
    }

    /// What a pod is one of. Runs of a CronJob, and pods with generated names, share one.
    #[derive(Default, Hash, JsonSchema)]
    pub struct Workload {
        /// Such as `Deployment`; `Pod` for a bare pod.
        pub kind: Name,
        /// Its name, without any generated part.
        pub name: Name,
    }

    /// When kubelet starts a container again.
    #[derive(Copy, Default)]
    pub enum RestartPolicy {
        /// After any end.
        #[default]
        Always,
        /// After a failure.
        OnFailure,
        /// Not at all.
        Never,
    }

    /// A tmpfs whose pages count against the memory limit.
    pub struct MemoryVolume {
        /// The volume's name.
        pub name: Name,
        /// `sizeLimit` in bytes.
        pub size_limit: Option<u64>,
        /// The containers that mount it.
        pub mounted_by: Vec<Name>,
    }

    /// One of a pod's volumes.
    pub struct Volume {
        /// Its name.
        pub name: Name,
        /// What it is made of.
        pub kind: VolumeKind,
        /// The name of its claim, ConfigMap or Secret.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub source: Option<Name>,
        /// A mutating webhook added it, so the template lacks it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_injected: bool,
    }

    /// What a volume is made of.
    #[derive(Copy)]
    #[expect(missing_docs, reason = "the names are Kubernetes' own")]
    pub enum VolumeKind {
        EmptyDir,
        /// Also a generic ephemeral volume.
        PersistentVolumeClaim,
        ConfigMap,
        Secret,
        Projected,
        DownwardApi,
        HostPath,
        Other,
    }

    /// Where a container has a volume.
    pub struct Mount {
        /// The volume's name.
        pub volume: Name,
        /// `mountPath`, as written.
        pub path: Name,
        /// `readOnly`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub read_only: bool,
        /// It has a `subPath` or a `subPathExpr`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_sub_path: bool,
        /// A mutating webhook added it, so the template lacks it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_injected: bool,
    }

    /// Requests and limits: CPU in millicores, memory in bytes.
    #[derive(Copy, Default)]
    #[serde(default)]
    #[expect(missing_docs, reason = "the names say it all")]
    pub struct Resources {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub cpu_request: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub cpu_limit: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub memory_request: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub memory_limit: Option<u64>,
    }

    /// One container as it was asked for.
    #[derive(Default)]
    #[serde(default)]
    pub struct ContainerSpec {
        /// Its name.
        pub name: Name,
        /// Its part in the pod.
        pub kind: ContainerKind,
        /// Its image.
        pub image: Name,
        /// The first word of `command`, if that is set.
        pub program: Option<Name>,
        /// Its declared ports.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub ports: Vec<u16>,
        /// Its requests and limits.
        pub resources: Resources,
        /// Its probes.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub probes: Vec<Probe>,
        /// `lifecycle.postStart`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub post_start: Option<Action>,
        /// `lifecycle.preStop`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub pre_stop: Option<Action>,
        /// Its `volumeMounts`, without the service account's token.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub mounts: Vec<Mount>,
        /// The service account's token is not mounted in it.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub no_token: bool,
        /// `securityContext.readOnlyRootFilesystem`.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub read_only_root: bool,
        /// `securityContext.capabilities.add`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub added_capabilities: Vec<Name>,
        /// Its `seccompProfile.type`, or the pod's, unless that is `Unconfined`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub seccomp: Option<Name>,
        /// The number in a memory limit such as `128m`, which is a fraction of a byte.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub millibyte_limit: Option<u64>,
        /// A mutating webhook added it, so the template lacks it.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub is_injected: bool,
    }

    /// A container's part in its pod.
    #[derive(Copy, Default, JsonSchema)]
    pub enum ContainerKind {
        /// Runs to completion before the next starts.
        Init,
        /// An init container with `restartPolicy: Always`.
        Sidecar,
        /// One of `containers`.
        #[default]
        App,
        /// Added by `kubectl debug`.
        Ephemeral,
    }

    /// A probe, with Kubernetes' defaults filled in.
    pub struct Probe {
        /// Which of the three it is.
        pub kind: ProbeKind,
        /// What it does.
        pub action: Action,
        /// `initialDelaySeconds`.
        pub initial_delay: Span,
        /// `periodSeconds`.
        pub period: Span,
        /// `timeoutSeconds`.
        pub timeout: Span,
        /// `failureThreshold`.
        pub failure_threshold: u32,
        /// Its own `terminationGracePeriodSeconds`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub grace: Option<Span>,
        /// Its `scheme` is `HTTPS`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_https: bool,
        /// It names a `host`, so it may not ask the pod's address.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub has_host: bool,
    }

    /// What a probe or hook does. A port is a number, or a name that the container does not declare.
    #[expect(missing_docs, reason = "the names are Kubernetes' own")]
    pub enum Action {
        /// `program` is the command's first word.
        Exec { program: Name, digest: Digest },
        /// `path` has no query.
        Http { port: Name, path: Name },
        Tcp { port: Name },
        Grpc { port: Name },
        Sleep(Span),
    }
}

impl PodSpec {
    /// The container of that name.
    pub fn container(&self, name: &str) -> Option<&ContainerSpec> {
        self.containers.iter().find(|container| container.name == name)
    }
}

impl ContainerSpec {
    /// Its probe of that kind.
    pub fn probe(&self, kind: ProbeKind) -> Option<&Probe> {
        self.probes.iter().find(|probe| probe.kind == kind)
    }
}

impl Probe {
    /// About how long a container that never passes it is given.
    pub fn budget(&self) -> Span {
        self.initial_delay + self.period * f64::from(self.failure_threshold)
    }
}

impl Action {
    /// The command line's digest, if it runs one.
    pub fn digest(&self) -> Option<Digest> {
        match self {
            Self::Exec { digest, .. } => Some(*digest),
            _ => None,
        }
    }
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exec { program, .. } => write!(f, "exec {program}"),
            Self::Http { port, path } => write!(f, "GET {path} on port {port}"),
            Self::Tcp { port } => write!(f, "TCP port {port}"),
            Self::Grpc { port } => write!(f, "gRPC port {port}"),
            Self::Sleep(span) => write!(f, "sleep {span}"),
        }
    }
}
