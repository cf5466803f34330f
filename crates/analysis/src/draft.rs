//! A finding as a rule gives it: a verdict, a start and an end, and typed evidence that has no words yet.

use std::rc::Rc;

use podvitals_model::observation::{Inquiry, Peer, Question};
use podvitals_model::timeline::Finding;
use podvitals_model::{Category, CauseCode, Code, Confidence, FindingCause, Name, Severity, Span, Time};

use crate::lifecycle::{Episode, FOLLOW_UP, LEAST_WAIT, Pod, QUIET, Run, Stop};

/// Healthy pods meet errors that pass within this time, such as a Secret that kubelet has not fetched yet.
const TRANSIENT: Span = Span::secs(15);

/// What a rule found. `render` implements this for each rule's own type, so a rule without words does not compile.
pub(crate) trait Evidence {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation;
}

/// The sentences of a finding, or of its cause.
#[derive(Default)]
pub(crate) struct Explanation {
    pub summary: String,
    pub moments: Vec<(Time, String)>,
    pub notes: Vec<String>,
    pub fix: String,
    /// A strategic merge patch of the pod's spec.
    pub patch: Option<serde_json::Value>,
}

/// Why a finding came about. Its summary is a clause, which follows the finding's own after a colon. Its evidence
/// joins the finding's, and its fix, unless that is empty, takes the place of the finding's.
#[derive(Clone)]
pub(crate) struct Cause<'a> {
    pub code: CauseCode,
    pub confidence: Confidence,
    pub evidence: Rc<dyn Evidence + 'a>,
    pub peer: Option<FailedPeer>,
}

/// The peer that a cause blames, and the first and last of the failures in a row.
#[derive(Clone)]
pub(crate) struct FailedPeer {
    pub peer: Peer,
    pub first: Time,
    pub last: Time,
    /// The run that failed has not ended.
    pub is_running: bool,
}

impl<'a> Cause<'a> {
    pub(crate) fn new(code: CauseCode, confidence: Confidence, evidence: impl Evidence + 'a) -> Self {
        Self { code, confidence, evidence: Rc::new(evidence), peer: None }
    }
}

pub(crate) struct Draft<'a> {
    /// Without its id, its end and its sentences.
    pub finding: Finding,
    /// When it was last seen to be so, which is its end once it is over.
    pub last_seen: Time,
    pub kind: Kind,
    pub evidence: Box<dyn Evidence + 'a>,
    pub cause: Option<Cause<'a>>,
    /// What the hub should look up for it.
    pub inquiries: Vec<Inquiry>,
    /// The time of its earliest evidence.
    rests_on: Time,
}

/// What compaction must do to keep a finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It happens once to a run or a pod, and its evidence stays as long as that does.
    Once,
    /// It lasts a while and can come back, so there is no bound on its evidence.
    Recurring,
    /// It is a count for runs that were dropped.
    Elided,
}

impl<'a> Draft<'a> {
    /// About something that happened to the whole pod at `time`.
    pub(crate) fn of_pod(code: Code, severity: Severity, time: Time, evidence: impl Evidence + 'a) -> Self {
        let finding = Finding {
            id: String::new(),
            code,
            container: None,
            attempt: None,
            severity,
            confidence: Confidence::Observed,
            time,
            end: None,
            active: false,
            count: 1,
            settled: true,
            from_hub: false,
            summary: String::new(),
            evidence: Vec::new(),
            fix: String::new(),
            cause: None,
            peer: None,
            origin: None,
            exit_code: None,
            sender: None,
            patch: None,
            last_words: Vec::new(),
        };
        Self {
            finding,
            last_seen: time,
            kind: Kind::Once,
            evidence: Box::new(evidence),
            cause: None,
            inquiries: Vec::new(),
            rests_on: time,
        }
    }

    /// About how a run ended. It is active for as long as the container is down and the pod is not over.
    pub(crate) fn of_run(code: Code, severity: Severity, pod: &Pod, run: &Run, evidence: impl Evidence + 'a) -> Self {
        let mut draft = Self::of_pod(code, severity, run.end.unwrap_or(run.start), evidence).in_run(run);
        draft.finding.exit_code = run.verdict.exit_code.filter(|_| code.traits().category == Category::Crash);
        let is_down = run.is_latest && pod.gave_up().is_none() && (code.traits().ends_run || pod.restarts_after(run));
        Self { rests_on: run.start, ..draft }.active(run.end.is_none() || is_down).settled(run.verdict.settled)
    }

    /// About how kubelet's stop of a run went.
    pub(crate) fn of_stop(
        code: Code,
        severity: Severity,
        pod: &Pod,
        (run, stop): (&Run, &Stop),
        evidence: impl Evidence + 'a,
    ) -> Self {
        let mut draft = Self { rests_on: stop.requested, ..Self::of_run(code, severity, pod, run, evidence) };
        draft.finding.time = run.end.unwrap_or(stop.requested);
        draft
    }

