//! A plain container that serves its siblings, and so should start before them and stop after them.

use super::{Sample, Subject};
use crate::advice::build::Build;
use crate::render::count;
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::{ContainerKind, RestartPolicy};
use podvitals_model::{Code, Span};

/// How long a server may outlive a Job's work before it counts as holding the Job open.
const LINGERING: Span = Span::secs(30);

pub(super) fn advise(subject: &Subject) -> Option<Advice> {
    let stopped_first =
        subject.stops().0.iter().filter(|stop| stop.finding(&[Code::SidecarStoppedFirst]).is_some()).count();
    let lingered = subject.runs.iter().filter(|sample| holds_job_open(subject, sample)).count();
    let seen = match (stopped_first, lingered) {
        _ if subject.spec.kind != ContainerKind::App => return None,
        (0, 0) => return None,
        (0, _) => format!(
            "It ran on after the others had finished, in {}, and that keeps a Job from completing.",
            count(lingered, "pod")
        ),
        _ => format!("It was gone while a sibling still drained, in {}.", count(stopped_first, "stop")),
    };
    let how = "If the others depend on it, move it to initContainers with restartPolicy: Always (Kubernetes 1.29)."
        .to_owned();
    let summary = format!("Make {} a native sidecar", subject.spec.name);
    Some(
        Advice::new(Topic::NativeSidecar, Some(subject.spec), Verdict::Review, summary)
            .because([seen, how])
            .measured(stopped_first.max(lingered)),
    )
}

fn holds_job_open(subject: &Subject, sample: &Sample) -> bool {
    let until = sample.run.end.unwrap_or(sample.timeline.as_of);
    let is_done = |name: &str| {
        let mut runs = sample.timeline.runs.iter().filter(|run| run.container == name && run.stop.is_none());
        runs.any(|run| run.exit_code == Some(0) && run.end.is_some_and(|end| until - end > LINGERING))
    };
    let apps = subject.pod.containers.iter().filter(|other| other.kind == ContainerKind::App);
    let mut workers = apps.filter(|app| app.ports.is_empty()).peekable();
    subject.pod.restart_policy != RestartPolicy::Always
        && !subject.spec.ports.is_empty()
        && workers.peek().is_some()
        && workers.all(|worker| is_done(&worker.name))
}
