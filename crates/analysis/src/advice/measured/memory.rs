//! The memory request and limit, from the peak without reclaimable cache.

use super::{LONG_ENOUGH_TO_LOWER, Subject};
use crate::advice::build::Build;
use crate::render::{Bytes, count};
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::Resources;
use podvitals_model::{Code, Span};

const MIB: u64 = 1 << 20;
/// A peak only grows with more watching, so a short look is enough to raise a value.
const LONG_ENOUGH: Span = Span::secs(60);

pub(super) fn advise(subject: &Subject) -> Option<Advice> {
    let spec = subject.spec;
    let (name, Resources { memory_request: request, memory_limit: limit, .. }) = (&spec.name, spec.resources);
    let advice = |verdict, summary: String| Advice::new(Topic::Memory, Some(spec), verdict, summary);
    let peak = subject.usages().map(|usage| usage.memory_peak_bytes).max().unwrap_or(0);

    let killed = subject.runs_with(&[Code::OomLimit, Code::OomTmpfs, Code::OomChild]).len();
    if killed > 0 {
        let (seen, context) =
            (format!("The OOM killer struck in {} of {}.", killed, count(subject.runs.len(), "run")), context(subject));
        let advice =
            match limit.filter(|limit| subject.pod.resources.memory_limit.is_none_or(|of_pod| of_pod / 2 >= *limit)) {
                Some(limit) => raise(subject, limit.max(request.unwrap_or(0)), Some(round(limit as f64 * 2.0))),
                None => advice(Verdict::Review, format!("{name} needs more memory than the pod's limit leaves it")),
            };
        let leak = "If it dies at every limit, it leaks.";
        return Some(advice.because([seen]).because(context).lower_bound(killed).because([leak]));
    }

    let (samples, watched) = (subject.usages().count(), subject.longest_watched());
    let was_hurt = !subject.runs_with(&[Code::OomNode]).is_empty();
    let has_finished = subject.runs.iter().any(|sample| sample.run.exit_code == Some(0) && sample.run.stop.is_none());
    if peak == 0 || (watched < LONG_ENOUGH && !was_hurt && !has_finished) {
        let summary = format!("{name}'s memory was watched for {watched} of the {LONG_ENOUGH} needed");
        return Some(advice(Verdict::NotEnoughData, summary).measured(samples));
    }
    let is_tight = limit.is_some_and(|limit| peak as f64 > limit as f64 * 0.85);
    let is_unrequested = request.or(subject.pod.resources.memory_request).is_none_or(|request| request < peak);
    let advice = if is_tight || is_unrequested {
        let wanted = round(peak as f64 * 1.15).max(request.unwrap_or(0));
        raise(subject, wanted, is_tight.then(|| round(peak as f64 * 1.5)))
    } else if let Some(request) =
        request.filter(|request| request / 3 > peak.max(32 * MIB) && watched >= LONG_ENOUGH_TO_LOWER)
    {
        let (request, enough) = (Bytes(request), Bytes(round(peak as f64 * 1.5)));
        advice(
            Verdict::Review,
            format!("{name} requests {request}, and {enough} would do if its busiest time was watched"),
        )
    } else {
        advice(Verdict::Keep, format!("{name} peaks at {}, with {}", Bytes(peak), settings(request, limit)))
    };
    let seen =
        format!("It peaks at {} without reclaimable cache; the longest run was watched for {watched}.", Bytes(peak));
    Some(advice.because([seen]).because(context(subject)).measured(samples))
}

fn raise(subject: &Subject, request: u64, limit: Option<u64>) -> Advice {
    let (spec, old) = (subject.spec, subject.spec.resources);
    // Equal values stay equal, so that the QoS class stays too.
    let request = limit.filter(|_| old.memory_request == old.memory_limit).unwrap_or(request);
    let request = limit.or(old.memory_limit).map_or(request, |limit| request.min(limit));
    let (from, to) =
        (settings(old.memory_request, old.memory_limit), settings(Some(request), limit.or(old.memory_limit)));
    let mut advice =
        Advice::new(Topic::Memory, Some(spec), Verdict::Change, format!("Give {} {to}; it has {from}", spec.name));
    for (field, new, old) in [("requests", Some(request), old.memory_request), ("limits", limit, old.memory_limit)] {
        if let Some(new) = new.filter(|new| Some(*new) != old) {
            advice = advice.set(Some(spec), &format!("resources.{field}.memory"), quantity(new));
        }
    }
    advice
}

/// Exact, where [`Bytes`] rounds.
fn quantity(bytes: u64) -> String {
    let unit = [(30, "Gi"), (20, "Mi"), (10, "Ki")].into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift);
    unit.map_or(bytes.to_string(), |(shift, unit)| format!("{}{unit}", bytes >> shift))
}

fn settings(request: Option<u64>, limit: Option<u64>) -> String {
    let say =
        |amount: Option<u64>, what| amount.map_or(format!("no {what}"), |bytes| format!("a {} {what}", Bytes(bytes)));
    format!("{} and {}", say(request, "memory request"), say(limit, "limit"))
}

fn round(bytes: f64) -> u64 {
    let step = if bytes > (8192 * MIB) as f64 {
        1024 * MIB
    } else if bytes > (1024 * MIB) as f64 {
        128 * MIB
    } else {
        16 * MIB
    };
    (bytes as u64).div_ceil(step).saturating_mul(step)
}

/// What else counts against the limit, or depends on it.
fn context(subject: &Subject) -> Vec<String> {
    let mut context = Vec::new();
    let tmpfs = subject.usages().map(|usage| usage.tmpfs_peak_bytes).max().unwrap_or(0);
    let filled_it = !subject.runs_with(&[Code::OomTmpfs]).is_empty();
    // While runc starts a container, its own copy of itself counts as some 10Mi of shared memory.
    let least = if subject.pod.memory_volumes.is_empty() { 32 * MIB } else { MIB };
    if tmpfs >= least || filled_it {
        let share = if filled_it { "Most of it".to_owned() } else { format!("Up to {}", Bytes(tmpfs)) };
        context.push(format!(
            "{share} is tmpfs or shared memory, which counts against the limit and cannot be reclaimed."
        ));
    }
    if subject.runs.iter().any(|sample| sample.run.programs.iter().any(|program| program == "java")) {
        context.push(
            "It is a JVM: keep the heap to about 75% of the limit, with -XX:MaxRAMPercentage=75 in place of -Xmx."
                .into(),
        );
    }
    context
}
