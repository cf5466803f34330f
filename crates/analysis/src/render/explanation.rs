//! Builds a finding's sentences, so that each reads like its row in the docs.

use podvitals_model::observation::{Exit, KubeEvent, SignalSent, WordsSource};
use podvitals_model::timeline::Finding;
use podvitals_model::{Span, Time};

use super::facts;
use crate::draft::Explanation;
use crate::lifecycle::{At, Pod, Run, Stop};

/// How many of a thing that repeats are shown.
pub(super) const SHOWN: usize = 3;

impl Explanation {
    pub(super) fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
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
        self.notes.extend(notes.into_iter().filter(|note| !note.is_empty()));
        self
    }

    pub(super) fn signals<'a>(self, signals: impl IntoIterator<Item = At<'a, SignalSent>>) -> Self {
        self.moments(signals.into_iter().map(|signal| (signal.time, facts::signal(&signal))))
    }

    pub(super) fn events<'a>(self, events: impl IntoIterator<Item = At<'a, KubeEvent>>) -> Self {
        self.moments(events.into_iter().map(|event| (event.time, facts::event(&event))))
    }

    pub(super) fn exits<'a>(self, run: &Run, exits: impl IntoIterator<Item = At<'a, Exit>>) -> Self {
        self.moments(exits.into_iter().map(|exit| (exit.time, facts::exit(run, &exit))))
    }

    /// The request to stop, the preStop hook, the stop signal and the SIGKILL, as far as they happened.
    pub(super) fn stop(self, run: &Run, stop: &Stop) -> Self {
        let hook_exit = run.spec.pre_stop.as_ref().and_then(|hook| run.hook_exit(hook)).filter(|_| stop.hook.is_some());
        self.at(stop.requested, line_of!("{}, grace period {}", facts::request(stop.trigger), stop.grace))
            .moments(stop.hook.map(|hook| (hook.time, facts::exec(run, &hook))))
            .exits(run, hook_exit)
            .signals(stop.signal.into_iter().chain(stop.kill))
    }

    pub(super) fn start(self, run: &Run) -> Self {
        let exec = run.facts.init_exec().filter(|exec| exec.time == run.start);
        self.at(run.start, exec.map_or_else(|| line_of!("{} started", run.spec.name), |exec| facts::exec(run, &exec)))
    }

    /// The first process's exit, or what Kubernetes says of it where the kernel did not see it.
    pub(super) fn end(self, run: &Run) -> Self {
        let reported = || run.facts.terminated.map(|end| facts::report(&end));
        self.moments(run.end.zip(run.exit.map(|exit| facts::exit(run, &exit)).or_else(reported)))
    }

    pub(super) fn write_to(mut self, finding: &mut Finding, cause: Option<Self>) {
        if let Some((cause, stated)) = cause.zip(finding.cause.as_mut()) {
            stated.summary = sentence(&cause.summary);
            self.summary = line_of!("{}: {}", self.summary, cause.summary);
            self.moments.extend(cause.moments);
            self.notes.extend(cause.notes);
            if !cause.fix.is_empty() {
                (self.fix, self.patch) = (cause.fix, cause.patch);
            }
        }
        self.moments.sort_by_key(|(time, _)| *time);
        self.moments.dedup();
        let first = self.moments.first().map(|(time, _)| *time).unwrap_or_default();
        let moments = self.moments.into_iter().map(|(time, text)| match time - first {
            after if after < Span::secs(1000) => {
                // Formatting a float costs several times as much.
                let millis = (after.as_nanos() + 500_000) / 1_000_000;
                line_of!("+{}.{:03}s  {text}", millis / 1000, millis % 1000)
            }
            after => line_of!("+{after}  {text}"),
        });
        finding.evidence = moments.chain(self.notes).collect();
        (finding.summary, finding.fix, finding.patch) = (self.summary, self.fix, self.patch);
    }
}

/// A clause that stands alone. The name of a program or a container keeps its case.
fn sentence(clause: &str) -> String {
    let mut sentence = clause.to_string();
    if ["it ", "its ", "the ", "a ", "an ", "no "].iter().any(|word| clause.starts_with(word)) {
        sentence[..1].make_ascii_uppercase();
    }
    sentence
}

/// How long it lasted, or has so far.
pub(super) fn lasted(pod: &Pod, finding: &Finding) -> Span {
    finding.end.unwrap_or(pod.now) - finding.time
}

/// The first words while the finding is active, and the second once it is over.
pub(super) fn tense<'w>(finding: &Finding, now: &'w str, past: &'w str) -> &'w str {
    if finding.active { now } else { past }
}

/// Where the run's log is. Kubelet keeps a container's last two, and none once the pod is gone.
pub(super) fn log(pod: &Pod, run: &Run) -> String {
    let name = &run.spec.name;
    let are_kept = run.last_words(WordsSource::Log).is_some_and(|words| !words.lines.is_empty());
    match pod.runs_of(name).next_back().map_or(0, |latest| latest.attempt - run.attempt) {
        age if are_kept && (age > 1 || pod.gone().is_some()) => {
            "podvitals kept its last lines, and shows them to users who may get pods/log".into()
        }
        _ if pod.gone().is_some() => "in your log store only, since the pod is gone".into(),
        0 => line_of!("`kubectl logs -c {name}`"),
        1 => line_of!("`kubectl logs -c {name} --previous`"),
        _ => "in your log store only, since kubelet keeps just the last two runs".into(),
    }
}

/// Whether its log is known to be empty.
pub(super) fn wrote_nothing(run: &Run) -> bool {
    run.last_words(WordsSource::Log).is_some() && run.facts.last_words.iter().all(|words| words.lines.is_empty())
}
