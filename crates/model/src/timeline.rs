//! The answer about one pod. The JSON form of these types is the HTTP API, so fields are only ever added.

use std::collections::{BTreeMap, BTreeSet};

use crate::observation::{ContainerKind, Elided, Gap, OomScope, Phase, SignalResult, Workload};
pub use crate::usage::{CommandUsage, Interval, ProbeDurations, Usage};
use crate::{CauseCode, FindingOrigin, answers, words};
use crate::{
    Code, Confidence, ContainerId, Ending, ExecKind, FindingCause, Name, PodUid, Severity, Span, Stage, Time, Trigger,
};

answers! {
    /// Everything known of one pod.
    pub struct Timeline {
        /// Which pod.
        pub pod: Pod,
        /// The time that this answer is for.
        pub as_of: Time,
        /// What it waits for, unless it is ready or over.
        pub waiting: Option<Wait>,
        /// Its containers in the spec's order.
        pub containers: Vec<Container>,
        /// Its own stages and its containers', by start.
        pub stages: Vec<StageSpan>,
        /// Every attempt of every container, by start.
        pub runs: Vec<Run>,
        /// Runs that are kept only as counts.
        pub elided: Vec<Elided>,
        /// Times when a source was blind.
        pub gaps: Vec<Gap>,
        /// What happened, by time.
        pub events: Vec<Event>,
        /// What is wrong now and then what is over, each the most telling first.
        pub findings: Vec<Finding>,
        /// Which of those are current, and what may have gone unseen.
        #[serde(default)]
        pub assessment: Assessment,
        /// It ended with no finding, so the hub has since dropped minor events and thinned its time series.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub reduced: bool,
        /// Last words are kept for it, and left out because the caller may not get `pods/log` in its namespace.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub last_words_withheld: bool,
    }

    /// What an answer about a pod begins with, and how far a lack of findings can be trusted.
    #[derive(Default)]
    pub struct Assessment {
        /// The IDs of the findings that say how the pod is now, or how it ended. The rest are over.
        pub current: BTreeSet<String>,
        /// The latest gap of each reason that could hide trouble, the latest first.
        pub gaps: Vec<Gap>,
        /// When a run last ended, and the evidence does not say why.
        pub unexplained_end: Option<Time>,
    }

    /// A pod's identity and state.
    #[derive(Default)]
    pub struct Pod {
        /// Its namespace; empty until its API object has been seen.
        pub namespace: Name,
        /// Its name; empty until then, and for a pod that a quota kept from being created.
        pub name: Name,
        /// Its UID in the API server.
        pub uid: PodUid,
        /// Its node.
        pub node: Option<Name>,
        /// What it is one of.
        pub workload: Workload,
        /// The hash of the template that it was made from.
        pub revision: Option<Name>,
        /// Its labels.
        pub labels: BTreeMap<Name, Name>,
        /// The Services that select it, or did until it was deleted. Needs the hub.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub services: Vec<Name>,
        /// Its QoS class.
        pub qos: Option<Name>,
        /// Its last phase.
        pub phase: Phase,
        /// The stage that it is in, or that its least ready container is in. Null once it is over.
        pub stage: Option<Stage>,
        /// When it was created.
        pub created: Time,
        /// When podvitals first saw it, for its own use.
        #[serde(skip)]
        pub first_seen: Option<Time>,
        /// When it first became ready.
        pub ready: Option<Time>,
        /// When its deletion was requested.
        pub deleted: Option<Time>,
        /// When its API object went away.
        pub removed: Option<Time>,
        /// The reason of its DisruptionTarget condition.
        pub disruption: Option<Name>,
        /// How far its node's clock is ahead of the hub's, if that is noticeable. Times here are the node's.
        pub clock_offset_seconds: Option<Span>,
    }

    /// What a pod that is not ready waits for.
    pub struct Wait {
        /// The stage that it is in.
        pub stage: Stage,
        /// The container that holds it up.
        pub container: Option<Name>,
        /// What it waits for, as the words that follow "waiting for".
        pub on: String,
        /// Since when.
        pub since: Time,
        /// For how long.
        pub seconds: Span,
    }

    /// One of a pod's containers.
    pub struct Container {
        /// Its name.
        pub name: Name,
        /// Its part in the pod.
        pub kind: ContainerKind,
        /// Its image.
        pub image: Name,
        /// Its requests and limits, and then what each resize made of them.
        #[serde(default)]
        pub resources: Vec<ContainerResources>,
    }

    /// A container's requests and limits, as the spec had them.
    #[derive(Copy)]
    pub struct ContainerResources {
        /// When the spec changed to these. Null for the first that are known.
        pub since: Option<Time>,
        /// Its CPU request.
        pub cpu_request_millicores: Option<u32>,
        /// Its CPU limit.
        pub cpu_limit_millicores: Option<u32>,
        /// The CPU limit in the pod's own `resources`, which its containers share.
        pub pod_cpu_limit_millicores: Option<u32>,
        /// Its memory request.
        pub memory_request_bytes: Option<u64>,
        /// Its memory limit.
        pub memory_limit_bytes: Option<u64>,
        /// The memory limit in the pod's own `resources`, which its containers share.
        pub pod_memory_limit_bytes: Option<u64>,
    }

    /// Time spent in one stage.
    pub struct StageSpan {
        /// Which.
        pub stage: Stage,
        /// Null for the pod's own stages.
        pub container: Option<Name>,
        /// Null for the pod's own stages.
        pub attempt: Option<u32>,
        /// When it began.
        pub start: Time,
        /// Null while it lasts.
        pub end: Option<Time>,
        /// Its length, so far.
        pub seconds: Span,
    }

    /// One attempt of one container.
    pub struct Run {
        /// The runtime's ID for it, for the agent's own use.
        #[serde(skip)]
        pub id: Option<ContainerId>,
        /// The container's name.
        pub container: Name,
        /// 0 for the first.
        pub attempt: u32,
        /// Its first exec.
        pub start: Time,
        /// Null while it runs.
        pub end: Option<Time>,
        /// It has ended, and its final status has arrived or 30 s have passed.
        pub settled: bool,
        /// Who asked it to stop.
        pub trigger: Trigger,
        /// How the trigger is known.
        pub trigger_confidence: Confidence,
        /// How it ended; null while it runs.
        pub ending: Option<Ending>,
        /// The exit code: the kernel's if it saw the exit, else Kubernetes'.
        pub exit_code: Option<i32>,
        /// The signal that ended its main program.
        pub signal: Option<Name>,
        /// The names of its first process and of the first programs that it started.
        pub programs: Vec<Name>,
        /// The stop that kubelet made, if any.
        pub stop: Option<Stop>,
        /// What Kubernetes' status says of its end.
        pub reported: Option<Reported>,
        /// What it used.
        pub usage: Option<Usage>,
        /// The same over time, oldest first. A stretch of like behaviour is one interval, and old ones are coarser.
        #[serde(default)]
        pub series: Vec<Interval>,
        /// Every sample of its memory that is kept, oldest first. They are closer together before an OOM kill.
        #[serde(default)]
        pub memory: Vec<MemorySample>,
    }

    /// A run's memory at one time.
    #[derive(Copy)]
    pub struct MemorySample {
        /// When.
        pub time: Time,
        /// Bytes in use, without reclaimable cache.
        pub bytes: u64,
    }

    /// Kubelet's stop of a run.
    pub struct Stop {
        /// When it was asked for.
        pub requested: Time,
        /// The grace period that applied.
        pub grace_seconds: Span,
        /// When SIGKILL was due.
        pub deadline: Time,
        /// The stop signal, if the kernel saw it.
        pub signal: Option<Name>,
    }

    /// How Kubernetes says that a run ended.
    pub struct Reported {
        /// `reason`.
        pub reason: Name,
        /// `exitCode`.
        pub exit_code: i32,
        /// Where the kernel saw otherwise: the difference, and which to believe.
        pub disagreement: Option<String>,
    }

    /// Something that happened.
    pub struct Event {
        /// When.
        pub time: Time,
        /// Who saw it.
        pub source: Source,
        /// What kind of thing.
        pub kind: EventKind,
        /// In which container.
        pub container: Option<Name>,
        /// In which attempt.
        pub attempt: Option<u32>,
        /// The stage that it fell in. Every kernel event has one.
        pub stage: Option<Stage>,
        /// One line about it.
        pub message: String,
        /// For `throttled`: when the episode ended.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub end: Option<Time>,
        /// For `signal`: its name.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub signal: Option<Name>,
        /// For `signal`: what the kernel did with it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub result: Option<SignalResult>,
        /// For `oom_kill`: whose limit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub scope: Option<OomScope>,
        /// For `exec` and `exit`: why the program was started.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub exec: Option<ExecKind>,
    }

    /// A verdict with its evidence and a fix.
    pub struct Finding {
        /// Stable for the life of the pod.
        pub id: String,
        /// What it is about.
        pub code: Code,
        /// Null if it is about the whole pod.
        pub container: Option<Name>,
        /// Null unless it is about one run.
        pub attempt: Option<u32>,
        /// How much it matters.
        pub severity: Severity,
        /// How it was reached.
        pub confidence: Confidence,
        /// When it happened, or began.
        pub time: Time,
        /// When it was over; null while it is active.
        #[serde(default)]
        pub end: Option<Time>,
        /// It describes the pod as it is now, not something that is over.
        pub active: bool,
        /// How many findings it stands for: more than one where old ones are kept only as a count.
        #[serde(default = "one")]
        pub count: u32,
        /// Later facts are not expected to take it back.
        pub settled: bool,
        /// It rests on facts that only the hub has, so the hub counts it and no agent does.
        pub from_hub: bool,
        /// One sentence.
        pub summary: String,
        /// Lines of evidence. Those about a moment start with its distance from the first, as in `+0.041s  `.
        pub evidence: Vec<String>,
        /// What to change.
        pub fix: String,
        /// Why it came about, where the evidence says.
        #[serde(default)]
        pub cause: Option<FindingCause>,
        /// The address or the DNS name that its cause blames, as the pod gave it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub peer: Option<String>,
        /// What was at fault behind that peer. Findings with one origin are one incident. Needs the hub.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub origin: Option<FindingOrigin>,
        /// For a crash, an exit or a kill by a process: the run's exit code.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub exit_code: Option<i32>,
        /// For `killed_by_process`: the program that sent the signal, if that ran on the node itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub sender: Option<Name>,
        /// The fix as a strategic merge patch of the pod's `spec`, where it is a field of that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub patch: Option<serde_json::Value>,
        /// The end of the run's log, and then its termination message. Only in the answer about one pod, and only for
        /// a caller who may read that pod's log.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub last_words: Vec<String>,
    }

    /// One row of a list of pods.
    pub struct PodSummary {
        /// Which pod.
        pub pod: Pod,
        /// What it waits for.
        pub waiting: Option<Wait>,
        /// How often its containers were restarted.
        pub restarts: u32,
        /// When something last happened to it.
        pub updated: Time,
        /// Its latest finding of each code, cause, container and severity, without the evidence. Each has the `count`
        /// of all that it stands for. The current ones come first.
        pub findings: Vec<Finding>,
        /// Which of those are current, and what may have gone unseen.
        #[serde(default)]
        pub assessment: Assessment,
    }

    /// One page of a list of pods, the most recently updated first.
    pub struct PodPage {
        /// The pods.
        pub items: Vec<PodSummary>,
        /// The `continue` parameter that gets the next page; null on the last.
        #[serde(rename = "continue")]
        pub next: Option<String>,
        /// The time that this answer is for.
        #[serde(default)]
        pub as_of: Time,
    }
}

