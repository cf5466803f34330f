use podvitals_model::observation::{Exit, KubeEvent, KubeEventKind, Probe};
use podvitals_model::{Code, ProbeKind, Severity, Span, Time, Trigger};

use crate::causes::probe::{ProbeDiagnosis, ProbeFailure, diagnose};
use crate::draft::Draft;
use crate::lifecycle::{At, Episode, Pod, Run, episodes};

/// Throttling is to blame when it covers this share of the probe's time.
const THROTTLED_SHARE: f64 = 0.5;
/// Only this many of a streak are reported one by one.
const STREAK: u32 = 3;

pub(crate) struct ProbeTimeout<'a> {
    pub run: &'a Run<'a>,
    pub probe: &'a Probe,
    /// Those that were reported one by one, oldest first.
    pub timeouts: Vec<Timeout<'a>>,
    pub count: usize,
    /// The share of their time in which the container was throttled.
    pub throttled: f64,
    /// It is looked for only once the finding is known to stand.
    pub diagnosis: Option<ProbeDiagnosis<'a>>,
}

struct Judged<'a> {
    code: Code,
    severity: Severity,
    evidence: ProbeTimeout<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Timeout<'a> {
    time: Time,
    /// The end of the streak that it is the last reported of, or else its own time.
    reach: Time,
    throttled: Span,
    pub exit: Option<At<'a, Exit>>,
    pub event: Option<At<'a, KubeEvent>>,
}

/// A probe ran out of time, perhaps because the container was throttled.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    let all = run
        .spec
        .probes
        .iter()
        .flat_map(|probe| timeouts(pod, run, probe).into_iter().map(move |timeout| (probe, timeout)));
    let (mut drafts, mut harmless) = (Vec::new(), None::<Episode<_>>);
    for episode in episodes(all, |(_, timeout)| (timeout.time, timeout.reach)) {
        match (judge(pod, run, &episode).filter(|judged| judged.severity > Severity::Info), &mut harmless) {
            (Some(harmful), _) => drafts.extend(draft(pod, &episode, harmful)),
            // Lone timeouts are the noise of a long life, so those that did no harm are one finding between them.
            (None, Some(earlier)) => {
                earlier.end = episode.end;
                earlier.parts.extend(episode.parts);
            }
            (None, None) => harmless = Some(episode),
        }
    }
    drafts.extend(harmless.and_then(|episode| draft(pod, &episode, judge(pod, run, &episode)?)));
    drafts
}

fn draft<'a, T>(pod: &'a Pod<'a>, episode: &Episode<T>, judged: Judged<'a>) -> Option<Draft<'a>> {
    let Judged { code, severity, mut evidence } = judged;
    let (run, probe, last) = (evidence.run, evidence.probe, *evidence.timeouts.last()?);
    // Between lone timeouts the container was well.
    let first = if severity == Severity::Info { last.time } else { episode.start };
    let (since, until) = (first - probe.timeout, last.reach.min(run.working_until(pod.now)));
    let has_passed = run.first_ready(pod).is_some();
    let failure = ProbeFailure { run, probe, since, until, has_passed, is_start: !has_passed, is_fatal: false };
    evidence.diagnosis = (code == Code::ProbeTimeout).then(|| diagnose(pod, failure));
    let cause = evidence.diagnosis.as_ref().and_then(|diagnosis| diagnosis.cause.clone());
    let draft = Draft::of_episode(code, severity, pod, run, episode, evidence).because(cause);
    Some(draft.inferred_if(code == Code::ProbeThrottled).needs_hub(last.event.is_some()))
}

