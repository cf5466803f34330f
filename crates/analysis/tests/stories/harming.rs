//! The harm that a workload comes to within a window, and its ready count.

use podvitals_analysis::harm::{self, Ranking, Tally};
use podvitals_analysis::{Analyze, workload};
use podvitals_model::figures::Figures;
use podvitals_model::fleet::{Harm, WorkloadHarm};
use podvitals_model::observation::SignalResult::{Caught, Dropped};
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::month::{DAY, Fault, MINUTE, OldPod};
use crate::story::*;

const NOW: f64 = 10_000.0;

fn pod_of(kind: &str, revision: &str, created: f64) -> Story {
    let app = ContainerSpec { probes: vec![probe(ProbeKind::Readiness, http())], ..container("app") };
    let workload = Workload { kind: kind.into(), name: "web".into() };
    let (revision, name) = (Some(revision.into()), format!("pod-{created}").into());
    Story::new(PodSpec { workload, revision, name, created: time(created), ..spec([app]) })
}

/// It is ready `start` seconds after it is created.
fn serving(revision: &str, created: f64, start: f64) -> Story {
    let mut pod = pod_of("Deployment", revision, created);
    pod.at(created + 1.0).start("app", "server").report_running(false);
    pod.at(created + start).report_running(true).condition("Ready", true, "");
    pod
}

/// It takes 10 s to start, and 4 s to stop.
fn replaced(revision: &str, created: f64, deleted: f64) -> Story {
    let mut pod = serving(revision, created, 10.0);
    pod.at(deleted).delete(30).stop_signal(Caught).at(deleted + 4.0).exit(0).remove();
    pod
}

fn stuck(revision: &str, created: f64) -> Story {
    let mut pod = pod_of("Deployment", revision, created);
    pod.at(created + 1.0).report_waiting("app", "ImagePullBackOff", "not found");
    pod
}

/// Made at 1000 s, it waits that long for its image.
fn pulling(seconds: f64) -> Story {
    let mut pod = pod_of("Deployment", "a", 1000.0);
    pod.at(1000.0 + seconds).start("app", "server").report_running(true).condition("Ready", true, "");
    pod
}

/// It dies at 1000 s, and is ready again at 1100 s.
fn dying() -> Story {
    let mut pod = serving("a", 0.0, 10.0);
    pod.at(1000.0).exit(1).at(1090.0).start("app", "server").report_running(false).at(1100.0).report_running(true);
    pod
}

/// The harm, and the main cause.
fn tally(pods: &[&Story], now: f64, since: f64, until: f64) -> (Harm, Option<Code>) {
    let mut tally = Tally::new(time(since), time(until));
    for (place, pod) in pods.iter().enumerate() {
        let stored = serde_json::to_string(&Figures::of(&pod.history.outline(time(now)), false)).unwrap();
        tally.add(place, &serde_json::from_str(&stored).unwrap());
    }
    let totals = tally.finish().unwrap();
    let finding =
        totals.blame.and_then(|blame| blame.finding(pods[blame.pod].history.timeline(time(now)), time(until)));
    (totals.harm, finding.map(|finding| finding.code))
}

fn whole(pods: &[&Story]) -> (Harm, Option<Code>) {
    tally(pods, NOW, 0.0, NOW)
}

/// Too few ready, none ready, deaths, forced stops, lost to starts, lost to stops.
fn rounded(harm: Harm) -> [i64; 6] {
    let [few, none, start, stop] =
        [harm.too_few_ready_seconds, harm.none_ready_seconds, harm.lost_start_seconds, harm.lost_stop_seconds]
            .map(|span| span.as_secs().round() as i64);
    [few, none, harm.deaths.into(), harm.forced_stops.into(), start, stop]
}

#[test]
fn a_scale_to_zero_and_back_does_no_harm() {
    let pods =
        [replaced("a", 0.0, 104.0), replaced("a", 10.0, 100.0), serving("a", 500.0, 10.0), serving("a", 510.0, 10.0)];
    for pods in [&pods[..2], &pods[..]] {
        assert_eq!(rounded(whole(&pods.iter().collect::<Vec<_>>()).0), [0; 6]);
    }
}

#[test]
fn a_surge_a_scale_up_and_a_scale_down_do_no_harm() {
    let surge =
        [replaced("a", 0.0, 110.5), replaced("a", 1.0, 121.5), serving("b", 100.0, 10.0), serving("b", 111.0, 10.0)];
    assert_eq!(whole(&surge.each_ref()), (Harm::default(), None));
    assert_eq!(whole(&[&serving("a", 0.0, 10.0), &replaced("a", 100.0, 500.0)]), (Harm::default(), None));
}

