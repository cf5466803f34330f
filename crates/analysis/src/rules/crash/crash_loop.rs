use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::{ContainerKind, ContainerSpec, RestartPolicy};
use podvitals_model::{Code, Severity, Span, Trigger};

const RUNS: f64 = 3.0;
/// Kubelet forgets its back-off after a run of this length.
const SHORT: Span = Span::secs(600);
const SHOWN: usize = 3;

/// The container keeps ending soon after it starts, with any status.
pub(in crate::rules) fn check(pod: &Pod, container: &ContainerSpec) -> Option<Draft> {
    let is_short = |run: &&Run| {
        let was_meant = matches!(run.trigger(), Trigger::SpecChange | Trigger::PodFinished)
            || pod.halt.is_some_and(|halt| halt.covers(run));
        run.end.is_some_and(|end| end - run.start < SHORT) && !was_meant && pod.restarts_after(run)
    };
    let streak: Vec<_> =
        pod.runs_of(&container.name).rev().skip_while(|run| !is_short(run)).take_while(is_short).collect();
    let (last, first) = (streak.first()?, streak.last()?);
    // Kubelet's count covers runs that were elided, or that ended before the agent came.
    let in_back_off = pod.stuck_on(&container.name, &["CrashLoopBackOff"]);
    let from_the_first =
        in_back_off.is_some() && pod.runs_of(&container.name).next().is_some_and(|run| run.id == first.id);
    let count = last.attempt.saturating_sub(if from_the_first { 0 } else { first.attempt }).saturating_add(1);
    if f64::from(count) < pod.threshold(Code::CrashLoop).unwrap_or(RUNS) {
        return None;
    }
    let lifetime = |run: &Run| run.end.unwrap_or(pod.now) - run.start;
    let longest = streak.iter().map(|run| lifetime(run)).max()?;
    let latest = pod.runs_of(&container.name).next_back()?;
    let has_recovered =
        latest.id != last.id && (latest.end.is_some() || lifetime(latest) > longest * 2.0 + Span::secs(60));
    let is_active = !has_recovered && pod.gave_up().is_none();
    let delay = in_back_off.and_then(|(_, wait)| wait.fact.message.strip_prefix("back-off ")?.split(' ').next());
    let delay = delay.filter(|_| last.is_latest).map_or(next_back_off(count).to_string(), str::to_owned);
    let always_succeeds = streak.iter().all(|run| run.verdict.exit_code == Some(0) && run.trigger() == Trigger::None);
    let draft = Draft::of_pod(Code::CrashLoop, Severity::Critical, last.end?)
        .in_container(&container.name)
        .active(is_active)
        .summary(format!("{} ended {count} times in a row, each within {longest} of its start", container.name))
        .moments(streak.iter().take(SHOWN).filter_map(|run| Some((run.end?, say::ending(run)))))
        .notes(is_active.then(|| format!("the back-off after the last was about {delay}")))
        .fix(
            if always_succeeds
                && container.kind == ContainerKind::App
                && pod.spec.restart_policy == RestartPolicy::Always
            {
                "It exits 0, and `restartPolicy: Always` restarts it all the same. Keep the program in the foreground, \
                 or run it as a Job."
            } else {
                "Fix what ends each run: see the container's other findings, and `kubectl logs --previous`."
            },
        );
    Some(draft)
}

/// Kubelet's default: none after the first end, then 10 s doubling up to 5 minutes.
fn next_back_off(ends: u32) -> Span {
    Span::secs(10 << ends.saturating_sub(2).min(5)).min(Span::secs(300))
}
