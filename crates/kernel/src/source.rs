//! The source's thread and its loop.

use std::future::pending;
use std::thread::{self, JoinHandle};
use std::time::Instant;
use std::{io, mem};

use podvitals_abi::Hook;
use podvitals_model::Observation;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::mpsc::Sender;
use tokio::sync::oneshot;

use crate::cgroup::Tree;
use crate::clock::Clock;
use crate::context::Context;
use crate::coverage;
use crate::outbox::Outbox;
use crate::tracer::{Records, Tracer};
use crate::tracker::Tracker;
use crate::{Alarm, Attention, Config, Error, Health, ProbeMode};

/// How many records are taken between sends.
const BATCH: usize = 256;
/// A container is at least below its pod and below all pods, unless kubelet and the runtime disagree on the driver.
const USUAL_LEVEL: u32 = 3;

/// Observes the node's containers.
pub struct Source {
    tracker: Tracker,
    records: Option<Records>,
}

impl Source {
    /// Loads the eBPF programs and adopts the containers that exist. It blocks meanwhile, and needs no runtime.
    ///
    /// If they do not load, the source runs on cgroup files, and [`Health::probe_error`] says why.
    pub fn start(config: Config) -> Result<Self, Error> {
        let tree = Tree::open(&config.cgroup_root)?;
        let shallowest_level = tree.scan().iter().map(|found| found.cgroup.level()).fold(USUAL_LEVEL, u32::min);
        let (tracer, records, probe_error) = match Tracer::load(&config, tree.version(), shallowest_level) {
            Ok((tracer, records)) => (Some(tracer), Some(records), None),
            Err(error) if config.probe == ProbeMode::Required => return Err(error.into()),
            Err(error) => (None, None, Some(error)),
        };
        let hooks = tracer.as_ref().map(Tracer::attached).unwrap_or_default().to_vec();
        let statuses = Hook::ALL.iter().map(|hook| coverage::status(*hook, &hooks, tree.version()));
        let health = Health::new(statuses.collect(), probe_error);
        let context = Context { config, tracer, hooks, clock: Clock::new(), health, observations: Vec::new() };
        Ok(Self { tracker: Tracker::new(tree, context), records })
    }

    /// A handle for metrics.
    pub fn health(&self) -> Health {
        self.tracker.context.health.clone()
    }

    /// A handle for asking that containers be watched.
    pub fn attention(&self) -> Attention {
        self.tracker.arming.attention.clone()
    }

    /// A handle for the steps back of the wall clock, which the times of its observations do not follow.
    pub fn clock(&self) -> Clock {
        self.tracker.context.clock.clone()
    }

    /// Sends observations until the receiver is dropped. Dropping the future, which is `Send`, unloads the programs.
    ///
    /// The work is done on a thread of its own, which goes on while the caller's is held up. What the channel has no
    /// room for waits in a queue, and then in the ring buffer. What does not fit there is counted, and becomes a gap.
    pub async fn run<M: From<Observation> + Send + 'static>(self, observations: Sender<M>) -> Result<(), Error> {
        let (mut report, outcome) = oneshot::channel();
        let work = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
            let result = runtime
                .map_err(Error::Thread)
                .and_then(|runtime| runtime.block_on(self.follow(Outbox::new(observations), report.closed())));
            report.send(result).ok();
        };
        let thread = thread::Builder::new().name("kernel".into()).spawn(work).map_err(Error::Thread)?;
        let mut worker = Worker { outcome, thread: Some(thread) };
        (&mut worker.outcome).await.map_err(|_| Error::Thread(io::Error::other("it panicked")))?
    }

    async fn follow<M: From<Observation>>(
        self,
        mut outbox: Outbox<M>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let Self { mut tracker, records } = self;
        let mut records = records.map(register).transpose()?;
        let mut alarm = Alarm::new().map_err(Error::Wait)?;
        let (mut ticked, mut is_caught_up, sender) = (Instant::now(), false, outbox.sender.clone());
        let stop = async {
            tokio::select! {
                () = stop => {}
                () = sender.closed() => {}
            }
        };
        tokio::pin!(stop);
        loop {
            let now = Instant::now();
            outbox.send(mem::take(&mut tracker.context.observations), now);
            let next_tick = ticked + tracker.tick_interval();
            let is_early = !outbox.is_empty() && now < outbox.next_turn;
            let has_room = !outbox.is_full();
            let has_work = has_room && (!is_caught_up || tracker.has_vanished());
            let deadline = if is_early { outbox.next_turn } else { next_tick };
            tokio::select! {
                biased;
                () = &mut stop => return Ok(()),
                () = tokio::task::yield_now(), if has_work => {}
                ready = readable(records.as_ref()), if has_room => ready?,
                rung = alarm.sleep_until(deadline), if has_room || is_early => rung.map_err(Error::Wait)?,
                _ = sender.reserve(), if !outbox.is_empty() && !is_early => {}
            }
            if !has_room {
                is_caught_up = false;
                continue;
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

/// The source's thread, which is stopped and waited for when this is dropped.
struct Worker {
    outcome: oneshot::Receiver<Result<(), Error>>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.outcome.close();
        self.thread.take().map(JoinHandle::join);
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
