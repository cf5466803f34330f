//! A probe's timeout. The kernel times every exec probe; of the others, Events tell only that they ran out of time.
//!
//! A program that is still starting is expected not to answer, and no timeout would make it. So the checks that ran
//! out of time before a run became ready are left out.

use std::collections::BTreeMap;

use podvitals_model::advice::Topic;
use podvitals_model::observation::{ContainerSpec, KubeEventKind, Probe};
use podvitals_model::timeline::Usage;
use podvitals_model::{Code, Fact, ProbeKind, Span, Time};

use crate::advice::recommendation::{Conclusion, Evidence, Recommendation};
use crate::advice::subject::{Sample, Subject};
use crate::advice::window::{Length, Window};

const ENOUGH_CHECKS: u32 = 10;

/// One probe's checks within a window.
#[derive(Default)]
struct Checks {
    /// Those that the kernel timed.
    timed: u32,
    took: Span,
    slowest: Span,
    /// How many fit in the time that the others were made in.
    untimed: u32,
    timeouts: u32,
}

pub(super) fn advise<'a>(subject: &Subject<'a>, probe: &Probe) -> Option<Recommendation<'a>> {
    let &Probe { kind, timeout, .. } = probe;
    let advice = |conclusion| Recommendation::new(Topic::ProbeTimeout, Some(subject.spec), conclusion);
    let raise = |to: Span| {
        let seconds = to.as_secs().ceil() as u32;
        advice(Conclusion::RaiseTimeout { probe: kind, from: timeout, seconds })
            .set(&format!("{kind}Probe.timeoutSeconds"), seconds)
    };
    let [hour, day] = [Length::Hour, Length::Day].map(|length| {
        let window = subject.window(length);
        (window, Checks::within(subject, probe, window))
    });

    // Fewer are hiccups of the node.
    let is_failing = |checks: &Checks| checks.timeouts >= 2 && checks.timeouts >= checks.all().div_ceil(100);
    if let Some(&(window, ref checks)) = [&hour, &day].into_iter().find(|(_, checks)| is_failing(checks)) {
        let mut throttled = subject.runs_in(window).filter_map(|sample| sample.finding(&[Code::ProbeThrottled]));
        let of = (checks.untimed == 0 && checks.timed > 0).then_some(checks.timed);
        let advice = raise((timeout * 2.0).max(timeout + Span::secs(2)))
            .because([Evidence::Timeouts { timeouts: checks.timeouts, checks: of, window }])
            .because(throttled.any(|finding| window.holds(finding)).then_some(Evidence::ThrottledMeanwhile));
        return Some(advice.lower_bound(checks.timeouts));
    }
    if kind == ProbeKind::Startup {
        let passed = subject.runs_in(day.0).filter(|sample| sample.start_took().is_some()).count();
        let advice = advice(Conclusion::StartupProbePasses { timeout }).because([Evidence::SlowWhileStarting]);
        return (passed > 0 && probe.action.digest().is_some()).then(|| advice.samples(passed));
    }

    let is_slow = |checks: &Checks| {
        // One that was cut off has been judged above.
        let is_near = checks.slowest * 1.25 > timeout && checks.slowest < timeout * 0.98 && checks.timeouts == 0;
        checks.timed >= ENOUGH_CHECKS && (checks.mean() * 2.0 > timeout || is_near)
    };
    let (window, checks) = if is_slow(&hour.1) { hour } else { day };
    let (mean, slowest) = (checks.mean(), checks.slowest);
    let advice = match checks.timed {
        0 => return None,
        seen @ ..ENOUGH_CHECKS => advice(Conclusion::FewChecks { probe: kind, seen, needed: ENOUGH_CHECKS }),
        _ if is_slow(&checks) => raise(slowest.max(mean) * 2.0),
        _ => advice(Conclusion::ChecksInTime { probe: kind, mean, timeout }),
    };
    Some(advice.because([Evidence::Checks { mean, slowest, window }]).samples(checks.timed))
}

impl Checks {
    fn within(subject: &Subject, probe: &Probe, window: Window) -> Self {
        let mut checks = Self::default();
        // A startup probe's timeout is in doubt only where it never passed.
        let counts =
            |sample: &Sample| probe.kind != ProbeKind::Startup || sample.finding(&[Code::StartupFailed]).is_some();
        subject.runs_in(window).filter(counts).for_each(|sample| checks.add(sample, subject.spec, probe, window));
        checks
    }

    fn add(&mut self, sample: Sample, spec: &ContainerSpec, probe: &Probe, window: Window) {
        let run = sample.run;
        let ready = run.start + sample.start_took().unwrap_or_default();
        let sums = |usage: &Usage| usage.commands.iter().find(|sums| sums.probe == Some(probe.kind)).cloned();
        match run.usage_since(window.start()).as_ref().and_then(sums).filter(|sums| sums.runs > 0) {
            Some(timed) => {
                let ever = run.usage.as_ref().and_then(sums).map_or(timed.timeouts, |sums| sums.timeouts);
                // Probes that run the same command share their sums.
                let alike = spec.probes.iter().filter(|other| other.action == probe.action);
                let while_starting = alike.map(|probe| fitting(probe, ready - run.start - probe.timeout));
                let once_ready = while_starting.fold(ever, u32::saturating_sub);
                let early = timed.timeouts.saturating_sub(once_ready);
                self.timed = self.timed.saturating_add(timed.runs.saturating_sub(early));
                self.timeouts = self.timeouts.saturating_add(timed.timeouts - early);
                self.took = self.took + (timed.seconds - probe.timeout * f64::from(early)).max(Span::ZERO);
                self.slowest = self.slowest.max(timed.slowest_seconds);
            }
            None => {
                // One that is being stopped need not answer either, though the Event for the last failure may be late.
                let asked = run.stop.as_ref().map(|stop| stop.requested + Span::secs(1));
                let (from, to) = (ready.max(window.start()), asked.or(run.end).unwrap_or(window.end));
                self.untimed = self.untimed.saturating_add(fitting(probe, to - from));
                self.timeouts = self.timeouts.saturating_add(reported_timeouts(sample, probe, from, to));
            }
        }
    }

    fn all(&self) -> u32 {
        self.timed.saturating_add(self.untimed)
    }

    fn mean(&self) -> Span {
        self.took * (1.0 / f64::from(self.timed.max(1)))
    }
}

/// How many checks can begin within this time.
fn fitting(probe: &Probe, span: Span) -> u32 {
    span.share_of(probe.period.max(probe.timeout)).ceil() as u32
}

/// An Event tells when it first and last occurred, and how often. Those between are taken to be evenly spread.
fn reported_timeouts(sample: Sample, probe: &Probe, from: Time, to: Time) -> u32 {
    let mut counts = BTreeMap::new();
    for observation in sample.history.observations() {
        if let Fact::Event(event) = &observation.fact
            && event.kind == KubeEventKind::ProbeTimedOut(probe.kind)
            && event.container.as_ref() == Some(&sample.run.container)
        {
            let (first, last) = (event.first.min(observation.time), observation.time);
            let within = last.min(to) - first.max(from);
            let share = if first == last { f64::from(within == Span::ZERO) } else { within.share_of(last - first) };
            let last_alone = u32::from((from..=to).contains(&last));
            // Each repeat of an Event carries the count so far.
            let count = counts.entry(event.first).or_insert(0);
            *count = ((f64::from(event.count) * share).round() as u32).max(last_alone).max(*count);
        }
    }
    counts.into_values().fold(0, u32::saturating_add)
}
