//! The grace period: preStop and the slowest drain, with a margin.

use super::{ENOUGH_RUNS, Sample, Subject, pre_stop, round_up, spread};
use crate::advice::build::Build;
use crate::render::count;
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::{Action, PodSpec};
use podvitals_model::{Code, Ending, Span, Stage};

const FIELD: &str = "terminationGracePeriodSeconds";

struct Stop<'a> {
    sample: Sample<'a>,
    /// How long it would have taken with today's preStop delay, or with the one that is advised.
    needs: Span,
}

pub(super) fn advise(pod: &PodSpec, subjects: &[Subject]) -> Option<Advice> {
    let advice = |verdict, summary: String| Advice::new(Topic::GracePeriod, None, verdict, summary);
    let stand_ins = subjects.iter().find_map(|subject| subject.stops().1);
    let (killed, finished): (Vec<_>, Vec<_>) =
        subjects.iter().flat_map(stops).partition(|stop| stop.sample.run.ending == Some(Ending::GraceExpired));
    let grace = pod.grace;

    // A forced delete, or an earlier revision, had less time than the template gives now.
    let had_it_all = |stop: &&Stop| stop.sample.run.stop.as_ref().is_some_and(|stop| stop.grace_seconds >= grace);
    let with = |codes: &[Code]| {
        killed.iter().filter(had_it_all).filter(|stop| stop.sample.finding(codes).is_some()).collect::<Vec<_>>()
    };
    if let deaf @ [first, ..] = &with(&[Code::StopSignalIgnored])[..] {
        let summary = format!("No grace period will do while {} ignores its stop signal", first.sample.run.container);
        let fix = first.sample.finding(&[Code::StopSignalIgnored]).map(|finding| &finding.fix);
        return Some(advice(Verdict::Review, summary).because(fix).because(stand_ins).measured(deaf.len()));
    }
    let slow = with(&[Code::StopTooSlow, Code::PrestopOverran]);
    if let Some(slowest) = slow.iter().max_by_key(|stop| stop.needs) {
        // A pod that stops sooner does not wait it out, so erring high is cheap.
        let seconds = round_up((slowest.needs * 2.0).max(slowest.needs + Span::secs(30)), 5);
        let (container, took) = (&slowest.sample.run.container, slowest.sample.stop_took().unwrap_or_default());
        let seen = format!(
            "{container} was still stopping when it was killed after {took}, in {}.",
            count(slow.len(), "stop")
        );
        let advice = advice(Verdict::Change, format!("Raise the grace period from {grace} to {seconds}s"));
        return Some(advice.because([seen]).lower_bound(slow.len()).because(stand_ins).set(None, FIELD, seconds));
    }

    let Some(slowest) = finished.iter().max_by_key(|stop| stop.needs) else {
        return Some(advice(Verdict::NotEnoughData, "No stop has been seen to its end".into()).measured(0));
    };
    let (container, needs) = (&slowest.sample.run.container, slowest.needs);
    let own: Vec<_> =
        finished.iter().filter(|stop| stop.sample.run.container == *container).map(|stop| stop.needs).collect();
    let samples = own.len();
    let drain = slowest.sample.stage(Stage::Stopping).unwrap_or_default();
    let seen = format!("{container} needs {}; of the slowest, {drain} came after the stop signal.", spread(own));
    let advice = if needs * 1.25 > grace {
        let seconds = round_up(needs * 1.5, 5);
        advice(Verdict::Change, format!("Raise the grace period from {grace} to {seconds}s")).set(None, FIELD, seconds)
    } else if samples < ENOUGH_RUNS {
        advice(
            Verdict::NotEnoughData,
            format!("{} of at most {needs} seen, and {ENOUGH_RUNS} are needed", count(samples, "stop")),
        )
    } else {
        advice(Verdict::Keep, format!("{grace} covers the slowest stop, of {needs}"))
    };
    Some(advice.because([seen]).because(stand_ins).measured(samples))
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
    subject.stops().0.into_iter().filter(has_verdict).filter_map(stop).collect()
}
