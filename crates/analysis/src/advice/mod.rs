//! Settings for a workload's template: from its measured runs, and from what the spec alone shows.

mod build;
mod measured;
mod patch;
mod review;
mod shell;

pub use patch::{Patch, patch};
pub use review::{Details, Template, effective_requests, review};

use podvitals_model::advice::Advice;
use podvitals_model::{Fact, Name, PodHistory, Timeline};

/// Advice on the template of `revision`, the most pressing first. `pods` are sorted by creation.
pub(crate) fn for_pods<'a>(
    pods: impl Iterator<Item = (&'a PodHistory, &'a Timeline)>,
    revision: Option<&Name>,
) -> Vec<Advice> {
    let pods: Vec<_> = pods.collect();
    let mut current = pods.iter().rev().filter(|(_, timeline)| timeline.pod.revision.as_ref() == revision);
    let Some(spec) = current.find_map(|(history, _)| history.spec()) else { return Vec::new() };
    let mut facts = pods.iter().flat_map(|(history, _)| history.observations()).map(|observation| &observation.fact);
    let is_served = facts.any(|fact| matches!(fact, Fact::Serves(services) if !services.is_empty()));
    let mut advice = measured::all(spec, &pods, is_served);
    advice.extend(review(&Template {
        pod: spec.clone(),
        served_ports: is_served.then(Vec::new),
        ..Template::default()
    }));
    advice.sort_by_key(|advice| advice.verdict);
    advice
}
