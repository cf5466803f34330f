//! A container's last failed calls, read from its recorder when a stage ends and now and then while it is watched.

mod failure;

use podvitals_abi::{Hook, Recorder};
use podvitals_model::Fact;
use podvitals_model::observation::{Call, FailedCalls};

use super::collect::{Collect, Tick};
use crate::cgroup::value;
use crate::clock::SECOND;
use crate::container::Container;
use crate::context::Context;

const INTERVAL: u64 = 5 * SECOND;

#[derive(Default)]
pub(super) struct Calls {
    /// When the recorder was last read.
    read: u64,
    /// The time of its latest failure then, and how many stood.
    reported: (u64, usize),
}

impl Calls {
    fn report(&mut self, time: u64, recorder: Option<&Recorder>, container: &Container, context: &mut Context) {
        let since = context.tracer.as_ref().and_then(|tracer| tracer.armed_since());
        let calls = recorder.iter().flat_map(|recorder| {
            failure::standing(recorder).filter_map(|it| failure::describe(it, recorder, since, time, &context.clock))
        });
        let mut calls: Vec<_> = calls.collect();
        calls.sort_by_key(|call| call.last);
        let since = since.map(|since| context.clock.wall(since.max(container.since)));
        let pid_limit = calls.iter().any(|call| call.call == Call::Fork);
        let pid_limit = pid_limit.then(|| reached_pid_limit(container)).flatten();
        container.emit(time, Fact::FailedCalls(FailedCalls { since, calls, pid_limit }.into()), context);
    }
}

impl Collect for Calls {
    fn tick(&mut self, Tick { now, .. }: Tick, container: &mut Container, context: &mut Context) {
        // One more reading follows the watch's end.
        if container.has_ended
            || self.read >= container.watched_until
            || now < self.read.max(container.since) + INTERVAL
        {
            return;
        }
        self.read = now;
        let Some(recorder) = context.tracer.as_ref().and_then(|tracer| tracer.recorder(container.id)) else { return };
        let latest = recorder.failures.iter().map(|failure| failure.last).max().unwrap_or(0);
        let state = (latest, failure::standing(&recorder).count());
        if std::mem::replace(&mut self.reported, state) != state {
            self.report(now, Some(&recorder), container, context);
        }
    }

    fn flush(&mut self, now: u64, container: &Container, context: &mut Context) {
        if !container.has_ended && context.has(Hook::Calls) {
            let recorder = context.tracer.as_ref().and_then(|tracer| tracer.recorder(container.id));
            self.report(now, recorder.as_ref(), container, context);
        }
    }
}

/// The least limit of the container and its pod, if either has counted a refusal. Which one counts it varies by kernel.
fn reached_pid_limit(container: &Container) -> Option<u64> {
    let cgroups = || [Some(container.limited().clone()), container.pod()].into_iter().flatten();
    let was_reached =
        cgroups().any(|cgroup| cgroup.read("pids", "pids.events").and_then(|text| value(&text, "max")) > Some(0));
    cgroups().filter_map(|cgroup| cgroup.number("pids", "pids.max")).min().filter(|_| was_reached)
}
