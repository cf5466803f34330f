//! Which of a pod's findings to send as Events and to the webhook now, given what has been sent.

use std::collections::BTreeMap;

use podvitals_model::observation::Inquiry;
use podvitals_model::timeline::Finding;
use podvitals_model::{CauseCode, Severity, Span, Time, Timeline};
use serde::{Deserialize, Serialize};

/// How long the API server keeps an Event, by default. What was over before that is history.
const EVENT_LIFETIME: Span = Span::secs(3600);
/// The Event of a finding that lasts is written again when the finding is four times as old, within these bounds. So
/// it does not expire, and the durations in its text stay near the truth.
const SOONEST_RENEWAL: Span = Span::secs(120);
const RENEWAL: Span = Span::secs(1800);

/// What has been sent for one pod, by code and container.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Notified(BTreeMap<String, Sent>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sent {
    /// How many such findings the pod had.
    total: u32,
    time: Time,
    verdict: Verdict,
}

/// What a finding's sentences depend on, besides time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Verdict {
    severity: Severity,
    cause: Option<CauseCode>,
    last_lookup: Option<Time>,
}

/// The latest finding of one code and container.
#[derive(Debug, PartialEq)]
pub(crate) struct Due {
    pub(crate) id: String,
    pub(crate) occurrences: u32,
    /// Without this it only goes on, and its Event need not be written.
    pub(crate) is_news: bool,
}

impl Notified {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Of the findings that `is_sure` passes. What was over before `since` is left out. Times are the pod's.
    pub(crate) fn advance(
        &mut self,
        timeline: &Timeline,
        since: Time,
        last_lookup: Option<Time>,
        is_sure: impl Fn(&Finding) -> bool,
    ) -> Vec<Due> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for finding in timeline.findings.iter().filter(|it| it.settled && it.severity > Severity::Info && is_sure(it)) {
            kinds.entry((finding.code, finding.container.as_deref().unwrap_or_default())).or_default().push(finding);
        }
        let (now, since) = (timeline.as_of, since.max(timeline.as_of - EVENT_LIFETIME));
        let is_recent =
            |it: &&&Finding| it.count == 1 && since <= if it.active { it.time } else { it.happened_until() };
        let due = kinds.into_iter().filter_map(|((code, container), findings)| {
            let latest = *findings.iter().max_by_key(|finding| (finding.active, finding.time))?;
            let key = format!("{code}/{container}");
            let sent = self.0.get(&key).copied();
            let total = findings.iter().map(|finding| finding.count).fold(0, u32::saturating_add);
            let (known, recent) = (sent.map_or(0, |sent| sent.total), findings.iter().filter(is_recent).count());
            let occurrences = total.saturating_sub(known).min(recent as u32);
            let verdict = Verdict { severity: latest.severity, cause: latest.cause_code(), last_lookup };
            let may_change = latest.lasted_until() >= now - Inquiry::LATEST_ANSWER;
            let is_news = occurrences > 0
                || sent.map_or(latest.active, |sent| {
                    let renewal = ((sent.time - latest.time) * 3.0).clamp(SOONEST_RENEWAL, RENEWAL);
                    (may_change && sent.verdict != verdict) || (latest.active && now - sent.time >= renewal)
                });
            if is_news {
                self.0.insert(key, Sent { total: total.max(known), time: now, verdict });
            }
            (is_news || latest.active).then(|| Due { id: latest.id.clone(), occurrences, is_news })
        });
        due.collect()
    }
}

#[cfg(test)]
mod tests {
    use podvitals_analysis::Analyze;
    use podvitals_model::recording;

    use super::*;

    /// A pod whose one finding is an OOM kill that has just happened, and has a cause.
    fn killed() -> Timeline {
        let recording = recording::read(include_str!("../../../tests/recordings/oom-at-limit.jsonl")).unwrap();
        let mut timeline = recording.pods[0].outline(recording.as_of);
        timeline.findings.truncate(1);
        let finding = &mut timeline.findings[0];
        (finding.time, finding.end, finding.active) = (timeline.as_of, Some(timeline.as_of), false);
        timeline
    }

    /// The occurrences of each notification. The state goes through its stored form, as at a restart.
    fn to_write(notified: &mut Notified, timeline: &Timeline, last_lookup: Option<Time>) -> Vec<u32> {
        let due = notified.advance(timeline, Time::default(), last_lookup, |_| true);
        *notified = serde_json::from_str(&serde_json::to_string(notified).unwrap()).unwrap();
        due.iter().filter(|due| due.is_news).map(|due| due.occurrences).collect()
    }

    #[test]
    fn a_finding_is_told_once_and_again_for_a_late_cause_or_a_repeat() {
        let (mut notified, mut timeline) = (Notified::default(), killed());
        let cause = timeline.findings[0].cause.take();
        assert_eq!(to_write(&mut notified, &timeline, None), [1]);
        assert!(to_write(&mut notified, &timeline, None).is_empty());
        timeline.findings[0].cause = cause;
        assert_eq!(to_write(&mut notified, &timeline, None), [0]);
        assert_eq!(to_write(&mut notified, &timeline, Some(timeline.as_of)), [0]);
        timeline.findings.extend(vec![timeline.findings[0].clone(); 2]);
        assert_eq!(to_write(&mut notified, &timeline, Some(timeline.as_of)), [2]);
        timeline.as_of = timeline.as_of + RENEWAL;
        assert!(to_write(&mut notified, &timeline, Some(timeline.as_of)).is_empty());
    }

    #[test]
    fn what_is_minor_unsettled_or_history_is_not_told() {
        let changes: [fn(&mut Timeline); 3] = [
            |timeline| timeline.findings[0].severity = Severity::Info,
            |timeline| timeline.findings[0].settled = false,
            |timeline| timeline.as_of = timeline.as_of + EVENT_LIFETIME * 1.1,
        ];
        for change in changes {
            let mut timeline = killed();
            change(&mut timeline);
            assert!(to_write(&mut Notified::default(), &timeline, None).is_empty());
        }
        let timeline = killed();
        assert!(Notified::default().advance(&timeline, timeline.as_of + Span::secs(1), None, |_| true).is_empty());
    }

    #[test]
    fn the_event_of_a_lasting_finding_is_renewed_ever_less_often() {
        let (mut notified, mut timeline) = (Notified::default(), killed());
        timeline.findings[0].active = true;
        let written = (0..100).filter(|minute| {
            timeline.as_of = timeline.findings[0].time + Span::secs(minute * 60);
            !to_write(&mut notified, &timeline, None).is_empty()
        });
        assert_eq!(written.collect::<Vec<_>>(), [0, 2, 8, 32, 62, 92]);
    }

    #[test]
    fn old_trouble_that_lasts_is_kept_alive_and_raises_no_count() {
        let (mut notified, mut timeline) = (Notified::default(), killed());
        (timeline.findings[0].active, timeline.as_of) = (true, timeline.as_of + EVENT_LIFETIME * 24.0);
        assert_eq!(to_write(&mut notified, &timeline, None), [0]);
        let goes_on = Due { id: timeline.findings[0].id.clone(), occurrences: 0, is_news: false };
        assert_eq!(notified.advance(&timeline, Time::default(), None, |_| true), [goes_on]);
        timeline.as_of = timeline.as_of + RENEWAL;
        assert_eq!(to_write(&mut notified, &timeline, None), [0]);
    }
}
