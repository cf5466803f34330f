//! From a history to a pod with its runs, their stops and their verdicts.

use std::sync::LazyLock;

use podvitals_model::observation::PodSpec;
use podvitals_model::{PodHistory, Time};

use super::state::{Halt, Pod};
use super::{ending, facts, run, stop};

static NO_SPEC: LazyLock<PodSpec> = LazyLock::new(PodSpec::default);

impl<'a> Pod<'a> {
    pub(crate) fn of(history: &'a PodHistory, now: Time) -> Self {
        let (facts, by_id) = facts::sort(history);
        let spec = facts.specs.last().map_or(&*NO_SPEC, |spec| spec.fact);
        // The hub asks by its own clock, and a wait is measured on the node's.
        let now = now + facts.clock_offset;
        let mut pod = Self { now, spec, facts, runs: Vec::new(), sandboxes: Vec::new(), halt: None };
        (pod.runs, pod.sandboxes) = run::gather(&pod, by_id);
        pod.halt = Halt::of(&pod);
        // A verdict looks at the run's siblings, but only at what was gathered above.
        for place in 0..pod.runs.len() {
            pod.runs[place].stop = stop::of(&pod, &pod.runs[place]);
            pod.runs[place].verdict = ending::verdict(&pod, &pod.runs[place]);
        }
        pod
    }
}
