//! Advice from runs that were watched. Raising a value takes little evidence, and lowering one is left to the owner.

mod cpu;
mod grace;
mod memory;
mod pre_stop;
mod probe_timeout;
mod sidecar;
mod startup;

use podvitals_model::observation::{ContainerKind, PodSpec};
use podvitals_model::{PodHistory, Time, Timeline};

use super::recommendation::Recommendation;
use super::subject::Subject;

pub(super) fn all<'a>(
    pod: &'a PodSpec,
    pods: &[(&'a PodHistory, &'a Timeline)],
    is_served: bool,
    now: Time,
) -> Vec<Recommendation<'a>> {
    let containers = pod.containers.iter().filter(|spec| spec.kind != ContainerKind::Ephemeral);
    let subjects: Vec<_> = containers.map(|spec| Subject::new(pod, spec, pods, is_served, now)).collect();
    let mut advice = vec![grace::advise(pod, &subjects)];
    for subject in &subjects {
        advice.extend(pre_stop::advise(subject));
        advice.extend(startup::advise(subject));
        advice.extend([memory::advise(subject), cpu::advise(subject)]);
        advice.extend(sidecar::advise(subject));
        advice.extend(subject.spec.probes.iter().filter_map(|probe| probe_timeout::advise(subject, probe)));
    }
    advice
}
