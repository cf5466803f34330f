//! Whose limit an OOM kill enforced, from cgroup files: the one whose count of OOMs has risen.

use std::iter;

use podvitals_model::observation::OomScope;

use super::files::OomCounts;
use crate::cgroup::Cgroup;
use crate::clock::SECOND;
use crate::container::Container;

/// Kills this close together, with no new OOM between, are one group's.
const GROUP: u64 = SECOND;

pub(super) type Verdict = (OomScope, Option<u64>);

pub(super) struct Limits {
    /// The last two readings. The older is compared with: a count rises some time before its kill.
    readings: [Reading; 2],
    latest: Option<(u64, Verdict)>,
}

#[derive(Clone, Copy, Default)]
struct Reading {
    own: Option<OomCounts>,
    own_limit: Option<u64>,
    pod: Option<OomCounts>,
    above: u64,
}

impl Limits {
    pub(super) fn new(container: &Container) -> Self {
        let mut reading = Reading::of(container);
        if container.is_new {
            reading.own = Some(OomCounts::default());
        }
        Self { readings: [reading; 2], latest: None }
    }

    /// Forgets OOMs that killed elsewhere, and keeps the limit for when the cgroup is gone.
    pub(super) fn refresh(&mut self, container: &Container) {
        let reading = Reading::of(container);
        if reading.own.is_some() {
            self.readings = [self.readings[1], reading];
        }
    }

    pub(super) fn explain(&mut self, time: u64, container: &Container) -> Verdict {
        let (before, mut now) = (self.readings[0], Reading::of(container));
        let rose =
            |pick: fn(&Reading) -> Option<u64>| pick(&before).zip(pick(&now)).is_some_and(|(old, new)| new > old);
        let own_limit = now.own_limit.or(self.readings[1].own_limit);
        let verdict = if rose(|reading| Some(reading.own?.here)) {
            (OomScope::Container, own_limit)
        } else if rose(|reading| Some(reading.own?.within)) {
            (OomScope::Nested, None)
        } else if rose(|reading| Some(reading.pod?.here)) {
            (OomScope::Pod, container.pod().and_then(|pod| pod.memory_limit()))
        } else if now.own.is_none() && rose(|reading| Some(reading.pod?.within)) {
            (OomScope::Container, own_limit)
        } else if now.above > before.above {
            (OomScope::Parent, None)
        } else if let Some((_, verdict)) = self.latest.filter(|(latest, _)| time < latest + GROUP) {
            verdict
        } else if now.own.is_some() && now.pod.is_some() && self.latest.is_none() {
            (OomScope::Node, None)
        } else {
            // An earlier reading may have taken in this kill's OOM, or the counts are gone or were never kept.
            (OomScope::Unknown, None)
        };
        now.own_limit = own_limit;
        (self.readings, self.latest) = ([now; 2], Some((time, verdict)));
        verdict
    }
}

impl Reading {
    fn of(container: &Container) -> Self {
        let inner = container.inner.as_ref().and_then(Cgroup::oom_counts).map_or(0, |inner| inner.here);
        let above = iter::successors(container.pod().as_ref().unwrap_or(&container.cgroup).parent(), Cgroup::parent);
        Self {
            own: container.cgroup.oom_counts().map(|own| OomCounts { here: own.here + inner, ..own }),
            own_limit: container.limited().memory_limit(),
            pod: container.pod().and_then(|pod| pod.oom_counts()),
            above: above.filter_map(|cgroup| cgroup.oom_counts()).map(|counts| counts.here).sum(),
        }
    }
}
