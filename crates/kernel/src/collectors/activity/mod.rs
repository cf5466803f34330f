//! What a container's threads and sockets are doing, at the start of a stop and as often as the agent asks.

mod sockets;
mod threads;
mod walk;

use podvitals_model::Span;
use podvitals_model::observation::{Activity, Pressure, Totals};
pub(crate) use walk::look;

use crate::clock::{MILLISECOND, span};
use crate::container::Container;

/// Over less than a few quota periods, CPU use says little.
const LEAST_WINDOW: u64 = 900 * MILLISECOND;

/// Remembers the sums that the next look is compared with.
#[derive(Default)]
pub(crate) struct Inspector {
    /// The earlier first.
    points: [Point; 2],
    inspected: u64,
}

#[derive(Clone, Copy, Default)]
struct Point {
    time: u64,
    cpu: Span,
    throttled: Span,
    stalls: Option<[u64; 3]>,
}

impl Inspector {
    pub(crate) fn new(container: &Container) -> Self {
        Self { points: [Point { time: container.since, ..Point::default() }; 2], inspected: container.since }
    }

    pub(crate) fn is_due(&self, now: u64, container: &Container) -> bool {
        // A tick can be a little early.
        let is_late = |interval: u64| now + 50 * MILLISECOND >= self.inspected + interval;
        container.is_watched(now) && container.inspection.is_some_and(is_late)
    }

    /// Takes the sums of a container that is not being looked at, for the first look to start from.
    pub(crate) fn note(&mut self, now: u64, totals: &Totals, container: &Container) {
        if container.inspection.is_none() || !container.is_watched(now) {
            self.push(Point { time: now, cpu: totals.cpu, throttled: totals.throttled, stalls: None });
        }
    }

    pub(crate) fn begin(&mut self, now: u64) {
        self.inspected = now;
    }

    /// Adds to a look what the container has used since the last.
    pub(crate) fn complete(&mut self, look: Activity, now: u64, totals: &Totals, container: &Container) -> Activity {
        let to = Point { time: now, cpu: totals.cpu, throttled: totals.throttled, stalls: container.cgroup.stalls() };
        let from = self.points[usize::from(now >= self.points[1].time + LEAST_WINDOW)];
        self.push(to);
        let pressure = from.stalls.zip(to.stalls).map(|(from, to)| {
            let [cpu, memory, io] = [0, 1, 2].map(|index| span(to[index].saturating_sub(from[index])));
            Pressure { cpu, memory, io }
        });
        let (cpu, throttled) = (to.cpu - from.cpu, to.throttled - from.throttled);
        Activity { window: span(now.saturating_sub(from.time)), cpu, throttled, pressure, ..look }
    }

    fn push(&mut self, point: Point) {
        if point.time >= self.points[1].time + LEAST_WINDOW {
            self.points = [self.points[1], point];
        }
    }
}
