//! A startup probe, with a budget that covers the slowest start.

use podvitals_model::advice::Topic;
use podvitals_model::observation::Probe;
use podvitals_model::{CauseCode, Code, ProbeKind, Span};
use serde_json::json;

use crate::advice::recommendation::{Conclusion, Evidence, Recommendation, round_up};
use crate::advice::subject::{ENOUGH_RUNS, Sample, Subject};
use crate::advice::window::Length;

/// A start that takes longer deserves a probe of its own.
const SLOW: Span = Span::secs(10);
/// A budget costs nothing unless a start hangs.
const LEAST_BUDGET: Span = Span::secs(60);

pub(super) fn advise<'a>(subject: &Subject<'a>) -> Option<Recommendation<'a>> {
    let spec = subject.spec;
    // With neither, nothing kills a slow start.
    let guard = spec.probe(ProbeKind::Startup).or(spec.probe(ProbeKind::Liveness))?;
    // The first check comes at once, so the last that may fail comes one period before the budget's end.
    let allowed = guard.budget() - guard.period;
    let earliest_kill = Evidence::EarliestKill { probe: guard.kind, after: allowed };

    let window = subject.window(Length::Week);
    // More time cures no wrong probe and brings no dependency back. Many a server calls itself unhealthy while it loads.
    let was_killed = |sample: &Sample| {
        let cause = sample.finding(&[Code::KilledWhileStarting, Code::StartupFailed]).map(|kill| kill.cause.as_ref());
        cause.is_some_and(|cause| {
            cause.is_none_or(|it| matches!(it.code, CauseCode::StillStarting | CauseCode::ProbeUnhealthy))
        })
    };
    let killed = subject.runs_in(window).filter(was_killed);
    let lasted = |sample: Sample| Some(sample.run.stop.as_ref()?.requested - sample.run.start);
    if let Some(longest) = killed.clone().filter_map(lasted).max() {
        let runs = killed.count();
        let seen = Evidence::KilledStarting { runs, longest, window };
        return Some(with_budget(subject, guard, longest * 3.0).because([seen, earliest_kill]).lower_bound(runs));
    }
    if guard.kind == ProbeKind::Liveness && spec.probe(ProbeKind::Readiness).is_none() {
        return Some(advice(subject, Conclusion::NoReadinessProbe));
    }
    let starts: Vec<_> = subject.runs_in(window).filter_map(|sample| sample.start_took()).collect();
    let Some(&slowest) = starts.iter().max() else { return Some(advice(subject, Conclusion::NoStart)) };
    let advice = if slowest * 1.5 > allowed || (slowest > SLOW && guard.kind == ProbeKind::Liveness) {
        with_budget(subject, guard, slowest * 2.0)
    } else if starts.len() < ENOUGH_RUNS {
        advice(subject, Conclusion::FewStarts { seen: starts.len(), needed: ENOUGH_RUNS, slowest })
    } else {
        advice(subject, Conclusion::StartsInTime { slowest, allowed })
    };
    Some(advice.samples(starts.len()).because([Evidence::Starts(starts.into_iter().collect()), earliest_kill]))
}

fn advice<'a>(subject: &Subject<'a>, conclusion: Conclusion<'a>) -> Recommendation<'a> {
    Recommendation::new(Topic::StartupProbe, Some(subject.spec), conclusion)
}

fn with_budget<'a>(subject: &Subject<'a>, guard: &Probe, budget: Span) -> Recommendation<'a> {
    let budget = budget.max(LEAST_BUDGET).max(guard.budget());
    if guard.kind == ProbeKind::Startup {
        let period = round_up(guard.period, 1);
        let checks =
            (round_up(budget - guard.initial_delay, period) / period).max(guard.failure_threshold).saturating_add(1);
        let to = Probe { failure_threshold: checks, ..guard.clone() }.budget();
        let conclusion = Conclusion::RaiseStartupBudget { from: guard.budget(), to };
        return advice(subject, conclusion).set("startupProbe.failureThreshold", checks);
    }
    let period = if budget > Span::secs(120) { 5 } else { 2 };
    let (seconds, timeout) = (round_up(budget, 10), round_up(guard.timeout, 1));
    let probe = json!({"periodSeconds": period, "timeoutSeconds": timeout, "failureThreshold": seconds / period});
    let mut advice = advice(subject, Conclusion::AddStartupProbe { seconds }).set("startupProbe", probe);
    advice.changes[0].handler_from = Some(ProbeKind::Liveness);
    advice
}
