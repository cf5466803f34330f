use podvitals_model::observation::{ContainerSpec, Waiting};
use podvitals_model::{Code, Severity};

use crate::causes::config;
use crate::draft::Draft;
use crate::lifecycle::{At, Blocked, Pod};

pub(crate) struct ConfigMissing<'a> {
    pub container: &'a ContainerSpec,
    pub error: At<'a, Waiting>,
    /// Nothing is missing: the image runs as root, and the pod forbids that.
    pub runs_as_root: bool,
}

/// Kubelet cannot put together the container's configuration.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, container: &'a ContainerSpec) -> Vec<Draft<'a>> {
    let draft = |blocked: Blocked<'a>| {
        let error = blocked.latest();
        let evidence = ConfigMissing { container, error, runs_as_root: error.message.contains("runAsNonRoot") };
        let cause = config::cause(pod, &error.fact.message);
        let draft = Draft::of_obstacle(Code::ConfigMissing, pod, (blocked.first.time, blocked.cleared), evidence)?;
        Some(draft.severity(Severity::Critical).in_container(&container.name).because(cause))
    };
    pod.blocked_on(&container.name, &["CreateContainerConfigError"]).into_iter().filter_map(draft).collect()
}
