use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::{KubeEventKind, Probe};
use podvitals_model::{Code, ProbeKind, Severity, Span, Time, Trigger};

/// Throttling is to blame when it covers this share of the probe's time.
const THROTTLED_SHARE: f64 = 0.5;
/// Only this many of a streak are reported one by one.
const STREAK: u32 = 3;
/// It is still going on if it has happened within this time.
const RECENT: Span = Span::secs(360);

struct Timeout {
    time: Time,
    throttled: Span,
    evidence: String,
}

/// A probe ran out of time, perhaps because the container was throttled.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let probes = run.spec.probes.iter().map(|probe| (probe, timeouts(pod, run, probe)));
    let (probe, timeouts) = probes.max_by_key(|(_, timeouts)| timeouts.len())?;
    let (first, last) = (timeouts.first()?, timeouts.last()?);

    let needed = probe.failure_threshold.clamp(1, STREAK);
    let in_a_row = (probe.period + probe.timeout) * f64::from(needed * 2);
    let had_effect = timeouts.windows(needed as usize).any(|some| some[some.len() - 1].time - some[0].time <= in_a_row);
    // A server that is still starting may accept a connection and not answer.
    let is_starting = probe.action.digest().is_none() && run.first_ready(pod).is_none() && run.stop.is_none();
    // Throttling slows the runtime's start of each probe too, so a streak can take minutes to build up.
    let kept_unready = probe.kind == ProbeKind::Readiness
        && run.readiness(pod).last().is_none_or(|(since, is_ready)| !is_ready && *since <= last.time)
        && run.working_until(pod.now) - first.time >= pod.patience(Code::NotReady);

    // The sums are by command, which probes can share.
    let is_own_command = run.spec.probes.iter().filter(|other| other.action == probe.action).count() == 1;
    let totals = run.command_totals(&probe.action).filter(|_| is_own_command);
    let count = say::count(timeouts.len().max(totals.as_ref().map_or(0, |totals| totals.timeouts as usize)), "time");
    let still_failing = run.facts.totals.last().is_some_and(|totals| {
        totals.commands.iter().any(|command| Some(command.digest) == probe.action.digest() && command.streak > 0)
    });
    let throttled =
        timeouts.iter().map(|timeout| timeout.throttled).sum::<Span>().share_of(probe.timeout * timeouts.len() as f64);
    let (Probe { kind, action, timeout, .. }, name) = (probe, &run.spec.name);
    let what = format!("The {kind} probe of {name} ({action}) ran out of its {timeout} {count}");
    let (code, summary, fix) = if throttled >= THROTTLED_SHARE {
        let summary =
            format!("{what}, with the container CPU-throttled for {:.0}% of that time", throttled.min(1.0) * 100.0);
        (
            Code::ProbeThrottled,
            summary,
            format!(
                "Raise or remove resources.limits.cpu, which the probe shares with the app, or raise \
                 {kind}Probe.timeoutSeconds."
            ),
        )
    } else {
        (Code::ProbeTimeout, what, format!("Make the check quicker, or raise {kind}Probe.timeoutSeconds."))
    };
    let hurts = !is_starting && (had_effect || (kept_unready && code == Code::ProbeThrottled));
    let severity = if hurts { Severity::Warning } else { Severity::Info };
    let draft = Draft::during_run(code, severity, pod, run, first.time)
        .active(run.end.is_none() && (still_failing || pod.now - last.time < RECENT))
        .inferred_if(code == Code::ProbeThrottled)
        .needs_hub(action.digest().is_none() || !run.is_traced())
        .summary(summary)
        .moments(timeouts.into_iter().rev().take(STREAK as usize).map(|timeout| (timeout.time, timeout.evidence)))
        .note(say::probe(probe))
        .fix(fix);
    Some(draft)
}

/// The probe's timeouts, without those of a start that went on to succeed and those of a stop.
fn timeouts(pod: &Pod, run: &Run, probe: &Probe) -> Vec<Timeout> {
    if probe.kind == ProbeKind::Startup && run.trigger() != Trigger::Startup {
        return Vec::new();
    }
    let timeout = |time: Time, measured: Span, evidence| {
        let throttled = measured.max(run.throttled_between(time - probe.timeout, time)).min(probe.timeout);
        Timeout { time, throttled, evidence }
    };
    let mut timeouts: Vec<_> = match probe.action.digest().filter(|_| run.is_traced()) {
        Some(digest) => {
            let cut_off =
                run.exits_of(digest).filter_map(|exit| Some((exit, exit.fact.session.as_ref().filter(|g| g.cut_off)?)));
            let own = cut_off.filter(|(exit, session)| {
                run.probe_behind(digest, exit.process.started, Some(session.took)) == Some(probe.kind)
            });
            own.map(|(exit, session)| timeout(exit.time, session.throttled, say::exit(run, &exit))).collect()
        }
        None => {
            let events = run.events(pod, |kind| kind == KubeEventKind::ProbeTimedOut(probe.kind));
            events.map(|event| timeout(event.time, Span::ZERO, say::event(&event))).collect()
        }
    };
    let ready = run.first_ready(pod).filter(|_| probe.kind == ProbeKind::Readiness);
    timeouts.retain(|timeout| (ready.unwrap_or(run.start)..=run.working_until(pod.now)).contains(&timeout.time));
    timeouts
}
