//! A finding under construction, so that a rule reads like its row in the docs.

use super::settings::PATIENCE;
use crate::lifecycle::{At, FOLLOW_UP, Pod, Run, Stop};
use crate::say;
use podvitals_model::observation::{KubeEvent, SignalSent};
use podvitals_model::timeline::Finding;
use podvitals_model::{Code, Confidence, Name, Severity, Span, Time};

/// Healthy pods meet errors that pass within this time, such as a Secret that kubelet has not fetched yet.
const PASSING: Span = Span::secs(15);

pub(super) struct Draft {
    finding: Finding,
    moments: Vec<(Time, String)>,
    /// The end of the run that it is about.
    run_end: Option<Time>,
}

impl Draft {
    /// About something that happened to the whole pod at `time`.
    pub(super) fn of_pod(code: Code, severity: Severity, time: Time) -> Self {
        let finding = Finding {
            id: code.to_string(),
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
        };
        Self { finding, moments: Vec::new(), run_end: None }
    }

    /// About how a run ended. It is active while the container waits to be restarted.
    pub(super) fn of_run(code: Code, severity: Severity, pod: &Pod, run: &Run) -> Self {
        let mut draft = Self::of_pod(code, severity, run.end.unwrap_or(run.start)).in_container(&run.spec.name);
        draft.finding.id += &format!("/{}", run.attempt);
        (draft.finding.attempt, draft.run_end) = (Some(run.attempt), run.end);
        let is_backing_off = run.is_latest && pod.gave_up().is_none() && pod.restarts_after(run);
        draft.active(run.end.is_none() || is_backing_off).settled(run.verdict.settled)
    }

    /// About a state that a run has been in since `since`, and that ends with it.
    pub(super) fn during_run(code: Code, severity: Severity, pod: &Pod, run: &Run, since: Time) -> Self {
        let mut draft = Self::of_run(code, severity, pod, run).active(run.end.is_none()).settled(true);
        draft.finding.time = since;
        draft
    }

    /// About an error that has kept the pod from starting since `since`. The rule drops it once the pod gets past it.
    pub(super) fn of_obstacle(code: Code, pod: &Pod, since: Time) -> Self {
        let waited = pod.gave_up().unwrap_or(pod.now) - since;
        let patience = pod.threshold(code).map(Span::from);
        let severity = if waited < patience.unwrap_or(PASSING) { Severity::Info } else { Severity::Critical };
        let is_over = pod.gave_up().is_some();
        Self::of_pod(code, severity, since).active(!is_over).settled(is_over || waited >= patience.unwrap_or(PATIENCE))
    }

    pub(super) fn in_container(mut self, container: &Name) -> Self {
        self.finding.id += &format!("/{container}");
        self.finding.container = Some(container.clone());
        self
    }

    /// For what can clear and come back: each time is a finding of its own.
    pub(super) fn recurring(mut self) -> Self {
        self.finding.id += &format!("@{}", self.finding.time.as_nanos() / 1_000_000_000);
        self
    }

    pub(super) fn severity(mut self, severity: Severity) -> Self {
        self.finding.severity = severity;
        self
    }

    pub(super) fn at_most(self, severity: Severity) -> Self {
        let severity = severity.min(self.finding.severity);
        self.severity(severity)
    }

    pub(super) fn active(mut self, active: bool) -> Self {
        self.finding.active = active;
        self
    }

    pub(super) fn settled(mut self, settled: bool) -> Self {
        self.finding.settled = settled;
        self
    }

    pub(super) fn confidence(mut self, confidence: Confidence) -> Self {
        self.finding.confidence = confidence;
        self
    }

    pub(super) fn inferred_if(self, is_inferred: bool) -> Self {
        if is_inferred { self.confidence(Confidence::Inferred) } else { self }
    }

    /// No agent can reach this finding, or not this time.
    pub(super) fn needs_hub(mut self, needs_hub: bool) -> Self {
        self.finding.from_hub = needs_hub;
        self
    }