    /// About a state that began at `start`, and that is active until it has an `end`.
    pub(crate) fn of_state(
        code: Code,
        severity: Severity,
        pod: &Pod,
        (start, end): (Time, Option<Time>),
        evidence: impl Evidence + 'a,
    ) -> Self {
        let last_seen = end.unwrap_or(pod.now).max(start);
        Self { last_seen, kind: Kind::Recurring, ..Self::of_pod(code, severity, start, evidence) }.active(end.is_none())
    }

    /// About trouble that comes and goes within a run. It is active until it has stayed away for [`QUIET`].
    pub(crate) fn of_episode<T>(
        code: Code,
        severity: Severity,
        pod: &Pod,
        run: &Run,
        episode: &Episode<T>,
        evidence: impl Evidence + 'a,
    ) -> Self {
        let end = episode.end.min(run.end.unwrap_or(Time::MAX));
        let draft = Self::of_state(code, severity, pod, (episode.start, Some(end)), evidence).in_run(run);
        draft.active(run.end.is_none() && pod.now - episode.end < QUIET)
    }

    /// About an error that kept the pod from starting from `since` until it `cleared`. One that cleared soon is none.
    pub(crate) fn of_obstacle(
        code: Code,
        pod: &Pod,
        (since, cleared): (Time, Option<Time>),
        evidence: impl Evidence + 'a,
    ) -> Option<Self> {
        let end = cleared.into_iter().chain(pod.gave_up()).min();
        let (waited, threshold) = (end.unwrap_or(pod.now) - since, pod.threshold(code).map(Span::from));
        let severity = if waited < threshold.unwrap_or(TRANSIENT) { Severity::Info } else { Severity::Critical };
        let settled = waited >= threshold.unwrap_or(LEAST_WAIT) || (cleared.is_none() && end.is_some());
        (settled || end.is_none()).then(|| Self::of_state(code, severity, pod, (since, end), evidence).settled(settled))
    }

    /// The question, about the time that this finding lasts.
    pub(crate) fn inquiry(&self, question: Question) -> Inquiry {
        Inquiry { question, since: self.finding.time, until: (!self.finding.active).then_some(self.last_seen) }
    }

    /// Has the hub look these up. If that fails and the finding has no cause, its evidence says so.
    pub(crate) fn asks(mut self, inquiries: impl IntoIterator<Item = Inquiry>) -> Self {
        self.inquiries.extend(inquiries);
        self
    }

    pub(crate) fn because(mut self, cause: Option<Cause<'a>>) -> Self {
        self.set_cause(cause);
        self
    }

    pub(crate) fn set_cause(&mut self, cause: Option<Cause<'a>>) {
        self.finding.cause = cause.as_ref().map(|&Cause { code, confidence, .. }| FindingCause {
            code,
            summary: String::new(),
            confidence,
        });
        self.finding.peer = cause.as_ref().and_then(|cause| Some(cause.peer.as_ref()?.peer.to_string()));
        self.cause = cause;
    }

    pub(crate) fn in_container(mut self, container: &Name) -> Self {
        self.finding.container = Some(container.clone());
        self
    }

    pub(crate) fn in_run(mut self, run: &Run) -> Self {
        self.finding.attempt = Some(run.attempt);
        self.in_container(&run.spec.name)
    }

    pub(crate) fn severity(mut self, severity: Severity) -> Self {
        self.finding.severity = severity;
        self
    }

    pub(crate) fn at_most(self, severity: Severity) -> Self {
        let severity = severity.min(self.finding.severity);
        self.severity(severity)
    }

    pub(crate) fn active(mut self, active: bool) -> Self {
        self.finding.active = active;
        self
    }

    pub(crate) fn settled(mut self, settled: bool) -> Self {
        self.finding.settled = settled;
        self
    }

    pub(crate) fn confidence(mut self, confidence: Confidence) -> Self {
        self.finding.confidence = confidence;
        self
    }

    pub(crate) fn inferred_if(self, is_inferred: bool) -> Self {
        if is_inferred { self.confidence(Confidence::Inferred) } else { self }
    }

    /// No agent can reach this finding, or not this time.
    pub(crate) fn needs_hub(mut self, needs_hub: bool) -> Self {
        self.finding.from_hub = needs_hub;
        self
    }

    /// Whether a step of the node's clock could have made it up.
    pub(crate) fn is_spoilt_by_the_clock(&self, pod: &Pod) -> bool {
        let Finding { code, time, .. } = self.finding;
        // A rule also rests on what did not follow its evidence at once.
        let misleads = |from, to: Time| pod.clock_misleads(from, to + FOLLOW_UP);
        !code.traits().timeless && (misleads(self.rests_on, self.last_seen) || misleads(time, time))
    }
}
