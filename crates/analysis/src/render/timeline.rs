//! Fills in a timeline's sentences.

use podvitals_model::observation::WordsSource;
use podvitals_model::timeline::Finding;
use podvitals_model::{Code, Timeline};

use super::{curves, facts, injected, lookup, wait};
use crate::derive::{Grounds, Outline, Subject};
use crate::lifecycle::{Pod, Run};

pub(crate) fn timeline(pod: &Pod, Outline { mut timeline, evidence, subjects, awaited }: Outline) -> Timeline {
    for (finding, Grounds { evidence, cause, inquiries }) in timeline.findings.iter_mut().zip(evidence) {
        let cause = cause.map(|cause| cause.evidence.explain(pod, finding));
        let failures = inquiries
            .iter()
            .filter(|_| cause.is_none() || finding.peer.is_some())
            .filter_map(|it| lookup::failure(pod, it));
        evidence.explain(pod, finding).notes(failures.take(1)).write_to(finding, cause);
        injected::redirect_fix(pod.spec, finding);
    }
    for (event, subject) in timeline.events.iter_mut().zip(subjects) {
        event.message = message(pod, subject);
    }
    for (described, run) in timeline.runs.iter_mut().zip(&pod.runs) {
        described.series = run.series().to_vec();
        described.memory = curves::memory(run);
        described.reported.iter_mut().for_each(|reported| reported.disagreement = facts::disagreement(run));
    }
    for container in &mut timeline.containers {
        container.resources = curves::resources(pod, &container.name);
    }
    if let Some((waiting, awaited)) = timeline.waiting.as_mut().zip(awaited) {
        waiting.on = wait::awaited(pod, awaited);
    }
    timeline
}

/// The only place where text from a container's log enters an answer.
pub(crate) fn add_last_words(pod: &Pod, timeline: &mut Timeline) {
    for finding in timeline.findings.iter_mut().filter(|finding| finding.code.traits().wants_recorder) {
        let Some(run) = run_of(pod, finding) else { continue };
        let (log, message) = (run.last_words(WordsSource::Log), run.last_words(WordsSource::TerminationMessage));
        let [log, message] = [log, message].map(|words| words.map_or(&[][..], |words| &words.fact.lines));
        // With `FallbackToLogsOnError` the message is the end of the log.
        finding.last_words = [log, if log.ends_with(message) { &[] } else { message }].concat();
    }
}

/// The run that a finding names, or the last of those that a container's wait spans.
fn run_of<'p>(pod: &'p Pod, finding: &Finding) -> Option<&'p Run<'p>> {
    let mut runs = pod.runs_of(finding.container.as_ref()?);
    match finding.attempt {
        Some(attempt) => runs.find(|run| run.attempt == attempt),
        None if finding.code == Code::InitBlocked => runs.rfind(|run| run.start <= finding.lasted_until()),
        None => None,
    }
}

fn message(pod: &Pod, subject: Subject) -> String {
    match subject {
        Subject::Scheduled => line_of!("scheduled to {}", pod.node_name()),
        Subject::Halt(halt) => facts::halt(halt),
        Subject::Removed => "the pod's API object is gone".into(),
        Subject::Node(change) => facts::node_change(change).into(),
        Subject::Refusal(refusal) => refusal.message.clone(),
        Subject::Event(event) => facts::event(event),
        Subject::Exec(run, exec) => facts::exec(run, exec),
        Subject::Exit(run, exit) => facts::exit(run, exit),
        Subject::Signal(signal) => facts::signal(signal),
        Subject::Oom(run, incident) => facts::oom(run, &incident),
        Subject::Throttled(episode) => {
            line_of!("throttled for {} in {}", episode.throttled, episode.end - episode.time)
        }
        Subject::Reported(end) => facts::report(end),
    }
}