/// The finding about the probe that ran out of time most often.
fn judge<'a>(pod: &Pod, run: &'a Run<'a>, episode: &Episode<(&'a Probe, Timeout<'a>)>) -> Option<Judged<'a>> {
    let of = |probe: &Probe| {
        episode.parts.iter().filter(|(its, _)| its.kind == probe.kind).map(|(_, timeout)| *timeout).collect::<Vec<_>>()
    };
    let (probe, timeouts) =
        run.spec.probes.iter().map(|probe| (probe, of(probe))).max_by_key(|(_, timeouts)| timeouts.len())?;
    let (first, last) = (*timeouts.first()?, *timeouts.last()?);

    let needed = probe.failure_threshold.clamp(1, STREAK);
    let in_a_row = (probe.period + probe.timeout) * f64::from(needed * 2);
    let had_effect = timeouts.windows(needed as usize).any(|some| some[some.len() - 1].time - some[0].time <= in_a_row);
    // A server that is still starting may accept a connection and not answer.
    let is_starting = probe.action.digest().is_none() && run.first_ready(pod).is_none() && run.stop.is_none();
    // Throttling slows the runtime's start of each probe too, so a streak can take minutes to build up.
    let readiness = run.readiness(pod);
    let ready_again =
        readiness.iter().find(|(time, _)| *time > last.time).map_or(run.working_until(pod.now), |(time, _)| *time);
    let kept_unready = probe.kind == ProbeKind::Readiness
        && readiness.iter().rfind(|(time, _)| *time <= last.time).is_none_or(|(_, is_ready)| !is_ready)
        && ready_again - first.time >= pod.least_wait(Code::NotReady);

    // The sums are by command, which probes can share.
    let is_own_command = run.spec.probes.iter().filter(|other| other.action == probe.action).count() == 1;
    let during = run
        .series()
        .iter()
        .filter(|interval| is_own_command && interval.end >= episode.start && interval.start <= episode.end);
    let sums = during.flat_map(|interval| &interval.commands).filter(|command| command.probe == Some(probe.kind));
    let count = timeouts.len().max(sums.map(|command| command.timeouts as usize).sum());
    let throttled =
        timeouts.iter().map(|timeout| timeout.throttled).sum::<Span>().share_of(probe.timeout * timeouts.len() as f64);
    let code = if throttled >= THROTTLED_SHARE { Code::ProbeThrottled } else { Code::ProbeTimeout };
    let hurts = !is_starting && (had_effect || (kept_unready && code == Code::ProbeThrottled));
    let severity = if hurts { Severity::Warning } else { Severity::Info };
    Some(Judged { code, severity, evidence: ProbeTimeout { run, probe, timeouts, count, throttled, diagnosis: None } })
}

/// The probe's timeouts, without those of a start that went on to succeed and those of a stop.
fn timeouts<'a>(pod: &Pod<'a>, run: &Run<'a>, probe: &Probe) -> Vec<Timeout<'a>> {
    if probe.kind == ProbeKind::Startup && run.trigger() != Trigger::Startup {
        return Vec::new();
    }
    let timeout = |time: Time, measured: Span| {
        let throttled = measured.max(run.throttled_between(time - probe.timeout, time)).min(probe.timeout);
        Timeout { time, reach: time, throttled, exit: None, event: None }
    };
    let mut timeouts = Vec::new();
    for streak in run.failure_streaks(probe) {
        for (place, exit) in streak.exits.iter().enumerate() {
            let Some(session) = exit.session.as_ref().filter(|session| session.cut_off) else { continue };
            if run.probe_behind(session.digest, exit.process.started, Some(session.took)) == Some(probe.kind) {
                let reach = if place + 1 == streak.exits.len() { streak.end } else { exit.time };
                timeouts.push(Timeout { reach, exit: Some(*exit), ..timeout(exit.time, session.throttled) });
            }
        }
    }
    // cri-dockerd leaves an exec probe that ran out of time to finish, so the kernel sees no timeout there either.
    if !run.facts.exits.iter().any(|exit| exit.session.as_ref().is_some_and(|session| session.cut_off))
        || probe.action.digest().is_none()
    {
        let events = run.events(pod, |kind| kind == KubeEventKind::ProbeTimedOut(probe.kind));
        timeouts.extend(events.map(|event| Timeout { event: Some(event), ..timeout(event.time, Span::ZERO) }));
    }
    if !timeouts.is_empty() {
        let ready = run.first_ready(pod).filter(|_| probe.kind == ProbeKind::Readiness);
        timeouts.retain(|timeout| (ready.unwrap_or(run.start)..=run.working_until(pod.now)).contains(&timeout.time));
    }
    timeouts
}