    pub(super) fn summary(mut self, summary: impl Into<String>) -> Self {
        self.finding.summary = summary.into();
        self
    }

    pub(super) fn fix(mut self, fix: impl Into<String>) -> Self {
        self.finding.fix = fix.into();
        self
    }

    /// Evidence of a moment.
    pub(super) fn at(self, time: Time, text: impl Into<String>) -> Self {
        self.moments([(time, text.into())])
    }

    pub(super) fn moments(mut self, moments: impl IntoIterator<Item = (Time, String)>) -> Self {
        self.moments.extend(moments);
        self
    }

    /// Evidence that has no time.
    pub(super) fn note(self, text: impl Into<String>) -> Self {
        self.notes([text.into()])
    }

    pub(super) fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.finding.evidence.extend(notes.into_iter().filter(|note| !note.is_empty()));
        self
    }

    pub(super) fn signals<'a>(self, signals: impl IntoIterator<Item = At<'a, SignalSent>>) -> Self {
        self.moments(signals.into_iter().map(|signal| (signal.time, say::signal(&signal))))
    }

    pub(super) fn events<'a>(self, events: impl IntoIterator<Item = At<'a, KubeEvent>>) -> Self {
        self.moments(events.into_iter().map(|event| (event.time, say::event(&event))))
    }

    /// The request to stop, the preStop hook, the stop signal and the SIGKILL, as far as they happened.
    pub(super) fn stop(self, run: &Run, stop: &Stop) -> Self {
        let hook_exit = run.spec.pre_stop.as_ref().and_then(|hook| run.hook_exit(hook)).filter(|_| stop.hook.is_some());
        self.at(stop.requested, format!("{}, grace period {}", say::request(stop.trigger), stop.grace))
            .moments(stop.hook.map(|hook| (hook.time, say::exec(run, &hook))))
            .moments(hook_exit.map(|exit| (exit.time, say::exit(run, &exit))))
            .signals(stop.signal.into_iter().chain(stop.kill))
    }

    pub(super) fn start(self, run: &Run) -> Self {
        let exec = run.facts.init_exec().filter(|exec| exec.time == run.start);
        self.at(run.start, exec.map_or(format!("{} started", run.spec.name), |exec| say::exec(run, &exec)))
    }

    /// The first process's exit, or what Kubernetes says of it where the kernel did not see it.
    pub(super) fn end(self, run: &Run) -> Self {
        let reported = run.facts.terminated.map(|end| say::report(&end));
        self.moments(run.end.zip(run.exit.map(|exit| say::exit(run, &exit)).or(reported)))
    }

    pub(super) fn is_spoilt_by_the_clock(&self, pod: &Pod) -> bool {
        let Finding { code, time, active, .. } = self.finding;
        let until = self.run_end.or(active.then_some(pod.now));
        let times = self.moments.iter().map(|(time, _)| *time).chain(until);
        let (from, to) = times.fold((time, time), |(from, to), time| (from.min(time), to.max(time)));
        // A rule also rests on what did not follow its evidence at once.
        !code.traits().timeless
            && (pod.clock_misleads(from, to + FOLLOW_UP) || pod.clock_misleads(time, time + FOLLOW_UP))
    }

    pub(super) fn finish(mut self) -> Finding {
        self.moments.sort_by_key(|(time, _)| *time);
        self.moments.dedup();
        let last = self.moments.iter().map(|(time, _)| *time).chain(self.run_end).fold(self.finding.time, Time::max);
        self.finding.end = (!self.finding.active).then_some(last);
        let first = self.moments.first().map(|(time, _)| *time).unwrap_or_default();
        let moments = self.moments.into_iter().map(|(time, text)| match time - first {
            after if after < Span::secs(1000) => format!("+{:.3}s  {text}", after.as_secs()),
            after => format!("+{after}  {text}"),
        });
        self.finding.evidence.splice(..0, moments);
        self.finding
    }
}
