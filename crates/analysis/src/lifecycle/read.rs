//! From a history to a pod with its runs, their stops and their verdicts.

use std::sync::LazyLock;

use podvitals_model::observation::PodSpec;
use podvitals_model::{PodHistory, Time};

use super::facts::{FactsById, PodFacts};
use super::state::{Halt, Pod};
use super::{ending, facts, run, stop};

static NO_SPEC: LazyLock<PodSpec> = LazyLock::new(PodSpec::default);

impl<'a> Pod<'a> {
    /// Gives `work` the pod as of `now`, with all of its times on one clock where that can be done.
    pub(crate) fn read<T>(history: &PodHistory, now: Time, work: impl for<'p> FnOnce(&'p Pod<'p>) -> T) -> T {
        let (facts, by_id) = facts::sort(history);
        if facts.steps.is_empty() {
            return work(&Pod::of(facts, by_id, now));
        }
        let moved = facts.steps.apply(history, now);
        let (facts, by_id) = facts::sort(&moved);
        work(&Pod::of(facts, by_id, now))
    }

    fn of(facts: PodFacts<'a>, by_id: FactsById<'a>, now: Time) -> Self {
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
