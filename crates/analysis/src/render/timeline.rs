//! Fills in a timeline's sentences.

use podvitals_model::Timeline;

use super::{facts, wait};
use crate::derive::{Outline, Subject};
use crate::lifecycle::Pod;

pub(crate) fn timeline(pod: &Pod, Outline { mut timeline, evidence, subjects, awaited }: Outline) -> Timeline {
    for (finding, evidence) in timeline.findings.iter_mut().zip(evidence) {
        evidence.explain(pod, finding).write_to(finding);
    }
    for (event, subject) in timeline.events.iter_mut().zip(subjects) {
        event.message = message(pod, subject);
    }
    for (described, run) in timeline.runs.iter_mut().zip(&pod.runs) {
        described.series = run.series().to_vec();
        described.reported.iter_mut().for_each(|reported| reported.disagreement = facts::disagreement(run));
    }
    if let Some((waiting, awaited)) = timeline.waiting.as_mut().zip(awaited) {
        waiting.on = wait::awaited(pod, awaited);
    }
    timeline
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
