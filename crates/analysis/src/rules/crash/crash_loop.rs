use podvitals_model::observation::{ContainerKind, ContainerSpec, RestartPolicy};
use podvitals_model::{Code, Severity, Span, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run, Streak};

const RUNS: f64 = 3.0;

pub(crate) struct CrashLoop<'a> {
    pub streak: Streak<'a>,
    pub last: &'a Run<'a>,
    pub longest: Span,
    /// It is a service whose program just finishes.
    pub always_succeeds: bool,
}

/// The container keeps ending soon after it starts, with any status.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, container: &'a ContainerSpec) -> Vec<Draft<'a>> {
    let is_loop = |streak: &Streak| f64::from(streak.length) >= pod.threshold(Code::CrashLoop).unwrap_or(RUNS);
    let lifetime = |run: &Run| run.end.unwrap_or(pod.now) - run.start;
    let draft = |streak: Streak<'a>| {
        let (first, last) = (*streak.runs.first()?, *streak.runs.last()?);
        let longest = streak.runs.iter().map(|run| lifetime(run)).max()?;
        // The run after a streak is a long one, or one that has not ended yet.
        let has_recovered = pod.runs_of(&container.name).find(|next| next.attempt > last.attempt).is_some_and(|next| {
            let margin = Span::secs(if next.first_ready(pod).is_some() { 15 } else { 60 });
            next.end.is_some() || lifetime(next) > longest * 2.0 + margin
        });
        let always_succeeds = container.kind == ContainerKind::App
            && pod.spec.restart_policy == RestartPolicy::Always
            && streak.runs.iter().all(|run| run.verdict.exit_code == Some(0) && run.trigger() == Trigger::None);
        let evidence = CrashLoop { streak, last, longest, always_succeeds };
        let draft = Draft::of_state(Code::CrashLoop, Severity::Critical, pod, (first.start, last.end), evidence);
        Some(draft.in_container(&container.name).active(!has_recovered && pod.gave_up().is_none()))
    };
    pod.streaks(&container.name).into_iter().filter(is_loop).filter_map(draft).collect()
}
