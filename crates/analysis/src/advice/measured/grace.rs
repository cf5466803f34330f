//! The grace period: preStop and the slowest drain, with a margin.

use podvitals_model::advice::Topic;
use podvitals_model::observation::{Action, PodSpec};
use podvitals_model::timeline::Finding;
use podvitals_model::{CauseCode, Code, Confidence, Ending, Span, Stage};

use super::pre_stop;
use crate::advice::recommendation::{Conclusion, Evidence, Recommendation, round_up};
use crate::advice::subject::{ENOUGH_RUNS, Sample, Subject};

const FIELD: &str = "terminationGracePeriodSeconds";

struct Stop<'a> {
    sample: Sample<'a>,
    /// How long it would have taken with today's preStop delay, or with the one that is advised.
    needs: Span,
}

pub(super) fn advise<'a>(pod: &PodSpec, subjects: &[Subject<'a>]) -> Recommendation<'a> {
    let (killed, finished): (Vec<_>, Vec<_>) =
        subjects.iter().flat_map(stops).partition(|stop| stop.sample.run.ending == Some(Ending::GraceExpired));
    let short = subjects.iter().map(|subject| subject.stops.short).max().filter(|short| *short > 0);
    // An earlier revision may have had less time than the template gives now.
    let had_it_all = |stop: &&Stop| stop.sample.run.stop.as_ref().is_some_and(|stop| stop.grace_seconds >= pod.grace);
    let killed: Vec<_> = killed.iter().filter(had_it_all).collect();
    ignored_signal(&killed)
        .or_else(|| killed_children(&finished))
        .or_else(|| too_slow(&killed, pod.grace))
        .or_else(|| waiting(&killed))
        .or_else(|| measured(&finished, pod.grace))
        .unwrap_or_else(|| advice(Conclusion::NoStop))
        .because(subjects.iter().find_map(|subject| subject.stops.stand_ins()))
        .because(short.map(Evidence::ShortStops))
}

fn advice(conclusion: Conclusion) -> Recommendation {
    Recommendation::new(Topic::GracePeriod, None, conclusion)
}

fn ignored_signal<'a>(killed: &[&Stop<'a>]) -> Option<Recommendation<'a>> {
    let deaf = killed.iter().filter_map(|stop| Some((stop.sample, stop.sample.finding(&[Code::StopSignalIgnored])?)));
    let (first, finding) = deaf.clone().next()?;
    let conclusion = Conclusion::SignalIgnored { container: &first.run.container };
    Some(advice(conclusion).because([Evidence::Fix(finding)]).samples(deaf.count()))
}

/// Such a stop ends in good time, but only because its work was cut off.
fn killed_children<'a>(finished: &[Stop<'a>]) -> Option<Recommendation<'a>> {
    let cut = finished.iter().filter_map(|stop| Some((stop.sample, stop.sample.finding(&[Code::ChildrenKilled])?)));
    let (latest, finding) = cut.clone().max_by_key(|(sample, _)| sample.run.end)?;
    let conclusion = Conclusion::KillsItsChildren { container: &latest.run.container };
    Some(advice(conclusion).because([Evidence::Fix(finding)]).samples(cut.count()))
}

fn too_slow<'a>(killed: &[&Stop<'a>], grace: Span) -> Option<Recommendation<'a>> {
    let findings = |stop: &Stop<'a>| stop.sample.finding(&[Code::StopTooSlow, Code::PrestopOverran]);
    let slow = killed.iter().filter(|stop| findings(stop).is_some_and(|finding| !only_waited(finding)));
    let (stops, Stop { sample, needs }) = (slow.clone().count(), slow.max_by_key(|stop| stop.needs)?);
    // A pod that stops sooner does not wait it out, so erring high is cheap.
    let seconds = round_up((*needs * 2.0).max(*needs + Span::secs(30)), 5);
    let seen = Evidence::KilledStopping { container: &sample.run.container, after: sample.stop_took()?, stops };
    Some(advice(Conclusion::RaiseGrace { from: grace, seconds }).because([seen]).lower_bound(stops).set(FIELD, seconds))
}

fn waiting<'a>(killed: &[&Stop<'a>]) -> Option<Recommendation<'a>> {
    let slow = killed.iter().filter_map(|stop| Some((stop.sample, stop.sample.finding(&[Code::StopTooSlow])?)));
    let waited = slow.filter(|(_, finding)| only_waited(finding));
    let (latest, finding) = waited.clone().max_by_key(|(sample, _)| sample.run.end)?;
    let conclusion = Conclusion::StopWaits { container: &latest.run.container };
    Some(advice(conclusion).because([Evidence::Fix(finding)]).samples(waited.count()))
}

/// Whether the stop was waiting for something that more time does not bring. A sleep, which is observed, does end.
fn only_waited(finding: &Finding) -> bool {
    finding.cause.as_ref().is_some_and(|cause| match cause.code {
        CauseCode::IdleConnection | CauseCode::WaitingOnLock | CauseCode::WaitingOnPeer => true,
        CauseCode::IdleInStop => cause.confidence == Confidence::Inferred,
        _ => false,
    })
}

fn measured<'a>(finished: &[Stop<'a>], grace: Span) -> Option<Recommendation<'a>> {
    let &Stop { sample, needs: slowest } = finished.iter().max_by_key(|stop| stop.needs)?;
    let container = &sample.run.container;
    let own = finished.iter().filter(|stop| stop.sample.run.container == *container).map(|stop| stop.needs);
    let seen = own.clone().count();
    let advice = if slowest * 1.25 > grace {
        let seconds = round_up(slowest * 1.5, 5);
        advice(Conclusion::RaiseGrace { from: grace, seconds }).set(FIELD, seconds)
    } else if seen < ENOUGH_RUNS {
        advice(Conclusion::FewStops { seen, needed: ENOUGH_RUNS, slowest })
    } else {
        advice(Conclusion::GraceCovers { grace, slowest })
    };
    let drain = sample.stage(Stage::Stopping).unwrap_or_default();
    Some(advice.because([Evidence::Stops { container, needs: own.collect(), drain }]).samples(seen))
}

fn stops<'a>(subject: &Subject<'a>) -> Vec<Stop<'a>> {
    let delay = match subject.spec.pre_stop {
        Some(Action::Sleep(sleep)) => sleep,
        _ if pre_stop::is_missing(subject) => pre_stop::DELAY,
        _ => Span::ZERO,
    };
    let stop = |sample: Sample<'a>| {
        let extra = (delay - sample.stage(Stage::PreStop).unwrap_or_default()).max(Span::ZERO);
        Some(Stop { needs: sample.stop_took()? + extra, sample })
    };
    let has_verdict =
        |sample: &Sample| matches!(sample.run.ending, Some(Ending::Exited | Ending::Signaled | Ending::GraceExpired));
    subject.stops.samples.iter().copied().filter(has_verdict).filter_map(stop).collect()
}
