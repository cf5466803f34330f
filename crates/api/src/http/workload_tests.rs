use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use futures::future::join_all;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use podvitals_analysis::Analyze;
use podvitals_analysis::workload::{self, Member};
use podvitals_model::observation::{Condition, Delivery, PodSpec, PodStatus, Workload};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Fact, Observation, PodHistory, PodUid, Span, Time};
use podvitals_store::{PodState, Query, Store, StoredPod};

use super::answers::Answers;
use super::workload::Budget;
use super::{Api, Clock, Host, Viewer};

const NOW: Time = Time::from_nanos(1_800_000_000_000_000_000);

fn ago(minutes: i64) -> Time {
    NOW - Span::secs(60 * minutes)
}

fn pod(name: &str, state: PodState, minutes_ago: i64) -> PodHistory {
    pod_of("Deployment", name, state, minutes_ago)
}

fn pod_of(kind: &str, name: &str, state: PodState, minutes_ago: i64) -> PodHistory {
    let (uid, time) = (PodUid::new(name), ago(minutes_ago));
    let workload = Workload { kind: kind.into(), name: "web".into() };
    let spec = PodSpec { namespace: "shop".into(), name: name.into(), created: time, workload, ..PodSpec::default() };
    let ready = Condition { kind: "Ready".into(), holds: state == PodState::Served, ..Condition::default() };
    let status = PodStatus { conditions: vec![ready], ..PodStatus::default() };
    let removed = (state != PodState::Live).then_some(Fact::Removed(Delivery::Watched));
    let mut history = PodHistory::new(uid.clone());
    let facts = [Fact::Spec(spec.into()), Fact::Status(status.into())].into_iter().chain(removed);
    history.extend(facts.map(|fact| Observation::of_pod(time, uid.clone(), fact)));
    history
}

fn add(store: &Store, name: &str, state: PodState, minutes_ago: i64) {
    let history = pod(name, state, minutes_ago);
    store.save(&history, &history.outline(NOW)).unwrap();
}

/// The report with room for that many pods.
fn report(answers: &Answers, pods: usize) -> WorkloadReport {
    report_on("Deployment", answers, pods)
}

fn report_on(kind: &str, answers: &Answers, pods: usize) -> WorkloadReport {
    let query = Query { workload: Some("web".into()), workload_kind: Some(kind.into()), ..Query::default() };
    let each = Member::of(&pod("any", PodState::Served, 0), NOW).bytes();
    answers.report(&query, Budget { bytes: pods * each - each / 2, threads: 2 }, NOW, NOW).unwrap().unwrap()
}

fn reported(answers: &Answers, pods: usize) -> (Vec<String>, bool) {
    let report = report(answers, pods);
    let mut names: Vec<_> = report.pods.iter().map(|summary| summary.pod.name.to_string()).collect();
    names.sort();
    (names, report.partial)
}

#[test]
fn a_report_that_is_cut_keeps_the_live_pods_and_those_that_served() {
    let answers = Answers::new(Store::in_memory().unwrap());
    add(&answers.store, "live", PodState::Live, 900);
    add(&answers.store, "served", PodState::Served, 800);
    add(&answers.store, "served-long-ago", PodState::Served, 850);
    (10..20).for_each(|n| add(&answers.store, &format!("rejected-{n}"), PodState::NeverReady, n));
    assert_eq!(reported(&answers, 3), (["live", "rejected-10", "served"].map(String::from).into(), true));
    let (all, is_partial) = reported(&answers, 13);
    assert_eq!((all.len(), is_partial), (13, false));

    // Its ready count begins after the end of the pods that served and are left out.
    let starts = [1, 3, 4, 13].map(|pods| report(&answers, pods).ready.first().map(|count| count.time));
    assert_eq!(starts, [None, Some(ago(800)), Some(ago(900)), Some(ago(900))]);
}

#[test]
fn pods_that_were_never_ready_and_are_left_out_shorten_only_a_jobs_count() {
    for (kind, start) in [("Deployment", 900), ("CronJob", 11)] {
        let answers = Answers::new(Store::in_memory().unwrap());
        let ended = (10..20).map(|n| pod_of(kind, &format!("ended-{n}"), PodState::NeverReady, n));
        for history in ended.chain([pod_of(kind, "live", PodState::Live, 900)]) {
            answers.store.save(&history, &history.outline(NOW)).unwrap();
        }
        assert_eq!(report_on(kind, &answers, 3).ready[0].time, ago(start), "{kind}");
    }
}