words! {
    /// Who saw an event.
    pub enum Source {
        /// The probe, or the cgroup files.
        Kernel,
        /// The pod's API object, or its node's.
        Api,
        /// A Kubernetes Event.
        Event,
    }

    /// What kind of thing an event is.
    pub enum EventKind {
        /// A program started.
        Exec,
        /// A process ended.
        Exit,
        /// A signal was sent.
        Signal,
        /// The OOM killer struck, once or as a group.
        OomKill,
        /// An episode of CPU throttling.
        Throttled,
        /// A probe failed.
        ProbeFailed,
        /// The pod's deletion was requested, or it was evicted or removed.
        Deletion,
        /// Anything else that Kubernetes said.
        Status,
    }
}

fn one() -> u32 {
    1
}

impl Finding {
    /// The code of its cause, if it has one.
    pub fn cause_code(&self) -> Option<CauseCode> {
        self.cause.as_ref().map(|cause| cause.code)
    }

    /// What it shares with its repeats.
    pub fn kind(&self) -> (Code, Option<&Name>, Option<CauseCode>) {
        (self.code, self.container.as_ref(), self.cause_code())
    }

    /// When it was last true: its end, or later than any time while it is active.
    pub fn lasted_until(&self) -> Time {
        if self.active { Time::MAX } else { self.end.unwrap_or(self.time) }
    }

