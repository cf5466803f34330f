//! A pod and its runs, as read from a history. The other files here each answer one kind of question about them.

use std::cell::OnceCell;

use podvitals_model::observation::{ContainerSpec, Exec, Exit, PodSpec, SignalSent};
use podvitals_model::timeline::Interval;
use podvitals_model::{Confidence, ContainerId, Ending, Span, Time, Trigger};

use super::facts::{At, PodFacts, RunFacts};

/// How long a verdict waits for the final status.
pub(super) const SETTLE_WITHOUT_STATUS: Span = Span::secs(30);

pub(crate) struct Pod<'a> {
    pub now: Time,
    pub spec: &'a PodSpec,
    pub facts: PodFacts<'a>,
    /// By start.
    pub runs: Vec<Run<'a>>,
    /// The containers that have no name.
    pub sandboxes: Vec<RunFacts<'a>>,
    pub halt: Option<Halt>,
}

/// One attempt of one container.
pub(crate) struct Run<'a> {
    pub id: ContainerId,
    /// The spec that was in force when it ended, or is now.
    pub spec: &'a ContainerSpec,
    pub attempt: u32,
    pub start: Time,
    pub end: Option<Time>,
    /// No later run of its container is known.
    pub is_latest: bool,
    pub facts: RunFacts<'a>,
    /// Its first process's exit.
    pub exit: Option<At<'a, Exit>>,
    pub stop: Option<Stop<'a>>,
    pub verdict: Verdict,
    pub(super) series: OnceCell<Series>,
    pub(super) readiness: OnceCell<Vec<(Time, bool)>>,
}

/// A run's time series.
pub(super) struct Series {
    pub intervals: Vec<Interval>,
    pub stalls: Vec<Stall>,
}

/// A stretch of time, and for how much of it a run stood throttled.
#[derive(Clone, Copy)]
pub(crate) struct Stall {
    pub start: Time,
    pub end: Time,
    pub stood: Span,
}

/// Kubelet's stop of one run.
pub(crate) struct Stop<'a> {
    pub trigger: Trigger,
    pub confidence: Confidence,
    pub requested: Time,
    pub grace: Span,
    /// When SIGKILL is due.
    pub deadline: Time,
    /// The exec of the preStop hook.
    pub hook: Option<At<'a, Exec>>,
    pub signal: Option<At<'a, SignalSent>>,
    /// The runtime's SIGKILL.
    pub kill: Option<At<'a, SignalSent>>,
}

/// The end of the whole pod.
#[derive(Clone, Copy)]
pub(crate) struct Halt {
    pub trigger: Trigger,
    pub confidence: Confidence,
    /// When it was asked for.
    pub time: Time,
    pub grace: Span,
    /// It was not a deletion, so the API object stays.
    pub by_kubelet: bool,
    pub(super) reach: Reach,
}

/// Which runs a halt can have stopped.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// Those that nothing had stopped before this time.
    From(Time),
    /// Those not yet reported as ended at this time. Kubelet gives its reason only after the fact.
    Unreported(Time),
}

/// How a run ended.
pub(crate) struct Verdict {
    /// The trigger, if kubelet made no stop.
    pub trigger: Trigger,
    pub trigger_confidence: Confidence,
    pub ending: Option<Ending>,
    pub exit_code: Option<i32>,
    pub settled: bool,
}

impl Default for Verdict {
    fn default() -> Self {
        let (trigger, trigger_confidence) = (Trigger::None, Confidence::Observed);
        Self { trigger, trigger_confidence, ending: None, exit_code: None, settled: false }
    }
}
