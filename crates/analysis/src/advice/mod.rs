//! Settings for a workload's template: from its measured runs, and from what the spec alone shows.

pub(crate) mod flaw;
mod measured;
mod patch;
pub(crate) mod recommendation;
pub(crate) mod shell;
mod subject;
mod template;
mod unit;
pub(crate) mod window;

pub use patch::{Patch, patch};
use podvitals_model::advice::Advice;
use podvitals_model::{Fact, Name, PodHistory, Time, Timeline};
pub use template::{Details, Quantity, Resource, Template, effective_requests};

use crate::clock::Steps;
use crate::render;

/// Checks a template without any measurement.
pub fn review(template: &Template) -> Vec<Advice> {
    flaw::all(template).into_iter().map(render::flaw::advice).collect()
}

/// Advice on the template of `revision`, the most pressing first. `pods` are sorted by creation.
pub(crate) fn for_pods<'a>(
    pods: impl Iterator<Item = (&'a PodHistory, &'a Timeline)>,
    revision: Option<&Name>,
    now: Time,
) -> Vec<Advice> {
    let moved: Vec<_> =
        pods.map(|(history, timeline)| (Steps::among(&timeline.gaps).apply(history, now), timeline)).collect();
    let pods: Vec<_> = moved.iter().map(|(history, timeline)| (&**history, *timeline)).collect();
    let mut current = pods.iter().rev().filter(|(_, timeline)| timeline.pod.revision.as_ref() == revision);
    let Some(spec) = current.find_map(|(history, _)| history.spec()) else { return Vec::new() };
    let mut facts = pods.iter().flat_map(|(history, _)| history.observations()).map(|observation| &observation.fact);
    let is_served = facts.any(|fact| matches!(fact, Fact::Serves(services) if !services.is_empty()));
    let template = Template { pod: spec.clone(), served_ports: is_served.then(Vec::new), ..Template::default() };
    let measured = measured::all(spec, &pods, is_served, now).into_iter().map(render::advice::advice);
    let mut advice: Vec<_> = measured.chain(review(&template)).collect();
    advice.iter_mut().for_each(|advice| render::injected::redirect_advice(spec, advice));
    advice.sort_by_key(|advice| advice.verdict);
    advice
}
