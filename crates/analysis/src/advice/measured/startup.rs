//! A startup probe, with a budget that covers the slowest start.

use serde_json::json;

use super::{ENOUGH_RUNS, Sample, Subject, round_up, spread};
use crate::advice::build::Build;
use crate::render::count;
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::Probe;
use podvitals_model::{Code, ProbeKind, Span, Stage};

const KILLS: [Code; 2] = [Code::KilledWhileStarting, Code::StartupFailed];
/// A start that takes longer deserves a probe of its own.
const SLOW: Span = Span::secs(10);
/// A budget costs nothing unless a start hangs.
const LEAST_BUDGET: Span = Span::secs(60);

pub(super) fn advise(subject: &Subject) -> Option<Advice> {
    let spec = subject.spec;
    // With neither, nothing kills a slow start.
    let guard = spec.probe(ProbeKind::Startup).or(spec.probe(ProbeKind::Liveness))?;
    let (name, kind) = (&spec.name, guard.kind);
    let advice = |verdict, summary: String| Advice::new(Topic::StartupProbe, Some(spec), verdict, summary);
    // The first check comes at once, so the last that may fail comes one period before the budget's end.
    let earliest_kill = guard.budget() - guard.period;
    let allowed = format!("Its {kind} probe can kill it after {earliest_kill}.");

    let killed = subject.runs_with(&KILLS);
    let lasted = |sample: &Sample| Some(sample.run.stop.as_ref()?.requested - sample.run.start);
    if let Some(longest) = killed.iter().filter_map(lasted).max() {
        let seen = format!("{} killed while starting, the longest after {longest}.", count(killed.len(), "run"));
        return Some(with_budget(subject, guard, longest * 3.0).because([seen, allowed]).lower_bound(killed.len()));
    }
    if kind == ProbeKind::Liveness && spec.probe(ProbeKind::Readiness).is_none() {
        return Some(
            advice(Verdict::NotEnoughData, format!("{name} has no readiness probe to time its start by")).measured(0),
        );
    }
    let started = subject.runs.iter().filter(|sample| sample.stage(Stage::Ready).is_some());
    let starts: Vec<_> = started.filter_map(|sample| sample.stage(Stage::Starting)).collect();
    let Some(&slowest) = starts.iter().max() else {
        return Some(
            advice(Verdict::NotEnoughData, format!("No start of {name} has been seen to its end")).measured(0),
        );
    };
    let advice = if slowest * 1.5 > earliest_kill || (slowest > SLOW && kind == ProbeKind::Liveness) {
        with_budget(subject, guard, slowest * 2.0)
    } else if starts.len() < ENOUGH_RUNS {
        let starts = count(starts.len(), "start");
        advice(
            Verdict::NotEnoughData,
            format!("{starts} of {name} seen, of at most {slowest}, and {ENOUGH_RUNS} are needed"),
        )
    } else {
        advice(Verdict::Keep, format!("{name} starts within {slowest}, and has {earliest_kill}"))
    };
    Some(advice.measured(starts.len()).because([format!("From its first exec to ready: {}.", spread(starts)), allowed]))
}

fn with_budget(subject: &Subject, guard: &Probe, budget: Span) -> Advice {
    let (spec, budget) = (subject.spec, budget.max(LEAST_BUDGET).max(guard.budget()));
    let advice = |summary| Advice::new(Topic::StartupProbe, Some(spec), Verdict::Change, summary);
    if guard.kind == ProbeKind::Startup {
        let period = round_up(guard.period, 1);
        let checks =
            (round_up(budget - guard.initial_delay, period) / period).max(guard.failure_threshold).saturating_add(1);
        let new = Probe { failure_threshold: checks, ..guard.clone() }.budget();
        let summary = format!("Raise the startup budget of {} from {} to {new}", spec.name, guard.budget());
        return advice(summary).set(Some(spec), "startupProbe.failureThreshold", checks);
    }
    let period = if budget > Span::secs(120) { 5 } else { 2 };
    let seconds = round_up(budget, 10);
    let probe = json!({"periodSeconds": period, "timeoutSeconds": round_up(guard.timeout, 1), "failureThreshold": seconds / period});
    let mut advice = advice(format!("Give {} a startup probe with a budget of {seconds}s", spec.name)).set(
        Some(spec),
        "startupProbe",
        probe,
    );
    advice.changes[0].handler_from = Some(ProbeKind::Liveness);
    advice
}
