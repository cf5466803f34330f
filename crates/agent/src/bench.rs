//! The core's rate, and a long life of the agent, both by replay.

use std::fs;
use std::hint::black_box;

use podvitals_analysis::Analyze;
use podvitals_analysis::Ledger;
use podvitals_cluster::PodUpdate;
use podvitals_model::{PodHistory, Span, Time, Timeline, recording};
use podvitals_store::{Limits, Store};
use serde_json::json;

use super::testing::{EPOCH, PodScript, TestAgent};
use podvitals_telemetry::otlp::Exporter;

/// Of this thread, so that a busy machine does not change a figure.
fn cpu_seconds() -> f64 {
    // The count is brought up to date when the thread leaves its CPU.
    std::thread::sleep(std::time::Duration::from_millis(1));
    let stat = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
}

#[test]
#[ignore = "a benchmark: cargo xtask bench"]
fn bench_replay() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/recordings")).unwrap().flatten();
    let files = files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|it| it == "jsonl"));
    let recordings: Vec<_> = files.map(|path| recording::read(&fs::read_to_string(path).unwrap()).unwrap()).collect();
    let pods: Vec<_> = recordings.iter().flat_map(|it| it.pods.iter().map(|pod| (pod, it.as_of))).collect();
    assert!(!pods.is_empty());
    let rate = |count: usize, derive: fn(&PodHistory, Time) -> Timeline| {
        let (began, mut histories) = (cpu_seconds(), Vec::new());
        for (pod, as_of) in pods.iter().cycle().take(count) {
            let mut history = PodHistory::new(pod.uid().clone());
            history.extend(pod.observations().iter().cloned());
            black_box(Ledger::default().advance(&derive(&history, *as_of)));
            histories.push(history);
        }
        histories.iter().map(|history| history.observations().len()).sum::<usize>() as f64 / (cpu_seconds() - began)
    };
    let best = |count, derive| (0..5).map(|_| rate(count, derive)).fold(0.0, f64::max);
    let [small, large] = [2_000, 20_000].map(|count| best(count, PodHistory::timeline));
    println!("analysis, over {} recorded pods: {:.2} million observations a second", pods.len(), small / 1e6);
    println!("  at 10 times the pods: {:.2} times that rate", large / small);
    println!("  without sentences, as the agent counts: {:.2} million", best(2_000, PodHistory::outline) / 1e6);
}

#[test]
#[ignore = "a benchmark: cargo xtask bench"]
fn bench_soak() {
    const POD_COUNT: usize = 100_000;
    const AT_ONCE: usize = 20;
    let directory = tempfile::tempdir().unwrap();
    // Small enough to be reached in the first fifth of the run.
    let store = Store::open(directory.path(), Limits { bytes: 64 << 20, ..Limits::AGENT }).unwrap();
    let mut agent = TestAgent::start(store, EPOCH, &[], Exporter::default());
    agent.deliver(PodUpdate::Listed([].into()));
    let mut samples = Vec::new();
    for first in (0..POD_COUNT).step_by(AT_ONCE) {
        let pod = |n: usize| {
            // Workloads come and go too.
            let owner =
                json!({"apiVersion": "v1", "kind": "StatefulSet", "name": format!("app{}", n / 50), "uid": "u"});
            let pod =
                PodScript::with(n, agent.now + Span::secs((n - first) as i64), json!({"ownerReferences": [owner]}));
            let pod = pod.start().serve(10);
            if n.is_multiple_of(10) { pod.run_out_of_memory().remove() } else { pod.stop() }
        };
        agent.play_all((first..first + AT_ONCE).map(pod).collect());
        if (first + AT_ONCE).is_multiple_of(POD_COUNT / 5) {
            let series = agent.series(&[]).len() as f64;
            let status = fs::read_to_string("/proc/self/status").unwrap();
            let kibibytes: f64 =
                status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
            let files = fs::read_dir(&directory).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
            let (memory, disk) = (kibibytes / 1024.0, files.sum::<u64>() as f64 / f64::from(1 << 20));
            println!("{:>7} lives: RssAnon {memory:.1} MiB, {series} series, {disk:.1} MiB on disk", first + AT_ONCE);
            samples.push([memory, series, disk]);
        }
    }
    println!("{:.2} ms of CPU for each life, with making it up", cpu_seconds() * 1000.0 / POD_COUNT as f64);
    let is_flat = samples[1].iter().zip(samples[4]).all(|(early, last)| last <= early * 1.1);
    assert!(is_flat, "something grew by over a tenth between 40,000 lives and 100,000");
}