    /// When it last happened. A death is active while its container stays down, but it happened once.
    pub fn happened_until(&self) -> Time {
        if self.code.traits().ends_run && self.attempt.is_some() { self.time } else { self.lasted_until() }
    }
}

impl PodSummary {
    /// Whether the finding says how the pod is now, or how it ended.
    pub fn is_current(&self, finding: &Finding) -> bool {
        finding.active || self.assessment.current.contains(&finding.id)
    }
}

impl Run {
    /// What it used from `time` on, unless none of that was watched.
    pub fn usage_since(&self, time: Time) -> Option<Usage> {
        self.usage.as_ref()?.since(&self.series, time)
    }
}

impl Timeline {
    /// Whether the finding says how the pod is now, or how it ended. An answer begins with these.
    pub fn is_current(&self, finding: &Finding) -> bool {
        finding.active || self.assessment.current.contains(&finding.id)
    }

    /// The pod as a row of a list.
    pub fn summary(&self) -> PodSummary {
        let mut findings: Vec<Finding> = Vec::new();
        for finding in &self.findings {
            let bare = |count| Finding { evidence: Vec::new(), last_words: Vec::new(), count, ..finding.clone() };
            // Severities stay apart, so that an old critical does not stand for a recent warning, nor the reverse.
            let kind = (finding.kind(), finding.severity);
            match findings.iter_mut().find(|kept| (kept.kind(), kept.severity) == kind) {
                Some(kept) => {
                    kept.count = kept.count.saturating_add(finding.count);
                    if finding.lasted_until() > kept.lasted_until() {
                        *kept = bare(kept.count);
                    }
                }
                None => findings.push(bare(finding.count)),
            }
        }
        let (mut findings, over): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| self.is_current(finding));
        let current = findings.iter().map(|finding| finding.id.clone()).collect();
        findings.extend(over);
        let Assessment { gaps, unexplained_end, .. } = self.assessment.clone();
        let restarts = |container: &Container| {
            self.runs.iter().filter(|run| run.container == container.name).map(|run| run.attempt).max()
        };
        let moments = self.events.iter().map(|event| event.time).chain(self.stages.iter().map(|stage| stage.start));
        PodSummary {
            pod: self.pod.clone(),
            waiting: self.waiting.clone(),
            restarts: self.containers.iter().filter_map(restarts).fold(0, u32::saturating_add),
            updated: moments.chain(gaps.iter().filter_map(|gap| gap.end)).max().unwrap_or(self.pod.created),
            findings,
            assessment: Assessment { current, gaps, unexplained_end },
        }
    }

    /// Whether the pod is over and its answer can no longer change by time alone, so it need not stay in memory.
    pub fn is_final(&self) -> bool {
        self.pod.stage.is_none()
            && self.runs.iter().all(|run| run.settled)
            && self.findings.iter().all(|finding| finding.settled && !finding.active)
    }

    /// The stage that `container` was in at `time`, else the pod's, else the last that the container had been in.
    pub fn stage_at(&self, container: &str, time: Time) -> Option<Stage> {
        let begun = || self.stages.iter().rev().filter(|span| span.start <= time);
        let covers = |span: &&StageSpan| span.end.is_none_or(|end| time <= end);
        let own = |span: &&StageSpan| span.container.as_deref() == Some(container);
        let of_pod = |span: &&StageSpan| span.container.is_none();
        let span = begun().filter(own).find(covers).or_else(|| begun().filter(of_pod).find(covers));
        span.or_else(|| begun().find(own)).map(|span| span.stage)
    }
}
