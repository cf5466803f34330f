//! Pods of a month: calm time never hides a fault or keeps it active, and compaction changes no verdict or count.

use std::collections::BTreeMap;

use podvitals_analysis::{Analyze, Ledger, Settled};
use podvitals_model::observation::*;
use podvitals_model::timeline::Finding;
use podvitals_model::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::month::*;
use crate::story::*;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(30), failure_persistence: None, max_shrink_iters: 60, ..Config::default() }
}

fn any_fault() -> impl Strategy<Value = Fault> {
    proptest::sample::select(&Fault::ALL[..])
}

/// From a quarter of an hour to a month, with each order of magnitude as likely.
fn any_calm(most: f64) -> impl Strategy<Value = f64> {
    ((15.0 * MINUTE).ln()..most.ln()).prop_map(f64::exp)
}

fn alarms(timeline: &Timeline) -> impl Iterator<Item = &Finding> {
    timeline.findings.iter().filter(|finding| finding.severity > Severity::Info)
}

/// How many there were, when the first began and the last ended, and the active ones with their starts.
type Verdict<'a> = (u32, Time, Time, Vec<(&'a str, Time)>);

fn verdicts(timeline: &Timeline) -> BTreeMap<(Code, Severity), Verdict<'_>> {
    let mut verdicts = BTreeMap::new();
    for finding in alarms(timeline) {
        let (count, start, end, active) =
            verdicts.entry((finding.code, finding.severity)).or_insert((0, Time::MAX, Time::default(), Vec::new()));
        (*count, *start, *end) = (*count + finding.count, finding.time.min(*start), finding.lasted_until().max(*end));
        active.extend(finding.active.then_some((finding.id.as_str(), finding.time)));
    }
    verdicts
}

