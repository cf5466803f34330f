//! A plain container that serves its siblings, and so should start before them and stop after them.

use podvitals_model::advice::Topic;
use podvitals_model::observation::{ContainerKind, RestartPolicy};
use podvitals_model::{Code, Span};

use crate::advice::recommendation::{Conclusion, Evidence, Recommendation};
use crate::advice::subject::{Sample, Subject};
use crate::advice::window::Length;

/// How long a server may outlive a Job's work before it counts as holding the Job open.
const LINGERING: Span = Span::secs(30);

pub(super) fn advise<'a>(subject: &Subject<'a>) -> Option<Recommendation<'a>> {
    let stops =
        subject.stops.samples.iter().filter(|stop| stop.finding(&[Code::SidecarStoppedFirst]).is_some()).count();
    let pods = subject.runs_in(subject.window(Length::Week)).filter(|sample| holds_job_open(subject, sample)).count();
    let seen = match (stops, pods) {
        _ if subject.spec.kind != ContainerKind::App => return None,
        (0, 0) => return None,
        (0, _) => Evidence::HoldsJobOpen { pods },
        _ => Evidence::StoppedFirst { stops },
    };
    let advice = Recommendation::new(Topic::NativeSidecar, Some(subject.spec), Conclusion::MakeSidecar);
    Some(advice.because([seen, Evidence::HowToMakeSidecar]).samples(stops.max(pods)))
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
