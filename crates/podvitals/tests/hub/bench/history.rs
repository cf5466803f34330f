//! A hub with a week of history: its disk, and how long its answers take. The store is filled directly, to save hours.

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use podvitals_analysis::Analyze;
use podvitals_hub::testing::ApiServer;
use podvitals_model::{Fact, Observation, PodHistory, Severity, Span};
use podvitals_store::{Limits, Store};
use serde_json::Value;
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use super::pod::{Pod, WORKLOADS};
use super::script::Script;
use super::week::Week;
use super::{KEPT_WHOLE, STORE_BYTES, api_server, now, print_percentiles, size, timed};
use crate::process::Hub;

const LARGE_WORKLOAD: usize = 2000;
/// Pods that one transaction adds.
const AT_ONCE: usize = 1000;
const READERS: usize = 50;
/// Just within the hub's retention.
const SPAN: Span = Span::secs(7 * 86_400 - 7200);

/// Whose observations are stored.
#[derive(Clone, Copy, PartialEq)]
enum Kept {
    All,
    /// Searches and reports read no others, and packing them would take half an hour.
    Trouble,
}

#[tokio::test]
#[ignore = "a benchmark: cargo xtask bench history"]
async fn bench_history() {
    let (api, state, began) = (api_server().await, TempDir::new().unwrap(), now());
    let pods = size("PODVITALS_BENCH_PODS", 1_500_000);
    let large = move |place| Pod::of_workload(pods + place, *WORKLOADS, 0);
    let finished = |number| {
        let pod = Pod::new(number);
        served(
            Script::life_of(&pod)
                .play(&pod, began - SPAN * (1.0 - number as f64 / pods as f64) - Span::secs(600))
                .history(),
        )
    };
    let standing = |place| {
        let pod = large(place);
        served(Week::of(&pod).play(&pod, began).history())
    };
    println!("history, one pod in ten ending badly:");
    fill(state.path(), "week-old pods of one workload", 0..LARGE_WORKLOAD, Kept::All, standing);
    fill(state.path(), "first finished pods of each workload", 0..pods / 15, Kept::All, finished);
    fill(state.path(), "more finished pods", pods / 15..pods / 10, Kept::All, finished);
    with_hub(state.path(), &api, move |hub| ask_of_all(hub, pods / 10, pods / 10)).await;
    fill(state.path(), "pods, the healthy ones in the index alone,", pods / 10..pods, Kept::Trouble, finished);
    with_hub(state.path(), &api, move |hub| {
        ask_of_all(hub, pods, pods / 10);
        ask_of_workload(hub, &large(0));
    })
    .await;
}

/// With the Service that a hub would have noted.
fn served(mut history: PodHistory) -> PodHistory {
    let spec = history.spec().unwrap();
    let fact = Fact::Serves(vec![spec.workload.name.clone()]);
    history.insert(Observation::of_pod(spec.created, history.uid().clone(), fact));
    history
}

/// Adds pods as a hub leaves them in the end: indexed, packed, and reduced if they were healthy.
fn fill(state: &Path, what: &str, numbers: Range<usize>, kept: Kept, history: impl Fn(usize) -> PodHistory + Sync) {
    let store = Store::open(state, Limits { cache_bytes: 1 << 30, ..Limits::HUB }).unwrap();
    let (began, as_of, before, count) = (Instant::now(), now(), store.health().bytes, numbers.len());
    let derive = |number| {
        let mut history = history(number);
        let outline = history.outline(as_of);
        if kept == Kept::Trouble && outline.findings.iter().all(|finding| finding.severity == Severity::Info) {
            history.retain(|observation| matches!(observation.fact, Fact::Removed(_)));
        } else if outline.pod.removed.is_some_and(|removed| as_of - removed > KEPT_WHOLE) && outline.findings.is_empty()
        {
            // Here and not as it is packed, which saves storing what would go.
            history.reduce(as_of);
        }
        (history, outline)
    };
    let (next, packing) = (AtomicUsize::new(numbers.start), Mutex::new(()));
    let work = || {
        while let start = next.fetch_add(AT_ONCE, Relaxed)
            && start < numbers.end
        {
            let pods: Vec<_> = (start..numbers.end.min(start + AT_ONCE)).map(derive).collect();
            store.transaction(|writes| pods.iter().try_for_each(|(pod, outline)| writes.save(pod, outline))).unwrap();
            if let Ok(_alone) = packing.try_lock() {
                store.pack(as_of, |_| ()).unwrap();
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    store.pack(as_of, |_| ()).unwrap();
    let health = store.health();
    assert!(health.durable && health.pods_evicted == 0, "{health:?}");
    let (each, seconds) = ((health.bytes - before) / count as u64, began.elapsed().as_secs());
    println!("  added {count} {what} in {seconds} s: {each} bytes of disk for each");
}

/// Asks off the runtime's thread, which the stand-in for the API server needs.
async fn with_hub(state: &Path, api: &ApiServer, ask: impl FnOnce(&Hub) + Send + 'static) {
    let hub = Hub::start_on(state, api, 1024).await;
    spawn_blocking(move || {
        ask(&hub);
        println!("  peak RSS {:.0} MiB", hub.peak_mebibytes());
    })
    .await
    .unwrap();
}

/// Prints how long the first answer takes, and the median of the next three. Returns the answer.
fn ask(hub: &Hub, path: &str) -> Value {
    let (first, answer) = timed(hub, path);
    let mut later = [(); 3].map(|()| timed(hub, path).0);
    later.sort_by(f64::total_cmp);
    println!("  {path}: {first:.0} ms at first, then {:.0} ms", later[1]);
    serde_json::from_str(&answer).unwrap()
}

/// The first `whole` of the pods have all their observations.
fn ask_of_all(hub: &Hub, pods: usize, whole: usize) {
    println!("with {pods} finished pods, in {:.0} MiB:", hub.metric(STORE_BYTES) / f64::from(1 << 20));
    let count = |page: Value| page["items"].as_array().unwrap().len();
    // No name has the first's letters together. The second is made of words that many names have.
    for text in ["nothing", "checkout-api-gateway"] {
        assert_eq!(count(ask(hub, &format!("pods?search={text}"))), 0);
    }
    assert_eq!(count(ask(hub, &format!("pods?search={}", Pod::new(0).name))), 1);
    assert!(count(ask(hub, "pods?severity=warning")) > 0);
    let report = ask(hub, "report");
    assert!(report["workloads"] == pods.min(*WORKLOADS) + 1 && report["uncountedPods"] == 0, "{}", report["workloads"]);
    let answer = |_| timed(hub, &format!("pods/{}", Pod::new(fastrand::usize(..whole)).uid)).0;
    print_percentiles("a finished pod's answer", (0..500).map(answer).collect());
}

fn ask_of_workload(hub: &Hub, Pod { namespace, workload, .. }: &Pod) {
    let path = format!("workloads/{namespace}/Deployment/{workload}");
    let answer = ask(hub, &path);
    println!(
        "    {} of its {LARGE_WORKLOAD} pods; partial: {}",
        answer["pods"].as_array().unwrap().len(),
        answer["partial"]
    );
    let (began, path) = (Instant::now(), format!("/api/v1/{path}"));
    let refused = thread::scope(|scope| {
        let readers = [(); READERS].map(|()| scope.spawn(|| hub.get(&path).0));
        readers.into_iter().map(|reader| reader.join().unwrap()).filter(|status| *status != 200).count()
    });
    println!("    {READERS} readers at once: {refused} refused, the last done in {} ms", began.elapsed().as_millis());
}
