//! Histories and findings, cut to a window of time.

use crate::observation::{Gap, GapReason, PastFinding};
use crate::timeline::Finding;
use crate::{Fact, Observation, PodHistory, Span, Time, Timeline};

/// Of `count` things that are only known to have happened between two times, how many fall within the window if
/// they were spread evenly.
pub fn prorate(count: u32, (first, last): (Time, Time), (since, until): (Time, Time)) -> u32 {
    if first > until || last < since {
        return 0;
    }
    if count <= 1 || last <= first {
        return count;
    }
    let before = |time: Time| (f64::from(count) * (time.clamp(first, last) - first).share_of(last - first)).round();
    (before(until) - before(since)) as u32
}

impl PodHistory {
    /// What had been seen by `until`, which is on the hub's clock. None if the pod was not known yet.
    pub fn as_of(&self, until: Time) -> Option<Self> {
        let offset = self
            .observations()
            .iter()
            .find_map(|observation| if let Fact::ClockOffset(offset) = observation.fact { Some(offset) } else { None });
        let eras = self.eras();
        let until = until + offset.unwrap_or(Span::ZERO) + eras.ahead();
        // The past is told on the clock as it stands, like the present.
        let sets_clock = |fact: &Fact| matches!(fact, Fact::ClockOffset(_) | Fact::Gap(Gap { back: true, .. }));
        let is_known = |seen: &&Observation| eras.stored(seen) <= until || (eras.last() > 0 && sets_clock(&seen.fact));
        let mut past = Self::new(self.uid().clone());
        past.extend(self.observations().iter().filter(is_known).cloned());
        let is_of_controller = |observation: &Observation| observation.fact.of_controller().is_some();
        if past.spec().is_none() && !past.observations().iter().any(is_of_controller) {
            return None;
        }
        let later = self.observations().iter().filter(|observation| !is_known(observation));
        let facts = later.flat_map(|observation| so_far(&observation.fact, until));
        past.extend(facts.map(|fact| Observation::of_pod(until, self.uid().clone(), fact)));
        Some(past)
    }
}

/// What a fact that was noted after `until` says of the time up to then.
fn so_far(fact: &Fact, until: Time) -> Vec<Fact> {
    let mut facts = Vec::new();
    if matches!(fact, Fact::ClockOffset(_)) {
        facts.push(fact.clone());
    }
    if let Fact::Gap(gap) = fact
        && gap.start <= until
    {
        facts.push(Fact::Gap(Gap { end: gap.end.filter(|end| *end <= until), ..*gap }));
    }
    if let Fact::Past(past) = fact {
        let mut past = past.clone();
        past.findings = findings_so_far(&past.findings, until);
        facts.push(Fact::Past(past));
    }
    if let Fact::Elided(elided) = fact
        && elided.start <= until
    {
        let (mut elided, whole) = (elided.clone(), (elided.start, elided.end));
        elided.endings.values_mut().for_each(|count| *count = prorate(*count, whole, (whole.0, until)));
        (elided.end, elided.findings) = (until, findings_so_far(&elided.findings, until));
        // The run of that moment is among those that were dropped.
        facts.extend([Fact::Gap(Gap::new(elided.start, None, GapReason::Trimmed)), Fact::Elided(elided)]);
    }
    facts
}

fn findings_so_far(findings: &[PastFinding], until: Time) -> Vec<PastFinding> {
    let begun = findings.iter().filter(|finding| finding.start <= until);
    let cut = begun.map(|finding| PastFinding {
        end: finding.end.min(until),
        active: finding.active || (finding.count == 1 && finding.end > until),
        count: prorate(finding.count, (finding.start, finding.end), (finding.start, until)).max(1),
        ..finding.clone()
    });
    cut.collect()
}

impl Timeline {
    /// Makes its findings count only what happened from `since` on, which is on the hub's clock. The latest of each
    /// kind stays, since it may still say how the pod is.
    pub fn count_since(&mut self, since: Time) {
        let since = since + self.pod.clock_offset_seconds.unwrap_or_default();
        let is_repeated = |finding: &Finding| {
            let mut like =
                self.findings.iter().filter(|it| (it.kind(), it.severity) == (finding.kind(), finding.severity));
            like.any(|other| other.happened_until() > finding.happened_until())
        };
        let stays = |finding: &Finding| finding.happened_until() >= since || !is_repeated(finding);
        let mut stays = self.findings.iter().map(stays).collect::<Vec<_>>().into_iter();
        self.findings.retain(|_| stays.next().unwrap_or(true));
        for finding in self.findings.iter_mut().filter(|finding| finding.count > 1) {
            let whole = (finding.time, finding.end.unwrap_or(self.as_of));
            if (whole.0..=whole.1).contains(&since) {
                (finding.count, finding.time) = (prorate(finding.count, whole, (since, Time::MAX)).max(1), since);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_count_add_up_to_it() {
        let at = |seconds| Time::default() + Span::secs(seconds);
        let part = |count, from, to| prorate(count, (at(100), at(200)), (at(from), at(to)));
        assert_eq!([part(7, 0, 99), part(7, 0, 150), part(7, 150, 300), part(7, 201, 300)], [0, 4, 3, 0]);
        assert_eq!([part(1, 190, 300), part(1, 201, 300)], [1, 0]);
    }
}
