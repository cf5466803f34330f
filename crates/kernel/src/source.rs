//! The source's loop.

use std::future::pending;

use podvitals_model::Observation;
use strum::IntoEnumIterator;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep_until};

use crate::cgroup::{Tree, Version};
use crate::clock::Clock;
use crate::probe::{Hook, Probe, Records};
use crate::tracker::{Context, Tracker};
use crate::{Config, Error, Health, ProbeMode};

/// How many records are taken between sends, and so between chances for the rest of the agent to run.
const BATCH: usize = 256;
/// A container is at least below its pod and below all pods, unless kubelet and the runtime disagree on the driver.
const USUAL_LEVEL: u32 = 3;

/// Observes the node's containers.
pub struct Source {
    tracker: Tracker,
    records: Option<Records>,
}

impl Source {
    /// Loads the probe and adopts the containers that exist. It blocks meanwhile, and needs no runtime.
    ///
    /// If the probe does not load, the source runs on cgroup files, and [`Health::probe_error`] says why.
    pub fn start(config: Config) -> Result<Self, Error> {
        let tree = Tree::open(&config.cgroup_root)?;
        let shallowest_level = tree.scan().iter().map(|found| found.cgroup.level()).fold(USUAL_LEVEL, u32::min);
        let (probe, records, probe_error) = match Probe::load(&config, tree.version(), shallowest_level) {
            Ok((probe, records)) => (Some(probe), Some(records), None),
            Err(error) if config.probe == ProbeMode::Required => return Err(error.into()),
            Err(error) => (None, None, Some(error)),
        };
        let is_attached = |hook| probe.as_ref().is_some_and(|probe| probe.has(hook));
        let hooks = Hook::iter().map(|hook| hook.status(is_attached(hook), tree.version() == Version::V2));
        let health = Health::new(hooks.collect(), probe_error);
        let context = Context { config, probe, clock: Clock::new(), health, observations: Vec::new() };
        Ok(Self { tracker: Tracker::new(tree, context), records })
    }

    /// A handle for metrics.
    pub fn health(&self) -> Health {
        self.tracker.context.health.clone()
    }

    /// Sends observations until the receiver is dropped. Dropping the future, which is `Send`, unloads the probe.
    ///
    /// While the channel is full, records wait in the ring buffer. What does not fit there becomes a gap.
    pub async fn run(self, observations: Sender<Observation>) -> Result<(), Error> {
        let Self { mut tracker, records } = self;
        let mut records = records.map(register).transpose()?;
        let (mut ticked, mut is_caught_up) = (Instant::now(), false);
        loop {
            for observation in std::mem::take(&mut tracker.context.observations) {
                if observations.send(observation).await.is_err() {
                    return Ok(());
                }
            }
            let next_tick = ticked + tracker.tick_interval();
            if is_caught_up && !tracker.has_vanished() {
                tokio::select! {
                    ready = readable(records.as_ref()) => ready?,
                    () = sleep_until(next_tick) => {}
                    () = observations.closed() => return Ok(()),
                }
            } else {
                tokio::task::yield_now().await;
            }
            is_caught_up = records.as_mut().is_none_or(|records| drain(records.get_mut(), &mut tracker));
            if is_caught_up {
                tracker.release_vanished();
            }
            if Instant::now() >= next_tick {
                tracker.tick(is_caught_up);
                ticked = Instant::now();
            }
        }
    }
}

#[expect(unsafe_code, reason = "tokio cannot check who owns a descriptor")]
fn register(records: Records) -> Result<AsyncFd<Records>, Error> {
    // SAFETY: the ring buffer owns its descriptor and never changes it.
    unsafe { AsyncFd::register_with_interest(records, Interest::READABLE) }.map_err(|error| Error::Wait(error.into()))
}

/// Waits for word of new records. The kernel gives no more until all of them have been taken.
async fn readable(records: Option<&AsyncFd<Records>>) -> Result<(), Error> {
    let Some(records) = records else { return pending().await };
    records.readable().await.map_err(Error::Wait)?.clear_ready();
    Ok(())
}

/// Takes a batch of records, and returns whether that was all of them.
fn drain(records: &mut Records, tracker: &mut Tracker) -> bool {
    tracker.context.clock.now();
    for _ in 0..BATCH {
        let Some(record) = records.next() else { return true };
        tracker.on_record(&record);
    }
    false
}
