//! Why a finding came about. The codes are a closed set, since they are a metric's label.

use crate::{Confidence, answers, words};

answers! {
    /// Why a finding came about.
    pub struct FindingCause {
        /// Which kind of cause.
        pub code: CauseCode,
        /// One sentence, which also leads the finding's own.
        pub summary: String,
        /// How it was reached.
        pub confidence: Confidence,
    }
}

words! {
    /// A kind of cause. Each description is also its row in the reference page.
    pub enum CauseCode {
        /// A file that it needed does not exist.
        MissingFile,
        /// A shell found no such command, or the loader no such library.
        MissingProgram,
        /// A volume is mounted over the directory of the image that holds the file.
        HiddenByMount,
        /// It wanted the service account's token, which the pod does not mount.
        TokenNotMounted,
        /// Its user may not read or write a file.
        PermissionDenied,
        /// It wrote to a read-only root or mount.
        ReadOnlyFilesystem,
        /// A volume, or the node's disk, is full.
        NoSpace,
        /// It reached its limit on open files.
        TooManyOpenFiles,
        /// It reached the node's limit on inotify instances or watches.
        InotifyLimit,
        /// Its program's file may not be executed.
        NotExecutable,
        /// A script's interpreter or a binary's loader is not in the image, or the script has Windows line endings.
        MissingInterpreter,
        /// Its program is built for another architecture, or is a script with no `#!` line.
        WrongExecutableFormat,
        /// A peer refused its connection.
        ConnectionRefused,
        /// A peer did not answer its connection.
        ConnectionTimedOut,
        /// There is no route to a peer.
        PeerUnreachable,
        /// DNS says that a name does not exist.
        NameNotFound,
        /// No DNS server answered, or the server failed.
        DnsUnanswered,
        /// The Service that it asked for does not exist, or was deleted.
        ServiceMissing,
        /// The Service does not have the port that it connected to.
        ServicePortMissing,
        /// The Service's selector matches no pod.
        ServiceSelectsNothing,
        /// The pods behind a Service or an address do not listen on its `targetPort` or port.
        PortNotServed,
        /// The workload behind a Service is scaled to zero.
        BackendScaledToZero,
        /// No pod behind a Service or an address was ready.
        BackendDown,
        /// Another socket already has the port.
        PortInUse,
        /// It may not bind a port below 1024.
        PrivilegedPort,
        /// It binds an address that the pod does not have.
        AddressNotAvailable,
        /// It lacks a Linux capability.
        MissingCapability,
        /// Its seccomp profile refused a system call, or killed it for one.
        SeccompDenied,
        /// It could start no more processes or threads.
        PidLimit,
        /// It read a Service's `tcp://` variable as one of its own settings.
        ServiceVariable,
        /// Its runtime caught a fault, such as SIGSEGV, and exited because of it.
        CaughtFault,
        /// The pod's ServiceAccount does not exist.
        ServiceAccountMissing,
        /// The pod's PriorityClass does not exist.
        PriorityClassMissing,
        /// The pod's RuntimeClass does not exist.
        RuntimeClassMissing,
        /// The pod breaks its namespace's Pod Security level.
        PodSecurity,
        /// A ValidatingAdmissionPolicy denies the pod.
        AdmissionPolicy,
        /// An admission webhook denies the pod.
        WebhookDenied,
        /// An admission webhook cannot be called.
        WebhookUnreachable,
        /// The pod's resources are outside a LimitRange.
        LimitRange,
        /// The pod that the template gives is not valid.
        InvalidSpec,
        /// The probe asks for a port that it does not listen on, while it listens on another.
        ProbeWrongPort,
        /// It listens on the probe's port on loopback only.
        ProbeLoopbackOnly,
        /// The probe speaks HTTPS to plain HTTP, or the reverse.
        ProbeWrongScheme,
        /// The server answered the probe with a 4xx status.
        ProbeRejected,
        /// The server answered the probe with a 5xx status.
        ProbeUnhealthy,
        /// The exec probe's own command cannot run.
        ProbeCommandBroken,
        /// It was still starting when the probe gave up.
        StillStarting,
        /// It was waiting for a peer to answer a request.
        WaitingOnPeer,
        /// Its threads were waiting on a lock.
        WaitingOnLock,
        /// It was waiting for a disk.
        WaitingOnDisk,
        /// It was busy on the CPU.
        CpuBusy,
        /// It was throttled at its CPU limit.
        CpuLimit,
        /// It was waiting for a CPU on a busy node.
        CpuStarved,
        /// It was still making progress when the grace period ran out.
        StillDraining,
        /// A client's request was still unanswered when the grace period ran out.
        OpenRequest,
        /// An idle client's connection held up its stop.
        IdleConnection,
        /// It was asleep or idle when the grace period ran out.
        IdleInStop,
        /// Its memory grew steadily up to the limit.
        MemoryLeak,
        /// Its memory jumped to the limit.
        MemorySpike,
        /// The memory limit leaves no room for the files that it keeps reading.
        MemoryLimitTooLow,
        /// The memory limit is written in `m`, which is thousandths of a byte.
        MemoryLimitUnit,
        /// No node has the labels that it selects.
        NoNodeHasLabel,
        /// The nodes that it selects have a taint that it does not tolerate.
        TaintNotTolerated,
        /// The nodes that match it are cordoned.
        NodesCordoned,
        /// No matching node has as much free as it requests.
        NoRoom,
        /// Another pod has its host port on every matching node.
        HostPortTaken,
        /// Its required pod affinity or anti-affinity rules out every node.
        PodAffinityUnmet,
        /// The scheduler that it names has not looked at it.
        SchedulerAbsent,
        /// Its PersistentVolumeClaim does not exist, or is being deleted.
        ClaimMissing,
        /// Its PersistentVolumeClaim names a StorageClass that does not exist, or names none where there is no default.
        StorageClassMissing,
        /// No PersistentVolume fits its PersistentVolumeClaim.
        NoMatchingVolume,
        /// The provisioner has not created the volume for its PersistentVolumeClaim.
        VolumeNotProvisioned,
        /// Its volume can be reached only from nodes that cannot take it.
        VolumeOutOfReach,
        /// Another pod uses its PersistentVolumeClaim, which only one node or one pod may use.
        ClaimInUse,
        /// A Secret or a ConfigMap that it needs does not exist.
        ConfigNotFound,
        /// A Secret or a ConfigMap lacks a key that it needs.
        KeyNotFound,
        /// There is no such image, or none for its node's platform.
        ImageNotFound,
        /// The registry refuses the pull, for its credentials or its rate.
        RegistryRefused,
        /// The node cannot reach the registry, or does not trust its certificate.
        RegistryUnreachable,
    }
}
