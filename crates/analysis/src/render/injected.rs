//! What a webhook injected is not the template's to change, so a fix to it has no patch.

use podvitals_model::Name;
use podvitals_model::advice::{Advice, Verdict};
use podvitals_model::observation::PodSpec;
use podvitals_model::patch::{Part, changed_parts};
use podvitals_model::timeline::Finding;

const ELSEWHERE: &str = "so make the change in that webhook's settings.";

pub(super) fn redirect_fix(spec: &PodSpec, finding: &mut Finding) {
    let parts = finding.patch.as_ref().map(changed_parts).unwrap_or_default();
    if let Some(part) = parts.into_iter().find(|part| is_injected(spec, *part)) {
        finding.fix = format!("{} A mutating webhook injected the {part}, {ELSEWHERE}", finding.fix);
        finding.patch = None;
    } else {
        finding.evidence.extend(note(spec, &finding.container));
    }
}

pub(crate) fn redirect_advice(spec: &PodSpec, advice: &mut Advice) {
    if let Some(note) = note(spec, &advice.container).filter(|_| advice.verdict <= Verdict::Review) {
        let has_changes = !std::mem::take(&mut advice.changes).is_empty();
        advice.evidence.push(if has_changes { format!("{note}, {ELSEWHERE}") } else { format!("{note}.") });
    }
}

fn note(spec: &PodSpec, container: &Option<Name>) -> Option<String> {
    let container = spec.container(container.as_ref()?).filter(|container| container.is_injected)?;
    Some(format!("A mutating webhook injected the container {}", container.name))
}

fn is_injected(spec: &PodSpec, part: Part) -> bool {
    match part {
        Part::Container { name, .. } => spec.container(name).is_some_and(|container| container.is_injected),
        Part::Mount { container, path, .. } => {
            let mut mounts = spec.container(container).into_iter().flat_map(|container| &container.mounts);
            mounts.any(|mount| mount.path == path && mount.is_injected)
        }
        Part::Volume { name } => spec.volumes.iter().any(|volume| volume.name == name && volume.is_injected),
    }
}
