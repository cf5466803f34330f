//! The agent without its sources and listeners, on a clock that a test moves.

#![allow(clippy::unwrap_used, reason = "only tests use it")]

mod script;

use std::io::{Read, Seek};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use clap::{Args, FromArgMatches};
use podvitals_analysis::Analyze;
use podvitals_cluster::PodUpdate;
use podvitals_kernel::Attention;
use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{PodUid, Span, Time, Timeline};
use podvitals_store::Store;
use serde_json::Value;

use super::input::Input;
use super::last_words::Logs;
use super::recorder::Recorder;
use super::report::Reporter;
use super::tracker::Tracker;
use podvitals_telemetry::metrics::{Metrics, Options, Role};
use podvitals_telemetry::otlp::Exporter;
pub use script::PodScript;

/// The start of 2026.
pub const EPOCH: Time = Time::from_nanos(1_767_225_600_000_000_000);

/// An agent that a test drives.
pub struct TestAgent {
    /// Its /var/log/pods.
    pub pod_logs: tempfile::TempDir,
    /// What it asks of the kernel source.
    pub attention: Attention,
    /// Its store.
    pub store: Store,
    /// Its metrics.
    pub metrics: Metrics,
    /// The time on its clock.
    pub now: Time,
    pub(super) tracker: Tracker,
    due: Time,
    uptime: Arc<AtomicU64>,
    log: std::fs::File,
}

/// The options that these flags give.
pub fn metric_options(flags: &[&str]) -> Options {
    let command = Options::augment_args(clap::Command::new("test").no_binary_name(true));
    Options::from_arg_matches(&command.get_matches_from(flags)).unwrap()
}

impl TestAgent {
    /// An agent with these flags for metrics, on an empty node.
    pub fn new(flags: &[&str]) -> Self {
        let mut agent = Self::start(Store::in_memory().unwrap(), EPOCH, flags, Exporter::default());
        agent.deliver(PodUpdate::Listed([].into()));
        agent
    }

    /// An agent that has had no list yet. It excludes the namespace `private`.
    pub fn start(store: Store, now: Time, flags: &[&str], exporter: Exporter) -> Self {
        let (uptime, log) = (Arc::new(AtomicU64::new(0)), tempfile::tempfile().unwrap());
        let clock = uptime.clone();
        let metrics =
            Metrics::with_clock(Role::Agent, metric_options(flags), move || Duration::from_nanos(clock.load(Relaxed)));
        let reporter = Reporter { metrics: metrics.clone(), exporter, log: Box::new(log.try_clone().unwrap()) };
        let pod_logs = tempfile::tempdir().unwrap();
        let attention = Attention::default();
        let recorder = Recorder::new(attention.clone(), Logs::at(pod_logs.path()), now);
        let tracker = Tracker::new(store.clone(), reporter, vec!["private".into()], now, recorder);
        Self { attention, store, metrics, now, tracker, due: now, uptime, log, pod_logs }
    }

    /// Plays what is left of the script, up to its last step.
    pub fn play(&mut self, pod: PodScript) -> PodScript {
        self.play_all(vec![pod]).remove(0)
    }

    /// Plays scripts side by side.
    pub fn play_all(&mut self, mut pods: Vec<PodScript>) -> Vec<PodScript> {
        let mut inputs: Vec<_> = pods.iter_mut().flat_map(|pod| std::mem::take(&mut pod.inputs)).collect();
        inputs.sort_by_key(|(time, _)| *time);
        for (time, input) in inputs {
            self.run_until(time);
            self.tracker.receive(input, self.now);
            self.due = self.now;
        }
        self.wait(0);
        pods
    }

    /// Delivers a message from the watch.
    pub fn deliver(&mut self, update: PodUpdate) {
        self.tracker.receive(Input::Watch(update), self.now);
        self.wait(0);
    }

    /// Lets time pass.
    pub fn wait(&mut self, seconds: i64) {
        self.due = self.tracker.advance(self.now);
        self.run_until(self.now + Span::secs(seconds));
    }

    /// Steps its clock back.
    pub fn step_back(&mut self, by: Span) {
        self.tracker.step_back(Gap { back: true, ..Gap::new(self.now - by, Some(self.now), GapReason::ClockStepped) });
        self.now = self.now - by;
        self.wait(0);
    }

    /// Wakes the tracker only when it asked to be, as the loop does.
    fn run_until(&mut self, end: Time) {
        while self.now < end {
            if self.due <= self.now {
                self.due = self.tracker.advance(self.now);
                assert!(self.due > self.now, "the loop would spin");
            }
            let next = self.due.min(end);
            self.uptime.fetch_add((next - self.now).as_nanos().unsigned_abs(), Relaxed);
            self.now = next;
        }
    }

    /// The answer that the API would give.
    pub fn stored(&self, uid: &PodUid) -> Option<Timeline> {
        Some(self.store.load(uid).unwrap()?.timeline(self.now))
    }

    /// The values of the series whose name and labels hold all of `parts`.
    pub fn series(&self, parts: &[&str]) -> Vec<f64> {
        let text = self.metrics.render();
        let lines = text.lines().filter(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
        lines.map(|line| line.rsplit_once(' ').unwrap().1.parse().unwrap()).collect()
    }

    /// The sum of [`Self::series`].
    pub fn sum(&self, parts: &[&str]) -> f64 {
        self.series(parts).iter().sum()
    }

    /// The findings that it has logged.
    pub fn log(&mut self) -> Vec<Value> {
        let mut text = String::new();
        self.log.rewind().and_then(|()| self.log.read_to_string(&mut text)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
