use podvitals_model::observation::Collector;
use podvitals_model::{Code, ProbeKind, Severity, Span, Time};

use crate::causes::probe::{ProbeDiagnosis, ProbeFailure, diagnose};
use crate::draft::Draft;
use crate::lifecycle::{Pod, QUIET, Run, episodes};

/// So many times unready, close together, are flapping.
const FLAPS: usize = 3;

pub(crate) struct NotReady<'a> {
    pub diagnosis: ProbeDiagnosis<'a>,
    pub was_ready: bool,
    /// Each time that it was unready, and until when.
    pub spans: Vec<(Time, Time)>,
}

/// A running container was not ready for a while: at its start, at a stretch, or by flapping.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    let Some(probe) = run.spec.probe(ProbeKind::Readiness).or(run.spec.probe(ProbeKind::Startup)) else {
        return Vec::new();
    };
    let (until, least) = (run.working_until(pod.now), pod.least_wait(Code::NotReady));
    let changes = run.readiness(pod);
    let changes = &changes[..changes.partition_point(|(time, _)| *time <= until)];
    let (is_running, is_blind) =
        (run.end.is_none() && run.stop.is_none(), pod.was_blind(Collector::PodWatch, until, until));

    // Kubelet probes only what it has reported, which waits for the other containers' images.
    let probed = pod.post_start_end(run).zip(run.reported_running()).map(|(hook, reported)| hook.max(reported));
    let ready = changes.first().map(|(time, _)| *time);
    let start = probed.filter(|since| ready.unwrap_or(until) - *since >= least && (ready.is_some() || !is_blind)).map(
        |since| {
            let end = ready.unwrap_or(until);
            let probe =
                if ready.is_some() { run.spec.probe(ProbeKind::Startup) } else { run.awaited_probe() }.unwrap_or(probe);
            let has_passed = ready.is_some();
            let failure = ProbeFailure { run, probe, since, until: end, has_passed, is_start: true, is_fatal: false };
            let diagnosis = diagnose(pod, failure);
            // A probe that passed in the end asked for the right thing all along.
            let cause = diagnosis.cause.clone().filter(|_| !(has_passed && diagnosis.is_mismatch()));
            let is_hopeless = !has_passed && diagnosis.is_mismatch() && !diagnosis.may_pass;
            let severity = if is_hopeless { Severity::Warning } else { pod.severity_of_start(Some(run), end) };
            let evidence = NotReady { diagnosis, was_ready: false, spans: vec![(since, end)] };
            let end_if_over = (ready.is_some() || !is_running).then_some(end);
            Draft::of_state(Code::NotReady, severity, pod, (since, end_if_over), evidence).in_run(run).because(cause)
        },
    );

    let unready = changes.iter().enumerate().filter(|(_, (_, is_ready))| !is_ready);
    let spans = unready.filter_map(|(place, (since, _))| {
        Some((*since, changes.get(place + 1).map(|(time, _)| *time).or((!is_blind).then_some(until))?))
    });
    let is_unready = changes.last().is_some_and(|(_, is_ready)| !is_ready);
    let lost = episodes(spans, |span| *span).into_iter().filter_map(|episode| {
        let length = |spans: &[(Time, Time)]| spans.iter().map(|(start, end)| *end - *start).sum::<Span>();
        let flaps = episode
            .parts
            .windows(FLAPS)
            .any(|some| some[FLAPS - 1].0 - some[0].1 <= QUIET * 2.0 && length(some) >= least);
        if !flaps && !episode.parts.iter().any(|span| length(&[*span]) >= least) {
            return None;
        }
        let is_active =
            is_running && ((is_unready && episode.end == until) || (flaps && pod.now - episode.end < QUIET));
        // It had failed its threshold of checks by the time that it turned unready.
        let &(unready, until) = episode.parts.last()?;
        let since = unready - probe.period * f64::from(probe.failure_threshold);
        let diagnosis = diagnose(
            pod,
            ProbeFailure { run, probe, since, until, has_passed: true, is_start: false, is_fatal: false },
        );
        let cause = diagnosis.cause.clone();
        let evidence = NotReady { diagnosis, was_ready: true, spans: episode.parts.clone() };
        let draft = Draft::of_episode(Code::NotReady, Severity::Warning, pod, run, &episode, evidence);
        Some(draft.because(cause).active(is_active))
    });
    start.into_iter().chain(lost).collect()
}
