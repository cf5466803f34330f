//! Leaks, spikes and limits that are too low, in words.

use podvitals_model::observation::{ContainerKind, ContainerSpec, OomScope, PodSpec};
use podvitals_model::timeline::Finding;
use podvitals_model::units;
use serde_json::json;

use crate::causes::memory::{Leak, NoRoomForFiles, Spike, WrongUnit, rate};
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::Bytes;

const MIB: u64 = 1 << 20;
const JVM: &str = " A JVM also grows until its heap is full: keep -Xmx or -XX:MaxRAMPercentage to about three quarters \
     of the limit.";

impl Evidence for Leak<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { run, from, to, is_jvm } = *self;
        let units = [("a second", 1.0), ("a minute", 60.0), ("an hour", 3600.0), ("a day", 86_400.0)];
        let rates = units.map(|(unit, seconds)| (unit, (rate(from, to) * seconds) as u64));
        // The first in which rounding to whole mebibytes says enough.
        let (unit, bytes) = rates.into_iter().find(|(_, bytes)| *bytes >= 4 * MIB).unwrap_or(rates[3]);
        Explanation::new(format!("its memory grew steadily, by about {} {unit} for {}", Bytes(bytes), to.0 - from.0))
            .at(from.0, format!("{} in use, from which it rose to {}", Bytes(from.1), Bytes(to.1)))
            .fix(format!(
                "Look for a leak or an unbounded cache in {}, as with a heap profile. Unless it was still loading data \
                 of a fixed size, a higher limit only delays the OOM kill.{}",
                run.spec.name,
                if is_jvm { JVM } else { "" }
            ))
    }
}

impl Evidence for Spike<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { run, from, to, scope, is_jvm } = *self;
        let (name, jvm) = (&run.spec.name, if is_jvm { JVM } else { "" });
        let (summary, otherwise) = match from {
            Some((time, bytes)) => (
                format!("its memory jumped from {} to {} within {}", Bytes(bytes), Bytes(to.1), to.0 - time),
                "find the request or job that takes so much at once",
            ),
            None => (
                format!("its memory jumped to {} within {} of its start", Bytes(to.1), to.0 - run.start),
                "have it load less as it starts",
            ),
        };
        let fix = |field: &str| Explanation::new(summary).fix(format!("Raise {field}, or {otherwise}.{jvm}"));
        match scope {
            OomScope::Container => fix(&format!("resources.limits.memory of {name}")).double_memory(pod.spec, run.spec),
            OomScope::Pod if pod.spec.resources.memory_limit.is_some() => fix("the pod's spec.resources.limits.memory"),
            OomScope::Node | OomScope::Parent => fix(&format!("resources.requests.memory of {name} to its peak")),
            OomScope::Pod | OomScope::Nested | OomScope::Unknown => fix(&format!("resources.limits.memory of {name}")),
        }
    }
}

impl Evidence for NoRoomForFiles<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { container, limit, unreclaimable } = *self;
        let room = Bytes(limit.saturating_sub(unreclaimable));
        Explanation::new(format!("its {} memory limit leaves only {room} for the files that it uses", Bytes(limit)))
            .fix(format!(
                "Raise resources.limits.memory of {}, or shrink its heap. The page cache counts against the limit too.",
                container.name
            ))
            .double_memory(pod.spec, container)
    }
}

impl Evidence for WrongUnit<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Some(&(first, number)) = self.0.first() else { return Explanation::default() };
        let corrected = |(container, number): &(&ContainerSpec, u64)| {
            let (limit, request) = (format!("{number}Mi"), container.resources.memory_request);
            let mut resources = json!({"limits": {"memory": limit}});
            // A request can be no larger than the limit, so it has the same mistake.
            if request.is_some() {
                resources["requests"] = json!({"memory": limit});
            }
            json!({"name": container.name, "resources": resources})
        };
        let explanation = Explanation::new(format!(
            "the memory limit of {} is {number}m, and `m` is thousandths of a byte",
            first.name
        ))
        .fix(format!("Write {number}Mi in resources.limits.memory, and mind the unit of the request too."));
        [("containers", true), ("initContainers", false)].into_iter().fold(
            explanation,
            |explanation, (list, is_app)| {
                let of_list = self.0.iter().filter(|(container, _)| (container.kind == ContainerKind::App) == is_app);
                let entries: Vec<_> = of_list.map(corrected).collect();
                if entries.is_empty() { explanation } else { explanation.patch_pod(json!({list: entries})) }
            },
        )
    }
}

impl Explanation {
    /// A request that equals the limit stays equal, so that the QoS class stays too.
    fn double_memory(self, pod: &PodSpec, container: &ContainerSpec) -> Self {
        let doubled = container.resources.memory_limit.map(|limit| limit.saturating_mul(2));
        let fits_pod = |limit: &u64| pod.resources.memory_limit.is_none_or(|of_pod| *limit <= of_pod);
        let Some(limit) = doubled.filter(fits_pod).map(units::quantity) else { return self };
        let mut resources = json!({"limits": {"memory": limit}});
        if container.resources.memory_request == container.resources.memory_limit {
            resources["requests"] = json!({"memory": limit});
        }
        self.patch_container(container, json!({"resources": resources}))
    }
}
