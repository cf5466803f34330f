//! When the flight recorder's hooks are attached, and whose threads are looked at.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use podvitals_abi::MAX_RECORDERS;

use crate::attention::Attention;
use crate::clock::SECOND;
use crate::context::Context;
use crate::followed::Followed;

/// The hooks stay for this long after the last container has needed them, since each change patches the kernel's code.
const LINGER: u64 = 10 * SECOND;
/// No inspection begins after this much of a tick has gone to them. The rest have the next tick.
const INSPECTION_TIME: Duration = Duration::from_millis(50);

type Containers = BTreeMap<u64, Box<Followed>>;

#[derive(Default)]
pub(crate) struct Arming {
    pub(crate) attention: Attention,
    /// When a container last needed the hooks.
    needed: u64,
    /// The container that was last looked at.
    inspected: u64,
}

impl Arming {
    /// For what cannot wait for a tick: a container that is about to start, or whose connection has failed.
    pub(crate) fn arm(&mut self, now: u64, context: &mut Context) {
        self.needed = self.needed.max(now);
        context.tracer.iter_mut().for_each(|tracer| tracer.arm());
    }

    pub(crate) fn tick(&mut self, now: u64, containers: &mut Containers, context: &mut Context) {
        let wanted = self.attention.take();
        for container in containers.values_mut().map(|followed| &mut followed.container).filter(|_| !wanted.is_empty())
        {
            wanted.get(&container.owner.container).into_iter().for_each(|interest| container.watch(now, *interest));
        }
        if containers.values().any(|followed| followed.container.is_watched(now)) {
            self.arm(now, context);
            self.inspect(now, containers, context);
        } else if now >= self.needed + LINGER {
            context.tracer.iter_mut().for_each(|tracer| tracer.disarm());
        }
    }

    /// Takes the containers in turn, from the one after the last.
    fn inspect(&mut self, now: u64, containers: &mut Containers, context: &mut Context) {
        let due = containers.iter().filter(|(_, followed)| followed.is_due_for_inspection(now));
        let (began, mut due) = (Instant::now(), due.map(|(id, _)| *id).collect::<Vec<_>>());
        due.sort_by_key(|id| *id <= self.inspected);
        for id in due.into_iter().take_while(|_| began.elapsed() < INSPECTION_TIME) {
            containers.get_mut(&id).into_iter().for_each(|followed| followed.inspect(now, context));
            self.inspected = id;
        }
    }
}

/// On a node with more containers than recorders, those that are not watched give theirs up for a new one.
pub(crate) fn make_room(now: u64, containers: &Containers, context: &mut Context) {
    if let Some(tracer) = context.tracer.as_mut().filter(|_| containers.len() >= MAX_RECORDERS as usize) {
        let calm = containers.iter().filter(|(_, followed)| !followed.container.is_watched(now));
        calm.for_each(|(id, _)| tracer.drop_recorder(*id));
    }
}
