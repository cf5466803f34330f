//! Whether a pod fails now, and whether it ever worked.

use podvitals_model::observation::Phase;
use podvitals_model::timeline::Finding;
use podvitals_model::{Category, Code, Severity, Span, Stage, Time, Timeline};

/// A pod that stayed ready for this long worked, whatever came after. One with no readiness probe is ready for a moment
/// even if it only crashes.
const PROVEN: Span = Span::secs(60);
/// The API server's times are cut to the second.
const SLACK: Span = Span::secs(2);

/// A pod's longest time of being ready.
#[derive(Clone, Copy)]
pub(super) struct Work {
    /// When its containers started for it.
    pub start: Time,
    pub length: Span,
    /// The pod has not failed since it was first ready.
    pub is_unbroken: bool,
}

impl Work {
    pub(super) fn is_proven(self) -> bool {
        self.length >= PROVEN
    }
}

/// What is wrong with the pod now, or was when it ended. How it stops has no bearing on whether it works.
pub(super) fn troubles(timeline: &Timeline) -> impl Iterator<Item = &Finding> {
    timeline.findings.iter().filter(|finding| {
        finding.severity > Severity::Info
            && finding.code.traits().category != Category::Stop
            && timeline.is_current(finding)
    })
}

/// None for a pod that was never ready, or of a Job, never finished.
pub(super) fn work(timeline: &Timeline) -> Option<Work> {
    let pod = &timeline.pod;
    let started_by = |time: Time| {
        timeline.runs.iter().map(|run| run.start).filter(|start| *start <= time + SLACK).max().unwrap_or(pod.created)
    };
    let ended = timeline.runs.iter().filter_map(|run| run.end).max().filter(|_| pod.stage.is_none());
    let end = pod.deleted.into_iter().chain(ended).min().or(pod.removed).unwrap_or(timeline.as_of);
    if matches!(pod.workload.kind.as_str(), "Job" | "CronJob") {
        let start = started_by(end);
        return (pod.phase == Phase::Succeeded).then_some(Work { start, length: end - start, is_unbroken: true });
    }
    let ready = pod.ready?;
    let failures = timeline.findings.iter().filter(|finding| match finding.code {
        _ if finding.severity == Severity::Info || finding.time > end => false,
        Code::NotReady | Code::CrashLoop => finding.lasted_until() > ready + SLACK,
        code => code.traits().ends_run && finding.time >= ready - SLACK,
    });
    // A crash loop begins with the start of its first run, which may have worked for a while.
    let times = failures.clone().filter(|finding| finding.code != Code::CrashLoop).map(|finding| finding.time);
    let (first, last) = (times.clone().min().or(failures.map(|finding| finding.time.max(ready)).min()), times.max());
    let at_first =
        Work { start: started_by(ready), length: first.unwrap_or(end) - ready, is_unbroken: first.is_none() };
    let since_last = timeline.stages.iter().filter(|span| span.stage == Stage::Ready);
    let recovered = since_last.filter(|span| last.is_some_and(|last| span.start > last)).map(|span| Work {
        start: started_by(span.start),
        length: span.seconds,
        is_unbroken: false,
    });
    [at_first].into_iter().chain(recovered).max_by_key(|work| work.length)
}