#[test]
fn the_ready_count_begins_no_earlier_than_the_hubs_store() {
    struct NewHub;
    impl Host for NewHub {
        fn store_since(&self) -> Option<Time> {
            Some(ago(10))
        }

        fn count_panic(&self) {}
    }
    let answers = Answers::new(Store::in_memory().unwrap()).with_host(Arc::new(NewHub));
    add(&answers.store, "live", PodState::Live, 900);
    assert_eq!(Vec::from_iter(report(&answers, 9).ready.iter().map(|count| count.time)), [ago(10)]);
}

#[test]
fn pods_that_two_threads_read_are_cut_in_the_same_order() {
    let answers = Answers::new(Store::in_memory().unwrap());
    (100..600).for_each(|n| add(&answers.store, &n.to_string(), PodState::Served, n));
    for (room, is_partial) in [(300, true), (500, false)] {
        assert_eq!(reported(&answers, room), ((100..100 + room).map(|n| n.to_string()).collect(), is_partial));
    }
}

#[derive(Default)]
struct Counts {
    histories: AtomicUsize,
    panics: AtomicUsize,
}

impl Host for Counts {
    fn history(&self, pod: StoredPod) -> PodHistory {
        self.histories.fetch_add(1, Relaxed);
        pod.history
    }

    fn count_panic(&self) {
        self.panics.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_panic_over_one_pod_is_counted_and_the_others_are_answered() {
    let counts = Arc::new(Counts::default());
    let mut answers = Answers::new(Store::in_memory().unwrap()).with_host(counts.clone());
    answers.derive = |history, now| {
        assert_ne!(history.uid().as_str(), "odd");
        history.timeline(now)
    };
    answers.sum_up = |members, now| {
        let report = workload::sum_up(members, now);
        assert!(report.pods.iter().all(|summary| summary.pod.name != "odd"));
        report
    };
    ["a", "odd", "z"].into_iter().for_each(|name| add(&answers.store, name, PodState::Live, 1));
    assert_eq!((answers.page(Query::default(), 9, NOW).unwrap().items.len(), counts.panics.load(Relaxed)), (2, 1));
    assert_eq!((reported(&answers, 9), counts.panics.load(Relaxed)), ((vec!["a".into(), "z".into()], true), 2));
}

#[test]
fn readers_at_once_share_one_reading_and_each_needs_the_right_to_it() {
    // With its one thread kept busy, the reading cannot begin before all have asked.
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
    let (open, gate) = std::sync::mpsc::channel();
    runtime.spawn_blocking(move || gate.recv());

    let (store, counts) = (Store::in_memory().unwrap(), Arc::new(Counts::default()));
    add(&store, "web-1", PodState::Live, 60);
    let api = Api::for_cluster(store.clone(), Clock::Fixed(NOW)).with_host(counts.clone());
    let ask = async |namespace: &'static str, query: &str| {
        let viewer = Viewer::new(move |_, asked| std::future::ready(Ok(asked.as_deref() == Some(namespace))));
        let request = Request::get(format!("/api/v1/workloads/shop/Deployment/web{query}")).body(Body::empty());
        let service = TowerToHyperService::new(api.clone().router().layer(Extension(viewer)));
        let response = service.call(request.unwrap()).await.unwrap();
        let (status, body) = (response.status().as_u16(), to_bytes(response.into_body(), usize::MAX).await.unwrap());
        (status, serde_json::from_slice::<WorkloadReport>(&body).ok().map(|report| (report.pods.len(), report.as_of)))
    };
    runtime.block_on(async {
        let opened = async {
            tokio::task::yield_now().await;
            open.send(()).unwrap();
        };
        let readers = join_all((0..30).map(|_| ask("shop", "")));
        let (readers, stranger, earlier, ()) = tokio::join!(readers, ask("bank", ""), ask("shop", "?until=5m"), opened);
        assert_eq!(readers, [(200, Some((1, NOW))); 30]);
        assert_eq!((stranger, earlier, counts.histories.load(Relaxed)), ((403, None), (200, Some((1, ago(5)))), 2));

        add(&store, "web-2", PodState::Live, 1);
        assert_eq!(ask("shop", "").await, (200, Some((2, NOW))));
    });
}