fn counted(ledger: &mut Ledger, timeline: &Timeline) -> Vec<String> {
    let findings = ledger.advance(timeline).into_iter().filter_map(|settled| match settled {
        Settled::Finding(finding) if finding.severity > Severity::Info => Some(finding.id.clone()),
        _ => None,
    });
    findings.collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn calm_time_never_hides_a_fault_or_keeps_it_active(
        fault in any_fault(),
        before in any_calm(30.0 * DAY),
        minutes in 3.0..90.0,
        after in any_calm(30.0 * DAY),
    ) {
        let mut pod = OldPod::new();
        pod.calm(before);
        prop_assert_eq!(pod.story.timeline().findings, []);
        let start = time(pod.age);
        pod.suffer(fault, minutes * MINUTE);
        let end = time(pod.age);
        pod.story.history.compact();
        let of_fault = |timeline: Timeline| {
            alarms(&timeline).filter(|found| found.code == fault.code()).cloned().collect::<Vec<_>>()
        };
        let during = of_fault(pod.story.timeline());
        prop_assert!(matches!(&during[..], [only] if only.active && only.end.is_none()), "{during:#?}");
        prop_assert!((during[0].time - start).abs() <= Span::secs(60), "{start}: {during:#?}");

        pod.calm(after);
        pod.story.history.compact();
        prop_assert!(pod.story.timeline().findings.iter().all(|finding| !finding.active));
        let over = of_fault(pod.story.timeline());
        let first = (&during[0].id, during[0].time);
        prop_assert!(matches!(&over[..], [only] if (&only.id, only.time) == first), "{over:#?}");
        prop_assert!((over[0].end.unwrap() - end).abs() <= Span::secs(90), "{end}: {over:#?}");
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn compaction_changes_no_verdict_and_no_count(
        kinds in proptest::collection::vec(any_fault(), 1..4),
        faults in proptest::collection::vec((any::<prop::sample::Index>(), 3.0..12.0, any_calm(5.0 * DAY)), 30..45),
    ) {
        let (mut whole, mut bounded) = (OldPod::new(), OldPod::new());
        let mut ledgers = [Ledger::default(), Ledger::default()];
        let mut was_cut = false;
        for (kind, minutes, calm) in faults {
            for part in 0..2 {
                for pod in [&mut whole, &mut bounded] {
                    if part == 0 { pod.suffer(*kind.get(&kinds), minutes * MINUTE) } else { pod.calm(calm) }
                }
                was_cut |= bounded.story.history.compact();
                let [all, kept] = [&whole, &bounded].map(|pod| pod.story.history.outline(time(pod.age + 2.0)));
                prop_assert_eq!(verdicts(&kept), verdicts(&all));
                prop_assert_eq!(counted(&mut ledgers[1], &kept), counted(&mut ledgers[0], &all));
            }
        }
        prop_assert!(was_cut || whole.story.history.observations().len() <= 256);
        prop_assert!(bounded.story.history.observations().len() < 700);

        // A hub has the agent's summaries, and may still have all that they stand for.
        let expected = whole.story.timeline();
        whole.story.history.extend(bounded.story.history.observations().iter().cloned());
        let at_hub = whole.story.timeline();
        prop_assert_eq!(verdicts(&at_hub), verdicts(&expected));
    }
}

#[test]
fn a_fault_of_many_hours_is_one_finding_and_is_counted_once() {
    for fault in Fault::ALL {
        let (mut pod, mut ledger, mut times) = (OldPod::new(), Ledger::default(), 0);
        pod.calm(DAY);
        let start = time(pod.age);
        for _ in 0..40 {
            pod.suffer(fault, 6.0 * MINUTE);
            pod.story.history.compact();
            times += counted(&mut ledger, &pod.story.timeline())
                .iter()
                .filter(|id| id.starts_with(&fault.code().to_string()))
                .count();
        }
        let finding = pod.story.finding(fault.code()).unwrap();
        assert!(finding.active && (finding.time - start).abs() <= Span::secs(60), "{fault:?}: {finding:#?}");
        assert_eq!(times, 1, "{fault:?}");
    }
}

#[test]
fn a_calm_month_adds_no_point_and_a_restless_one_keeps_recent_points_closer() {
    let samples = |pod: &OldPod| {
        let samples = pod.story.history.observations().iter().filter(|seen| matches!(seen.fact, Fact::Sample(_)));
        samples.map(|sample| sample.time).collect::<Vec<_>>()
    };
    let mut pod = OldPod::new();
    pod.calm(30.0 * DAY);
    assert_eq!((samples(&pod).len(), pod.story.first_run("app").series.len()), (0, 1));
    for _ in 0..100 {
        pod.suffer(Fault::Throttling, 2.0 * MINUTE);
        pod.calm(DAY / 4.0);
        pod.story.history.compact();
    }
    let (points, run) = (samples(&pod), pod.story.first_run("app"));
    assert!((30..=40).contains(&points.len()), "{}", points.len());
    assert!(points[2] - points[1] > (points[points.len() - 1] - points[points.len() - 4]) * 2.0);
    let periods: u64 = run.series.iter().map(|interval| interval.throttled_periods).sum();
    assert_eq!(periods, run.usage.as_ref().unwrap().throttled_periods);
    let last_hours = run.usage_since(time(pod.age - DAY / 4.0 - 10.0 * MINUTE)).unwrap();
    assert!((1100..=1300).contains(&last_hours.throttled_periods), "{last_hours:?}");
}

#[test]
fn what_is_wrong_now_comes_before_graver_trouble_that_is_over() {
    let mut pod = OldPod::new();
    pod.calm(DAY);
    pod.suffer(Fault::CrashLoop, 3.0 * MINUTE);
    pod.calm(29.0 * DAY);
    pod.suffer(Fault::Unready, 20.0 * MINUTE);
    let findings = pod.story.timeline().findings;
    assert_eq!((findings[0].code, findings[0].active), (Code::NotReady, true));
    assert!(findings[1..].iter().all(|finding| finding.severity == Severity::Critical && finding.end.is_some()));
}

#[test]
fn the_outline_is_the_timeline_without_its_words() {
    let mut pod = OldPod::new();
    Fault::ALL.into_iter().for_each(|fault| pod.suffer(fault, 3.0 * MINUTE));
    let (outline, timeline) = (pod.story.history.outline(time(pod.age)), pod.story.history.timeline(time(pod.age)));
    assert!(timeline.findings.len() >= Fault::ALL.len());
    for (bare, worded) in outline.findings.iter().zip(&timeline.findings) {
        assert!(!worded.summary.is_empty() && !worded.evidence.is_empty() && !worded.fix.is_empty());
        assert_eq!(
            *bare,
            Finding { summary: String::new(), evidence: Vec::new(), fix: String::new(), ..worded.clone() }
        );
    }
    assert!(outline.events.iter().all(|event| event.message.is_empty()));
}

#[test]
fn an_old_pod_found_in_back_off_has_not_been_looping_all_its_life() {
    let found = |age: f64| {
        let mut pod = Story::new(spec([container("app")]));
        let end = Terminated {
            id: Some(7.into()),
            exit_code: 1,
            reason: "Error".into(),
            message: String::new(),
            started: Some(time(age - 5.0)),
            finished: Some(time(age)),
        };
        let waiting = Waiting { reason: "CrashLoopBackOff".into(), message: "back-off 40s restarting".into() };
        pod.at(age + 10.0).see(Fact::Container(Box::new(ContainerStatus {
            delivery: Delivery::Listed,
            name: "app".into(),
            id: end.id,
            restarts: 25,
            ready: false,
            started: false,
            state: ContainerState::Waiting(waiting),
            last: Some(end),
            image_digest: None,
        })));
        pod.words(Code::CrashLoop)
    };
    assert!(found(7200.0).starts_with("app ended 26 times in a row"));
    assert!(found(20.0 * DAY).starts_with("app ended 4 times in a row"));
}