#[test]
fn recreate_leaves_none_ready_and_a_replaced_replica_too_few() {
    let (old, new) = (replaced("a", 0.0, 100.0), serving("b", 104.0, 10.0));
    assert_eq!(rounded(whole(&[&old, &new]).0), [14, 14, 0, 0, 0, 0]);
    assert_eq!(rounded(whole(&[&old, &serving("a", 1.0, 10.0), &serving("a", 100.0, 10.0)]).0), [10, 0, 0, 0, 0, 0]);
}

#[test]
fn a_stuck_pod_is_one_too_few_unless_the_old_revision_still_serves_in_full() {
    let (old, cause) = (serving("a", 0.0, 10.0), Some(Code::ImagePullFailed));
    let shape = |(harm, cause)| (rounded(harm), cause);
    assert_eq!(shape(whole(&[&old, &stuck("b", 9000.0)])), ([0, 0, 0, 0, 1000, 0], cause));
    assert_eq!(shape(whole(&[&old, &stuck("a", 9000.0)])), ([1000, 0, 0, 0, 1000, 0], cause));
    assert_eq!(shape(whole(&[&stuck("a", 9000.0)])), ([1000, 1000, 0, 0, 1000, 0], cause));
}

#[test]
fn a_start_with_no_finding_is_one_too_few_only_after_five_minutes() {
    let too_few = |start| rounded(whole(&[&serving("a", 0.0, 10.0), &pulling(start)]).0)[0];
    assert_eq!([too_few(200.0), too_few(400.0)], [0, 100]);
}

#[test]
fn two_pods_that_are_down_together_count_that_time_once() {
    let (harm, cause) = whole(&[&dying(), &dying(), &serving("a", 0.0, 10.0)]);
    assert_eq!((rounded(harm), cause), ([100, 0, 2, 0, 0, 0], Some(Code::ExitedWithError)));
    assert_eq!(harm.score_seconds.as_secs().round(), 700.0);
}

#[test]
fn only_what_falls_inside_the_window_counts() {
    let within = |since, until| rounded(tally(&[&dying()], NOW, since, until).0);
    assert_eq!(within(0.0, 999.0), [0; 6]);
    assert_eq!(within(900.0, 1030.0), [30, 30, 1, 0, 0, 0]);
    assert_eq!(within(1030.0, NOW), [70, 70, 0, 0, 0, 0]);
    assert_eq!(within(1101.0, NOW), [0; 6]);
}

#[test]
fn a_forced_stop_is_lost_whole_and_a_slow_start_only_beyond_the_ordinary() {
    let mut deaf = serving("a", 0.0, 100.0);
    deaf.at(500.0).delete(30).stop_signal(Dropped).at(530.0).deadline_kill().remove();
    let (harm, cause) = whole(&[&deaf]);
    assert_eq!((rounded(harm), cause), ([0, 0, 0, 1, 70, 30], Some(Code::StopSignalIgnored)));
}

#[test]
fn a_job_is_never_short_of_ready_pods() {
    for (code, phase, deaths) in [(0, Phase::Succeeded, 0), (1, Phase::Failed, 1)] {
        let mut job = pod_of("Job", "a", 0.0);
        job.at(1.0).start("app", "work").report_running(false).at(20.0).exit(code).set_status(|it| it.phase = phase);
        job.at(5000.0).delete(0).at(5100.0).remove();
        assert_eq!(rounded(whole(&[&job]).0), [0, 0, deaths, 0, 0, 0]);
    }
}

#[test]
fn a_pod_that_was_there_before_podvitals_has_no_month_of_starting() {
    let mut pod = Story::new(PodSpec { created: time(-30.0 * DAY), ..spec([container("app")]) });
    pod.at(-DAY).condition("Ready", true, "").start_unseen("app", "server").at(0.0).list_running(true);
    assert_eq!(tally(&[&pod], NOW, -40.0 * DAY, NOW).0, Harm::default());
}

