//! A counter cannot take anything back, so what settles on the way must be what the end shows.

use std::collections::BTreeSet;

use podvitals_analysis::Analyze;
use podvitals_analysis::{Ledger, Settled};
use podvitals_model::timeline::Run;
use podvitals_model::{PodHistory, Severity, Span, Timeline};

use crate::{Case, check_each};

/// Feeds the observations at their times, and tells `count` of what settles each second.
fn live_through(case: &Case, mut count: impl FnMut(Settled)) -> Timeline {
    let (mut history, mut ledger) = (PodHistory::new(case.history.uid().clone()), Ledger::default());
    let mut coming = case.history.observations().iter().peekable();
    let mut now = case.history.observations()[0].time;
    loop {
        now = (now + Span::secs(1)).min(case.as_of);
        history.extend(std::iter::from_fn(|| coming.next_if(|it| it.time <= now)).cloned());
        let timeline = history.timeline(now);
        ledger.advance(&timeline).into_iter().for_each(&mut count);
        if now == case.as_of {
            return timeline;
        }
    }
}

#[test]
fn each_run_is_counted_once_with_its_last_verdict() {
    let verdict = |run: &Run| (run.container.clone(), run.attempt, run.trigger, run.ending);
    check_each(|case| {
        let mut counted = Vec::new();
        let timeline = live_through(case, |settled| {
            if let Settled::Run(run) = settled {
                counted.push(verdict(run));
            }
        });
        let mut settled: Vec<_> = timeline.runs.iter().filter(|run| run.settled).map(verdict).collect();
        counted.sort();
        settled.sort();
        Vec::from_iter((counted != settled).then(|| format!("counted {counted:?}, not {settled:?}")))
    });
}

#[test]
fn no_false_alarm_is_counted_on_the_way() {
    check_each(|case| {
        let (mut faults, mut counted) = (Vec::new(), BTreeSet::new());
        live_through(case, |settled| {
            let Settled::Finding(finding) = settled else { return };
            let mut right = case.scenario.expect.findings.iter().chain(&case.scenario.allow);
            if finding.severity > Severity::Info && !right.any(|code| *code == finding.code.to_string()) {
                faults.push(format!("false alarm {}: {}", finding.code, finding.summary));
            }
            if !counted.insert((finding.id.clone(), finding.severity)) {
                faults.push(format!("{} was counted twice", finding.id));
            }
        });
        faults
    });
}
