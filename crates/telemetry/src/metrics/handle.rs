//! The metrics of one process.

use std::collections::HashMap;
use std::fs;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use podvitals_model::PodUid;
use podvitals_store::Store;

use super::catalog::Metric;
use super::exposition;
use super::registry::{Key, Registry, Subject};
use super::scrapers::Scrapers;

/// The flags that shape metrics.
#[derive(Clone, clap::Args)]
#[group(id = "metrics")]
#[command(next_help_heading = "Metrics")]
pub struct Options {
    /// Add a `pod` label, which makes new series for every pod
    #[arg(long)]
    pub(super) pod_label: bool,
    /// Give histograms the workload labels too, at up to 16 series for each stage of each container
    #[arg(long)]
    pub(super) histogram_workload_labels: bool,
    /// The most series about pods; further ones are folded into overflow series
    #[arg(long, default_value_t = 10_000, value_name = "COUNT")]
    max_series: usize,
    /// How often Prometheus scrapes. A new counter shows 0 until it has been scraped, for at most twice this long
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = podvitals_model::units::duration)]
    scrape_interval: Duration,
}

/// Which process counts. They count different things, so that a sum over both has nothing twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An agent.
    Agent,
    /// The hub.
    Hub,
}

/// A handle on the metrics of the process. Clones share them.
#[derive(Clone)]
pub struct Metrics(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) role: Role,
    pub(super) options: Options,
    /// The time since the start, on a clock that is never stepped.
    uptime: Box<dyn Fn() -> Duration + Send + Sync>,
    state: Mutex<State>,
}

pub(super) struct State {
    pub(super) registry: Registry,
    pub(super) shares: HashMap<PodUid, Box<[Share]>>,
    scrapers: Scrapers,
}

impl Metrics {
    /// With no series but the build's.
    pub fn new(role: Role, options: Options) -> Self {
        let started = Instant::now();
        Self::with_clock(role, options, move || started.elapsed())
    }

    /// The same, on a clock that a test moves.
    pub fn with_clock(role: Role, options: Options, uptime: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        let registry = Registry::new(options.scrape_interval, options.max_series);
        let state = Mutex::new(State { registry, shares: HashMap::new(), scrapers: Scrapers::default() });
        let metrics = Self(Arc::new(Shared { role, options, uptime: Box::new(uptime), state }));
        let role = if role == Role::Hub { "hub" } else { "agent" };
        metrics.set(Metric::BuildInfo, &[env!("CARGO_PKG_VERSION"), role], 1.0);
        metrics
    }

    /// Sets a metric of podvitals itself. Set each counter to 0 at the start, so that its first event shows.
    pub fn set(&self, metric: Metric, labels: &[&'static str], value: f64) {
        let (mut state, now) = self.lock();
        state.registry.series_mut(Subject::default(), Key::new(metric, labels), now).value = value;
    }

    /// Adds to a counter of podvitals itself.
    pub fn add(&self, metric: Metric, labels: &[&'static str], amount: usize) {
        let (mut state, now) = self.lock();
        state.registry.series_mut(Subject::default(), Key::new(metric, labels), now).value += amount as f64;
    }

    /// Copies the store's condition, and drops expired series. Call it every few seconds.
    pub fn maintain(&self, store: &Store) -> podvitals_store::Health {
        let health = store.health();
        self.set(Metric::StoreBytes, &[], health.bytes as f64);
        self.set(Metric::StoreDurable, &[], health.durable.into());
        self.set(Metric::StoreFaults, &[], health.faults as f64);
        self.set(Metric::StoreEvictions, &[], health.pods_evicted as f64);
        let (mut state, now) = self.lock();
        state.registry.expire(now);
        health
    }

    /// The answer to a scrape. `scraper` is whatever tells this one from the others.
    pub fn scrape(&self, scraper: impl Hash) -> String {
        let last_scrape = {
            let (mut state, now) = self.lock();
            let longest_hold = state.registry.longest_hold();
            state.scrapers.note(scraper, now, longest_hold)
        };
        self.encode(last_scrape)
    }

    /// What a first scrape gets.
    pub fn render(&self) -> String {
        self.encode(None)
    }

    fn encode(&self, last_scrape: Option<Duration>) -> String {
        let (series, overflowed) = {
            let registry = &self.lock().0.registry;
            (registry.series, registry.overflowed)
        };
        self.set(Metric::Series, &[], series as f64);
        self.set(Metric::SeriesOverflow, &[], overflowed as f64);
        if let Some((cpu_seconds, resident_bytes)) = process_usage() {
            self.set(Metric::ProcessCpu, &[], cpu_seconds);
            self.set(Metric::ProcessMemory, &[], resident_bytes);
        }
        let (state, now) = self.lock();
        exposition::encode(&state.registry, now, last_scrape)
    }

    pub(super) fn lock(&self) -> (MutexGuard<'_, State>, Duration) {
        (self.0.state.lock().unwrap_or_else(PoisonError::into_inner), (self.0.uptime)())
    }
}

/// CPU seconds and resident bytes.
fn process_usage() -> Option<(f64, f64)> {
    /// `USER_HZ`, which is the same on every architecture that podvitals runs on.
    const TICKS_PER_SECOND: f64 = 100.0;

    let (stat, status) = (fs::read_to_string("/proc/self/stat").ok()?, fs::read_to_string("/proc/self/status").ok()?);
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let ticks: f64 = user_and_system.filter_map(|ticks| ticks.parse::<f64>().ok()).sum();
    let kibibytes: f64 = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    Some((ticks / TICKS_PER_SECOND, kibibytes * 1024.0))
}

/// A gauge that one pod adds 1 to.
pub(super) struct Share {
    pub(super) wanted: (Subject, Key),
    /// Where the 1 went instead, if it overflowed.
    pub(super) folded: Option<Box<(Subject, Key)>>,
}
