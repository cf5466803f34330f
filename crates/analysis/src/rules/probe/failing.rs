use podvitals_model::observation::{Exit, KubeEvent, KubeEventKind, Probe};
use podvitals_model::{Code, ProbeKind, Severity, Span, Time, Trigger};

use crate::causes::probe::{ProbeDiagnosis, ProbeFailure, diagnose};
use crate::draft::Draft;
use crate::lifecycle::{At, Episode, Pod, QUIET, Run, episodes};

/// The default `failureThreshold`, by which kubelet would have acted.
const USUAL_THRESHOLD: u32 = 3;
/// After about so many Events of one pod, kubelet sends only one every five minutes.
const BURST: u32 = 15;

pub(crate) struct ProbeFailing<'a> {
    pub diagnosis: ProbeDiagnosis<'a>,
    pub exit: Option<At<'a, Exit>>,
    pub event: Option<At<'a, KubeEvent>>,
}

struct Failing<'a> {
    start: Time,
    end: Time,
    is_open: bool,
    exit: Option<At<'a, Exit>>,
    event: Option<At<'a, KubeEvent>>,
}

/// The liveness probe keeps failing, and its threshold is so high that kubelet has not acted.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    let Some(probe) = run.spec.probe(ProbeKind::Liveness).filter(|probe| probe.failure_threshold > USUAL_THRESHOLD)
    else {
        return Vec::new();
    };
    let Some(probed) = (if run.spec.probe(ProbeKind::Startup).is_some() { run.started_up() } else { Some(run.start) })
    else {
        return Vec::new();
    };
    let (probed, until) = (probed.max(run.start + probe.initial_delay), run.working_until(pod.now));
    let streaks = if probe.action.digest().is_some() && run.is_traced() {
        by_exits(run, probe)
    } else {
        by_events(pod, run, probe)
    };
    let least = pod.least_wait(Code::ProbeFailing).max(probe.period * f64::from(USUAL_THRESHOLD - 1));
    // A streak that kubelet acts on soon enough has that kill as its finding.
    let was_punished = |streak: &Failing| {
        run.trigger() == Trigger::Liveness && until - streak.end < QUIET && until - streak.start < QUIET
    };
    let long = streaks
        .into_iter()
        .filter(|streak| streak.end.min(until) - streak.start.max(probed) >= least && !was_punished(streak));
    let draft = |mut episode: Episode<Failing<'a>>| {
        let last = episode.parts.pop()?;
        // A high threshold often stands in for a startup probe, and then a start fails it on purpose.
        let has_served = run.first_ready(pod).is_some_and(|ready| ready + least <= episode.end);
        let has_start = run.spec.probe(ProbeKind::Readiness).is_some();
        let passed_at_last = !last.is_open && episode.start - probed < QUIET && episode.parts.is_empty();
        let severity = if (has_start && !has_served) || (!has_start && passed_at_last) {
            Severity::Info
        } else {
            Severity::Warning
        };
        let Failing { start, end, is_open, exit, event } = last;
        let is_start = severity == Severity::Info;
        let has_passed = !is_open || start - probed > probe.period * 2.0 + probe.timeout;
        let until = if is_open { until } else { end.min(until) };
        let diagnosis =
            diagnose(pod, ProbeFailure { run, probe, since: start, until, has_passed, is_start, is_fatal: false });
        let cause = diagnosis.cause.clone().filter(|_| is_open || !is_start || !diagnosis.is_mismatch());
        let draft = Draft::of_episode(
            Code::ProbeFailing,
            severity,
            pod,
            run,
            &episode,
            ProbeFailing { diagnosis, exit, event },
        )
        .because(cause)
        .needs_hub(event.is_some());
        let is_active = draft.finding.active && is_open && run.stop.is_none();
        Some(draft.active(is_active))
    };
    episodes(long, |streak| (streak.start.max(probed), streak.end)).into_iter().filter_map(draft).collect()
}

fn by_exits<'a>(run: &'a Run<'a>, probe: &'a Probe) -> Vec<Failing<'a>> {
    let streaks = run.failure_streaks(probe).into_iter().filter_map(|streak| {
        // Timeouts have a finding of their own.
        let exit =
            streak.exits.last().copied().filter(|exit| exit.session.as_ref().is_none_or(|session| !session.cut_off))?;
        Some(Failing {
            start: streak.first.time,
            end: streak.end,
            is_open: streak.is_open,
            exit: Some(exit),
            event: None,
        })
    });
    streaks.collect()
}

/// Kubelet sends few Events of one kind, each with the count so far. No probe passed between two if that kept up.
fn by_events<'a>(pod: &Pod<'a>, run: &'a Run<'a>, probe: &'a Probe) -> Vec<Failing<'a>> {
    let (mut streaks, mut counts) = (Vec::<Failing>::new(), std::collections::BTreeMap::new());
    for event in run.events(pod, |kind| kind == KubeEventKind::ProbeFailed(probe.kind)) {
        let (before, counted) = counts.insert(event.first, (event.time, event.count)).unwrap_or((event.first, 1));
        let kept_up = probe.period * f64::from(event.count.saturating_sub(counted)) >= (event.time - before) * 0.75;
        let start = if kept_up { before.max(run.start) } else { event.time };
        let start = streaks.pop_if(|last| kept_up && last.end >= start).map_or(start, |last| last.start);
        let is_open = pod.now - event.time
            < ((event.time - before).max(probe.period) * 3.0).max(if event.count < BURST { Span::ZERO } else { QUIET });
        streaks.push(Failing { start, end: event.time, is_open, exit: None, event: Some(event) });
    }
    streaks
}