#[test]
fn a_lost_node_is_downtime_and_a_death_only_if_the_pod_goes_with_it() {
    for (end, deaths) in [(NodeChange::Back, 0), (NodeChange::Removed, 1)] {
        let mut pod = serving("a", 0.0, 10.0);
        pod.at(1000.0).see(Fact::Node(NodeChange::Lost)).at(1200.0).see(Fact::Node(end));
        let (harm, cause) = whole(&[&pod]);
        assert_eq!((rounded(harm), cause), ([200, 200, deaths, 0, 0, 0], Some(Code::NodeLost)));
    }
}

/// Every 200 s it dies and is down for 100, 300 times over. Its history is compacted as an agent's would be.
fn looping() -> Story {
    let mut pod = serving("a", 0.0, 10.0);
    for round in 1..=300 {
        let death = f64::from(round) * 200.0;
        pod.at(death).exit(1).at(death + 99.0).start("app", "server").report_running(false);
        pod.at(death + 100.0).report_running(true).history.compact();
    }
    pod
}

#[test]
fn runs_that_are_kept_only_as_counts_are_shared_out_over_their_time() {
    let (pod, now) = (looping(), 30.0 * DAY);
    assert!(!pod.timeline().elided.is_empty());
    let (all, half) = (tally(&[&pod], now, 0.0, now), tally(&[&pod], now, 30_100.0, now).0);
    assert_eq!((all.0.deaths, all.1), (300, Some(Code::ExitedWithError)));
    assert!((149..=151).contains(&half.deaths) && half.estimated, "{half:?}");
    assert!((14_500.0..15_500.0).contains(&half.too_few_ready_seconds.as_secs()), "{half:?}");
    assert_eq!(tally(&[&pod], now, 23.0 * DAY, now), (Harm::default(), None));

    let count = |timeline: Timeline| {
        timeline.findings.iter().filter(|it| it.code == Code::ExitedWithError).map(|it| it.count).sum::<u32>()
    };
    let mut recent = pod.timeline();
    recent.count_since(time(30_100.0));
    let past = pod.history.as_of(time(30_100.0)).unwrap().timeline(time(30_100.0));
    assert!(past.gaps.iter().any(|gap| gap.reason == GapReason::Trimmed && gap.end.is_none()));
    let counts = [count(recent), count(past)];
    assert!(counts.iter().all(|count| (149..=151).contains(count)), "{counts:?}");
}

#[test]
fn dropped_flaps_are_an_estimate_and_the_calm_after_them_is_no_harm() {
    let mut pod = OldPod::new();
    pod.story.condition("Ready", true, "");
    pod.calm(10.0 * MINUTE);
    pod.suffer(Fault::Flapping, 120.0 * MINUTE);
    pod.calm(DAY);
    let exact = tally(&[&pod.story], pod.age, 0.0, pod.age).0.too_few_ready_seconds;
    assert!(pod.story.history.compact());
    let estimate = tally(&[&pod.story], pod.age, 0.0, pod.age).0;
    assert!(
        estimate.estimated && (0.5..2.0).contains(&estimate.too_few_ready_seconds.share_of(exact)),
        "{estimate:?} {exact}"
    );
    assert_eq!(tally(&[&pod.story], pod.age, DAY / 2.0, pod.age).0, Harm::default());
}

#[test]
fn the_reports_of_two_agents_add_up_but_for_the_time_with_too_few() {
    let report = || {
        let (harm, workload) = (whole(&[&dying()]).0, Workload::default());
        let mut ranking = Ranking::new(9);
        ranking.add(
            WorkloadHarm { namespace: "shop".into(), workload, group: None, pods: 1, harm, finding: None, pod: None },
            (),
        );
        ranking.finish().0
    };
    let merged = harm::merge(vec![report(), report()], 9);
    assert_eq!((merged.harmed_workloads, merged.items[0].pods, merged.total.estimated), (1, 2, true));
    assert_eq!(rounded(merged.total), [100, 0, 2, 0, 0, 0]);
}

#[test]
fn a_workloads_timeline_counts_its_ready_pods_from_the_start_of_the_window() {
    let pods = [dying().copy("1"), replaced("a", 0.0, 2000.0).copy("2"), replaced("a", 0.0, 300.0).copy("3")];
    let timeline = workload::timeline(workload::report(&pods, time(NOW)), &pods, Some(time(500.0)));
    let counts: Vec<_> = timeline.ready.iter().map(|it| ((it.time - time(0.0)).as_secs().round(), it.ready)).collect();
    assert_eq!((counts, timeline.pods.len()), (vec![(500.0, 2), (1000.0, 1), (1100.0, 2), (2000.0, 1)], 2));
}
