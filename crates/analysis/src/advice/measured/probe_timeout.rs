//! A probe's timeout. The kernel times every exec probe; of the others, Events tell only that they ran out of time.

use std::collections::BTreeMap;

use super::{Subject, round_up};
use crate::advice::build::Build;
use crate::render::count;
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::{KubeEventKind, Probe};
use podvitals_model::{Code, Fact, Span};

const ENOUGH_CHECKS: usize = 10;

pub(super) fn advise(subject: &Subject, probe: &Probe) -> Option<Advice> {
    let (spec, Probe { kind, timeout, .. }) = (subject.spec, probe);
    let name = format!("{}'s {kind} probe", spec.name);
    let advice = |verdict, summary: String| Advice::new(Topic::ProbeTimeout, Some(spec), verdict, summary);
    let raise = |to: Span| {
        let seconds = round_up(to, 1);
        let advice = advice(Verdict::Change, format!("Raise the timeout of {name} from {timeout} to {seconds}s"));
        advice.set(Some(spec), &format!("{kind}Probe.timeoutSeconds"), seconds)
    };
    let sums = || subject.usages().flat_map(|usage| &usage.commands).filter(|command| command.probe == Some(*kind));
    let checks: usize = sums().map(|command| command.runs as usize).sum();
    let cut_off: usize = sums().map(|command| command.timeouts as usize).sum();
    let timeouts = if checks > 0 { cut_off } else { reported_timeouts(subject, probe) };

    // One in a thousand is a hiccup of the node.
    if timeouts >= 2 && timeouts * 100 >= checks {
        let of = if checks > 0 { format!(" of {checks}") } else { String::new() };
        let throttled = (!subject.runs_with(&[Code::ProbeThrottled]).is_empty())
            .then_some("The container was throttled meanwhile, so more CPU may be the better cure.");
        let advice = raise((*timeout * 2.0).max(*timeout + Span::secs(2)));
        return Some(
            advice
                .because([format!("It ran out of time in {timeouts}{of} checks.")])
                .because(throttled)
                .lower_bound(timeouts),
        );
    }
    let slowest = sums().map(|command| command.slowest_seconds).max()?;
    let mean = sums().map(|command| command.seconds).sum::<Span>() * (1.0 / checks.max(1) as f64);
    let advice = if checks < ENOUGH_CHECKS {
        advice(
            Verdict::NotEnoughData,
            format!("{} of {name} seen, and {ENOUGH_CHECKS} are needed", count(checks, "check")),
        )
    } else if mean * 2.0 > *timeout || (timeouts == 0 && slowest * 1.25 > *timeout) {
        raise(slowest * 2.0)
    } else {
        advice(Verdict::Keep, format!("{name} takes {mean} on average, and has {timeout}"))
    };
    Some(advice.because([format!("A check takes {mean} on average, and the slowest took {slowest}.")]).measured(checks))
}

fn reported_timeouts(subject: &Subject, probe: &Probe) -> usize {
    let histories: BTreeMap<_, _> = subject.runs.iter().map(|sample| (sample.history.uid(), sample.history)).collect();
    let mut counts = BTreeMap::new();
    for observation in histories.values().flat_map(|history| history.observations()) {
        if let Fact::Event(event) = &observation.fact
            && event.kind == KubeEventKind::ProbeTimedOut(probe.kind)
            && event.container.as_ref() == Some(&subject.spec.name)
        {
            // Each repeat of an Event carries the count so far.
            counts.insert((&observation.pod, event.first), event.count as usize);
        }
    }
    counts.into_values().sum()
}
